"""A SQLite connection whose work runs off the event loop."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tallyhop.core.errors import StoreError

T = TypeVar("T")
_BUSY_SECONDS = 600  # one very large file is written in one transaction


class Connection:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        with self._errors():
            self._db = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA secure_delete = ON")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            remedy = {
                "SQLITE_FULL": "Free some disk space and run the command again; nothing stored is lost.",
                "SQLITE_NOTADB": "Choose another folder with --store.",
                "SQLITE_CORRUPT": "Delete it and ingest again.",
                "SQLITE_BUSY": "Another process is writing to it; try again.",
            }.get(getattr(error, "sqlite_errorname", ""), "Check the disk's free space and the folder's permissions.")
            raise StoreError(f"The store at {self.path} cannot be used: {error}. {remedy}") from error

    def call(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock, self._errors():
            return work(self._db)

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.to_thread(self.call, work)

    async def write(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Run `work` in one transaction."""

        def transaction(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            with db:
                work(db)

        await self.run(transaction)

    async def close(self) -> None:
        await self.run(sqlite3.Connection.close)
