from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyhop.core.dates import find_dates
from tallyhop.core.quantities import find_quantities
from tallyhop.core.units import from_base
from tallyhop.core.values import Style, read_fields, split_list, style_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5 million", [(5e6, "")]),
        ("three quarters of a tonne", [(0.75, "tonne")]),
        ("a year and a half", [(1.5, "year")]),
        ("two hundred and fifty hours", [(250, "hour")]),
        ("seven and a half litres", [(7.5, "liter")]),
        ("an hour and five minutes", [(65, "minute")]),
        ("a 250-hour cycle", [(250, "hour")]),
        ("$1.2m or 300 €", [(1.2e6, "USD"), (300, "EUR")]),
        ("1.234,5 kg and 1,234.5 kg", [(1234.5, "kilogram"), (1234.5, "kilogram")]),
        ("-4 °C", [(-4, "degC")]),
        ("1/4", [(0.25, "")]),
        ("AB-100 takes 15W-40", []),
        ("wait a second, at the bar", []),
    ],
)
def test_quantities_are_read_as_people_write_them(text, expected):
    assert [(q.amount, q.unit) for q in find_quantities(text)] == expected


@given(st.integers(-(10**10), 10**10), st.sampled_from([",", " ", "'", ""]))
def test_any_whole_number_is_read_back_with_any_thousands_mark(number, mark):
    assert read_fields("n", f"{number:,}".replace(",", mark), 0, 0)[0].number == number


@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%d.%m.%Y"]))
def test_any_date_is_read_back_in_its_usual_spellings(day, spelling):
    assert read_fields("due", day.strftime(spelling), 0, 0)[0].number == day.toordinal()


@given(st.text(st.sampled_from("0123456789 ,.-/:()$€%eakgmh½²"), max_size=20) | st.text(max_size=30))
def test_no_text_breaks_the_value_parsers(text):
    for field in read_fields("Size (kg)", text, 3, 9):
        assert (field.start, field.end) == (3, 9)
    assert all(0 <= q.start < q.end <= len(text) for q in find_quantities(text))


def test_a_date_that_reads_two_ways_is_settled_by_its_column_or_left_open():
    assert find_dates("03/04/2024")[0].ambiguous
    assert read_fields("due", "03/04/2024", 0, 0)[0].number is None
    american = style_of(["03/04/2024", "12/25/2024"])
    assert read_fields("due", "03/04/2024", 0, 0, american)[0].number == date(2024, 3, 4).toordinal()
    assert style_of(["25/12/2024", "12/25/2024"]).day_first is None


def test_a_decimal_comma_in_a_column_settles_its_other_values():
    assert style_of(["1,234", "0,5"]) == Style(decimal_comma=True)
    assert read_fields("n", "1,234", 0, 0, Style(decimal_comma=True))[0].number == 1.234


def test_units_come_from_the_value_or_the_label_and_convert():
    [from_label], [own] = read_fields("Weight (kg)", "1500", 0, 0), read_fields("Weight", "1.5 tonnes", 0, 0)
    assert (from_label.key, from_label.number) == (own.key, own.number) == ("weight", 1500)
    assert from_base(read_fields("Cover", "18 months", 0, 0)[0].number, "year") == 1.5


@pytest.mark.parametrize("text", ["10-20", "007", "12 High Street", "n/a"])
def test_a_range_a_code_and_an_address_are_not_numbers(text):
    assert all(field.number is None for field in read_fields("x", text, 0, 0))


def test_several_quantities_in_one_value_become_nested_fields():
    fields = read_fields("Size", "width 2 m, height 50 cm", 0, 0)
    assert {f.key: f.number for f in fields[1:]} == {"size > width": 2, "size > height": 0.5}


def test_lists_split_outside_brackets_numbers_and_dates():
    text = "Ann <a@example.org>, bolts (M4, M5); 1,200 nuts, and May 5, 2020"
    assert split_list(text) == ("Ann", "bolts (M4, M5)", "1,200 nuts", "May 5, 2020")


def test_a_list_keeps_every_member_past_the_longest_value_and_prose_has_none():
    people = tuple(f"Member Number{n}" for n in range(100))
    assert read_fields("Authors", ", ".join(people), 0, 0)[0].parts == people
    assert not read_fields("Notes", "It rained for most of the week that we spent there, so " * 40, 0, 0)[0].parts
