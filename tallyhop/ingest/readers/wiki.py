"""AsciiDoc and MediaWiki, whose headings both open with `=`. Nothing is included from other files."""

import re
import textwrap

from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.labels import strip_markup
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.front_matter import is_all_labels

_PART = re.compile(
    r"^(?P<marks>={1,6}) *(?P<title>[^=\n].*?)[ =]*$"
    r"|^\|===+ *\n(?P<cells>(?s:.*?))^\|===+ *$"
    r"|^\{\|.*\n(?P<rows>(?s:.*?))^\|\}"
    r"|^(?P<fence>-{4,}|\.{4,}) *\n(?P<listing>(?s:.*?))^(?P=fence) *$"
    r"|^<(?P<tag>pre|source|syntaxhighlight)\b.*\n(?P<literal>(?s:.*?))</(?P=tag)>"
    r"|^:(?P<name>[\w-]+): +(?P<value>.+)"
    r"|^(?:\[.*\]|(?:ifn?def|endif|include|toc)::.*|:[\w!-]+: *|\.[A-Z].*)$"
    r"|(?P<text>(?:^(?![=\[]|\|===|\{\||-{4}).*\S.*\n?)+|^.+)",
    re.MULTILINE,
)
_COMMENT = re.compile(r"^/{4,} *\n(?s:.*?)^/{4,} *$|^//.*\n|<!--(?s:.{0,20000}?)-->", re.MULTILINE)
_LINK = re.compile(
    r"(?:link:|xref:|https?://)[^\s\[]*\[([^]\n]+)\]|\[\[(?:[^]|\n]*\|)?([^]\n]+)\]\]|\[https?://\S+ ([^]\n]+)\]|'{2,3}"
)


def read_wiki(data: bytes) -> Document:
    out, is_opening = Builder(), True
    for part in _PART.finditer(_COMMENT.sub("", decode(data))):
        if part["title"]:
            out.heading(len(part["marks"]), _unlinked(part["title"]))
        elif part["cells"]:
            out.table([list(map(strip_markup, row)) for row in _asciidoc_rows(_unlinked(part["cells"]))])
        elif part["rows"]:
            rows = re.split(r"(?m)^\|-.*", _unlinked(part["rows"]))
            out.table(re.split(r"(?m)^[|!]|\|\||!!", row)[1:] for row in rows)
        elif part["name"]:
            out.labels([(part["name"], part["value"])])
        elif literal := part["listing"] or part["literal"]:
            is_header = is_opening and is_all_labels(literal)
            out.text(textwrap.dedent(literal), "text" if is_header else "code")
        elif part["text"]:
            out.text(_unlinked(part["text"]))
            is_opening = False
    return out.done()


def _unlinked(text: str) -> str:
    return _LINK.sub(lambda link: link[1] or link[2] or link[3] or "", text)


def _asciidoc_rows(table: str) -> list[list[str]]:
    """Cells run on from line to line. A row has as many as the first line or, failing that, the first paragraph."""
    first = table.strip().partition("\n")[0]
    width = first.count("|") if first.count("|") > 1 else table.strip().partition("\n\n")[0].count("|")
    cells = re.split(r"(?m)(?:^[\d.+<^>a-z]{1,6})?(?<!\\)\|", table)[1:]
    return [cells[at : at + width] for at in range(0, len(cells), width or 1)]
