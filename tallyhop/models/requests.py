"""What goes to a chat model and what comes back, whoever serves it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from tallyhop.core.errors import ModelError

SMALL_CONTEXT = 4000  # tokens; for the local model, which is slow over more
UNKNOWN_CONTEXT = 16_000  # for a model with no profile; nearly every server takes so many


class Unanswered(ModelError):  # noqa: N818
    """One request failed in a way that the next may not."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooLong(ModelError):  # noqa: N818
    """The server takes less than was sent."""


class Filtered(ModelError):  # noqa: N818
    """The provider declined this one prompt."""


class ToolsRefused(ModelError):  # noqa: N818
    """The model, or its server, calls no tools."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: object
    """A text, where they were not JSON."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cut_off: bool = False
    chances: Mapping[str, float] | None = None
    """How likely "yes" and "no" were, where the reply has either and the backend can tell."""
    calls: tuple[ToolCall, ...] = ()
    message: object = None
    """The provider's own form. Some want their reasoning sent back as it came."""


@dataclass(frozen=True, slots=True)
class Exchange:
    reply: Reply
    results: tuple[str, ...]
    """One for each of the reply's calls."""


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    user: str
    reply_tokens: int
    schema: Mapping[str, object] | None = None
    tools: tuple[Mapping[str, object], ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    picture: str = ""
    """A `data:` address."""


class Backend(Protocol):
    name: str
    is_small: bool
    """Slow and easily misled, so it is asked only what code and the encoders cannot settle."""
    calls_tools: bool
    context_tokens: int
    thinking_tokens: int
    """What it needs for reasoning before each reply. It grows when a reply is cut off."""
    counts_whole_prompt: bool

    async def send(self, request: Request) -> Reply: ...
