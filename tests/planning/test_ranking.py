"""The built-in planner, with the weights that ship."""

import io
import json

import pytest

from tallyhop import Collection
from tests.support import names
from tests.support.scripted import Fault

SHOP = {
    "customers.csv": "customer id,name,city\nC1,Wren Cafe,Berlin\nC2,Hotel Lindow,Leeds\nC3,Saffron Yard,Berlin\n"
    "C4,Oak School,York\n",
    "products.csv": "product id,product name,unit price,discontinued\nP1,Chai,10,no\nP2,Mocha,20,yes\nP3,Mint,4,no\n",
    "orders.csv": "order id,customer id,product id,order date,shipped date,quantity,shipVia,freight\n"
    "O1,C1,P1,2024-01-05,2024-02-02,3,1,5\nO2,C2,P2,2024-01-20,2024-01-22,1,2,7\nO3,C1,P1,2024-02-11,,4,1,9\n"
    "O4,C3,P3,2024-02-15,2024-03-01,12,2,11\nO5,C1,P2,2024-03-02,2024-03-04,2,1,13\nO6,C2,P3,2024-03-09,,5,2,15\n",
}
MONTHS = {"sales.csv": "Product,Jan,Feb,Mar,Apr\nKettle,10,20,50,5\nFan,1,2,3,90\nHeater,40,30,20,\n"}


def paper(number, status, authors, needs=""):
    head = f"number: {number}\nstatus: {status}\nauthors: [{authors}]\n" + f"requires: [{needs}]\n" * bool(needs)
    return f"---\n{head}---\n\n# Proposal {number}\n\nIt changes the build.\n"


PAPERS = {
    "proposals/101.md": paper(101, "Final", "Ann Roe, Bo Li, Cy Dunn"),
    "proposals/102.md": paper(102, "Draft", "Ann Roe", "101"),
    "proposals/103.md": paper(103, "Final", "Bo Li, Ann Roe", "102, 101"),
    "proposals/104.md": paper(104, "Rejected", "Di Vos", "102"),
}


@pytest.fixture
def shop(collect, encoders):
    return collect(SHOP)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What is the total quantity of Chai?", 7),
        ("How many orders were there in February 2024?", 2),
        ("How many orders were shipped in March 2024?", 2),
        ("How many orders have not been shipped yet?", 2),
        ("How many different customers placed an order?", 3),
        ("Which product has the highest unit price?", "Mocha"),
        ("What is the total cost? Cost is defined as quantity * freight.", 291),
    ],
)
def test_a_question_on_related_tables(shop, question, value):
    assert shop.ask(question).value == value


def test_a_header_is_found_as_it_is_spelled(shop):
    assert shop.ask("What is the average freight by shipVia?").table.rows == [[1, 9], [2, 11]]


def test_an_absence_goes_through_a_reference(shop):
    assert names(shop.ask("Which customers have never placed an order?")) == ["Oak School"]


def test_a_measure_that_nothing_defines_is_never_answered_or_denied(shop):
    answer = shop.ask("What was our gross margin in 2024?")
    assert (answer.status, answer.value) == ("unclear", None)
    assert "schema" in answer.text
    assert not any(step.step == "scan" for step in answer.steps)


@pytest.mark.parametrize(
    ("question", "members"),
    [
        ("Which proposals have just a single author?", [102, 104]),
        ("Which proposal has the most authors?", [101]),
        ("Which proposals are not yet final?", [102, 104]),
        ("Which proposals require Proposal 102?", [103, 104]),
        ("Which proposals does Proposal 102 require?", [101]),
    ],
)
def test_lists_and_references_in_documents(collect, encoders, question, members):
    assert names(collect(PAPERS).ask(question)) == [f"Proposal {n}" for n in members]


def test_a_lists_values_are_groups(collect, encoders):
    answer = collect(PAPERS).ask("Who are the top two authors by number of proposals?")
    assert [(item.name, item.value) for item in answer.items] == [("Ann Roe", 3), ("Bo Li", 2)]


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many units were sold in March?", 73),
        ("What are the total sales of the Heater?", 90),
        ("What are the total sales in Q1?", 176),
        ("Which product sold the most from January to March?", "Heater"),
        ("In which month did the Kettle sell the most?", "Mar"),
        ("How many products are there?", 3),
    ],
)
def test_a_column_for_each_month_adds_up_along_the_row(collect, encoders, question, value):
    assert collect(MONTHS).ask(question).value == value


def test_a_follow_up_edits_the_last_query(shop):
    assert shop.ask("What is the total freight of the orders?", thread="t").value == 60
    by_month = shop.ask("and by month", thread="t")
    assert by_month.table.rows == [["2024-01", 12], ["2024-02", 20], ["2024-03", 28]]
    assert shop.ask("How many customers are there?", thread="t").value == 4
    assert shop.ask("only the ones in Berlin", thread="t").value == 2
    assert shop.ask("How many products are there?", thread="t").value == 3
    assert shop.ask("exclude the discontinued ones", thread="t").value == 2


TWO_WAYS = {"trips.csv": "trip,origin,destination\nT1,Hull,Leeds\nT2,Leeds,Hull\nT3,York,Hull\nT4,York,Leeds\n"}


def test_a_doubtful_question_has_its_other_readings_with_their_values(collect, encoders):
    answer = collect(TWO_WAYS).ask("How many Hull trips are there?")
    assert answer.status == "partial"
    assert {answer.value, answer.alternatives[0].value} == {1, 2}


def test_chat_takes_another_reading_by_its_number(run, write, encoders, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("How many Hull trips are there?\n1\n"))
    first, picked = map(json.loads, run("chat", "--docs", write(TWO_WAYS), "--no-vectors", "--json")[1].splitlines())
    other = first["alternatives"][0]
    assert (picked["status"], picked["sql"], picked["value"]) == ("answered", other["sql"], other["value"])


def test_a_model_with_no_tools_drafts_a_query_and_may_mend_it_once(server, write):
    drafts = iter(
        ["SELECT nothing FROM orders", "SELECT sum(`quantity` * freight) - 1 FROM orders\n\nIt adds them up."]
    )
    server.script |= {"agent": Fault(400, "this model does not support tools"), "sql": lambda call: next(drafts)}
    with Collection("store", vectors=False, **server.options) as shop:
        shop.ingest(write(SHOP))
        answer = shop.ask("What was our gross margin in 2024?")
    assert (answer.status, answer.value) == ("partial", 290)
    assert "nothing" in server.made("sql")[1].user
