"""Turn a document into records, their fields and their passages. Nothing here looks at another file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from tallyhop.core import filters
from tallyhop.core.data import DESCRIBED, Field, Header, Parsed, Passage, Record, Source, digest_of, stem_of
from tallyhop.core.rows import Cell, aliases_of
from tallyhop.core.text import label_key, phrase_key, singular, wordset
from tallyhop.core.values import read_fields, style_of
from tallyhop.ingest import identity, naming
from tallyhop.ingest.chunking import chunk
from tallyhop.ingest.document import Document
from tallyhop.ingest.inner_tables import InnerTables
from tallyhop.ingest.labels import find_labelled, list_items, strip_markup
from tallyhop.ingest.language import language_of
from tallyhop.ingest.leads import LEAD, lead_values
from tallyhop.ingest.marks import ABOUT, LISTED_UNDER, STANDBY
from tallyhop.ingest.rows import row_records
from tallyhop.ingest.sections import Runs, Section, outline
from tallyhop.ingest.titles import title_of

if TYPE_CHECKING:
    from tallyhop.ingest.columns import Stage

_CONTENTS = re.compile(r"(?:^| > )(?:table of )?contents$", re.IGNORECASE)
_ABOUT_A_FOLDER = wordset("readme index license licence contributing changelog template todo summary")
_A_TEMPLATE = r"(?i)(?:[a-z]{2,4}[-_])?(?:[0x]+[-_])?template"  # adr-template, 0000-template
Entry = tuple[Record, list[Passage]]


@dataclass(frozen=True, slots=True)
class Layout:
    """The settings that decide what is stored for a file."""

    records: str = "auto"
    chunk_tokens: int = 256
    chunk_overlap: int = 32


def parse(source: Source, document: Document, layout: Layout, given: Mapping[str, str] | None = None) -> Parsed:
    """Everything to store for a source, with the fields `given` for it. Records are made as they are consumed."""
    if layout.records == "auto":
        layout = replace(layout, records=document.records)
    source = replace(
        source,
        language=language_of(document.text),
        pages=tuple(document.pages),
        pictures=tuple(document.pictures),
        length=len(document.text),
        content=digest_of(document.text, *(part for pair in sorted((given or {}).items()) for part in pair)),
        headers=() if layout.records == "file" else tuple(document.headers),
    )
    return Parsed(source, document.text, _entries(source, document, layout, given or {}))


def with_tables(source: Source, document: Document, layout: Layout, given: Mapping[str, str], stage: "Stage") -> Parsed:
    """The same for a document whose large tables were taken out. Their text follows its own."""
    parsed = parse(source, document, layout, given)
    source = replace(parsed.source, language=language_of(document.text + stage.sample()))
    splitter, tables, headers = _Splitter(source, document, layout, given, has_rows=True), [], list(source.headers)
    for n, staged in enumerate(stage.staged, len(document.sheets)):
        table = stage.write(staged, source, f"{n + 1}." if n else "", source.length)
        common = splitter.finish(Record("", source.id, "", table.form.group, 0, 0), [])[0].fields
        overridden = tuple(sorted(splitter.overridden))
        tables.append(replace(table, language=source.language, common=common, overridden=overridden))
        headers.append(Header(staged.title, tuple(staged.header), table.start, table.end))
        source = replace(source, length=table.end)
    source = replace(source, headers=tuple(headers), content=digest_of(source.content, stage.digest))
    return Parsed(source, document.text, splitter.entries(), tables)


def _entries(source: Source, document: Document, layout: Layout, given: Mapping[str, str]) -> Iterator[Entry]:
    """A generator, so that even a fault in setting up shows when the records are consumed."""
    yield from _Splitter(source, document, layout, given).entries()


def _one_spelling(records: list[list[Cell]]) -> list[list[Cell]]:
    """Where most of a run says "Authors" and one says "Author", that is one label."""
    usual: dict[str, str] = {}
    for label, _ in Counter(cell.label for cells in records for cell in cells).most_common():
        usual.setdefault(singular(label_key(label)), label)
    return [[cell._replace(label=usual[singular(label_key(cell.label))]) for cell in cells] for cells in records]


class _Splitter:
    def __init__(
        self, source: Source, document: Document, layout: Layout, given: Mapping[str, str], *, has_rows: bool = False
    ) -> None:
        self.has_rows = has_rows or bool(document.sheets)
        self.source, self.document, self.layout = source, document, layout
        self.text, self.blocks = document.text, document.blocks
        self.stem = stem_of(source.path)
        self.sections = outline(document)
        self.paths = self._heading_paths()
        self.identity = identity.identify(source.path, document, given)
        self.about = self._fields(self.identity.cells)
        self._keys = Counter[str]()
        self.overridden = {label_key(label) for label in given}

    def entries(self) -> Iterator[Entry]:
        if self.layout.records == "file":
            yield self._file(counted=True)
            return
        runs = self._runs() if self.blocks else []
        inner = InnerTables(self.document, self.layout.records, is_report=self.identity.is_report)
        if parted := inner.parted(runs) if runs else []:
            runs, tables = [], [parted]
        else:
            tables = inner.all() if self.blocks and not runs else []
        if runs:
            yield self._around(runs)
        elif self.blocks:
            in_tables = sum(block.end - block.start for block in self.blocks if block.kind == "table") if tables else 0
            is_table = in_tables * 2 > len(self.text) and len(find_labelled(self.text, self.blocks)) < 2
            only_rows = bool(self.has_rows or (tables and self.layout.records == "rows"))
            yield self._file(counted=not (is_table or only_rows))
        for n, sheet in enumerate(self.document.sheets):
            yield from self._rows(lambda: sheet.cells(self.text), sheet.title, n, sheet.decimal_comma)  # noqa: B023
        if runs:
            yield from self._sections(runs)
        for n, rows in enumerate(tables, len(self.document.sheets)):
            above = [s.title for s in self.sections if self.blocks[s.first].start < rows[0][0].start]
            above = above[:-1] if parted else above
            yield from self._rows(rows.copy, above[-1] if above else "", n, decimal_comma=False)

    def _heading_paths(self) -> list[str]:
        paths = [""] * len(self.blocks)
        for section in self.sections:
            above = paths[section.parent.first] if section.parent else ""
            title = self.blocks[section.first].title
            path = f"{above} > {title}" if above else title
            paths[section.first : section.body_end] = [path] * (section.body_end - section.first)
        return paths

    def _runs(self) -> list[list[Section]]:
        if self.layout.records.startswith("heading:"):
            run = [section for section in self.sections if section.level == int(self.layout.records[-1])]
            return [run] if run else []
        if self.layout.records == "rows" or len(self.sections) < 2 or self.identity.is_report:
            return []
        opening = self.blocks[: self.sections[self.sections[0].first == 0].first]
        header = {label_key(cell.label) for cell in find_labelled(self.text, opening)}
        second = self.blocks[self.sections[1].first : self.sections[1].body_end]
        if self.sections[0].level == self.sections[1].level:  # with no title, the first of a run looks like a header
            header -= {label_key(cell.label) for cell in find_labelled(self.text, second)}
        return Runs(self.document, self.sections).find(has_header=len(header) >= 3)

    def _rows(
        self, rows: Callable[[], Iterable[Sequence[Cell]]], title: str, n: int, decimal_comma: bool
    ) -> Iterator[Entry]:
        is_inner = bool(title) and any(block.kind == "labels" for block in self.blocks) and bool(self.document.sheets)
        for record, cells in row_records(
            self.source, rows, title, f"{n + 1}." if n else "", decimal_comma, is_inner=is_inner
        ):
            # A leading key that is not the name would only blur the row's vector.
            skip = len(cells) > 2 and cells[0].end < cells[1].start == record.start and len(cells[0].text) > 8
            passages = self._passages(record, cells[skip].start, cells[-1].end, title)
            yield self.finish(record, passages)

    def _file(self, counted: bool) -> Entry:
        cells = find_labelled(self.text, self.blocks)
        if self.identity.is_report:
            return self._report(title_of(self.document, self.sections, self.stem, cells).cell, cells, counted)
        return self._whole(self._file_record(cells, range(len(self.blocks)), counted))

    def _around(self, runs: Sequence[Sequence[Section]]) -> Entry:
        """The file itself, with what it says outside its sections. They have the passages."""
        inside = {i for run in runs for section in run for i in range(section.first, section.end)}
        outside = [i for i in range(len(self.blocks)) if i not in inside]
        cells = find_labelled(self.text, [self.blocks[i] for i in outside]) if outside else []
        return self.finish(self._file_record(cells, outside, counted=False), [])

    def _file_record(self, cells: list[Cell], indexes: Sequence[int], counted: bool) -> Record:
        """One that is not counted stands by: the catalog counts it, in place of its parts, if its neighbours are."""
        title = title_of(self.document, self.sections, self.stem, cells)
        lead = re.match(r"[^\W\d_]+(?=[-_ ]?\d)", self.stem)
        is_about = self.stem.lower().strip("_") in _ABOUT_A_FOLDER or re.fullmatch(_A_TEMPLATE, self.stem)
        sort = ABOUT if is_about else lead[0].lower() if lead else ""
        form = "file" if counted else STANDBY if self.layout.records == "auto" else ""
        return Record(
            id=self.source.id,
            source_id=self.source.id,
            name=title.cell.text,
            group=form and f"{form}:{PurePosixPath(self.source.id).parent}:{sort}",
            start=title.cell.start,
            end=title.cell.end,
            aliases=aliases_of(title.cell.text, self.stem, *title.others),
            nouns=(*naming.folder_nouns(self.source.id), *self.document.nouns),
            hints=naming.hints_in([self.text]),
            fields=self._fields(cells + self._subheadings(indexes)),
            key=title.key,
            keyed_by=title.keyed_by,
        )

    def _report(self, title: Cell, cells: Sequence[Cell], counted: bool) -> Entry:
        """Reports are one kind, wherever they lie. Labels deep in one are about its parts, not about the whole."""
        everything = range(len(self.blocks))
        opening = [cell for cell in cells if cell.end <= identity.title_page_end(self.document)]
        record = Record(
            self.source.id, self.source.id, self.identity.name, identity.REPORTS * counted, title.start, title.end,
            aliases_of(self.identity.name, self.stem), ("report", "filing"), (),
            self._fields(opening * (not self.document.pages) + self._subheadings(everything)),
            key=self.identity.name,
        )  # fmt: skip
        return self._whole(record)

    def _whole(self, record: Record) -> Entry:
        if self.layout.records == "file" and self.document.sheets:
            return self.finish(record, self._passages(record, 0, len(self.text), ""))
        return self.finish(record, self._block_passages(record, range(len(self.blocks))))

    def _sections(self, runs: list[list[Section]]) -> Iterator[Entry]:
        owners: list[Section | None] = [None] * len(self.blocks)
        for section in sorted((section for run in runs for section in run), key=lambda s: s.first):
            owners[section.first : section.end] = [section] * (section.end - section.first)
        owned: dict[Section | None, list[int]] = {}
        for i, owner in enumerate(owners):
            owned.setdefault(owner, []).append(i)
        rest = owned.get(None, [])
        listed = self._listings(rest)
        around = " ".join(self.text[self.blocks[i].start : self.blocks[i].end] for i in rest)
        title = self.sections[0].title if self.sections[0].end == len(self.blocks) else ""
        for n, run in enumerate(runs):
            parents = {section.parent for section in run}
            titles = [next(iter(parents)).title] if len(parents) == 1 and None not in parents else []  # type: ignore[union-attr]
            nouns = naming.shared_word([section.title for section in run])
            from_file = naming.nouns_in(self.stem, title) if len(runs) == 1 else []
            nouns = [*from_file, *naming.nouns_in(*titles), *(w for w in nouns if len(w) > 3 or not from_file)]
            nouns = [*from_file, *self.document.nouns] if self.document.nouns else nouns
            texts = (self.text[self.blocks[s.first].end : self.blocks[s.end - 1].end] for s in run)
            template = Record("", self.source.id, "", f"sections:{self.source.id}:{n}", 0, 0)
            template = replace(template, nouns=tuple(dict.fromkeys(nouns)), hints=naming.hints_in(texts, around))
            leads = self._leads(run)
            labelled = _one_spelling([find_labelled(self.text, [self.blocks[i] for i in owned[s]]) for s in run])
            for section, cells in zip(run, labelled, strict=True):
                cells += leads.get(section, []) + listed.get(phrase_key(section.title), [])
                cells += self._subheadings(owned[section])
                if above := self.paths[section.first].rpartition(" > ")[0]:
                    head = self.blocks[section.first]
                    cells += [Cell(filters.SECTION, title, head.start, head.end) for title in above.split(" > ")]
                yield self._section(template, section.title, owned[section], cells)
        for _, stretch in groupby(enumerate(rest), key=lambda pair: pair[1] - pair[0]):
            yield from self._remainder([i for _, i in stretch])

    def _section(self, template: Record, name: str, indexes: Sequence[int], cells: list[Cell]) -> Entry:
        head = self.blocks[indexes[0]]
        record = replace(
            template, id=f"{self.source.id}#{head.start}", name=name, start=head.start, end=head.end,
            aliases=aliases_of(name), fields=self._fields(cells), key=self._key_at(indexes[0]),
        )  # fmt: skip
        return self.finish(record, self._block_passages(record, indexes))

    def _key_at(self, index: int) -> str:
        """Its headings without their numbers, which an inserted section would change."""
        path = " > ".join(map(naming.clean_title, self.paths[index].split(" > ")))
        self._keys[path] += 1
        return f"{path}~{self._keys[path]}" if self._keys[path] > 1 or not path else path

    def _remainder(self, indexes: list[int]) -> Iterator[Entry]:
        """Text between the records can be searched and cited, but is not counted."""
        top = min((self.blocks[i].level for i in indexes[1:] if self.blocks[i].kind == "heading"), default=0)
        cuts = [
            n for n, i in enumerate(indexes) if n and self.blocks[i].kind == "heading" and self.blocks[i].level == top
        ]
        for start, end in pairwise([0, *cuts, len(indexes)]):
            part = indexes[start:end]
            if any(self.blocks[i].kind != "heading" for i in part):
                name = naming.clean_title(self.blocks[part[0]].title) or self.stem
                yield self._section(Record("", self.source.id, "", "", 0, 0), name, part, self._subheadings(part))

    def _leads(self, run: Sequence[Section]) -> dict[Section, list[Cell]]:
        leads = {s: self.blocks[s.first + 1] for s in run if s.end > s.first + 1}
        leads = {section: block for section, block in leads.items() if block.kind == "lead"}
        if len(leads) * 2 < len(run):
            return {}
        values = lead_values([strip_markup(self.text[block.start : block.end]) for block in leads.values()])
        return {
            section: [Cell(label, text, block.start, block.end) for label, text in pairs]
            for (section, block), pairs in zip(leads.items(), values, strict=True)
        }

    def _listings(self, indexes: Sequence[int]) -> dict[str, list[Cell]]:
        """A record that is an item of a list elsewhere in the file is listed under that list's headings."""
        found: dict[str, list[Cell]] = {}
        for i in indexes:
            titles = self.paths[i].split(" > ")
            if self.blocks[i].kind == "text" and self.paths[i] and "contents" not in self.paths[i].lower():
                for item in list_items(self.text, self.blocks[i]):
                    cells = (Cell(LISTED_UNDER, title, item.start, item.end) for title in titles[1:] or titles)
                    found.setdefault(phrase_key(item.text), []).extend(cells)
        return found

    def _subheadings(self, indexes: Sequence[int]) -> list[Cell]:
        headings = (self.blocks[i] for i in indexes if self.blocks[i].kind == "heading")
        return [Cell(filters.SECTION, block.title, block.start, block.end) for block in headings]

    def _fields(self, cells: Sequence[Cell]) -> tuple[Field, ...]:
        style = style_of(cell.text for cell in cells)
        fields: list[Field] = []
        for cell in cells:
            is_plain = cell.label in (filters.SECTION, LISTED_UNDER, LEAD)
            fields += [Field(*cell)] if is_plain else read_fields(*cell, style)
        return tuple(fields)

    def _block_passages(self, record: Record, indexes: Sequence[int]) -> list[Passage]:
        """Passages do not cross a heading, a page or a picture. A heading with no text joins what follows."""
        passages: list[Passage] = []
        start = None
        for i, following in pairwise([*indexes, -1]):
            block = self.blocks[i]
            if _CONTENTS.search(self.paths[i]) and any(list_items(self.text, block)) and len(self.sections) > 3:
                start = None  # it has the words of every heading, and would outrank the text that it points to
                continue
            start = block.start if start is None else start
            after = self.blocks[following] if following == i + 1 else None
            apart = after is None or (self.text[block.end : after.start].count("\n") > 2 and bool(self.document.sheets))
            is_before_a_break = after is not None and after.kind in ("heading", "picture") and block.kind != "heading"
            if block.kind == "picture":
                section = f"{self.paths[i]} > {DESCRIBED}".removeprefix(" > ")
                passages += self._passages(record, start, block.start, self.paths[i])
                passages += self._passages(record, block.start, block.end, section)
                start = None
            elif apart or is_before_a_break:
                pages = [offset for offset in self.document.pages if start < offset < block.end]
                for first, last in pairwise([start, *pages, block.end]):
                    passages += self._passages(record, first, last, self.paths[i])
                start = None
        return passages

    def _passages(self, record: Record, start: int, end: int, section: str) -> list[Passage]:
        spans = chunk(self.text[start:end], self.layout.chunk_tokens, self.layout.chunk_overlap)
        return [
            Passage(
                record.id, record.name, self.source.id, start + first, self.text[start + first : start + last],
                section, self.document.page_at(start + first), self.source.language,
            )
            for first, last in spans
        ]  # fmt: skip

    def finish(self, record: Record, passages: list[Passage]) -> Entry:
        """Add the fields that every record has."""
        source, span = self.source, (record.start, record.end)
        given = ((filters.SOURCE, source.path), (filters.FORMAT, source.format), (filters.LANGUAGE, source.language))
        fields = [Field(key, text, *span) for key, text in given]
        pages = sorted({passage.page for passage in passages if passage.page})
        fields += [Field(filters.PAGE, str(page), *span, number=float(page)) for page in pages]
        own = record.fields
        if self.about:  # what a record says of itself outranks what was derived, but not what the user gave
            own = tuple(field for field in own if field.key not in self.overridden)
            keys, is_whole = {field.key for field in own}, record.id == source.id
            fields += [
                field if is_whole and field.end else replace(field, start=record.start, end=record.end)
                for field in self.about
                if field.key not in keys
                and (not record.group.startswith("rows") or field.key in self.overridden or self.identity.is_tabulated)
            ]
        if self.identity.is_tabulated:
            fields.append(Field(identity.TABULATED, "1", *span))
        return replace(record, fields=(*own, *fields)), passages
