"""A grid of cells, from a CSV file or a worksheet, as tables of rows under their headers."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, repeat, zip_longest

from tallyhop.core.dates import find_dates
from tallyhop.core.units import unit_named
from tallyhop.ingest.document import Builder, Sheet
from tallyhop.ingest.readers.totals import NUMBER, Totals

_LOOK_AHEAD = 30  # rows; titles and notes above a header do not run longer
Row = Sequence[str]


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _is_data(cell: str) -> bool:
    is_year = re.fullmatch(r"(?:19|20)\d\d", cell)
    return not is_year and bool(NUMBER.fullmatch(cell) or (cell[:1].isdigit() and find_dates(cell)))


def _data_in(row: Row) -> set[int]:
    return {n for n, cell in enumerate(row) if _is_data(cell.strip())}


def _is_a_record(first: Row, below: Sequence[Row]) -> bool:
    """With no header, the first row is half numbers, or has a number or a date wherever the next rows have one."""
    if len(_data_in(first)) * 2 >= len(_filled(first)):
        return True

    def sorts(row: Row) -> set[tuple[int, bool]]:
        return {(n, bool(NUMBER.fullmatch(row[n].strip()))) for n in _data_in(row)}

    usual = set.intersection(*map(sorts, below)) if len(below) > 2 else set()
    return (len(usual) > 1 or (0, True) in usual) and usual <= sorts(first)


def column_names(header: Row) -> list[str]:
    """A name for every column, different from the others."""
    seen: Counter[str] = Counter()
    names = []
    for n, cell in enumerate(header, 1):
        name = " ".join(cell.replace("\ufeff", "").split()).rstrip(":") or f"column {n}"
        seen[name.casefold()] += 1
        names.append(name if seen[name.casefold()] == 1 else f"{name} {seen[name.casefold()]}")
    return names


def _gives_units(row: Row, below: Row) -> bool:
    """A row under the header that has no number, but a unit where the next row has one."""
    over_numbers = [cell.strip() for cell, next_ in zip(row, below, strict=False) if NUMBER.fullmatch(next_.strip())]
    has_unit = any(unit_named(cell.strip("()[] ")) or re.fullmatch(r"[(\[].+[)\]]", cell) for cell in over_numbers)
    return has_unit and not _data_in(row)


def _is_band(upper: Row, lower: Row) -> bool:
    """Whether some cell of the upper row heads several columns of the lower."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    spans = any(a and b and a != b and d and c in ("", a) for (a, b), (c, d) in pairwise(pairs))
    is_title = len(set(_filled(upper))) == 1 and bool(next(cell for cell, b in pairs if cell or b))
    return spans and not is_title and not _data_in(upper) and not _data_in(lower)


def banded(rows: Sequence[Row]) -> tuple[list[str], int] | None:
    """The header that the first rows make together, and how many they are. "2024" over "Orders" is "2024 Orders"."""
    for depth in (3, 2):
        if len(rows) <= depth or not all(_is_band(*pair) for pair in pairwise(rows[:depth])):
            continue
        lowest = [cell.strip() for cell in rows[depth - 1]]
        if len([n for n in _data_in(rows[depth]) if n < len(lowest) and lowest[n]]) < 2 or _gives_units(
            lowest, rows[depth]
        ):
            continue
        header, held = [], [""] * depth
        for column in zip_longest(*rows[:depth], fillvalue=""):
            top = next((n for n, cell in enumerate(column) if cell.strip()), 0)
            held = [*held[:top], *(cell.strip() for cell in column[top:])]
            header.append(" ".join(dict.fromkeys(filter(None, held))))
        return header, depth
    return None


