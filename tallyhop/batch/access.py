"""What batches, evaluations and reports need of a collection beyond its public methods."""

import threading
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from tallyhop.collection import Collection
from tallyhop.core.answer import Answer
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import digest_of
from tallyhop.ingest.vectors import check_embedder
from tallyhop.models.requests import SMALL_CONTEXT
from tallyhop.store.protocol import View

if TYPE_CHECKING:
    from tallyhop.query.output import Output
    from tallyhop.run import Run

_T = TypeVar("_T")
_UNWIND_SECONDS = 30
_SHAPING = ("strategy", "vectors", "context_tokens", "max_tokens", "max_steps", "max_seconds", "instructions", "today")


class Setup(BaseModel):
    """All that shapes an answer, but for the question and the documents. It holds no address and no key."""

    version: str
    models: dict[str, str]
    settings: dict[str, str]

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump_json())


def wait(collection: Collection, work: Coroutine[Any, Any, _T]) -> _T:
    """Run async work for a sync caller, on the loop that the collection's connections belong to."""
    ended = threading.Event()

    async def watched() -> _T:
        try:
            return await work
        finally:
            ended.set()

    try:
        return collection._loop.run(watched())
    except KeyboardInterrupt:
        ended.wait(_UNWIND_SECONDS)  # the work was cancelled, and must put its files away before the loop closes
        raise


def view_of(collection: Collection) -> AbstractAsyncContextManager[tuple[View, Catalog]]:
    return collection._view()


def run_of(collection: Collection) -> "AbstractAsyncContextManager[Run]":
    return collection._run()


async def table_of(collection: Collection, sql: str) -> "tuple[Answer, Output]":
    """A query's answer with no quotes, and every row."""
    return await collection._query(sql, 0, 0, None)


def has_remote_model(collection: Collection) -> bool:
    return collection._chat is not None and not collection._chat.backend.is_small


async def setup_of(collection: Collection) -> Setup:
    """Raises if the store and the embedder disagree, so that this shows before any work."""
    settings, chat = collection.settings, collection._chat
    embedder = (await collection._models()).embedder.name
    await check_embedder(collection._store(), embedder)
    shaping = {name: str(value) for name in _SHAPING if (value := getattr(settings, name)) not in ("", None)}
    shaping.setdefault("context_tokens", str(chat.backend.context_tokens if chat else SMALL_CONTEXT))
    if collection.where:
        shaping["where"] = " and ".join(collection.where)
    if collection._retrievers:
        shaping["retrievers"] = ", ".join(adapter.name for adapter in collection._retrievers)
    if chat:
        shaping["prompts"] = digest_of(repr(collection._prompts))[:12]
    if chat and settings.base_url:
        shaping["server"] = digest_of(settings.base_url)[:12]
    models = {
        "chat model": chat.backend.name.partition(" at ")[0] if chat else "none",
        "embedder": embedder,
        "reranker": settings.reranker,
        "judge": settings.judge,
        "reader": settings.reader,
    }
    return Setup(version=import_module("tallyhop").__version__, models=models, settings=shaping)
