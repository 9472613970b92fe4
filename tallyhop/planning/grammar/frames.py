"""The shapes of question about records, and the order in which they are tried."""

from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.text import is_plural, singular
from tallyhop.planning.grammar.extremes import plan_extreme
from tallyhop.planning.grammar.frame import Frame
from tallyhop.planning.grammar.ground import values_in
from tallyhop.planning.grammar.lookups import plan_comparison, plan_lookup, plan_open, plan_values, take_related_record
from tallyhop.planning.grammar.subjects import named_in
from tallyhop.planning.grammar.totals import (
    plan_distinct,
    plan_group,
    plan_share,
    plan_total,
    plan_universal,
    take_aggregate,
)
from tallyhop.planning.grammar.vocabulary import CLEARLY, MANY, READ_THROUGH
from tallyhop.planning.plan import Compute, FieldTest, Op, Select, leaves


async def plan_records(frame: Frame) -> bool:
    """False if the question is not about records after all."""
    words = frame.words
    frame.names = await named_in(frame.corpus.view, frame.parse, frame.index)
    frame.conditions.references.names = frame.names
    while words.take(en.ASIDES):
        pass
    _take_owner(frame)
    await _find_head(frame)
    is_elliptic = (
        not frame.asked and bool(words.find("how many|which|what (?:percentage|share|proportion)")) and not frame.names
    )
    asks_for_records = frame.head is not None and (frame.head in frame.asked or is_elliptic)
    if _names_no_record(frame):
        return True
    if len(frame.names) > 1 and words.find("^(?:out of|of|among) .* , which"):  # the names are the set to choose from
        asks_for_records = not words.find("|".join(en.SUPERLATIVES | en.COMPARATIVES))
    is_choice = len(frame.names) > 1 and bool(words.find("of|among|between|out of|or", range(frame.names[-1].at.start)))
    if asks_for_records and not (is_choice and not words.find(en.MENTION)):
        frame.names = []  # a name here is a value or a reference, not the subject
    related = await take_related_record(frame)
    words.use(i for name in frame.names for i in name.at)
    for name in frame.names:
        words.take("named|titled|called", range(max(name.at.start - 1, 0), name.at.start))
    own = [i for i, index in frame.parse.kinds if index is frame.index and not _in_value(frame, i)]
    own = [i for i in own if i == frame.head or not _is_a_verb(frame, i)]
    # A noun that was only guessed from the text may name a part of a record, and then it is part of a condition.
    guessed = set(frame.kind.hints) - {frame.kind.name}
    words.use(i for i in own if words.low(i) not in guessed or not words.content([max(i - 1, 0)]))
    if frame.head is not None and frame.head == frame.subject.head and not _in_value(frame, frame.head):
        words.use([frame.head])
    _take_restatements(frame, asks_for_records)
    frame.attributes.take_unit(frame.all)
    if words.find(en.OPEN) and not words.find(f"{en.COMPARE}|{en.GROUP}"):
        return await plan_open(frame)
    if frame.head is None and not frame.names and related is None and not _has_fields(frame):
        if not _is_a_tally_of_texts(frame):
            return False
        frame.subject = replace(frame.subject, assumed=False)
    return await _choose_shape(frame, asks_for_records, related)


def _is_a_verb(frame: Frame, i: int) -> bool:
    """As "review" is in "Which papers did Ann review?", though the records be reviews."""
    words = frame.words
    return words.is_proper(i - 1) and not is_plural(words.low(i)) and bool(words.find("did|does", range(i - 1)))


def _is_a_tally_of_texts(frame: Frame) -> bool:
    """ "Which venue is the most common?" needs no noun for the records, where they are few and all of one kind."""
    is_readable = not frame.kind.is_unnamed and 2 < frame.kind.count == frame.corpus.catalog.files <= READ_THROUGH
    return is_readable and bool(frame.words.find(f"{en.FREQUENT}$"))


async def _choose_shape(frame: Frame, asks_for_records: bool, related: int | None) -> bool:
    words = frame.words
    if related is not None:
        return await plan_values(frame, related)
    if share := words.take(en.SHARE):
        return await plan_share(frame, share)
    if frame.head is not None and not frame.names and words.take(en.UNIVERSAL):
        return await plan_universal(frame)
    if (done := await plan_extreme(frame, asks_for_records)) is not None:
        return done
    aggregate = take_aggregate(frame, asks_for_records)
    if (done := await plan_group(frame, aggregate, asks_for_records)) is not None:
        return done
    if aggregate:
        return await plan_total(frame, *aggregate)
    if words.take(en.COMPARE) or (len(frame.names) > 1 and not asks_for_records) or words.find("^for each|of each"):
        return await plan_comparison(frame)
    if asks_for_records or (not frame.names and words.find("^how many (?:are|were|have|had|do|did|of)")):
        op: Op = "count" if words.take(en.COUNT) else "list"
        words.take(f"{en.LIST}|{en.DISTINCT}")
        return frame.finish(Compute(op, await frame.select()))
    if not frame.names and (done := await plan_distinct(frame)) is not None:
        return done
    return await plan_lookup(frame) or await _plan_headless(frame)


