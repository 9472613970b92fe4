import asyncio

import pytest

import tallyhop
from tallyhop import Answer, Collection, Step
from tallyhop.graphs.ask import diagram
from tallyhop.graphs.loop import loop_graph
from tallyhop.query import engine, pushdown
from tests.support import ROOT

ORDERS = {"orders.csv": "order,amount\nO-1,5\nO-2,7\n"}


async def test_the_sync_form_works_inside_a_running_loop(collect):
    assert collect(ORDERS).ask("How many orders are there?").value == 2


async def test_the_async_form_streams_steps_and_takes_questions_at_once(write):
    async with Collection("store") as docs:
        await docs.aingest(write(ORDERS), vectors_now=False)
        events = [event async for event in docs.astream("What is the total amount?")]
        answers = await asyncio.gather(*(docs.aask(f"How many orders have an amount over {n}?") for n in (4, 6, 8)))
    assert [type(event) for event in events] == [Step] * (len(events) - 1) + [Answer]
    assert (events[-1].value, events[:-1]) == (12, events[-1].steps)
    assert [answer.value for answer in answers] == [2, 1, 0]


def test_the_public_names_are_there():
    assert all(getattr(tallyhop, name).__name__ == name for name in tallyhop.__all__)


def test_the_docs_show_the_graph_that_runs():
    page = (ROOT / "docs" / "architecture.md").read_text()
    assert (diagram() in page, diagram(loop_graph()) in page) == (True, True)


def test_a_setting_that_an_argument_cannot_reach_is_refused():
    with pytest.raises(ValueError, match="TALLYHOP_SPEECH_MODEL"):
        Collection("store", speech_model="tiny")


@pytest.mark.parametrize(("name", "kinds"), [("srd", {"monsters": 317, "spells": 319}), ("manual", {"machines": 20})])
def test_the_records_of_real_collections_are_found(shared, name, kinds):
    with Collection("store") as docs:
        docs.ingest(shared / "data" / "collections" / name / "docs", vectors_now=False)
        assert {kind.name: kind.count for kind in docs.catalog().kinds} == kinds


@pytest.mark.parametrize(
    ("case", "question", "value", "told"),
    [
        ("approved-not-approved", "How many are not approved?", 3, "REQ-4"),
        ("count-sections", "How many projects are listed?", 37, "P01"),
        ("date-boundaries", "How many reports are from March 2024?", 2, "Not stated for 1 report: Report R5"),
        ("pdf-table-two-pages", "What is the quantity of C?", 3, '"page":2'),
        ("pdf-table-two-pages", "What is the total quantity of all parts?", 10, "4 parts"),
    ],
)
def test_cases_that_other_tools_get_wrong(shared, case, question, value, told):
    with Collection("store") as docs:
        docs.ingest(shared / "data" / "cases" / case / "docs", vectors_now=False)
        answer = docs.ask(question)
    assert (answer.value, told in answer.model_dump_json()) == (value, True)


def test_a_longer_code_answers_for_a_deleted_part_only_with_a_doubt(collect, encoders, tmp_path):
    docs = collect(
        {f"{code}.txt": f"{code} weighs {n} kg." for n, code in enumerate(["AB-100", "AB-100-X", "100-AB"], 2)}
    )
    (tmp_path / "docs" / "AB-100.txt").unlink()
    docs.ingest("docs")
    gone, kept = (docs.ask(f"What does {code} weigh?") for code in ("AB-100", "AB-100-X"))
    assert (gone.status, '"AB-100"' in gone.warnings[0], kept.status, kept.value) == (
        "partial",
        True,
        "answered",
        "3 kg",
    )


def test_leaving_records_in_the_store_changes_no_answer(collect, monkeypatch):
    rows = "O-1,north,5 kg,2024-01-05\nO-2,south,7 kg,2024-02-06\nO-3,north,900 g,2023-03-07\nO-4,north,,03/04/2024\n"
    docs = collect({"orders.csv": f"order,region,weight,date\n{rows}"})
    questions = (
        "How many orders are there?",
        "How many orders are in the north region?",
        "Which orders in the north region have a weight over 500 g?",
        "Which orders have a date before March 2024?",
    )

    def answers():
        return [docs.ask(question).model_dump(exclude={"usage"}) for question in questions]

    quick = answers()
    monkeypatch.setattr(engine, "narrowing_of", lambda *_, **__: pushdown.Narrowing())
    assert quick == answers()
    assert [len(answer["items"]) for answer in quick] == [4, 3, 2, 3]
