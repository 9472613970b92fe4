"""Propose what a question may want of the rows: a count, columns, a ranking, groups, a share or a difference."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from tallyhop.core import english as en
from tallyhop.core.text import is_plural
from tallyhop.planning.ranked.choices import LOW, Choice, Choices
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.cues import bits, union, ways_of
from tallyhop.planning.ranked.query import Figure, Head
from tallyhop.planning.ranked.rankings import rankings


def heads_of(choices: Choices) -> list[Head]:
    """ "The top 5 customers by ..." says what is shown and how many, and what has many rows is ranked by them all."""
    every, words = [head for head in _heads(choices) if not _splits_a_thing(choices, head)], choices.words
    sizes = (x.at for x in choices.linked.amounts if words.low(x.at.start - 1) == "top")
    if not (size := next((at for at in sizes if "by" in map(words.low, range(at.stop + 1, at.stop + 4))), None)):
        return every
    keys = [each.term for each in choices.targets if each.tokens >> size.stop & 1]

    by_count = [at for at in choices.linked.cues["count"] if words.low(at.start - 1) == "by"]
    counted = union(bits(range(at.start, at.stop + 2)) for at in by_count)
    is_counted = any(x.tokens & counted for own in choices.linked.tables.values() for x in own)

    def fits(head: Head) -> bool:
        if not (head.top > 1 and len(head.shown) == 1 and head.shown[0] in keys and head.by):
            return False
        key, by = head.shown[0], None if isinstance(head.by, Figure) else head.by
        if is_counted and not any(each.tokens & counted for each in choices.numbers):
            return head.is_grouped and head.is_descending
        repeats = key.sort == "list" or bool(key.joins) or len(set(key.values)) * 1.5 < len(key.values)
        return head.is_grouped == repeats and (
            head.is_descending or (by is not None and len(ways_of("highest", by)) > 1)
        )

    return [head for head in every if fits(head)] or every


def _splits_a_thing(choices: Choices, head: Head) -> bool:
    """ "Which driver covered the most miles" adds up each one's rows, and "which drivers" names each once."""
    words, asking = choices.words, choices.linked.asking
    if len(head.shown) != 1 or choices.linked.opening != "which" or head.is_grouped or head.is_distinct:
        return False
    key = head.shown[0]
    if not any(x.term is key and x.tokens >> asking + 1 & 1 for x in choices.targets) or key.sort != "text":
        return False
    if len(set(key.values)) * 2 > len(key.values):
        return False
    if head.shape == "show":
        return is_plural(words.low(asking + 1))
    at = words.find("the (?:most|fewest|least)")
    places = bits([i for i in range(len(words)) if at and (i == at.stop or words.low(i) in en.PAYMENTS)])
    is_of_an_amount = any(x.term is head.by and x.tokens & places for x in choices.numbers)
    return head.shape == "top" and is_of_an_amount


def _heads(choices: Choices) -> Iterator[Head]:
    selections, figures = choices.selections(), list(_figures(choices))
    cue = choices.linked.cue
    yield from figures
    for own in selections:
        yield choices.showing("show", own, Head("show", features=(f"all distinct {bool(cue('distinct'))}",)))
        if len(own) < 3 and len(set(own[0].term.values)) < len(own[0].term.values):
            yield choices.showing(
                "show",
                own,
                Head(
                    "show",
                    is_distinct=True,
                    tokens=cue("distinct"),
                    features=(f"distinct {bool(cue('distinct'))} {bool(own[0].term.joins)} {own[0].term.type}",),
                    doubt=0.05,
                ),
            )
    for ranking in rankings(choices, figures):
        is_grouped = isinstance(ranking.by, Figure) or ranking.having
        for own in selections:
            if ranking.having and (own[0].term.type == "number" or (ranking.shape == "count having" and len(own) > 1)):
                continue
            if is_grouped and (
                len(own) > 2
                or own[0].term.attribute is getattr(getattr(ranking.by, "term", None), "attribute", None)
                or any(x.term.sort == "list" for x in own[1:])
            ):
                continue
            head = choices.showing("key" if is_grouped else "show", own, ranking)
            is_same = ranking.by is own[0].term
            yield replace(
                head,
                features=(
                    *head.features,
                    f"{head.shape} shows by {is_same} {choices.linked.opening}",
                    _recurring(head),
                ),
                doubt=head.doubt - 0.3 * is_same,
            )
    yield from _groups(choices, selections, figures)
    yield from _contrasts(choices)
    yield from _sets(choices, selections)
    yield from _lacking(choices, selections)


def _recurring(head: Head) -> str:
    """What has many rows is more often ranked by their total than by its best."""
    key = head.shown[0]
    by = head.by.function if isinstance(head.by, Figure) else head.by and head.by.type
    return f"{head.shape} by {by} of key {bool(key.joins)} {len(set(key.values)) * 1.5 < len(key.values)}"


