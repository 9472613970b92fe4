"""Link: every plausible tie between words of the question and a table, a column, a value or an amount."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from tallyhop.core import english as en
from tallyhop.core.dates import MONTHS, Period
from tallyhop.core.quantities import Quantity
from tallyhop.core.question import Token, Words
from tallyhop.core.text import STOPWORDS, is_plural, singular, stem, stems
from tallyhop.planning.grammar.ground import Amount, amounts_in, quotes_in
from tallyhop.planning.ranked.cues import bits, cues_in, union
from tallyhop.planning.ranked.sample import Attribute, Sample, Sheet

Likeness = Mapping[tuple[str, Attribute], float]
"""The cosine between a word of the question and a column's name."""
_ALIKE, _ALIKE_VALUE, _CLEAR = 0.42, 0.5, 0.05  # cosines
_NOTHING = (0.0, "", None)
_OF_TIME = r"when|years?|months?|quarters?|recent\w*|(?:earl|lat|new|old)\w*(?:er|est)|first|last"
HAPPENING = "happening all"
_MOST_GAP = 3  # tokens between two words of one name
_ORDINALS = {"first": 1, **en.ORDINALS, "tenth": 10}
_FORMS = {"won": "win", "lost": "loss", "lose": "loss", "drew": "draw", "tied": "tie", "men": "male", "women": "female"}


@dataclass(frozen=True, slots=True)
class Mention:
    """Words that name a column or a table."""

    tokens: int
    first: int
    last: int
    fit: str
    """How they match, and how much of the name they have."""
    strength: float

    def without(self, at: range) -> "Mention | None":
        """A value may hold a word of its column's name, as in "owned by team-red" for `owning team`."""
        if not self.tokens & bits(at):
            return self
        places = [i for i in range(self.first, self.last + 1) if self.tokens >> i & 1 and i not in at]
        return Mention(bits(places), places[0], places[-1], "around", self.strength) if places and len(at) > 1 else None


@dataclass(frozen=True, slots=True)
class Found:
    """Words that are a value of a column, or part of some."""

    attribute: Attribute
    at: range
    values: tuple[str, ...]
    fit: str
    phrase: str = ""
    """Where they are only part of the values: as those spell it."""
    is_joined: bool = False
    """Some of the values hold others beside it."""


