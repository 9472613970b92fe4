import asyncio
import json
import re

import pytest

import tallyhop
from tallyhop import Answer, Collection, Step
from tallyhop.graphs.ask import diagram
from tests.support import EXAMPLES, ROOT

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
    assert diagram() in (ROOT / "docs" / "architecture.md").read_text()


def test_the_readmes_python_example_runs(encoders, tmp_path, capsys):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("answered 7")


@pytest.mark.parametrize(("name", "kinds"), [("srd", {"monster": 317, "spell": 319}), ("manual", {"machine": 20})])
def test_the_records_of_real_collections_are_found(shared, name, kinds):
    with Collection("store") as docs:
        docs.ingest(shared / "data" / "collections" / name / "docs", vectors_now=False)
        assert {kind.name: kind.count for kind in docs.catalog().kinds} == kinds


@pytest.mark.parametrize("case", ["approved-not-approved", "count-sections", "date-boundaries"])
def test_counts_that_other_tools_get_wrong(shared, case):
    folder = shared / "data" / "cases" / case
    question = json.loads((folder / "questions.jsonl").read_text().splitlines()[0])
    with Collection("store") as docs:
        docs.ingest(folder / "docs", vectors_now=False)
        assert docs.ask(question["question"]).value == question["number"]
