"""The tables as a person would want them before writing a query: keys, types, ranges, values and a few rows."""

import json
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any, cast

from tallyhop.catalog.cells import fields_of
from tallyhop.catalog.tables import Column, Table, Tables
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record
from tallyhop.core.dates import iso
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import plain_number
from tallyhop.core.text import STOPWORDS, clip, content_stems, phrase_key, words
from tallyhop.core.tokens import count_tokens, truncate
from tallyhop.core.units import from_base
from tallyhop.ingest.identity import TABULATED
from tallyhop.query.tree import sql_name
from tallyhop.search.corpus import Corpus

_ROWS, _ROWS_OF_ONE_TABLE = 3, 15
_ALL_VALUES, _SOME_VALUES = 12, 3
_MOST_COLUMNS = 60
_LONGEST_VALUE = 6  # words
_MOST_MATCHES = 20


def quoted(text: object, length: int = 60) -> str:
    """Words from the documents are short quoted strings, so that they read as data."""
    return json.dumps(clip(str(text), length), ensure_ascii=False)


def _name(name: str) -> str:
    return sql_name(" ".join(name.split()))


def _column(column: Column, table: Table, catalog: Catalog) -> str:
    info, measure = column.info, column.measure
    said = [f"{_name(column.name)}: {'computed' if measure else column.type} {column.shown_unit}".rstrip()]
    if info and info.key in table.kind.key:
        said.append("key")
    if info and (target := next((kind for kind in catalog.kinds if kind.name == info.refers_to), None)):
        by = _name(target.fields[info.refers_by].name) if info.refers_by else "_name"
        said.append(f"refers to {_name(target.table)}.{by}")
    if info and info.count < table.kind.count:
        said.append(f"filled in {info.count:,}")
    if info and info.range and column.type == "number":
        low, high = (plain_number(from_base(each, column.unit) / column.scale) for each in info.range)
        said.append(f"{low} to {high}")
    elif info and info.days and column.type == "date":
        said.append(" to ".join(map(iso, info.days)))
    elif info and info.values and not info.is_key:
        is_all = info.complete and len(info.values) <= _ALL_VALUES
        shown = ", ".join(quoted(value, 40) for value in list(info.values)[: _ALL_VALUES if is_all else _SOME_VALUES])
        said.append(f"{'one of' if is_all else 'such as'} {shown}")
    given = measure or info
    said += [f"= {clip(measure.sql, 200)}"] if measure else []
    said += [quoted(given.about, 200)] if given and given.about else []
    said += [f"also called {', '.join(map(quoted, given.synonyms))}"] if given and given.synonyms else []
    return "  " + "; ".join(said)


async def _first(found: Any, most: int) -> list[Any]:
    kept = []
    async with aclosing(found):
        async for each in found:
            kept.append(each)
            if len(kept) == most:
                break
    return kept


async def _described(corpus: Corpus, table: Table, rows: int, asked: set[str]) -> str:
    kind, columns = table.kind, [column for column in table.columns.values() if not column.is_hidden]
    more = len(columns) - _MOST_COLUMNS
    if more > 0:
        columns = sorted(columns, key=lambda column: asked.isdisjoint(content_stems(column.name)))[:_MOST_COLUMNS]
    lines = [
        f"Table {_name(table.name)}: {kind.count:,} rows",
        *(_column(each, table, corpus.catalog) for each in columns),
    ]
    lines += [f"  and {more:,} more columns"] if more > 0 else []
    records = cast("list[Record]", await _first(corpus.view.records(table.filter), rows if kind.has_rows else _ROWS))
    if kind.has_rows:
        lines.append("  First rows, as written:")
        cells = (
            [" ".join(x.text for x in fields_of(record, c)[:1]) for c in columns if not c.measure] for record in records
        )
        lines += [f"  {json.dumps([clip(cell, 80) for cell in row], ensure_ascii=False)}" for row in cells]
    elif records:
        lines.append(f"  _name: such as {', '.join(quoted(kind.name_of(record), 80) for record in records)}")
        for passage in await _first(corpus.view.passages(f.Equals(f.ID, (records[0].id,))), 1):
            lines.append(f"  Each has prose, such as {quoted(passage.text, 300)}")
    return "\n".join([*lines, *(f"  Doubtful: {clip(doubt, 200)}" for doubt in kind.doubts[:3])])


