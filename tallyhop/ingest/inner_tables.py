"""Find the tables inside a document whose rows are records."""

import re
from bisect import bisect
from collections.abc import Sequence

from tallyhop.core.rows import Cell
from tallyhop.core.text import label_key
from tallyhop.ingest import naming
from tallyhop.ingest.document import Block, Document
from tallyhop.ingest.labels import find_labelled, small_table
from tallyhop.ingest.readers.grid import banded, column_names
from tallyhop.ingest.readers.totals import without_totals
from tallyhop.ingest.sections import Section

_MOST_TABLES = 5  # a report with more has tables as illustrations, not as its records


class InnerTables:
    def __init__(self, document: Document, records: str, *, is_report: bool) -> None:
        self._text, self._blocks, self._has_pages = document.text, document.blocks, bool(document.pages)
        self._records, self._is_report = records, is_report

    def all(self) -> list[list[list[Cell]]]:
        """The rows of each table of like things. Tables with the same header are one, as across pages."""
        found: dict[tuple[str, ...], list[list[Cell]]] = {}
        for block in self._blocks:
            forced = self._records == "rows"
            if self._is_report and not forced:
                break
            if block.kind == "table" and len(block.rows[0]) > 1 and (forced or not self._is_small(block)):
                texts = [[cell.text for cell in row] for row in block.rows]
                header, depth = banded(texts) or (texts[0], 1)
                names = column_names(header)
                for row in (block.rows[depth + n] for n in without_totals(texts[depth:])):
                    cells = [cell._replace(label=name) for name, cell in zip(names, row, strict=False) if cell.text]
                    if cells:
                        found.setdefault(tuple(names), []).append(cells)
        tables = [rows for rows in found.values() if len(rows) > 2 or self._records == "rows"]
        return tables if len(found) <= _MOST_TABLES or self._records == "rows" else []

    def parted(self, runs: Sequence[Sequence[Section]]) -> list[list[Cell]]:
        """Sections that hold little but the parts of one table are no records. Each row gains its heading."""
        blocks = [block for block in self._blocks if block.kind == "table"]
        is_filled = sum(block.end - block.start for block in blocks) * 3 > len(self._text) * 2
        if self._records != "auto" or len(runs) > 1 or not is_filled or len(tables := self.all()) != 1:
            return []
        rows, run = tables[0], runs[0]
        if len(rows) < 2 * len(run) or len(rows[0]) < 3 or len(find_labelled(self._text, self._blocks)) >= len(run):
            return []
        label = next(iter(naming.shared_word([section.title for section in run])), "section").capitalize()
        if any(label_key(cell.label) == label_key(label) for cell in rows[0]):
            return rows
        starts = [self._blocks[section.first].start for section in run]
        titles = ["", *(re.sub(rf"(?i) {label}$", "", naming.clean_title(section.title)) for section in run)]
        return [
            [*row, row[-1]._replace(label=label, text=title)]
            if (title := titles[bisect(starts, row[0].start)])
            else row
            for row in rows
        ]

    def _is_small(self, table: Block) -> bool:
        header = [cell.text for cell in table.rows[0]]
        repeats = sum(b.kind == "table" and [cell.text for cell in b.rows[0]] == header for b in self._blocks) > 1
        return bool(small_table(table)) and not (repeats and self._has_pages)
