"""Each example in examples/integrations runs, and prints what it should."""

import runpy
import subprocess
import sys

import pytest

from tests.support import EXAMPLES
from tests.support.scripted import Scripted, UsesTools
from tests.support.serving import started

FOLDER = EXAMPLES / "integrations"


@pytest.fixture
def run(monkeypatch, capsys, encoders):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(FOLDER / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("langchain_retriever.py", ["suppliers/hollin.md", "collects worn batteries"]),
        ("llamaindex_engine.py", ["suppliers/hollin.md", "Vantorre Engines", "['Annual spend: £31,000']"]),
        ("own_retriever.py", ["Ines Varga [1]", "wiki:/wiki/security"]),
        ("langgraph_subgraph.py", ["2 of the 4 suppliers", "Value: Brakewell Parts"]),
    ],
)
def test_an_example_prints_its_answer(run, name, printed):
    out = run(name)
    assert all(part in out for part in printed), out


def test_a_langgraph_agent_calls_the_tools_and_reads_their_text(run, monkeypatch):
    calls = [("catalog", {}), ("search", {"query": "spend"}), ("ask", {"question": "What is the total annual spend?"})]

    def model(call):
        return f"I read: {call.user}" if call.body["messages"][-1]["role"] == "tool" else UsesTools(calls)

    with Scripted() as server:
        server.script = {"You help the depot's buyer. Keep the citations.": model}
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_BASE_URL", server.options["base_url"])
        out = run("langgraph_agent.py", server.options["model"])
        server.shutdown()
    offered = [tool["function"] for tool in server.calls[0].body["tools"]]
    assert [tool["name"] for tool in offered] == ["ask", "search", "catalog", "query", "open"]
    assert all('4 suppliers (fields "Country"' in tool["description"] for tool in offered)
    assert all(
        part in out for part in ("Kind machines: 20", "nearest passages", "I read: Status: answered. Value: 65,450")
    )


def test_the_official_mcp_client_lists_and_calls_over_stdio(encoders):
    done = subprocess.run([sys.executable, FOLDER / "mcp_client.py"], capture_output=True, text=True, timeout=300)
    assert done.stdout == "['ask', 'search', 'catalog', 'query', 'open']\n65450 GBP\n", done.stderr


def test_a_plain_http_client_follows_the_steps_of_the_serve_command(run):
    with started("serve", "--docs", EXAMPLES / "fleet") as address:
        first, *_, last = run("http_client.py", address).splitlines()
    assert "'step': 'plan'" in first
    assert last.startswith("United Kingdom: 2 [1][2]")
