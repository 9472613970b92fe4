"""The records of one table, for one query: their cells in DuckDB, and the places that cite them here."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from sqlglot import exp

from tallyhop.catalog.cells import places_for
from tallyhop.catalog.tables import Column, Table
from tallyhop.core.data import Record
from tallyhop.core.results import Cell, Place
from tallyhop.core.text import fold
from tallyhop.query.database import Database
from tallyhop.query.rows import Rows
from tallyhop.query.tree import NUMBER, sql_of

_RECORD_BITS = 32
_MOST_WHOLE = 2000  # records
_MOST_DECIMALS = 9  # a column with more holds measurements, not money, and products of it would overflow
_TYPES = {"text": "VARCHAR", "list": "VARCHAR[]", "date": "DATE", "timestamp": "TIMESTAMP"}


def quoted(name: str) -> str:
    return sql_of(exp.to_identifier(name, quoted=True))


@dataclass(eq=False, slots=True)
class Cells:
    """One column. `values` is what SQL sees, and `notes` has each cell that is more than its value."""

    name: str
    form: str
    values: list[object]
    notes: dict[int, Cell] = field(default_factory=dict)
    column: Column | None = None
    """The column of the table that it is a form of. None if it was read."""
    unit: str = ""
    sought: set[str] = field(default_factory=set)
    """The folded texts that the query compares it with."""
    spellings: dict[str, str] = field(default_factory=dict)
    """For each folded text, the spelling that stands for it."""
    is_compared: bool = False
    """A condition sets it against an amount or a date, so a member of the result is shown with its value."""
    is_theme: bool = False
    is_claim: bool = False
    """It says whether a record's text bears something out."""

    def put(self, index: int, cell: object) -> None:
        if isinstance(cell, Cell):
            self.notes[index], cell = cell, cell.value
        self.values[index] = cell

    @property
    def is_exact(self) -> bool:
        return self.column is not None and self.column.is_key

    @property
    def is_loose(self) -> bool:
        return self.form == "text" and not self.is_exact

    @property
    def flag(self) -> str:
        """The name of the column that says which cells are unsure, if any is."""
        return f"{self.name}#unsure" if any(cell.is_unsure for cell in self.notes.values()) else ""

    @property
    def words(self) -> str:
        """The name of the column that has what stands in a field whose cell has no value, if anything does."""
        return f"{self.name}#words" if self.column and self.notes else ""

    def spell_alike(self) -> None:
        """Texts that differ only in typography or a closing full stop are one value. In a list, so is their case."""

        def spelled(text: str) -> str:
            return self.spellings.setdefault(fold(text), text)

        known: dict[str, str] = {}
        for index, value in enumerate(self.values):
            if isinstance(value, list):
                self.values[index] = [spelled(text) for text in value]
            elif isinstance(value, str):
                if value not in known:
                    known[value] = value if spelled(value).lower() == value.lower() else spelled(value)
                self.values[index] = known[value]

    def sql_type(self, more: Sequence[Decimal] = ()) -> str:
        """`more` has numbers that it must hold too."""
        info = self.column.info if self.column and not self.column.is_link else None
        if self.form == "list" and info and info.is_numeric:
            is_whole = not any("." in each for value in self.values if isinstance(value, list) for each in value)
            return "BIGINT[]" if is_whole else "DOUBLE[]"
        if self.form != "number":
            return _TYPES.get(self.form, "BOOLEAN")
        options = (option for cell in self.notes.values() for option in cell.options)
        numbers = {number for own in (self.values, options, more) for number in own if isinstance(number, Decimal)}
        decimals = max((-int(number.normalize().as_tuple().exponent) for number in numbers), default=0)
        digits = max((number.adjusted() + 1 for number in numbers), default=0)
        if decimals > _MOST_DECIMALS or digits > 38 - _MOST_DECIMALS:
            return "DOUBLE"
        return "BIGINT" if decimals <= 0 and digits < 19 else f"DECIMAL(38, {max(decimals, 0)})"


