"""A query in words, so that a user can see how the question was understood."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from tallyhop.catalog.tables import ID, NAME
from tallyhop.core.quantities import show_value
from tallyhop.core.text import clip
from tallyhop.core.units import unit_called
from tallyhop.ingest.leads import LEAD
from tallyhop.query import tree as t
from tallyhop.query.bind import Bound
from tallyhop.query.calls import call_of
from tallyhop.query.pushdown import named_ids
from tallyhop.query.shape import core_of, filter_of, is_count, key_of, ranking_of, shape_of

_SIGNS: dict[type[exp.Expr], str] = {
    exp.EQ: "=", exp.NEQ: "is not", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.Add: "+", exp.Sub: "-",
    exp.Mul: "*", exp.Div: "/", exp.And: "and", exp.Or: "or", exp.ArrayContains: "has", exp.Contains: "contains",
    exp.ArrayOverlaps: "shares one with", exp.Like: "is like", exp.ILike: "is like",
}  # fmt: skip
_FUNCTIONS: dict[type[exp.Expr], str] = {
    exp.Sum: "sum", exp.Avg: "mean", exp.Median: "median", exp.Max: "highest", exp.Min: "lowest",
    exp.Length: "number of", exp.Year: "year of", exp.Month: "month of", exp.Count: "count",
}  # fmt: skip
_VERBS = {"any": "whether there are", "max": "highest", "min": "lowest"}
_FEW = 3


@dataclass(frozen=True, slots=True)
class Description:
    whole: str
    about: str = ""
    """The value that it adds up, ranks by or shows."""
    where: str = ""
    by: str = ""
    """The first key of its groups."""
    shown: str = ""
    """Its last column."""


class Describer:
    """Takes the tree as it was bound. `names` has the name of each record whose id the query holds."""

    def __init__(self, bound: Bound, names: Mapping[str, str]) -> None:
        self._bound, self._names = bound, names

    def describe(self, query: exp.Expr, driver: exp.Select | None) -> Description:
        if driver is None:
            return Description(self.query(query))
        keys = t.keys_of(driver)
        return Description(
            self.query(query),
            self._about(driver),
            self._where(driver),
            self.say(key_of(keys[0], driver)) if keys else "",
            self.say(driver.expressions[-1]),
        )

    def query(self, query: exp.Expr) -> str:
        if isinstance(query, exp.Subquery):
            return self.query(query.this)
        if isinstance(query, exp.SetOperation):
            word = {"union": "with", "intersect": "that are also", "except": "without"}[query.key]
            return f"({self.query(query.left)}) {word} ({self.query(query.right)})"
        if not isinstance(query, exp.Select):
            return t.sql_of(query)
        shape, rows, about = shape_of(query), self._rows(query), self._about(query)
        shown = ", ".join(self.say(each) for each in query.expressions[shape.keys :])
        if keys := [key_of(key, query) for key in t.keys_of(query)]:
            rows = f"by {' and '.join(map(self.say, keys))} of {rows}"
            having = f", if {self.say(query.args['having'].this)}" if query.args.get("having") else ""
            rows = f"{shown or 'list'} {rows}{having}"
        if shape.top:
            size = f" (in place {shape.top})" if shape.is_nth else f" {shape.top}" if shape.top > 1 else ""
            return f"{_VERBS[shape.operation]}{size} {rows if keys else f'{about} of {rows}'}"
        if keys:
            return rows
        if shape.operation in ("share", "every") and (part := filter_of(query)):
            verb = "whether all are" if shape.operation == "every" else f"share of {about} of" if about else "share of"
            return f"{verb} those where {self.say(part)}, among {rows}"
        if shape.operation == "distinct":
            return f"count the distinct values: {about} of {rows}"
        if shape.operation in ("count", "any") or (shape.operation == "list" and about == "name" and not shape.keys):
            return (
                f"{_VERBS.get(shape.operation, shape.operation)} "
                f"{f'{about} of ' if about and shape.is_figure else ''}{rows}"
            )
        if shape.is_aggregated:
            return f"{', '.join(map(self.say, query.expressions))}{f' of {rows}' if rows else ''}"
        is_named = t.bare(query.expressions[0]).name == NAME
        if is_named and len(query.expressions) == 2:
            is_one = len(named_ids(query) or ()) == 1 or query.find(exp.Subquery) is not None
            return f"{'look up' if is_one else 'compare'} {about} of {rows}"
        return f"list {shown}{f' of {rows}' if rows else ''}"

    def _about(self, select: exp.Select) -> str:
        ranking = ranking_of(select)
        last = core_of(select.expressions[-1])
        if ranking and not t.is_aggregated(select) and shape_of(select).operation != "table":
            return self.say(key_of(ranking[0], select))
        given = [each.this for each in t.aggregates(last) if not is_count(each) and isinstance(each.this, exp.Expr)]
        if given:
            return self.say(given[0].expressions[0] if isinstance(given[0], exp.Distinct) else given[0])
        keys = t.keys_of(select)
        return self.say(keys[0]) if keys else "" if t.is_aggregated(select) else self.say(last)

    def _where(self, select: exp.Select) -> str:
        tests = t.conjuncts(select.args.get("where"))
        return " and ".join(self._part(test) for test in tests if not test.meta.get(t.GUARD))

    def _rows(self, select: exp.Select) -> str:
        names = []
        for source in t.sources_of(select):
            if t.TABLE in source.meta:
                table = self._bound.tables[source.meta[t.TABLE]]
                names.append(
                    table.name.replace("_", " ") if table.header or table.kind.is_unnamed else table.kind.plural
                )
            elif (inner := t.query_behind(source)) is not None:
                names.append(source.name if any(each is source for each in inner.walk()) else f"({self.query(inner)})")
        where = self._where(select)
        tested = (join for join in select.args.get("joins") or () if join.is_semi_or_anti_join)
        matches = "".join(f" with {'no' if join.kind == 'ANTI' else 'a'} match in {join.this.name}" for join in tested)
        return " joined to ".join(names) + matches + (f" where {where}" if where else "")

    def _part(self, node: exp.Expr) -> str:
        return f"({self.say(node)})" if isinstance(node, exp.Or) else self.say(node)

    def say(self, node: exp.Expr, unit: str = "") -> str:
        match node:
            case exp.Alias() | exp.Cast() | exp.Lower() | exp.Round() | exp.Where() | exp.Ordered():
                return self.say(node.this, unit)
            case exp.Paren():
                return f"({self.say(node.this, unit)})"
            case exp.Column():
                return self._column(node)
            case exp.Literal():
                if node.is_string:
                    return clip(self._names.get(node.name, node.name), 60)
                return show_value(float(node.name), unit) if unit else node.name
            case exp.Not() if isinstance(test := t.bare(node.this), exp.Is) and isinstance(test.expression, exp.Null):
                return f"{self.say(test.this)} is given"
            case exp.Not():
                return f"not ({self.say(t.bare(node.this))})"
            case exp.Is() if isinstance(node.expression, exp.Null):
                return f"{self.say(node.this)} is not given"
            case exp.Is() | exp.EQ() if isinstance(node.expression, exp.Boolean):
                return self.say(node.this) if node.expression.this else f"not ({self.say(t.bare(node.this))})"
            case exp.Between():
                low, high = (self.say(node.args[key], self._unit(node.this)) for key in ("low", "high"))
                return f"{self.say(node.this)} = {low}..{high}"
            case exp.In() | exp.EQ() if node.this.name == ID and not isinstance(
                node.args.get("expression"), exp.Column
            ):
                return f"name is {self._options(node)}"
            case exp.In():
                column = self._bound.column_of(node.this)
                return f"{self.say(node.this)} {'names' if column and column.is_link else '='} {self._options(node)}"
            case exp.Exists():
                return (
                    f"there are "
                    f"({self._rows(node.this) if isinstance(node.this, exp.Select) else self.query(node.this)})"
                )
            case exp.Subquery() | exp.Select():
                return f"({self.query(node)})"
            case exp.Filter():
                return f"{self.say(node.this)} where {self.say(node.expression)}"
            case exp.Anonymous() if t.is_text_call(node):
                return self._call(node)
            case exp.Anonymous() if t.name_of(node) == "version_number":
                return self.say(node.expressions[0])
            case exp.TimeToStr() if node.args["format"].name == "%Y-%m":
                return f"month of {self.say(node.this)}"
        if is_count(node):
            return "count"
        if type(node) in _SIGNS and not node.args.get("negate"):
            unit = self._unit(node.this) if isinstance(node, exp.Predicate) else ""
            return f"{self.say(node.this)} {_SIGNS[type(node)]} {self.say(node.expression, unit)}"
        if type(node) in _FUNCTIONS:
            inner = self.say(node.this)
            return f"{_FUNCTIONS[type(node)]} {f'({inner})' if isinstance(node.this, exp.Binary) else inner}"
        return self._as_sql(node)

    def _as_sql(self, node: exp.Expr) -> str:
        def worded(each: exp.Expr) -> exp.Expr:
            is_said = isinstance(each, exp.Column | exp.Subquery) or t.is_text_call(each)
            return exp.var(self.say(each) or "''") if is_said else each

        return node.transform(worded).sql(t.DIALECT, normalize_functions="lower")

    def _options(self, test: exp.Expr) -> str:
        if inner := test.args.get("query"):
            select = inner.this
            is_plain = (
                isinstance(select, exp.Select) and not ranking_of(select) and t.bare(select.expressions[0]).name == ID
            )
            return f"({self._rows(select)})" if is_plain else self.say(inner)
        given = test.expressions or [each for each in test.iter_expressions() if each is not test.this]
        more = f" or {len(given) - _FEW:,} more" if len(given) > _FEW else ""
        return " or ".join(self.say(each, self._unit(test.this)) for each in given[:_FEW]) + more

    def _unit(self, node: exp.Expr) -> str:
        if t.is_text_call(node):
            return call_of(node).unit
        column = self._bound.column_of(node)
        return (unit_called(column.shown_unit) or "") if column else ""

    def _column(self, node: exp.Column) -> str:
        column = self._bound.column_of(node)
        if column is None:
            select = node.parent_select
            joined = (join.this for join in select.args.get("joins") or ()) if select else ()
            unnest = next((each for each in joined if isinstance(each, exp.Unnest) and each.alias == node.table), None)
            listed = unnest.find(exp.Column) if unnest else None
            return self._column(listed) if listed is not None and listed is not node else node.name
        if column.info and column.info.key.startswith(f"{LEAD} "):
            return "the descriptor"
        return column.info.label if column.info else "name" if column.name == ID else column.name.lstrip("_")

    def _call(self, node: exp.Expr) -> str:
        call = call_of(node)
        texts = (
            [node.expressions[0]] if t.is_text_call(node.expressions[0]) else node.expressions[0].find_all(exp.Column)
        )
        text = (
            "text"
            if call.subject.name == ID and not t.is_text_call(node.expressions[0])
            else " and ".join(map(self.say, texts))
        )
        match call.function:
            case "mentions":
                return f'{text} {"mentions" if call.subject.name == ID else "has"} "{call.words}"'
            case "holds":
                return f'text says "{call.words}"' if node.find_ancestor(exp.Where) else f'"{call.words}"'
            case "about":
                return f"{text} is about {' or '.join(call.choices)}"
            case "theme":
                return f"{', '.join(call.choices) or 'themes'} in {text}"
        return f'"{call.words}"'
