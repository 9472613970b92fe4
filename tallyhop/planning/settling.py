"""Choose among the readings of a question, and say how sure the choice is."""

from dataclasses import replace

import sqlglot
from sqlglot import exp

from tallyhop.answering.running import tried
from tallyhop.catalog.tables import Tables
from tallyhop.core.catalog import Kind
from tallyhop.core.question import Words
from tallyhop.core.text import singular
from tallyhop.finding.steps import Find
from tallyhop.ingest.headers import ID_WORDS, header_words
from tallyhop.planning import plan as p
from tallyhop.planning.conditions import listed
from tallyhop.planning.contest import Contest, agrees, chance_of, contest_of
from tallyhop.planning.drafting import drafted
from tallyhop.planning.precedence import (
    absence_stands,
    has_idle_test,
    has_text,
    is_a_toss_up,
    is_disputed,
    is_of_one_shape,
    is_outranked,
    left_to_the_text,
    noun_as_a_name,
    stands,
    uses_more,
)
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.query import sql_of
from tallyhop.planning.ranked.sample import MOST_ROWS
from tallyhop.planning.ranked.scoring import fitted
from tallyhop.planning.unheeded import unheeded_in
from tallyhop.planning.unused import is_another_measure, unused_in, wider_values
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

SURE = 0.8  # from this chance on, 19 in 20 were right on tables that the ranker's fit did not see
_BEYOND_A_GUESS = 0.92  # from this chance on, the grammar's doubt about which column is meant is set aside
_WORTH_GIVING = 0.12
_WILD = 0.25  # below this, a figure that leaves words unused is of some other measure
_AHEAD = (
    0.5  # of the chance of a search or a reading; a figure or a ranking so far ahead is given, though it drops a word
)
_WORTH_OFFERING = 0.04
_DRAFTS_CHANCE = 0.33  # on tables of the fit, the local model was right about so often where it differed
_MOST_ALTERNATIVES = 2
UNSURE_READING = "The question can be read in other ways too, so check how it was understood."


async def settled(run: Run, question: Words, plan: p.Plan) -> p.Plan:
    """`plan` is the grammar's."""
    if _is_beyond_the_ranker(run.corpus, plan):
        return plan
    contest = await contest_of(run, question, plan)
    if contest is None or not _can_keep_to(contest, plan.among):
        return plan
    chosen = await _chosen(run, contest)
    if chosen is plan and (noun := noun_as_a_name(contest)):
        chosen = replace(plan, doubts=[*plan.doubts, f'"{noun}" was taken for a word in the names of the records.'])
    sql = next((step.sql for step in chosen.steps if isinstance(step, p.Sql)), contest.sql)
    chosen = replace(chosen, doubts=[*chosen.doubts, *wider_values(contest.ranking, sql)])
    is_of_fields = all(isinstance(step, p.Sql) for step in chosen.steps) or contest.route == "fields"
    if is_of_fields and not chosen.refusal:
        chosen = replace(chosen, doubts=[*chosen.doubts, *unheeded_in(contest.ranking.proposal.linked, sql)])
    is_open = (chosen.doubts or chosen.refusal) and not contest.ranking.readings[0].candidate.reads_prose
    may_draft = run.caller and not plan.among  # the model's query would not keep to the last answer's records
    return await _with_a_draft(run, contest, chosen) if may_draft and is_open and is_of_fields else chosen


def _is_beyond_the_ranker(corpus: Corpus, plan: p.Plan) -> bool:
    """It is about files, searches some records' text, or has no doubt where the ranker sees only a sample."""
    if not plan.steps:
        return False
    last, tables = plan.steps[-1], corpus.derive(Tables)
    if isinstance(last, p.Join) and not plan.doubts:
        return True
    selected = [tables.of_kind(step.kind).kind for step in plan.steps if isinstance(step, p.Select)]
    if isinstance(last, Find) and selected and all(map(_is_a_plain_table, selected)):
        return False
    kind = tables.of_kind(plan.kind_of(len(plan.steps) - 1) or "").kind
    return kind.count >= MOST_ROWS and not (plan.doubts or plan.refusal) if kind.groups else bool(selected)


