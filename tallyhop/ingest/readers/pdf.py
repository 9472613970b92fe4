"""PDF: lines become headings, paragraphs and tables, without the running heads and feet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from tallyhop.core.text import CJK, phrase_key
from tallyhop.ingest.document import Builder, Descriptions, Document
from tallyhop.ingest.readers.pdf_forms import FormField
from tallyhop.ingest.readers.pdf_headers import with_whole_headers
from tallyhop.ingest.readers.pdf_lines import Line, Page, has_figures_by_period, pages_of
from tallyhop.ingest.readers.pictures import needs_ocr

_MARGIN = 0.1  # of the page's height
_LARGER = 1.12  # times the body's size, from which a short line is a heading
_LONGEST_HEADING = 120
_LONGEST_LABEL = 60
_PLAIN_SHARE = 0.8  # of a heading's characters, which leaves room for a bracket or two
_BOX_AND_GAP = 40  # points, from the left of a tick box to the words after it
_CONTENTS_LINE = re.compile(r"(?:\. ?){5,}\s*\d+$")
_OWN_LINE = re.compile(r"[-•*] |\d{1,3}[.)] |[A-Z][\w /()-]{0,30}: ")


def read_pdf(data: bytes, descriptions: Descriptions) -> Document:
    pages = pages_of(data)
    for number, page in enumerate(pages, 1):  # a picture that leaves most of its page free is no scan
        page.is_unread &= page.is_filled or number not in descriptions
    if sum(page.is_unread for page in pages) * 2 >= len(pages):
        raise needs_ocr()
    _drop_running_lines(pages)
    sizes = Counter[float]()
    for line in (line for page in pages for line in page.lines):
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0] if sizes else 0
    large = {
        line.size for page in pages for line in page.lines if line.size > _LARGER * body and _is_wording(line.text)
    }
    levels = {size: n for n, size in enumerate(sorted(large, reverse=True), 1)}
    out, open_columns = Builder(), 0
    for number, page in enumerate(pages, 1):
        out.page()
        if page.is_unread:
            out.text("(This page is a picture, and was not read.)", "code")
        outline = {phrase_key(title): level for title, level in page.outline.items()}
        filled = [_labelled(each, page.lines) for each in page.fields]
        whole = page.lines if has_figures_by_period(page.lines) else with_whole_headers(page.lines)
        for n, lines in enumerate(_blocks(whole, outline)):
            text, rows = _joined(lines), lines[0].rows or [line.cells for line in lines]
            is_table = bool(lines[0].rows) or (len(rows[0]) > 1 and (len(rows) > 1 or len(rows[0]) == open_columns))
            level = outline.get(phrase_key(text)) or levels.get(lines[0].size)
            if is_table:
                out.table(rows, continues=not n and len(rows[0]) == open_columns)
            elif level and len(text) <= _LONGEST_HEADING and _is_wording(text):
                out.heading(min(level, 6), text)
            else:
                out.text(text)
            open_columns = len(rows[0]) if is_table else 0
        out.labels(filled)
        for text in page.figures:
            out.text(text)
        out.pictures(descriptions.get(number, ()))
    return out.done()


def _is_wording(text: str) -> bool:
    """The signs of a formula are set large too."""
    plain = sum(each.isalnum() or each in " .,:&-–/'’" for each in text)
    return bool(re.search(rf"[^\W\d_]{{3}}|[{CJK}]|^[A-Z]+ ?\d", text)) and plain >= _PLAIN_SHARE * len(text)


def _labelled(field: FormField, lines: list[Line]) -> tuple[str, str]:
    """By the words printed beside it, which are then taken out of the lines. Else by the form's own name for it."""
    beside = [line for line in lines if field.top - 3 <= line.top + line.size / 2 <= field.bottom + 3]
    cells = [(span[0] - field.left, line, n) for line in beside for n, span in enumerate(line.spans)]
    before, after = [each for each in cells if each[0] < 0], [each for each in cells if each[0] >= 0 and field.is_tick]
    near = [*sorted(after, key=lambda each: each[0])[:1], *sorted(before, key=lambda each: -each[0])[:1]]
    near = [each for each in near if len(each[1].cells[each[2]]) <= _LONGEST_LABEL and each[0] < _BOX_AND_GAP]
    if not near or (field.tip and not near[0][1].cells[near[0][2]].endswith(":")):
        return (field.tip or field.name.replace("_", " ")).rstrip(": "), field.value
    _, line, n = near[0]
    del line.spans[n]
    label = line.cells.pop(n)
    if not line.cells:
        lines.remove(line)
    return label.rstrip(":_. "), field.value


def _drop_running_lines(pages: Sequence[Page]) -> None:
    """A line in the margin that most pages repeat stays once. Page numbers and lines of the contents go."""

    def pattern(page: Page, line: Line) -> tuple[str, int] | None:
        in_margin = not _MARGIN * page.height < line.top < (1 - _MARGIN) * page.height
        is_largest = line.size > _LARGER * sorted(each.size for each in page.lines)[len(page.lines) // 2]
        return (
            (re.sub(r"\d+", "0", line.text), round(line.top / 8))
            if in_margin and line.cells and not is_largest
            else None
        )

    repeats = Counter(key for page in pages for key in {pattern(page, line) for line in page.lines} if key)
    running = {key for key, count in repeats.items() if count >= max(2, 0.4 * len(pages))}
    seen: set[tuple[str, int]] = set()
    for page in pages:
        kept = []
        for i, line in enumerate(page.lines):
            key = pattern(page, line)
            in_table = len(line.cells) > 1 and any(
                len(other.cells) == len(line.cells)
                for other in page.lines[max(i - 1, 0) : i] + page.lines[i + 1 : i + 2]
            )
            if (
                key in running
                and key
                and not in_table
                and (key in seen or re.fullmatch(r"(?i)\W*(?:page )?0(?: ?(?:of|/) ?0)?\W*", key[0]))
            ):
                continue
            seen.update([key] if key else ())
            if not _CONTENTS_LINE.search(line.text):
                kept.append(line)
        page.lines = kept


def _blocks(lines: Sequence[Line], outline: dict[str, int]) -> Iterator[list[Line]]:
    """Lines of one size, close together and with as many cells, are a paragraph or a table."""
    numbers, number = [], 0
    for before, line in zip([None, *lines], lines, strict=False):
        if before is not None:
            step = line.top - before.top
            is_wrapped = step < 1.7 * line.size and (step > 0 or before.text[-1:] not in ".!?:")
            is_row = len(line.cells) == len(before.cells) > 1 and 0 < step < 4 * line.size
            alike = abs(line.size - before.size) <= 0.5 and len(line.cells) == len(before.cells) == 1
            is_marked = any(phrase_key(each.text) in outline for each in (before, line))
            number += is_marked or not (is_row or (alike and is_wrapped))
        numbers.append(number)
    for _, group in groupby(zip(numbers, lines, strict=True), key=lambda pair: pair[0]):
        yield [line for _, line in group]


def _joined(lines: Sequence[Line]) -> str:
    text = ""
    for line in lines:
        is_unspaced = re.search(f"[{CJK}]$|\\w-$", text)
        text += ("\n" if _OWN_LINE.match(line.text) else "" if is_unspaced else " ") + line.text
    return text.strip()
