"""A batch keeps what it has finished, whatever stops it."""

import csv
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

from tallyhop import InputError
from tallyhop.batch.allowance import Limits
from tallyhop.batch.journal import open_journal
from tallyhop.batch.run import run_batch
from tallyhop.collection import asking
from tests.support.scripted import Fault

ORDERS = {"orders.csv": "order,amount,note\nO-1,5,=1+1\nO-2,7,plain\n"}
CREW = {"crew.csv": "driver,age\nAda Holt,30\nBo Lind,40\n"}
QUESTIONS = ["How many orders are there" + "?" * n for n in range(1, 201)]  # all different, and all answered alike
REPLY = "I would count them."


@pytest.fixture
def orders(collect, server):
    """Each question makes one call, which uses no tool, so that the built-in planner answers."""
    server.script["agent"] = REPLY
    return collect(ORDERS, vectors=False, **server.options)


def rows(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def question_of(call):
    return re.search(r"How many orders are there\?+", call.user)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "size"), [(signal.SIGKILL, 200), (signal.SIGINT, 20)])
def test_a_batch_stopped_halfway_ends_with_each_answer_once(orders, server, stop, size):
    questions, halfway, released = QUESTIONS[:size], threading.Event(), threading.Event()

    def plan(call):
        if len(server.calls) > size // 2:
            halfway.set()
            released.wait(60)
        return REPLY

    server.script["agent"] = plan
    Path("q.txt").write_text("\n".join(questions))
    command = [sys.executable, "-m", "tallyhop", "batch", "q.txt", "--out", "out.jsonl", "--store", "store"]
    options = ["--no-vectors", "--model", server.options["model"], "--base-url", server.options["base_url"]]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as process:
        try:
            assert halfway.wait(120)
            os.kill(process.pid, stop)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
            released.set()
    saved = {row["question"] for row in rows()}
    assert size // 2 - 4 <= len(saved) <= size // 2

    result = run_batch(orders, "q.txt", "out.jsonl")
    assert [(row["id"], row["question"], row["value"]) for row in rows()] == [
        (n, question, 2) for n, question in enumerate(questions, 1)
    ]
    twice = {question for question, times in Counter(map(question_of, server.calls)).items() if times > 1}
    assert result.reused >= len(saved)
    assert len(twice) <= 4
    assert twice.isdisjoint(saved)


def test_a_journal_of_a_newer_format_is_refused_untouched():
    with closing(sqlite3.connect("saved")) as db:
        db.execute("PRAGMA user_version = 99")
    before = Path("saved").read_bytes()
    with pytest.raises(InputError, match="newer Tallyhop"), open_journal(Path("saved"), "setup"):
        pass
    assert Path("saved").read_bytes() == before


