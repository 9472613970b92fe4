"""A candidate query: what it gives of the rows that pass. It can be written as SQL, or tried on the sample."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from tallyhop.core.dates import iso
from tallyhop.core.filters import COMPARE
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.terms import Term, View
from tallyhop.query.tree import sql_name, sql_number

Rows: TypeAlias = tuple[tuple[Any, ...], ...]
SETS = ("INTERSECT", "EXCEPT")
_FUNCTIONS: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum, "avg": statistics.fmean, "median": statistics.median, "max": max, "min": min,
    "distinct": lambda values: len(set(values)), "range": lambda values: max(values) - min(values),
}  # fmt: skip
_LABELS = {
    "avg": "mean of",
    "sum": "sum of",
    "median": "median of",
    "max": "highest",
    "min": "lowest",
    "distinct": "number of",
}


@dataclass(frozen=True, slots=True, eq=False)
class Figure:
    function: str
    """`count`, or one of `_FUNCTIONS`."""
    term: Term | None = None

    def of(self, rows: Sequence[int]) -> Any:
        if self.term is None:
            return len(rows)
        own = self.term.values
        values = (
            [x for n in rows for x in own[n]]
            if self.term.sort == "list"
            else [own[n] for n in rows if own[n] is not None]
        )
        return _FUNCTIONS[self.function](values) if values or self.function == "distinct" else None

    def sql(self, where: str = "") -> str:
        only = f" FILTER (WHERE {where})" if where else ""
        if self.term is None:
            return f"count(*){only}"
        if self.function == "range":
            return f"max({self.term.sql}) - min({self.term.sql})"
        if self.function == "distinct":
            return f"count(DISTINCT {_member(self.term)}){only}"
        return f"{self.function}({self.term.sql}){only}"

    def label(self, view: View) -> str:
        return (
            f"{_LABELS.get(self.function, 'range of')} {self.term.label}" if self.term else view.sheet.table.kind.plural
        )


@dataclass(frozen=True, slots=True, eq=False)
class Head:
    """With figures, the terms that are shown name the groups."""

    shape: str
    shown: tuple[Term, ...] = ()
    figures: tuple[Figure, ...] = ()
    by: Term | Figure | None = None
    is_descending: bool = False
    top: int = 0
    is_nth: bool = False
    is_distinct: bool = False
    having: tuple[Figure, str, float] | None = None
    parts: tuple[Filter, ...] = ()
    """The rows that a share is of, or the two sets that a difference is between."""
    is_signed: bool = False
    """Of a difference: the question says that the first is the greater."""
    own: int = 0
    tokens: int = 0
    features: tuple[str, ...] = ()
    doubt: float = 0

    @property
    def is_grouped(self) -> bool:
        return bool(self.shown and (self.figures or self.having or isinstance(self.by, Figure)))

    @property
    def lists_members(self) -> bool:
        return self.is_distinct and len(self.shown) == 1 and self.shown[0].sort == "list" and not self.by

    @property
    def terms(self) -> list[Term]:
        figures = (*self.figures, self.by, *(self.having or ()))
        inner = (each.term if isinstance(each, Figure) else each for each in figures)
        return [
            *self.shown,
            *(x for x in inner if isinstance(x, Term)),
            *(x for part in self.parts for x in part.terms),
        ]


def _member(term: Term) -> str:
    return "members.member" if term.sort == "list" else term.sql


def _cell(term: Term | None, value: Any) -> Any:
    if value is not None and term and term.sort == "date":
        return iso(value)
    return (
        (", ".join(value) or None)
        if isinstance(value, tuple)
        else round(value, 6)
        if isinstance(value, float)
        else value
    )


def trial(head: Head, rows: Sequence[int]) -> Rows:
    """What the query would give, near enough to tell candidates apart. Only the engine's result is ever shown."""
    if head.shape in SETS:
        first, second = (
            dict.fromkeys(trial(Head("show", head.shown), [n for n in rows if part.rows >> n & 1]))
            for part in head.parts
        )
        return tuple(row for row in first if (row in second) == (head.shape == "INTERSECT"))
    if head.parts or head.shape == "any":
        return ((_cell(None, _contrast(head, rows)),),)
    if not head.shown:
        return (
            tuple(
                _cell(None if each.function in ("distinct", "range") else each.term, each.of(rows))
                for each in head.figures
            ),
        )
    if head.is_grouped:
        groups = _groups(head, rows)
        if head.shape == "count having":
            return ((len(groups),),)
        keys = [head.by.of(own) if isinstance(head.by, Figure) else key[0] for key, own in groups] if head.by else []
        return tuple(
            (
                *map(_cell, head.shown, key),
                *(_cell(each.term if each.function != "distinct" else None, each.of(own)) for each in head.figures),
            )
            for key, own in _ranked(head, groups, keys)
        )
    if head.lists_members:
        return tuple(dict.fromkeys((member,) for n in rows for member in head.shown[0].values[n]))
    ranked = _ranked(head, rows, [head.by.values[n] for n in rows] if isinstance(head.by, Term) else [])
    found = [tuple(_cell(term, term.values[n]) for term in head.shown) for n in ranked]
    return tuple(dict.fromkeys(found) if head.is_distinct else found)


