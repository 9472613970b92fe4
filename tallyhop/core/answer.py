"""The results that callers get. Their JSON is part of the public interface."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from tallyhop.core.data import DESCRIBED

Status: TypeAlias = Literal["answered", "partial", "not_found", "unclear"]
Value: TypeAlias = bool | int | float | str | None
Operation: TypeAlias = Literal[
    "count", "distinct", "share", "any", "every", "sum", "mean", "median", "figure", "max", "min", "tally", "group",
    "list", "compare", "table",
]  # fmt: skip
Code: TypeAlias = Literal[
    "doubt", "warning", "never_held", "repeated_rows", "lost_nulls", "unsure_cells", "same_keys", "mixed_units",
    "more_pages", "not_covered", "unfinished_sync", "review", "described",
    "token_limit", "model_silent", "model_hint", "thread_changed", "failed", "not_stated", "not_said", "no_answer",
]  # fmt: skip
Outcome: TypeAlias = Literal["matched", "unsure", "rejected", "not_stated"]


class Citation(BaseModel):
    """A quote, cut from the stored text of a source between `start` and `end`."""

    n: int
    source: str
    record: str
    section: str | None = None
    page: int | None = None
    start: int
    end: int
    quote: str
    url: str | None = None
    described_by: str | None = Field(default=None, exclude_if=lambda model: not model)
    """The model whose description of a picture this quotes. A document's own words leave it out."""


def marked_quote(citation: Citation) -> str:
    """For places that show a quote without its section, where a model's description would pass for the document."""
    is_unmarked = citation.described_by and DESCRIBED not in citation.quote
    return f"{DESCRIBED}: {citation.quote}" if is_unmarked else citation.quote


class Item(BaseModel):
    """A member of a count or list, a group with its figure, or a compared thing with its value."""

    name: str
    value: Value = None
    unit: str | None = None
    citations: list[int] = []
    record_id: str | None = None
    members: list[str] = Field(default=[], exclude_if=lambda members: not members)
    """The ids of the records in a theme. Other items leave it out."""


class Coverage(BaseModel):
    """What became of every record in scope. The four outcomes add up to `total`."""

    total: int
    matched: int = 0
    rejected: int = 0
    not_stated: int = 0
    unsure: int = 0


class Column(BaseModel):
    name: str
    unit: str | None = None


class Table(BaseModel):
    """One page of a query's result. `citations` has a list for each row."""

    columns: list[Column]
    rows: list[list[Value | list[Value]]]
    citations: list[list[int]] = []
    total_rows: int


class Bounds(BaseModel):
    """A count without the unsure records, and with them."""

    low: int
    high: int


class Alternative(BaseModel):
    """Another way to read the question."""

    understood_as: str
    sql: str
    value: Value = None


class Notice(BaseModel):
    """Something to know about an answer. Programs go by its code, since its wording may change."""

    code: Code
    text: str


class Evidence(BaseModel):
    """A passage that a search found, or that an answer rests on."""

    record_id: str
    record: str
    source: str
    text: str
    section: str | None = None
    page: int | None = None
    start: int = 0
    end: int = 0
    score: float | None = None


class Step(BaseModel):
    """One thing that the agent did: the step, the tool it chose, and what came of it."""

    step: str
    tool: str = ""
    input: str = ""
    result: str = ""


class Usage(BaseModel):
    """Calls to the chat model and their tokens, by the provider's figures where it gives them."""

    model_calls: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    largest_prompt: int = 0
    seconds: float = 0


class Answer(BaseModel):
    """An answer, the rows behind it, a quote for each row, and what was and was not examined."""

    question: str
    status: Status
    text: str
    value: Value = None
    unit: str | None = None
    items: list[Item] = []
    coverage: Coverage | None = None
    unsure: list[Item] = []
    citations: list[Citation] = []
    evidence: list[Evidence] = []
    understood_as: str = ""
    sql: str | None = None
    operation: Operation | None = None
    table: Table | None = None
    bounds: Bounds | None = None
    alternatives: list[Alternative] = []
    steps: list[Step] = []
    warnings: list[str] = []
    notices: list[Notice] = []
    usage: Usage = Usage()

    def notice(self, code: Code) -> str:
        """The text of its first notice with this code, or an empty one."""
        return next((notice.text for notice in self.notices if notice.code == code), "")

    def __str__(self) -> str:
        return self.text


class Excerpt(BaseModel):
    """The stored text of a source from `start` to `end`, with what stands before and after it."""

    source: str
    page: int | None = None
    start: int
    end: int
    before: str
    quote: str
    after: str
    picture: str | None = Field(default=None, exclude_if=lambda picture: not picture)
    """Where the quote is a model's description, the picture, as a `data:` address."""


class SourceSummary(BaseModel):
    """A file in the collection. `source` is its name in citations, and `problem` says why it could not be read."""

    id: str
    source: str
    problem: str | None = None
    synced: bool = False
    """It is a file in a folder, so the next sync brings it back if it is removed."""


class Skipped(BaseModel):
    source: str
    reason: str


class IngestReport(BaseModel):
    """What a sync did, counted in files."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = []
    warnings: list[str] = []
