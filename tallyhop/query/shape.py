"""What sort of result a query has: a count, a list, a ranking, groups. The answer's keys and wording follow from it."""

from dataclasses import dataclass

from sqlglot import exp

from tallyhop.core.answer import Operation
from tallyhop.query import tree as t

_TOTALS: dict[type[exp.Expr], Operation] = {exp.Sum: "sum", exp.Avg: "mean", exp.Median: "median"}


@dataclass(frozen=True, slots=True)
class Shape:
    operation: Operation
    is_aggregated: bool = False
    """Each row stands for a set of records."""
    keys: int = 0
    """How many of its columns, from the first, name a group."""
    top: int = 0
    """Of a ranking: how many places it shows, or which."""
    is_nth: bool = False
    is_ordered: bool = False
    is_choice: bool = False
    """HAVING picks some of the groups, so one that is left alone is the answer."""

    @property
    def is_figure(self) -> bool:
        return self.is_aggregated and not self.keys and self.operation not in ("table", "group")


def driver_of(tree: exp.Expr) -> exp.Select | None:
    """The select that goes through one table's records, if all the rest of the query rests on that alone."""
    if not isinstance(tree, exp.Select) or not (sources := t.sources_of(tree)):
        return None
    joins = tree.args.get("joins") or []
    if not all(isinstance(join.this, exp.Unnest) for join in joins):
        return None
    if t.TABLE in sources[0].meta:
        unnested = {join.this.alias for join in joins}
        return None if any(each.table in unnested for each in t.where_of(tree).find_all(exp.Column)) else tree
    behind = t.query_behind(sources[0])
    is_filtered = tree.args.get("where") is not None
    return driver_of(behind) if behind is not None and behind is not tree and not is_filtered else None


def core_of(projection: exp.Expr) -> exp.Expr:
    """Without the rounding, and the zero in the place of nothing."""
    node = t.bare(projection)
    while isinstance(node, exp.Round | exp.Cast | exp.Coalesce):
        node = t.bare(node.this)
    return node


def is_count(node: exp.Expr) -> bool:
    return isinstance(node, exp.Count) and (node.this is None or isinstance(node.this, exp.Star | exp.Literal))


def filter_of(select: exp.Select) -> exp.Expr | None:
    """The one FILTER of a figure such as a share."""
    conditions = {each.expression.this for each in t.own(select, exp.Filter)}
    return conditions.pop() if len(conditions) == 1 and len(select.expressions) == 1 and not t.keys_of(select) else None


def ranking_of(select: exp.Select) -> tuple[exp.Ordered, int, bool] | None:
    """What the rows are ranked by, how many places are kept, and whether only the last of those is."""
    tests = t.conjuncts(select.args["qualify"].this) if select.args.get("qualify") else []
    window = tests[0].this if tests and isinstance(tests[0], exp.LTE | exp.EQ) and tests[0].expression.is_int else None
    if isinstance(window, exp.Window) and window.args.get("order") and not window.args.get("partition_by"):
        top = int(tests[0].expression.to_py())
        return window.args["order"].expressions[0], top, top > 1 and (len(tests) > 1 or isinstance(tests[0], exp.EQ))
    limit, order = select.args.get("limit"), select.args.get("order")
    if (
        order
        and isinstance(limit, exp.Limit)
        and limit.expression.is_int
        and not limit.args.get("limit_options")
        and not select.args.get("offset")
    ):
        return order.expressions[0], int(limit.expression.to_py()), False
    return None


