"""Columns that are read from prose, and what people correct in them."""

import json

import pytest
from fastapi.testclient import TestClient

from tallyhop import Collection, InputError

NOTES = {
    "vans/alder.md": "# Alder\n\nThe van has a tow bar. It is white.\n",
    "vans/birch.md": "# Birch\n\nThe van has no tow bar. It is blue.\n",
    "vans/cedar.md": "# Cedar\n\nIt was bought in spring. It is red.\n",
}
ASK = "Does the van have a tow bar?"
COUNT = "SELECT count(*) FROM vans WHERE tows"


def values(cells):
    return {cell.record: cell.value for cell in cells.cells}


@pytest.fixture
def vans(collect, encoders, any_store):
    vans = collect(NOTES, store=any_store)
    vans.add_column("tows", ASK, type="boolean")
    return vans


def test_a_column_has_a_cell_with_a_quote_for_each_record(vans):
    cells = vans.column("tows")
    assert values(cells) == {"Alder": True, "Birch": False, "Cedar": None}
    assert [cell.citation.quote for cell in cells.cells if cell.value] == ["The van has a tow bar."]
    assert [(each.name, each.kind, each.ask) for each in vans.columns()] == [("tows", "vans", ASK)]
    assert vans.query(COUNT).value == 1


def test_a_correction_outlives_a_rename_an_edit_a_restart_and_a_copy(vans, write, any_store, tmp_path):
    vans.set_cell("tows", "Cedar", "yes")
    (tmp_path / "docs/vans/cedar.md").rename(tmp_path / "docs/vans/third.md")
    vans.ingest(write({"vans/third.md": NOTES["vans/cedar.md"] + "It has a dent.\n"}), vectors_now=False)
    vans.close()
    with Collection(any_store) as again, Collection("copy") as copy:
        again.copy_to(copy)
        for each in (again, copy):
            first = each.column("tows").cells[0]
            assert (first.record, first.value, first.corrected, first.needs_review) == ("Cedar", True, True, True)
            assert each.query(COUNT).value == 2


def test_a_correction_can_be_taken_back_and_a_column_removed(vans):
    vans.set_cell("tows", "Alder", "no")
    assert vans.query(COUNT).value == 0
    vans.set_cell("tows", "Alder", clear=True)
    assert vans.query(COUNT).value == 1
    vans.remove_column("tows")
    assert vans.columns() == []


def test_a_verdict_on_an_answer_changes_the_same_questions_count(collect, encoders):
    vans, question = collect(NOTES), "How many vans have a tow bar?"
    answer = vans.ask(question)
    vans.correct(answer.sql, "Cedar", True)
    assert (answer.value, vans.ask(question).value) == (1, 2)
    listed = {outcome: vans.query(answer.sql, outcome=outcome).items for outcome in ("matched", "rejected")}
    assert {key: [item.name for item in items] for key, items in listed.items()} == {
        "matched": ["Alder", "Cedar"],
        "rejected": ["Birch"],
    }


@pytest.mark.parametrize(
    ("given", "cause"),
    [(("tows", "Elm", "yes"), "No van has"), (("tows", "Alder", "blue"), "yes or no"), (("x", "Alder", 1), "tows")],
)
def test_a_wrong_correction_names_its_cause(collect, encoders, given, cause):
    vans = collect(NOTES)
    vans.add_column("tows", ASK, type="boolean")
    with pytest.raises(InputError, match=cause):
        vans.set_cell(*given)


def test_the_commands(run, write, encoders):
    docs = ["--docs", write(NOTES)]
    assert (
        "Alder"
        in run("column", "add", "colour", "--ask", "What colour is it?", "--choices", "white,blue,red", *docs)[1]
    )
    assert run("column", "set", "colour", "Birch", "red", *docs)[0] == 0
    cells = json.loads(run("column", "show", "colour", "--json", *docs)[1])["cells"]
    assert {cell["record"]: cell["value"] for cell in cells} == {"Alder": "white", "Birch": "red", "Cedar": "red"}
    run("column", "remove", "colour", *docs)
    assert json.loads(run("column", "list", "--json", *docs)[1]) == []


def test_the_routes(collect, encoders):
    collect(NOTES).close()
    with TestClient(Collection("store").as_app(), "http://localhost", client=("127.0.0.1", 1)) as client:
        assert client.post("/v1/columns", json={"name": "tows", "ask": ASK, "type": "boolean"}).status_code == 200
        assert client.post("/v1/corrections", json={"column": "tows", "record": "Cedar", "value": True}).is_success
        assert [cell["value"] for cell in client.get("/v1/columns/tows").json()["cells"]] == [True, False, True]
        assert client.delete("/v1/columns/tows").is_success
        assert client.get("/v1/columns").json() == []
