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


def test_a_total_over_months_keeps_to_the_last_answer(collect):
    table = "shop,region,Jan,Feb,Mar\nAsh,north,1,2,3\nBay,north,10,20,30\nCove,south,100,200,300\n"
    shops = collect({"shops.csv": table})
    assert shops.ask("Which shops are in the north?", thread="t").table.rows == [["Ash"], ["Bay"]]
    assert shops.ask("What is their total?", thread="t").value == 66
    assert shops.ask("What is the total for each of the shops?").table.rows == [["Cove", 600], ["Bay", 60], ["Ash", 6]]


@pytest.mark.parametrize("question", ["How many of those are diesel?", "What is their average price?"])
def test_a_follow_up_is_as_unsure_as_the_answer_before(collect, question):
    table = (
        "name,bought,fuel,price\nAlder,2024-03-20,diesel,10\nBirch,2024-03-21,petrol,30\nCedar,03/04/2024,diesel,90\n"
    )
    vans = collect({"vans.csv": table})
    assert vans.ask("Which vans were bought in March 2024?", thread="t").coverage.unsure == 1
    answer = vans.ask(question, thread="t")
    assert (answer.status, "unsure of 1 more" in " ".join(answer.warnings)) == ("partial", True)
