"""A collection as a LlamaIndex retriever and query engine."""

from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.response.schema import Response
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Answer, Evidence
from tallyhop.store.protocol import Mode


class TallyhopRetriever(BaseRetriever):
    def __init__(self, resources: Resources, mode: Mode, k: int) -> None:
        super().__init__()
        self._resources, self._mode, self._k = resources, mode, k

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            _node(hit)
            for hit in self._resources.loop.run(
                asking.search(self._resources, query_bundle.query_str, self._mode, self._k)
            )
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [_node(hit) for hit in await asking.search(self._resources, query_bundle.query_str, self._mode, self._k)]


class TallyhopQueryEngine(BaseQueryEngine):
    def __init__(self, resources: Resources) -> None:
        super().__init__(callback_manager=None)
        self._resources = resources

    def _get_prompt_modules(self) -> dict[str, Any]:
        return {}

    def _query(self, query_bundle: QueryBundle) -> Response:
        return _response(self._resources.loop.run(asking.ask(self._resources, query_bundle.query_str)))

    async def _aquery(self, query_bundle: QueryBundle) -> Response:
        return _response(await asking.ask(self._resources, query_bundle.query_str))


def _node(hit: Evidence) -> NodeWithScore:
    metadata = hit.model_dump(exclude={"text", "score"}, exclude_none=True)
    return NodeWithScore(
        node=TextNode(id_=f"{hit.record_id}@{hit.start}", text=hit.text, metadata=metadata), score=hit.score
    )


def _response(answer: Answer) -> Response:
    """An agent sees only the text, so that says when the answer is not a sure one."""
    nodes = [
        NodeWithScore(node=TextNode(text=each.quote, metadata=each.model_dump(exclude={"quote"}, exclude_none=True)))
        for each in answer.citations
    ]
    doubts = " ".join(["This answer is partial.", *answer.warnings]) if answer.status == "partial" else ""
    return Response(f"{answer.text}\n{doubts}".strip(), nodes, answer.model_dump(mode="json"))
