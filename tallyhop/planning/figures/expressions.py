"""Parse the words of a question, or of a formula that it states, into a formula over cells."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from tallyhop.core.fiscal import Fiscal
from tallyhop.core.formula import Formula, Input, Operation, Operator, Percent, mean, total
from tallyhop.planning.figures.mentions import COUNT, COUNTS, WHEN, WHO, Marked, When, Who, between
from tallyhop.reading.accounting import Key, Measure, key_of, measure_named

_SUMS: dict[str, Operator] = {r"\+|\bplus\b": "+", r"(?<=[ )])[-−–](?=[ (])|−|\bminus\b|\bless\b(?! than)": "-"}
_PRODUCTS: dict[str, Operator] = {r"[*×]|(?<= )x(?= )|\btimes\b|\bmultiplied by\b": "*", r"[/÷]|\bdivided by\b": "/"}
_YEARLY = r"year[ -](?:over|on)[ -]year|yoy|y/y"
_QUARTERLY = r"quarter[ -](?:over|on)[ -]quarter|qoq|sequential(?:ly)?"
_PERCENT = r"(?:%|\bper ?cent(?:age)?\b)"
_GROWTH = r"growth(?: rate)?|grow|grown|grew"
_FALL = r"decrease[ds]?|decline[ds]?|fall|fallen|fell|drop(?:ped)?|shrink|shrank|lower|less|go down|reduction"
DIRECTED = rf"{_GROWTH}|{_FALL}|increase[ds]?|rise|risen|rose|go up|higher|more|greater|larger"
"""Words for a change that say which way it is measured."""
_CHANGE = rf"{DIRECTED}|change[ds]?|difference|gap|movement"
_EARLIER = (
    r"(?:from|over|on|than|against|versus|vs|compared (?:to|with)) (?:the |a )?(?:(?:previous|prior) year|"
    r"year (?:before|earlier))"
)
_COMPOUND = r"cagr|compound(?:ed)? annual growth(?: rate)?(?: \(cagr\))?"
_SPAN = rf"\b(?:over (?:the )?)?(?<![@§])({COUNT})[ -]years?\b"
_MOST_TRIES = 3000  # wordings; a question that needs more is not one that we understand
_DEEPEST = 24


@dataclass(frozen=True, slots=True)
class Wanted:
    term: str
    who: Who
    period: Fiscal


@dataclass(frozen=True, slots=True)
class Scope:
    """Whom and when some words are about, where they do not say."""

    who: tuple[Who, ...] = ()
    when: When = When(())  # noqa: RUF009 - it is frozen


def without_marks(text: str) -> str:
    return WHEN.sub(" ", WHO.sub(" ", text))


class Parser:
    """Tries the readings of some words in turn, and keeps the first in which every word has a part."""

    def __init__(self, marked: Marked, definitions: Mapping[Key, str], has: Callable[[Wanted], bool]) -> None:
        self.marked, self.definitions, self.has = marked, definitions, has
        self.wanted: list[Wanted] = []
        self.derived: dict[str, str] = {}
        """The measures that no row gave, with the formula that was taken for each."""
        self._open: list[Key] = []
        self._tries = self._depth = 0

    def scope_of(self, text: str, outer: Scope) -> Scope:
        who = tuple(dict.fromkeys(self.marked.who[int(n)] for n in WHO.findall(text)))
        marks = [self.marked.when[int(n)] for n in WHEN.findall(text)]
        periods = tuple(dict.fromkeys(period for when in marks for period in when.periods))
        when = When(tuple(sorted(periods, key=lambda p: p.order))) if len(marks) > 1 else next(iter(marks), outer.when)
        return Scope(who or outer.who, when)

    def parse(self, text: str, outer: Scope) -> Formula | None:
        self._tries = self._tries + 1 if self._depth else 0
        if self._tries > _MOST_TRIES or self._depth > _DEEPEST:
            return None
        text = _unwrapped(" ".join(text.lower().split()))
        if number := re.fullmatch(r"(-?\d{1,15}(?:,\d{3})*(?:\.\d+)?)( ?%| days)?", text):
            return float(number[1].replace(",", "")) / (100 if "%" in text else 1)
        scope = self.scope_of(text, outer)
        self._depth += 1
        try:
            readings = (self._term, self._arithmetic, self._over_periods, self._over_organisations, self._ratio)
            for reading in readings:
                if (
                    formula := reading(text, scope if reading != self._arithmetic else self._shared(scope, outer))
                ) is not None:
                    return formula
            return None
        finally:
            self._depth -= 1

    @staticmethod
    def _shared(scope: Scope, outer: Scope) -> Scope:
        """An operand with no period of its own takes its neighbour's, or the question's if they have several."""
        when = outer.when if len(scope.when.periods) > 1 and len(outer.when.periods) == 1 else scope.when
        return Scope(scope.who, when)

    def input(self, wanted: Wanted) -> Input:
        self.wanted += [wanted] * (wanted not in self.wanted)
        return Input(self.wanted.index(wanted))

    def _term(self, text: str, scope: Scope) -> Formula | None:
        bare = without_marks(text)
        if len(scope.who) != 1 or len(scope.when.periods) != 1 or re.search(r"[+*/×÷^−%]| - ", bare):
            return None
        for spelling in self._spellings(bare):
            key = key_of(spelling)
            if key in self.definitions and key not in self._open:
                return self._expanded(key, self.definitions[key], scope)
            measure = measure_named(key)
            wanted = Wanted(measure.name if measure else trimmed(spelling), scope.who[0], scope.when.periods[0])
            if measure:
                return self._measure(measure, wanted, scope)
            if key and self.has(wanted):
                return self.input(wanted)
        return None

    def _spellings(self, text: str) -> Iterator[str]:
        """A bracket after a name may only repeat it: as its initials, or as another name for a measure."""
        if (bracket := re.search(r"(?<=\w) +\(([^()]+)\)", text)) and key_of(outside := text.replace(bracket[0], " ")):
            inner = key_of(bracket[1])
            if (
                inner in self.definitions
                and key_of(outside) not in self.definitions
                and not measure_named(key_of(outside))
            ):
                yield bracket[1]
            letters = ".*".join(map(re.escape, re.findall(r"\w", bracket[1])))
            is_short = " " not in bracket[1] and len(bracket[1]) <= 6 and re.search(letters, outside)
            if (
                is_short
                or inner in self.definitions
                or ((named := measure_named(inner)) and (named.formula or named is measure_named(key_of(outside))))
            ):
                yield outside
        yield text

    def _expanded(self, key: Key, formula: str, scope: Scope) -> Formula | None:
        self._open.append(key)
        try:
            return self.parse(formula, scope)
        finally:
            self._open.pop()

    def _measure(self, measure: Measure, wanted: Wanted, scope: Scope) -> Formula | None:
        for key, formula in self.definitions.items():  # the question may define it under another of its names
            if measure_named(key) is measure and key not in self._open:
                return self._expanded(key, formula, scope)
        if measure.formula and not (measure.rows and self.has(wanted)):
            before = len(self.wanted)
            derived = self._expanded(key_of(measure.name), measure.formula, scope)
            is_there = not measure.rows or measure.name.isupper() or all(map(self.has, self.wanted[before:]))
            if derived is not None and is_there:
                self.derived[measure.name] = measure.formula
                return Percent(derived) if measure.is_percent else derived
            del self.wanted[before:]
        return self.input(wanted) if measure.rows else None

    def _arithmetic(self, text: str, scope: Scope) -> Formula | None:
        powers: dict[str, Operator] = {r"\^": "^"}
        for operators in (_SUMS, _PRODUCTS, powers):
            splits = [
                (m, op)
                for pattern, op in operators.items()
                for m in re.finditer(pattern, text)
                if _is_outside(text, m.start())
            ]
            for match, operator in sorted(splits, key=lambda split: -split[0].start()):
                left = self.parse(text[: match.start()], scope)
                right = None if left is None else self.parse(text[match.end() :], scope)
                if left is None or right is None:
                    continue
                if operator == "*" and 100 in (left, right) and _is_ratio(other := left if right == 100 else right):
                    return Percent(other)
                return Operation(operator, left, right)
        return None

    def _each(self, text: str, scope: Scope, periods: tuple[Fiscal, ...]) -> list[Formula] | None:
        parts = [self.parse(WHEN.sub(" ", text), replace(scope, when=When((period,)))) for period in periods]
        return None if None in parts or not parts else [part for part in parts if part is not None]

    def _over_periods(self, text: str, scope: Scope) -> Formula | None:
        periods = scope.when.periods
        if not periods or len(scope.who) != 1:
            return None
        span, text = _taken(_SPAN, text)
        years = int(COUNTS.get(span[1]) or span[1]) if span else 0
        compound, rest = _taken(rf"\b(?:{_COMPOUND})", text)
        if compound:
            first = periods[0] if len(periods) > 1 else Fiscal(periods[0].year - years, periods[0].part)
            if first.year == periods[-1].year or not (ends := self._each(rest, scope, (first, periods[-1]))):
                return None
            exponent = Operation("/", 1.0, float(periods[-1].year - first.year))
            return Percent(Operation("-", Operation("^", Operation("/", ends[1], ends[0]), exponent), 1.0))
        average, rest = _taken(r"\b(?:on average|average|mean|avg)\b", text)
        if average:
            if len(periods) == 1 and years:
                periods = between(Fiscal(periods[0].year - years + 1, periods[0].part), periods[0])
            elif (
                len(periods) == 1
                and (measure := measure_named(key_of(without_marks(rest))))
                and measure.statement == "balance"
            ):
                periods = periods[0].before(), periods[0]  # a balance is averaged over its opening and its close
            elif re.search(rf"\b(?:{_GROWTH})\b", rest) and not scope.when.is_list:
                periods = periods[1:]
            parts = self._each(rest, scope, periods) if len(periods) > 1 and years in (0, len(periods)) else None
            return mean(parts) if parts else None
        summed, rest = _taken(r"\b(?:sum|combined|cumulative|altogether|in total|together)\b", text)
        if summed and len(periods) > 1:
            return total(parts) if (parts := self._each(rest, scope, periods)) else None
        return None if span and len(periods) == 1 else self._change(text, scope)

    def _change(self, text: str, scope: Scope) -> Formula | None:
        change, text = _taken(rf"(?:{_PERCENT} (?!points?))?\b(?:{_CHANGE})\b(?: between\b)?", text)
        if not change or (scope.when.is_list and not re.search("difference|gap", change[0])):
            return None
        percent, text = _taken(rf"(?:by )?what {_PERCENT}(?! of)|^(?:what (?:is|was) the )?{_PERCENT}(?! of)", text)
        quarterly, text = _taken(rf"\b(?:{_QUARTERLY})\b", text)
        _, text = _taken(rf"\b(?:{_YEARLY}|{_EARLIER})\b", text)
        _, text = _taken(r"\b(?:in )?(?:percentage points?|fast|than)\b", text)
        periods = scope.when.periods
        first = periods[0] if len(periods) > 1 else periods[0].before() if quarterly else periods[0].year_before()
        if not (ends := self._each(text, scope, (first, periods[-1]))):
            return None
        old, new = ends
        is_fall = re.search(rf"\b(?:{_FALL})\b", change[0])
        difference = Operation("-", old, new) if is_fall else Operation("-", new, old)
        is_relative = percent or re.search(rf"{_PERCENT}|{_GROWTH}", change[0])
        return Percent(Operation("/", difference, old)) if is_relative else difference

    def _over_organisations(self, text: str, scope: Scope) -> Formula | None:
        if len(scope.who) < 2:
            return None
        word, rest = _taken(
            r"\b(?:sum|combined|altogether|in total|together|add(?: up)?|(average|mean)|(difference|gap|"
            r"(?:how much )?(?:higher|more|greater|larger|(lower|less|smaller))))\b(?: between\b)?",
            text,
        )
        if not word or (word[2] and len(scope.who) != 2):
            return None
        _, rest = _taken(r"\bthan\b", WHO.sub(" ", rest))
        parts = [part for who in scope.who if (part := self.parse(rest, replace(scope, who=(who,)))) is not None]
        if len(parts) < len(scope.who):
            return None
        if word[2]:
            return Operation("-", *(parts[::-1] if word[3] else parts))
        return mean(parts) if word[1] else total(parts)

    def _ratio(self, text: str, scope: Scope) -> Formula | None:
        share = rf"(?:{_PERCENT}|share|proportion|fraction)"
        readings = [
            (m[1], m[2], True) for m in [re.fullmatch(rf"(.+?),? (?:as an? |as )?{share} of (.+)", text)] if m
        ] + [
            (m[2], m[1], True)
            for m in [re.fullmatch(rf".*?what {share} of (.+?) (?:was|is|were|came from|went (?:to|on)) (.+)", text)]
            if m
        ]
        margin, rest = _taken(rf"(?:{_PERCENT} )?\bmargin\b(?: ?%)?", text)
        if margin:
            readings += [(rest, "revenue", True), (f"{rest} profit", "revenue", True)]
        ratio, rest = _taken(r"\bratio\b(?: of\b)?", text)
        for word in re.finditer(r"[ -]to[ -]" if ratio else r" (?:per|over) ", rest):
            readings.append((rest[: word.start()], rest[word.end() :], False))
        for above, below, is_percent in readings:
            left = self.parse(above, scope)
            if left is not None and (right := self.parse(below, scope)) is not None:
                return Percent(Operation("/", left, right)) if is_percent else Operation("/", left, right)
        summed, rest = _taken(r"\b(?:sum of|combined|together|(difference between))\b", text)
        for word in re.finditer(r" and ", rest) if summed else ():
            left, right = self.parse(rest[: word.start()], scope), self.parse(rest[word.end() :], scope)
            if summed and left is not None and right is not None:
                return Operation("-" if summed[1] else "+", left, right)
        return None


def _taken(pattern: str, text: str) -> tuple[re.Match[str] | None, str]:
    match = re.search(pattern, text)
    return match, f"{text[: match.start()]} {text[match.end() :]}".strip() if match else text


def _is_outside(text: str, at: int) -> bool:
    return text.count("(", 0, at) == text.count(")", 0, at)


def _is_ratio(formula: Formula) -> bool:
    return isinstance(formula, Operation) and (
        formula.operator == "/" or (formula.operator == "-" and _is_ratio(formula.left))
    )


def _unwrapped(text: str) -> str:
    """Without the brackets around the whole, and any empty words outside them."""
    start, end = text.find("("), text.rfind(")")
    outside = f"{text[:start]} {text[end + 1 :]}"
    is_whole = 0 <= start < end and not any(_is_outside(text, at) for at in range(start + 1, end + 1))
    if is_whole and not key_of(without_marks(outside)) and not re.search(r"[-+*/×÷^−@§]", outside):
        return _unwrapped(text[start + 1 : end].strip())
    return text


def trimmed(text: str, also: str = "") -> str:
    """From the first word that counts to the last. The signs in `also` count too."""
    words = text.split()
    counted = [i for i, word in enumerate(words) if key_of(word) or word in also]
    return " ".join(words[counted[0] : counted[-1] + 1]).strip(",") if counted else ""
