"""Tag a question against the catalog before anything plans: quantities, dates, kinds, names and values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record
from tallyhop.core.dates import MONTHS, Period, find_dates, period_of
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.question import Words, plain_words, split_instructions
from tallyhop.core.text import STOPWORDS, fold, identifiers, is_plural, phrase_key, singular, stem
from tallyhop.ingest.leads import LEAD
from tallyhop.planning.grammar.vocabulary import LONGEST_PHRASE, KindIndex, Vocabulary
from tallyhop.search.corpus import Corpus
from tallyhop.search.searcher import Searcher
from tallyhop.store.protocol import View

_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^”]+)”|['‘]([^'‘’]+)['’])(?!\w)""")
_SHORT_VERSION = re.compile(r"(\D+) v ?(\d+)")
_MOST_NAMESAKES = 200
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"


@dataclass(frozen=True, slots=True)
class Amount:
    at: range
    value: Quantity | Period


@dataclass(frozen=True, slots=True)
class Name:
    at: range
    records: tuple[Record, ...]


@dataclass(frozen=True, slots=True)
class Value:
    """Words that are a value, or part of one, of any of several fields."""

    at: range
    options: dict[str, list[tuple[str, bool]]]


@dataclass(frozen=True, slots=True)
class Grounded:
    words: Words
    instructions: str = ""
    quotes: Sequence[range] = ()
    amounts: Sequence[Amount] = ()
    names: Sequence[Name] = ()
    kinds: Sequence[tuple[int, KindIndex]] = ()
    """Where a kind is named, and which."""
    notes: Sequence[str] = ()


async def ground(question: str, corpus: Corpus, nouns: Mapping[str, str] | None = None) -> Grounded:
    """`nouns` has the catalog's word for each word by which the question calls the records."""
    vocabulary = corpus.derive(Vocabulary)
    asked, instructions = split_instructions(question)
    written = plain_words(asked, nouns)
    quotes = quotes_in(written)
    slips = await _slips(written, quotes, vocabulary, corpus.searcher)
    words = written.read_as(slips)
    names = await _names(words, corpus.view, vocabulary.catalog)
    named = {i for name in names if len(name.at) > 1 for i in name.at}
    return Grounded(
        words,
        instructions,
        quotes=quotes,
        amounts=[amount for amount in amounts_in(words) if named.isdisjoint(amount.at)],
        names=names,
        kinds=_kinds(words, named, vocabulary),
        notes=[f'"{words[i].text}" as "{meant}"' for i, meant in slips.items()],
    )


def _kinds(words: Words, in_names: set[int], vocabulary: Vocabulary) -> list[tuple[int, KindIndex]]:
    found, named = [], set(in_names)
    for at in (range(i, i + n) for n in (3, 2) for i in range(len(words) - n + 1)):  # "order details" are no orders
        noun = " ".join([*(words.low(i) for i in at[:-1]), singular(words.low(at[-1]))])
        if named.isdisjoint(at) and (index := kind_called(noun, vocabulary)):
            found.append((at[-1], index))
            named |= set(at)
    for i, token in enumerate(words.tokens):
        is_label = any(f"{token.low} {words.low(i + 1)}" in kind.fields for kind in vocabulary.catalog.kinds)
        index = kind_called(singular(token.low), vocabulary)
        counted = index.kind.fields.get(token.low) if index and is_plural(token.low) else None
        is_label |= counted is not None and counted.type == "number"
        if i not in named and not is_label and index:
            found.append((i, index))
    found.sort(key=lambda pair: pair[0])
    for i, token in enumerate(words.tokens):
        if i in named or i in dict(found):
            continue
        called = [index for index in vocabulary.kinds if singular(token.low) in index.label_nouns]
        if called and singular(words.low(i + 1)) not in en.OF_A_RECORD:
            found.append((i, called[0]))
        else:
            found += [(i, index) for index in vocabulary.kinds if index.is_no_value(token)][:1]
    return found


