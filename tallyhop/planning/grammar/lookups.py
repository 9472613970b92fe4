"""Questions about particular records: one value, a comparison, yes or no, or an explanation."""

import re
from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core.text import STOPWORDS
from tallyhop.core.units import DATE
from tallyhop.planning.grammar.conditions import RELATED
from tallyhop.planning.grammar.facts import plan_search
from tallyhop.planning.grammar.frame import Frame
from tallyhop.planning.grammar.ground import values_in
from tallyhop.planning.grammar.references import named_records
from tallyhop.planning.grammar.scales import runs_backwards
from tallyhop.planning.grammar.vocabulary import CLEARLY, MANY, PARTLY
from tallyhop.planning.plan import AllOf, Attribute, Compute, Condition, Extract, Named, Op, Reads, Select, leaves
from tallyhop.reading.scan import Ask


async def plan_comparison(frame: Frame) -> bool:
    words = frame.words
    if frame.head is None and not frame.names:
        return False
    by_how_much = words.find(f"how (?:much|many)(?: \\S+)? (?:{'|'.join(en.COMPARATIVES - {'more', 'less'})})")
    claimed = words.find(en.BY_HOW_MUCH)
    is_difference = len(frame.names) == 2 and bool(
        words.take("how (?:much|many) (?:more|less)") or by_how_much or "the difference" in words.text
    )
    op: Op = "same" if words.take("same") else "difference" if is_difference else "compare"
    while words.take(en.COMPARE):
        pass
    how = words.find(f"how (?:{'|'.join(en.HOW)})")
    scale = en.SCALES[en.HOW[words.low(how[-1])]] if how else None
    words.use(how or by_how_much or ())
    word = words.low(by_how_much[-1]) if by_how_much else ""
    scale = scale or en.SCALES.get(word)
    if words.find("^for each") and (comma := words.find(",")):
        about, where = range(comma.stop, len(words)), range(comma.start)
    elif frame.names or frame.head is None:
        about, where = frame.all, range(0)
    else:  # "... each of the overdue orders ...": what stands just before the noun narrows the set
        start = next((i + 1 for i in range(frame.head - 1, -1, -1) if words.low(i) in STOPWORDS), 0)
        where = range(start, frame.head + 1)
        about = range(0)
    said = about or [i for i in frame.all if i not in where]
    is_claim = words.low(0) in en.AUXILIARIES and op == "compare"
    marks = words.used
    attribute = None if is_claim else frame.attributes.field(said)
    if attribute and len(words.content(said)) > 1 and frame.names:
        attribute = None
        words.used = marks
    if attribute is None and scale and not words.content(said):
        attribute = frame.attributes.on_scale(scale, word)
    if attribute is None and not is_claim:
        attribute = await frame.attributes.by_meaning(said)
    if attribute is None:
        if not words.content(said) and not scale:
            return _compare_everything(frame)
        attribute = frame.attributes.to_read(said, bool(frame.attributes.unit or scale), scale)
        if attribute.ask and (is_claim or not words.find("who|which|where")):
            attribute = replace(
                attribute,
                ask=_as_claim(attribute.ask, words.text) if is_claim else attribute.ask,
                is_open=not is_claim and attribute.ask.dimensions != (DATE,),
            )
    minus = _lesser(frame, words.low(claimed[-1]), attribute) if claimed and op == "difference" else None
    return frame.finish(Compute(op, frame.out.add(Extract(await frame.select(), attribute)), minus=minus))


def _lesser(frame: Frame, word: str, attribute: Attribute) -> Named | None:
    """Which of two records "how much more ... than" takes to be lower. If it is not, the difference is negative."""
    than = next((i for i in frame.all if frame.words.low(i) == "than"), None)
    after = [name for name in frame.names if than and name.at.start > than]
    if not after or word in en.EITHER_WAY or en.PLACE.search(attribute.key or ""):
        return None
    other = min(after, key=lambda name: name.at.start)
    is_high = en.SCALES[word].high != runs_backwards(attribute.key, word)
    return named_records([name for name in frame.names if (name is other) == is_high])


def _as_claim(ask: Ask, question: str) -> Ask:
    topic = f"has {ask.topic}" if re.match("(?i)(?:is|are) there", question) else ask.topic
    return replace(ask, want="claim", topic=topic, silence_is_no=bool(re.search(en.IN_SO_MANY_WORDS, question)))


def _compare_everything(frame: Frame) -> bool:
    """With no attribute named, the records' own sentences are the comparison."""
    if not frame.names:
        return False
    plan_search(frame.parse, frame.out, frame.out.add(Select(frame.kind.name, named_records(frame.names))))
    return True


async def take_related_record(frame: Frame) -> int | None:
    """ "... of the contract that replaced C-12": a record picked out by a reference to a named one."""
    words = frame.words
    links = [
        n
        for n in frame.conditions.anchors.namings(frame.all)
        if n.info.refers_to == frame.kind.name and n.score >= CLEARLY
    ]
    if len(frame.names) != 1 or not links:
        return None
    name = frame.names[0]
    start = max((i for i in range(min(name.at.start, links[0].tokens[0])) if words.low(i) == "the"), default=None)
    if start is None or not any(
        n.score >= PARTLY
        for n in frame.conditions.anchors.namings([*range(start), len(words) - 1])
        if n.info.refers_to is None
    ):
        return None
    end = max(name.at.stop, links[0].tokens[-1] + 1)
    anchors = frame.conditions.references.named(range(start, end))
    words.use(range(start, end))
    frame.names = []
    return frame.out.add(Select(frame.kind.name, anchors[0].condition)) if anchors else None


