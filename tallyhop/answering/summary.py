"""The text of an answer that a query gave."""

import math
import statistics
from collections.abc import Sequence

from tallyhop.answering.deriving import Queried, joined_cell
from tallyhop.answering.wording import MOST_NAMED, Wording, inert
from tallyhop.core.quantities import show_value
from tallyhop.core.results import Row
from tallyhop.core.text import clip

_FEWEST_GROUPED = 5  # fewer values read well in one line, and have no quartiles to speak of
_MOST_LINES = 10
_Z_95 = 1.96


def estimate(matched: int, read: int, unread: int) -> tuple[int, int, int]:
    """From a random sample: the likely number of matches in all, and Wilson's 95% interval around it."""
    rate, spread = matched / read, _Z_95**2 / read
    middle = (rate + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    low, high = matched + math.floor(unread * (middle - margin)), matched + math.ceil(unread * (middle + margin))
    return matched + round(unread * rate), max(low, matched), min(high, matched + unread)


def _outliers(rows: Sequence[Row]) -> list[Row]:
    """Those outside Tukey's fences: one and a half times the middle half's width beyond it."""
    numbers = [row.number for row in rows if row.number is not None]
    if len(numbers) < _FEWEST_GROUPED:
        return []
    low, _, high = statistics.quantiles(numbers, method="inclusive")
    reach = 1.5 * (high - low)
    return [row for row in rows if row.number is not None and not low - reach <= row.number <= high + reach]


def _opening(value: str) -> str:
    return value.capitalize() if value in ("yes", "no") else value


class Summary:
    def __init__(self, wording: Wording, result: Queried) -> None:
        self._names, self._citer, self._result = wording.names, wording.citer, result
        self._kind, self._shape = result.kind, result.executed.shape
        self._about = result.executed.description.about
        self._value = inert(
            show_value(result.value, result.unit, is_amount=self._shape.is_figure and self._shape.operation != "figure")
        )

    @property
    def text(self) -> str:
        result = self._result
        if result.page.outcome:
            return self._lead()
        parts = [self._lead(), self.not_stated]
        if result.unread:
            parts.append(f"{self._records(result.unread)} not examined.")
        elif result.unsure:
            parts.append(f"Unsure: {self._names(result.unsure, values=True)}.")
        return " ".join(filter(None, parts))

    @property
    def not_stated(self) -> str:
        silent, count = self._result.silent, self._result.coverage.not_stated if self._result.coverage else 0
        named = f": {self._names(silent, cited=False)}" if len(silent) <= MOST_NAMED else ""
        return f"Not stated for {self._records(count)}{named}." if silent else ""

    def _records(self, n: int) -> str:
        return f"{n:,} {self._kind.name if n == 1 else self._kind.plural}"

    def _listed(self, values: bool = False) -> str:
        """The rows after a colon. Where they are not quoted, the figure's own citations stand in for them."""
        result = self._result
        if result.rows and result.quotes_members:
            return f": {self._names(result.rows, values, size=result.size)}"
        marks = (
            self._citer.marks(Row("", places=result.table.places[0])) if result.table and result.table.places else ""
        )
        return f" {marks}" if marks and (result.rows or not result.coverage) else ""

    def _lead(self) -> str:
        result, operation, value, about = self._result, self._shape.operation, self._value, self._about
        rows = result.rows
        if outcome := result.page.outcome:
            return f"{outcome.replace('_', ' ').capitalize()}: {self._names(rows, size=result.size) or 'none'}."
        if result.page.row is not None:
            return f"The records behind that row are {self._result.size:,}: {self._names(rows) or 'none'}."
        is_wide = self._shape.keys > 0 and len(result.executed.names) > self._shape.keys + 1
        if operation == "table" or is_wide or not (rows or self._shape.is_figure or result.unsure or result.coverage):
            return self._lines()
        is_of_values = operation == "list" and about != "name" and any(row.value is not None for row in rows)
        if operation in ("count", "list") and result.is_of_records and not is_of_values:
            return self._members()
        if not rows and result.unsure and operation not in ("any", "share", "every"):
            return f"No {self._kind.name} gives {about} for certain."
        match operation:
            case "count":
                return f"{value} {'row' if result.value == 1 else 'rows'}{self._listed()}."
            case "share" if about:
                return f"{value} of the total {about}{self._listed(values=True)}."
            case "share" | "every" if result.coverage:
                names = f" {self._names(rows, size=result.size)}." if rows and result.quotes_members else ""
                return (
                    f"{_opening(value) or 'Unsure'}: {self._result.size:,} of "
                    f"{self._records(result.coverage.total)}.{names}"
                )
            case "any":
                return f"{_opening(value) or 'Unsure'}{self._listed()}."
            case "sum" | "mean" | "median" if rows:
                return (
                    f"The {operation} of {about} is {value}, over "
                    f"{self._records(self._result.size)}{self._listed(values=True)}."
                )
            case "distinct":
                return f"{value} different values{f' of {about}' if about else ''}{self._listed()}."
            case "max" | "min" if rows:
                return self._ranking()
            case "compare" if result.value is not None and len({row.places for row in rows}) == 1:
                return f"{value} {self._citer.marks(rows[0])} ({about} of {inert(result.subject)})."
            case "compare" if self._result.size >= _FEWEST_GROUPED and about and not self._shape.is_ordered:
                return self._by_value()
        if self._shape.is_figure and not (rows and result.quotes_members):
            return f"{_opening(value) or 'No value'}{self._listed()}."
        lead = f"{_opening(value)}. " if value and operation != "list" else ""
        return f"{lead}{self._names(rows, values=True, size=result.size)}." if rows else "There are none."

    def _members(self) -> str:
        result, rows = self._result, self._result.rows
        total = result.coverage.total if result.coverage else self._result.size
        if result.unread and total > result.unread:
            likely, low, high = estimate(self._result.size, max(total - result.unread, 1), result.unread)
            return (
                f"Estimate: about {likely:,} of the {self._records(total)} (95% margin: {low:,} to "
                f"{high:,}), from a random sample. Certain: {self._names(rows) or 'none'}."
            )
        if result.likely:
            least, most = result.size - result.likely, result.size + len(result.unsure)
            return (
                f"Probably {result.size:,} of the {self._records(total)}, within {least:,} to {most:,}{self._listed()}."
            )
        if self._result.size == total:
            return (
                f"There {'is' if total == 1 else 'are'} {self._records(total)}{self._listed()}."
                if rows
                else "There are none."
            )
        if result.unsure:
            most = self._result.size + len(result.unsure)
            return f"{self._result.size:,} certain, up to {most:,}, of the {self._records(total)}{self._listed()}."
        return f"{f'{self._result.size:,}' if rows else 'None'} of the {self._records(total)}{self._listed()}."

    def _ranking(self) -> str:
        shape, rows, description = self._shape, self._result.rows, self._result.executed.description
        is_tally = shape.is_aggregated and description.about == description.by
        figure = f"number of {self._kind.plural}" if is_tally and description.by else self._about
        end = "highest" if shape.operation == "max" else "lowest"
        place = f"In place {shape.top} from the {end}" if shape.is_nth else end.capitalize()
        tied = ", tied" if self._result.size > (1 if shape.is_nth else shape.top) else ""
        if not shape.is_aggregated and description.shown not in (figure, "name", "") and rows[0].value is not None:
            figure += f", with {description.shown}"
        return f"{f'{place} {figure}'.strip()}{tied}: {self._names(rows, values=True)}."

    def _by_value(self) -> str:
        """An open comparison: the records that agree stand together."""
        rows, groups = self._result.rows, dict[str, list[Row]]()
        for row in sorted(rows, key=lambda row: row.number or 0):
            groups.setdefault(show_value(row.value, row.unit) or "not stated", []).append(row)
        lines = [f"- {inert(clip(value, 120))}: {self._names(own)}" for value, own in list(groups.items())[:MOST_NAMED]]
        if len(groups) > MOST_NAMED:
            lines.append(f"- and {len(groups) - MOST_NAMED:,} more values")
        if apart := _outliers(rows):
            lines.append(f"Far from the others: {self._names(apart, values=True)}.")
        return "\n".join([f"The {self._kind.plural}, by {self._about}:", *lines, ""])

    def _lines(self) -> str:
        assert self._result.table
        cited = self._result.table
        total, columns = cited.table.total_rows, cited.table.columns
        lines = []
        for row, places in zip(cited.table.rows[:_MOST_LINES], cited.places, strict=False):
            pairs = zip(columns, map(joined_cell, row), strict=True)
            said = "; ".join(f"{c.name}: {clip(show_value(v, c.unit or ''), 60)}" for c, v in pairs if v is not None)
            lines.append(f"- {inert(said)} {self._citer.marks(Row('', places=places))}".rstrip())
        if len(lines) < total:
            lines.append(f"- and {total - len(lines):,} more")
        return "\n".join([f"{total:,} {'row' if total == 1 else 'rows'}{':' if lines else '.'}", *lines, ""])