def _groups(head: Head, rows: Sequence[int]) -> list[tuple[tuple[Any, ...], list[int]]]:
    groups: dict[tuple[Any, ...], list[int]] = {}
    first, *others = head.shown
    for n in rows:
        rest = [term.values[n] for term in others]
        for key in first.values[n] if first.sort == "list" else [first.values[n]]:
            if key is not None:
                groups.setdefault((key, *rest), []).append(n)
    if not head.having:
        return list(groups.items())
    figure, op, limit = head.having
    return [
        (key, own) for key, own in groups.items() if (value := figure.of(own)) is not None and COMPARE[op](value, limit)
    ]


def _ranked(head: Head, items: Sequence[Any], keys: Sequence[Any]) -> Sequence[Any]:
    if head.by is None:
        return items
    pairs = sorted(
        (pair for pair in zip(keys, items, strict=True) if pair[0] is not None),
        key=lambda pair: pair[0],
        reverse=head.is_descending,
    )
    if not head.top or (head.top > len(pairs) and not head.is_nth):
        return [item for _, item in pairs]
    edge = pairs[head.top - 1 : head.top]
    return [
        item
        for n, (key, item) in enumerate(pairs)
        if edge and (key == edge[0][0] or (n < head.top and not head.is_nth))
    ]


def _contrast(head: Head, rows: Sequence[int]) -> Any:
    if head.shape == "any":
        return bool(rows)
    first, second = [
        *(head.figures[0].of([n for n in rows if part.rows >> n & 1]) for part in head.parts),
        head.figures[0].of(rows),
    ][:2]
    if head.shape == "every":
        return first == second
    if head.shape == "exceeds":
        return (first or 0) > (second or 0)
    if first is None or second is None:
        return None
    if head.shape == "difference":
        return first - second if head.is_signed else abs(first - second)
    over, under = (second - first, first) if head.shape == "growth" else (first, second)
    return 100 * over / under if under else None


def _contrast_sql(head: Head) -> str:
    if head.shape == "any":
        return "count(*) > 0 AS found"
    first, second = [*(head.figures[0].sql(part.sql) for part in head.parts), head.figures[0].sql()][:2]
    return {
        "every": f"{first} = {second} AS all_are",
        "exceeds": f"coalesce({first}, 0) > coalesce({second}, 0) AS exceeds",
        "difference": (f"{first} - {second}" if head.is_signed else f"abs({first} - {second})") + " AS difference",
        "growth": f'round(100 * ({second} - {first}) / nullif({first}, 0), 4) AS "growth (%)"',
        "share": f'round(100 * {first} / nullif({second}, 0), 4) AS "share (%)"',
    }[head.shape]


