"""Bind: every name becomes one of the catalog's, and every column says whose it is.

SELECT * FROM Orders WHERE unit_price > 5
SELECT orders.id AS id, orders."unit price" AS "unit price" FROM orders AS orders WHERE orders."unit price" > 5
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from tallyhop.catalog.tables import ID, NAME, ROW, SOURCE, Column, Table, Tables
from tallyhop.core.errors import InputError
from tallyhop.core.text import clip
from tallyhop.query import tree as t

_MOST_LISTED = 12
_WRITTEN = "written"
_SIGNATURES = {
    "holds": "holds(t, 'claim')",
    "read": "read(t, 'question', 'type or unit')",
}


@dataclass(frozen=True, slots=True)
class Bound:
    tree: exp.Query
    tables: dict[str, Table]
    columns: dict[str, dict[str, Column]]
    """For each table, by the names that the tree has for them."""
    names: list[str]
    """Of the result's columns, as the query or the file spelled them."""
    units: dict[int, str] = field(default_factory=dict)
    """Those that the schema gives to columns of the result, by their places."""

    def column_of(self, node: exp.Expr) -> Column | None:
        table = node.meta.get(t.TABLE) if isinstance(node, exp.Column) else None
        return self.columns[table].get(node.name) if table else None


def bind(tree: exp.Query, known: Tables) -> Bound:
    tables = _tables(tree, known)
    for select in tree.find_all(exp.Select):
        if isinstance(select.parent, exp.Exists) and select.is_star:  # it shows nothing, so it needs no column
            select.set("expressions", [exp.Literal.number(1)])
        for each in select.expressions:
            each.meta[_WRITTEN] = each.alias or (
                "" if isinstance(each, exp.Column) else each.sql(t.DIALECT, normalize_functions="lower")
            )
    _mark_text_calls(tree, tables)
    aliases = [node.alias for node in tree.find_all(exp.Alias)]
    aliases += [name.name for alias in tree.find_all(exp.TableAlias) for name in alias.columns]
    columns = _columns(tree, tables, {alias.lower() for alias in aliases})
    spelled = {name: column.name for own in columns.values() for name, column in own.items()}
    spelled |= {alias.lower(): alias for alias in aliases}
    tree = _qualified(tree, columns)
    for number, scope in enumerate(traverse_scope(tree)):
        scope.expression.meta[t.OWNER] = number
    for scope in traverse_scope(tree):
        _mark_columns(scope, columns)
    for select in tree.find_all(exp.Select):
        _write_out_all(select)
        _mark_guards(select)
    names = [_name(each, columns, spelled) for each in tree.selects]
    return Bound(tree, tables, columns, names)


def _name(projection: exp.Expr, columns: dict[str, dict[str, Column]], spelled: dict[str, str]) -> str:
    name, inner = projection.alias_or_name, projection.unalias()
    if written := projection.meta.get(_WRITTEN) or inner.meta.get(_WRITTEN):
        return str(written)
    own = columns.get(inner.meta.get(t.TABLE, ""), {})
    return own[name].name if name in own else spelled.get(name, name)


def _nearest(name: str, options: Iterable[str], what: str) -> str:
    spelled = {option.lower(): option for option in options}
    if near := get_close_matches(name.lower(), spelled, n=3, cutoff=0.55):
        return f"The nearest: {', '.join(spelled[each] for each in near)}."
    more = f", and {len(spelled) - _MOST_LISTED:,} more" if len(spelled) > _MOST_LISTED else ""
    return f"The {what} are: {', '.join(list(spelled.values())[:_MOST_LISTED])}{more}."


def _tables(tree: exp.Query, known: Tables) -> dict[str, Table]:
    found = {}
    for node in tree.find_all(exp.Table):
        name = node.name.lower()
        if not isinstance(node.this, exp.Identifier) or name in {cte.alias.lower() for cte in t.visible_ctes(node)}:
            continue
        if name not in known.by_name:
            near = _nearest(name, dict.fromkeys(table.name for table in known.by_name.values()), "tables")
            raise InputError(f"The collection has no table {clip(node.name, 80)!r}. {near}")
        if node.alias_column_names:
            raise InputError(f"The columns of {node.name} cannot be renamed in FROM. Rename them in a SELECT.")
        table = known.by_name[name]
        if table.name.lower() != name:  # one of its other names
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
            node.set("this", exp.to_identifier(table.name, quoted=True))
        node.meta[t.TABLE] = table.name.lower()
        found[table.name.lower()] = table
    return found


