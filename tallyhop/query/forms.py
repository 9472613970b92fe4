"""Give each use of a column the form that its place asks for.

A column of prices may hold "Free", and one of postal codes may look like numbers. So a field is read as a number in
arithmetic and as it was written under LIKE, whatever its column's type is.

    WHERE price LIKE 'F%' AND zip + 1 > 5        WHERE "price#text" LIKE 'F%' AND "zip#number" + 1 > 5
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from tallyhop.catalog.cells import Form
from tallyhop.catalog.tables import Column
from tallyhop.query import tree as t
from tallyhop.query.bind import Bound

Wanted = dict[str, dict[str, tuple[Column, Form]]]
"""For each table, the cells to load, by name."""
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)
_ON_TEXT = (
    exp.Like, exp.ILike, exp.Lower, exp.Upper, exp.Substring, exp.Trim, exp.Left, exp.Right, exp.StartsWith,
    exp.EndsWith, exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace, exp.Replace, exp.SplitPart, exp.StrPosition,
)  # fmt: skip
_ON_NUMBERS = (exp.Sum, exp.Avg, exp.Median, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Round, exp.Abs, exp.Neg)
_NUMERAL = re.compile(r"\s*-?\d+(?:\.\d+)?\s*")


def choose_forms(bound: Bound) -> Wanted:
    wanted: Wanted = {name: {} for name in bound.tables}
    uses = [(node, column) for node in bound.tree.find_all(exp.Column) if (column := bound.column_of(node))]
    for node, column, form in [(node, column, _form(node, column, bound)) for node, column in uses]:
        name = node.name if form == column.type else f"{node.name}#{form}"
        wanted[node.meta[t.TABLE]][name] = (column, form)
        node.meta[t.CELLS] = name
        node.set("this", exp.to_identifier(name, quoted=True))
        _fit(node, form, bound)
    return wanted


def others_of(node: exp.Expr) -> Iterator[exp.Expr]:
    """What a node is compared with."""
    if isinstance(node.parent, COMPARISONS):
        yield from (t.bare(each) for each in node.parent.iter_expressions() if each is not node)


def _form(node: exp.Column, column: Column, bound: Bound) -> Form:
    parent, select = node.parent, node.parent_select
    if select and node in t.keys_of(select) and t.clause_of(node, select) != "where" and not t.is_in_aggregate(node):
        return column.type
    if column.info is None and column.name[0] == "_":
        return column.type
    if isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null) and not column.is_link:
        is_guard = parent.parent is not None and parent.parent.meta.get(t.GUARD)
        return column.type if is_guard or column.type == "text" else "given"
    others = list(others_of(node))
    types = {other.type for other in map(bound.column_of, others) if other}
    is_cast = isinstance(parent, exp.Cast)
    if column.info and column.info.type == "boolean" and column.type != "list":
        is_text = is_cast and isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.TEXT_TYPES)
        if isinstance(parent, _ON_NUMBERS) or any(other.is_number for other in others):
            return "number"
        if column.type == "boolean":
            return "text" if is_text or isinstance(parent, _ON_TEXT) else "boolean"
    if column.type == "text":
        is_ordered = not isinstance(parent, exp.EQ | exp.NEQ | exp.In)
        is_counted = is_ordered and (any(other.is_number for other in others) or "number" in types)
        is_numeric = isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.NUMERIC_TYPES)
        if column.info is None and (types & {"date", "timestamp"} or any(isinstance(o, exp.Cast) for o in others)):
            return "date"
        return "number" if is_counted or is_numeric or isinstance(parent, _ON_NUMBERS) else "text"
    if isinstance(parent, _ON_TEXT) and node.arg_key == "this":
        return "text"
    if column.type in ("date", "timestamp"):
        return column.type
    if "text" in types or (is_cast and isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.TEXT_TYPES)):
        return "text"
    texts = [other.name for other in others if other.is_string]
    is_worded = any(column.type == "list" or not _NUMERAL.fullmatch(text) for text in texts)
    return "text" if is_worded else column.type


def _fit(node: exp.Column, form: Form, bound: Bound) -> None:
    """Mend what stands around a column, where DuckDB would not take its form there."""
    parent = node.parent
    if form == "given" and parent is not None:
        parent.set("expression", exp.false())
    elif form == "text":
        for other in [other for other in others_of(node) if other.is_number]:
            other.replace(exp.Literal.string(t.sql_of(other)))
    elif form == "number" and isinstance(parent, exp.Add | exp.Sub) and parent.right is node:
        left = bound.column_of(parent.left)
        if left and left.type == "date":  # a date moves by an INTEGER, and not by a BIGINT
            parent.set("expression", exp.Cast(this=node, to=exp.DataType.build("INTEGER")))
