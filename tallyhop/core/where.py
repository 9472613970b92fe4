"""Read `FIELD OP VALUE` conditions, such as those of `--where`, into filters."""

import difflib
import re
from collections.abc import Sequence

from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo
from tallyhop.core.dates import Period, find_dates, period_of
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import find_quantities
from tallyhop.core.text import fold, phrase_key
from tallyhop.core.units import DATE, VERSION, dimension_of, from_base, tidy, to_base
from tallyhop.core.values import field_key, version_number

_CONDITION = re.compile(r"\s*(.+?)\s*(!=|<=|>=|==|=|<|>|~)\s*(.*?)\s*", re.DOTALL)
_BUILT_IN = {
    key[1:]: FieldInfo(key=key, name=key, type="number" if key == f.PAGE else "text", count=0)
    for key in (f.SOURCE, f.FORMAT, f.LANGUAGE, f.SECTION, f.PAGE, f.NAME)
}


def split_condition(condition: str) -> tuple[str, str, str]:
    """The field, operator and value of a condition. Needs no catalog, so it can run before any work."""
    # `Area > total >= 5` has a nested label.
    nested = re.sub(r"^([^=<>~!]+) > (?=[^\W\d].*[=<>~])", lambda m: m[1] + "\0", condition)
    match = _CONDITION.fullmatch(nested)
    if not match or not match[3]:
        raise InputError(
            f"The condition {condition!r} is not FIELD OP VALUE. "
            "Write it as in 'status=open', with one of =, !=, <, <=, >, >= and ~."
        )
    value = match[3][1:-1] if re.fullmatch(r"""(["']).+\1""", match[3]) else match[3]
    return match[1].replace("\0", " > "), match[2].replace("==", "="), value


def parse_where(conditions: Sequence[str], catalog: Catalog) -> f.Filter:
    """A filter for the records that pass every condition."""
    return f.all_of(*(_condition(*split_condition(condition), catalog) for condition in conditions))


def _condition(label: str, op: str, value: str, catalog: Catalog) -> f.Filter:
    key = field_key(label)
    found = [(kind.filter, kind.fields[key]) for kind in catalog.kinds if key in kind.fields]
    if len(found) > 1 and len({(i.type, i.unit) for _, i in found}) > 1:  # each kind types it its own way
        return f.any_of(*(f.all_of(of_kind, field_filter(info, op, value)) for of_kind, info in found))
    if info := (found[0][1] if found else _BUILT_IN.get(key.lstrip("@"))):
        return field_filter(info, op, value)
    if not catalog.kinds:
        return f.NOTHING
    known = sorted({info.label for kind in catalog.kinds for info in kind.fields.values()} | set(_BUILT_IN))
    close = difflib.get_close_matches(label, known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else "`tallyhop catalog` lists the fields."
    raise InputError(f"No record has a field named {label!r}. {remedy}")


def field_filter(info: FieldInfo, op: str, value: str) -> f.Filter:
    """One comparison, with the value read as the field's type. `!=` needs the field to be there."""
    if op == "!=":
        return f.all_of(f.Exists(info.key), f.Not(field_filter(info, "=", value)))
    text = phrase_key(value) if info.key == f.NAME else fold(value)
    if op == "~":
        return f.Contains(info.key, text)
    if op == "=" and (info.type == "version" or not info.ordered):
        return f.member(info.key, [text]) if info.type in ("list", "version") else f.Equals(info.key, (text,))
    comparison: f.Comparison = op  # type: ignore[assignment]
    if info.type == "date" and (period := _period(value, info)):
        return period_filter(info.key, comparison, period)
    if info.type == "version" and (version := version_number(value)) is not None:
        return f.Compare(f.number_key(info.key, VERSION), comparison, version)
    quantities = find_quantities(value)
    if info.type == "number" and len(quantities) == 1:
        unit = quantities[0].unit or info.unit
        if dimension_of(unit) == info.dimension or info.dimension.isupper():  # any currency is its own field
            key = f.number_key(info.key, dimension_of(unit))
            number = to_base(quantities[0].amount, unit)
            if info.has_bare_numbers and info.dimension and dimension_of(unit) == info.dimension:
                bare = f.Compare(f.number_key(info.key, ""), comparison, from_base(number, info.unit))
                return f.any_of(f.Compare(key, comparison, number), bare)
            return f.Compare(key, comparison, number)
        if info.is_fraction and unit == "%":
            return f.Compare(f.number_key(info.key, ""), comparison, tidy(quantities[0].amount / 100))
    if op == "=":
        return f.Equals(info.key, (text,))
    holds = {"date": "dates, such as 2024-03-31", "number": f"numbers{info.unit and ' in ' + info.unit}"}
    raise InputError(
        f"{info.label} {op} {value} cannot be compared: the field holds {holds.get(info.type, info.type)}. "
        "Give a value of that type, or use = or ~."
    )


def _period(value: str, info: FieldInfo) -> Period | None:
    if re.fullmatch(r"[1-9]\d{3}", value):
        return Period(*period_of(int(value)))
    return next((period for period in find_dates(value, info.day_first) if not period.ambiguous), None)


def period_filter(key: str, op: f.Comparison, period: Period) -> f.Filter:
    """ "After 2020" starts when 2020 has ended, and "in 2020" is all of it."""
    key, first, last = f.number_key(key, DATE), float(period.first.toordinal()), float(period.last.toordinal())
    if op == "=":
        return f.And((f.Compare(key, ">=", first), f.Compare(key, "<=", last)))
    return f.Compare(key, op, last if op in (">", "<=") else first)
