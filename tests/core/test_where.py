import operator

from hypothesis import given
from hypothesis import strategies as st

from tallyhop.core.catalog import FieldInfo
from tallyhop.core.data import Record
from tallyhop.core.filters import matches, record_entries
from tallyhop.core.values import read_fields
from tallyhop.core.where import field_filter, split_condition

OPS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passes(info, stored, condition):
    record = Record("r", "s", "r", "g", 0, 0, fields=tuple(read_fields(info.name, stored, 0, 0)))
    return matches(field_filter(info, *split_condition(condition)[1:]), record_entries(record))


@given(st.integers(0, 5), st.sampled_from(list(OPS)), st.integers(0, 5))
def test_a_condition_compares_across_units(tonnes, op, other):
    info = FieldInfo(key="weight", name="weight", type="number", count=1, dimension="[mass]", unit="tonne")
    assert passes(info, f"{tonnes} t", f"weight {op} {other * 1000} kg") == OPS[op](tonnes, other)


@given(st.dates().filter(lambda day: day.year > 999), st.sampled_from(list(OPS)), st.integers(-1, 1))
def test_a_year_stands_for_all_its_days(day, op, shift):
    year = min(max(day.year + shift, 1000), 9999)
    info = FieldInfo(key="due", name="due", type="date", count=1, dimension="date")
    assert passes(info, day.isoformat(), f"due{op}{year}") == OPS[op](day.year, year)


@given(st.text(st.sampled_from("ab =<>~;%*"), min_size=1).filter(lambda text: text == text.strip()))
def test_a_quoted_value_stays_text(value):
    assert split_condition(f'note ~ "{value}"') == ("note", "~", value)
