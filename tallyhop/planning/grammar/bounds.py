"""The amounts of a question, with the words that say how to compare with them."""

from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.dates import Period
from tallyhop.core.quantities import Quantity
from tallyhop.planning.grammar.ground import Amount
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.vocabulary import KindIndex

YEARS = range(1500, 2200)
_REACH = 5  # words on either side of an amount in which its comparator may stand


@dataclass(slots=True)
class Bound:
    """An amount with its comparator, or two that form a range."""

    at: range
    limits: list[tuple[f.Comparison, Quantity | Period]]
    scale: en.Scale | None = None
    word: str = ""


def bounds_in(parse: Parse, index: KindIndex, within: range) -> list[Bound]:
    words = parse.words
    amounts = [a for a in parse.amounts if a.at.start in within and len(words.free(a.at)) == len(a.at)]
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
                Bound(range(start, last.at.stop), [(">=", _with_unit(first, last)), ("<=", _with_unit(last, first))])
            )
        else:
            found.append(_bound(parse, index, first, within))
    return found


def _bound(parse: Parse, index: KindIndex, amount: Amount, within: range) -> Bound:
    words, at = parse.words, amount.at
    before = range(max(within.start, at.start - _REACH), at.start)
    later = [other.at.start for other in parse.amounts if other.at.start >= at.stop]
    after = range(at.stop, min(within.stop, at.stop + _REACH, *later))
    is_date = isinstance(amount.value, Period) or (not amount.value.unit and amount.value.amount in YEARS)
    if is_date and words.take("by(?: the end of)?$", before):
        return Bound(at, [("<=", amount.value)])
    for pattern, op in en.BEFORE.items():
        if (found := words.find(rf"(?:{pattern})(?= (?:the |an? )?\S+$|(?: the| an?)?$)", before)) and (
            all(words.low(i) in en.DETERMINERS or index.named_by(words, [i]) for i in range(found.stop, at.start))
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


def _with_unit(amount: Amount, other: Amount) -> Quantity | Period:
    """In "5 to 10 kg" both ends are in kilograms."""
    value, given = amount.value, other.value
    if isinstance(value, Quantity) and isinstance(given, Quantity) and not value.unit:
        return Quantity(value.amount, given.unit, value.start, value.end)
    return value
