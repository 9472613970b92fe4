"""Questions with a superlative: the top records, or the top group."""

from dataclasses import replace
from typing import cast

from tallyhop.core import english as en
from tallyhop.core.quantities import NUMBER_WORDS
from tallyhop.planning.grammar.frame import Frame
from tallyhop.planning.grammar.scales import field_on_scale, runs_backwards
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, HINTED, PARTLY
from tallyhop.planning.plan import Attribute, Compute, Extract, Op, Refers, Select


async def plan_extreme(frame: Frame, asks_for_records: bool) -> bool | None:
    """ "The second largest" is planned as "the largest", and that step is then given its place."""
    words, first = frame.words, len(frame.out.steps)
    ordinal = words.take(rf"(?:{'|'.join(en.ORDINALS)}|[2-9](?:nd|rd|th))(?= (?:{'|'.join(en.SUPERLATIVES)}))")
    done = await _plan_top(frame, asks_for_records)
    if ordinal and done is None:
        words.release(ordinal)
    elif ordinal:
        place = en.ORDINALS.get(words.low(ordinal.start)) or int(words.low(ordinal.start)[0])
        for number, step in enumerate(frame.out.steps[first:], first):
            if isinstance(step, Compute) and step.op in ("max", "min"):
                frame.out.steps[number] = replace(step, n=place, is_nth=True)
    return done


async def _plan_top(frame: Frame, asks_for_records: bool) -> bool | None:
    words = frame.words
    comparing = len(frame.names) > 1 and not words.find("than|how much")
    adjectives = en.SUPERLATIVES | (en.COMPARATIVES if comparing else set())
    at = words.find(rf"(?<!at )(?:{'|'.join(adjectives)})(?! \d{{4}})")
    in_name = at and any(at.start in n.tokens and n.score >= FULLY for n in frame.conditions.anchors.namings(frame.all))
    in_name = in_name or (at and any(at.start in amount.at for amount in frame.parse.amounts))
    is_verb = (
        at
        and words.low(at.start) in ("last", "first")
        and words.low(at.start - 1) != "the"
        and at.stop < len(words)
        and words.low(at.stop) != ","
    )
    if is_verb:
        at = words.find(f"(?<!at )(?:{'|'.join(en.SUPERLATIVES - {'last', 'first'})})")
    if not at or in_name or len(frame.names) == 1 or (frame.names and words.find("^compare")):
        return None
    frequent = words.take(en.FREQUENT)
    word, scale = words.low(at.start), en.SCALES[words.low(at.start)]
    words.use(at)
    if words.low(at.stop) in en.PLAIN_ADJECTIVES | en.SUPERLATIVES:
        inner = en.SCALES[words.low(at.stop)]
        scale, at = replace(inner, high=inner.high == scale.high), range(at.start, at.stop + 1)
        words.use(at)
    n = frame.take_size() or 1
    after = frame.phrase_after(at.stop + (words.low(at.stop).isdigit()))
    counts_records = word in ("most", "fewest", "least") and len(at) == 1 and frame.head in range(at.stop, at.stop + 4)
    counts_records = counts_records and words.low(at.start - 1) not in NUMBER_WORDS  # "the five most ..."
    if frequent or (
        not asks_for_records and (counts_records or (words.find("number of", after) and frame.head == after.stop))
    ):
        return await _top_group(frame, frequent or at, scale.high, n)
    if not asks_for_records and (done := await _top_total(frame, at, after, scale, n)):
        return done
    if frame.head is None and not frame.names and not frame.conditions.anchors.namings(after):
        return False
    opening = min(at.start, at.start if frame.head is None else frame.head)
    outer = range(max((i for i in range(opening) if words.low(i) == "the"), default=opening))
    if asks_for_records and (done := await _like_the_top(frame, at, after, scale, word)):
        return done
    further = _further(frame, at, n)
    is_inner = (
        further
        or (frame.names and not words.find("of|who|where|how", outer))
        or (asks_for_records and not words.find("of the", range(opening)))
    )
    wanted = None if is_inner else await _outer(frame, outer, at)
    aggregate = next((op for op, said in en.AGGREGATES.items() if wanted and n > 1 and words.take(said)), "value")
    if further:
        words.use(further)
    attribute = await _ranked_by(frame, after, scale, word)
    if attribute.key:
        _take_verb(frame, at, frame.kind.fields[attribute.key].label)
    high = scale.high != runs_backwards(attribute.key, word)
    links = [n for n in frame.conditions.anchors.namings(frame.all) if n.info.refers_to == frame.kind.name]
    link = next((n for n in links if wanted and n.score >= FULLY and words.low(min(n.tokens) - 1) == "'s"), None)
    words.use(link.tokens if link else ())
    values = frame.out.add(Extract(await frame.select(), attribute))
    top = Compute("max" if high else "min", values, n=n)
    if further:
        words.release(further)
        op: Op = "count" if words.take(en.COUNT, further) or words.text.lower().startswith("how many") else "list"
        return frame.finish(Compute(op, await frame.select(further, frame.out.add(top))))
    if wanted and link:  # "the size of the oldest shop's neighbour"
        named = frame.out.add(Select(frame.kind.name, Refers(link.info.key, frame.out.add(top), inverse=True)))
        return frame.finish(Compute("value", frame.out.add(Extract(named, wanted))))
    if wanted:
        return frame.finish(Compute(cast("Op", aggregate), frame.out.add(Extract(frame.out.add(top), wanted))))
    if asks_for_records and words.text.lower().startswith("how many"):
        return frame.finish(Compute("count", frame.out.add(top)))
    is_amount = (
        words.low(0) == "what" and not asks_for_records and not frame.names and at.start < (frame.head or len(words))
    )
    return frame.finish(
        Compute("value", frame.out.add(top))
        if is_amount and n == 1 and attribute.key and words.low(after.start)
        else top
    )