def _sets(choices: Choices, selections: Sequence[tuple[Choice, ...]]) -> Iterator[Head]:
    """What has rows of two sorts, or of the one but not of the other."""
    plain = sorted(
        (x for x in choices.filters.all if x.sort in ("value", "=", "compare") and x.doubt < 0.7),
        key=lambda x: x.first,
    )
    pairs = [
        (a, b) for a, b in combinations(plain, 2) if a.terms == b.terms and not a.own & b.own and not a.rows & b.rows
    ]
    for first, second in pairs[:4] if choices.linked.cues["and"] else ():
        denial = choices.linked.cue("not") & (1 << second.first) - (1 << first.first)
        features = (
            *first.features,
            *second.features[7:],
            f"sets both {'both' in map(choices.words.low, range(first.first))}",
        )
        head = Head(
            "EXCEPT" if denial else "INTERSECT",
            parts=(first, second),
            own=first.own | second.own,
            tokens=first.tokens | second.tokens | denial,
            features=features,
            doubt=first.doubt + 0.2,
        )
        yield from (choices.showing("show", own, head) for own in selections if len(own) < 3 and own[0].mention)


def _lacking(choices: Choices, selections: Sequence[tuple[Choice, ...]]) -> Iterator[Head]:
    """The groups that have no row of some sort."""
    every = Filter("all", "true", (), choices.view.every, 0, 0, ())
    for each in [x for x in choices.filters.all if x.sort in ("value", "=", "compare", "yes") and x.doubt < 0.7][:4]:
        for at in [at for at in choices.linked.cues["not"] if 0 < each.first - at.start < 7][-1:]:
            features = (*each.features, "lacking", f"lacking {choices.words.low(at.start)}")
            head = Head("EXCEPT", parts=(every, each), own=each.own, tokens=each.tokens | bits(at), features=features)
            for own in (own for own in selections if len(own) == 1 and own[0].mention):
                if len(set(own[0].term.values)) < len(own[0].term.values) and own[0].term not in each.terms:
                    yield choices.showing("show", own, replace(head, doubt=each.doubt + 0.2))


def _figures(choices: Choices) -> Iterator[Head]:
    linked, cue = choices.linked, choices.linked.cue
    counts = cue("count") | (cue("sum") if cue("count") else 0)
    count = Head(
        "count",
        figures=(Figure("count"),),
        tokens=counts,
        features=(f"count cued {bool(counts)}",),
        doubt=0 if counts else 0.6,
    )
    singles = [] if choices.counts_units else [count]
    for each in [*choices.named, *choices.titles] if counts and not choices.counts_units else ():
        features = (*choices.judged("counted", each), f"counted distinct {bool(cue('distinct'))}")
        repeats = each.term.joins or len(set(each.term.values)) < len(each.term.values) or each.term.sort == "list"
        if repeats and (not choices.counts_rows or each.tokens >> linked.asking + 2 & 1):
            singles.append(
                Head(
                    "count distinct",
                    figures=(Figure("distinct", each.term),),
                    tokens=counts | cue("distinct") | each.tokens,
                    features=features,
                    doubt=each.doubt + 0.1,
                )
            )
        if (
            each.mention and 0 < each.mention.first - counts.bit_length() + 1 < 4 and not each.why
        ):  # the rows, called by a column's name
            singles.append(
                replace(
                    count,
                    tokens=counts | each.tokens,
                    features=(f"rows called {each.term.type}", f"rows called {each.mention.fit}"),
                    doubt=0.2,
                )
            )
    lengths = [
        Choice(choices.view.derived("len", x.term), x.mention)
        for x in choices.named
        if x.term.sort == "list" and x.doubt < 0.3
    ]
    cued = [(name, at) for name in ("sum", "avg", "median") for at in linked.cues[name][:2]]
    cued += [
        (name, at)
        for at in linked.cues["top"][:2]
        for name in (["min"] if choices.words.low(at.start) in LOW else ["max", "min"])
    ]
    cued += [("range", at) for at in linked.cues["difference"][:1] if len(linked.cues["top"]) > 1]
    cued += [("sum", range(0))] if not linked.cues["sum"] else []
    for function, at in cued:
        word = " ".join(choices.words.low(i) for i in at)
        dates = [x for x in choices.named if x.term.sort == "date"] if function in ("max", "min") else []
        for each in (*choices.amounts, *lengths, *dates):
            if word in en.AGE_WORDS and (function == "max") not in ways_of(word, each.term):
                continue
            gap = max(min(each.mention.first - at.stop, 4), -2) if each.mention and at else "none"
            features = (
                *choices.judged("figure", each),
                f"{function} {word}",
                f"{function} {word} {each.term.type}",
                f"figure gap {gap}",
                f"{function} of {each.term.label.lower()}",
            )
            tokens = (
                bits(at) | each.tokens | (counts if function == "sum" else cue("top") if function == "range" else 0)
            )
            tokens |= union(bits(x) for x in linked.cues["count"] if x.start == at.stop and each.mention)
            singles.append(
                Head(
                    function,
                    figures=(Figure(function, each.term),),
                    own=bits(at) if function != "sum" else 0,
                    tokens=tokens,
                    features=features,
                    doubt=each.doubt + 0.4 * (not at),
                )
            )
    yield from singles
    firm = [each for each in singles if each.doubt < 0.15 and each.shape != "count distinct"][:6]
    for size in (2, 3) if cue("and") else ():
        for own in combinations(firm, size):
            owned = [each.own for each in own]
            if (
                len({(x.shape, x.figures[0].term) for x in own}) == size
                and sum(x.bit_count() for x in owned) == sum(owned).bit_count()
            ):
                tokens = own[0].tokens | own[1].tokens | own[-1].tokens
                features = (
                    *own[0].features,
                    *(x for each in own[1:] for x in each.features[-4:]),
                    f"figures {len({x.figures[0].term for x in own})} of {size}",
                )
                yield Head(
                    "figures",
                    figures=tuple(each.figures[0] for each in own),
                    own=sum(owned),
                    tokens=tokens,
                    features=features,
                    doubt=0.1,
                )
    if linked.opening == "is":
        yield Head("any")


