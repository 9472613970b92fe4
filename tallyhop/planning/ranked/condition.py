"""A condition on rows, with the words that it uses and what it is judged by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from tallyhop.core.dates import iso
from tallyhop.planning.ranked.cues import bits
from tallyhop.planning.ranked.links import Linked
from tallyhop.planning.ranked.terms import Term, View
from tallyhop.planning.ranked.ties import Mention
from tallyhop.query.tree import sql_number, sql_text

_MOST_DATES = 3
NEAR = 6  # tokens between a value and its column's name, or its negation


@dataclass(frozen=True, slots=True, eq=False)
class Filter:
    sort: str
    sql: str
    terms: tuple[Term, ...]
    rows: int
    """The rows of the sample that pass, as bits."""
    own: int
    """The tokens that nothing else may use."""
    tokens: int
    features: tuple[str, ...]
    doubt: float = 0
    """How far-fetched it is. Only the least far-fetched candidates are scored."""

    @property
    def first(self) -> int:
        return (self.own & -self.own).bit_length() - 1


def passing(term: Term, test: Callable[[Any], object]) -> int:
    return int("".join("1" if value is not None and test(value) else "0" for value in reversed(term.values)) or "0", 2)


def literal(term: Term, value: object) -> str:
    if term.sort == "date":
        return f"DATE '{iso(int(str(value)))}'"
    is_boolean = term.attribute and "boolean" in (
        term.attribute.column.type,
        getattr(term.attribute.column.measure, "type", ""),
    )
    if isinstance(value, str):
        return value.lower() if is_boolean else sql_text(value)
    return sql_number(value)


class Maker:
    """Makes the conditions of one question on one view."""

    def __init__(self, linked: Linked, view: View) -> None:
        self.linked, self.view, self.words = linked, view, linked.words
        self.named = [
            (term, each) for term in view.terms if term.attribute for each in linked.columns.get(term.attribute, ())
        ]

    def made(
        self,
        sort: str,
        term: Term,
        sql: str,
        rows: int,
        at: range,
        features: Sequence[str],
        doubt: float = 0,
        more: int = 0,
    ) -> Filter:
        """With the nearest mention of its column, and what all conditions are judged by."""
        near = self.mention_near(term, at)
        gap = (
            min(near.first - at.stop, 3)
            if near and near.first >= at.stop
            else max(near.last - at.start, -4)
            if near
            else "none"
        )
        size = "none" if not rows else "all" if rows == self.view.every else "one" if rows.bit_count() == 1 else "some"
        label = term.attribute.label if term.attribute else ""
        general = [
            f"{sort} {term.type}", f"{sort} named {gap}", f"{sort} rows {size}", f"{sort} joins {len(term.joins)}",
            f"filter named {near.fit} {self.linked.best_at(near)}" if near else f"{sort} unnamed {term.type}",
            f"{sort} after {self.words.low(at.start - 1)}", f"filter after {self.words.low(at.start - 1)} on {label}",
        ]  # fmt: skip
        tokens = bits(at) | more | (near.tokens if near else 0)
        return Filter(sort, sql, (term,), rows, bits(at), tokens, (*general, *features), doubt + 0.1 * len(term.joins))

    def spans(self) -> list[tuple[Term, int]]:
        """The days between two dates of a record, with the tokens that name those. Named dates go first."""
        named = {term: each.tokens for term, each in reversed(self.named) if each.strength >= 0.5}
        dates = [term for term in self.view.terms if term.sort == "date" and not term.joins]
        pairs = combinations(sorted(dates, key=lambda term: term not in named)[:_MOST_DATES], 2)
        spans = [(self.view.derived("days", a, b), named.get(a, 0) | named.get(b, 0)) for a, b in pairs]
        return [(term, tokens) for term, tokens in spans if any(term.values)]

    def is_meant(self, term: Term, at: range) -> bool:
        """A lesser date needs a word that is its own."""
        if not term.is_lesser_date or not (near := self.mention_near(term, at)):
            return not term.is_lesser_date
        is_its = near.last < at.start or near.first == at.stop or self.words.low(near.first - 1) in ("by", "of")
        return is_its and near.fit != "exact implied" and near.strength >= 0.3 and self.linked.best_at(near)

    def mention_near(self, term: Term, at: range) -> Mention | None:
        named = (each for other, each in self.named if other.attribute is term.attribute)
        own = filter(None, (each.without(at) for each in named))
        gaps = [(max(each.first - at.stop, at.start - each.last - 1), each) for each in own]
        gap, best = min(gaps, key=lambda pair: pair[0] - 4 * pair[1].strength, default=(0, None))
        return best if gap <= NEAR else None
