"""Find the row of a report that some words mean, and read its cell for a period."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from tallyhop.core.fiscal import Fiscal
from tallyhop.core.formula import Amount
from tallyhop.ingest.figures.amounts import scale_name
from tallyhop.ingest.figures.columns import UNDATED
from tallyhop.ingest.figures.tables import Cell, Line
from tallyhop.reading import accounting
from tallyhop.reading.accounting import SOFT, Key, Measure, key_of, measure_named, plain_label, row_rank
from tallyhop.reading.figures import GENERIC, amount_of
from tallyhop.reading.reports import Opened

# How well a label fits. A better class of fit outweighs any table's standing, except a measure's own statement.
_EXACT, _QUALIFIED, _PARTIAL = 10.0, 6.0, 1.0
_LATER_PATTERN = 1.0
_OWN_STATEMENT, _NAMED_STATEMENT = 6.0, 3.0
_STANDING = {"income": 1.5, "balance": 1.5, "cash": 0.75}
_FULL_TABLE = 20  # rows; a statement is longer than the excerpts of it that a report also prints
_TIE = 0.3
_TITLE_SLACK = 3  # words, as in "Results of the ... business"
_UNITS = re.compile(r"\((?=[^()]*(?:[$€£%]|[A-Z]{3}|illion|housand|[Nn]ote \d))[^()]*\)")


@dataclass(frozen=True, slots=True)
class Found:
    opened: Opened
    line: Line
    cell: Cell
    amount: Amount
    score: float
    doubts: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        line = self.line
        if line.part:
            return f"{line.label}: {line.part}"
        is_bare = line.under and (GENERIC.fullmatch(plain_label(line.label)) or self.score < _EXACT)
        return f"{line.under[-80:]}: {line.label}" if is_bare else line.label

    @property
    def unit(self) -> str:
        if self.amount.is_percent:
            return "%"
        return f"{scale_name(self.amount.scale)} {self.amount.currency}".strip()

    @property
    def shown(self) -> str:
        """As it is printed, with the sign that was taken."""
        digits = self.cell.printed.text.strip("(-)").replace("nil", "0")
        return f"{'-' * (self.amount.number < 0)}{digits}{'' if self.amount.is_percent else ' '}{self.unit}".strip()


@lru_cache(maxsize=1 << 15)
def _words(label: str) -> tuple[str, Key, Key]:
    """A label for patterns, its words, and its words outside brackets."""
    return plain_label(label), key_of(_UNITS.sub(" ", label)), key_of(re.sub(r"\([^()]*\)", " ", label))


def _measure_fit(measure: Measure, line: Line) -> float:
    if line.part:
        return 0
    label, under = _words(line.label)[0], _words(line.under)[0]
    if (
        measure.statement
        and line.table.statement
        and (measure.statement == "balance") != (line.table.statement == "balance")
    ):
        return 0  # in a cash flow statement, "Inventories" is their change
    spellings = [label]
    if GENERIC.fullmatch(label):
        heading = under or _words(line.table.title)[0]
        spellings += (
            [f"{heading} {label}", f"total {heading}"]
            if "basic" in label or "diluted" in label
            else [f"total {heading}"]
        )
        spellings = spellings[:2]
    elif accounting.PER_SHARE.search(line.under) and not accounting.PER_SHARE.search(line.label):
        spellings = [f"{label} {under}"]
    ranks = [rank for spelling in spellings if (rank := row_rank(measure, spelling)) is not None]
    return _EXACT - _LATER_PATTERN * min(ranks) if ranks and not _is_gross(line) else 0


def _is_gross(line: Line) -> bool:
    """Whether the next row takes the depreciation off this one."""
    following = line.table.rows[line.table.rows.index(line) + 1 :][:1]
    return any(re.match(r"(?:less )?accumulated (?:depreciation|amorti)", _words(row.label)[0]) for row in following)


def _names(key: Key, text: str, is_loose: bool = False) -> bool:
    """Whether the words say what a label or a heading says, in its own words or as a measure."""
    plain, whole, outer = _words(text)
    if key - SOFT and (key - SOFT in (whole - SOFT, outer - SOFT) or (is_loose and key - SOFT <= whole)):
        return True
    measure = measure_named(key)
    if measure and is_loose:
        return any(key_of(name) <= whole for name in measure.names.split(",")) and not whole & {
            "cost",
            "defer",
            "unearn",
        }
    return measure is not None and row_rank(measure, plain) is not None


def _word_fit(key: Key, line: Line) -> float:
    _, whole, outer = _words(line.label)
    if line.part:
        part = _words(line.part)[2] - SOFT
        return _QUALIFIED + 2 if part and part < key and _names(key - part, line.label) else 0
    if key in (whole, outer):
        return _EXACT
    if key - SOFT and key - SOFT in (whole - SOFT, outer - SOFT):
        return _EXACT - _LATER_PATTERN
    heads = [line.under, "" if line.table.statement else line.table.title]
    if outer - SOFT <= key:  # the label gives some of the words, and what it stands under gives the rest
        rest = key - outer
        for n, head in enumerate(heads):
            if head and _names(rest, head):
                return _QUALIFIED + 1 + (not n)
            if head and outer and not (n and _is_measure(line.under)) and _names(rest, head, is_loose=True):
                # A long title may only mention a part, above a table of the whole.
                is_telling = measure_named(rest) or len(_words(head)[2]) <= len(rest) + _TITLE_SLACK
                return _QUALIFIED + (not n) if is_telling else _PARTIAL
    for n, head in enumerate(heads):  # the heading names the part, and the label is the measure in other words
        part = _words(head)[2] - SOFT
        if part and part < key and _names(key - part, line.label):
            return _QUALIFIED + (not n)
    core = key - SOFT
    return _PARTIAL if len(core) > 1 and core < whole and len(outer) <= 2 * len(core) else 0


def _is_measure(text: str) -> bool:
    return measure_named(_words(text)[2]) is not None


def find_cells(opened: Opened, term: str, period: Fiscal | None, statements: Collection[str] = ()) -> list[Found]:
    """The cells that a term may mean, best first. With no period, the first cell of each row."""
    key = key_of(term)
    measure = measure_named(key)
    home = measure.statement if measure else None
    fits = [
        (fit, line)
        for line in opened.lines
        if key and (fit := _measure_fit(measure, line) if measure else _word_fit(key, line))
    ]
    has_home = any(line.table.statement == home and len(line.table.rows) * 2 >= _FULL_TABLE for line in opened.lines)
    is_astray = home is not None and has_home and all(line.table.statement != home for _, line in fits)
    found = []
    for fit, line in fits:
        cell = next((c for c in line.cells if period in (None, opened.report.period_of(c.column))), None)
        if cell is None:
            continue
        amount, doubts = amount_of(opened, line, cell, measure)
        if measure and (amount.is_percent or (not line.table.statement and _is_of_a_part(opened, line, cell))):
            continue
        if cell.column.period == UNDATED and any(
            other.table.statement for other in opened.lines if len(other.cells) > 1
        ):
            doubts.append(f'The table with "{line.label}" names no period, so it was taken to be the report\'s own.')
        if fit < _QUALIFIED:
            doubts.append(f'No row is called "{term}"; the nearest is "{line.label}".')
        elif is_astray and not line.table.statement:
            doubts.append(f'The statements have no row for {term}, so it is from the table "{line.table.title[-60:]}".')
        score = fit + _standing(line, home, statements) * (fit >= _QUALIFIED)
        found.append(Found(opened, line, cell, amount, score, tuple(doubts)))
    return sorted(found, key=lambda each: -each.score)


def _is_of_a_part(opened: Opened, line: Line, cell: Cell) -> bool:
    """A table whose revenue is not the income statement's is about a part of the business."""
    revenue, period = accounting.MEASURES[0], opened.report.period_of(cell.column)

    def revenues(lines: Iterable[Line]) -> list[Found]:
        cells = ((each, c) for each in lines if _measure_fit(revenue, each) for c in each.cells)
        dated = ((each, c) for each, c in cells if opened.report.period_of(c.column) == period)
        return [Found(opened, each, c, amount_of(opened, each, c, revenue)[0], 0) for each, c in dated]

    own = revenues(line.table.rows)
    stated = revenues(each for each in opened.lines if each.table.statement == "income") if own else []
    return bool(stated) and not any(agree(first, second) for first in own for second in stated)


def _standing(line: Line, home: str | None, named: Collection[str]) -> float:
    """How much a row's table speaks for it."""
    if not (statement := line.table.statement):
        return 0
    rank = _OWN_STATEMENT if statement == home else _STANDING[statement] + _NAMED_STATEMENT * (statement in named)
    return rank + min(len(line.table.rows) / _FULL_TABLE, 1)


def agree(first: Found, second: Found) -> bool:
    """Whether two cells give one figure, as far as the coarser of them is printed."""

    def step(found: Found) -> float:
        decimals = re.search(r"[.,](\d{1,2})\)?$", found.cell.printed.text)
        return float(
            found.amount.scale / 10 ** (len(decimals[1]) if decimals else 0) / (100 if found.amount.is_percent else 1)
        )

    gap = abs(abs(first.amount.number) - abs(second.amount.number))
    return gap <= max(step(first), step(second)) * 0.501 and first.amount.currency == second.amount.currency


def rivals_of(found: list[Found]) -> list[Found]:
    """Cells that fit about as well as the best, and give another figure."""
    best = found[0]
    return [
        f
        for f in found[1:]
        if best.score - f.score <= _TIE and f.amount.is_percent == best.amount.is_percent and not agree(best, f)
    ]
