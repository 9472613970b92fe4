"""SQLite and Parquet: one record for each row."""

import shutil
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.structured import flatten
from tallyhop.ingest.readers.workbook import text_of

_TABLES = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"


def with_log(database: Path, log: Path) -> bytes:
    """The database with the commits that are still in its log. A copy is opened, so its application is not held up."""
    with TemporaryDirectory() as folder:
        for name, file in (("copy-wal", log), ("copy", database)):
            shutil.copyfile(file, Path(folder, name))
        try:
            with closing(sqlite3.connect(Path(folder, "copy"))) as db:
                return db.serialize()
        except sqlite3.Error as error:
            raise UnreadableError("it was being written to, or is damaged; sync again") from error


def read_sqlite(data: bytes) -> Document:
    """Plain tables only: a view or a virtual table would run the file's own SQL."""
    out = Builder()
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data[:18] + b"\1\1" + data[20:])  # a copy in memory cannot be in WAL mode
        db.execute("PRAGMA trusted_schema = OFF")
        for (name,) in db.execute(_TABLES).fetchall():
            rows = db.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
            _write(out, name, [column[0] for column in rows.description], rows)
    return out.done()


def read_parquet(data: bytes) -> Document:
    import duckdb

    out = Builder()
    with TemporaryDirectory() as folder, duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        (path := Path(folder, "rows.parquet")).write_bytes(data)
        table = db.read_parquet(str(path))
        # A time with a zone would need a package that is not installed.
        zoned = [name for name, type_ in zip(table.columns, table.types, strict=True) if "ZONE" in str(type_)]
        db.execute("SET TimeZone = 'UTC'")
        columns = map(
            duckdb.SQLExpression,
            (f"#{n}{'::TIMESTAMP' if name in zoned else ''}" for n, name in enumerate(table.columns, 1)),
        )
        rows = table.select(*columns)
        _write(out, "", table.columns, rows.fetchall())
    return out.done()


def _write(out: Builder, title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    out.sheet(title, header=columns)
    for row in rows:
        cells = (
            (column, cell) for column, cell in zip(columns, row, strict=True) if not isinstance(cell, bytes | None)
        )
        out.row(flatten({column: cell if isinstance(cell, list | dict) else text_of(cell) for column, cell in cells}))
