"""Unroll a spec against a collection, into reports whose every question is spelled out."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from tallyhop.batch.answering import Query
from tallyhop.catalog.joined import ids_of, whole_records
from tallyhop.core.catalog import Catalog
from tallyhop.core.errors import InputError
from tallyhop.core.filters import EVERYTHING, Filter, all_of
from tallyhop.core.text import fold, label_key, plural, singular
from tallyhop.core.where import parse_where
from tallyhop.reports.parameters import bound
from tallyhop.reports.spec import Ask, Each, SectionSpec, Spec, fill, mistake, placeholders
from tallyhop.store.protocol import View

_Values = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Grid:
    headings: list[str]
    rows: list[tuple[str, list[str]]]
    """Each row's name, and the question of each of its cells."""


@dataclass(frozen=True, slots=True)
class Part:
    """The questions of a section, or of one repeat within it."""

    heading: str
    text: str
    asks: list[Ask]
    grid: Grid | None
    is_repeat: bool = False
    new_page: bool = False


@dataclass(frozen=True, slots=True)
class Chapter:
    title: str
    text: str = ""
    parts: list[Part] = field(default_factory=list)
    new_page: bool = False


@dataclass(frozen=True, slots=True)
class Outline:
    subject: str
    """The record or value that this report is for, where the spec repeats."""
    title: str
    text: str
    figures: list[Ask]
    chapters: list[Chapter]

    def questions(self) -> Iterator[str]:
        yield from (ask.question for ask in self.figures)
        for part in (part for chapter in self.chapters for part in chapter.parts):
            yield from (ask.question for ask in part.asks)
            yield from (question for _, row in (part.grid.rows if part.grid else ()) for question in row)


class Unroller:
    def __init__(self, view: View, catalog: Catalog) -> None:
        self._view, self._catalog = view, catalog

    async def outlines(self, spec: Spec) -> list[Outline]:
        found = []
        for subject, values in await self._repeats(spec.each, {fold(x): y for x, y in spec.parameters.items()}):
            title = fill(spec.title, values) + (
                f": {subject}" if spec.each and fold(spec.each.name) not in placeholders(spec.title) else ""
            )
            chapters = [await self._chapter(section, values) for section in spec.sections]
            found.append(Outline(subject, title, fill(spec.text, values), _filled(spec.figures, values), chapters))
        if spec.each and not found:
            raise mistake(spec.each.place, f"no {spec.each.name} passes the conditions, so there is no report to make.")
        return found

    async def _chapter(self, section: SectionSpec, outer: _Values) -> Chapter:
        """A title that names the record heads each repeat. Any other stands once, above them."""
        each = section.each
        if each is None:
            part = Part("", "", _filled(section.questions, outer), await self._grid(section, outer))
            return Chapter(fill(section.title, outer), fill(section.text, outer), [part], section.new_page)
        own_title, own_text = (fold(each.name) in placeholders(text) for text in (section.title, section.text))
        parts = [
            Part(
                fill(section.title, values) if own_title else name,
                fill(section.text, values) if own_text else "",
                _filled(section.questions, values),
                await self._grid(section, values),
                is_repeat=True,
                new_page=section.new_page and n > 0,
            )
            for n, (name, values) in enumerate(await self._repeats(each, outer))
        ]
        title = f"By {each.name}" if own_title else fill(section.title, outer)
        text = "" if own_text else fill(section.text, outer)
        return Chapter(title, text if parts else f"There is no such {each.name}.", parts, section.new_page)

    async def _grid(self, section: SectionSpec, outer: _Values) -> Grid | None:
        if (matrix := section.matrix) is None:
            return None
        corner = matrix.rows.name[0].upper() + matrix.rows.name[1:]
        rows = [
            (name, [fill(column.question, values) for column in matrix.columns])
            for name, values in await self._repeats(matrix.rows, outer)
        ]
        return Grid([corner, *(fill(column.label, outer) for column in matrix.columns)], rows)

    async def _repeats(self, each: Each | None, outer: _Values) -> list[tuple[str, _Values]]:
        if each is None:
            return [("", outer)]
        try:
            where = parse_where([fill(c, outer) for c in each.where], self._catalog) if each.where else EVERYTHING
        except InputError as error:
            raise mistake(each.place, str(error)) from None
        return [(name, {**outer, fold(each.name): name}) for name in await self._members(each, where)]

    async def _members(self, each: Each, where: Filter) -> list[str]:
        """A kind's records in the order of the documents, or a field's values in their own order."""
        kinds = self._catalog.kinds
        if kind := next((k for k in kinds if fold(each.name) in map(fold, (k.name, k.plural, k.table))), None) or next(
            (k for k in kinds if singular(fold(each.name)) in k.nouns and label_key(each.name) not in k.fields), None
        ):
            records = [record async for record in self._view.records(all_of(kind.filter, where))]
            if kind.is_joined:
                passing = {record.id for record in records}
                records = [r for r in await whole_records(self._view, kind) if not passing.isdisjoint(ids_of(r))]
            names = [kind.name_of(record) for record in records]
            return list(dict.fromkeys(names))
        wanted = label_key(each.name)
        fields = [
            (k, info) for k in kinds for key, info in k.fields.items() if wanted in (key.lstrip("@"), plural(key))
        ]
        fields = [(k, info) for k, info in fields if info.key != f"@{wanted}"] or fields  # a user's field comes first
        if not fields:
            known = [k.table for k in kinds] + [info.label for k in kinds for info in k.fields.values()]
            close = difflib.get_close_matches(each.name, known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else "`tallyhop catalog` lists them."
            raise mistake(each.place, f"the collection has no kind or field named {each.name!r}. {remedy}")
        values: dict[str, tuple[float, str]] = {}
        for kind, info in fields:
            async for record in self._view.records(all_of(kind.filter, where)):
                for own in record.all(info.key):
                    for text in own.parts if info.type == "list" and own.parts else [own.text]:
                        values.setdefault(fold(text), ((own.number or 0) * info.ordered, " ".join(text.split())))
        return [text for _, text in sorted(values.values(), key=lambda v: (v[0], fold(v[1]))) if text]


def _filled(asks: tuple[Ask, ...], values: _Values) -> list[Ask]:
    """A query takes the question's place, and the question then heads it."""
    found = [replace(ask, question=fill(ask.question, values), label=fill(ask.label, values)) for ask in asks]
    return [
        replace(x, question=Query(bound(x.sql, values)), label=x.label or x.question) if x.sql else x for x in found
    ]
