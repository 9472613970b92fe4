"""Calls to the chat model: fitted to the context, checked against the budget, and parsed with care."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tallyhop.core.answer import Code
from tallyhop.core.data import digest_of
from tallyhop.core.errors import ModelError
from tallyhop.core.tokens import count_tokens, truncate
from tallyhop.models.budget import Budget, BudgetSpent
from tallyhop.models.chat import Chat
from tallyhop.models.mixture import Choice, Mixable, Next, decode
from tallyhop.models.requests import Exchange, Filtered, Reply, Request, TooLong, ToolsRefused, Unanswered
from tallyhop.prompts import Prompt

FRAMING_TOKENS = 24  # the role markers around two messages
_SMALLEST_CONTEXT = 300
_TRUNCATED = 0.6  # a provider that saw less than this share of our count cut the prompt; tokenizers differ less
_TELLING = 200  # tokens; in a shorter prompt, the framing alone can make such a difference
_FIRST_THINKING, _MOST_THINKING = 2000, 32_000  # tokens
_GRACE = 3  # seconds past the question's limit, for a reply that is on its way
Fit = Callable[[int], tuple[Mapping[str, str], Sequence[Exchange]]]
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)|\A.*?</think>", re.DOTALL)


class NoReply(Exception):  # noqa: N818 - the step goes on without the model
    """The model gave nothing usable."""


def request_tokens(request: Request) -> int:
    """All that a request takes of the context: both messages, the schema, and room for the reply."""
    texts = [request.system, request.user, *(json.dumps(each) for each in (request.schema, request.tools) if each)]
    texts += [text for each in request.exchanges for text in (each.reply.text, _calls_text(each.reply), *each.results)]
    calls = sum(len(each.results) for each in request.exchanges)
    return sum(map(count_tokens, texts)) + FRAMING_TOKENS * (1 + calls) + request.reply_tokens


def _calls_text(reply: Reply) -> str:
    return "".join(json.dumps(call.arguments, ensure_ascii=False) for call in reply.calls)


def fitting(lines: Sequence[str], tokens: int) -> list[str]:
    """The first lines that fit. If not even one does, its start."""
    kept: list[str] = []
    for line in lines:
        if (tokens := tokens - count_tokens(line) - 1) < 0:
            return kept or [truncate(line, tokens + count_tokens(line))]
        kept.append(line)
    return kept


def parse_object(text: str) -> dict[str, object]:
    """The first whole JSON object in a reply, whatever fences or prose stand around it."""
    start = text.find("{")
    try:
        found = json.JSONDecoder(strict=False).raw_decode(text, start)[0] if start >= 0 else None
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise NoReply("its reply was not the JSON asked for")
    return found


class Caller:
    def __init__(
        self, chat: Chat, prompts: Mapping[str, Prompt], budget: Budget, warn: Callable[[str, Code], None]
    ) -> None:
        self._chat, self._prompts, self._budget, self._warn = chat, prompts, budget, warn
        self.is_small = chat.backend.is_small

    def identity(self, role: str) -> str:
        """Changes when the model or the prompt does."""
        return digest_of(self._chat.backend.name, self._prompts[role].system, self._prompts[role].user)

    @property
    def calls_tools(self) -> bool:
        return self._chat.backend.calls_tools

    def _reserve(self, reply_tokens: int) -> int:
        """A model that thinks first needs room for that too."""
        return max(
            min(reply_tokens + self._chat.backend.thinking_tokens, self._budget.context_tokens // 2), reply_tokens
        )

    def _bare(self, role: str, reply_tokens: int, schema: Mapping[str, object] | None, form: str) -> Request:
        prompt = self._prompts[role]
        return Request(f"{prompt.system}\n{form}".rstrip(), prompt.user, reply_tokens, schema)

    def _room(self, bare: Request) -> int:
        return self._budget.context_tokens - request_tokens(
            replace(bare, reply_tokens=self._reserve(bare.reply_tokens))
        )

    def room(self, role: str, reply_tokens: int, schema: Mapping[str, object] | None = None, form: str = "") -> int:
        """The tokens left for a prompt's variables."""
        return self._room(self._bare(role, reply_tokens, schema, form))

    async def reply(
        self, role: str, fill: Callable[[int], Mapping[str, str]], reply_tokens: int,
        schema: Mapping[str, object] | None = None, form: str = "",
    ) -> Reply:  # fmt: skip
        """Ask the model. `fill` gives the variables for a number of tokens, and is asked again for fewer.

        `form` says how to reply. Code depends on it, so it is no part of a prompt that users may edit.
        """
        return await self._ask(role, self._bare(role, reply_tokens, schema, form), lambda room: (fill(room), ()))

    async def converse(
        self, role: str, fit: Fit, reply_tokens: int, tools: Sequence[Mapping[str, object]], form: str
    ) -> Reply:
        """The same with tools. `fit` also gives the earlier exchanges."""
        return await self._ask(role, replace(self._bare(role, reply_tokens, None, form), tools=tuple(tools)), fit)

    async def json(
        self,
        role: str,
        fill: Callable[[int], Mapping[str, str]],
        reply_tokens: int,
        schema: Mapping[str, object],
        form: str = "",
    ) -> dict[str, object]:
        return parse_object((await self.reply(role, fill, reply_tokens, schema, form)).text)

    async def mixture(
        self, role: str, fills: Sequence[Callable[[int], Mapping[str, str]]], priors: Sequence[float], reply_tokens: int
    ) -> list[Choice]:
        """One reply to several prompts at once. If the time ends meanwhile, its start."""
        backend, bare = self._chat.backend, self._bare(role, reply_tokens, None, "")
        assert isinstance(backend, Mixable)
        requests = [self._request(role, bare, lambda room, fill=fill: (fill(room), ())) for fill in fills]  # type: ignore[misc]
        size, first, choices = sum(map(request_tokens, requests)), list[Next](), list[Choice]()
        self._budget.reserve(size)
        try:
            async with self._chat.turn(), backend.slots(requests) as step:

                async def counted(written: Sequence[int]) -> Sequence[Next]:
                    found = await step(written)
                    first.extend(() if written else found)
                    return found

                async for choice in decode(counted, priors, reply_tokens):
                    choices.append(choice)
                    if self._budget.is_spent():
                        break
        finally:
            self._budget.release(size)
        for each in first:
            self._budget.record(each.prompt_tokens, each.cached_tokens, len(choices))
        return choices

    async def _ask(self, role: str, bare: Request, fit: Fit) -> Reply:
        backend = self._chat.backend
        while True:
            request = self._request(role, bare, fit)
            size = request_tokens(request)
            try:
                reply = await self._send(request, size)
            except TooLong:
                self._shrink(size * 2 // 3, "refused a prompt as too long")
                continue
            sent, counted = count_tokens(request.system + request.user), (reply.input_tokens or 0) + reply.cached_tokens
            # Some servers count only what they had not cached, and most of a conversation is cached.
            if (
                reply.input_tokens
                and backend.counts_whole_prompt
                and not bare.tools
                and _TELLING < sent > counted / _TRUNCATED
            ):
                self._shrink(
                    min(size * 2 // 3, reply.input_tokens + size - sent), "cut a prompt short without saying so"
                )
                continue
            answer = _THOUGHT.sub("", reply.text).strip()
            if reply.cut_off and (bare.schema or bare.tools or not answer) and not self.is_small:
                used = request.reply_tokens - bare.reply_tokens
                backend.thinking_tokens = min(max(backend.thinking_tokens, _FIRST_THINKING, 4 * used), _MOST_THINKING)
                if (
                    self._reserve(bare.reply_tokens) > request.reply_tokens
                    and self._room(bare) > _SMALLEST_CONTEXT // 3
                ):
                    continue
            if not (answer or reply.calls):
                raise NoReply("its reply was empty")
            return replace(reply, text=answer)

    def _request(self, role: str, bare: Request, fit: Fit) -> Request:
        room = self._room(bare)
        while room > 0:
            values, exchanges = fit(room)
            user, reply_tokens = self._prompts[role].fill(**values), self._reserve(bare.reply_tokens)
            request = replace(bare, user=user, reply_tokens=reply_tokens, exchanges=tuple(exchanges))
            excess = request_tokens(request) - self._budget.context_tokens
            if excess <= 0:
                return request
            room -= max(excess, 8)
        raise NoReply("the question and the prompt do not fit in --context-tokens")

    async def _send(self, request: Request, size: int) -> Reply:
        self._budget.reserve(size)
        try:
            async with asyncio.timeout(max(self._budget.seconds_left, 0) + _GRACE):
                reply = await self._chat.complete(request, lambda: self._budget.seconds_left)
        except TimeoutError:
            self._budget.is_spent()
            raise BudgetSpent(self._budget.spent) from None
        except (Filtered, ToolsRefused) as error:
            raise NoReply(str(error)) from error
        except Unanswered as error:
            if not self._budget.usage.model_calls:  # it has never answered, so the address is likely wrong
                raise
            self._warn(str(error), "model_silent")
            raise NoReply("it did not answer") from error
        finally:
            self._budget.release(size)
        estimate = size - request.reply_tokens
        written = reply.output_tokens or count_tokens(reply.text + _calls_text(reply))
        self._budget.record(reply.input_tokens or estimate, reply.cached_tokens, written)
        return reply

    def _shrink(self, tokens: int, reason: str) -> None:
        if tokens < _SMALLEST_CONTEXT:
            raise ModelError(f"The model's server {reason}, even a very short one. Give it a larger context.")
        self._budget.context_tokens = min(self._budget.context_tokens, tokens)
        self._warn(
            f"The model's server {reason}, so prompts were shortened. Lower --context-tokens, or enlarge its context.",
            "warning",
        )


def object_schema(**properties: object) -> dict[str, object]:
    """A closed object with every property required, as strict servers want."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


STRING = {"type": "string"}


def one_of(*values: object) -> dict[str, object]:
    return {"type": "integer" if isinstance(values[0], int) else "string", "enum": list(values)}