async def _plan_headless(frame: Frame) -> bool:
    """ "What is on on Thursdays?" names no records, but fields account for all that it says."""
    if frame.names or not frame.words.find("^what|^where|^who") or frame.kind.count > MANY:
        return False
    where = await frame.conditions.read(frame.all)
    tests = list(leaves(where))
    is_plain = bool(tests) and all(isinstance(test, FieldTest) and test.op != "exists" for test in tests)
    return is_plain and frame.finish(Compute("list", frame.out.add(Select(frame.kind.name, where))))


def _take_owner(frame: Frame) -> None:
    """Words for the collection or its owner are no condition. A file's name may have one that English does not."""
    words = frame.words
    owner = words.find(en.OWNER)
    at = owner or words.find(r"(?:in|on|at) (?:the|our) \w+$")
    if at and not words.is_proper(at[-1]):
        held = frame.index.values.having((words[at[-1]].stem,))
        is_value = any(whole for key, own in held.items() if key[0] != "@" for _, whole in own)
        if not is_value and (owner or set(held) == {f.SOURCE}):
            words.use(range(at.start, at.stop + (words.low(at.start) in en.AUXILIARIES)))


def _names_no_record(frame: Frame) -> bool:
    """ "Invoice 99", where invoices are numbered and none has that number."""
    words, named = frame.words, {i for name in frame.parse.names for i in name.at}
    for i, index in frame.parse.kinds:
        is_numbered = sum(
            alias.lower().startswith(f"{words.low(i)} ") for alias in (*index.kind.names, *index.kind.aliases)
        ) * 2 > len(index.kind.names)
        if is_numbered and any(map(str.isdigit, words.low(i + 1))) and i + 1 not in named and not frame.names:
            frame.out.refusal = ("not_found", f'No {index.kind.name} is called "{words.say([i, i + 1])}".')
    return frame.out.refusal is not None


def _take_restatements(frame: Frame, asks_for_records: bool) -> None:
    """Of "X, i.e. Y" the second wording stands. In "supplier contact cards", the last noun is what is counted."""
    words = frame.words
    if frame.head is None:
        return
    if marker := words.find(r"i\.e|that is to say|in other words"):
        words.use(range(frame.head + 1, marker.stop))
    before = frame.head - 1
    if singular(words.low(frame.head)) in en.ANY_RECORD and before > 0 and words.content([before]):
        keys = frame.index.values.having((words[before].stem,))
        is_known = any(_is_category(frame, key) for key in keys) or frame.conditions.anchors.namings([before])
        if not is_known and not words.low(before).endswith(("ed", "ing", "al", "st", "many")):
            frame.out.doubts.append(f'I took "{words.say([before, frame.head])}" to mean all {frame.kind.plural}.')
            words.use([before])
    tail = range(frame.head + 1, frame.asked.stop)
    if (
        (
            asks_for_records
            and tail
            and not is_plural(words.low(frame.head))
            and is_plural(words.low(tail[-1]))
            and words.find(en.COUNT)
        )
        and words.content(tail)
        and not frame.conditions.anchors.namings(tail)
    ):
        frame.out.doubts.append(f'I took "{words.say([frame.head, *tail])}" to mean {frame.kind.plural}.')
        words.use(tail)


def _is_category(frame: Frame, key: str) -> bool:
    info = frame.kind.fields.get(key)
    return info is not None and key[0] != "@" and all(value.count(" ") < 5 for value in info.values)


def _in_value(frame: Frame, i: int) -> bool:
    """The noun may also end a value, as in "Gold Customers"."""
    options = frame.index.values.having((frame.words[i - 1].stem, frame.words[i].stem)) if i else {}
    return any(whole and key[0] != "@" for key, held in options.items() for _, whole in held)


def _has_fields(frame: Frame) -> bool:
    return not frame.subject.assumed or bool(frame.words.find("^how many (?:are|were)"))


async def _find_head(frame: Frame) -> None:
    """With no word for the kind, a value or a word in names may stand for the records: "the excavators"."""
    if frame.head is not None and (frame.head in frame.asked or not frame.asked or frame.words.find("^of|^among")):
        return
    words = frame.words
    named = {i for name in frame.names for i in name.at}
    values = await values_in(words, frame.all, frame.index, frame.corpus.view)
    for value in sorted(values, key=lambda value: value.at[-1] not in frame.asked):
        last = value.at[-1]
        if frame.names and words.low(last + 1) == "of" and not words.find(en.COUNT):  # "the ratings of A and B"
            continue
        naming = frame.conditions.anchors.namings([last + 1] if last + 1 in frame.asked else [])
        if is_plural(words.low(last + 1)) and any(n.info.key in value.options for n in naming) and words.find(en.COUNT):
            frame.head = last + 1  # "EU members" are the records that have it
            frame.subject = replace(frame.subject, head=frame.head, assumed=False)
            return
        is_asked = last in frame.asked and (is_plural(words.low(last)) or words.find("|".join(en.SUPERLATIVES)))
        is_subject = (
            frame.head is None
            and not frame.names
            and (is_plural(words.low(last)) or words.low(value.at.start - 1) == "the")
        )
        as_field = any(n.score >= CLEARLY for n in frame.conditions.anchors.namings([last]))
        if (is_asked or is_subject) and last not in named and not as_field:
            anchor = frame.conditions.anchors.value(value, frame.all, is_head=True)
            if anchor and (
                anchor.info or (is_plural(words.low(last)) and frame.kind.complete and frame.kind.count < MANY)
            ):
                frame.head = last
                frame.subject = replace(frame.subject, assumed=False)
                return
