"""A chat model that cannot call tools writes a query of its own, as one more reading of a doubtful question."""

import re
from dataclasses import dataclass

from tallyhop.answering.composing import absence
from tallyhop.answering.deriving import FIRST_PAGE, Queried
from tallyhop.answering.running import run_query
from tallyhop.core.errors import InputError
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply
from tallyhop.planning.ranked.scoring import Ranking
from tallyhop.planning.sketch import sketch
from tallyhop.run import Run

_REPLY_TOKENS = 160
_FORM = "Reply with the SELECT alone, on one line."
_SELECT = re.compile(r"(?is)\b(?:WITH \w+ AS|SELECT)\b.*?(?=;|```|\n\n|\Z)")
_QUOTED = re.compile(r"`([^`\n]+)`")  # as in MySQL
_READS = re.compile(r"(?i)\b(?:holds|read|about|theme) *\(")


@dataclass(frozen=True, slots=True)
class Draft:
    sql: str
    result: Queried


async def drafted(run: Run, caller: Caller, ranking: Ranking) -> Draft | None:
    """The model may mend a refused query once. One that finds nothing is no reading."""
    question = ranking.proposal.linked.words.text
    given = {"catalog": sketch(ranking), "question": question}
    for _ in range(2):
        try:
            reply = await caller.reply("sql", lambda room: given, _REPLY_TOKENS, form=_FORM)
        except (NoReply, BudgetSpent):
            return None
        if not (found := _SELECT.search(reply.text)) or _READS.search(sql := _QUOTED.sub(r'"\1"', found[0].strip())):
            return None
        try:
            result = await run_query(run.aside(), sql, FIRST_PAGE, quotes_totals=False)
        except InputError as error:
            given["question"] = f"{question}\n\nThis was refused: {sql}\n{error}"
        else:
            return None if absence(result) else Draft(sql, result)
    return None
