"""Propose conditions on numbers and dates."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise

from tallyhop.core import english as en
from tallyhop.core.dates import MONTHS, Period, period_of
from tallyhop.core.filters import COMPARE
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import is_plural
from tallyhop.core.units import TIME, dimension_of, from_base, unit_named
from tallyhop.planning.grammar.ground import Amount
from tallyhop.planning.ranked.condition import Filter, Maker, literal, passing
from tallyhop.planning.ranked.cues import bits, comparisons_at, ways_of
from tallyhop.planning.ranked.links import is_year
from tallyhop.planning.ranked.terms import Term


def _limits(term: Term, value: Quantity | Period) -> tuple[float, float] | None:
    """The least and the greatest that an amount stands for in a column, if it fits there."""
    own = term.attribute
    if term.sort == "date":
        days = (
            (value.first, value.last)
            if isinstance(value, Period)
            else period_of(int(value.amount))
            if is_year(value)
            else None
        )
        return (days[0].toordinal(), days[1].toordinal()) if days else None
    if isinstance(value, Period):
        return (value.first.year, value.last.year) if own and own.is_year else None
    unit = "day" if term.how == "days" else _unit_of(term)
    if own is None or not (value.unit and unit):
        is_fraction = value.unit == "%" and own and own.sort == "number" and max(own.distinct, default=2) <= 1
        amount = value.amount / (
            100 if is_fraction else own.column.scale if own and value.amount >= own.column.scale else 1
        )
        return amount, amount
    is_alike = value.dimension == dimension_of(unit)
    return (from_base(value.base, unit) / own.column.scale,) * 2 if is_alike else None


def _unit_of(term: Term) -> str:
    """A column called `minutes` is in minutes. One called `year` or `day` is not a length of time."""
    own = term.attribute
    if own is None or term.how != "plain":
        return ""
    return own.column.unit or (is_plural(own.label) and unit_named(own.label)) or ""


def _fitting(maker: Maker, amount: Amount) -> Iterator[tuple[Term, float, float, list[str], float]]:
    before = amount.at.start - 1  # the 1999 of "case 1999" is no year
    is_an_id = not is_plural(maker.words.low(before)) and any(
        x.last == before and x.strength >= 0.9 for own in maker.linked.tables.values() for x in own
    )
    lengths = [
        maker.view.derived("len", term) for term, each in maker.named if term.sort == "list" and each.strength > 0.5
    ]
    is_a_time = isinstance(amount.value, Quantity) and amount.value.dimension == TIME
    spans = [term for term, _ in maker.spans()] if is_a_time else []
    for term in (*(term for term in maker.view.terms if term.is_ordered), *dict.fromkeys(lengths), *spans):
        if is_an_id and term.type in ("date", "year"):
            continue
        held = [value for value in set(term.values) if value is not None]
        if not held or not maker.is_meant(term, amount.at) or not (limits := _limits(term, amount.value)):
            continue
        low, high = limits
        place = (
            "held" if any(low <= x <= high for x in held) else "within" if min(held) <= low <= max(held) else "outside"
        )
        is_named = maker.mention_near(term, amount.at) is not None
        unit = getattr(amount.value, "unit", "")
        form = (
            "period"
            if isinstance(amount.value, Period)
            else "year"
            if is_year(amount.value)
            else "ordinal"
            if amount.value.ordinal
            else "unit"
            if unit
            else "word"
            if maker.words.low(amount.at.start).isalpha()
            else "plain"
        )
        has_unit = bool(unit and (term.how == "days" or _unit_of(term)))
        if is_named or has_unit or place != "outside" or (term.type in ("date", "year") and form in ("period", "year")):
            label = term.attribute.label if term.attribute else ""
            features = [
                f"amount {form} {term.type} {place}",
                f"amount {form} unit {has_unit} named {is_named}",
                f"amount {form} on {label}",
                f"amount before {maker.words.low(amount.at.stop)} on {label}",
            ]
            yield (
                term,
                low,
                high,
                features,
                (0 if is_named or has_unit else 0.3 if form in ("year", "period") else 0.8)
                + 0.3 * (place == "outside"),
            )


def of_amount(maker: Maker, amount: Amount) -> Iterator[Filter]:
    cued = comparisons_at(maker.words, amount.at)
    is_top = maker.words.low(amount.at.start - 1) in ("top", "first") and isinstance(amount.value, Quantity)
    cued += [("<=", "top", 1 << amount.at.start - 1)] if is_top else []
    for term, low, high, features, doubt in _fitting(maker, amount):
        if is_top and len(ways_of("highest", term)) == 1:  # only a column of places has a top 5
            continue
        rows = passing(term, lambda value: low <= value <= high)  # noqa: B023
        if rows or maker.mention_near(term, amount.at) or term.sort == "date":
            own = [*features, f"equal though cued {bool(cued)}"]
            yield maker.made("=", term, _between(term, low, high), rows, amount.at, own, doubt + 0.5 * bool(cued))
        for op, cue, used in cued:
            if (said := cue.split()[cue.startswith(("or ", "and "))]) in en.SCALES and (op[0] == ">") not in ways_of(
                said, term
            ):
                continue
            limit = high if op in (">", "<=") else low
            rows, word = passing(term, lambda value: COMPARE[op](value, limit)), cue.rstrip(" 1234")  # noqa: B023
            label = term.attribute.label if term.attribute else ""
            own = [
                *features,
                f"compare {op} {word}",
                f"compare {op} {word} {term.type}",
                f"compare {op} {word} {label}",
                f"compare gap {cue[-1]}",
            ]
            yield maker.made(
                "compare", term, f"{_compared(term, op)} {literal(term, limit)}", rows, amount.at, own, doubt, used
            )


def ranges(maker: Maker) -> Iterator[Filter]:
    for first, second in pairwise(maker.linked.amounts):
        between = [maker.words.low(i) for i in range(first.at.stop, second.at.start)]
        if len(between) > 2 or (between and en.RANGE_JOIN.isdisjoint(between)):
            continue
        opens = [
            i for i in range(max(first.at.start - 3, 0), first.at.start) if maker.words.low(i) in ("between", "from")
        ]
        if isinstance(first.value, Quantity) and isinstance(second.value, Quantity) and not first.value.unit:
            first = Amount(first.at, replace(first.value, unit=second.value.unit))
        for term, least, _, features, doubt in _fitting(maker, first):
            if limits := _limits(term, second.value):
                low, high = min(least, limits[0]), max(least, limits[1])
                rows, at = passing(term, lambda value: low <= value <= high), range(first.at.start, second.at.stop)  # noqa: B023
                own = [*features, f"range {bool(opens)} {''.join(between[:1])}"]
                yield maker.made("range", term, _between(term, low, high), rows, at, own, doubt, bits(opens))


_QUARTERS = ("first", "second", "third", "fourth")
_UP_TO_A_MONTH = {"before": "<", "after": ">", "since": ">=", "until": "<=", "through": "<="}


def months(maker: Maker) -> Iterator[Filter]:
    """A month with no year."""
    dated = {i for amount in maker.linked.amounts for i in amount.at}
    for i, token in enumerate(maker.words.tokens):
        for term in maker.view.terms if token.low in MONTHS and i not in dated else ():
            if term.sort != "date" or not maker.is_meant(term, range(i, i + 1)):
                continue
            month, day = MONTHS[token.low], maker.words.low(i + 1).rstrip("stndrh")
            wanted = (month, int(day)) if day.isdecimal() and len(day) < 3 else (month,)
            if op := _UP_TO_A_MONTH.get(maker.words.low(i - 1)):
                yield _beside_a_month(maker, term, op, wanted, range(i - 1, i + len(wanted)))
                continue
            rows = passing(term, lambda value: date.fromordinal(value).timetuple()[1 : 1 + len(wanted)] == wanted)  # noqa: B023
            sql = " AND ".join(f"{part}({term.sql}) = {n}" for part, n in zip(("month", "day"), wanted, strict=False))
            yield maker.made("month", term, sql, rows, range(i, i + len(wanted)), [])


def runs_of_months(maker: Maker) -> Iterator[Filter]:
    """ "Q1", "April or May" and "from March to May", with no year."""
    words, dated = maker.words, {i for amount in maker.linked.amounts for i in amount.at}
    found: list[tuple[range, list[int]]] = []
    if at := words.find(rf"q[1-4]|(?:{'|'.join(_QUARTERS)}) quarter"):
        n = _QUARTERS.index(words.low(at.start)) + 1 if len(at) > 1 else int(words.low(at.start)[1])
        found.append((at, list(range(3 * n - 2, 3 * n + 1))))
        dated -= set() if words.find(r"\d{4}") else {at.start}  # "first" is an amount too
    month = f"(?:{'|'.join(MONTHS)})"
    if at := words.find(f"between {month} and {month}|(?:from )?{month} (?:to|through|until) {month}"):
        first, last = (MONTHS[words.low(i)] for i in (at[-3], at[-1]))
        found.append((at, [(first + n - 1) % 12 + 1 for n in range((last - first) % 12 + 1)]))
    elif at := words.find(f"{month}(?: , {month})*(?: ,)? (?:or|and) {month}"):
        found.append((at, [MONTHS[words.low(i)] for i in at if words.low(i) in MONTHS]))
    for at, wanted in found:
        for term in maker.view.terms if dated.isdisjoint(at) else ():
            if term.sort == "date" and maker.is_meant(term, at):
                rows = passing(term, lambda value: date.fromordinal(value).month in wanted)  # noqa: B023
                yield maker.made("month", term, f"month({term.sql}) IN ({', '.join(map(str, wanted))})", rows, at, [])


def runs_of_days(maker: Maker) -> Iterator[Filter]:
    """ "From 15 July to 15 August", with no year."""
    words, month, day = maker.words, f"(?:{'|'.join(MONTHS)})", r"\d\d?(?:st|nd|rd|th)?"
    end = f"(?:{day} {month}|{month} {day})"
    at = words.find(f"(?:between|from) {end} (?:and|to|through|until) {end}")
    if not at or any(isinstance(x.value, Period) and x.at.start in at for x in maker.linked.amounts):
        return
    ends = (sorted((words.low(i), words.low(i + 1))) for i in (at.start + 1, at.stop - 2))
    first, last = (MONTHS[name] * 100 + int(number.rstrip("stndrh")) for number, name in ends)
    for term in maker.view.terms if first <= last else ():
        if term.sort == "date" and maker.is_meant(term, at):
            rows = passing(term, lambda value: first <= int(f"{date.fromordinal(value):%m%d}") <= last)
            sql = f"month({term.sql}) * 100 + day({term.sql}) BETWEEN {first} AND {last}"
            yield maker.made("month", term, sql, rows, at, [])


def _beside_a_month(maker: Maker, term: Term, op: str, wanted: tuple[int, ...], at: range) -> Filter:
    """Before or after a month, or a day of it, within any year."""

    def place(day: date) -> int:
        return day.month * 100 + day.day if len(wanted) > 1 else day.month

    limit = wanted[0] * 100 + wanted[1] if len(wanted) > 1 else wanted[0]
    own = f"month({term.sql}) * 100 + day({term.sql})" if len(wanted) > 1 else f"month({term.sql})"
    rows = passing(term, lambda value: COMPARE[op](place(date.fromordinal(value)), limit))
    return maker.made("month", term, f"{own} {op} {limit}", rows, at, [])


def _compared(term: Term, op: str) -> str:
    return (
        f"{term.sql}::DATE {op}"
        if term.attribute and term.how == "plain" and term.attribute.column.type == "timestamp"
        else f"{term.sql} {op}"
    )


def _between(term: Term, low: float, high: float) -> str:
    if low == high:
        return f"{_compared(term, '=')} {literal(term, low)}"
    return f"{_compared(term, 'BETWEEN')} {literal(term, low)} AND {literal(term, high)}"
