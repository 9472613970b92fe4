"""Turn the names, values and amounts in a stretch of a question into tests on fields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.dates import Period, period_of
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import fold, stem
from tallyhop.core.units import CURRENCIES, DATE
from tallyhop.planning.grammar.bounds import YEARS, Bound
from tallyhop.planning.grammar.ground import Value
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.scales import (
    dates_of_records,
    fields_on_scale,
    guess_between,
    has_dimension,
    runs_backwards,
)
from tallyhop.planning.grammar.values import Choice, choose_field, condition_for, is_written_as_name, narrower_values
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, HINTED, PARTLY, KindIndex, Naming
from tallyhop.planning.plan import AllOf, Condition, FieldTest

_WHEN = ("in", "during", "since", "before", "after", "until")
_OF_A_DATE = {"date", "time", "day", "at", "on"}
_IS = ("is", "was", "are", "were", "of", "as", "=", ":")
_LONGEST_VALUE = 3  # words
_REVERSED: dict[f.Comparison, f.Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}


@dataclass(slots=True)
class Anchor:
    """A condition and the words that it accounts for."""

    at: range
    condition: Condition
    naming: tuple[int, ...] = ()
    info: FieldInfo | None = None
    weak: bool = False
    """It may be an accident of wording, and gives way if the rest of its clause has to be read."""
    doubt: str = ""
    """Raised if it is kept: another field fits as well."""
    is_bare: bool = False
    """The field is named with no value."""


class Anchors:
    def __init__(self, parse: Parse, index: KindIndex) -> None:
        self.parse, self.words, self.index = parse, parse.words, index

    def namings(self, within: Sequence[int]) -> list[Naming]:
        return self.index.named_by(self.words, within)

    def compare(self, bound: Bound, clause: Sequence[int]) -> Anchor | None:
        """The field that an amount is compared with: one named nearby, else the only one of its dimension."""
        value = bound.limits[0][1]
        is_year = (
            isinstance(value, Quantity)
            and not value.unit
            and value.amount in YEARS
            and len(self.words.say(bound.at)) >= 4
        )
        dimensions = [DATE] if isinstance(value, Period) else [value.dimension] if value.unit else []

        beside = self.namings(range(max(bound.at.start - 3, 0), bound.at.start))

        is_when = any(self.words.low(i) in _WHEN for i in (bound.at.start - 1, bound.at.start))

        def fits(info: FieldInfo) -> bool:
            if isinstance(value, Period) or info.type == "date":
                return info.type == "date" and (is_year or isinstance(value, Period))
            if dimensions:
                return info.type == "number" and (
                    has_dimension(info, dimensions)
                    or (
                        not info.dimension
                        and (value.unit in CURRENCIES or value.unit == "%" or self._unit_names(info, bound))
                    )
                )
            if is_year and is_when and not info.holds_years:
                return False
            if is_year and info.dimension and not any(n.info is info and n.score >= CLEARLY for n in beside):
                return False  # a year is no price, unless it stands right after the price's name
            return info.ordered or (info.type == "list" and not is_year)

        def distance(naming: Naming) -> float:
            return min(min(abs(i - bound.at.start), abs(i - bound.at[-1])) for i in naming.tokens)

        near = [i for i in clause if i not in bound.at or not self.words[i].low[0].isdigit()]
        named = [n for n in self.namings(near) if fits(n.info) and n.score >= HINTED]
        naming = max(named, key=lambda n: n.score + 0.1 * n.info.ordered - 0.04 * distance(n), default=None)
        scaled = fields_on_scale(self.index, bound.scale, bound.word) if bound.scale else []
        options = [naming.info] if naming else scaled
        if not options or not fits(options[0]):
            options = [
                i for i in self.index.fields if i.ordered and fits(i) and self.index.is_usual(i.key) and i.key[0] != "@"
            ]
            if is_year or dimensions == [DATE]:
                options = dates_of_records(self.index, options)
            elif not dimensions or (len(options) > 1 and set(self.words.content(clause)) - set(bound.at)):
                return None  # the other words say what the amount is of, so the text must be read
        if not options:
            return None
        info = options[0]
        is_paid = info.dimension in CURRENCIES and any(self.words[i].stem in en.SYNONYMS["cost"] for i in clause)
        rate = self.words.find("(?:a|per|each) (?:year|month|night)|annually", range(bound.at.stop, len(self.words)))
        if rate and rate.start == bound.at.stop and re.search(r"annual|yearly|monthly|\bper\b", info.key):
            self.words.use(rate)
        self.words.use(i for i in clause if is_paid and self.words[i].stem in en.SYNONYMS["cost"] and not naming)
        weak = not is_paid and (naming.score < CLEARLY if naming else not bound.scale)
        anchor = self.compared_with(info, bound, naming.tokens if naming else ())
        return replace(anchor, weak=weak, doubt=guess_between(self.words.say(bound.at), options))

    def compared_with(self, info: FieldInfo, bound: Bound, naming: tuple[int, ...]) -> Anchor:
        tests = tuple(self._test(info, op, limit, bound) for op, limit in bound.limits)
        return Anchor(bound.at, tests[0] if len(tests) == 1 else AllOf(tests), naming, info)

    def _unit_names(self, info: FieldInfo, bound: Bound) -> bool:
        """In "more than 3 days" against a column called Days, the unit is the field's name."""
        return self.words[bound.at[-1]].stem in map(stem, info.key.split())

    def _test(self, info: FieldInfo, op: f.Comparison, limit: Quantity | Period, bound: Bound) -> FieldTest:
        if runs_backwards(info.key, bound.word):
            op = _REVERSED[op]
        if isinstance(limit, Period):
            return FieldTest(info.key, op, limit)
        if info.type == "date":
            return FieldTest(info.key, op, Period(*period_of(int(limit.amount))))
        if info.type == "version":
            written = self.words.text[limit.start : limit.end]
            return FieldTest(info.key, "is", (written,)) if op == "=" else FieldTest(info.key, op, written)
        amount = limit.amount / 100 if info.is_fraction and limit.unit == "%" else limit.amount
        plain = Quantity(amount, limit.unit if info.dimension else "")
        return FieldTest(info.key, op, plain, "length" if info.type == "list" else "value")

    def value(
        self, value: Value, clause: Sequence[int], is_head: bool = False, earlier: Sequence[Anchor] = ()
    ) -> Anchor | None:
        """A test on the likeliest field for some words. `earlier` has those that the clause has given so far."""
        words, at = self.words, value.at
        claimed = {i for anchor in earlier for i in anchor.naming}
        choice = choose_field(self.parse, self.index, value, clause, is_head, claimed)
        if choice is None:
            return None
        for anchor in (anchor for anchor in earlier if anchor.info and anchor.info.key in value.options):
            gap = range(min(anchor.at.stop, at.stop), max(anchor.at.start, at.start))
            is_listed = bool(gap) and {words.low(i) for i in gap} <= {"or", "nor", "and", ","}
            if anchor.info and is_listed and (choice.rivals or claimed.intersection(choice.naming)):
                choice = Choice(anchor.info.key, anchor.naming)  # in "to Hull or York", one word governs both
        info, held = self.index.kind.fields.get(choice.key), value.options[choice.key]
        is_telling = is_written_as_name(self.parse, at) or is_head or (len(at) > 1 and any(w for _, w in held))
        doubt = guess_between(words.say(at), [info, *choice.rivals]) if info else ""
        if info and (narrower := narrower_values(words, at, info, held)):
            doubt = doubt or f'I took "{words.say(at)}" to leave out "{narrower[0]}".'
        return Anchor(at, condition_for(words, at, info, held), choice.naming, info, not is_telling, doubt)

    def initial(self, clause: Sequence[int]) -> Anchor | None:
        """A named field whose values are letters, and the word before it that one of them starts."""
        for naming in self.namings(clause):
            before = naming.tokens[0] - 1
            if naming.score >= FULLY and before in self.words.content(clause):
                letter = self.words[before].low[0].upper()
                if held := [text for text in naming.info.values if re.match(rf"{re.escape(letter)}(?: \(|$)", text)]:
                    test = FieldTest(naming.info.key, "is", tuple(held))
                    if not naming.info.complete and all("(" in text for text in held):  # the longest are not indexed
                        test = FieldTest(naming.info.key, "~", f"{letter} (")
                    return Anchor(range(before, before + 1), test, naming.tokens, naming.info)
        return None

    def unheld_value(self, clause: Sequence[int]) -> Anchor | None:
        """A named category, and words beside it that no record has for a value: "the status cancelled"."""
        words = self.words
        for naming in self.namings(clause):
            info, first, last = naming.info, min(naming.tokens), max(naming.tokens)
            is_category = info.type == "text" and not info.refers_to and info.count * 2 > self.index.kind.count
            nouns = {i for i, index in self.parse.kinds if index is self.index}
            said = [
                i
                for i in words.content(clause)
                if i not in {*naming.tokens, *nouns} and words.low(i) not in en.NEGATORS
            ]
            if naming.score < FULLY or not is_category or not said or said[-1] - said[0] >= _LONGEST_VALUE:
                continue
            at, between = (
                range(said[0], said[-1] + 1),
                [words.low(i) for i in range(last + 1, said[0]) if words[i].is_word],
            )
            while between[:1] == ["of"] and between[-1] not in (*_IS, *en.DETERMINERS, *en.NEGATORS):
                at, between = range(at.start - 1, at.stop), between[:-1]
            is_after = at.start > last and all(word in (*_IS, *en.NEGATORS) for word in between)
            if (not is_after and at.stop != first) or any(words.low(i) in en.OPERATIVE for i in said):
                continue
            # "A known owner" and "an owner assigned" may only say that there is one.
            is_plain = (
                is_written_as_name(self.parse, at)
                or (is_after and bool(between))
                or words.low(min(first, at.start) - 1) not in ("a", "an", "any", "no")
            )
            doubt = "" if is_plain else f'I took "{words.say(at)}" for a value of {info.label}.'
            return Anchor(at, FieldTest(info.key, "is", (words.say(at),)), naming.tokens, info, doubt=doubt)
        return None

    def _is_event(self, naming: Naming) -> bool:
        """Whether a participle names the date on which it happened, as "shipped" does "Shipped date"."""
        said = {self.words[i].stem for i in naming.tokens if self.words.low(i).endswith("ed")}
        own = {stem(word) for word in naming.info.key.split() if word not in _OF_A_DATE}
        return naming.info.type == "date" and bool(said) and own == said

    def bare_field(self, clause: Sequence[int]) -> Anchor | None:
        """A field named with no value: the record has it, or it is true."""
        for naming in sorted(self.namings(clause), key=lambda naming: not self._is_event(naming)):
            info = naming.info
            is_named = naming.score >= (PARTLY if info.type == "boolean" else CLEARLY) or self._is_event(naming)
            if is_named and self.words.content(naming.tokens):
                at = range(min(naming.tokens), min(naming.tokens) + 1)
                if info.type == "boolean":
                    return Anchor(at, FieldTest(info.key, "is", ("yes", "true", "y", "1")), naming.tokens, info)
                empty = tuple(text for text in info.values if fold(text) in ("none", "no", "n", "false", "0"))
                filled = tuple(text for text in info.values if text not in empty)
                test = FieldTest(info.key, "is", filled) if empty and info.complete else FieldTest(info.key, "exists")
                if info.range and info.range[0] == 0:  # a discount of 0 is no discount
                    test = FieldTest(info.key, ">", Quantity(0, ""))
                return Anchor(at, test, naming.tokens, info, weak=True, is_bare=True)
        return None
