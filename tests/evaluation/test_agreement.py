"""The measures agree with the scorer that comes with the shared data."""

import json
import random
import runpy

import pytest

from tallyhop import Answer, Collection, Evidence, Item
from tallyhop.core.answer import Table
from tallyhop.evaluation.cases import cases_in
from tallyhop.evaluation.grading import measure
from tallyhop.evaluation.run import evaluate


def true_answer(row):
    members = row.get("members") or row.get("items") or []
    table = row.get("groups") or row.get("cells") or {}
    items = [Item(name=names[-1]) for names in members] + [Item(name=k, value=v) for k, v in table.items()]
    evidence = [Evidence(record_id=f"docs/c#{each}", record="", source="c", text="") for each in row.get("support", [])]
    value = row.get("number", next(iter(row.get("answers", [])), None))
    table = table_of(row["rows"]) if "rows" in row else None
    return Answer(question="", status="answered", text="", value=value, items=items, evidence=evidence, table=table)


def table_of(rows):
    return Table(columns=[], rows=rows, total_rows=len(rows))


def spoiled(answer, other, chance):
    """The answer with one or two of the faults, or harmless differences, that real ones have."""
    value, items = answer.value, answer.items
    is_number = isinstance(value, int | float)
    rows = answer.table.rows if answer.table else [[item.name, item.value] for item in items] or [[value]]
    changes = [
        {"table": table_of(rows[::-1]), "value": None, "items": []},
        {"table": table_of([[*row, *"abc"[: chance.randrange(4)]] for row in rows[chance.randrange(2) :]])},
        {"table": None, "value": rows[0][0] if rows and rows[0] else None},
        {"status": chance.choice(["partial", "not_found", "unclear"])},
        {"value": chance.choice([None, True, False, other.value, f"the {value} of them", f"{value} {'word ' * 30}"])},
        {"value": chance.choice([value * 1.004, value + 1, f"{value:,} kg"]) if is_number else str(value).upper()},
        {"items": items[1:]},
        {"items": [*items, *other.items[:1]]},
        {"items": [item.model_copy(update={"name": f"{item.name} (2)"}) for item in reversed(items)]},
        {"items": [item.model_copy(update={"value": 3}) for item in items[:1]] + items[1:]},
        {"evidence": other.evidence + other.evidence[:1] + answer.evidence},
    ]
    return answer.model_copy(update=chance.choice(changes) | chance.choice(changes))


@pytest.mark.slow
def test_every_shared_question_is_judged_alike_when_answered_well_or_badly(shared):
    judge, chance, rights = runpy.run_path(shared / "tools" / "score.py")["judge"], random.Random(1), set()
    for path in sorted(shared.glob("data/**/questions.jsonl")):
        rows = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line][:100]
        for row, case in zip(rows, cases_in(rows), strict=True):
            truth, other = true_answer(row), true_answer(chance.choice(rows))
            for answer in (truth, *(spoiled(truth, other, chance) for _ in range(5))):
                [theirs] = judge([row], [{"id": row["id"], **answer.model_dump()}])
                ours = measure(case, answer)
                for name in theirs.keys() - {"question", "answer"}:
                    assert ours[name] == pytest.approx(float(theirs[name])), (name, row["id"], answer.value)
                rights.add(ours["right"])
    assert rights == {0, 1}


def test_a_real_run_has_the_same_figures(shared, tmp_path, encoders):
    scorer, folder = runpy.run_path(shared / "tools" / "score.py"), shared / "data" / "collections" / "srd"
    rows = [row for row in scorer["rows"](folder / "questions.jsonl") if row["needs"] == "fields"][:8]
    with Collection("store", vectors=False) as collection:
        collection.ingest(folder / "docs")
        ours = evaluate(collection, rows, answers="answers.jsonl").figures
    theirs = scorer["summary"](scorer["judge"](rows, scorer["rows"](tmp_path / "answers.jsonl"), folder / "docs"))
    assert (theirs.pop("n"), "quoted" in theirs) == (8, True)
    assert {name: round(ours[name], 3) for name in theirs} == theirs
