"""Give each row of a query one more column: the numbers of the records behind it.

    SELECT region, count(*) FROM orders o GROUP BY region
    SELECT region, count(*), list(o."#record") AS "#records" FROM orders o GROUP BY region

Records that stand behind every row alike, such as those of a mean that each row is compared with, are kept apart.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from tallyhop.query import tree as t
from tallyhop.query.functions import NEIGHBOURS, RANKS

RECORDS = "#records"
_NONE = "[]::BIGINT[]"
_MODIFIERS = ("order", "limit", "offset", "with_")


def traced(query: exp.Expr, *, by_frame: bool) -> exp.Query:
    """A copy with the column. With `by_frame`, a window's row has the records of its frame; see `behind_all`."""
    result = _Tracer(by_frame).query(query.copy())
    assert isinstance(result, exp.Query)
    return result


def behind_all(tree: exp.Expr, *, by_frame: bool) -> Iterator[exp.Query]:
    """Queries whose records stand behind every row. Frames grow with the square of a table, so large ones are here."""
    for node in tree.find_all(exp.Select, exp.SetOperation):
        holder = _holder(node)
        if _is_untraced(holder):
            for table in (each for each in node.find_all(exp.Table) if t.TABLE in each.meta):
                yield exp.select(exp.true()).from_(table.copy())
        elif t.is_correlated(node):
            continue
        elif _is_in_expression(node) and not isinstance(holder, exp.In) and not t.is_negated(holder):
            yield t.standalone(node.copy(), node)
        elif isinstance(node, exp.Select) and not by_frame and any(_frames(node)):
            yield t.over_rows(node, exp.true(), where=t.where_of(node))


def _holder(query: exp.Expr) -> exp.Expr:
    """What a query stands in: an IN, an EXISTS or a CTE. Else the query itself, with its brackets."""
    while isinstance(query.parent, exp.Subquery):
        query = query.parent
    is_held = isinstance(query.parent, exp.Exists | exp.CTE) or query.arg_key == "query"
    return query.parent if is_held and query.parent else query


def _is_in_expression(query: exp.Expr) -> bool:
    holder = _holder(query)
    is_source = isinstance(holder.parent, exp.From | exp.Lateral) or (
        isinstance(holder.parent, exp.Join) and holder.arg_key == "this"
    )
    return not (
        is_source or holder.parent is None or isinstance(holder, exp.CTE) or isinstance(holder.parent, exp.SetOperation)
    )


def _is_recursive(cte: exp.CTE) -> bool:
    is_named = any(table.name == cte.alias and t.TABLE not in table.meta for table in cte.this.find_all(exp.Table))
    return is_named and bool(cte.parent and cte.parent.args.get("recursive"))


def _is_untraced(cte: exp.Expr) -> bool:
    """A recursion that stops when rows repeat would never stop with a column that grows."""
    return isinstance(cte, exp.CTE) and _is_recursive(cte) and bool(cte.this.args.get("distinct", True))


