"""What the passes ask of a query's tree, and the marks that they leave on it.

A mark is kept in a node's `meta`, and so goes along with every copy of the node.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TypeVar

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from tallyhop.query.functions import AGGREGATES, OVER_TEXT

DIALECT = "duckdb"
NUMBER = "#record"
"""The column in which each table numbers its records. No two tables share a number."""

TABLE = "table"
"""On a table of the collection, and on each of its columns: the table's name in lower case."""
OWNER = "owner"
"""On a select, its number. On a column, that of the select in whose FROM its source stands."""
CELLS = "cells"
"""On a column: the name of the cells that it was made from, which a citation quotes."""
FLAG = "flag"
"""On a column with unsure cells: the name of the column that says which."""
UNIT = "unit"
"""On a column that was worked out from another: its own unit."""
GUARD = "guard"
"""On an `x IS NOT NULL` that only leaves out the records which do not state a value that the select uses."""
OTHERWISE = "otherwise"
"""On a test of a subquery: the same test with the subquery's unsure records decided the other way."""
GROUPINGS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_E = TypeVar("_E", bound=exp.Expr)


def sql_of(node: exp.Expr) -> str:
    return node.sql(DIALECT)


def column(table: str, name: str) -> exp.Column:
    return exp.column(name, table, quoted=True)


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def is_true(condition: exp.Expr, value: bool = True) -> exp.Expr:
    return exp.Paren(this=exp.Is(this=exp.Paren(this=condition.copy()), expression=exp.Boolean(this=value)))


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return exp.and_(*(list(conditions) or [exp.true()]))


def any_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return exp.or_(*(list(conditions) or [exp.false()]))


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Alias | exp.Paren):
        node = node.this
    return node


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if condition is None:
        return []
    condition = bare(condition.this if isinstance(condition, exp.Where) else condition)
    return [*conjuncts(condition.left), *conjuncts(condition.right)] if isinstance(condition, exp.And) else [condition]


def where_of(select: exp.Select, *, guards: bool = True) -> exp.Expr:
    return all_of(part for part in conjuncts(select.args.get("where")) if guards or not part.meta.get(GUARD))


def own(node: exp.Expr, sort: type[_E]) -> Iterator[_E]:
    """The nodes of a sort under this one, without those inside its subqueries."""
    for each in node.dfs(prune=lambda part: part is not node and isinstance(part, exp.Select | exp.SetOperation)):
        if isinstance(each, sort) and (each is not node or not isinstance(each, exp.Query)):
            yield each


def clause_of(node: exp.Expr, select: exp.Select) -> str:
    """The part of a select that a node is in, such as `where` or `expressions`."""
    while node.parent is not None and node.parent is not select:
        node = node.parent
    return node.arg_key or ""


def is_negated(node: exp.Expr) -> bool:
    """Whether an odd number of NOTs stands between a test and its clause."""
    flipped = False
    while isinstance(node.parent, exp.Not | exp.Paren | exp.And | exp.Or):
        node = node.parent
        flipped ^= isinstance(node, exp.Not)
    return flipped


def name_of(function: exp.Expr) -> str:
    return function.name.lower() if isinstance(function, exp.Anonymous) else function.key


