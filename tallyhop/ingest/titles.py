"""What a file calls itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from tallyhop.core import filters
from tallyhop.core.rows import Cell
from tallyhop.core.text import label_key, words
from tallyhop.ingest.document import Block, Document
from tallyhop.ingest.headers import ID_WORDS, NAME_WORDS
from tallyhop.ingest.labels import strip_markup
from tallyhop.ingest.naming import clean_title
from tallyhop.ingest.sections import Section

_LONGEST_TITLE = 120
_LETTERHEAD = 8  # blocks
# What is printed above a title, or on every page.
_FURNITURE = re.compile(
    r"(?i)(?:exhibit|annex|appendix|attachment|schedule|ex-) ?[\dA-Z][\w.()-]*|.*\bpage \d+(?: of |/)\d+|\W*\d*\W*|"
    r"(?:strictly |private (?:and|&) )?confidential|draft|(?:execution|final|redacted) (?:copy|version)"
)
_CODE = re.compile(r"([A-Za-z]{2,8})[-_ ]?(\d{1,6})(?=$|: | [-–—] |(?<=\d{3}) [A-Z])")
_OPENING = 1500  # characters; a label further down is about some part of the text


@dataclass(frozen=True, slots=True)
class Title:
    cell: Cell
    others: tuple[str, ...]
    """The codes and other names by which it is also known."""
    key: str
    keyed_by: tuple[str, ...] = ()


def title_of(document: Document, sections: Sequence[Section], stem: str, cells: Sequence[Cell]) -> Title:
    """A label in the header that opens the file, else its first heading or line, else a label near its top."""
    short = [cell for cell in cells if len(cell.text) <= 2 * _LONGEST_TITLE and cell.label != filters.SECTION]
    keys = {label_key(cell.label): cell for cell in reversed(short)}
    codes = [cell for key, cell in keys.items() if key.split()[-1] in ID_WORDS and len(cell.text) > 2]
    line = _title_line(document, sections, short)
    structured = {cell for block in document.blocks if block.kind == "labels" for cell in block.cells}
    named = [
        keys[key] for key in NAME_WORDS[:4] if key in keys and (keys[key].start < _OPENING or keys[key] in structured)
    ]
    if not named and line is None:
        named = [cell for cell in short if cell in structured and _is_a_nested_name(cell.label)][:1]
    header = [cell for cell in named if line is None or cell.start <= line.start]
    title = next(iter(header), line)
    others = tuple(cell.text for cell in (*codes, *named))
    others += _codes_in(stem, *(cell.text for cell in (title, line) if cell))
    numbered = next((c for c in short[:1] if c.text.isdigit() and label_key(c.label) in words(stem)), None)
    if numbered:  # "RFC: 12" in rfc-0012.txt
        code = f"{numbered.label} {numbered.text}"
        cell = title or numbered._replace(text=code)
        if not re.match(rf"(?i){re.escape(numbered.label)}\W*0*{int(numbered.text)}\b", cell.text):
            cell = cell._replace(text=f"{code}: {cell.text}")
        return Title(cell, others, code, (label_key(numbered.label),))
    key = " / ".join(dict.fromkeys(cell.text for cell in (title, *named[:1]) if cell)) or stem
    if not title:
        first = next(iter(re.finditer(r"\S[^\n]{0,120}", document.text)))
        title = Cell("", stem, first.start(), first.start() + len(first[0].rstrip()))
    if own := next((keys[label] for label in ("id", "message id", "uuid") if label in keys), None):
        return Title(title, others, f"id={own.text}", (label_key(own.label),))
    return Title(title, others, key)


def _is_a_nested_name(label: str) -> bool:
    """`name > en`, or `book > title`."""
    outer, _, inner = label_key(label).partition(" > ")
    return (outer in NAME_WORDS and len(inner) == 2) or inner == "title"


def _codes_in(*names: str) -> tuple[str, ...]:
    """The code that opens a name, also without its leading zeros: "RFC-012: Caches" is RFC-012 and RFC 12."""
    found = (match for name in names if (match := _CODE.match(name)))
    return tuple(code for match in found for code in (match[0], f"{match[1]} {int(match[2])}"))


def _title_line(document: Document, sections: Sequence[Section], cells: Sequence[Cell]) -> Cell | None:
    text, blocks = document.text, [block for block in document.blocks if block.kind != "picture"]
    opening = (block for block in blocks[:4] if not _FURNITURE.fullmatch(strip_markup(text[block.start : block.end])))
    if largest := _largest_on_the_cover(document, blocks):
        return Cell("", largest.title, largest.start, largest.end)
    for block in islice(opening, 2):
        if block.kind == "heading":
            is_alone = sum(section.level <= block.level for section in sections) == 1
            is_title = (is_alone or not block.start) and not re.match(r"\d+:\d\d", block.title)
            return Cell("", block.title, block.start, block.end) if is_title else None
        if block.kind == "text" and len(blocks) > 1:
            line = strip_markup(text[block.start : block.end])
            is_line = "\n" not in text[block.start : block.end].strip() and 0 < len(line) <= _LONGEST_TITLE
            is_title = is_line and line[-1] not in ".,;:!?。" and not re.match(r"(Dear|Hi|Hello)\b", line)
            is_name = any(cell.start == block.start and label_key(cell.label) in NAME_WORDS for cell in cells)
            return Cell("", line, block.start, block.end) if is_title and not is_name else None
    return None


def _largest_on_the_cover(document: Document, blocks: Sequence[Block]) -> Block | None:
    """A journal's name or a letterhead may stand above a printed title, but in smaller type."""
    cover = [block for block in blocks if block.kind == "heading" and document.page_at(block.start) == 1]
    if not cover or cover[0] not in blocks[1:_LETTERHEAD] or any(block.level <= cover[0].level for block in cover[1:]):
        return None
    title = cover[0].title
    return (
        cover[0] if len(title.split()) > 2 and title == clean_title(title) and not _FURNITURE.fullmatch(title) else None
    )
