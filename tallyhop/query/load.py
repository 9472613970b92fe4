"""Fetch the records of the tables that a query names, and make the columns that it uses."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from tallyhop.catalog import tables as names
from tallyhop.catalog.cells import Form, cell_of, fields_of
from tallyhop.catalog.joined import Referred, whole_records, with_referred
from tallyhop.catalog.tables import Column, Table, Tables
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo, Kind
from tallyhop.core.data import Field, Record
from tallyhop.core.memory import in_bulk
from tallyhop.core.results import Cell
from tallyhop.query import columnar
from tallyhop.query.database import Database
from tallyhop.query.frame import Cells, Frame
from tallyhop.query.pushdown import Narrowing
from tallyhop.query.rows import Rows
from tallyhop.search.corpus import Corpus
from tallyhop.store.columns.part import Part
from tallyhop.store.protocol import View

KEPT_WHOLE = 20_000  # records; the rest keep only the fields that the query uses
_BETWEEN_CHECKS = 1000  # records
_NOT_IN_COLUMNS = f.Not(f.Exists(f.IN_COLUMNS))


async def load(corpus: Corpus, database: Database, frame: Frame, narrowing: Narrowing, wanted: columnar.Wanted) -> None:
    tables, kind = corpus.derive(Tables), frame.table.kind
    columns = [column for column, _ in wanted.values()]
    parts = await _parts(corpus.view, frame.table) if narrowing.ids is None else []
    await _fetch(corpus, database, frame, Narrowing(open=_NOT_IN_COLUMNS) if parts else narrowing, columns)
    if parts:
        named = [kind.name_field, *(kind.key if kind.is_key_declared else ())]
        frame.records = await asyncio.to_thread(Rows, frame.records, parts, named)
    for info in {c.info.key: c.info for c in columns if c.info and c.info.via}.values():
        add = partial(with_referred, info=info, referred=await _referred(corpus.view, tables, kind.fields[info.via]))
        if isinstance(frame.records, Rows):
            frame.records.additions.append(add)
        else:
            frame.records = add(frame.records)
    make = partial(_cells_of, corpus, tables)
    if parts:
        await columnar.load(database, corpus.catalog, frame, wanted, make)
    else:
        await frame.store(database, *[await make(frame, name, *each) for name, each in wanted.items()])


async def _parts(view: View, table: Table) -> list[Part]:
    """Rows that other files describe too are joined one by one, wherever they are kept."""
    if table.kind.is_joined or not table.kind.has_rows:
        return []
    spans = {(sheet.source_id, sheet.span) for sheet in table.sheets}
    return [
        part
        for part in await view.parts(table.filter)
        if not spans or (part.table.form.source_id, (part.table.start, part.table.end)) in spans
        if await asyncio.to_thread(getattr, part, "count")
    ]


async def _fetch(
    corpus: Corpus, database: Database, frame: Frame, narrowing: Narrowing, columns: Iterable[Column]
) -> None:
    table, deadline = frame.table, database.deadline()
    frame.records = found = list[Record]()
    infos = [column.info for column in columns if column.info]
    keys = {f.SECTION, table.kind.name_field, *table.kind.key, *(key for info in infos for key in (info.key, info.via))}
    is_whole = table.kind.is_joined or not table.kind.groups
    ids = None if narrowing.ids is None else set(narrowing.ids)
    spans = {sheet.source_id: sheet.span for sheet in table.sheets}
    if len(spans) < len(table.sheets):  # like sheets of one name in one file are one table
        spans = {}
    async for record in _records(corpus, table, narrowing):
        if (span := spans.get(record.source_id)) and not span[0] <= record.start < span[1]:
            continue
        if ids is not None and public_id(corpus.catalog, table, record) not in ids:
            continue
        if len(frame.records) >= KEPT_WHOLE:
            record = replace(record, aliases=(), nouns=(), hints=(), fields=_only(record.fields, keys))
        found.append(record)
        if not len(frame.records) % _BETWEEN_CHECKS and time.monotonic() > deadline:
            raise database.too_slow()
    if ids is None and narrowing.open not in (f.EVERYTHING, _NOT_IN_COLUMNS) and not is_whole:
        if not frame.records:  # a count of none cites a record that was tested
            async for record in corpus.view.records(table.filter):
                if not (span := spans.get(record.source_id)) or span[0] <= record.start < span[1]:
                    found.append(record)
                    break
        frame.rejected = table.kind.count - len(frame.records)


def public_id(catalog: Catalog, table: Table, record: Record) -> str:
    return catalog.id_of(record) if table.kind.groups else record.id


def _with_ids(ids: Sequence[str], kind: Kind) -> f.Filter:
    """An id is a record's key, alone or after a path. In a store of an earlier format, it is the stored id."""
    keys = [*ids, *(id_[at + 1 :] for id_ in ids for at, mark in enumerate(id_) if mark == "#")]
    return f.EVERYTHING if kind.is_key_declared else f.any_of(f.keyed(keys), f.Equals(f.ID, tuple(ids)))


