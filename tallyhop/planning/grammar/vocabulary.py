"""The catalog, indexed by the words in which people ask about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tallyhop.catalog.tables import files_kind
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo, Kind
from tallyhop.core.english import COUNTS_OF_RATES, OF_A_RECORD, OPERATORS, PRICES, SYNONYMS
from tallyhop.core.question import Token, Words
from tallyhop.core.text import STOPWORDS, are_deeds_of, singular, stem, words
from tallyhop.core.units import unit_named
from tallyhop.ingest.headers import NAME_WORDS
from tallyhop.ingest.leads import LEAD
from tallyhop.planning.grammar.value_index import ValueIndex

LONGEST_PHRASE = 12
_USUAL_ONE_IN = 12  # records; a rarer field is a note that a few records add
# How well some words name a field: the share of its words that they have, less for a synonym or a short form.
HINTED = 0.3  # one word of three
PARTLY = 0.45  # one word of two
CLEARLY = 0.75  # every word, if only by a synonym
FULLY = 0.9  # every word, if only by its start
_MOSTLY = 0.55
MANY = 2000  # records; more are too many to go through, or to keep every name of, on a guess
READ_THROUGH = 200  # records; reading more on a guess takes minutes
_SHARED_START = 5  # letters; "creation" and "created" name one field, "statement" and "status" do not


@dataclass(frozen=True, slots=True)
class Naming:
    """How well some words of a question name a field."""

    info: FieldInfo
    score: float
    tokens: tuple[int, ...]


class KindIndex:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind.model_copy(update={"fields": kind.borrowed | kind.fields}) if kind.borrowed else kind
        usual = (info for info in self.kind.fields.values() if info.count > 1 or kind.count < 20)
        self._nameable = [info for info in usual if info.via or info.key[0] == "@" or not kind.is_stray(info)]
        self.fields = [info for info in self._nameable if not info.via]
        """Those that may be meant without being named. A field of a referred record never is."""

    @cached_property
    def values(self) -> ValueIndex:
        lists = {info.key: list(info.values) for info in self._nameable if info.type not in ("number", "boolean")}
        lists |= {info.key: [v for v in info.values if v[0].isalpha()] for info in self.fields if info.type == "number"}
        lists[f.NAME] = self.kind.names
        lists.pop(f.LANGUAGE, None)
        return ValueIndex(lists, self.kind.sorts)

    @cached_property
    def spellings(self) -> list[str]:
        texts = [*self.kind.nouns, *(noun + "s" for noun in self.kind.nouns), *self.kind.names[:MANY]]
        texts += [
            text for info in self.fields for text in (info.name, *list(info.values)[: 0 if info.ordered else 500])
        ]
        known = {word for text in texts for word in words(text) if word.isalpha() and len(word) > 3}
        return sorted(known | {singular(word) for info in self.fields for word in words(info.name)} | OPERATORS)

    @cached_property
    def label_nouns(self) -> set[str]:
        """Nouns that its labels use for a record. The number of something else repeats, or refers to it."""
        found: set[str] = set()
        for info in self.fields:
            *first, last = words(info.key) or [""]
            is_own = last == "owner" or len(info.values) == info.count
            if len(first) == 1 and last in OF_A_RECORD and is_own and info.count * 2 > self.kind.count:
                found.update(first if not info.refers_to and len(first[0]) > 3 else ())
        return found

    def is_no_value(self, token: Token) -> bool:
        """Texts that call themselves "this proposal" are not thereby "proposed", though the stems are equal."""
        if singular(token.low) not in self.kind.hints:
            return False
        holders = self.values.having((token.stem,))
        values = [value for key, own in holders.items() if key[0] != "@" for value, is_whole in own if is_whole]
        return bool(values) and all(singular(value.lower()) != singular(token.low) for value in values)

    def is_usual(self, key: str) -> bool:
        """Whether enough records have the field for a bare value to mean it."""
        return key == f.NAME or self.kind.fields[key].count * _USUAL_ONE_IN >= self.kind.count

    def names_records(self, info: FieldInfo) -> bool:
        return info.type == "text" and not info.refers_to and len(info.values) == self.kind.count

    def named(self, tokens: Sequence[tuple[int, Token]]) -> list[Naming]:
        """The fields that some of these words name, best first."""
        found = [naming for info in self._nameable if (naming := self._naming(info, tokens))]
        # In "population growth", "Population growth rate" has more of the words than "Population", and is meant.
        fuller = [set(n.tokens) for n in found if n.score >= _MOSTLY and len(n.tokens) > 1 and not n.info.via]
        found = [n for n in found if not any(_is_inside(set(n.tokens), other) for other in fuller)]
        return sorted(found, key=lambda n: (-round(n.score, 2), -len(n.tokens), -n.info.count))

    def named_by(self, question: Words, within: Sequence[int]) -> list[Naming]:
        """The same, for the unused words in a stretch of a question."""
        return self.named([(i, question[i]) for i in question.free(within) if question[i].is_word])

    def _naming(self, info: FieldInfo, tokens: Sequence[tuple[int, Token]]) -> Naming | None:
        if info.key.startswith(LEAD) or info.key in (f.SECTION, f.PAGE):
            return None
        key, _, rate = info.key.partition(" per ")  # "price per night" is named by "price"
        *outer, own = ([w for w in words(level) if w not in STOPWORDS] or words(level) for level in key.split(" > "))
        if outer and not info.via and own[0] in NAME_WORDS and all(token.low != own[0] for _, token in tokens):
            own = outer.pop() if len(own) == 1 else own  # "contact > name" is named by "contact"
        if not PRICES.isdisjoint(map(stem, own)):
            tokens = [(i, token) for i, token in tokens if token.low not in COUNTS_OF_RATES or token.low in own]
        if len(own) > 1 and info.unit and unit_named(own[-1]) == info.unit:
            own = own[:-1]  # "cost_eur" is named by "cost"
        if len(own) > 1 and own[0] in (self.kind.name, *self.label_nouns) and not info.refers_to:
            own = own[1:] if all(token.stem != stem(own[0]) for _, token in tokens) else own  # "Contract owner"
        initials = "".join(word[0] for word in own)
        for i, token in tokens:
            if token.low == initials and len(own) > 1 and token.low not in STOPWORDS:
                return Naming(info, 1, (i,))
        matched = {word: _best(word, info.name.isupper(), tokens) for word in own}
        if not any(score for score, _ in matched.values()):
            is_link = info.refers_to and info.refers_to != self.kind.name and not info.via
            at = next((i for i, token in tokens if is_link and token.stem == stem(info.refers_to or "")), None)
            return None if at is None else Naming(info, 0.75, (at,))
        score = sum(score for score, _ in matched.values()) / len(own)
        used = [i for _, i in matched.values() if i is not None]
        if rated := [at for word in words(rate) if (at := _best(word, False, tokens)[1]) is not None]:
            score, used = score * 1.05, used + rated
        elif rate:
            score *= 0.95
        if outer:
            above = [at for word in outer[-1] if (at := _best(word, False, tokens)[1]) is not None]
            score, used = score * (1.05 if above else 0.9), used + above
            is_verb = any(token.low.endswith("ed") and token.low not in own for i, token in tokens if i in used)
            if info.via and not above and (is_verb or score < 0.7):  # too little to go to another record for
                return None
        if own == [self.kind.name] or info.key[0] == "@":
            score *= 0.6
        return Naming(info, score * (1 if self.is_usual(info.key) else 0.97), tuple(dict.fromkeys(used)))


def _is_inside(some: set[int], run: set[int]) -> bool:
    return some < run and max(run) - min(run) < len(run)


def _best(word: str, is_short_form: bool, tokens: Sequence[tuple[int, Token]]) -> tuple[float, int | None]:
    best: tuple[float, int | None] = (0, None)
    for i, token in tokens:
        differing = (n for n, (a, b) in enumerate(zip(word, token.low, strict=False)) if a != b)
        shared = next(differing, min(len(word), len(token.low)))
        if are_deeds_of(token.low, word):
            continue
        if token.stem == stem(word):
            score = 1.0
        elif token.low in STOPWORDS and token.stem not in SYNONYMS:
            continue
        elif shared >= max(_SHARED_START, 0.7 * min(len(word), len(token.low))) or (
            (is_short_form or len(token.low) > 2 * len(word) > 6) and shared == len(word) > 2
        ):
            score = 0.9
        elif _is_contraction(word, token.low):
            score = 0.85
        else:
            score = 0.8 * (stem(word) in SYNONYMS.get(token.stem, ()))
        if score > best[0]:
            best = (score, i)
    return best


def _is_contraction(short: str, word: str) -> bool:
    """A word with its vowels and more left out, as "qty" and "amt" are."""
    is_terse = 2 < len(short) < len(word) - 1 and short[-1] == word[-1] and not set(short[1:]) & set("aeiou")
    return is_terse and bool(re.match(".*".join(map(re.escape, short)), word))


class Vocabulary:
    """Built once for a catalog, and shared by its questions."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.kinds = [KindIndex(kind) for kind in catalog.kinds]

    @cached_property
    def files(self) -> KindIndex:
        return KindIndex(files_kind(self.catalog))

    def index(self, name: str) -> KindIndex:
        return next((index for index in self.kinds if index.kind.name == name), self.files)
