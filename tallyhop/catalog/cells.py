"""A record's fields as the cell of a column. A sure cell is just its value, since nearly all are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal, TypeAlias

from tallyhop.catalog.joined import Borrowed, accounts_of, by_record, places_of
from tallyhop.catalog.tables import Column
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.data import Field, Record
from tallyhop.core.dates import find_dates, offset_in, time_in
from tallyhop.core.quantities import find_quantities
from tallyhop.core.results import Cell, Place
from tallyhop.core.text import fold, stems
from tallyhop.core.units import CURRENCIES, DATE, VERSION, dimension_of, from_base, tidy, to_base
from tallyhop.core.values import Style, label_unit, read_fields

Form: TypeAlias = Literal["text", "number", "date", "timestamp", "list", "boolean", "given"]
"""A column's own type, or another that a query needs of it. `given` is whether the record has the field at all."""
_PLAIN = re.compile(r"-?\d{1,30}(?:\.\d{1,18})?")
_TRUTHS = dict.fromkeys(("yes", "true", "y", "1"), True) | dict.fromkeys(("no", "false", "n", "0"), False)
_PRICES = frozenset(stems("price cost fee fare charge"))
_PACKED_DAY = re.compile(r"(\d{4})(\d\d)(\d\d)")
_NOT_OF_A_NUMBER = re.compile(r"[^\d.]")


def fields_of(record: Record, column: Column) -> list[Field]:
    fields = record.all(column.info.key) if column.info else []
    if not column.header:
        return fields
    name, unit, _ = label_unit(column.header)
    return [field for field in fields if field.name == name and (field.unit == unit or not unit)][:1]


def cell_of(fields: Sequence[Field], column: Column, form: Form, *, are_rivals: bool = False) -> object:
    """A value, None or a `Cell`. With `are_rivals`, each field is an account of its own, as in a whole file."""
    if form == "given":
        return bool(fields)
    if not fields:
        return [] if form == "list" else None
    if len(fields) == 1:
        return _value(fields, column, form)
    if are_rivals and form not in ("list", "text"):
        accounts = [[field] for field in {field.text: field for field in fields}.values()]
    else:
        accounts = accounts_of(fields) if any(isinstance(field, Borrowed) for field in fields) else [list(fields)]
    values = [_value(own, column, form) for own in accounts]
    if len(values) == 1:
        return values[0]
    is_known = not any(isinstance(value, Cell) for value in values)
    shown = " or ".join(own[0].text for own in accounts[:5])
    return Cell(is_unsure=True, options=tuple(values) if is_known else (), shown=shown)


def _value(fields: Sequence[Field], column: Column, form: Form) -> object:
    if form in ("number", "boolean") and column.info and column.info.type == "boolean":
        truth = _TRUTHS.get(fold(fields[0].text))
        return Cell(shown=fields[0].text) if truth is None else truth if form == "boolean" else Decimal(truth)
    if form == "number":
        return _number(fields[0], column)
    if form == "text":
        return fields[0].text if len(fields) == 1 else ", ".join(dict.fromkeys(field.text for field in fields))
    if form == "list":
        is_split = column.info is not None and (column.info.type in ("list", "version") or bool(column.info.refers_to))
        parts = (part for field in fields for part in (field.parts if is_split else ()) or (field.text,))
        return list({fold(part): part for part in parts}.values())
    return _day(fields[0], column, has_time=form == "timestamp")


def _number(field: Field, column: Column) -> object:
    """A plain number is taken from its digits, so that no cent is lost on the way through a float."""
    if column.info and field.number is not None and _is_bare(field, column.info):
        own = column.info.unit
        field = replace(field, number=to_base(field.number, own), dimension=dimension_of(own), unit=own)
    is_own = field.unit == column.unit or field.number is None
    if is_own and column.scale == 1 and field.dimension != DATE and _PLAIN.fullmatch(field.text):
        exact = Decimal(field.text)
        is_untyped = field.number is None or field.dimension == VERSION  # as 007 and 3.1 can be
        if is_untyped or to_base(float(exact), field.unit) == field.number:
            return exact
    dimension = dimension_of(column.unit)
    if fold(field.text) == "free" and (column.unit in CURRENCIES or not _PRICES.isdisjoint(stems(field.name))):
        return Cell(Decimal(0), shown=field.text)
    if field.number is None or field.dimension != dimension:
        return Cell(is_unsure=_may_be(field, dimension), shown=field.text)
    amount = tidy(from_base(field.number, column.unit) / column.scale)
    digits = _NOT_OF_A_NUMBER.sub("", field.text).strip(".")
    if is_own and _PLAIN.fullmatch(digits) and tidy(float(digits)) == abs(amount):
        return Decimal(digits).copy_sign(Decimal(amount))
    return Decimal(repr(amount))


def _is_bare(field: Field, info: FieldInfo) -> bool:
    is_alone = info.is_declared or not any(map(str.isalpha, field.text))  # "3 months free" is no price
    return info.has_bare_numbers and not field.dimension and is_alone


def _may_be(field: Field, dimension: str) -> bool:
    """Whether a value that cannot be compared could still be of the kind wanted. "Varies" is no price; "$5" may be."""
    if field.number is None:
        found = find_quantities(field.text)
        return any(q.dimension in ("", dimension) for q in found) or (not found and any(map(str.isdigit, field.text)))
    if not field.dimension:
        return not any(map(str.isalpha, field.text))
    return {field.dimension, dimension} <= CURRENCIES or not dimension or "ton" in (field.dimension, dimension)


def _day(field: Field, column: Column, has_time: bool) -> object:
    """A date that its own file left open is read as the rest of the collection settles it, or both ways."""
    if field.dimension != DATE and (packed := _PACKED_DAY.fullmatch(field.text)):
        field = read_fields(field.name, "-".join(packed.groups()), 0, 0)[0]
    if field.dimension != DATE:
        return Cell(is_unsure=any(map(str.isdigit, field.text)), shown=field.text)
    numbers = [field.number]
    if field.number is None:
        settled = column.info.day_first if column.info else None
        orders = (True, False) if settled is None else (settled,)
        numbers = [read_fields(field.name, field.text, 0, 0, Style(day_first=order))[0].number for order in orders]
    days = [date.fromordinal(int(number)) for number in dict.fromkeys(numbers) if number]
    values = [datetime.combine(day, time()) + time_in(field.text) for day in days] if has_time else days
    if has_time and column.info and column.info.has_zones:
        values = [value - (offset_in(field.text) or timedelta()) for value in values]
    if len(values) != 1:
        return Cell(is_unsure=True, options=tuple(values), shown=field.text)
    is_month = days[0].day == 1 and any(each.first != each.last for each in find_dates(field.text)[:1])
    return Cell(values[0], shown=field.text) if is_month else values[0]  # it sorts as its first day, and shows as it is


def places_for(record: Record, column: Column, sought: Collection[str] = ()) -> tuple[Place, ...]:
    """Where a cell stands. Of several fields with one key, it is the one that holds a folded text that was sought."""
    fields = fields_of(record, column)
    if len(fields) == 1:
        return places_of(record, fields[0])
    holding = [field for field in fields if any(fold(text) in sought for text in (field.text, *field.parts))]
    return tuple(place for own in by_record(holding or fields) for place in places_of(record, own[0]))
