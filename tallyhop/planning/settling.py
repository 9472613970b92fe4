"""Choose among the readings of a question, and say how sure the choice is."""

from dataclasses import replace

import sqlglot
from sqlglot import exp

from tallyhop.answering.deriving import tried
from tallyhop.catalog.tables import Tables
from tallyhop.core.question import Words
from tallyhop.core.text import is_plural, singular
from tallyhop.finding.steps import Find
from tallyhop.ingest.headers import ID_WORDS, header_words
from tallyhop.planning import plan as p
from tallyhop.planning.conditions import listed
from tallyhop.planning.contest import Contest, agrees, chance_of, contest_of
from tallyhop.planning.drafting import drafted
from tallyhop.planning.grammar.facts import tool_for, want_of
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.query import sql_of
from tallyhop.planning.ranked.sample import MOST_ROWS
from tallyhop.planning.ranked.scoring import Ranking, Weights, fitted
from tallyhop.planning.run import AskRun

SURE = 0.8  # from this chance on, 19 in 20 were right on tables that the ranker's fit did not see
_WORTH_GIVING = 0.12
_WILD = 0.25  # below this, a figure that leaves words unused is of some other measure
_WORTH_OFFERING = 0.04
_OUTVOTED, _REPLACED = 0.7, 0.4  # chances that a model's query beats, if it is among the readings and if not
_ELSEWHERE = 0.85
_MOST_ALTERNATIVES = 2
_IDLE = 0.25  # the weight from which the fit found that right queries leave a word unused
_GENERIC = ("record", "table", "data", "sheet", "row", "export", "file", "list")
UNSURE_READING = "The question can be read in other ways too, so check how it was understood."


async def settled(run: AskRun, grounded: Grounded, plan: p.Plan) -> p.Plan:
    """`plan` is the grammar's. It stands where the ranker sees only a sample of the rows, and it has no doubt."""
    grounded.words.use(range(len(grounded.words)), used=False)
    kind = run.derive(Tables).of_kind(plan.kind_of(len(plan.steps) - 1) or "").kind if plan.steps else None
    is_beyond_sample = kind and (kind.count >= MOST_ROWS or not kind.groups) and not (plan.doubts or plan.refusal)
    is_about_files = kind and not kind.groups and any(isinstance(step, p.Select) for step in plan.steps)
    has_parts = bool(plan.steps) and isinstance(plan.steps[-1], p.Join)
    if is_about_files or (is_beyond_sample and kind and kind.groups) or (has_parts and not plan.doubts):
        return plan
    contest = await contest_of(run, grounded.words, plan)
    if contest is None:
        return plan
    chosen = await _chosen(run, contest)
    is_of_fields = all(isinstance(step, p.Sql) for step in chosen.steps) or contest.route == "fields"
    is_open = (chosen.doubts or chosen.refusal) and not contest.ranking.readings[0].candidate.reads_prose
    return await _with_a_draft(run, contest, chosen) if run.caller and is_open and is_of_fields else chosen


async def _with_a_draft(run: AskRun, contest: Contest, chosen: p.Plan) -> p.Plan:
    """Two weak planners that agree are not sure, so the model's query can win, but never ends the doubt."""
    ranking, signs = contest.ranking, contest.signs()
    if not (draft := await drafted(run, ranking.proposal.linked.words.text)):
        return chosen
    sql, result = draft
    best, ours = ranking.readings[0].candidate, max(chance_of(signs, fitted()[x]) for x in ("ranked", "grammar"))
    shared = next((each for each in ranking.readings if agrees(each.candidate.result, result)), None)
    if shared is ranking.readings[0] and not chosen.refusal:
        return chosen
    if ours > (_OUTVOTED if shared else _REPLACED) and not chosen.refusal:
        return replace(chosen, alternatives=[sql, *chosen.alternatives][:_MOST_ALTERNATIVES])
    others = _others(run, ranking, besides=shared.candidate if shared else None)
    step = p.Sql(sql, best.selection.view.sheet.table.kind.name)
    return p.Plan([step], [UNSURE_READING], accounted=True, alternatives=others)


async def _chosen(run: AskRun, contest: Contest) -> p.Plan:
    plan, ranking, signs = contest.plan, contest.ranking, contest.signs()
    ours, theirs = (chance_of(signs, fitted()[name]) for name in ("ranked", "grammar"))
    best = ranking.readings[0].candidate
    is_scan_of_rows = contest.route == "read" and not _has_text(best)
    if _has_text(best) and (kept := _left_to_the_text(contest, ours)):
        return kept
    if contest.route == "fields" and (contest.is_agreed or theirs >= ours):
        chance = max(ours, theirs) if contest.is_agreed else theirs
        if chance >= SURE:
            return plan
        others = _others(run, ranking, besides=contest.shared.candidate if contest.shared else None)
        return replace(plan, doubts=plan.doubts or [UNSURE_READING], alternatives=others)
    if theirs >= ours and not is_scan_of_rows and (contest.route != "none" or theirs >= 0.5):
        return plan
    named = (ranking.proposal.linked.columns.get(x.attribute, ()) for x in best.head.shown if x.attribute)
    asks_key = not ID_WORDS.isdisjoint(map(singular, header_words(run.question)))
    is_column = any(each.strength >= 0.9 for own in named for each in own)
    sql = sql_for(run, best if asks_key or is_column else best.by_names())
    if ours < max(_WORTH_GIVING, theirs) or (not best.reads_prose and not await tried(run, sql)):
        return plan if contest.route in ("fields", "search") and theirs >= _WORTH_GIVING else _unclear(run, contest)
    doubts = unused_in(ranking, best) or ([] if ours >= SURE else [UNSURE_READING])
    others = [*([contest.sql] if contest.route == "fields" else []), *_others(run, ranking, besides=best)]
    is_empty = not best.reads_prose and best.selection.view.sheet.is_whole and best.result in ((), ((None,),))
    is_wild = ours < _WILD and best.head.shape in ("sum", "avg") and doubts != [UNSURE_READING]
    if (is_empty or is_wild) and doubts:
        return _unclear(run, contest)
    step = p.Sql(sql, best.selection.view.sheet.table.kind.name)
    return p.Plan([step], doubts, accounted=True, alternatives=others[:_MOST_ALTERNATIVES] if doubts else [])


