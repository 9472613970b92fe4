"""A report as a workbook: a summary, a sheet for each section, and the sources. Figures are numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tallyhop.batch.workbook import ACCENT, Workbook, height_of
from tallyhop.core.answer import Value
from tallyhop.reports.document import Block, Cell, Document, Heading, Paragraph, Section, Table, marks
from tallyhop.reports.render.styles import BAR, DOUBT, MUTED, RULE, number_format

_NARROWEST, _WIDEST = 9, 70  # columns, in characters
_TEXT_WIDTH = 90  # the least room for a paragraph
_ROW_PIXELS, _LINE_ROWS = 22, 11
_RULED = {"bottom": 1, "bottom_color": f"#{RULE}", "text_wrap": True}
_Row = list[tuple[Value, dict[str, object]]]


def render(document: Document) -> bytes:
    book = Workbook(document.title)
    summary: list[Block] = [Paragraph([Cell(document.subtitle)], is_note=True), *document.opening]
    if document.figures:
        rows = [[Cell(figure.label), figure.value] for figure in document.figures]
        summary += [Heading("Key figures"), Table([], rows)]
    _Sheet(book, "Summary").write(Section(document.title, summary))
    for section in document.sections:
        _Sheet(book, section.title).write(section)
    quotes: list[list[Value]] = [[q.n, q.source, q.record, q.page, q.text] for q in document.sources]
    book.table("Sources", ["No.", "Source", "Record", "Page", "Quote"], quotes)
    if document.rows:
        book.table("Rows", ["Source", "Record", "Value", "File", "Quote"], document.rows)
    _Sheet(book, "About").write(document.about)
    return book.content()


def _spread(table: Table) -> tuple[list[str], list[_Row]]:
    """The table as values with their styles. A column's sources get a column of their own, beside it."""
    headings: list[str] = []
    rows: list[_Row] = [[] for _ in table.rows]
    for n, (column, is_numeric) in enumerate(zip(zip(*table.rows, strict=True), table.numeric, strict=True)):
        # Years beside months must not look like figures that can be added or sorted.
        is_mixed = bool(table.headings) and len({cell.unit for cell in column if cell.number is not None}) > 1
        is_cited = any(cell.refs for cell in column)
        headings += [*table.headings[n : n + 1], *["Sources"] * (is_cited and bool(table.headings))]
        for row, cell in zip(rows, column, strict=True):
            style: dict[str, object] = _RULED | {"align": "right" if is_numeric else "left"}
            if cell.is_doubt:
                style |= {"font_color": f"#{DOUBT}", "italic": True}
            if cell.number is None or is_mixed:
                row.append((cell.text, style))
            else:
                row.append((cell.number, style | {"num_format": number_format([cell])}))
            if is_cited:
                row.append((marks(cell.refs), _RULED | {"font_color": f"#{MUTED}", "align": "left", "indent": 1}))
    return headings, rows


