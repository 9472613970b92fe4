"""Markdown. The stored text is the file itself, so offsets point into it. Struck text and comments become spaces."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tallyhop.core.rows import Cell
from tallyhop.ingest.document import Block, Document
from tallyhop.ingest.labels import strip_markup
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.front_matter import front_matter, is_all_labels, noun_of

_STRUCK = r"(?<!~)~~(?![~\s])[^~\n]+(?:\n[^~\n]+)?(?<!\s)~~(?!~)|<(?:s|del|strike)>[^<]*</(?:s|del|strike)>"
_DEAD = re.compile(
    rf"(?P<code>^ *(?P<fence>```|~~~)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]+`)|"
    rf"(?P<row>^\| *(?:{_STRUCK}) *\|.*)|{_STRUCK}|<!--(?s:.{{0,20000}}?)-->",
    re.MULTILINE,
)
_LEAD = re.compile(r"([*_])(?![*_\s])[^*_\n]{1,100}\1")


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def read_markdown(data: bytes) -> Document:
    return parse_markdown(_DEAD.sub(_blanked, decode(data)))


def _blanked(match: re.Match[str]) -> str:
    return match[0] if match["code"] else re.sub(r"[^\n|]" if match["row"] else r"[^\n]", " ", match[0])


def parse_markdown(text: str) -> Document:
    head = front_matter(text)
    skip = head.end if head else 0
    starts = list(accumulate((len(line) + 1 for line in text[skip:].split("\n")), initial=skip))

    def span(token: Token) -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return starts[first], starts[first] + len(text[starts[first] : starts[last]].rstrip())

    blocks = [head] if head else []
    tokens = _parser().parse(text[skip:])
    for i, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        start, end = span(token)
        if token.type == "heading_open" and (title := strip_markup(tokens[i + 1].content)):
            blocks.append(Block("heading", start, end, level=int(token.tag[1]), title=title))
        elif token.type == "table_open":
            rows = tuple(tuple(Cell("", cell, *span(row)) for cell in cells) for row, cells in _rows(tokens, i))
            blocks.append(Block("table", start, end, rows=rows))
        elif token.type in ("fence", "code_block"):
            blocks.append(
                _header_in(text, token, start)
                if not blocks and is_all_labels(token.content)
                else Block("code", start, end)
            )
        else:
            blocks.append(Block("lead" if _LEAD.fullmatch(text, start, end) else "text", start, end))
    return Document(text, blocks, nouns=noun_of(text))


def _header_in(text: str, code: Token, start: int) -> Block:
    """Labelled lines that open a file, set as code."""
    first = text.index("\n", start) + 1 if code.type == "fence" else start
    lines = text[first:].split("\n")[: len(code.content.splitlines())]
    return Block("text", first, first + len("\n".join(lines).rstrip()))


def _rows(tokens: Sequence[Token], at: int) -> Iterator[tuple[Token, list[str]]]:
    row, cells = tokens[at], list[str]()
    while (token := tokens[(at := at + 1)]).type != "table_close":
        if token.type == "tr_open":
            row, cells = token, []
        elif token.type == "inline":
            cells.append(strip_markup(token.content))
        elif token.type == "tr_close" and (any(cells) or tokens[at + 1].type == "thead_close"):
            yield row, cells
