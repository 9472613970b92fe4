"""A plan: a small typed program whose steps refer to earlier steps by number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tallyhop.core.dates import Period
from tallyhop.core.filters import Comparison
from tallyhop.core.fiscal import Fiscal
from tallyhop.core.formula import Formula, inputs_in
from tallyhop.core.quantities import Quantity
from tallyhop.finding.steps import Compare, Find
from tallyhop.reading.scan import Ask

Op: TypeAlias = Literal[
    "count", "list", "share", "any", "sum", "mean", "median", "max", "min", "distinct", "group", "compare", "same",
    "difference", "value",
]  # fmt: skip
Measure: TypeAlias = Literal["value", "length", "year", "month"]
Refusal: TypeAlias = tuple[Literal["not_found", "unclear"], str]


@dataclass(frozen=True, slots=True)
class Relative:
    """What a value is compared with, if not a literal: a named record's, the mean, or another field of its own."""

    key: str
    label: str
    record_id: str = ""
    is_mean: bool = False


@dataclass(frozen=True, slots=True)
class FieldTest:
    """`is` takes texts, `~` one text, and a comparison a quantity, a period or a version."""

    key: str
    op: Comparison | Literal["is", "~", "exists"]
    operand: tuple[str, ...] | str | Quantity | Period | Relative = ()
    measure: Measure = "value"


@dataclass(frozen=True, slots=True)
class Named:
    """The record is one of these."""

    ids: tuple[str, ...]
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class NameHas:
    words: str


@dataclass(frozen=True, slots=True)
class Mentions:
    phrase: str


@dataclass(frozen=True, slots=True)
class Reads:
    """A claim that the text must bear out, or a quantity to read and then compare in code."""

    ask: Ask
    bounds: tuple[tuple[Comparison, Quantity], ...] = ()
    silence_is_no: bool = False
    """For "has no clause on": a record that does not say lacks it."""


@dataclass(frozen=True, slots=True)
class Refers:
    """The record's field names a record of an earlier step; or, `inverse`, their field names it."""

    key: str
    step: int
    inverse: bool = False
    shares: bool = False
    """Instead, the field has the same value as theirs."""


@dataclass(frozen=True, slots=True)
class AllOf:
    of: "tuple[Condition, ...]" = ()


@dataclass(frozen=True, slots=True)
class AnyOf:
    of: "tuple[Condition, ...]"


@dataclass(frozen=True, slots=True)
class Negated:
    of: "Condition"


Leaf: TypeAlias = FieldTest | Named | NameHas | Mentions | Reads | Refers
Condition: TypeAlias = Leaf | AllOf | AnyOf | Negated


def leaves(condition: Condition) -> Iterator[Leaf]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.of:
            yield from leaves(part)
    elif isinstance(condition, Negated):
        yield from leaves(condition.of)
    else:
        yield condition


def conjuncts(condition: Condition) -> list[Condition]:
    return [each for part in condition.of for each in conjuncts(part)] if isinstance(condition, AllOf) else [condition]


@dataclass(frozen=True, slots=True)
class Attribute:
    """One value for each record: from a field, or else read from its text."""

    key: str | None = None
    measure: Measure = "value"
    unit: str = ""
    ask: Ask | None = None
    is_open: bool = False
    """The question does not say what sort of value it wants, so the records decide."""


@dataclass(frozen=True, slots=True)
class Select:
    kind: str
    where: Condition = AllOf()
    among: int | None = None


@dataclass(frozen=True, slots=True)
class Extract:
    of: int
    attribute: Attribute


@dataclass(frozen=True, slots=True)
class Compute:
    op: Op
    of: int
    other: int | None = None
    """The whole of a share, or the values to aggregate in each group."""
    within: Literal["count", "sum", "mean", "median"] = "count"
    n: int = 1
    is_nth: bool = False
    """Of an extreme: only the one in place `n`, not all up to it."""
    is_test: bool = False
    """Of a share: the answer is whether it is the whole."""
    having: tuple[tuple[Comparison, float], ...] = ()
    """Of groups: only those whose figure passes these."""
    minus: Named | None = None
    """Of a difference: the record whose value is taken away. Without it, the lower one is."""


@dataclass(frozen=True, slots=True)
class Join:
    """Several answers side by side, each under its label."""

    parts: tuple[tuple[str, int], ...]


