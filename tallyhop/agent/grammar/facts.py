"""Plan a question that searching answers. A description inside it is looked up first."""

import re

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.ground import Grounded
from tallyhop.agent.grammar.tokens import Words
from tallyhop.agent.plan import Find, Plan
from tallyhop.core.text import STOPWORDS, identifiers
from tallyhop.store.protocol import Mode

_RELATIVES = ("that", "which", "who", "where", "whose")
_DEEPEST = 3


def tool_for(question: str) -> Mode:
    """A quoted phrase or a code is found by its letters; anything else may be a paraphrase too."""
    return "keyword" if identifiers(question) or re.search(r'"[^"]+"|“[^”]+”', question) else "hybrid"


def plan_search(grounded: Grounded, plan: Plan, within: int | None = None, split: bool = True) -> int:
    words = Words(grounded.words.text)
    is_foreign = words.text.endswith(("?", "？")) and STOPWORDS.isdisjoint(token.low for token in words.tokens)
    if is_foreign:
        return plan.add(Find(words.text, within=within))
    if words.find(en.OPEN) or not words.find(
        "|".join(en.WH_WORDS | {"^name", "^give"} | {f"^{a}" for a in en.AUXILIARIES})
    ):
        return plan.add(Find(words.text, tool_for(words.text), "sentences", within))
    if words.low(0) in en.AUXILIARIES and not words.find("or"):
        return plan.add(Find(words.text, tool_for(words.text), "yes_no", within))
    return _chain(words.text, plan, within, _DEEPEST if split and within is None else 0)


def _chain(question: str, plan: Plan, within: int | None, depth: int) -> int:
    words = Words(question)
    if depth and (found := _description(words)):
        at, inner = found
        earlier = _chain(inner, plan, None, depth - 1)
        outer = f"{_literal(question[: words[at.start].start])}{{{earlier}}}{_literal(question[words[at[-1]].end :])}"
        return plan.add(Find(outer, after=(earlier,)))
    return plan.add(Find(question, tool_for(question), within=within))


def _literal(text: str) -> str:
    return re.sub(r"\{(\d+)\}", r"(\1)", text)


def _description(words: Words) -> tuple[range, str] | None:
    """The first noun phrase that stands for an unknown thing, and the question that finds the thing."""
    for i in range(1, len(words)):
        if words.low(i) != "the" or words[i].text != "the":
            continue
        end = next(
            (j for j in range(i + 1, len(words)) if words.low(j) in STOPWORDS or not words[j].is_word), len(words)
        )
        noun = range(i + 1, end)
        if not 0 < len(noun) <= 3 or any(map(words.is_proper, noun)) or end == len(words):
            continue
        stop = _end_of_phrase(words, i)
        outside = [*range(i), *range(stop, len(words))]
        asks_more = any(words[j].is_content or words.low(j) in ("when", "where") for j in outside)
        rest = words.say(range(end + 1, stop))
        if not asks_more or not rest:
            continue
        if words.low(end) in _RELATIVES:
            joint = {"where": "is where ", "whose": "is the one whose "}.get(words.low(end), "")
            return range(i, stop), f"Which {words.say(noun)} {joint}{rest}?"
        if words.low(end) == "of" and any(map(words.is_proper, range(end, stop))) and noun_is_role(words.low(end - 1)):
            return range(i, stop), f"Who is {words.say(range(i, stop))}?"
    return None


def noun_is_role(noun: str) -> bool:
    """English makes most nouns for people from verbs, with a few endings."""
    return noun.endswith(("er", "or", "ist", "ent", "ant")) and noun not in ("number", "order", "colour", "color")


def _end_of_phrase(words: Words, start: int) -> int:
    """After an auxiliary, the question's own verb comes last: "Where was [the ...] born?"."""
    end = len(words)
    if words.low(start - 1) in en.AUXILIARIES:
        while end > start and words.low(end - 1) in STOPWORDS:
            end -= 1
        is_verb = words.low(start - 1) in ("do", "does", "did") or words.low(end - 1).endswith(
            ("ed", "rn", "en", "de", "lt")
        )
        if is_verb and not words.is_proper(end - 1):
            end -= 1
    return end
