"""A query's result as a report's table: its own headings, units and order, and two group keys as a pivot."""

import re
from collections.abc import Sequence

from tallyhop.core.answer import Answer, Column, Value
from tallyhop.core.quantities import show_value
from tallyhop.reports.document import Cell, Table, clean

MOST_ROWS = 50
_WIDEST_PIVOT = 12
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[- ]?Q[1-4]|-\d\d(?:-\d\d(?: 00:00:00)?)?)?")
_CODE = re.compile(r"(?:(?i:(?<![a-z])id|year|code|zip)|[a-z]I[dD])$")  # `orderID`, but not `paid`
_Cell = Value | list[Value]


def _is_number(cell: _Cell) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _heading(column: Column) -> str:
    name = "Name" if column.name == "_name" else clean(column.name.replace("_", " "))
    return name[:1].upper() + name[1:]


def _cells(values: Sequence[_Cell], column: Column, is_label: bool) -> list[Cell]:
    """The figures of a column have as many decimals each. A label, such as a year or an id, stays as it is."""
    numbers = [abs(x) for x in values if isinstance(x, int | float) and _is_number(x)]
    places = 0 if not any(x % 1 for x in numbers) else 2 if all(not 0 < x < 0.1 for x in numbers) else 4
    is_code = is_label or bool(_CODE.search(column.name))

    def one(value: _Cell) -> Cell:
        if isinstance(value, list):
            return Cell(clean(", ".join(map(str, value))))
        if not isinstance(value, int | float) or isinstance(value, bool):
            return Cell(clean(show_value(value)).removesuffix(" 00:00:00"))
        if is_code:
            return Cell(str(value))
        unit = show_value(2, column.unit or "").removeprefix("2")
        return Cell(f"{value:,.{places}f}{unit}", number=value, unit=column.unit or "")

    return [one(value) for value in values]


def _pivoted(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Table | None:
    keys = list(dict.fromkeys(row[1].text for row in rows))
    cells = {(row[0].text, row[1].text): row[2] for row in rows}
    names = list(dict.fromkeys(name for name, _ in cells))
    if not 1 < len(keys) <= _WIDEST_PIVOT or len(cells) < len(rows) or len(names) == len(rows):
        return None
    keys = sorted(keys) if all(map(_PERIOD.fullmatch, keys)) else keys
    grid = [[Cell(name), *(cells.get((name, key), Cell("", is_doubt=True)) for key in keys)] for name in names]
    return Table([f"{headings[2]} by {headings[0].lower()}", *keys], grid)


def table_of(answer: Answer, chart: str) -> Table | None:
    if not (table := answer.table) or not table.rows:
        return None
    is_grouped = bool(re.search(r"(?i)\bGROUP BY\b", answer.sql or "")) and len(table.columns) > 1
    columns = [
        _cells(values, column, is_label=is_grouped and not n)
        for n, (values, column) in enumerate(zip(zip(*table.rows, strict=True), table.columns, strict=True))
    ]
    headings, rows = [_heading(each) for each in table.columns], [list(row) for row in zip(*columns, strict=True)]
    are_figures = [all(cell.number is not None for cell in column) for column in columns]
    is_whole = len(rows) == table.total_rows
    if is_grouped and is_whole and are_figures == [False, False, True] and (pivot := _pivoted(headings, rows)):
        return pivot
    labels = [row[0].text for row in rows]
    is_series = len(rows) > 1 and are_figures[:2] == [False, True] and len(set(labels)) == len(labels)
    is_timed = is_series and all(map(_PERIOD.fullmatch, labels)) and labels == sorted(labels)
    return Table(headings, rows[:MOST_ROWS], chart * is_series, is_timed and bool(chart))
