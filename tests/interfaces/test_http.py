"""The HTTP API, on a real server on loopback."""

import asyncio
import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tallyhop import Answer, Collection, InputError, ModelError
from tallyhop.graphs import ask as graph
from tallyhop.interfaces import cli
from tallyhop.interfaces.http import guard
from tests.support import ORDERS
from tests.support.serving import served, until

TOTAL = {"question": "What is the total amount?"}
STREAM = {"Accept": "text/event-stream"}
TOKEN = "sixteen-characters"


@pytest.fixture
def serve(collect):
    with ExitStack() as stack:

        def serve(docs=None, **options):
            address = stack.enter_context(served((docs or collect(ORDERS, vectors=False)).as_app(**options)))
            return stack.enter_context(httpx.Client(base_url=address, timeout=120, trust_env=False))

        yield serve


def events(response):
    lines = [line.partition(": ")[2] for line in response.text.split("\n") if line]
    return list(zip(lines[::2], map(json.loads, lines[1::2]), strict=True))


def test_an_answer_is_the_same_as_json_and_as_events_and_its_citations_open(serve):
    client = serve()
    answer = Answer(**client.post("/v1/ask", json=TOTAL).json())
    *steps, (name, streamed) = events(client.post("/v1/ask", json=TOTAL, headers=STREAM))
    assert (answer.value, name, streamed["text"]) == (41, "answer", answer.text)
    assert steps == [("step", step.model_dump()) for step in answer.steps]
    cited = answer.citations[1]
    excerpt = client.get("/v1/excerpt", params=cited.model_dump(include={"source", "start", "end"})).json()
    assert (excerpt["quote"], "O-1" in excerpt["before"], "O-4" in excerpt["after"]) == (cited.quote, True, True)
    page = client.post("/v1/query", json={"sql": "SELECT amount FROM orders", "offset": 1, "limit": 1}).json()
    assert (page["table"]["rows"], page["table"]["total_rows"]) == ([[7]], 4)
    assert "Only a SELECT" in client.post("/v1/query", json={"sql": "DROP TABLE orders"}).json()["detail"]
    assert client.post("/v1/search", json={"query": "O-2", "k": 1}).json()[0]["record"] == "O-2"
    assert client.get("/v1/catalog").json()["records"] == 4


def test_every_suggested_question_is_answered(serve):
    client = serve()
    questions = client.get("/v1/suggestions").json()
    assert len(questions) >= 4
    assert {client.post("/v1/ask", json={"question": each}).json()["status"] for each in questions} == {"answered"}


def test_two_servers_on_a_new_store_share_uploads_threads_and_removals(serve, any_store):
    with Collection(any_store, vectors=False) as first, Collection(any_store, vectors=False) as second:
        one, two = serve(first), serve(second)
        files = [("files", ("../../orders.csv", ORDERS["orders.csv"].encode())), ("files", ("a.exe", b"MZ"))]
        report = one.post("/v1/sources", files=files).json()
        assert (report["added"], [each["source"] for each in report["skipped"]]) == (1, ["a.exe"])
        assert two.post("/v1/sources", files=files[:1]).json()["unchanged"] == 1
        assert [each["source"] for each in two.get("/v1/sources").json()["sources"]] == ["orders.csv"]
        one.post("/v1/ask", json={"question": "Which orders have the region north?", "thread": "t"})
        later = two.post("/v1/ask", json={"question": "Which of those has the highest amount?", "thread": "t"})
        assert later.json()["value"] == "O-3"
        assert two.delete("/v1/sources", params={"source": "orders.csv"}).json()["removed"] == 1
        assert one.get("/v1/catalog").json()["records"] == 0


def test_an_upload_gets_its_vectors_in_the_background(serve, collect, encoders):
    async def missing():
        async with docs.resources.view() as (view, _):
            return await view.count_unembedded()

    docs = collect(ORDERS)
    serve(docs).post("/v1/sources", files={"files": ("note.txt", b"Mira runs payroll.")}).raise_for_status()
    until(lambda: asyncio.run(missing()) == 0)


def test_bad_input_gets_its_cause(serve):
    client = serve(max_upload_mb=1)
    as_json = {"Content-Type": "application/json"}
    for response, status, cause in [
        (client.post("/v1/ask", json={}), 422, "question is wrong"),
        (client.post("/v1/ask", json={"question": "??"}, headers=STREAM), 422, "no words"),
        (client.post("/v1/ask", json=TOTAL | {"where": "x=1"}), 422, "where is wrong"),
        (client.post("/v1/ask", content="{", headers=as_json), 422, "JSON object"),
        (client.post("/v1/ask", data=TOTAL), 422, "Content-Type"),
        (client.post("/v1/ask", content=r'{"question": "a \ud800"}', headers=as_json), 422, "question is wrong"),
        (client.post("/v1/ask", json={"question": "x" * 70_000}), 413, "Too Large"),
        (client.post("/v1/ask", content=iter([b" " * 70_000]), headers=as_json), 413, "Too Large"),
        (client.post("/v1/sources", files={"files": ("big.txt", b"x" * 1_100_000)}), 413, "Too Large"),
        (client.post("/v1/sources", files={"files": ("..", b"x")}), 422, "cannot name a file"),
        (client.post("/v1/sources", files=[("files", ("a.txt", b"x"))] * 2), 422, "same name"),
        (client.delete("/v1/sources", params={"source": "."}), 404, "no such source"),
        (client.get("/v1/excerpt", params={"source": "orders.csv", "start": 5, "end": 1}), 422, "start <= end"),
    ]:
        assert (response.status_code, cause in response.text) == (status, True), response.text
    assert client.post("/v1/sources", files={"files": ("fits.txt", b"A word.\n\n" * 8000)}).json()["added"] == 1