def _left_to_the_text(contest: Contest, chance: float) -> p.Plan | None:
    """Words that no field accounts for may be about the prose, and the ranker's fit has seen little prose."""
    ranking, plan = contest.ranking, contest.plan
    best, linked = ranking.readings[0].candidate, ranking.proposal.linked
    if ranking.elsewhere >= _ELSEWHERE and plan.doubts and contest.route in ("fields", "none"):
        text = linked.words.text
        return p.Plan([Find(text, tool_for(text), want_of(text), widen=True)], accounted=True)
    noun = next((i for i in linked.words.content() if i > linked.asking), 0)
    is_of_a_set = is_plural(linked.words.low(noun)) and _is_the_noun(linked.words, noun, linked.asking)
    is_of_a_set &= linked.opening in ("which", "what", "how many", "tell") and noun <= linked.asking + 3
    if contest.route == "search" and best.reads_prose and not is_of_a_set:
        return plan
    return (
        plan if contest.route != "fields" and not plan.refusal and chance < SURE and unused_in(ranking, best) else None
    )


def _has_text(candidate: Candidate) -> bool:
    sheet = candidate.selection.view.sheet
    return sheet.has_prose or any(info.type == "prose" for info in sheet.table.kind.fields.values())


def _unclear(run: AskRun, contest: Contest) -> p.Plan:
    """It was not understood, which is not to say that the documents do not say."""
    sheet = contest.ranking.readings[0].candidate.selection.view.sheet
    columns = ", ".join(each.name for each in sheet.attributes[1:13])
    text = (
        f"The question was not understood. You can count, list, total, rank or group {sheet.table.name}"
        f"{f' by {columns}' if columns else ''}. A measure that no column has can be defined in a schema, with `sql`."
    )
    return p.Plan(refusal=("unclear", text), alternatives=_others(run, contest.ranking, besides=None))


def _others(run: AskRun, ranking: Ranking, besides: Candidate | None) -> list[str]:
    """Prose is read only for the winner, and a large table is not gone through again for a guess."""
    likely = (each.candidate for each in ranking.readings if each.chance >= _WORTH_OFFERING)
    cheap = (each for each in likely if not each.reads_prose and each.selection.view.sheet.is_whole and each.result)
    return [sql_for(run, each) for each in cheap if each is not besides][:_MOST_ALTERNATIVES]


def sql_for(run: AskRun, candidate: Candidate) -> str:
    view, filters = candidate.selection.view, list(candidate.selection.filters)
    if run.earlier and run.among is not None:
        join = next((each for each in view.joins if each.sheet.table.kind.name == run.earlier["kind"]), view.joins[0])
        ids = listed(run.among_ids) or "NULL"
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


def unused_in(ranking: Ranking, candidate: Candidate, weights: Weights | None = None) -> list[str]:
    """No chance, however high, excuses a word of content that the query does not use."""
    linked, weights = ranking.proposal.linked, weights or fitted()["ranker"]
    words, sheet = linked.words, candidate.selection.view.sheet
    left = [i for i in ranking.proposal.unused(candidate) if words[i].is_content or linked.roles[i] in ("not", "top")]
    left = [
        i
        for i in left
        if linked.roles[i] in ("not", "value", "amount") or weights.get(f"unused word {words.low(i)}", 0) < _IDLE
    ]
    is_unnamed = singular(sheet.table.kind.name.split()[0]) in _GENERIC
    left = [
        i
        for i in left
        if not (
            linked.roles[i] in ("word", "alike")
            and _is_the_noun(words, i, linked.asking)
            and (is_unnamed or candidate.head.shown)
        )
    ]
    doubts = [f'"{words.say(left)}" was not used.'] if left else []
    formulas = [term.sql.replace("t.", "") for term in candidate.head.terms if term.how == "times"]
    return [
        *(
            f"No column has that measure, so it was taken as {each}. Define it in a schema, with `sql`."
            for each in formulas
        ),
        *doubts,
    ]


def _is_the_noun(words: Words, i: int, asking: int) -> bool:
    """The first word of content after "which" or "how many" is what the asker calls the rows."""
    return i > asking and not any(words[n].is_content and words.low(n) != "many" for n in range(asking, i))
