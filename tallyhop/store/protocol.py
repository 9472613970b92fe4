"""What a store must do. tests/store/test_contract.py runs the same tests on every back end."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol, TypeAlias

from tallyhop.core.data import Hit, Parsed, Passage, Record, Source, Span
from tallyhop.core.filters import EVERYTHING, Filter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector: TypeAlias = "NDArray[np.float32]"
STORE_FILE = "tallyhop.db"
"""The file that marks a folder as an embedded store."""


class View(Protocol):
    """The store at one moment, bound to a scope. Every filter is joined to the scope with AND.

    Nothing here is cut short in silence: only the searches take a `k`.
    """

    revision: int
    """Grows with every change to sources."""
    scope: Filter
    warnings: list[str]
    """Reasons to doubt what this view returns."""

    async def sources(self) -> list[Source]:
        """All sources by id, whatever the scope. They hold no content, but are not for showing unfiltered."""

    async def count(self, where: Filter) -> int: ...

    async def group(self, key: str, where: Filter) -> dict[str, int]:
        """The number of records for each text under a key."""

    def records(self, where: Filter) -> AsyncIterator[Record]:
        """Every record that passes, by source and then in the order of the file."""

    def passages(self, where: Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
        """Every passage that passes and has all these index terms, in the order of `records`."""

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        """The text of spans that records or passages of this view gave."""

    async def keyword(self, terms: Sequence[str], where: Filter, k: int) -> list[Hit]:
        """The best passages by BM25 that have any of these index terms."""

    async def nearest(self, vector: Vector, where: Filter, k: int) -> list[Hit]: ...

    async def hybrid(self, terms: Sequence[str], vector: Vector, where: Filter, k: int) -> list[Hit]: ...

    async def unembedded(self, limit: int) -> tuple[int, list[Passage]]:
        """How many passages lack a vector now, and some of them."""

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]": ...


class Writer(Protocol):
    """The one writer. A reader sees each call wholly or not at all, even after a crash."""

    async def sources(self) -> list[Source]: ...

    async def put(self, parsed: Parsed) -> None:
        """Add or replace a source. Passages whose text is unchanged keep their vectors."""

    async def note(self, source: Source) -> None:
        """Record facts about a source, and leave its content as it is."""

    async def remove(self, source_id: str) -> None:
        """Forget a source, with its vectors and cached readings."""

    async def drop_vectors(self) -> None: ...


class Store(Protocol):
    """Holds everything about a collection."""

    def view(self, scope: Filter = EVERYTHING) -> AbstractAsyncContextManager[View]: ...

    def writer(self) -> AbstractAsyncContextManager[Writer]:
        """Waits until no other process or task is writing."""

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        """Needs no writer: a vector depends only on its passage's text."""

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        """Notes that were kept: settings, the catalog and cached readings."""

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        """Keep notes. Those about a source go when it is removed."""

    async def close(self) -> None: ...
