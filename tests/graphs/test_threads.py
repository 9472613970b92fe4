"""Threads: what they keep, where, and when they must let go of it."""

import io
import json
import sqlite3
import sys
from contextlib import closing

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from tallyhop import Collection, InputError
from tallyhop.graphs import conversation
from tests.support import ORDERS

NORTH = "Which orders have the region north?"
HIGHEST = "Which of those has the highest amount?"


def test_a_thread_survives_a_restart_and_is_its_own(collect, any_store):
    first = collect(ORDERS, any_store)
    first.ask(NORTH, thread="a")
    first.ask("Which orders have the region south?", thread="b")
    first.close()
    with Collection(any_store) as docs:
        assert [docs.ask(HIGHEST, thread=name).value for name in "ab"] == ["O-3", "O-4"]
        assert docs.ask(HIGHEST, thread="c").value != "O-3"
        docs.end_thread("a")
        assert docs.ask(HIGHEST, thread="a").value != "O-3"


def test_a_removal_keeps_the_threads_that_do_not_rest_on_it(collect, any_store):
    docs = collect(ORDERS | {"other.txt": "Nothing much."}, any_store)
    docs.ask(NORTH, thread="a")
    docs.remove("other.txt")
    assert docs.ask(HIGHEST, thread="a").value == "O-3"


async def test_an_async_checkpointer_keeps_a_thread(collect):
    for question, expected in ((NORTH, None), (HIGHEST, "O-3")):
        async with AsyncSqliteSaver.from_conn_string("threads.db") as saver:
            assert (await collect(ORDERS, checkpointer=saver).aask(question, thread="a")).value == expected


def test_a_checkpointer_with_only_sync_methods_keeps_a_thread(collect):
    for question, expected in ((NORTH, None), (HIGHEST, "O-3")):
        with SqliteSaver.from_conn_string("threads.db") as saver:
            assert collect(ORDERS, checkpointer=saver).ask(question, thread="a").value == expected
    assert collect(ORDERS).ask(HIGHEST, thread="a").value != "O-3"


def test_stores_that_share_a_checkpointer_do_not_share_threads(collect):
    saver = InMemorySaver()
    collect(ORDERS, "one", checkpointer=saver).ask(NORTH, thread="a")
    assert collect(ORDERS, "two", checkpointer=saver).ask(HIGHEST, thread="a").value != "O-3"


@pytest.mark.parametrize("how", ["remove", "sync"])
def test_the_store_keeps_no_thread_that_repeats_a_removed_file(collect, write, how):
    def notes():
        with closing(sqlite3.connect("store/tallyhop.db")) as db:
            return str(db.execute("SELECT value FROM notes").fetchall())

    docs = collect(ORDERS | {"other.txt": "Nothing much."})
    docs.ask("Which order has the highest amount?", thread="a")
    assert "highest amount" in notes()
    (write({}) / "orders.csv").unlink()
    docs.remove("orders.csv") if how == "remove" else docs.ingest(write({}), vectors_now=False)
    assert "O-4" not in notes()


def test_a_thread_in_any_checkpointer_is_dropped_once_its_files_change(collect):
    saver = InMemorySaver()
    docs = collect(ORDERS, checkpointer=saver)
    docs.ask(NORTH, thread="a")
    docs.upload({"unrelated.txt": b"Nothing much."}, vectors_now=False)
    assert docs.ask(HIGHEST, thread="a").value == "O-3"
    docs.remove("orders.csv")
    answer = docs.ask(HIGHEST, thread="a")
    assert any("have changed" in warning for warning in answer.warnings)
    assert "O-3" not in answer.model_dump_json() + repr(list(saver.list(None)))


def test_a_thread_of_a_newer_format_is_refused_untouched(collect, monkeypatch):
    docs = collect(ORDERS)
    with monkeypatch.context() as newer:
        newer.setattr(conversation, "FORMAT", conversation.FORMAT + 1)
        docs.ask(NORTH, thread="a")
    with pytest.raises(InputError, match="newer Tallyhop"):
        docs.ask(HIGHEST, thread="a")
    monkeypatch.setattr(conversation, "FORMAT", conversation.FORMAT + 1)
    assert docs.ask(HIGHEST, thread="a").value == "O-3"


@pytest.mark.parametrize("thread", ["", "x" * 201, "a\0b", 7])
def test_a_bad_name_of_a_thread_is_refused(collect, thread):
    with pytest.raises(InputError, match="thread's name"):
        collect(ORDERS).ask(NORTH, thread=thread)


def test_a_checkpointer_that_was_not_entered_is_refused():
    with pytest.raises(InputError, match="`with` statement"):
        Collection(checkpointer=SqliteSaver.from_conn_string(":memory:"))


def test_chat_goes_on_where_it_stopped_until_it_is_told_to_start_afresh(run, write, monkeypatch):
    def chat(*lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        code, out, _ = run("chat", "--docs", write(ORDERS), "--json")
        assert code == 0
        return [json.loads(line)["value"] for line in out.splitlines()]

    assert len(chat(NORTH, "", "/quit", NORTH)) == 1
    resumed, afresh = chat(HIGHEST, "/new", HIGHEST)
    assert resumed == "O-3" != afresh
