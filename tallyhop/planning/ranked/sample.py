"""The first rows of each table, in memory. Words are linked to their values, and candidates are tried on them."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, TypeAlias, cast

from tallyhop.catalog.cells import cell_of, fields_of
from tallyhop.catalog.joined import whole_records
from tallyhop.catalog.tables import NAME, SOURCE, Column, Table, Tables
from tallyhop.core.catalog import Kind, Measure
from tallyhop.core.data import Record, stem_of
from tallyhop.core.results import Cell
from tallyhop.core.text import STOPWORDS, fold, label_key, singular, stem, without_addresses, words
from tallyhop.core.values import field_key
from tallyhop.ingest.headers import NAME_WORDS
from tallyhop.ingest.naming import series_name
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

Sort: TypeAlias = Literal["text", "number", "date", "list"]
MOST_ROWS = 3000
_MOST_FIELDS = 60
_MOST_TABLES = 40
_MOST_CATEGORIES = 8
_LONGEST_VALUE = 24  # words; a longer cell is prose
_BEGINNINGS = tuple(map(stem, ("date", "time", "timestamp", "created", "opened", "posted", "published", "issued")))
_TRUTHS = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"}, {1.0, 0.0})


def stems_of(name: str) -> tuple[str, ...]:
    every = words(label_key(name))
    return tuple(stem(word) for word in [word for word in every if word not in STOPWORDS] or every)


@dataclass(eq=False)
class Attribute:
    """A column with its sampled values: texts, floats, the ordinals of dates, or tuples of texts."""

    sheet: "Sheet"
    column: Column
    sort: Sort
    values: list[Any]
    aliases: Sequence[Sequence[str]] = ()
    refers_to: "Attribute | None" = None

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def label(self) -> str:
        return "name" if self.name == NAME else field_key(self.name)

    @cached_property
    def namings(self) -> list[tuple[str, ...]]:
        others = ["title"] if self.name == NAME else ["file"] if self.name == SOURCE else self.column.synonyms
        outer, _, own = self.name.rpartition(" > ")
        others = [*others, outer] if own.lower() in NAME_WORDS else others  # "contact > name" is the contact
        return [stems_of(name) for name in (self.label, *others) if words(name)]

    @cached_property
    def spelled(self) -> set[str]:
        """The words of its names, before they are cut to stems."""
        return {singular(word) for name in (self.label, *self.column.synonyms) for word in words(label_key(name))}

    @cached_property
    def distinct(self) -> set[Any]:
        return {x for cell in self.values for x in (cell if self.sort == "list" else [cell]) if x is not None}

    @cached_property
    def is_year(self) -> bool:
        return (
            self.sort == "number" and bool(self.distinct) and all(x % 1 == 0 and 1000 < x < 2200 for x in self.distinct)
        )

    @cached_property
    def holds_links(self) -> bool:
        return self.sort == "text" and 2 * sum("://" in value for value in self.distinct) > len(self.distinct)

    @cached_property
    def is_category(self) -> bool:
        """It has a few words, each of them again and again."""
        is_few = self.sort == "text" and 1 < len(self.distinct) <= min(_MOST_CATEGORIES, len(self.values) / 2)
        return (
            is_few and not self.truths and all(x.replace(" ", "").isalpha() and 2 < len(x) < 20 for x in self.distinct)
        )

    @cached_property
    def truths(self) -> tuple[Any, Any] | None:
        """Its yes and its no, if it has no other values."""
        held = {fold(x) if isinstance(x, str) else x: x for x in self.distinct} if len(self.distinct) < 3 else {}
        pair = next((sorted(each, reverse=True) for each in _TRUTHS if held and held.keys() <= each), None)
        return (held.get(pair[0], pair[0]), held.get(pair[1], pair[1])) if pair and self.sort != "list" else None

    @cached_property
    def phrases(self) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
        """For each stem, the values that have it, with all their stems."""
        spelled = [(text, text) for text in sorted(self.distinct)] if self.sort in ("text", "list") else []
        spelled += [(name, alias) for name, own in zip(self.values, self.aliases, strict=False) for alias in own]
        found: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        for value, text in spelled:
            if len(own := tuple(map(stem, words(without_addresses(text))))) <= _LONGEST_VALUE:
                for each in set(own):
                    found.setdefault(each, []).append((value, own))
        return found


@dataclass(eq=False)
class Sheet:
    table: Table
    size: int
    attributes: list[Attribute] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return self.size < MOST_ROWS

    @property
    def has_prose(self) -> bool:
        return not self.table.kind.has_rows

    @cached_property
    def namings(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(stems_of(name) for name in (self.table.name, *self.table.kind.nouns[:3])))

    @cached_property
    def own_date(self) -> Attribute | None:
        """Of several dates, the one that is the record's own: an order's `order date`, not its `shipped date`."""
        own = {*self.namings[0], *(self.namings[-1]), *_BEGINNINGS}
        dates = [x for x in self.attributes if x.sort == "date" and x.namings and own.issuperset(x.namings[0])]
        return dates[0] if len(dates) == 1 else None

    @cached_property
    def title(self) -> Attribute:
        """What a person calls a row by."""
        names = self.attributes[0]
        if self.has_prose:
            return names
        alike = (each for each in self.attributes[1:] if each.sort == "text" and each.values == names.values)
        texts = (each for each in self.attributes[1:] if each.sort == "text" and len(each.distinct) * 2 > self.size)
        return next(alike, None) or next(texts, self.attributes[min(1, len(self.attributes) - 1)])


@dataclass(eq=False)
class Sample:
    sheets: list[Sheet]
    views: dict[Sheet, Any] = field(default_factory=dict)


async def sample_of(corpus: Corpus) -> Sample:
    """It is kept for as long as the catalog holds."""
    if Sample not in corpus.derived:
        corpus.derived[Sample] = await new_sample(corpus)
    return cast("Sample", corpus.derived[Sample])


async def new_sample(corpus: Corpus) -> Sample:
    tables, sheets = corpus.derive(Tables), {}
    for kind in [kind for kind in corpus.catalog.kinds if kind.groups][:_MOST_TABLES]:
        table = tables.of_kind(kind.name)
        records = await _first_records(corpus.view, table)
        sheet = sheets[kind.name] = await asyncio.to_thread(_sheet, table, records)
        if kind.has_rows and len(records) < MOST_ROWS:
            sheet.attributes += _by_file(sheet, [corpus.catalog.path_of(record.source_id) for record in records])
    for each in (attribute for sheet in sheets.values() for attribute in sheet.attributes):
        info = each.column.info
        if info and info.refers_to in sheets and each.sort != "list":
            others = sheets[info.refers_to or ""].attributes
            by = (x for x in others if x.column.info and x.column.info.key == info.refers_by)
            each.refers_to = next(by, None) if info.refers_by else others[0]
    return Sample([sheet for sheet in sheets.values() if sheet.size])


async def _first_records(view: View, table: Table) -> Sequence[Record]:
    if table.kind.is_joined:
        return (await whole_records(view, table.kind))[:MOST_ROWS]
    records = []
    async with aclosing(cast("Any", view.records(table.filter))) as found:
        async for record in found:
            records.append(record)
            if len(records) == MOST_ROWS:
                break
    return records


def _sheet(table: Table, records: Sequence[Record]) -> Sheet:
    sheet, kind = Sheet(table, len(records)), table.kind
    names, aliases = [kind.name_of(record) for record in records], [(r.name, *r.aliases) for r in records]
    sheet.attributes.append(Attribute(sheet, table.columns[NAME], "text", names, aliases))
    shown = [
        c for c in table.columns.values() if c.info and not c.info.via and (not c.is_hidden or _is_nested(c, kind))
    ]
    shown = [c for c in shown if c.info and (c.info.count > 1 or kind.has_rows or len(records) < 3)]
    shown = [c for c in shown if c.info and not kind.is_stray(c.info)]
    usual = sorted(shown, key=lambda column: -column.info.count if column.info else 0)[:_MOST_FIELDS]
    for column in (column for column in shown if column in usual):
        sort: Sort = "text" if column.type == "boolean" else "date" if column.type == "timestamp" else column.type
        values = [_plain(cell_of(fields_of(record, column), column, sort)) for record in records]
        sheet.attributes.append(Attribute(sheet, column, sort, values))
    sheet.attributes += [stand_in(sheet, c, c.measure) for c in table.columns.values() if c.measure]
    return sheet


def _by_file(sheet: Sheet, paths: list[str]) -> list[Attribute]:
    """Where each branch has a file, only the file's name may say whose a row is."""
    named = {path: stems_of(series_name(stem_of(path))) for path in dict.fromkeys(paths)}
    common = set.intersection(*map(set, named.values())) if named else set()
    own = {path: tuple(word for word in stems if word not in common) for path, stems in named.items()}
    if not own or not all(own.values()):
        return []
    if any(word in each.phrases for each in sheet.attributes for stems in own.values() for word in stems):
        return []
    attribute = Attribute(sheet, sheet.table.columns[SOURCE], "text", paths)
    attribute.phrases = {x: [pair for pair in own.items() if x in pair[1]] for stems in own.values() for x in stems}
    return [attribute]


