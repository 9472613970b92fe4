"""Open a store from what a user names."""

import os
from pathlib import Path

from tallyhop.core.errors import InputError
from tallyhop.core.settings import Settings
from tallyhop.store.protocol import STORE_FILE, Store


def folder_of(store: object) -> Path | None:
    """The folder of an embedded store, or None for any other kind."""
    if isinstance(store, os.PathLike) or (isinstance(store, str) and "://" not in store):
        return Path(store).expanduser().resolve()
    return None


def open_store(store: object, settings: Settings, create: bool, has_embedder: bool = False) -> Store:
    """Asking never creates a store: a mistyped name must not look like an empty collection."""
    if (folder := folder_of(store)) is not None:
        if not create and not (folder / STORE_FILE).is_file():
            raise InputError(f"There is no store at {folder}. Run `tallyhop ingest PATH` first, or give --docs PATH.")
        from tallyhop.store.sqlite import SqliteStore

        return SqliteStore(folder, create)
    from tallyhop.store.weaviate import open_weaviate

    return open_weaviate(store, settings, create, has_embedder)
