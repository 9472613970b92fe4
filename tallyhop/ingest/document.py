"""What every reader gives: the text that citations are cut from, and the blocks in it."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from tallyhop.core.data import DESCRIBED, Header, Pictured
from tallyhop.core.rows import Cell

MAIL_NOUNS = ("email", "message", "mail")


class Description(NamedTuple):
    id: str
    model: str
    text: str


Descriptions: TypeAlias = Mapping[str | int, Sequence[Description]]
"""By where their pictures stand: a page, a link in a Word file, or a second of a video."""


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["heading", "text", "lead", "code", "table", "labels", "picture"]
    """A `lead` is a line set in italics; `labels` holds values that the format itself labels."""
    start: int
    end: int
    level: int = 0
    title: str = ""
    cells: tuple[Cell, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()
    """A table's rows, its header among them. Each cell has the span of its row."""


@dataclass(slots=True)
class Sheet:
    """Rows of data, each written into the text as `column: value` lines.

    A row is kept as its offset, its columns and the lengths of its values, so a large file stays small.
    """

    title: str = ""
    decimal_comma: bool = False
    header: dict[str, None] = field(default_factory=dict)
    """The name of every column, in order, even of one that is empty."""
    start: int = 0
    end: int = 0
    columns: list[tuple[str, ...]] = field(default_factory=list)
    """For each row, the labels of the values that it has."""
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    """For each row, its offset and then the length of each value."""

    def cells(self, text: str) -> Iterable[list[Cell]]:
        numbers = iter(self.numbers)
        for labels in self.columns:
            cells, at = [], next(numbers)
            for label in labels:
                length = next(numbers)
                end = at + len(label) + 2 + length
                cells.append(Cell(label, text[end - length : end], at, end))
                at = end + 1
            yield cells


@dataclass(slots=True)
class Document:
    text: str
    blocks: list[Block] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)
    headers: list[Header] = field(default_factory=list)
    """Those of the sheets, and of any that has a header but no rows."""
    pages: list[int] = field(default_factory=list)
    """The offset at which each page starts."""
    records: str = "auto"
    """What the format itself says a record is. A message is one thing, whatever its headings."""

    nouns: tuple[str, ...] = ()
    """What the format calls one."""
    pictures: list[Pictured] = field(default_factory=list)

    def page_at(self, offset: int) -> int | None:
        return bisect_right(self.pages, offset) or None


class Builder:
    """Writes a document block by block, for formats whose text is not the file itself."""

    def __init__(self) -> None:
        self._written = bytearray()
        self._length = 0
        self._list_end = -9
        self._labels: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._document = Document("")

    def _write(self, text: str) -> tuple[int, int]:
        start = self._length
        # A lone surrogate cannot be stored; its stand-in has the same length, so offsets hold.
        self._written += text.replace("\0", " ").encode("utf-8", "replace") + b"\n\n"
        self._length += len(text) + 2
        return start, start + len(text)

    def page(self) -> None:
        """Start a page."""
        self._document.pages.append(self._length)

    def heading(self, level: int, title: str) -> None:
        if title := " ".join(title.split()):
            self._document.blocks.append(Block("heading", *self._write(title), level=level, title=title))

    def text(self, text: str, kind: Literal["text", "lead", "code"] = "text", joins: bool = False) -> None:
        """With `joins`, this is an item of a list, and is one block with the items before it."""
        if text := text.strip():
            blocks, (start, end) = self._document.blocks, self._write(text)
            if joins and self._list_end == start - 2:
                start = blocks.pop().start
            self._list_end = end if joins else -9
            blocks.append(Block(kind, start, end))

    def pictures(self, descriptions: Iterable[Description]) -> None:
        for id_, model, text in descriptions:
            if all(each.id != id_ for each in self._document.pictures):
                span = self._write(f"{DESCRIBED}: {text}")
                self._document.blocks.append(Block("picture", *span))
                self._document.pictures.append(Pictured(id_, model, *span))

    def labels(self, pairs: Iterable[tuple[str, str]]) -> None:
        cells, at = [], self._length
        for label, value in pairs:
            if value := value.strip():
                cells.append(Cell(label, value, at, at + len(label) + 2 + len(value)))
                at = cells[-1].end + 1
        if cells:
            span = self._write("\n".join(f"{cell.label}: {cell.text}" for cell in cells))
            self._document.blocks.append(Block("labels", *span, cells=tuple(cells)))

    def table(self, rows: Iterable[Sequence[str]], continues: bool = False) -> None:
        """With `continues`, the rows go on from the table before, and take its header unless they repeat it."""
        lines, placed, at = [], [], self._length
        for row in rows:
            texts = [" ".join(cell.split()) for cell in row]
            if any(texts):
                lines.append("| " + " | ".join(texts) + " |")
                placed.append(tuple(Cell("", text, at, at + len(lines[-1])) for text in texts))
                at += len(lines[-1]) + 1
        if lines:
            header = self._document.blocks[-1].rows[:1] if continues and self._document.blocks else ()
            if header and [cell.text for cell in header[0]] != [cell.text for cell in placed[0]]:
                placed.insert(0, header[0])
            self._document.blocks.append(Block("table", *self._write("\n".join(lines)), rows=tuple(placed)))

    def sheet(self, title: str = "", decimal_comma: bool = False, header: Iterable[str] = ()) -> Sheet:
        """Start a run of rows."""
        self._document.sheets.append(Sheet(title, decimal_comma, dict.fromkeys(header), self._length, self._length))
        return self._document.sheets[-1]

    def row(self, pairs: Iterable[tuple[str, str]]) -> None:
        filled = [(label, text) for label, value in pairs if (text := value.strip())]
        if filled:
            labels = tuple(label for label, _ in filled)
            sheet = self._document.sheets[-1]
            start, sheet.end = self._write("\n".join(f"{label}: {text}" for label, text in filled))
            sheet.header.update(dict.fromkeys(labels))
            sheet.columns.append(self._labels.setdefault(labels, labels))
            sheet.numbers.extend([start, *(len(text) for _, text in filled)])

    def done(self, records: str = "auto", nouns: tuple[str, ...] = ()) -> Document:
        self._document.nouns = nouns
        self._document.text, self._document.records = self._written.decode(), records
        self._document.headers = [
            Header(sheet.title, tuple(sheet.header), sheet.start, sheet.end)
            for sheet in self._document.sheets
            if sheet.header
        ]
        self._document.sheets = [sheet for sheet in self._document.sheets if sheet.columns]
        return self._document
