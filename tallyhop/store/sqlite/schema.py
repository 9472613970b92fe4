"""The tables, as numbered migrations. The format version, in `user_version`, is the number that have run."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from tallyhop.core.errors import StoreError
from tallyhop.store.sqlite.upgrade import add_headers_and_whole_values

APPLICATION_ID = 0x54616C79  # "Taly"

# Never edit a released migration: add one.
MIGRATIONS: list[str | Callable[[sqlite3.Connection], None]] = [
    """
    CREATE TABLE state (revision INTEGER NOT NULL, vector_revision INTEGER NOT NULL);
    INSERT INTO state VALUES (0, 0);
    CREATE TABLE notes (key TEXT PRIMARY KEY, source TEXT NOT NULL, value TEXT NOT NULL);
    CREATE INDEX notes_by_source ON notes (source);
    CREATE TABLE sources (id TEXT PRIMARY KEY, data TEXT NOT NULL);
    CREATE TABLE sheets (source TEXT NOT NULL, n INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (source, n));
    CREATE TABLE records (n INTEGER PRIMARY KEY, source TEXT NOT NULL, data TEXT NOT NULL);
    CREATE INDEX records_by_source ON records (source);
    CREATE TABLE entries (
        key TEXT NOT NULL, value NOT NULL, record INTEGER NOT NULL, PRIMARY KEY (key, value, record)
    ) WITHOUT ROWID;
    CREATE INDEX entries_by_record ON entries (record);
    CREATE TABLE passages (
        n INTEGER PRIMARY KEY, record INTEGER NOT NULL, digest INTEGER NOT NULL, record_id TEXT NOT NULL,
        name TEXT NOT NULL, source TEXT NOT NULL, start INTEGER NOT NULL, section TEXT NOT NULL, page INTEGER,
        language TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX passages_by_record ON passages (record);
    CREATE INDEX passages_by_digest ON passages (digest);
    CREATE TABLE positions (
        key TEXT NOT NULL, value NOT NULL, passage INTEGER NOT NULL, PRIMARY KEY (key, value, passage)
    ) WITHOUT ROWID;
    CREATE INDEX positions_by_passage ON positions (passage);
    CREATE VIRTUAL TABLE terms USING fts5 (text, tokenize = "ascii tokenchars '_.+#'");
    CREATE TABLE vectors (digest INTEGER PRIMARY KEY, vector BLOB NOT NULL)
    """,
    add_headers_and_whole_values,
]


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring a file up to the current format in one transaction, or refuse it untouched."""
    if _version(db, path) == len(MIGRATIONS):
        return
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    with db:
        for migration in MIGRATIONS[_version(db, path) :]:  # read again: another process may have been first
            if callable(migration):
                migration(db)
            else:
                for statement in migration.split(";"):
                    db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(db: sqlite3.Connection, path: Path) -> int:
    version, owner, tables = db.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise StoreError(f"{path} is not a Tallyhop store. Choose another folder with --store.")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} has format {version}, and this Tallyhop reads up to {len(MIGRATIONS)}. Upgrade Tallyhop."
        )
    return int(version)
