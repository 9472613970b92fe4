"""The one object behind every interface."""

import asyncio
import warnings
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, get_args

from tallyhop.collection import sources as stored
from tallyhop.collection.copying import copy_store
from tallyhop.collection.resources import fresh
from tallyhop.collection.reviewing import Reviewing
from tallyhop.core.answer import Answer, Evidence, Excerpt, IngestReport, Outcome, SourceSummary, Step
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.errors import InputError
from tallyhop.core.settings import LONGEST_QUESTION
from tallyhop.store.protocol import Mode

if TYPE_CHECKING:
    from fastapi import FastAPI
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool
    from langgraph.graph.state import CompiledStateGraph
    from llama_index.core.base.base_query_engine import BaseQueryEngine
    from llama_index.core.base.base_retriever import BaseRetriever as LlamaIndexRetriever

    from tallyhop.graphs.conversation import Kept
    from tallyhop.query.output import Output

_OnStep = Callable[[Step], None] | None


class Collection(Reviewing):
    """Documents in a store, and the means to ask them.

    `store` is a folder, a `weaviate://` address or an open Weaviate client. `model` and `embedder` are names or
    LangChain objects. `where` fixes a scope, as `FIELD OP VALUE` conditions that no question can leave.
    `retrievers` are named searches of your own, `checkpointer` keeps threads, and `callbacks` trace runs. Any other
    keyword is a setting. Each method that reads or writes has an async twin whose name starts with `a`.
    """

    async def acatalog(self) -> CatalogSummary:
        """The kinds of record that were found, with their keys, fields and references."""
        from tallyhop.catalog.summary import summary_of

        async def read() -> CatalogSummary:
            async with self._view() as (_, catalog):
                return summary_of(catalog)

        return await fresh(read)

    async def aschema(self) -> str:
        """The schema in YAML: the entries that were given, with the catalog's guesses beside them as comments."""
        from tallyhop.catalog.summary import schema_file

        async def read() -> str:
            async with self._view() as (_, catalog):
                return schema_file(catalog)

        return await fresh(read)

    async def asources(self) -> list[SourceSummary]:
        """The files in scope."""
        return await self._read(stored.summaries)

    async def aexcerpt(self, source: str, start: int, end: int, around: int = 1500) -> Excerpt:
        """The text that a citation points at, with up to `around` characters of the scope on each side."""
        return await self._read(
            lambda view, catalog: stored.excerpt(self._store(), view, catalog, source, start, end, around)
        )

    async def afingerprint(self) -> str:
        """A digest of the sources in scope. It changes when one is added, edited or removed, or the schema or a cell
        is.
        """
        return await self._read(lambda view, catalog: stored.fingerprint(view, catalog, self._store()))

    async def acopy_to(self, target: "Collection") -> IngestReport:
        """Copy every source into another store, with its vectors, so that nothing is embedded again."""
        self._unscoped("A copy takes whole sources")
        source = self._store()
        return await fresh(lambda: copy_store(source, target._store(create=True), self.progress))

    async def asearch(self, query: str, mode: Mode = "hybrid", k: int = 5) -> list[Evidence]:
        """The `k` best passages. If vectors cannot be had, it uses keywords and gives a Python warning."""
        return await self._search(query, mode, k, ())

    async def _search(self, query: str, mode: Mode, k: int, conditions: Sequence[str]) -> list[Evidence]:
        from tallyhop.answering.citing import evidence_of, show_ids
        from tallyhop.tools.passages import search

        if mode not in get_args(Mode) or not 0 < k <= 1000:
            raise InputError("A search takes the mode vector, keyword or hybrid, and a k from 1 to 1,000.")

        async def read() -> list[Evidence]:
            async with self._run() as run:
                _, hits = await search(run, _checked(query), mode, k, conditions)
                for warning in (*run.notices, *run.view.warnings):
                    warnings.warn(warning, stacklevel=2)
                found = [evidence_of(hit, run.catalog) for hit in hits]
                await show_ids(run, found)
                return found

        return await fresh(read)

    async def aask(
        self, question: str, *, thread: str | None = None, on_step: _OnStep = None, max_tokens: int | None = None
    ) -> Answer:
        """Answer a question.

        In a `thread`, which is any name, a question can follow up the answer before it. `on_step` is told of each
        step as it ends. `max_tokens` lowers this question's budget.
        """
        from tallyhop.graphs.ask import run_graph

        asked = _checked(question)
        if thread is not None:
            return await self._thread(thread).ask(lambda kept: self._follow_up(asked, kept, on_step, max_tokens))

        async def read() -> Answer:
            async with self._run(on_step, max_tokens) as run:
                return await run_graph(run, asked, self._callbacks)

        return await fresh(read)

    async def aquery(
        self, sql: str, offset: int = 0, limit: int = 1000, *, row: int | None = None, outcome: Outcome | None = None
    ) -> Answer:
        """Run one SELECT over the collection's tables.

        `offset` and `limit` choose a page of the table's rows and of the quotes. With `row`, the place of a row in
        the whole table, the items are the records behind that row, and the page is one of those. With `outcome`, they
        are a page of the records that the coverage counts under that name.
        """
        return (await self._query(sql, offset, limit, row, outcome))[0]

    async def _query(
        self, sql: str, offset: int, limit: int, row: int | None, outcome: Outcome | None = None
    ) -> "tuple[Answer, Output]":
        from tallyhop.answering.composing import answer_query
        from tallyhop.answering.deriving import Page

        page = Page(offset, limit, row, outcome)

        async def read() -> "tuple[Answer, Output]":
            async with self._run() as run:
                return await answer_query(run, sql, page)

        return await fresh(read)

    async def _follow_up(
        self, question: str, kept: "Kept | None", on_step: _OnStep = None, max_tokens: int | None = None
    ) -> "tuple[Answer, Kept | None]":
        from tallyhop.graphs.conversation import follow_up

        async def read() -> "tuple[Answer, Kept | None]":
            async with self._run(on_step, max_tokens) as run:
                return await follow_up(run, _checked(question), kept, self._callbacks)

        return await fresh(read)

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

    async def aend_thread(self, thread: str) -> None:
        """Forget what a thread has kept."""
        await self._thread(thread).end()

    async def aclose(self) -> None:
        if self._opened is not None:
            store, self._opened = self._opened, None
            await store.close()

    def copy_to(self, target: "Collection") -> IngestReport:
        try:
            return self._loop.run(self.acopy_to(target))
        finally:
            self._loop.run(target.aclose())  # its connection was made on this collection's loop

    def catalog(self) -> CatalogSummary:
        return self._loop.run(self.acatalog())

    def schema(self) -> str:
        return self._loop.run(self.aschema())

    def sources(self) -> list[SourceSummary]:
        return self._loop.run(self.asources())

    def excerpt(self, source: str, start: int, end: int, around: int = 1500) -> Excerpt:
        return self._loop.run(self.aexcerpt(source, start, end, around))

    def fingerprint(self) -> str:
        return self._loop.run(self.afingerprint())

    def search(self, query: str, mode: Mode = "hybrid", k: int = 5) -> list[Evidence]:
        return self._loop.run(self.asearch(query, mode, k))

    def ask(
        self, question: str, *, thread: str | None = None, on_step: _OnStep = None, max_tokens: int | None = None
    ) -> Answer:
        return self._loop.run(self.aask(question, thread=thread, on_step=on_step, max_tokens=max_tokens))

    def query(
        self, sql: str, offset: int = 0, limit: int = 1000, *, row: int | None = None, outcome: Outcome | None = None
    ) -> Answer:
        return self._loop.run(self.aquery(sql, offset, limit, row=row, outcome=outcome))

    def end_thread(self, thread: str) -> None:
        self._loop.run(self.aend_thread(thread))

    def close(self) -> None:
        self._loop.run(self.aclose())
        self._loop.close()

    def as_tools(self, *, max_tokens: int = 1000, prefix: str = "", about: str = "") -> "list[BaseTool]":
        """The LangChain tools ask, search, catalog, query and open. Each returns at most `max_tokens` of cited text.

        `prefix` goes before their names, and `about` into their descriptions.
        """
        return self._loop.run(self.aas_tools(max_tokens=max_tokens, prefix=prefix, about=about))

    async def aas_tools(self, *, max_tokens: int = 1000, prefix: str = "", about: str = "") -> "list[BaseTool]":
        from tallyhop.interfaces.langchain import tools_of

        return await tools_of(self, max_tokens, prefix, about)

    def as_retriever(self, mode: Mode = "hybrid", k: int = 5) -> "BaseRetriever":
        """A LangChain retriever."""
        from tallyhop.interfaces.langchain import TallyhopRetriever

        return TallyhopRetriever(collection=self, mode=mode, k=k)

    def as_graph(self, *, max_tokens: int = 1000) -> "CompiledStateGraph[Any, Any, Any, Any]":
        """A LangGraph subgraph that answers the last human message in `messages`, and adds its reply."""
        from tallyhop.interfaces.subgraph import graph_of

        return graph_of(self, max_tokens)

    def as_llamaindex_retriever(self, mode: Mode = "hybrid", k: int = 5) -> "LlamaIndexRetriever":
        """A LlamaIndex retriever."""
        from tallyhop.interfaces.llamaindex import TallyhopRetriever

        return TallyhopRetriever(self, mode, k)

    def as_query_engine(self) -> "BaseQueryEngine":
        """A LlamaIndex query engine, whose source nodes are the citations."""
        from tallyhop.interfaces.llamaindex import TallyhopQueryEngine

        return TallyhopQueryEngine(self)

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


def _checked(question: object) -> str:
    if not isinstance(question, str) or not any(map(str.isalnum, question)):
        raise InputError("The question has no words. Type a question.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(
            f"The question has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}. Shorten it."
        )
    return question.encode("utf-8", "replace").decode().replace("\0", " ")
