"""Read a table's header: which period each column is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from tallyhop.core.dates import MONTHS, find_dates
from tallyhop.core.fiscal import Fiscal, find_fiscal
from tallyhop.core.text import words, wordset
from tallyhop.core.units import CURRENCIES
from tallyhop.ingest.figures.amounts import MARK, SCALES, read_amount

_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_DAY = re.compile(rf"\b(?:({_MONTH})\.? (\d\d?)\b|(\d\d?)(?:st|nd|rd|th)? ({_MONTH})\b)", re.IGNORECASE)
_LENGTHS = {
    3: r"(?:three|3)[ -]months?|(?:1[234]|thirteen|fourteen)[ -]weeks|quarters? end",
    6: r"(?:six|6)[ -]months?|(?:2[467]|twenty-six)[ -]weeks|half[ -]years? end",
    9: r"(?:nine|9)[ -]months?|(?:3[69]|40|thirty-nine)[ -]weeks",
    12: r"(?:twelve|12)[ -]months?|5[23][ -]weeks|years? end",
}
_LENGTH = re.compile("|".join(rf"\b(?P<m{n}>{pattern})" for n, pattern in _LENGTHS.items()), re.IGNORECASE)
# A column with any other word, such as "budget" or "change", is not the period's own figure.
_PLAIN = (
    wordset(
        """as at of on for the to in year years fiscal financial full ended ending end month months week weeks quarter
        period three six nine twelve restated revised recast audited unaudited actual actuals reported total group
        consolidated m bn k s st nd rd th"""
    )
    | {*MONTHS, *SCALES, *(f"{scale}s" for scale in SCALES)}
    | {f"{before}{code.lower()}{after}" for code in CURRENCIES for before in ("", "m", "t", "k") for after in ("", "m")}
)
_CHANGE = re.compile(r"(?i)(?:[%$] ?|percent )?(?:change|variance|growth)(?: ?%)?")
_FIRST_HEADING = re.compile(r"(?!.*(?i:budget|forecast|plan|estimate|target|forma|adjusted))\s+[A-Z][^\d.]{3,60}")
_BARE_PART = re.compile(r"(?i)Q[1-4]|H[12]|(?:first|second|third|fourth) (?:quarter|half)")
UNDATED = Fiscal(0)
"""Stands for the period of the report that holds the table."""
_LONGEST_STUB = 160
_WIDEST_GAP = 5  # years between neighbouring columns; figures that only look like years lie further apart


@dataclass(frozen=True, slots=True)
class Column:
    text: str
    period: Fiscal
    """As the header writes it. Where it gives a date, the report decides which fiscal period that ends."""
    month: int = 0
    day: int = 0
    months: int = 0
    """The length of the period, where the header states it."""


Header = list[Column | None]
"""None for a column that is no period's, such as a note's number or a change."""


def is_plain(text: str) -> bool:
    """Whether a text holds nothing but periods and the words that go with them."""
    for start, end, _ in reversed(find_fiscal(text)):
        text = f"{text[:start]} {text[end:]}"
    return all(word in _PLAIN or word.replace(".", "").isdigit() for word in words(re.sub(MARK, " ", text)))


def _columns_in(text: str) -> list[tuple[int, int, Column]]:
    found = []
    for date in find_dates(text):
        if date.first == date.last or not text[date.start : date.end].replace("-", "").isdigit():
            column = Column(text[date.start : date.end], Fiscal(date.last.year), date.last.month, date.last.day)
            found.append((date.start, date.end, column))
    dated = list(found)
    for start, end, period in find_fiscal(text):
        if all(end <= first or start >= last for first, last, _ in dated):
            found.append((start, end, Column(text[start:end], period)))
    return sorted(found, key=lambda each: each[0])


def column_of(cell: str) -> Column | None:
    found = _columns_in(cell) if len(cell) < _LONGEST_STUB and re.search(r"\d\d", cell) else []
    if len(found) != 1 or not is_plain(cell):
        return None
    return replace(found[0][2], text=cell, months=next(iter(_lengths(cell)), 0))


def _lengths(text: str) -> list[int]:
    return [int((match.lastgroup or "")[1:]) for match in _LENGTH.finditer(text)]


def header_in_cells(cells: Sequence[str]) -> Header:
    """The columns after the one with the labels, or none if this row is no header."""
    filled = [cell for cell in cells if cell]
    header = [column_of(cell) for cell in filled]
    if not any(header) or any(c is None and read_amount(cell) for c, cell in zip(header, filled, strict=True)):
        return []
    if cells[0] and (header[0] is None or not filled[0][:1].isalnum()) and not re.fullmatch("(?i)notes?", cells[0]):
        header = header[1:]
    return header if _is_run(header) else []


def header_in_line(line: str) -> Header:
    """A header whose cells are only spaced apart, as in plain text and some PDFs."""
    found = _columns_in(line)
    if len(found) < 2 or found[0][0] > _LONGEST_STUB:
        return []
    header: Header = [None] if re.search(r"(?i)\bnotes?\s*$", line[: found[0][0]]) else []
    for (_, end, column), following in zip(found, [*(start for start, *_ in found[1:]), len(line)], strict=True):
        between = re.sub(r"\([^()]*\)", " ", line[end:following])
        if following == len(line) and _FIRST_HEADING.fullmatch(between) and not _CHANGE.search(between):
            between = ""  # the table's first heading ran on from its header
        if between.strip()[:1] in (",", "-", "–", ".") or not is_plain(_CHANGE.sub(" ", between)) or " to " in between:
            return []
        header += [column, *[None] * len(_CHANGE.findall(between))]
    return header if _is_run(header) else []


def header_of_parts(cells: Sequence[str], above: Sequence[str]) -> Header:
    """Columns that are quarters or halves, of the one year that the first cell or a title names."""
    names = [cell for cell in cells[1:] if cell]
    if sum(bool(_BARE_PART.fullmatch(name)) for name in names) < 2 or not (year := only_period([cells[0], *above], [])):
        return []
    periods = [find_fiscal(f"{name} {year.period.year}") if _BARE_PART.fullmatch(name) else [] for name in names]
    return [
        Column(name, found[0][2]) if found else Column(name, Fiscal(year.period.year)) if is_whole(name) else None
        for name, found in zip(names, periods, strict=True)
    ]


def is_whole(name: str) -> bool:
    """Whether a column that is no period holds the figure itself, and not a part of it."""
    return is_plain(re.sub(r"(?i)\b(?:amount|value|figure|result)s?\b|\([^()]*\)", " ", name))


def only_period(titles: Sequence[str], names: Sequence[str]) -> Column | None:
    """The period that the nearest title with one names. A lone column of amounts needs none."""
    for title in titles:
        if found := _columns_in(title):
            return replace(found[0][2], months=next(iter(_lengths(title)), 0)) if len(found) == 1 else None
    return Column("", UNDATED) if len(names) == 1 and is_whole(names[0]) else None


def _is_run(header: Header) -> bool:
    years = [column.period.year for column in header if column]
    return bool(years) and all(abs(a - b) <= _WIDEST_GAP for a, b in pairwise(years))


def with_heading(header: Header, above: str) -> Header:
    """Give the columns the days and lengths that the lines above spread over them."""
    columns = [column for column in header if column]
    days = [(MONTHS[(m[1] or m[4]).lower()], int(m[2] or m[3])) for m in _DAY.finditer(above)]
    days = days[-len(columns) :] if len(days) > len(columns) else days
    lengths = _lengths(above)
    lengths = lengths[-1:] if len(set(lengths)) == 1 else lengths
    for i, column in enumerate(columns):
        if days and not column.month and not len(columns) % len(days) and column.text[:4].isdigit():
            month, day = days[i * len(days) // len(columns)]
            column = replace(column, month=month, day=day)
        if lengths and not column.months and not len(columns) % len(lengths):
            column = replace(column, months=lengths[i * len(lengths) // len(columns)])
        columns[i] = column
    keys = [(column.period, column.month, column.months) for column in columns]
    is_group_first = bool(re.search(r"(?is)\b(?:group|consolidated)\W+(?:parent|company)\b", above))
    # A period that comes twice is split by something that the header does not show, so neither column is its figure.
    kept = iter(
        column if keys.count(key) == 1 or (is_group_first and keys.index(key) == i) else None
        for i, (column, key) in enumerate(zip(columns, keys, strict=True))
    )
    return [next(kept) if column else None for column in header]
