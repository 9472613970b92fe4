"""A report's parameters in SQL. They are bound as values, so no parameter can change what a query does."""

import re
from collections.abc import Mapping
from datetime import date

import sqlglot
from sqlglot import exp

from tallyhop.core.dates import Period, period_of
from tallyhop.core.errors import InputError
from tallyhop.core.question import Words
from tallyhop.core.text import fold
from tallyhop.planning.grammar.ground import amounts_in

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?")
ENDS = ("_start", "_end")


def _days(value: str) -> tuple[date, date] | None:
    if re.fullmatch(r"[12]\d\d\d", value):
        return period_of(int(value))
    words = Words(value)
    whole = [each.value for each in amounts_in(words) if len(each.at) == len(words)]
    return (whole[0].first, whole[0].last) if whole and isinstance(whole[0], Period) else None


def _literals(values: Mapping[str, str]) -> dict[str, exp.Expr]:
    """A parameter that is a period, such as Q1 2025, also gives its first and its last day."""
    found: dict[str, exp.Expr] = {}
    for name, value in values.items():
        own = fold(name).replace(" ", "_")
        found[own] = exp.Literal.number(value) if _NUMBER.fullmatch(value) else exp.Literal.string(value)
        for end, day in zip(ENDS, _days(value) or (), strict=False):
            found.setdefault(own + end, exp.cast(exp.Literal.string(day.isoformat()), "DATE"))
    return found


def _tree(sql: str) -> exp.Expr:
    try:
        [tree] = [each for each in sqlglot.parse(sql, "duckdb") if each]
    except (sqlglot.errors.SqlglotError, ValueError) as error:
        raise InputError(f"this is not one SELECT: {str(error).splitlines()[0]}") from None
    return tree


def names_in(sql: str) -> set[str]:
    return {fold(node.name) for node in _tree(sql).find_all(exp.Placeholder)}


def bound(sql: str, values: Mapping[str, str]) -> str:
    literals = _literals(values)
    for name in names_in(sql) - literals.keys():
        raise InputError(
            f"${name} has no value, since {name.rpartition('_')[0]} is not a year, a quarter, a month or a day."
        )
    tree = _tree(sql).transform(lambda x: literals[fold(x.name)].copy() if isinstance(x, exp.Placeholder) else x)
    return tree.sql("duckdb", normalize_functions="lower") if names_in(sql) else sql


def unbound(sql: str, values: Mapping[str, str]) -> str | None:
    """With each parameter in the place of its value. None if one is not there, or a date would stay behind."""
    names = {literal.sql("duckdb").casefold(): name for name, literal in _literals(values).items()}

    def named(node: exp.Expr) -> exp.Expr:
        name = names.get(node.sql("duckdb").casefold()) if isinstance(node, exp.Literal | exp.Cast) else None
        return exp.Placeholder(this=name) if name and node.find_ancestor(exp.Where, exp.Having) else node

    tree = _tree(sql).transform(named)
    used = {re.sub("_(?:start|end)$", "", node.name) for node in tree.find_all(exp.Placeholder)}
    has_dates = any(re.match(r"\d{4}-\d\d", each.name) for each in tree.find_all(exp.Literal))
    is_whole = used >= {fold(name).replace(" ", "_") for name in values} and not (has_dates and values)
    return tree.sql("duckdb", normalize_functions="lower") if is_whole else None
