"""What a step gives: rows, each with the places that bear it out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

from tallyhop.core.answer import Coverage, Value
from tallyhop.core.data import Field, Hit, Passage, Record, Span
from tallyhop.core.filters import SECTION
from tallyhop.core.formula import Amount


class Outcome(Enum):
    MATCHED = "matched"
    REJECTED = "rejected"
    NOT_STATED = "not_stated"
    UNSURE = "unsure"


@dataclass(frozen=True, slots=True)
class Place:
    """Where a quote is to be cut."""

    span: Span
    record_id: str
    record: str
    section: str | None = None
    cell: str = ""
    """Which figure of a table's row is meant: its label, period and unit. Each has a citation of its own."""

    @classmethod
    def of(cls, record: Record, at: Field | None = None) -> Self:
        start = (at or record).start
        above = [heading for heading in record.all(SECTION) if heading.start <= start]
        section = max(above, key=lambda heading: heading.start).text if above else None
        return cls(record.span(at), record.id, record.name, section)

    @classmethod
    def within(cls, passage: Passage, start: int, end: int) -> Self:
        span = Span(passage.source_id, passage.start + start, passage.start + end)
        return cls(span, passage.record_id, passage.record, passage.section or None)


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    record_id: str | None = None
    places: tuple[Place, ...] = ()
    value: Value = None
    """As it is shown: a number is in `unit`, a date is ISO."""
    unit: str = ""
    number: float | None = None
    """In base units, for ordering and arithmetic."""
    labels: tuple[str, ...] = ()
    """The groups that the value puts the record in, where it is a list."""
    members: tuple[str, ...] = ()
    """The names in a group."""
    record_ids: tuple[str, ...] = ()
    """The records in a theme."""


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    row: Row


@dataclass(frozen=True, slots=True)
class Lead:
    """A candidate answer at the end of a chain of facts."""

    text: str
    places: tuple[Place, ...]
    """One for each hop."""
    chance: float
    """That every hop is right."""
    doubts: tuple[str, ...] = ()


@dataclass(slots=True)
class Result:
    rows: list[Row] = field(default_factory=list)
    unsure: list[Row] = field(default_factory=list)
    silent: list[Row] = field(default_factory=list)
    """Records that do not state what was asked, where they were examined one by one."""
    coverage: Coverage | None = None
    value: Value = None
    unit: str = ""
    evidence: list[Hit] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)
    """The answer that was found and its rivals, best first."""
    doubts: list[str] = field(default_factory=list)
    """Each makes the answer partial."""
    failure: str = ""
    """Why there is nothing to give."""
    text: str = ""
    """Sentences written for the answer, in which `[n]` means the nth row."""
    denied: int = 0
    """Records that were rejected on a reading of their text."""
    unread: int = 0
    """Unsure records that a spent budget left unexamined."""
    amount: Amount | None = None
    """The figure that was found or computed, for a formula to use."""
    rivals: list[Row] = field(default_factory=list)
    """What other sources say instead. Each name is the start of a sentence that its value ends."""

    @classmethod
    def of(cls, verdicts: Iterable[Verdict]) -> Self:
        """Account for every record in scope, so that a count has its denominator."""
        rows: dict[Outcome, list[Row]] = {outcome: [] for outcome in Outcome}
        for verdict in verdicts:
            rows[verdict.outcome].append(verdict.row)
        seen = Counter({outcome.value: len(found) for outcome, found in rows.items()})
        coverage = Coverage(total=seen.total(), **seen)
        return cls(rows[Outcome.MATCHED], rows[Outcome.UNSURE], rows[Outcome.NOT_STATED], coverage)