def test_no_file_outside_the_collection_is_served(serve, tmp_path):
    client = serve()
    (tmp_path / "private.txt").write_text("private")
    for source in (tmp_path / "private.txt", "../private.txt"):
        assert client.get("/v1/excerpt", params={"source": str(source), "start": 0, "end": 1}).status_code == 404
    assert [client.get(path).status_code for path in ("/page/..%2Fapp.py", "/docs", "/page/app.js")] == [404, 404, 200]


@pytest.mark.parametrize(("scope", "options"), [("region=north", {}), (None, {"read_only": True})])
def test_a_scoped_or_read_only_server_changes_nothing(serve, collect, scope, options):
    client = serve(collect(ORDERS, where=scope, vectors=False), **options)
    assert client.post("/v1/sources", files={"files": ("a.txt", b"Text.")}).status_code == 403
    assert client.delete("/v1/sources", params={"source": "orders.csv"}).status_code == 403
    assert client.get("/v1/sources").json()["read_only"]


def test_only_known_hosts_and_origins_are_answered(serve):
    client = serve(allow_hosts=["docs.example"])
    for headers, status in [
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": str(client.base_url)}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "docs.example", "Origin": "https://docs.example"}, 200),
    ]:
        assert client.get("/v1/catalog", headers=headers).status_code == status, headers


def test_a_token_guards_all_but_the_page_the_health_check_and_the_schema(serve):
    client = serve(token=TOKEN)
    assert {client.get(path).status_code for path in ("/", "/healthz", "/openapi.json")} == {200}
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods if path != "/healthz" else ():
            assert client.request(method, path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.post("/v1/ask", json=TOTAL, headers={"Authorization": f"Bearer {TOKEN}"}).json()["value"] == 41
    with pytest.raises(InputError, match="16 or more"):
        Collection().as_app(token="short")


async def test_an_application_with_no_token_refuses_what_did_not_arrive_on_loopback(collect):
    transport = httpx.ASGITransport(collect(ORDERS).as_app())  # in process: no socket is opened
    async with httpx.AsyncClient(transport=transport, base_url="http://192.0.2.1") as client:
        assert (await client.get("/v1/catalog", headers={"Host": "localhost"})).status_code == 401


def test_the_command_refuses_an_open_address_with_no_token_and_a_port_in_use(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in [
            (["serve", "--host", "0.0.0.0"], "TALLYHOP_TOKEN"),
            (["mcp", "--http", "--host", "0.0.0.0"], "TALLYHOP_TOKEN"),
            (["serve", "--port", str(taken.getsockname()[1])], "cannot be used"),
            (["serve", "--port", "0", "--read-only"], "no store"),
        ]:
            monkeypatch.setattr(sys, "argv", ["tallyhop", *arguments])
            with pytest.raises(SystemExit, match="2"):
                cli.main()
            assert cause in capsys.readouterr().err


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_full_server_says_429_and_a_run_ends_when_its_client_leaves(serve, monkeypatch, accept):
    began, ended = threading.Event(), threading.Event()

    async def hang(*_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    monkeypatch.setattr(guard, "_WAITING_FOR_EACH_RUN", 0)
    client = serve(max_running=1)
    body = json.dumps(TOTAL)
    head = f"Host: localhost\r\nAccept: {accept}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with monkeypatch.context() as patch, socket.create_connection(("127.0.0.1", client.base_url.port)) as waiting:
        patch.setattr(graph.steps, "run_step", hang)
        waiting.sendall(f"POST /v1/ask HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        until(began.is_set)
        busy = client.post("/v1/ask", json=TOTAL)
        assert (busy.status_code, busy.headers["Retry-After"]) == (429, "1")
        assert client.get("/v1/catalog").status_code == 200
    until(ended.is_set)
    until(lambda: client.post("/v1/ask", json=TOTAL).status_code == 200)


def test_a_run_that_fails_midway_ends_its_events_with_the_cause(serve, monkeypatch):
    async def fail(*_):
        raise ModelError("The quota is spent.")

    monkeypatch.setattr(graph.steps, "run_step", fail)
    client = serve()
    assert events(client.post("/v1/ask", json=TOTAL, headers=STREAM))[-1] == (
        "error",
        {"detail": "The quota is spent."},
    )
    assert client.post("/v1/ask", json=TOTAL).status_code == 502


def test_schemathesis_finds_no_server_error(serve, encoders):
    schemathesis = pytest.importorskip("schemathesis")
    from hypothesis import given, settings

    schema = schemathesis.openapi.from_url(f"{serve().base_url}/openapi.json")
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance]
    for operation in schema.get_all_operations():

        @settings(max_examples=12)
        @given(operation.ok().as_strategy())
        def check(case):
            case.call_and_validate(checks=checks, timeout=120)

        check()


def test_sixteen_clients_at_once_are_all_answered(serve):
    client = serve(max_running=4)
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: client.post("/v1/ask", json=TOTAL), range(16)))
    assert [reply.json()["value"] for reply in replies] == [41] * 16
