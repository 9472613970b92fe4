"""Values in lead lines, such as *Large saloon, hybrid*, which have no labels.

Within a run, words that never occur together fill the same slot. Each slot becomes a field, `descriptor 1` and so
on, so that records can be filtered and grouped by it.
"""

import re
from collections import Counter
from collections.abc import Sequence

from tallyhop.core.text import STOPWORDS
from tallyhop.core.units import unit_named

LEAD = "descriptor"
_RANKED = re.compile(r"(\d+)(?:st|nd|rd|th)[- ]([^\W\d]+)")
_GRADED = re.compile(r"([A-Z][a-z]{2,}) (\d{1,2})(?: |$)")
_COUNTED = re.compile(r"(\d+(?:\.\d+)?) ([^\W\d]{3,})")


def _terms(line: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The labelled values that a line has ("2nd-class", "Tier 2", "4 seats"), and its other words or phrases."""
    labelled = [(label.lower(), number) for number, label in _RANKED.findall(line)]
    first, *others = re.split(r" ?[,;·|] ?", re.sub(r" ?\([^()]*\)", "", _RANKED.sub("", line)))
    if graded := _GRADED.match(first):
        labelled, first = [*labelled, (graded[1].lower(), graded[2])], first[graded.end() :]
    for counted in filter(None, map(_COUNTED.fullmatch, list(others))):
        if not unit_named(counted[2]):
            labelled.append((counted[2].lower(), counted[1]))
            others.remove(counted[0])
    opening = first.split()
    end = next((i for i, word in enumerate(opening) if word.lower() in STOPWORDS), len(opening))
    return labelled, [term for term in [*opening[:end], *others] if term]


def lead_values(lines: Sequence[str]) -> list[list[tuple[str, str]]]:
    """The labels and values in each of a run's lead lines."""
    parsed = [_terms(line) for line in lines]
    holders: dict[str, set[int]] = {}
    for i, (_, terms) in enumerate(parsed):
        for term in terms:
            holders.setdefault(term.casefold(), set()).add(i)
    places = {term: Counter[int]() for term in holders}
    for _, terms in parsed:
        for at, term in enumerate(terms):
            places[term.casefold()][at] += 1
    slots: list[tuple[int, set[int]]] = []
    slot_of: dict[str, int] = {}
    for term in sorted(holders, key=lambda term: (-len(holders[term]), term)):
        place = places[term].most_common(1)[0][0]
        free = (i for i, (at, filled) in enumerate(slots) if at == place and not filled & holders[term])
        slot_of[term] = next(free, len(slots))
        if slot_of[term] == len(slots):
            slots.append((place, set()))
        slots[slot_of[term]][1].update(holders[term])
    full = sorted((at, i) for i, (at, filled) in enumerate(slots) if len(filled) * 2 >= len(lines))
    labels = {slot: f"{LEAD} {n}" for n, (_, slot) in enumerate(full, 1)}
    return [
        [
            (LEAD, line),
            *labelled,
            *((labels[slot_of[t.casefold()]], t) for t in terms if slot_of[t.casefold()] in labels),
        ]
        for line, (labelled, terms) in zip(lines, parsed, strict=True)
    ]
