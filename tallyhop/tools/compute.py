"""Counting and arithmetic. No model does any of this."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from tallyhop.core.answer import Coverage
from tallyhop.core.filters import COMPARE, Comparison
from tallyhop.core.quantities import plain_number
from tallyhop.core.results import Result, Row
from tallyhop.core.text import fold
from tallyhop.core.units import tidy, unit_label

Op: TypeAlias = Literal[
    "count", "list", "share", "any", "sum", "mean", "median", "max", "min", "distinct", "group", "compare", "same",
    "difference", "value",
]  # fmt: skip
AGGREGATES: dict[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum, "mean": statistics.fmean, "median": statistics.median,
}  # fmt: skip
QUOTED_MEMBERS = 25  # for each group; a count of that group quotes them all
_Z_95 = 1.96


def count(source: Result) -> Result:
    return replace(source, value=len(source.rows), unit="")


def share(part: Result, whole: Result) -> Result:
    if not whole.rows:
        return Result(failure="No record is in the set that the share is of.")
    unsure = part.unsure + whole.unsure
    return replace(part, value=plain_number(round(100 * len(part.rows) / len(whole.rows), 4)), unit="%", unsure=unsure)


def is_whole(part: Result, whole: Result) -> Result:
    """One rejected record says no. Yes needs every record to match, so a silent one leaves it open."""
    result = share(part, whole)
    if result.failure or (part.coverage and part.coverage.rejected):
        return replace(result, value=None if result.failure else False, unit="")
    if len(part.rows) < len(whole.rows):
        return replace(result, value=None, unit="", doubts=[*part.doubts, "None is known to fail, but not all say."])
    return replace(result, value=True, unit="")


def share_of_sum(part: Result, whole: Result) -> Result:
    some, total = aggregate("sum", part), aggregate("sum", whole)
    if not isinstance(total.value, int | float) or not total.value:
        return Result(failure="The set that the share is of has no total.")
    value = plain_number(round(100 * (some.value if isinstance(some.value, int | float) else 0) / total.value, 4))
    unsure = list({row.record_id: row for row in part.unsure + whole.unsure}.values())
    return replace(some, value=value, unit="%", unsure=unsure)


def numeric(source: Result) -> Result:
    """Keep the rows that have a number. One that gives a word instead does not state it."""
    rows = [row for row in source.rows if row.number is not None]
    wordy = [row for row in source.rows if row.number is None]
    coverage = source.coverage or Coverage(total=len(source.rows))
    coverage = coverage.model_copy(update={"matched": len(rows), "not_stated": coverage.not_stated + len(wordy)})
    return replace(source, rows=rows, silent=source.silent + wordy, coverage=coverage)


def _aggregate(op: str, rows: Sequence[Row]) -> int | float | None:
    amounts = [row.value for row in rows if isinstance(row.value, int | float)]
    return plain_number(tidy(AGGREGATES[op](amounts))) if amounts else None


def aggregate(op: str, source: Result) -> Result:
    result = numeric(source)
    return replace(result, value=_aggregate(op, result.rows), unit=result.rows[0].unit if result.rows else "")


def extreme(source: Result, highest: bool, n: int, is_nth: bool = False) -> Result:
    """The top `n`, or with `is_nth` only the last of them, and any that tie with that one."""
    result = numeric(source)
    ranked = sorted(result.rows, key=lambda row: row.number or 0, reverse=highest)
    if is_nth and 0 < len(ranked) < n:
        return Result(failure=f"Only {len(ranked):,} can be ranked, so none is in place {n}.")
    last = ranked[n - 1].number if n <= len(ranked) else None
    rows = [row for i, row in enumerate(ranked) if (i < n and not is_nth) or row.number == last]
    value = ", ".join(row.name for row in rows) if (n == 1 or is_nth) and rows else None
    return replace(result, rows=rows, value=value)


def group(labels: Result, values: Result | None = None, op: str = "count") -> Result:
    """A row for each label, with its number of records, or an aggregate of their values."""
    members: dict[str, list[Row]] = {}
    names: dict[str, str] = {}
    valued = {row.record_id: row for row in numeric(values).rows} if values else {}
    for row in labels.rows:
        for label in row.labels or (_label(row),):
            if values is None or row.record_id in valued:
                members.setdefault(fold(label), []).append(row)
                names.setdefault(fold(label), label)
    groups = []
    for key, rows in members.items():
        inner = [valued[row.record_id] for row in rows] if values else rows
        figure = _aggregate(op, inner) if values else len(rows)
        places = tuple(place for row in inner[:QUOTED_MEMBERS] for place in row.places[-1:])
        unit = inner[0].unit if values else ""
        groups.append(Row(names[key], None, places, figure, unit, figure, members=tuple(row.name for row in rows)))
    order = {names[key]: rows[0].number for key, rows in members.items()}
    if all(number is not None for number in order.values()):
        groups.sort(key=lambda row: order[row.name] or 0)
    else:
        groups.sort(key=lambda row: (-(row.number or 0), row.name))
    return replace(_with_values(labels, numeric(values)) if values else labels, rows=groups, value=None)


def _with_values(labels: Result, values: Result) -> Result:
    """A record that has a label but no value is in no group, so it does not count as matched."""
    labelled, known = ({row.record_id for row in rows} for rows in (labels.rows, labels.unsure))
    silent = [row for row in values.silent if row.record_id in labelled]
    unsure = [row for row in values.unsure if row.record_id not in known]
    coverage = (labels.coverage or Coverage(total=len(labels.rows), matched=len(labels.rows))).model_copy()
    doubtful = sum(row.record_id in labelled for row in unsure)
    coverage.matched -= len(silent) + doubtful
    coverage.not_stated += len(silent) - (len(unsure) - doubtful)
    coverage.unsure += len(unsure)
    doubted = {row.record_id for row in unsure}
    silent += [row for row in labels.silent if row.record_id not in doubted]
    doubts = labels.doubts + values.doubts
    return replace(labels, unsure=labels.unsure + unsure, silent=silent, coverage=coverage, doubts=doubts)


def having(groups: Result, limits: Sequence[tuple[Comparison, float]]) -> Result:
    rows = [row for row in groups.rows if all(COMPARE[op](row.number or 0, limit) for op, limit in limits)]
    if groups.rows and not rows and not groups.unsure:
        return Result(failure=f"None of the {len(groups.rows):,} groups has such a number of records.")
    return replace(groups, rows=rows)


def _label(row: Row) -> str:
    if isinstance(row.value, bool):
        return "yes" if row.value else "no"
    amount = row.value if isinstance(row.value, int | float) else 2
    return f"{row.value} {unit_label(row.unit, amount)}".strip()


def same(source: Result) -> Result:
    values = {fold(str(row.value)) for row in source.rows}
    decided = len(source.rows) > 1 and (len(values) > 1 or not (source.silent or source.unsure))
    return replace(source, value=len(values) == 1 if decided else None)


def difference(source: Result) -> Result:
    rows = numeric(source).rows
    if len(rows) != 2:
        return source
    first, second = (row.value if isinstance(row.value, int | float) else row.number or 0 for row in rows)
    unit = rows[0].unit if isinstance(rows[0].value, int | float) else "day"
    return replace(source, value=plain_number(tidy(abs(first - second))), unit=unit)


def estimate(matched: int, read: int, unread: int) -> tuple[int, int, int]:
    """From a random sample: the likely number of matches in all, and Wilson's 95% interval around it."""
    rate, spread = matched / read, _Z_95**2 / read
    middle = (rate + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    low, high = matched + math.floor(unread * (middle - margin)), matched + math.ceil(unread * (middle + margin))
    return matched + round(unread * rate), max(low, matched), min(high, matched + unread)
