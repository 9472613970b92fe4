"""Questions that sum a set up: shares, aggregates, groups and distinct values."""

from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core.english import Aggregate
from tallyhop.core.filters import COMPARE
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural
from tallyhop.planning.grammar.frame import Frame
from tallyhop.planning.grammar.vocabulary import CLEARLY, PARTLY
from tallyhop.planning.plan import (
    AllOf,
    AnyOf,
    Attribute,
    Compute,
    Extract,
    FieldTest,
    Reads,
    Select,
    conjuncts,
    leaves,
)


async def plan_share(frame: Frame, marker: range) -> bool:
    """The whole is the noun phrase, and the part starts at the main verb."""
    if await _share_of_total(frame, marker):
        return True
    words, after = frame.words, (frame.head or marker.stop) + 1
    verbs = [i for i in range(after, len(words)) if words.low(i) in en.AUXILIARIES]
    cut = next((i for i in verbs if words.low(i - 1) not in ("that", "which", "who")), after)
    if cut == after and words.low(after) in STOPWORDS - en.AUXILIARIES:
        frame.out.doubts.append(f"I took the share to be of all {frame.kind.plural}.")
    whole = await frame.select(range(cut))
    return frame.finish(Compute("share", await frame.select(range(cut, len(frame.words)), whole), whole))


async def _share_of_total(frame: Frame, marker: range) -> bool:
    """ "What share of the cost went to ...?" divides sums, not counts."""
    words, phrase = frame.words, frame.phrase_after(marker.stop)
    verbs = [i for i in range(phrase.start, len(words)) if words.low(i) in en.AUXILIARIES | en.MOVING]
    phrase = range(phrase.start, min([phrase.stop, *verbs]))
    named = [n for n in frame.conditions.anchors.namings(phrase) if n.info.type == "number" and n.score >= PARTLY]
    measured = frame.attributes.field(phrase, numeric=True) if named and frame.head != phrase.stop else None
    if measured is None:
        return False
    words.take(en.AGGREGATES["sum"], phrase)
    cut = next(iter(verbs), phrase.stop)
    whole = await frame.select(range(cut))
    part = await frame.select(range(cut, len(words)), whole)
    of, other = (frame.out.add(Extract(chosen, measured)) for chosen in (part, whole))
    return frame.finish(Compute("share", of, other, "sum"))


async def plan_universal(frame: Frame) -> bool:
    """ "Are all the ships in Hull approved?" asks for the share of them that pass the last condition."""
    conditions = conjuncts(frame.out.where_of(await frame.select()))
    if not conditions:
        return False
    if frame.head is not None and "and" in map(frame.words.low, range(frame.head, len(frame.words))):
        frame.out.doubts.append("I took only the last condition to be what is asked of them all.")
    frame.out.steps[-1] = Select(frame.kind.name, AllOf(tuple(conditions[:-1])))
    whole = len(frame.out.steps) - 1
    part = frame.out.add(Select(frame.kind.name, conditions[-1], whole))
    return frame.finish(Compute("share", part, whole, is_test=True))


def take_aggregate(frame: Frame, asks_for_records: bool) -> tuple[Aggregate, range] | None:
    words = frame.words
    for op, pattern in en.AGGREGATES.items():
        at = words.find(pattern)
        if at and {"than", "above", "below"} & {words.low(at.start - 1), words.low(at.start - 2)}:
            continue  # it is compared with, not asked for
        in_name = at and any(
            n.score >= 0.95 and len(n.tokens) > 1 and at.start in n.tokens
            for n in frame.conditions.anchors.namings(frame.all)
        )
        if at and not (asks_for_records and op == "sum") and not (in_name and len(frame.names) == 1):
            words.use(at if not in_name else ())
            while words.take(pattern):
                pass
            return op, at
    over_a_set = frame.head is not None and is_plural(words.low(frame.head)) and not asks_for_records
    if over_a_set and (at := words.find("^how (?:many|much)")) and not words.find(en.DISTINCT):
        counted = frame.attributes.unit or any(
            n.info.type == "number"
            for n in frame.conditions.anchors.namings(frame.asked if words.low(1) == "many" else frame.all)
        )
        return ("sum", at) if counted and not words.find(f"{en.COMPARE}|each(?! of)") else None
    return None


