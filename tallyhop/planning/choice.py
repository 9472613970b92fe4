"""Choose among the built-in planners."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from tallyhop.catalog.tables import Tables
from tallyhop.core.errors import InputError
from tallyhop.finding.steps import Find
from tallyhop.planning import followup, relative
from tallyhop.planning.claims import with_a_whole_claim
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
from tallyhop.planning.plan import Among, Plan, Sql
from tallyhop.planning.run import AskRun
from tallyhop.planning.settling import settled
from tallyhop.planning.themes import plan_themes
from tallyhop.query.measures import bind_with_measures
from tallyhop.reading.shelf import shelf_of


async def make_plan(run: AskRun, grounded: Grounded) -> tuple[Grounded, Plan]:
    """The question as it was planned, with a follow-up written out, and its plan."""
    earlier, text, among = run.earlier, grounded.words.text, None
    if picked := _written_as_sql(run, text):
        return grounded, picked
    if earlier and (figure := followups.written_out(text, earlier, (await shelf_of(run)).reports)):
        run.report("ground", "thread", text, figure)
        grounded = await _reworded(run, grounded, figure)
    elif earlier and (edit := await edited(run, grounded.words, earlier)):
        return grounded, _reported(run, "thread", edit)
    elif earlier and (whole := await followup.written_out(run, grounded, earlier)):
        run.report("ground", "thread", text, whole.question)
        among = None if whole.among is None else await followup.among_of(run, earlier, whole.among)
        grounded = await _reworded(run, grounded, whole.question)
    elif word := followup.dangling(grounded):
        refusal = f'Nothing says which "{word}" are meant. Name them, or ask in a thread.'
        return grounded, Plan(refusal=("unclear", refusal))
    question = grounded.words.text
    if run.settings.strategy == "agentic" and (plan := await _plan_on_reports(run, grounded)):
        return grounded, replace(plan, question=question, among=among)
    asked, dates = relative.written_out(question, run.catalog, run.settings.today or date.today())
    called = await called_in(run, grounded.words) if run.settings.strategy == "agentic" else Called()
    if dates or called.nouns:
        grounded = await _reworded(run, grounded, asked, called.nouns)
    plan = await _planned(run, grounded, among)
    doubts = () if any(isinstance(step, Find) for step in plan.steps) else called.doubts
    return grounded, replace(
        plan, doubts=[*plan.doubts, *doubts], dates=[*plan.dates, *dates], question=question, among=among
    )


async def _reworded(run: AskRun, grounded: Grounded, text: str, nouns: Mapping[str, str] | None = None) -> Grounded:
    return replace(await ground(text, run, nouns), instructions=grounded.instructions)


async def _planned(run: AskRun, grounded: Grounded, among: Among | None) -> Plan:
    is_agentic, asked = run.settings.strategy == "agentic", grounded.words.text
    if is_agentic and (plan := await plan_defined(run, asked, among) or await plan_periods(run, grounded.words)):
        return _reported(run, "built-in", plan)
    themes = await plan_themes(run, grounded.fresh()) if is_agentic else None
    parsed = grounded.fresh()
    plan = themes or await plan_by_grammar(run, parsed)
    plan = replace(plan, shows_ids=goes_by_ids(parsed, plan))
    if run.earlier and among:
        plan = followup.narrowed(plan, among, run.earlier["unsure"])
    if themes:
        return _reported(run, "themes", plan)
    if is_agentic and not among and (whole := await with_a_whole_claim(run, grounded, plan)):
        return _reported(run, "built-in", whole)
    return _reported(run, "built-in", await settled(run, grounded.words.fresh(), plan) if is_agentic else plan)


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
    step = Sql(question, next(iter(tables.values())).kind.name if tables else "")
    return Plan([step], accounted=True, question=run.earlier["question"] if run.earlier else question)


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
    plan = await plan_figures(run, grounded.fresh(), shelf, marked)
    plan = plan or await plan_within(run, grounded.fresh(), shelf, mark(grounded.words.text, shelf.reports))
    return _reported(run, "reports", plan) if plan else None


def _reported(run: AskRun, planner: str, plan: Plan) -> Plan:
    run.report("plan", planner, result="1 step" if len(plan.steps) == 1 else f"{len(plan.steps)} steps")
    return plan
