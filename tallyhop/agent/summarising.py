"""A written account of many records: notes on a few at a time, then notes on the notes, each with its quotes."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tallyhop.agent.claims import MARK, claims_in, marked, verify_synthesis
from tallyhop.core.errors import InputError
from tallyhop.core.results import Place
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply, fitting
from tallyhop.query.engine import execute
from tallyhop.reading.scan import with_sentences
from tallyhop.run import Run

_PART_TOKENS = 4000  # more at once, and a model passes over records
_NOTE_TOKENS = 700
_MOST_STAGES = 4
_MOST_RECORDS = 20_000
_EACH = "Note what each record says on the question, in one short sentence that names it."
_TOGETHER = "Merge these notes. Keep each different point, with the records' names and all its numbers in brackets."


@dataclass(frozen=True, slots=True)
class Notes:
    text: str
    """`[n]` in it is the nth quote."""
    quotes: Sequence[tuple[Place, str]]
    records: int
    read: int


async def notes_on(run: Run, question: str, sql: str) -> Notes:
    caller = run.caller
    assert caller
    executed = await execute(run, sql)
    numbers = sorted({number for own in executed.output.lineage for number in own})
    if len(numbers) > _MOST_RECORDS:
        raise InputError(
            f"The query lists {len(numbers):,} records, and the limit is {_MOST_RECORDS:,}. Narrow it, or use theme()."
        )
    executed.frames.fetch(numbers)
    records = list({record.id: record for record in map(executed.frames.record, numbers)}.values())
    quotes = [(each.place, each.text) for _, own in await with_sentences(run.corpus.view, records) for each in own]
    lines = [
        f"[{n}] ({clip(place.record, 60)}) {' '.join(MARK.sub('', text).split())}"
        for n, (place, text) in enumerate(quotes, 1)
    ]
    reply_tokens = min(_NOTE_TOKENS, run.budget.context_tokens // 5)
    room = min(_PART_TOKENS, caller.room("write", reply_tokens) - count_tokens(question + _TOGETHER) - 20)
    unread: set[str] = set()
    for stage in range(_MOST_STAGES):
        parts = _parts(lines, room)
        written = await asyncio.gather(
            *(_note(caller, question, part, _TOGETHER if stage else _EACH, reply_tokens) for part in parts)
        )
        failed = [line for part, note in zip(parts, written, strict=True) if note is None for line in part]
        lines = [claim for note in written for claim in claims_in(note or "") if marked(claim)]
        if not stage:
            unread = {quotes[marked(line)[0] - 1][0].record_id for line in failed}
        lines += failed if stage else []
        if failed or count_tokens("\n".join(lines)) <= min(room, run.budget.context_tokens // 4):
            break
    text, _ = verify_synthesis("\n".join(lines), question, [f"{place.record}. {quote}" for place, quote in quotes])
    run.report("summarise", "model", question, f"{len(records) - len(unread):,} of {len(records):,} records")
    return Notes(text, quotes, len(records), len(records) - len(unread))


def _parts(lines: Sequence[str], tokens: int) -> list[list[str]]:
    parts, at = [], 0
    while at < len(lines):
        parts.append(fitting(lines[at : at + tokens], tokens))
        at += len(parts[-1])
    return parts


async def _note(caller: Caller, question: str, lines: Sequence[str], told: str, tokens: int) -> str | None:
    """None if the part was not read whole."""
    shown: list[str] = []

    def fill(room: int) -> Mapping[str, str]:
        shown[:] = fitting(lines, room - count_tokens(question + told))
        return {"sentences": "\n".join(shown), "question": question, "instructions": told}

    try:
        reply = await caller.reply("write", fill, tokens)
    except (NoReply, BudgetSpent):
        return None
    return reply.text if len(shown) == len(lines) and not reply.cut_off else None