def _bearing(table: Table, question: str) -> float:
    """How much a table has to do with a question."""
    asked, said = set(content_stems(question)), f" {phrase_key(question)} "
    named = len(asked.intersection(content_stems(" ".join([table.name, *table.kind.nouns]))))
    columns = asked.intersection(
        content_stems(" ".join(info.key for info in table.kind.fields.values() if not info.via))
    )
    values = (value for info in table.kind.fields.values() if not info.ordered for value in list(info.values)[:200])
    return 3 * named + len(columns) + any(len(value) > 3 and f" {phrase_key(value)} " in said for value in values)


async def briefing(corpus: Corpus, question: str, tokens: int, only: str = "") -> str:
    """Where every table fits, the text is the same for any question, so that a provider can cache it."""
    tables = corpus.derive(Tables)
    if only and only.lower() not in tables.by_name:
        raise InputError(f"The collection has no table {clip(only, 80)!r}. Call catalog without one.")
    listed = [tables.by_name[only.lower()]] if only else [tables.of_kind(kind.name) for kind in corpus.catalog.kinds]
    rows, asked = _ROWS_OF_ONE_TABLE if len(listed) == 1 else _ROWS, set(content_stems(question))
    texts: dict[Table, str] = {}
    room = tokens * 5 // 6
    for table in sorted(listed, key=lambda table: -_bearing(table, question)):
        text = await _described(corpus, table, rows, asked)
        if (room := room - count_tokens(text)) < 0:
            texts |= {} if texts else {table: truncate(text, tokens * 5 // 6)}
            break
        texts[table] = text
    lines = [texts[table] for table in listed if table in texts] or ["The collection is empty."]
    others = [each.name for each in tables.summaries() if all(each.name != table.name for table in texts)]
    if others and not only:
        names = truncate(", ".join(map(_name, others)), tokens // 10)
        lines.append(f"{len(others):,} more tables, or parts of those above; `catalog` describes any: {names}")
    lines += [] if only else [f"Table files: {corpus.catalog.files:,} rows; path, format, language"]
    if not only and await corpus.view.count(f.Exists(TABULATED)):
        columns = ", ".join(
            column.name for column in tables.by_name["figures"].columns.values() if not column.is_hidden
        )
        lines.append(f"Table figures: a row for each cell in the tables of reports; {columns}")
    return "\n".join(lines)


async def named_in(corpus: Corpus, question: str) -> str:
    """The values and records that a question seems to name."""
    said = words(question)
    spans = (said[at : at + n] for n in range(1, _LONGEST_VALUE + 1) for at in range(len(said) - n + 1))
    phrases = {" ".join(span) for span in spans if not STOPWORDS.issuperset(span)}
    found: dict[str, None] = {}
    for kind in corpus.catalog.kinds:
        for info in (info for key, info in kind.fields.items() if key[0] != "@" and not info.ordered):
            matches: Sequence[str] = [value for value in info.values if phrase_key(value) in phrases]
            found |= dict.fromkeys(f"{_name(kind.table)}.{_name(info.name)} = {quoted(value)}" for value in matches)
    names = f.Equals(f.NAME, tuple(sorted(phrase for phrase in phrases if not phrase.isdigit())))
    for record in await _first(corpus.view.records(names), _MOST_MATCHES):
        if (own := corpus.catalog.kind_of(record)) and not own.has_rows:
            found[f"{_name(own.table)}._name = {quoted(own.name_of(record), 120)}"] = None
    return f"The question may name: {'; '.join(list(found)[:_MOST_MATCHES])}" if found else ""
