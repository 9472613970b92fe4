"""The one object behind every interface."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from tallyhop.core.answer import Answer, Evidence, IngestReport, Step
from tallyhop.core.catalog import Catalog, CatalogSummary
from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, ModelError
from tallyhop.core.filters import EVERYTHING, FILE, Filter
from tallyhop.core.loops import BackgroundLoop
from tallyhop.core.progress import Progress, silent
from tallyhop.core.settings import DEFAULT_EMBEDDER, LONGEST_QUESTION, MULTILINGUAL_EMBEDDER, Settings
from tallyhop.core.where import parse_where, split_condition
from tallyhop.ingest import roots, vectors
from tallyhop.ingest.copying import copy_store
from tallyhop.ingest.survey import current_catalog
from tallyhop.ingest.sync import Sync, stored_layout
from tallyhop.models import encoders
from tallyhop.store.opening import folder_of, open_store
from tallyhop.store.protocol import Outdated, Store, View

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

    from tallyhop.agent.grammar.vocabulary import Vocabulary
    from tallyhop.agent.run import Run

_T = TypeVar("_T")
_REREADS = 4
_Path = str | os.PathLike[str]


class Collection:
    """Documents in a store, and the means to ask them.

    `store` is a folder, a `weaviate://` address or an open Weaviate client. `model` and `embedder` are names or
    LangChain objects. `where` fixes a scope, as `FIELD OP VALUE` conditions that no question can leave. Any other
    keyword is a setting. Each method has an async twin whose name starts with `a`.
    """

    def __init__(
        self,
        store: "_Path | object | None" = None,
        model: "str | BaseChatModel | None" = None,
        embedder: "str | Embeddings | None" = None,
        where: str | Sequence[str] | None = None,
        *,
        progress: Progress = silent,
        **settings: Any,
    ) -> None:
        names = {key: value for key, value in (("model", model), ("embedder", embedder)) if isinstance(value, str)}
        self._settings = Settings.load(settings | names)
        self._named_store = self._settings.store if store is None else store
        self._embeddings = None if isinstance(embedder, str) else embedder
        self._where = [where] if isinstance(where, str) else list(where or ())
        for condition in self._where:
            split_condition(condition)
        self.progress = progress
        self._loop = BackgroundLoop()
        self._opened: Store | None = None
        self._encoders: encoders.Encoders | None = None
        self._catalogs: dict[Filter, Catalog] = {}
        self._vocabulary: Vocabulary | None = None
        self._chat = None
        if (chosen := self._settings.model if model is None else model) not in (None, "none"):
            from tallyhop.models.chat import open_chat
            from tallyhop.prompts import load_prompts

            assert chosen is not None
            self._prompts = load_prompts(self._settings.prompts)
            self._chat = open_chat(chosen, self._settings, progress)

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self._settings

    def _store(self, create: bool = False) -> Store:
        if self._opened is None:
            self._opened = open_store(
                self._named_store,
                self._settings,
                create,
                has_embedder=bool(self._embeddings or self._settings.embedder),
            )
        return self._opened

    async def _models(self) -> encoders.Encoders:
        """With no embedder named, a store keeps the one that it has."""
        if self._encoders is None:
            settings, embedder = self._settings, self._embeddings
            name = settings.embedder or await vectors.stored_embedder(self._store()) or DEFAULT_EMBEDDER
            self._encoders = encoders.Encoders(
                encoders.LangChainEmbedder(embedder)
                if embedder
                else encoders.OnnxEmbedder(MULTILINGUAL_EMBEDDER if name == "multilingual" else name),
                encoders.Reranker(settings.reranker),
                encoders.Judge(settings.judge),
                encoders.Reader(settings.reader),
            )
        return self._encoders

    async def _catalog(self, view: View) -> Catalog:
        known = self._catalogs.get(view.scope)
        if known is None or known.revision != view.revision:
            known = await current_catalog(self._store(), view)
            if not view.warnings:
                self._catalogs[view.scope] = known
        return known

    @asynccontextmanager
    async def _view(self) -> AsyncIterator[tuple[View, Catalog]]:
        """The store at this moment, seen only through the scope."""
        scope: Filter = EVERYTHING
        if self._where:
            async with self._store().view() as whole:
                scope = parse_where(self._where, await self._catalog(whole))
        async with self._store().view(scope) as view:
            yield view, await self._catalog(view)

    async def aingest(self, *paths: object, vectors_now: bool = True, reindex: bool = False) -> IngestReport:
        """Bring the store in step with files and folders, or add LangChain or LlamaIndex documents, or lists of either.

        With `vectors_now=False`, vectors are left to the first question that needs them. `reindex` makes them all
        again, as a change of embedder needs.
        """
        if not paths:
            raise InputError("There is nothing to ingest. Name at least one file or folder.")
        given = [each for one in paths for each in (one if isinstance(one, list | tuple | Iterator) else [one])]
        found = [roots.existing(each) for each in given if isinstance(each, str | os.PathLike)]
        store, embedder = self._store(create=True), (await self._models()).embedder
        async with store.writer() as writer:
            if reindex:
                await embedder.query("test")  # a mistyped name must fail before the old vectors go
                await writer.drop_vectors()
                await store.remember({vectors.EMBEDDER_NOTE: ""})
            await vectors.check_embedder(store, embedder.name)
            sync = Sync(writer, await stored_layout(store, self._settings), self.progress, folder_of(self._named_store))
            for path in found:
                await sync.path(path)
            if len(found) < len(given):
                await sync.documents([each for each in given if not isinstance(each, str | os.PathLike)])
        async with store.view() as view:
            catalog = await self._catalog(view)
            if self._settings.vectors and vectors_now:
                try:
                    await vectors.fill_vectors(store, view, embedder, self.progress)
                except ModelError as error:
                    sync.report.warnings.append(f"Vectors are missing, so searches use keywords. {error}")
        if (
            set(catalog.languages) - {"en"}
            and embedder.name == DEFAULT_EMBEDDER
            and (sync.report.added or sync.report.updated)
        ):
            sync.report.warnings.append(
                "Some files are not in English. To search across languages, "
                "ingest with --embedder multilingual --reindex."
            )
        return sync.report

    async def aremove(self, *sources: _Path) -> IngestReport:
        """Forget files or folders, named as citations show them or by their paths, with their cached readings."""
        async with self._store().writer() as writer:
            report = await Sync.forget(writer, [os.fspath(source) for source in sources])
        async with self._store().view() as view:
            await self._catalog(view)
        return report

    async def acatalog(self) -> CatalogSummary:
        """The kinds of record that were found, with their fields."""

        async def read() -> CatalogSummary:
            async with self._view() as (_, catalog):
                return catalog.summary()

        return await _fresh(read)

    async def afingerprint(self) -> str:
        """A digest of the sources in scope. It changes when one is added, edited or removed, and not otherwise."""

        async def read() -> str:
            async with self._view() as (view, _):
                records = await view.group(FILE, EVERYTHING)
                seen = (source for source in await view.sources() if source.id in records)
                return digest_of(*(f"{source.id} {source.digest} {records[source.id]}" for source in seen))

        return await _fresh(read)

    async def acopy_to(self, target: "Collection") -> IngestReport:
        """Copy every source into another store, with its vectors, so that nothing is embedded again."""
        if self._where:
            raise InputError("A copy takes whole sources, so it cannot have a scope. Leave out `where`.")
        source = self._store()
        return await _fresh(lambda: copy_store(source, target._store(create=True), self.progress))

    @asynccontextmanager
    async def _run(
        self, on_step: Callable[[Step], None] | None = None, max_tokens: int | None = None
    ) -> "AsyncIterator[Run]":
        from tallyhop.agent.budget import Budget
        from tallyhop.agent.caller import Caller
        from tallyhop.agent.grammar.vocabulary import Vocabulary
        from tallyhop.agent.run import Run

        async with self._view() as (view, catalog):
            models = await self._models()
            await vectors.check_embedder(self._store(), models.embedder.name)
            if self._vocabulary is None or self._vocabulary.catalog is not catalog:
                self._vocabulary = Vocabulary(catalog)
            settings = self._settings
            if max_tokens is not None:
                settings = settings.model_copy(update={"max_tokens": min(max_tokens, settings.max_tokens)})
            budget = Budget(settings)
            run = Run(
                self._store(),
                view,
                self._vocabulary,
                models,
                settings,
                budget,
                self.progress,
                on_step or (lambda step: None),
            )
            if self._chat:
                run.caller = Caller(self._chat, self._prompts, budget, run.warn)
            yield run

    async def asearch(
        self, query: str, mode: Literal["vector", "keyword", "hybrid"] = "hybrid", k: int = 5
    ) -> list[Evidence]:
        """The `k` best passages. If vectors cannot be had, it uses keywords and gives a Python warning."""
        from tallyhop.agent.citing import evidence_of

        if mode not in ("vector", "keyword", "hybrid") or not 0 < k <= 1000:
            raise InputError("A search takes the mode vector, keyword or hybrid, and a k from 1 to 1,000.")

        async def read() -> list[Evidence]:
            async with self._run() as run:
                _, hits = await run.searcher.search(_checked(query), mode, k)
                for warning in (*run.warnings, *run.view.warnings):
                    warnings.warn(warning, stacklevel=2)
                return [evidence_of(hit, run.catalog) for hit in hits]

        return await _fresh(read)

    async def aask(
        self, question: str, *, on_step: Callable[[Step], None] | None = None, max_tokens: int | None = None
    ) -> Answer:
        """Answer a question. `on_step` is told of each step as it ends. `max_tokens` lowers this question's budget."""
        from tallyhop.graphs.ask import run_graph

        asked = _checked(question)

        async def read() -> Answer:
            async with self._run(on_step, max_tokens) as run:
                return await run_graph(run, asked)

        return await _fresh(read)

    async def astream(self, question: str) -> AsyncIterator[Step | Answer]:
        """The steps as they end, and last the answer."""
        queue: asyncio.Queue[Step | None] = asyncio.Queue()
        task = asyncio.create_task(self.aask(question, on_step=queue.put_nowait))
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while step := await queue.get():
                yield step
            yield await task
        finally:
            task.cancel()

    async def aclose(self) -> None:
        if self._opened is not None:
            store, self._opened = self._opened, None
            await store.close()

    def ingest(self, *paths: object, vectors_now: bool = True, reindex: bool = False) -> IngestReport:
        return self._loop.run(self.aingest(*paths, vectors_now=vectors_now, reindex=reindex))

    def remove(self, *sources: _Path) -> IngestReport:
        return self._loop.run(self.aremove(*sources))

    def copy_to(self, target: "Collection") -> IngestReport:
        try:
            return self._loop.run(self.acopy_to(target))
        finally:
            self._loop.run(target.aclose())  # its connection was made on this collection's loop

    def catalog(self) -> CatalogSummary:
        return self._loop.run(self.acatalog())

    def search(self, query: str, mode: Literal["vector", "keyword", "hybrid"] = "hybrid", k: int = 5) -> list[Evidence]:
        return self._loop.run(self.asearch(query, mode, k))

    def fingerprint(self) -> str:
        return self._loop.run(self.afingerprint())

    def ask(
        self, question: str, *, on_step: Callable[[Step], None] | None = None, max_tokens: int | None = None
    ) -> Answer:
        return self._loop.run(self.aask(question, on_step=on_step, max_tokens=max_tokens))

    def close(self) -> None:
        self._loop.run(self.aclose())
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()
        self._loop.close()


async def _fresh(read: Callable[[], Awaitable[_T]]) -> _T:
    """Read again if an ingest deleted the versions that were being read."""
    for _ in range(_REREADS):
        with suppress(Outdated):
            return await read()
    return await read()


def _checked(question: object) -> str:
    if not isinstance(question, str) or not any(map(str.isalnum, question)):
        raise InputError("The question has no words. Type a question.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(
            f"The question has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}. Shorten it."
        )
    return question.encode("utf-8", "replace").decode().replace("\0", " ")
