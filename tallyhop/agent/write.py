"""Put the answer together: its status, text, rows, quotes and warnings."""

import re
from collections.abc import Mapping

from tallyhop.agent import figure_working as working
from tallyhop.agent.describe import describe, describe_attribute, describe_condition
from tallyhop.agent.synthesis import MARK, marked
from tallyhop.agent.templates import Templates, inert
from tallyhop.agent.themes import ranking
from tallyhop.answering.citing import MOST_QUOTED, Citer, evidence_of
from tallyhop.answering.duplicates import warn_of_duplicates
from tallyhop.core.answer import Answer, Evidence, Status
from tallyhop.core.data import Hit
from tallyhop.core.results import Result
from tallyhop.core.text import clip
from tallyhop.finding.steps import Find
from tallyhop.finding.versions import reconciled
from tallyhop.planning import plan as p
from tallyhop.planning.followup import turn_of
from tallyhop.planning.narrowing import wary_of_tables
from tallyhop.planning.run import AskRun
from tallyhop.search.links import keys_of, possible_names

MODEL_HINT = "A chat model would read this better: add --model local, or --model PROVIDER:NAME."
_MOST_EVIDENCE = 10
_COUNTING = ("count", "share", "sum")


def absence(run: AskRun, plan: p.Plan, number: int, results: Mapping[int, Result]) -> str:
    """Why there is no answer, or "" if there is one. A count of zero is an answer; a count of nothing is not."""
    step, result = plan.steps[number], results[number]
    kind = run.vocabulary.index(plan.kind_of(number) or "").kind
    if isinstance(step, Find) and step.within is not None and not results[step.within].rows:
        number, step, result = step.within, p.Compute("value", step.within), Result()
        kind = run.vocabulary.index(plan.kind_of(number) or "").kind
    if result.failure or not isinstance(step, p.Compute) or result.rows or result.unsure:
        return result.failure
    for n in plan.lineage(number):
        earlier, coverage = plan.steps[n], results[n].coverage
        if results[n].rows or not coverage:
            continue
        if isinstance(earlier, p.Extract):
            names = (
                ", ".join(row.name for row in results[n].silent[:3])
                if len(results[n].silent) <= 3
                else f"any of these {kind.plural}"
            )
            return f"The documents do not give {describe_attribute(earlier.attribute, kind)} for {names}."
        if isinstance(earlier, p.Select):
            where = describe_condition(earlier.where, kind, plan, run.vocabulary)
            is_read = any(isinstance(leaf, p.Reads) for leaf in p.leaves(earlier.where))
            if coverage.not_stated and (not coverage.rejected or (is_read and results[n].denied < coverage.not_stated)):
                return f"The documents do not say this of any {kind.name}: {where.removeprefix('where ')}."
            if step.op not in ("count", "any", "share"):
                return f"There is no {kind.name} {where}."
    return "" if result.value is not None else "The documents give no value to compute with."


async def compose(run: AskRun, question: str, plan: p.Plan, number: int, results: Mapping[int, Result]) -> Answer:
    answer = Answer(question=question, status="answered", text="", understood_as=describe(plan, number, run.vocabulary))
    if plan.refusal:
        answer.status, answer.text = plan.refusal
        return _finish(run, answer, [])
    step, result, citer = plan.steps[number], results[number], Citer()
    if isinstance(step, Find) and step.within is None and not result.text:
        result = await reconciled(run, question, result)
    elif isinstance(step, Find):
        result = await wary_of_tables(run, result)
    elif isinstance(step, p.Themes) or (isinstance(step, p.Compute) and step.op in _COUNTING):
        await warn_of_duplicates(run, result.rows)
    templates = Templates(citer, run.vocabulary.index(plan.kind_of(number) or "").kind, run.catalog)
    doubts = [*plan.doubts, *result.doubts, *filter(None, [run.budget.spent])]
    status: Status = "partial" if doubts or result.unsure else "answered"
    if reason := absence(run, plan, number, results):
        answer.status = "partial" if run.budget.spent else "not_found"
        answer.text = f"{reason}{_tried(run)}"
        if isinstance(plan.steps[number], Find) and result.silent:
            answer.text += f"\nThe nearest sentences:\n{templates.sentences(result.silent)}"
    else:
        answer.status, answer.value, answer.unit = status, result.value, result.unit or None
        if not isinstance(plan.steps[number], Find) or result.coverage:
            answer.items = citer.items(result.rows)
        if isinstance(step, p.Calculate | p.Tabulate):
            answer.text = working.text_of(plan, number, results, citer)
        elif isinstance(step, p.Themes):
            answer.text = await ranking.text_of(run, step, templates.kind, result, citer)
        else:
            answer.text = templates.text(plan, number, result) if not result.text else _renumbered(result, citer)
        for rival in dict.fromkeys(result.rivals):
            answer.text += f"\n{inert(rival.name)} {inert(rival.value)} {citer.marks(rival, 1)}."
        answer.text += "".join(f"\nTook {note}." for note in plan.dates)
        if result.text and not isinstance(plan.steps[number], Find):
            answer.text += f"\n{templates.text(plan, number, result)}"
        answer.text = re.sub(r"\n ", "\n", answer.text).strip()
        run.turn = turn_of(run, plan, number, results, answer.understood_as)
        answer.unsure = citer.items(result.unsure)
        if len(result.rows) > MOST_QUOTED:
            run.warn(
                f"Only the first {MOST_QUOTED:,} members are quoted. Narrow the question to get the others' quotes."
            )
    answer.coverage = result.coverage
    answer.citations = await citer.citations(run)
    answer.evidence = _evidence(run, plan, number, results) or [
        Evidence(
            record_id=place.record_id,
            record=c.record,
            source=c.source,
            text=c.quote,
            section=c.section,
            page=c.page,
            start=c.start,
            end=c.end,
        )
        for place, c in zip(citer.places[:_MOST_EVIDENCE], answer.citations, strict=False)
    ]
    is_read = not any(isinstance(each, p.Figure | p.About | p.Themes) for each in plan.steps)
    if (
        not run.caller
        and is_read
        and (answer.status == "partial" or (reason and any(s.step in ("find", "scan") for s in run.steps)))
    ):
        doubts.append(MODEL_HINT)
    return _finish(run, answer, doubts)


