"""A store that any release wrote must open in every later one.

`formats/` has a store of each kind for each format. They are never written again. With a new format, add a pair:

    python -m tests.store.test_released weaviate://HOST:PORT/NewName
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from langchain_core.embeddings import Embeddings
from weaviate.classes.data import DataObject

from tallyhop import Collection, StoreError
from tallyhop.store.sqlite.schema import MIGRATIONS
from tallyhop.store.weaviate import layout
from tests.support import names, servers

FORMATS = Path(__file__).parent / "formats"
FILES = {
    "orders.csv": b"order,region,weight,date\nO-1,north,5 kg,2024-01-05\nO-2,south,7 kg,2024-02-06\n"
    b"O-3,north,900 g,2023-03-07\n",
    "notes.md": b"# Depot\n\nThe roof leaks when it rains.\n",
}


class Letters(Embeddings):
    """Vectors that are the same on every machine."""

    def __init__(self):
        self.embedded = []

    def embed_query(self, text):
        return [float(text.count(letter)) for letter in "aeiofk:-"]

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]


def check_reading_and_writing(store):
    embedder = Letters()
    with Collection(store, embedder=embedder) as docs:
        north = docs.ask("How many orders are in the north region?")
        assert (north.value, north.coverage.total) == (2, 3)
        assert [citation.quote for citation in north.citations] == ["region: north"] * 2
        assert names(docs.ask("Which orders have a weight over 1 kg?")) == ["O-1", "O-2"]
        assert names(docs.ask("Which orders have a date before 2024?")) == ["O-3"]
        assert [hit.source for hit in docs.search("leaking roofs", "keyword")] == ["notes.md"]
        assert docs.search("The roof leaks when it rains.", "vector")[0].source == "notes.md"
        assert embedder.embedded == []
        assert docs.upload({"orders.csv": FILES["orders.csv"] + b"O-4,north,1 kg,2024-04-08\n"}).updated == 1
        assert docs.ask("How many orders are in the north region?").value == 3
        assert docs.remove("notes.md").removed == 1


@pytest.mark.parametrize("number", range(1, len(MIGRATIONS) + 1))
def test_an_embedded_store_of_each_format_opens(number, tmp_path):
    (tmp_path / "tallyhop.db").write_bytes(gzip.decompress((FORMATS / f"sqlite-{number}.db.gz").read_bytes()))
    check_reading_and_writing(tmp_path)


def restore(node, name, number):
    saved = json.loads((FORMATS / f"weaviate-{number}.json").read_text("utf-8"))
    with node.client() as client:
        collection = client.collections.create_from_dict(saved["schema"] | {"class": name})
        objects = [DataObject(each["properties"], each["id"], each["vector"] or None) for each in saved["objects"]]
        assert not collection.data.insert_many(objects).has_errors


@pytest.mark.weaviate
@pytest.mark.parametrize("number", range(1, layout.FORMAT + 1))
def test_a_weaviate_store_of_each_format_opens(number, weaviate_node, weaviate_name, weaviate_url):
    restore(weaviate_node, weaviate_name, number)
    check_reading_and_writing(weaviate_url)


@pytest.mark.weaviate
def test_a_weaviate_store_of_a_newer_format_is_refused_untouched(
    weaviate_node, weaviate_name, weaviate_url, monkeypatch
):
    def contents():
        with weaviate_node.client() as client:
            found = client.collections.use(weaviate_name).iterator(return_metadata=["last_update_time"])
            return {each.uuid: each.metadata.last_update_time for each in found}

    restore(weaviate_node, weaviate_name, 1)
    before = contents()
    monkeypatch.setattr(layout, "FORMAT", 0)
    with Collection(weaviate_url, embedder=Letters()) as docs:
        for call in (docs.catalog, lambda: docs.upload(FILES)):
            with pytest.raises(StoreError, match=r"format 1.*Upgrade"):
                call()
    assert contents() == before


def save_current_formats(url):
    with tempfile.TemporaryDirectory() as folder:
        for store in (folder, url):
            with Collection(store, embedder=Letters()) as docs:
                docs.upload(FILES)
        with closing(sqlite3.connect(f"{folder}/tallyhop.db")) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with (FORMATS / f"sqlite-{len(MIGRATIONS)}.db.gz").open("xb") as file:
            file.write(gzip.compress(Path(folder, "tallyhop.db").read_bytes(), mtime=0))
    with servers.Node.at(url).client() as client:
        collection = client.collections.use(urlsplit(url).path.strip("/"))
        objects = [
            {
                "id": str(o.uuid),
                "properties": {k: v for k, v in o.properties.items() if v is not None},
                "vector": o.vector,
            }
            for o in collection.iterator(include_vector=True)
        ]
        with (FORMATS / f"weaviate-{layout.FORMAT}.json").open("x", encoding="utf-8") as file:
            json.dump({"schema": collection.config.get().to_dict(), "objects": objects}, file)


if __name__ == "__main__":
    save_current_formats(sys.argv[1])
