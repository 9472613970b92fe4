"""A sync that is killed, or that runs out of room, loses nothing."""

import multiprocessing
import os
import random
import resource
import signal
import sqlite3

import pytest

from tallyhop import Collection, StoreError

FILES, ROWS = 4, 30


def version(n, rows=ROWS):
    return {f"orders-{i}.csv": "order,lot\n" + "".join(f"O{i}-{r},{n}\n" for r in range(rows)) for i in range(FILES)}


def versions_by_file(docs):
    found = {}
    for item in docs.ask("Compare the lot of the orders").items:
        found.setdefault(item.name.partition("-")[0], []).append(item.value)
    return found


def ingest_and_die(statements):
    """Kill this process as SQLite is about to run its nth statement."""
    connect, left = sqlite3.connect, iter(range(statements, -1, -1))

    def watched(*args, **options):
        db = connect(*args, **options)
        db.set_trace_callback(lambda _: next(left) or os.kill(os.getpid(), signal.SIGKILL))
        return db

    sqlite3.connect = watched
    Collection("store").ingest("docs", vectors_now=False)


def test_a_kill_at_any_point_leaves_each_file_whole_and_the_next_run_finishes(collect, write):
    docs, points = collect(version(0)), random.Random(0)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tallyhop.interfaces.python"])
    for n in range(1, 7):
        folder = write(version(n))
        process = context.Process(target=ingest_and_die, args=(points.randrange(5, 2500),))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert [own in ([n - 1] * ROWS, [n] * ROWS) for own in versions_by_file(docs).values()] == [True] * FILES
        docs.ingest(folder, vectors_now=False)
        assert list(versions_by_file(docs).values()) == [[n] * ROWS] * FILES


def test_a_disk_with_no_room_gives_a_clear_error_and_keeps_what_was_stored(collect, write):
    docs = collect(version(0))
    folder = write(version(1, rows=4000))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, before[1]))
    try:
        with pytest.raises(StoreError, match="space"):
            docs.ingest(folder, vectors_now=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert list(versions_by_file(docs).values()) == [[0] * ROWS] * FILES
    assert docs.ingest(write(version(2)), vectors_now=False).updated == FILES