def _renumbered(result: Result, citer: Citer) -> str:
    """The model numbered the rows; the answer numbers its citations."""
    return MARK.sub(
        lambda m: " " * m[0].startswith(" ") + "".join(citer.marks(result.rows[n - 1], 1) for n in marked(m[0])),
        result.text,
    )


def _tried(run: AskRun) -> str:
    searches = dict.fromkeys(
        f'{step.tool} search for "{clip(step.input, 80)}"'
        for step in run.steps
        if step.step == "find" and step.tool != "tables"
    )
    return f" Tried: {'; '.join(searches)}." if searches else ""


def _evidence(run: AskRun, plan: p.Plan, number: int, results: Mapping[int, Result]) -> list[Evidence]:
    """The passages that were quoted come first, then the best of each search in turn.

    A passage of a record that the question names counts among the best, whatever its rank.
    """
    asked = possible_names(run.question)
    quoted = [place.span for row in results[number].rows for place in row.places]
    ranked: list[tuple[bool, bool, int, bool, Hit]] = []
    for n, result in results.items():
        for rank, hit in enumerate(result.evidence):
            span = hit.passage.span
            is_quoted = any(q.source_id == span.source_id and span.start <= q.start < span.end for q in quoted)
            is_minor = rank > 0 and asked.keys().isdisjoint(keys_of(hit.passage.record))
            ranked.append((not is_quoted, is_minor, rank, n not in plan.lineage(number), hit))
    hits = {hit.passage.id: hit for *_, hit in sorted(ranked, key=lambda entry: entry[:4])}
    return [evidence_of(hit, run.catalog) for hit in list(hits.values())[:_MOST_EVIDENCE]]


def _may_hold_records(path: str, reason: str) -> bool:
    """A locked report may. A logo, a program or an empty file beside the documents does not."""
    return not reason.startswith(("there is no reader", "it is empty")) and (
        "extra" not in reason or path.lower().endswith(".pdf")
    )


def _finish(run: AskRun, answer: Answer, doubts: list[str]) -> Answer:
    for files, what in (
        (run.catalog.missing, "could not be read, and may hold more"),
        (run.catalog.stale, "is stored in an older version"),
    ):
        is_about_all = bool(answer.items) and not (answer.coverage and answer.coverage.total == 1)
        if files and (answer.coverage or is_about_all or answer.status == "not_found" or files is run.catalog.stale):
            is_counted = is_about_all or answer.value == 0
            if answer.status == "answered" and is_counted and any(map(_may_hold_records, files, files.values())):
                answer.status = "partial"
            more = f" and {len(files) - 3:,} more" * (len(files) > 3)
            run.warn(
                f"Not all is covered: {', '.join(list(files)[:3])}{more} {what}. `tallyhop catalog` gives the reason."
            )
    if answer.coverage and run.view.counted:
        run.warn(run.view.counted)
    answer.warnings = list(dict.fromkeys([*doubts, *run.warnings, *run.view.warnings]))
    if run.view.warnings and answer.status == "answered":
        answer.status = "partial"
    answer.steps = list(run.steps)
    answer.usage = run.budget.usage.model_copy(update={"seconds": round(run.budget.seconds, 2)})
    return answer
