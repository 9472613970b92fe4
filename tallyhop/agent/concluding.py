"""From a chat model's last call to the answer. Code copies the value and the table, and checks the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from tallyhop.agent import support
from tallyhop.agent.calls import ANSWER, Conclusion, Findings, Part
from tallyhop.answering.citing import MOST_EVIDENCE, Citer, evidence_of
from tallyhop.answering.composing import fill, finish, text_of, warn_about
from tallyhop.answering.deriving import Queried
from tallyhop.answering.wording import Wording, inert
from tallyhop.core.answer import Answer, Notice, Table, Value
from tallyhop.core.results import Place
from tallyhop.core.text import clip
from tallyhop.models.requests import Reply
from tallyhop.planning.turn import Turn
from tallyhop.run import Run
from tallyhop.tools.arguments import fault_in

_MOST_MARKS = 3
_LONGEST_TEXT = 20_000  # characters


@dataclass(slots=True)
class Checked:
    """A conclusion without what nothing bears out."""

    conclusion: Conclusion
    lines: list[list[tuple[str, list[str]]]] = field(default_factory=list)
    """The sentences that stand, each with its handles."""
    handles: list[str] = field(default_factory=list)
    value: Value = None
    problems: list[str] = field(default_factory=list)


def conclusion_in(reply: Reply, findings: Findings, question: str) -> tuple[Checked | None, str]:
    """What the model concluded, if it did, and anything to object to."""
    calls = [call for call in reply.calls if call.name == ANSWER]
    if not reply.calls:  # a plain reply ends the loop too
        parts = [Part(question=question, result=handle) for handle in list(findings.results)[-1:]]
        return checked(Conclusion(status="in_part", text=reply.text, parts=parts), findings, question), ""
    if len(calls) < len(reply.calls):
        return None, "call answer alone, after you have seen the results."
    try:
        found = checked(Conclusion.model_validate(calls[0].arguments), findings, question)
    except ValidationError as error:
        return None, fault_in(error)
    return found, " ".join(found.problems)


def checked(conclusion: Conclusion, findings: Findings, question: str) -> Checked:
    found, known = Checked(conclusion), findings.results.keys() | findings.passages.keys()
    made_up = support.made_up(findings, question)
    for handle in dict.fromkeys([*_named_in(conclusion), *support.handles_in(conclusion.text)]):
        if handle not in known:
            found.problems.append(f"There is no result or passage {handle}.")
        elif figure := made_up.get(handle):
            found.problems.append(f"The figure {figure} in {handle} is from no record.")
        else:
            found.handles.append(handle)
    is_claim = conclusion.status in ("complete", "in_part")
    for line in conclusion.text[:_LONGEST_TEXT].split("\n"):
        found.lines.append([])
        for claim in support.claims_of(line):
            cited = support.handles_in(claim)
            own = [handle for handle in cited if handle in found.handles]
            if figure := support.unsupported(claim, findings, own if cited else found.handles, question):
                found.problems.append(f'A sentence was removed, since nothing that it cites has "{figure}".')
            elif own or (not cited and (found.handles or not is_claim)):
                found.lines[-1].append((claim, own))
    if is_claim and not found.handles:
        found.problems.append("The answer rests on no result or passage.")
    found.value = support.value_of(conclusion, findings, found.handles) if is_claim else None
    last = _last_result(found, findings)
    if conclusion.value is not None and found.value is None and is_claim and not (last and last.value is not None):
        found.problems.append(
            f'The value "{clip(str(conclusion.value), 80)}" is in none of the results or passages cited.'
        )
    return found


def _named_in(conclusion: Conclusion) -> list[str]:
    return [handle for part in conclusion.parts for handle in re.findall(r"[rp]\d+", part.result or "")]


def _last_result(found: Checked, findings: Findings) -> Queried | None:
    """The query that answers the last part. None where a passage does."""
    handles = [handle for handle in _named_in(found.conclusion) if handle in found.handles] or [
        h for h in found.handles if h in findings.results
    ]
    outcome = findings.results.get(handles[-1]) if handles else None
    return outcome.queried if outcome else None


def cut_short(findings: Findings, question: str) -> Checked:
    """What is known when the model did not conclude: its last result that stands."""
    made_up = support.made_up(findings, question)
    usable = [handle for handle in findings.results if handle not in made_up]
    parts = [Part(question=question, result=handle) for handle in usable[-1:]]
    return Checked(Conclusion(status="in_part", text="", parts=parts), handles=usable[-1:])


def _places(findings: Findings, handles: Sequence[str], claim: str, value: Value) -> list[Place]:
    places: list[Place] = []
    for handle in handles:
        if hit := findings.passages.get(handle):
            places.append(support.quote_in(hit, claim, value))
        elif (result := findings.results[handle].queried) and result.table:
            said = support.Support(claim, set())
            rows = zip(result.table.table.rows, result.table.places, strict=True)
            named = [own for row, own in rows if any(isinstance(cell, str) and said.has_words(cell) for cell in row)]
            places += list(
                dict.fromkeys(
                    own[-1 if len(own) < _MOST_MARKS else n]
                    for own in named or result.table.places
                    for n in range(min(len(own), _MOST_MARKS))
                )
            )[:_MOST_MARKS]
    return places


def _text(found: Checked, findings: Findings, citer: Citer) -> str:
    is_cited = any(own for line in found.lines for _, own in line)
    lines = []
    for line in found.lines:
        sentences = []
        for claim, own in line:
            places = _places(findings, own if is_cited else found.handles, claim, found.value)
            marks = "".join(f"[{n}]" for n in citer.numbers(places))
            bare = inert(support.HANDLES.sub("", claim))
            sentences.append(re.sub(r"[.!?。:]?$", rf" {marks}\g<0>", bare, count=1) if marks else bare)
        lines.append(" ".join(sentences))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _doubts(found: Checked, findings: Findings, why: str) -> list[str]:
    doubts = [*filter(None, [why]), *found.problems]
    doubts += [f"Left open: {clip(part.question, 200)}" for part in found.conclusion.parts if not part.result]
    for outcome in (
        outcome for handle, outcome in findings.results.items() if handle in found.handles or outcome.notes
    ):
        doubts += outcome.queried.doubts if outcome.queried else []
        if outcome.queried and outcome.queried.unsure:
            doubts.append(f"{len(outcome.queried.unsure):,} of the records are unsure.")
        if outcome.notes and outcome.notes.read < outcome.notes.records:
            doubts.append(
                f"{outcome.notes.records - outcome.notes.read:,} of the "
                f"{outcome.notes.records:,} records were not read."
            )
    return doubts


async def compose(run: Run, question: str, found: Checked, findings: Findings, why: str) -> tuple[Answer, Turn | None]:
    """`why` says how the loop ended, if the model did not end it."""
    conclusion, wording, result = found.conclusion, Wording(Citer(), run.corpus.catalog), _last_result(found, findings)
    for outcome in (outcome for handle, outcome in findings.results.items() if handle not in found.handles):
        for text in outcome.queried.notices if outcome.queried else ():  # of attempts that were given up
            run.notices.pop(text, None)
    for outcome in (outcome for handle, outcome in findings.results.items() if handle in found.handles):
        run.notices |= outcome.queried.notices if outcome.queried else {}
    answer = Answer(
        question=question,
        status="answered",
        text="",
        understood_as="; ".join(clip(p.question, 200) for p in conclusion.parts),
    )
    doubts, turn = _doubts(found, findings, why), None
    if conclusion.status in ("not_in_documents", "ask_back"):
        answer.status = "unclear" if conclusion.status == "ask_back" else "partial" if run.budget.spent else "not_found"
        answer.text, doubts = _text(found, findings, wording.citer) or "The documents do not say.", []
        answer.notices = [Notice(code="not_said", text=answer.text)] if answer.status == "not_found" else []
    else:
        if result:
            await warn_about(run, result)
            answer.items, answer.understood_as = wording.citer.items(result.rows), result.executed.description.whole
        answer.text = _text(found, findings, wording.citer)
        if result:
            answer.text = answer.text or (await text_of(run.corpus.view, result, wording)).replace("\n ", "\n").strip()
            fill(answer, result, wording)
        if found.value not in (None, answer.value) and not (result and _is_a_list(result, found.value)):
            answer.value, answer.unit = found.value, _unit_of(found.value, answer.table)  # which cell was asked for
        answer.text = answer.text or "No answer was reached."
        answer.status = "partial" if doubts or conclusion.status == "in_part" or run.budget.spent else "answered"
        turn = _turn(question, answer, result)
    cited = [findings.passages[handle] for handle in found.handles if handle in findings.passages]
    hits = {hit.passage.id: hit for hit in (*cited, *findings.passages.values())} if cited or not result else {}
    await wording.citer.cite(
        run, answer, [evidence_of(hit, run.corpus.catalog) for hit in list(hits.values())[:MOST_EVIDENCE]]
    )
    return finish(run, answer, doubts), turn


def _unit_of(value: Value, table: Table | None) -> str | None:
    cells = (
        ((column, cell) for row in table.rows for column, cell in zip(table.columns, row, strict=True)) if table else ()
    )
    return next((column.unit for column, cell in cells if cell == value), None)


def _is_a_list(result: Queried, value: Value) -> bool:
    """One cell of several rows is not the answer, unless the question was a choice among them."""
    return len(result.executed.output.rows) > 2 and not isinstance(value, bool)


def _turn(question: str, answer: Answer, result: Queried | None) -> Turn:
    ids = [row.record_id for row in result.rows if row.record_id] or result.matched_ids if result else []
    return Turn(
        question=question, is_search=result is None, kind=result.kind.name if result and result.coverage else "",
        record_ids=list(dict.fromkeys(ids)), value=answer.value, unsure=len(answer.unsure), among=None,
        sql=answer.sql or "", text=clip(answer.text, 800),
    )  # fmt: skip
