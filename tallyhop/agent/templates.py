"""The words of an answer that no model writes."""

import re
import statistics
from collections.abc import Sequence

from tallyhop.agent.describe import describe_attribute
from tallyhop.answering.citing import Citer
from tallyhop.core.catalog import Catalog, Kind
from tallyhop.core.quantities import show_value
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip
from tallyhop.finding.steps import Weigh
from tallyhop.planning import plan as p
from tallyhop.tools import compute

_MOST_NAMED = 20  # the text shortens a longer list, and says so; `items` never does
_FEWEST_GROUPED = 5  # fewer values read well in one line, and have no quartiles to speak of


def inert(text: object) -> str:
    """A document's own "[2]" must not pass for one of our citations."""
    return re.sub(r"\[(\d+)\]", r"(\1)", " ".join(str(text).split()))


def _outliers(rows: Sequence[Row]) -> list[Row]:
    """Those outside Tukey's fences: one and a half times the middle half's width beyond it."""
    numbers = [row.number for row in rows if row.number is not None]
    if len(numbers) < _FEWEST_GROUPED:
        return []
    low, _, high = statistics.quantiles(numbers, method="inclusive")
    reach = 1.5 * (high - low)
    return [row for row in rows if row.number is not None and not low - reach <= row.number <= high + reach]


