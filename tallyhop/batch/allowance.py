"""The budget of a whole run."""

import asyncio
import time
from dataclasses import dataclass

from tallyhop.core.errors import InputError


@dataclass(frozen=True, slots=True)
class Limits:
    """How many questions run at once, and the chat model tokens and the seconds that all may take."""

    parallel: int | None = None
    total_tokens: int | None = None
    total_seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("parallel", "total_tokens", "total_seconds"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name.replace('_', '-')} is {value}. Give a number above 0.")


class Allowance:
    """A question's tokens are set aside before it starts, so that questions in parallel cannot overspend together."""

    def __init__(self, limits: Limits, each: int) -> None:
        self._limits, self._each = limits, each
        self._free = limits.total_tokens or 0
        self._running = 0
        self._returned = asyncio.Event()
        self._began = time.monotonic()

    @property
    def is_late(self) -> bool:
        return time.monotonic() - self._began > (self._limits.total_seconds or float("inf"))

    async def take(self) -> int:
        """A question's full budget. If less is left, all of that, once no other question can give any back."""
        if self._limits.total_tokens is None:
            return self._each
        while self._free < self._each and self._running:
            self._returned.clear()
            await self._returned.wait()
        tokens = max(min(self._each, self._free), 0)
        self._free -= tokens
        self._running += 1
        return tokens

    def give_back(self, tokens: int) -> None:
        self._free += tokens
        self._running -= 1
        self._returned.set()