def _take_verb(frame: Frame, at: range, label: str) -> None:
    """In "arrived earliest" and "hit most often", the verb before the superlative goes with what ranks."""
    words, verb = frame.words, at.start - 1
    if verb > 0 and words.content(range(verb, len(words))) == [verb] and not words.is_proper(verb):
        frame.out.doubts.append(f'I took "{words.say([verb, *at])}" to go by {label}.')
        words.use([verb])


async def _like_the_top(frame: Frame, at: range, after: range, scale: en.Scale, word: str) -> bool:
    """ "How many ships are in the same port as the oldest one?" and "... by the builder of the oldest"."""
    words, link = frame.words, at.start - 2
    if words.low(link) not in ("as", "of", "where") or words.low(link + 1) != "the" or link <= (frame.head or 0) + 1:
        return False
    shared = frame.attributes.field(range(link - 2, link))
    if shared is None or shared.key is None:
        return False
    ranked = await _ranked_by(frame, range(at.stop, at.stop) if words.low(at.stop) == "one" else after, scale, word)
    words.take(r"(?:is|was) \w+$")
    values = frame.out.add(Extract(await frame.select(range(at.start, len(words))), ranked))
    is_high = scale.high != runs_backwards(ranked.key, word)
    top = frame.out.add(Compute("max" if is_high else "min", values))
    alike = frame.out.add(Select(frame.kind.name, Refers(shared.key, top, shares=True)))
    op: Op = "count" if words.take(en.COUNT) else "list"
    words.take(en.AGGREGATES["sum"])
    words.take(r"(?:\w+ed )?(?:in|at|by|from) the")
    return frame.finish(Compute(op, await frame.select(range(link), alike)))


def _further(frame: Frame, at: range, n: int) -> range | None:
    """What is then asked of the top few: "Of the five oldest, which are ...", "How many of the five oldest are ..."."""
    words, rest = frame.words, range(at.stop, len(frame.words))
    if n < 2:
        return None
    if words.low(0) in ("of", "among", "out") and (asks := words.find(", (?:how many|which)", rest)):
        return range(asks.stop - 1 - (words.low(asks[-1]) == "many"), len(words))
    if words.find("^(?:how many|which) of") and frame.head is not None and frame.head in rest:
        verbs = (i for i in range(frame.head + 1, len(words)) if words.low(i) in en.AUXILIARIES)
        start = next(verbs, len(words)) if words.low(frame.head + 1) == "by" else frame.head + 1
        return range(start, len(words)) if words.content(range(start, len(words))) else None
    return None


async def _outer(frame: Frame, within: range, at: range) -> Attribute | None:
    """What "the price of the heaviest ..." asks for in the end. After "was" or "does", the last word belongs to it."""
    words, last = frame.words, len(frame.words) - 1
    is_inverted = len(within) > 0 and words.low(within[-1]) in en.AUXILIARIES and last > max(at.stop, frame.head or 0)
    is_inverted = is_inverted and frame.head is not None and words.low(len(within) - 2) not in ("what", "which", "who")
    said = [*within, *[last] * is_inverted]
    if words.low(0) == "when":
        dated = [i for i in frame.date_words() if i in said]
        return frame.attributes.field(dated or said, numeric=True) or frame.attributes.on_scale(en.SCALES["latest"])
    found = frame.attributes.field(said, least=CLEARLY)
    if not found and frame.head not in frame.asked and frame.asked.stop <= len(within):
        found = await frame.attributes.by_meaning(frame.asked) if words.content(frame.asked) else None
    if not found and frame.head is not None and words.low(len(within) - 1) == "of" and words.content(within):
        return frame.attributes.to_read(within, numeric=False)
    verbs = [i for i in words.content(said) if not words.is_proper(i) and words.low(i) not in en.OPERATIVE]
    if found and len(verbs) == 1 and (verbs == [last] or words.low(verbs[0] - 1) in ("that", "which", "who")):
        label = frame.kind.fields[found.key or ""].label.partition(" > ")[0]
        frame.out.notes.append(f'"{words.say(verbs)}" as {label}')
        words.use(verbs)
    return found


