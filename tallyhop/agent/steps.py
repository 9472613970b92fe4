"""Run one step of a plan on the results of earlier ones."""

from collections.abc import Mapping
from functools import partial

from tallyhop.agent import figure_working as working
from tallyhop.answering.deriving import FIRST_PAGE, Queried, joined_cell
from tallyhop.answering.running import run_query
from tallyhop.core.answer import Column, Table, Value
from tallyhop.core.results import Chain, CitedTable, Place, Result, Row
from tallyhop.core.text import clip
from tallyhop.finding.compare import compare
from tallyhop.finding.find import find
from tallyhop.finding.steps import Compare, Find
from tallyhop.models.budget import BudgetSpent
from tallyhop.planning import plan as p
from tallyhop.planning.compiling import compile_step, side_by_side
from tallyhop.planning.grammar.planner import plan_hop
from tallyhop.planning.ids import with_ids
from tallyhop.query.database import TooCostly
from tallyhop.reading.themes import TooFewTexts
from tallyhop.run import Run

_QUOTED_MEMBERS = 25  # for each part of a question with several


def ready(plan: p.Plan, results: Mapping[int, Result]) -> list[int]:
    """The steps that have not run, and whose inputs have. A step that is only part of a query never runs alone."""
    steps = list(enumerate(plan.steps))
    inside = {n for _, step in steps if isinstance(step, p.OVER_RECORDS) for n in p.inputs_of(step)}
    inside -= {n for _, step in steps if not isinstance(step, p.OVER_RECORDS) for n in p.inputs_of(step)}
    return [
        n
        for n, step in steps
        if n not in results and n not in inside
        if isinstance(step, p.OVER_RECORDS) or all(i in results for i in p.inputs_of(step))
    ]


async def run_step(run: Run, plan: p.Plan, number: int, results: Mapping[int, Result]) -> Result:
    step = plan.steps[number]
    if isinstance(step, p.Join):
        return _join(step, results)
    if isinstance(step, p.Figure | p.Calculate | p.Tabulate):  # no model has a part in these, so they are free
        return await _with_figures(run, step, results)
    if isinstance(step, Compare):
        result = await compare(run.corpus.encoders, step, results)
        run.report("compute", step.op, " and ".join(label for label, _ in step.parts), _summary(result))
        return result
    try:
        return await (_find(run, step, results) if isinstance(step, Find) else _query(run, plan, number))
    except (BudgetSpent, TooFewTexts) as error:
        return Result(failure=str(error))
    except TooCostly as error:
        run.budget.spent = run.budget.spent or str(error)
        return Result(failure=str(error))


async def _find(run: Run, step: Find, results: Mapping[int, Result]) -> Result:
    for earlier in (results[n] for n in p.inputs_of(step) if n not in step.beside):
        if earlier.failure:
            return Result(failure=earlier.failure, cause=earlier.cause, evidence=earlier.evidence)
    run.budget.take_step()
    if any(results[n].value is None for n in step.after):
        return Result(failure="An earlier step found no answer to build on.")
    if run.budget.is_spent():
        raise BudgetSpent(run.budget.spent)
    return await find(run, step, results, partial(_by_records, run, step.want == "name"))


async def _query(run: Run, plan: p.Plan, number: int) -> Result:
    run.budget.take_step()
    result = await run_query(run, await compile_step(run.corpus, plan, number), FIRST_PAGE, quotes_totals=True)
    return with_ids(run, result) if plan.shows_ids else result


async def _by_records(run: Run, is_name: bool, question: str) -> Result | None:
    """One hop of a chain, planned now that the hop before has given its name."""
    plan = await plan_hop(run.corpus, question)
    if plan is None:
        return None
    results: dict[int, Result] = {}
    while waiting := ready(plan, results):
        results[waiting[0]] = await run_step(run, plan, waiting[0], results)
    result, last = results[len(plan.steps) - 1], plan.steps[-1]
    result.doubts = [*plan.doubts, *result.doubts]
    if len(result.rows) == 1 and isinstance(result.value, str) and not result.unsure:
        return Result(chains=[Chain(result.value, result.rows[0].places, 1, tuple(result.doubts))])
    is_counted = isinstance(last, p.Compute) and last.op == "count"
    return result if not is_name and (result.rows or is_counted) else None


async def _with_figures(run: Run, step: p.Figure | p.Calculate | p.Tabulate, results: Mapping[int, Result]) -> Result:
    if isinstance(step, p.Figure):
        from tallyhop.agent.figure_cells import find_figure

        result = await find_figure(run, step)
        run.report("find", "tables", step.name, result.failure or str(result.rows[0].value))
    elif isinstance(step, p.Calculate):
        result = working.calculate(step, results)
        run.report("compute", "formula", step.name, _summary(result))
    else:
        result = working.tabulate(step, results)
        result.operation = "max" if step.pick == "max" else "min" if step.pick == "min" else "compare"
        run.report("compute", step.pick or "compare", step.name, _summary(result))
    return result


def _summary(result: Result) -> str:
    return result.failure or clip(str(result.value), 100)


def _join(step: p.Join, results: Mapping[int, Result]) -> Result:
    joined = Result()
    for label, number in step.parts:
        part = results[number]
        value = part.value if part.value is not None else ", ".join(row.name for row in part.rows)
        if part.failure or value == "":
            joined.doubts.append(f"Nothing was found for {label}.")
            continue
        places = tuple(place for row in part.rows[:_QUOTED_MEMBERS] for place in row.places)
        joined.rows.append(Row(label, None, places, value, part.unit))
        joined.unsure += part.unsure
        joined.doubts += part.doubts
        joined.evidence += part.evidence
    parts = {label: part for label, number in step.parts if isinstance(part := results[number], Queried)}
    if len(parts) == len(step.parts):
        joined.table = _in_one_row(parts, tuple(place for row in joined.rows for place in row.places))
    return joined if joined.rows else Result(failure="The documents answer no part of the question.")


def _in_one_row(parts: Mapping[str, Queried], places: tuple[Place, ...]) -> CitedTable:
    """What the query that has these side by side gives. Running it would have every record read again."""
    columns, cells = [], list[Value | list[Value]]()
    for label, part in parts.items():
        output, is_figure = part.executed.output, part.executed.shape.is_figure
        columns.append(Column(name=label, unit=(output.units[0] if is_figure else "") or None))
        cells.append(output.rows[0][0] if is_figure else [joined_cell(row[-1]) for row in output.rows] or None)
    sql = side_by_side(
        {label: (q.executed.sql, len(q.executed.names), q.executed.shape.is_figure) for label, q in parts.items()}
    )
    return CitedTable(sql, Table(columns=columns, rows=[cells], total_rows=1), [places])
