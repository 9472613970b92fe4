"""Cut the conditions of a question into stretches that each say one thing of a record."""

from itertools import pairwise

from tallyhop.core import english as en
from tallyhop.planning.grammar.anchors import Anchors
from tallyhop.planning.grammar.bounds import Bound
from tallyhop.planning.grammar.ground import Value
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY


def predicates_in(
    anchors: Anchors, within: range, head: int | None, values: list[Value], bounds: list[Bound]
) -> list[range]:
    """Cut at the head, and wherever a new predicate starts. A list of plain words stays in one piece."""
    words, grounded = anchors.words, anchors.parse
    wholes = [v.at for v in values if any(whole for held in v.options.values() for _, whole in held)]
    solid = [*wholes, *(b.at for b in bounds), *(n.at for n in grounded.names), *grounded.quotes]
    cuts = {within.start, within.stop}
    if head is not None and head in within and not any(head in at and head + 1 in at for at in wholes):
        cuts.add(head + 1)
    for i in words.free(within):
        low, following = words.low(i), words.low(i + 1)
        if any(at.start < i < at.stop for at in solid):
            continue
        half_named = anchors.namings([i - 1]) if low == "that" and bounds and i else []
        if any(naming.info.ordered and naming.score < CLEARLY for naming in half_named):
            continue  # "a licence that ends in 2030" names one field
        if low == "with" and any(f"{words.low(i - 1)} > " in key for key in anchors.index.kind.fields):
            continue  # in "an engine with 90 kW", the noun is part of a field's name
        opened = max(cut for cut in cuts if cut <= i)
        in_phrase = words.low(opened) in ("with", "without", "that", "which", "of", "whose", "from", "in")
        if low == "that" and words.low(i - 1) in en.SAYING:  # what the text says is one claim
            break
        if low == "or" and _are_of_one_field(values, i):
            continue  # one "not" covers "done or cancelled"
        if low in ("and", "or", ","):
            rest = range(i + 1, min(within.stop, i + 6))
            is_predicate = following in en.AUXILIARIES | en.NEGATORS | en.JOINERS | {"also"} or following.endswith("ed")
            is_field = any(b.at.start in rest for b in bounds) or any(
                n.score > FULLY for n in anchors.namings(rest[:3])
            )
            if is_predicate or (is_field and low != "or") or words.find(en.MENTION, rest[:2]):
                cuts.add(i)
        elif (
            low in en.JOINERS
            or (
                words.find(f"^(?:{en.MENTION})", range(i, within.stop))
                and words.low(i - 1) not in en.NEGATORS
                and bool(words.content(range(i + 1, within.stop)))
            )
            or (low in ("have", "has") and any(opened <= bound.at.start < i for bound in bounds))
            or (low in en.AUXILIARIES | en.MAIN_VERBS and in_phrase and words.content(range(opened, i)))
        ):
            cuts.add(i)
    return [range(start, end) for start, end in pairwise(sorted(cuts))]


def _are_of_one_field(values: list[Value], joint: int) -> bool:
    def keys(own: list[Value]) -> set[str]:
        return {key for value in own for key, held in value.options.items() if any(whole for _, whole in held)}

    before, after = [v for v in values if v.at.stop == joint], [v for v in values if v.at.start == joint + 1]
    return not keys(before).isdisjoint(keys(after))
