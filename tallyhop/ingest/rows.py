"""Rows of a table as records: which column identifies a row, which names it, and how each is written."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from tallyhop.core.data import Field, Record, Source, digest_of
from tallyhop.core.dates import find_dates
from tallyhop.core.text import label_key, singular, wordset
from tallyhop.core.values import Style, read_fields, style_of
from tallyhop.ingest.document import Cell
from tallyhop.ingest.naming import CONTAINERS, aliases_of, folder_nouns, nouns_in

ID_WORDS = wordset("id no nr number code ref reference key sku uuid")
NAME_WORDS = ("name", "title", "full name", "subject", "headline", "label")
_LONGEST_NAME = 120
_FEWEST_NAMED = 10  # rows; in fewer, any column may happen to have no value twice


class _Column:
    def __init__(self, label: str) -> None:
        self.label, self.key = label, label_key(label)
        self.filled = self.longest = 0
        self.first = ""
        self._hashes = array("q")
        self.telling: dict[str, str] = {}

    def add(self, text: str) -> None:
        self.filled += 1
        self.first = self.first or text
        self.longest = max(self.longest, len(text))
        self._hashes.append(hash(text))
        if len(text) <= 40 and text[-1:].isascii() and not text.isalnum() and any(map(str.isdigit, text[:5])):
            # One value of each shape is enough to settle a style. Whether a pair is above 12 is part of the shape.
            shape = re.sub(r"[1-9]", "1", re.sub(r"\b(?:1[3-9]|[23]\d)\b", "Dd", text))
            self.telling.setdefault(shape, text)

    @cached_property
    def distinct(self) -> int:
        """To be asked once every value has been added."""
        return len(set(self._hashes))

    @property
    def unique(self) -> bool:
        return self.distinct == self.filled

    @property
    def is_wording(self) -> bool:
        return self.longest <= _LONGEST_NAME and any(map(str.isalpha, self.first)) and not find_dates(self.first)


def row_records(
    source: Source, rows: Callable[[], Iterable[Sequence[Cell]]], title: str, place: str, decimal_comma: bool
) -> Iterator[tuple[Record, Sequence[Cell]]]:
    """A record for each row, with the cells that are its text. `rows` is called twice, to keep none in memory."""
    columns: dict[str, _Column] = {}
    total = 0
    for row in rows():
        total += 1
        for cell in row:
            (columns.get(cell.label) or columns.setdefault(cell.label, _Column(cell.label))).add(cell.text)
    stem = PurePosixPath(source.path).stem
    nouns = nouns_in(title, stem)
    full = [column for column in columns.values() if column.filled * 10 >= total * 9]
    id_column = _id_column(full, total)
    name_columns = _name_columns(full, id_column, nouns)
    for column in (id_column, *name_columns[:1]):
        own = [word for word in column.key.split() if word not in ID_WORDS] if column else []
        if len(own) == 1 + (own[-1:] == ["name"]) and own[0] not in (*NAME_WORDS, "first", "full", "column"):
            nouns.append(singular(own[0]))
    shared = tuple(dict.fromkeys(nouns or folder_nouns(source.id)))
    hints = tuple(singular(word) for word in label_key(stem).split() if word.isalpha() and word not in CONTAINERS)
    whole = style_of((text for column in columns.values() for text in column.telling.values()), decimal_comma)
    styles = {label: _style(column, whole) for label, column in columns.items()}
    group = f"rows:{digest_of(*sorted(column.key for column in full))[:12]}:{' '.join(shared)}"
    repeats = not all(column.unique for column in name_columns[:1])
    names = Counter(_name(row, name_columns) for row in rows()) if repeats else Counter[str]()
    for n, row in enumerate(rows(), 1):
        key = next((cell for cell in row if id_column and cell.label == id_column.label), None)
        own_name = _name(row, name_columns)
        name = own_name or (key.text if key else f"{stem} row {n}")
        if own_name and names[own_name] > 1:
            name = f"{name} ({key.text if key else f'row {n}'})"
        unique = key is not None and id_column is not None and id_column.unique and id_column.filled == total
        record_id = (
            f"{source.id}#{place}{'' if unique else n}{':' if key and not unique else ''}{key.text if key else ''}"
        )
        naming = next((cell for cell in row if name_columns and cell.label == name_columns[0].label), key or row[0])
        fields: list[Field] = []
        for cell in row:
            fields += read_fields(*cell, styles[cell.label])
        aliases = aliases_of(own_name or name, own_name, key.text if key else "") + (
            (own_name,) if name != own_name else ()
        )
        record = Record(
            record_id,
            source.id,
            name,
            group,
            naming.start,
            naming.end,
            tuple(filter(None, aliases)),
            shared,
            hints,
            tuple(fields),
        )
        yield record, row


def _style(column: _Column, whole: Style) -> Style:
    own = style_of(column.telling.values(), whole.decimal_comma)
    return Style(own.decimal_comma, whole.day_first if own.day_first is None else own.day_first)


def _id_column(columns: Sequence[_Column], total: int) -> _Column | None:
    short = [column for column in columns if column.longest <= _LONGEST_NAME]
    called = [column for column in short if column.key.split()[-1] in ID_WORDS]
    exact = [column for column in called if column.key == "id"]
    coded = [c for c in short[:1] if c.is_wording and any(map(str.isdigit, c.first)) and " " not in c.first]
    return next((c for c in (*exact, *coded, *called) if c.distinct * 10 >= total * 9), None)


def _name_columns(columns: Sequence[_Column], id_column: _Column | None, nouns: Sequence[str]) -> list[_Column]:
    by_key = {column.key: column for column in columns}
    if "first name" in by_key and "last name" in by_key:
        return [by_key["first name"], by_key["last name"]]
    subjects = [*nouns, *(id_column.key.split()[:-1] if id_column else ())]
    for key in (*NAME_WORDS, *(f"{noun}{end}" for noun in subjects for end in (" name", ""))):
        column = by_key.get(key)
        if (column and column is not id_column and column.longest <= 2 * _LONGEST_NAME) and (
            column.distinct * 2 > column.filled
        ):
            return [column]
    worded = [column for column in columns[:3] if column.is_wording and column.unique and column is not id_column]
    if id_column:  # beside a code, only a column of proper names that follows it names the rows
        is_next = len(columns) > 1 and columns[0] is id_column and worded[:1] == [columns[1]]
        return worded[:1] if is_next and worded[0].first.istitle() and worded[0].filled >= _FEWEST_NAMED else []
    return worded[:1]


def _name(row: Sequence[Cell], columns: Sequence[_Column]) -> str:
    return " ".join(
        word for column in columns for cell in row if cell.label == column.label for word in cell.text.split()
    )
