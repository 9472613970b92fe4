"""OpenDocument text and RTF."""

import re
from typing import Any

from defusedxml.ElementTree import fromstring
from striprtf.striprtf import rtf_to_text

from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.plain import parse_plain
from tallyhop.ingest.readers.styled import open_package

_LEVEL = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}outline-level"


def read_rtf(data: bytes) -> Document:
    text = rtf_to_text(data.decode("cp1252", "replace"), errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji as two halves
    return parse_plain(re.sub(r"(?<!\|)\n", "\n\n", text.replace("\0", "")))


def read_odt(data: bytes) -> Document:
    out = Builder()
    _write(out, fromstring(open_package(data).read("content.xml")).find("{*}body"))
    return out.done()


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Any) -> str:
    gap = " " * (_name(element) in ("s", "tab", "line-break", "p", "note"))
    inner = "".join(_text(child) + (child.tail or "") for child in element if _name(child) != "note-citation")
    return f"{gap}{element.text or ''}{inner}"


def _write(out: Builder, parent: Any, bullet: bool = False) -> None:
    for element in parent:
        name = _name(element)
        if name == "h":
            out.heading(int(element.get(_LEVEL, 1)), _text(element))
        elif name == "p" and (text := " ".join(_text(element).split())):
            out.text("- " * bullet + text, joins=bullet)
        elif name == "table":
            out.table([_text(cell) for cell in row] for row in element.findall(".//{*}table-row"))
        elif name not in ("table-of-content", "tracked-changes"):
            _write(out, element, bullet or name == "list")
