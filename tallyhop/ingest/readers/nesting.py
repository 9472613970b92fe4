"""A list of objects inside each record is a table of its own, whose rows refer to that record."""

from collections.abc import Iterator, Sequence
from typing import Any

from tallyhop.core.text import is_plural, plural, singular
from tallyhop.ingest.headers import ID_WORDS, NAME_WORDS, header_words

Row = dict[str, Any]
_DEEPEST = 4  # levels; what lies deeper stays in its row, as lists of values


def tables_of(
    members: Sequence[object], title: str, stem: str, depth: int = 0
) -> Iterator[tuple[str, Sequence[object]]]:
    """The members without their inner lists, then a table for each of those. Without a `title`, they go by `stem`."""
    rows = [member for member in members if isinstance(member, dict)]
    paths = list(dict.fromkeys(path for row in rows for path in _lists_in(row))) if depth < _DEEPEST else []
    inner = [[(row, child) for row in rows for child in _taken(row, path)] for path in paths]
    if not paths:
        yield title, members
        return
    noun = singular(title or stem)
    key = _key_of(rows, noun)
    reference = key if set(header_words(key)) - {*ID_WORDS, *NAME_WORDS} else f"{noun} {key}"
    yield title or stem, members
    for path, pairs in zip(paths, inner, strict=True):
        children = [{reference: row[key]} | child for row, child in pairs]
        yield from tables_of(children, path[-1] if is_plural(path[-1]) else plural(path[-1]), stem, depth + 1)


def _lists_in(row: Row, depth: int = 0) -> Iterator[tuple[str, ...]]:
    for key, value in row.items():
        if isinstance(value, list) and any(isinstance(member, dict) and len(member) > 1 for member in value):
            yield (key,)
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from ((key, *path) for path in _lists_in(value, depth + 1))


def _taken(row: Row, path: Sequence[str]) -> list[Row]:
    """Take a list out of a row. XML gives a list of one as its member."""
    value = row.get(path[0])
    if len(path) > 1:
        return _taken(value, path[1:]) if isinstance(value, dict) else []
    if not isinstance(value, list | dict):
        return []
    del row[path[0]]
    return [
        each if isinstance(each, dict) else {"value": each} for each in (value if isinstance(value, list) else [value])
    ]


def _key_of(rows: Sequence[Row], noun: str) -> str:
    """An id or a name that every row has, and no two share. Where there is none, the rows are numbered."""
    for words in (ID_WORDS, NAME_WORDS):
        for key in (key for key in rows[0] if not set(header_words(key)[-1:]).isdisjoint(words)):
            if len({row[key] for row in rows if isinstance(row.get(key), str)}) == len(rows):
                return key
    for number, row in enumerate(rows, 1):
        row[f"{noun} number"] = str(number)
    return f"{noun} number"
