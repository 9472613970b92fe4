"""What the steps of one question share. The graph's state holds only data; clients live here."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from tallyhop.agent.budget import Budget
from tallyhop.agent.caller import Caller
from tallyhop.agent.grammar.vocabulary import Vocabulary
from tallyhop.core.answer import Step, Value
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Hit, Record
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.models.encoders import Encoders
from tallyhop.store.protocol import Store, View
from tallyhop.tools.search import Searcher


class Turn(TypedDict):
    """What a follow-up needs of the answer before it. Plain JSON, so that any checkpointer can keep it."""

    question: str
    """With what it took over from earlier turns written out."""
    understood_as: str
    kind: str
    record_ids: list[str]
    value: Value
    unsure: int
    among: list[str] | None
    """The records that the question was itself kept to."""


@dataclass(frozen=True, slots=True)
class HostRetriever:
    """A search of the host's own, which a `find` step may use."""

    description: str
    search: Callable[[str], Awaitable[list[Hit]]]


@dataclass(slots=True)
class Run:
    store: Store
    view: View
    vocabulary: Vocabulary
    encoders: Encoders
    settings: Settings
    budget: Budget
    progress: Progress
    on_step: Callable[[Step], None]
    caller: Caller | None = None
    retrievers: Mapping[str, HostRetriever] = field(default_factory=dict)
    earlier: Turn | None = None
    """The turn before, in a thread."""
    question: str = ""
    """As it was planned: a follow-up is written out."""
    among: list[str] | None = None
    turn: Turn | None = None
    """Set when the answer is written, unless it leaves nothing to follow up."""
    searcher: Searcher = field(init=False)
    records: dict[str, Record] = field(default_factory=dict)
    """The records that steps have fetched, so that results need carry only ids."""
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.searcher = Searcher(
            self.store, self.view, self.catalog, self.encoders, self.settings.vectors, self.warn, self.progress
        )

    @property
    def catalog(self) -> Catalog:
        return self.vocabulary.catalog

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def report(self, step: str, tool: str = "", given: str = "", result: str = "") -> None:
        self.steps.append(Step(step=step, tool=tool, input=given, result=result))
        self.on_step(self.steps[-1])
