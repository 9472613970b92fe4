"""The migration from format 1 to format 2."""

import sqlite3
from dataclasses import replace

from tallyhop.core.filters import record_entries
from tallyhop.store import encoding
from tallyhop.store.upgrade import HeaderFinder, with_whole_values

_RECORDS = """
    SELECT n, data, (SELECT section FROM passages WHERE record = records.n LIMIT 1)
    FROM records WHERE source = ? ORDER BY n
"""


def add_headers_and_whole_values(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE tables (source TEXT NOT NULL, data TEXT NOT NULL)")
    db.execute("CREATE TABLE syncs (name TEXT PRIMARY KEY, files INTEGER NOT NULL)")
    # Format 1 left removed text in its free pages and its keyword index.
    db.execute("ALTER TABLE state ADD has_remains INTEGER NOT NULL DEFAULT 0")
    db.execute("UPDATE state SET has_remains = revision > 0")
    for source_id, data in db.execute("SELECT id, data FROM sources").fetchall():
        text = "".join(
            part for (part,) in db.execute("SELECT text FROM sheets WHERE source = ? ORDER BY n", [source_id])
        )
        finder, mended = HeaderFinder(text), []
        for n, stored, section in db.execute(_RECORDS, [source_id]):
            record = encoding.load_record(stored)
            finder.see(record, section or "")
            if (whole := with_whole_values(record, text)) is not record:
                mended.append((n, whole))
        for n, record in mended:
            db.execute("UPDATE records SET data = ? WHERE n = ?", [encoding.dump_record(record), n])
            db.execute("DELETE FROM entries WHERE record = ?", [n])
            db.executemany("INSERT INTO entries VALUES (?, ?, ?)", ((*entry, n) for entry in record_entries(record)))
        source = replace(encoding.load_source(data), headers=finder.headers)
        db.execute("UPDATE sources SET data = ? WHERE id = ?", [encoding.dump_source(source), source_id])
        db.execute("UPDATE state SET revision = revision + 1")
