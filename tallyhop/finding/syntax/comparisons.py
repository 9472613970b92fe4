"""Questions about two named things: one question for each, and how their answers are put together."""

from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core.text import is_plural, singular
from tallyhop.core.units import DATE
from tallyhop.finding.steps import Comparing
from tallyhop.finding.syntax.parts import Parts, at, has_content, is_name, is_noun, is_participle, is_person, skip_nouns

_MARKERS = ("both", "either", "each", "also")
_IN_TIME = {"before": "earlier", "after": "later"}
_OPENERS = ("between", "of", "out", "among", ",", ":")


@dataclass(frozen=True, slots=True)
class Comparison:
    op: Comparing
    sides: tuple[tuple[str, Parts], ...]
    """Each name, and the question about it."""


@dataclass(frozen=True, slots=True)
class _Pair:
    start: int
    end: int
    joint: str
    names: tuple[str, str]
    lead: Parts
    """Words that stand before each name, as in "the author of A and the author of B"."""


def comparison_in(parts: Parts) -> Comparison | None:
    for pair in _pairs(parts):
        if found := _choice(parts, pair) or _of_both(parts, pair):
            return found
    return _against(parts)


def _pairs(parts: Parts) -> list[_Pair]:
    found = []
    for joint in (i for i, part in enumerate(parts) if part in ("and", "or")):
        first = joint - 1 - (at(parts, joint - 1) == ",")
        second = next((i for i in range(joint + 1, min(joint + 7, len(parts))) if is_name(parts[i])), None)
        if second is None or not is_name(at(parts, first)):
            continue
        lead = parts[joint + 1 : second]
        if parts[max(first - len(lead), 0) : first] == lead:
            found.append(_Pair(first - len(lead), second + 1, parts[joint], (parts[first], parts[second]), lead))
        elif lead == ["the"]:
            found.append(_Pair(first, second + 1, parts[joint], (parts[first], parts[second]), []))
    return sorted(found, key=lambda pair: pair.joint != "or")


def _choice(parts: Parts, pair: _Pair) -> Comparison | None:
    """ "Which is older, A or B?", "Of A and B, which ...?" and "Was A or B built first?"."""
    before, after = parts[: pair.start], parts[pair.end :]
    before = before[:-1] if at(before, len(before) - 1) == "the" else before
    is_offered = pair.joint == "or" or (before[-1:] in (["between"], ["of"]) and not {"which", "who"}.isdisjoint(parts))
    while before and before[-1] in _OPENERS:
        before = before[:-1]
    theirs: Parts = []
    if before[:2] == ["of", "the"] and skip_nouns(before, 2) == len(before) > 2 and is_person(before[-1]):
        theirs, before = [*before[2:-1], singular(before[-1])], []  # "Of the owners of A and B, who ...?"
    rest = [part for part in before + after if part not in (",", ":", "?")]
    wh = next((i for i, part in enumerate(rest) if part in ("which", "who", "what")), None)
    if not is_offered or (wh is None and at(rest, 0) not in en.AUXILIARIES):
        return None
    start = 0 if wh is None else wh + 1
    start += 2 * (rest[start : start + 2] in (["of", "these"], ["of", "the"], ["of", "those"]))
    end = start if wh is None or rest[wh] == "who" else skip_nouns(rest, start)
    noun = "person" if wh is not None and rest[wh] == "who" else at(rest, end - 1)
    owned, predicate = (theirs, rest[end:]) if theirs else _owned(rest[end:])
    subjects = [[*(["the", *owned, "of"] if owned else []), *pair.lead, name] for name in pair.names]
    measured = _measure(predicate, is_person(owned[-1] if owned else noun))
    if measured is None and not (has_content(predicate) and (pair.joint == "or" or pair.start < 3)):
        return None
    op, before, after = measured or ("likeliest", [], predicate)
    labels = [" ".join(subject) for subject in subjects] if theirs else pair.names
    return Comparison(op, tuple((n, [*before, *s, *after]) for n, s in zip(labels, subjects, strict=True)))


def _owned(predicate: Parts) -> tuple[Parts, Parts]:
    """In "has the owner who is older" and "whose owner is older", what is compared belongs to each thing."""
    is_had = at(predicate, 0) in ("has", "have", "had") and at(predicate, 1) in ("the", "a", "an")
    start = 2 if is_had else 1 if at(predicate, 0) in ("whose", "'s") else 0
    end = skip_nouns(predicate, start, 2)
    link = at(predicate, end)
    goes_on = link in ("who", "that", "which", "from") or link in en.AUXILIARIES or is_participle(link)
    if not start or end == start or predicate[start] in en.SCALES or not goes_on:
        return [], predicate
    return [*predicate[start : end - 1], singular(predicate[end - 1])], predicate[
        end + (link in en.WH_WORDS | {"that"}) :
    ]


