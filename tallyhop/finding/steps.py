"""The steps of a plan that look for facts."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from tallyhop.store.protocol import Mode

Want: TypeAlias = Literal["fact", "name", "sentences", "yes_no"]
"""A `name` is a fact that a later step builds on."""
Comparing: TypeAlias = Literal["min", "max", "more", "less", "same", "all", "likeliest", "shared"]


@dataclass(frozen=True, slots=True)
class Find:
    """Answer one sub-question from the best passages. `{2}` in it stands for the answer of step 2."""

    question: str
    tool: Mode = "hybrid"
    want: Want = "fact"
    within: int | None = None
    after: tuple[int, ...] = ()
    beside: tuple[int, ...] = ()
    """Steps whose passages are read too, whatever they answered."""
    widen: bool = False
    """Also follow the names in the best passages."""
    retriever: str = ""
    """One of the host's retrievers, to use instead of `tool`."""
    clauses: tuple[str, ...] = ()
    """The parts of a long question, each of which gets a search of its own."""


@dataclass(frozen=True, slots=True)
class Compare:
    """Compare what was found about each of several named things."""

    op: Comparing
    parts: tuple[tuple[str, int], ...]
