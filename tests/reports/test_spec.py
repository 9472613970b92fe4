from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyhop import InputError
from tallyhop.reports.reading import read_spec
from tallyhop.reports.spec import fill, literal

SECTION = "title: T\nsections:\n  - title: S\n"


def read(text, name="spec.yaml"):
    Path(name).write_text(text, "utf-8")
    return read_spec(Path(name))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        ("title: T\n", 1, "asks nothing"),
        ("title: T\nsection:\n  - x\n", 2, "Did you mean 'sections'"),
        ("title: T\ntitle: U\n", 2, "twice"),
        ("theme: dark\nversion: 2\nquestions: [Why]\n", 2, "up to version 1"),
        ("version: one\nquestions: [Why]\n", 1, "up to version 1"),
        ("title: T\nquestions:\n\t- Why?\n", 3, "not YAML"),
        ("title: T\nquestions:\n  - 'Why?\n  - How?\n", 3, "not YAML"),
        ("title: T\nquestions:\n  - Why\x07?\n" + "#" * 200, 3, "not YAML"),
        ("questions: Why?\n", 1, "a list is expected"),
        ("questions:\n  - Why?\n  - Note: who is it?\n", 3, "in quotes"),
        ("questions:\n  - Who placed order #5?\n", 2, "comment"),
        ("questions:\n  - '???'\n", 2, "needs words"),
        ("questions:\n  - question: Why?\n    chart: maybe\n", 3, "true or false"),
        (SECTION, 3, "section is empty"),
        (SECTION + "    questions:\n      - How old is {pump}?\n", 5, "stands for nothing"),
        (SECTION + "    for_each: pump\n    questions: [Why]\n", 4, "no question names {pump}"),
        (SECTION + "    where: a=1\n    questions: [Why]\n", 4, "for_each, which is missing"),
        (SECTION + "    for_each: pump\n    where: old\n", 5, "not FIELD OP VALUE"),
        (SECTION + "    matrix:\n      rows: pump\n      columns:\n        Age: How old?\n", 7, "same in every row"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, cause):
    with pytest.raises(InputError) as error:
        read(text)
    assert str(error.value).startswith(f"Line {line} of spec.yaml: ")
    assert cause in str(error.value)


def test_a_spec_that_names_no_version_is_of_the_first():
    assert read("version: 1\nquestions: [Why]\n").sections == read("questions: [Why]\n").sections


def test_values_stay_as_written_and_tags_run_nothing():
    spec = read("title: no\nquestions:\n  - 007\n  - !!python/name:os.getcwd here\n")
    assert (spec.title, [ask.question for ask in spec.sections[0].questions]) == ("no", ["007", "here"])


@pytest.mark.parametrize(("name", "text"), [("my-list.txt", "What is {x}?\n"), ("my-list.yaml", "- What is {{x}}?\n")])
def test_a_plain_list_is_a_spec(name, text):
    spec = read(text, name)
    assert (spec.title, fill(spec.sections[0].questions[0].question, {})) == ("My list", "What is {x}?")


@given(st.text("{}ab "), st.text("{}ab "))
def test_neither_literal_text_nor_a_value_is_filled_again(text, value):
    assert fill(literal(text) + " {a}", {"a": value}) == f"{text} {value}"


@given(st.lists(st.sampled_from(["title:", "sections:", "questions:", "matrix:", "for_each:", *"-\n x{}[]'?", "  "])))
def test_any_text_is_a_spec_or_a_clear_error(parts):
    try:
        read(" ".join(parts))
    except InputError as error:
        assert str(error).startswith("Line ")  # noqa: PT017 - an error is allowed here, and not required
