"""A chat model that cannot call tools writes a query of its own, as one more reading of a doubtful question."""

import re

from tallyhop.answering.composing import absence
from tallyhop.answering.deriving import Queried, tried
from tallyhop.core.errors import InputError
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import NoReply
from tallyhop.planning.run import AskRun
from tallyhop.query.engine import execute
from tallyhop.tools.briefing import briefing

_CATALOG_TOKENS, _REPLY_TOKENS = 900, 200
_FORM = "Reply with the SELECT alone."
_SELECT = re.compile(r"(?is)\b(?:WITH \w+ AS|SELECT)\b.*?(?=;|```|\Z)")
_READS = re.compile(r"(?i)\b(?:holds|read|about|theme) *\(")


async def drafted(run: AskRun, question: str) -> tuple[str, Queried] | None:
    """The model may mend a refused query once. One that finds nothing is no reading."""
    if run.caller is None:
        return None
    given = {"catalog": await briefing(run, question, _CATALOG_TOKENS), "question": question}
    for _ in range(2):
        try:
            reply = await run.caller.reply("sql", lambda room: given, _REPLY_TOKENS, form=_FORM)
        except (NoReply, BudgetSpent):
            return None
        if not (found := _SELECT.search(reply.text)) or _READS.search(sql := found[0].strip()):
            return None
        try:
            await execute(run.aside(), sql)
        except InputError as error:
            given["question"] = f"{question}\n\nThis was refused: {sql}\n{error}"
            continue
        result = await tried(run, sql)
        return (sql, result) if result and not absence(result) else None
    return None
