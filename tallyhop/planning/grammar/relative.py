"""Conditions with no literal: "cheaper than Avon", "the same port as Avon", "cost more than their budget"."""

from collections.abc import Sequence

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.planning.grammar.anchors import Anchor, Anchors
from tallyhop.planning.grammar.ground import Name
from tallyhop.planning.grammar.scales import fields_on_scale, guess_between, runs_backwards
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, PARTLY, Naming
from tallyhop.planning.plan import FieldTest, Relative

_REACH = 6  # words between a comparative and its "than"


def relative_in(anchors: Anchors, names: Sequence[Name], within: range) -> Anchor | None:
    words = anchors.words
    for i in words.free(within):
        low = words.low(i)
        if low not in ("than", "as", "before", "after", "above", "below"):
            continue
        start = next(n for n in range(i + 1, len(words) + 2) if words.low(n) not in en.OF_ANOTHER)
        name = next((name for name in names if name.at.start == start and len(name.records) < 3), None)
        name = name if name and words.free(name.at) else None
        before = range(max(within.start, i - _REACH), i)
        if low == "as":
            found = _same(anchors, before, name) if name else None
        else:
            found = _ordered(anchors, before, range(start, within.stop), name)
        if found:
            words.use([*found.at, *found.naming])
            return found
    return None


def _same(anchors: Anchors, before: range, name: Name) -> Anchor | None:
    same = anchors.words.find("same", before)
    named = [n for n in anchors.namings(range(same.stop, before.stop)) if n.score >= PARTLY] if same else []
    if not same or not named:
        return None
    info = named[0].info
    test = FieldTest(info.key, "=", Relative(info.key, name.records[0].name, name.records[0].id))
    return Anchor(range(same.start, name.at.stop), test, named[0].tokens, info)


def _ordered(anchors: Anchors, before: range, after: range, name: Name | None) -> Anchor | None:
    words, marker = anchors.words, anchors.words.low(before.stop)
    at = next((i for i in reversed(before) if words.low(i) in en.COMPARATIVES), None)
    word = {"before": "earlier", "after": "later", "above": "higher", "below": "lower"}.get(marker)
    if word is None and at is None:
        return None
    word = word or words.low(at or 0)
    at = at if marker == "than" and at is not None else before.stop
    scale = en.SCALES[words.low(at + 1) if words.low(at + 1) in en.PLAIN_ADJECTIVES else word]
    near = anchors.namings([*range(max(before.start - 2, 0), before.stop)])
    if any(n.info.refers_to and n.score >= CLEARLY for n in near) and marker != "than":
        return None
    named = sorted(_numeric(near), key=lambda n: (max(n.tokens) < at, -n.score))
    is_average = words.low(after.start) in ("average", "mean")
    named = named or (_numeric(anchors.namings(after[:4])) if is_average else [])
    fields = [named[0].info] if named else fields_on_scale(anchors.index, scale, word)
    if not fields:
        return None
    info = fields[0]
    others = [n for n in _numeric(anchors.namings(after[:3])) if n.info is not info and after.start in n.tokens]
    if name:
        other, end = Relative(info.key, name.records[0].name, name.records[0].id), name.at.stop
    elif is_average:
        other, end = Relative(info.key, "the mean", is_mean=True), after.start + 1
    elif others and others[0].info.dimension == info.dimension and marker == "than" and named:
        other, end = Relative(others[0].info.key, others[0].info.label), max(others[0].tokens) + 1
    else:
        return None
    doubt = guess_between(word, fields)
    if name and (theirs := [n for n in _numeric(anchors.namings(range(end, after.stop)[:1])) if n.info is not info]):
        doubt = f"I compared with the {info.label} of {other.label}, not its {theirs[0].info.label}."
    if is_average and any(words.low(i) == "their" or words.is_proper(i) for i in range(end, min(end + 3, after.stop))):
        doubt = f"I took the mean {info.label} of all the {anchors.index.kind.plural}."
    is_high = en.SCALES[word].high != runs_backwards(info.key, word)
    op: f.Comparison = ">" if is_high else "<"
    test = FieldTest(info.key, op, other, "length" if info.type == "list" else "value")
    return Anchor(range(at, end), test, named[0].tokens if named else (), info, doubt=doubt)


def _numeric(namings: Sequence[Naming]) -> list[Naming]:
    return [
        n for n in namings if n.score >= PARTLY and (n.info.ordered or (n.info.type == "list" and n.score >= FULLY))
    ]
