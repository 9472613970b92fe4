"""What a step gives: rows, each with the places that bear it out."""

from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

from tallyhop.core.answer import Bounds, Coverage, Operation, Table, Value
from tallyhop.core.data import Field, Hit, Passage, Record, Span
from tallyhop.core.filters import SECTION
from tallyhop.core.formula import Amount

Author: TypeAlias = Literal["reader", "person", "review"]
"""Who gave a value. `review` is a person, though the record's text has changed since."""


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
    is_amount: bool = False
    """Its value is a count or a total."""
    labels: tuple[str, ...] = ()
    """The keys of a group."""
    record_ids: tuple[str, ...] = ()
    """The records in a theme."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One record's value in one column, typed or read. Without a value it is unsure, or else not stated."""

    value: object = None
    is_unsure: bool = False
    is_likely: bool = False
    """It is a yes that counts, but on evidence that is too weak for a count's lower bound."""
    options: tuple[object, ...] = ()
    """All that an unsure cell could be, where that is known."""
    shown: Value = None
    """What to show in the value's place: words in a column of numbers, a best guess, or the value as written."""
    unit: str = ""
    """Of what is shown."""
    places: tuple[Place, ...] = ()
    is_unread: bool = False
    """It is unsure because a budget was spent before its turn."""
    is_skimmed: bool = False
    """A chat model found no value, but was shown less than half of the record."""
    weight: float = 0
    """How typical of its theme the text is."""
    by: Author = "reader"


@dataclass(frozen=True, slots=True)
class Chain:
    """A candidate answer at the end of a chain of facts."""

    text: str
    places: tuple[Place, ...]
    """One for each hop."""
    chance: float
    """That every hop is right."""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CitedTable:
    """A page of a query's table, with the places that each row is to cite."""

    sql: str
    table: Table
    places: list[tuple[Place, ...]]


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
    chains: list[Chain] = field(default_factory=list)
    """The answer that was found and its rivals, best first."""
    doubts: list[str] = field(default_factory=list)
    """Each makes the answer partial."""
    failure: str = ""
    """Why there is nothing to give."""
    cause: Literal["", "not_said", "never_mentioned"] = ""
    """Of a failure: the passages do not say, or no document has a name that the question has."""
    text: str = ""
    """Sentences written for the answer, in which `[n]` means the nth row."""
    table: CitedTable | None = None
    operation: Operation | None = None
    bounds: Bounds | None = None
    amount: Amount | None = None
    """The figure that was found or computed, for a formula to use."""
    rivals: list[Row] = field(default_factory=list)
    """What other sources say instead. Each name is the start of a sentence that its value ends."""