def _mark_text_calls(tree: exp.Query, tables: dict[str, Table]) -> None:
    """A table that is given to a function stands for its record, and so becomes its `_id`."""
    named = {
        node.alias_or_name.lower(): node.meta[t.TABLE] for node in tree.find_all(exp.Table) if t.TABLE in node.meta
    }
    for node in [node for node in tree.find_all(exp.Anonymous) if t.is_text_call(node)]:
        first, signature = next(iter(node.expressions), None), _SIGNATURES.get(t.name_of(node))
        name = first.name.lower() if isinstance(first, exp.Column) and not first.table else ""
        if (
            first
            and name in named
            and (t.name_of(node) not in ("theme", "about") or name not in tables[named[name]].columns)
        ):
            first.replace(exp.column(ID, first.this))
        elif signature and not (isinstance(first, exp.Column) and first.name == ID):
            raise InputError(f"Write {signature}, where t is the name or the alias of one of the collection's tables.")


def _columns(tree: exp.Query, tables: dict[str, Table], aliases: set[str]) -> dict[str, dict[str, Column]]:
    """A name that no column has exactly is respelled, if it can mean only one."""
    columns = {name: dict(table.columns) for name, table in tables.items()}
    for node in tree.find_all(exp.Column):
        name = node.name.lower()
        if node.is_star or any(name in table.columns for table in tables.values()):
            continue
        meant = {key: column for key, table in tables.items() if (column := table.column_named(node.name))}
        is_alias = name in aliases and not node.find_ancestor(exp.Alias, exp.Where)
        if len(spellings := {column.name.lower() for column in meant.values()}) != 1 or is_alias:
            continue
        if name in aliases or name in spellings:  # the name must stay, as an alias's or a unit's
            for key, column in meant.items():
                columns[key].setdefault(name, column)
        else:
            node.set("this", exp.to_identifier(spellings.pop(), quoted=True))
    return columns


def _qualified(tree: exp.Query, columns: dict[str, dict[str, Column]]) -> exp.Query:
    listed = {
        table: {name for name, column in own.items() if not column.is_hidden and name == column.name.lower()} or {NAME}
        for table, own in columns.items()
    }
    types: dict[str, object] = {table: dict.fromkeys(own, "UNKNOWN") for table, own in columns.items()}
    for identifier in tree.find_all(exp.Identifier):  # DuckDB itself lowers only ASCII
        identifier.set("this", identifier.name.lower())
    natural = [join for join in tree.find_all(exp.Join) if join.method == "NATURAL"]
    try:
        schema = MappingSchema(types, dict(listed), dialect=t.DIALECT, normalize=False)
        tree = qualify(tree, schema=schema, dialect=t.DIALECT, validate_qualify_columns=False)
    except SqlglotError as error:
        name = str(error).removeprefix("Unknown column: ")
        if name != str(error):
            raise _not_in_its_table(name, columns) from None
        raise InputError(f"The query's names cannot be resolved: {clip(str(error), 200)}.") from None
    seen = {name for own in listed.values() for name in own} - {NAME}
    hidden = {name for own in columns.values() for name in own} - seen
    for join in natural:
        tests = t.conjuncts(join.args.get("on"))
        join.set("on", t.all_of(test for test in tests if test.args.get("expression", test).name not in hidden))
    return tree


def _not_in_its_table(name: str, columns: dict[str, dict[str, Column]]) -> InputError:
    if owners := [table for table, own in columns.items() if name in own]:
        return InputError(
            f"The column {name!r} is not in the table that is named before it, but in {', '.join(owners)}."
        )
    return _no_column(name, columns.values())


