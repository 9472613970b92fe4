"""Put the answer together: its status, text, rows, quotes and warnings."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tallyhop.agent import figure_working as working
from tallyhop.agent.claims import MARK, marked
from tallyhop.agent.describe import describe
from tallyhop.answering import themes
from tallyhop.answering.citing import MOST_EVIDENCE, Citer, evidence_of
from tallyhop.answering.composing import absence, fill, finish, text_of, warn_about
from tallyhop.answering.deriving import Queried
from tallyhop.answering.running import tried
from tallyhop.answering.wording import Wording, inert
from tallyhop.core.answer import Alternative, Answer, Evidence, Notice
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Hit
from tallyhop.core.quantities import show_value
from tallyhop.core.results import Result
from tallyhop.core.text import clip
from tallyhop.finding.find import doubts_of
from tallyhop.finding.steps import Compare, Find
from tallyhop.finding.versions import reconciled
from tallyhop.planning import plan as p
from tallyhop.planning.followup import turn_of
from tallyhop.planning.narrowing import wary_of_tables
from tallyhop.planning.turn import Turn
from tallyhop.run import Run
from tallyhop.search.links import keys_of, possible_names
from tallyhop.store.protocol import View

MODEL_HINT = "A chat model would read this better: add --model local, or --model PROVIDER:NAME."


def _absence(plan: p.Plan, number: int, results: Mapping[int, Result]) -> Notice | None:
    """Why there is no answer, if there is none."""
    step, result = plan.steps[number], results[number]
    if isinstance(step, Find) and step.within is not None and not (within := results[step.within]).rows:
        result = within if isinstance(within, Queried) and not within.unsure else result
    if result.failure:
        return Notice(code="not_said" if result.cause == "not_said" else "no_answer", text=result.failure)
    return absence(result) if isinstance(result, Queried) else None


async def compose(
    run: Run, question: str, plan: p.Plan, number: int, results: Mapping[int, Result]
) -> tuple[Answer, Turn | None]:
    """The answer, and what a follow-up needs of it, unless it leaves nothing to follow up."""
    turn: Turn | None = None
    answer = Answer(question=question, status="answered", text="", understood_as=describe(plan, number, results))
    if plan.refusal:
        answer.status, answer.text = plan.refusal
        answer.alternatives = await _alternatives(run, plan)
        return finish(run, answer, []), None
    step, result, wording = plan.steps[number], results[number], Wording(Citer(), run.corpus.catalog)
    if isinstance(step, Find) and step.within is None and not result.text:
        result = await reconciled(run, question, result)
    elif isinstance(step, Find):
        is_of_several = step.within is not None and len(results[step.within].rows) > 1 and not result.text
        result = await wary_of_tables(run, await reconciled(run, question, result) if is_of_several else result)
    elif isinstance(step, p.Themes) and step.wants_largest and not step.by:
        result = replace(result, value=themes.largest(result))
    if isinstance(result, Queried):
        await warn_about(run, result)
    doubts = [*plan.doubts, *result.doubts, *(doubts_of(question, step, result) if isinstance(step, Find) else ())]
    if reason := _absence(plan, number, results):
        answer.status = "partial" if run.budget.spent else "not_found"
        answer.text, answer.notices = f"{reason.text}{_tried(run)}", [reason]
        answer.sql, answer.coverage = result.table.sql if result.table else None, result.coverage
        if isinstance(step, Find) and result.silent and not result.coverage:
            answer.text += f"\nThe nearest sentences:\n{wording.sentences(result.silent)}"
    else:
        answer.status = "partial" if doubts or result.unsure or run.budget.spent else "answered"
        if not isinstance(step, Find) or result.coverage:
            answer.items = wording.citer.items(result.rows)
        answer.text = await _text(run.corpus.view, plan, number, {**results, number: result}, wording)
        fill(answer, result, wording)
        turn = turn_of(plan, number, result, _record_ids(result))
        turn |= {"sql": answer.sql or "", "text": clip(answer.text, 800)}
        if isinstance(result, Queried) and result.executed.account and result.executed.account.skipped is not None:
            turn["unsure"] += result.executed.account.coverage.matched - len(turn["record_ids"])
    answer.alternatives = await _alternatives(run, plan)
    evidence = _evidence(run.corpus.catalog, plan, number, results)
    await wording.citer.cite(run, answer, evidence)
    is_read = not any(isinstance(each, p.Figure | p.About | p.Themes) for each in plan.steps)
    has_looked = reason is not None and any(s.step in ("find", "scan") for s in run.steps)
    if not run.caller and is_read and (answer.status == "partial" or has_looked):
        run.warn(MODEL_HINT, "model_hint")
    return finish(run, answer, doubts), turn


async def _alternatives(run: Run, plan: p.Plan) -> list[Alternative]:
    """Each is run aside, so that its steps and notices are not the answer's."""
    found = []
    for sql in plan.alternatives:
        if result := await tried(run, sql):
            listed = clip(", ".join(row.name for row in result.rows), 200) or None
            value = listed if result.value is None else result.value
            found.append(Alternative(understood_as=result.executed.description.whole, sql=sql, value=value))
    return found


