"""The lines of a PDF's pages, with their places and sizes, and its ruled tables.

pdfium gives text in the order in which it was drawn, which keeps columns apart. It loses the rows of some ruled
tables, so pages with rules also go through pdfplumber.
"""

import io
import re
import threading
from dataclasses import dataclass, field
from typing import Any

import pdfplumber
import pypdfium2 as pdfium

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.figures.amounts import read_amount
from tallyhop.ingest.figures.columns import header_in_line
from tallyhop.ingest.readers import pictures
from tallyhop.ingest.readers.pdf_forms import FormField, filled_in
from tallyhop.ingest.readers.pdf_turning import upright

PDFIUM = threading.Lock()  # pdfium is not thread-safe
_STAMP = 20  # characters; a scanned page may carry a number or a stamp as text
_SCAN_SCALE, _MOST_PIXELS = 2.5, 3000
_LARGE_FIGURE = 0.08  # of the page; smaller pictures are logos and ornaments
_FEWEST_RULES = 4
_THICKEST_RULE = 4  # points; a taller shape may be the side of a cell
_FEWEST_ROWS = 3
_CELL_GAP = 1.2  # of the type's height; a wider space parts two cells


@dataclass(slots=True)
class Line:
    cells: list[str]
    left: float
    top: float
    size: float
    rows: list[list[str]] = field(default_factory=list)
    """Set where this stands for a whole table."""
    spans: list[tuple[float, float]] = field(default_factory=list)
    """The left and right of each cell."""

    @property
    def text(self) -> str:
        return " ".join(self.cells)


@dataclass(slots=True)
class Page:
    height: float
    lines: list[Line]
    outline: dict[str, int] = field(default_factory=dict)
    """The bookmarks that point here, with their levels."""
    is_unread: bool = False
    """It is a picture, and OCR is not installed."""
    is_filled: bool = False
    """Pictures cover most of it."""
    figures: list[str] = field(default_factory=list)
    """What OCR read in its pictures."""
    fields: list[FormField] = field(default_factory=list)


def pages_of(data: bytes) -> list[Page]:
    with PDFIUM:
        try:
            pdf = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if "password" in str(error).lower():
                raise UnreadableError("it is locked with a password; save a copy without one") from None
            raise
        with pdf, pdfplumber.open(io.BytesIO(upright(pdf) or data)) as plumbed:
            pages = [_page(pdf[n], plumbed, n) for n in range(len(pdf))]
            for page, own in zip(pages, plumbed.pages, strict=False) if pdf.get_formtype() else ():
                page.fields = filled_in(own.page_obj.annots, page.height)
            for mark in pdf.get_toc():
                if (target := mark.get_dest()) and (n := target.get_index()) is not None and n < len(pages):
                    pages[n].outline[mark.get_title()] = mark.level + 1
    return pages


def _page(page: Any, plumbed: Any, n: int) -> Page:
    height = page.get_height()
    lines = _lines(page.get_textpage(), height)
    if lines and not has_figures_by_period(lines) and _may_have_grid(page):
        for table in plumbed.pages[n].find_tables():
            lines = _with_table(lines, table)
        plumbed.pages[n].close()
    is_scan = sum(len(line.text) + len(line.rows) * 20 for line in lines) < _STAMP and any(
        page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
    )
    figures: list[str] = []
    if is_scan and pictures.has_ocr():
        scale = min(_SCAN_SCALE, _MOST_PIXELS / max(page.get_size()))
        lines, is_scan = (
            [Line(*found) for found in pictures.lines_in(page.render(scale=scale).to_pil(), scale)] or lines,
            False,
        )
    elif pictures.has_ocr():
        figures = _figures(page, lines)
    boxes = [image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])] if is_scan else []
    is_filled = (
        2 * sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > page.get_width() * height
    )
    page.close()
    return Page(height, lines, is_unread=is_scan, is_filled=is_filled, figures=figures)


def has_figures_by_period(lines: list[Line]) -> bool:
    """Such rows come out whole already. Their shaded stripes would only be taken for tables of one row each."""
    rows = sum(len(line.cells) > 2 and all(map(read_amount, line.cells[-2:])) for line in lines)
    return rows >= _FEWEST_ROWS and any(len(header_in_line(line.text)) > 1 for line in lines)


