"""Read a file of questions for `batch`."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.ingest.readers.decoding import decode


@dataclass(frozen=True, slots=True)
class Question:
    id: str | int
    question: str


def read_questions(path: Path) -> list[Question]:
    """One a line in .txt; `question` and optionally `id` in .csv and .jsonl. Without an id, its number is one."""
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
        questions.append(Question(number if row.get("id") in (None, "") else row["id"], row["question"]))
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
