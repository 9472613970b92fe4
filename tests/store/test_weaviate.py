"""What only Weaviate can get wrong, on a real server."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from weaviate.classes.config import Configure, DataType, Property
from weaviate.classes.data import DataObject

from tallyhop import Collection, InputError, StoreError
from tallyhop.core import filters as f
from tallyhop.core.settings import Settings
from tallyhop.store.opening import open_store
from tallyhop.store.weaviate import writer
from tests.support import EXAMPLES, names, servers

server = pytest.mark.weaviate


def orders(rows, groups, status="open"):
    return "order,site,amount,status\n" + "".join(f"O-{n},S{n % groups},{n},{status}\n" for n in range(rows))


def objects_in(node, name):
    with node.client() as client:
        return client.collections.use(name).aggregate.over_all(total_count=True).total_count


@server
def test_counts_lists_groups_and_deletes_are_exact_past_every_cap(collect, weaviate_node, weaviate_name, weaviate_url):
    docs = collect({"orders.csv": orders(25_000, 4_000)}, weaviate_url)
    everything = docs.ask("How many orders are there?")
    assert (everything.value, len(set(names(everything)))) == (25_000, 25_000)
    assert names(docs.ask("List the orders with an amount of at least 12500")) == sorted(
        f"O-{n}" for n in range(12_500, 25_000)
    )
    groups = {f"S{n}": 7 if n < 1000 else 6 for n in range(4_000)}
    assert {item.name: item.value for item in docs.ask("Break the orders down by site").items} == groups

    async def in_the_server():
        async with docs.resources.store().view() as view:
            return await view.group("site", f.EVERYTHING)

    assert docs.resources.loop.run(in_the_server()) == {site.lower(): count for site, count in groups.items()}
    assert docs.remove("orders.csv").removed == 1
    assert docs.catalog().records == 0
    assert objects_in(weaviate_node, weaviate_name) < 10  # the store's own notes


@server
def test_a_crash_halfway_is_unseen_and_the_next_sync_mends_it(
    collect, write, weaviate_node, weaviate_name, weaviate_url, monkeypatch
):
    class Killed(BaseException):
        pass

    async def die(*_):
        raise Killed

    docs = collect({"orders.csv": orders(600, 3)}, weaviate_url)
    folder = write({"orders.csv": orders(300, 3)})
    with monkeypatch.context() as patch:
        patch.setattr(writer.WeaviateWriter, "_commit", die)
        with pytest.raises(Killed):
            docs.ingest(folder, vectors_now=False)
    assert docs.ask("How many orders are there?").value == 600
    assert docs.ingest(folder, vectors_now=False).updated == 1
    assert docs.ask("How many orders are there?").value == 300
    assert objects_in(weaviate_node, weaviate_name) < 2 * 300 + 10


@server
async def test_an_object_that_the_server_refuses_fails_the_batch(weaviate_url):
    store = open_store(weaviate_url, Settings(), create=True)
    await store.recall([])
    with pytest.raises(StoreError, match="1 objects were refused"):
        await store.link.insert([DataObject({"what": "note"}), DataObject({"born": "not a number"})])
    await store.close()


@server
def test_objects_that_a_replica_lacks_give_a_warning(collect, weaviate_node, weaviate_name, weaviate_url):
    from weaviate.classes.query import Filter

    docs = collect({"orders.csv": orders(20, 3)}, weaviate_url)
    with weaviate_node.client() as client:
        client.collections.use(weaviate_name).data.delete_many(Filter.by_property("n").equal(5))
    answer = docs.ask("How many orders are there?")
    assert (answer.status, "replica is behind" in " ".join(answer.warnings)) == ("partial", True)


@server
def test_tenants_do_not_see_each_other(collect, write, weaviate_node, weaviate_name):
    first = collect({"orders.csv": orders(5, 2)}, weaviate_node.url(weaviate_name, tenant="a"))
    second = collect({"orders.csv": orders(9, 2)}, weaviate_node.url(weaviate_name, tenant="b"))
    assert [each.ask("How many orders are there?").value for each in (first, second)] == [5, 9]
    with Collection(weaviate_node.url(weaviate_name)) as nobody, pytest.raises(InputError, match="tenant=NAME"):
        nobody.catalog()


@server
def test_groups_are_exact_over_several_shards_and_through_an_open_client(collect, weaviate_node, weaviate_name):
    collect({"orders.csv": orders(900, 150)}, weaviate_node.url(weaviate_name, shards=3))
    with weaviate_node.client() as client:
        assert client.collections.use(weaviate_name).config.get().sharding_config.desired_count == 3
        with Collection(client, weaviate_collection=weaviate_name) as docs:
            assert [item.value for item in docs.ask("Break the orders down by site").items] == [6] * 150
        assert client.is_connected()


@server
def test_a_copy_there_and_back_embeds_nothing_and_answers_alike(weaviate_url):
    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            embedded.extend(texts)
            return super().embed_documents(texts)

    embedded, question = [], "Which suppliers have an annual spend over £9,000?"
    with (
        Collection("first", embedder=Counting(size=8)) as first,
        Collection(weaviate_url, embedder=Counting(size=8)) as second,
        Collection("third", embedder=Counting(size=8)) as third,
    ):
        first.ingest(EXAMPLES / "fleet")
        embedded.clear()
        assert first.copy_to(second).added == second.copy_to(third).added == 5
        assert first.copy_to(second).unchanged == second.ingest(EXAMPLES / "fleet").unchanged == 5
        found = [[hit.text for hit in each.search("oil", "vector", 3)] for each in (first, second, third)]
        answers = [each.ask(question).model_dump(exclude={"usage"}) for each in (first, second, third)]
    assert embedded == []
    assert found[0] == found[1] == found[2]
    assert answers[0] == answers[1] == answers[2]
    assert len(answers[0]["items"]) == 3


CHUNKS = [
    ("a.pdf", "Approved", "The roof was repaired in May."),
    ("a.pdf", "Approved", "Gutters were cleared."),
    ("b.pdf", "Not Approved", "The boiler leaks."),
    ("c.pdf", "Approved", "A new fence was built."),
]


def write_as(client, name, layout, vector_config=None):
    """The properties that each framework's Weaviate integration writes."""
    rows = [{"text": text, "source": file, "status": status} for file, status, text in CHUNKS]
    if layout == "llamaindex":
        for row in rows:
            file = row.pop("source")
            row |= {
                "file_name": file,
                "ref_doc_id": file,
                "doc_id": file,
                "document_id": file,
                "_node_type": "TextNode",
            }
            row["_node_content"] = json.dumps({"text": "", "metadata": {"file_name": file}})
    properties = [Property(name=key, data_type=DataType.TEXT) for key in rows[0]]
    collection = client.collections.create(name, properties=properties, vector_config=vector_config)
    embed = DeterministicFakeEmbedding(size=8).embed_query
    assert not collection.data.insert_many(
        [DataObject(r, vector=None if vector_config else embed(r["text"])) for r in rows]
    ).errors


