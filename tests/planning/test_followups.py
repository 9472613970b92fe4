"""A follow-up takes over what it leaves unsaid."""

import pytest

from tests.support import names

VANS = """name,depot,fuel,price,driver
Alder,Leeds,diesel,100,Mira Holt
Birch,Leeds,petrol,300,Oskar Lind
Cedar,York,diesel,900,Ada Voss
Damson,Leeds,diesel,200,Ada Voss
Elm,York,petrol,50,Tom Reed
"""


@pytest.fixture
def ask(collect):
    vans = collect({"vans.csv": VANS})
    return lambda question: vans.ask(question, thread="t")


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many of those are diesel?", 2),
        ("how many are diesel?", 2),
        ("Which of them is the cheapest?", "Alder"),
        ("and the most expensive?", "Birch"),
        ("What is their total price?", 600),
        ("What about York?", 2),
        ("How many vans are diesel?", 3),
    ],
)
def test_a_follow_up_keeps_to_the_last_answer_only_where_it_points_back(ask, question, value):
    assert ask("How many vans are in Leeds?").value == 3
    assert ask(question).value == value


def test_follow_ups_narrow_step_by_step_and_count_against_the_set_before(ask):
    ask("Which vans are in Leeds?")
    diesel = ask("which of those are diesel?")
    assert (names(diesel), diesel.coverage.total) == (["Alder", "Damson"], 3)
    assert names(ask("what about petrol?")) == ["Birch"]


def test_it_is_the_record_that_was_found_and_a_name_can_be_exchanged(ask):
    assert ask("Which van is the most expensive?").value == "Cedar"
    assert ask("Who is its driver?").value == "Ada Voss"
    assert ask("And Elm?").value == "Tom Reed"
    assert ask("What about the price?").value == 50


def test_those_with_nothing_before_it_is_unclear(ask):
    answer = ask("How many of those are diesel?")
    assert (answer.status, answer.value) == ("unclear", None)
