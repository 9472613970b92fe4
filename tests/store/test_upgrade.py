"""What the first release stored opens whole: uploads, long values, headers, a thread and a journal.

`formats/upgrade/` was written by running `save` on that release's code, and is never written again.
"""

import gzip
import io
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from weaviate.classes.data import DataObject

from tallyhop import Collection, run_batch
from tests.support import names, servers

SAVED = Path(__file__).parent / "formats" / "upgrade"
ORDERS = (
    f"order,note,Weight (kg),region\nO-1,,5,north\nO-2,{'All is well. ' * 100}Please "
    f"refund it,7,south\nO-3,fine,9,north\n"
)
QUESTIONS = ["How many orders are there in each region?", "What is the note of O-1?"]


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in (("Sheds", [["shed", "area"], ["A", 4], ["B", 6]]), ("Vans", [["van", "seats"], ["X", 2]])):
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def unpack(name, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress((SAVED / name).read_bytes()))


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.weaviate)])
def old_store(request, tmp_path):
    if request.param == "sqlite":
        unpack("tallyhop.db.gz", tmp_path / "old" / "tallyhop.db")
        return str(tmp_path / "old")
    saved = json.loads(gzip.decompress((SAVED / "weaviate.json.gz").read_bytes()))
    with request.getfixturevalue("weaviate_node").client() as client:
        schema = saved["schema"] | {"class": request.getfixturevalue("weaviate_name")}
        objects = [DataObject(each["properties"], each["id"]) for each in saved["objects"]]
        assert not client.collections.create_from_dict(schema).data.insert_many(objects).has_errors
    return request.getfixturevalue("weaviate_url")


def test_its_tables_and_its_thread_can_be_asked_before_anything_is_written(old_store):
    with Collection(old_store, vectors=False) as docs:
        assert docs.query("SELECT sum(weight) FROM orders").value == 21
        assert names(docs.ask("Which of those have a weight over 6 kg?", thread="t")) == ["O-3"]


def test_uploads_get_their_headers_and_whole_values_without_being_sent_again(old_store):
    with Collection(old_store, vectors=False) as docs:
        docs.upload({"notes.txt": b"The roof leaks."})
        tables = {table.name: table.columns for table in docs.catalog().tables}
    assert (tables["orders"], tables["Sheds"]) == (["order", "note", "Weight (kg)", "region"], ["shed", "area"])
    with Collection(old_store, where="note ~ refund", vectors=False) as docs:
        assert names(docs.query("SELECT * FROM orders")) == ["O-2"]


def test_a_migration_that_is_killed_leaves_the_old_store_whole(old_store):
    killed = (
        "import os, sys, tallyhop; from tallyhop.store import encoding; encoding.dump_source = lambda _: os._exit(9);"
        "tallyhop.Collection(sys.argv[1], vectors=False).upload({'notes.txt': b'The roof leaks.'})"
    )
    assert subprocess.run([sys.executable, "-c", killed, old_store]).returncode == 9
    with Collection(old_store, vectors=False) as docs:
        assert docs.query("SELECT sum(weight) FROM orders").value == 21


def test_the_answers_in_its_journal_get_their_codes(tmp_path):
    from tallyhop.batch.journal import open_journal

    unpack("journal.gz", tmp_path / "journal")
    with open_journal(tmp_path / "journal", ""):
        pass
    with closing(sqlite3.connect(tmp_path / "journal")) as db:
        answers = {a["question"]: a for (data,) in db.execute("SELECT answer FROM answers") for a in [json.loads(data)]}
    assert (answers[QUESTIONS[0]]["operation"], len(answers[QUESTIONS[0]]["items"])) == ("tally", 2)
    assert "not_said" in [notice["code"] for notice in answers[QUESTIONS[1]]["notices"]]


def save(folder, url):
    for store in (folder, url):
        with Collection(store, vectors=False) as docs:
            docs.upload({"orders.csv": ORDERS.encode(), "yard.xlsx": workbook()})
            docs.ask("Which orders are in the north region?", thread="t")
    with Collection(folder, vectors=False) as docs:
        run_batch(docs, QUESTIONS, Path(folder, "out.jsonl"))
    with closing(sqlite3.connect(f"{folder}/tallyhop.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with servers.Node.at(url).client() as client:
        collection = client.collections.use(urlsplit(url).path.strip("/"))
        objects = [
            {"id": str(each.uuid), "properties": {k: v for k, v in each.properties.items() if v is not None}}
            for each in collection.iterator()
        ]
        dump = json.dumps({"schema": collection.config.get().to_dict(), "objects": objects})
    SAVED.mkdir()
    [journal] = Path(folder).glob(".*.tallyhop")
    files = {
        "tallyhop.db": Path(folder, "tallyhop.db").read_bytes(),
        "journal": journal.read_bytes(),
        "weaviate.json": dump.encode(),
    }
    for name, content in files.items():
        (SAVED / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    shutil.rmtree(folder)


if __name__ == "__main__":
    save(*sys.argv[1:])
