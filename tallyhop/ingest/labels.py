"""Find labelled values in blocks: `Key: value` and bold-label lines, small tables and short sections."""

import re
from collections.abc import Iterator, Sequence

from tallyhop.core.filters import SECTION
from tallyhop.core.rows import Cell
from tallyhop.core.text import STOPWORDS, label_key, wordset
from tallyhop.ingest.document import Block
from tallyhop.ingest.naming import clean_title

_BULLET = r"[ \t]*(?:[-*+•]|\d+[.)])[ \t]+"
_ICON = r"(?:[\u2300-\u27bf\ufe0f\U0001f300-\U0001faff]+ *)?"
_BOLD = re.compile(
    rf"(?:{_BULLET}|> ?)?(?P<mark>\*{{2,3}}|__)(?P<label>[^*\n]{{1,60}}?)(?P=mark)(?P<after>[:.]?)[ "
    r"\t]*(?:[-–—] )?(?P<value>.*)"
)
_PLAIN = re.compile(
    rf"(?:{_BULLET}|:)?{_ICON}(?P<label>[^\W\d][\w /&#%().'²€$£-]{{0,40}}?)[ \t]*(?::(?:[ \t]+|$)|：)(?P<value>.*)"
)
_ITEM = re.compile(rf"{_BULLET}(.+)")
_MARKUP = re.compile(r"!?\[([^\]\n]*)\]\([^)\n]*\)|(?<![\w*])(\*{1,3}|_{1,2}|`{1,2})(?=\S)(.+?)(?<=\S)\2(?![\w*])")
_EMOJI_CODE = re.compile(r"(?<!\S):[a-z][a-z_]+:(?!\S)")
_MARK = re.compile(r"[*_`\[]")
_LABEL_MARK = re.compile(r":|：|\*\*|__")
_ASIDES = wordset("note notes warning caution example examples tip hint nb see e.g i.e ps todo edit q a")
_KEY_HEADERS = wordset("field property attribute item key parameter name label detail spec specification")
_VALUE_HEADERS = wordset("value values details detail description data entry")
_OPENING = 3000  # characters; further down, a lone `Word: text` line is usually prose
_SHORT_SECTION = 100  # characters; a longer body is prose, not its heading's value


def strip_markup(text: str) -> str:
    """Text without the marks of emphasis, code and links."""
    text = _EMOJI_CODE.sub(" ", text) if ":" in text else text
    if _MARK.search(text):
        for _ in range(2):  # emphasis nests
            text = _MARKUP.sub(lambda match: match[1] or match[3] or "", text)
    return " ".join(text.split())


def list_items(text: str, block: Block) -> Iterator[Cell]:
    for start, line in _lines(text, block):
        if item := _ITEM.fullmatch(line):
            yield Cell("", strip_markup(item[1]), start + item.start(1), start + len(line))


def find_labelled(text: str, blocks: Sequence[Block]) -> list[Cell]:
    """The labelled values of one record. A label's first block wins, so an example below changes nothing."""
    found: list[Cell] = []
    seen: set[str] = set()
    for i, block in enumerate(blocks):
        cells: Sequence[Cell] = block.cells
        if block.kind == "text":
            cells = _labelled_lines(text, block, early=block.start - blocks[0].start < _OPENING)
            if len(cells) == 1 and not cells[0].text and i + 1 < len(blocks):
                cells = _with_body(text, cells[0].label, block, blocks[i + 1], is_label=True)
        elif block.kind == "table":
            cells = small_table(block)
        elif block.kind == "heading" and i and _has_one_block(blocks, i):
            cells = _with_body(text, clean_title(block.title), block, blocks[i + 1], is_label=False)
        found += [cell for cell in cells if cell.text and (cell.label == SECTION or label_key(cell.label) not in seen)]
        seen.update(label_key(cell.label) for cell in cells if cell.text)
    return found


def _has_one_block(blocks: Sequence[Block], i: int) -> bool:
    return [block.kind for block in blocks[i + 1 : i + 3]] in (["text"], ["text", "heading"])