async def _measured(frame: Frame, at: range) -> Attribute:
    """What an aggregate is of: the words after it, or else after "how many"."""
    words = frame.words
    phrase = frame.phrase_after(at.stop)
    if not words.content(phrase) and not frame.conditions.anchors.namings(phrase):
        opener = words.find("how (?:many|much|long)")
        phrase = frame.phrase_after(opener.stop + bool(frame.attributes.unit)) if opener else phrase
    how = words.find(f"how (?:{'|'.join(en.HOW)})")
    is_bare = how and words.low(how.stop) in ("is", "are", "was", "were")
    if how and is_bare and (scaled := frame.attributes.on_scale(en.SCALES[en.HOW[words.low(how[-1])]])):
        words.use(how)
        return scaled
    found = frame.attributes.field(phrase, numeric=True) or frame.attributes.field(
        frame.all, numeric=True, least=CLEARLY
    )
    is_tally = found and not frame.kind.fields[found.key or ""].unit
    if is_tally and words.low(1) == "many" and frame.head not in frame.asked:
        words.use(frame.asked)  # in "how many students are enrolled" the noun only says what the field counts
    if not (found or words.content(phrase)) and (asked := words.find("^how much (?:did|do|does|was|were|has|have)")):
        phrase = range(asked.stop, max(asked.stop, min(at.start, frame.head or at.start)))  # "did we spend in total"
    return found or await frame.attribute(phrase, numeric=True)


async def plan_total(frame: Frame, op: Aggregate, at: range) -> bool:
    attribute = await _measured(frame, at)
    frame.words.take("how (?:many|much|long)")
    if attribute.ask and frame.head is None and not frame.names:
        return False
    if attribute.ask and frame.head is not None and at.start < frame.head:  # the rest says more about the value
        frame.words.use(i for i in range(at.stop, frame.head - 2) if frame.words.low(i + 1) != "'s")
    frame.take_size()
    chosen = await frame.select()
    if key := _asked_apart(frame, chosen):
        labels = frame.out.add(Extract(chosen, Attribute(key)))
        return frame.finish(Compute("group", labels, frame.out.add(Extract(chosen, attribute)), op))
    return frame.finish(Compute(op, frame.out.add(Extract(chosen, attribute))))


def _asked_apart(frame: Frame, chosen: int) -> str | None:
    """The field of "in Hull and in York", where the repeated preposition asks for a figure for each."""
    said = [frame.words.low(i) for i in frame.all]
    is_repeated = any(
        word == "and" and said[i + 1] in en.PREPOSITIONS & set(said[:i]) for i, word in enumerate(said[:-1])
    )
    if not is_repeated or frame.words.find("together|altogether|combined|overall"):
        return None
    for either in (test for test in conjuncts(frame.out.where_of(chosen)) if isinstance(test, AnyOf)):
        keys = {test.key if isinstance(test, FieldTest) and test.op == "is" else None for test in either.of}
        if len(keys) == 1 and (key := keys.pop()) and frame.kind.fields[key].type != "list":
            return key
    return None


def _names_a_number(frame: Frame, within: range) -> bool:
    return any(n.info.type == "number" and n.score >= CLEARLY for n in frame.conditions.anchors.namings(within))


