"""Run the calls that a chat model makes, and keep what each gave under a handle: r1 for a result, p1 for a passage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from pydantic import Field, ValidationError

from tallyhop.agent import summarising
from tallyhop.agent.claims import MARK, marked
from tallyhop.answering.deriving import FIRST_PAGE, Queried
from tallyhop.answering.running import run_query
from tallyhop.core.answer import Table
from tallyhop.core.data import Hit, Passage
from tallyhop.core.errors import InputError
from tallyhop.core.results import Place
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.requests import ToolCall
from tallyhop.reading.themes import TooFewTexts
from tallyhop.run import Run
from tallyhop.tools import arguments as takes
from tallyhop.tools import passages
from tallyhop.tools.briefing import briefing, quoted
from tallyhop.tools.texts import coverage_text, table_text

ANSWER = "answer"
_RESULT_TOKENS = 2000
_MOST_ROWS = 200  # that a model is shown of one result
_RERANKED = 3  # times as many passages as are shown


class Summarise(takes.Arguments):
    """Read the whole text of every record that a SELECT lists, and note what each says on a question, with \
quotes. Use it for causes, trends and comparisons in prose."""

    question: str
    sql: str = Field(description="Such as SELECT _name FROM reports WHERE year = 2024.")


class Retrieve(takes.Arguments):
    query: str


class Part(takes.Arguments):
    question: str = Field(description="A sub-question.")
    result: str | None = Field(None, description="The handle that answers it, such as r2 or p4. None if it is open.")


class Conclusion(takes.Arguments):
    """End with the answer. The table of the last part's result is shown to the user, so do not repeat a long one."""

    status: Literal["complete", "in_part", "not_in_documents", "ask_back"] = "complete"
    text: str = Field(
        description="A short answer, or your question back, in the user's language. End each sentence with the "
        "handles that it rests on, as in [r2] or [p4]. Copy figures; do not work any out."
    )
    parts: list[Part] = Field(default=[])
    value: str | float | bool | None = Field(
        default=None,
        description="The answer in a few words, as a passage or a cell has it; true "
        "or false for yes or no; null for a list.",
    )


