"""The styles that change what a cell means: its number format, and a line through it. Calamine gives neither."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring, iterparse

from tallyhop.ingest.readers.number_formats import has_meaning
from tallyhop.ingest.readers.office_text import attribute, name_of, remove_dead_text, text_in


class Style(NamedTuple):
    number_format: str = ""
    live: str | None = None
    """What is left of its text, where some is struck out."""


Styled: TypeAlias = tuple[int, int, Style]
"""With its row and column, from 0."""
Styles: TypeAlias = Callable[[str], Iterator[Styled]]
"""Those of the sheet with a name."""
_BUILT_IN = {"9": "0%", "10": "0.00%"}  # the built-in currencies are the reader's own, and name none


def styles_of(workbook: ZipFile | bytes) -> Styles:
    if isinstance(workbook, bytes):
        return _of_xls(workbook)
    names = workbook.namelist()
    if "content.xml" in names:
        return _of_ods(workbook)
    return _of_xlsx(workbook) if "xl/styles.xml" in names and "xl/workbook.xml" in names else lambda _: iter(())


def _is_struck(font: Element) -> bool:
    return any(each.get("val") not in ("0", "false") for each in font.iterfind(".//{*}strike"))


def _of_xlsx(package: ZipFile) -> Styles:
    sheet = fromstring(package.read("xl/styles.xml"))
    codes = _BUILT_IN | {x.get("numFmtId", ""): x.get("formatCode", "") for x in sheet.iterfind("{*}numFmts/*")}
    struck = {str(n) for n, font in enumerate(sheet.iterfind("{*}fonts/{*}font")) if _is_struck(font)}
    every = (
        Style(codes.get(x.get("numFmtId", ""), ""), "" if x.get("fontId") in struck else None)
        for x in sheet.iterfind("{*}cellXfs/*")
    )
    styles = {str(n): each for n, each in enumerate(every) if each.live is not None or has_meaning(each.number_format)}
    strings = package.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in package.namelist() else b""
    texts = {str(n): _in_runs(each) for n, each in enumerate(fromstring(strings) if b"strike" in strings else ())}
    targets = {x.get("Id"): x.get("Target", "") for x in fromstring(package.read("xl/_rels/workbook.xml.rels"))}
    paths = {
        x.get("name"): targets[attribute(x, "id")]
        for x in fromstring(package.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    }

    def of_sheet(name: str) -> Iterator[Styled]:
        data, row = package.read(posixpath.join("xl", paths[name]).lstrip("/")), -1
        for _, element in iterparse(io.BytesIO(data)) if styles or texts or b"strike" in data else ():
            if name_of(element) == "row":
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    column = _column_of(cell.get("r", "")) if cell.get("r") else column + 1
                    own = texts.get(cell.findtext("{*}v", "")) if cell.get("t") == "s" else _in_runs(cell)
                    if style := own or styles.get(cell.get("s", "0")):
                        yield row, column, style
                element.clear()

    return of_sheet


def _in_runs(text: Element) -> Style | None:
    """Of a text whose parts have fonts of their own."""
    if not _is_struck(text):
        return None
    return Style(live="".join(run.findtext("{*}t", "") for run in text.iterfind(".//{*}r") if not _is_struck(run)))


def _column_of(address: str) -> int:
    letters = reversed(address.rstrip("0123456789"))
    return int(sum((ord(letter) - ord("@")) * 26**n for n, letter in enumerate(letters))) - 1


def _of_xls(data: bytes) -> Styles:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
    codes = {key: each.format_str for key, each in book.format_map.items() if each.format_str and not 4 < key < 9}
    styles = [
        Style(codes.get(x.format_key, ""), "" if book.font_list[x.font_index].struck_out else None)
        for x in book.xf_list
    ]

    def of_sheet(name: str) -> Iterator[Styled]:
        sheet = book.sheet_by_name(name) if name in book.sheet_names() else None
        for row in range(sheet.nrows) if sheet else ():
            yield from ((row, n, styles[cell.xf_index or 0]) for n, cell in enumerate(sheet.row(row) if sheet else ()))

    return of_sheet


def _of_ods(package: ZipFile) -> Styles:
    """A cell has its type and the text that it shows, so no format needs to be read."""
    root = fromstring(package.read("content.xml"))
    changed = remove_dead_text(root)
    tables = {attribute(table, "name"): table for table in root.iterfind(".//{*}table")}

    def of_sheet(name: str) -> Iterator[Styled]:
        row = 0
        for element in tables[name].iterfind(".//{*}table-row"):
            column, rows = 0, range(row, row := row + int(attribute(element, "number-rows-repeated") or 1))
            for cell in element:
                columns = range(column, column := column + int(attribute(cell, "number-columns-repeated") or 1))
                if len(cell) and (style := _of_ods_cell(cell, not changed.isdisjoint(cell.iter()))):
                    yield from ((r, c, style) for r in rows for c in columns)

    return of_sheet


def _of_ods_cell(cell: Element, is_changed: bool) -> Style | None:
    text, sort = text_in(cell).strip(), attribute(cell, "value-type")
    if is_changed and (not text or sort == "string"):
        return Style(live=text)
    if sort in ("percentage", "currency"):
        return Style(
            "0%" if sort == "percentage" else f'0 "{attribute(cell, "currency") or re.sub(r"[-0-9.,()]", "", text)}"'
        )
    if re.fullmatch(r"0\d+", text):
        return Style("0" * len(text))
    unit = re.fullmatch(r"[-\d.,\s]+([^\d]+)", text) if sort == "float" else None
    return Style(f'0 "{unit[1]}"') if unit else None
