"""Questions with a superlative: the top records, or the top group."""

from dataclasses import replace

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.anchors import field_on_scale
from tallyhop.agent.grammar.frame import Frame
from tallyhop.agent.plan import (
    Attribute,
    Compute,
    Extract,
)


async def plan_extreme(frame: Frame, asks_for_records: bool) -> bool | None:
    words = frame.words
    comparing = len(frame.names) > 1 and not words.find("than|how much")
    adjectives = en.SUPERLATIVES | (en.COMPARATIVES if comparing else set())
    at = words.find(rf"(?<!at )(?:{'|'.join(adjectives)})(?! \d{{4}})")
    in_name = at and any(at.start in n.tokens and n.score >= 0.9 for n in frame.conditions.anchors.namings(frame.all))
    is_verb = (
        at
        and words.low(at.start) in ("last", "first")
        and words.low(at.start - 1) != "the"
        and at.stop < len(words)
        and words.low(at.stop) != ","
    )
    if (
        not at
        or in_name
        or (is_verb and not words.find("|".join(en.SUPERLATIVES - {"last", "first"})))
        or len(frame.names) == 1
    ):
        return None
    if is_verb:
        at = words.find("|".join(en.SUPERLATIVES - {"last", "first"})) or at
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
    if frequent or (
        not asks_for_records and (counts_records or (words.find("number of", after) and frame.head == after.stop))
    ):
        return await _top_group(frame, frequent or at, scale.high, n)
    if frame.head is None and not frame.names and not frame.conditions.anchors.namings(after):
        return False
    attribute = await _ranked_by(frame, after, scale, word)
    high = scale.high != (attribute.key == "age" and word in en.AGE_WORDS)
    outer = range(min(frame.head or 0, at.start))
    wanted = (
        None
        if asks_for_records and frame.head is not None and not words.find("of the", outer)
        else _outer(frame, outer)
    )
    values = frame.out.add(Extract(await frame.select(), attribute))
    top = Compute("max" if high else "min", values, n=n)
    if wanted:
        return frame.finish(Compute("value", frame.out.add(Extract(frame.out.add(top), wanted))))
    is_amount = (
        words.low(0) == "what" and not asks_for_records and not frame.names and at.start < (frame.head or len(words))
    )
    return frame.finish(
        Compute("value", frame.out.add(top))
        if is_amount and n == 1 and attribute.key and words.low(after.start)
        else top
    )


def _outer(frame: Frame, within: range) -> Attribute | None:
    """What "the price of the heaviest ..." asks for in the end."""
    if frame.words.low(0) == "when":
        info = field_on_scale(frame.index, en.SCALES["latest"])
        return frame.attributes.field(frame.date_words()) or (Attribute(info.key) if info else None)
    return frame.attributes.field(within, least=0.75) if frame.words.find("of|who|where|how", within) else None


async def _ranked_by(frame: Frame, after: range, scale: en.Scale, word: str) -> Attribute:
    words, attributes = frame.words, frame.attributes
    marker = words.find("(?:going |measured |ranked )?by|in terms of")
    phrases = [after, frame.phrase_after(marker.stop)] if marker else [after]
    # In "the oldest closed case" the words before the noun narrow the set, and the adjective alone ranks it.
    narrows = frame.head == after.stop and scale.nouns.startswith("date")
    for phrase in reversed(phrases[narrows:]):
        if found := attributes.field(phrase, numeric=True, least=0.3 if scale.nouns else 0.45, scale=scale):
            words.take("date|time", phrase)
            return found
    dated = frame.date_words() if scale.nouns.startswith("date") else []
    bounded = any(abs(i - amount.at.start) < 4 for i in dated for amount in frame.grounded.amounts)
    if dated and not bounded and (found := attributes.field(dated, numeric=True)):
        words.take("date|time", range(max(dated), min(max(dated) + 2, len(words))))
        return found
    if not words.content(after) or frame.head == after.stop:
        if info := field_on_scale(frame.index, scale, word):
            return Attribute(info.key, unit=attributes.unit)
        if found := attributes.field(frame.all, numeric=True, least=0.75):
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
    by = by or frame.attributes.field(before, least=0.75) or await frame.attribute(phrase, numeric=False)
    groups = frame.out.add(Compute("group", frame.out.add(Extract(await frame.select(), by))))
    return frame.finish(Compute("max" if high else "min", groups, n=n))