async def plan_values(frame: Frame, of: int) -> bool:
    attribute = await frame.attribute(frame.all, numeric=False)
    if left := frame.words.content():
        frame.out.doubts.append(f'"{frame.words.say(left)}" was not used.')
    return frame.finish(Compute("value", frame.out.add(Extract(of, attribute))))


async def _premise(frame: Frame) -> Condition:
    """Categories that the question takes for granted about a named record."""
    tests: list[Condition] = []
    for value in await values_in(frame.words, frame.all, frame.index, frame.corpus.view):
        anchor = frame.conditions.anchors.value(value, [])
        is_whole = anchor and anchor.info and any(whole for _, whole in value.options[anchor.info.key])
        if (
            anchor
            and anchor.info
            and is_whole
            and anchor.info.type == "text"
            and len(anchor.info.values) * 3 < anchor.info.count
        ) and (
            frame.words.low(value.at.start).endswith("ed")
            and value.at.stop == len(frame.words)
            and not frame.words.find("not")
        ):
            tests.append(anchor.condition)
    return AllOf(tuple(tests))


async def plan_open(frame: Frame) -> bool:
    if not frame.names or frame.kind.count < 2:
        return False
    chosen = frame.out.add(Select(frame.kind.name, AllOf((named_records(frame.names), await _premise(frame)))))
    plan_search(frame.parse, frame.out, chosen)
    return True


async def plan_lookup(frame: Frame) -> bool:
    """One value of a named or described record: from its field if one is meant, else from its text."""
    words, attributes = frame.words, frame.attributes
    if words.low(0) in en.AUXILIARIES:
        return await _yes_or_no(frame)
    counted = bool(words.take("how many"))
    while frame.names and words.take("(?:is |was )?(?:named|titled|called)"):
        pass
    how = words.take(f"how (?:{'|'.join(en.HOW)})")
    first = words.low(0)
    dated = frame.date_words() if first == "when" else []
    attribute = attributes.field(dated or frame.all, counted=counted)
    if attribute is None and (how or first == "when") and not words.content():
        attribute = attributes.on_scale(en.SCALES[en.HOW[words.low(how[-1])] if how else "latest"])
    if frame.names:
        attribute = attribute or await attributes.by_meaning(frame.all)
        chosen = frame.out.add(Select(frame.kind.name, named_records(frame.names)))
        quoted = {i for at in frame.parse.quotes for i in at}
        left = [i for i in words.content() if i not in quoted and not words.find(en.IN_NAME, range(i, i + 1))]
        absent = attribute and not any(r.all(attribute.key or "") for name in frame.names for r in name.records)
        if attribute and attribute.key in frame.kind.borrowed:  # one verb may say how the other record is related
            absent = len(left) == 1 and not words.is_proper(left[0])
        if attribute and (not left or absent or (len(left) == 1 and await _restates(frame, left[0], attribute))):
            return frame.finish(Compute("value", frame.out.add(Extract(chosen, attribute))))
        if frame.kind.count < 2 or not frame.kind.complete or frame.kind.count > MANY:
            return False
        if (attributes.unit or how) and words.content():
            scale = en.SCALES[en.HOW[words.low(how[-1])]] if how else None
            attribute = attributes.to_read(frame.all, True, scale)
            return frame.finish(Compute("value", frame.out.add(Extract(chosen, attribute))))
        plan_search(frame.parse, frame.out, chosen)
        return True
    if attribute is None:
        return False
    unknown = words.say(words.content())
    where = await frame.conditions.read(frame.all, frame.head)
    tests = list(leaves(where))
    if any(isinstance(leaf, Reads) for leaf in tests) or not tests:
        if (
            unknown
            and len(unknown.split()) <= 2
            and frame.kind.fields[attribute.key or ""].count * 2 > frame.kind.count
        ) and (not await frame.corpus.searcher.occurs(unknown) or unknown.isdigit()):
            frame.out.refusal = ("not_found", f'No {frame.kind.name} is called "{unknown}".')
            return True
        if tests or frame.head is None:
            return False
    chosen = frame.out.add(Select(frame.kind.name, where))
    return frame.finish(Compute("value", frame.out.add(Extract(chosen, attribute))))


async def _restates(frame: Frame, i: int, attribute: Attribute) -> bool:
    label = frame.kind.fields[attribute.key or ""].label
    return (
        not frame.words.is_proper(i)
        and (await frame.corpus.searcher.similarity(frame.words.low(i), [label]))[0] >= RELATED
    )


async def _yes_or_no(frame: Frame) -> bool:
    words = frame.words
    if not frame.names and not (frame.head is not None and words.find("^(?:is|are|were|was) there|any")):
        return False
    if frame.kind.count > MANY and frame.names:
        return False
    return frame.finish(Compute("any", await frame.select()))