def _no_column(name: str, among: Iterable[dict[str, Column]], more: Iterable[str] = ()) -> InputError:
    options = [column.name for own in among for column in own.values() if not column.is_hidden]
    return InputError(
        f"There is no column {clip(name, 80)!r}. {_nearest(name, [*options, *more, ID, NAME, SOURCE, ROW], 'columns')}"
    )


def _mark_columns(scope: Scope, columns: dict[str, dict[str, Column]]) -> None:
    query = scope.expression
    if not isinstance(query, exp.Query):
        return
    for star in t.own(query, exp.Star):
        if not isinstance(star.parent, exp.Count):
            raise InputError("The columns that * stands for are not known here. Name them.")
    for node in t.own(query, exp.Column):
        home: Scope | None = scope
        while home is not None and node.table not in home.sources:
            home = home.parent
        source = home.sources[node.table] if home and node.table else None
        if home is None or source is None:
            _check_unqualified(node, scope, columns)
            continue
        node.meta[t.OWNER] = home.expression.meta[t.OWNER]
        if isinstance(source, exp.Table) and t.TABLE in source.meta:
            node.meta[t.TABLE] = source.meta[t.TABLE]
            if node.name not in columns[source.meta[t.TABLE]]:
                raise _no_column(node.name, [columns[source.meta[t.TABLE]]])


def _check_unqualified(node: exp.Column, scope: Scope, columns: dict[str, dict[str, Column]]) -> None:
    """Only the name of a result's column, or of a comprehension's variable, may be left without a table."""
    query = scope.expression
    assert isinstance(query, exp.Query)
    if node.table:
        raise InputError(f"No table is called {node.table!r} here. {_nearest(node.table, scope.sources, 'tables')}")
    is_late = node.find_ancestor(exp.Order, exp.Distinct, exp.Qualify, exp.Having, exp.Group) is not None
    if (is_late and node.name in query.named_selects) or node.find_ancestor(exp.Comprehension):
        return
    tables = {name: s for name, s in scope.sources.items() if isinstance(s, exp.Table) and t.TABLE in s.meta}
    inner = {name: s.expression for name, s in scope.sources.items() if isinstance(s, Scope)}
    offered = {name: query.named_selects for name, query in inner.items() if isinstance(query, exp.Query)}
    holders = [name for name, table in tables.items() if node.name in columns[table.meta[t.TABLE]]]
    holders += [name for name, names in offered.items() if node.name in names]
    if len(holders) > 1:
        options = " or ".join(f"{holder}.{node.name}" for holder in holders)
        raise InputError(f"More than one table has a column {node.name!r}. Write {options}.")
    more = [name for names in offered.values() for name in names]
    raise _no_column(node.name, [columns[table.meta[t.TABLE]] for table in tables.values()], more)


def _write_out_all(select: exp.Select) -> None:
    """GROUP BY ALL and ORDER BY ALL must not take in the columns that later passes add."""
    group, order = select.args.get("group"), select.args.get("order")
    if group and group.args.get("all"):
        plain = (each.unalias() for each in select.expressions if not t.aggregates(each) and not each.find(exp.Window))
        keys = [each.copy() for each in plain if each.find(exp.Column)]
        select.set("group", exp.Group(expressions=keys) if keys else None)
    if order and isinstance(first := order.expressions[0], exp.Ordered) and first.this == exp.var("ALL"):
        places = range(1, len(select.expressions) + 1)
        order.set("expressions", [exp.Ordered(**first.args | {"this": exp.Literal.number(n)}) for n in places])


def _mark_guards(select: exp.Select) -> None:
    used = {
        t.sql_of(node) for node in t.own(select, exp.Expr) if _is_a_value(node) and t.clause_of(node, select) != "where"
    }
    for test in t.conjuncts(select.args.get("where")):
        inner = t.bare(test.this) if isinstance(test, exp.Not) else None
        if (
            isinstance(inner, exp.Is)
            and isinstance(inner.expression, exp.Null)
            and t.sql_of(t.bare(inner.this)) in used
        ):
            test.meta[t.GUARD] = True


def _is_a_value(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column | exp.Func | exp.Is)
