"""The collection as one question sees it: one moment, one scope. Whoever has only this can only look things up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tallyhop.core.catalog import Catalog
from tallyhop.models.encoders import Encoders
from tallyhop.search.searcher import Searcher
from tallyhop.store.protocol import View

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Corpus:
    view: View
    catalog: Catalog
    encoders: Encoders
    searcher: Searcher
    derived: dict[object, Any]
    """What was worked out from the catalog, by its type. Questions share it for as long as the catalog holds."""

    def derive(self, sort: Callable[[Catalog], _T]) -> _T:
        if sort not in self.derived:
            self.derived[sort] = sort(self.catalog)
        made: _T = self.derived[sort]
        return made