class _Sheet:
    def __init__(self, book: Workbook, name: str) -> None:
        self._book, self._sheet = book, book.sheet(name)
        self._sheet.hide_gridlines(2)
        self._widths: list[float] = []
        self._row = 0

    def write(self, section: Section) -> None:
        tables = [block for block in section.blocks if isinstance(block, Table)]
        self._fit_columns(tables)
        self._line(section.title, bold=True, font_size=16, font_color=f"#{ACCENT}")
        self._sheet.set_row(0, 28 * math.ceil(len(section.title) * 1.6 / sum(self._widths) or 1))
        breaks = []
        for block in section.blocks:
            match block:
                case Heading():
                    self._row += 1
                    breaks += [self._row] * block.new_page
                    self._line(block.text, bold=True, font_size=12 if block.level == 3 else 11)
                case Paragraph():
                    text = "".join(f"{p.text} {marks(p.refs)}" if p.refs else p.text for p in block.pieces)
                    self._line(text, **{"font_color": f"#{MUTED}", "italic": True} if block.is_note else {})
                case Table():
                    self._table(block, is_alone=len(tables) == 1)
        self._sheet.set_h_pagebreaks(breaks)

    def _fit_columns(self, tables: Sequence[Table]) -> None:
        longest: dict[int, int] = {0: 24}
        for headings, rows in map(_spread, tables):
            texts = [[f"{value}{style.get('num_format', '')}" for value, style in row] for row in rows]
            for row in ([f"{heading}  " for heading in headings], *texts):
                for n, text in enumerate(row):
                    longest[n] = max(longest.get(n, _NARROWEST), min(len(text) + 2, _WIDEST))
        self._widths = list(longest.values())
        if (room := _TEXT_WIDTH - sum(self._widths)) > 0:
            self._widths.append(room)
            self._sheet.set_portrait()
        for n, width in enumerate(self._widths):
            self._sheet.set_column(n, n, width)

    def _line(self, text: str, **style: object) -> None:
        if len(self._widths) > 1:
            self._sheet.merge_range(self._row, 0, self._row, len(self._widths) - 1, "", self._book.style())
        self._book.put(self._sheet, self._row, 0, text, text_wrap=True, **style)
        self._sheet.set_row(self._row, height_of([text], [sum(self._widths)]) + 2)
        self._row += 1

    def _table(self, table: Table, is_alone: bool) -> None:
        headings, rows = _spread(table)
        if table.chart:
            height = _LINE_ROWS if table.is_timed else len(table.bars) + 2
            self._chart(table, first=self._row + height + 1, height=height)
            for _ in range(height):
                self._sheet.set_row_pixels(self._row, _ROW_PIXELS)
                self._row += 1
        if headings:
            self._book.header(self._sheet, self._row, headings, [style for _, style in rows[0]])
            if is_alone and not table.chart:
                self._sheet.autofilter(self._row, 0, self._row + len(rows), len(headings) - 1)
                self._sheet.freeze_panes(self._row + 1, 0)
            self._row += 1
        for row in rows:
            for column, (value, style) in enumerate(row):
                self._book.put(self._sheet, self._row, column, value, **style)
            texts = [value if isinstance(value, str) else "" for value, _ in row]
            self._sheet.set_row(self._row, height_of(texts, self._widths))
            self._row += 1

    def _chart(self, table: Table, first: int, height: int) -> None:
        """Above its table, and drawn from that table's cells."""
        cells, name = [cell for _, cell in table.bars], self._sheet.name
        last = first + len(cells) - 1
        chart: Any = self._book.book.add_chart({"type": "line" if table.is_timed else "bar"})
        labels = {"value": True, "num_format": number_format([replace(c, unit="") for c in cells])}
        line = {"line": {"color": f"#{BAR}"}, "data_labels": labels | {"position": "above", "value": len(cells) <= 12}}
        chart.add_series(
            {
                "categories": [name, first, 0, last, 0],
                "values": [name, first, 1, last, 1],
            }
            | (line if table.is_timed else {"fill": {"color": f"#{BAR}"}, "gap": 35, "data_labels": labels})
        )
        lowest = {"min": 0} if all((cell.number or 0) >= 0 for cell in cells) else {}
        if table.is_timed:
            chart.set_y_axis({"major_gridlines": {"visible": True, "line": {"color": f"#{RULE}"}}, **lowest})
        else:
            chart.set_x_axis({"visible": False, "major_gridlines": {"visible": False}, **lowest})
            chart.set_y_axis({"reverse": True, "label_position": "low", "major_tick_mark": "none", "interval_unit": 1})
        chart.set_title({"none": True})
        chart.set_legend({"none": True})
        chart.set_chartarea({"border": {"none": True}})
        chart.set_size({"width": 7 * _TEXT_WIDTH, "height": height * _ROW_PIXELS - 4})
        self._sheet.insert_chart(self._row, 0, chart, {"description": table.chart})