@dataclass(frozen=True, slots=True)
class Figure:
    """Find one cell in the tables of an organisation's reports."""

    term: str
    organisation: str
    period: Fiscal
    sources: tuple[str, ...]
    home: str = ""
    """The report for the period that the question is about."""
    keeps_to_home: bool = False
    """A later report that restates the figure is shown, but does not lead."""
    statements: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.organisation} {self.period} {self.term}".strip()


@dataclass(frozen=True, slots=True)
class Shown:
    """How a figure is to be given."""

    scale: float | None = None
    currency: str = ""
    is_percent: bool = False
    places: int | None = None


@dataclass(frozen=True, slots=True)
class Calculate:
    name: str
    formula: Formula
    shown: Shown = Shown()
    is_test: bool = False
    """The answer is whether the result is above zero."""


@dataclass(frozen=True, slots=True)
class Tabulate:
    """Figures under their rows and columns. With `pick`, the answer is the place of the highest or the lowest."""

    name: str
    parts: tuple[tuple[str, str, int], ...]
    pick: str = ""


@dataclass(frozen=True, slots=True)
class About:
    """The records of a set whose free text is about any of some topics."""

    of: int
    keys: tuple[str, ...]
    """The fields that hold the text. With none, it is the record's own."""
    topics: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Themes:
    """Sort a set's free text into the categories given, or else into groups that it finds."""

    of: int
    keys: tuple[str, ...]
    categories: tuple[str, ...] = ()
    by: Attribute | None = None
    k: int | None = None
    """The number of groups, where the question gives it."""
    most: int | None = None
    """How many themes to show."""
    wants_largest: bool = False


@dataclass(frozen=True, slots=True)
class Sql:
    """A query that is written out already."""

    sql: str
    kind: str


Step: TypeAlias = (
    Find | Sql | Select | Extract | Compute | Join | Compare | Figure | Calculate | Tabulate | About | Themes
)

OVER_RECORDS = (Select, Extract, Compute, About, Themes)
"""The steps that become SQL. One query has a step and all that it rests on."""


def inputs_of(step: Step) -> list[int]:
    match step:
        case Find():
            needed = [step.within, *step.after, *step.beside]
        case Select():
            needed = [step.among, *(leaf.step for leaf in leaves(step.where) if isinstance(leaf, Refers))]
        case Extract() | About() | Themes():
            needed = [step.of]
        case Figure() | Sql():
            needed = []
        case Calculate():
            needed = list(inputs_in(step.formula))
        case Tabulate():
            needed = [number for *_, number in step.parts]
        case Compute():
            needed = [step.of, step.other]
        case Join() | Compare():
            needed = [number for _, number in step.parts]
    return [number for number in needed if number is not None]


@dataclass(frozen=True, slots=True)
class Among:
    """The records of the last answer, to which a follow-up is kept."""

    kind: str
    record_ids: tuple[str, ...]
    shown_ids: tuple[str, ...]
    """The same, by the ids that users see."""


@dataclass(frozen=True, slots=True)
class Plan:
    """The last step gives the answer."""

    steps: Sequence[Step] = ()
    doubts: Sequence[str] = ()
    """What of the question the plan does not express, or only guesses at. Each makes the answer partial."""
    notes: Sequence[str] = ()
    """How words of the question were taken."""
    dates: Sequence[str] = ()
    """What words such as "latest" were taken to mean. The answer's text shows these."""
    shows_ids: bool = False
    """The question goes by IDs, so each record is shown with its own."""
    alternatives: Sequence[str] = ()
    """The SQL of other readings."""
    refusal: Refusal | None = None
    question: str = ""
    """As it was planned: a follow-up is written out."""
    among: Among | None = None

    def kind_of(self, number: int) -> str | None:
        """The kind of record that a step's rows are about."""
        step = self.steps[number]
        if isinstance(step, Select | Sql):
            return step.kind
        return self.kind_of(step.of) if isinstance(step, Extract | Compute | About | Themes) else None

    def where_of(self, number: int) -> Condition:
        step = self.steps[number]
        return step.where if isinstance(step, Select) else AllOf()

    def lineage(self, number: int) -> list[int]:
        """A step and all that it rests on, in order."""
        return sorted({number, *(n for earlier in inputs_of(self.steps[number]) for n in self.lineage(earlier))})


def tests_in(plan: Plan) -> list[Condition]:
    return [each for step in plan.steps if isinstance(step, Select) for each in conjuncts(step.where)]
