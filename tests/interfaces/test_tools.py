"""A collection inside a host: LangChain tools, the subgraph, callbacks and MCP."""

import asyncio
import json
from unittest.mock import MagicMock

import httpx2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers import LangChainTracer
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tallyhop import Answer, Citation, Collection, Coverage, Evidence, InputError, StoreError
from tallyhop.core.tokens import count_tokens
from tallyhop.interfaces import compact
from tallyhop.interfaces.mcp import server_of
from tests.support import ORDERS
from tests.support.scripted import querying
from tests.support.serving import started

COUNT = "How many orders are there?"


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.names = []

    def on_chain_start(self, serialized, inputs, *, name=None, **_):
        self.names.append(name)

    def on_chat_model_start(self, *_, **__):
        self.names.append("model")


def call(tool, **arguments):
    return {"type": "tool_call", "id": "1", "name": tool.name, "args": arguments}


async def test_a_tool_gives_capped_text_and_the_whole_answer_as_its_artifact(collect):
    rows = "".join(f"O-{n},{n}\n" for n in range(300))
    ask, *_ = collect({"orders.csv": f"order,amount\n{rows}"}).as_tools(max_tokens=150, prefix="sales_")
    for message in (ask.invoke(call(ask, question=COUNT)), await ask.ainvoke(call(ask, question=COUNT))):
        assert (message.name, count_tokens(message.content) <= 150) == ("sales_ask", True)
        assert all(part in message.content for part in ("Value: 300", '[1] orders.csv, O-0: "', "more quotes left out"))
        assert len(Answer(**message.artifact).items) == 300


@example(["𐍈" * 200] * 3, 50)
@given(st.lists(st.text(max_size=300), min_size=3, max_size=30), st.integers(50, 400))
def test_no_text_exceeds_its_cap_and_the_status_always_survives(texts, cap):
    answer = Answer(
        question="?",
        status="partial",
        text=" ".join(texts),
        value=texts[0],
        coverage=Coverage(total=9, matched=9),
        understood_as=texts[1],
        warnings=texts[2:5],
        citations=[Citation(n=n, source=t, record=t, start=0, end=0, quote=t) for n, t in enumerate(texts)],
    )
    assert compact.answer_text(answer, cap).startswith("Status: partial.")
    assert count_tokens(compact.answer_text(answer, cap)) <= cap
    found = [Evidence(record_id=t, record=t, source=t, text=t) for t in texts]
    assert count_tokens(compact.passages_text(found, cap)) <= cap


def test_a_failure_comes_back_as_text(collect, monkeypatch):
    docs = collect(ORDERS)
    ask, search, catalog, query, open_ = docs.as_tools()

    async def down(resources):
        raise StoreError("The store is down.")

    monkeypatch.setattr("tallyhop.collection.asking.catalog", down)
    for tool, arguments, cause in [
        (ask, {"question": "??"}, "no words"),
        (ask, {"question": COUNT, "where": "region=south"}, "'where' is wrong"),
        (search, {"query": "x", "k": 0}, "'k' is wrong"),
        (query, {"sql": "DROP TABLE orders"}, "SELECT"),
        (open_, {"record": "O-9"}, "No record"),
        (catalog, {}, "store is down"),
    ]:
        message = tool.invoke(call(tool, **arguments))
        assert (message.status, cause in message.content) == ("error", True), message.content


@pytest.mark.parametrize("options", [{"max_tokens": 5}, {"prefix": "two words"}])
def test_a_bad_option_of_the_tools_is_refused_at_once(collect, options):
    with pytest.raises(InputError):
        collect(ORDERS).as_tools(**options)


async def test_the_retrievers_and_the_query_engine_work_async(fleet):
    [document] = await fleet.as_retriever("keyword", 1).ainvoke("Hollin")
    [node] = await fleet.as_llamaindex_retriever("keyword", 1).aretrieve("Hollin")
    assert (document.page_content, document.metadata["source"]) == (node.text, "suppliers/hollin.md")
    assert (await fleet.as_query_engine().aquery("How many suppliers are there?")).metadata["value"] == 4


def host_of(docs, saver):
    graph = StateGraph(MessagesState).add_node("documents", docs.as_graph()).add_edge(START, "documents")
    return graph.compile(checkpointer=saver)


async def test_the_subgraph_inherits_callbacks_and_the_checkpointer_and_keeps_scopes_apart(collect):
    saver, seen = InMemorySaver(), Recorder()
    config = {"configurable": {"thread_id": "t"}, "callbacks": [seen]}

    async def reply(docs, question):
        state = await host_of(docs, saver).ainvoke({"messages": [("user", question)]}, config)
        return state["messages"][-1]

    docs = collect(ORDERS)
    await reply(docs, "Which orders have the region north?")
    assert {"tallyhop", "ask", "plan", "step"} <= set(seen.names)
    assert any(namespace.startswith("documents:") for namespace in saver.storage["t"])
    assert "O-3" not in repr(
        await reply(collect(ORDERS, where="region=south"), "Which of those has the highest amount?")
    )
    assert "no words" in (await reply(docs, "??")).text
    last = await reply(docs, "Which of those has the highest amount?")
    assert last.response_metadata["tallyhop"]["answer"]["value"] == "O-3"


