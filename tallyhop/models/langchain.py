"""Any LangChain chat model as a backend. What its server turns out to refuse is left out from then on."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from tallyhop.core.loops import PerLoop
from tallyhop.models.failures import classified, status_of
from tallyhop.models.requests import UNKNOWN_CONTEXT, Filtered, Reply, Request, ToolCall, ToolsRefused

_THINKING = 4000  # tokens
# An option, and the words by which a server that refuses it names it.
_REFUSABLE = {
    "max_tokens": "max_completion_tokens|unsupported.{0,30}max_tokens",
    "temperature": "temperature",
    "schema": r"response_format|json_schema|text\.format",
}


class LangChainBackend:
    is_small = False

    def __init__(
        self, name: str, make: Callable[[], BaseChatModel], seconds: float, temperature: float | None = None
    ) -> None:
        self.name, self._models, self._seconds, self._temperature = name, PerLoop(make), seconds, temperature
        model = make()  # a missing package or key shows now, not after a long ingest
        profile: Mapping[str, Any] = model.profile or {}
        self._family = {kind.__name__ for kind in type(model).__mro__}
        self.calls_tools = bool(profile.get("tool_calling", True))
        self.context_tokens = int(profile.get("max_input_tokens") or getattr(model, "num_ctx", 0) or UNKNOWN_CONTEXT)
        self.thinking_tokens = (
            _THINKING if profile.get("reasoning_output") and "ChatAnthropic" not in self._family else 0
        )
        self.counts_whole_prompt = "ChatOllama" not in self._family  # it leaves out what it had cached
        self._refused: set[str] = set()

    def _for_openai(self, model: Any, request: Request) -> tuple[dict[str, Any], set[str]]:
        """The options, and which of them a server may refuse.

        Sent inside `extra_body`, a schema leaves a fenced or cut-off reply to us rather than raising.
        """
        body, used = dict(model.extra_body or {}), set[str]()
        options: dict[str, Any] = {"extra_body": body, "max_completion_tokens": request.reply_tokens}
        is_responses = model._use_responses_api({})
        if request.schema and "schema" not in self._refused:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            if is_responses:
                body["text"] = {"format": {"type": "json_schema", **schema}}
            else:
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            used.add("schema")
        # Some compatible servers know only the older name, and gateways refuse a request that has both.
        has_own_cap = model.max_tokens is not None
        if model.openai_api_base and not (is_responses or has_own_cap or "max_tokens" in self._refused):
            body["max_tokens"] = options.pop("max_completion_tokens")
            used.add("max_tokens")
        if self._temperature is not None and "temperature" not in self._refused:
            options["temperature"] = self._temperature
            used.add("temperature")
        return options, used

    async def send(self, request: Request) -> Reply:
        model: Any = self._models.get()
        options: dict[str, Any] = {}
        used: set[str] = set()
        if "BaseChatOpenAI" in self._family:
            options, used = self._for_openai(model, request)
            model = model.model_copy(
                update={"disable_streaming": True}
            )  # in a host's graph it would stream, which not every server can
        elif "ChatOllama" in self._family:
            model = model.model_copy(update={"num_predict": request.reply_tokens})
            options = {"format": request.schema} if request.schema else {}
        elif "ChatAnthropic" in self._family:
            thinking = (model.thinking or {}).get("budget_tokens", 0)
            options = {"max_tokens": request.reply_tokens + thinking}
            options |= {"cache_control": {"type": "ephemeral"}} if request.tools else {}
        try:
            async with asyncio.timeout(self._seconds):
                bound = model.bind_tools(list(request.tools)) if request.tools else model
                message = await bound.ainvoke(_messages(request), **options)
        except Exception as error:
            return await self._after(error, request, used)
        return _reply(self.name, message)

    async def _after(self, error: Exception, request: Request, used: set[str]) -> Reply:
        said, is_refusal = str(error), status_of(error) not in (401, 403, 429)
        if "Could not finish the message" in said:
            return Reply("", output_tokens=request.reply_tokens, cut_off=True)
        if is_refusal and (named := {each for each in used if re.search(_REFUSABLE[each], said, re.IGNORECASE)}):
            self._refused |= named
            return await self.send(request)
        is_about_tools = re.search(r"(?i)\btool|function.call", said) and re.search(
            r"(?i)support|require|enable|unknown|unrecogni|not permitted", said
        )
        if (
            request.tools
            and not request.exchanges
            and (isinstance(error, NotImplementedError) or (is_refusal and is_about_tools))
        ):
            self.calls_tools = False
            raise ToolsRefused(f"{self.name} calls no tools") from error
        raise classified(self.name, error) from error


def _messages(request: Request) -> list[BaseMessage]:
    messages: list[BaseMessage] = [SystemMessage(request.system), HumanMessage(request.user)]
    if request.picture:
        picture = {"type": "image_url", "image_url": {"url": request.picture}}
        messages[-1] = HumanMessage([picture, {"type": "text", "text": request.user}])
    for exchange in request.exchanges:
        assert isinstance(exchange.reply.message, AIMessage)
        messages.append(exchange.reply.message)
        pairs = zip(exchange.reply.calls, exchange.results, strict=True)
        messages += [ToolMessage(text, tool_call_id=call.id) for call, text in pairs]
    return messages


def _reply(name: str, message: AIMessage) -> Reply:
    usage: Mapping[str, Any] = message.usage_metadata or {}
    about = message.response_metadata
    incomplete = about.get("status") == "incomplete" and (about.get("incomplete_details") or {}).get("reason", "length")
    ending = incomplete or about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
    if ending in ("content_filter", "refusal") or message.additional_kwargs.get("refusal"):
        raise Filtered(f"{name} declined a prompt")
    calls = (*message.tool_calls, *message.invalid_tool_calls)
    return Reply(
        str(message.text),
        usage.get("input_tokens") or None,
        usage.get("output_tokens"),
        usage.get("input_token_details", {}).get("cache_read") or 0,
        cut_off=ending in ("length", "max_tokens", "max_output_tokens"),
        calls=tuple(
            ToolCall(call["id"] or f"call{n}", call["name"] or "", call["args"]) for n, call in enumerate(calls)
        ),
        message=message,
    )
