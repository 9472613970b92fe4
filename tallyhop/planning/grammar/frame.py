"""What every shape of question shares: its words, its subject, and the plan so far."""

from dataclasses import replace

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.attributes import Attributes
from tallyhop.planning.grammar.bounds import YEARS, Bound, bounds_in
from tallyhop.planning.grammar.conditions import Conditions
from tallyhop.planning.grammar.ground import Name
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.references import named_records
from tallyhop.planning.grammar.subjects import Subject, asked_phrase
from tallyhop.planning.plan import AllOf, Attribute, Compute, Extract, FieldTest, Reads, Select, leaves
from tallyhop.search.corpus import Corpus

_MODIFIERS = 2  # words that may stand between a number and its noun
_LARGEST_SIZE = 100  # of "the ten newest"; a larger number is rather a year or an amount
_BORDERS = "of|for|across|among|over|in|on|from|per|by|between|with|that|which|who|where|when|,|:"


class Frame:
    """Each shape marks the words that it explains, and leaves the rest to be read as conditions."""

    def __init__(self, corpus: Corpus, parse: Parse, subject: Subject, plan: PlanBuilder) -> None:
        if subject.called:
            kinds = [*parse.kinds, *((i, subject.index) for i in subject.called)]
            parse = replace(parse, kinds=sorted(kinds, key=lambda pair: pair[0]))
        self.corpus, self.parse, self.subject, self.out = corpus, parse, subject, plan
        self.words, self.index, self.kind = parse.words, subject.index, subject.index.kind
        self.all = range(len(self.words))
        self.asked = asked_phrase(parse)
        self.conditions = Conditions(corpus, parse, subject.index, plan)
        self.attributes = Attributes(corpus, parse, subject.index, plan, self.conditions.noun)
        self.head = subject.head
        self.names: list[Name] = []

    async def select(self, within: range | None = None, among: int | None = None) -> int:
        await self.attributes.widen(self.head)
        where = await self.conditions.read(within or self.all, self.head)
        if self.names:
            where = AllOf((named_records(self.names), where))
        return self.out.add(Select(self.kind.name, where, among))

    def finish(self, step: Compute) -> bool:
        """A kind that was only assumed stands if fields decide the answer, and is a doubt otherwise."""
        self.out.add(step)
        self._doubt_absence()
        if not self.subject.assumed:
            return True
        noun = self.words[self.head].text if self.head is not None else "what is asked about"
        tests = [leaf for s in self.out.steps if isinstance(s, Select) for leaf in leaves(s.where)]
        has_field = any(isinstance(s, Extract) and s.attribute.key for s in self.out.steps)
        if has_field or any(isinstance(leaf, FieldTest) for leaf in tests):
            self.out.notes.append(f'"{noun}" as {self.kind.plural}')
        else:
            self.out.doubts.append(
                f'The documents do not use "{noun}" for their records; I took it to mean {self.kind.plural}.'
            )
        return self.head is not None or not any(isinstance(leaf, Reads) for leaf in tests)

    def _doubt_absence(self) -> None:
        """ "Which port has no old ships?" is not the port of each ship that is not old."""
        if self.head is None or self.head in self.asked or self.names:
            return
        for i in range(max(self.head - _MODIFIERS - 1, self.asked.stop), self.head):
            is_denied = self.words.low(i) in ("no", "without") and self.words.low(i + 1) not in en.COMPARATIVES
            if is_denied and self.asked and not any(self.words.low(n) in STOPWORDS for n in range(i + 1, self.head)):
                said = self.words.say(range(i, self.head + 1))
                self.out.doubts.append(f'I took "{said}" as a test on each {self.kind.name}, not on a group of them.')

    def bound_on_records(self) -> Bound | None:
        """In "more than 3 late orders", the amount is a number of records."""
        marks = self.words.used
        for amount in self.parse.amounts if self.head is not None else ():
            between = range(amount.at.stop, self.head or 0)
            is_plain = isinstance(amount.value, Quantity) and not amount.value.unit and amount.value.amount not in YEARS
            is_before = amount.at.stop <= (self.head or 0) and len(between) <= _MODIFIERS
            if is_plain and is_before and not any(self.words.low(i) in STOPWORDS for i in between):
                fields = self.conditions.anchors.namings(between)
                bounds = bounds_in(self.parse, self.index, range(self.asked.stop, amount.at.stop))
                if len(bounds) == 1 and not any(n.info.ordered for n in fields):
                    self.words.use(bounds[0].at)
                    return bounds[0]
                self.words.used = marks
        return None

    def phrase_after(self, start: int) -> range:
        """The words from `start` to the next preposition, clause or record."""
        words, end = self.words, start
        while words.low(start) in ("of", "the", "up", "on", "a", "their", "its") or (
            start == self.head and not is_plural(words.low(start)) and words.content([min(start + 1, len(words) - 1)])
        ):
            start = end = start + 1
        while end < len(words) and end != self.head:
            is_border = words.find(f"{_BORDERS}|{'|'.join(en.AUXILIARIES)}", range(end, end + 1))
            is_inside = (
                words.low(end) == "of"
                and words.low(end + 1) not in en.DETERMINERS
                and end + 1 != self.head
                and min(end + 1, len(words) - 1) not in words.used
            )
            is_place = words.low(end) == "at" and words.low(end + 1) in en.DETERMINERS  # unlike "age at death"
            if (is_border and not is_inside) or is_place or any(end in amount.at for amount in self.parse.amounts):
                break
            end += 1
        return range(start, end)

    async def attribute(self, at: range, numeric: bool) -> Attribute:
        attributes = self.attributes
        return (
            attributes.field(at, numeric)
            or attributes.by_scale(at)
            or await attributes.by_meaning(at, numeric)
            or attributes.to_read(at, numeric)
        )

    def take_size(self) -> int | None:
        """The number in "the three newest" or "the two pumps"."""
        for amount in self.parse.amounts:
            value, following = amount.value, range(amount.at.stop, amount.at.stop + 4)
            if not isinstance(value, Quantity) or value.unit or value.ordinal:
                continue
            opens = self.words.low(amount.at.start - 1) in en.BEFORE_SIZE
            is_size = opens and value.amount in range(2, _LARGEST_SIZE + 1)
            if is_size and (self.head in following or self.asked.start in (*amount.at, amount.at.start - 1)):
                self.words.use(amount.at)
                return int(value.amount)
        return None

    def date_words(self) -> list[int]:
        return [i for n in self.conditions.anchors.namings(self.all) if n.info.type == "date" for i in n.tokens]
