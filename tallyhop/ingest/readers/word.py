"""Word documents."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import docx
from defusedxml.ElementTree import fromstring
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph

from tallyhop.ingest.document import Builder, Descriptions, Document
from tallyhop.ingest.readers.pictures import embedded_text
from tallyhop.ingest.readers.styled import Run, open_package, write_margins, write_paragraph
from tallyhop.ingest.readers.word_numbering import WordNumbering

_SPACING = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def read_word(data: bytes, descriptions: Descriptions) -> Document:
    package = open_package(data)
    document, out = docx.Document(io.BytesIO(data)), Builder()
    notes = {
        (kind, note.get(qn("w:id"))): _text(note)
        for kind in ("footnote", "endnote")
        if f"word/{kind}s.xml" in package.namelist()
        for note in fromstring(package.read(f"word/{kind}s.xml"))
    }
    body = document.element.body
    _remove_dead_text(body, document)
    has_lists = "word/numbering.xml" in package.namelist()
    numbering = WordNumbering(fromstring(package.read("word/numbering.xml") if has_lists else "<none/>"))
    for element in _children(body, "w:p", "w:tbl"):
        if element.tag == qn("w:tbl"):
            out.table(_rows(element, numbering))
        else:
            _paragraph(out, Paragraph(element, document), numbering)
        for picture in element.iter(qn("wp:docPr")):
            out.text(picture.get("descr") or "")
        for link in element.xpath(".//a:blip/@r:embed"):
            if part := document.part.related_parts.get(link):
                out.text(embedded_text(part.blob))
                out.pictures(descriptions.get(link, ()))
        for kind in ("footnote", "endnote"):
            for mark in element.iter(qn(f"w:{kind}Reference")):
                out.text(notes.get((kind, mark.get(qn("w:id"))), ""))
    margins = (fromstring(package.read(name)) for name in package.namelist() if _MARGIN.fullmatch(name))
    write_margins(out, (_text(line) for margin in margins for line in margin.iter(qn("w:p"))))
    return out.done()


def _remove_dead_text(body: Any, document: Any) -> None:
    """What is struck out, hidden or deleted. A row that begins with such a cell goes with it."""
    struck = "w:rPr/*[self::w:strike or self::w:dstrike or self::w:vanish][not(@w:val='0' or @w:val='false')]"
    styles = set(document.styles.element.xpath(f"./w:style[{struck}]/@w:styleId"))
    firsts = [(row, row.tc_lst[0]) for row in body.iter(qn("w:tr")) if row.tc_lst and _text(row.tc_lst[0])]
    dead = body.xpath(f".//w:r[{struck}] | .//w:moveFrom | .//w:tr[w:trPr/w:del]")
    marks = body.xpath(".//w:r/w:rPr/w:rStyle | .//w:pStyle") if styles else ()
    dead += [mark.getparent().getparent() for mark in marks if mark.get(qn("w:val")) in styles]
    dead += body.iter(_FALLBACK)  # a text box is stored twice, for old and new readers
    for element in chain(dead, (row for row, cell in firsts if not _text(cell))):
        if element.getparent() is not None:
            element.getparent().remove(element)


def _children(parent: Any, *tags: str) -> Iterator[Any]:
    """Children with these tags, also where content controls or tracked insertions wrap them."""
    for child in parent:
        if child.tag in map(qn, tags):
            yield child
        elif child.tag != qn("w:del"):
            yield from _children(child, *tags)


def _characters(element: Any) -> str:
    inner = (
        e.text or "" if e.tag == qn("w:t") else "\n" if e.tag == qn("w:p") else _SPACING.get(e.tag, "")
        for e in element.iter()
    )
    return "".join(inner)


def _text(element: Any) -> str:
    return " ".join(_characters(element).split())


def _paragraph(out: Builder, paragraph: Paragraph, numbering: WordNumbering) -> None:
    element, styles, style = paragraph._p, list[Any](), paragraph.style
    while style is not None and len(styles) < 10:  # a house style is often based on a built-in one
        styles.append(style)
        style = style.base_style
    names = [(style.name or "").lower() for style in styles]
    number = "" if element.xpath("./w:pPr/w:rPr/w:del") else numbering.next(element, [each.element for each in styles])
    levels = [int(m[1]) for name in names if (m := re.fullmatch(r"heading (\d)", name))]
    levels += [int(value) + 1 for value in element.xpath("./w:pPr/w:outlineLvl/@w:val") if value != "9"]
    if names and names[0].startswith("toc"):
        return
    if levels or "title" in names:
        out.heading(levels[0] if levels else 0, _text(element) and f"{number} {_text(element)}")
        return
    runs = [
        Run(_characters(run), _is_set(run, "b", "Strong"), _is_set(run, "i", "Emphasis"))
        for run in _children(element, "w:r")
    ]
    is_listed = bool(element.xpath("./w:pPr/w:numPr")) or any("list" in name for name in names)
    write_paragraph(out, runs, is_listed, number)


def _is_set(run: Any, flag: str, style: str) -> bool:
    return bool(run.xpath(f"./w:rPr/w:{flag}[not(@w:val='0' or @w:val='false')] | ./w:rPr/w:rStyle[@w:val='{style}']"))


def _rows(table: Any, numbering: WordNumbering) -> Iterator[list[str]]:
    """A cell merged downwards repeats in each row. One merged sideways stands once."""
    above: list[str] = []
    for row in _children(table, "w:tr"):
        cells: list[str] = [""] * min(row.grid_before, len(table.xpath("./w:tblGrid/*")))
        for cell in _children(row, "w:tc"):
            continues = cell.vMerge == "continue" and len(cells) < len(above)
            text = " ".join(f"{numbering.next(each, [])} {_text(each)}" for each in _children(cell, "w:p"))
            cells += [above[len(cells)] if continues else text, *[""] * (cell.grid_span - 1)]
        yield (above := cells)