def _function_of(window: exp.Window) -> exp.Expr:
    function: exp.Expr = window.this
    while isinstance(function, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        function = function.this
    return function


def _called(window: exp.Window) -> str:
    return t.sql_of(_function_of(window)).partition("(")[0].lower()


def _windows(select: exp.Select) -> list[exp.Window]:
    found = (window for window in t.own(select, exp.Window) if window.arg_key != "windows")
    return [window for window in found if _called(window) not in RANKS]


def _frames(select: exp.Select) -> list[exp.Window]:
    return [window for window in _windows(select) if _called(window) not in NEIGHBOURS]


def _joined(parts: Sequence[exp.Expr]) -> exp.Expr:
    if len(parts) == 1:
        return parts[0]
    return t.call("flatten", exp.Array(expressions=list(parts))) if parts else exp.var(_NONE)


def _gathered(records: exp.Expr) -> exp.Expr:
    if isinstance(records, exp.Array):
        return t.call("list", records.expressions[0])
    return t.call("flatten", t.call("list", records))


def _named(query: exp.Expr, alias: str, names: Sequence[str]) -> exp.Subquery:
    columns = [exp.to_identifier(name, quoted=True) for name in names]
    return exp.Subquery(this=query, alias=exp.TableAlias(this=exp.to_identifier(alias, quoted=True), columns=columns))


class _Tracer:
    def __init__(self, by_frame: bool) -> None:
        self._by_frame = by_frame

    def query(self, query: exp.Expr) -> exp.Expr:
        if isinstance(query, exp.Subquery):
            query.set("this", self.query(query.this))
            return query
        if not isinstance(query, exp.Select | exp.SetOperation):
            return query
        for cte in query.ctes:
            if not _is_recursive(cte):
                cte.set("this", self.query(cte.this))
            elif not _is_untraced(cte):
                for side in ("this", "expression"):
                    cte.this.set(side, self.query(cte.this.args[side]))
        return self._select(query) if isinstance(query, exp.Select) else self._set(query)

    def _select(self, select: exp.Select) -> exp.Select:
        is_grouped, windows = t.is_aggregated(select), _windows(select)
        inner = [each for each in t.own(select, exp.Query) if not isinstance(each, exp.Subquery)]
        before = [part for source in t.sources_of(select) if (part := self._of_source(source))]
        after: list[exp.Expr] = []
        for query in filter(_is_in_expression, inner):
            is_early = not is_grouped or t.clause_of(query, select) in ("where", "joins") or t.is_in_aggregate(query)
            if part := self._of_subquery(query):
                (before if is_early else after).append(part)
        records = _joined(before)
        if is_grouped:
            records = _gathered(records)
        for window in windows:
            if _called(window) in NEIGHBOURS or self._by_frame:
                after.append(self._of_window(window, records))
        select.append("expressions", exp.alias_(_joined([records, *after]), RECORDS, quoted=True, copy=False))
        distinct = select.args.get("distinct")
        return self._distinct(select) if distinct and not distinct.args.get("on") else select

    def _of_source(self, source: exp.Expr) -> exp.Expr | None:
        if t.TABLE in source.meta:
            return exp.Array(expressions=[t.column(source.alias_or_name, t.NUMBER)])
        behind = t.query_behind(source)
        if behind is None or _is_untraced(_holder(behind)):
            return None
        if not isinstance(source, exp.Table):
            source.set("this", self.query(source.this))
        return t.column(source.alias_or_name, RECORDS)

    def _of_subquery(self, query: exp.Query) -> exp.Expr | None:
        """The records that make a row pass. An absence has none."""
        holder = _holder(query)
        if t.is_negated(holder) or not (isinstance(holder, exp.In) or t.is_correlated(query)):
            return None
        names = [f"#{n}" for n in range(len(query.selects))]
        copy = query.copy()
        copy.parent = query.parent  # so that it finds the CTEs that it names
        rows = self.query(copy)
        is_total = isinstance(rows, exp.Select) and not any(rows.args.get(key) for key in ("group", "order", "qualify"))
        if is_total and not isinstance(holder, exp.In):  # DuckDB fails on a correlated count that nothing uses
            names = []
            rows.set("expressions", rows.expressions[-1:])
        inner = _named(rows, "#inner", [*names, RECORDS])
        found = exp.select(_gathered(t.column("#inner", RECORDS))).from_(inner, copy=False)
        if isinstance(holder, exp.In):
            sought = holder.this.expressions if isinstance(holder.this, exp.Tuple) else [holder.this]
            pairs = zip(names, sought, strict=False)
            if any(map(t.aggregates, sought)):
                return exp.Subquery(this=found)
            found = found.where(t.all_of(t.column("#inner", name).eq(exp.paren(each)) for name, each in pairs))
        return exp.Subquery(this=found)

    def _of_window(self, window: exp.Window, records: exp.Expr) -> exp.Expr:
        other = window.copy()
        if _called(window) in NEIGHBOURS:
            function = _function_of(window).copy()
            function.set("this", records.copy())
            function.set("default", None)
            other.set("this", function)
            return other
        other.set("this", t.call("list", records.copy()))
        return t.call("flatten", other)

    def _distinct(self, select: exp.Select) -> exp.Select:
        """DISTINCT becomes a grouping, which gathers the records of the rows that it merges."""
        names = select.named_selects[:-1]
        shown = [t.sql_of(each.unalias()) for each in select.expressions[:-1]]
        modifiers = {key: select.args.get(key) for key in _MODIFIERS}
        for key in (*_MODIFIERS, "distinct"):
            select.set(key, None)
        extra: list[str] = []
        for ordered in modifiers["order"].expressions if modifiers["order"] else ():
            key = ordered.this
            if isinstance(key, exp.Column) and not key.table and key.name in names:
                ordered.set("this", exp.Literal.number(names.index(key.name) + 1))
            elif t.sql_of(key) in shown:
                ordered.set("this", exp.Literal.number(shown.index(t.sql_of(key)) + 1))
            elif not key.is_int:
                extra.append(f"#key{len(extra)}")
                select.append("expressions", key.copy())
                ordered.set("this", t.call("first", t.column("#rows", extra[-1])))
        return _merged(select, names, extra, modifiers)

    def _set(self, query: exp.SetOperation) -> exp.Select:
        """Each side's rows go into one bag, and a grouping does the rest. Under ALL, like rows are numbered."""
        names = query.named_selects
        places = [f"#{n}" for n in range(len(names))]
        sides = []
        for side, key in enumerate(("this", "expression")):
            rows = _named(self.query(query.args[key]), "#side", [*places, RECORDS])
            among = exp.Window(this=exp.RowNumber(), partition_by=[t.column("#side", each) for each in places])
            copy = exp.Literal.number(0) if query.args.get("distinct") or isinstance(query, exp.Union) else among
            sides.append(exp.select("*", exp.Literal.number(side), copy).from_(rows, copy=False))
        modifiers = {key: query.args.get(key) for key in _MODIFIERS}
        for ordered in modifiers["order"].expressions if modifiers["order"] else ():
            if isinstance(ordered.this, exp.Column) and ordered.this.name in names:
                ordered.set("this", exp.Literal.number(names.index(ordered.this.name) + 1))
        merged = _merged(exp.union(*sides, distinct=False, copy=False), names, ["#side", "#copy"], modifiers)
        if isinstance(query, exp.Union) and not query.args.get("distinct"):
            merged.set("group", None)
            merged.expressions[-1].set("this", t.column("#rows", RECORDS))
        elif not isinstance(query, exp.Union):
            merged.args["group"].append("expressions", t.column("#rows", "#copy"))
            sides_in = 'min("#side") < max("#side")' if isinstance(query, exp.Intersect) else 'max("#side") = 0'
            merged.set("having", exp.Having(this=exp.var(sides_in)))
        return merged


def _merged(
    rows: exp.Expr, names: Sequence[str], extra: Sequence[str], modifiers: dict[str, exp.Expr | None]
) -> exp.Select:
    places = [f"#{n}" for n in range(len(names))]
    shown = [t.column("#rows", place).as_(name, quoted=True) for place, name in zip(places, names, strict=True)]
    merged = exp.select(*shown, exp.alias_(_gathered(t.column("#rows", RECORDS)), RECORDS, quoted=True))
    merged.set("from_", exp.From(this=_named(rows, "#rows", [*places, RECORDS, *extra])))
    merged.set("group", exp.Group(expressions=[t.column("#rows", place) for place in places]))
    for key, value in modifiers.items():
        merged.set(key, value)
    return merged
