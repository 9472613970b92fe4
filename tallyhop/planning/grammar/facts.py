"""Plan a question that searching answers: as one search, a chain of them, or two chains side by side."""

import re

from tallyhop.core import english as en
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS, identifiers, sentences
from tallyhop.finding.steps import Compare, Find, Want
from tallyhop.finding.syntax.clauses import clauses_in
from tallyhop.finding.syntax.comparisons import comparison_in
from tallyhop.finding.syntax.descriptions import innermost
from tallyhop.finding.syntax.parts import Masked, Parts
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.store.protocol import Mode

_DEEPEST = 4
_WH = "what|which|who|whom|where|how"
_ASKS = "|".join(sorted(en.WH_WORDS | {"^name", "^give"} | {f"^{verb}" for verb in en.AUXILIARIES}))


def tool_for(question: str) -> Mode:
    """A quoted phrase or a code is found by its letters; anything else may be a paraphrase too."""
    return "keyword" if identifiers(question) or re.search(r'"[^"]+"|“[^”]+”', question) else "hybrid"


def masked(grounded: Grounded) -> Masked:
    words = grounded.words
    known = [name.at for name in grounded.names if any(map(words.is_proper, name.at))]
    return Masked(words.text, [(words[at.start].start, words[at[-1]].end) for at in known])


def want_of(text: str) -> Want:
    words = Words(text)
    if text.endswith(("?", "？")) and STOPWORDS.isdisjoint(token.low for token in words.tokens):
        return "fact"  # in another language
    last = Words(text[sentences(text)[-1][0] :])
    opens_late = words.find(f", (?:{'|'.join(en.AUXILIARIES)}) (?:the|there|it|they)") and not words.find(_WH)
    is_yes_no = (last.low(0) in en.AUXILIARIES and not last.find("(?:in|of|on|by) (?:which|what)")) or opens_late
    if is_yes_no:
        return "fact" if words.find("or") and not clauses_in(text) else "yes_no"
    return (
        "sentences"
        if (words.find(en.OPEN) and not words.find("(?:in|on) (?:which|what)"))
        or not (words.find(_ASKS) or text.endswith("?"))
        else "fact"
    )


def plan_search(grounded: Grounded, plan: PlanBuilder, within: int | None = None) -> int:
    text = grounded.words.text
    want = want_of(text)
    if within is not None:
        return plan.add(Find(text, tool_for(text), want, within))
    question = masked(grounded)
    clauses = tuple(clauses_in(text))
    if not clauses and (comparison_in(question.parts) or innermost(question.parts)):
        return _chain(question, question.parts, plan, want, may_compare=True)
    return plan.add(Find(text, tool_for(text), want, widen=want == "fact", clauses=clauses))


def _chain(question: Masked, parts: Parts, plan: PlanBuilder, want: Want, may_compare: bool = False) -> int:
    """Look each description up, from the inside out, and put its answer in its place.

    Once two names or answers stand side by side in a comparison, each gets a chain of its own.
    """

    def add(parts: Parts, want: Want) -> int:
        text, after = question.question(parts), tuple(int(part[1:-1]) for part in parts if part[0] == "{")
        return plan.add(Find(text, "hybrid" if after else tool_for(text), want, after=after))

    for depth in range(_DEEPEST):
        found = innermost(parts) if depth < _DEEPEST - 1 else None
        if may_compare and not (depth and found) and (compared := comparison_in(parts)):
            want = "yes_no" if compared.op in ("all", "likeliest") else "fact"
            sides = [(question.say([name]), _chain(question, own, plan, want)) for name, own in compared.sides]
            return plan.add(Compare(compared.op, tuple(sides)))
        if not found:
            break
        parts = [*parts[: found.start], f"{{{add(found.question, 'name')}}}", *parts[found.end :]]
    return add(parts, want)
