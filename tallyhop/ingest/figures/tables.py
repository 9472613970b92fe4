"""Find the tables of figures in a text. Each cell keeps its row label, period, scale, currency and footnote.

Every reader writes a table's row as a line, with or without bars, and a sheet's row as `column: value` lines. So
one parser serves all formats, and its offsets are those of citations.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

from tallyhop.ingest.figures import columns
from tallyhop.ingest.figures.amounts import MARK, Habits, Printed, currency_in, habits_of, read_amount, scale_in
from tallyhop.ingest.figures.columns import Column, Header
from tallyhop.ingest.labels import strip_markup

Statement: TypeAlias = Literal["income", "balance", "cash"]
# Matched without spaces, since a PDF often parts a title's letters.
STATEMENTS: dict[Statement, str] = {
    "cash": r"statements?of(?:consolidated)?cashflows?|cashflows?statements?",
    "balance": r"balancesheets?|statements?of(?:consolidated)?financial(?:position|condition)",
    "income": r"statements?of(?:consolidated)?(?:income|operations|earnings|profit|loss|comprehensive(?:income|loss))"
    r"|incomestatements?|profit(?:and|or)loss",
}
_HAS_YEAR = re.compile(r"(?:19|20)\d\d|FY ?['’]?\d\d|[QH]\d|\d[QH]\d\d|[/.]\d\d[/.]\d\d")
_MARKED = re.compile(rf"(?<=\S) ?({MARK})(?:,? ?(?:{MARK}))*:?$")
_ORNAMENT = re.compile(r"(?:US)?[$€£¥₹]|:?-{3,}:?|[=_]{3,}")
_RULE = re.compile(r"[-:| ]+")
_SHEET_LINE = re.compile(r"[^:|]{1,80}+: \S")
_LINES_ABOVE = 6  # a title, the organisation, the scale and the dates each may have a line
_LONGEST_TITLE = 200
_SENTENCE = 60  # characters; a longer line that ends with a full stop is prose, and ends a table
_LONGEST_LABEL = 400
_MOST_MISFITS = 4  # rows in a row that do not fit the header; after that it is another table
_FOOTNOTE_REACH = 4000  # characters after the row


@dataclass(eq=False, slots=True)
class Table:
    caption: str
    """The lines above it, with its header."""
    title: str
    statement: Statement | None
    start: int
    end: int
    """The span of its title and header."""
    currency: str = ""
    rows: "list[Line]" = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Cell:
    column: Column
    printed: Printed
    start: int
    end: int
    """The span of the row of text that holds it."""
    footnote: tuple[int, int] | None = None


@dataclass(eq=False, slots=True)
class Line:
    """A line item: a label, with a figure for each period."""

    label: str
    under: str
    """The heading inside the table that it stands under."""
    table: Table
    cells: list[Cell]
    part: str = ""
    """Where the columns are parts of the whole, such as regions: the one that this is."""


def _cells_of(line: str) -> list[str] | None:
    if "|" not in line and "\t" not in line:
        return None
    cells = [cell.strip() for cell in re.split(r"[|\t]", line.removeprefix("|").removesuffix("|"))]
    return [strip_markup(cell) if re.search(r"\*\*|__|<|\\", cell) else cell for cell in cells]


def _joined(pieces: Sequence[str]) -> list[str]:
    """A currency sign, a closing bracket or a per cent sign may have a cell of its own."""
    cells: list[str] = []
    sign = ""
    for piece in filter(None, pieces):
        if _ORNAMENT.fullmatch(piece):
            sign = piece if piece[-1] not in "-:=_" else ""
        elif cells and re.fullmatch(r"\)? ?(?:%|bps|pts)?\)?", piece):
            cells[-1] += piece
        else:
            cells.append(f"{sign}{piece}" if sign and not piece[0].isalpha() else piece)
            sign = ""
    return cells


def _fitted(values: list[Printed], header: Header) -> list[Printed | None] | None:
    """A value for each column, or None where it cannot be told which belongs where."""
    if len(values) == len(header):
        return list(values)
    amounts = [value for value in values if not value.is_percent and value.number is not None]
    periods = sum(column is not None for column in header)
    for chosen in (values, amounts):
        if len(chosen) == periods and (chosen is amounts or not any(v.is_percent for v in values) or not amounts):
            given = iter(chosen)
            return [next(given) if column else None for column in header]
    return None


class _Finder:
    def __init__(self, text: str, habits: Habits | None) -> None:
        self.text, self._habits = text, habits
        self.tables: list[Table] = []
        self.above: list[tuple[int, str]] = []
        self.header: Header = []
        self.width: list[int] = []
        """Which cells of the header's row are its columns."""
        self.names: list[str] = []
        """The last row of words, which is the header if periods run down the first column."""
        self.only: Column | None = None
        """The period of a table whose columns are not periods."""
        self.table: Table | None = None
        self.under = self.wrapped = self.stacked = ""
        self.misfits = 0

    @cached_property
    def habits(self) -> Habits:
        """Most texts have no table, and are spared the search."""
        return self._habits or habits_of(self.text)

    def read(self) -> list[Table]:
        sheet: list[re.Match[str]] = []
        for match in re.finditer(r"\S[^\n]*", self.text):
            if sheet and self.text[sheet[-1].end() : match.start()] != "\n":
                self._sheet_row(sheet)
                sheet = []
            if _SHEET_LINE.match(match[0]) and (sheet or self.text.startswith("\n", match.end())):
                sheet.append(match)
                continue
            if sheet:
                self._sheet_row(sheet)
                sheet = []
            self._line(match[0].rstrip(), match.start())
        self._sheet_row(sheet)
        return [table for table in self.tables if table.rows]

    def _sheet_row(self, lines: Sequence[re.Match[str]]) -> None:
        pairs = [line[0].partition(": ")[::2] for line in lines]
        header = [columns.column_of(name) for name, _ in pairs[1:]]
        if not any(header):
            if len(pairs) == 1 and self.table and pairs[0][0] in self.names:
                self.under = pairs[0][1]
                return
            for line in lines:
                self._line(line[0].rstrip(), line.start())
            return
        names = [name for name, _ in pairs]
        if not self.table or self.names[:1] != names[:1]:
            self._open(header, " ".join(names), lines[0].start(), lines[0].start())
        self.names, self.header = names, columns.with_heading(header, "")
        values = [read_amount(value, self.habits.decimal_comma) for _, value in pairs[1:]]
        label = " ".join(
            [pairs[0][1], *(v for (_, v), c in zip(pairs[1:], header, strict=True) if not (c or read_amount(v)))]
        )
        self._add(label, values, lines[0].start(), lines[-1].end())

    def _line(self, line: str, start: int) -> None:
        cells, end = _cells_of(line), start + len(line)
        if cells is not None and (not _joined(cells) or _RULE.fullmatch(line)):
            return
        if cells and self.names and self._transposed(cells, start, end):
            return
        header = columns.header_of_parts(cells, self._near()) if cells else []
        if header or (_HAS_YEAR.search(line) and len(line) < _LONGEST_LABEL and (header := self._header(line, cells))):
            self._open(header, line, start, end)
            filled = [i for i, cell in enumerate(cells or ()) if cell]
            self.width = [*filled[-len(header) :], len(cells)] if cells else []
            return
        if self.table and self.header and self._row(line, cells, start, end):
            return
        if cells and self.names and self._for_one_period(cells, start, end):
            return
        self._words(line, cells, start, end)

    def _near(self) -> list[str]:
        """The titles just above, nearest first."""
        return [text for _, text in self.above[:-4:-1] if not _is_prose(text)]

    def _header(self, line: str, cells: list[str] | None) -> Header:
        if cells is not None:
            self.stacked = ""
            return columns.header_in_cells(cells) or (columns.header_in_line(cells[-1]) if len(cells) < 3 else [])
        stacked = line  # each column's heading may have come out as a line of its own
        for _, earlier in reversed(self.above):
            if not (columns.is_plain(line) and columns.is_plain(earlier)):
                break
            stacked = f"{earlier} {stacked}"
        if self.table and not self.table.rows and columns.is_plain(line):
            stacked = f"{self.stacked} {stacked}"
        self.stacked = stacked
        return columns.header_in_line(line) or columns.header_in_line(stacked)

    def _open(self, header: Header, line: str, start: int, end: int) -> None:
        titles = [(at, text) for at, text in self.above if len(text) <= _LONGEST_TITLE and not _is_prose(text)]
        named = [(at, text, kind) for at, text in [*titles, (start, line)] if (kind := _statement_in(text))]
        is_continued = self.table is not None and not self.table.rows and not named
        before = self.table if is_continued else None
        worded = [(at, text) for at, text in self.above if not columns.is_plain(text) and text[0] not in "(|"]
        first, title = named[-1][:2] if named else worded[-1] if worded else (start, "")
        near = [text for at, text in self.above if at >= first or not _is_prose(text)]
        self.table = Table(
            "\n".join([*(text[-_LONGEST_TITLE:] for text in near), line]),
            before.title if before and not title else title.strip("#*|: ")[-_LONGEST_TITLE:],
            named[-1][2] if named else before.statement if before else None,
            first if len(title) <= _LONGEST_TITLE else start,
            end,
        )
        if before:
            self.table.caption = f"{before.caption}\n{self.table.caption}"
        dates = [text for _, text in self.above if len(text) <= _LONGEST_TITLE and not _is_prose(text)]
        stub = re.split(_HAS_YEAR, line)[0] if all(not c.month for c in header if c) or "ended" in line.lower() else ""
        self.header = columns.with_heading(header, "\n".join([*dates[-3:], stub]))
        self.tables.append(self.table)
        self.only = None
        self.above, self.names, self.under, self.wrapped, self.misfits = [], [], "", "", 0

    def _row(self, line: str, cells: list[str] | None, start: int, end: int) -> bool:
        pieces = _joined(cells if cells is not None else re.sub(r"(?: ?\.){3,}", " ", line).split())
        values: list[Printed] = []
        is_noted = self.header[0] is None
        while pieces and (value := read_amount(pieces[-1], self.habits.decimal_comma)):
            if cells is None and len(values) >= len(self.header) and re.fullmatch(rf"{MARK}|(?:19|20)\d\d", pieces[-1]):
                break
            values.insert(0, value)
            pieces.pop()
        if not values or (cells is None and (len(values) < 2 or len(line) > _LONGEST_LABEL)):
            return False
        fitted = _fitted(values, self.header)
        if cells and self.width and len(cells) == self.width[-1] and len(values) < len(self.header):
            placed = [read_amount(cells[i], self.habits.decimal_comma) for i in self.width[:-1]]
            fitted = placed if sum(map(bool, placed)) == len(values) else fitted
        if cells is not None and len(pieces) > 1:
            fitted, pieces = (fitted, pieces[:1]) if is_noted or len(pieces) == 2 else (None, pieces)
        if cells is not None and not fitted and len(values) < len(self.header):
            # Dot leaders or tight columns leave two things in one cell, so go by the spaces instead.
            spaced, misfits = " ".join(cells), self.misfits
            if self._row(spaced, None, start, end) and not self.misfits:
                return True
            self.misfits = misfits
        self.misfits = 0 if fitted else self.misfits + 1
        if fitted:
            self._add(" ".join(pieces), fitted, start, end)
        elif self.misfits >= _MOST_MISFITS:
            self.table = None
        return True

    def _add(self, label: str, values: Sequence[Printed | None], start: int, end: int) -> None:
        assert self.table
        if self.wrapped and (not label or label[0].islower()):
            label, self.under = f"{self.wrapped} {label}".strip(), ""
        mark = _MARKED.search(label)
        cells = [
            Cell(column, value, start, end, self._footnote(value.mark or (mark[1] if mark else ""), end))
            for column, value in zip(self.header, values, strict=False)
            if column and value and value.number is not None
        ]
        label = (label[: mark.start()] if mark else label).strip(" :.") or "Total"
        if cells:
            self.table.rows.append(Line(label, self.under, self.table, cells))
            self.table.currency = self.table.currency or next((c.printed.currency for c in cells), "")
        if label.lower().startswith("total"):
            self.under = ""
        self.above, self.wrapped = [], ""

    def _footnote(self, mark: str, after: int) -> tuple[int, int] | None:
        if not mark:
            return None
        opens = re.compile(rf"(?:^[|_\\ ]*|(?<=\.) )({re.escape(mark)}:? ?\|? ?[A-Z].*?)(?= (?:{MARK}) ?[A-Z]|$)", re.M)
        found = opens.search(self.text, after, after + _FOOTNOTE_REACH)
        return found.span(1) if found else None

    def _transposed(self, cells: list[str], start: int, end: int) -> bool:
        """A row that starts with its period, under a header that names the line items."""
        column = columns.column_of(cells[0]) if len(cells) == len(self.names) else None
        values = [read_amount(cell, self.habits.decimal_comma) for cell in cells[1:]] if column else []
        if not column or not any(values) or (self.table and (self.header or self.only)):
            return False
        if not self.table:
            names, (at, line) = self.names, self.above.pop()
            self._open([], names[0], at, at + len(line))
            assert self.table
            self.names, self.table.rows = names, [Line(name, "", self.table, []) for name in names[1:]]
        for row, value in zip(self.table.rows, values, strict=True):
            if value and value.number is not None:
                row.cells.append(Cell(column, value, start, end))
        return True

    def _for_one_period(self, cells: list[str], start: int, end: int) -> bool:
        """A row of a table whose title gives the period, or that has one column and so is for the report's own."""
        names, (label, *pieces) = _joined(self.names[1:]), [cells[0], *_joined(cells[1:])]
        values = [read_amount(piece, self.habits.decimal_comma) for piece in pieces]
        if not label or len(values) != len(names) or not all(values) or (self.table and not self.only):
            return False
        if not self.table:
            only = columns.only_period([self.names[0], *self._near()[1:]], names)
            if not only or not self.above:
                return False
            kept, (at, line) = self.names, self.above.pop()
            self._open([], line, at, at + len(line))
            self.names, self.only = kept, only
        assert self.table
        for name, value in zip(names, values, strict=True):
            if self.only and value and value.number is not None:
                part = "" if columns.is_whole(name) else name
                cell = Cell(replace(self.only, text=name), value, start, end)
                self.table.rows.append(Line(label, "", self.table, [cell], part))
        return True

    def _words(self, line: str, cells: list[str] | None, start: int, end: int) -> None:
        filled = _joined(cells) if cells else [line]
        text = " ".join(filled)
        if self.table and self.header and not self.table.rows and (scale_in(text) or currency_in(text)):
            self.table.caption, self.table.end = f"{self.table.caption}\n{text}", end
            return
        may_be_title = self.table and self.table.rows and len(text) <= _LONGEST_TITLE
        is_other = may_be_title and self.table and _statement_in(text) not in (None, self.table.statement)
        if len(filled) > 1 or _is_prose(text) or line[0] == "#" or is_other or not self.header:
            self.table, self.header = None, []
        self.under = self.wrapped = strip_markup(text).strip(" :")
        self.names = cells if cells and len(filled) > 1 else []
        self.above = [*self.above[1 - _LINES_ABOVE :], (start, line if len(filled) > 1 else text)]


def _is_prose(line: str) -> bool:
    return len(line) > _LONGEST_LABEL or (len(line) > _SENTENCE and line.endswith("."))


def _statement_in(title: str) -> Statement | None:
    letters = re.sub(r"[^a-z]", "", title.lower().replace("&", "and"))
    if re.search(r"(?i)\b(?:notes?|off|our|we|following|location|within)\b", title) and "|" not in title:
        return None
    return next((kind for kind, pattern in STATEMENTS.items() if re.search(pattern, letters)), None)


def find_tables(text: str, habits: Habits | None = None) -> list[Table]:
    return _Finder(text, habits).read()


def lines_of(tables: Sequence[Table]) -> Iterator[Line]:
    return (line for table in tables for line in table.rows if line.cells)