def _can_keep_to(contest: Contest, among: p.Among | None) -> bool:
    return among is None or any(x.sheet.table.kind.name == among.kind for x in contest.best.selection.view.joins)


def _is_a_plain_table(kind: Kind) -> bool:
    is_of_rows = bool(kind.groups) and all(group.startswith("rows") for group in kind.groups)
    return is_of_rows and kind.count < MOST_ROWS and all(info.type != "prose" for info in kind.fields.values())


async def _with_a_draft(run: Run, contest: Contest, chosen: p.Plan) -> p.Plan:
    """The model's query wins over an unlikely plan, and over one that the ranker is against too."""
    ranking, signs = contest.ranking, contest.signs()
    if not run.caller or not (draft := await drafted(run, run.caller, ranking)):
        return chosen
    shared = next((each for each in ranking.readings if agrees(each.candidate.result, draft.result)), None)
    is_grammars = not chosen.refusal and tuple(chosen.steps) == tuple(contest.plan.steps)
    is_seconded = shared is ranking.readings[0]
    if is_seconded and not chosen.refusal and (contest.is_agreed or not is_grammars):
        return chosen
    chance = chance_of(signs, fitted()["grammar" if is_grammars else "ranked"])
    if chance > _DRAFTS_CHANCE and not (chosen.refusal or is_seconded):
        return replace(chosen, alternatives=[draft.sql, *chosen.alternatives][:_MOST_ALTERNATIVES])
    others = _others(contest, besides=shared.candidate if shared else None)
    step = p.Sql(draft.sql, contest.best.selection.view.sheet.table.kind.name)
    return p.Plan([step], [UNSURE_READING], alternatives=others)


async def _chosen(run: Run, contest: Contest) -> p.Plan:
    plan, ranking, best, signs = contest.plan, contest.ranking, contest.best, contest.signs()
    ours, theirs = (chance_of(signs, fitted()[name]) for name in ("ranked", "grammar"))
    unused = unused_in(ranking, best)
    is_supported = contest.is_agreed and bool(plan.doubts) and ours >= _BEYOND_A_GUESS and not unused
    takes_over = is_supported or is_outranked(contest, ours, theirs, bool(unused))
    if absence_stands(contest, bool(unused)):
        return plan
    if takes_over and (ranked := await _as_ranked(run, contest, ours, unused)):
        return ranked
    if stands(contest, ours, bool(unused)):
        others = _others(contest, besides=contest.shared.candidate if contest.shared else None)
        return (
            replace(plan, doubts=[UNSURE_READING], alternatives=others) if is_disputed(contest, ours, theirs) else plan
        )
    if run.retrievers and contest.route == "search" and (unused or ours < SURE):
        return plan
    is_ahead = ours >= SURE or (ours > _AHEAD + theirs and best.head.shape != "show")
    if has_text(best) and (kept := left_to_the_text(contest, ours, is_ahead, bool(unused))):
        return kept
    is_likelier = theirs >= ours and (unused or not has_idle_test(plan))
    if contest.route == "fields" and (contest.is_agreed or is_likelier or uses_more(contest)):
        chance = max(ours, theirs) if contest.is_agreed else theirs
        if chance >= SURE and not (plan.doubts or is_a_toss_up(contest)):
            return plan
        others = _others(contest, besides=contest.shared.candidate if contest.shared else None)
        return replace(plan, doubts=plan.doubts or [UNSURE_READING], alternatives=others)
    least = {"none": 0.5, "search": 0 if has_text(best) else _WORTH_GIVING, "read": 0 if has_text(best) else 1}
    if contest.route != "fields" and theirs >= max(ours, least[contest.route]):
        return plan
    is_unrivalled = len(ranking.readings) == 1 and not unused
    if (ours >= _WORTH_GIVING or is_unrivalled) and (ranked := await _as_ranked(run, contest, ours, unused)):
        return ranked
    return plan if contest.route in ("fields", "search") and theirs >= _WORTH_GIVING else _unclear(contest)


