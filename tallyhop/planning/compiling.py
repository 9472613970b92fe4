"""A plan's steps over records, as one SELECT that stands alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tallyhop.catalog.joined import ids_of, whole_records
from tallyhop.catalog.tables import Tables
from tallyhop.core import filters as f
from tallyhop.planning import plan as p
from tallyhop.planning.conditions import Conditions, Source, listed
from tallyhop.query.tree import sql_name as name
from tallyhop.query.tree import sql_number
from tallyhop.query.tree import sql_text as text
from tallyhop.search.corpus import Corpus

_AGGREGATES = {"sum": "sum", "mean": "avg", "median": "median"}


@dataclass(slots=True)
class _Select:
    source: Source
    where: list[str]
    shown: list[str] = field(default_factory=list)
    unnested: str = ""
    rest: list[str] = field(default_factory=list)

    def stated(self, value: str) -> str:
        """Leaves out the records that lack the value, as not stated."""
        if not value.startswith("len("):
            self.where.append(f"({value}) IS NOT NULL" if value.endswith(" IS TRUE") else f"{value} IS NOT NULL")
        return value

    @property
    def sql(self) -> str:
        where = f" WHERE {' AND '.join(dict.fromkeys(self.where))}" if self.where else ""
        after = f"{self.unnested}{where}{''.join(f' {each}' for each in self.rest)}"
        shown = ", ".join(self.shown)
        return f"SELECT {shown} FROM {self.source.named_in(f'{shown} {after}')}{after}"


async def compile_step(corpus: Corpus, plan: p.Plan, number: int) -> str:
    if isinstance(step := plan.steps[number], p.Sql):
        return step.sql
    tables, own_ids = corpus.derive(Tables), dict[str, str]()
    leaves = [leaf for n in plan.lineage(number) for leaf in p.leaves(plan.where_of(n))]
    named = [id_ for leaf in leaves if isinstance(leaf, p.Named) for id_ in leaf.ids]
    named += [
        x.record_id for leaf in leaves if isinstance(leaf, p.FieldTest) and isinstance(x := leaf.operand, p.Relative)
    ]
    kinds = [tables.of_kind(name).kind for name in {plan.kind_of(n) or "" for n in plan.lineage(number)}]
    if any(named) and any(kind.groups for kind in kinds):
        own_ids = {r.id: corpus.catalog.id_of(r) async for r in corpus.view.records(f.Equals(f.ID, tuple(named)))}
        for kind in (kind for kind in kinds if kind.is_joined):
            own_ids |= {
                id_: corpus.catalog.id_of(r) for r in await whole_records(corpus.view, kind) for id_ in ids_of(r)
            }
    return _Compiler(plan, tables, own_ids).query(number).sql


def side_by_side(parts: Mapping[str, tuple[str, int, bool]]) -> str:
    """One row, with a column for each query. Each is given with its width, and whether it is one figure."""
    columns = []
    for label, (sql, width, is_figure) in parts.items():
        names = ", ".join(f"c{n}" for n in range(width))
        cell = sql if is_figure else f"SELECT list(c{width - 1}) FROM ({sql}) part({names})"
        columns.append(f"({cell}) AS {name(label)}")
    return f"SELECT {', '.join(columns)}"


class _Compiler:
    def __init__(self, plan: p.Plan, tables: Tables, own_ids: Mapping[str, str]) -> None:
        self._plan, self._tables = plan, tables
        self._conditions = Conditions(self._inner, own_ids)

    def _source(self, number: int, depth: int) -> Source:
        table, steps = self._tables.of_kind(self._plan.kind_of(number) or ""), self._plan.lineage(number)
        asks = [leaf.ask for n in steps for leaf in p.leaves(self._plan.where_of(n)) if isinstance(leaf, p.Reads)]
        asks += [
            step.attribute.ask
            for n in steps
            if isinstance(step := self._plan.steps[n], p.Extract) and step.attribute.ask
        ]
        return Source(table, depth, noun=asks[-1].noun if asks else "")

    def _inner(self, number: int, outer: Source) -> tuple[Source, list[str]]:
        source = self._source(number, outer.depth + 1)
        return source, self._tests(number, source)

    def _tests(self, number: int, source: Source) -> list[str]:
        """What a record must pass to be in a step's set."""
        match step := self._plan.steps[number]:
            case p.Select():
                before = [] if step.among is None else self._tests(step.among, source)
                return [*before, *(self._conditions.sql(part, source) for part in p.conjuncts(step.where))]
            case p.About():
                topics = text(step.topics[0]) if len(step.topics) == 1 else f"[{listed(step.topics)}]"
                return [*self._tests(step.of, source), f"about({source.text_in(step.keys)}, {topics})"]
            case p.Compute(op="max" | "min"):
                inner = self._ranked(step, self._source(number, source.depth + 1))
                return [f"_id IN ({replace(inner, shown=['_id'], rest=inner.rest[:1]).sql})"]
        assert isinstance(step, p.Extract | p.Compute)
        return self._tests(step.of, source)

    def _attribute(self, number: int) -> p.Attribute:
        step = self._plan.steps[number]
        assert isinstance(step, p.Extract | p.Compute)
        return step.attribute if isinstance(step, p.Extract) else self._attribute(step.of)

    def _over(self, number: int, source: Source) -> _Select:
        return _Select(source, self._tests(number, source))

    def query(self, number: int) -> _Select:
        step, source = self._plan.steps[number], self._source(number, 0)
        if isinstance(step, p.Themes):
            return self._themes(step, source)
        if not isinstance(step, p.Compute):
            return replace(self._over(number, source), shown=["_name"])
        of = self._plan.steps[step.of]
        if step.op in ("max", "min"):
            return self._ranked(step, source)
        if step.op == "group":
            return self._groups(step, source)
        if isinstance(of, p.Compute) and of.op == "group":
            groups = self._groups(of, source)
            if step.op == "list":
                return groups
            return _Select(Source(source.table, 0, f"({groups.sql})"), [], [source.count])
        if step.op == "value" and isinstance(of, p.Compute):
            ranked = self._ranked(of, source)
            return replace(ranked, shown=ranked.shown[1:], rest=ranked.rest[:1])
        if step.op == "share" and step.other is not None:
            return self._share(step, step.other, source)
        return self._plain(step, source)

    def _plain(self, step: p.Compute, source: Source) -> _Select:
        select = self._over(step.of, source)
        if step.op in ("count", "list", "any") or not isinstance(self._plan.steps[step.of], p.Extract):
            shown = {"count": source.count, "any": "count(*) > 0 AS found"}.get(step.op, "_name")
            return replace(select, shown=[shown])
        attribute = self._attribute(step.of)
        label = source.label(attribute)
        if step.op in ("compare", "value"):
            value = select.stated(source.moment(attribute) or source.value(attribute))
            return replace(select, shown=["_name", source.aliased(value, attribute)])
        value = source.value(attribute, is_amount=step.op != "same")
        if step.op == "same":
            value = f"list_sort({value})" if source.is_list(attribute) else value
            test = (
                f"WHEN count(DISTINCT {value}) > 1 THEN false WHEN count({value}) = count(*) AND count(*) > 1 THEN true"
            )
            return replace(select, shown=[f"CASE {test} END AS same"])
        if step.op == "difference":
            kept, taken = (
                f" FILTER (WHERE {self._conditions.sql(step.minus, source, is_other)})" if step.minus else ""
                for is_other in (True, False)
            )
            gap = f"CASE WHEN count({value}) = 2 THEN max({value}){kept} - min({value}){taken} END"
            return replace(select, shown=[f"{gap} AS difference"])
        return replace(select, shown=[f"{_AGGREGATES[step.op]}({value}) AS {name(f'{step.op} of {label}')}"])

    def _share(self, step: p.Compute, whole: int, source: Source) -> _Select:
        select = self._over(whole, source)
        part = " AND ".join(test for test in self._tests(step.of, source) if test not in select.where) or "true"
        if step.is_test:
            return replace(select, shown=[f"count(*) FILTER (WHERE {part}) = count(*) AS all_are"])
        total = "count(*)"
        if step.within == "sum":
            total = f"sum({source.value(self._attribute(step.of), is_amount=True)})"
        some = f"{total} FILTER (WHERE {part})"
        some = f"coalesce({some}, 0)" if step.within == "sum" else some
        return replace(select, shown=[f'round(100 * {some} / nullif({total}, 0), 4) AS "share (%)"'])

    def _groups(self, step: p.Compute, source: Source) -> _Select:
        select, by = self._over(step.of, source), self._attribute(step.of)
        key = source.value(by)
        if source.is_list(by):
            select.unnested, key = f", unnest({key}) AS members(member)", "members.member"
            select.shown = [f"{key} AS {name(source.label(by))}"]
        else:
            select.shown = [source.aliased(select.stated(key), by)]
        figure, alias = "count(*)", source.count.partition(" AS ")[2]
        if step.other is not None:
            measured = self._attribute(step.other)
            value = select.stated(source.value(measured, is_amount=True))
            figure, alias = f"{_AGGREGATES[step.within]}({value})", name(f"{step.within} of {source.label(measured)}")
        select.shown.append(f"{figure} AS {alias}")
        select.rest = ["GROUP BY 1"]
        if step.having:
            select.rest[0] += (
                f" HAVING {' AND '.join(f'{figure} {op} {sql_number(limit)}' for op, limit in step.having)}"
            )
        select.rest.append(f"ORDER BY {source.order_of(by, key) or '2 DESC, 1'}")
        return select

    def _ranked(self, step: p.Compute, source: Source) -> _Select:
        """The top `n`, or with `is_nth` only the last of them, and any that tie with that one."""
        of = self._plan.steps[step.of]
        if isinstance(of, p.Compute) and of.op == "group":
            select = self._groups(of, source)
            key, select.rest = select.shown[-1].rpartition(" AS ")[0], select.rest[:1]
        else:
            select, attribute = self._over(step.of, source), self._attribute(step.of)
            value = source.moment(attribute) or source.value(attribute, is_amount=not source.is_version(attribute))
            select.shown = ["_name", source.aliased(value, attribute)]
            key = select.stated(source.moment(attribute) or source.ordered(attribute))
        order = f"ORDER BY {key}{' DESC' if step.op == 'max' else ''}"
        reaches = f" AND count(*) OVER ({order}) >= {step.n}" if step.is_nth else ""
        select.rest += [f"QUALIFY rank() OVER ({order}) <= {step.n}{reaches}", order]
        return select

    def _themes(self, step: p.Themes, source: Source) -> _Select:
        select = self._over(step.of, source)
        given: Sequence[object] = [f"[{listed(step.categories)}]"] if step.categories else [step.k] if step.k else []
        theme = select.stated(f"theme({', '.join(map(str, [source.text_in(step.keys), *given]))})")
        select.shown, select.rest = [f"{theme} AS theme", source.count], ["GROUP BY 1", "ORDER BY 2 DESC, 1"]
        if step.by:
            label, part = source.label(step.by), source.value(step.by)
            none = text(f"no {label}")
            if source.is_list(step.by):
                select.unnested = (
                    f", unnest(CASE WHEN len({part}) > 0 THEN {part} ELSE [{none}] END) AS members(member)"
                )
                part = "members.member"
            else:
                part = f"coalesce(CAST({part} AS VARCHAR), {none})"
            select.shown.insert(0, f"{part} AS {name(label)}")
            select.rest = ["GROUP BY 1, 2", "ORDER BY 1, 3 DESC, 2"]
        return select
