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
from tallyhop.planning.grammar.ground import Grounded, ground
from tallyhop.planning.grammar.planner import plan_by_grammar
from tallyhop.planning.ids import goes_by_ids
from tallyhop.planning.narrowing import plan_within
from tallyhop.planning.nouns import Called, called_in
from tallyhop.planning.periods import plan_periods
from tallyhop.planning.plan import Among, Plan, Sql
from tallyhop.planning.settling import settled
from tallyhop.planning.themes import plan_themes
from tallyhop.planning.turn import Turn
from tallyhop.query.measures import bind_with_measures
from tallyhop.reading.reports import report_index_of
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus


async def make_plan(run: Run, grounded: Grounded, earlier: Turn | None) -> tuple[Grounded, Plan]:
    """The question as it was planned, with a follow-up written out, and its plan."""
    text, among = grounded.words.text, None
    if picked := _written_as_sql(run.corpus, text, earlier):
        return grounded, picked
    if earlier and (figure := followups.written_out(text, earlier, (await report_index_of(run.corpus)).reports)):
        run.report("ground", "thread", text, figure)
        grounded = await _reworded(run.corpus, grounded, figure)
    elif earlier and (edit := await edited(run.corpus, grounded.words, earlier)):
        return grounded, _reported(run, "thread", edit)
    elif earlier and (whole := await followup.written_out(run.corpus, grounded, earlier)):
        run.report("ground", "thread", text, whole.question)
        among = None if whole.among is None else await followup.among_of(run.corpus, earlier, whole.among)
        grounded = await _reworded(run.corpus, grounded, whole.question)
    elif word := followup.dangling(grounded):
        refusal = f'Nothing says which "{word}" are meant. Name them, or ask in a thread.'
        return grounded, Plan(refusal=("unclear", refusal))
    question = grounded.words.text
    if run.settings.strategy == "agentic" and (plan := await _plan_on_reports(run, grounded)):
        return grounded, replace(plan, question=question, among=among)
    asked, dates = relative.written_out(question, run.corpus.catalog, run.settings.today or date.today())
    called = await called_in(run.corpus, grounded.words) if run.settings.strategy == "agentic" else Called()
    if dates or called.nouns or called.who:
        asked = f"{called.who} {asked.partition(' ')[2]}" if called.who else asked
        grounded = await _reworded(run.corpus, grounded, asked, called.nouns)
    plan = await _planned(run, grounded, among)
    doubts = [] if any(isinstance(step, Find) for step in plan.steps) else list(called.doubts)
    if among and earlier and earlier["unsure"]:
        doubts.append(f"The last answer was unsure of {earlier['unsure']:,} more, which are left out.")
    return grounded, replace(
        plan, doubts=[*plan.doubts, *doubts], dates=[*plan.dates, *dates], question=question, among=among
    )


async def _reworded(corpus: Corpus, grounded: Grounded, text: str, nouns: Mapping[str, str] | None = None) -> Grounded:
    return replace(await ground(text, corpus, nouns), instructions=grounded.instructions)


async def _planned(run: Run, grounded: Grounded, among: Among | None) -> Plan:
    is_agentic, asked = run.settings.strategy == "agentic", grounded.words.text
    if is_agentic and (
        plan := await plan_defined(run.corpus, asked, among) or await plan_periods(run.corpus, grounded.words, among)
    ):
        return _reported(run, "built-in", plan)
    themes = await plan_themes(run, grounded) if is_agentic else None
    plan = themes or await plan_by_grammar(run, grounded)
    plan = replace(plan, shows_ids=goes_by_ids(grounded, plan))
    if among:
        plan = followup.narrowed(plan, among)
    if themes:
        return _reported(run, "themes", plan)
    if is_agentic and not among and (whole := await with_a_whole_claim(run.corpus, grounded, plan)):
        return _reported(run, "built-in", whole)
    return _reported(run, "built-in", await settled(run, grounded.words, plan) if is_agentic else plan)


def looks_like_sql(question: str) -> bool:
    return bool(re.match(r"(?:SELECT|WITH)\s.*\sFROM\s", question, re.DOTALL))


def _written_as_sql(corpus: Corpus, question: str, earlier: Turn | None) -> Plan | None:
    """Another reading is picked by asking its query, so that a thread goes on from there."""
    if not looks_like_sql(question):
        return None
    try:
        tables = bind_with_measures(question, corpus.derive(Tables)).tables
    except InputError:  # the documents may be about SQL
        return None
    step = Sql(question, next(iter(tables.values())).kind.name if tables else "")
    return Plan([step], question=earlier["question"] if earlier else question)


async def is_a_figure(corpus: Corpus, question: str, earlier: Turn | None) -> bool:
    """Whether the reports' tables hold all that is asked. Code then does better than a chat model could."""
    indexed = await report_index_of(corpus)
    if not indexed.reports:
        return False
    from tallyhop.planning.figures.planner import plan_figures

    question = followups.written_out(question, earlier, indexed.reports) or question if earlier else question
    grounded = await ground(question, corpus)
    plan = await plan_figures(corpus, grounded, indexed, mark(question, indexed.reports))
    return plan is not None and not plan.refusal and not plan.doubts


async def _plan_on_reports(run: Run, grounded: Grounded) -> Plan | None:
    """Figures from the tables if they hold all that is asked, else a search within the reports that are named."""
    indexed = await report_index_of(run.corpus)
    if not indexed.reports:
        return None
    from tallyhop.planning.figures.planner import plan_figures

    told = grounded.instructions
    marked = mark(f"{grounded.words.text.rstrip('.')}. {told}" if told else grounded.words.text, indexed.reports)
    plan = await plan_figures(run.corpus, grounded, indexed, marked)
    plan = plan or await plan_within(run.corpus, grounded, indexed, mark(grounded.words.text, indexed.reports))
    return _reported(run, "reports", plan) if plan else None


def _reported(run: Run, planner: str, plan: Plan) -> Plan:
    run.report("plan", planner, result="1 step" if len(plan.steps) == 1 else f"{len(plan.steps)} steps")
    return plan
