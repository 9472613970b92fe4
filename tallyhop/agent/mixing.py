"""`--strategy token`: one search, an answer mixed from its best passages, and a citation for each stretch of it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tallyhop.agent.claims import MARK
from tallyhop.agent.support import quote_in
from tallyhop.agent.synthesis import verified
from tallyhop.core import filters as f
from tallyhop.core.data import Hit
from tallyhop.core.english import LIGHT
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens, truncate
from tallyhop.finding.gather import gather
from tallyhop.finding.steps import Find, Want
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import NoReply
from tallyhop.models.mixture import END, SLOTS, Choice
from tallyhop.planning.grammar.planner import SECOND_QUESTION
from tallyhop.run import Run

_REPLY_TOKENS = 80
_LEAST_PRIOR = 0.02  # a passage with less cannot change a token, and would cost as much as any other
_TELLING = 2  # times; a word says where it came from if one passage makes it so much likelier than another does
_LONGEST_VALUE = 8  # words; a longer answer is a sentence
_FACT = "Reply with the answer alone, in at most five words. Write no sentence."
_FORMS = {"yes_no": "Reply with yes or no alone.", "sentences": "Reply in one short sentence."}
UNCHECKED = "The answer was mixed from single passages, and only its names and figures were checked against the quotes."


@dataclass(frozen=True, slots=True)
class Stretch:
    text: str
    passage: int


def priors_of(hits: Sequence[Hit]) -> list[float]:
    """Each passage's chance of being relevant, by the reranker's log-odds, as a share of them all."""
    chances = [1 / (1 + math.exp(-hit.score)) for hit in hits]
    return [chance / sum(chances) for chance in chances]


def stretches_of(choices: Sequence[Choice]) -> list[Stretch]:
    """Each word goes to the passage with the highest posterior.

    "The", or a word that all the passages would write, says nothing of its source, so it joins the next that does.
    """
    words: list[list[Choice]] = []
    for choice in (each for each in choices if each.token is not END):
        if not words or choice.token.piece[:1].isspace():
            words.append([])
        words[-1].append(choice)
    stretches: list[Stretch] = []
    waiting = ""
    for at, word in enumerate(words, 1):
        text = b"".join(choice.token.piece for choice in word).decode(errors="ignore")
        waiting += text
        telling = [choice for choice in word if max(choice.likelihoods) > _TELLING * min(choice.likelihoods)]
        telling = [] if text.strip().lower() in LIGHT else telling
        is_last = at == len(words) or waiting.endswith((".", "!", "?", "。"))
        if not (telling or is_last):
            continue
        shares = [sum(column) for column in zip(*(choice.posterior for choice in telling or word), strict=True)]
        passage = shares.index(max(shares)) if telling or not stretches else stretches[-1].passage
        if stretches and stretches[-1].passage == passage and not stretches[-1].text.endswith((".", "!", "?", "。")):
            waiting = stretches.pop().text + waiting
        stretches.append(Stretch(waiting, passage))
        waiting = ""
    return stretches


def _fill(question: str, told: str, hit: Hit, room: int) -> Mapping[str, str]:
    passage = truncate(hit.passage.titled, max(room - count_tokens(question + told), 0))
    return {"passage": passage, "question": question, "instructions": told}


async def mixed(run: Run, question: str, want: Want) -> Result:
    assert run.caller
    told = run.settings.instructions or _FORMS.get("sentences" if SECOND_QUESTION.search(question) else want, _FACT)
    gathered = await gather(run, Find(question), question, f.EVERYTHING, ())
    run.report("find", gathered.tool, question, f"{len(gathered.hits)} passages")
    if not gathered.hits:
        return Result(failure="No passage was found.")
    best = gathered.hits[:SLOTS]
    hits = [hit for hit, prior in zip(best, priors_of(best), strict=True) if prior >= _LEAST_PRIOR]
    fills: list[Callable[[int], Mapping[str, str]]] = [partial(_fill, question, told, hit) for hit in hits]
    try:
        choices = await run.caller.mixture("token", fills, priors_of(hits), _REPLY_TOKENS)
    except (NoReply, BudgetSpent) as error:
        return Result(failure=f"The model wrote no answer ({str(error).rstrip('.')}).", evidence=gathered.hits)
    stretches = [replace(each, text=MARK.sub("", each.text)) for each in stretches_of(choices)]
    whole = "".join(each.text for each in stretches).strip()
    run.report("write", "mixture", result=f"{len(choices)} tokens from {len(hits)} passages: {clip(whole, 80)}")
    result = Result([_row(hits[each.passage], each.text, question) for each in stretches], evidence=gathered.hits)
    text = "".join(
        re.sub(r"[.!?。,;]*\s*\Z", rf" [{n}]\g<0>", each.text, count=1) for n, each in enumerate(stretches, 1)
    )
    result = await verified(run, question, text.strip(), result)
    if not result.text:
        nearest = [_row(hit, "", question) for hit in hits]
        return replace(result, rows=nearest, doubts=result.doubts or ["The model wrote no answer."])
    is_short = len(whole.split()) <= _LONGEST_VALUE and not result.doubts
    cut_off = [] if choices[-1].token is END else ["The answer was cut short."]
    return replace(result, value=_value(whole) if is_short else None, doubts=[UNCHECKED, *cut_off, *result.doubts])


def _row(hit: Hit, text: str, question: str) -> Row:
    said = text.strip(" .,;")
    place, passage = quote_in(hit, f"{said} {question}", said), hit.passage
    quote = passage.text[place.span.start - passage.start : place.span.end - passage.start]
    return Row(passage.record, passage.record_id, (place,), quote)


def _value(text: str) -> str | bool:
    said = text.rstrip(".")
    return {"yes": True, "no": False}.get(said.lower(), said)
