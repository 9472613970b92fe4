"""A report as a Word document, in Word's own styles so that it can be restyled."""

import io
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Emu, Mm, Pt, RGBColor

from tallyhop.batch.workbook import ACCENT
from tallyhop.core.outputs import MARK
from tallyhop.core.text import clip
from tallyhop.reports.document import Block, Cell, Document, Figure, Heading, Paragraph, Section, Table, marks
from tallyhop.reports.render.styles import DOUBT, MUTED, RULE, TINT
from tallyhop.reports.render.word_chart import add_chart

_W = nsdecls("w")
_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(20)
_WIDTH = _PAGE[0] - 2 * _MARGIN
_TILES = 4  # key figures in a row
_SHORT_TABLE = 8  # rows that are kept on one page
_STYLES = {  # points of type, colour, and points before and after
    "Normal": (10.5, None, 0, 5), "Title": (26, ACCENT, 0, 4), "Heading 1": (15, ACCENT, 18, 5),
    "Heading 2": (11.5, "1C2329", 11, 3), "Heading 3": (10.5, MUTED, 8, 2), "Footer": (8.5, MUTED, 0, 0),
    "Note": (9, MUTED, 3, 6), "Cell": (9.5, None, 2, 2), "Source": (8.5, None, 0, 2),
}  # fmt: skip


def render(document: Document) -> bytes:
    word = _blank(document.title)
    word.add_heading(document.title, 0)
    word.add_paragraph(document.subtitle, "Note")
    for paragraph in document.opening:
        _block(word, paragraph)
    if document.figures:
        word.add_heading("Key figures", 1)
        _figures(word, document.figures)
    for section in document.sections:
        _section(word, section)
    if document.sources:
        word.add_heading("Sources", 1)
    for quote in document.sources:
        line = word.add_paragraph(f"{quote.n}.\t", "Source")
        _run(line, f"{quote.place}: ", MUTED)
        line.add_run(quote.shown)
    _section(word, document.about)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def _blank(title: str) -> Any:
    word: Any = docx.Document()
    about = word.core_properties
    about.title, about.author, about.comments = clip(title, 200), "", MARK
    about.created = about.modified = datetime.now(UTC)
    for name, (size, colour, before, after) in _STYLES.items():
        style = word.styles[name] if name in word.styles else word.styles.add_style(name, word.styles["Normal"].type)
        style.font.name, style.font.size = "Calibri", Pt(size)
        style.font.color.rgb = RGBColor.from_string(colour) if colour else None
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.05
    hanging = word.styles["Source"].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Mm(9), Mm(-9)
    page = word.sections[0]
    page.page_width, page.page_height = _PAGE
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer.add_run(f"{clip(title, 90)} · ")
    footer._p.append(parse_xml(f'<w:fldSimple {_W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return word


def _section(word: Any, section: Section) -> None:
    word.add_heading(section.title, 1).paragraph_format.page_break_before = section.new_page
    for previous, block in zip([None, *section.blocks], section.blocks, strict=False):
        if isinstance(previous, Table) and isinstance(block, Table):
            word.add_paragraph(style="Note")  # Word joins tables that touch
        _block(word, block)


def _block(word: Any, block: Block) -> None:
    match block:
        case Heading():
            word.add_heading(block.text, block.level - 1).paragraph_format.page_break_before = block.new_page
        case Paragraph():
            paragraph = word.add_paragraph(style="Note" if block.is_note else None)
            paragraph.paragraph_format.keep_with_next = not block.is_note and len(block.pieces) == 1
            for piece in block.pieces:
                _cited(paragraph, piece)
        case Table():
            if block.chart:
                add_chart(word.add_paragraph(), block, _WIDTH)
                if len(block.bars) < len(block.rows):
                    word.add_paragraph(f"The chart shows the first {len(block.bars)} rows of the table.", "Note")
            _table(word, block)


def _figures(word: Any, figures: list[Figure]) -> None:
    across = min(len(figures), _TILES)
    table = _grid(word, [1] * across, _WIDTH, "FFFFFF", 36, ("insideH", "insideV"))
    for start in range(0, len(figures), across):
        for cell, figure in zip(table.add_row().cells, figures[start : start + across], strict=False):
            _shade(cell)
            top = cell.paragraphs[0]
            top.paragraph_format.space_before, top.paragraph_format.space_after = Pt(5), Pt(0)
            run = _run(top, figure.value.text, DOUBT if figure.value.is_doubt else ACCENT)
            run.bold, run.font.size = True, Pt(11 if figure.is_long else 17)
            _cited(cell.add_paragraph(style="Cell"), figure.caption)


def _table(word: Any, block: Table) -> None:
    rows = ([[Cell(heading) for heading in block.headings]] if block.headings else []) + block.rows
    lengths = [min(max(len(cell.text + marks(cell.refs)) for cell in own), 60) + 4 for own in zip(*rows, strict=True)]
    numeric, style = block.numeric, word.styles["Cell"].style_id
    width = _WIDTH * 2 // 3 if numeric in ([False], [False, True]) else _WIDTH  # a figure stays near its name
    table = _grid(word, lengths if block.headings else [3, 7], width, RULE, 4, ("bottom", "insideH"))
    for n, own in enumerate(rows):
        row, is_header = table.add_row(), n == 0 and bool(block.headings)
        for flag in ["cantSplit", "tblHeader"][: 1 + is_header]:
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:{flag} {_W}/>"))
        for column, (cell, content) in enumerate(zip(row.cells, own, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by name, it would be looked up again for each of thousands of cells
            if numeric[column]:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if is_header or (len(rows) <= _SHORT_TABLE and n < len(rows) - 1):
                paragraph.paragraph_format.keep_with_next = True
            if is_header:
                _shade(cell)
                _run(paragraph, content.text, ACCENT).bold = True
            else:
                _cited(paragraph, content, MUTED if column == 0 and not block.headings else None)


def _grid(word: Any, shares: list[int], width: int, colour: str, eighths: int, edges: tuple[str, ...]) -> Any:
    """An empty table with rules at these edges."""
    table = word.add_table(0, len(shares))
    lines = "".join(f'<w:{edge} w:val="single" w:sz="{eighths}" w:color="{colour}"/>' for edge in edges)
    table._tbl.tblPr.insert_element_before(parse_xml(f"<w:tblBorders {_W}>{lines}</w:tblBorders>"), "w:tblLook")
    table.autofit = False
    for column, share in zip(table.columns, shares, strict=True):
        column.width = Emu(width * share // sum(shares))
    return table


def _shade(cell: Any) -> None:
    cell._tc.get_or_add_tcPr().append(parse_xml(f'<w:shd {_W} w:val="clear" w:color="auto" w:fill="{TINT}"/>'))


def _cited(paragraph: Any, cell: Cell, colour: str | None = None) -> None:
    _run(paragraph, cell.text, DOUBT if cell.is_doubt else colour).italic = cell.is_doubt or None
    if cell.refs:
        _run(paragraph, f"\u00a0{marks(cell.refs)}", MUTED).font.size = Pt(7.5)


def _run(paragraph: Any, text: str, colour: str | None) -> Any:
    run = paragraph.add_run(text)
    if colour:
        run.font.color.rgb = RGBColor.from_string(colour)
    return run
