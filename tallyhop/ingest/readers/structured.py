"""JSON Lines: one record for each object."""

import json
from collections.abc import Iterator

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.decoding import decode

DEEPEST = 64


def load_json(text: str) -> object:
    """Numbers stay as written: 3.10 and 007 mean something that their value does not."""
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=str, strict=False)


def read_json_lines(data: bytes) -> Document:
    out = Builder()
    out.sheet()
    for number, line in enumerate(decode(data).split("\n"), 1):
        if line.strip():
            try:
                out.row(flatten(load_json(line)))
            except json.JSONDecodeError as error:
                raise UnreadableError(f"line {number} is not JSON ({error.msg}, column {error.colno})") from None
    return out.done()


def flatten(value: object, label: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Labels and values. A nested label reads `outer > inner`, and a list is its members with semicolons."""
    if depth > DEEPEST:
        raise UnreadableError(f"it is nested deeper than the limit of {DEEPEST} levels")
    if isinstance(value, dict):
        for key, inner in value.items():
            name = " ".join(str(key).split())
            yield from flatten(inner, f"{label} > {name}" if label else name, depth + 1)
    elif isinstance(value, list):
        members: dict[str, list[str]] = {}
        for member in value:
            for name, text in flatten(member, label, depth + 1):
                members.setdefault(name, []).append(text)
        yield from ((name, "; ".join(texts)) for name, texts in members.items())
    elif value is not None:
        yield label or "value", str(value).lower() if isinstance(value, bool) else str(value)
