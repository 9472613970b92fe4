"""The store itself: opens the file, and hands out views and the writer."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tallyhop.core.data import Passage
from tallyhop.core.errors import InputError
from tallyhop.core.filters import EVERYTHING, Filter
from tallyhop.store.protocol import STORE_FILE, Vector, View, Writer
from tallyhop.store.sqlite.connection import Connection
from tallyhop.store.sqlite.schema import migrate
from tallyhop.store.sqlite.vectors import VectorIndex
from tallyhop.store.sqlite.view import SqliteView
from tallyhop.store.sqlite.writer import SqliteWriter

_POLL_SECONDS = 0.05


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        self.path = folder / STORE_FILE
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.open"):  # switching a new file to WAL does not wait for others
                self.latest = Connection(self.path)
                self.latest.call(lambda db: migrate(db, self.path))
        except OSError as error:
            raise InputError(
                f"{folder} cannot hold a store ({error.strerror}). Name a folder that you can write to."
            ) from None
        self._notes = Connection(self.path)  # its writes may wait for an ingest, and reads must not wait with them
        self.index = VectorIndex(self.latest)
        self.lacking: tuple[object, int] = (None, 0)
        """A scope with a state of the store, and how many of its passages then had no vector."""

    @asynccontextmanager
    async def view(self, scope: Filter = EVERYTHING) -> AsyncIterator[View]:
        def begin(db: sqlite3.Connection) -> int:
            db.execute("BEGIN")
            return int(db.execute("SELECT revision FROM state").fetchone()[0])

        connection = Connection(self.path)
        try:
            yield SqliteView(self, connection, await connection.run(begin), scope)
        finally:
            await connection.close()

    @asynccontextmanager
    async def writer(self) -> AsyncIterator[Writer]:
        lock = FileLock(f"{self.path}.lock", thread_local=False)  # the system frees it if the process dies
        while True:
            try:
                lock.acquire(blocking=False)
                break
            except Timeout:
                await asyncio.sleep(_POLL_SECONDS)
        try:
            connection = Connection(self.path)
            try:
                yield SqliteWriter(connection)
            finally:
                await connection.close()
        finally:
            lock.release()

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        def put(db: sqlite3.Connection) -> None:
            rows = ((p.digest, v.astype("<f4").tobytes()) for p, v in zip(passages, vectors, strict=True))
            db.executemany("REPLACE INTO vectors SELECT ?1, ?2 WHERE ?1 IN (SELECT digest FROM passages)", rows)
            db.execute("UPDATE state SET vector_revision = vector_revision + 1")

        await self._notes.write(put)

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        sql = "SELECT key, value FROM notes WHERE key IN (SELECT value FROM json_each(?))"
        return await self.latest.run(lambda db: dict(db.execute(sql, [json.dumps(list(keys))])))

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        rows = [(key, source_id, value) for key, value in notes.items()]
        await self._notes.write(lambda db: db.executemany("REPLACE INTO notes VALUES (?, ?, ?)", rows))

    async def close(self) -> None:
        await self._notes.close()
        await self.latest.close()
