"""Let a chat model write from numbered sentences, and keep only what those sentences support."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from tallyhop.core.quantities import find_quantities
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip, identifiers, phrase_key, proper_names, sentences, words
from tallyhop.core.tokens import count_tokens
from tallyhop.finding.steps import Find
from tallyhop.ingest.language import language_of
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply, fitting
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.planning.run import AskRun

MARK = re.compile(r" ?\[(\d+(?:, ?\d+)*)\]")
_REPLY_TOKENS = 300
_MOST_STAGES = 3
_COURTESY_WORDS = 6  # a line this short with no name or figure, such as a greeting, claims nothing


def marked(text: str) -> list[int]:
    return [int(n) for mark in MARK.findall(text) for n in mark.split(",")]


def _line(n: int, row: Row, quote: str) -> str:
    return f"[{n}] ({clip(row.name, 60)}) {' '.join(MARK.sub('', quote).split())}"


def _quoted(result: Result) -> list[Row]:
    """The rows of the first page."""
    return list(takewhile(lambda row: row.places, result.rows))


async def draft(run: AskRun, grounded: Grounded, plan: p.Plan, number: int, result: Result) -> str:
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


async def verified(run: AskRun, question: str, text: str, result: Result) -> Result:
    quotes = await run.view.cut([row.places[-1].span for row in _quoted(result)])
    text, removed = verify_synthesis(
        text, question, [f"{row.name}. {quote}" for row, quote in zip(result.rows, quotes, strict=False)]
    )
    run.report("verify", result=f"{len(removed)} sentences removed")
    return replace(result, text=text, doubts=result.doubts + removed)


async def _write(run: AskRun, caller: Caller, question: str, instructions: str, rows: Sequence[Row]) -> str:
    """Text in which `[n]` is the nth row. Evidence that does not fit is first reduced in parts, citations kept."""
    quotes = await run.view.cut([row.places[-1].span for row in rows])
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
                notes += [sentence for sentence in _claims(note) if marked(sentence)]
            lines = notes
        text = await write(lines, instructions, reply_tokens) if lines else ""
    except (NoReply, BudgetSpent) as error:
        run.warn(f"The model wrote no answer ({str(error).rstrip('.')}), so the sentences are given as they are.")
        return ""
    run.report("write", "model", result=f"{len(_claims(text))} sentences")
    return "" if text.strip(" .").upper() == "NOT STATED" else text


def _claims(text: str) -> list[str]:
    """The sentences of a reply, each with the marks that follow it."""
    text = re.sub(r"([.!?。])((?: ?\[\d+(?:, ?\d+)*\])+)", r"\2\1", text)
    return [line[start:end] for line in text.split("\n") for start, end in sentences(line)]


def _unsupported(claim: str, support: str, question: str, capitals_are_names: bool) -> str | None:
    """A name or figure in the claim that its sources do not have."""
    known = f" {phrase_key(support)} {phrase_key(question)} "
    sourced = find_quantities(support)
    for quantity in find_quantities(claim):
        written = claim[quantity.start : quantity.end]
        agrees = any(
            q.base == quantity.base or (q.amount == quantity.amount and not (q.unit and quantity.unit)) for q in sourced
        )
        is_pronoun = not quantity.unit and written.lower() == "one"
        if (
            not agrees
            and not is_pronoun
            and (quantity.unit or f" {phrase_key(written)} " not in f" {phrase_key(support)} ")
        ):
            return written
    names = [claim[start:end] for start, end in proper_names(claim) if start or " " in claim[start:end]]
    for name in [*(names if capitals_are_names else ()), *(code[0] for code in identifiers(claim))]:
        if any(f" {word}" not in known for word in words(name)[claim.startswith(name) :] if word != "i"):
            return name
    return None


def verify_synthesis(text: str, question: str, support: Sequence[str]) -> tuple[str, list[str]]:
    """The text without the sentences whose citations are missing or do not support their names and figures."""
    lines, removed = [], []
    is_german = language_of(text) == "de"  # every noun has a capital, so only figures and codes can be checked
    for line in text.split("\n"):
        kept = []
        for claim in _claims(line):
            numbers, bare = marked(claim), MARK.sub("", claim).lstrip("-*• ")
            if any(not 0 < n <= len(support) for n in numbers):
                removed.append("it cited a source that does not exist")
            elif missing := _unsupported(bare, " ".join(support[n - 1] for n in numbers), question, not is_german):
                removed.append(f'its citation does not support "{missing}"' if numbers else "it had no citation")
            elif not numbers and (len(bare.split()) > _COURTESY_WORDS or not bare.endswith((",", ":", "!"))):
                removed.append("it had no citation")
            else:
                kept.append(claim)
        if kept or not line.strip():
            lines.append(" ".join(kept))
    verified = "\n".join(lines).strip()
    return (verified if marked(verified) else ""), [
        f"A sentence that the model wrote was removed: {why}." for why in removed
    ]
