"""The store itself: opens the file, and hands out views and the writer."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tallyhop.core.data import Passage
from tallyhop.core.errors import InputError, StoreError
from tallyhop.core.filters import EVERYTHING, Filter
from tallyhop.store.protocol import STORE_FILE, Vector, View, Writer
from tallyhop.store.sqlite.connection import Connection
from tallyhop.store.sqlite.schema import migrate
from tallyhop.store.sqlite.vectors import VectorIndex
from tallyhop.store.sqlite.view import Shared, SqliteView, list_syncs
from tallyhop.store.sqlite.writer import SqliteWriter

_POLL_SECONDS = 0.05


class SqliteStore:
    vectors_at_once = 128  # at most twice this much work is lost when the process is killed

    def __init__(self, folder: Path, create: bool = True) -> None:
        self.path = folder / STORE_FILE
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.open"):  # switching a new file to WAL does not wait for others
                if not create and not self.path.stat().st_size:
                    raise StoreError(
                        f"The store at {self.path} is damaged: its file is empty. Restore it, or ingest again."
                    )
                self.latest = Connection(self.path)
                self.latest.call(lambda db: migrate(db, self.path))
        except OSError as error:
            raise InputError(
                f"{folder} cannot hold a store ({error.strerror}). Name a folder that you can write to."
            ) from None
        self._notes = Connection(self.path)  # its writes may wait for an ingest, and reads must not wait with them
        self._shared = Shared(self.latest, VectorIndex(self.latest))

    @asynccontextmanager
    async def view(self, scope: Filter = EVERYTHING) -> AsyncIterator[View]:
        def begin(db: sqlite3.Connection) -> int:
            db.execute("BEGIN")
            return int(db.execute("SELECT revision FROM state").fetchone()[0])

        connection = Connection(self.path)
        try:
            revision = await connection.run(begin)
            yield SqliteView(self._shared, connection, revision, await connection.run(list_syncs), scope)
        finally:
            await connection.close()
            await self.latest.run(self._empty_log)

    def _empty_log(self, db: sqlite3.Connection) -> None:
        """A view that was open kept a writer from doing so."""
        if db.execute("SELECT has_remains = 2 FROM state").fetchone()[0]:
            with closing(sqlite3.connect(self.path, 0, isolation_level=None)) as own, suppress(sqlite3.Error):
                if not own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    own.execute("UPDATE state SET has_remains = 0 WHERE has_remains = 2")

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
            writer = SqliteWriter(connection, await connection.run(list_syncs))
            try:
                yield writer
            finally:
                await writer.scrub()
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

    async def revision(self) -> int:
        return await self.latest.run(lambda db: int(db.execute("SELECT revision FROM state").fetchone()[0]))

    async def notes_about(self, source_id: str) -> dict[str, str]:
        return await self.latest.run(
            lambda db: dict(db.execute("SELECT key, value FROM notes WHERE source = ?", [source_id]))
        )

    async def forget(self, keys: Sequence[str]) -> None:
        await self._notes.write(lambda db: db.executemany("DELETE FROM notes WHERE key = ?", ((key,) for key in keys)))

    async def close(self) -> None:
        await self._notes.close()
        await self.latest.close()
