"""What a collection keeps open between calls: its store, its models and its catalogs."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from tallyhop.catalog.survey import current_catalog
from tallyhop.core.answer import Step
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, Outdated
from tallyhop.core.filters import EVERYTHING, FILE, ID, Equals, Filter, all_of, any_of
from tallyhop.core.loops import BackgroundLoop, PerLoop
from tallyhop.core.progress import Progress, silent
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
    from tallyhop.planning.run import AskRun

_T = TypeVar("_T")
_REREADS = 4


class Resources:
    """Each is opened when a call first needs it."""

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
        if "speech_model" in settings:  # the readers take no settings, so the argument would be ignored
            raise InputError("speech_model is not an argument. Set TALLYHOP_SPEECH_MODEL, or put it in tallyhop.toml.")
        names = {key: value for key, value in (("model", model), ("embedder", embedder)) if isinstance(value, str)}
        self._settings = Settings.load(settings | names)
        self._named_store = self._settings.store if store is None else store
        self._embeddings = None if isinstance(embedder, str) else embedder
        self._where = [where] if isinstance(where, str) else list(where or ())
        for condition in self._where:
            split_condition(condition)
        self.progress = progress
        self._checkpointer, self._callbacks = checkpointer, list(callbacks)
        self._loop = BackgroundLoop()
        self._opened: Store | None = None
        self._encoders: encoders.Encoders | None = None
        self._catalogs: dict[Filter, Catalog] = {}
        self._surveying = PerLoop(asyncio.Lock)
        self._derived: tuple[Catalog | None, dict[object, Any]] = (None, {})
        self._retrievers: list[Adapter] = []
        if retrievers:
            from tallyhop.agent.retrievers import adapters_of

            self._retrievers = adapters_of(retrievers)
        if checkpointer is not None:
            from tallyhop.graphs.conversation import check_checkpointer

            check_checkpointer(checkpointer)
        self._chat = None
        if (chosen := self._settings.model if model is None else model) not in (None, "none"):
            from tallyhop.models.chat import open_chat
            from tallyhop.prompts import load_prompts

            assert chosen is not None
            self._prompts = load_prompts(self._settings.prompts)
            self._chat = open_chat(chosen, self._settings, progress)
        if self._settings.strategy == "token" and not (self._chat and isinstance(self._chat.backend, Mixable)):
            raise InputError(
                "--strategy token needs the probabilities of each next token, and only a model in this process "
                "gives them. Add --model local, or --model local:FILE.gguf."
            )
        self._vision = None
        if self._settings.vision_model:
            from tallyhop.models.vision import Vision

            self._vision = Vision(self._settings, progress)

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self._settings

    @property
    def where(self) -> tuple[str, ...]:
        """The conditions of the scope."""
        return tuple(self._where)

    def _store(self, create: bool = False) -> Store:
        if self._opened is None:
            has_embedder = bool(self._embeddings or self._settings.embedder)
            self._opened = open_store(self._named_store, self._settings, create, has_embedder=has_embedder)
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

    async def _catalog(self, view: View, whole: Catalog | None = None) -> Catalog:
        if (known := self._catalogs.get(view.scope)) and known.revision == view.revision:
            return known
        async with self._surveying.get():  # questions that arrive together after a change share one survey
            known = self._catalogs.get(view.scope)
            if known is None or known.revision != view.revision:
                known = await current_catalog(self._store(), view, whole)
                if not view.warnings:
                    self._catalogs[view.scope] = known
            return known

    @asynccontextmanager
    async def _view(self) -> AsyncIterator[tuple[View, Catalog]]:
        """The store at this moment, seen only through the scope."""
        scope: Filter = EVERYTHING
        whole = None
        if self._where:
            async with self._store().view() as everything:
                whole = await self._catalog(everything)
                scope = await _with_parts(parse_where(self._where, whole), everything, whole)
        async with self._store().view(scope) as view:
            yield view, await self._catalog(view, whole)

    async def _read(self, work: Callable[[View, Catalog], Awaitable[_T]]) -> _T:
        async def read() -> _T:
            async with self._view() as (view, catalog):
                return await work(view, catalog)

        return await fresh(read)

    @asynccontextmanager
    async def _run(
        self, on_step: Callable[[Step], None] | None = None, max_tokens: int | None = None
    ) -> "AsyncIterator[AskRun]":
        from tallyhop.agent.retrievers import attach
        from tallyhop.models.budget import Budget
        from tallyhop.models.caller import Caller
        from tallyhop.planning.run import AskRun

        async with self._view() as (view, catalog):
            models = await self._models()
            await vectors.check_embedder(self._store(), models.embedder.name)
            if self._derived[0] is not catalog:
                self._derived = (catalog, {})
            settings = self._settings
            if max_tokens is not None:
                settings = settings.model_copy(update={"max_tokens": min(max_tokens, settings.max_tokens)})
            budget = Budget(settings, self._chat.backend.context_tokens) if self._chat else Budget(settings)
            on_step = on_step or (lambda step: None)
            run = AskRun(self._store(), view, catalog, models, settings, budget, self.progress, on_step)
            run.derived = self._derived[1]
            if self._chat:
                run.caller = Caller(self._chat, self._prompts, budget, run.warn)
            if self._retrievers:
                attach(run, self._retrievers)
            yield run

    def _identity(self) -> str:
        """Tells this store, tenant and scope from any other that shares a host's checkpointer."""
        if (folder := folder_of(self._named_store)) is not None:
            return digest_of(str(folder), *sorted(self._where))
        from tallyhop.store.weaviate.address import address_of

        address = address_of(self._named_store, self._settings)  # without its host: any node of a cluster will do
        return digest_of(address.name, address.settings.weaviate_tenant or "", *sorted(self._where))

    def _thread(self, name: str) -> "Thread":
        from tallyhop.graphs.conversation import Thread
        from tallyhop.graphs.conversation_store import StoreSaver

        if self._checkpointer is not None:
            return Thread(self._checkpointer, self._identity(), name)
        return Thread(StoreSaver(self._store()), digest_of(*sorted(self._where)), name)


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
