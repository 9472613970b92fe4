"""What a collection keeps open between calls: its store, its models and its catalogs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tallyhop.catalog.survey import current_catalog
from tallyhop.core.answer import Step
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, Outdated
from tallyhop.core.filters import EVERYTHING, FILE, ID, Equals, Filter, all_of, any_of
from tallyhop.core.loops import BackgroundLoop, PerLoop
from tallyhop.core.progress import Progress
from tallyhop.core.settings import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, Settings
from tallyhop.core.where import parse_where, split_condition
from tallyhop.ingest import vectors
from tallyhop.models import encoders
from tallyhop.models.mixture import Mixable
from tallyhop.store.opening import folder_of, open_store
from tallyhop.store.protocol import Store, View

if TYPE_CHECKING:
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langgraph.checkpoint.base import BaseCheckpointSaver

    from tallyhop.agent.retrievers import Adapter
    from tallyhop.graphs.conversation import Thread
    from tallyhop.run import Run

_T = TypeVar("_T")
_REREADS = 4


class Resources:
    """Each is opened when a call first needs it."""

    def __init__(
        self,
        store: object | None,
        model: "str | BaseChatModel | None",
        embedder: "str | Embeddings | None",
        *,
        where: str | Sequence[str] | None,
        retrievers: Mapping[str, object] | None,
        checkpointer: "BaseCheckpointSaver[Any] | None",
        callbacks: "Sequence[BaseCallbackHandler]",
        progress: Progress,
        settings: dict[str, Any],
    ) -> None:
        if "speech_model" in settings:  # the readers take no settings, so the argument would be ignored
            raise InputError("speech_model is not an argument. Set TALLYHOP_SPEECH_MODEL, or put it in tallyhop.toml.")
        names = {key: value for key, value in (("model", model), ("embedder", embedder)) if isinstance(value, str)}
        self.settings = Settings.load(settings | names)
        self._named_store = self.settings.store if store is None else store
        self._embeddings = None if isinstance(embedder, str) else embedder
        self.where = (where,) if isinstance(where, str) else tuple(where or ())
        for condition in self.where:
            split_condition(condition)
        self.progress = progress
        self._checkpointer, self.callbacks = checkpointer, list(callbacks)
        self.loop = BackgroundLoop()
        self._opened: Store | None = None
        self._encoders: encoders.Encoders | None = None
        self._catalogs: dict[Filter, Catalog] = {}
        self._surveying = PerLoop(asyncio.Lock)
        self._derived: tuple[Catalog | None, dict[object, Any]] = (None, {})
        self.retrievers: list[Adapter] = []
        if retrievers:
            from tallyhop.agent.retrievers import adapters_of

            self.retrievers = adapters_of(retrievers)
        if checkpointer is not None:
            from tallyhop.graphs.conversation import check_checkpointer

            check_checkpointer(checkpointer)
        self.chat = None
        if (chosen := self.settings.model if model is None else model) not in (None, "none"):
            from tallyhop.models.chat import open_chat
            from tallyhop.prompts import load_prompts

            assert chosen is not None
            self.prompts = load_prompts(self.settings.prompts)
            self.chat = open_chat(chosen, self.settings, progress)
        if self.settings.strategy == "token" and not (self.chat and isinstance(self.chat.backend, Mixable)):
            raise InputError(
                "--strategy token needs the probabilities of each next token, and only a model in this process "
                "gives them. Add --model local, or --model local:FILE.gguf."
            )
        self.vision = None
        if self.settings.vision_model:
            from tallyhop.models.vision import Vision

            self.vision = Vision(self.settings, progress)

    def store(self, create: bool = False) -> Store:
        if self._opened is None:
            has_embedder = bool(self._embeddings or self.settings.embedder)
            self._opened = open_store(self._named_store, self.settings, create, has_embedder=has_embedder)
        return self._opened

    @property
    def folder(self) -> Path | None:
        """That of an embedded store."""
        return folder_of(self._named_store)

    async def close(self) -> None:
        if self._opened is not None:
            store, self._opened = self._opened, None
            await store.close()

    def check_unscoped(self, reason: str) -> None:
        if self.where:
            raise InputError(f"{reason}, so it cannot have a scope. Leave out `where`.")

    async def models(self) -> encoders.Encoders:
        """With no embedder named, a store keeps the one that it has."""
        if self._encoders is None:
            settings, embedder = self.settings, self._embeddings
            name = settings.embedder or await vectors.stored_embedder(self.store()) or DEFAULT_EMBEDDER
            self._encoders = encoders.Encoders(
                encoders.LangChainEmbedder(embedder)
                if embedder
                else encoders.OnnxEmbedder(MULTILINGUAL_EMBEDDER if name == "multilingual" else name),
                encoders.Reranker(settings.reranker),
                encoders.Judge(settings.judge),
                encoders.Reader(settings.reader),
            )
        return self._encoders

    async def catalog_of(self, view: View, whole: Catalog | None = None) -> Catalog:
        if (known := self._catalogs.get(view.scope)) and known.revision == view.revision:
            return known
        async with self._surveying.get():  # questions that arrive together after a change share one survey
            known = self._catalogs.get(view.scope)
            if known is None or known.revision != view.revision:
                known = await current_catalog(self.store(), view, whole)
                if not view.warnings:
                    self._catalogs[view.scope] = known
            return known

    @asynccontextmanager
    async def view(self) -> AsyncIterator[tuple[View, Catalog]]:
        """The store at this moment, seen only through the scope."""
        scope: Filter = EVERYTHING
        whole = None
        if self.where:
            async with self.store().view() as everything:
                whole = await self.catalog_of(everything)
                scope = await _with_parts(parse_where(self.where, whole), everything, whole)
        async with self.store().view(scope) as view:
            yield view, await self.catalog_of(view, whole)

    async def catalog(self) -> Catalog:
        async def read() -> Catalog:
            async with self.view() as (_, catalog):
                return catalog

        return await fresh(read)

    async def running(
        self,
        work: "Callable[[Run], Awaitable[_T]]",
        on_step: Callable[[Step], None] | None = None,
        max_tokens: int | None = None,
    ) -> _T:
        async def read() -> _T:
            async with self.run(on_step, max_tokens) as run:
                return await work(run)

        return await fresh(read)

    async def read(self, work: Callable[[View, Catalog], Awaitable[_T]]) -> _T:
        async def read() -> _T:
            async with self.view() as (view, catalog):
                return await work(view, catalog)

        return await fresh(read)

    @asynccontextmanager
    async def run(
        self, on_step: Callable[[Step], None] | None = None, max_tokens: int | None = None
    ) -> "AsyncIterator[Run]":
        from tallyhop.agent.retrievers import attach
        from tallyhop.models.caller import Caller

        async with self.view() as (view, catalog):
            settings = self.settings
            if max_tokens is not None:
                settings = settings.model_copy(update={"max_tokens": min(max_tokens, settings.max_tokens)})
            run = await self.run_over(view, catalog, settings)
            await vectors.check_embedder(self.store(), run.corpus.encoders.embedder.name)
            run.on_step = on_step or run.on_step
            if self.chat:
                run.caller = Caller(self.chat, self.prompts, run.budget, run.warn)
            if self.retrievers:
                attach(run, self.retrievers)
            yield run

    async def run_over(self, view: View, catalog: Catalog, settings: Settings) -> "Run":
        """With no chat model."""
        from tallyhop.models.budget import Budget
        from tallyhop.run import Run
        from tallyhop.search.corpus import Corpus
        from tallyhop.search.searcher import Searcher

        store, encoders = self.store(), await self.models()
        if self._derived[0] is not catalog:
            self._derived = (catalog, {})
        searcher = Searcher(
            store, view, catalog, encoders, settings.vectors, lambda text: run.warn(text), self.progress
        )
        corpus = Corpus(view, catalog, encoders, searcher, self._derived[1])
        budget = Budget(settings, self.chat.backend.context_tokens) if self.chat else Budget(settings)
        run: Run = Run(corpus, store, settings, budget, self.progress, lambda step: None)
        return run

    def identity(self) -> str:
        """Tells this store, tenant and scope from any other that shares a host's checkpointer."""
        if self.folder is not None:
            return digest_of(str(self.folder), *sorted(self.where))
        from tallyhop.store.weaviate.address import address_of

        address = address_of(self._named_store, self.settings)  # without its host: any node of a cluster will do
        return digest_of(address.name, address.settings.weaviate_tenant or "", *sorted(self.where))

    def thread(self, name: str) -> "Thread":
        from tallyhop.graphs.conversation import Thread
        from tallyhop.graphs.conversation_store import StoreSaver

        if self._checkpointer is not None:
            return Thread(self._checkpointer, self.identity(), name)
        return Thread(StoreSaver(self.store()), digest_of(*sorted(self.where)), name)


class Owner(Protocol):
    """The public `Collection`, as the layers below it see it."""

    @property
    def resources(self) -> Resources: ...


async def _with_parts(scope: Filter, view: View, catalog: Catalog) -> Filter:
    """A file that is counted whole brings its parts into a scope, since they have its text."""
    if not catalog.counted_whole:
        return scope
    passing = view.records(all_of(scope, Equals(ID, tuple(catalog.counted_whole))))
    return any_of(scope, Equals(FILE, tuple([record.source_id async for record in passing])))


async def fresh(read: Callable[[], Awaitable[_T]]) -> _T:
    """Read again if an ingest deleted the versions that were being read."""
    for _ in range(_REREADS):
        with suppress(Outdated):
            return await read()
    return await read()