def _may_have_grid(page: Any) -> bool:
    """Looking for ruled tables takes half a second a page, and underlines alone make none."""
    boxes = [path.get_bounds() for path in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_PATH])]
    is_turned = bool(page.get_rotation())
    return len(boxes) >= _FEWEST_RULES and (
        is_turned or any(top - bottom > _THICKEST_RULE for _, bottom, _, top in boxes)
    )


def _figures(page: Any, lines: list[Line]) -> list[str]:
    """The text of large pictures. One that has lines on top of it is a background, or a scan that was read before."""
    width, height = page.get_size()
    found = []
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = image.get_bounds()
        is_covered = any(left <= line.left < right and bottom < height - line.top < top for line in lines)
        margins = [max(margin, 0) for margin in (left, bottom, width - right, height - top)]
        shown = max(width - margins[0] - margins[2], 0) * max(height - margins[1] - margins[3], 0)
        if shown >= _LARGE_FIGURE * width * height and not is_covered:
            scale = min(_SCAN_SCALE, _MOST_PIXELS / max(width, height))
            found.append(pictures.text_in(page.render(scale=scale, crop=margins).to_pil()))
    return found


def _lines(text_page: Any, height: float) -> list[Line]:
    raw = pdfium.raw
    text = "".join(chr(raw.FPDFText_GetUnicode(text_page, i)) for i in range(text_page.count_chars()))
    lines: list[Line] = []
    for line in re.finditer(r"[^\r\n]*\S[^\r\n]*", text):
        words = list(re.finditer(r"\S+", line[0]))
        firsts = [text_page.get_charbox(line.start() + word.start(), loose=True) for word in words]
        size = sorted(box[3] - box[1] for box in firsts)[len(firsts) // 2]
        cells, spans = list[str](), list[tuple[float, float]]()
        for word, box in zip(words, firsts, strict=True):
            right = text_page.get_charbox(line.start() + word.end() - 1, loose=True)[2]
            if not cells or (box[0] - spans[-1][1] > _CELL_GAP * size and cells[-1] not in ("$", "€", "£", "•", "-")):
                cells.append(word[0])
                spans.append((box[0], right))
            else:
                cells[-1], spans[-1] = f"{cells[-1]} {word[0]}", (spans[-1][0], right)
        # A hyphen at a line's end is one of these.
        cells = [re.sub(r"[\x00-\x1f\ufffe\xad]", "", cell) for cell in cells]
        own = Line(cells, firsts[0][0], height - firsts[0][3], round(size * 2) / 2, spans=spans)
        if lines and _is_rest_of(lines[-1], own):
            lines[-1].cells += cells
            lines[-1].spans += spans
        else:
            lines.append(own)
    return lines


def _is_rest_of(line: Line, other: Line) -> bool:
    """pdfium ends a line at a cell of one character."""
    is_beside = abs(line.top - other.top) < 1 and other.left - line.spans[-1][1] > _CELL_GAP * line.size
    return is_beside and 1 in (len(line.cells[-1]), len(other.cells[0]))


def _with_table(lines: list[Line], table: Any) -> list[Line]:
    """Put a table in the place of its lines, unless that would lose text or it is only a frame."""
    left, top, right, bottom = table.bbox
    cells = table.extract()
    rows = [[" ".join((cell or "").split()) for cell in row] for row in cells]
    inside = [
        i
        for i, line in enumerate(lines)
        if left - 3 <= line.left <= right and top <= line.top + line.size / 2 <= bottom
    ]
    had = sum(len("".join(lines[i].text.split())) for i in inside)
    kept = sum(len("".join(cell.split())) for row in rows for cell in row)
    crowded = any(cell and cell.count("\n") > 3 and cell[:1].isdigit() for row in cells for cell in row)
    if not inside or len(rows[0]) < 2 or crowded or not 0.97 * had <= kept <= 1.1 * had + 10:
        return lines
    table_line = Line([], left, top, 0, rows)
    return [table_line if i == inside[0] else line for i, line in enumerate(lines) if i == inside[0] or i not in inside]
