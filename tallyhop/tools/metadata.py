"""Tests and values on fields. They cover every record in scope, never a top k."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from typing import Literal, TypeAlias

from tallyhop.catalog.joined import accounts_of, places_of
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo, Kind
from tallyhop.core.data import Field, Record
from tallyhop.core.dates import Period, iso
from tallyhop.core.quantities import Quantity, find_quantities, plain_number
from tallyhop.core.results import Outcome, Place, Row, Verdict
from tallyhop.core.text import fold
from tallyhop.core.units import CURRENCIES, DATE, VERSION, dimension_of, from_base, to_base
from tallyhop.core.values import Style, read_fields, version_number
from tallyhop.core.where import period_filter

Measure: TypeAlias = Literal["value", "length", "year", "month"]


@dataclass(frozen=True, slots=True)
class Relative:
    """What a value is compared with, if not a literal: a named record's, the mean, or another field of its own."""

    key: str
    label: str
    record_id: str = ""
    is_mean: bool = False

    def __str__(self) -> str:
        return f"that of {self.label}" if self.record_id else self.label


@dataclass(frozen=True, slots=True)
class FieldTest:
    """`is` takes texts, `~` one text, and a comparison a quantity, a period or a version."""

    key: str
    op: f.Comparison | Literal["is", "~", "exists"]
    operand: tuple[str, ...] | str | Quantity | Period | Relative = ()
    measure: Measure = "value"


@dataclass(frozen=True, slots=True)
class Logic:
    """A test in three values. A record that passes neither filter does not say, or cannot be compared."""

    true: f.Filter
    false: f.Filter
    doubtful: f.Filter = f.NOTHING
    """Records to decide in code, because the store holds no comparable value for them."""

    def __invert__(self) -> "Logic":
        return Logic(self.false, self.true, self.doubtful)

    def __and__(self, other: "Logic") -> "Logic":
        doubtful = f.any_of(self.doubtful, other.doubtful)
        return Logic(f.all_of(self.true, other.true), f.any_of(self.false, other.false), doubtful)

    def __or__(self, other: "Logic") -> "Logic":
        return ~(~self & ~other)


def every(tests: Sequence[Logic]) -> Logic:
    return reduce(operator.and_, tests, Logic(f.EVERYTHING, f.NOTHING))


def _dimension(test: FieldTest, info: FieldInfo) -> str:
    return (
        dimension_of(test.operand.unit) if isinstance(test.operand, Quantity) and test.operand.unit else info.dimension
    )


def logic_of(test: FieldTest, info: FieldInfo) -> Logic:
    """The test as filters. A missing list is an empty one; any other missing field is not stated."""
    present, operand = f.Exists(test.key), test.operand
    if test.measure == "length":
        return Logic(f.NOTHING, f.NOTHING, f.EVERYTHING)
    if test.op == "exists":
        return Logic(present, f.Not(present))
    if test.op in ("is", "~"):
        if isinstance(operand, str):
            true: f.Filter = f.Contains(test.key, fold(operand))
        else:
            assert isinstance(operand, tuple)
            is_list = info.type in ("list", "version")
            true = f.member(test.key, operand) if is_list else f.Equals(test.key, tuple(map(fold, operand)))
        return Logic(true, f.Not(true) if info.type == "list" else f.all_of(present, f.Not(true)))
    key = f.number_key(test.key, _dimension(test, info))
    if isinstance(operand, Period):
        true = period_filter(test.key, test.op, operand)
    elif isinstance(operand, Quantity):
        true = f.Compare(key, test.op, to_base(operand.amount, operand.unit or info.unit))
    else:
        true = f.Compare(key, test.op, version_number(str(operand)) or 0)
    return Logic(true, f.all_of(f.Exists(key), f.Not(true)), f.all_of(present, f.Not(f.Exists(key))))


def decide(test: FieldTest, info: FieldInfo, record: Record) -> Outcome:
    """The test on one record, in code. It agrees with `logic_of` wherever the store can decide."""
    fields = record.all(test.key)
    if test.measure == "length":
        assert isinstance(test.operand, Quantity)
        passed = f.COMPARE[test.op](len(_members(fields)), test.operand.amount)
        return Outcome.MATCHED if passed else Outcome.REJECTED
    logic = logic_of(test, info)
    readings = accounts_of(fields) or [fields]
    if _is_open_date(fields):
        readings = [[each] for each in _readings(fields[0], info)]
    outcomes = set()
    for reading in readings:
        entries = f.record_entries(replace(record, fields=tuple(reading)))
        if f.matches(logic.true, entries):
            outcomes.add(Outcome.MATCHED)
        elif f.matches(logic.false, entries):
            outcomes.add(Outcome.REJECTED)
        else:
            doubt = fields and _may_be(fields[0], _dimension(test, info))
            outcomes.add(Outcome.UNSURE if doubt else Outcome.NOT_STATED)
    return outcomes.pop() if len(outcomes) == 1 else Outcome.UNSURE


def _is_open_date(fields: Sequence[Field]) -> bool:
    return bool(fields) and fields[0].dimension == DATE and fields[0].number is None


