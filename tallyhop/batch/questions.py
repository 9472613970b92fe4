"""Read a file of questions."""

import csv
import io
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.ingest.readers.decoding import decode


@dataclass(frozen=True, slots=True)
class Question:
    id: str | int
    question: str


class Row(NamedTuple):
    """A question as it was written, with its other columns."""

    line: int
    question: Question
    columns: dict[str, Any]


def questions_in(given: str | os.PathLike[str] | Iterable[str]) -> list[Question]:
    """The questions of a file, or of a list. Without an id, a question's number is its id."""
    if isinstance(given, str | os.PathLike):
        return [row.question for row in read_rows(Path(given))]
    questions = [Question(number, text) for number, text in enumerate(given, 1)]
    if not questions or not all(isinstance(each.question, str) for each in questions):
        raise InputError("The questions must be a file, or a list of one or more strings.")
    return questions


def read_rows(path: Path) -> list[Row]:
    """One a line in .txt; `question` and optionally `id` in .csv and .jsonl."""
    if path.suffix.lower() in (".json", ".yaml", ".yml", ".xlsx", ".xls", ".docx", ".pdf"):
        raise InputError(f"Questions cannot be read from a {path.suffix} file. Save them as .txt, .csv or .jsonl.")
    try:
        text = decode(path.read_bytes())
    except (OSError, UnreadableError) as error:
        raise InputError(
            f"{path} cannot be read: {getattr(error, 'strerror', error)}. Give a file of questions."
        ) from None
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    rows: list[tuple[int, object]]
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        rows = [(n, _json(path, n, line)) for n, line in lines]
    elif path.suffix.lower() in (".csv", ".tsv") and lines:
        reader = csv.DictReader(io.StringIO(text.lstrip("\n")), delimiter=max(",;\t", key=lines[0][1].count))
        rows = [
            (reader.line_num, {str(k).strip().lower(): _cell(row, k) for k in row if k})
            for row in reader
            if any(row.values())
        ]
    else:
        rows = [(n, {"question": line.strip()}) for n, line in lines]
    questions = []
    for number, (line, row) in enumerate(rows, 1):
        if not isinstance(row, dict) or not isinstance(row.get("question"), str) or not row["question"].strip():
            raise InputError(f'Line {line} of {path} has no "question". Give each row one.')
        question = Question(number if row.get("id") in (None, "") else row["id"], row["question"])
        questions.append(Row(line, question, row))
    if not questions:
        raise InputError(f"{path} holds no questions. Write one a line.")
    return questions


def _cell(row: dict[str | None, object], column: str) -> object:
    """A comma in an unquoted question spills into extra columns; that must not shorten the question."""
    extra = row.get(None)
    is_last = column == [key for key in row if key][-1]
    return ",".join([str(row[column]), *extra]) if is_last and isinstance(extra, list) else row[column]


def _json(path: Path, number: int, line: str) -> object:
    try:
        return json.loads(line)
    except ValueError:
        raise InputError(f"Line {number} of {path} is not JSON. Write one object a line.") from None
