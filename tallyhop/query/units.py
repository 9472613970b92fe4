"""The unit of each column of a result. Where arithmetic may have changed it, only the column's name can give one."""

import re

from sqlglot import exp

from tallyhop.core.answer import Notice
from tallyhop.core.units import unit_called
from tallyhop.query import tree as t
from tallyhop.query.frame import Frames

_KEEPING = (
    exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Median, exp.Round, exp.Abs, exp.Neg, exp.Floor, exp.Ceil, exp.Coalesce,
    exp.Cast, exp.Window, exp.Filter, exp.Lag, exp.Lead, exp.First, exp.Last, exp.FirstValue, exp.LastValue,
    exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.Stddev, exp.Nullif, exp.PercentileCont, exp.IgnoreNulls,
)  # fmt: skip
_ALIKE = (exp.Add, exp.Sub, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_DAY = "day"


def unit_in_name(name: str) -> str:
    """As in `AS "share (%)"`."""
    match = re.search(r"\(([^()]+)\)$", name)
    return (unit_called(match[1]) or "") if match and " " in name[: match.start() + 1] else ""


def unit_of(node: exp.Expr, frames: Frames) -> str:
    unit = _unit(node, frames)
    return "" if unit == "date" else unit


def _unit(node: exp.Expr, frames: Frames) -> str:
    if isinstance(node, exp.Alias):
        return unit_in_name(node.alias) or _unit(node.this, frames)
    if isinstance(node, exp.Column):
        return _of_column(node, frames)
    if isinstance(node, (exp.Paren, exp.Subquery, *_KEEPING)):
        return _unit(node.this, frames)
    if isinstance(node, exp.Distinct | exp.Select):
        return _unit(node.expressions[0], frames) if node.expressions else ""
    if isinstance(node, exp.Case):
        values = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        units = {_unit(each, frames) for each in values if each is not None and each.find(exp.Column)}
        return units.pop() if len(units) == 1 else ""
    if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return ""
    left, right = _unit(node.left, frames), _unit(node.right, frames)
    if isinstance(node, exp.Sub) and left == right == "date":
        return _DAY
    if isinstance(node, exp.Add | exp.Sub):
        return left if left in (right, "date") else ""
    if not (node.left.find(exp.Column, exp.Count) and node.right.find(exp.Column, exp.Count)):
        return ""  # a constant factor may be a conversion
    return left if not right else right if not left and isinstance(node, exp.Mul) else ""


def _of_column(node: exp.Column, frames: Frames) -> str:
    if t.CELLS in node.meta:
        if t.UNIT in node.meta:
            return str(node.meta[t.UNIT])
        cells = frames[node.meta[t.TABLE]].cells[node.meta[t.CELLS]]
        return "date" if cells.form == "date" else cells.unit
    select = node.parent_select
    source = next((each for each in t.sources_of(select) if each.alias_or_name == node.table), None) if select else None
    inner = t.query_behind(source) if source else None
    if not isinstance(inner, exp.Query) or node.name not in inner.named_selects or node in inner.walk():
        return ""
    return unit_at(inner, inner.named_selects.index(node.name), frames)


def unit_at(query: exp.Expr, place: int, frames: Frames) -> str:
    """Of a query's column. The sides of a union must agree."""
    if isinstance(query, exp.Subquery):
        return unit_at(query.this, place, frames)
    if isinstance(query, exp.SetOperation):
        left, right = unit_at(query.left, place, frames), unit_at(query.right, place, frames)
        return left if left == right else ""
    return _unit(query.expressions[place], frames) if place < len(query.expressions) else ""


def mixed_units(tree: exp.Query, frames: Frames) -> list[Notice]:
    """Amounts in two units that the query adds, compares or puts in one column."""
    pairs = [
        (_unit(n.left, frames), _unit(n.right, frames)) for n in tree.find_all(*_ALIKE) if isinstance(n, exp.Binary)
    ]
    for union in tree.find_all(exp.SetOperation):
        pairs += [(unit_at(union.left, n, frames), unit_at(union.right, n, frames)) for n in range(len(union.selects))]
    mixed = dict.fromkeys((a, b) for a, b in pairs if a and b and a != b and "date" not in (a, b))
    return [Notice(code="mixed_units", text=f"The query sets {a} against {b}, and converts neither.") for a, b in mixed]
