"""Open the collection that a command's flags describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tallyhop.collection import Collection

_NOT_SETTINGS = ("docs", "store", "no_vectors", "as_json")


@contextmanager
def open_collection(flags: dict[str, Any], vectors_now: bool = False, bars: bool = True) -> "Iterator[Collection]":
    """The collection that a command's flags describe, synced first if they name documents."""
    from tallyhop.collection import Collection
    from tallyhop.core.data import digest_of
    from tallyhop.core.settings import Settings, cache_folder
    from tallyhop.ingest.roots import existing
    from tallyhop.interfaces import terminal

    docs, store = flags.get("docs"), flags["store"]
    if docs and not store and "store" not in Settings.load({}).model_fields_set:
        store = (
            cache_folder()
            / "stores"
            / digest_of(str(existing(docs)), flags.get("embedder") or "", flags.get("records") or "")
        )
    settings = {name: value for name, value in flags.items() if name not in _NOT_SETTINGS}
    settings["vectors"] = False if flags.get("no_vectors") else None
    with terminal.progress_bars(bars) as progress, Collection(store, progress=progress, **settings) as collection:
        if docs:
            terminal.show_problems(collection.ingest(docs, vectors_now=vectors_now))
        yield collection


def flags_in(given: dict[str, Any], *own: str) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in own}
