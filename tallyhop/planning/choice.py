"""Choose among the built-in planners."""

import re
from dataclasses import replace
from datetime import date

from tallyhop.catalog.tables import Tables
from tallyhop.core import filters as f
from tallyhop.core.errors import InputError
from tallyhop.finding.steps import Find
from tallyhop.planning import followup, relative
from tallyhop.planning.defining import plan_defined
from tallyhop.planning.editing import edited
from tallyhop.planning.figures import followups
from tallyhop.planning.figures.mentions import mark
from tallyhop.planning.figures.planner import plan_figures
from tallyhop.planning.grammar.ground import Grounded, ground
from tallyhop.planning.grammar.planner import plan_by_grammar
from tallyhop.planning.ids import goes_by_ids
from tallyhop.planning.narrowing import plan_within
from tallyhop.planning.nouns import Called, called_in
from tallyhop.planning.periods import plan_periods
from tallyhop.planning.plan import Plan, Sql
from tallyhop.planning.run import AskRun
from tallyhop.planning.settling import settled
from tallyhop.planning.themes import plan_themes
from tallyhop.query.measures import bind_with_measures
from tallyhop.reading.shelf import shelf_of


async def make_plan(run: AskRun, grounded: Grounded) -> Plan:
    """A follow-up is first written out in place."""
    if picked := _written_as_sql(run, grounded.words.text):
        return picked
    if run.earlier and (
        figure := followups.written_out(grounded.words.text, run.earlier, (await shelf_of(run)).reports)
    ):
        run.report("ground", "thread", grounded.words.text, figure)
        grounded.become(await ground(figure, run))
    elif run.earlier and (edit := await edited(run, grounded.words, run.earlier)):
        return _reported(run, "thread", edit)
    elif run.earlier and (whole := await followup.written_out(run, grounded, run.earlier)):
        run.report("ground", "thread", grounded.words.text, whole.question)
        run.among = whole.among
        those = run.view.records(f.Equals(f.ID, tuple(whole.among or ())))
        run.among_ids = list(dict.fromkeys([run.catalog.id_of(record) async for record in those]))
        grounded.become(await ground(whole.question, run))
    elif word := followup.dangling(grounded):
        return Plan(refusal=("unclear", f'Nothing says which "{word}" are meant. Name them, or ask in a thread.'))
    run.question = grounded.words.text
    is_agentic = run.settings.strategy == "agentic"
    if is_agentic and (plan := await _plan_on_reports(run, grounded)):
        return plan
    asked, dates = relative.written_out(run.question, run.catalog, run.settings.today or date.today())
    called = await called_in(run, grounded.words) if is_agentic else Called()
    if dates or called.nouns:
        grounded.become(await ground(asked, run, called.nouns))
    if is_agentic and (plan := await plan_defined(run, asked) or await plan_periods(run, grounded.words)):
        return _reported(run, "built-in", replace(plan, dates=dates))
    themes = await plan_themes(run, grounded) if is_agentic else None
    grounded.words.use(range(len(grounded.words)), used=False)
    plan = _reported(run, "themes", themes) if themes else await plan_by_grammar(run, grounded)
    plan.shows_ids = goes_by_ids(grounded, plan)
    if run.earlier and run.among is not None:
        followup.narrow(plan, run.earlier, run.among)
    if not themes:
        plan = _reported(run, "built-in", await settled(run, grounded, plan) if is_agentic else plan)
    plan.dates += dates
    if not any(isinstance(step, Find) for step in plan.steps):
        plan.doubts += called.doubts
    return plan


def looks_like_sql(question: str) -> bool:
    return bool(re.match(r"(?:SELECT|WITH)\s.*\sFROM\s", question, re.DOTALL))


def _written_as_sql(run: AskRun, question: str) -> Plan | None:
    """Another reading is picked by asking its query, so that a thread goes on from there."""
    if not looks_like_sql(question):
        return None
    try:
        tables = bind_with_measures(question, run.derive(Tables)).tables
    except InputError:  # the documents may be about SQL
        return None
    run.question = run.earlier["question"] if run.earlier else question
    return Plan([Sql(question, next(iter(tables.values())).kind.name if tables else "")], accounted=True)


async def is_a_figure(run: AskRun, question: str) -> bool:
    """Whether the reports' tables hold all that is asked. Code then does better than a chat model could."""
    shelf = await shelf_of(run)
    if not shelf.reports:
        return False
    question = followups.written_out(question, run.earlier, shelf.reports) or question if run.earlier else question
    grounded = await ground(question, run)
    plan = await plan_figures(run, grounded, shelf, mark(question, shelf.reports))
    return plan is not None and not plan.refusal and not plan.doubts


async def _plan_on_reports(run: AskRun, grounded: Grounded) -> Plan | None:
    """Figures from the tables if they hold all that is asked, else a search within the reports that are named."""
    shelf = await shelf_of(run)
    if not shelf.reports:
        return None
    told = grounded.instructions
    marked = mark(f"{grounded.words.text.rstrip('.')}. {told}" if told else grounded.words.text, shelf.reports)
    plan = await plan_figures(run, grounded, shelf, marked)
    plan = plan or await plan_within(run, grounded, shelf, mark(grounded.words.text, shelf.reports))
    return _reported(run, "reports", plan) if plan else None


def _reported(run: AskRun, planner: str, plan: Plan) -> Plan:
    run.report("plan", planner, result=f"{len(plan.steps)} step{'s' * (len(plan.steps) != 1)}")
    return plan