def _record_ids(result: Result) -> list[str]:
    """What a follow-up means by "those": the members, or the records that were grouped."""
    if isinstance(result, Queried) and not all(row.record_id for row in result.rows):
        return result.matched_ids
    return [row.record_id for row in result.rows if row.record_id]


async def _text(view: View, plan: p.Plan, number: int, results: Mapping[int, Result], wording: Wording) -> str:
    step, result, citer = plan.steps[number], results[number], wording.citer
    lines = [_renumbered(result, citer)] if result.text else []
    if isinstance(step, p.Calculate | p.Tabulate):
        lines = [working.text_of(plan, number, results, citer)]
    elif isinstance(result, Queried):
        lines.append(await text_of(view, result, wording, step.most if isinstance(step, p.Themes) else None))
    elif isinstance(step, p.Join):
        lines.append(f"{wording.names(result.rows, values=True)}.")
    elif isinstance(step, Compare):
        verdict = inert(show_value(result.value)) or "undecided"
        lines.append(f"{verdict[0].upper()}{verdict[1:]}. {wording.names(result.rows, values=True)}.")
    elif not lines and result.value is None:
        lines = [wording.sentences(result.rows)]
    elif not lines:
        lines = [f"{inert(show_value(result.value, result.unit))} {citer.marks(result.rows[0], most=5)}"]
    lines += [
        f"{inert(each.name)} {inert(each.value)} {citer.marks(each, 1)}." for each in dict.fromkeys(result.rivals)
    ]
    lines += [f"Took {note}." for note in plan.dates]
    return re.sub(r"\n ", "\n", "\n".join(line.rstrip("\n") for line in lines)).strip()


def _renumbered(result: Result, citer: Citer) -> str:
    """The model numbered the rows; the answer numbers its citations."""
    return MARK.sub(
        lambda m: " " * m[0].startswith(" ") + "".join(citer.marks(result.rows[n - 1], 1) for n in marked(m[0])),
        result.text,
    )


def _tried(run: Run) -> str:
    searches = dict.fromkeys(
        f'{step.tool} search for "{clip(step.input, 80)}"'
        for step in run.steps
        if step.step == "find" and step.tool != "tables"
    )
    return f" Tried: {'; '.join(searches)}." if searches else ""


def _evidence(catalog: Catalog, plan: p.Plan, number: int, results: Mapping[int, Result]) -> list[Evidence]:
    """The passages that were quoted come first, then the best of each search in turn.

    A passage of a record that the question names counts among the best, whatever its rank.
    """
    asked = possible_names(plan.question)
    quoted = [place.span for row in results[number].rows for place in row.places]
    ranked: list[tuple[bool, bool, int, bool, Hit]] = []
    for n, result in results.items():
        for rank, hit in enumerate(result.evidence):
            span = hit.passage.span
            is_quoted = any(q.source_id == span.source_id and span.start <= q.start < span.end for q in quoted)
            is_minor = rank > 0 and asked.keys().isdisjoint(keys_of(hit.passage.record))
            ranked.append((not is_quoted, is_minor, rank, n not in plan.lineage(number), hit))
    hits = {hit.passage.id: hit for *_, hit in sorted(ranked, key=lambda entry: entry[:4])}
    return [evidence_of(hit, catalog) for hit in list(hits.values())[:MOST_EVIDENCE]]