class Templates:
    def __init__(self, citer: Citer, kind: Kind, catalog: Catalog) -> None:
        self.citer, self.kind, self.catalog = citer, kind, catalog

    def names(self, rows: Sequence[Row], values: bool = False, cited: bool = True) -> str:
        def one(row: Row) -> str:
            value = f": {inert(clip(show_value(row.value, row.unit), 120))}" if values and row.value is not None else ""
            return f"{inert(row.name)}{value} {self.citer.marks(row) if cited else ''}".strip()

        joiner = "; " if values else ", "
        return joiner.join(map(one, rows[:_MOST_NAMED])) + f"{joiner}and {len(rows) - _MOST_NAMED:,} more" * (
            len(rows) > _MOST_NAMED
        )

    def _records(self, n: int) -> str:
        return f"{n:,} {self.kind.name if n == 1 else self.kind.plural}"

    def sentences(self, rows: Sequence[Row]) -> str:
        """Quoted sentences, grouped by source, each group in the order of its text."""
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row.places[-1].span.source_id, []).append(row)
        lines = []
        for source_id, own in groups.items():
            lines.append(f"{self.catalog.path_of(source_id)}:")
            lines += [
                f"- {inert(row.value).lstrip('-* ')} {self.citer.marks(row)}"
                for row in sorted(own, key=lambda row: row.places[-1].span)
            ]
        return "\n".join(lines)

    def text(self, plan: p.Plan, number: int, result: Result) -> str:
        step = plan.steps[number]
        if isinstance(step, p.Join):
            return f"{self.names(result.rows, values=True)}."
        if isinstance(step, Weigh):
            verdict = inert(show_value(result.value)) or "undecided"
            return f"{verdict[0].upper()}{verdict[1:]}. {self.names(result.rows, values=True)}."
        if result.coverage and not isinstance(step, p.Compute):  # the last hop of a chain went over a set
            lead = inert(show_value(result.value, result.unit))
            unsure = f" Unsure: {self.names(result.unsure)}." * bool(result.unsure)
            return f"{lead}{': ' * bool(lead and result.rows)}{self.names(result.rows, values=True)}.{unsure}"
        if not isinstance(step, p.Compute):
            if result.value is None:
                return self.sentences(result.rows)
            return f"{inert(show_value(result.value, result.unit))} {self.citer.marks(result.rows[0], most=5)}"
        extracts = [s for n in plan.lineage(number) if isinstance(s := plan.steps[n], p.Extract)]
        about = describe_attribute(extracts[-1].attribute, self.kind) if extracts else ""
        of_groups = any(isinstance(s := plan.steps[n], p.Compute) and s.op == "group" for n in plan.lineage(number))
        return " ".join(filter(None, [self._lead(step, result, about, of_groups), self._coverage(result)]))

    def _lead(self, step: p.Compute, result: Result, about: str, of_groups: bool) -> str:
        rows, value = result.rows, inert(show_value(result.value, result.unit))
        total = result.coverage.total if result.coverage else len(rows)
        if step.op in ("count", "list") and not of_groups:
            if result.unread and total > result.unread:
                likely, low, high = compute.estimate(len(rows), max(total - result.unread, 1), result.unread)
                return (
                    f"Estimate: about {likely:,} of the {self._records(total)} (95% margin: {low:,} to "
                    f"{high:,}), from a random sample. Certain: {self.names(rows) or 'none'}."
                )
            if len(rows) == total:
                return (
                    f"There {'is' if total == 1 else 'are'} {self._records(total)}: {self.names(rows)}."
                    if rows
                    else "There are none."
                )
            if result.unsure:
                return (
                    f"{len(rows):,} certain, up to {len(rows) + len(result.unsure):,}, of the "
                    f"{self._records(total)}{': ' * bool(rows)}{self.names(rows)}."
                )
            return (
                f"{len(rows):,} of the {self._records(total)}: {self.names(rows)}."
                if rows
                else f"None of the {self._records(total)}."
            )
        if not rows and step.op not in ("any", "share"):
            return f"No {self.kind.name} gives {about} for certain."
        match step.op:
            case "share" if step.within == "sum":
                return f"{value} of the total {about}{': ' * bool(rows)}{self.names(rows, values=True)}."
            case "share":
                names = f" {self.names(rows)}." * bool(rows)
                return f"{value.capitalize() or 'Unsure'}: {len(rows):,} of {self._records(total)}.{names}"
            case "any":
                return f"{value.capitalize() or 'Unsure'}{': ' * bool(rows)}{self.names(rows)}."
            case "sum" | "mean" | "median":
                return (
                    f"The {step.op} of {about} is {value}, over {self._records(len(rows))}: "
                    f"{self.names(rows, values=True)}."
                )
            case "max" | "min":
                figure = f"number of {self.kind.plural}" if of_groups else about
                end = "highest" if step.op == "max" else "lowest"
                place = f"In place {step.n} from the {end}" if step.is_nth else end.capitalize()
                tied = ", tied" * (len(rows) > (1 if step.is_nth else step.n))
                return f"{place} {figure}{tied}: {self.names(rows, values=True)}."
            case "distinct":
                return f"{value} different values of {about}: {self.names(rows)}."
            case "value" if rows[0].record_id is None and rows[0].value is None:  # the members of one record's list
                return f"{value} {self.citer.marks(rows[0])} ({about} of {inert(rows[0].places[0].record)})."
            case "value" if len(rows) == 1:
                return f"{value} {self.citer.marks(rows[0])} ({about} of {inert(rows[0].name)})."
            case "compare" if len(rows) >= _FEWEST_GROUPED:
                return self._by_value(rows, about)
        return f"{value.capitalize()}{'. ' * bool(value)}{self.names(rows, values=True)}."

    def _by_value(self, rows: Sequence[Row], about: str) -> str:
        """An open comparison: the records that agree stand together."""
        groups: dict[str, list[Row]] = {}
        for row in sorted(rows, key=lambda row: row.number or 0):
            groups.setdefault(show_value(row.value, row.unit), []).append(row)
        lines = [f"- {inert(clip(value, 120))}: {self.names(own)}" for value, own in list(groups.items())[:_MOST_NAMED]]
        lines += [f"- and {len(groups) - _MOST_NAMED:,} more values"] * (len(groups) > _MOST_NAMED)
        if apart := _outliers(rows):
            lines.append(f"Far from the others: {self.names(apart, values=True)}.")
        return "\n".join([f"The {self.kind.plural}, by {about}:", *lines, ""])

    def _coverage(self, result: Result) -> str:
        parts = []
        if silent := result.coverage.not_stated if result.coverage else 0:
            named = f": {self.names(result.silent, cited=False)}" if len(result.silent) == silent <= _MOST_NAMED else ""
            parts.append(f"Not stated for {self._records(silent)}{named}.")
        if result.unread:
            parts.append(f"{self._records(result.unread)} not examined.")
        if unsure := [row for row in result.unsure if row.places] if not result.unread else []:
            parts.append(f"Unsure: {self.names(unsure, values=True)}.")
        return " ".join(parts)
