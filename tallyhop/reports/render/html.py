"""A report as one HTML file that needs nothing else, and prints well."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from tallyhop.core.outputs import MARK
from tallyhop.core.text import clip
from tallyhop.reports.document import Document, Table, ranges

_LEFT, _LENGTH = 230, 370  # of the bars, in a chart that is 720 wide with its labels
_LONGEST_LABEL = 34
_MOST_NAMED = 7  # points of a line


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: str
    x: float
    width: float


def render(document: Document) -> bytes:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    return template.render(report=document, mark=MARK, ranges=ranges, bars=_bars, points=_points, left=_LEFT).encode()


def _bars(table: Table) -> list[Bar]:
    """Each starts at zero, and a negative one runs to the left of it."""
    numbers = [cell.number or 0 for _, cell in table.bars]
    low, high = min(0, *numbers), max(0, *numbers)
    scale = _LENGTH / (high - low or 1)
    return [
        Bar(clip(label, _LONGEST_LABEL), cell.text, round(_LEFT + (min(n, 0) - low) * scale), round(abs(n) * scale))
        for (label, cell), n in zip(table.bars, numbers, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    value: str
    x: int
    y: int
    is_named: bool


def _points(table: Table) -> list[Point]:
    numbers = [cell.number or 0 for _, cell in table.bars]
    low, high, every = min(0, *numbers), max(0, *numbers), -(-len(numbers) // _MOST_NAMED)
    return [
        Point(
            label,
            cell.text,
            60 + 600 * i // (len(numbers) - 1),
            round(190 - 160 * (n - low) / (high - low or 1)),
            not i % every,
        )
        for i, ((label, cell), n) in enumerate(zip(table.bars, numbers, strict=True))
    ]