def kind_called(noun: str, vocabulary: Vocabulary) -> KindIndex | None:
    """The kind with this name, else the largest that is also called so."""
    for nouns in (lambda k: [k.name], lambda k: k.nouns):
        for index in vocabulary.kinds:
            if noun not in STOPWORDS and any(same_noun(noun, other) for other in nouns(index.kind)):
                return index
    return None


def same_noun(first: str, second: str) -> bool:
    """Equal but for British and American spelling."""
    plain = [re.sub(r"(?<=n)ce$", "se", word).replace("our", "or").replace("iz", "is") for word in (first, second)]
    return plain[0] == plain[1]


async def _slips(words: Words, quotes: Sequence[range], vocabulary: Vocabulary, searcher: Searcher) -> dict[int, str]:
    """A word that no document has, and that is one slip from a word of the catalog, is that word."""
    meant = {}
    for i, token in enumerate(words.tokens):
        ordinary = token.low in en.LIGHT | en.OPERATORS or token.low in en.SCALES or token.stem in en.SYNONYMS
        ordinary = ordinary or token.low in MONTHS or bool(re.fullmatch(en.COMPARE, token.low))
        if len(token.low) < 5 or not token.low.isalpha() or ordinary or kind_called(singular(token.low), vocabulary):
            continue
        if await searcher.occurs(token.low):
            continue
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        known = sorted({word for index in vocabulary.kinds for word in index.spellings if word[0] == token.low[0]})
        close = process.extract(token.low, known, scorer=OSA.distance, score_cutoff=1 + (len(token.low) > 8), limit=2)
        is_clear = len(close) == 1 or (close and (close[0][1] < close[1][1] or stem(close[0][0]) == stem(close[1][0])))
        if is_clear and close[0][0] not in (token.low, singular(token.low)) and not any(i in quote for quote in quotes):
            meant[i] = close[0][0]
    return meant


def _longer_periods(text: str) -> list[Period]:
    """Halves and quarters of a calendar year, and decades."""
    decades = re.finditer(en.DECADE, text)
    found = [Period(date(int(m[1]), 1, 1), date(int(m[1]) + 9, 12, 31), *m.span()) for m in decades]
    for match in re.finditer(en.PART_OF_YEAR, text):
        months, year = 6 if (match[2] or match[3])[0] in "hH" else 3, int(match[5])
        n = int(match[4] or ("first", "second", "third", "fourth", "last", "latter").index(match[1].lower()) + 1)
        last = min(n * months, 12)
        if year:
            found.append(Period(date(year, last - months + 1, 1), period_of(year, last)[1], *match.span()))
    return found


def quotes_in(words: Words) -> list[range]:
    return [at for match in _QUOTED.finditer(words.text) if (at := words.span(*match.span(match.lastindex or 0)))]


def amounts_in(words: Words) -> list[Amount]:
    text = words.text
    periods = find_dates(text) + _longer_periods(text)
    # In "from 1 March to 30 June 2006" the first date borrows its year from the second.
    for period in list(periods):
        opening = re.search(rf"((?:{_DAY} )?(\w+)(?: {_DAY})?) (?:and|to|through|until) $", text[: period.start])
        day = re.search(
            rf"(?:between|from) (?:the )?({_DAY}) (?:and|to|through|until) (?:the )?$", text[: period.start]
        )
        if day and period.first == period.last:
            periods += [
                replace(x, start=day.start(1), end=day.end(1)) for x in find_dates(f"{day[1]} {period.first:%B %Y}")
            ]
        elif opening and opening[2].lower() in MONTHS:
            for first in find_dates(f"{opening[1]} {period.first.year}"):
                periods.append(Period(first.first, first.last, *opening.span(1)))
    found = [Amount(words.span(period.start, period.end), period) for period in periods]
    taken = [(m.start(), m.end()) for m in identifiers(text) if not re.fullmatch(r"\d+/\d+|\d{4}-\d{4}", m[0])]
    taken += [(period.start, period.end) for period in periods]
    for quantity in find_quantities(re.sub(r"(?<=\d)[-–](?=\d)", " ", text)):
        if all(quantity.end <= start or quantity.start >= end for start, end in taken):
            found.append(Amount(words.span(quantity.start, quantity.end), quantity))
    return sorted(found, key=lambda amount: amount.at.start)


