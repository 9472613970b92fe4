import sqlite3
from contextlib import closing

import pytest

from tallyhop import Collection, InputError, StoreError
from tallyhop.core import filters as f
from tallyhop.store.sqlite import query, schema


def execute(sql):
    with closing(sqlite3.connect("store/tallyhop.db")) as db:
        return db.execute(sql).fetchall()


def test_a_store_of_a_newer_format_is_refused_untouched(collect):
    collect({"a.md": "text"}).close()
    execute("PRAGMA user_version = 99")
    with Collection("store") as newer, pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        newer.catalog()
    assert execute("PRAGMA user_version") == [(99,)]


def test_a_later_migration_runs_once_and_keeps_what_was_stored(collect, monkeypatch):
    collect({"a.md": "text"}).close()
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE later (x)"])
    for _ in range(2):
        with Collection("store") as migrated:
            assert migrated.catalog().records == 1
    assert execute("PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_a_migration_that_fails_leaves_the_old_format(collect, monkeypatch):
    collect({"a.md": "text"}).close()
    before = execute("PRAGMA user_version")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DROP TABLE sources; NOT SQL"])
    with Collection("store") as broken, pytest.raises(StoreError):
        broken.catalog()
    assert (execute("PRAGMA user_version"), execute("SELECT count(*) FROM sources")) == (before, [(1,)])


def test_another_programs_file_is_not_taken_for_a_store(tmp_path):
    (tmp_path / "store").mkdir()
    execute("CREATE TABLE theirs (x)")
    with Collection("store") as collection, pytest.raises(StoreError, match="not a Tallyhop store"):
        collection.catalog()


def test_asking_does_not_create_a_store(tmp_path):
    with Collection("typo") as collection, pytest.raises(InputError, match="no store at"):
        collection.ask("How many are there?")
    assert not (tmp_path / "typo").exists()


def count_with_effort(store, where):
    """The records that pass, and the instructions that SQLite ran to find them."""
    steps, params = [], []
    with closing(sqlite3.connect(f"{store}/tallyhop.db")) as db:
        sql = f"SELECT count(*) FROM records r WHERE {query.to_sql(db, where, params)}"
        db.execute(sql, params).fetchall()  # the first run also reads the schema
        db.set_progress_handler(lambda: steps.append(1), 1)
        return db.execute(sql, params).fetchone()[0], len(steps)


def test_a_lookup_does_no_more_work_in_a_larger_store(collect, monkeypatch):
    monkeypatch.setattr(query, "FEW", 5)
    found = []
    for size in (20, 200):
        rows = "".join(f"O-{n},{'north' if n % 2 else 'south'}\n" for n in range(size))
        collect({"orders.csv": f"order,region\n{rows}"}, f"store{size}").close()
        where = f.all_of(f.member("region", ["north"]), f.member("order", ["O-7", "O-8"]), f.Not(f.Exists("absent")))
        found.append(count_with_effort(f"store{size}", where))
    assert [count for count, _ in found] == [1, 1]
    assert found[1][1] <= found[0][1] + 20


def test_passages_that_another_process_added_are_embedded_by_the_next_search(collect, encoders):
    reading = collect({"a.md": "The roof leaks."})
    assert [hit.source for hit in reading.search("water", "vector")] == ["a.md"]
    collect({"b.md": "The gate is green."})
    assert reading.search("colour of the door", "vector")[0].source == "b.md"
