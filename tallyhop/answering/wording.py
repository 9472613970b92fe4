"""The words of an answer that no model writes."""

import re
from collections.abc import Sequence

from tallyhop.answering.citing import Citer
from tallyhop.core.catalog import Catalog
from tallyhop.core.quantities import show_value
from tallyhop.core.results import Row
from tallyhop.core.text import clip

MOST_NAMED = 20  # the text shortens a longer list, and says so; `items` never does


def inert(text: object) -> str:
    """A document's own "[2]" must not pass for one of our citations."""
    return re.sub(r"\[(\d+)\]", r"(\1)", " ".join(str(text).split()))


class Wording:
    def __init__(self, citer: Citer, catalog: Catalog) -> None:
        self.citer, self.catalog = citer, catalog

    def names(self, rows: Sequence[Row], values: bool = False, cited: bool = True, size: int = 0) -> str:
        """`size` is how many there are, where the rows are only a page."""

        def one(row: Row) -> str:
            value = (
                f": {inert(clip(show_value(row.value, row.unit, is_amount=row.is_amount), 120))}"
                if values and row.value is not None
                else ""
            )
            return f"{inert(row.name)}{value} {self.citer.marks(row) if cited else ''}".strip()

        joiner = "; " if values else ", "
        named = [one(row) for row in rows[:MOST_NAMED]]
        more = max(size, len(rows)) - len(named)
        return joiner.join([*named, f"and {more:,} more"] if more else named)

    def sentences(self, rows: Sequence[Row]) -> str:
        """Quoted sentences, grouped by source, each group in the order of its text."""
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row.places[-1].span.source_id, []).append(row)
        lines = []
        for source_id, own in groups.items():
            lines.append(f"{self.catalog.path_of(source_id)}:")
            lines += [
                f"- {inert(row.value).lstrip('-* ')} {self.citer.marks(row)}"
                for row in sorted(own, key=lambda row: row.places[-1].span)
            ]
        return "\n".join(lines)