def _with_body(text: str, label: str, head: Block, body: Block, is_label: bool) -> list[Cell]:
    if body.kind != "text" or len(label.split()) > 4 or _labelled_lines(text, body, early=True):
        return []
    items = [item.text for item in list_items(text, body)]
    if items and max(map(len, items)) <= _SHORT_SECTION:
        return [Cell(label, "; ".join(items), head.start, body.end)]
    is_value = not is_label or (
        text[head.start : head.end].count("\n") == 0 and not text[body.start : body.end].rstrip().endswith((".", ":"))
    )
    if not is_value or body.end - body.start > _SHORT_SECTION:
        return []
    return [Cell(label, strip_markup(text[body.start : body.end]).removesuffix("."), head.start, body.end)]


def _lines(text: str, block: Block) -> Iterator[tuple[int, str]]:
    at = block.start
    for line in text[block.start : block.end].split("\n"):
        yield at, line.rstrip()
        at += len(line) + 1


def _is_label(label: str) -> bool:
    parts = label.lower().split()
    if not parts or len(parts) > 5 or label.lower().rstrip(".") in _ASIDES or ". " in label:
        return False
    return len(parts) == 1 or not (parts[0] in STOPWORDS or {"is", "are", "was", "were", "the", "a"} & set(parts))


def _labelled_lines(text: str, block: Block, early: bool) -> list[Cell]:
    if not _LABEL_MARK.search(text, block.start, block.end):
        return []
    cells: list[Cell] = []
    bold, prose, margin = False, 0, None
    for start, line in _lines(text, block):
        indent = len(line) - len(line.lstrip())
        margin = indent if margin is None else margin
        cell, is_bold = _labelled_line(line[indent:].rstrip("\\ "), start + indent)
        last = cells[-1] if cells and not text[cells[-1].end : start].strip() else None
        if last and indent > margin and cell and (not last.text or " > " in last.label):
            cells.append(cell._replace(label=f"{last.label.partition(' > ')[0]} > {cell.label}"))
        elif last and last.label != SECTION and (indent > margin or (not cell and _continues(last, line))):
            item = _ITEM.fullmatch(line)
            joined = (
                last.text
                + ("; " if last.text and (item or last.text.endswith(">")) else " ")
                + strip_markup(item[1] if item else line)
            )
            cells[-1] = Cell(last.label, joined.strip(), last.start, start + len(line))
        elif cell:
            cells.append(cell)
            bold |= is_bold
        elif line.strip("-"):
            prose += 1
    in_prose = prose > len(cells) or not (early or len(cells) > 2)
    return [] if in_prose and not bold else cells


def _continues(last: Cell, line: str) -> bool:
    """Whether a line that is not indented still belongs to the value above it."""
    if _ITEM.fullmatch(line):
        return not last.text or (last.end - last.start > len(last.label) + len(last.text) + 2 > 0 and "; " in last.text)
    return last.text.endswith(",") or (not last.text and 0 < len(line.strip("- ")) <= _SHORT_SECTION)


def _labelled_line(line: str, start: int) -> tuple[Cell | None, bool]:
    if match := _BOLD.fullmatch(line):
        label = strip_markup(match["label"])
        if match["after"] == "." or label.endswith("."):  # a run-in heading
            return Cell(SECTION, label.rstrip("."), start, start + len(line)), True
        if match["value"] or match["after"] or label.endswith(":"):
            return Cell(label.rstrip(":"), strip_markup(match["value"]), start, start + len(line)), True
        line = label
    if (match := _PLAIN.fullmatch(line)) and _is_label(match["label"]):
        return Cell(match["label"], strip_markup(match["value"]), start, start + len(line)), False
    return None, False


def small_table(block: Block) -> list[Cell]:
    """The values of a table that describes one thing: labels down its side, or one row under its header."""
    rows = block.rows
    if not rows:
        return []
    if all(len(row) == 2 for row in rows):
        left, right = (label_key(cell.text) for cell in rows[0])
        has_header = (left in _KEY_HEADERS and right in _VALUE_HEADERS) or right == "value" or not rows[0][1].text
        pairs = [(a, b) for a, b in rows[has_header:] if a.text]
        numbers = sum(b.text[:1].isdigit() for _, b in pairs)
        is_column = not has_header and len(pairs) > 3 and numbers == len(pairs) - 1
        if not is_column and len(pairs) <= 40 and all(_is_label(a.text.rstrip(":")) for a, _ in pairs):
            return [Cell(a.text.rstrip(":"), b.text, a.start, a.end) for a, b in pairs]
    if len(rows) == 2:
        return [Cell(a.text, b.text, block.start, block.end) for a, b in zip(*rows, strict=False) if a.text]
    return []
