"""A grid of cells, from a CSV file or a worksheet, as rows under their header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, repeat

from tallyhop.core.dates import find_dates
from tallyhop.core.units import unit_named
from tallyhop.ingest.document import Builder

_LOOK_AHEAD = 30  # rows; titles and notes above a header do not run longer
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?|summa|summe|gesamt", re.IGNORECASE)
_NUMBER = re.compile(r"[-+(]?[$€£]?[\d.,' ]*\d[%)]?")


def _filled(row: Sequence[str]) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _is_data(cell: str) -> bool:
    is_year = re.fullmatch(r"(?:19|20)\d\d", cell)
    return not is_year and bool(_NUMBER.fullmatch(cell) or (cell[0].isdigit() and find_dates(cell)))


def column_names(header: Sequence[str]) -> list[str]:
    """A name for every column, different from the others."""
    seen: Counter[str] = Counter()
    names = []
    for n, cell in enumerate(header, 1):
        name = " ".join(cell.replace("\ufeff", "").split()).rstrip(":") or f"column {n}"
        seen[name.casefold()] += 1
        names.append(name if seen[name.casefold()] == 1 else f"{name} {seen[name.casefold()]}")
    return names


def is_total(row: Sequence[str]) -> bool:
    """A row that adds up the others. Counted as a record, it would double every sum."""
    filled = _filled(row)
    return len(filled) > 1 and bool(_TOTAL.fullmatch(filled[0])) and all(map(_NUMBER.fullmatch, filled[1:]))


def _gives_units(row: Sequence[str], below: Sequence[str]) -> bool:
    """A row under the header that has no number, but a unit where the next row has one."""
    over_numbers = [cell.strip() for cell, next_ in zip(row, below, strict=False) if _NUMBER.fullmatch(next_.strip())]
    has_unit = any(unit_named(cell.strip("()[] ")) or re.fullmatch(r"[(\[].+[)\]]", cell) for cell in over_numbers)
    return has_unit and not any(map(_is_data, _filled(row)))


def write_grid(out: Builder, grid: Iterable[Sequence[str]], title: str = "", decimal_comma: bool = False) -> None:
    """Write the rows as records, and any titles, notes and totals around them as text."""
    rows = (row for row in grid if _filled(row) and not row[0].startswith("```"))
    head = list(islice(rows, _LOOK_AHEAD))
    if not head:
        return
    widths = sorted(len(_filled(row)) for row in head)
    typical = widths[len(widths) * 2 // 3]
    first = next(i for i, row in enumerate(head) if len(_filled(row)) >= max(min(typical, 2), typical * 0.7))
    for row in head[:first]:
        out.text(" ".join(_filled(row)))
    has_header = sum(map(_is_data, _filled(head[first]))) * 2 < len(_filled(head[first]))
    header = head[first] if has_header else [""] * len(head[first])
    names, body = column_names(header), head[first + has_header :]
    if has_header and len(body) > 1 and _gives_units(body[0], body[1]):
        units = (cell.strip("()[] ") for cell in chain(body.pop(0), repeat("")))
        names = [f"{name} ({unit})" if unit_named(unit) else name for name, unit in zip(names, units, strict=False)]
    out.sheet(title, decimal_comma, (name for name, cell in zip(names, header, strict=True) if cell.strip()))
    before = 0
    for row in chain(body, rows):
        filled = _filled(row)
        is_note = len(filled) == 1 and typical > 2 and (len(filled[0].split()) > 3 or filled[0][0] == "#")
        if is_note or is_total(row):
            out.text(" ".join(filled))
        elif filled != _filled(header):  # a header repeats where files were joined or pages printed
            if len(row) > len(names):
                names = column_names([*names, *[""] * (len(row) - len(names))])
            out.row(zip(names, row, strict=False))
            before += 1
    if not before:
        out.text(" | ".join(_filled(header)))