def key_of(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """What a key of ORDER BY or GROUP BY stands for, where it is a column's name or place."""
    key = key.this if isinstance(key, exp.Ordered) else key
    if key.is_int and 0 < int(key.name or 0) <= len(select.expressions):
        return t.bare(select.expressions[int(key.name) - 1])
    named = (
        each for each in select.expressions if isinstance(key, exp.Column) and not key.table and each.alias == key.name
    )
    return t.bare(next(named, key))


def shape_of(tree: exp.Expr) -> Shape:
    if not isinstance(tree, exp.Select):
        return Shape(
            "table", is_aggregated=True, keys=1 if isinstance(tree, exp.Query) and len(tree.selects) < 3 else 0
        )
    shown = [t.bare(each) for each in tree.expressions]
    if (t.is_aggregated(tree) and not tree.args.get("group")) or not t.sources_of(tree):
        return Shape(_figure(tree) if len(shown) == 1 else "table", is_aggregated=True)
    if any(isinstance(key, t.GROUPINGS) for key in t.own(tree, exp.Expr)):
        return Shape("table", is_aggregated=True)
    is_grouped, keys = t.is_aggregated(tree) or bool(tree.args.get("distinct")), 0
    if is_grouped:
        keys = next((n for n, each in enumerate(shown) if t.aggregates(each) or each.find(exp.Window)), len(shown))
    elif _rests_on_groups(tree):
        is_grouped, keys = True, 1 if len(shown) < 3 else 0
    if ranking := ranking_of(tree):
        return (
            Shape("max" if ranking[0].args.get("desc") else "min", is_grouped, keys, *ranking[1:])
            if keys or not is_grouped
            else Shape("table", True)
        )
    if is_grouped and keys == len(shown):
        return Shape("list", is_aggregated=True, keys=keys)
    if is_grouped and not keys:
        return Shape("table", is_aggregated=True)
    if is_grouped:
        return Shape(
            "tally" if is_count(shown[-1]) and keys == len(shown) - 1 else "group",
            True,
            keys,
            is_choice=bool(tree.args.get("having")),
        )
    if len(shown) == 1:
        return Shape("list")
    return Shape("compare" if len(shown) == 2 else "table", is_ordered=bool(tree.args.get("order")))


def _rests_on_groups(select: exp.Select) -> bool:
    inner = (t.query_behind(source) for source in t.sources_of(select)[:1])
    return any(
        each is not None and (each is select or select in each.walk() or shape_of(each).is_aggregated) for each in inner
    )


def _figure(select: exp.Select) -> Operation:
    node = core_of(select.expressions[0])
    if any(select.args.get(key) for key in ("having", "qualify", "offset")):
        return "figure"
    if isinstance(node, exp.Count) and node is t.bare(select.expressions[0]):
        return "distinct" if isinstance(node.this, exp.Distinct) else "count"
    if isinstance(node, exp.GT) and is_count(node.this) and node.expression == exp.Literal.number(0):
        return "any"
    if filter_of(select) is not None:
        if isinstance(node, exp.EQ) and is_count(node.expression) and isinstance(node.this, exp.Filter):
            return "every"
        return "share" if isinstance(node, exp.Div) else "figure"
    return "figure" if isinstance(node.this, exp.Distinct) else _TOTALS.get(type(node), "figure")


def counted_rows(tree: exp.Query, shape: Shape) -> exp.Select | None:
    """The rows that a count counts, where they are not simply one table's records."""
    if not isinstance(tree, exp.Select) or shape.operation not in ("count", "distinct"):
        return None
    counted, where = t.bare(tree.expressions[0]).this, t.where_of(tree)
    if isinstance(counted, exp.Distinct):
        keys = counted.expressions
        stated = t.all_of([where, *(exp.paren(key).is_(exp.null()).not_() for key in keys)])
        return t.over_rows(tree, *keys, exp.Count(this=exp.Star()), where=stated).group_by(
            *(key.copy() for key in keys)
        )
    sources = t.sources_of(tree)
    if len(sources) == 1 and t.TABLE in sources[0].meta and not tree.args.get("joins"):
        return None
    if not is_count(t.bare(tree.expressions[0])):
        where = t.all_of([where, exp.paren(counted).is_(exp.null()).not_()])
    behind = t.query_behind(sources[0]) if len(sources) == 1 else None
    names = behind.named_selects[:2] if isinstance(behind, exp.Query) and shape_of(behind).is_aggregated else []
    names = sources[0].alias_column_names[:2] or names if names else []
    shown: list[exp.Expr] = [t.column(sources[0].alias_or_name, name) for name in names]
    return t.over_rows(tree, *(shown or [exp.null()]), where=where)
