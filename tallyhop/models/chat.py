"""Chat models behind one call, with the only layer of retries."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from tallyhop.core.errors import InputError, ModelError, install_hint
from tallyhop.core.loops import PerLoop
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ATTEMPTS = 5
_LONGEST_WAIT = 60  # seconds; a server that asks for more is not worth waiting for inside a question
_backoff = wait_random_exponential(multiplier=0.5, max=20)
_OVERFLOW = re.compile(
    r"context.{0,20}(length|size|window)|too (long|many tokens)|exceed_context|maximum context", re.I
)
_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|credit balance|billing", re.IGNORECASE)
_SECRET = re.compile(r"\b(?:sk|key)-[\w*-]{6,}")


class Unanswered(ModelError):  # noqa: N818
    """One request failed in a way that the next may not."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooLong(ModelError):  # noqa: N818
    """The server takes less than was sent."""


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    user: str
    reply_tokens: int
    schema: Mapping[str, object] | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cut_off: bool = False
    chances: Mapping[str, float] | None = None
    """How likely "yes" and "no" were, where the reply has either and the backend can tell."""


class Backend(Protocol):
    name: str
    is_small: bool
    """Slow and easily misled, so it is asked only what the grammar and the encoders cannot settle."""

    async def send(self, request: Request) -> Reply: ...


class Chat:
    def __init__(self, backend: Backend, concurrency: int) -> None:
        self.backend = backend
        self._slots = PerLoop(lambda: asyncio.Semaphore(concurrency))

    async def complete(self, request: Request, seconds_left: Callable[[], float]) -> Reply:
        def wait(state: RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            asked = error.retry_after if isinstance(error, Unanswered) else None
            return _backoff(state) if asked is None else asked

        def too_late(state: RetryCallState) -> bool:
            return state.upcoming_sleep > min(_LONGEST_WAIT, seconds_left())

        async with self._slots.get():
            retrying = AsyncRetrying(
                retry=retry_if_exception_type(Unanswered),
                wait=wait,
                stop=lambda state: stop_after_attempt(ATTEMPTS)(state) or too_late(state),
                reraise=True,
            )
            reply: Reply = await retrying(self.backend.send, request)
            return reply


class LangChainBackend:
    is_small = False

    def __init__(self, name: str, make: "Callable[[], BaseChatModel]", seconds: float) -> None:
        self.name, self._models, self._seconds = name, PerLoop(make), seconds
        self._takes_schema = True

    def _options(self, model: "BaseChatModel", request: Request) -> dict[str, Any]:
        family = {kind.__name__ for kind in type(model).__mro__}
        if "BaseChatOpenAI" in family:
            # Sent inside `extra_body`, the schema leaves a fenced or cut-off reply to us rather than raising.
            body: dict[str, Any] = dict(getattr(model, "extra_body", None) or {})
            if request.schema and self._takes_schema:
                schema = {"name": "reply", "strict": True, "schema": request.schema}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            if getattr(model, "openai_api_base", None):  # compatible servers may know only the older name
                body["max_tokens"] = request.reply_tokens
            return {"max_completion_tokens": request.reply_tokens, "extra_body": body}
        if "ChatOllama" in family:
            return {"format": request.schema} if request.schema else {}
        return {"max_tokens": request.reply_tokens} if "ChatAnthropic" in family else {}

    async def send(self, request: Request) -> Reply:
        model = self._models.get()
        options, may_have_schema = self._options(model, request), self._takes_schema
        try:
            async with asyncio.timeout(self._seconds):
                message = await model.ainvoke([("system", request.system), ("human", request.user)], **options)
        except Exception as error:
            has_schema = may_have_schema and "response_format" in options.get("extra_body", {})
            if has_schema and re.search("response_format|json_schema", str(error)):
                self._takes_schema = False  # the prompt describes the reply too
                return await self.send(request)
            raise _classify(self.name, error) from error
        usage: Mapping[str, Any] = message.usage_metadata or {}
        about = message.response_metadata
        ending = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
        cached = usage.get("input_token_details", {}).get("cache_read") or 0
        cut_off = ending in ("length", "max_tokens")
        return Reply(str(message.text), usage.get("input_tokens") or None, usage.get("output_tokens"), cached, cut_off)


def _classify(name: str, error: Exception) -> ModelError:
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    said = _SECRET.sub("[key]", str(error) or type(error).__name__)[:300]
    if status in (401, 403):
        return ModelError(f"{name} refused the API key (HTTP {status}). Set a valid key in the environment.")
    if status == 402 or _QUOTA.search(said):
        return ModelError(f"The quota for {name} is spent. Add credit, or name another model.")
    if status != 429 and (status == 413 or _OVERFLOW.search(said)):
        return TooLong(f"{name} takes a shorter prompt. Lower --context-tokens.")
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    if status in (408, 409, 429) or (status or 0) >= 500 or re.search("Timeout|Connect|Transport", kinds):
        after = str(getattr(response, "headers", {}).get("retry-after", ""))
        seconds = float(after) if re.fullmatch(r"\d+(\.\d+)?", after) else None
        return Unanswered(f"{name} did not answer ({said}). Check the server and --base-url.", seconds)
    return ModelError(f"{name} refused the request ({said}). Check the model's name and --base-url.")


def open_chat(model: "str | BaseChatModel", settings: Settings, progress: Progress) -> Chat:
    """The chat model that the user named. Nothing is loaded or sent until it is first asked."""
    if not isinstance(model, str):
        label = getattr(model, "model_name", None) or getattr(model, "model", None) or ""
        backend = LangChainBackend(f"{type(model).__name__}:{label}", lambda: model, settings.request_seconds)
        return Chat(backend, settings.concurrency)
    provider, _, name = model.partition(":")
    if provider == "local":
        from tallyhop.models.local import LocalBackend

        return Chat(LocalBackend(name, settings.context_tokens, progress), concurrency=1)
    if not name:
        raise InputError(f"The model {model!r} has no provider. Write provider:name, as in openai:{model}, or local.")
    make = _openai(name, settings) if provider == "openai" else _other(provider, name, settings)
    return Chat(
        LangChainBackend(
            f"{model} at {settings.base_url}" if settings.base_url else model, make, settings.request_seconds
        ),
        settings.concurrency,
    )


def _openai(name: str, settings: Settings) -> "Callable[[], BaseChatModel]":
    # OpenAI's key goes to OpenAI alone. Another server gets only the key that was set for Tallyhop.
    key = os.environ.get("TALLYHOP_API_KEY") or ("none" if settings.base_url else os.environ.get("OPENAI_API_KEY"))
    if not key:
        raise InputError("OpenAI needs a key. Set OPENAI_API_KEY, or give --base-url for another server.")

    def make() -> "BaseChatModel":
        import openai
        from langchain_openai import ChatOpenAI

        options: dict[str, Any] = {"base_url": settings.base_url, "temperature": 0} if settings.base_url else {}
        return ChatOpenAI(
            model=name, api_key=key, max_retries=0, timeout=settings.request_seconds,  # type: ignore[arg-type]
            http_async_client=openai.DefaultAsyncHttpxClient(), **options,
        )  # fmt: skip

    return make


def _other(provider: str, name: str, settings: Settings) -> "Callable[[], BaseChatModel]":
    extra = provider if provider in ("anthropic", "ollama") else "providers"
    options: dict[str, Any] = {"base_url": settings.base_url} if settings.base_url else {}
    options |= {"num_ctx": settings.context_tokens, "temperature": 0} if provider == "ollama" else {"max_retries": 0}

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

    make()  # a missing package or key shows now, not after a long ingest
    return make
