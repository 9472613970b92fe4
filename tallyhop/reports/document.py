"""A finished report, in no format yet. All its strings are plain text, for a renderer to escape."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeAlias

from tallyhop.core.answer import Value

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # XML cannot hold most of these
_MOST_BARS = 25  # more cannot be read on one page; the table has every row
_LONGEST_FIGURE = 16  # characters that fit a tile in large type


def clean(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


@dataclass(frozen=True, slots=True)
class Cell:
    """Text with the numbers of its sources, in a table or a paragraph."""

    text: str
    refs: tuple[int, ...] = ()
    number: float | None = None
    unit: str = ""
    is_doubt: bool = False


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 3
    new_page: bool = False


@dataclass(frozen=True, slots=True)
class Paragraph:
    pieces: list[Cell]
    is_note: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    headings: list[str]
    """Empty for a table of labels and values."""
    rows: list[list[Cell]]
    chart: str = ""
    """The title of a bar chart of the second column, if it has one."""
    is_timed: bool = False
    """Its first column is periods in their order, so the chart is a line."""

    @property
    def bars(self) -> list[tuple[str, Cell]]:
        """Its first rows. Unsure ones come last in a table, and are not drawn."""
        return [
            (row[0].text, row[1])
            for row in self.rows[: None if self.is_timed else _MOST_BARS]
            if self.chart and row[1].number is not None
        ]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures, which stand to the right."""
        columns = [[cell for cell in column if not cell.is_doubt] for column in zip(*self.rows, strict=True)]
        return [bool(self.headings and own) and all(cell.number is not None for cell in own) for own in columns]


Block: TypeAlias = Heading | Paragraph | Table


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    new_page: bool = False


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    value: Cell

    @property
    def caption(self) -> Cell:
        return Cell(self.label, self.value.refs)

    @property
    def is_long(self) -> bool:
        return len(self.value.text) > _LONGEST_FIGURE


@dataclass(frozen=True, slots=True)
class Quote:
    n: int
    source: str
    record: str
    page: int | None
    text: str
    sql: str = ""
    """Set where it is no quote, but says which rows a figure is of."""

    @property
    def shown(self) -> str:
        return self.text if self.sql else f"“{self.text}”"

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.source, f"page {self.page}" if self.page else "", self.record]))


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    subtitle: str
    opening: list[Paragraph]
    figures: list[Figure]
    sections: list[Section]
    """The last is on what could not be established."""
    sources: list[Quote]
    about: Section
    rows: list[tuple[int, str, Value, str, str]] = field(default_factory=list)
    """Behind the figures: each with the number of its source, its name, value, file and quote."""


def ranges(refs: Iterable[int]) -> list[tuple[int, str]]:
    """Runs of numbers, each as its first and its text: 1, 2, 3, 5 become "1–3" and "5"."""
    found = []
    for _, pairs in groupby(enumerate(sorted(set(refs))), key=lambda pair: pair[1] - pair[0]):
        run = [n for _, n in pairs]
        found += [(run[0], f"{run[0]}–{run[-1]}")] if len(run) > 2 else [(n, str(n)) for n in run]
    return found


def marks(refs: Iterable[int]) -> str:
    listed = ", ".join(text for _, text in ranges(refs))
    return f"[{listed}]" if listed else ""
