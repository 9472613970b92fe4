"""Decide what some words of a question ask about each record: a field, or something to read."""

import re
from collections.abc import Sequence

from tallyhop.core import english as en
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.text import STOPWORDS, singular, stems
from tallyhop.core.units import DATE, dimension_of, unit_named
from tallyhop.ingest.leads import LEAD
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.anchors import Anchors
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.scales import field_on_scale, fields_on_scale, guess_between
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, PARTLY, KindIndex, Naming
from tallyhop.planning.plan import Attribute, Measure
from tallyhop.reading.scan import Ask
from tallyhop.search.corpus import Corpus

_SAME_MEANING = 0.45  # cosine between a phrase and a field's name
_NAMES_ITS_VALUES = 0.3  # cosine between a phrase and the values of a field that has no name
_SAME_FIELD = 0.65  # cosine between a field's name and a phrase that has a word of it
_SAME_QUALIFIER = 0.5  # cosine between the words that stand before a shared noun
_CLEAR_LEAD = 0.05  # over the next field's cosine; less is a guess


class Attributes:
    def __init__(self, corpus: Corpus, parse: Parse, index: KindIndex, plan: PlanBuilder, noun: str) -> None:
        self.corpus, self.words, self.index, self.plan = corpus, parse.words, index, plan
        self.anchors = Anchors(parse, index)
        self.noun, self.unit = noun, ""
        self._accepted: list[Naming] = []

    def take_unit(self, within: range) -> None:
        """ "in kilograms" and "how many hours" name the unit of the answer."""
        words = self.words
        for i in words.free(within):
            after_how_many = words.low(i - 2) == "how" and words.low(i - 1) == "many"
            unit = unit_named(words[i].text)
            if unit and (after_how_many or words.low(i - 1) == "in") and words.low(i) not in ("year", "month", "day"):
                self.unit = unit
                if not any(n.score >= FULLY and not n.info.dimension for n in self.anchors.namings([i])):
                    words.use([i])

    def _accept(self, naming: Naming, measure: Measure = "value") -> Attribute:
        self.words.use(naming.tokens)
        self._accepted.append(naming)
        return Attribute(naming.info.key, measure, self.unit)

    async def widen(self, head: int | None) -> None:
        """In "engine power" or "repair bill", the noun beside the one that named a field belongs to it."""
        words = self.words
        while self._accepted:
            naming = self._accepted.pop()
            first, last = min(naming.tokens), max(naming.tokens)
            for i in words.content(i for i in (first - 1, last + 1) if 0 <= i < len(words) and i != head):
                is_apart = words.is_proper(i) or words.low(i) in en.SCALES or words.low(i).endswith("ed")
                is_value = any(key[0] != "@" for key in self.index.values.having((words[i].stem,)))
                if is_apart or is_value or i + 1 == head or self.anchors.namings([i]) or words.low(i) in en.OPERATIVE:
                    continue
                phrase = words.say(sorted([i, *naming.tokens]))
                [cosine] = await self.corpus.searcher.similarity(phrase, [naming.info.name])
                self._took(phrase, naming.info, cosine < _SAME_FIELD)
                words.use([i])

    def _took(self, phrase: str, info: FieldInfo, is_guess: bool) -> None:
        reading = f'"{phrase}" as {describe_field(info)}'
        if is_guess:
            self.plan.doubts.append(f"No field is called so, so I took {reading}.")
        else:
            self.plan.notes.append(reading)

    def field(
        self,
        within: Sequence[int],
        numeric: bool = False,
        least: float = PARTLY,
        counted: bool = False,
        scale: en.Scale | None = None,
    ) -> Attribute | None:
        """A field that the words name. With `numeric`, a list stands for its length."""
        words = self.words
        period: Measure | None = next(
            (m for m in ("year", "month") for i in words.free(within) if words.low(i) == m), None
        )
        counted = counted or any(words.low(i) == "number" and words.low(i + 1) == "of" for i in within)
        named = [n for n in self.anchors.namings(within) if n.score >= least and self._is_meant(n)]
        if period == "year" and (yearly := next((n for n in named if n.info.holds_years), None)):
            words.use(i for i in within if words.low(i) == period)
            return self._accept(yearly)
        if period and not any(period in n.info.key.split() and n.info.type != "date" for n in named):
            dated = next((n for n in named if n.info.type == "date"), None)
            info = dated.info if dated else field_on_scale(self.index, en.SCALES["latest"])
            if info and info.type == "date":
                words.use([i for i in within if words.low(i) == period] + list(dated.tokens if dated else ()))
                rivals = [] if dated else fields_on_scale(self.index, en.SCALES["latest"])
                self.plan.doubts += filter(None, [guess_between(period, rivals)])
                return Attribute(info.key, period)
        if words.low(0) == "who" and not numeric:
            named = [n for n in named if not n.info.ordered]
        if scale:  # of "door width" and "door height", "the widest door" means the first
            named.sort(key=lambda n: set(n.info.key.split()).isdisjoint(scale.nouns.split()))
        if numeric:
            named = [n for n in named if n.info.ordered] or [n for n in named if n.info.type == "list"]
        if not named:
            return None
        tied = [n for n in named[1:] if (n.score, n.tokens) == (named[0].score, named[0].tokens) and n.score < CLEARLY]
        if tied and not scale:
            taken = f"{named[0].info.label}, not {tied[0].info.label}"
            self.plan.doubts.append(f'I took "{words.say(named[0].tokens)}" as {taken}.')
        return self._accept(named[0], "length" if named[0].info.type == "list" and (numeric or counted) else "value")

    def _is_meant(self, naming: Naming) -> bool:
        """A field is not named by the kind's own noun alone, nor half named by a word that says little."""
        lows = [singular(self.words.low(i)) for i in naming.tokens]
        if all(low in self.index.kind.nouns for low in lows):
            return False
        fits_unit = (
            not self.unit
            or not naming.info.dimension
            or naming.info.dimension == dimension_of(self.unit)
            or self.unit.isupper()
        )
        before = min(naming.tokens) - 1
        is_qualified = before >= 0 and self.words.content([before]) and self.words.low(before) not in en.SCALES
        is_qualified = is_qualified and singular(self.words.low(before)) not in (self.noun, *self.index.kind.nouns)
        # "Birth rate" is not "interest rate": both have a word of their own before the one that they share.
        is_other = is_qualified and naming.info.key.split()[-1].startswith(lows[0][:4]) and len(lows) == 1
        is_event = naming.info.type == "date" and self.words.low(naming.tokens[0]) not in STOPWORDS  # "ends"
        is_telling = bool(self.words.content(naming.tokens)) or is_event
        return fits_unit and (naming.score >= CLEARLY or (is_telling and not is_other))

    def on_scale(self, scale: en.Scale, word: str = "") -> Attribute | None:
        """The field that an adjective measures. If another fits as well, that is a doubt."""
        fields = fields_on_scale(self.index, scale, word)
        self.plan.doubts += filter(None, [guess_between(word or scale.nouns.partition(" ")[0], fields)])
        return Attribute(fields[0].key, unit=self.unit) if fields else None

    def by_scale(self, within: Sequence[int]) -> Attribute | None:
        """ "Size" is what "largest" measures, and "price" what "dearest" does."""
        said = self.words.content(within)
        scale = next((s for s in en.SCALES.values() if said and s.nouns.split()[:1] == [self.words.low(said[0])]), None)
        if len(said) != 1 or scale is None or not (info := field_on_scale(self.index, scale)):
            return None
        self._took(self.words.say(said), info, is_guess=False)
        self.words.use(said)
        return self.on_scale(scale)

    async def by_meaning(self, within: Sequence[int], numeric: bool = False) -> Attribute | None:
        """A field whose name means the same; or, for a field with no name, whose values are such things."""
        words = self.words
        said = words.content(within) or [
            i for i in words.free(within) if words.low(i) not in STOPWORDS and words[i].is_word
        ]
        said = [i for i in said if not self._is_a_value(i)]
        fields = [i for i in self.index.fields if i.key[0] != "@" and i.key != LEAD and self.index.is_usual(i.key)]
        fields = [info for info in fields if (info.ordered or not numeric) and len(info.values) != 1]
        if any(words.low(i) in en.COUNTS_OF_RATES for i in said):
            fields = [info for info in fields if en.PRICES.isdisjoint(stems(info.key))]
        if not said or len(said) > 3 or not fields:
            return None
        phrase = words.say(said)
        texts = [", ".join(list(info.values)[:6]) if info.key.startswith(LEAD) else info.name for info in fields]
        scores = await self.corpus.searcher.similarity(phrase, texts)
        margins = [
            s - (_NAMES_ITS_VALUES if i.key.startswith(LEAD) else _SAME_MEANING)
            for s, i in zip(scores, fields, strict=True)
        ]
        ranked = sorted(zip(margins, fields, strict=True), key=lambda pair: -pair[0])
        unnamed = [info for info in fields if info.key.startswith(LEAD)]
        info, is_one_noun = ranked[0][1], len(said) == 1 or words.low(said[0] + 1) == "of"
        if not await self._agrees(phrase, info):
            return None
        if ranked[0][0] >= 0:
            close = len(ranked) > 1 and ranked[1][0] >= 0 and ranked[0][0] - ranked[1][0] < _CLEAR_LEAD
        elif len(unnamed) == 1 and is_one_noun and await self.corpus.searcher.occurs(phrase):
            info, close = unnamed[0], True
        else:
            return None
        self._took(phrase, info, close)
        words.use(said)
        return Attribute(info.key, unit=self.unit)

    def _is_a_value(self, i: int) -> bool:
        held = self.index.values.having((self.words[i].stem,))
        return any(whole for key, own in held.items() if key[0] != "@" and not key.startswith(LEAD) for _, whole in own)

    async def _agrees(self, phrase: str, info: FieldInfo) -> bool:
        """Two phrases with one last word are always similar, so it is the words before it that must agree."""
        (*mine, last), (*theirs, other) = phrase.lower().split(), info.key.rpartition(" > ")[2].split()
        if not (mine and theirs and singular(last) == singular(other)):
            return True
        return (await self.corpus.searcher.similarity(" ".join(mine), [" ".join(theirs)]))[0] >= _SAME_QUALIFIER

    def to_read(self, within: Sequence[int], numeric: bool, scale: en.Scale | None = None) -> Attribute:
        words = self.words
        said = [i for i in words.free(within) if words[i].is_word]
        while said and words.low(said[0]) in STOPWORDS:
            said.pop(0)
        while said and words.low(said[-1]) in STOPWORDS:
            said.pop()
        said = [i for i in said if words.low(i) != "the" or i + 1 in said]  # "costs the most to mend"
        words.use(within)
        dimensions = (dimension_of(self.unit),) if self.unit else scale.dimensions if scale else ()
        topic = words.say(said)
        if not any(words[i].is_content and words[i].stem != "last" for i in said):
            topic = scale.nouns.split()[0] if scale and scale.nouns else topic
        if said and singular(words.low(said[-1])) in ("date", "year") and not self.unit and not (numeric and not scale):
            dimensions = (DATE,)
        is_quantity = (numeric or bool(dimensions)) and dimensions != (DATE,)
        ask = Ask("quantity" if is_quantity else "text", topic, self.noun, dimensions, self.unit)
        return Attribute(unit=self.unit, ask=ask)

    def choices(self, within: range) -> tuple[str, ...]:
        """The categories that a question spells out after a colon."""
        colon = next((i for i in within if self.words.low(i) == ":"), None)
        if colon is None:
            return ()
        listed = re.sub(r"\([^()]*\)", "", self.words.text[self.words[colon].end :])
        found = tuple(text for part in re.split(r",|\bor\b|\band\b", listed) if (text := part.strip(" .?'\"‘’“”")))
        if len(found) < 2:
            return ()
        self.words.use(range(colon, len(self.words)))
        return found


def describe_field(info: FieldInfo) -> str:
    """A field's name, or for one with no name, some of its values."""
    return (
        f"the descriptor ({', '.join(list(info.values)[:3])}, ...)" if info.key.startswith(f"{LEAD} ") else info.label
    )
