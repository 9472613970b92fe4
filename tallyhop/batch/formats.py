"""A batch's answers as JSON Lines, CSV or Excel."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from tallyhop.batch.questions import Question
from tallyhop.core.answer import Answer, Coverage, Item, Value, marked_quote
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import show_value
from tallyhop.core.text import storable

Answered: TypeAlias = Sequence[tuple[Question, Answer]]
_COUNTS = list(Coverage.model_fields)
COLUMNS = ["id", "question", "status", "value", "unit", "text", "items", *_COUNTS, "citations", "warnings"]


def _json_lines(answered: Answered) -> bytes:
    rows = ({"id": asked.id, **answer.model_dump(), "question": asked.question} for asked, answer in answered)
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _csv_lines(answered: Answered) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([inert(cell) for cell in _flat(*each)] for each in answered)
    return text.getvalue().encode()


def _csv(answered: Answered) -> bytes:
    """The byte order mark tells Excel that this is UTF-8."""
    return (",".join(COLUMNS) + "\r\n").encode("utf-8-sig") + _csv_lines(answered)


def _excel(answered: Answered) -> bytes:
    from tallyhop.batch.workbook import Workbook

    book = Workbook("Answers")
    book.table("Answers", COLUMNS, [_flat(*each) for each in answered])
    items: list[list[Value]] = [
        [_id(asked), item.name, item.value, item.unit, certain, ", ".join(map(str, item.citations))]
        for asked, answer in answered
        for certain, own in ((True, answer.items), (False, answer.unsure))
        for item in own
    ]
    book.table("Items", ["id", "name", "value", "unit", "certain", "citations"], items)
    quotes: list[list[Value]] = [
        [_id(asked), c.n, c.source, c.record, c.section, c.page, c.quote]
        for asked, answer in answered
        for c in answer.citations
    ]
    book.table("Citations", ["id", "n", "source", "record", "section", "page", "quote"], quotes)
    return book.content()


def _flat(asked: Question, answer: Answer) -> list[Value]:
    counts = [getattr(answer.coverage, name, None) for name in _COUNTS]
    quotes = (f"[{c.n}] {c.source}{f', page {c.page}' if c.page else ''}: {marked_quote(c)}" for c in answer.citations)
    return [
        _id(asked), answer.question, answer.status, answer.value, answer.unit, answer.text,
        "; ".join(map(_item, answer.items)), *counts, "\n".join(quotes), "\n".join(answer.warnings),
    ]  # fmt: skip


def _id(asked: Question) -> Value:
    return asked.id if isinstance(asked.id, int) else storable(str(asked.id))


def _item(item: Item) -> str:
    return item.name if item.value is None else f"{item.name}: {show_value(item.value, item.unit or '')}"


def inert(cell: Value) -> Value:
    """A spreadsheet takes text that starts like a formula for one, unless an apostrophe comes first."""
    if isinstance(cell, bool):
        return show_value(cell)
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


Writer: TypeAlias = Callable[[Answered], bytes]


def writers_of(out: Path) -> tuple[Writer, Writer | None]:
    """How to write the whole file, and how to write rows that are added to it."""
    suffix = out.suffix.lower()
    if suffix in (".xls", ".ods", ".tsv", ".docx", ".pdf", ".md", ".html"):  # JSON under these names would mislead
        raise InputError(f"A batch cannot be written as {suffix}. End the name with .jsonl, .csv or .xlsx.")
    if suffix == ".xlsx":
        return _excel, None
    return (_csv, _csv_lines) if suffix == ".csv" else (_json_lines, _json_lines)