@dataclass(eq=False, slots=True)
class Frame:
    table: Table
    number: int
    records: Sequence[Record]
    rejected: int = 0
    """Records that the store found to fail the query's conditions, and that were not fetched."""
    cells: dict[str, Cells] = field(default_factory=dict)
    copies: dict[str, list[str]] = field(default_factory=dict)
    """For a file, the others that have the same text."""
    cited: list[str] = field(default_factory=list)
    """The cells that a record of a result is cited by, the most telling last."""
    stored: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.table.name.lower()

    @property
    def first(self) -> int:
        return self.number << _RECORD_BITS

    def at(self, indexes: Sequence[int]) -> list[Record]:
        return self.records.at(indexes) if isinstance(self.records, Rows) else [self.records[n] for n in indexes]

    def labels(self, indexes: Sequence[int]) -> list[Record]:
        """The records, to be named and no more. Of many that are kept in columns, the fields are left out."""
        is_many = isinstance(self.records, Rows) and len(indexes) > _MOST_WHOLE
        return self.records.labels(indexes) if isinstance(self.records, Rows) and is_many else self.at(indexes)

    async def values(self, database: Database, cells: Cells) -> list[object]:
        """Those of a table in columns are fetched only now."""
        if len(cells.values) < len(self.records):
            rows = (await database.run(f"SELECT {quoted(cells.name)} FROM {quoted(self.name)}")).rows
            cells.values = [value for (value,) in rows]
        return cells.values

    def places(self, index: int) -> list[Place]:
        record, found = self.records[index], list[Place]()
        for cells in (self.cells[name] for name in self.cited):
            if cells.column:
                found += places_for(record, cells.column, cells.sought)
            elif index in cells.notes:
                found += cells.notes[index].places
        return found

    async def store(
        self,
        database: Database,
        *added: Cells,
        type_: str = "",
        beside: Mapping[str, tuple[str, Sequence[object]]] | None = None,
    ) -> None:
        """Put these columns in the table, over any of the same names. `beside` has typed others."""
        parts = dict(beside or {})
        indexes = range(len(self.records))
        for cells in added:
            self.cells[cells.name] = cells
            own, notes = type_ or cells.sql_type(), cells.notes
            parts[cells.name] = (own, cells.values)
            if cells.flag:
                parts[cells.flag] = ("BOOLEAN", [n in notes and notes[n].is_unsure for n in indexes])
                parts[f"{cells.name}#options"] = (
                    f"{own}[]",
                    [notes[n].options if n in notes else () for n in indexes],
                )
            if cells.words:
                parts[cells.words] = ("VARCHAR", [notes[n].shown if n in notes else None for n in indexes])
        loose = {cells.name for cells in added if cells.is_loose}
        columns = [
            f"""unnest(from_json(?, '["{type_}"]')){" COLLATE nocase" if name in loose else ""} AS {quoted(name)}"""
            for name, (type_, _) in parts.items()
        ]
        numbers = f"unnest(range({self.first}, {self.first + len(indexes)})) AS {quoted(NUMBER)}"
        rows = f"SELECT {', '.join([numbers, *columns])}"
        if kept := [f"old.{quoted(name)}" for name in sorted(self.stored - parts.keys())]:
            rows = f"SELECT new.*, {', '.join(kept)} FROM ({rows}) new POSITIONAL JOIN {quoted(self.name)} old"
        await database.run(f"CREATE OR REPLACE TABLE {quoted(self.name)} AS {rows}", [v for _, v in parts.values()])
        self.stored |= parts.keys()

    async def compute(self, database: Database, alias: str, columns: dict[str, exp.Expr]) -> None:
        """Add columns that DuckDB works out from the others."""
        added = ", ".join(f"{sql_of(value)} AS {quoted(name)}" for name, value in columns.items())
        table = quoted(self.name)
        await database.run(f"CREATE OR REPLACE TABLE {table} AS SELECT *, {added} FROM {table} AS {quoted(alias)}")
        self.stored |= columns.keys()


class Frames(dict[str, Frame]):
    """By the table's name in lower case."""

    def locate(self, number: int) -> tuple[Frame, int]:
        """The frame of a record's number, and its index there."""
        frame = next(frame for frame in self.values() if frame.number == number >> _RECORD_BITS)
        return frame, number - frame.first

    def record(self, number: int) -> Record:
        frame, index = self.locate(number)
        return frame.records[index]

    @property
    def has_columns(self) -> bool:
        return any(isinstance(frame.records, Rows) for frame in self.values())

    def _by_frame(self, numbers: Sequence[int]) -> Iterator[tuple[Frame, list[int]]]:
        ordered = sorted(numbers)
        for frame in self.values():
            own = ordered[bisect_left(ordered, frame.first) : bisect_left(ordered, frame.first + len(frame.records))]
            yield frame, [number - frame.first for number in own] if frame.first else own

    def for_each_file(self, numbers: Sequence[int]) -> Sequence[int]:
        """Enough of some records to have the first in each file."""
        if not self.has_columns:
            return numbers
        return [
            frame.first + index
            for frame, own in self._by_frame(numbers)
            for index in (frame.records.first_in_each_file(own) if isinstance(frame.records, Rows) else own)
        ]

    def fetch(self, numbers: Sequence[int]) -> None:
        """Have these records at hand."""
        for frame, own in self._by_frame(numbers) if self.has_columns else ():
            frame.at(own)

    def labels(self, numbers: Sequence[int]) -> list[Record]:
        """Of records that each come once."""
        found: dict[int, Record] = {}
        for frame, own in self._by_frame(numbers):
            found.update(zip((frame.first + index for index in own), frame.labels(own), strict=True))
        return [found[number] for number in numbers]
