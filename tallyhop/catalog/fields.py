"""Type a field by what its records hold."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from tallyhop.core.catalog import FieldInfo, FieldType
from tallyhop.core.data import Field
from tallyhop.core.dates import day_first_in, offset_in, time_in
from tallyhop.core.text import fold, is_plural, key_text, words, wordset
from tallyhop.core.units import CURRENCIES, DATE, TIME, VERSION, to_base

MOST_VALUES = 3000  # for each field; rarer values are looked up in the store when a question needs them
_LONGEST_INDEXED = 120
_PROSE_WORDS = 9  # a field whose values, or their members, average more words holds sentences
_YES_NO = wordset("yes no true false y n")
_PHRASE_WORDS = 2.5  # on average; a status or a town has fewer
_TOP = 1500  # characters of a file; its header ends by then
_MOSTLY = 0.8  # of the values; with fewer of its type, a field may be of another
_SCALED = re.compile(r"(?i)\d ?(?:[kmb]|bn|mn|mm|thousand|\w+llion)\b")  # beside "$2m", 3 may be millions too
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_STRAY_ONE_IN = 20  # values; more that have digits and yet are no number are not slips, so the field holds codes


@dataclass(slots=True)
class _Tally:
    """Distinct texts, as first written, with the number of records that have each."""

    counts: Counter[str] = field(default_factory=Counter)
    written: dict[str, str] = field(default_factory=dict)
    complete: bool = True
    total: int = 0
    words: int = 0

    def add(self, text: str, count: int = 1) -> None:
        key = fold(text)
        if len(text) <= _LONGEST_INDEXED and (key in self.written or len(self.written) < MOST_VALUES):
            self.counts[key] += count
            self.written[key] = min(self.written.get(key, text), text)
        else:
            self.complete = False

    def see(self, texts: Sequence[str], n: int, is_sample: bool) -> None:
        self.complete &= not is_sample
        for text in {fold(text): text for text in texts}.values() if len(texts) > 1 else texts:
            self.total += n
            self.words += n * (text.count(" ") + 1)
            self.add(text, 1 if is_sample else n)

    def merge(self, other: "_Tally") -> None:
        self.complete &= other.complete
        self.total, self.words = self.total + other.total, self.words + other.words
        for key, count in other.counts.items():
            self.add(other.written[key], count)

    def index(self) -> dict[str, int]:
        ranked = sorted(self.counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return {self.written[key]: count for key, count in ranked}


@dataclass(slots=True)
class FieldSurvey:
    name: str
    facts: Counter[object] = field(default_factory=Counter)
    wholes: _Tally = field(default_factory=_Tally)
    members: _Tally = field(default_factory=_Tally)
    low: float = math.inf
    high: float = -math.inf
    days: tuple[float, float] = (math.inf, -math.inf)
    hashes: "array[int]" = field(default_factory=lambda: array("q"))
    """Of each record's value, folded, where that is short."""
    _held: tuple[int, frozenset[int]] = (0, frozenset())

    @property
    def held(self) -> frozenset[int]:
        if self._held[0] != len(self.hashes):
            self._held = len(self.hashes), frozenset(self.hashes)
        return self._held[1]

    def see(self, fields: Sequence[Field], n: int = 1, *, is_sample: bool = False) -> None:
        """One record's fields of this key, or those of `n` records. A sample stands for records with other values."""
        first = fields[0]
        self.facts["records"] += n
        self.facts["near the top"] += n * (first.start < _TOP)
        self.facts["lists"] += n * (len(fields) > 1 or bool(first.parts))
        self.wholes.see([each.text for each in fields], n, is_sample)
        self.members.see([part for each in fields for part in each.parts or (each.text,)], n, is_sample)
        if first.number is not None or first.dimension:
            self.facts[first.dimension, first.unit] += n
            self.facts["scaled"] += n * (first.dimension in CURRENCIES and bool(_SCALED.search(first.text)))
        if first.dimension == DATE and first.text[:1].isdigit():
            self.facts["day first", day_first_in(first.text), None] += n
        if len(first.text) <= _LONGEST_INDEXED and first.name[0] != "@":
            self.hashes.append(hash(key_text(first.text)))
        if first.parts:
            self.facts["number lists"] += n * (all(_NUMERAL.fullmatch(part) for part in first.parts))
            self.facts["semicolons"] += n * ("; " in first.text)
        if len(fields) > 1:
            self.facts["repeats"] += n
        if first.dimension == DATE:
            self.facts["times"] += n * (bool(time_in(first.text)))
            if (offset := offset_in(first.text)) is not None:
                self.facts[offset] += n
            self.facts["open dates"] += n * (first.number is None)
            if first.number is None or (is_sample and first.text[4:5] != "-"):  # a sample has the ends as text sorts
                self.days = -math.inf, math.inf
            else:
                self.days = min(self.days[0], first.number), max(self.days[1], first.number)
        elif first.number is not None:
            self.low, self.high = min(self.low, first.number), max(self.high, first.number)
            if not first.unit and first.text[-1].isalpha():
                self.facts["worded"] += n
        elif first.text[0].isdigit() or first.text[-1].isdigit() or first.text[1:3].isdigit():
            self.facts["padded" if first.text.isdigit() else "strays"] += n

    def merge(self, other: "FieldSurvey") -> None:
        self.facts += other.facts
        self.hashes += other.hashes
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.days = min(self.days[0], other.days[0]), max(self.days[1], other.days[1])
        self.wholes.merge(other.wholes)
        self.members.merge(other.members)

    def info(self, key: str) -> FieldInfo:
        count = self.facts["records"]
        units = {fact: n for fact, n in self.facts.items() if isinstance(fact, tuple) and len(fact) == 2}
        dimensions = Counter[str]()
        for (dimension, _), n in units.items():
            dimensions[dimension] += n
        kind: FieldType = "text"
        dimension = unit = ""
        if self.facts["number lists"] * _STRAY_ONE_IN > count and set(dimensions) <= {""}:
            kind = "list"
        elif sum(units.values()) * 5 >= count * 2:
            dimension = max(sorted(dimensions), key=lambda each: dimensions[each] * (8 if each else 1))
            unit = max(sorted(pair for pair in units if pair[0] == dimension), key=units.__getitem__)[1]
            if dimension == TIME:  # "14 days" reads better than "0.286 weeks"
                usual = [each for (its, each), n in units.items() if its == TIME and n * 5 >= count]
                unit = min([unit, *usual], key=lambda each: to_base(1, each))
            kind = "date" if dimension == DATE else "version" if dimension == VERSION else "number"
        elif (
            self.members.words > _PROSE_WORDS * self.members.total
            and (len(self.wholes.counts) * 2 > count or not self.wholes.complete)
        ) or (self.wholes.words > 20 * self.wholes.total and not self._is_list()):
            kind = "prose"
        elif self._is_list():
            kind = "list"
        elif self.wholes.complete and set(self.wholes.counts) <= _YES_NO:
            kind = "boolean"
        is_one_currency = dimension in CURRENCIES and set(dimensions) == {dimension, ""}
        orders = [order for order in (True, False) if self.facts["day first", order, None]]
        tally = self.members if kind in ("list", "version") else self.wholes
        indexed = kind not in ("prose", "date") and (kind != "number" or len(tally.counts) <= MOST_VALUES // 10)
        return FieldInfo(
            key=key, name=self.name, type=kind, count=count, dimension=dimension, unit=unit,
            values=tally.index() if indexed else {}, complete=indexed and tally.complete,
            day_first=orders[0] if len(orders) == 1 else None,
            has_bare_numbers=is_one_currency and not self.facts["scaled"],
            is_deep=not self.facts["near the top"],
            repeats=bool(self.facts["repeats"]), has_parts=bool(self.facts["lists"]),
            has_time=bool(self.facts["times"]), has_zones=sum(isinstance(fact, timedelta) for fact in self.facts) > 1,
            is_code=kind == "number" and not dimension and self._holds_codes(),
            is_worded=self.members.words >= _PHRASE_WORDS * self.members.total,
            is_numeric=kind == "list" and all(map(_NUMERAL.fullmatch, self.members.counts)),
            range=(self.low, self.high) if kind == "number" else None,
            days=self.days if kind == "date" and math.isfinite(self.days[0]) else None,
        )  # fmt: skip

    def doubt(self, info: FieldInfo) -> str:
        """What may be wrong about its type."""
        typed = self.facts[info.dimension, info.unit] if info.dimension in (DATE, "") else info.count
        currencies = sorted({fact[0] for fact in self.facts if isinstance(fact, tuple) and fact[0] in CURRENCIES})
        if info.key[0] == "@" or " > " in info.key:
            return ""
        if info.type == "date" and info.day_first is None and self.facts["open dates"]:
            return f"{info.name} holds dates that read two ways, and nothing settles which."
        if info.type == "number" and len(currencies) > 1:
            return f"{info.name} holds several currencies ({', '.join(currencies)}), which are never added."
        if info.type in ("number", "date") and not info.is_code and typed < _MOSTLY * info.count:
            return f"{info.name} holds {info.type}s, but {info.count - typed:,} of its {info.count:,} values are not."
        return ""

    def _holds_codes(self) -> bool:
        count = self.facts["records"]
        return (
            bool(self.facts["padded"])
            or self.facts["strays"] * _STRAY_ONE_IN > count
            or self.facts["worded"] * 2 > count
        )

    def _recurs(self) -> bool:
        """Whether some member stands in more than one value."""
        return any(
            count > self.wholes.counts[member] + 1 or 0 < self.wholes.counts[member] < count
            for member, count in self.members.counts.items()
        )

    def _is_list(self) -> bool:
        """The members of a list recur in other company, or its length varies. The halves of "Doe, Jo" do not."""
        lists, count = self.facts["lists"], self.facts["records"]
        if not lists:
            return False
        recur = len(self.members.counts) < len(self.wholes.counts) and self.members.complete
        short = self.members.words <= 4 * self.members.total
        is_called_many = any(map(is_plural, words(self.name)))
        is_worded = self.members.words > self.members.total
        if is_worded and not (self._recurs() or is_called_many or self.facts["semicolons"] or self.facts["repeats"]):
            return False  # its commas are punctuation
        are_halves = lists == count and self.members.total == 2 * count and len(self.members.counts) > count
        return (not are_halves or self.facts["semicolons"] == lists) and (
            recur or (short and (lists * 10 >= count or (is_called_many and self.facts["semicolons"] > 0)))
        )
