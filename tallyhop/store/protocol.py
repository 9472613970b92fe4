"""What a store must do. tests/store/test_contract.py runs the same tests on every back end."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from tallyhop.core.data import Hit, Parsed, Passage, Record, Source, Span
from tallyhop.core.errors import StoreError
from tallyhop.core.filters import EVERYTHING, Filter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tallyhop.store.columns.part import Part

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
    expected: Mapping[str, int]
    """Each sync that has not ended, with the number of files that are still to come."""

    async def confirm(self) -> None:
        """Raise Outdated unless all that was read so far still stood. Closing the view does this too."""

    async def sources(self) -> list[Source]:
        """All sources by id, whatever the scope. They hold no content, but are not for showing unfiltered."""

    async def count(self, where: Filter) -> int: ...

    async def group(self, key: str, where: Filter) -> dict[str, int]:
        """The number of records for each text under a key."""

    def records(self, where: Filter) -> AsyncIterator[Record]:
        """Every record that passes, by source and then in the order of the file."""

    async def parts(self, where: Filter) -> "list[Part]":
        """The rows that pass in each table that is kept in columns. `records` gives these too, but far more slowly."""

    def passages(self, where: Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
        """Every passage that passes and has all these index terms, in the order of `records`."""

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        """The text of spans that records or passages of this view gave."""

    async def search(self, query: Query, where: Filter, k: int) -> list[Hit]:
        """The best passages: by BM25 on any of the terms, by the vector, or by both."""

    async def count_unembedded(self) -> int:
        """How many passages lack a vector now."""

    async def unembedded(self, limit: int) -> list[Passage]: ...

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]": ...


class Writer(Protocol):
    """The one writer. A reader sees each call wholly or not at all, even after a crash."""

    expected: Mapping[str, int]
    tables_folder: Path | None
    """Where large tables go, if the store keeps any in columns."""

    async def sources(self) -> list[Source]: ...

    def syncing(self, name: str, files: int) -> AbstractAsyncContextManager[None]:
        """Mark a sync as begun, in `View.expected`, until it ends well. Each write counts as one of its files.

        Readers may see the writes several at a time, and later than they were made.
        """

    async def expect(self, name: str, files: int | None) -> None:
        """Set such a mark by itself, or with None take it away."""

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

    vectors_at_once: int
    """How many `put_vectors` should be given, to be quick."""

    def view(self, scope: Filter = EVERYTHING) -> AbstractAsyncContextManager[View]: ...

    async def revision(self) -> int:
        """That of a view opened now."""

    def writer(self) -> AbstractAsyncContextManager[Writer]:
        """Waits until no other process or task is writing. When it ends, what it deleted has left the store's files."""

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        """Needs no writer: a vector depends only on its passage's text."""

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        """Notes that were kept: settings, the catalog and cached readings."""

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        """Keep notes. Those about a source go when it is removed."""

    async def notes_about(self, source_id: str) -> dict[str, str]: ...

    async def forget(self, keys: Sequence[str]) -> None: ...

    async def close(self) -> None: ...


async def cache(store: Store, notes: Mapping[str, str], source_id: str = "") -> None:
    """Keep what can be worked out again. A read-only key or a full disk must not fail a question."""
    with suppress(StoreError):
        await store.remember(notes, source_id)