def _only(fields: Sequence[Field], keys: set[str]) -> tuple[Field, ...]:
    return tuple(field for field in fields if field.key in keys)


async def _records(corpus: Corpus, table: Table, narrowing: Narrowing) -> AsyncIterator[Record]:
    kind = table.kind
    if kind.groups and not kind.is_joined:
        chosen = narrowing.open if narrowing.ids is None else _with_ids(narrowing.ids, kind)
        async for record in corpus.view.records(f.all_of(table.filter, chosen)):
            yield record
    elif not kind.groups and kind.name == names.FIGURE_KIND:
        from tallyhop.reading.figures import figure_records  # few queries need the parser of reports' tables

        async for record in figure_records(corpus):
            yield record
    else:
        for record in await (whole_records(corpus.view, kind) if kind.groups else _files(corpus)):
            yield record


async def _files(corpus: Corpus) -> list[Record]:
    """Each source as one record, with each different field of all that is in it. A large table gives one row's."""
    firsts: dict[str, Record] = {}
    fields: dict[str, dict[tuple[str, str], Field]] = {}

    async def records() -> AsyncIterator[Record]:
        parts = await corpus.view.parts(f.EVERYTHING)
        async for record in corpus.view.records(_NOT_IN_COLUMNS if parts else f.EVERYTHING):
            yield record
        for part in parts:
            for row in await asyncio.to_thread(part.rows, part.table.selected, "LIMIT 1"):
                yield part.table.record(row)

    async for record in records():
        firsts.setdefault(record.source_id, record)
        own = fields.setdefault(record.source_id, {})
        for field in record.fields:
            own.setdefault((field.name, field.text), field)
    return [
        Record(
            id_, id_, corpus.catalog.path_of(id_), f.FILE, first.start, first.end, fields=tuple(fields[id_].values())
        )
        for id_, first in sorted(firsts.items())
    ]


async def _cells_of(corpus: Corpus, tables: Tables, frame: Frame, name: str, column: Column, form: Form) -> Cells:
    info, kind = column.info, frame.table.kind
    cells = frame.cells[name] = Cells(name, form, [None] * len(frame.records), column=column)
    cells.unit = column.shown_unit if form == "number" else ""
    if info and column.is_link:
        referred = await _referred(corpus.view, tables, info)
        for index, record in enumerate(frame.records):
            cells.put(index, _link(corpus.catalog, fields_of(record, column), referred, is_list=form == "list"))
    elif info:
        await asyncio.to_thread(_fill, cells, frame.records, column, form, are_rivals=not kind.groups)
    else:
        cells.values = _built_in(corpus.catalog, frame, column.name, form)
    return cells


async def _referred(view: View, tables: Tables, link: FieldInfo) -> Referred:
    target = tables.of_kind(link.refers_to or "").kind
    return Referred(await whole_records(view, target), link, target)


def _fill(cells: Cells, records: Sequence[Record], column: Column, form: Form, are_rivals: bool) -> None:
    with in_bulk():
        for index, record in enumerate(records):
            cells.put(index, cell_of(fields_of(record, column), column, form, are_rivals=are_rivals))
        if form in ("text", "list") and not column.is_key:
            cells.spell_alike()


def _link(catalog: Catalog, fields: Sequence[Field], referred: Referred, is_list: bool) -> object:
    """The ids of the records that some fields name. A name that no record has gives an empty text."""
    texts = (text for field in fields for text in (field.text, *field.parts))
    ids = list(dict.fromkeys(catalog.id_of(record) for text in texts for record in referred.by(text)))
    if is_list:
        return ids
    if len(ids) > 1:
        return Cell(is_unsure=True, options=tuple(ids), shown=fields[0].text)
    return next(iter(ids), "") if fields else None


def _built_in(catalog: Catalog, frame: Frame, name: str, form: Form) -> list[object]:
    records, seen = frame.records, Counter[str]()
    match name:
        case names.ID:
            return [public_id(catalog, frame.table, record) for record in records]
        case names.NAME:
            return [frame.table.kind.name_of(record) for record in records]
        case names.SOURCE:
            return [catalog.path_of(record.source_id) for record in records]
        case names.ROW:
            places: list[object] = []
            for record in records:
                seen[record.source_id] += 1
                places.append(Decimal(seen[record.source_id]))
            return places
    return [False if form == "given" else None] * len(records)
