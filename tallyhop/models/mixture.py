"""RAG-Token (Lewis et al., 2020): write one text from several prompts, by mixing their next-token probabilities.

p(token) is the sum, over the passages, of p(passage) * p(token | passage, question, the tokens so far).
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from tallyhop.models.requests import Request

SLOTS = 4  # passages that one answer is mixed from; each costs a prompt, and a step for every token


class Token(NamedTuple):
    id: int
    piece: bytes
    """A token may be part of a character. Those that end a reply have no bytes."""


class Next(NamedTuple):
    """What one prompt says of the next token."""

    chances: Mapping[Token, float]
    prompt_tokens: int = 0
    cached_tokens: int = 0


Stepper: TypeAlias = Callable[[Sequence[int]], Awaitable[Sequence[Next]]]
"""From the tokens so far to what each prompt would write next."""
END = Token(-1, b"")


@runtime_checkable
class Mixable(Protocol):
    """A backend that gives next-token probabilities."""

    def slots(self, requests: Sequence[Request]) -> AbstractAsyncContextManager[Stepper]: ...


@dataclass(frozen=True, slots=True)
class Choice:
    token: Token
    chance: float
    """Under the mixture."""
    likelihoods: tuple[float, ...]
    """Given each passage."""
    posterior: tuple[float, ...]
    """Over the passages, given this token."""


def choose(priors: Sequence[float], distributions: Sequence[Mapping[Token, float]]) -> Choice:
    """The likeliest token of the mixture. The several ways to end a reply are one token."""
    likelihoods: dict[Token, list[float]] = {}
    for n, distribution in enumerate(distributions):
        for token, chance in distribution.items():
            likelihoods.setdefault(token if token.piece else END, [0.0] * len(priors))[n] += chance
    joint = {token: [a * b for a, b in zip(priors, own, strict=True)] for token, own in likelihoods.items()}
    best = max(joint, key=lambda token: sum(joint[token]))
    chance = sum(joint[best])
    return Choice(best, chance, tuple(likelihoods[best]), tuple(share / chance for share in joint[best]))


async def decode(step: Stepper, priors: Sequence[float], most: int) -> AsyncIterator[Choice]:
    """Up to `most` tokens, greedily. The last is END if the reply is whole."""
    written: list[int] = []
    for _ in range(most):
        choice = choose(priors, [each.chances for each in await step(written)])
        yield choice
        if choice.token is END:
            return
        written.append(choice.token.id)