def _groups(choices: Choices, selections: Sequence[tuple[Choice, ...]], figures: Sequence[Head]) -> Iterator[Head]:
    cues = choices.linked.cue("group", "compare")
    keys = [
        own for own in selections if len(own) < 4 and own[0].mention and all(x.term.sort != "list" for x in own[1:])
    ]
    keys += [(Choice(each.terms[0]),) for each in choices.filters.all if each.sort == "either"][:2]
    for each in (x for x in figures if x.figures and x.shape != "range") if cues or choices.linked.cues["and"] else ():
        for own in (own for own in keys if all(x.term is not figure.term for x in own for figure in each.figures)):
            if own[0].term.sort != "list" or all(
                x.term is None or x.term.type not in ("list", "len") for x in each.figures
            ):
                features = (*each.features, f"group {each.shape} cued {bool(cues)}")
                head = replace(
                    each,
                    shape="group",
                    tokens=each.tokens | cues,
                    features=features,
                    doubt=min(each.doubt, 0.5) + 0.3 * (not cues),
                )
                yield choices.showing("key", own, head)


def _contrasts(choices: Choices) -> Iterator[Head]:
    cue, filters = choices.linked.cue, choices.filters
    is_yes_or_no = choices.linked.opening == "is" and not choices.words.find("or")
    is_fewer = bool(choices.words.find("fewer|less|lower|smaller"))
    measures = [
        (Figure("count"), None),
        *(
            (Figure("sum", each.term), each)
            for each in (*choices.amounts, *(x for x in choices.timed if x.term.sort == "number"))
        ),
    ]
    likely = sorted((each for each in filters.all if each.doubt < 0.7), key=lambda each: each.doubt)
    pairs = [
        (a, b)
        for a, b in combinations(sorted((x for x in filters.anchors if x.doubt < 1), key=lambda x: x.first), 2)
        if a.terms == b.terms and not a.own & b.own
    ]
    shapes: list[tuple[str, tuple[Filter, ...], int]] = [
        ("share", (each,), cue("share")) for each in likely[:10] if cue("share")
    ]
    shapes += [("every", (each,), cue("all")) for each in likely[:10] if cue("all")]
    shapes += [
        ("difference", pair, cue("difference", "more"))
        for pair in pairs[:6]
        if cue("difference", "more", "growth", "next")
    ]
    shapes += [
        ("exceeds", pair[::-1] if is_fewer else pair, cue("difference", "more"))
        for pair in pairs[:6]
        if cue("more") and is_yes_or_no
    ]
    shapes += [("growth", pair, cue("growth", "share")) for pair in pairs[:6] if cue("growth") and cue("share")]
    for shape, parts, tokens in shapes:
        for figure, choice in measures[: 1 if shape == "every" else None]:
            if shape == "share" and choice and choice.term.attribute and choice.term.attribute.column.unit == "%":
                continue
            judged = (
                choices.judged("contrast", choice)[3:7]
                if choice
                else [f"{shape} rows {min(parts[0].rows.bit_count(), 2)}"]
            )
            features = (
                f"{shape} {figure.function} {choice.term.type if choice else ''}",
                *judged,
                *(x for part in parts for x in part.features),
            )
            used = tokens | cue("count", "sum") | parts[0].tokens | parts[-1].tokens | (choice.tokens if choice else 0)
            is_first = choices.is_first_greater(parts[0].first, parts[-1].first, figure.term)
            is_signed = shape == "difference" and is_first is not None
            yield Head(
                shape,
                figures=(figure,),
                parts=parts[::-1] if is_signed and not is_first else parts,
                is_signed=is_signed,
                own=parts[0].own | parts[-1].own,
                tokens=used,
                features=features,
                doubt=parts[0].doubt + (choice.doubt if choice else 0.1),
            )
