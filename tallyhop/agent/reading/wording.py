"""How a sentence relates to what is asked, judged by its words alone."""

import re
from collections.abc import Sequence

from tallyhop.agent.grammar import english as en
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.text import stem, words
from tallyhop.core.units import CURRENCIES
from tallyhop.tools.scan import Ask

_CLAUSE_BREAK = re.compile(r"[;:]|,? (?:but|while|whereas|although|though|so|because|which|and (?=the |its |an? ))|, and | [-–—] ")
_SAME_START = 6  # letters; "warranted" and "warranty" are one word for a reader, if not for a stemmer


def key_of(word: str) -> str:
    return stem(word)[:_SAME_START]


def keys_in(text: str) -> set[str]:
    return {key_of(word) for word in words(text)}


def topic_keys(ask: Ask) -> set[str]:
    """The words of a topic that a sentence about it would share."""
    every = words(ask.topic)
    return {key_of(word) for word in [w for w in every if w not in en.LIGHT and stem(w) != stem(ask.noun)] or every}


def overlap(keys: set[str], text: str) -> float:
    return len(keys & keys_in(text)) / len(keys) if keys else 0


def clause_at(text: str, at: int) -> tuple[int, int]:
    breaks = list(_CLAUSE_BREAK.finditer(text))
    start = max((m.end() for m in breaks if m.end() <= at), default=0)
    return start, min((m.start() for m in breaks if m.start() > at), default=len(text))


def is_denied(text: str, keys: set[str]) -> bool:
    """Whether a negation stands before the topic's words in their clause."""
    places = [m.start() for m in re.finditer(r"\w+", text) if key_of(m[0].lower()) in keys]
    if not places:
        return False
    start, _ = clause_at(text, places[-1])
    return bool(re.search(en.DENIAL, text[max(start, places[0] - 60) : places[-1]], re.IGNORECASE))


def quantities_in(text: str, dimensions: Sequence[str]) -> list[Quantity]:
    """Those that could be the value: of a wanted dimension, and not a rank."""
    found = [quantity for quantity in find_quantities(text) if not quantity.ordinal]
    if not dimensions:
        return [q for q in found if q.unit or text[q.start : q.end].lower() != "one"]
    return [q for q in found if q.dimension in dimensions or (q.unit in CURRENCIES and en.MONEY in dimensions)]


def question_for(ask: Ask) -> str:
    """The ask as a question to one record."""
    if ask.question:
        return ask.question
    topic = ask.topic
    first = topic.partition(" ")[0].lower()
    if ask.want == "claim":
        return f"Is this true: {statement_for(ask)}"
    if first in en.AUXILIARIES or first in en.LIGHT - en.STOPWORDS or topic.endswith(" every"):  # a predicate
        unit = f" {ask.unit}s" if ask.unit.isalpha() else ""
        return f"The {ask.noun} {topic} how {'many' + unit if unit else 'much'}?"
    return f"What is the {topic}?"


def statement_for(ask: Ask) -> str:
    topic = re.sub(r"^(?:are|were|have)\b", lambda m: {"are": "is", "were": "was", "have": "has"}[m[0]], ask.topic)
    has_subject = any(word in en.AUXILIARIES for word in words(topic)[1:3]) and words(topic)[0] not in en.AUXILIARIES
    return f"{topic[:1].upper()}{topic[1:]}." if has_subject else f"This {ask.noun} {topic}."
