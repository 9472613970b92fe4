"""Let the store leave out the records that certainly fail a plain condition, so that they are never fetched.

DuckDB still tests the rest, so a filter here may pass too much, but never too little.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from tallyhop.catalog.tables import ID, ROW, Column
from tallyhop.core import filters as f
from tallyhop.core.text import fold
from tallyhop.core.units import DATE, dimension_of, to_base
from tallyhop.query import tree as t
from tallyhop.query.bind import Bound

_SLACK = 1e-9  # as a share of a number; the store keeps twelve digits of it
_FROM_BELOW, _FROM_ABOVE = (exp.GT, exp.GTE, exp.EQ), (exp.LT, exp.LTE, exp.EQ)


@dataclass(frozen=True, slots=True)
class Narrowing:
    ids: tuple[str, ...] | None = None
    """The query names its records, and is about no others."""
    open: f.Filter = f.EVERYTHING


def named_ids(select: exp.Select) -> tuple[str, ...] | None:
    found: list[list[str]] = []
    for test in t.conjuncts(select.args.get("where")):
        is_own = isinstance(test.this, exp.Column) and test.this.meta.get(t.OWNER) == select.meta.get(t.OWNER)
        if is_own and test.this.name == ID and t.TABLE in test.this.meta and (texts := _texts(test)):
            found.append(texts)
    return tuple(sorted(set(found[0]).intersection(*found[1:]))) if found else None


def narrowing_of(bound: Bound, name: str, *, keeps_rejected: bool = False) -> Narrowing:
    """Only a table that one select reads by itself is narrowed."""
    uses = [node for node in bound.tree.find_all(exp.Table) if node.meta.get(t.TABLE) == name]
    select = uses[0].parent_select
    is_numbered = any(node.name == ROW for node in bound.tree.find_all(exp.Column))
    if len(uses) > 1 or is_numbered or select is None or t.sources_of(select) != uses or select.args.get("joins"):
        return Narrowing()
    if (ids := named_ids(select)) is not None:
        return Narrowing(ids)
    if keeps_rejected or any(
        t.is_text_call(node) and t.name_of(node) == "theme" for node in bound.tree.find_all(exp.Anonymous)
    ):
        return Narrowing()
    tests = []
    for test in t.conjuncts(select.args.get("where")):
        column = bound.column_of(test.this) if isinstance(test.this, exp.Expr) else None
        is_own = column and column.info and column.info.key not in bound.tables[name].kind.borrowed
        if column and is_own and test.this.meta[t.TABLE] == name and not (column.is_link or column.header):
            tests.append(_may_pass(test, column))
    return Narrowing(open=f.all_of(*tests))


def _texts(test: exp.Expr) -> list[str]:
    given = test.expressions if isinstance(test, exp.In) else [test.expression] if isinstance(test, exp.EQ) else []
    return [each.name for each in given] if all(each.is_string for each in given) else []


def _may_pass(test: exp.Expr, column: Column) -> f.Filter:
    """A record that lacks the field is fetched too, since it is not stated rather than rejected."""
    assert column.info
    key = column.info.key
    if column.type == "list":
        is_member = isinstance(test, exp.ArrayContains) and test.expression.is_string
        return f.member(key, [test.expression.name]) if is_member else f.EVERYTHING
    if column.type == "boolean" or column.info.has_zones or column.info.repeats or column.info.is_declared:
        return f.EVERYTHING
    if column.type == "text":
        texts = tuple(map(fold, _texts(test)))
        return f.any_of(f.Equals(key, texts), f.Not(f.Exists(key))) if texts else f.EVERYTHING
    low = (
        test.args["low"]
        if isinstance(test, exp.Between)
        else test.expression
        if isinstance(test, _FROM_BELOW)
        else None
    )
    high = (
        test.args["high"]
        if isinstance(test, exp.Between)
        else test.expression
        if isinstance(test, _FROM_ABOVE)
        else None
    )
    key = f.number_key(key, dimension_of(column.unit) if column.type == "number" else DATE)
    within = []
    if (least := _number(low, column)) is not None:
        within.append(f.Compare(key, ">=", least - abs(least) * _SLACK))
    if (most := _number(high, column)) is not None:
        within.append(f.Compare(key, "<=", most + abs(most) * _SLACK))
    return (
        f.any_of(f.all_of(*within), f.Not(f.Exists(key))) if within and not test.args.get("symmetric") else f.EVERYTHING
    )


def _number(literal: exp.Expr | None, column: Column) -> float | None:
    """As the store's index has it."""
    if literal is None:
        return None
    if column.type == "number":
        return to_base(float(literal.to_py()) * column.scale, column.unit) if literal.is_number else None
    if isinstance(literal, exp.Cast) and literal.to.is_type("date"):
        literal = literal.this
    with suppress(ValueError):
        return float(date.fromisoformat(literal.name).toordinal()) if literal.is_string else None
    return None
