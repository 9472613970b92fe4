"""Calls to the chat model: fitted to the context, checked against the budget, and parsed with care."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tallyhop.core.answer import Code
from tallyhop.core.data import digest_of
from tallyhop.core.errors import ModelError
from tallyhop.core.tokens import count_tokens, truncate
from tallyhop.models.budget import Budget
from tallyhop.models.chat import Chat, Reply, Request, TooLong, Unanswered
from tallyhop.prompts import Prompt

FRAMING_TOKENS = 24  # the role markers around two messages
_SMALLEST_CONTEXT = 300
_TRUNCATED = 0.6  # a provider that saw less than this share of our count cut the prompt; tokenizers differ less
_TELLING = 200  # tokens; in a shorter prompt, the framing alone can make such a difference
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)|\A.*?</think>", re.DOTALL)


class NoReply(Exception):  # noqa: N818 - the step goes on without the model
    """The model gave nothing usable."""


def request_tokens(request: Request) -> int:
    """All that a request takes of the context: both messages, the schema, and room for the reply."""
    schema = json.dumps(request.schema) if request.schema else ""
    return sum(map(count_tokens, (request.system, request.user, schema))) + FRAMING_TOKENS + request.reply_tokens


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

    def room(self, role: str, reply_tokens: int, schema: Mapping[str, object] | None = None) -> int:
        """The tokens left for a prompt's variables."""
        prompt = self._prompts[role]
        return self._budget.context_tokens - request_tokens(Request(prompt.system, prompt.user, reply_tokens, schema))

    async def reply(
        self, role: str, fill: Callable[[int], Mapping[str, str]], reply_tokens: int,
        schema: Mapping[str, object] | None = None,
    ) -> Reply:  # fmt: skip
        """Ask the model. `fill` gives the variables for a number of tokens, and is asked again for fewer."""
        while True:
            request = self._request(role, fill, reply_tokens, schema)
            size = request_tokens(request)
            try:
                reply = await self._send(request, size)
            except TooLong:
                self._shrink(size * 2 // 3, "refused a prompt as too long")
                continue
            sent = count_tokens(request.system + request.user)
            if reply.input_tokens and sent > _TELLING and reply.input_tokens + reply.cached_tokens < _TRUNCATED * sent:
                self._shrink(
                    min(size * 2 // 3, reply.input_tokens + size - sent), "cut a prompt short without saying so"
                )
                continue
            answer = _THOUGHT.sub("", reply.text).strip()
            roomier = min(4 * reply_tokens + 200, self._budget.context_tokens // 2)
            # A model that thinks first may use up a small reserve before it starts to answer.
            if (reply.cut_off and (schema or not answer) and roomier > reply_tokens and not self.is_small) and (
                self.room(role, roomier, schema) > _SMALLEST_CONTEXT // 3
            ):
                reply_tokens = roomier
                continue
            if not answer:
                raise NoReply("its reply was empty")
            return replace(reply, text=answer)

    async def json(
        self, role: str, fill: Callable[[int], Mapping[str, str]], reply_tokens: int, schema: Mapping[str, object]
    ) -> dict[str, object]:
        return parse_object((await self.reply(role, fill, reply_tokens, schema)).text)

    def _request(
        self,
        role: str,
        fill: Callable[[int], Mapping[str, str]],
        reply_tokens: int,
        schema: Mapping[str, object] | None,
    ) -> Request:
        prompt, room = self._prompts[role], self.room(role, reply_tokens, schema)
        while room > 0:
            request = Request(prompt.system, prompt.fill(**fill(room)), reply_tokens, schema)
            excess = request_tokens(request) - self._budget.context_tokens
            if excess <= 0:
                return request
            room -= max(excess, 8)
        raise NoReply("the question and the prompt do not fit in --context-tokens")

    async def _send(self, request: Request, size: int) -> Reply:
        self._budget.reserve(size)
        try:
            reply = await self._chat.complete(request, lambda: self._budget.seconds_left)
        except Unanswered as error:
            if not self._budget.usage.model_calls:  # it has never answered, so the address is likely wrong
                raise
            self._warn(str(error), "model_silent")
            raise NoReply("it did not answer") from error
        finally:
            self._budget.release(size)
        estimate = size - request.reply_tokens
        self._budget.record(
            reply.input_tokens or estimate, reply.cached_tokens, reply.output_tokens or count_tokens(reply.text)
        )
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
