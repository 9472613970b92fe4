"""Turn the words that no field accounts for into a claim to test, or a quantity to read."""

import re

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural
from tallyhop.planning.grammar.bounds import Bound
from tallyhop.planning.grammar.connectives import Part
from tallyhop.planning.grammar.parse import Scanner
from tallyhop.planning.plan import Negated, Reads
from tallyhop.reading.scan import Ask

_KEPT_LAST = {"every", "down", "up", "out", "off"}  # "turned down" is not "turned"
_VOWEL = re.compile(r"(?!one\b|uni|use|eu)[aeiou]")


def _as_a_question(words: Scanner, clause: range, denial: int | None) -> str:
    """A clause with a subject of its own: "(which jobs) did Ann lead" is "Did Ann lead it?"."""
    verb, *rest = (i for i in clause if i != denial and words[i].text not in "?.")
    if words.low(verb) not in ("do", "does", "did") or len(rest) < 2 or denial == verb + 1:
        return ""
    if not (words.is_proper(rest[0]) or words.low(rest[0]) in en.DETERMINERS | {"it", "we", "they", "someone"}):
        return ""
    is_its_object = words.low(0) not in en.PREPOSITIONS
    return f"{words.low(verb).capitalize()} {words.say(rest)}{' it' if is_its_object else ''}?"


def reading_test(words: Scanner, noun: str, clause: range, loose: list[Bound], is_modifier: bool) -> list[Part]:
    denial = next((i for i in words.free(clause) if words.low(i) in en.NEGATORS), None)
    bound = next((b for b in loose if all(isinstance(v, Quantity) and v.unit for _, v in b.limits)), None)
    tallies = (b for b in loose if b.limits[0][0] != "=" and is_plural(words.low(b.at.stop)))  # "over ten coins"
    bound = bound or next((b for b in tallies if all(isinstance(v, Quantity) for _, v in b.limits)), None)
    skipped = {denial, *(bound.at if bound else ())}
    said = [i for i in words.free(clause) if i not in skipped]
    while said and (
        words.low(said[0]) in en.JOINERS | {"do", "does", "did", "of", "the"} or not words[said[0]].is_word
    ):
        said.pop(0)
    while said and (words.low(said[-1]) in STOPWORDS - _KEPT_LAST or not words[said[-1]].is_word):
        said.pop()
    words.use(clause)
    topic = re.sub(en.HEARSAY, "", words.say(said))
    if is_modifier and not bound:
        said = said[max((n + 1 for n, i in enumerate(said) if words.low(i) in en.DETERMINERS | {"many"}), default=0) :]
        if said and re.match(r"-[^\W\d]", words.text[words[said[-1]].end :]):  # "post-mortems" is one noun
            said.pop()
        topic = words.say(said)
        if not any(words[i].is_content for i in said):
            return []
        owner = re.fullmatch(r"(.+)['’]s", words.say(range(said[0], min(said[-1] + 2, clause.stop)))) if said else None
        topic = f"belongs to {owner[1]}" if owner else f"is {'an' if _VOWEL.match(topic) else 'a'} {topic} {noun}"
    elif not bound and (asked := _as_a_question(words, clause, denial)):
        topic = asked
    elif words.low(clause.start) in ("with", "without") and not bound and not re.search(r"\bbeing\b", topic):
        topic = f"has {topic}"
    topic = re.sub(r"\bbeing\b", "were" if is_plural(topic.partition(" ")[0]) else "was", topic)
    if bound:
        limits = tuple((op, Quantity(v.amount, v.unit)) for op, v in bound.limits if isinstance(v, Quantity))
        ask = Ask(
            "quantity",
            topic or en.DIMENSION_NOUNS.get(limits[0][1].dimension, "amount"),
            noun,
            (limits[0][1].dimension,),
            limits[0][1].unit,
        )
        test = Reads(ask, limits)
    else:
        absent = denial is not None and (
            (words.low(denial) in en.ABSENCE and "being" not in words.text)
            or (words.low(denial - 1) in ("do", "does") and words.low(denial + 1) in en.HAVING)
        )
        test = Reads(Ask("claim", topic, noun), silence_is_no=absent)
    return [Part(clause, test if denial is None else Negated(test))]