async def _top_total(frame: Frame, at: range, after: range, scale: en.Scale, n: int) -> bool:
    """ "Which region has the highest total sales?" and "... the most beds?" rank groups by a figure."""
    words, marks = frame.words, frame.words.used
    if words.low(frame.asked.start - 1) not in ("which", "what") and words.low(0) != "who":
        return False
    by = frame.attributes.field(range(frame.asked.stop or at.start), least=CLEARLY)
    op = next((op for op, said in en.AGGREGATES.items() if words.take(said)), None)
    is_amount = words.low(at.start) in ("most", "fewest", "least") and len(at) == 1 and frame.head != after.stop
    is_label = by and (by.measure != "value" or not frame.kind.fields[by.key or ""].ordered)
    if by and (op or (is_amount and is_label)) and frame.head not in range(at.start):
        measured, word = frame.attributes.field(after, numeric=True), words.low(at.start)
        if not measured and op == "mean" and not words.content(after):  # "the cheapest on average"
            measured = frame.attributes.on_scale(scale, word)
        if measured and (op or frame.kind.fields[measured.key or ""].type == "number"):
            chosen = await frame.select()
            labels, values = (frame.out.add(Extract(chosen, attribute)) for attribute in (by, measured))
            groups = frame.out.add(Compute("group", labels, values, op or "sum"))
            return frame.finish(
                Compute("max" if scale.high != runs_backwards(measured.key, word) else "min", groups, n=n)
            )
    words.used = marks
    return False


async def _ranked_by(frame: Frame, after: range, scale: en.Scale, word: str) -> Attribute:
    words, attributes = frame.words, frame.attributes
    paid = words.find("costs?(?: us| you)?(?: the)?$", range(next(i for i in frame.all if words.low(i) == word)))
    if paid and (info := field_on_scale(frame.index, en.SCALES["dearest"])):  # "costs the most to mend"
        tail = range(paid.stop + 1, len(words))
        words.use(paid)
        if words.low(tail.start) in ("to", "in") and not (found := attributes.field(tail, numeric=True)):
            frame.out.doubts.append(f'I took "{words.say([*paid, paid.stop, *tail])}" as {info.label}.')
            words.use(tail)
        elif words.low(tail.start) in ("to", "in") and found:
            return found
        return attributes.on_scale(en.SCALES["dearest"]) or Attribute(info.key)
    marker = words.find("(?:going |measured |ranked )?by|in terms of")
    phrases = [after, frame.phrase_after(marker.stop)] if marker else [after]
    # In "the oldest closed case" the words before the noun narrow the set, and the adjective alone ranks it.
    narrows = frame.head == after.stop and scale.nouns.startswith("date")
    is_alone = frame.head == after.start - 1 and not marker  # "the dearest hut built ...": only the adjective ranks
    if is_alone and not narrows and not frame.date_words() and (found := attributes.on_scale(scale, word)):
        return found
    for phrase in reversed(phrases[narrows:]):
        if found := attributes.field(phrase, numeric=True, least=HINTED if scale.nouns else PARTLY, scale=scale):
            words.take("date|time", phrase)
            return found
    dated = frame.date_words() if scale.nouns.startswith("date") else []
    bounded = any(abs(i - amount.at.start) < 4 for i in dated for amount in frame.parse.amounts)
    if dated and not bounded and (found := attributes.field(dated, numeric=True)):
        words.take("date|time", range(max(dated), min(max(dated) + 2, len(words))))
        return found
    is_noun = any(i == after.start and index is frame.index for i, index in frame.parse.kinds)
    is_bare = not words.content(after) or frame.head == after.stop or is_noun
    if is_bare and (
        found := attributes.on_scale(scale, word) or attributes.field(frame.all, numeric=True, least=CLEARLY)
    ):
        return found
    if found := await attributes.by_meaning(after, numeric=True):
        return found
    rest = range((frame.head or 0) + 1, len(words))
    return attributes.to_read(
        after
        if frame.head is not None and after.stop <= frame.head and words.content(after) and frame.head != after.stop
        else rest,
        True,
        scale,
    )


async def _top_group(frame: Frame, at: range, high: bool, n: int) -> bool:
    """ "Which city has the most shops?" and "the most common colour"."""
    words = frame.words
    phrase = frame.phrase_after(
        at.stop
        if not words.content(frame.asked) and words.low(0) != "who" and frame.asked.start >= at.start
        else frame.asked.start
    )
    before = range(at.start)
    by = frame.attributes.field([*phrase, *frame.date_words()] if words.find("year|month", phrase) else phrase)
    by = by or frame.attributes.field(before, least=CLEARLY) or await frame.attribute(phrase, numeric=False)
    if by.key:
        _take_verb(frame, at, frame.kind.fields[by.key].label)
    groups = frame.out.add(Compute("group", frame.out.add(Extract(await frame.select(), by))))
    return frame.finish(Compute("max" if high else "min", groups, n=n))
