"""A question's answer carries SQL that stands alone, and no condition is lost on the way to it."""

import pytest

from tallyhop import Collection
from tests.support import EXAMPLES, names

ORDERS = {
    "orders.csv": "order,status,Region,amount\n"
    + "".join(f"O-{n},{'open' if n % 2 else 'closed'},West,{n}0\n" for n in range(1, 8))
}
QUESTIONS = [
    *(line for line in (EXAMPLES / "field-questions.txt").read_text().splitlines() if line.strip() and line[0] != "#"),
    "Which supplier has the second highest annual spend?",
    "Which suppliers have a higher annual spend than Hollin?",
    "Of the three suppliers with the highest annual spend, which are in Sweden?",
    "What share of the suppliers are in Sweden?",
    "How many suppliers are there, and what is their total annual spend?",
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_sql_of_an_answer_gives_its_table(fleet, question):
    answer = fleet.ask(question)
    again = fleet.query(answer.sql)
    assert (again.table.columns, again.table.rows) == (answer.table.columns, answer.table.rows)


def test_the_sql_of_a_follow_up_stands_without_its_thread(collect):
    docs = collect(ORDERS)
    docs.ask("Which orders are open?", thread="t")
    answer = docs.ask("How many of those have an amount over 30?", thread="t")
    assert names(docs.query(answer.sql)) == names(answer) == ["O-5", "O-7"]


@pytest.mark.parametrize(
    ("question", "value", "held"),
    [
        ("How many orders have the status cancelled?", 0, "open, closed"),
        ("How many orders have a status of on hold?", 0, "open, closed"),
        ("How many orders are in the East region?", 0, "West"),
        ("How many orders are in region East?", 0, "West"),
        ("How many orders are not in the East region?", 7, "West"),
    ],
)
def test_a_value_that_no_record_has_is_still_a_condition(collect, question, value, held):
    answer = collect(ORDERS).ask(question)
    assert (answer.status, answer.value, held in answer.notice("never_held")) == ("answered", value, True)


def test_a_value_outside_the_scope_counts_none_and_is_not_revealed(collect):
    collect({"orders.csv": ORDERS["orders.csv"] + "O-8,open,East,5\nO-9,open,North,5\n"})
    with Collection("store", where="Region=West") as docs:
        answer = docs.ask("How many orders are in the East region?")
    assert (answer.value, "North" in answer.model_dump_json()) == (0, False)


def test_a_scope_finds_a_word_anywhere_in_a_long_value(collect, any_store):
    collect({"orders.csv": f"order,notes\nO-1,{'all is well. ' * 200}Please refund it\nO-2,fine\n"}, any_store)
    with Collection(any_store, where="notes ~ refund") as docs:
        assert names(docs.query("SELECT * FROM orders")) == ["O-1"]