class Grid:
    """The top of one table: what stands above its header, the names of its columns, and its first rows."""

    def __init__(self, rows: Iterator[Row]) -> None:
        """Takes only the first few of the rows."""
        head = list(islice((row for row in rows if _filled(row) and not row[0].startswith("```")), _LOOK_AHEAD))
        widths = sorted(len(_filled(row)) for row in head) or [0]
        self._typical = typical = widths[len(widths) * 2 // 3]
        first = next((i for i, row in enumerate(head) if len(_filled(row)) >= max(min(typical, 2), typical * 0.7)), 0)
        bands = ((top, found) for top in range(max(first - 3, 0), first + 1) if (found := banded(head[top:])))
        self.header: Row = head[first] if head else []
        if band := next(bands, None):
            first, (self.header, depth) = band
        elif not (depth := int(not _is_a_record(self.header, head[first + 1 :]))):
            self.header = [""] * len(self.header)
        self.above = [" ".join(dict.fromkeys(_filled(row))) for row in head[:first]]
        self.names, self.opening = column_names(self.header), head[first + depth :]
        self._headings = [_filled(row) for row in head[first : first + depth]]
        if depth and len(self.opening) > 1 and _gives_units(*self.opening[:2]):
            units = zip(
                self.names, (cell.strip("()[] ") for cell in chain(self.opening.pop(0), repeat(""))), strict=False
            )
            self.names = [f"{name} ({unit})" if unit_named(unit) else name for name, unit in units]

    @property
    def headed(self) -> list[str]:
        return [name for name, cell in zip(self.names, self.header, strict=False) if cell.strip()]

    def is_blank(self, row: Row) -> bool:
        """A header repeats where files were joined or pages printed."""
        return not (filled := _filled(row)) or filled in self._headings or row[0].startswith("```")

    def is_note(self, row: Row) -> bool:
        filled = _filled(row)
        return len(filled) == 1 and self._typical > 2 and (len(filled[0].split()) > 3 or filled[0][0] == "#")


def _starts_a_table(ahead: Sequence[Row], last: Row, headers: Sequence[Row]) -> bool:
    """After an empty row: a header of other words over the amounts, or under a title."""
    rows = [row for row in ahead if _filled(row)]
    titles = next((n for n, row in enumerate(rows[:3]) if len(_filled(row)) > 1), 0)
    if len(rows) < titles + 2 or len(_filled(header := rows[titles])) < 2 or _data_in(header):
        return False
    if any(_filled(header) == _filled(each) for each in headers):
        return False
    worded = {n for n, cell in enumerate(header) if cell.strip()}
    is_over_amounts = bool(_data_in(rows[titles + 1])) and _data_in(rows[titles + 1]) <= worded
    is_unlike = bool(_data_in(last) & worded) or len(worded) != len(_filled(last))
    return (is_over_amounts and (is_unlike or titles > 0)) or (
        titles > 0 and is_unlike and len(worded) == len(_filled(rows[titles + 1]))
    )


def _tables(grid: Iterable[Row]) -> Iterator[Iterator[Row]]:
    """The rows of each of the tables that stand one under another. Each must be used up before the next."""
    rows, ahead = iter(grid), deque[Row]()

    def peek() -> deque[Row]:
        ahead.extend(islice(rows, 8 - len(ahead)))
        return ahead

    def table() -> Iterator[Row]:
        wide: list[Row] = []  # its first rows, and the last so far
        while peek():
            yield (row := ahead.popleft())
            if len(filled := _filled(row)) > 1:
                wide[3:] = [row]
            elif not filled and len(wide) > 2 and _starts_a_table(peek(), wide[-1], wide[:3]):
                return

    while peek():
        yield table()


def write_grid(out: Builder, grid: Iterable[Row], title: str = "", decimal_comma: bool = False) -> None:
    """Write the rows as records, and any titles, notes and totals around them as text."""
    written: list[tuple[Sheet, list[str]]] = []
    for rows in _tables(grid):
        top = Grid(rows)
        for line in top.above:
            out.text(line)
        if top.names:
            written.append((out.sheet(title, decimal_comma, top.headed), top.above))
            _write_rows(out, top, (row for row in chain(top.opening, rows) if not top.is_blank(row)), decimal_comma)
    for sheet, above in written if len(written) > 1 else ():  # each of several goes by the title over it
        sheet.title = (
            above[-1] if above and len(above[-1].split()) <= 5 else f"{title} {next(iter(sheet.header), '')}".strip()
        )


def _write_rows(out: Builder, top: Grid, rows: Iterator[Row], decimal_comma: bool) -> None:
    names, totals, count = top.names, Totals(decimal_comma), 0
    for row, following in pairwise(chain(rows, [()])):
        if top.is_note(row) or totals.is_total(row, is_last=len(_filled(following)) < 2):
            out.text(" ".join(_filled(row)))
            continue
        if len(row) > len(names):
            names = column_names([*names, *[""] * (len(row) - len(names))])
        out.row(zip(names, row, strict=False))
        count += 1
    if not count:
        out.text(" | ".join(_filled(top.header)))
