"""Excel and OpenDocument spreadsheets. Formulas are read as their saved results."""

import io
from datetime import datetime, time

from python_calamine import CalamineWorkbook, PasswordError

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.grid import write_grid
from tallyhop.ingest.readers.styled import open_package

_NOTE_ROWS = 3  # a sheet with so few cells, one under another, is a note about the others


def read_workbook(data: bytes) -> Document:
    if data.startswith(b"PK"):
        open_package(data)
    locked = UnreadableError("it is locked with a password; save a copy without one")
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise locked
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise locked from None
    out = Builder()
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name)
        grid = [[_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # a cell merged downwards holds for each row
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


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
