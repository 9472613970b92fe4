"""Open the collection that a command's flags describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tallyhop.interfaces.options import Flags

if TYPE_CHECKING:
    from tallyhop.interfaces.python import Collection


@contextmanager
def open_collection(flags: Flags, vectors_now: bool = False, bars: bool = True) -> "Iterator[Collection]":
    """The collection that a command's flags describe, synced first if they name documents."""
    from tallyhop.collection import writing
    from tallyhop.collection.schemas import read_schema
    from tallyhop.interfaces import terminal
    from tallyhop.interfaces.python import Collection

    settings = dict(flags)
    docs, store, where, schema = (settings.pop(name, None) for name in ("docs", "store", "where", "schema"))
    settings["vectors"] = False if settings.pop("no_vectors", False) else None
    if docs and not store:
        store = _store_for(docs, settings)
    with (
        terminal.progress_bars(bars) as progress,
        Collection(store, where=where, progress=progress, **settings) as collection,
    ):
        resources = collection.resources
        if docs:
            work = writing.ingest(
                resources, [docs], vectors_now=vectors_now, reindex=False, schema=schema, may_empty=False
            )
            terminal.show_problems(resources.loop.run(work))
        elif schema:
            terminal.show_problems(resources.loop.run(writing.change_schema(resources, read_schema(schema))))
        yield collection


def _store_for(docs: Path, given: Flags) -> str | Path:
    """The store that the settings name, or else one in the cache.

    A store keeps its embedder and its choice of records, so each choice gets its own, wherever it was set.
    """
    from tallyhop.core.data import digest_of
    from tallyhop.core.settings import Settings, cache_folder
    from tallyhop.ingest.roots import existing

    settings = Settings.load(given)
    if "store" in settings.model_fields_set:
        return settings.store
    return cache_folder() / "stores" / digest_of(str(existing(docs)), settings.embedder or "", settings.records)
