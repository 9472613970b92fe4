"""Conditions on the words that a record has: in its text, its name or its headings."""

import re

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.catalog import Kind
from tallyhop.core.text import STOPWORDS, phrase_key
from tallyhop.planning.grammar.anchors import Anchor
from tallyhop.planning.grammar.parse import Parse, Scanner
from tallyhop.planning.plan import Condition, FieldTest, Mentions, NameHas


def phrase_tests(parse: Parse, kind: Kind, clause: range) -> list[Anchor]:
    """ "mention X", "have X in their name" and "have a section on X"."""
    words = parse.words
    for pattern in (en.MENTION, en.HAS_SECTION, en.IN_NAME):
        marker = words.find(pattern, clause)
        if not marker or (pattern == en.HAS_SECTION and f.SECTION not in kind.fields):
            continue
        follows = pattern == en.HAS_SECTION or (
            pattern == en.MENTION and bool(words.content(range(marker.stop, clause.stop)))
        )
        follows |= pattern == en.IN_NAME and len(marker) == 1 and not words.is_glued(marker.start)
        side = words.free(range(marker.stop, clause.stop) if follows else range(clause.start, marker.start))
        found: list[Anchor] = []
        for phrase in _listed(parse, side):
            text, at = (
                re.sub(rf"^(?:{'|'.join(en.MEASURES)}) of ", "", words.say(phrase)),
                range(phrase[0], phrase[-1] + 1),
            )
            tests: dict[str, Condition] = {en.MENTION: Mentions(text), en.IN_NAME: NameHas(text)}
            test = tests.get(pattern, FieldTest(f.SECTION, "~", text))
            found.append(Anchor(at, test))
        others = (i for i in clause if i not in side and i not in marker and words.low(i) not in en.NEGATORS)
        if found and not words.content(others):
            words.use([*marker, *(i for anchor in found for i in anchor.at)])
            return found
    return []


def named_section(words: Scanner, kind: Kind, clause: range) -> list[Anchor]:
    """ "Have a warranty section", where some record has a heading with those words."""
    info = kind.fields.get(f.SECTION)
    marker = words.find(en.SECTION, clause)
    if not marker or not info:
        return []
    opened = [i for i in range(clause.start, marker.start) if words.low(i) in ("a", "an", "no", "the", "any")]
    at = range(opened[-1] + 1 if opened else marker.start, marker.start)
    if not at or not any(phrase_key(words.say(at)) in phrase_key(heading) for heading in info.values):
        return []
    words.use([*at, *marker])
    return [Anchor(at, FieldTest(f.SECTION, "~", words.say(at)))]


def _listed(parse: Parse, indexes: list[int]) -> list[list[int]]:
    """The phrases in "A, B or C", each without the function words around it."""
    words = parse.words
    quoted = [list(at) for at in parse.quotes if at.start in indexes]
    runs: list[list[int]] = [[]]
    for i in indexes:
        if words.low(i) in ("and", "or", "nor", ","):
            runs.append([])
        elif runs[-1] or words.low(i) not in STOPWORDS | en.NEGATORS:
            runs[-1].append(i)
    for run in runs:
        while run and (words.low(run[-1]) in STOPWORDS or not words[run[-1]].is_word):
            run.pop()
    runs = [run for run in runs if run]
    is_apposed = len(runs) == 2 and words.low(runs[0][-1] + 1) == "," and words.low(runs[1][0] - 1) == ","
    return quoted or (runs[1:] if is_apposed else runs)  # "the standard, ISO 9001" names one thing
