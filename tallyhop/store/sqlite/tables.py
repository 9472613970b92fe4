"""The large tables of a store, beside its SQLite file: which there are, and their rows among the other records."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tallyhop.core.data import Passage, Record
from tallyhop.store.columns.part import Part
from tallyhop.store.columns.table import Table

_T = TypeVar("_T", Record, Passage)


def list_tables(db: sqlite3.Connection) -> list[Table]:
    return [Table.load(data) for (data,) in db.execute("SELECT data FROM tables ORDER BY source, rowid")]


def sweep(db: sqlite3.Connection, folder: Path) -> None:
    """Delete each file that no source has: a replaced one, or one that a killed ingest left."""
    if folder.is_dir():
        kept = {table.file for table in list_tables(db)}
        for path in (path for path in folder.iterdir() if path.name not in kept):
            with suppress(PermissionError):  # on Windows, a reader has it open; the next writer tries again
                path.unlink()


async def merged(
    others: AsyncIterator[_T], parts: Sequence[Part], pages_of: Callable[[Part], Iterator[list[_T]]]
) -> AsyncIterator[_T]:
    """By source. A file's tables come after the rest of it."""
    waiting = list(parts)

    async def before(source_id: str | None) -> AsyncIterator[_T]:
        while waiting and (source_id is None or waiting[0].table.form.source_id < source_id):
            pages = pages_of(waiting.pop(0))
            while (page := await asyncio.to_thread(next, pages, None)) is not None:
                for each in page:
                    yield each

    async for other in others:
        async for each in before(other.source_id):
            yield each
        yield other
    async for each in before(None):
        yield each