def heed_ctrl_c():
    """A job in the background inherits a deaf ear for it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_spent_quota_stops_the_run_and_the_next_goes_on(orders, server):
    server.script["agent"] = lambda call: REPLY if len(server.calls) <= 5 else Fault(429, "insufficient_quota")
    first = run_batch(orders, QUESTIONS[:20], "out.jsonl", limits=Limits(parallel=1))
    assert ("quota" in first.stopped, first.failed, len(server.calls)) == (True, 3, 8)
    server.script["agent"] = REPLY
    second = run_batch(orders, QUESTIONS[:20], "out.jsonl")
    assert (second.stopped, second.failed, second.reused) == ("", 0, 5)
    assert [row["value"] for row in rows()] == [2] * 20


def test_questions_that_always_fail_are_recorded_and_never_hold_up_the_rest(orders, server):
    refused = QUESTIONS[1:4]
    server.script["agent"] = lambda call: Fault(400, "policy") if question_of(call) in refused else REPLY
    for _ in range(2):
        result = run_batch(orders, QUESTIONS[:7], "out.jsonl", limits=Limits(parallel=1))
    assert (result.stopped, result.failed) == ("", 3)
    assert [row["value"] for row in rows()] == [2, None, None, None, 2, 2, 2]
    assert "policy" in rows()[1]["warnings"][0]


def test_no_more_questions_run_at_once_than_allowed(orders, monkeypatch):
    ask, running, peaks = asking.ask, set(), []

    async def counted(resources, question, **options):
        running.add(question)
        peaks.append(len(running))
        answer = await ask(resources, question, **options)
        running.remove(question)
        return answer

    monkeypatch.setattr(asking, "ask", counted)
    run_batch(orders, QUESTIONS[:9], limits=Limits(parallel=3))
    assert max(peaks) == 3


def test_the_whole_run_stays_within_its_tokens_and_keeps_no_answer_that_they_cut_short(orders, server):
    result = run_batch(orders, QUESTIONS[:30], "out.jsonl", limits=Limits(total_tokens=5000))
    assert "--total-tokens" in result.stopped
    assert 0 < sum(call.prompt_tokens + 7 for call in server.calls) <= 5000
    assert {row["value"] for row in rows()} == {2}
    kept = len(rows())
    assert run_batch(orders, QUESTIONS[:30], "out.jsonl").reused == kept < 30
    assert [row["value"] for row in rows()] == [2] * 30


def test_no_question_starts_after_the_time_is_up(orders, server):
    result = run_batch(orders, QUESTIONS[:3], limits=Limits(total_seconds=1e-9))
    assert ("--total-seconds" in result.stopped, server.calls) == (True, [])


def test_only_answers_that_a_change_can_touch_are_asked_again(collect, write):
    collection, questions = collect(ORDERS | CREW, vectors=False), ["What is the total amount?", "How many drivers?"]

    def rerun(files):
        collection.ingest(write(files))
        result = run_batch(collection, questions, "out.jsonl")
        return [row["value"] for row in rows()], result.reused

    assert rerun({}) == ([12, 2], 0)
    assert rerun({}) == ([12, 2], 2)
    assert rerun({"orders.csv": ORDERS["orders.csv"].replace("7", "9")}) == ([14, 2], 1)
    assert rerun({"crew-2.csv": "driver,age\nCy Ek,50\nDi Ry,60\n"}) == ([14, 4], 1)  # a file that it never cited


def test_a_lookup_is_asked_again_when_a_changed_file_would_be_retrieved(collect, write, encoders):
    collection = collect({"a.txt": "Mira runs payroll.", "b.txt": "Gravel is heavy."}, vectors=False)

    def reused(files):
        collection.ingest(write(files))
        return run_batch(collection, ["Who runs payroll?"], "out.jsonl").reused

    assert [reused({}), reused({"b.txt": "Sand is heavy."}), reused({"b.txt": "Tove runs payroll now."})] == [0, 1, 0]


def test_other_settings_a_deleted_output_and_fresh_each_start_again(collect):
    def reused(fresh=False, **settings):
        return run_batch(collect(ORDERS, **settings), ["How many orders?"], "out.jsonl", fresh=fresh).reused

    assert [reused(), reused(where="amount>5"), reused(), reused(fresh=True)] == [0, 0, 1, 0]
    Path("out.jsonl").unlink()
    assert reused() == 0


def test_text_stays_text_in_csv_and_excel(collect):
    collection, questions = collect(ORDERS, vectors=False), ["What is the note of O-1?", "@How many orders are there?"]
    for _ in range(2):  # the second run knows the files for its own
        run_batch(collection, questions, "out.csv")
        run_batch(collection, questions, "out.xlsx")
    first, second = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines(keepends=True))
    assert (first["value"], second["question"][:2], second["value"]) == ("'=1+1", "'@", "2")
    book = openpyxl.load_workbook("out.xlsx")
    assert [cell.value for cell in book["Answers"]["D"]] == ["value", "=1+1", 2]
    assert {cell.data_type for sheet in book for row in sheet.rows for cell in row} == {"s", "n"}
    assert "note: =1+1" in [cell.value for cell in book["Citations"]["G"]]


@pytest.mark.parametrize("name", ["mine.jsonl", "mine.csv", "mine.xlsx"])
def test_a_file_that_holds_something_else_is_replaced_only_by_force(collect, name):
    Path(name).write_text('{"id": 1, "question": "mine"}')
    with pytest.raises(InputError, match="holds something else"):
        run_batch(collect(ORDERS), ["How many orders?"], name)
    assert "mine" in Path(name).read_text()
    assert run_batch(collect(ORDERS), ["How many orders?"], name, force=True).answers[0].value == 2


def test_saved_answers_take_one_run_at_a_time_and_no_newer_format(tmp_path):
    path = tmp_path / "saved"
    with open_journal(path, ""), pytest.raises(InputError, match="Another run"), open_journal(path, ""):
        pass
    newer = sqlite3.connect(path)
    newer.execute("PRAGMA user_version = 99")
    newer.close()
    with pytest.raises(InputError, match="newer Tallyhop"), open_journal(path, ""):
        pass
