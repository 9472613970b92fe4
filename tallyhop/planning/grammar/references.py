"""Conditions that go through a reference: to a named record, or to records that pass a test."""

from collections.abc import Awaitable, Callable

from tallyhop.core import english as en
from tallyhop.core.catalog import Kind
from tallyhop.core.text import STOPWORDS, singular
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.anchors import Anchor, Anchors
from tallyhop.planning.grammar.connectives import Part, part_of
from tallyhop.planning.grammar.ground import Name
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, PARTLY, KindIndex, Vocabulary
from tallyhop.planning.plan import Condition, Named, Refers, Select
from tallyhop.search.corpus import Corpus


class References:
    def __init__(
        self,
        corpus: Corpus,
        anchors: Anchors,
        plan: PlanBuilder,
        read: Callable[[KindIndex, range, int], Awaitable[Condition]],
    ) -> None:
        """`read` gives the conditions on a kind in some words, around its noun."""
        self.corpus, self.anchors, self.plan, self.read = corpus, anchors, plan, read
        self.parse, self.words, self.index = anchors.parse, anchors.words, anchors.index
        self.names: list[Name] = []
        """The records of this kind that the question names, in full or in part."""

    async def joins(self, within: range, head: int | None) -> list[Part]:
        found = await self._to_another(within, head) or await self._to_its_own(within, head)
        return found + self._listed_by(within, head)

    async def _to_another(self, within: range, head: int | None) -> list[Part]:
        """Conditions on another kind, as in "orders from Swedish customers", reached through a reference."""
        words = self.words
        for i, other in self.parse.kinds:
            if other is self.index or i not in words.free(within) or (head is not None and i < head):
                continue
            links = [(info, False) for info in self.index.fields if info.refers_to == other.kind.name]
            links += [(info, True) for info in other.fields if info.refers_to == self.index.kind.name]
            start = next(
                (n + 1 for n in range(i - 1, within.start - 1, -1) if n in words.used or words.low(n) in STOPWORDS), i
            )
            goes_on = words.low(i + 1) not in en.AUXILIARIES | {"and", "or", "but", ","}
            phrase = range(start, within.stop if goes_on else i + 1)
            label = [at for n in self.anchors.namings(phrase) if i in n.tokens and n.score >= FULLY for at in n.tokens]
            if len(links) != 1 or (not links[0][1] and set(words.content(phrase)) <= {i, *label}):
                continue
            words.use([i])
            where = await self.read(other, phrase, i)
            info, inverse = links[0]
            clause = range(within.start if head is None else head + 1, phrase.stop)
            if not inverse and info.type != "list":  # "not from X" is from something else, not from somewhere unknown
                inner = part_of(words, Anchor(phrase, where), clause).condition
                return [Part(phrase, Refers(info.key, self.plan.add(Select(other.kind.name, inner))))]
            test = Refers(info.key, self.plan.add(Select(other.kind.name, where)), inverse)
            return [part_of(words, Anchor(phrase, test), clause)]
        return []

    def _listed_by(self, within: range, head: int | None) -> list[Part]:
        """ "The spare parts", where another kind has a field of that name which refers to parts."""
        words = self.words
        if head is None or head - 1 not in words.content(within):
            return []
        for other in (index for index in self.corpus.derive(Vocabulary).kinds if index is not self.index):
            for naming in other.named([(i, words[i]) for i in (head - 1, head)]):
                if naming.info.refers_to == self.index.kind.name and naming.score >= FULLY and len(naming.tokens) == 2:
                    words.use(naming.tokens)
                    test = Refers(naming.info.key, self.plan.add(Select(other.kind.name)), inverse=True)
                    return [Part(range(head - 1, head), test)]
        return []

    async def _to_its_own(self, within: range, head: int | None) -> list[Part]:
        """Conditions on other records of this kind, as in "depend on a task that is overdue"."""
        words = self.words
        for naming in self.anchors.namings(within):
            if naming.info.refers_to != self.index.kind.name or naming.score < CLEARLY or head is None:
                continue
            rest = range(max(naming.tokens) + 1, within.stop)
            nouns = {"something", "anything", *en.ANY_RECORD, *self.index.kind.nouns}
            noun = next((i for i in rest[:5] if singular(words.low(i)) in nouns and i != head), None)
            is_named = any(name.at.start in rest for name in self.parse.names)
            if noun is not None and not is_named and rest.start > head and set(words.content(rest)) - {noun}:
                words.use([*naming.tokens, noun])
                is_inverse = (words.low(rest.start) == "by") != naming.info.key.endswith(" by")
                step = self.plan.add(Select(self.index.kind.name, await self.read(self.index, rest, noun)))
                anchor = Anchor(range(rest.start - 1, rest.stop), Refers(naming.info.key, step, is_inverse))
                return [part_of(words, anchor, range(head + 1, rest.stop))]
        return []

    def named(self, clause: range) -> list[Anchor]:
        """A named record beside a field that refers to records. Voice and word order give the direction."""
        words, found = self.words, list[Anchor]()
        in_part = [n for n in self.names if all(set(n.at).isdisjoint(other.at) for other in self.parse.names)]
        for name in (n for n in [*self.parse.names, *in_part] if set(n.at) <= set(words.free(clause))):
            theirs = self.corpus.catalog.kind_of(name.records[0])
            if theirs is None:
                continue
            other, is_own = [i for i in clause if i not in name.at], theirs.name == self.index.kind.name
            named = [n for n in self.anchors.namings(other) if n.info.refers_to == theirs.name and n.score >= PARTLY]
            unnamed = [info for info in self.index.fields if info.refers_to == theirs.name and not is_own]
            if not named and len(unnamed) != 1:
                found += self._referred_to(name, theirs, other)
                continue
            info, inverse = named[0].info if named else unnamed[0], False
            if named and is_own:
                verb = named[0].tokens[0]
                passive = words.low(verb + 1) == "by"
                record_acts = (name.at.start > verb) != passive
                is_noun = (
                    named[0].score >= 0.85
                    and words.low(verb + 1) in ("of", "to")
                    and not words.low(verb).endswith(("s", "ed"))
                )
                last = named[0].tokens[-1] if len(named[0].tokens) > 1 else verb
                is_noun |= words.low(last + 1) in ("of", "after", "for") and words.low(verb - 1) == "the"
                is_role = bool({"as", "whose"} & {words.low(verb - 1), words.low(verb - 2)})  # "have X as their ..."
                inverse = not is_role and (is_noun or record_acts == info.key.endswith(" by"))
            step = self.plan.add(Select(theirs.name, named_records([name])))
            words.use(name.at)
            found.append(Anchor(name.at, Refers(info.key, step, inverse), named[0].tokens if named else (), info))
        return found

    def _referred_to(self, name: Name, theirs: Kind, beside: list[int]) -> list[Anchor]:
        """In "which team owns Billing", it is the named record that has the field."""
        index = self.corpus.derive(Vocabulary).index(theirs.name)
        links = [info for info in index.fields if info.refers_to == self.index.kind.name and index is not self.index]
        named = [n for n in Anchors(self.parse, index).namings(beside) if n.info in links and n.score >= PARTLY]
        if not named and len(links) != 1:
            return []
        step = self.plan.add(Select(theirs.name, named_records([name])))
        kinds = [i for i, called in self.parse.kinds if called is index and i in beside]
        self.words.use([*name.at, *kinds])
        return [
            Anchor(
                name.at,
                Refers((named[0].info if named else links[0]).key, step, True),
                named[0].tokens if named else (),
            )
        ]


def named_records(names: list[Name]) -> Named:
    records = {record.id: record.name for name in names for record in name.records}
    return Named(tuple(records), tuple(records.values()))