def member_row(tests: Sequence[FieldTest], kind: Kind, record: Record) -> Row | None:
    """The row of a record that the store passed on every test, or None if code must still decide it."""
    name, places, shown = kind.name_of(record), list[Place](), None
    for test in tests:
        places += places_for(test, record)
        if test.op in f.COMPARE:
            if _is_open_date(record.all(test.key)):
                return None
            unit = test.operand.unit if isinstance(test.operand, Quantity) else ""
            row = field_value(record, name, kind.fields[test.key], test.measure, unit).row
            shown = shown if row.value is None else row
    cited = tuple(dict.fromkeys(places) if len(places) > 1 else places) or (Place.of(record),)
    return Row(name, record.id, cited, shown.value, shown.unit) if shown else Row(name, record.id, cited)


def compare_rows(op: f.Comparison, own: Verdict, other: Verdict) -> Verdict:
    """Two values that records gave. The row quotes both."""
    row = replace(own.row, places=tuple(dict.fromkeys(own.row.places + other.row.places)))
    for doubt in (Outcome.NOT_STATED, Outcome.UNSURE):
        if doubt in (own.outcome, other.outcome):
            return Verdict(doubt, row)
    if own.row.number is not None and other.row.number is not None:
        passed = f.COMPARE[op](own.row.number, other.row.number)
    elif op == "=":
        mine, theirs = (set(map(fold, each.labels or (str(each.value),))) for each in (own.row, other.row))
        passed = bool(mine & theirs)
    else:
        return Verdict(Outcome.NOT_STATED, row)
    return Verdict(Outcome.MATCHED if passed else Outcome.REJECTED, row)


def _readings(field: Field, info: FieldInfo) -> list[Field]:
    """A date that its own file left open, as the rest of the collection settles it, or both ways."""
    orders = (True, False) if info.day_first is None else (info.day_first,)
    return [read_fields(field.name, field.text, field.start, field.end, Style(day_first=o))[0] for o in orders]


def _may_be(field: Field, dimension: str) -> bool:
    """Whether a value that cannot be compared could still be of the kind wanted. "Free" is no price; "$5" may be."""
    if field.number is None:
        found = find_quantities(field.text)
        return any(q.dimension in ("", dimension) for q in found) or (not found and any(map(str.isdigit, field.text)))
    if not field.dimension:
        return not any(map(str.isalpha, field.text))
    return {field.dimension, dimension} <= CURRENCIES or not dimension or "ton" in (field.dimension, dimension)


def _members(fields: Sequence[Field]) -> tuple[str, ...]:
    return tuple({fold(part): part for field in fields for part in field.parts or (field.text,)}.values())


def places_for(test: FieldTest, record: Record) -> tuple[Place, ...]:
    """The field that a test looked at. Of several with one key, the one that holds what was sought."""
    fields = record.all(test.key)
    if len(fields) == 1:
        return places_of(record, fields[0])
    if isinstance(test.operand, tuple):
        sought = set(map(fold, test.operand))
        fields = [field for field in fields if sought & set(map(fold, (field.text, *field.parts)))] or fields
    return tuple(place for own in accounts_of(fields) for place in places_of(record, own[0]))


def field_value(record: Record, name: str, info: FieldInfo, measure: Measure = "value", unit: str = "") -> Verdict:
    """One record's value of a field, in `unit` if it is a quantity."""
    fields = record.all(info.key)
    if not fields:
        empty = Row(name, record.id, (Place.of(record),))
        is_zero = measure == "length"
        return (
            Verdict(Outcome.MATCHED, replace(empty, value=0, number=0))
            if is_zero
            else Verdict(Outcome.NOT_STATED, empty)
        )
    fields, *rivals = accounts = accounts_of(fields)
    field = fields[0]
    row = Row(name, record.id, tuple(place for own in accounts for place in places_of(record, own[0])), field.text)
    if rivals:  # the documents disagree, so both are shown
        return Verdict(Outcome.UNSURE, replace(row, value=" or ".join(own[0].text for own in accounts)))
    if measure == "length":
        return Verdict(Outcome.MATCHED, replace(row, value=len(_members(fields)), number=len(_members(fields))))
    if info.type in ("list", "version") or (len(fields) > 1 and not info.ordered):
        members = _members(fields)
        return Verdict(
            Outcome.MATCHED,
            replace(
                row,
                value=", ".join(members),
                labels=members,
                number=field.number if info.dimension == VERSION else None,
            ),
        )
    if not info.ordered:
        return Verdict(Outcome.MATCHED, row)
    if field.dimension == DATE:
        days = [each.number for each in ([field] if field.number else _readings(field, info)) if each.number]
        shown = {_show_day(day, measure) for day in days}
        if len(shown) == 1:
            return Verdict(Outcome.MATCHED, replace(row, value=shown.pop(), number=days[0]))
        return Verdict(Outcome.UNSURE, row)
    unit = unit if unit and (dimension_of(unit) == info.dimension or unit in CURRENCIES) else info.unit
    if field.number is not None and field.dimension == (dimension_of(unit) or info.dimension):
        value = plain_number(from_base(field.number, unit))
        return Verdict(Outcome.MATCHED, replace(row, value=value, unit=unit, number=field.number))
    return Verdict(Outcome.UNSURE if _may_be(field, info.dimension) else Outcome.MATCHED, row)


def _show_day(ordinal: float, measure: Measure) -> str | int:
    if measure == "year":
        return date.fromordinal(int(ordinal)).year
    return iso(ordinal)[:7] if measure == "month" else iso(ordinal)