@dataclass(eq=False)
class Linked:
    words: Words
    cues: dict[str, list[range]]
    amounts: list[Amount]
    quotes: list[range]
    tables: dict[Sheet, list[Mention]] = field(default_factory=dict)
    columns: dict[Attribute, list[Mention]] = field(default_factory=dict)
    values: list[Found] = field(default_factory=list)

    def cue(self, *names: str) -> int:
        return bits(sorted({i for name in names for at in self.cues[name] for i in at}))

    @cached_property
    def cue_tokens(self) -> int:
        return self.cue("count", "sum", "group", "difference")

    @cached_property
    def asking(self) -> int:
        """The place of the word that asks."""
        return next((i for i, token in enumerate(self.words.tokens) if token.low in en.WH_WORDS), 0)

    @cached_property
    def aside(self) -> int:
        """The place of ", including", whose words narrow nothing; else the end."""
        at = self.words.find(", including")
        return at.start if at else len(self.words)

    @cached_property
    def opening(self) -> str:
        first = self.words.low(0)
        if first in en.AUXILIARIES:
            return "is"
        asked = self.words.low(self.asking)
        return f"how {self.words.low(self.asking + 1)}" if asked == "how" else asked if asked in en.WH_WORDS else "tell"

    @cached_property
    def roles(self) -> list[str]:
        """For each token, the strongest thing that it may be."""
        roles = [
            "word" if token.is_content else "light" if token.low not in STOPWORDS and token.is_word else "stop"
            for token in self.words.tokens
        ]
        marks = [
            (name, self.cue(name))
            for name in ("sum", "count", "more", "next", "order", "share", "top", "avg", "median", "not")
        ]
        named = [mention for own in self.columns.values() for mention in own]
        marks = [("alike", each.tokens) for each in named if each.strength < 0.5] + marks
        marks += [("part", bits(found.at)) for found in self.values if found.fit not in ("whole", "initial", "alike")]
        marks += [("column", each.tokens) for each in named if each.strength >= 0.5]
        marks += [("table", each.tokens) for own in self.tables.values() for each in own if each.strength >= 0.5]
        marks += [("amount", bits(amount.at)) for amount in self.amounts if not self.cue("top") >> amount.at.start & 1]
        marks += [("value", bits(found.at)) for found in self.values if found.fit == "whole"]
        for role, tokens in marks:
            roles = [
                role if tokens >> i & 1 and (old != "stop" or role in ("not", "top", "next", "more")) else old
                for i, old in enumerate(roles)
            ]
        return roles

    def best_at(self, mention: Mention) -> bool:
        """Whether no column has a better claim to its words."""
        rivals = (each for own in self.columns.values() for each in own if each.tokens & mention.tokens)
        return all(x.strength * x.tokens.bit_count() <= mention.strength * mention.tokens.bit_count() for x in rivals)


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of their common start."""
    return len(list(takewhile(bool, map(str.__eq__, first, second))))


def _likeness(said: str, word: str, name: str) -> tuple[float, str]:
    """`said` and `name` are stems."""
    if name in (said, singular(word), stem(_FORMS.get(word, ""))):  # the stemmer leaves "ids" as it is
        return 1, "exact"
    shared = _shared(said, name)
    if shared >= 5 or shared == min(len(said), len(name)) >= 3 or (len(said) > 3 and name.endswith(said)):
        return 0.7, "start"
    if word == "units" and name in ("quantiti", "qti"):
        return 0.8, "synonym"
    if name in en.SYNONYMS.get(said, ()) or (word in en.SCALES and name in _measured_by(word)):
        return 0.6, "synonym"
    is_short = 1 < len(name) < 5 < len(word) and word[0] == name[0] and re.match(".*".join(map(re.escape, name)), word)
    return (0.4, "short") if is_short and name.isalpha() else (0, "")


def _measured_by(word: str) -> list[str]:
    scale = en.SCALES[word]
    return [stem(noun) for noun in f"{scale.nouns} {scale.alone} {'age' if word in en.AGE_WORDS else ''}".split()]


def _fit(token: Token, name: str, spelled: Collection[str]) -> tuple[float, str]:
    """ "Shipped" is the word of `shipped date`, and only a form of that of `ship region`."""
    weight, how = _likeness(token.stem, token.low, name)
    if not weight and token.low.startswith("un") and stem(token.low[2:]) == name:
        return 0.9, "undone"
    if token.low == "units" and "price" in spelled:  # a unit price counts none
        return 0, ""
    return (0.9, "form") if weight == 1 and spelled and singular(token.low) not in spelled else (weight, how)


def _mentions(
    words: Words, namings: Sequence[Sequence[str]], implied: Sequence[str] = (), spelled: Collection[str] = ()
) -> list[Mention]:
    """A word that is `implied`, as a table's name is in its columns', need not be said."""
    found = {each.tokens: each for naming in namings for each in _in_full(words, naming)}
    for naming in namings:
        runs: list[dict[str, tuple[int, float, str]]] = []
        for i, token in enumerate(words.tokens):
            is_small = token.low in STOPWORDS
            fits = ((*_fit(token, name, spelled), name) for name in naming if not is_small or len(naming) == 1)
            weight, how, name = max(fits, default=(0, "", ""))
            if weight and (weight == 1 or not is_small):
                if not runs or name in runs[-1] or i - max(x[0] for x in runs[-1].values()) > _MOST_GAP:
                    runs.append({})
                runs[-1][name] = i, weight, how
        for run in runs:
            share = len(run) / len({name for name in naming if name in run or name not in implied})
            is_implied = run.keys() <= set(implied) and len(set(naming)) > len(run)
            places, (weight, how) = [x[0] for x in run.values()], min(x[1:] for x in run.values())
            parts = {"implied": is_implied, "all": share == 1, "head": naming[-1] in run, "half": share >= 0.5}
            fit = f"{how} {next((part for part, holds in parts.items() if holds), 'little')}"
            mention = Mention(bits(places), min(places), max(places), fit, weight * share * (0.6 if is_implied else 1))
            found[mention.tokens] = max(mention, found.get(mention.tokens, mention), key=lambda each: each.strength)
    return sorted(found.values(), key=lambda each: -each.strength)[:3]


def _in_full(words: Words, naming: Sequence[str]) -> Iterator[Mention]:
    """ "Net book value" for NBV."""
    size = len(naming[0]) if len(naming) == 1 else 0
    for start in range(len(words) - size + 1) if 2 < size < 6 else ():
        at = range(start, start + size)
        if "".join(words.low(i)[0] for i in at if words.low(i) not in STOPWORDS) == naming[0]:
            yield Mention(bits(at), start, at[-1], "initials all", 0.8)


def _glued(words: Words, attribute: Attribute) -> list[Mention]:
    """A header as it is spelled: shipVia, unit_price."""
    own = attribute.label.replace(" ", "") if " " in attribute.label else None
    return [Mention(1 << i, i, i, "exact all", 1) for i in range(len(words)) if words.low(i).replace("_", "") == own]


def _noun(words: Words) -> int:
    """The place of the plural after "how many" or "which"; else one past the end."""
    after = (i + 1 for i in range(len(words)) if words.low(i) in ("many", "which"))
    return next((i for i in after if is_plural(words.low(i)) and words.text[0].isupper()), len(words))


def _is_spelled_so(words: Words, found: Found) -> bool:
    """A word for the records is a value only in the singular, and only if the value has that very word."""
    said = words.low(found.at[-1])
    return not is_plural(said) and any(said in value.lower() for value in found.values)


def _without_outdone(linked: Linked) -> None:
    """Words that are one column's whole name are no guess at another's, nor a piece of it."""
    whole = [x for own in linked.columns.values() for x in own if x.fit == "exact all"]

    def is_outdone(mention: Mention) -> bool:
        rivals = [x for x in whole if not mention.tokens & ~x.tokens]
        is_guess = mention.fit.split()[0] in ("start", "short")
        return any(is_guess or (x.tokens != mention.tokens and mention.strength < 0.9) for x in rivals)

    linked.columns = {each: [x for x in own if not is_outdone(x)] for each, own in linked.columns.items()}
    periods = union(bits(x.at) for x in linked.amounts if isinstance(x.value, Period) and len(x.at) > 1)
    spans = [x.at for x in linked.amounts]
    linked.values = [x for x in linked.values if bits(x.at) & ~periods or x.at in spans]
    nouns = [x.tokens for own in linked.tables.values() for x in own if x.strength >= 0.9]
    counting = [1 << at.start for at in linked.cues["count"] if len(at) == 2 and 1 << at.stop in nouns]
    linked.columns = {each: [x for x in own if x.tokens not in counting] for each, own in linked.columns.items()}
    linked.values = [x for x in linked.values if bits(x.at) not in nouns or _is_spelled_so(linked.words, x)]
    taken = union(x.tokens for x in whole) | 1 << _noun(linked.words)
    linked.values = [x for x in linked.values if x.fit in ("whole", "wider", "most") or bits(x.at) & ~taken]
    names = union(bits(x.at) for x in linked.values if x.fit == "whole" and len(x.at) > 1)
    columns = union(
        x.tokens for each, own in linked.columns.items() for x in own if x in whole and each.sort == "number"
    )
    for name in ("top", "next", "more", "not"):
        linked.cues[name] = [at for at in linked.cues[name] if bits(at) & ~names]
    linked.cues["count"] = [
        at for at in linked.cues["count"] if not (linked.words.low(at.start) == "amount" and columns >> at.start & 1)
    ]


def _is_chance(words: Words, found: Found, named: Sequence[Mention]) -> bool:
    """Where a question has capitals, "placed" is not the Place of an address, nor "handled" a slip for Handel.

    A word in a document's description is one of its text, unless that column is `named`.
    """
    token = words[found.at.start]
    if len(found.at) == 1 and token.low.isdigit() and len(token.low) < 3 and words.low(found.at.start - 1) == "top":
        return True
    if len(found.at) == 1 and token.low in en.HAPPENINGS and not _is_spelled_so(words, found):
        return True
    if len(found.at) == 1 and singular(token.low) in found.attribute.sheet.table.kind.hints:
        return not _is_spelled_so(words, found)
    is_common = len(found.at) == 1 and words.text[0].isupper() and token.text.islower()
    info = found.attribute.column.info
    if len(found.at) == 1 and token.text.islower() and found.fit == "part" and found.attribute.sheet.has_prose and info:
        is_a_sentence = info.is_worded and found.attribute.values != found.attribute.sheet.title.values
        if is_a_sentence and not any(x.last < found.at.start + 4 for x in named if x.strength >= 0.9):
            return True
    if not is_common or found.fit not in ("part", "most", "near"):
        return False
    spelled = [word for value in found.values[:20] for word in re.findall(r"\w+", value)]
    own = [word for word in spelled if word.lower()[:3] == token.low[:3]]
    is_word_of_it = any(singular(word.lower()) == singular(token.low) for word in own)
    return not any(map(str.islower, own)) if found.fit == "near" else token.low.endswith("ed") and not is_word_of_it


def _values(words: Words, attribute: Attribute) -> Iterator[Found]:
    places = [i for i, token in enumerate(words.tokens) if token.is_word]
    said, reach = [words[i].stem for i in places], 0
    for start, first in enumerate(said):
        word = words.low(places[start])
        holders = attribute.phrases.get(first) or attribute.phrases.get(stem(_FORMS.get(word, ""))) or []
        if not holders or first not in attribute.phrases:
            yield from _near(words, places[start], attribute, holders)
            continue
        lengths = [
            (
                max(_shared(own[n:], tuple(said[start:])) for n, x in enumerate(own) if x == first),
                value,
                own,
            )
            for value, own in holders
        ]
        longest = max(length for length, _, _ in lengths)
        while (
            longest > 1
            and words.low(places[start + longest - 1]) in STOPWORDS
            and not any(n == longest == len(own) for n, _, own in lengths)
        ):
            longest -= 1
        at = range(places[start], places[start + longest - 1] + 1)
        whole = tuple(dict.fromkeys(value for n, value, own in lengths if n == longest == len(own)))
        others = {value for value in whole if singular(value.lower()) != singular(word)}
        if longest == 1 and len(others) < len(whole):  # "implemented" is not "implementing", where both are values
            whole = tuple(value for value in whole if value not in others)
            lengths = [each for each in lengths if each[1] not in others]
        joined = [x for _, x, _ in lengths if attribute.sort == "text" and _is_one_of(said[start : start + longest], x)]
        joined = joined if whole and attribute is not attribute.sheet.title and attribute.sheet.has_prose else []
        whole = tuple(dict.fromkeys([*whole, *joined]))
        denied = {value for _, value, own in lengths if whole and value not in whole and own[0] in ("not", "non", "no")}
        every = tuple(dict.fromkeys(value for n, value, _ in lengths if n >= longest and value not in denied))
        if at.stop <= reach:
            continue
        if whole and (words.content(at) or word not in STOPWORDS or words.is_proper(at.start) or longest > 1):
            reach = at.stop
            yield Found(attribute, at, whole, "whole", is_joined=bool(joined))
        if len(every) > len(whole) and word not in STOPWORDS and words.content(at):
            reach = at.stop
            fit = (
                "wider"
                if whole
                else "most"
                if all(2 * n >= len(own) for n, _, own in lengths if n >= longest)
                else "part"
            )
            yield Found(attribute, at, every, fit, words.say(at))


def _is_one_of(said: Sequence[str], value: str) -> bool:
    """Whether a text joins several values, as "Leeds & York" does, and one of them has these stems."""
    parts = re.split(r" & |, | and | / | OR ", value)
    return len(parts) > 1 and any(stems(part) == list(said) for part in parts)


def _near(words: Words, i: int, attribute: Attribute, forms: Sequence[tuple[str, tuple[str, ...]]]) -> Iterator[Found]:
    """Italian for Italy, a slip of one letter, or "won" for W."""
    token, at = words[i], range(i, i + 1)
    if not token.is_content or not token.low.isalpha():
        return
    if forms:
        yield Found(attribute, at, tuple(dict.fromkeys(value for value, _ in forms)), "form", _FORMS[token.low])
        return
    initial = _FORMS.get(token.low, token.low)[0]
    if own := [
        value
        for value, its in attribute.phrases.get(initial, ())
        if its[0] == initial and not any(map(str.isalpha, its[1:2]))
    ]:
        yield Found(attribute, at, tuple(own), "initial", initial)
    near = (
        [key for key in attribute.phrases if key[:3] == token.stem[:3] and _is_near(key, token.stem)]
        if len(token.low) > 4
        else []
    )
    if len(near) == 1:
        yield Found(attribute, at, tuple(dict.fromkeys(value for value, _ in attribute.phrases[near[0]])), "near")


def _is_near(first: str, second: str) -> bool:
    shared = _shared(first, second)
    ending = _shared(first[::-1], second[::-1])
    return shared >= max(4, min(len(first), len(second)) - 2) or shared + ending >= max(len(first), len(second), 6) - 1


def _with_ordinals(words: Words) -> list[Amount]:
    amounts = amounts_in(words)
    taken = {i for amount in amounts for i in amount.at}
    for i, token in enumerate(words.tokens):
        if i not in taken and token.low in _ORDINALS and not words.is_glued(i + 1):
            amounts.append(Amount(range(i, i + 1), Quantity(_ORDINALS[token.low], ordinal=True)))
        elif i not in taken and token.low.isdigit() and len(token.low) < 16:
            amounts.append(Amount(range(i, i + 1), Quantity(int(token.low))))
    return sorted((each for each in amounts if each.at), key=lambda each: each.at.start)


def link(words: Words, sample: Sample) -> Linked:
    linked = Linked(words, cues_in(words), _with_ordinals(words), quotes_in(words))
    for sheet in sample.sheets:
        hinted = (i for i in range(len(words)) if singular(words.low(i)) in sheet.table.kind.hints and sheet.has_prose)
        linked.tables[sheet] = _mentions(words, sheet.namings) or [
            Mention(1 << i, i, i, "synonym all", 0.6) for i in hinted
        ]
        for attribute in sheet.attributes:
            if attribute is not sheet.attributes[0] or attribute is sheet.title:
                implied = (*sheet.namings[0], *(("date", "time") if attribute.sort == "date" else ()))
                linked.columns[attribute] = _mentions(words, attribute.namings, implied, attribute.spelled)
                linked.columns[attribute][:0] = _glued(words, attribute)
                linked.values += [
                    x for x in _values(words, attribute) if not _is_chance(words, x, linked.columns[attribute])
                ]
    _without_outdone(linked)
    _add_happenings(linked, sample)
    _join_last(linked)
    return linked


def _join_last(linked: Linked) -> None:
    """In "last updated before 2020", the first word belongs to the date's name, and ranks nothing."""
    times = [x.at.start for x in linked.amounts if isinstance(x.value, Period) or is_year(x.value)]
    for own in (own for each, own in linked.columns.items() if each.sort == "date"):
        for n, each in enumerate(own):
            before = each.first - 1
            if linked.words.low(before) in ("last", "latest") and any(0 < at - each.last < 4 for at in times):
                own[n] = replace(each, tokens=each.tokens | 1 << before, first=before)
                linked.cues["top"] = [at for at in linked.cues["top"] if before not in at]


