"""Excel and OpenDocument spreadsheets. Formulas are read as their saved results."""

import io
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta

from python_calamine import CalamineWorkbook, PasswordError

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.cell_styles import Styled, styles_of
from tallyhop.ingest.readers.grid import write_grid
from tallyhop.ingest.readers.number_formats import shown
from tallyhop.ingest.readers.styled import open_package

_NOTE_ROWS = 3  # a sheet with so few cells, one under another, is a note about the others


def read_workbook(data: bytes) -> Document:
    package = open_package(data) if data.startswith(b"PK") else None
    locked = UnreadableError("it is locked with a password; save a copy without one")
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise locked
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise locked from None
    out, styles = Builder(), styles_of(package or data)
    gives_merges = not (package and "content.xml" in package.namelist())  # calamine has none for OpenDocument
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=gives_merges)
        merged = sheet.merged_cell_ranges if gives_merges else None
        grid = _grid(sheet.to_python(skip_empty_area=False), styles(name))
        for (top, left), (bottom, _) in merged or ():  # a cell merged downwards holds for each row
            for row in grid[top + 1 : bottom + 1]:
                if left < len(row) and any(row):
                    row[left] = grid[top][left]
        if any(map(any, grid)):
            if len(workbook.sheet_names) > 1:
                out.heading(1, name)
            cells = [[cell for cell in row if cell] for row in grid if any(row)]
            if len(workbook.sheet_names) > 1 and len(cells) <= _NOTE_ROWS and all(len(row) == 1 for row in cells):
                out.text("\n".join(row[0] for row in cells))
            else:
                write_grid(out, grid, name)
    return out.done()


def _grid(values: Sequence[Sequence[object]], styles: Iterable[Styled]) -> list[list[str]]:
    """What each cell shows. A row that begins with a struck cell is struck."""
    grid, struck = [[text_of(value) for value in row] for row in values], set()
    for row, column, style in styles:
        if row >= len(grid) or column >= len(grid[row]) or not grid[row][column]:
            continue
        if style.live is not None:
            struck |= set() if style.live.strip() or any(grid[row][:column]) else {row}
            grid[row][column] = style.live
        elif isinstance(value := values[row][column], int | float) and not isinstance(value, bool):
            grid[row][column] = shown(value, style.number_format)
    return [[""] * len(row) if n in struck else row for n, row in enumerate(grid)]


def text_of(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value / timedelta(hours=1):.10g} hours"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
