"""A host's own retrievers, in `find` steps."""

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode

from tallyhop import Collection, InputError
from tests.support import ORDERS
from tests.support.scripted import concludes, turns, uses

WHO = "Who locks the night gate?"
FACT = "The night gate is locked by Ines Varga."
LINK = "https://wiki.example/gate"
PAGES = [
    Document("Lunch is at noon.", metadata={"source": LINK}),
    Document(f"Read this. {FACT}", metadata={"source": LINK}),
]


class Nodes(BaseRetriever):
    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=page.page_content, metadata=page.metadata)) for page in PAGES]


async def later(query):
    return PAGES


@pytest.fixture
def ask(collect, encoders):
    return lambda wiki, **options: collect(ORDERS, retrievers={"wiki": wiki}, vectors=False, **options).ask(WHO)


@pytest.mark.parametrize("wiki", [later, RunnableLambda(lambda query: PAGES), (Nodes(), "Staff pages")])
def test_a_passage_of_any_kind_of_retriever_is_read_quoted_and_shown(ask, wiki):
    answer = ask(wiki)
    assert (answer.value, [(c.quote, c.url) for c in answer.citations]) == ("Ines Varga", [(FACT, LINK)])
    assert answer.evidence[0].text == PAGES[1].page_content
    assert ("find", "wiki") in [(step.step, step.tool) for step in answer.steps]


def test_a_scope_keeps_only_passages_whose_metadata_passes_it(ask):
    pages = [Document("The night gate is locked by Otto Lind.", metadata=data) for data in ({"region": "south"}, {})]
    assert "Otto" not in ask(lambda query: pages, where="region=north").model_dump_json()
    pages.append(Document(FACT, metadata={"Region": "North"}))
    assert ask(lambda query: pages, where="region=north").value == "Ines Varga"


@pytest.mark.parametrize(("wiki", "cause"), [(lambda query: 1 / 0, "ZeroDivisionError"), (lambda query: [3], "int")])
def test_a_retriever_that_fails_gives_a_warning(ask, wiki, cause):
    answer = ask(wiki)
    assert answer.status == "not_found"
    assert any("retriever wiki failed" in warning and cause in warning for warning in answer.warnings)


def test_the_model_is_told_of_retrievers_and_can_choose_one(ask, server):
    server.script["agent"] = turns(
        uses("search_wiki", query=WHO), concludes("Ines does [p2].", "p2", value="Ines Varga")
    )
    answer = ask((later, "Staff and their duties"), **server.options)
    assert server.calls[0].body["tools"][-1]["function"]["description"].endswith("Staff and their duties")
    assert [step.tool for step in answer.steps if step.step == "find"] == ["wiki"]
    assert (answer.value, answer.citations[0].quote, answer.citations[0].url) == ("Ines Varga", FACT, LINK)


@pytest.mark.parametrize("retrievers", [{"two words": later}, {"wiki": "https://wiki.example"}])
def test_what_is_no_retriever_is_refused_at_once(retrievers):
    with pytest.raises(InputError, match="retriever"):
        Collection(retrievers=retrievers)
