"""Rows of a table as records."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from tallyhop.core.data import Record, Source, digest_of, stem_of
from tallyhop.core.rows import Cell, RowForm
from tallyhop.core.text import label_key, singular
from tallyhop.core.values import Style, style_of
from tallyhop.ingest.headers import BARE_ID_WORDS, NAME_WORDS, header_words, subject_of
from tallyhop.ingest.keys import Column, key_columns, name_columns
from tallyhop.ingest.naming import CONTAINERS, folder_nouns, nouns_in, series_name

_TELLING_COLUMNS = 3


def form_of(
    source: Source,
    columns: Sequence[Column],
    total: int,
    title: str,
    place: str,
    decimal_comma: bool,
    *,
    is_inner: bool = False,
) -> RowForm:
    """A list that `is_inner` stands inside one thing's own file, whose name says nothing about its rows."""
    stem = "" if is_inner else stem_of(source.path)
    nouns = nouns_in(title, stem)
    series = series_name(title if (place or is_inner) and title else stem)
    called = [*nouns, *map(singular, header_words(f"{stem} {title}"))]
    full = [column for column in columns if column.filled * 10 >= total * 9]
    key = key_columns(full, total, called)
    names = name_columns(full, total, key, [*nouns, singular(series)])
    for column in (*key[: len(key) == 1], *names[: len(names) == 1]):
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
    source: Source,
    rows: Callable[[], Iterable[Sequence[Cell]]],
    title: str,
    place: str,
    decimal_comma: bool,
    *,
    is_inner: bool,
) -> Iterator[tuple[Record, Sequence[Cell]]]:
    """A record for each row, with the cells that are its text. `rows` is called again, to keep none in memory."""
    columns: dict[str, Column] = {}
    total = 0
    for row in rows():
        total += 1
        for cell in row:
            (columns.get(cell.label) or columns.setdefault(cell.label, Column(cell.label))).add(cell.text)
    form = form_of(source, list(columns.values()), total, title, place, decimal_comma, is_inner=is_inner)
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
    return replace(own, day_first=whole.day_first if own.day_first is None else own.day_first)
