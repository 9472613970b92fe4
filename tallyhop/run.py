"""A graph's context: what one question may spend, and the account of what it did. The graph's state holds the data.

Only a step that spends or reports takes a `Run`. One that only looks things up takes the `Corpus`, or a part of it.
"""

from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Self

from tallyhop.core.answer import Code, Step
from tallyhop.core.data import Hit, Record
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.models.budget import Budget
from tallyhop.models.caller import Caller
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import Store


@dataclass(frozen=True, slots=True)
class HostRetriever:
    """A search of the host's own, which a `find` step may use."""

    description: str
    search: Callable[[str], Awaitable[list[Hit]]]


@dataclass(slots=True)
class Run:
    corpus: Corpus
    store: Store
    """For the readings and vectors that are kept."""
    settings: Settings
    budget: Budget
    progress: Progress
    on_step: Callable[[Step], None]
    caller: Caller | None = None
    retrievers: Mapping[str, HostRetriever] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)
    """The records that steps have fetched, so that results need carry only ids."""
    steps: list[Step] = field(default_factory=list)
    notices: dict[str, Code] = field(default_factory=dict)
    """By their texts."""

    def warn(self, text: str, code: Code = "warning") -> None:
        self.notices.setdefault(text, code)

    def aside(self) -> Self:
        """A twin whose steps and notices are not the answer's."""
        own = copy(self)
        own.notices, own.steps, own.on_step = {}, [], lambda step: None
        return own

    def report(self, step: str, tool: str = "", given: str = "", result: str = "") -> None:
        self.steps.append(Step(step=step, tool=tool, input=given, result=result))
        self.on_step(self.steps[-1])
