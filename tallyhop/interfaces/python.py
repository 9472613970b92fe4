"""`Collection`, the interface for Python programs."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from tallyhop.collection import asking, reviewing, writing
from tallyhop.collection import sources as stored
from tallyhop.collection.asking import OnStep
from tallyhop.collection.resources import Resources
from tallyhop.collection.schemas import GivenSchema
from tallyhop.core.answer import Answer, Evidence, Excerpt, IngestReport, Outcome, SourceSummary, Step, Value
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.columns import ColumnCells, ColumnSummary
from tallyhop.core.progress import Progress, silent
from tallyhop.core.settings import Settings
from tallyhop.store.protocol import Mode

if TYPE_CHECKING:
    from fastapi import FastAPI
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.graph.state import CompiledStateGraph
    from llama_index.core.base.base_query_engine import BaseQueryEngine
    from llama_index.core.base.base_retriever import BaseRetriever as LlamaIndexRetriever

_Path = str | os.PathLike[str]


class Collection:
    """Documents in a store, and the means to ask them.

    `store` is a folder, a `weaviate://` address or an open Weaviate client. `model` and `embedder` are names or
    LangChain objects. `where` fixes a scope, as `FIELD OP VALUE` conditions that no question can leave.
    `retrievers` are named searches of your own, `checkpointer` keeps threads, and `callbacks` trace runs. Any other
    keyword is a setting. Each method that reads or writes has an async twin whose name starts with `a`.
    """

    def __init__(
        self,
        store: "str | os.PathLike[str] | object | None" = None,
        model: "str | BaseChatModel | None" = None,
        embedder: "str | Embeddings | None" = None,
        where: str | Sequence[str] | None = None,
        *,
        retrievers: Mapping[str, object] | None = None,
        checkpointer: "BaseCheckpointSaver[Any] | None" = None,
        callbacks: "Sequence[BaseCallbackHandler]" = (),
        progress: Progress = silent,
        **settings: Any,
    ) -> None:
        self.resources = Resources(
            store, model, embedder, where=where, retrievers=retrievers, checkpointer=checkpointer, callbacks=callbacks,
            progress=progress, settings=settings,
        )  # fmt: skip
        self._loop = self.resources.loop

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self.resources.settings

    @property
    def where(self) -> tuple[str, ...]:
        """The conditions of the scope."""
        return self.resources.where

    @property
    def progress(self) -> Progress:
        return self.resources.progress

    @progress.setter
    def progress(self, progress: Progress) -> None:
        self.resources.progress = progress

    async def aingest(
        self, *paths: object, vectors_now: bool = True, reindex: bool = False, schema: GivenSchema | None = None
    ) -> IngestReport:
        """Bring the store in step with files and folders, or add LangChain or LlamaIndex documents, or lists of either.

        With `vectors_now=False`, vectors are left to the first question that needs them. `reindex` makes them all
        again, as a change of embedder needs. `schema` is as for `set_schema`, and is checked once the files are in.
        """
        return await writing.ingest(
            self.resources, paths, vectors_now=vectors_now, reindex=reindex, schema=schema, may_empty=True
        )

    def ingest(
        self, *paths: object, vectors_now: bool = True, reindex: bool = False, schema: GivenSchema | None = None
    ) -> IngestReport:
        return self._loop.run(self.aingest(*paths, vectors_now=vectors_now, reindex=reindex, schema=schema))

    async def aset_schema(self, schema: GivenSchema) -> IngestReport:
        """Change the schema by the entries of a YAML file or a mapping. If one is wrong, nothing is changed."""
        return await writing.set_schema(self.resources, schema)

    def set_schema(self, schema: GivenSchema) -> IngestReport:
        return self._loop.run(self.aset_schema(schema))

    async def aupload(self, files: Mapping[str, bytes], *, vectors_now: bool = True) -> IngestReport:
        """Add or replace files, given by name and content. Only `remove` takes them out again."""
        return await writing.upload(self.resources, files, vectors_now=vectors_now)

    def upload(self, files: Mapping[str, bytes], *, vectors_now: bool = True) -> IngestReport:
        return self._loop.run(self.aupload(files, vectors_now=vectors_now))

    async def aremove(self, *sources: _Path) -> IngestReport:
        """Forget files or folders, named as citations show them or by their paths.

        Their text leaves the store's files, with their readings and the threads' answers that rest on them.
        """
        return await writing.remove(self.resources, *sources)

    def remove(self, *sources: _Path) -> IngestReport:
        return self._loop.run(self.aremove(*sources))

    async def acopy_to(self, target: "Collection") -> IngestReport:
        """Copy every source into another store, with its vectors, so that nothing is embedded again."""
        return await writing.copy_to(self.resources, target.resources)

    def copy_to(self, target: "Collection") -> IngestReport:
        try:
            return self._loop.run(self.acopy_to(target))
        finally:
            self._loop.run(target.aclose())  # its connection was made on this collection's loop

    async def acatalog(self) -> CatalogSummary:
        """The kinds of record that were found, with their keys, fields and references."""
        return await asking.catalog(self.resources)

    def catalog(self) -> CatalogSummary:
        return self._loop.run(self.acatalog())

    async def aschema(self) -> str:
        """The schema in YAML: the entries that were given, with the catalog's guesses beside them as comments."""
        return await asking.schema(self.resources)

    def schema(self) -> str:
        return self._loop.run(self.aschema())

    async def asources(self) -> list[SourceSummary]:
        """The files in scope."""
        return await stored.summaries(self.resources)

    def sources(self) -> list[SourceSummary]:
        return self._loop.run(self.asources())

    async def aexcerpt(self, source: str, start: int, end: int, around: int = 1500) -> Excerpt:
        """The text that a citation points at, with up to `around` characters of the scope on each side."""
        return await stored.excerpt(self.resources, source, start, end, around=around)

    def excerpt(self, source: str, start: int, end: int, around: int = 1500) -> Excerpt:
        return self._loop.run(self.aexcerpt(source, start, end, around))

    async def afingerprint(self) -> str:
        """A digest of the sources in scope. It changes when one is added, edited or removed, or the schema or a cell
        is.
        """
        return await stored.fingerprint(self.resources)

    def fingerprint(self) -> str:
        return self._loop.run(self.afingerprint())

    async def asearch(self, query: str, mode: Mode = "hybrid", k: int = 5) -> list[Evidence]:
        """The `k` best passages. If vectors cannot be had, it uses keywords and gives a Python warning."""
        return await asking.search(self.resources, query, mode, k)

    def search(self, query: str, mode: Mode = "hybrid", k: int = 5) -> list[Evidence]:
        return self._loop.run(self.asearch(query, mode, k))

    async def aask(
        self, question: str, *, thread: str | None = None, on_step: OnStep = None, max_tokens: int | None = None
    ) -> Answer:
        """Answer a question.

        In a `thread`, which is any name, a question can follow up the answer before it. `on_step` is told of each
        step as it ends. `max_tokens` lowers this question's budget.
        """
        return await asking.ask(self.resources, question, thread=thread, on_step=on_step, max_tokens=max_tokens)

    def ask(
        self, question: str, *, thread: str | None = None, on_step: OnStep = None, max_tokens: int | None = None
    ) -> Answer:
        return self._loop.run(self.aask(question, thread=thread, on_step=on_step, max_tokens=max_tokens))

    async def aquery(
        self, sql: str, offset: int = 0, limit: int = 1000, *, row: int | None = None, outcome: Outcome | None = None
    ) -> Answer:
        """Run one SELECT over the collection's tables.

        `offset` and `limit` choose a page of the table's rows and of the quotes. With `row`, the place of a row in
        the whole table, the items are the records behind that row, and the page is one of those. With `outcome`, they
        are a page of the records that the coverage counts under that name.
        """
        return await asking.query(self.resources, sql, offset, limit, row=row, outcome=outcome)

    def query(
        self, sql: str, offset: int = 0, limit: int = 1000, *, row: int | None = None, outcome: Outcome | None = None
    ) -> Answer:
        return self._loop.run(self.aquery(sql, offset, limit, row=row, outcome=outcome))

    async def aend_thread(self, thread: str) -> None:
        """Forget what a thread has kept."""
        await self.resources.thread(thread).end()

    def end_thread(self, thread: str) -> None:
        self._loop.run(self.aend_thread(thread))

    async def aadd_column(
        self, name: str, ask: str, *, type: str | None = None, choices: Sequence[str] = (), kind: str | None = None,
        on_step: OnStep = None,
    ) -> ColumnCells:  # fmt: skip
        """Put a question to every record of a kind, and keep the answers as a column. Called again, it goes on."""
        return await reviewing.add_column(
            self.resources, name, ask, type=type, choices=choices, kind=kind, on_step=on_step
        )

    def add_column(
        self, name: str, ask: str, *, type: str | None = None, choices: Sequence[str] = (), kind: str | None = None,
        on_step: OnStep = None,
    ) -> ColumnCells:  # fmt: skip
        return self._loop.run(self.aadd_column(name, ask, type=type, choices=choices, kind=kind, on_step=on_step))

    async def acolumns(self) -> list[ColumnSummary]:
        """The columns that are read from the text."""
        return await reviewing.columns(self.resources)

    def columns(self) -> list[ColumnSummary]:
        return self._loop.run(self.acolumns())

    async def acolumn(self, name: str, *, on_step: OnStep = None) -> ColumnCells:
        """A column's cells with their quotes, the unsure first. Those that are missing or stale are read now."""
        return await reviewing.column(self.resources, name, on_step=on_step)

    def column(self, name: str, *, on_step: OnStep = None) -> ColumnCells:
        return self._loop.run(self.acolumn(name, on_step=on_step))

    async def aremove_column(self, name: str) -> None:
        await reviewing.remove_column(self.resources, name)

    def remove_column(self, name: str) -> None:
        self._loop.run(self.aremove_column(name))

    async def aset_cell(self, name: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        """Correct a column for one record, given by its name or id. None says that the record does not say."""
        await reviewing.set_cell(self.resources, name, record, value, clear=clear)

    def set_cell(self, name: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        self._loop.run(self.aset_cell(name, record, value, clear=clear))

    async def acorrect(self, sql: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        """The same for the one `holds` or `read` of a query, such as an answer's."""
        await reviewing.correct(self.resources, sql, record, value, clear=clear)

    def correct(self, sql: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        self._loop.run(self.acorrect(sql, record, value, clear=clear))

    async def aclose(self) -> None:
        await self.resources.close()

    def close(self) -> None:
        self._loop.run(self.aclose())
        self._loop.close()

    async def astream(self, question: str, *, thread: str | None = None) -> AsyncIterator[Step | Answer]:
        """The steps as they end, and last the answer."""
        queue: asyncio.Queue[Step | None] = asyncio.Queue()
        task = asyncio.create_task(self.aask(question, thread=thread, on_step=queue.put_nowait))
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while step := await queue.get():
                yield step
            yield await task
        finally:
            task.cancel()

    def as_tools(self, *, max_tokens: int = 1000, prefix: str = "", about: str = "") -> "list[BaseTool]":
        """The LangChain tools ask, search, catalog, query and open. Each returns at most `max_tokens` of cited text.

        `prefix` goes before their names, and `about` into their descriptions.
        """
        return self._loop.run(self.aas_tools(max_tokens=max_tokens, prefix=prefix, about=about))

    async def aas_tools(self, *, max_tokens: int = 1000, prefix: str = "", about: str = "") -> "list[BaseTool]":
        from tallyhop.interfaces.langchain import tools_of

        return await tools_of(self.resources, max_tokens, prefix, about)

    def as_retriever(self, mode: Mode = "hybrid", k: int = 5) -> "BaseRetriever":
        """A LangChain retriever."""
        from tallyhop.interfaces.langchain import TallyhopRetriever

        return TallyhopRetriever(resources=self.resources, mode=mode, k=k)

    def as_graph(self, *, max_tokens: int = 1000) -> "CompiledStateGraph[Any, Any, Any, Any]":
        """A LangGraph subgraph that answers the last human message in `messages`, and adds its reply."""
        from tallyhop.interfaces.subgraph import graph_of

        return graph_of(self.resources, max_tokens)

    def as_llamaindex_retriever(self, mode: Mode = "hybrid", k: int = 5) -> "LlamaIndexRetriever":
        """A LlamaIndex retriever."""
        from tallyhop.interfaces.llamaindex import TallyhopRetriever

        return TallyhopRetriever(self.resources, mode, k)

    def as_query_engine(self) -> "BaseQueryEngine":
        """A LlamaIndex query engine, whose source nodes are the citations."""
        from tallyhop.interfaces.llamaindex import TallyhopQueryEngine

        return TallyhopQueryEngine(self.resources)

    def as_app(self, **options: Any) -> "FastAPI":
        """The HTTP API and the page, as an ASGI application. docs/serving.md lists the options."""
        from tallyhop.interfaces.extras import needing

        with needing("serve"):
            from tallyhop.interfaces.http.app import app_of

        return app_of(self, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()
        self._loop.close()