def _add_happenings(linked: Linked, sample: Sample) -> None:
    """A verb such as "posted" that no column has is about the record's own date, where the question is about time."""
    words, named = linked.words, union(x.tokens for own in linked.columns.values() for x in own if x.strength > 0.6)
    is_timed = words.find(_OF_TIME) or any(isinstance(x.value, Period) or is_year(x.value) for x in linked.amounts)
    for sheet in sample.sheets if is_timed else ():
        dates = [each for each in sheet.attributes if each.sort == "date"]
        if own := sheet.own_date or (dates[0] if len(dates) == 1 else None):
            verbs = (i for i in range(len(words)) if words.low(i) in en.HAPPENINGS and not named >> i & 1)
            linked.columns[own] += [Mention(1 << i, i, i, HAPPENING, 0.65) for i in verbs]


def unlinked(linked: Linked) -> list[int]:
    """The words that only their meaning could tie to a column."""
    roles = Linked(linked.words, linked.cues, linked.amounts, [], linked.tables, linked.columns, linked.values).roles
    return [i for i, role in enumerate(roles) if role == "word" and linked.words.low(i) not in MONTHS]


def add_alike(linked: Linked, likeness: Likeness) -> None:
    for i in unlinked(linked):
        cosines = [(likeness.get((linked.words.low(i), each), 0), each) for each in linked.columns]
        for n, (cosine, attribute) in enumerate(sorted(cosines, key=lambda pair: -pair[0])[:2]):
            if cosine > _ALIKE:
                fit = f"alike {n} {int(cosine * 8)}"
                linked.columns[attribute].append(Mention(1 << i, i, i, fit, min(cosine * 0.7, 0.49)))


def add_alike_values(
    linked: Linked, likeness: Mapping[tuple[str, str], float], categories: Sequence[Attribute]
) -> None:
    """ "Declined" for the status `rejected`. Opposites are alike too, so only a clear best is taken."""
    for i in unlinked(linked):
        cosines = [(likeness[linked.words.low(i), x], x, each) for each in categories for x in sorted(each.distinct)]
        (best, value, attribute), (second, *_) = [*sorted(cosines, key=lambda each: -each[0]), _NOTHING, _NOTHING][:2]
        if attribute and best >= _ALIKE_VALUE and best - second >= _CLEAR:
            linked.values.append(Found(attribute, range(i, i + 1), (value,), "alike"))


def is_year(value: Quantity | Period) -> bool:
    return isinstance(value, Quantity) and not value.unit and value.amount % 1 == 0 and 1500 < value.amount < 2200
