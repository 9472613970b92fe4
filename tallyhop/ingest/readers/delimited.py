"""CSV and its relatives, with any common separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.grid import write_grid

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read_delimited(data: bytes) -> Document:
    text = decode(data)
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max("\t;,|", key=lambda candidate: _evenness(text, candidate))
    out = Builder()
    # Where the comma is the decimal mark, spreadsheets separate with semicolons.
    write_grid(
        out, _rows(text, separator), decimal_comma=separator == ";" and not re.search(r"\d\.\d\d?\b(?!\.)", text)
    )
    return out.done()


def _lines(text: str) -> Iterator[str]:
    """`io.StringIO` would copy the text, at four bytes a character."""
    return (line[0] for line in _LINE.finditer(text))


def _evenness(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows have the same number of columns, above one, and that number."""
    rows = islice(csv.reader(_lines(text[:1_000_000]), delimiter=separator, skipinitialspace=True), 100)
    widths = Counter(len(row) for row in rows if row)
    wide = [(count, width) for width, count in widths.items() if width > 1]
    return max(wide) if wide and (max(wide)[0] > widths[1] or max(wide)[1] > 2) else (int(separator == ","), 0)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    width, line, settled = 0, 0, False  # settled once two rows are as wide, so that titles do not count
    for row in reader:
        spans_lines = reader.line_num - line > 1
        swallows_rows = spans_lines and any(cell.count(separator) >= width - 1 > 0 for cell in row)
        if swallows_rows and (len(row) != width or (row[-1].endswith("\n") and text.endswith(row[-1]))):
            raise UnreadableError(f"a quotation mark on line {line + 1} is never closed; close it")
        if settled and any(cell.strip() for cell in row[width:]):
            raise UnreadableError(
                f"line {reader.line_num} has {len(row)} values under {width} columns; "
                f"put quotation marks around a value that holds {separator!r}"
            )
        settled = settled or (len(row) == width > 1 and (width > 2 or line > 4))
        width, line = max(width, len(row)), reader.line_num
        yield row