def tools_for(run: Run) -> dict[str, tuple[type[takes.Arguments], str]]:
    """Each tool by name, with what it takes and what it is for."""
    sorts = (takes.Query, takes.Search, takes.Open, takes.Catalog, Summarise)
    found = {sort.__name__.lower(): (sort, sort.__doc__ or "") for sort in cast("list[type[takes.Arguments]]", sorts)}
    found[ANSWER] = Conclusion, Conclusion.__doc__ or ""
    for name, retriever in run.retrievers.items():
        found[f"search_{name}"[:64]] = Retrieve, f"Search another source: {clip(retriever.description, 500)}"
    return found


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one call gave. It has no handles yet: those go by the order of the calls, not of their ends."""

    text: str = ""
    queried: Queried | None = None
    offset: int = 0
    hits: Sequence[Hit] = ()
    notes: summarising.Notes | None = None


@dataclass(slots=True)
class Findings:
    """All that the model has been shown."""

    results: dict[str, Outcome] = field(default_factory=dict)
    passages: dict[str, Hit] = field(default_factory=dict)

    def _handle(self, hit: Hit) -> str:
        known = (handle for handle, other in self.passages.items() if other.passage.span == hit.passage.span)
        handle = next(known, f"p{len(self.passages) + 1}")
        self.passages.setdefault(handle, hit)
        return handle

    def add(self, run: Run, outcome: Outcome) -> tuple[str, str]:
        """The outcome as the model sees it, and as one line for when the context is full."""
        room = min(_RESULT_TOKENS, run.budget.context_tokens // 6)
        if outcome.queried or outcome.notes:
            handle = f"r{len(self.results) + 1}"
            self.results[handle] = outcome
            text = _queried(outcome, room) if outcome.queried else self._notes(outcome)
            return f"[{handle}] {text}", f"[{handle}] {clip(text, 200)} (shortened)"
        lines: list[str] = []
        handles = []
        for hit in outcome.hits:
            passage = hit.passage
            where = " > ".join(dict.fromkeys(filter(None, (passage.record, passage.section.rpartition(" > ")[2]))))
            line = (
                f"{quoted(where, 160)} in {quoted(run.corpus.catalog.path_of(passage.source_id), 80)}: "
                f"{quoted(passage.text, 4000)}"
            )
            if (room := room - count_tokens(line)) < 0 and lines:
                lines.append(f"({len(outcome.hits) - len(lines):,} more passages follow these {len(lines)})")
                break
            handles.append(self._handle(hit))
            lines.append(f"[{handles[-1]}] {line}")
        short = f"Passages {', '.join(handles)} (shortened)" if handles else clip(outcome.text, 200)
        return "\n".join(filter(None, [outcome.text, *lines])), short

    def _notes(self, outcome: Outcome) -> str:
        assert outcome.notes
        notes = outcome.notes

        def handles(mark: re.Match[str]) -> str:
            return "".join(f"[{self._handle(_as_hit(*notes.quotes[n - 1]))}]" for n in marked(mark[0]))

        return f"{outcome.text}\n{MARK.sub(handles, notes.text)}"


def _as_hit(place: Place, text: str) -> Hit:
    return Hit(
        Passage(place.record_id, place.record, place.span.source_id, place.span.start, text, place.section or ""), 0
    )


def _queried(outcome: Outcome, tokens: int) -> str:
    assert outcome.queried
    result, offset = outcome.queried, outcome.offset
    assert result.table
    rows = result.executed.output.rows
    table = Table.model_construct(
        columns=result.table.table.columns, rows=rows[offset : offset + _MOST_ROWS], total_rows=len(rows)
    )
    lines = [f"{len(rows):,} row{'' if len(rows) == 1 else 's'}", table_text(table, offset, tokens)]
    if result.coverage:
        lines.append(coverage_text(result.coverage))
    for label, own in (("Unsure", result.unsure), ("Not stated", result.silent if not result.kind.has_rows else [])):
        lines += [f"{label}: {', '.join(quoted(row.name) for row in own[:10])}"] if own else []
    return "\n".join([*lines, *(f"Notice: {clip(text, 400)}" for text in result.notices)])


async def run_call(run: Run, call: ToolCall) -> Outcome:
    """A mistake of the model's comes back as text, so that it can try again."""
    tools = tools_for(run)
    try:
        if call.name not in tools:
            raise InputError(f"There is no such tool. The tools are {', '.join(tools)}.")
        run.budget.take_step()
        return await _run(run, call.name, tools[call.name][0].model_validate(call.arguments))
    except ValidationError as error:
        cause = takes.fault_in(error)
    except (InputError, TooFewTexts, BudgetSpent) as error:
        cause = str(error)
    run.report(clip(call.name, 40), "error", clip(str(call.arguments), 300), clip(cause, 300))
    return Outcome(f"Error: {clip(cause, 1000)}")


async def _run(run: Run, name: str, given: takes.Arguments) -> Outcome:
    match given:
        case takes.Query():
            return Outcome(queried=await run_query(run, given.sql, FIRST_PAGE, quotes_totals=True), offset=given.offset)
        case takes.Search():
            tool, hits = await passages.search(run.corpus, given.query, given.mode, _RERANKED * given.k, given.filter)
            hits = (await run.corpus.searcher.rerank(given.query, [hit.passage for hit in hits]))[: given.k]
            run.report("find", f"metadata and {tool}" if given.filter else tool, given.query, f"{len(hits)} passages")
            return Outcome("" if hits else "No passage matches.", hits=hits)
        case Retrieve():
            own = next(each for each in run.retrievers if f"search_{each}"[:64] == name)
            hits = await run.retrievers[own].search(given.query)
            run.report("find", own, given.query, f"{len(hits)} passages")
            return Outcome("" if hits else "No passage matches.", hits=hits)
        case takes.Open():
            opened = await passages.open_record(run.corpus, given)
            run.report("open", "record", opened.record.name, f"{len(opened.passages):,} passages")
            sections = quoted("; ".join(section.rpartition(" > ")[2] for section in opened.sections), 1000)
            about = f"From passage {given.offset}." + (f" Sections: {sections}" if len(opened.sections) > 1 else "")
            return Outcome(about, hits=[Hit(passage, 0) for passage in opened.passages])
        case takes.Catalog():
            run.report("catalog", "metadata", given.table)
            return Outcome(
                await briefing(
                    run.corpus, given.table, min(_RESULT_TOKENS, run.budget.context_tokens // 6), given.table
                )
            )
    assert isinstance(given, Summarise)
    notes = await summarising.notes_on(run, given.question, given.sql)
    return Outcome(f"Notes on {notes.read:,} of {notes.records:,} records:", notes=notes)