@server
@pytest.mark.parametrize(("layout", "record"), [("langchain", "source"), ("llamaindex", "ref_doc_id")])
def test_an_existing_collection_is_asked_read_only(weaviate_node, weaviate_name, layout, record, write):
    with weaviate_node.client() as client:
        write_as(client, weaviate_name, layout)
    url = weaviate_node.url(weaviate_name, text="text")
    with Collection(url) as objects:
        answer = objects.ask("How many are approved?")
        assert (answer.value, "Objects were counted" in " ".join(answer.warnings)) == (3, True)
        assert objects.search("boiler")[0].text == "The boiler leaks."
        with pytest.raises(InputError, match="read-only"):
            objects.ingest(write({"a.md": "text"}))
    with Collection(f"{url}&record={record}", embedder=DeterministicFakeEmbedding(size=8)) as records:
        answer = records.ask("How many are approved?")
        assert (names(answer), answer.warnings) == (["a.pdf", "c.pdf"], [])
        assert {citation.quote for citation in answer.citations} == {"status: Approved"}
        assert records.search("Gutters were cleared.", "vector", 1)[0].text == "Gutters were cleared."
    with Collection(url, where="status=Approved") as scoped:
        assert scoped.search("boiler") == []
    with (
        Collection(url, embedder=DeterministicFakeEmbedding(size=5)) as wrong,
        pytest.raises(InputError, match="5 dimensions"),
    ):
        wrong.search("roof")
    with Collection(weaviate_node.url(weaviate_name)) as unnamed, pytest.raises(InputError, match="text=PROPERTY"):
        unnamed.ingest(write({}))
    assert objects_in(weaviate_node, weaviate_name) == len(CHUNKS)