def _is_nested(column: Column, kind: Kind) -> bool:
    """A key of a mapping in a header, and no mere piece of another field's value."""
    outer, _, own = (column.info.key if column.info else "").partition(" > ")
    return (
        bool(own and column.info and column.name == column.info.name)
        and outer not in kind.fields
        and " > " not in own
        and own[0].isalpha()
    )


def _plain(cell: object) -> object:
    value = cell.value if isinstance(cell, Cell) else cell
    if isinstance(value, date):
        return value.toordinal()
    return float(value) if isinstance(value, Decimal) else tuple(value) if isinstance(value, list) else value


def stand_in(sheet: Sheet, column: Column, measure: Measure) -> Attribute:
    """Nothing is computed or read for the sake of planning, so a column of the schema's has made-up values."""
    numbers = [n * 7919 % 997 + 0.5 for n in range(sheet.size)]
    texts = ["true", "false"] if measure.type == "boolean" else measure.choices
    if measure.type == "date":
        return Attribute(sheet, column, "date", [date(2000, 1, 1).toordinal() + int(n * 9) for n in numbers])
    if texts or measure.type in ("text", "list") or (measure.ask and not measure.type):
        return Attribute(
            sheet, column, "text", [texts[n % len(texts)] if texts else f"_{n % 5}" for n in range(sheet.size)]
        )
    return Attribute(sheet, column, "number", numbers)
