"""Web pages without their navigation, and e-books, which are pages in a package."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from defusedxml.ElementTree import fromstring
from selectolax.lexbor import LexborHTMLParser, LexborNode

from tallyhop.core.errors import UnreadableError
from tallyhop.core.text import wordset
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.numbering import numeral
from tallyhop.ingest.readers.styled import Run, open_package, write_paragraph

_NOT_CONTENT = (
    "script, style, noscript, template, svg, nav, button, select, [hidden], [role=navigation], [role=search], "
    "[role=banner], [role=contentinfo], body > footer, [style*='display:none'], [style*='display: none']"
)
_STRUCK = "s, del, strike, [style*=line-through]"
_DECLARED = re.compile(rb"(?i)<meta[^>]+charset")
_BLOCKS = wordset(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer form "
    "header hr li main ol p section summary table tbody td tfoot th thead tr ul"
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_WIDEST_SPAN = 100


def read_html(data: bytes) -> Document:
    out = Builder()
    write_html(out, data if _DECLARED.search(data, 0, 1024) else decode(data), titled=True)
    return out.done()


def read_epub(data: bytes) -> Document:
    package, out = open_package(data), Builder()
    if "META-INF/rights.xml" in package.namelist():
        raise UnreadableError("it is copy-protected; use an edition that is not")
    path = fromstring(package.read("META-INF/container.xml")).findall(".//{*}rootfile")[0].attrib["full-path"]
    book = fromstring(package.read(path))
    out.heading(0, book.findtext(".//{*}title") or "")
    files = {item.get("id"): unquote(item.get("href", "")) for item in book.findall(".//{*}item")}
    for part in book.findall(".//{*}itemref"):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(path), files[part.get("idref")]))
        # An HTML parser takes an XHTML `<title/>` as never closed.
        write_html(out, package.read(name).replace(b"<title/>", b""))
    return out.done()


def write_html(out: Builder, html: str | bytes, titled: bool = False, without: str = "") -> None:
    """`without` selects more to leave out. A row that begins with a struck cell is struck."""
    page = LexborHTMLParser(html, encoding=True)
    sheets = " ".join(node.text() for node in page.css("style"))
    for node in reversed(page.css(f"{_NOT_CONTENT}, {without}".rstrip(", "))):
        node.remove()
    lined = re.findall(r"(\.[A-Za-z_][\w-]*)\s*\{[^{}]*line-through", sheets)
    firsts = [cell for cell in page.css("td:first-child") if _text(cell)]
    for node in reversed(page.css(", ".join([_STRUCK, *lined]))):
        _empty(node)
    for row in [cell.parent for cell in firsts if not _text(cell) and cell.parent]:
        _empty(row)
    root = page.css_first("main, [role=main]") or page.body
    if root is None:
        return
    if titled and not root.css_first("h1") and (title := page.css_first("title")):
        out.heading(0, title.text())
    _Walk(out).block(root)


def _empty(node: LexborNode) -> None:
    """Its elements stay, so that a cell keeps its column."""
    for text in [each for each in node.traverse(include_text=True) if each.tag == "-text"]:
        text.remove()


class _Walk:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self._runs: list[Run] = []
        self._number = ""

    def _flush(self, bullet: bool = False) -> None:
        if any(run.text.strip() for run in self._runs):
            write_paragraph(self._out, self._runs, bullet, self._number)
            self._number = ""
        self._runs = []

    def block(self, node: LexborNode, bullet: bool = False, number: str = "") -> None:
        self._flush(bullet)
        bullet, self._number = bullet or node.tag == "li", number or self._number
        self._children(node, Run(""), bullet)
        self._flush(bullet)

    def _children(self, parent: LexborNode, style: Run, bullet: bool) -> None:
        count = _whole_number(parent.attributes.get("start"), 1) - 1
        for node in parent.iter(include_text=True):
            tag = node.tag or ""
            if tag == "-text":
                self._runs.append(style._replace(text=(node.text_content or "").replace("\n", " ")))
            elif tag in ("br", "img"):
                self._runs.append(style._replace(text="\n" if tag == "br" else f" {node.attributes.get('alt') or ''} "))
            elif (
                tag in (*_HEADINGS, "pre")
                or (tag == "table" and _is_data(node))
                or (tag == "dl" and node.css_first("dt"))
            ):
                self._flush(bullet)
                self._whole(node, tag)
            elif tag == "li" and parent.tag == "ol":
                count = _whole_number(node.attributes.get("value"), count + 1)
                self.block(node, bullet, f"{numeral(count, parent.attributes.get('type') or '1')}.")
                self._number = ""
            elif tag in _BLOCKS:
                self.block(node, bullet)
            elif not tag.startswith("-"):
                inner = Run("", style.bold or tag in ("b", "strong"), style.italic or tag in ("i", "em"))
                self._children(node, inner, bullet)

    def _whole(self, node: LexborNode, tag: str) -> None:
        if tag in _HEADINGS:
            self._out.heading(int(tag[1]), _text(node))
        elif tag == "pre":
            self._out.text(node.text(), "code")
        elif tag == "table":
            self._out.text(" ".join(map(_text, node.css("caption"))))
            self._out.table(_rows(node))
        else:
            pairs: list[tuple[str, list[str]]] = [("term", [])]
            for item in node.css("dt, dd"):
                pairs.append((_text(item).rstrip(":"), [])) if item.tag == "dt" else pairs[-1][1].append(_text(item))
            self._out.labels((label, "; ".join(values)) for label, values in pairs)
            self._out.text(" ".join(label for label, values in pairs[1:] if not any(values)))


def _text(node: LexborNode) -> str:
    pieces = (
        n.text_content or "" if n.tag == "-text" else " " * (n.tag in _BLOCKS or n.tag == "br")
        for n in node.traverse(include_text=True)
    )
    return " ".join("".join(pieces).split())


def _is_data(table: LexborNode) -> bool:
    """Pages also use tables to place things side by side."""
    return len(table.css("table")) <= 1 and not table.css_first("h1, h2, h3") and len(table.css("tr")) > 1


def _rows(table: LexborNode) -> Iterator[list[str]]:
    hanging: dict[int, tuple[int, str]] = {}
    for n, row in enumerate(table.css("tr")):
        cells: list[str] = []
        for cell in [*(cell for cell in row.iter() if cell.tag in ("td", "th")), None]:
            while hanging.get(len(cells), (0, ""))[0] > n:
                cells.append(hanging[len(cells)][1])
            if cell is not None:
                down, across = (_span(cell.attributes.get(name)) for name in ("rowspan", "colspan"))
                hanging[len(cells)] = (n + down, _text(cell))
                cells += [_text(cell), *[""] * (across - 1)]
        yield cells


def _span(value: str | None) -> int:
    return min(max(_whole_number(value, 1), 1), _WIDEST_SPAN)


def _whole_number(value: str | None, default: int) -> int:
    return int(value) if value and value.isdecimal() else default