@server
def test_an_existing_collections_own_vectorizer_and_an_api_key_are_used(tmp_path, monkeypatch):
    class Vectorizer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({})

        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            self.reply({"text": text, "dims": 2, "vector": [1, 0] if "boiler" in text or "heating" in text else [0, 1]})

        def reply(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    import weaviate

    with ThreadingHTTPServer(("127.0.0.1", 0), Vectorizer) as vectorizer:
        threading.Thread(target=vectorizer.serve_forever, daemon=True).start()
        env = {
            "ENABLE_MODULES": "text2vec-transformers",
            "TRANSFORMERS_INFERENCE_API": f"http://127.0.0.1:{vectorizer.server_port}",
            "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "false",
            "AUTHENTICATION_APIKEY_ENABLED": "true",
            "AUTHENTICATION_APIKEY_ALLOWED_KEYS": "right-key",
            "AUTHENTICATION_APIKEY_USERS": "tester",
        }
        with servers.cluster(tmp_path, 1, base=20, **env) as [node]:
            with weaviate.connect_to_local(
                node.host, node.port, node.grpc_port, skip_init_checks=True, auth_credentials="right-key"
            ) as client:
                write_as(client, "Notes", "langchain", Configure.Vectors.text2vec_transformers())
            monkeypatch.setenv("WEAVIATE_API_KEY", "wrong-key")
            with (
                Collection(node.url("Notes", text="text")) as docs,
                pytest.raises(StoreError, match="refused access") as refusal,
            ):
                docs.catalog()
            assert "wrong-key" not in str(refusal.value)
            monkeypatch.setenv("WEAVIATE_API_KEY", "right-key")
            with Collection(node.url("Notes", text="text")) as docs:
                assert docs.search("heating", "vector", 1)[0].text == "The boiler leaks."
                node.kill()
                with pytest.raises(StoreError, match="cannot be reached"):
                    docs.catalog()
        vectorizer.shutdown()


@server
def test_three_nodes_lose_nothing_when_one_is_killed(tmp_path, write):
    """One node dies during an ingest and another during questions. Each is asked as soon as it is back."""
    folder = write({f"orders-{n}.csv": orders(150, 5).replace("O-", f"O{n}-") for n in range(20)})

    def is_right_or_warned(docs):
        answer = docs.ask("How many orders have an amount under 100?")
        assert answer.value == 2000 or "replica is behind" in " ".join(answer.warnings), answer.text
        return answer.value == 2000 and answer.status == "answered"

    def catches_up(node):
        node.start()
        node.wait()
        with Collection(node.url("Orders")) as docs:
            for _ in range(120):
                if is_right_or_warned(docs):
                    return True
                time.sleep(1)

    with servers.cluster(tmp_path, 3, base=40) as nodes:

        def kill_midway(task, done, total):
            if done == 8:
                threading.Timer(0.1, nodes[2].kill).start()

        with Collection(nodes[0].url("Orders", replication=3), progress=kill_midway) as docs:
            assert docs.ingest(folder, vectors_now=False).added == 20
            assert nodes[2].process.poll() is not None
            assert is_right_or_warned(docs)
            assert catches_up(nodes[2])
            threading.Timer(0.3, nodes[1].kill).start()
            assert all(is_right_or_warned(docs) for _ in range(8))
            assert nodes[1].process.poll() is not None
            assert docs.ask("How many orders are there?").value == 3000


@server
def test_a_read_only_key_asks_and_a_vectorizers_key_goes_as_a_header(tmp_path, monkeypatch, write, encoders):
    env = {
        "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "false",
        "AUTHENTICATION_APIKEY_ENABLED": "true",
        "AUTHENTICATION_APIKEY_ALLOWED_KEYS": "writer-key,reader-key",
        "AUTHENTICATION_APIKEY_USERS": "writer,reader",
        "AUTHORIZATION_ADMINLIST_ENABLED": "true",
        "AUTHORIZATION_ADMINLIST_USERS": "writer",
        "AUTHORIZATION_ADMINLIST_READONLY_USERS": "reader",
    }
    with servers.cluster(tmp_path, 1, base=60, **env) as [node]:
        monkeypatch.setenv("WEAVIATE_API_KEY", "writer-key")
        with Collection(node.url("Orders"), vectors=False) as docs:
            docs.ingest(write({"orders.csv": orders(9, 3)}))
        monkeypatch.setenv("WEAVIATE_API_KEY", "reader-key")
        monkeypatch.setenv("WEAVIATE_HEADER_X_OPENAI_API_KEY", "theirs")
        monkeypatch.setenv("OPENAI_API_KEY", "private")
        with Collection(node.url("Orders"), where="site=S1", vectors=False) as docs:  # its catalog cannot be cached
            assert docs.ask("How many orders are there?").value == 3
            sent = str(docs.resources.loop.run(docs.resources.store().link._client())._connection._headers)
        assert ("'x-openai-api-key': 'theirs'" in sent.lower(), "private" in sent) == (True, False)


@server
def test_too_old_a_server_is_named(weaviate_url, monkeypatch):
    monkeypatch.setattr("tallyhop.store.weaviate.remote._OLDEST_SERVER", (9, 0))
    with Collection(weaviate_url) as docs, pytest.raises(StoreError, match=r"is version 1\..* needs 9\.0 or later"):
        docs.catalog()


def test_a_server_that_is_down_gives_one_clear_message():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with (
            Collection(f"weaviate://127.0.0.1:{closed.getsockname()[1]}/Docs") as docs,
            pytest.raises(StoreError, match=r"^Weaviate at 127.0.0.1:\d+ cannot be reached"),
        ):
            docs.ask("How many are there?")


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("weaviate://127.0.0.1:1/", "collection's name"),
        ("weaviate://127.0.0.1:x/Docs", "host or port"),
        ("http://127.0.0.1:1/Docs", "neither a folder nor"),
        ("weaviate://me:secret@127.0.0.1:1/Docs", "WEAVIATE_API_KEY"),
        ("weaviate://127.0.0.1:1/Docs?tenent=a", "no option 'tenent'"),
        ("weaviate://127.0.0.1:1/Docs?replication=0", "weaviate_replication"),
    ],
)
def test_a_bad_address_is_explained_without_being_repeated(address, cause):
    with pytest.raises(InputError, match=cause) as error:
        open_store(address, Settings(), create=False)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("weaviate://127.0.0.1:8080/docs", (False, 50051, False)),
        ("weaviate://127.0.0.1:8443/docs?tls=true&grpc_port=9", (True, 9, False)),
        ("weaviate://example.weaviate.cloud/docs", (True, 443, True)),
    ],
)
def test_an_address_implies_its_transport(address, expected):
    found = open_store(address, Settings(), create=False).link.address
    assert (found.tls, found.grpc_port, found.is_cloud, found.name) == (*expected, "Docs")
