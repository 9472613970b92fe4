"""From a query's table to an answer's value and items. This is the one place where they are derived."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import get_args

from tallyhop.core.answer import Bounds, Code, Column, Outcome, Table, Value
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.errors import InputError
from tallyhop.core.results import CitedTable, Place, Result, Row
from tallyhop.core.units import unit_label
from tallyhop.query import cite
from tallyhop.query.engine import MOST_LISTED, Executed
from tallyhop.query.frame import Cells, Frame
from tallyhop.query.output import Cell, Output, shown
from tallyhop.reading.themes import OTHER, QUOTES

_MOST_SILENT = 20_000  # records that are named; the coverage counts them all
_ANY_RECORD = Kind(name="record", nouns=[], hints=[], groups=[], count=0, fields={}, names=[], aliases=[])


@dataclass(frozen=True, slots=True)
class Page:
    offset: int = 0
    limit: int = 1000
    row: int | None = None
    """A row of the table. If one is given, the page is of the records behind it."""
    outcome: Outcome | None = None

    def __post_init__(self) -> None:
        if self.outcome and (self.outcome not in get_args(Outcome) or self.row is not None):
            raise InputError(f"outcome must be one of {', '.join(get_args(Outcome))}, and goes with no row.")
        for name, given in (("offset", self.offset), ("limit", self.limit), ("row", self.row or 0)):
            if type(given) is not int or given < 0:
                raise InputError(f"{name} must be a whole number from 0, not {given!r}.")

    def has(self, place: int) -> bool:
        return self.offset <= place < self.offset + self.limit


FIRST_PAGE = Page()


@dataclass(slots=True, kw_only=True)
class Queried(Result):
    executed: Executed
    page: Page
    kind: Kind
    is_of_records: bool = False
    """Its rows are the records that the coverage counts as matched."""
    is_of_themes: bool = False
    quotes_members: bool = True
    subject: str = ""
    """The record whose one value it gives."""
    matched_ids: list[str] = field(default_factory=list)
    lacking: int = 0
    """Records that pass the conditions, but do not state the value that is asked for."""
    denied: int | None = None
    """Where a condition was read from the text: the records that say something against it."""
    likely: int = 0
    """Matched records whose text is only likely to bear a claim out."""
    unread: int = 0
    """Unsure records that a spent budget left unexamined."""
    notices: dict[str, Code] = field(default_factory=dict)
    size: int = 0
    """How many rows there are. It is more than `rows` has where those are only a page."""


def derived(executed: Executed, page: Page, *, quotes_totals: bool) -> tuple[Queried, list[Record]]:
    """The result, and the records that it names."""
    deriver = _Deriver(executed, page, quotes_totals)
    return deriver.result(), list(deriver.named.values())


def joined_cell(cell: Cell) -> Value:
    return ", ".join(map(str, cell)) if isinstance(cell, list) else cell


def _label(cell: Cell, unit: str) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int | float):
        return f"{cell} {unit_label(unit, cell)}".strip()
    return "not stated" if cell is None else str(joined_cell(cell))


def _valued(row: Row, cell: Cell, unit: str) -> Row:
    value, number = joined_cell(cell), None
    if isinstance(value, int | float) and not isinstance(value, bool):
        return replace(row, value=value, unit=unit, number=value)
    if isinstance(value, str) and len(value) == 10 and value[4] == "-":
        with suppress(ValueError):
            number = date.fromisoformat(value).toordinal()
    return replace(row, value=value, number=number)


class _Deriver:
    def __init__(self, executed: Executed, page: Page, quotes_totals: bool) -> None:
        self._executed, self._page, self._frames, self._shape = executed, page, executed.frames, executed.shape
        self._shared = cite.by_file(self._frames, executed.shared)
        self._quotes = quotes_totals or not self._shape.is_figure or self._shape.operation in ("count", "distinct")
        read = (cells for frame in self._frames.values() for cells in frame.cells.values() if not cells.column)
        self._weighed = [cells for cells in read if any(cell.weight for cell in cells.notes.values()) or cells.is_theme]
        self.named: dict[int, Record] = {}
        """Each record that the result names, by its number."""
        self._name(*self._to_name())

    def _to_name(self) -> tuple[list[int], list[int]]:
        """The records that will be named, and those that will be quoted."""
        executed, account, page = self._executed, self._executed.account, self._page
        shown = slice(page.offset, page.offset + page.limit)
        named, quoted = list[int](), list[int]()
        if account:
            unsure = [account.frame.first + index for index in account.unsure]
            named += [*(numbers[0] for _, numbers in account.matched), *unsure]
            named += [account.frame.first + index for index in account.silent[:_MOST_SILENT]]
            quoted += [
                *unsure[shown],
                *(
                    n
                    for _, numbers in (account.matched if account.skipped is not None else account.matched[shown])
                    for n in numbers[:9]
                    if self._quotes
                ),
            ]
        for output in filter(None, (executed.output, executed.counted)):
            is_listed = not (executed.counts_groups if output is executed.counted else self._shape.is_aggregated)
            named += [output.lineage[n][0] for n in self._places(output) if is_listed and output.lineage[n]]
            for numbers in output.lineage[shown] if self._frames.has_columns else ():
                quoted += numbers if len(numbers) < 9 else [numbers[0], *self._frames.for_each_file(numbers)]
        return named, quoted

    def _places(self, output: Output) -> range:
        """The rows that become items."""
        every, page = range(len(output.rows)), self._page
        return (
            every[page.offset : page.offset + page.limit]
            if self._frames.has_columns and len(every) > MOST_LISTED
            else every
        )

    def _name(self, named: Sequence[int], quoted: Sequence[int]) -> None:
        self._frames.fetch(quoted)
        named = list(dict.fromkeys(named))
        self.named.update(zip(named, self._frames.labels(named), strict=True))

    def result(self) -> Queried:
        executed, shape, output, account = self._executed, self._shape, self._executed.output, self._executed.account
        kind = account.frame.table.kind if account else _ANY_RECORD
        result = Queried(executed=executed, page=self._page, kind=kind, quotes_members=self._quotes)
        result.operation, result.doubts = shape.operation, [notice.text for notice in executed.doubts]
        self._account(result)
        if likely := self._likely():
            result.doubts.append(f"In {len(likely):,} records the text is only likely to say so; check the quotes.")
            result.likely = sum(numbers[0] in likely for _, numbers in account.matched) if account else 0
        if executed.counted:
            result.rows = self._rows(
                executed.counted, keys=1 if executed.counts_groups else 0, shows=executed.counts_groups
            )
        elif shape.is_figure and account and executed.is_driven:
            result.rows, result.is_of_records = self._members(), True
        elif not shape.is_figure and (shape.operation != "table" or not shape.is_aggregated):
            result.rows = self._rows(output, shape.keys)
            result.is_of_records = bool(
                account and not shape.is_aggregated and len(output.rows) == account.coverage.matched
            )
        result.table = self._table(result.rows)
        self._conclude(result)
        source = executed.counted or output
        is_paged = account and account.skipped is not None and result.is_of_records
        result.size = account.coverage.matched if account and is_paged else len(result.rows)
        if not shape.is_figure or executed.counted:
            result.size = len(source.rows) if len(self._places(source)) < len(source.rows) else result.size
        if self._page.row is not None:
            result.rows, result.quotes_members = self._behind(self._page.row), True
            result.size = len(result.rows)
        if self._page.outcome:
            result.rows, result.quotes_members = self._with_outcome(), True
            result.size = getattr(result.coverage, self._page.outcome)
        return result

    def _likely(self) -> set[int]:
        return {
            frame.first + index
            for frame in self._frames.values()
            for cells in frame.cells.values()
            for index, cell in cells.notes.items()
            if cell.is_likely
        }

    def _with_outcome(self) -> list[Row]:
        if not (account := self._executed.account):
            raise InputError("No one table drives this query, so it has no coverage to list.")
        self._name(account.listed, account.listed)
        return [self._record(number, cite.of_listed(self._frames, [number])) for number in account.listed]

    def _account(self, result: Queried) -> None:
        if not (account := self._executed.account):
            return
        frame, read = account.frame, [cells for cells in account.frame.cells.values() if not cells.column]
        result.coverage, result.lacking = account.coverage, account.lacking
        result.silent = [self._record(frame.first + index) for index in account.silent[:_MOST_SILENT]]
        result.matched_ids = [self.named[numbers[0]].id for _, numbers in account.matched]
        for place, index in enumerate(self._by_weight(account.unsure)):
            row = self._record(frame.first + index, self._listed([frame.first + index], place))
            notes = (frame.cells[name].notes.get(index) for name in reversed(frame.cited))
            guess = next((cell for cell in notes if cell and cell.is_unsure and cell.shown is not None), None)
            is_shown = guess and (not isinstance(guess.shown, bool) or self._shape.operation == "compare")
            result.unsure.append(replace(row, value=guess.shown, unit=guess.unit) if guess and is_shown else row)
            result.unread += any(index in cells.notes and cells.notes[index].is_unread for cells in read)
        if tests := [cells for cells in read if cells.is_claim]:
            result.denied = sum(value is not None for cells in tests for value in cells.values)

    def _record(self, number: int, places: tuple[Place, ...] = ()) -> Row:
        record = self.named[number]
        return Row(self._frames.locate(number)[0].table.kind.name_of(record), record.id, places)

    def _listed(self, numbers: Sequence[int], place: int) -> tuple[Place, ...]:
        return cite.of_listed(self._frames, numbers, self._shared) if self._page.has(place) and self._quotes else ()

    def _by_weight(self, indexes: Sequence[int]) -> list[int]:
        """Texts that were sorted by meaning come with the most typical first."""
        notes = self._weighed[-1].notes if self._weighed else {}
        return (
            sorted(indexes, key=lambda index: -notes[index].weight if index in notes else 0) if notes else list(indexes)
        )

    def _members(self) -> list[Row]:
        account = self._executed.account
        assert account
        found = {numbers[0] - account.frame.first: (value, numbers) for value, numbers in account.matched}
        rows = []
        for place, index in enumerate(self._by_weight(list(found)), account.skipped or 0):
            value, numbers = found[index]
            row = self._record(numbers[0], self._listed(list(dict.fromkeys(numbers)), place))
            if account.value is None:
                rows.append(_with_compared(row, account.frame, index))
            else:
                cell = [shown(each) for each in value] if isinstance(value, list) else shown(value)
                rows.append(_valued(row, cell, self._executed.member_unit))
        return rows

    def _rows(self, output: Output, keys: int, shows: bool = True) -> list[Row]:
        """With `keys`, each row is a group. Without `shows`, its cells are of no interest."""
        rows = []
        for place in self._places(output):
            cells, numbers = output.rows[place], output.lineage[place]
            if keys:
                labels = tuple(_label(cell, unit) for cell, unit in zip(cells[:keys], output.units, strict=False))
                row = self._group(Row(": ".join(labels), labels=labels, is_amount=True), numbers, place)
                rows.append(_valued(row, cells[-1], output.units[-1]) if len(cells) == keys + 1 else row)
            elif numbers:
                row = self._record(numbers[0], self._listed(numbers, place))
                rows.append(self._shown(row, cells, numbers[0]) if shows else row)
        return rows

    def _shown(self, row: Row, cells: Sequence[Cell], number: int) -> Row:
        """A listed record goes by its first column if that is a name, and has its last for a value."""
        frame, index = self._frames.locate(number)
        units, source = self._executed.output.units, self._executed.shown[-1]
        if len(cells) > 2:
            return row
        is_named = len(cells) == 2 or (
            isinstance(cells[0], str) and not self._executed.output.types[0].startswith(("DATE", "TIME"))
        )
        if is_named:
            row = replace(row, name=_label(cells[0], units[0]))
        if is_named and len(cells) == 1:
            return _with_compared(row, frame, index)
        row = _valued(row, cells[-1], units[-1])
        note = source.notes.get(index) if source and not source.column else None
        return (
            replace(row, value=note.shown, unit=note.unit)
            if note and note.value is not None and note.shown is not None
            else row
        )

    def _group(self, row: Row, numbers: Sequence[int], place: int) -> Row:
        account = self._executed.account
        if account and any(cells.is_theme for cells in self._weighed):
            frame = account.frame
            indexes = self._by_weight([n - frame.first for n in numbers if self._frames.locate(n)[0] is frame])
            places = tuple(place for index in indexes[:QUOTES] for place in self._weighed[-1].notes[index].places[:1])
            return replace(row, places=places, record_ids=tuple(frame.records[index].id for index in indexes))
        return replace(row, places=self._total(numbers)) if self._page.has(place) else row

    def _total(self, numbers: Sequence[int]) -> tuple[Place, ...]:
        """A row with no record behind it, such as a count of none, cites the first that was tested."""
        numbers = [*sorted(self._frames.for_each_file(numbers)), *self._executed.shared] or [
            f.first for f in self._frames.values() if f.records
        ][:1]
        return cite.by_file(self._frames, numbers)

    def _table(self, items: Sequence[Row]) -> CitedTable:
        executed, output, page = self._executed, self._executed.output, self._page
        span = range(len(output.rows))[page.offset : page.offset + page.limit]
        if page.row is not None:
            if page.row >= len(output.rows):
                raise InputError(
                    f"The table has {len(output.rows):,} rows, counted from 0, so there is no row {page.row}."
                )
            span = range(page.row, page.row + 1)
        places = []
        for place in span:
            own: tuple[Place, ...] = ()
            if self._shape.operation == "count" and page.row is None:
                own = tuple(each for row in items for each in row.places)
            elif not self._shape.is_figure and len(items) == len(output.rows):
                own = items[place].places
            elif not self._shape.is_aggregated:
                own = cite.of_listed(self._frames, output.lineage[place], self._shared)
            places.append(own or self._total(output.lineage[place]))
        columns = [
            Column(name=name, unit=unit or None) for name, unit in zip(executed.names, output.units, strict=True)
        ]
        table = Table.model_construct(columns=columns, rows=[output.rows[n] for n in span], total_rows=len(output.rows))
        return CitedTable(executed.sql, table, places)

    def _behind(self, place: int) -> list[Row]:
        numbers = list(dict.fromkeys([*self._executed.output.lineage[place], *self._executed.shared]))
        self._name(numbers, sorted(numbers)[self._page.offset : self._page.offset + self._page.limit])
        return [
            self._record(number, cite.of_listed(self._frames, [number]) if self._page.has(n) else ())
            for n, number in enumerate(sorted(numbers))
        ]

    def _conclude(self, result: Queried) -> None:
        shape, output, rows = self._shape, self._executed.output, result.rows
        if len(output.rows) == 1 and len(output.units) == 1:
            result.value = joined_cell(output.rows[0][0])
            result.unit = output.units[0] if isinstance(result.value, int | float) else ""
        elif shape.is_choice and len(rows) == 1:
            result.value = rows[0].name
        elif shape.top and (shape.top == 1 or shape.is_nth) and rows and len(output.units) > 1:
            firsts = [cells[0] for cells in output.rows]
            is_chosen = len(output.units) > 2 and not shape.keys and all(isinstance(cell, str) for cell in firsts)
            result.value = ", ".join(map(str, firsts) if is_chosen else (row.name for row in rows))
        elif (shape.operation == "compare" or (shape.top and len(output.units) == 1)) and len(
            {(r.value, r.unit) for r in rows}
        ) == 1:
            result.value, result.unit, result.subject = rows[0].value, rows[0].unit, rows[0].name
            if len(rows) == 1 and isinstance(members := output.rows[0][-1], list) and len(members) > 1:
                result.rows = [Row(str(member), None, rows[0].places) for member in members]
        if shape.is_figure:
            self._qualify(result)
        elif result.coverage and shape.operation == "tally" and any(cells.is_theme for cells in self._weighed):
            self._order_themes(result)

    def _qualify(self, result: Queried) -> None:
        """A "no" is not one while some record might still say otherwise."""
        operation, coverage = self._shape.operation, result.coverage
        left_out = len(self._likely()) - result.likely
        is_exact = result.is_of_records or not (result.unsure or result.doubts)
        if operation == "count" and isinstance(result.value, int) and is_exact:
            result.bounds = Bounds(low=result.value - result.likely, high=result.value + len(result.unsure) + left_out)
        elif operation == "any" and result.unsure and not result.value:
            result.value = None
        elif operation == "every" and coverage and not coverage.rejected and not (result.value and result.rows):
            result.value = None
            if coverage.total:
                result.doubts.append("None is known to fail, but not all say.")

    def _order_themes(self, result: Queried) -> None:
        """A category that no text is in has no row in the table, but is an item."""
        result.is_of_themes = True
        if self._shape.keys == 1:
            empty = [name for name in self._executed.categories if all(row.name != name for row in result.rows)]
            rows = [*result.rows, *(Row(name, value=0, number=0) for name in empty)]
            result.rows = sorted(rows, key=lambda row: row.name == OTHER)


def _with_compared(row: Row, frame: Frame, index: int) -> Row:
    """A member is shown with the value that a condition tested."""
    for cells in (frame.cells[name] for name in reversed(frame.cited)):
        if cells.is_compared and (value := _tested(cells, index)) is not None:
            return _valued(row, value, cells.notes[index].unit if not cells.column else cells.unit)
    return row


def _tested(cells: Cells, index: int) -> Value:
    value, note = cells.values[index], cells.notes.get(index)
    if note:
        return note.shown
    return len(value) if isinstance(value, list) else shown(value)
