"""Choose the planner. A model's plan gets one round of repair; after that the grammar's stands."""

from datetime import date

from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import NoReply
from tallyhop.planning import followup, relative
from tallyhop.planning.figures import followups
from tallyhop.planning.figures.mentions import mark
from tallyhop.planning.figures.planner import plan_figures
from tallyhop.planning.grammar.ground import Grounded, ground
from tallyhop.planning.grammar.planner import plan_by_grammar
from tallyhop.planning.ids import goes_by_ids
from tallyhop.planning.model_form import BadPlan
from tallyhop.planning.model_planner import plan_by_model
from tallyhop.planning.narrowing import plan_within
from tallyhop.planning.plan import Plan
from tallyhop.planning.run import AskRun
from tallyhop.planning.themes import plan_themes
from tallyhop.reading.shelf import shelf_of

MODEL_ROUNDS = 2


async def make_plan(run: AskRun, grounded: Grounded, refused: list[list[str]]) -> Plan:
    """`refused` has the problems of each plan that failed its check. A follow-up is first written out in place."""
    if not refused:
        if run.earlier and (
            figure := followups.written_out(grounded.words.text, run.earlier, (await shelf_of(run)).reports)
        ):
            run.report("ground", "thread", grounded.words.text, figure)
            grounded.become(await ground(figure, run.vocabulary, run.view, run.searcher))
        elif run.earlier and (whole := await followup.written_out(run, grounded, run.earlier)):
            run.report("ground", "thread", grounded.words.text, whole.question)
            run.among = whole.among
            grounded.become(await ground(whole.question, run.vocabulary, run.view, run.searcher))
        elif word := followup.dangling(grounded):
            return Plan(refusal=("unclear", f'Nothing says which "{word}" are meant. Name them, or ask in a thread.'))
        run.question = grounded.words.text
    is_first = not refused and run.settings.strategy == "agentic"
    if is_first and (plan := await _plan_on_reports(run, grounded)):
        return plan
    asked, dates = relative.written_out(run.question, run.catalog, date.today())
    if dates and not refused:
        grounded.become(await ground(asked, run.vocabulary, run.view, run.searcher))
    themes = await plan_themes(run, grounded) if is_first else None
    plan = _reported(run, "themes", themes) if themes else await _plan(run, grounded, refused)
    plan.dates += dates
    plan.shows_ids = goes_by_ids(grounded, plan)
    if run.earlier and run.among is not None:
        followup.narrow(plan, run.earlier, run.among)
    return plan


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


async def _plan(run: AskRun, grounded: Grounded, refused: list[list[str]]) -> Plan:
    grounded.words.use(range(len(grounded.words)), used=False)
    caller = run.caller if run.settings.strategy == "agentic" else None
    if caller and caller.is_small and not refused:
        plan = await plan_by_grammar(run, grounded)
        if not plan.doubts:
            return _reported(run, "grammar", plan)
    if caller and len(refused) < MODEL_ROUNDS:
        try:
            return _reported(run, "model", await plan_by_model(run, caller, grounded, refused[-1] if refused else []))
        except BadPlan as error:
            return Plan(doubts=[str(error)])
        except (NoReply, BudgetSpent) as error:
            run.warn(f"The model gave no plan ({str(error).rstrip('.')}), so the built-in grammar planned.")
    elif caller:
        run.warn(f"The model's plan was refused, so the built-in grammar planned. {' '.join(refused[-1])}")
    grounded.words.use(range(len(grounded.words)), used=False)
    return _reported(run, "grammar", await plan_by_grammar(run, grounded))


def _reported(run: AskRun, planner: str, plan: Plan) -> Plan:
    run.report("plan", planner, result=f"{len(plan.steps)} step{'s' * (len(plan.steps) != 1)}")
    return plan


def may_repair(run: AskRun, refused: list[list[str]]) -> bool:
    return run.caller is not None and run.settings.strategy == "agentic" and len(refused) <= MODEL_ROUNDS
