"""Run one step of a plan on the results of earlier ones."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from tallyhop.agent import figure_working as working
from tallyhop.agent import sets
from tallyhop.agent.describe import describe_attribute, describe_condition
from tallyhop.agent.figure_cells import find_figure
from tallyhop.core.results import Lead, Result, Row
from tallyhop.core.text import clip
from tallyhop.finding.find import find
from tallyhop.finding.steps import Find, Weigh
from tallyhop.finding.weigh import weigh
from tallyhop.models.budget import BudgetSpent
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.planner import plan_hop
from tallyhop.planning.ids import with_ids
from tallyhop.planning.run import AskRun
from tallyhop.tools import compute


def ready(plan: p.Plan, results: Mapping[int, Result]) -> list[int]:
    """The steps that have not run, and whose inputs have."""
    return [n for n, step in enumerate(plan.steps) if n not in results and all(i in results for i in p.inputs_of(step))]


async def run_step(run: AskRun, plan: p.Plan, number: int, results: Mapping[int, Result]) -> Result:
    step = plan.steps[number]
    if isinstance(step, p.Join):
        return _join(step, results)
    if isinstance(step, p.Figure | p.Calculate | p.Tabulate):  # no model has a part in these, so they are free
        return await _with_figures(run, step, results)
    if isinstance(step, Weigh):
        result = await weigh(run, step, results)
        run.report("compute", step.op, " and ".join(label for label, _ in step.parts), _summary(result))
        return result
    for earlier in (results[n] for n in p.inputs_of(step) if not (isinstance(step, Find) and n in step.beside)):
        if earlier.failure:
            return Result(failure=earlier.failure, evidence=earlier.evidence)
    if isinstance(step, p.Compute):  # free, so it runs whatever is spent
        result = _compute(step, results)
        run.report("compute", step.op, f"{len(results[step.of].rows):,} rows", _summary(result))
        return result
    try:
        run.budget.take_step()
        if isinstance(step, Find):
            if any(results[n].value is None for n in step.after):
                return Result(failure="An earlier step found no answer to build on.")
            if run.budget.is_spent():
                raise BudgetSpent(run.budget.spent)
            return await find(run, step, results, partial(_by_records, run, step.want == "name"))
        result = await _over_records(run, plan, number, results)
        return with_ids(run, result) if plan.shows_ids else result
    except BudgetSpent as spent:
        return Result(failure=str(spent))


async def _by_records(run: AskRun, is_name: bool, question: str) -> Result | None:
    """One hop of a chain, planned now that the hop before has given its name."""
    plan = await plan_hop(run, question)
    if plan is None:
        return None
    results: dict[int, Result] = {}
    for number in range(len(plan.steps)):
        results[number] = await run_step(run, plan, number, results)
    result, last = results[len(plan.steps) - 1], plan.steps[-1]
    result.doubts = [*plan.doubts, *result.doubts]
    if len(result.rows) == 1 and isinstance(result.value, str) and not result.unsure:
        return Result(leads=[Lead(result.value, result.rows[0].places, 1, tuple(result.doubts))])
    is_counted = isinstance(last, p.Compute) and last.op == "count"
    return result if not is_name and (result.rows or is_counted) else None


async def _with_figures(
    run: AskRun, step: p.Figure | p.Calculate | p.Tabulate, results: Mapping[int, Result]
) -> Result:
    if isinstance(step, p.Figure):
        result = await find_figure(run, step)
        run.report("find", "tables", step.name, result.failure or str(result.rows[0].value))
    elif isinstance(step, p.Calculate):
        result = working.calculate(step, results)
        run.report("compute", "formula", step.name, _summary(result))
    else:
        result = working.tabulate(step, results)
        run.report("compute", step.pick or "compare", step.name, _summary(result))
    return result


async def _over_records(run: AskRun, plan: p.Plan, number: int, results: Mapping[int, Result]) -> Result:
    step, kind = plan.steps[number], run.vocabulary.index(plan.kind_of(number) or "").kind
    if isinstance(step, p.Select):
        result = await sets.select(run, step, results)
        tools = dict.fromkeys(
            {p.Mentions: "keyword", p.Reads: "scan"}.get(type(leaf), "metadata") for leaf in p.leaves(step.where)
        )
        run.report(
            "select",
            " and ".join(tools) or "metadata",
            f"{kind.plural} {describe_condition(step.where, kind, plan, run.vocabulary)}".strip(),
            _summary(result),
        )
        return result
    if isinstance(step, p.About | p.Themes):
        from tallyhop.agent.themes import (
            grouping,
            topics,  # these bring in numpy
        )

        if isinstance(step, p.About):
            result = await topics.about(run, step, kind, results[step.of])
            run.report("select", "vector", f"{kind.plural} about {' or '.join(step.topics)}", _summary(result))
        else:
            result = await grouping.themes(run, step, kind, results[step.of])
            run.report("themes", "vector", kind.plural, result.failure or f"{len(result.rows)} groups")
        return result
    assert isinstance(step, p.Extract)
    result = await sets.extract(run, step, kind, results[step.of])
    run.report(
        "extract",
        "scan" if step.attribute.ask else "metadata",
        describe_attribute(step.attribute, kind),
        _summary(result),
    )
    return result


def _summary(result: Result) -> str:
    if result.value is not None or not result.coverage:
        return result.failure or clip(str(result.value), 100)
    return f"{len(result.rows):,} of {result.coverage.total:,}" + f", {len(result.unsure):,} unsure" * bool(
        result.unsure
    )


def _compute(step: p.Compute, results: Mapping[int, Result]) -> Result:
    source = results[step.of]
    other = None if step.other is None else results[step.other]
    match step.op:
        case "count" | "distinct":
            return compute.count(source)
        case "share" if other and step.is_test:
            return compute.is_whole(source, other)
        case "share" if other:
            return compute.share(source, other) if step.within == "count" else compute.share_of_sum(source, other)
        case "any":
            is_decided = source.rows or not (
                source.unsure or (source.coverage and source.coverage.not_stated == source.coverage.total)
            )
            return replace(source, value=bool(source.rows) if is_decided else None)
        case "sum" | "mean" | "median":
            return compute.aggregate(step.op, source)
        case "max" | "min":
            return compute.extreme(source, step.op == "max", step.n, step.is_nth)
        case "group":
            return compute.having(compute.group(source, other, step.within), step.having)
        case "same":
            return compute.same(source)
        case "difference":
            return compute.difference(source)
        case "value" if len(source.rows) == 1 and len((row := source.rows[0]).labels) > 1:
            return replace(source, value=row.value, rows=[Row(label, None, row.places) for label in row.labels])
        case "value" if len({(row.value, row.unit) for row in source.rows}) == 1:
            return replace(source, value=source.rows[0].value, unit=source.rows[0].unit)
        case "list" if len(source.rows) == 1:
            return replace(source, value=source.rows[0].name)
    return replace(source, value=None)


def _join(step: p.Join, results: Mapping[int, Result]) -> Result:
    joined = Result()
    for label, number in step.parts:
        part = results[number]
        value = part.value if part.value is not None else ", ".join(row.name for row in part.rows)
        if part.failure or value == "":
            joined.doubts.append(f"Nothing was found for {label}.")
            continue
        places = tuple(place for row in part.rows[: compute.QUOTED_MEMBERS] for place in row.places)
        joined.rows.append(Row(label, None, places, value, part.unit))
        joined.unsure += part.unsure
        joined.doubts += part.doubts
        joined.evidence += part.evidence
    return joined if joined.rows else Result(failure="The documents answer no part of the question.")
