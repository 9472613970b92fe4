"""What a store must do. tests/store/test_contract.py runs the same tests on every back end."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from tallyhop.core.data import Hit, Parsed, Passage, Record, Source, Span
from tallyhop.core.errors import StoreError
from tallyhop.core.filters import EVERYTHING, Filter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector: TypeAlias = "NDArray[np.float32]"
STORE_FILE = "tallyhop.db"
"""The file that marks a folder as an embedded store."""


Mode: TypeAlias = Literal["vector", "keyword", "hybrid"]


@dataclass(frozen=True, slots=True)
class Query:
    mode: Mode
    text: str
    terms: Sequence[str]
    vector: "Vector | None" = None


class Outdated(StoreError):  # noqa: N818
    """What a view showed was deleted meanwhile. Whatever was read must be read again."""


class View(Protocol):
    """The store at one moment, bound to a scope. Every filter is joined to the scope with AND.

    Nothing here is cut short in silence: only a search takes a `k`.
    """

    revision: int
    """Grows with every change to sources."""
    scope: Filter
    embeds: Literal["client", "server", "nobody"]
    """Who makes the vector of a query."""
    counted: str
    """A note for every count, where records may not be what a user would count."""
    warnings: list[str]
    """Reasons to doubt what this view returns."""

    async def confirm(self) -> None:
        """Raise Outdated unless all that was read so far still stood. Closing the view does this too."""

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

    async def search(self, query: Query, where: Filter, k: int) -> list[Hit]:
        """The best passages: by BM25 on any of the terms, by the vector, or by both."""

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

    async def touch(self) -> None:
        """Move the revision on, after a note that changes what the records mean."""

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
