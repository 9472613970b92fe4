"""Unsure cells. SQL sees each as NULL, and a flag beside it tells it from one that is not stated.

An expression of one unsure cell is worked out for all that the cell could be, and is sure if they agree: 03/04/2024
is in 2024 either way.
"""

from collections.abc import Callable

from sqlglot import exp

from tallyhop.query import tree as t
from tallyhop.query.database import Database
from tallyhop.query.frame import Frames
from tallyhop.query.units import unit_of

_STOPS = (
    exp.Alias, exp.Query, exp.Where, exp.Join, exp.Ordered, exp.Window, exp.Group, exp.Having, exp.Qualify,
    exp.Distinct, exp.Filter, exp.Connector, exp.Not, exp.Unnest, exp.Explode, exp.Lambda, exp.Tuple, exp.Interval,
)  # fmt: skip
READ = "#read"
"""Starts the name of each column that was read."""
IsOpen = Callable[[exp.Expr], bool]


def flags_in(node: exp.Expr) -> list[exp.Expr]:
    found = {(each.table, each.meta[t.FLAG]) for each in t.own(node, exp.Column) if each.meta.get(t.FLAG)}
    return [t.column(*each) for each in sorted(found)]


def possible(
    condition: exp.Expr, is_open: IsOpen = lambda test: False, value: bool = True, *, takes_silence: bool = False
) -> exp.Expr:
    """True where the condition could have this value, were its unsure cells known and its open tests decided.

    With `takes_silence`, so could a test of something that a reader did not find: it may have missed it.
    """
    condition = t.bare(condition)
    if isinstance(condition, exp.Not) and not condition.meta.get(t.GUARD):
        return possible(condition.this, is_open, not value, takes_silence=takes_silence)
    if isinstance(condition, exp.And | exp.Or):
        parts = [possible(part, is_open, value, takes_silence=takes_silence) for part in condition.flatten()]
        return t.all_of(parts) if isinstance(condition, exp.And) == value else t.any_of(parts)
    if is_open(condition):
        return exp.true()
    other = [t.is_true(condition.meta[t.OTHERWISE], value)] if t.OTHERWISE in condition.meta else []
    if takes_silence and any(each.meta.get(t.CELLS, "").startswith(READ) for each in t.own(condition, exp.Column)):
        other.append(exp.paren(condition).is_(exp.null()))
    return t.any_of([t.is_true(condition, value), *other, *flags_in(condition)])


def certain(condition: exp.Expr, is_open: IsOpen = lambda test: False, value: bool = True) -> exp.Expr:
    """True where the condition has this value, whatever its unsure cells and its open tests are."""
    condition = t.bare(condition)
    if isinstance(condition, exp.Not) and not condition.meta.get(t.GUARD):
        return certain(condition.this, is_open, not value)
    if isinstance(condition, exp.And | exp.Or):
        parts = [certain(part, is_open, value) for part in condition.flatten()]
        return t.all_of(parts) if isinstance(condition, exp.And) == value else t.any_of(parts)
    if is_open(condition):
        return exp.false()
    return t.all_of([t.is_true(condition, value), *map(exp.not_, flags_in(condition))])


def has_doubt(node: exp.Expr) -> bool:
    return any(each.meta.get(t.FLAG) or t.OTHERWISE in each.meta for each in t.own(node, exp.Expr))