def _set_sql(view: View, head: Head, filters: Sequence[Filter]) -> str:
    """As groups, so that each member is an item with its quotes."""
    shown = ", ".join(term.sql for term in head.shown)
    tests = " AND ".join([*(each.sql for each in filters), f"{head.shown[0].sql} IS NOT NULL"])
    counts = [f"count(*) FILTER (WHERE {part.sql})" for part in head.parts]
    having = [f"{counts[0]} > 0"] * (head.parts[0].sort != "all") + [
        f"{counts[1]} {'=' if head.shape == 'EXCEPT' else '>'} 0"
    ]
    source = view.source([*head.terms, *(term for each in filters for term in each.terms)])
    return f"SELECT {shown} FROM {source} WHERE {tests} GROUP BY {shown} HAVING {' AND '.join(having)}"


def sql_of(view: View, head: Head, filters: Sequence[Filter]) -> str:
    if head.shape in SETS:
        return _set_sql(view, head, filters)
    source = view.source([*head.terms, *(term for each in filters for term in each.terms)])
    tests = [each.sql for each in filters]
    counted = [each.term for each in head.figures if each.term]
    is_split = head.is_grouped or head.lists_members
    if lists := [term for term in (*head.shown[:is_split], *counted) if term.sort == "list"]:
        source += f", unnest({lists[0].sql}) AS members(member)"
    values = [_member(term) if is_split and not n else term.sql for n, term in enumerate(head.shown)]
    shown = [
        sql if sql == term.sql and term.how == "plain" else f"{sql} AS {sql_name(term.label)}"
        for sql, term in zip(values, head.shown, strict=True)
    ]
    figures, rest = list(head.figures), []
    is_named = (
        len(shown) == 1
        and bool(head.top)
        and (head.is_grouped or head.shown[0].sort == "text")
        and not head.is_distinct
    )
    if is_named and isinstance(head.by, Figure) and not figures:  # what it won by is worth showing
        figures.append(head.by)
    elif is_named and isinstance(head.by, Term) and head.by.how == "plain" and head.by is not head.shown[0]:
        shown.append(head.by.sql)
    if head.parts or head.shape == "any":
        shown = [_contrast_sql(head)]
    else:
        shown += [f"{each.sql()} AS {sql_name(each.label(view))}" for each in figures]
    if head.is_grouped:
        tests += (
            []
            if head.shown[0].sort == "list"
            else [f"({values[0]}) IS NOT NULL" if head.shown[0].how == "quarter" else f"{values[0]} IS NOT NULL"]
        )
        rest.append(f"GROUP BY {', '.join(str(n + 1) for n in range(len(values)))}")
        rest += [f"HAVING {head.having[0].sql()} {head.having[1]} {sql_number(head.having[2])}"] if head.having else []
    if head.by:
        key = head.by.sql() if isinstance(head.by, Figure) else head.by.sql
        tests += [f"{key} IS NOT NULL"] if head.top and isinstance(head.by, Term) and head.by.how == "plain" else []
        order = f"ORDER BY {key}{' DESC' if head.is_descending else ''}"
        reaches = f" AND count(*) OVER ({order}) >= {head.top}" if head.is_nth else ""
        rest += [f"QUALIFY rank() OVER ({order}) <= {head.top}{reaches}"] if head.top else []
        rest += [] if head.is_distinct and head.by not in head.shown else [order]
    elif head.is_grouped:
        rest.append("ORDER BY 1" if head.shown[0].type != "text" or not figures else f"ORDER BY {len(shown)} DESC, 1")
    where = [f"WHERE {' AND '.join(dict.fromkeys(tests))}"] if tests else []
    sql = " ".join([f"SELECT {'DISTINCT ' if head.is_distinct else ''}{', '.join(shown)} FROM {source}", *where, *rest])
    return (
        f"SELECT count(*) AS {sql_name(f'number of {head.shown[0].label}')} FROM ({sql})"
        if head.shape == "count having"
        else sql
    )
