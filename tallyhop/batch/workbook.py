"""Excel workbooks in which text is always text: never a formula, a link or a number."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import xlsxwriter

from tallyhop.core.answer import Value
from tallyhop.core.outputs import MARK

ACCENT = "1F4E79"
_LONGEST_CELL = 32_767  # Excel's limits
_LAST_ROW = 1_048_575
_EXACT = 10**15  # Excel keeps fifteen digits
_A4 = 9  # its code for that paper
_WIDEST_COLUMN = 70
_LINE_POINTS = 15
_TALLEST_ROW = 8  # lines


class Workbook:
    def __init__(self, title: str) -> None:
        self._file = io.BytesIO()
        self.book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self.book.set_properties({"title": "".join(filter(str.isprintable, title)), "comments": MARK})
        self._styles: dict[str, Any] = {}
        self._names: set[str] = {"history"}  # Excel keeps this name for itself

    def style(self, **properties: object) -> Any:
        key = repr(sorted(properties.items()))
        if key not in self._styles:
            self._styles[key] = self.book.add_format({"valign": "top", **properties})
        return self._styles[key]

    def sheet(self, title: str) -> Any:
        """A new sheet, named as nearly like `title` as Excel allows."""
        base = " ".join("".join(c if c.isprintable() and c not in "[]:*?/\\'" else " " for c in title).split())
        name, n = base[:31].strip() or "Sheet", 1
        while name.lower() in self._names:
            n += 1
            name = f"{base[:25]} {n}".strip()
        self._names.add(name.lower())
        sheet = self.book.add_worksheet(name)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.fit_to_pages(1, 0)
        return sheet

    def put(self, sheet: Any, row: int, column: int, value: Value, **style: object) -> None:
        if value is None or value == "":
            sheet.write_blank(row, column, None, self.style(**style))
        elif isinstance(value, bool):
            sheet.write_string(row, column, "yes" if value else "no", self.style(**style))
        elif isinstance(value, int | float) and abs(value) < _EXACT:
            sheet.write_number(row, column, value, self.style(**style))
        else:
            text = str(value)
            if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own XML
                text += " "
            text = text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
            # The prefix keeps it text even after someone edits the cell.
            sheet.write_string(row, column, text, self.style(**style | {"quote_prefix": text[0] in "=+-@"}))

    def header(self, sheet: Any, row: int, names: Sequence[str], below: Sequence[Mapping[str, object]] = ()) -> None:
        """Each name is aligned like the style `below` it."""
        for column, name in enumerate(names):
            style = below[column] if below else {}
            aligned = {key: style[key] for key in ("align", "indent") if key in style}
            self.put(sheet, row, column, name, bold=True, font_color="white", bg_color=f"#{ACCENT}", **aligned)

    def table(self, title: str, names: Sequence[str], rows: Sequence[Sequence[Value]]) -> None:
        """A sheet of one table, with filters and a fixed header. More rows than a sheet takes go on in another."""
        sheet, own = self.sheet(title), rows[:_LAST_ROW]
        widths = [
            min(max([len(name) + 2, *(len(str(row[i])) for row in own)]) + 2, _WIDEST_COLUMN)
            for i, name in enumerate(names)
        ]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        self.header(sheet, 0, names)
        for n, row in enumerate(own, 1):
            for column, value in enumerate(row):
                self.put(sheet, n, column, value, text_wrap=True, align="left")
            sheet.set_row(n, min(height_of(row, widths), _TALLEST_ROW * _LINE_POINTS))
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, len(own), len(names) - 1)
        if len(rows) > _LAST_ROW:
            self.table(title, names, rows[_LAST_ROW:])

    def content(self) -> bytes:
        self.book.close()
        return self._file.getvalue()


def height_of(row: Sequence[Value], widths: Sequence[float]) -> int:
    """The points that a row of wrapped cells needs. Excel does not work this out for merged cells."""
    lines = (
        sum(math.ceil(len(line) / width) or 1 for line in str(value).split("\n"))
        for value, width in zip(row, widths, strict=False)
    )
    return max(lines, default=1) * _LINE_POINTS + 2