async def settle(node: exp.Column, frames: Frames, database: Database, made: dict[tuple[str, str], str]) -> None:
    """Put a column of its own in the place of the largest expression that has only this cell in it."""
    frame = frames[node.meta[t.TABLE]]
    if not (flag := frame.cells[node.name].flag):
        return
    node.meta[t.FLAG] = flag
    whole = _largest(node)
    if t.bare(whole) is node:
        return
    key = (frame.name, t.sql_of(_with(whole, t.column("", node.name))))
    if key not in made:
        name = made[key] = f"#{len(made)}"
        unsure, option = t.column(node.table, flag), exp.to_identifier("#option", quoted=True)
        each = exp.Lambda(this=_with(whole, option), expressions=[option], colon=True)
        options = t.sql_of(t.call("list_transform", t.column(node.table, f"{node.name}#options"), each))
        agree = f"list_count({options}) = len({options}) AND list_unique({options}) = 1"
        value = f"CASE WHEN NOT {t.sql_of(unsure)} THEN {t.sql_of(whole)} WHEN {agree} THEN {options}[1] END"
        columns = {name: value, f"{name}#unsure": f"{t.sql_of(unsure)} AND ({agree}) IS NOT TRUE"}
        await frame.compute(database, node.table, {name: exp.var(sql) for name, sql in columns.items()})
    settled = t.column(node.table, made[key])
    settled.meta.update(node.meta | {t.FLAG: f"{made[key]}#unsure", t.UNIT: unit_of(whole, frames)})
    whole.replace(settled)


def _with(whole: exp.Expr, other: exp.Expr) -> exp.Expr:
    return whole.transform(lambda each: other.copy() if isinstance(each, exp.Column) else each)


def _largest(node: exp.Expr) -> exp.Expr:
    select = node.parent_select
    keys = t.keys_of(select) if select and t.clause_of(node, select) != "where" and not t.is_in_aggregate(node) else []
    while (parent := node.parent) is not None and node not in keys:
        is_guard = isinstance(parent, exp.Is) and parent.parent is not None and parent.parent.meta.get(t.GUARD)
        if is_guard or isinstance(parent, (*_STOPS, exp.AggFunc)) or t.is_aggregate(parent) or t.window_of(parent):
            break
        is_branch = isinstance(parent, exp.If) and isinstance(parent.parent, exp.Case)
        whole = parent.parent if is_branch and parent.parent else parent
        if len(list(whole.find_all(exp.Column))) > 1 or whole.find(exp.Query, exp.AggFunc, exp.Window):
            break
        if any(map(t.is_text_call, whole.walk())):
            break
        node = whole
    return node


def doubt_subquery(select: exp.Select) -> bool:
    """Make IN or EXISTS over this select hold only where it is certain. False if it is no such plain select."""
    test = select.parent.parent if isinstance(select.parent, exp.Subquery) else select.parent
    where, outer = select.args.get("where"), test.parent_select if test else None
    is_plain = not t.is_aggregated(select) and not any(select.args.get(key) for key in ("limit", "qualify", "joins"))
    if not isinstance(test, exp.In | exp.Exists) or not outer or t.clause_of(test, outer) != "where":
        return False
    if not (where and is_plain) or any(map(has_doubt, select.expressions)) or not _is_a_test_of_its_own(test):
        return False
    if has_doubt(where):
        narrow, condition = test.copy(), where.this
        where.set("this", possible(condition))
        wide = test.copy()
        if not t.is_negated(test):
            where.set("this", condition)
        test.meta[t.OTHERWISE] = narrow if t.is_negated(test) else wide
    return True


def _is_a_test_of_its_own(test: exp.Expr) -> bool:
    above = test.parent
    while isinstance(above, exp.Not | exp.Paren | exp.And | exp.Or):
        above = above.parent
    return isinstance(above, exp.Where)


async def feeds(select: exp.Select, database: Database) -> bool:
    """Whether an unsure cell could change what a select gives."""
    if not has_doubt(select):
        return False
    if t.is_correlated(select) or any(map(has_doubt, select.args.get("joins") or ())):
        return True
    where = t.where_of(select)
    used = [flag for key, part in _clauses(select) if key != "where" for flag in flags_in(part)]
    doubtful = t.all_of([possible(where), t.any_of([exp.not_(certain(where)), *used])])
    return bool(await database.rows(t.over_rows(select, exp.true(), where=doubtful).limit(1)))


def _clauses(select: exp.Select) -> list[tuple[str, exp.Expr]]:
    return [(part.arg_key or "", part) for part in select.iter_expressions() if part.arg_key not in ("with_", "from_")]
