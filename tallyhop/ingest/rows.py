"""Rows of a table as records."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from tallyhop.core.data import Record, Source, digest_of
from tallyhop.core.text import label_key, singular
from tallyhop.core.values import Style, label_unit, read_fields, style_of
from tallyhop.ingest.document import Cell
from tallyhop.ingest.headers import BARE_ID_WORDS, NAME_WORDS, header_words, subject_of
from tallyhop.ingest.keys import Column, key_columns, name_columns
from tallyhop.ingest.naming import CONTAINERS, aliases_of, folder_nouns, nouns_in, series_name

_TELLING_COLUMNS = 3


@dataclass(frozen=True, slots=True)
class RowForm:
    """All that is needed to make a record of one row by itself."""

    source_id: str
    place: str
    """Which of the file's tables it is."""
    group: str
    nouns: tuple[str, ...]
    hints: tuple[str, ...]
    key: tuple[str, ...]
    """The labels of the columns that identify a row."""
    is_key_unique: bool
    names: tuple[str, ...]
    key_prefix: str
    styles: dict[str, Style]

    def key_of(self, row: Sequence[Cell]) -> str:
        texts = {cell.label: cell.text for cell in row if cell.label in self.key}
        return ", ".join(texts[label] for label in self.key) if len(texts) == len(self.key) else ""

    def name_of(self, row: Sequence[Cell]) -> str:
        return " ".join(
            word for label in self.names for cell in row if cell.label == label for word in cell.text.split()
        )

    def identity_of(self, row: Sequence[Cell]) -> str:
        """What tells the row from the others, wherever it stands: its key, else its name, else all that it says."""
        said = self.key_of(row) or self.name_of(row)
        return f"{self.key_prefix}={said}" if said else digest_of(*(part for cell in row for part in cell[:2]))[:16]

    def record(self, row: Sequence[Cell], n: int, *, is_name_shared: bool = False, repeat: int = 1) -> Record:
        """`n` is the row's number, and `repeat` says how many rows so far, with this one, have its identity."""
        key, own_name = self.key_of(row), self.name_of(row)
        name = own_name or key or f"{PurePosixPath(self.source_id).stem} row {n}"
        if own_name and is_name_shared:
            name = f"{name} ({key or f'row {n}'})"
        local = key if key and self.is_key_unique else f"{n}:{key}" if key else str(n)
        naming = next((c for label in (*self.names, *self.key) for c in row if c.label == label), row[0])
        called = f"{self.nouns[0]} {key}" if self.nouns and key.isdigit() else ""
        aliases = (*aliases_of(own_name or name, own_name, key, called), *([own_name] if name != own_name else []))
        return Record(
            id=f"{self.source_id}#{self.place}{local}",
            source_id=self.source_id,
            name=name,
            group=self.group,
            start=naming.start,
            end=naming.end,
            aliases=tuple(filter(None, aliases)),
            nouns=self.nouns,
            hints=self.hints,
            fields=tuple(field for cell in row for field in read_fields(*cell, self.styles[cell.label])),
            key=self.identity_of(row) + (f"~{repeat}" if repeat > 1 else ""),
            keyed_by=tuple(label_key(label_unit(label)[0]) for label in self.key),
        )


def form_of(
    source: Source, columns: Sequence[Column], total: int, title: str, place: str, decimal_comma: bool
) -> RowForm:
    stem = PurePosixPath(source.path).stem
    nouns = nouns_in(title, stem)
    series = series_name(title if place and title else stem)
    called = [*nouns, *map(singular, header_words(f"{stem} {title}"))]
    full = [column for column in columns if column.filled * 10 >= total * 9]
    key = key_columns(full, total, called)
    names = name_columns(full, key, [*nouns, singular(series)])
    for column in (*key[: len(key) == 1], *names[:1]):
        own = [word for word in column.words if word not in BARE_ID_WORDS]
        if (
            len(own) == 1 + (own[-1:] == ["name"])
            and len(own[0]) > 2
            and own[0] not in (*NAME_WORDS, "first", "full", "column")
        ):
            nouns.append(singular(own[0]))
    whole = style_of((text for column in columns for text in column.telling.values()), decimal_comma)
    return RowForm(
        source_id=source.id,
        place=place,
        group=f"rows:{digest_of(*sorted(column.key for column in columns))[:12]}:{series_name(f'{stem} {title}')}",
        nouns=tuple(dict.fromkeys(nouns or folder_nouns(source.id))),
        hints=tuple(singular(word) for word in label_key(stem).split() if word.isalpha() and word not in CONTAINERS),
        key=tuple(column.label for column in key),
        is_key_unique=len(key) > 1 or all(column.unique and column.filled == total for column in key),
        names=tuple(column.label for column in names),
        key_prefix=_key_prefix(key or names, full),
        styles={column.label: _style(column, whole) for column in columns},
    )


def _key_prefix(identifying: Sequence[Column], columns: Sequence[Column]) -> str:
    """A bare `id` or `name` is in many tables, so the first columns say whose it is."""
    labels = ",".join(re.sub(r"\s+", "_", column.key) for column in identifying)
    if any(set(subject_of(column.label)) - set(NAME_WORDS) for column in identifying):
        return labels
    return f"{digest_of(*(column.key for column in columns[:_TELLING_COLUMNS]))[:4]}:{labels}"


def row_records(
    source: Source, rows: Callable[[], Iterable[Sequence[Cell]]], title: str, place: str, decimal_comma: bool
) -> Iterator[tuple[Record, Sequence[Cell]]]:
    """A record for each row, with the cells that are its text. `rows` is called again, to keep none in memory."""
    columns: dict[str, Column] = {}
    total = 0
    for row in rows():
        total += 1
        for cell in row:
            (columns.get(cell.label) or columns.setdefault(cell.label, Column(cell.label))).add(cell.text)
    form = form_of(source, list(columns.values()), total, title, place, decimal_comma)
    repeats = not all(columns[label].unique for label in form.names[:1])
    names = Counter(map(form.name_of, rows())) if repeats else Counter[str]()
    seen = Counter[int]()
    for n, row in enumerate(rows(), 1):
        repeat = 1
        if not (form.key and form.is_key_unique):
            seen[identity := hash(form.identity_of(row))] += 1
            repeat = seen[identity]
        yield form.record(row, n, is_name_shared=names[form.name_of(row)] > 1, repeat=repeat), row


def _style(column: Column, whole: Style) -> Style:
    own = style_of(column.telling.values(), whole.decimal_comma)
    return Style(own.decimal_comma, whole.day_first if own.day_first is None else own.day_first)