def test_callbacks_see_the_graph_and_the_model(collect, server):
    seen, server.script["agent"] = Recorder(), querying("SELECT count(*) FROM orders")
    assert collect(ORDERS, callbacks=[seen], **server.options).ask(COUNT).value == 4
    assert {"ask", "plan", "model", "call"} <= set(seen.names)


@pytest.mark.parametrize("has_model", [False, True])
async def test_the_subgraph_works_under_a_hosts_small_recursion_limit(collect, server, has_model):
    server.script["agent"] = querying("SELECT count(*) FROM orders")
    host = host_of(collect(ORDERS, **(server.options if has_model else {})), None)
    *_, state = [x async for x in host.astream({"messages": [COUNT]}, {"recursion_limit": 2}, stream_mode="values")]
    assert "Value: 4" in state["messages"][-1].text


def test_a_host_can_follow_up_page_through_rows_and_open_a_section(collect):
    guide = "# Guide\n\nRead it all.\n\n## Returns\n\nSend it back in a box.\n\n## Payment\n\nPay on time."
    ask, search, _, query, open_ = collect(ORDERS | {"guide.md": guide}, vectors=False).as_tools()
    ask.invoke({"question": "Which orders have the region north?", "thread": "t"})
    assert "Value: O-3" in ask.invoke({"question": "Which of those has the highest amount?", "thread": "t"})
    page = query.invoke({"sql": "SELECT _name FROM orders ORDER BY 1", "offset": 3})
    assert ("O-4" in page, "O-3" in page) == (True, False)
    section = open_.invoke({"record": "guide.md", "section": "returns"})
    assert ("in a box" in section, "on time" in section) == (True, False)
    found = search.invoke({"query": "north south", "filter": ["region = south"]})
    assert ("O-2" in found, "O-1" in found) == (True, False)


async def test_mcp_caps_its_structured_content_too_and_sends_progress(collect):
    docs, heard = collect({"orders.csv": "order,amount\n" + "".join(f"O-{n},{n}\n" for n in range(900))}), []

    async def listen(done, total, message):
        heard.append(message)

    async with Client(await asyncio.to_thread(server_of, docs.resources, 500)) as client:
        result = await client.call_tool("ask", {"question": COUNT}, progress_callback=listen)
    assert (result.structured_content["value"], bool(heard)) == (900, True)
    assert count_tokens(json.dumps(result.structured_content, separators=(",", ":"))) <= 500


def test_langsmith_gets_a_run_only_from_a_tracer_that_was_passed_in(collect):
    """A tracer that is merely inherited may have come from a switch in the environment."""

    def traced(client):
        return {made.kwargs["name"] for made in client.create_run.mock_calls}

    inherited, passed = MagicMock(), MagicMock()
    ask, *_ = collect(ORDERS).as_tools(prefix="own_")
    ask.invoke({"question": COUNT}, {"callbacks": [LangChainTracer(client=inherited)]})
    collect(ORDERS, callbacks=[LangChainTracer(client=passed)]).ask(COUNT)
    assert (traced(inherited), {"ask", "plan"} <= traced(passed)) == ({"own_ask"}, True)


@pytest.mark.weaviate
async def test_tools_work_on_a_hosts_own_async_client(weaviate_node, weaviate_name):
    import weaviate

    node = weaviate_node
    async with (
        weaviate.use_async_with_local(node.host, node.port, node.grpc_port, skip_init_checks=True) as client,
        Collection(client, weaviate_collection=weaviate_name) as docs,
    ):
        await docs.aupload({"orders.csv": ORDERS["orders.csv"].encode()}, vectors_now=False)
        ask, *_ = await docs.aas_tools()
        assert "Value: 4" in await ask.ainvoke({"question": COUNT})


def test_a_missing_store_is_named_when_the_tools_are_made():
    with Collection("typo") as docs, pytest.raises(InputError, match="no store"):
        docs.as_tools()


async def test_the_official_mcp_client_lists_and_calls_over_http_within_the_scope(write, monkeypatch):
    token = "sixteen-characters"
    monkeypatch.setenv("TALLYHOP_TOKEN", token)
    with started("mcp", "--http", "--docs", write(ORDERS), "--where", "region=north", "--no-vectors") as address:
        async with httpx2.AsyncClient(timeout=120) as http:
            assert (await http.post(address, json={})).status_code == 401
            http.headers["Authorization"] = f"Bearer {token}"
            assert (await http.post(address, json={}, headers={"Origin": "http://other.example"})).status_code == 403
            for mode in ("auto", "legacy"):
                async with Client(streamable_http_client(address, http_client=http), mode=mode) as client:
                    tools = (await client.list_tools()).tools
                    assert [(tool.name, "2 orders" in tool.description) for tool in tools] == [
                        ("ask", True), ("search", True), ("catalog", True), ("query", True), ("open", True),
                    ]  # fmt: skip
                    answer = await client.call_tool("ask", {"question": "What is the total amount?"})
                    assert (answer.structured_content["value"], "[1]" in answer.content[0].text) == (14, True)
                    found = await client.call_tool("search", {"query": "north south", "mode": "keyword"})
                    assert [each["record"] for each in found.structured_content["passages"]] == ["O-1", "O-3"]
                    assert (await client.call_tool("catalog", {})).structured_content["records"] == 2
                    failed = await client.call_tool("ask", {})
                    assert (failed.is_error, "'question'" in failed.content[0].text) == (True, True)