async def plan_group(frame: Frame, aggregate: tuple[Aggregate, range] | None, asks_for_records: bool) -> bool | None:
    words = frame.words
    announced = words.take(en.GROUP)
    counting = words.find(en.COUNT)
    is_tally = _names_a_number(frame, frame.asked)
    counting = counting if asks_for_records or is_tally or words.find("count them") else None
    if not (announced or counting or aggregate):
        return None
    choices = frame.attributes.choices(frame.all)
    by, start = None, 0
    while by is None and (marker := words.find(en.GROUP_BY, range(start, len(words)))):
        phrase, start = frame.phrase_after(marker.stop), marker.stop
        is_passive = (
            words.low(marker.start) == "by" and not announced and words.low(marker.start - 1).endswith(("ed", "en"))
        )
        named = frame.conditions.anchors.namings(frame.all)
        is_rate = any(" per " in n.info.key and marker.stop in n.tokens for n in named)
        if words.find("per (?:hour|day|night|week)", range(marker.start, len(words))):
            is_rate |= any(amount.at.stop <= marker.start for amount in frame.parse.amounts)
        if is_rate or is_passive or not words.free(phrase) or words.low(marker.stop) == "of":
            continue
        if words.low(marker.start - 1) in ("does", "do", "did") and len(phrase) > 1 and phrase.stop == len(words):
            words.use(phrase[-1:])  # the verb of "does each shop sell"
            phrase = phrase[:-1]
        if words.is_proper(phrase.start):
            continue
        by = frame.attributes.field([*phrase, *frame.date_words()] if words.find("year|month", phrase) else phrase)
        info = frame.kind.fields[by.key] if by and by.key else None
        if info and aggregate and words.low(marker.start) == "per" and info.type == "number" and is_plural(info.key):
            frame.out.doubts.append(f"I grouped by the number of {info.label}, and did not divide by it.")
        if by is None and (announced or words.low(marker[-1]) in ("each", "per") or words.find("count them")):
            by = await frame.attribute(phrase, numeric=False)
    if by is None and announced:
        before = range(announced.start)
        by = await frame.attribute(before if words.content(before) else frame.phrase_after(announced.stop), False)
    if by is None:
        return None
    if choices and by.ask:
        by = replace(by, ask=replace(by.ask, want="choice", choices=choices))
    elif by.ask:
        by = replace(by, is_open=True)
    measured = await _measured(frame, aggregate[1]) if aggregate else None
    if not aggregate and not asks_for_records and not frame.parse.amounts:  # "break the sales down by region"
        first = frame.phrase_after((counting or announced or range(0)).stop)
        if _names_a_number(frame, first):
            aggregate, measured = ("sum", first), frame.attributes.field(first, numeric=True)
    while words.take(f"{en.COUNT}|{en.LIST}|{en.COMPARE}|count them"):
        pass
    while aside := words.take(r"\( [^)]* \)"):
        frame.out.doubts.append(f'"{words.say(aside[1:-1])}" was not used.')
    chosen = await frame.select()
    labels = frame.out.add(Extract(chosen, by))
    if aggregate and measured:
        return frame.finish(Compute("group", labels, frame.out.add(Extract(chosen, measured)), aggregate[0]))
    return frame.finish(Compute("group", labels))


async def plan_distinct(frame: Frame) -> bool | None:
    """ "How many different colours are there?" asks for a field's values, not for records."""
    words = frame.words
    different, marks = words.take(en.DISTINCT), words.used
    bound = frame.bound_on_records()
    is_set = different or bound or (frame.asked and is_plural(words.low(frame.asked[-1])))
    by = frame.attributes.field(frame.phrase_after(frame.asked.start), least=CLEARLY) if is_set else None
    is_listed = different or (frame.head is not None and not words.find(en.COUNT))
    if by is None and is_set and is_listed and frame.head not in frame.asked and words.content(frame.asked):
        by = await frame.attributes.by_meaning(frame.asked)
    if different and words.take("|".join(en.ANYBODY), frame.asked):
        by = by or frame.attributes.field(range(frame.asked.start, len(words)))
    if by is None or (frame.kind.fields[by.key or ""].type == "number" and not different):
        if bound:
            words.used = marks
        return None
    if not different and words.free(frame.asked[-1:]):  # the field is only a condition on what is asked for
        words.used = marks
        return None
    counting = words.take(en.COUNT)
    words.take(en.LIST)
    having = tuple((op, limit.amount) for op, limit in (bound.limits if bound else ()) if isinstance(limit, Quantity))
    chosen = await frame.select()
    tests = list(leaves(frame.out.where_of(chosen)))
    if frame.head is None and any(isinstance(leaf, Reads) for leaf in tests):
        return False
    if tests and having and all(COMPARE[op](0, limit) for op, limit in having):
        frame.out.doubts.append(f"Those with no such {frame.kind.name} at all are left out.")
    groups = frame.out.add(Compute("group", frame.out.add(Extract(chosen, by)), having=having))
    return frame.finish(Compute("distinct" if counting else "list", groups))
