"""Write out what a follow-up leaves unsaid, from the turn before it."""

import re
from dataclasses import dataclass, replace

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.question import Words
from tallyhop.core.results import Result
from tallyhop.core.text import proper_names
from tallyhop.finding.steps import Find
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Grounded, ground, values_in
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.planning.turn import Turn
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

_SET = (
    r"(?:those|these)(?: ones| \d+)?|them|they|their|the above|(?<=of )the \d+(?= (?:,|are|is|were|have|has|do|\w+ed))"
)
_ONE = r"it|its|(?:that|this) one|he|she|him|his|her|they|them|their"
_POSSESSIVES = ("its", "his", "her", "their")
_ELLIPSIS = r"^(?:(?:and )?(?:what|how) about|and(?: what of)?|same for|now(?: for)?)"


@dataclass(frozen=True, slots=True)
class WrittenOut:
    question: str
    among: list[str] | None = None
    """The only records that it asks about."""


def dangling(grounded: Grounded) -> str:
    """A word such as "those" that nothing in the question gives a meaning."""
    at = grounded.words.find(r"of (?:those|these|them)(?= (?:\w+ed|" + "|".join(en.AUXILIARIES) + ") )")
    return grounded.words[at[-1]].text if at and not _has_antecedent(grounded, at) else ""


def _has_antecedent(grounded: Grounded, at: range) -> bool:
    words = grounded.words
    if words.low(at.start) == "they" and words.find(r"^how many \w+ (?:do|did|have|has)$", range(at.start)):
        return False  # in "how many orders do they have", they are not the orders
    places = [*(i for i, _ in grounded.kinds), *(i for i in range(1, at.start) if words.is_proper(i))]
    return any(i < at.start for i in places) or len(words.content(range(at.start))) > 3


async def written_out(corpus: Corpus, grounded: Grounded, earlier: Turn) -> WrittenOut | None:
    """None if the question stands by itself."""
    words, kind = grounded.words, corpus.derive(Vocabulary).index(earlier["kind"]).kind
    opener = words.find(_ELLIPSIS)
    is_whole = bool(words.find("|".join(en.WH_WORDS | en.AUXILIARIES), range(opener.stop if opener else 0, len(words))))
    if (
        opener
        and not is_whole
        and (swapped := await _swapped(corpus, grounded, range(opener.stop, len(words)), earlier))
    ):
        return WrittenOut(swapped, earlier["among"])
    start, those = opener.stop if opener else 0, earlier["record_ids"]
    is_set = bool(earlier["kind"]) and (len(earlier["record_ids"]) != 1 or not words.find("it|its"))
    if is_set and (at := words.find(_SET)) and not _has_antecedent(grounded, at):
        if words.low(at.start) == "their":
            return WrittenOut(f"{_with(words, start, at, 'the').rstrip('?. ')} of the {kind.plural}?", those)
        is_said = at.stop in dict(grounded.kinds)  # "those machines"
        return WrittenOut(_with(words, start, at, "the" if is_said else f"the {kind.plural}"), those)
    if (at := words.find(_ONE)) and not _has_antecedent(grounded, at):
        name = await _referent(corpus.view, earlier, is_person=words.low(at.start) not in ("it", "its", "that", "this"))
        if name and not words.find("(?:is|was) it (?:true|possible)"):
            return WrittenOut(_with(words, start, at, name + "'s" * (words.low(at.start) in _POSSESSIVES)))
    if not is_set or grounded.kinds or grounded.names:
        return None
    if at := words.find(f"(?:which|how many)(?: ones?)?(?= (?:{'|'.join(en.AUXILIARIES)}) )"):
        asked = "How many" if words.low(at.start) == "how" else "Which"
        return WrittenOut(_with(words, start, at, f"{asked} {kind.plural}"), those)
    if opener and not is_whole:
        rest = words.say(range(start, len(words)))
        is_ranked = words.find("|".join(en.SUPERLATIVES))
        return WrittenOut(
            f"Which {kind.name} is {rest}?" if is_ranked else f"What is {rest} of the {kind.plural}?", those
        )
    return None


