"""The limits of one question. Every step and every model call is checked against them first."""

import time

from tallyhop.core.answer import Usage
from tallyhop.core.settings import Settings
from tallyhop.models.requests import SMALL_CONTEXT


class BudgetSpent(Exception):  # noqa: N818 - it ends a step, and never reaches a caller
    """The message says which limit was reached, and how to raise it."""


class Budget:
    def __init__(self, settings: Settings, usual_context: int = SMALL_CONTEXT) -> None:
        """`usual_context` is the chat model's own."""
        self._settings = settings
        self.context_tokens = settings.context_tokens or usual_context
        """Lowered when a server turns out to take less."""
        self.usage = Usage()
        self.spent = ""
        """The first limit that was reached."""
        self.is_out_of_tokens = False
        self._began = time.monotonic()
        self._steps = self._reserved = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_left(self) -> float:
        return self._settings.max_seconds - self.seconds

    @property
    def tokens_left(self) -> int:
        return self._settings.max_tokens - self.usage.input_tokens - self.usage.output_tokens - self._reserved

    def _stop(self, limit: str, flag: str) -> BudgetSpent:
        self.spent = self.spent or f"The limit of {limit} was reached; {flag} raises it."
        return BudgetSpent(self.spent)

    def is_spent(self) -> bool:
        if self.seconds_left <= 0:
            self._stop(f"{self._settings.max_seconds:g} seconds", "--max-seconds")
        return bool(self.spent)

    def take_step(self) -> None:
        self._steps += 1
        if self._steps > self._settings.max_steps:
            raise self._stop(f"{self._settings.max_steps} steps", "--max-steps")

    def reserve(self, tokens: int) -> None:
        """Set a request's tokens aside, so that calls in parallel cannot overspend together."""
        if self.is_spent():
            raise BudgetSpent(self.spent)
        if tokens > self.tokens_left:
            self.is_out_of_tokens = True
            raise self._stop(f"{self._settings.max_tokens:,} tokens", "--max-tokens")
        self._reserved += tokens

    def release(self, tokens: int) -> None:
        self._reserved -= tokens

    def record(self, input_tokens: int, cached: int, output_tokens: int) -> None:
        usage = self.usage
        usage.model_calls += 1
        usage.input_tokens += input_tokens
        usage.cached_input_tokens += cached
        usage.output_tokens += output_tokens
        usage.largest_prompt = max(usage.largest_prompt, input_tokens)
