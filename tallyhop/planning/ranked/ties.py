"""What words of a question may be tied to: the name of a column or a table, or a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from tallyhop.planning.ranked.cues import bits
from tallyhop.planning.ranked.sample import Attribute

FORMS = {"won": "win", "lost": "loss", "lose": "loss", "drew": "draw", "tied": "tie", "men": "male", "women": "female"}


@dataclass(frozen=True, slots=True)
class Mention:
    """Words that name a column or a table."""

    tokens: int
    first: int
    last: int
    fit: str
    """How they match, and how much of the name they have."""
    strength: float

    def without(self, at: range) -> "Mention | None":
        """A value may hold a word of its column's name, as in "owned by team-red" for `owning team`."""
        if not self.tokens & bits(at):
            return self
        places = [i for i in range(self.first, self.last + 1) if self.tokens >> i & 1 and i not in at]
        return Mention(bits(places), places[0], places[-1], "around", self.strength) if places and len(at) > 1 else None


@dataclass(frozen=True, slots=True)
class Found:
    """Words that are a value of a column, or part of some."""

    attribute: Attribute
    at: range
    values: tuple[str, ...]
    fit: str
    phrase: str = ""
    """Where they are only part of the values: as those spell it."""
    is_joined: bool = False
    """Some of the values hold others beside it."""


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of their common start."""
    return len(list(takewhile(bool, map(str.__eq__, first, second))))
