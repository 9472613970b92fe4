"""Store a large table in columns. Its rows stay in DuckDB; Python sees a sample, and the few that are odd."""

import csv
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tallyhop.core.data import Source, digest_of
from tallyhop.ingest.document import Builder, Document, Sheet
from tallyhop.ingest.keys import Column
from tallyhop.ingest.readers.delimited import Dialect, dialect_of, rows_of
from tallyhop.ingest.readers.grid import Grid
from tallyhop.ingest.readers.totals import TOTAL, Totals, may_be_total
from tallyhop.ingest.rows import form_of
from tallyhop.store.columns.duck import among, literal, path_literal
from tallyhop.store.columns.table import Table

if TYPE_CHECKING:
    from _csv import Writer

    from _typeshed import SupportsWrite
    from duckdb import DuckDBPyConnection

_LARGE_IN_PROSE = 200_000  # a table in columns has no vectors, and prose is worth them while they can be had in hours
_PROSE = 60  # characters in a column's average value
_SAMPLED = 2000
_TAIL = 5  # rows
_ROW_GROUP = 32_768  # rows; opening one of them reads so many


@dataclass(frozen=True, slots=True)
class Staged:
    """Rows in a temporary table of the connection."""

    name: str
    title: str
    labels: Sequence[str]
    header: Sequence[str]
    decimal_comma: bool


