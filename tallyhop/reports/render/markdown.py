"""A report as Markdown. A chart is a column of bars, which every viewer shows."""

import re
from collections.abc import Iterator

from tallyhop.core.outputs import MARK
from tallyhop.reports.document import Block, Cell, Document, Heading, Paragraph, Section, Table, marks

_MARKUP = re.compile(r"[\\`*_\[\]<>|#~&$]|^[-+=(:]")
_LONGEST_BAR = 20


def render(document: Document) -> bytes:
    parts = [f"<!-- {MARK} -->", f"# {_escaped(document.title)}", f"*{_escaped(document.subtitle)}*"]
    parts += map(_block, document.opening)
    if document.figures:
        figures = Table(["Figure", "Value"], [[Cell(figure.label), figure.value] for figure in document.figures])
        parts += _section(Section("Key figures", [figures]))
    for section in document.sections:
        parts += _section(section)
    if document.sources:
        lines = (f"{quote.n}. {_escaped(quote.place)}: {_escaped(quote.shown)}" for quote in document.sources)
        parts += ["## Sources", "\n".join(lines)]
    return ("\n\n".join([*parts, *_section(document.about)]) + "\n").encode()


def _section(section: Section) -> Iterator[str]:
    yield f"## {_escaped(section.title)}"
    yield from map(_block, section.blocks)


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_escaped(block.text)}"
        case Paragraph():
            text = "".join(map(_cell, block.pieces)).strip()
            return f"*{text}*" if block.is_note else text
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    headings = [_escaped(heading) for heading in table.headings] or ["", ""]
    rules = ["---:" if is_numeric else "---" for is_numeric in table.numeric]
    rows = [list(map(_cell, row)) for row in table.rows]
    numbers = [row[1].number or 0 for row in table.rows] if table.chart else []
    if numbers and min(numbers) >= 0 < max(numbers):  # bars from one edge cannot show a negative figure
        headings, rules = [*headings, ""], [*rules, "---"]
        rows = [[*row, "█" * round(_LONGEST_BAR * n / max(numbers))] for row, n in zip(rows, numbers, strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rules, *rows))


def _cell(cell: Cell) -> str:
    return f"{_escaped(cell.text)} {marks(cell.refs)}" if cell.refs else _escaped(cell.text)


def _escaped(text: str) -> str:
    """Markup anywhere, and whatever would start a list, a rule or a link if it came first."""
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))
