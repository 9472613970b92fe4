"""Plain text and reStructuredText, read line by line. Nothing is included from other files.

A full docutils parse is forty times slower, and gives no character offsets.
"""

import re
from dataclasses import replace

from tallyhop.ingest.document import Block, Document
from tallyhop.ingest.labels import strip_markup
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.front_matter import front_matter

_PARAGRAPH = re.compile(r"(?:^[ \t\f]*\S.*(?:\n|\Z))+", re.MULTILINE)
_RULE = r"(?P<{0}>[=\-~^\"'`#*+:._])(?P={0}){{2,}}[ \t]*"
_UNDERLINED = re.compile(
    rf"(?:{_RULE.format('over')}\n)?[ \t]*+(?P<title>(?=[^\n]*\w)[^\n]*+)\n{_RULE.format('under')}(?=\n|\Z)"
)
_HASHES = re.compile(r"(?P<marks>#{1,6}) +(?P<title>[^\n]+)")
_NUMBERED = re.compile(r"(?:(?:chapter|section|part) )?(?P<number>\d+(?:\.\d+)*)[.):]? +\w", re.IGNORECASE)
_ARCHIVE = re.compile(rb"From .+ \d\d:\d\d:\d\d .*\d{4}\r?\n[\w-]+: ")  # mailing lists publish theirs as .txt
_LONGEST_HEADING = 80


def read_rst(data: bytes) -> Document:
    return _parse(decode(data), rst=True)


def read_plain(data: bytes) -> Document:
    if _ARCHIVE.match(data):
        from tallyhop.ingest.readers.mail import read_mbox  # few texts need the mail libraries

        return read_mbox(data)
    return parse_plain(decode(data))


def parse_plain(text: str) -> Document:
    document = _parse(text, rst=False)
    if sum(block.kind == "heading" for block in document.blocks) < 2:
        document.blocks = [_bare_heading(text, block) or block for block in document.blocks]
    if "\f" in text:
        document.pages = [0, *(match.end() for match in re.finditer("\f", text))]
    return document


def _parse(text: str, rst: bool) -> Document:
    head = None if rst else front_matter(text)
    blocks = [head] if head else []
    styles: dict[tuple[str | None, str], int] = {}
    for paragraph in _PARAGRAPH.finditer(text, head.end if head else 0):
        start, end = paragraph.start(), paragraph.start() + len(paragraph[0].rstrip())
        if match := _UNDERLINED.match(text, start, end):
            level = styles.setdefault((match["over"], match["under"]), len(styles) + 1)
        elif match := None if rst else _HASHES.match(text, start, end):
            level = len(match["marks"])
        if match:
            blocks.append(Block("heading", start, match.end(), level=level, title=strip_markup(match["title"])))
            start = match.end() + 1
        if start < end:
            literal = rst and text.startswith((" ", "\t", ".. "), start)
            blocks.append(Block("code" if literal else "text", start, end))
    return Document(text, blocks)


def _bare_heading(text: str, block: Block) -> Block | None:
    """In text with no marked headings, a short line on its own that is numbered or in capitals is one."""
    if block.kind != "text" or block.end - block.start > _LONGEST_HEADING:
        return None
    line = text[block.start : block.end].strip()
    numbered = _NUMBERED.match(line)
    if "\n" in line or line[-1] in ".,;:!?" or not (numbered or (line.isupper() and ": " not in line)):
        return None
    level = 1 + (numbered["number"].count(".") if numbered else 0)
    return replace(block, kind="heading", level=level, title=" ".join(line.split()))