class Stage:
    """Takes the large tables of one file out of its document, and writes each to a file in a folder."""

    def __init__(self, connection: "DuckDBPyConnection", folder: Path, large: int) -> None:
        self._db, self._folder, self._large = connection, folder, large
        self.staged: list[Staged] = []
        self.digest = ""

    def _is_large(self, count: int, sample: Iterable[Sequence[str]]) -> bool:
        longest = [max(map(len, row), default=0) for row in sample]
        return count >= (_LARGE_IN_PROSE if sum(longest) > _PROSE * len(longest) else self._large)

    def _new_file(self, ending: str) -> Path:
        self._folder.mkdir(exist_ok=True)
        return self._folder / f"{secrets.token_hex(12)}.{ending}"

    def _load(self, path: Path, width: int, dialect: Dialect) -> str:
        name, columns = f"rows{len(self.staged)}", [f"c{place}" for place in range(width)]
        stripped = (
            f"nullif(CASE WHEN contains({c}, chr(9)) OR contains({c}, chr(10)) "
            rf"THEN regexp_replace({c}, '^[\s\p{{Z}}]+|[\s\p{{Z}}]+$', '', 'g') ELSE trim({c}) END, '') AS {c}"
            for c in columns
        )
        options = f"""delim = {literal(dialect.separator)}, quote = '"', escape = '"', new_line = '\\n'"""
        types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        try:
            self._db.execute(
                f"""CREATE TEMP TABLE {name} AS SELECT {", ".join(stripped)}, 1 AS "repeat", false AS shared
                FROM read_csv({path_literal(path)}, auto_detect = false, header = false, hive_partitioning = false,
                    max_line_size = 64000000, columns = {{{types}}}, {options})"""
            )
        finally:
            path.unlink()
        return name

    def from_delimited(self, text: str) -> Document | None:
        """What stands around the rows. None if they are few, or are written in a way that only Python reads."""
        import duckdb

        dialect = dialect_of(text)
        ends: list[int] = []
        grid = Grid(rows_of(text, dialect, ends))
        if not self._is_large(text.count("\n") - 1, grid.opening) or not grid.opening:
            return None
        if text.find("\n\n", ends[-1] - 1, len(text) - _TAIL * _PROSE) > 0 or any(
            len(row) != len(grid.names) for row in grid.opening
        ):
            return None  # another table may follow an empty line
        path, start = self._new_file("csv"), ends[-1]
        with path.open("w", encoding="utf-8", newline="") as file:
            _writer(file, dialect).writerows(grid.opening)
            file.writelines(text[at : at + (1 << 22)] for at in range(start, len(text), 1 << 22))
        try:
            name = self._load(path, len(grid.names), dialect)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            return None
        if (notes := self._take_odd_rows(name, grid, dialect.separator)) is None:
            self._db.execute(f"DROP TABLE {name}")
            return None
        out, self.digest = Builder(), digest_of(text)
        for line in (*grid.above, *notes):
            out.text(line)
        self.staged.append(Staged(name, "", grid.names, grid.headed, dialect.decimal_comma))
        return out.done()

    def _take_odd_rows(self, name: str, grid: Grid, separator: str) -> list[str] | None:
        """Delete the rows that are no records, and give the text of the notes and totals at the end.

        None if such rows stand among the others, or a quotation mark may have swallowed some.
        """
        columns = [f"c{place}" for place in range(len(grid.names))]
        filled = " + ".join(f"({c} IS NOT NULL)::INTEGER" for c in columns)
        heading = next((cell.strip() for cell in grid.header if cell.strip()), "")
        labels = " OR ".join(f"regexp_matches({c}, {literal(TOTAL.pattern)}, 'i')" for c in columns[:2])
        broken = " OR ".join(f"contains({c}, chr(10))" for c in columns)
        is_odd = f"{filled} < {min(len(columns), 2)} OR c0 IS NULL OR c0 = {literal(heading)} OR {labels} OR {broken}"
        [(count,)] = self._db.execute(f"SELECT count(*) FROM {name}").fetchall()
        notes, gone = [], []
        for number, *cells in self._db.execute(
            f"SELECT rowid, {', '.join(columns)} FROM {name} WHERE {is_odd}"
        ).fetchall():
            row = [cell or "" for cell in cells]
            is_apart = grid.is_note(row) or (may_be_total(row) and any(map(TOTAL.search, row)))
            if any("\n" in cell and cell.count(separator) >= len(row) - 1 > 0 for cell in row):
                return None
            if (is_apart or not any(row) or may_be_total(row)) and (
                number < count - _TAIL or not (is_apart or not any(row))
            ):
                return None
            if is_apart and not grid.is_note(row) and not Totals().is_total(row, is_last=True):
                return None
            if is_apart or grid.is_blank(row):
                notes.append(" ".join(filter(None, row)) if is_apart else "")
                gone.append(number)
        self._db.execute(f"DELETE FROM {name} WHERE {among('rowid', gone)}")
        return notes

    def from_sheets(self, document: Document) -> Document:
        """The document without its large sheets."""
        text = document.text

        def is_large(sheet: Sheet) -> bool:
            opening = (cells for cells, _ in zip(sheet.cells(text), range(30), strict=False))
            return self._is_large(len(sheet.columns), ([cell.text for cell in row] for row in opening))

        if not any(map(is_large, document.sheets)):
            return document
        out, self.digest = Builder(), digest_of(text)
        for block in document.blocks:
            if block.kind == "labels":
                out.labels(cell[:2] for cell in block.cells)
            elif block.kind == "heading":
                out.heading(block.level, block.title)
            else:
                out.text(text[block.start : block.end])
        for header in (header for header in document.headers if header.start == header.end):
            out.sheet(header.title, header=header.columns)
        for sheet in document.sheets:
            if is_large(sheet):
                self._from_sheet(sheet, text)
            else:
                out.sheet(sheet.title, sheet.decimal_comma, sheet.header)
                for row in sheet.cells(text):
                    out.row(cell[:2] for cell in row)
        return out.done(document.records)

    def _from_sheet(self, sheet: Sheet, text: str) -> None:
        path, labels, dialect = self._new_file("csv"), list(sheet.header), Dialect(",")
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = (dict(cell[:2] for cell in row) for row in sheet.cells(text))
            _writer(file, dialect).writerows([row.get(label, "") for label in labels] for row in rows)
        self.staged.append(
            Staged(self._load(path, len(labels), dialect), sheet.title, labels, labels, sheet.decimal_comma)
        )

    def sample(self) -> str:
        """Some of the rows' values, to tell their language by."""
        rows = (row for each in self.staged for row in self._db.execute(f"FROM {each.name} LIMIT 50").fetchall())
        return "\n".join(cell for row in rows for cell in row if isinstance(cell, str))

    def write(self, staged: Staged, source: Source, place: str, start: int) -> Table:
        """`start` is where its rows begin in the source's text."""
        name = staged.name
        [(count,)] = self._db.execute(f"SELECT count(*) FROM {name}").fetchall()
        columns = self._columns(staged, count)
        form = form_of(source, [c for c in columns if c.filled], count, staged.title, place, staged.decimal_comma)
        distinct = tuple(column.distinct for column in columns)
        path = self._new_file("parquet")
        table = Table(path.name, staged.title, form, tuple(staged.labels), distinct, count, start, start)
        if not (form.key and form.is_key_unique):
            identity = f"hash({table.identity_sql if form.key or form.names else table.text_sql})"
            ranked = (
                f"SELECT rowid AS id, row_number() OVER (PARTITION BY {identity} ORDER BY rowid) AS place FROM {name}"
            )
            self._db.execute(f'UPDATE {name} SET "repeat" = place FROM ({ranked} QUALIFY place > 1) WHERE rowid = id')
        if not all(columns[staged.labels.index(label)].unique for label in form.names[:1]):
            own = table.own_name_sql
            self._db.execute(
                f"UPDATE {name} SET shared = true WHERE {own} IN (SELECT {own} "
                f"FROM {name} GROUP BY 1 HAVING count(*) > 1)"
            )
        size = " + ".join(f"coalesce(length(c{n}) + {len(label) + 3}, 0)" for n, label in enumerate(staged.labels))
        stop = f"({start} + sum(size) OVER (ROWS UNBOUNDED PRECEDING))::BIGINT"
        rows = f"SELECT row_number() OVER () AS n, {stop} AS stop, * FROM (SELECT *, {size} + 1 AS size FROM {name})"
        self._db.execute(
            f"""COPY (SELECT stop - size AS start, * EXCLUDE (size) FROM ({rows}))
            TO {literal(path)} (FORMAT parquet, ROW_GROUP_SIZE {_ROW_GROUP})"""
        )
        with path.open("rb+") as file:  # it must be on the disk before the store points to it
            os.fsync(file.fileno())
        [(length,)] = self._db.execute(f"SELECT coalesce(sum({size} + 1), 0) FROM {name}").fetchall()
        self._db.execute(f"DROP TABLE {name}")
        return replace(table, end=start + length)

    def _columns(self, staged: Staged, count: int) -> list[Column]:
        step, places = max(count // _SAMPLED, 1), range(len(staged.labels))
        sample = self._db.execute(f"FROM {staged.name} WHERE hash(rowid) % {step} = 0 OR rowid < 30").fetchall()
        columns: list[Column] = []
        for place in places:
            column = _Counted(staged.labels[place], self._db, staged.name, f"c{place}")
            for text in dict.fromkeys(row[place] for row in sample if row[place]):
                column.add(text)
            column.count()
            columns.append(column)
        return columns


class _Counted(Column):
    """A column whose figures come from DuckDB."""

    def __init__(self, label: str, connection: "DuckDBPyConnection", table: str, name: str) -> None:
        super().__init__(label)
        self._db, self._table, self.name = connection, table, name

    def _figures(self, selected: str, rest: str = "") -> tuple[int, ...]:
        return self._db.execute(f"SELECT {selected} FROM {self._table} {rest}").fetchone() or ()

    def count(self) -> None:
        name = self.name
        self.filled, self.longest, self.distinct = self._figures(
            f"count({name}), coalesce(max(length({name})), 0), count(DISTINCT "
            f"hash({name})) - (count({name}) < count(*))::INTEGER"
        )
        if self.filled and not self.first:
            self.add(str(self._figures(name, f"WHERE {name} IS NOT NULL LIMIT 1")[0]))
            self.filled -= 1

    def distinct_with(self, other: Column) -> int:
        assert isinstance(other, _Counted)
        return self._figures(f"count(DISTINCT hash({self.name}, {other.name}))")[0]


def _writer(file: "SupportsWrite[str]", dialect: Dialect) -> "Writer":
    return csv.writer(file, delimiter=dialect.separator, lineterminator="\n")
