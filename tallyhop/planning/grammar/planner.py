"""From a grounded question to a plan: what is asked for, of which records, under which conditions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core.text import singular
from tallyhop.finding.steps import Find
from tallyhop.finding.syntax.clauses import clauses_in
from tallyhop.finding.syntax.descriptions import Description, innermost
from tallyhop.finding.syntax.parts import is_name
from tallyhop.ingest.headers import ID_WORDS, NAME_WORDS
from tallyhop.planning.builder import PlanBuilder, going_on_from
from tallyhop.planning.grammar.facts import masked, plan_search, tool_for, want_of
from tallyhop.planning.grammar.frame import Frame
from tallyhop.planning.grammar.frames import plan_records
from tallyhop.planning.grammar.ground import Grounded, ground, kind_called
from tallyhop.planning.grammar.parse import parse_of
from tallyhop.planning.grammar.subjects import find_subject
from tallyhop.planning.grammar.vocabulary import READ_THROUGH, Vocabulary
from tallyhop.planning.plan import Extract, FieldTest, Join, Mentions, Plan, Reads, Select, Step, leaves
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

_ASKED_EARLY = 8  # words; a question about a set says so near its start
SECOND_QUESTION = re.compile(
    r",? and (?=(?:who|what|when|where|how|which)\b(?!['’]s))|, and (?=the \w+\??$)", re.IGNORECASE
)


async def plan_by_grammar(run: Run, grounded: Grounded) -> Plan:
    if run.settings.strategy != "agentic":
        return _plain_search(grounded, widen=run.settings.strategy == "graph")
    plan = Plan(notes=grounded.notes)
    parts = SECOND_QUESTION.split(grounded.words.text)
    if (
        len(parts) == 1
        or clauses_in(grounded.words.text)
        or not all(len(part.split()) > 1 for part in parts)
        or not _stand_alone(parts)
    ):
        return await _with_question(run.corpus, grounded, plan)
    joined = []
    for part in parts:
        if part.lower().startswith("the "):  # "..., and the total?" asks it of the same value
            part = f"What is {part.rstrip('?')} {' '.join(re.findall(r'the (.+?) of', parts[0])[:1])}"
        own = await ground(part.rstrip("?") + "?", run.corpus)
        said = [i for i in own.words.content() if own.words.low(i) not in ("many", "much")]
        label = own.words.say(said or range(len(own.words)))
        plan = await _with_question(run.corpus, own, plan)
        joined.append((label if "total" not in part else f"total {label}", len(plan.steps) - 1))
    return plan if plan.refusal else replace(plan, steps=[*plan.steps, Join(tuple(joined))])


def _plain_search(grounded: Grounded, widen: bool) -> Plan:
    text, doubts = grounded.words.text, []
    if grounded.words.find(f"{en.COUNT}|{en.LIST}|{'|'.join(en.AGGREGATES.values())}"):
        doubts.append("This strategy reads a few passages and counts nothing. Use the default to count.")
    return Plan([Find(text, tool_for(text), want_of(text), widen=widen)], doubts, grounded.notes)


async def plan_hop(corpus: Corpus, question: str) -> Plan | None:
    """A plan over records for one hop of a chain, if fields or a set of records are what it asks about."""
    parse, out = parse_of(await ground(question, corpus)), PlanBuilder()
    subject = await find_subject(corpus, parse)
    frame = Frame(corpus, parse, subject, out) if subject and not subject.assumed else None
    if frame is None or not await plan_records(frame) or out.refusal or _is_better_searched(frame, out.steps):
        return None
    is_read = any(isinstance(s, Find) or (isinstance(s, Extract) and s.attribute.ask) for s in out.steps)
    return None if is_read and frame.names else out.built()


def _stand_alone(parts: list[str]) -> bool:
    """A second question that leans on the first with a pronoun cannot be planned apart from it."""
    return not any(re.search(r"\b(?:it|its|they|them|their|those|he|she|his|her)\b", part) for part in parts[1:])


def _is_another_thing(frame: Frame, described: Description) -> bool:
    """ "The team that Mira leads" is looked up first. "The law of Sweden" is part of what a text must say."""
    asked = described.question
    noun = singular(asked[asked.index("which") + 1]) if "which" in asked else ""
    other = kind_called(noun, frame.corpus.derive(Vocabulary))
    is_named = any(map(is_name, asked))
    return other is not frame.index and bool(other or (is_named and (noun or asked[0] == "who")))


def _is_better_searched(frame: Frame, steps: Sequence[Step]) -> bool:
    """Unlike texts are no set to read through, unless the question calls them by their noun."""
    tests = [leaf for step in steps if isinstance(step, Select) for leaf in leaves(step.where)]
    keys = [leaf.key for leaf in tests if isinstance(leaf, FieldTest)]
    keys += [step.attribute.key for step in steps if isinstance(step, Extract) and step.attribute.key]
    is_read = any(isinstance(leaf, Reads) for leaf in tests) or any(
        isinstance(step, Find) or (isinstance(step, Extract) and step.attribute.ask) for step in steps
    )
    is_asked_for = frame.subject.head is not None and frame.subject.head in frame.asked and not frame.subject.assumed
    described = innermost(masked(frame.parse).parts) if is_read else None
    if described and _is_another_thing(frame, described):
        return True
    if is_asked_for and not (is_read and frame.asked.start > _ASKED_EARLY):
        return False
    kind = frame.kind
    telling = {key for key, info in kind.fields.items() if info.type != "prose" and key[0] != "@"}
    telling -= {*NAME_WORDS, *ID_WORDS}
    is_bare = not any(map(frame.index.is_usual, telling))
    if kind.count > READ_THROUGH and (kind.is_unnamed or is_bare):
        return is_read or (telling.isdisjoint(keys) and not any(isinstance(leaf, Mentions) for leaf in tests))
    is_about_some = bool(frame.names) and len(frame.names) <= 2 and frame.head is None
    return is_read and kind.is_unnamed and (is_about_some or bool(frame.head is None and clauses_in(frame.words.text)))


async def _with_question(corpus: Corpus, grounded: Grounded, before: Plan) -> Plan:
    """The plan so far, and then the steps for one question: over records if it is about those, else a search."""
    parse, out = parse_of(grounded), going_on_from(before)
    subject = await find_subject(corpus, parse)
    frame = Frame(corpus, parse, subject, out) if subject else None
    if frame and await plan_records(frame) and not _is_better_searched(frame, out.steps[len(before.steps) :]):
        return out.built()
    out = going_on_from(before)
    plan_search(grounded, out)
    is_of_a_set = grounded.words.find(f"{en.AGGREGATES['mean']}|{en.SHARE}|{en.FREQUENT}|{en.GROUP}|^compare|^add up")
    if is_of_a_set and isinstance(out.steps[-1], Find):
        out.doubts.append("No set of records fits the question, so nothing was counted: this is what a passage says.")
    return out.built()
