"""Writing: one transaction for each source."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import islice
from pathlib import Path

from tallyhop.core.data import Parsed, Source
from tallyhop.core.errors import StoreError
from tallyhop.core.filters import position_entries, record_entries
from tallyhop.store import encoding
from tallyhop.store.columns.table import FOLDER
from tallyhop.store.sqlite.connection import Connection
from tallyhop.store.sqlite.tables import sweep
from tallyhop.store.sqlite.view import list_sources

_IN_PAGES, _IN_LOG = 1, 2  # where deleted text may remain
_READERS_MILLISECONDS = 2000  # a question that takes longer keeps the log, and empties it when it ends
_BATCH = 500  # records in memory at once


class SqliteWriter:
    def __init__(self, connection: Connection, expected: Mapping[str, int]) -> None:
        self._connection, self._folder, self.expected = connection, connection.path.parent / FOLDER, expected
        self.tables_folder: Path | None = self._folder
        self._sync: str | None = None

    @asynccontextmanager
    async def syncing(self, name: str, files: int) -> AsyncIterator[None]:
        await self.expect(name, files)
        self._sync = name
        try:
            yield
        finally:
            self._sync = None
        await self.expect(name, None)

    async def expect(self, name: str, files: int | None) -> None:
        sql = "DELETE FROM syncs WHERE name = :name" if files is None else "REPLACE INTO syncs VALUES (:name, :files)"
        await self._connection.write(lambda db: db.execute(sql, {"name": name, "files": files}))

    async def _write(self, work: Callable[[sqlite3.Connection], None]) -> None:
        def counted(db: sqlite3.Connection) -> None:
            work(db)
            db.execute("UPDATE syncs SET files = max(files - 1, 0) WHERE name = ?", [self._sync])

        await self._connection.write(counted)

    async def scrub(self) -> None:
        """Leave nothing that was deleted in the store's files."""
        await self._connection.run(lambda db: sweep(db, self._folder))
        with suppress(StoreError):  # on a full disk; the mark stays, and the next writer tries again
            await self._connection.run(_scrub)

    async def sources(self) -> list[Source]:
        return await self._connection.run(list_sources)

    async def put(self, parsed: Parsed) -> None:
        def replace(db: sqlite3.Connection) -> None:
            old = _delete(db, parsed.source.id)
            _insert(db, parsed)
            _note(db, parsed.source)
            _drop_unused_vectors(db, old)

        await self._write(replace)

    async def note(self, source: Source) -> None:
        await self._write(lambda db: _note(db, source))

    async def remove(self, source_id: str) -> None:
        def forget(db: sqlite3.Connection) -> None:
            _drop_unused_vectors(db, _delete(db, source_id))
            db.execute("DELETE FROM sources WHERE id = ?", [source_id])
            db.execute("DELETE FROM notes WHERE source = ?", [source_id])
            db.execute("UPDATE state SET revision = revision + 1, has_remains = 1")

        await self._write(forget)

    async def touch(self) -> None:
        await self._connection.write(lambda db: db.execute("UPDATE state SET revision = revision + 1"))

    async def drop_vectors(self) -> None:
        def drop(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM vectors")
            db.execute("UPDATE state SET vector_revision = vector_revision + 1")

        await self._connection.write(drop)


def _scrub(db: sqlite3.Connection) -> None:
    """FTS5 only marks a deleted term, pages keep scraps of rows that moved, and the log has the pages as they were."""
    [(remains,)] = db.execute("SELECT has_remains FROM state")
    if remains == _IN_PAGES:
        db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
        db.execute("VACUUM")
        db.execute("UPDATE state SET has_remains = ?", [_IN_LOG])
    if remains:
        db.execute(f"PRAGMA busy_timeout = {_READERS_MILLISECONDS}")
        if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            db.execute("UPDATE state SET has_remains = 0")


def _note(db: sqlite3.Connection, source: Source) -> None:
    db.execute("REPLACE INTO sources VALUES (?, ?)", [source.id, encoding.dump_source(source)])
    db.execute("UPDATE state SET revision = revision + 1")


def _insert(db: sqlite3.Connection, parsed: Parsed) -> None:
    source_id = parsed.source.id
    db.executemany("INSERT INTO sheets VALUES (?, ?, ?)", ((source_id, *s) for s in encoding.sheets_of(parsed.text)))
    db.executemany("INSERT INTO tables VALUES (?, ?)", ((source_id, table.dump()) for table in parsed.tables))
    last_record, last_passage = (
        db.execute(f"SELECT coalesce(max(n), 0) FROM {table}").fetchone()[0] for table in ("records", "passages")
    )
    numbered = enumerate(parsed.records, last_record + 1)
    while batch := list(islice(numbered, _BATCH)):
        passages = list(enumerate(((n, p) for n, (_, own) in batch for p in own), last_passage + 1))
        last_passage += len(passages)
        db.executemany(
            "INSERT INTO records VALUES (?, ?, ?)", ((n, source_id, encoding.dump_record(r)) for n, (r, _) in batch)
        )
        db.executemany(
            "INSERT INTO entries VALUES (?, ?, ?)", ((*entry, n) for n, (r, _) in batch for entry in record_entries(r))
        )
        db.executemany(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (n, record, p.digest, p.record_id, p.record, source_id, p.start, p.section, p.page, p.language, p.text)
                for n, (record, p) in passages
            ),
        )
        db.executemany(
            "INSERT INTO positions VALUES (?, ?, ?)",
            ((*entry, n) for n, (_, p) in passages for entry in position_entries(p)),
        )
        db.executemany(
            "INSERT INTO terms (rowid, text) VALUES (?, ?)", ((n, encoding.terms_of(p)) for n, (_, p) in passages)
        )


def _delete(db: sqlite3.Connection, source_id: str) -> set[int]:
    """Delete a source's content, and return its passages' digests."""
    # A source's rows are numbered in one run, so they can be deleted by range.
    first, last = db.execute("SELECT min(n), max(n) FROM records WHERE source = ?", [source_id]).fetchone()
    if sum(db.execute(f"DELETE FROM {table} WHERE source = ?", [source_id]).rowcount for table in ("sheets", "tables")):
        db.execute("UPDATE state SET has_remains = 1")
    if first is None:
        return set()
    rows = db.execute("SELECT n, digest FROM passages WHERE record BETWEEN ? AND ?", [first, last]).fetchall()
    if rows:
        span = [min(rows)[0], max(rows)[0]]
        db.execute("DELETE FROM positions WHERE passage BETWEEN ? AND ?", span)
        db.execute("DELETE FROM terms WHERE rowid BETWEEN ? AND ?", span)
        db.execute("DELETE FROM passages WHERE n BETWEEN ? AND ?", span)
    db.execute("DELETE FROM entries WHERE record BETWEEN ? AND ?", [first, last])
    db.execute("DELETE FROM records WHERE n BETWEEN ? AND ?", [first, last])
    return {digest for _, digest in rows}


def _drop_unused_vectors(db: sqlite3.Connection, digests: set[int]) -> None:
    sql = "DELETE FROM vectors WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM passages WHERE digest = ?1)"
    if db.executemany(sql, ((digest,) for digest in digests)).rowcount > 0:
        db.execute("UPDATE state SET vector_revision = vector_revision + 1")
