"""How a sentence relates to what is asked, judged by its words alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.text import identifiers, is_plural, proper_names, stem, words
from tallyhop.core.units import CURRENCIES, TIME, from_base
from tallyhop.reading.scan import Ask, phrase_pattern

Keys: TypeAlias = dict[str, float]
_CLAUSE_BREAK = re.compile(
    r"[;:]|,? (?:but|while|whereas|although|though|so|because|which|and (?=the |its |an? ))|, and | [-–—] "
)
_TIME_OF_DAY = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?![\d:]| ?[ap]\.?m\b)")
_OFFSET = re.compile(r" (?:(?P<less>short of|shy of|less than)|more than) ", re.IGNORECASE)
_POUNDS = re.compile(r"\bpounds?$", re.IGNORECASE)
_PRONOUN = re.compile(r"one\b(?!-(?!off)\w| hundred| thousand| million)", re.IGNORECASE)
_SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}
_YES_NO = re.compile(
    rf"(?P<verb>{'|'.join(sorted(en.AUXILIARIES))}) "
    rf"(?P<subject>(?:(?:the|this|an?|any|either|its) )?\S+) (?P<rest>.+)\?",
    re.IGNORECASE,
)
_SAME_START = 5  # letters; "weighs" and "weight" are one word for a reader, if not for a stemmer


def key_of(word: str) -> str:
    return stem(word)[:_SAME_START]


def keys_in(text: str) -> set[str]:
    return {key_of(word) for word in words(text)}


def topic_keys(ask: Ask) -> Keys:
    """The words of a topic that a sentence about it would share, with their weights.

    In the name of a value the last word is the general one: "gear change" and "tyre change" differ in the first.
    """
    if ask.usage.weights:
        return dict(ask.usage.weights)
    every = [
        word for word in words(ask.topic) if not re.fullmatch(en.REGULAR, word) and word not in en.MEASURES
    ] or words(ask.topic)
    said = [w for w in every if w not in en.LIGHT and w not in en.EMPHATIC and stem(w) != stem(ask.noun)]
    keys = [key_of(word) for word in said or every]
    return {key: 0.5 if key == keys[-1] and ask.want == "quantity" else 1.0 for key in keys}


def overlap(keys: Keys, text: str) -> float:
    return sum(keys[key] for key in keys.keys() & keys_in(text)) / sum(keys.values()) if keys else 0


def clause_at(text: str, at: int) -> tuple[int, int]:
    breaks = list(_CLAUSE_BREAK.finditer(text))
    start = max((m.end() for m in breaks if m.end() <= at), default=0)
    return start, min((m.start() for m in breaks if m.start() > at), default=len(text))


def is_denied(text: str, keys: Keys) -> bool:
    """Whether a negation stands before the topic's words, where they first occur, in their clause."""
    firsts = {key_of(m[0].lower()): m.start() for m in reversed(list(re.finditer(r"\w+", text)))}
    places = sorted(at for key, at in firsts.items() if key in keys)
    if not places:
        return False
    text = re.sub(r", (?:and|but) not [^,]*,", lambda aside: " " * len(aside[0]), text)  # an aside denies only itself
    start, _ = clause_at(text, places[-1])
    return bool(re.search(en.DENIAL, text[max(start, places[0] - 60) : places[-1]], re.IGNORECASE))


def elapsed_in(text: str, before: str = "") -> list[Quantity]:
    """The time between two times of day, of which the first may end the sentence before. Code works it out."""
    own = list(_TIME_OF_DAY.finditer(text))
    times = [*list(_TIME_OF_DAY.finditer(before))[-1:], *own] if len(own) == 1 else own
    if len(times) != 2:
        return []
    first, second = (int(time[1]) * 60 + int(time[2]) for time in times)
    return [Quantity((second - first) % (24 * 60), "minute", own[0].start(), own[-1].end())]


def _with_offsets(text: str, quantities: Sequence[Quantity]) -> list[Quantity]:
    """ "Ten metres short of a kilometre" is one quantity, and neither of its parts is a value."""
    joined: list[Quantity] = []
    for whole in quantities:
        part = joined[-1] if joined else whole
        offset = _OFFSET.fullmatch(text, part.end, whole.start)
        if offset and part.unit and part.dimension == whole.dimension and 0 < 2 * part.base < whole.base:
            amount = from_base(whole.base + (-part.base if offset["less"] else part.base), part.unit)
            joined[-1] = Quantity(round(amount, 9), part.unit, part.start, whole.end)
        else:
            joined.append(whole)
    return joined


def multiple_in(text: str, before: str) -> list[Quantity]:
    """ "At every third visit", after a sentence that gives the one interval between visits."""
    match = re.search(r"\bevery (other|second|third|fourth)\b(?= \w)", text, re.IGNORECASE)
    intervals = [q for q in find_quantities(before) if q.unit and before[: q.start].lower().endswith("every ")]
    if not match or len(intervals) != 1:
        return []
    times = {"third": 3, "fourth": 4}.get(match[1].lower(), 2)
    return [Quantity(times * intervals[0].amount, intervals[0].unit, *match.span())]


