import sqlite3
from contextlib import closing

import pytest

from tallyhop import Collection, InputError, StoreError
from tallyhop.store.sqlite import schema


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
