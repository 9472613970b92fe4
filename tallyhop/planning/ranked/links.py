"""Link: every plausible tie between words of the question and a table, a column, a value or an amount."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tallyhop.core import english as en
from tallyhop.core.dates import MONTHS, Period
from tallyhop.core.quantities import Quantity
from tallyhop.core.question import Token, Words
from tallyhop.core.text import STOPWORDS, are_deeds_of, is_plural, singular, stem
from tallyhop.core.units import CURRENCIES, unit_named
from tallyhop.planning.grammar.ground import Amount, amounts_in, quotes_in
from tallyhop.planning.ranked.cues import bits, cues_in, union
from tallyhop.planning.ranked.sample import Attribute, Sample, Sheet
from tallyhop.planning.ranked.ties import FORMS, Found, Mention, shared_start
from tallyhop.planning.ranked.values import is_chance, is_spelled_so, values_of

Likeness = Mapping[tuple[str, Attribute], float]
"""The cosine between a word of the question and a column's name."""
_ALIKE, _ALIKE_VALUE, _CLEAR = 0.42, 0.5, 0.05  # cosines
_NOTHING = (0.0, "", None)
_OF_TIME = r"when|years?|months?|quarters?|recent\w*|(?:earl|lat|new|old)\w*(?:er|est)|first|last"
HAPPENING = "happening all"
_MOST_GAP = 3  # tokens between two words of one name
_ORDINALS = {"first": 1, **en.ORDINALS, "tenth": 10}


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


def _likeness(said: str, word: str, name: str) -> tuple[float, str]:
    """`said` and `name` are stems."""
    if name in (said, singular(word), stem(FORMS.get(word, ""))):  # the stemmer leaves "ids" as it is
        return 1, "exact"
    shared = shared_start(said, name)
    if shared >= 5 or shared == min(len(said), len(name)) >= 3 or (len(said) > 3 and name.endswith(said)):
        return 0.7, "start"
    if word == "units" and name in en.QUANTITIES:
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
    if token.low in en.COUNTS_OF_RATES and not en.PRICES.isdisjoint(map(stem, spelled)):
        return 0, ""
    if any(stem(word) == name and are_deeds_of(token.low, word) for word in spelled):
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
    ones = {x.at.start - 1 for x in linked.values if not is_plural(linked.words.low(x.at.start - 1))}  # "order O-2"
    counting = [
        1 << x.start for x in linked.cues["count"] if len(x) == 2 and 1 << x.stop in nouns and x.stop not in ones
    ]
    linked.columns = {each: [x for x in own if x.tokens not in counting] for each, own in linked.columns.items()}
    linked.values = [x for x in linked.values if bits(x.at) not in nouns or is_spelled_so(linked.words, x)]
    taken = union(x.tokens for x in whole) | 1 << _noun(linked.words)
    linked.values = [x for x in linked.values if x.fit in ("whole", "wider", "most") or bits(x.at) & ~taken]
    names = union(bits(x.at) for x in linked.values if x.fit == "whole" and len(x.at) > 1)
    columns = union(
        x.tokens for each, own in linked.columns.items() for x in own if x in whole and each.sort == "number"
    )
    for name in ("top", "next", "more", "not"):
        linked.cues[name] = [at for at in linked.cues[name] if bits(at) & ~names]
    linked.cues["top"] = [at for at in linked.cues["top"] if at.start not in (linked.words.find("first quarter") or ())]
    if whole_set := linked.words.find("total .+ across"):
        linked.cues["group"] = [at for at in linked.cues["group"] if at.start != whole_set[-1]]
    linked.cues["count"] = [
        at for at in linked.cues["count"] if not (linked.words.low(at.start) == "amount" and columns >> at.start & 1)
    ]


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
                    x for x in values_of(words, attribute) if not is_chance(words, x, linked.columns[attribute])
                ]
    _without_outdone(linked)
    _add_happenings(linked, sample)
    _add_payments(linked, sample)
    _add_units(linked)
    _join_last(linked)
    return linked


def _join_last(linked: Linked) -> None:
    """In "last updated before 2020", the first word belongs to the date's name, and ranks nothing."""
    times = [x.at.start for x in linked.amounts if isinstance(x.value, Period) or is_year(x.value)]
    for own in (own for each, own in linked.columns.items() if each.sort == "date"):
        for n, each in enumerate(own):
            before = each.first - 1
            if linked.words.low(each.first) == "last" and each.last > each.first:  # a column called `last counted`
                others = [at for at in linked.cues["top"] if each.first not in at]
                linked.cues["top"] = others or linked.cues["top"]
            elif linked.words.low(before) in ("last", "latest") and any(0 < at - each.last < 4 for at in times):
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


def _add_payments(linked: Linked, sample: Sample) -> None:
    """A verb such as "raised" or "billed" that no column has is about the table's money, if it has just one sort."""
    words = linked.words
    taken = union(
        x.tokens for own in (*linked.columns.values(), *linked.tables.values()) for x in own if x.strength > 0.5
    )
    taken |= union(bits(x.at) for x in linked.values)
    if not words.find("how much|the (?:most|least)(?: money| in total| overall)?$"):
        return
    verbs = [i for i in range(len(words)) if words.low(i) in en.PAYMENTS and not taken >> i & 1]
    for sheet in sample.sheets:
        money = [each for each in sheet.attributes if each.column.unit in CURRENCIES]
        if len(money) == 1:
            linked.columns[money[0]] += [Mention(1 << i, i, i, "synonym all", 0.7) for i in verbs]


def _add_units(linked: Linked) -> None:
    """ "The most kilometres" is about the column that is in kilometres."""
    words = linked.words
    for i in (i for i in range(len(words)) if words.low(i - 1) in ("most", "fewest", "many", "total", "average")):
        unit = unit_named(words.low(i)) if is_plural(words.low(i)) else None
        if unit and not any(x.tokens >> i & 1 for own in linked.columns.values() for x in own):
            for each in (each for each in linked.columns if each.column.unit == unit):
                linked.columns[each].append(Mention(1 << i, i, i, "synonym all", 0.7))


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