def quantities_in(text: str, dimensions: Sequence[str], before: str = "") -> list[Quantity]:
    """Those that could be the value: of a wanted dimension, and not a rank."""
    found = _with_offsets(text, [quantity for quantity in find_quantities(text) if not quantity.ordinal])
    for i, quantity in enumerate(found[1:], 1):  # in "every 5 days for one and every 10 for the other", both are days
        if not quantity.unit and re.search(r"\b(?:every|each)(?: further| other)? $", text[: quantity.start]):
            found[i] = replace(quantity, unit=found[i - 1].unit)
    if {en.MONEY, "GBP"} & set(dimensions):
        found = [replace(q, unit="GBP") if _POUNDS.search(text[q.start : q.end]) else q for q in found]
    found += elapsed_in(text, before) + multiple_in(text, before)
    if not dimensions:
        return [q for q in found if q.unit or not _PRONOUN.match(text, q.start)]
    return [q for q in found if q.dimension in dimensions or (q.unit in CURRENCIES and en.MONEY in dimensions)]


def lacks_a_name(ask: Ask, texts: Sequence[str]) -> bool:
    """A claim about a code or a one-word name cannot hold of a text that never has it."""
    names = [match[0] for match in identifiers(ask.topic)]
    names += [
        name for a, b in proper_names(f"x {ask.topic}") if (name := f"x {ask.topic}"[a:b]).istitle() and name.isalpha()
    ]
    return any(
        not any(
            phrase_pattern(name).search(text) or (key_of(name.lower())[:4] in text.lower() and name.isalpha())
            for text in texts
        )
        for name in names
    )


def names_only(ask: Ask) -> list[str]:
    """The codes in a claim such as "uses X-12", which says nothing but that the record has them."""
    codes = [match[0] for match in identifiers(ask.topic)]
    rest = words(re.sub("|".join(map(re.escape, codes)), " ", ask.topic)) if codes else []
    return codes if all(word in en.LIGHT for word in rest) else []


def counts_things(ask: Ask) -> bool:
    """Whether the value is a number of things, such as "rooms", and so has no unit."""
    last = ask.topic.rpartition(" ")[2].lower()
    return ask.want == "quantity" and not any(ask.dimensions) and is_plural(last) and not re.search(en.OF_MONEY, last)


def question_for(ask: Ask) -> str:
    """The ask as a question to one record."""
    if ask.question:
        return ask.question
    if ask.is_sentence:
        return f"Is this true of this {ask.noun}? {ask.topic}"
    parts = _in_singular(ask.topic).split()
    if ask.want == "claim":
        aux = next(
            (i for i, word in enumerate(parts[:4]) if word in ("is", "was", "were", "are", "can", "will", "must")), None
        )
        if aux is None:
            return f"Is it true that this {ask.noun} {' '.join(parts)}?"
        return " ".join([parts[aux].capitalize(), *(parts[:aux] or ["this", ask.noun]), *parts[aux + 1 :]]) + "?"
    is_repeated = parts[-1:] == ["every"] or "between" in parts or parts[-1:] == ["interval"]
    if ask.dimensions[:1] == (TIME,) and parts[:1] in (["take"], ["last"], ["lasted"], ["took"]):
        return f"How long does it {' '.join(parts)}?"
    while parts[1:] and parts[-1] in en.PREPOSITIONS | {"every"}:
        parts.pop()
    is_repeated = is_repeated or bool(re.search(en.REGULAR, ask.topic) and ask.dimensions[:1] == (TIME,))
    while parts[1:] and (parts[0].lower() in en.LIGHT or parts[0] == ask.noun or re.fullmatch(en.REGULAR, parts[0])):
        parts.pop(0)
    if is_repeated:
        return f"How often is the {' '.join(parts).rpartition('between ')[2].removesuffix(' interval')} due?"
    if counts_things(ask) and len(parts) < 3:
        return f"How many {' '.join(parts)} are there?"
    if (
        ask.want == "quantity"
        and ask.dimensions[:1] == (TIME,)
        and (parts == ["duration"] or (len(parts) == 1 and parts[0].endswith(("ed", "time"))))
    ):
        return f"How long did this {ask.noun} last?"
    return f"What is the {' '.join(parts) or ask.topic}{f' of this {ask.noun}' * (len(parts) < 3)}?"


def _in_singular(topic: str) -> str:
    topic = re.sub(r"^(?:are|were|have|do)\b", lambda verb: _SINGULAR[verb[0]], topic)
    return re.sub(r"\btheir\b", "its", topic)


def statement_for(ask: Ask) -> str:
    """The claim as a sentence about one record, which is what the judge was trained on."""
    if asked := _YES_NO.fullmatch(ask.topic):
        verb = "" if asked["verb"].lower() in ("does", "do", "did") else f" {asked['verb'].lower()}"
        return f"{asked['subject'].capitalize()}{verb} {asked['rest']}."
    if ask.is_sentence:
        return f"{ask.topic.rstrip('.')}."
    topic = _in_singular(ask.topic)
    if reported := re.fullmatch(r"(?:say|state)s? that (.+)", topic):
        return f"{reported[1][0].upper()}{reported[1][1:]}."
    if told := re.fullmatch(r"(?:report|describe|mention)s? (an? .+)", topic) or re.fullmatch(r"(an? \S+)", topic):
        return f"There is {told[1]}."
    has_subject = any(word in en.AUXILIARIES for word in words(topic)[1:3]) and words(topic)[0] not in en.AUXILIARIES
    return f"{topic[:1].upper()}{topic[1:]}." if has_subject else f"This {ask.noun} {topic}."
