"""Let a chat model write from numbered sentences, where the built-in planner planned."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from tallyhop.agent.claims import MARK, claims_in, marked, verify_synthesis
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens
from tallyhop.finding.steps import Find
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply, fitting
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.run import Run

_REPLY_TOKENS = 300
_MOST_STAGES = 3


def _line(n: int, row: Row, quote: str) -> str:
    return f"[{n}] ({clip(row.name, 60)}) {' '.join(MARK.sub('', quote).split())}"


def _quoted(result: Result) -> list[Row]:
    """The rows of the first page."""
    return list(takewhile(lambda row: row.places, result.rows))


async def draft(run: Run, grounded: Grounded, plan: p.Plan, number: int, result: Result) -> str:
    """The model writes for open questions and open comparisons, and wherever a form or tone was asked for."""
    step, caller = plan.steps[number], run.caller
    instructions = f"{run.settings.instructions} {grounded.instructions}".strip()
    is_open = isinstance(step, Find) and (
        step.want == "sentences" or bool(run.settings.instructions or re.search("(?i)draft|write", instructions))
    )
    is_comparison = isinstance(step, p.Compute) and step.op == "compare" and caller and not caller.is_small
    if not caller or not result.rows or not (is_open or is_comparison):
        return ""
    return await _write(run, caller, grounded.words.text, instructions, _quoted(result))


async def verified(run: Run, question: str, text: str, result: Result) -> Result:
    quotes = await run.corpus.view.cut([row.places[-1].span for row in _quoted(result)])
    text, removed = verify_synthesis(
        text, question, [f"{row.name}. {quote}" for row, quote in zip(result.rows, quotes, strict=False)]
    )
    run.report("verify", result=f"{len(removed)} sentences removed")
    return replace(result, text=text, doubts=result.doubts + removed)


async def _write(run: Run, caller: Caller, question: str, instructions: str, rows: Sequence[Row]) -> str:
    """Text in which `[n]` is the nth row. Evidence that does not fit is first reduced in parts, citations kept."""
    quotes = await run.corpus.view.cut([row.places[-1].span for row in rows])
    lines = [_line(n, row, quote) for n, (row, quote) in enumerate(zip(rows, quotes, strict=True), 1)]
    lines = lines[:8] if caller.is_small and len({row.record_id for row in rows}) < len(rows) else lines
    reply_tokens = min(_REPLY_TOKENS, run.budget.context_tokens // 5)

    async def write(evidence: Sequence[str], told: str, tokens: int) -> str:
        def fill(room: int) -> Mapping[str, str]:
            kept = fitting(evidence, room - count_tokens(question + told))
            return {"sentences": "\n".join(kept), "question": question, "instructions": told}

        return (await caller.reply("write", fill, tokens)).text

    try:
        for _ in range(_MOST_STAGES):
            room = caller.room("write", reply_tokens) - count_tokens(question + instructions) - 20
            if len(fitting(lines, room)) == len(lines):
                break
            notes: list[str] = []
            while lines:
                part = fitting(lines, room)
                lines = lines[len(part) :]
                note = await write(part, "Note only what bears on the question.", reply_tokens // 2)
                notes += [sentence for sentence in claims_in(note) if marked(sentence)]
            lines = notes
        text = await write(lines, instructions, reply_tokens) if lines else ""
    except (NoReply, BudgetSpent) as error:
        run.warn(f"The model wrote no answer ({str(error).rstrip('.')}), so the sentences are given as they are.")
        return ""
    run.report("write", "model", result=f"{len(claims_in(text))} sentences")
    return "" if text.strip(" .").upper() == "NOT STATED" else text