def phrases(words: Words, within: range) -> list[range]:
    """The runs of words that could be a name or a value, longest first. None cuts a code in two."""
    codes = [words.span(*match.span()) for match in identifiers(words.text)]
    found = []
    for length in range(min(LONGEST_PHRASE, len(within)), 0, -1):
        for start in range(within.start, within.stop - length + 1):
            at = range(start, start + length)
            cuts = any(code.start < edge < code.stop for code in codes for edge in (at.start, at.stop))
            if not cuts and words[start].is_word and (words[at[-1]].is_word or words.low(at[-1]) == ")"):
                found.append(at)
    return found


async def _names(words: Words, view: View, catalog: Catalog) -> list[Name]:
    spelled = {at: phrase_key(" ".join(words[i].low for i in at)) for at in phrases(words, range(len(words)))}
    # "X v2" may be written "X-2.0".
    short = {at: _SHORT_VERSION.fullmatch(key) for at, key in spelled.items()}
    versions = {at: phrase_key(f"{match[1]} {match[2]}.0") for at, match in short.items() if match}
    wanted = {key for key in (*spelled.values(), *versions.values()) if not set(key.split()) <= STOPWORDS}
    holders: dict[str, list[Record]] = {}
    async for record in view.records(
        f.all_of(f.Equals(f.NAME, tuple(sorted(wanted))), f.Not(f.Equals(f.GROUP, ("",))))
    ):
        keys = {phrase_key(name) for name in (record.name, *record.aliases)}
        for key in keys & wanted if catalog.counts(record) else ():
            holders.setdefault(key, []).append(record)
    found: list[Name] = []
    for at, key in spelled.items():
        key = key if key in holders else versions.get(at, key)
        if key in holders and not key.isdigit() and not any(set(at) & set(name.at) for name in found):
            found.append(Name(at, tuple(holders[key][:_MOST_NAMESAKES])))
    return sorted(found, key=lambda name: name.at.start)


async def values_in(words: Words, within: range, index: KindIndex, view: View) -> list[Value]:
    """Every run of unused words that a value of the kind has, longest first. Runs may overlap."""
    found = []
    runs = [at for at in phrases(words, within) if len(words.free(at)) == len(at)]
    rare = await _rare_values(words, runs, index, view)
    for at in runs:
        lows = [words[i].low for i in at if words[i].is_word]
        options = index.values.having(tuple(map(stem, lows)))
        if len(at) == 1 and lows[0].endswith("ised"):  # the stemmer knows only "-ized"
            options = index.values.having((stem(lows[0][:-3] + "zed"),)) | options
        for key in rare.get(fold(words.say(at)), ()):
            options[key] = [(words.say(at), True)]
        edges_are_words = lows[0] not in STOPWORDS and lows[-1] not in STOPWORDS
        if not edges_are_words:  # "Not Approved" and "On Hold" are values only whole
            options = {key: whole for key, held in options.items() if (whole := [each for each in held if each[1]])}
        is_a_state = len(at) == 1 and words.is_a_state(at.start)
        if options and (not set(lows) <= STOPWORDS or words.is_proper(at.start) or is_a_state):
            found.append(Value(at, options))
    return found


async def _rare_values(words: Words, runs: list[range], index: KindIndex, view: View) -> dict[str, list[str]]:
    """Values that the catalog had no room for are looked up in the store."""
    found: dict[str, list[str]] = {}
    texts = {fold(words.say(at)) for at in runs if len(at) <= 6 and words.content(at)}
    for info in index.fields:
        if not info.complete and info.type in ("text", "list") and index.kind.groups and not info.key.startswith(LEAD):
            where = f.all_of(index.kind.filter, f.member(info.key, sorted(texts)))
            for key in (info.key, f.parts_key(info.key)) if info.type == "list" else (info.key,):
                for text in texts & set(await view.group(key, where)):
                    found.setdefault(text, []).append(info.key)
    return found
