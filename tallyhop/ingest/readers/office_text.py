"""OpenDocument text and RTF."""

import re
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring
from striprtf.striprtf import rtf_to_text

from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.numbering import Level, Numbering
from tallyhop.ingest.readers.plain import parse_plain
from tallyhop.ingest.readers.styled import open_package, write_margins

_NOT_TEXT = ("annotation", "note-citation", "number")
_WIDEST = 100  # columns
_STRUCK_IN_RTF = re.compile(r"\{[^{}]*\\strike(?![a-z0])[^{}]*\}")


def read_rtf(data: bytes) -> Document:
    text = rtf_to_text(_STRUCK_IN_RTF.sub(_unless_ended, data.decode("cp1252", "replace")), errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji as two halves
    return parse_plain(re.sub(r"(?<!\|)\n", "\n\n", text.replace("\0", "")))


def _unless_ended(group: re.Match[str]) -> str:
    """The line goes on to the end of its group, unless it is switched off."""
    return re.sub(r"(?s)\\strike(?![a-z0]).*?(?=\\strike0|\\plain|\}\Z)", "", group[0])


def read_odt(data: bytes) -> Document:
    package, out = open_package(data), Builder()
    content = fromstring(package.read("content.xml"))
    styles = fromstring(package.read("styles.xml") if "styles.xml" in package.namelist() else "<none/>")
    content.insert(0, styles)
    _Writer(out, content).write(content.findall("{*}body")[0])
    write_margins(out, (" ".join(text_in(each).split()) for each in styles.iterfind(".//{*}master-page//{*}p")))
    return out.done()


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def text_in(element: Element) -> str:
    gap = " " * (name_of(element) in ("s", "tab", "line-break", "p", "note"))
    inner = "".join(text_in(child) + (child.tail or "") for child in element)
    return f"{gap}{element.text or ''}{inner}"


def remove_dead_text(root: Element) -> set[Element]:
    """Empty the comments and what is struck out, and give those elements."""
    lined = (
        x
        for x in root.iterfind(".//{*}style")
        if any(attribute(y, "text-line-through-style") not in ("", "none") for y in x)
    )
    struck = {attribute(style, "name") for style in lined}
    dead = {x for x in root.iter() if name_of(x) in _NOT_TEXT or (struck and attribute(x, "style-name") in struck)}
    for element in dead:
        element.text, element[:] = "", [Element("gone")]
    return dead


def _level(style: Element) -> Level:
    depth, shown = int(attribute(style, "level") or 1), int(attribute(style, "display-levels") or 1)
    numbers = ".".join(f"%{n + 1}" for n in range(max(depth - shown, 0), depth))
    template = f"{attribute(style, 'num-prefix')}{numbers}{attribute(style, 'num-suffix')}"
    sort = attribute(style, "num-format")
    return Level(sort, template if sort else "", int(attribute(style, "start-value") or 1))


class _Writer:
    def __init__(self, out: Builder, content: Element) -> None:
        self._out, self._dead = out, remove_dead_text(content)
        self._lists = {
            attribute(style, "name") if tag == "list-style" else tag: Numbering(
                {int(attribute(x, "level") or 1) - 1: _level(x) for x in style}
            )
            for tag in ("list-style", "outline-style")
            for style in content.iterfind(f".//{{*}}{tag}")
        }
        self._number = ""

    def write(self, parent: Element, numbering: Numbering | None = None, depth: int = -1) -> None:
        """`depth` is that of the list that it is in."""
        for element in parent:
            name = name_of(element)
            if name in ("h", "p"):
                self._paragraph(element, is_listed=depth >= 0)
            elif name == "table":
                rows = (row for row in element.iterfind(".//{*}table-row") if len(row) and not self._is_struck(row[0]))
                self._out.table([text for cell in row for text in _repeated(cell)] for row in rows)
            elif name == "list":
                own = numbering or self._lists.get(attribute(element, "style-name")) or Numbering({})
                if (
                    depth < 0
                    and attribute(element, "continue-numbering") != "true"
                    and not attribute(element, "continue-list")
                ):
                    own.counts = {}
                self.write(element, own, depth + 1)
            elif name not in ("table-of-content", "tracked-changes"):
                if name == "list-item" and numbering and len(element) and name_of(element[0]) != "list":
                    self._number = numbering.next(depth, int(attribute(element, "start-value") or 0) or None)
                self.write(element, numbering, depth)

    def _is_struck(self, cell: Element) -> bool:
        return not text_in(cell).strip() and any(
            name_of(x) not in _NOT_TEXT for x in self._dead.intersection(cell.iter())
        )

    def _paragraph(self, element: Element, is_listed: bool) -> None:
        text, number, self._number = " ".join(text_in(element).split()), self._number, ""
        if name_of(element) == "h" and text:
            level = int(attribute(element, "outline-level") or 1)
            outline = self._lists.get("outline-style") or Numbering({})
            self._out.heading(level, f"{number or outline.next(level - 1)} {text}")
        elif text:
            self._out.text(f"{number or '-'} {text}" if is_listed else text, joins=is_listed)


def _repeated(cell: Element) -> list[str]:
    return [text_in(cell)] * min(int(attribute(cell, "number-columns-repeated") or 1), _WIDEST)
