"""A collection as LangChain tools and as a LangChain retriever."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Evidence
from tallyhop.interfaces.toolkit import Tool, toolkit
from tallyhop.store.protocol import Mode


async def tools_of(resources: Resources, max_tokens: int, prefix: str, about: str) -> list[BaseTool]:
    catalog = await asking.catalog(resources)
    return [_tool(resources, each) for each in toolkit(resources, catalog, max_tokens, prefix, about)]


def _tool(resources: Resources, tool: Tool) -> BaseTool:
    async def acall(**arguments: Any) -> tuple[str, dict[str, Any]]:
        text, result = await tool.call(arguments)
        if result is None:
            raise ToolException(text)
        return text, result

    def call(**arguments: Any) -> tuple[str, dict[str, Any]]:
        return resources.loop.run(acall(**arguments))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.takes,
        func=call,
        coroutine=acall,
        response_format="content_and_artifact",
        handle_tool_error=True,
        handle_validation_error=tool.failure,
    )


class TallyhopRetriever(BaseRetriever):
    resources: Resources
    mode: Mode = "hybrid"
    k: int = 5

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        return [
            _document(hit) for hit in self.resources.loop.run(asking.search(self.resources, query, self.mode, self.k))
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun
    ) -> list[Document]:
        return [_document(hit) for hit in await asking.search(self.resources, query, self.mode, self.k)]


def _document(hit: Evidence) -> Document:
    metadata = hit.model_dump(exclude={"text"}, exclude_none=True)
    return Document(hit.text, id=f"{hit.record_id}@{hit.start}", metadata=metadata)
