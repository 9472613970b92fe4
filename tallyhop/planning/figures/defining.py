"""Let a chat model say which line items a question means. Its reply is parsed as a user's formula would be."""

from collections.abc import Mapping, Sequence

from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import STRING, Caller, NoReply, fitting, object_schema
from tallyhop.planning.run import AskRun
from tallyhop.reading.shelf import Opened

_MOST_LABELS = {True: 16, False: 120}  # by whether the model is small: it reads about 20 tokens a second
_REPLY_TOKENS = 60
_LONGEST_LABEL = 70


async def by_model(run: AskRun, caller: Caller, question: str, opened: Sequence[Opened]) -> str:
    """A formula over the statements' labels, or "" if the model knows none."""
    lines = [line for each in opened for line in each.lines if len(line.label) <= _LONGEST_LABEL]
    labels = list(dict.fromkeys(line.label for line in [line for line in lines if line.table.statement] or lines))
    nearness = dict(zip(labels, await run.searcher.similarity(question, labels), strict=True))
    nearest = sorted(labels, key=lambda label: -nearness[label])[: _MOST_LABELS[caller.is_small]]
    if not nearest:
        return ""

    def fill(room: int) -> Mapping[str, str]:
        return {"question": question, "labels": "\n".join(fitting(nearest, room - count_tokens(question)))}

    try:
        reply = await caller.json("formula", fill, _REPLY_TOKENS, object_schema(formula=STRING))
    except (NoReply, BudgetSpent):
        return ""
    formula = clip(str(reply.get("formula") or ""), 300).replace("@", " ").replace("§", " ")
    run.report("plan", "model", question, formula or "no formula")
    return "" if formula.lower() == "none" else formula