async def _as_ranked(run: Run, contest: Contest, chance: float, unused: list[str]) -> p.Plan | None:
    """None where the ranker's best reading is refused, or is too wild a guess."""
    ranking, best = contest.ranking, contest.best
    sheet, linked = best.selection.view.sheet, ranking.proposal.linked
    named = (linked.columns.get(x.attribute, ()) for x in best.head.shown if x.attribute)
    asks_key = not ID_WORDS.isdisjoint(map(singular, header_words(linked.words.text)))
    shows_keys = asks_key or any(x.strength >= 0.9 for own in named for x in own)
    sql = sql_for(best if shows_keys else best.by_names(), contest.plan.among)
    is_contested = contest.route == "fields" and bool(contest.plan.doubts) and is_of_one_shape(contest)
    is_contested &= chance < _BEYOND_A_GUESS
    doubts = unused or ([] if chance >= SURE and not is_contested else [UNSURE_READING])
    is_empty = not best.reads_prose and sheet.is_whole and best.result in ((), ((None,),))
    is_unnamed = not any(linked.columns.get(x.attribute) for x in best.head.terms if x.attribute)
    has_choice = sum(x.type == "number" for x in best.selection.view.terms) > 1
    is_wild = best.head.shape in ("sum", "avg") and (chance < _WILD or (is_unnamed and has_choice))
    is_wild = bool(unused) and (is_wild or (chance < _WILD and is_unnamed and linked.opening == "what"))
    if (
        (is_empty and doubts)
        or is_wild
        or is_another_measure(ranking, best)
        or not (best.reads_prose or await tried(run, sql))
    ):
        return None
    others = [*([contest.sql] if contest.route == "fields" else []), *_others(contest, besides=best)]
    alternatives = others[:_MOST_ALTERNATIVES] if doubts else []
    return p.Plan([p.Sql(sql, sheet.table.kind.name)], doubts, alternatives=alternatives)


def _unclear(contest: Contest) -> p.Plan:
    """It was not understood, which is not to say that the documents do not say."""
    sheet = contest.ranking.readings[0].candidate.selection.view.sheet
    columns = ", ".join(each.name for each in sheet.attributes[1:13])
    text = (
        f"The question was not understood. You can count, list, total, rank or group {sheet.table.name}"
        f"{f' by {columns}' if columns else ''}. A measure that no column has can be defined in a schema, with `sql`."
    )
    return p.Plan(refusal=("unclear", text), alternatives=_others(contest, besides=None))


def _others(contest: Contest, besides: Candidate | None) -> list[str]:
    """Prose is read only for the winner, and a large table is not gone through again for a guess."""
    likely = (each.candidate for each in contest.ranking.readings if each.chance >= _WORTH_OFFERING)
    cheap = (each for each in likely if not each.reads_prose and each.selection.view.sheet.is_whole and each.result)
    return [sql_for(each, contest.plan.among) for each in cheap if each is not besides][:_MOST_ALTERNATIVES]


def sql_for(candidate: Candidate, among: p.Among | None) -> str:
    view, filters = candidate.selection.view, list(candidate.selection.filters)
    if among:
        join = next((each for each in view.joins if each.sheet.table.kind.name == among.kind), view.joins[0])
        ids = listed(among.shown_ids) or "NULL"
        terms = tuple(term for term in view.terms if term.join is join)[:1]
        filters.insert(0, Filter("among", f"{join.alias}._id IN ({ids})", terms, 0, 0, 0, ()))
    return tidied(sql_of(view, candidate.head, filters))


def tidied(sql: str) -> str:
    """With one table, its columns need no alias before them."""
    tree = sqlglot.parse_one(sql, "duckdb")
    if tree.find(exp.Join):
        return sql
    for column in tree.find_all(exp.Column):
        column.set("table", None)
    for table in tree.find_all(exp.Table) if all(each.name != "t" for each in tree.find_all(exp.Column)) else ():
        table.set("alias", None)
    return tree.sql("duckdb", normalize_functions="lower")