def _measure(predicate: Parts, of_person: bool) -> tuple[Comparing, Parts, Parts] | None:
    """Whether the greater or the lesser wins, and the words around a subject that ask for its value."""
    scaled = [i for i, part in enumerate(predicate) if part in en.SCALES]
    if not scaled:
        return None
    word = predicate[scaled[-1] if predicate[scaled[-1]] in en.PLAIN_ADJECTIVES else scaled[0]]
    scale, rest = en.SCALES[word], predicate[: predicate.index("than")] if "than" in predicate else predicate
    op: Comparing = "max" if scale.high == ("less" not in predicate or word == "less") else "min"
    rest = [part for i, part in enumerate(rest) if i not in scaled and not (part == "the" and i + 1 in scaled)]
    if at(predicate, scaled[0] - 1) == "the" and scale.dimensions == (DATE,) and all(map(is_noun, rest[1:])):
        rest = rest[:1]  # in "is the older firm" the noun is no verb
    aux = rest.pop(0) if at(rest, 0) in en.AUXILIARIES else ""
    if scale.dimensions == (DATE,):
        verb = rest if has_content(rest) or "came" in rest else ["born" if of_person else "founded"]
        is_passive = aux in ("is", "was", "were") or at(verb, 0) == "born"
        return op, ["when", "was" if is_passive else "did"], verb
    if word in ("more", "most", "fewer", "fewest", "less", "least"):
        counted = predicate[scaled[0] + 1 :][: skip_nouns(predicate, scaled[0] + 1) - scaled[0] - 1]
        if not any(map(is_plural, counted)) and not (counted and aux in ("has", "have", "had")):
            return None
        verb = [part for part in rest if part not in counted] or ["have"]
        return op, ["how", "many", *counted, "does"], verb
    adjective = next((plain for plain, most in en.HOW.items() if en.SCALES[most].nouns == scale.nouns), None)
    if aux in ("has", "have", "had") or not adjective:
        return (
            op,
            ["what", "is", "the", *([part for part in rest if is_noun(part)] or scale.nouns.split()[:1]), "of"],
            [],
        )
    return op, ["how", adjective, aux or "did"], rest


def _of_both(parts: Parts, pair: _Pair) -> Comparison | None:
    """ "Are A and B both ...?", "Do A and B have the same ...?" and "A and B are both what?"."""
    is_yes_no = at(parts, 0) in en.AUXILIARIES
    is_shared = "both" in parts or "common" in parts or "share" in parts
    if (
        pair.joint != "and"
        or (at(parts, pair.start - 1) == "of" and not is_yes_no)
        or not (is_shared or (is_yes_no and "same" in parts))
    ):
        return None
    before = [part for part in parts[: pair.start] if part not in _MARKERS]
    after = [part for part in parts[pair.end :] if part not in (*_MARKERS, ",")]
    before = [singular(part) if is_noun(part) else part for part in before if part not in (",", ":")]
    if not is_yes_no:
        if "common" in after:
            return Comparison("shared", tuple((name, ["what", "is", *pair.lead, name]) for name in pair.names))
        return Comparison("shared", tuple((name, [*before, *pair.lead, name, *after]) for name in pair.names))
    verb = {"are": "is", "were": "was", "do": "", "does": "", "did": ""}.get(before[0], before[0])
    if not verb and is_plural(at(after, 0)) and at(after, 1) in en.AUXILIARIES:
        after = after[1:]  # "the A and B plants have ..."
    owned, predicate = _owned(after)
    around = ["the", *owned, "of"] if owned else before[1:] if "of" in before else []
    around = ["the", *around] if (around or pair.lead) and [*around, *pair.lead][0] != "the" else around
    if owned and at(predicate, 0) not in en.AUXILIARIES and at(predicate, 0) in en.PREPOSITIONS:
        verb = "is"
    return _together([[*around, *pair.lead, name] for name in pair.names], [verb, *predicate] if verb else predicate)


def _against(parts: Parts) -> Comparison | None:
    """ "Does A have the same ... as B?", "Is A older than B?" and "Did A open before B?"."""
    joint = next((i for i in reversed(range(len(parts))) if parts[i] in ("as", "than", *_IN_TIME)), 0)
    names = [i for i, part in enumerate(parts) if is_name(part)]
    if at(parts, 0) not in en.AUXILIARIES or len(names) != 2 or not names[0] < joint < names[1]:
        return None
    if all(at(parts, i + 1) == "'s" for i in names):  # what is compared has yet to be looked up
        return None
    subjects = [parts[1 : names[0] + 1], parts[joint + 1 : names[1] + 1]]
    predicate = [*(parts[:1] if parts[0] not in ("do", "does", "did") else []), *parts[names[0] + 1 : joint]]
    if parts[joint] == "as":
        return _together(subjects, predicate) if "same" in predicate else None
    if parts[joint] in _IN_TIME:
        if joint == names[0] + 1 or has_content(parts[joint + 1 : names[1]] + parts[names[1] + 1 :]):
            return None
        predicate.append(_IN_TIME[parts[joint]])
    if measured := _measure(predicate, of_person=False):
        op, before, after = measured
        return Comparison("more" if op == "max" else "less", tuple((s[-1], [*before, *s, *after]) for s in subjects))
    return None


def _together(subjects: list[Parts], predicate: Parts) -> Comparison:
    if "same" not in predicate:
        return Comparison("all", tuple((subject[-1], [*subject, *predicate]) for subject in subjects))
    same = predicate.index("same")
    noun = predicate[same + 1 : skip_nouns(predicate, same + 1)]
    relation = [part for part in predicate[:same] if part != "the"]
    if at(relation, len(relation) - 1) in en.PREPOSITIONS - {"of"}:
        verb = [{"are": "is", "were": "was"}.get(part, part) for part in relation]
        return Comparison("same", tuple((subject[-1], [*subject, *verb, "which", *noun]) for subject in subjects))
    return Comparison("same", tuple((subject[-1], ["what", *noun, "is", *subject]) for subject in subjects))
