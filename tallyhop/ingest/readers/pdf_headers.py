"""In a table with no rules, join the lines of a header such as "Unit" over "price"."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from tallyhop.ingest.readers.pdf_lines import Line
from tallyhop.ingest.readers.totals import NUMBER

_FEWEST_ROWS, _MOST_LINES = 2, 4
_WRAPPED = 1.5  # times the type's size, from the top of one line of a cell to that of the next
_UNDER_HEADER = 3  # the same, from the header's last line to the first row


def with_whole_headers(lines: Sequence[Line]) -> list[Line]:
    found = list(lines)
    for width, group in groupby(lines, key=_width_of_data):
        rows = list(group)
        if width > 1 and len(rows) >= _FEWEST_ROWS and (header := _header(found, rows)):
            found = [line for line in found if not any(line is each for each in header[1])]
            found.insert(found.index(rows[0]), header[0])
    return found


def _width_of_data(line: Line) -> int:
    return len(line.spans) if any(map(NUMBER.fullmatch, line.cells)) else 0


def _header(lines: Sequence[Line], rows: Sequence[Line]) -> tuple[Line, list[Line]] | None:
    """As one line, with those that it is made of. Each of their cells stands over one column."""
    columns = [
        (min(left for left, _ in own), max(right for _, right in own))
        for own in zip(*(row.spans for row in rows), strict=True)
    ]
    texts: list[list[str]] = [[] for _ in columns]
    parts, top = list[Line](), rows[0].top
    for line in sorted((each for each in lines if each.top < rows[0].top - 1), key=lambda each: -each.top):
        places = [
            [n for n, (start, end) in enumerate(columns) if start < right and left < end] for left, right in line.spans
        ]
        is_near = top - line.top <= (_WRAPPED if parts else _UNDER_HEADER) * line.size
        is_alike = not parts or abs(line.size - parts[0].size) <= 0.5
        if not (is_near and is_alike and places) or _width_of_data(line) or any(len(own) != 1 for own in places):
            break
        for [place], cell in zip(places, line.cells, strict=True):
            texts[place].insert(0, cell)
        parts.append(line)
        top = line.top
    if (
        not 1 < max(map(len, texts)) <= _MOST_LINES
        or not all(texts[1:])
        or sum(len(own) > 1 for own in texts) == len(texts[0][1:2])
    ):
        return None
    return replace(rows[0], cells=[" ".join(own) for own in texts], top=parts[0].top), parts
