"""CSV and its relatives, with any common separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.grid import write_grid

csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SAMPLE = 1_000_000  # characters


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    start: int = 0
    """Where the rows begin: after a line that declares the separator."""
    decimal_comma: bool = False


def read_delimited(data: bytes) -> Document:
    text, out = decode(data), Builder()
    dialect = dialect_of(text)
    write_grid(out, rows_of(text, dialect), decimal_comma=dialect.decimal_comma)
    return out.done()


def dialect_of(text: str) -> Dialect:
    """The sniffers of `csv` and of DuckDB both take the comma in a title row or in 1,5 for the separator."""
    declared, sample = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE), text[:_SAMPLE]
    separator = declared[1] if declared else max("\t;,|", key=lambda candidate: _evenness(sample, candidate))
    # Where the comma is the decimal mark, spreadsheets separate with semicolons.
    decimal_comma = separator == ";" and not re.search(r"\d\.\d\d?\b(?!\.)", sample)
    return Dialect(separator, declared.end() if declared else 0, decimal_comma)


def _evenness(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows have the same number of columns, above one, and that number."""
    rows = islice(
        csv.reader((line[0] for line in _LINE.finditer(text)), delimiter=separator, skipinitialspace=True), 100
    )
    widths = Counter(len(row) for row in rows if row)
    wide = [(count, width) for width, count in widths.items() if width > 1]
    return max(wide) if wide and (max(wide)[0] > widths[1] or max(wide)[1] > 2) else (int(separator == ","), 0)


def rows_of(text: str, dialect: Dialect, ends: list[int] | None = None) -> Iterator[list[str]]:
    """`ends` gains the offset after each row that is given."""
    separator, at = dialect.separator, dialect.start
    width, count, settled = 0, 0, False  # settled once two rows are as wide, so that titles do not count
    while line := _LINE.match(text, at):
        row, end = (
            _quoted(text, at, separator, width)
            if '"' in line[0]
            else (line[0].rstrip("\n").split(separator), line.end())
        )
        if not any(row):  # another table may follow
            settled = False
        elif settled and any(cell.strip() for cell in row[width:]):
            raise UnreadableError(
                f"line {_line_at(text, at)} has {len(row)} values under {width} columns; "
                f"put quotation marks around a value that holds {separator!r}"
            )
        else:
            settled = settled or (len(row) == width > 1 and (width > 2 or count > 4))
        width, count, at = max(width, len(row)), count + 1, end
        if ends is not None:
            ends.append(end)
        yield row


def _line_at(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _quoted(text: str, at: int, separator: str, width: int) -> tuple[list[str], int]:
    """A row with a quotation mark in it, and its end. A mark that opens no well-formed value is just a character."""
    read: list[str] = []

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text, at):
            read.append(line[0])
            yield line[0]

    try:
        row = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        row = []
    are_rows = len(read) > 1 and all(len(_literally(line, separator)) == width > 1 for line in read if line.strip())
    if row and not (are_rows and (separator == "\t" or len(read) > 2 or len(row) != width)):
        return row, at + sum(map(len, read))
    own = _literally(read[0], separator)
    are_two_rows = all(len(_literally(line, separator)) == width for line in read[:2])
    if len(read) > 1 and separator != "\t" and (len(row) == width or not are_two_rows):
        raise UnreadableError(
            f"a quotation mark on line {_line_at(text, at)} is never closed, and would swallow the rows below; close it"
        )
    return own, at + len(read[0])


def _literally(line: str, separator: str) -> list[str]:
    mark = re.escape(separator)
    values = re.finditer(
        rf'{mark}(?: *"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))', f"{separator}{line}".rstrip("\n")
    )
    return [value[2] if value[1] is None else value[1].replace('""', '"') for value in values]