def _with(words: Words, start: int, at: range, text: str) -> str:
    return f"{words.text[words[start].start : words[at.start].start]}{text}{words.text[words[at[-1]].end :]}"


async def _referent(view: View, earlier: Turn, is_person: bool) -> str:
    """ "She" is the answer that was found, if that is a name. "It" is rather the record that was asked about."""
    value = earlier["value"]
    answer = value if isinstance(value, str) and proper_names(value) else ""
    if earlier["kind"] and len(earlier["record_ids"]) == 1 and not (is_person and answer):
        async for record in view.records(f.Equals(f.ID, tuple(earlier["record_ids"]))):
            return record.name
    asked = [earlier["question"][start:end] for start, end in proper_names(earlier["question"]) if start]
    is_about_answer = is_person or not re.match(r"(?i)who\b|when\b", earlier["question"])
    return answer if answer and (is_about_answer or not asked) else asked[0] if asked else ""


async def _swapped(corpus: Corpus, grounded: Grounded, given: range, earlier: Turn) -> str:
    """The question before, with its name, amount, value or field exchanged for the one that is now given."""
    before = await ground(earlier["question"], corpus)
    new = await _slots(corpus, grounded, given, earlier["kind"])
    old = await _slots(corpus, before, range(len(before.words)), earlier["kind"])
    for sort, at in new.items():
        if sort in old and not set(grounded.words.content(given)) - set(at):
            return _with(before.words, 0, old[sort], grounded.words.say(at))
    return ""


async def _slots(corpus: Corpus, grounded: Grounded, within: range, kind: str) -> dict[str, range]:
    """The words of a question that another of their sort could take the place of."""
    words, index = grounded.words, corpus.derive(Vocabulary).index(kind)
    slots: dict[str, range] = {}
    for name in grounded.names:
        slots.setdefault("name", name.at)
    for amount in grounded.amounts:
        slots.setdefault(f"amount {getattr(amount.value, 'dimension', '')}", amount.at)
    for value in await values_in(words, within, index, corpus.view):
        for key in value.options:
            slots.setdefault("name" if key == f.NAME else f"value {key}", value.at)
    for naming in index.named_by(words, within)[:1]:
        slots["field"] = range(min(naming.tokens), max(naming.tokens) + 1)
    if ranked := words.find("|".join(en.SUPERLATIVES), within):
        slots["rank"] = ranked
    for start, end in proper_names(words.text):
        if start:
            slots.setdefault("proper", words.span(start, end))
    return slots


async def among_of(corpus: Corpus, earlier: Turn, record_ids: list[str]) -> p.Among:
    those = corpus.view.records(f.Equals(f.ID, tuple(record_ids)))
    shown = dict.fromkeys([corpus.catalog.id_of(record) async for record in those])
    return p.Among(earlier["kind"], tuple(record_ids), tuple(shown))


def narrowed(plan: p.Plan, among: p.Among) -> p.Plan:
    """The plan, kept to the records of the answer before."""
    those = p.Named(among.record_ids, ("one of the last answer's",))
    chosen = {n: s for n, s in enumerate(plan.steps) if isinstance(s, p.Select) and s.kind == among.kind}
    referred = {leaf.step for n in chosen for leaf in p.leaves(plan.where_of(n)) if isinstance(leaf, p.Refers)}
    steps, doubts = list(plan.steps), list(plan.doubts)
    for number in set(chosen) - referred:
        steps[number] = replace(chosen[number], where=p.AllOf((those, chosen[number].where)))
    if not chosen:
        doubts.append("The question was not kept to the records of the last answer.")
    return replace(plan, steps=steps, doubts=doubts, among=among)


def turn_of(plan: p.Plan, number: int, result: Result, record_ids: list[str]) -> Turn:
    return Turn(
        question=plan.question, is_search=isinstance(plan.steps[number], Find), kind=plan.kind_of(number) or "",
        record_ids=list(dict.fromkeys(record_ids)), value=result.value, unsure=len(result.unsure),
        among=list(plan.among.record_ids) if plan.among else None,
    )  # fmt: skip
