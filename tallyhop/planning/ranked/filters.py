"""Propose the conditions that a question may set on one table's rows."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import combinations, pairwise
from statistics import fmean
from typing import Any

from tallyhop.core import english as en
from tallyhop.core.dates import MONTHS, Period, iso, period_of
from tallyhop.core.quantities import Quantity
from tallyhop.core.units import dimension_of, from_base
from tallyhop.planning.grammar.ground import Amount
from tallyhop.planning.ranked.cues import bits, comparisons_at, union, ways_of
from tallyhop.planning.ranked.links import Found, Linked, Mention, is_year
from tallyhop.planning.ranked.terms import Term, View
from tallyhop.query.tree import sql_text

OPS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEAR = 6  # tokens between a value and its column's name, or its negation


@dataclass(frozen=True, slots=True, eq=False)
class Filter:
    sort: str
    sql: str
    terms: tuple[Term, ...]
    rows: int
    """The rows of the sample that pass, as bits."""
    own: int
    """The tokens that nothing else may use."""
    tokens: int
    features: tuple[str, ...]
    doubt: float = 0
    """How far-fetched it is. Only the least far-fetched candidates are scored."""

    @property
    def first(self) -> int:
        return (self.own & -self.own).bit_length() - 1


def passing(term: Term, test: Callable[[Any], object]) -> int:
    return int("".join("1" if value is not None and test(value) else "0" for value in reversed(term.values)) or "0", 2)


def literal(term: Term, value: object) -> str:
    if term.sort == "date":
        return f"DATE '{iso(int(str(value)))}'"
    is_boolean = term.attribute and "boolean" in (
        term.attribute.column.type,
        getattr(term.attribute.column.measure, "type", ""),
    )
    if isinstance(value, str):
        return value.lower() if is_boolean else sql_text(value)
    return format(Decimal(repr(value)).normalize(), "f")


def _compared(term: Term, op: str) -> str:
    return (
        f"{term.sql}::DATE {op}"
        if term.attribute and term.how == "plain" and term.attribute.column.type == "timestamp"
        else f"{term.sql} {op}"
    )


class Filters:
    def __init__(self, linked: Linked, view: View) -> None:
        self._linked, self._view, self._words = linked, view, linked.words
        self.named = [(term, each) for term in view.terms for each in linked.columns.get(term.attribute, ())]  # type: ignore[arg-type]
        self._negations = [i for at in linked.cues["not"] for i in at]
        values = [each for found in linked.values for each in self._of_value(found)]
        amounts = [each for amount in linked.amounts for each in self._of_amount(amount)]
        self.anchors = [each for each in (*values, *amounts) if each.sort in ("value", "=")]
        """Those that may pick out one thing."""
        plain = [*values, *amounts, *self._either(), *self._ranges(), *self._months(), *self._of_columns()]
        self.all = [*plain, *self._or([*values, *amounts]), *self._negated(plain), *self._relative(), *self._of_prose()]

    def _made(
        self,
        sort: str,
        term: Term,
        sql: str,
        rows: int,
        at: range,
        features: Sequence[str],
        doubt: float = 0,
        more: int = 0,
    ) -> Filter:
        """With the nearest mention of its column, and what all conditions are judged by."""
        near = self.mention_near(term, at)
        gap = (
            min(near.first - at.stop, 3)
            if near and near.first >= at.stop
            else max(near.last - at.start, -4)
            if near
            else "none"
        )
        size = "none" if not rows else "all" if rows == self._view.every else "one" if rows.bit_count() == 1 else "some"
        label = term.attribute.label if term.attribute else ""
        general = [
            f"{sort} {term.type}", f"{sort} named {gap}", f"{sort} rows {size}", f"{sort} joins {len(term.joins)}",
            f"filter named {near.fit} {self._linked.best_at(near)}" if near else f"{sort} unnamed {term.type}",
            f"{sort} after {self._words.low(at.start - 1)}", f"filter after {self._words.low(at.start - 1)} on {label}",
        ]  # fmt: skip
        tokens = bits(at) | more | (near.tokens if near else 0)
        return Filter(sort, sql, (term,), rows, bits(at), tokens, (*general, *features), doubt + 0.1 * len(term.joins))

    def mention_near(self, term: Term, at: range) -> Mention | None:
        own = (each for other, each in self.named if other.attribute is term.attribute and not each.tokens & bits(at))
        gaps = [(max(each.first - at.stop, at.start - each.last - 1), each) for each in own]
        gap, best = min(gaps, key=lambda pair: pair[0] - 4 * pair[1].strength, default=(0, None))
        return best if gap <= _NEAR else None

    def _of_value(self, found: Found) -> Iterator[Filter]:
        linked, at, values = self._linked, found.at, set(found.values)
        is_inside = any(set(at) < set(other.at) for other in linked.values)
        is_rival = any(other.at == at and other.fit == "whole" != found.fit for other in linked.values)
        is_name = any(
            each.tokens & bits(at) and each.strength > 0.6
            for own in (*linked.columns.values(), *linked.tables.values())
            for each in own
        )
        fit, word = found.fit, self._words.low(at.start)
        features = [
            f"value {fit} {min(len(at), 3)}", f"value {fit} inside {is_inside} rival {is_rival}", f"value {fit} name {is_name}",
            f"value {fit} quoted {any(at.start in quote for quote in linked.quotes)}", f"value {fit} digits {word.isdigit()}",
            f"value {fit} word {word if len(at) == 1 else ''}", f"value {fit} values {min(len(values), 4)}",
        ]  # fmt: skip
        doubt = {"whole": 0, "most": 0.2, "initial": 1.2}.get(fit, 0.5) + is_inside + 0.5 * is_rival
        for term in (term for term in self._view.terms if term.attribute is found.attribute):
            rows = passing(term, values.intersection if term.sort == "list" else values.__contains__)
            yield self._made("value", term, _value_sql(term, found), rows, at, features, doubt)

    def _either(self) -> Iterator[Filter]:
        """Two or more values of one column."""
        by_term: dict[Term, list[Filter]] = {}
        for each in sorted(self.anchors, key=lambda each: (each.doubt, each.first)):
            own = by_term.setdefault(each.terms[0], [])
            own += (
                [each]
                if each.doubt < 1 and not any(each.own & other.own or each.sql == other.sql for other in own)
                else []
            )
        for own in (sorted(own, key=lambda each: each.first) for own in by_term.values() if len(own) > 1):
            for parts in dict.fromkeys([tuple(own), *pairwise(own)]):
                between = [
                    i
                    for i in range(parts[0].first, parts[-1].first)
                    if self._words.low(i) in ("or", "and", "vs", "versus", "to", "than")
                ]
                joiner = self._words.low(between[-1]) if between else "none"
                rows, own_tokens, tokens = (
                    union([getattr(x, name) for x in parts]) for name in ("rows", "own", "tokens")
                )
                features = (
                    f"either {joiner} {parts[0].terms[0].type}",
                    f"either {joiner} {min(len(parts), 3)}",
                    *parts[0].features,
                    *parts[1].features[7:],
                )
                sql = f"({' OR '.join(each.sql for each in parts)})"
                yield Filter(
                    "either", sql, parts[0].terms, rows, own_tokens, tokens | bits(between), features, parts[0].doubt
                )

    def _or(self, filters: Sequence[Filter]) -> Iterator[Filter]:
        """Two conditions of any sort, on either side of an "or"."""
        likely = sorted((each for each in filters if each.doubt < 0.3), key=lambda each: each.first)[:8]
        for first, second in combinations(likely, 2):
            between = self._linked.cue("or") & ~first.tokens & ~second.tokens & (1 << second.first) - (1 << first.first)
            if (
                between
                and not first.own & second.own
                and not (first in self.anchors and second in self.anchors and first.terms == second.terms)
            ):
                sql, terms = f"({first.sql} OR {second.sql})", (*first.terms, *second.terms)
                features = ("or", *first.features, *second.features)
                yield Filter(
                    "or",
                    sql,
                    terms,
                    first.rows | second.rows,
                    first.own | second.own,
                    first.tokens | second.tokens | between,
                    features,
                )

    def _limits(self, term: Term, value: Quantity | Period) -> tuple[float, float] | None:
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
        if own is None or term.how != "plain" or not (value.unit and own.column.unit):
            is_fraction = value.unit == "%" and own and max(own.distinct, default=2) <= 1
            amount = value.amount / (
                100 if is_fraction else own.column.scale if own and value.amount >= own.column.scale else 1
            )
            return amount, amount
        is_alike = value.dimension == dimension_of(own.column.unit)
        return (from_base(value.base, own.column.unit) / own.column.scale,) * 2 if is_alike else None

    def _fitting(self, amount: Amount) -> Iterator[tuple[Term, float, float, list[str], float]]:
        lengths = [
            self._view.derived("len", term) for term, each in self.named if term.sort == "list" and each.strength > 0.5
        ]
        for term in (*(term for term in self._view.terms if term.is_ordered), *dict.fromkeys(lengths)):
            held = [value for value in set(term.values) if value is not None]
            if not held or not (limits := self._limits(term, amount.value)):
                continue
            low, high = limits
            place = (
                "held"
                if any(low <= x <= high for x in held)
                else "within"
                if min(held) <= low <= max(held)
                else "outside"
            )
            is_named = self.mention_near(term, amount.at) is not None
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
                if self._words.low(amount.at.start).isalpha()
                else "plain"
            )
            has_unit = bool(unit and term.attribute and term.attribute.column.unit)
            if (
                is_named
                or has_unit
                or place != "outside"
                or (term.type in ("date", "year") and form in ("period", "year"))
            ):
                label = term.attribute.label if term.attribute else ""
                features = [
                    f"amount {form} {term.type} {place}",
                    f"amount {form} unit {has_unit} named {is_named}",
                    f"amount {form} on {label}",
                    f"amount before {self._words.low(amount.at.stop)} on {label}",
                ]
                yield (
                    term,
                    low,
                    high,
                    features,
                    (0 if is_named or has_unit else 0.3 if form in ("year", "period") else 0.8)
                    + 0.3 * (place == "outside"),
                )

    def _of_amount(self, amount: Amount) -> Iterator[Filter]:
        cued = comparisons_at(self._words, amount.at)
        is_top = self._words.low(amount.at.start - 1) in ("top", "first") and isinstance(amount.value, Quantity)
        cued += [("<=", "top", 1 << amount.at.start - 1)] if is_top else []
        for term, low, high, features, doubt in self._fitting(amount):
            rows = passing(term, lambda value: low <= value <= high)  # noqa: B023
            if rows or self.mention_near(term, amount.at) or term.sort == "date":
                own = [*features, f"equal though cued {bool(cued)}"]
                yield self._made("=", term, _between(term, low, high), rows, amount.at, own, doubt + 0.5 * bool(cued))
            for op, cue, used in cued:
                if (said := cue.split()[cue.startswith(("or ", "and "))]) in en.SCALES and (
                    op[0] == ">"
                ) not in ways_of(said, term):
                    continue
                limit = high if op in (">", "<=") else low
                rows, word = passing(term, lambda value: OPS[op](value, limit)), cue.rstrip(" 1234")  # noqa: B023
                label = term.attribute.label if term.attribute else ""
                own = [
                    *features,
                    f"compare {op} {word}",
                    f"compare {op} {word} {term.type}",
                    f"compare {op} {word} {label}",
                    f"compare gap {cue[-1]}",
                ]
                yield self._made(
                    "compare", term, f"{_compared(term, op)} {literal(term, limit)}", rows, amount.at, own, doubt, used
                )

    def _ranges(self) -> Iterator[Filter]:
        for first, second in pairwise(self._linked.amounts):
            between = [self._words.low(i) for i in range(first.at.stop, second.at.start)]
            if len(between) > 2 or (between and en.RANGE_JOIN.isdisjoint(between)):
                continue
            opens = [
                i
                for i in range(max(first.at.start - 3, 0), first.at.start)
                if self._words.low(i) in ("between", "from")
            ]
            if isinstance(first.value, Quantity) and isinstance(second.value, Quantity) and not first.value.unit:
                first = Amount(first.at, replace(first.value, unit=second.value.unit))
            for term, least, _, features, doubt in self._fitting(first):
                if limits := self._limits(term, second.value):
                    low, high = min(least, limits[0]), max(least, limits[1])
                    rows, at = passing(term, lambda value: low <= value <= high), range(first.at.start, second.at.stop)  # noqa: B023
                    own = [*features, f"range {bool(opens)} {''.join(between[:1])}"]
                    yield self._made("range", term, _between(term, low, high), rows, at, own, doubt, bits(opens))

    def _months(self) -> Iterator[Filter]:
        """A month with no year."""
        dated = {i for amount in self._linked.amounts for i in amount.at}
        for i, token in enumerate(self._words.tokens):
            for term in self._view.terms if token.low in MONTHS and i not in dated else ():
                if term.sort != "date":
                    continue
                month, day = MONTHS[token.low], self._words.low(i + 1).rstrip("stndrh")
                wanted = (month, int(day)) if day.isdecimal() and len(day) < 3 else (month,)
                rows = passing(term, lambda value: date.fromordinal(value).timetuple()[1 : 1 + len(wanted)] == wanted)  # noqa: B023
                sql = " AND ".join(
                    f"{part}({term.sql}) = {n}" for part, n in zip(("month", "day"), wanted, strict=False)
                )
                yield self._made("month", term, sql, rows, range(i, i + len(wanted)), [])

    def _of_columns(self) -> Iterator[Filter]:
        """A column that is named for its own sake: a yes, a value that is there, its length, or against another."""
        single = self._linked.cues["single"]
        for term, mention in (pair for pair in self.named if pair[1].strength >= 0.4):
            own, tests = term.attribute, {}
            if own and own.truths:
                tests["yes"] = f"{term.sql} = {literal(term, own.truths[0])}", passing(term, own.truths[0].__eq__)
            elif term.sort == "list":
                tests["filled"] = f"len({term.sql}) > 0", passing(term, len)
            elif term.sort == "number" and 0 in term.values:
                tests["positive"] = f"{term.sql} > 0", passing(term, lambda value: value > 0)
            elif None in term.values:
                tests["filled"] = f"{term.sql} IS NOT NULL", passing(term, lambda _: True)
            named = f"{mention.fit} {self._linked.best_at(mention)}"
            for sort, (sql, rows) in tests.items():
                features = (
                    sort,
                    f"{sort} {term.type}",
                    f"{sort} {named}",
                    f"{sort} after {self._words.low(mention.first - 1)}",
                )
                yield Filter(
                    sort, sql, (term,), rows, mention.tokens, mention.tokens, features, 0.1 if sort == "yes" else 0.4
                )
            for at in single if term.sort == "list" else ():
                length, word = self._view.derived("len", term), self._words.low(at.start)
                op = ">" if word in ("multiple", "several") else "="
                yield self._made(
                    "single", length, f"{length.sql} {op} 1", passing(length, lambda n: OPS[op](n, 1)), at, []
                )
        yield from self._between_columns()

    def _between_columns(self) -> Iterator[Filter]:
        cues = [at.start for at in (*self._linked.cues["more"], *self._linked.cues["next"])]
        ordered = sorted(
            ((t, m) for t, m in self.named if t.is_ordered and m.strength >= 0.5 and t.type != "id"),
            key=lambda pair: pair[1].first,
        )
        for (first, a), (second, b) in combinations(ordered, 2):
            cue = next((i for i in cues if a.first - 3 <= i < b.first), None)
            if cue is None or first is second or first.sort != second.sort or a.tokens & b.tokens:
                continue
            pairs = list(zip(first.values, second.values, strict=True))
            for op in _ops(self._words.low(cue), first):
                rows = bits([n for n, pair in enumerate(pairs) if None not in pair and OPS[op](*pair)])
                features = (
                    f"columns {op} {self._words.low(cue)}",
                    f"columns {first.sort} {a.fit} {b.fit}",
                    f"columns gap {min(b.first - a.last, 6)}",
                )
                yield Filter(
                    "columns",
                    f"{first.sql} {op} {second.sql}",
                    (first, second),
                    rows,
                    b.tokens,
                    a.tokens | b.tokens | 1 << cue,
                    features,
                    0.4,
                )

    def _negated(self, filters: Sequence[Filter]) -> Iterator[Filter]:
        for each in filters:
            cue = max((i for i in self._negations if each.first - _NEAR <= i < each.first), default=None)
            if cue is None or each.doubt > 1:
                continue
            term, word = each.terms[0], self._words.low(cue)
            is_total = each.sort == "filled" or term.sort == "list"
            rows = (self._view.every if is_total else passing(term, lambda _: True)) & ~each.rows
            sql = (
                each.sql.replace(" IS NOT NULL", " IS NULL")
                if each.sql.endswith(" IS NOT NULL")
                else f"{'' if is_total else f'{term.sql} IS NOT NULL AND '}NOT ({each.sql})"
            )
            skipped = sum(role in ("value", "amount") for role in self._linked.roles[cue : each.first])
            features = (
                *each.features,
                f"not {each.sort}",
                f"not {word}",
                f"not gap {each.first - cue}",
                f"not past {min(skipped, 2)}",
            )
            cue_tokens = next(bits(at) for at in self._linked.cues["not"] if cue in at)
            yield replace(
                each, sort=f"not {each.sort}", sql=sql, rows=rows, tokens=each.tokens | cue_tokens, features=features
            )

    def _relative(self) -> Iterator[Filter]:
        """Against the mean, or against the row that some words pick out."""
        linked, view = self._linked, self._view
        cues = [at.start for at in (*linked.cues["more"], *linked.cues["next"])]
        named = [(term, each) for term, each in self.named if each.strength >= 0.4 and term.sort != "list"]
        for at in linked.cues["avg"]:
            for cue, (term, mention) in (
                (i, pair) for i in cues if 0 < at.start - i < 7 for pair in named if pair[0].sort == "number"
            ):
                mean = fmean([value for value in term.values if value is not None] or [0])
                for op in _ops(self._words.low(cue), term):
                    sql = f"{term.sql} {op} (SELECT avg({term.sql}) FROM {view.source([term])})"
                    features = (f"mean {op} {self._words.low(cue)}", f"mean {mention.fit} {term.type}")
                    tokens = bits(at) | 1 << cue | union([each.tokens for other, each in named if other is term])
                    yield Filter(
                        "mean", sql, (term,), passing(term, lambda x: OPS[op](x, mean)), bits(at), tokens, features
                    )
        for anchor in (each for each in self.anchors if each.doubt < 1 and 0 < each.rows.bit_count() <= 4):
            cue = max((i for i in cues if 0 < anchor.first - i <= _NEAR + 2), default=None)
            timed = [(term, None) for term in view.terms if term.type in ("date", "year") and not term.joins][:1]
            for term, mention in (
                (*(x for x in named if x[0].is_ordered), (view.row, None), *timed) if cue is not None else ()
            ):
                for op in _ops(self._words.low(cue or 0), term) if term is not anchor.terms[0] else "":
                    yield from self._against(anchor, term, mention, op, range(cue, cue + 1))  # type: ignore[arg-type]
            for at in linked.cues["same"][:1]:
                for term, mention in (pair for pair in named if pair[0] is not anchor.terms[0]):
                    yield from self._against(anchor, term, mention, "=", at)

    def _against(self, anchor: Filter, term: Term, mention: Mention | None, op: str, cue: range) -> Iterator[Filter]:
        own = [value for n, value in enumerate(term.values) if anchor.rows >> n & 1 and value is not None]
        if not own:
            return
        function, limit = ("max", max(own)) if op == ">" else ("min", min(own))
        sql = f"{term.sql} {op} (SELECT {function}({term.sql}) FROM {self._view.source([term, *anchor.terms])} WHERE {anchor.sql})"
        sort, word = (
            "same" if op == "=" else "beyond row" if term.how == "row" else "beyond",
            self._words.low(cue.start),
        )
        features = (
            *anchor.features[7:],
            f"{sort} {op} {word}",
            f"{sort} {op} {word} {term.type}",
            f"{sort} {mention and mention.fit}",
            f"{sort} anchor {anchor.terms[0].type} {min(len(own), 2)}",
            f"{sort} gap {min(abs(anchor.first - cue.start), 6)}",
        )
        tokens = (
            anchor.tokens | (self._linked.cue("same") if op == "=" else bits(cue)) | (mention.tokens if mention else 0)
        )
        rows = passing(term, lambda value: OPS[op](value, limit)) & ~anchor.rows
        sql += f" AND ({anchor.sql}) IS NOT TRUE" if op == "=" else ""
        yield Filter(f"{sort} {op}", sql, (term, *anchor.terms), rows, anchor.own, tokens, features, anchor.doubt + 0.2)

    def _of_prose(self) -> Iterator[Filter]:
        """Words that no field accounts for. Every third record stands in for those whose text would pass."""
        linked, words, size = self._linked, self._words, self._view.sheet.size
        if not self._view.sheet.has_prose:
            return
        loose = [i for i, role in enumerate(linked.roles) if role in ("word", "alike", "part")]
        noun = next((i for i, role in enumerate(linked.roles) if role in ("table", "word") and i < 6), -1)
        breaks = [i for i in range(len(words)) if words.low(i) in ("and", "but", ",", "that", "which")]
        said = [at.stop for at in linked.cues["mention"]]
        starts = {
            noun + 1,
            *(i + 1 for i in breaks[:3]),
            *said,
            *(at.stop for at in linked.cues["count"][:1]),
            *loose[:2],
        }
        ends = {len(words), *breaks[:3], *(at.start for at in linked.cues["mention"]), *(i + 1 for i in loose[-1:])}
        spans = {*linked.quotes, *(range(start, end) for start in starts for end in ends)}
        for at in sorted(
            (at for at in spans if at and (at in linked.quotes or not set(at).isdisjoint(loose) or at.start in said)),
            key=lambda at: (at.start, at.stop),
        ):
            roles = [linked.roles[i] for i in at]
            for function, rest in (
                (("holds", 0), ("mentions", 1)) if len(at) < 5 and (said or linked.quotes) else (("holds", 0),)
            ):
                features = [
                    function, f"{function} after {words.low(at.start - 1)}", f"{function} opens {roles[0]}", f"{function} opens {words.low(at.start)}",
                    f"{function} to the end {at.stop == len(words)}", f"{function} after noun {at.start == noun + 1}", f"{function} cued {bool(said)} {at in linked.quotes}",
                    f"{function} length {min(len(at), 6)}", *(f"{function} has {role}" for role in roles if role not in ("stop", "light")),
                ]  # fmt: skip
                tokens = bits(at) | (linked.cue("mention") if rest else 0)
                yield Filter(
                    function,
                    f"{function}(t, {sql_text(words.say(at))})",
                    (self._view.row,),
                    bits(range(rest, size, 3)),
                    bits(at),
                    tokens,
                    tuple(features),
                    0.6,
                )


def _ops(word: str, term: Term) -> list[str]:
    return [">" if is_high else "<" for is_high in ways_of(word, term)]


def _between(term: Term, low: float, high: float) -> str:
    if low == high:
        return f"{_compared(term, '=')} {literal(term, low)}"
    return f"{_compared(term, 'BETWEEN')} {literal(term, low)} AND {literal(term, high)}"


def _value_sql(term: Term, found: Found) -> str:
    if found.phrase and (len(found.values) > 2 or not term.join.sheet.is_whole):
        return f"mentions({term.sql}, {sql_text(found.phrase)})"
    values = [literal(term, value) for value in found.values]
    if term.sort == "list":
        return (
            f"list_contains({term.sql}, {values[0]})"
            if len(values) == 1
            else f"list_has_any({term.sql}, [{', '.join(values)}])"
        )
    return f"{term.sql} = {values[0]}" if len(values) == 1 else f"{term.sql} IN ({', '.join(values)})"
