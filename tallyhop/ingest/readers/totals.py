"""Rows that add up other rows. Counted as records, they would double every sum."""

import re
from collections.abc import Sequence

from tallyhop.core.values import Style, read_fields

_WORD = r"(?:grand |sub-? ?)?totals?|sum|summa|summe|gesamt|zwischensumme|totaal|totale|average|mean"
TOTAL = re.compile(rf"^(?:{_WORD})\b|\b(?:{_WORD}):?$", re.IGNORECASE)
_BARE = re.compile(rf"(?:{_WORD})(?: \(.*\))?:?", re.IGNORECASE)
NUMBER = re.compile(r"[-+−(]?[$€£]? ?-?[\d.,' \u00a0]*\d ?(?:[%)$€£-]|[A-Z]{3}|kr)?\)?")
_ROUNDING = 0.005  # as a share of a total, since what is shown may be rounded


def may_be_total(row: Sequence[str]) -> bool:
    """It has amounts, and no words but a label such as "Total" and perhaps the name of its group."""
    cells = [text for cell in row if (text := cell.strip())]
    words = [cell for cell in cells if not NUMBER.fullmatch(cell)]
    is_labelled = any(map(TOTAL.search, words)) and len(words) <= 2
    return len(words) < len(cells) and (is_labelled or (not words and not row[0].strip()))


class Totals:
    """Sees a table's rows in order. A firm called Total is a record, so a label alone does not decide."""

    def __init__(self, decimal_comma: bool = False) -> None:
        self._style = Style(decimal_comma)
        self._waiting: list[Sequence[str]] = []
        self._last: Sequence[str] = ()
        self._running: list[tuple[int, dict[int, float]]] = [(0, {})]
        """At the start and at each total: how many records there were, and each column's sum."""

    def _amounts(self, row: Sequence[str]) -> dict[int, float]:
        cells = ((n, cell.strip()) for n, cell in enumerate(row) if NUMBER.fullmatch(cell.strip()))
        fields = ((n, field) for n, cell in cells for field in read_fields("", cell, 0, 0, self._style)[:1])
        return {n: field.number for n, field in fields if field.number is not None}

    def _adds_up(self, row: Sequence[str]) -> bool:
        count, sums = self._running[-1][0] + len(self._waiting), dict(self._running[-1][1])
        for each in self._waiting:
            sums |= {n: sums.get(n, 0) + amount for n, amount in self._amounts(each).items()}
        starts, self._waiting = [*self._running[:1], *self._running[-20:]], []
        self._running.append((count, sums))
        is_labelled = any(map(TOTAL.search, row))
        for before, earlier in (start for start in starts if count - start[0] > (not is_labelled)):
            own = [(amount, sums.get(n, 0) - earlier.get(n, 0)) for n, amount in self._amounts(row).items() if amount]
            shares = (1, count - before) if is_labelled else (1,)
            fits = [any(abs(amount * k - total) <= _ROUNDING * abs(total) for k in shares) for amount, total in own]
            if fits and sum(fits) * 2 >= len(fits) + (not is_labelled):
                return True
        return False

    def _is_one_of_them(self, row: Sequence[str]) -> bool:
        """Whether it is called just "Total", and each of its amounts is positive and outdone by one above it."""
        if not any(cell.strip().lower() == "total" for cell in row) or any("%" in cell for cell in row):
            return False
        above = [self._amounts(each) for each in self._waiting]
        return all(any(0 < own < each.get(n, 0) for each in above) for n, own in self._amounts(row).items())

    def is_total(self, row: Sequence[str], is_last: bool) -> bool:
        if may_be_total(row):
            is_bare = any(_BARE.fullmatch(cell.strip()) for cell in row)
            is_sparse = any(
                above.strip() and not cell.strip()
                for above, cell in zip(self._last, [*row, *[""] * len(self._last)], strict=False)
            )
            is_at_an_end = is_last or not self._last
            is_described = sum(any(map(str.isalpha, cell)) and not NUMBER.fullmatch(cell.strip()) for cell in row) > 1
            is_small = is_last and self._is_one_of_them(row)
            if self._adds_up(row) or (is_bare and (is_sparse or (is_at_an_end and not is_described and not is_small))):
                return True
        self._waiting.append(row)
        self._last = row
        return False


def without_totals(rows: Sequence[Sequence[str]]) -> list[int]:
    """The places of the rows that are records."""
    totals = Totals()
    return [n for n, row in enumerate(rows) if not totals.is_total(row, is_last=n == len(rows) - 1)]
