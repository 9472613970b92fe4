"""What the steps of one question share. The graph's state holds only data; clients live here."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tallyhop.agent.budget import Budget
from tallyhop.agent.caller import Caller
from tallyhop.agent.grammar.vocabulary import Vocabulary
from tallyhop.core.answer import Step
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.models.encoders import Encoders
from tallyhop.store.protocol import Store, View
from tallyhop.tools.search import Searcher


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
