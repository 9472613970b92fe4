"""What the steps of one question share. The graph's state holds only data; clients live here."""

from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from tallyhop.core.answer import Code, Step
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Hit, Record
from tallyhop.core.progress import Progress
from tallyhop.core.settings import Settings
from tallyhop.models.budget import Budget
from tallyhop.models.caller import Caller
from tallyhop.models.encoders import Encoders
from tallyhop.search.searcher import Searcher
from tallyhop.store.protocol import Store, View

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class HostRetriever:
    """A search of the host's own, which a `find` step may use."""

    description: str
    search: Callable[[str], Awaitable[list[Hit]]]


@dataclass(slots=True)
class Run:
    store: Store
    view: View
    catalog: Catalog
    encoders: Encoders
    settings: Settings
    budget: Budget
    progress: Progress
    on_step: Callable[[Step], None]
    caller: Caller | None = None
    retrievers: Mapping[str, HostRetriever] = field(default_factory=dict)
    derived: dict[object, Any] = field(default_factory=dict)
    """What was worked out from the catalog, by its type. Questions share it for as long as the catalog holds."""
    searcher: Searcher = field(init=False)
    records: dict[str, Record] = field(default_factory=dict)
    """The records that steps have fetched, so that results need carry only ids."""
    steps: list[Step] = field(default_factory=list)
    notices: dict[str, Code] = field(default_factory=dict)
    """By their texts."""

    def __post_init__(self) -> None:
        self.searcher = Searcher(
            self.store, self.view, self.catalog, self.encoders, self.settings.vectors, self.warn, self.progress
        )

    def warn(self, text: str, code: Code = "warning") -> None:
        self.notices.setdefault(text, code)

    def aside(self) -> Self:
        """A twin whose steps and notices are not the answer's."""
        own = copy(self)
        own.notices, own.steps, own.on_step = {}, [], lambda step: None
        return own

    def derive(self, sort: Callable[[Catalog], _T]) -> _T:
        if sort not in self.derived:
            self.derived[sort] = sort(self.catalog)
        made: _T = self.derived[sort]
        return made

    def report(self, step: str, tool: str = "", given: str = "", result: str = "") -> None:
        self.steps.append(Step(step=step, tool=tool, input=given, result=result))
        self.on_step(self.steps[-1])
