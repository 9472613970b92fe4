"""Write out the columns that the schema defines by SQL.

SELECT sum(d.revenue) FROM lines d        SELECT sum((d.price * d.quantity)) FROM lines d
"""

from collections.abc import Callable

from sqlglot import exp

from tallyhop.catalog.tables import Table, Tables
from tallyhop.core.catalog import Measure
from tallyhop.core.errors import InputError
from tallyhop.query import tree as t
from tallyhop.query.bind import Bound, bind
from tallyhop.query.check import check


def bind_with_measures(sql: str, tables: Tables, inside: tuple[str, ...] = ()) -> Bound:
    """`inside` has the measures that are being written out, to catch one that needs itself."""
    bound = bind(check(sql), tables)
    uses = [
        (node, column.measure)
        for node in bound.tree.find_all(exp.Column)
        if (column := bound.column_of(node)) and column.measure
    ]
    if not uses:
        return bound
    units = {place: each.unit for place, each in enumerate(_shown(bound)) if each and each.unit}
    for node, measure in uses:
        if measure.name in inside:
            raise InputError(f"The column {measure.name} is defined by itself.")
        table = bound.tables[node.meta[t.TABLE]]
        value = _value_of(measure, table, lambda text: bind_with_measures(text, tables, (*inside, measure.name)))  # noqa: B023
        node.replace(exp.Paren(this=_moved(value, node.table, len(inside))))
    again = bind(check(t.sql_of(bound.tree)), tables)
    return Bound(again.tree, again.tables, again.columns, bound.names, units)


def _shown(bound: Bound) -> list[Measure | None]:
    """For each column of the result, the measure that it is, or is a total of."""
    found = []
    for each in bound.tree.selects:
        node = t.bare(each)
        while isinstance(node, exp.Round | exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Median):
            node = t.bare(node.this)
        column = bound.column_of(node)
        found.append(column.measure if column else None)
    return found


def _value_of(measure: Measure, table: Table, bind_sql: Callable[[str], Bound]) -> exp.Select:
    name = t.sql_of(exp.to_identifier(table.name, quoted=True))
    given = check(f"SELECT {measure.sql}\n")
    if (
        not isinstance(given, exp.Select)
        or len(given.expressions) != 1
        or given.is_star
        or len([v for v in given.args.values() if v]) > 1
    ):
        raise InputError(f"The column {measure.name} must be one expression, such as price * quantity.")
    if t.is_aggregated(given) or any(t.own(given, exp.Window)):
        raise InputError(f"The column {measure.name} must give a value for each record. Leave the total to the query.")
    select = bind_sql(f"SELECT {t.sql_of(given.expressions[0].unalias())} FROM {name}").tree
    assert isinstance(select, exp.Select)
    return select


def _moved(select: exp.Select, alias: str, depth: int) -> exp.Expr:
    """Its value, for the table under another alias. Its subqueries get aliases that no query has."""
    value: exp.Expr = select.expressions[0].unalias()
    owner = select.meta[t.OWNER]
    for node in value.find_all(exp.Column):
        if node.table:
            name = alias if node.meta.get(t.OWNER) == owner else f"#{depth} {node.table}"
            node.set("table", exp.to_identifier(name, quoted=True))
    for inner in value.find_all(exp.TableAlias):
        if inner.name and not isinstance(inner.parent, exp.CTE):
            inner.set("this", exp.to_identifier(f"#{depth} {inner.name}", quoted=True))
    return value
