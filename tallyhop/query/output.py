"""Run the finished query, and turn DuckDB's values into an answer's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

from sqlglot import exp

from tallyhop.core.answer import Value
from tallyhop.core.quantities import plain_number
from tallyhop.query import tree as t
from tallyhop.query.database import Database
from tallyhop.query.frame import Frames
from tallyhop.query.lineage import RECORDS, traced
from tallyhop.query.units import unit_at

Cell: TypeAlias = Value | list[Value]
_DIGITS = 15  # a double has no more that mean anything


@dataclass(frozen=True, slots=True)
class Output:
    units: list[str]
    types: list[str]
    """DuckDB's."""
    rows: list[list[Cell]]
    lineage: list[list[int]]
    """For each row, the numbers of its records."""
    has_infinity: bool = False


async def output_of(query: exp.Query, frames: Frames, database: Database, *, by_frame: bool) -> Output:
    width = len(query.selects)
    units = [unit_at(query, place, frames) for place in range(width)]
    query = query.copy()
    worded = _add_words(query, frames) if isinstance(query, exp.Select) else []
    query = traced(query, by_frame=by_frame)
    assert isinstance(query, exp.Select)
    _break_ties(query, width)
    fetched = await database.run(t.sql_of(query))
    types = fetched.types[:width]
    columns = [_shown([row[place] for row in fetched.rows]) for place in range(width)]
    for extra, place in enumerate(worded, width):
        words = [row[extra] for row in fetched.rows]
        if any(words):
            columns[place] = [cell if word is None else word for cell, word in zip(columns[place], words, strict=True)]
            types[place] = "VARCHAR"
    units = [
        "day" if type_ == "INTERVAL" else "" if unit == "date" else unit
        for unit, type_ in zip(units, types, strict=True)
    ]
    is_plain = not query.find(
        exp.Join, exp.Window, exp.Subquery, exp.CTE, exp.Exists, exp.Explode
    )  # no record comes twice
    lineage = [row[-1] or [] if is_plain else _each_once(row[-1] or []) for row in fetched.rows]
    doubles = (row[place] for place, type_ in enumerate(types) if type_ == "DOUBLE" for row in fetched.rows)
    has_infinity = any(number is not None and not math.isfinite(number) for number in doubles)
    return Output(units, types, [list(row) for row in zip(*columns, strict=True)], lineage, has_infinity)


def _each_once(numbers: list[Any]) -> list[int]:
    found = dict.fromkeys(numbers)
    found.pop(None, None)  # an outer join found no record
    return numbers if len(found) == len(numbers) else list(found)


def _add_words(select: exp.Select, frames: Frames) -> list[int]:
    """A field that is shown as it is gives its words where it has no value, as "Free" does among prices."""
    places = []
    for place, node in enumerate([t.bare(each) for each in select.expressions]):
        is_field = isinstance(node, exp.Column) and node.meta.get(t.CELLS) == node.name
        if isinstance(node, exp.Column) and is_field and (words := frames[node.meta[t.TABLE]].cells[node.name].words):
            if t.is_aggregated(select) and node not in t.keys_of(select):
                continue
            select.append("expressions", t.column(node.table, words).as_(f"#words{place}", quoted=True))
            if t.is_aggregated(select):
                select.args["group"].append("expressions", t.column(node.table, words))
            places.append(place)
    return places


def _break_ties(select: exp.Select, width: int) -> None:
    """Records come in the order of their files, and groups in that of their keys, so that pages always join up."""
    sources = t.sources_of(select)
    is_grouped, is_joined = t.is_aggregated(select), bool(select.args.get("joins"))
    keys: list[exp.Expr] = []
    if not is_grouped:
        keys = [t.column(each.alias_or_name, t.NUMBER) for each in sources if t.TABLE in each.meta]
    if (
        is_grouped
        or (select.args.get("order") and not keys)
        or (is_joined and len(keys) < len(sources) and not select.find(exp.Unnest))
    ):
        keys += [exp.Literal.number(place + 1) for place in range(width) if select.selects[place].alias != RECORDS]
    if keys and not (select.find(exp.Explode) and not select.args.get("order")):
        select.order_by(*keys, copy=False)


def _shown(values: Sequence[object]) -> list[Cell]:
    """A column of midnights is one of days."""
    stamps = [value for value in values if isinstance(value, datetime)]
    if stamps and all(stamp.time() == time() for stamp in stamps):
        values = [value.date() if isinstance(value, datetime) else value for value in values]
    return [[shown(each) for each in value] if isinstance(value, list | tuple) else shown(value) for value in values]


def shown(value: object) -> Value:
    """A decimal that no double can hold stays text, so that it is never rounded."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        if value == value.to_integral_value():
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if isinstance(value, float):
        return plain_number(float(f"{value:.{_DIGITS}g}")) if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date | time) else str(value)
