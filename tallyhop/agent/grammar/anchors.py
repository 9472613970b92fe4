"""Turn the names, values and amounts in a stretch of a question into tests on fields."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.ground import Amount, Grounded, Value
from tallyhop.agent.grammar.vocabulary import KindIndex, Naming
from tallyhop.agent.plan import AllOf, Condition, NameHas
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.dates import Period, period_of
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, fold, is_plural, singular, stem, words
from tallyhop.core.units import CURRENCIES, DATE
from tallyhop.ingest.leads import LEAD
from tallyhop.ingest.records import LISTED_UNDER
from tallyhop.tools.metadata import FieldTest

_YEARS = range(1500, 2200)
_CATEGORIES = 60  # a field with more values than this holds names rather than categories


@dataclass(slots=True)
class Anchor:
    """A condition and the words that it accounts for."""

    at: range
    condition: Condition
    naming: tuple[int, ...] = ()
    info: FieldInfo | None = None
    weak: bool = False
    """It may be an accident of wording, and gives way if the rest of its clause has to be read."""


@dataclass(slots=True)
class Bound:
    """An amount with its comparator, or two that form a range."""

    at: range
    limits: list[tuple[f.Comparison, Quantity | Period]]
    scale: en.Scale | None = None
    word: str = ""


def has_dimension(info: FieldInfo, dimensions: Sequence[str]) -> bool:
    return info.dimension in dimensions or (
        info.dimension in CURRENCIES and bool({en.MONEY, *CURRENCIES} & set(dimensions))
    )


def is_age(key: str | None) -> bool:
    return "age" in (key or "").split()


def field_on_scale(index: KindIndex, scale: en.Scale, word: str = "") -> FieldInfo | None:
    """The field that an adjective measures: by the nouns that go with it, else the fullest of its dimension."""
    ordered = sorted((i for i in index.fields if i.ordered and i.key[0] != "@"), key=lambda info: -info.count)
    nouns = ["age"] * (word in en.AGE_WORDS) + scale.nouns.split() + scale.alone.split()
    by_name = [info for noun in nouns for info in ordered if stem(noun) in map(stem, info.key.split())]
    by_dimension = [info for dimension in scale.dimensions for info in ordered if has_dimension(info, [dimension])]
    if scale.dimensions == (DATE,) and not (by_name and is_age(by_name[0].key)):
        dated = [info for info in ordered if info.type == "date" or info.holds_years]
        dated.sort(key=lambda info: (bool(re.search(en.ENDINGS, info.key)), not re.search(en.BEGINNINGS, info.key)))
        by_name, by_dimension = dated, by_name
    return next((info for info in by_name + by_dimension if index.is_usual(info.key)), None)


class Anchors:
    def __init__(self, grounded: Grounded, index: KindIndex) -> None:
        self.grounded, self.words, self.index = grounded, grounded.words, index

    def namings(self, within: Sequence[int]) -> list[Naming]:
        return self.index.named([(i, self.words[i]) for i in self.words.free(within) if self.words[i].is_word])

    def bounds(self, within: range) -> list[Bound]:
        """The amounts in a stretch, with the words that say how to compare with them."""
        words = self.words
        amounts = [a for a in self.grounded.amounts if a.at.start in within and len(words.free(a.at)) == len(a.at)]
        amounts = [a for a in amounts if words.say(a.at).lower() != "one" or words.low(a.at.start - 1) in en.BEFORE_ONE]
        found = []
        while amounts:
            first = amounts.pop(0)
            opener = words.low(first.at.start - 1)
            gap = [words.low(i) for i in range(first.at.stop, amounts[0].at.start)] if amounts else ["", ""]
            is_rate = bool(amounts) and words.low(amounts[0].at.start) in ("a", "an") and not gap  # "one day a week"
            if (
                not is_rate
                and len(gap) < 2
                and (set(gap) <= en.RANGE_JOIN - {"and"} or (opener == "between" and gap == ["and"]))
            ):
                last = amounts.pop(0)
                start = first.at.start - (opener in ("between", "from"))
                found.append(
                    Bound(
                        range(start, last.at.stop), [(">=", _with_unit(first, last)), ("<=", _with_unit(last, first))]
                    )
                )
            else:
                found.append(self._bound(first, within))
        return found

    def _bound(self, amount: Amount, within: range) -> Bound:
        words, at = self.words, amount.at
        before = range(max(within.start, at.start - 5), at.start)
        later = [other.at.start for other in self.grounded.amounts if other.at.start >= at.stop]
        after = range(at.stop, min(within.stop, at.stop + 5, *later))
        is_date = isinstance(amount.value, Period) or (not amount.value.unit and amount.value.amount in _YEARS)
        if is_date and words.take("by(?: the end of)?$", before):
            return Bound(at, [("<=", amount.value)])
        for pattern, op in en.BEFORE.items():
            if (found := words.find(rf"(?:{pattern})(?= (?:the |an? )?\S+$|(?: the| an?)?$)", before)) and (
                all(words.low(i) in en.DETERMINERS or self.namings([i]) for i in range(found.stop, at.start))
            ):
                words.use(found)
                return Bound(at, [(op, amount.value)])
        if words.low(at.start - 1) == "than":
            word = next((i for i in reversed(before) if words.low(i) in en.COMPARATIVES), None)
            if word is not None:
                scale = en.SCALES[words.low(word)]
                high, used = scale.high, [word, at.start - 1]
                if words.low(word + 1) in en.PLAIN_ADJECTIVES:
                    scale, used = en.SCALES[words.low(word + 1)], [*used, word + 1]
                words.use(used)
                return Bound(at, [(">" if high else "<", amount.value)], scale, words.low(word))
        if found := words.take(rf"(?:or|and) (?:{'|'.join(en.COMPARATIVES)})(?! than)", after):
            scale = en.SCALES[words.low(found[-1])]
            return Bound(at, [(">=" if scale.high else "<=", amount.value)], scale, words.low(found[-1]))
        for pattern, op in en.AFTER.items():
            if (found := words.find(pattern, after)) and found.stop not in later:
                words.use(found)
                return Bound(at, [(op, amount.value)])
        return Bound(at, [(">=" if words.text[words[at[-1]].end :].startswith("+") else "=", amount.value)])

    def compare(self, bound: Bound, clause: Sequence[int]) -> Anchor | None:
        """The field that an amount is compared with: one named nearby, else the only one of its dimension."""
        value = bound.limits[0][1]
        is_year = (
            isinstance(value, Quantity)
            and not value.unit
            and value.amount in _YEARS
            and len(self.words.say(bound.at)) >= 4
        )
        dimensions = [DATE] if isinstance(value, Period) else [value.dimension] if value.unit else []

        beside = self.namings(range(max(bound.at.start - 3, 0), bound.at.start))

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
            if is_year and info.dimension and not any(n.info is info and n.score >= 0.75 for n in beside):
                return False  # a year is no price, unless it stands right after the price's name
            return info.ordered or (info.type == "list" and not is_year)

        def distance(naming: Naming) -> float:
            return min(min(abs(i - bound.at.start), abs(i - bound.at[-1])) for i in naming.tokens)

        near = [i for i in clause if i not in bound.at or not self.words[i].low[0].isdigit()]
        named = [n for n in self.namings(near) if fits(n.info) and n.score >= 0.3]
        naming = max(named, key=lambda n: n.score + 0.1 * n.info.ordered - 0.04 * distance(n), default=None)
        info = naming.info if naming else field_on_scale(self.index, bound.scale, bound.word) if bound.scale else None
        if info is None or not fits(info):
            fitting = [
                i for i in self.index.fields if i.ordered and fits(i) and self.index.is_usual(i.key) and i.key[0] != "@"
            ]
            if is_year or dimensions == [DATE]:
                dated = [i for i in fitting if i.type == "date" or i.holds_years]
                info = max(dated, key=lambda each: (each.count, not re.search(en.ENDINGS, each.key)), default=None)
            else:
                info = fitting[0] if dimensions and len(fitting) == 1 else None
        if info is None:
            return None
        is_paid = info.dimension in CURRENCIES and any(self.words[i].stem in en.SYNONYMS["cost"] for i in clause)
        rate = self.words.find("(?:a|per|each) (?:year|month|night)|annually", range(bound.at.stop, len(self.words)))
        if rate and rate.start == bound.at.stop and re.search(r"annual|yearly|monthly|\bper\b", info.key):
            self.words.use(rate)
        self.words.use(i for i in clause if is_paid and self.words[i].stem in en.SYNONYMS["cost"] and not naming)
        weak = not is_paid and (naming.score < 0.75 if naming else not bound.scale)
        return self.compared_with(info, bound, naming.tokens if naming else (), weak)

    def compared_with(self, info: FieldInfo, bound: Bound, naming: tuple[int, ...], weak: bool = False) -> Anchor:
        tests = tuple(self._test(info, op, limit, bound) for op, limit in bound.limits)
        return Anchor(bound.at, tests[0] if len(tests) == 1 else AllOf(tests), naming, info, weak)

    def _unit_names(self, info: FieldInfo, bound: Bound) -> bool:
        """In "more than 3 days" against a column called Days, the unit is the field's name."""
        return self.words[bound.at[-1]].stem in map(stem, info.key.split())

    def _test(self, info: FieldInfo, op: f.Comparison, limit: Quantity | Period, bound: Bound) -> FieldTest:
        if is_age(info.key) and bound.word in en.AGE_WORDS:
            op = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}[op]  # type: ignore[assignment]
        if isinstance(limit, Period):
            return FieldTest(info.key, op, limit)
        if info.type == "date":
            return FieldTest(info.key, op, Period(*period_of(int(limit.amount))))
        if info.type == "version":
            written = self.words.text[limit.start : limit.end]
            return FieldTest(info.key, "is", (written,)) if op == "=" else FieldTest(info.key, op, written)
        plain = Quantity(limit.amount, limit.unit if info.dimension else "")
        return FieldTest(info.key, op, plain, "length" if info.type == "list" else "value")

    def value(self, value: Value, clause: Sequence[int], is_head: bool = False) -> Anchor | None:
        """The likeliest field for some words. Part of a value counts only where something points to its field."""
        words, at = self.words, value.at
        named = {n.info.key: n for n in reversed(self.namings([i for i in clause if i not in at]))}
        proper = any(map(words.is_proper, at)) or at in self.grounded.quotes
        best: tuple[float, Anchor] | None = None
        for key, held in value.options.items():
            whole = [text for text, is_whole in held if is_whole]
            naming = named.get(key) if key in named and named[key].score >= 0.45 else None
            info = self.index.kind.fields.get(key)
            score = self._plausibility(key, info, held, at, proper, naming, is_head)
            score *= 0.9 if info and info.via else 1
            if score and (best is None or score > best[0]):
                if info is None:
                    condition: Condition = NameHas(" ".join(words[i].low for i in at if words[i].is_word))
                elif whole and key not in (LEAD, LISTED_UNDER) and not self._also_inside(info, held):
                    exact = [text for text in whole if fold(text) == fold(words.say(at))]
                    condition = FieldTest(key, "is", tuple(exact or whole))
                else:
                    kept = tuple(text for text, _ in held if not _denies(text, words[at.start].stem))
                    condition = FieldTest(key, "is", kept) if info.complete else FieldTest(key, "~", words.say(at))
                weak = not proper and not is_head and (not whole or len(at) == 1)
                best = (score, Anchor(at, condition, naming.tokens if naming else (), info, weak))
        return best[1] if best else None

    def _also_inside(self, info: FieldInfo, held: Sequence[tuple[str, bool]]) -> bool:
        """In a list, "steel" is also meant by "steel (coated)" or "steel from scrap", but not by "mild steel"."""
        whole = fold(next(text for text, is_whole in held if is_whole))
        longer = [
            fold(text).removeprefix(whole).split()[:1]
            for text, is_whole in held
            if not is_whole and fold(text).startswith(whole)
        ]
        return info.type == "list" and any(rest and (rest[0] in STOPWORDS or rest[0][0] == "(") for rest in longer)

    def _plausibility(
        self, key: str, info: FieldInfo | None, held: Sequence[tuple[str, bool]], at: range, proper: bool,
        naming: Naming | None, is_head: bool,
    ) -> float:  # fmt: skip
        words = self.words
        whole = any(is_whole for _, is_whole in held)
        if not words.content(at) and not (
            whole and (naming or proper or (words.low(at.start) not in en.AUXILIARIES and len(at) > 1))
        ):
            return 0
        if info is None:  # words in names: "the three excavators"
            is_noun = is_head or words.low(at.start - 1) in en.DETERMINERS or is_plural(words.low(at[-1]))
            everyone = len(held) * 10 > self.index.kind.count * 9
            return (0.6 if proper or is_noun else 0) * (not everyone and not words.say(at).isdigit())
        if key == f.SECTION:
            return 0.7 * (whole and proper and len(at) > 1)
        if key == f.SOURCE and singular(words.low(at.start)) in self.index.kind.sorts:
            return 0.7
        if key[0] == "@":
            return 0.5 * (whole and ((key == f.FORMAT and proper) or len(at) > 1))
        share = info.count / self.index.kind.count
        uses = sum(info.values.get(text, 1) for text, _ in held) / self.index.kind.count
        if naming:
            return 1 + naming.score + 0.3 * whole + 0.1 * uses
        if not self.index.is_usual(key) or (words.say(at).isdigit() and not whole):
            return 0
        if whole:
            is_own_name = len(info.values) > 0.9 * info.count > _CATEGORIES
            return 0 if is_own_name and not proper else 0.8 + 0.3 * share + 0.1 * uses
        if not proper and len(at) == 1 and all(f"{words.low(at.start)}-" in fold(text) for text, _ in held):
            return 0  # "are open" is not "Open-air"
        if all(text.endswith(".") and text.count(" ") > 3 for text, _ in held):
            return 0  # a word in a sentence is no category
        if key in (LEAD, LISTED_UNDER) or key.startswith(LEAD):
            return 0.75 - 0.05 * (key == LEAD)
        if not proper and len(at) == 1 and all(_is_inside_a_name(words.low(at.start), text) for text, _ in held):
            return 0  # "the boats" are not those of the Tay Boat Company
        is_name = all(text.istitle() for text, _ in held) and len(held) <= 2 and len(info.values) > 5
        is_category = len(info.values) <= _CATEGORIES and share > 0.5 and len(info.values) * 2 < info.count
        is_unique = len(info.values) > 0.9 * info.count and info.type != "list"
        return (0.45 + 0.1 * share) * ((proper or is_name or is_category or is_head) and not is_unique)

    def initial(self, clause: Sequence[int]) -> Anchor | None:
        """A named field whose values are letters, and the word before it that one of them starts."""
        for naming in self.namings(clause):
            before = naming.tokens[0] - 1
            if naming.score >= 0.9 and before in self.words.content(clause):
                letter = self.words[before].low[0].upper()
                if held := [text for text in naming.info.values if re.match(rf"{re.escape(letter)}(?: \(|$)", text)]:
                    test = FieldTest(naming.info.key, "is", tuple(held))
                    if not naming.info.complete and all("(" in text for text in held):  # the longest are not indexed
                        test = FieldTest(naming.info.key, "~", f"{letter} (")
                    return Anchor(range(before, before + 1), test, naming.tokens, naming.info)
        return None

    def bare_field(self, clause: Sequence[int]) -> Anchor | None:
        """A field named with no value: the record has it, or it is true."""
        for naming in self.namings(clause):
            info = naming.info
            if naming.score >= (0.45 if info.type == "boolean" else 0.75) and self.words.content(naming.tokens):
                at = range(min(naming.tokens), min(naming.tokens) + 1)
                if info.type == "boolean":
                    return Anchor(at, FieldTest(info.key, "is", ("yes", "true", "y")), naming.tokens, info)
                empty = tuple(text for text in info.values if fold(text) in ("none", "no", "n", "false", "0"))
                filled = tuple(text for text in info.values if text not in empty)
                test = FieldTest(info.key, "is", filled) if empty and info.complete else FieldTest(info.key, "exists")
                return Anchor(at, test, naming.tokens, info, weak=True)
        return None


def _is_inside_a_name(word: str, value: str) -> bool:
    """Whether a common noun merely occurs in a proper name, which goes by its first word or its last."""
    parts = words(value)
    return value.istitle() and stem(word) != stem(parts[-1]) and (word != parts[0] or is_plural(word))


def _denies(value: str, first_stem: str) -> bool:
    """Whether a value has the word only to negate it, as "non-stick" has "stick"."""
    parts = words(value)
    return any(stem(word) == first_stem and before in en.NEGATORS for before, word in itertools.pairwise(parts))


def _with_unit(amount: Amount, other: Amount) -> Quantity | Period:
    """In "5 to 10 kg" both ends are in kilograms."""
    value, given = amount.value, other.value
    if isinstance(value, Quantity) and isinstance(given, Quantity) and not value.unit:
        return Quantity(value.amount, given.unit, value.start, value.end)
    return value
