"""Propose the top rows or groups, an order, and groups that pass a limit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.planning.ranked.choices import LOW, Choice, Choices
from tallyhop.planning.ranked.cues import bits, comparisons_at, ways_of
from tallyhop.planning.ranked.links import is_year
from tallyhop.planning.ranked.query import Head

_MOST_TOP = 50


def _sizes(choices: Choices, at: range) -> Iterator[tuple[int, bool, int, str]]:
    """How many places a superlative may ask for, or which: with the tokens that say so."""
    yield 1, False, 0, "one"
    for amount in choices.linked.amounts:
        value, gap = amount.value, amount.at.start - at.start
        if (
            isinstance(value, Quantity)
            and not value.unit
            and 1 < value.amount <= _MOST_TOP
            and value.amount % 1 == 0
            and (not value.ordinal or -3 < gap < 0)
        ):
            yield int(value.amount), value.ordinal, bits(amount.at), f"{value.ordinal} {max(min(gap, 3), -4)}"


def rankings(choices: Choices, figures: Sequence[Head]) -> Iterator[Head]:
    linked, view = choices.linked, choices.view
    lengths = [
        Choice(view.derived("len", x.term), x.mention) for x in choices.named if x.term.sort == "list" and x.doubt < 0.3
    ]
    named = [each for each in choices.named if each.term.is_ordered and each.term.type != "id"]
    ranks = [Choice(term) for term in view.terms[:2] if term.sort == "number" and not term.joins]
    keys = list(
        {each.term: each for each in (*ranks, *choices.timed, *choices.amounts, *reversed(named), *lengths)}.values()
    )
    cues = [
        *linked.cues["top"][:2],
        *(linked.cues["more"][:1] + linked.cues["next"][:1] if linked.cues["or"] else ()),
    ]
    for at in cues:
        word = " ".join(choices.words.low(i) for i in at)
        used = bits(at) | (linked.cue("top") if "top" in map(choices.words.low, range(len(choices.words))) else 0)
        for top, is_nth, tokens, size in _sizes(choices, at):
            base = Head("top", top=top, is_nth=is_nth, own=tokens, tokens=used | tokens)
            for is_descending in (False,) if word in LOW[:5] else (True,) if word.startswith("max") else (True, False):
                way = f"{word} {is_descending}"
                for key in (
                    *keys,
                    *([Choice(view.row)] if not view.sheet.has_prose and len(linked.tables) == 1 else []),
                ):
                    is_plain = word not in ("most", "least") or choices.words.low(at.stop) not in en.SCALES
                    if is_plain and is_descending not in ways_of(word.split()[-1], key.term) and word != "least recent":
                        continue
                    gap = max(min(key.mention.first - at.stop, 4), -3) if key.mention else "none"
                    features = (
                        f"size {size}",
                        f"top {way}",
                        f"top {way} {key.term.type}",
                        f"top {way} {key.term.label.lower()}",
                        f"top gap {gap}",
                        f"top {word} then {[*linked.roles, 'end'][at.stop]}",
                        f"top {word} named {bool(key.mention)} {key.term.type}",
                        *choices.judged("by", key)[3:7],
                    )
                    yield replace(
                        base,
                        by=key.term,
                        is_descending=is_descending,
                        tokens=base.tokens | key.tokens | (linked.cue("count") if key.mention else 0),
                        features=features,
                        doubt=key.doubt * 0.8,
                    )
                for each in (
                    x
                    for x in figures
                    if x.shape in ("count", "sum", "avg", "count distinct")
                    and (x.doubt < 0.6 or x.shape == "count" or (x.shape == "sum" and x.tokens >> at.stop & 1))
                ):
                    is_upside_down = word == "top" and not is_descending
                    if is_upside_down or is_descending not in ways_of(word.split()[0], each.figures[0].term):
                        continue
                    features = (
                        f"size {size}",
                        f"top group {each.shape} {way}",
                        f"top group {each.shape} {each.features[-1 if each.shape == 'count' else 4]}",
                        f"top group {each.shape} then {[*linked.roles, 'end'][at.stop]}",
                    )
                    head = replace(
                        base,
                        shape="top group",
                        by=each.figures[0],
                        is_descending=is_descending,
                        tokens=base.tokens | each.tokens,
                        features=features,
                        doubt=min(each.doubt, 0.3) + 0.1,
                    )
                    yield head
                    if linked.cues["and"] and each.doubt < 0.1:
                        yield replace(head, figures=each.figures, features=(*features, "top group shows figure"))
    for at in linked.cues["next"][:1] if not view.sheet.has_prose else ():
        for is_descending in (True, False):
            yield Head(
                "next",
                by=view.row,
                is_descending=is_descending,
                top=1,
                features=(f"next {choices.words.low(at.start)} {is_descending}",),
            )
    yield from _orders(choices, figures)
    yield from _limits(choices, figures)


def _orders(choices: Choices, figures: Sequence[Head]) -> Iterator[Head]:
    cues = choices.linked.cues["order"] or choices.linked.cues["top"][1:]
    said = [choices.words.low(i) for at in (*choices.linked.cues["order"], *choices.linked.cues["top"][:1]) for i in at]
    tokens = choices.linked.cue("order") | (choices.linked.cue("top") if len(choices.linked.cues["top"]) > 1 else 0)
    for is_descending in (False, True) if cues else ():
        way = (*(f"order {word} {is_descending}" for word in said), f"order {is_descending}")
        for key in (each for each in (*choices.named, *choices.titles) if each.mention and each.term.sort != "list"):
            gap = max(min(key.mention.first - cues[0].stop, 4), -3) if key.mention else 0
            yield Head(
                "order",
                by=key.term,
                is_descending=is_descending,
                tokens=tokens | key.tokens,
                features=(*way, f"order gap {gap}", *choices.judged("sorted", key)[3:7]),
                doubt=key.doubt,
            )
        for each in (x for x in figures if x.shape in ("count", "sum", "avg") and x.doubt < 0.15):
            for shown in ((), each.figures):
                yield Head(
                    "order group",
                    figures=shown,
                    by=each.figures[0],
                    is_descending=is_descending,
                    tokens=tokens | each.tokens | choices.linked.cue("group"),
                    features=(*way, f"order group {each.shape} {bool(shown)}"),
                    doubt=0.1,
                )


def _limits(choices: Choices, figures: Sequence[Head]) -> Iterator[Head]:
    """Groups whose figure passes a limit."""
    limits = [
        (op, amount.value.amount, cue, bits(amount.at), used)
        for amount in choices.linked.amounts
        if isinstance(amount.value, Quantity) and not is_year(amount.value) and not amount.value.ordinal
        for op, cue, used in comparisons_at(choices.words, amount.at) or [("=", "none", 0)]
    ]
    for at in choices.linked.cues["single"]:
        word, cued = choices.words.low(at.start), comparisons_at(choices.words, at) or [(op, "", 0) for op in "=>"]
        limits += [(op, 1 + (word == "twice"), f"{cue} {word}", bits(at), used) for op, cue, used in cued]
    for op, limit, cue, own, used in limits:
        for each in (
            x
            for x in figures
            if (x.shape == "count" and limit < _MOST_TOP)
            or (x.shape in ("sum", "avg", "count distinct") and x.doubt < 0.15)
        ):
            after = choices.linked.roles[own.bit_length()] if own.bit_length() < len(choices.words) else "end"
            features = (
                f"having {op} {cue.rstrip(' 1234')}",
                f"having {each.shape} before {after}",
                f"having {each.shape} {each.features[-1 if each.shape == 'count' else 4]}",
            )
            head = Head(
                "having",
                having=(each.figures[0], op, limit),
                own=own,
                tokens=own | used | each.tokens,
                features=features,
                doubt=0.2,
            )
            yield head
            if choices.linked.opening == "how many" and not choices.counts_rows:
                yield replace(head, shape="count having", tokens=head.tokens | choices.linked.cue("count"))