def is_text_call(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and name_of(node) in OVER_TEXT


def window_of(function: exp.Expr) -> exp.Window | None:
    while isinstance(function.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls) and function.arg_key == "this":
        function = function.parent
    return function.parent if isinstance(function.parent, exp.Window) and function.arg_key == "this" else None


def is_aggregate(node: exp.Expr) -> bool:
    is_known = isinstance(node, exp.AggFunc) or (isinstance(node, exp.Anonymous) and name_of(node) in AGGREGATES)
    return is_known and not window_of(node)


def aggregates(node: exp.Expr) -> list[exp.Expr]:
    return [each for each in own(node, exp.Expr) if is_aggregate(each)]


def is_aggregated(select: exp.Select) -> bool:
    return bool(select.args.get("group") or aggregates(select))


def is_in_aggregate(node: exp.Expr) -> bool:
    above = node.parent
    while above is not None and not isinstance(above, exp.Select):
        if is_aggregate(above) or (isinstance(above, exp.Filter) and is_aggregate(above.this)):
            return True
        above = above.parent
    return False


def keys_of(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    return list(group.expressions) if group else []


def sources_of(select: exp.Select) -> list[exp.Expr]:
    """What its FROM names, less the right side of a semi or an anti join, whose columns it cannot see."""

    def unfolded(source: exp.Expr, joins: Iterable[exp.Join]) -> Iterator[exp.Expr]:
        if isinstance(source, exp.Subquery) and isinstance(source.this, exp.Table | exp.Subquery) and not source.alias:
            yield from unfolded(source.this, source.this.args.get("joins") or ())
        else:
            yield source
        for join in joins:
            if not join.is_semi_or_anti_join:
                yield from unfolded(join.this, ())

    start = select.args.get("from_")
    return list(unfolded(start.this, select.args.get("joins") or ())) if start else []


def is_correlated(query: exp.Expr) -> bool:
    inside = {select.meta.get(OWNER) for select in query.find_all(exp.Select)}
    return any(OWNER in each.meta and each.meta[OWNER] not in inside for each in query.find_all(exp.Column))


def selects_inside_out(tree: exp.Expr) -> list[exp.Select]:
    """Each select after those that it rests on."""
    found: list[exp.Select] = []

    def visit(node: exp.Expr) -> None:
        for part in sorted(node.iter_expressions(), key=lambda part: not isinstance(part, exp.With)):
            visit(part)
        if isinstance(node, exp.Select):
            found.append(node)

    visit(tree)
    return found


def visible_ctes(node: exp.Expr) -> list[exp.CTE]:
    """Those that can be named at a node, the outermost first."""
    found: list[exp.CTE] = []
    below: exp.Expr | None = None
    above: exp.Expr | None = node
    while above is not None:
        if isinstance(above, exp.With) and below is not None:
            found[:0] = above.expressions[: (below.index or 0) + bool(above.recursive)]
        elif (clause := above.args.get("with_")) is not None and clause is not below:
            found[:0] = clause.expressions
        below, above = above, above.parent
    return found


def query_behind(source: exp.Expr) -> exp.Expr | None:
    """The query that a subquery in FROM, or the name of a CTE, stands for."""
    if isinstance(source, exp.Lateral):
        source = source.this
    if isinstance(source, exp.Table) and TABLE not in source.meta:
        source = next((cte.this for cte in reversed(visible_ctes(source)) if cte.alias == source.name), source)
    while isinstance(source, exp.Subquery):
        source = source.this
    return source if isinstance(source, exp.Select | exp.SetOperation) else None


def standalone(query: _E, place: exp.Expr) -> _E:
    """Give a new query the CTEs that can be named at a place in the tree."""
    if ctes := visible_ctes(place):
        is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
        named = {cte.alias: cte.copy() for cte in ctes}
        query.set("with_", exp.With(expressions=list(named.values()), recursive=is_recursive))
    return query


def over_rows(select: exp.Select, *projections: exp.Expr, where: exp.Expr | None = None) -> exp.Select:
    """Another query over the FROM of a select."""
    query = exp.Select(expressions=[each.copy() for each in projections])
    if start := select.args.get("from_"):
        query.set("from_", start.copy())
    query.set("joins", [join.copy() for join in select.args.get("joins") or ()])
    return standalone(query.where(where, copy=False) if where else query, select)


def sql_name(given: str) -> str:
    """In quotation marks only if it needs them."""
    is_taken = given.upper() in DuckDB.Tokenizer.KEYWORDS or given.lower() in DuckDB.Generator.RESERVED_KEYWORDS
    return (
        given
        if re.fullmatch(r"[A-Za-z_][A-Za-z\d_]*", given) and not is_taken
        else '"' + given.replace('"', '""') + '"'
    )


def sql_text(given: str) -> str:
    return "'" + given.replace("'", "''") + "'"


def sql_number(amount: object) -> str:
    """With all of its digits, and no exponent."""
    return format(Decimal(repr(amount)).normalize(), "f")
