"""Word documents."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from defusedxml.ElementTree import fromstring
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph

from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.pictures import embedded_text
from tallyhop.ingest.readers.styled import Run, open_package, write_paragraph

_SPACING = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def read_word(data: bytes) -> Document:
    package = open_package(data)
    document, out = docx.Document(io.BytesIO(data)), Builder()
    notes = {
        (kind, note.get(qn("w:id"))): _text(note)
        for kind in ("footnote", "endnote")
        if f"word/{kind}s.xml" in package.namelist()
        for note in fromstring(package.read(f"word/{kind}s.xml"))
    }
    body = document.element.body
    for twin in list(body.iter(_FALLBACK)):  # a text box is stored twice, for old and new readers
        twin.getparent().remove(twin)
    for element in _children(body, "w:p", "w:tbl"):
        if element.tag == qn("w:tbl"):
            out.table(_rows(element))
        else:
            _paragraph(out, Paragraph(element, document))
        for picture in element.iter(qn("wp:docPr")):
            out.text(picture.get("descr") or "")
        for link in element.xpath(".//a:blip/@r:embed"):
            if part := document.part.related_parts.get(link):
                out.text(embedded_text(part.blob))
        for kind in ("footnote", "endnote"):
            for mark in element.iter(qn(f"w:{kind}Reference")):
                out.text(notes.get((kind, mark.get(qn("w:id"))), ""))
    return out.done()


def _children(parent: Any, *tags: str) -> Iterator[Any]:
    """Children with these tags, also where content controls or tracked insertions wrap them."""
    for child in parent:
        if child.tag in map(qn, tags):
            yield child
        elif child.tag not in (qn("w:del"), qn("w:moveFrom")):
            yield from _children(child, *tags)


def _characters(element: Any) -> str:
    inner = (
        e.text or "" if e.tag == qn("w:t") else "\n" if e.tag == qn("w:p") else _SPACING.get(e.tag, "")
        for e in element.iter()
    )
    return "".join(inner)


def _text(element: Any) -> str:
    return " ".join(_characters(element).split())


def _paragraph(out: Builder, paragraph: Paragraph) -> None:
    element, names, style = paragraph._p, list[str](), paragraph.style
    while style is not None and len(names) < 10:  # a house style is often based on a built-in one
        names.append((style.name or "").lower())
        style = style.base_style
    levels = [int(m[1]) for name in names if (m := re.fullmatch(r"heading (\d)", name))]
    levels += [int(value) + 1 for value in element.xpath("./w:pPr/w:outlineLvl/@w:val") if value != "9"]
    if names and names[0].startswith("toc"):
        return
    if levels or "title" in names:
        out.heading(levels[0] if levels else 0, _text(element))
        return
    runs = [
        Run(_characters(run), _is_set(run, "b", "Strong"), _is_set(run, "i", "Emphasis"))
        for run in _children(element, "w:r")
    ]
    write_paragraph(out, runs, bullet=bool(element.xpath("./w:pPr/w:numPr")) or any("list" in name for name in names))


def _is_set(run: Any, flag: str, style: str) -> bool:
    return bool(run.xpath(f"./w:rPr/w:{flag}[not(@w:val='0' or @w:val='false')] | ./w:rPr/w:rStyle[@w:val='{style}']"))


def _rows(table: Any) -> Iterator[list[str]]:
    """A cell merged downwards repeats in each row. One merged sideways stands once."""
    above: list[str] = []
    for row in _children(table, "w:tr"):
        cells: list[str] = []
        for cell in _children(row, "w:tc"):
            continues = cell.vMerge == "continue" and len(cells) < len(above)
            cells += [above[len(cells)] if continues else _text(cell), *[""] * (cell.grid_span - 1)]
        yield (above := cells)
