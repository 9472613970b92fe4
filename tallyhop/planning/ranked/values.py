"""Find the values of a column that words of a question may be, in whole, in part or by a slip."""

import re
from collections.abc import Iterator, Sequence

from tallyhop.core import english as en
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS, is_plural, singular, stem, stems
from tallyhop.planning.ranked.sample import Attribute
from tallyhop.planning.ranked.ties import FORMS, Found, Mention, shared_start


def values_of(words: Words, attribute: Attribute) -> Iterator[Found]:
    places = [i for i, token in enumerate(words.tokens) if token.is_word]
    said, reach = [words[i].stem for i in places], 0
    for start, first in enumerate(said):
        word = words.low(places[start])
        holders = attribute.phrases.get(first) or attribute.phrases.get(stem(FORMS.get(word, ""))) or []
        if not holders or first not in attribute.phrases:
            yield from _near(words, places[start], attribute, holders)
            continue
        lengths = [
            (
                max(shared_start(own[n:], tuple(said[start:])) for n, x in enumerate(own) if x == first),
                value,
                own,
            )
            for value, own in holders
        ]
        longest = max(length for length, _, _ in lengths)
        while (
            longest > 1
            and words.low(places[start + longest - 1]) in STOPWORDS
            and not any(n == longest == len(own) for n, _, own in lengths)
        ):
            longest -= 1
        at = range(places[start], places[start + longest - 1] + 1)
        whole = tuple(dict.fromkeys(value for n, value, own in lengths if n == longest == len(own)))
        others = {value for value in whole if singular(value.lower()) != singular(word)}
        if longest == 1 and len(others) < len(whole):  # "implemented" is not "implementing", where both are values
            whole = tuple(value for value in whole if value not in others)
            lengths = [each for each in lengths if each[1] not in others]
        joined = [x for _, x, _ in lengths if attribute.sort == "text" and _is_one_of(said[start : start + longest], x)]
        joined = joined if whole and attribute is not attribute.sheet.title and attribute.sheet.has_prose else []
        whole = tuple(dict.fromkeys([*whole, *joined]))
        denied = {value for _, value, own in lengths if whole and value not in whole and own[0] in ("not", "non", "no")}
        every = tuple(dict.fromkeys(value for n, value, _ in lengths if n >= longest and value not in denied))
        if at.stop <= reach:
            continue
        is_telling = word not in STOPWORDS or words.is_proper(at.start) or words.is_a_state(at.start)
        if whole and (words.content(at) or is_telling or longest > 1):
            reach = at.stop
            yield Found(attribute, at, whole, "whole", is_joined=bool(joined))
        if len(every) > len(whole) and word not in STOPWORDS and words.content(at):
            reach = at.stop
            fit = (
                "wider"
                if whole
                else "most"
                if all(2 * n >= len(own) for n, _, own in lengths if n >= longest)
                else "part"
            )
            yield Found(attribute, at, every, fit, words.say(at))


def is_chance(words: Words, found: Found, named: Sequence[Mention]) -> bool:
    """Where a question has capitals, "placed" is not the Place of an address, nor "handled" a slip for Handel.

    A word in a document's description is one of its text, unless that column is `named`.
    """
    token = words[found.at.start]
    if len(found.at) == 1 and token.low.isdigit() and len(token.low) < 3 and words.low(found.at.start - 1) == "top":
        return True
    if len(found.at) == 1 and token.low in en.HAPPENINGS and not is_spelled_so(words, found):
        return True
    if len(found.at) == 1 and singular(token.low) in found.attribute.sheet.table.kind.hints:
        return not is_spelled_so(words, found)
    is_common = len(found.at) == 1 and words.text[0].isupper() and token.text.islower()
    info = found.attribute.column.info
    if len(found.at) == 1 and token.text.islower() and found.fit == "part" and found.attribute.sheet.has_prose and info:
        is_a_sentence = info.is_worded and found.attribute.values != found.attribute.sheet.title.values
        if is_a_sentence and not any(x.last < found.at.start + 4 for x in named if x.strength >= 0.9):
            return True
    if not is_common or found.fit not in ("part", "most", "near"):
        return False
    spelled = [word for value in found.values[:20] for word in re.findall(r"\w+", value)]
    own = [word for word in spelled if word.lower()[:3] == token.low[:3]]
    is_word_of_it = any(singular(word.lower()) == singular(token.low) for word in own)
    return not any(map(str.islower, own)) if found.fit == "near" else token.low.endswith("ed") and not is_word_of_it


def is_spelled_so(words: Words, found: Found) -> bool:
    """A word for the records is a value only in the singular, and only if the value has that very word."""
    said = words.low(found.at[-1])
    return not is_plural(said) and any(said in value.lower() for value in found.values)


def _is_one_of(said: Sequence[str], value: str) -> bool:
    """Whether a text joins several values, as "Leeds & York" does, and one of them has these stems."""
    parts = re.split(r" & |, | and | / | OR ", value)
    return len(parts) > 1 and any(stems(part) == list(said) for part in parts)


def _near(words: Words, i: int, attribute: Attribute, forms: Sequence[tuple[str, tuple[str, ...]]]) -> Iterator[Found]:
    """Italian for Italy, a slip of one letter, or "won" for W."""
    token, at = words[i], range(i, i + 1)
    if not token.is_content or not token.low.isalpha():
        return
    if forms:
        yield Found(attribute, at, tuple(dict.fromkeys(value for value, _ in forms)), "form", FORMS[token.low])
        return
    initial = FORMS.get(token.low, token.low)[0]
    if own := [
        value
        for value, its in attribute.phrases.get(initial, ())
        if its[0] == initial and not any(map(str.isalpha, its[1:2]))
    ]:
        yield Found(attribute, at, tuple(own), "initial", initial)
    near = (
        [key for key in attribute.phrases if key[:3] == token.stem[:3] and _is_near(key, token.stem)]
        if len(token.low) > 4
        else []
    )
    if len(near) == 1:
        yield Found(attribute, at, tuple(dict.fromkeys(value for value, _ in attribute.phrases[near[0]])), "near")


def _is_near(first: str, second: str) -> bool:
    shared = shared_start(first, second)
    ending = shared_start(first[::-1], second[::-1])
    return shared >= max(4, min(len(first), len(second)) - 2) or shared + ending >= max(len(first), len(second), 6) - 1
