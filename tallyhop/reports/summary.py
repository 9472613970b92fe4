"""The few sentences with which a chat model opens a report. Code drops any whose figures its findings do not have."""

import re
from collections.abc import Sequence

from tallyhop.agent.claims import MARK, claims_in, marked
from tallyhop.core.tokens import truncate
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply
from tallyhop.reports.document import Cell, Paragraph, clean

_REPLY_TOKENS = 300
_TASK = "Sum up these findings of the report {title!r} in three or four sentences. Copy each figure as it is written."


def _figures(text: str) -> set[float]:
    return {float(each.replace(",", "")) for each in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


async def opening_of(caller: Caller, title: str, findings: Sequence[Cell], instructions: str) -> list[Paragraph]:
    lines = "\n".join(f"[{n}] {each.text}" for n, each in enumerate(findings, 1))

    def given(room: int) -> dict[str, str]:
        task = _TASK.format(title=title)
        return {"sentences": truncate(lines, max(room - 200, 1)), "question": task, "instructions": instructions}

    try:
        text = (await caller.reply("write", given, _REPLY_TOKENS)).text if findings else ""
    except (NoReply, BudgetSpent):
        return []
    kept = []
    for sentence in claims_in(text):
        cited, said = [findings[n - 1] for n in marked(sentence) if 0 < n <= len(findings)], MARK.sub("", sentence)
        if cited and _figures(said) <= _figures(" ".join([title, *(each.text for each in cited)])):
            kept.append(Cell(f" {clean(said)}", tuple(n for each in cited for n in each.refs)))
    return [Paragraph(kept)] if kept else []
