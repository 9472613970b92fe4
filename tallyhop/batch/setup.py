"""The models and settings that a saved answer was made with."""

from pydantic import BaseModel

from tallyhop.collection.resources import Resources
from tallyhop.core.data import digest_of
from tallyhop.core.version import VERSION
from tallyhop.ingest.vectors import check_embedder
from tallyhop.models.requests import SMALL_CONTEXT

_SHAPING = ("strategy", "vectors", "context_tokens", "max_tokens", "max_steps", "max_seconds", "instructions", "today")


class Setup(BaseModel):
    """All that shapes an answer, but for the question and the documents. It holds no address and no key."""

    version: str
    models: dict[str, str]
    settings: dict[str, str]

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump_json())


def has_remote_model(resources: Resources) -> bool:
    return resources.chat is not None and not resources.chat.backend.is_small


async def setup_of(resources: Resources) -> Setup:
    """Raises if the store and the embedder disagree, so that this shows before any work."""
    settings, chat = resources.settings, resources.chat
    embedder = (await resources.models()).embedder.name
    await check_embedder(resources.store(), embedder)
    shaping = {name: str(value) for name in _SHAPING if (value := getattr(settings, name)) not in ("", None)}
    shaping.setdefault("context_tokens", str(chat.backend.context_tokens if chat else SMALL_CONTEXT))
    if resources.where:
        shaping["where"] = " and ".join(resources.where)
    if resources.retrievers:
        shaping["retrievers"] = ", ".join(adapter.name for adapter in resources.retrievers)
    if chat:
        shaping["prompts"] = digest_of(repr(resources.prompts))[:12]
    if chat and settings.base_url:
        shaping["server"] = digest_of(settings.base_url)[:12]
    models = {
        "chat model": chat.backend.name.partition(" at ")[0] if chat else "none",
        "embedder": embedder,
        "reranker": settings.reranker,
        "judge": settings.judge,
        "reader": settings.reader,
    }
    return Setup(version=VERSION, models=models, settings=shaping)
