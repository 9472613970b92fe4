"""Chat models behind one call, with the only layer of retries."""

import asyncio
import os
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from tallyhop.core.errors import InputError, install_hint
from tallyhop.core.loops import PerLoop
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.models.requests import SMALL_CONTEXT, UNKNOWN_CONTEXT, Backend, Reply, Request, Unanswered

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ATTEMPTS = 5
_LONGEST_WAIT = 60  # seconds; a server that asks for more is not worth waiting for inside a question
_backoff = wait_random_exponential(multiplier=0.5, max=20)


class Chat:
    def __init__(self, backend: Backend, concurrency: int) -> None:
        self.backend = backend
        self._slots = PerLoop(lambda: asyncio.Semaphore(concurrency))

    def turn(self) -> asyncio.Semaphore:
        """Held while the model works on one reply."""
        return self._slots.get()

    async def complete(self, request: Request, seconds_left: Callable[[], float]) -> Reply:
        def wait(state: RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            asked = error.retry_after if isinstance(error, Unanswered) else None
            return _backoff(state) if asked is None else asked

        def too_late(state: RetryCallState) -> bool:
            return state.upcoming_sleep > min(_LONGEST_WAIT, seconds_left())

        async with self.turn():
            retrying = AsyncRetrying(
                retry=retry_if_exception_type(Unanswered),
                wait=wait,
                stop=lambda state: stop_after_attempt(ATTEMPTS)(state) or too_late(state),
                reraise=True,
            )
            reply: Reply = await retrying(self.backend.send, request)
            return reply


def open_chat(model: "str | BaseChatModel", settings: Settings, progress: Progress) -> Chat:
    """The chat model that the user named. Nothing is loaded or sent until it is first asked."""
    if isinstance(model, str) and model.partition(":")[0] == "local":
        from tallyhop.models.local import LocalBackend

        return Chat(
            LocalBackend(model.partition(":")[2], settings.context_tokens or SMALL_CONTEXT, progress), concurrency=1
        )
    from tallyhop.models.langchain import LangChainBackend

    if not isinstance(model, str):
        label = getattr(model, "model_name", None) or getattr(model, "model", None) or ""
        backend = LangChainBackend(f"{type(model).__name__}:{label}", lambda: model, settings.request_seconds)
        return Chat(backend, settings.concurrency)
    provider, _, name = model.partition(":")
    if not name:
        raise InputError(f"The model {model!r} has no provider. Write provider:name, as in openai:{model}, or local.")
    make = _openai(name, settings) if provider == "openai" else _other(provider, name, settings)
    label = f"{model} at {settings.base_url}" if settings.base_url else model
    return Chat(
        LangChainBackend(label, make, settings.request_seconds, 0 if settings.base_url else None), settings.concurrency
    )


def _openai(name: str, settings: Settings) -> "Callable[[], BaseChatModel]":
    # OpenAI's key goes to OpenAI alone. Another server gets only the key that was set for Tallyhop.
    key = os.environ.get("TALLYHOP_API_KEY") or ("none" if settings.base_url else os.environ.get("OPENAI_API_KEY"))
    if not key:
        raise InputError("OpenAI needs a key. Set OPENAI_API_KEY, or give --base-url for another server.")

    def make() -> "BaseChatModel":
        import openai
        from langchain_openai import ChatOpenAI

        options: dict[str, Any] = {"base_url": settings.base_url} if settings.base_url else {}
        return ChatOpenAI(
            model=name, api_key=key, max_retries=0, timeout=settings.request_seconds,  # type: ignore[arg-type]
            http_async_client=openai.DefaultAsyncHttpxClient(), **options,
        )  # fmt: skip

    return make


def _other(provider: str, name: str, settings: Settings) -> "Callable[[], BaseChatModel]":
    extra = provider if provider in ("anthropic", "ollama") else "providers"
    options: dict[str, Any] = {"base_url": settings.base_url} if settings.base_url else {}
    if provider == "ollama":  # it thinks unless told not to
        options |= {"num_ctx": settings.context_tokens or UNKNOWN_CONTEXT, "temperature": 0, "reasoning": False}
    else:
        options |= {"max_retries": 0, "disable_streaming": True}

    def make() -> "BaseChatModel":
        try:
            made: BaseChatModel = import_module("langchain.chat_models").init_chat_model(
                name, model_provider=provider, **options
            )
        except ImportError as error:
            own = ", and the provider's own LangChain package" * (extra == "providers")
            raise InputError(f"To use {provider}, {install_hint(extra)}{own}.") from error
        except ValueError as error:
            raise InputError(f"The model {provider}:{name} cannot be set up: {str(error).splitlines()[0]}") from error
        return made

    return make
