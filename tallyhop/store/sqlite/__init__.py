"""The embedded store: one SQLite file with FTS5 and vectors."""

from tallyhop.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
