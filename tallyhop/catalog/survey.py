"""Derive the catalog from all records: what depends on more than one file is worked out here."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from tallyhop.catalog import abouts, identity
from tallyhop.catalog.assumptions import assumptions_of, left_apart, open_dates_in, renamed_columns
from tallyhop.catalog.columnar import see_part
from tallyhop.catalog.declared import Declared, kind_named
from tallyhop.catalog.folders import File, copies_among, family_of, in_like_folders
from tallyhop.catalog.groups import Group
from tallyhop.catalog.kinds import is_stray, kinds_of
from tallyhop.catalog.recurring import doubts_of_copies
from tallyhop.catalog.relations import Relations, name_by_references
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo, Kind, Sheet
from tallyhop.core.data import Record, Source
from tallyhop.core.schema import SCHEMA_NOTE, Schema
from tallyhop.core.values import field_key
from tallyhop.ingest.headers import subject_of
from tallyhop.ingest.marks import ABOUT, STANDBY
from tallyhop.store.columns.part import Part
from tallyhop.store.protocol import Store, View, Writer, cache

_VERSION = 18  # a new number makes every store derive its catalog again
_NOTE = f"catalog {_VERSION}"
_FEW_VALUES = 12  # enough to show what a column holds
_FIRM_LABELS, _FIRM_RUN = 2, 12  # an essay's few like headings have neither labels nor such numbers
_RECURS_IN = 3  # files, and one in so many: a table that most invoices have is a kind, and one report's table is not


async def stored_schema(store: Store) -> Schema:
    return Schema.model_validate_json((await store.recall([SCHEMA_NOTE])).get(SCHEMA_NOTE, "{}"))


async def keep_schema(store: Store, writer: Writer, schema: Schema) -> None:
    """The revision moves on both sides of the write, so that no catalog outlives it, even after a crash."""
    await writer.touch()
    await store.remember({SCHEMA_NOTE: schema.model_dump_json()})
    await writer.touch()


async def forget_catalogs(store: Store) -> None:
    """A catalog repeats values, so it must go when their source does."""
    await store.forget([f"catalog {version}" for version in range(_VERSION + 1)])


async def current_catalog(store: Store, view: View, whole: Catalog | None = None) -> Catalog:
    """The unscoped catalog is kept in the store. After a sync, or a crash in one, it is derived again.

    A scoped view takes `whole`, the unscoped one, so that a scope changes no record's kind or id.
    """
    if whole is not None:
        return await survey(view, whole.schema_, whole)
    kept = (await store.recall([_NOTE])).get(_NOTE)
    known = Catalog.model_validate_json(kept) if kept else None
    if known and known.revision == view.revision:
        return known
    catalog = await survey(view, await stored_schema(store))
    await view.confirm()
    # A catalog of what a lagging replica showed must not outlive the lag, nor one of an earlier revision its sources.
    if not view.warnings and not view.expected and await store.revision() == view.revision:
        await cache(store, {_NOTE: catalog.model_dump_json()})
    return catalog


class Survey:
    """Sees each record once, and keeps only tallies. A file's own record comes before those of its parts."""

    def __init__(
        self, sources: Sequence[Source], schema: Schema, copies: Mapping[str, str], keys: Mapping[str, tuple[str, ...]]
    ) -> None:
        """`keys` has the key that the schema gives to the records of a group."""
        self._schema, self._copies, self._keys = schema, copies, keys
        self._lengths = {source.id: source.length for source in sources}
        self._headed = {
            s.id: [
                Sheet(source_id=s.id, title=h.title, columns=list(h.columns), span=(h.start, h.end)) for h in s.headers
            ]
            for s in sources
        }
        self._unheaded: dict[tuple[str, str], Sheet] = {}
        self._tallies: dict[tuple[str, str, str], Group] = {}
        self._files: dict[str, File] = {}
        self._abouts: set[str] = set()
        self._undecided: list[tuple[Record, Group]] = []
        self._declared: dict[tuple[str, str], str] = {}
        self.sources: set[str] = set()
        self.holders: dict[str, set[str]] = {}
        """For each group, every source that has records in it, counted or not."""
        self.counted_whole: list[str] = []
        self.templates: dict[str, str] = {}
        """Templates that are filled in like their neighbours, each with the group of those."""

    def see(self, record: Record) -> None:
        tally = self._tally_of(record, 1)
        if tally and not tally.declared and abouts.may_be_a_thing(record):
            self._undecided.append((record, tally))
        elif tally:
            tally.see(record)

    def _place_undecided(self) -> None:
        in_folder: dict[str, list[Group]] = {}
        for (name, source, _), tally in self._tallies.items():
            in_folder.setdefault(source or name.rpartition(":")[0], []).append(tally)
        for record, own in self._undecided:
            host = abouts.like_neighbours(record, in_folder[record.group.rpartition(":")[0]])
            if host and not abouts.is_template(record):
                host.groups = list(dict.fromkeys([*host.groups, record.group]))
                host.see(record)
            else:
                own.see(record)
                self.templates |= {record.source_id: host.groups[0]} if host else {}
        self._tallies = {place: tally for place, tally in self._tallies.items() if tally.count}

    def see_part(self, part: Part) -> None:
        if part.count and (tally := self._tally_of(replace(part.table.template(), start=part.table.start), part.count)):
            see_part(tally, part, is_alone=len(self._lengths) == 1)

    def _tally_of(self, record: Record, count: int) -> Group | None:
        source, title = record.source_id, ""
        self.sources.add(source)
        if not record.group:
            return None
        self.holders.setdefault(record.group, set()).add(source)
        if record.group.startswith("rows"):
            sheet = self._sheet_of(record)
            sheet.group, sheet.count, title = record.group, sheet.count + count, sheet.title
        if source in self._copies:
            return None
        if record.is_file and record.group.endswith(ABOUT):
            self._abouts.add(source)
        elif file := File.of(record, self._lengths.get(source, 0)):
            self._files[source] = file
        if (source, title) not in self._declared:
            self._declared[source, title] = self._schema.kind_taking(source, title)
        # What the folder may yet overrule is tallied file by file.
        is_open = record.group.startswith(STANDBY) or (
            (source in self._files or source in self._abouts) and not record.is_file
        )
        place = (record.group, source if is_open else "", self._declared[source, title])
        if place not in self._tallies:
            declared = self._schema.kinds[place[2]].key if place[2] else ()
            key = tuple(map(field_key, declared)) or self._keys.get(record.group, ())
            self._tallies[place] = Group([record.group], place[2], key)
        return self._tallies[place]

    def _sheet_of(self, record: Record) -> Sheet:
        for sheet in self._headed.get(record.source_id, ()):
            if sheet.span and sheet.span[0] <= record.start < sheet.span[1]:
                return sheet
        key = record.source_id, record.group
        return self._unheaded.get(key) or self._unheaded.setdefault(key, Sheet(source_id=record.source_id))

    def groups(self, whole: Catalog | None = None) -> list[Group]:
        """The records that count, by group."""
        self._place_undecided()
        firm = {source for (name, source, _), tally in self._tallies.items() if self._is_firm(name, source, tally)}
        like = in_like_folders(replace(file, has_firm_parts=id_ in firm) for id_, file in self._files.items())
        like |= _one_for_each_thing(self._abouts, {file.path.parent for file in self._files.values()})
        standing = {source for group, source, _ in self._tallies if group.startswith(STANDBY)}
        self.counted_whole = sorted(standing & (like if whole is None else set(whole.counted_whole)))
        like = like | set(self.counted_whole)
        near = Counter(file.path.parent for file in self._files.values())
        like |= {source for source in self._abouts if near[PurePosixPath(source).parent] >= _RECURS_IN}  # an index
        spread = Counter(
            mark
            for mark, _ in {
                (mark, source)
                for name, source, _ in self._tallies
                if source in like and name.startswith("rows")
                for mark in self._marks(name, source)
            }
        )
        found: dict[tuple[str, str], Group] = {}
        for (name, source, declared), tally in self._tallies.items():
            if name.startswith(STANDBY):
                counts = source in self.counted_whole
            elif whole is not None:
                counts = not source or any(kind.takes(name, source) for kind in whole.kinds)
            else:
                recurs = name.startswith("rows") and max(spread[mark] for mark in self._marks(name, source)) >= max(
                    _RECURS_IN, len(like) / _RECURS_IN
                )
                counts = source not in like or recurs
            is_part = (
                bool(source)
                and not name.startswith(STANDBY)
                and (source in like or (source in self._files and not self._files[source].is_cut))
            )
            tally.is_inner = is_part and source in like
            declared = "" if is_part else declared
            if counts and (name, declared) in found:
                found[name, declared].merge(tally)
            elif counts:
                found[name, declared], tally.declared = tally, declared
        return sorted(found.values(), key=lambda group: (-group.count, group.groups[0]))

    def _is_firm(self, name: str, source: str, tally: Group) -> bool:
        if name.startswith("rows"):
            return source in self._files and self._files[source].is_cut
        return name.startswith("sections") and (len(tally.usual()) >= _FIRM_LABELS or tally.count >= _FIRM_RUN)

    def _marks(self, group: str, source: str) -> list[str]:
        """What a table has in common with its like in other files: its columns, or a list's name."""
        _, columns, series = group.split(":", 2)
        return [columns, *([series] if self._headed.get(source) else [])]

    def sheets(self, groups: Sequence[Group]) -> list[Sheet]:
        """A header without rows counts too, and so does a copy: each stem names its table."""
        counted = {(group.groups[0], source) for group in groups for source in group.ids}
        sheets = [*(sheet for own in self._headed.values() for sheet in own), *self._unheaded.values()]
        return [
            sheet
            for sheet in sorted(sheets, key=lambda sheet: sheet.source_id)
            if (sheet.group, sheet.source_id) in counted
            or (sheet.count and sheet.span and sheet.source_id in self._copies)
            or (sheet.source_id in self.sources and sheet.span and sheet.span[0] == sheet.span[1])
        ]


def _one_for_each_thing(abouts: set[str], with_files: set[PurePosixPath]) -> set[str]:
    """Where sibling folders each hold only a README, each README is one thing."""
    paths = [path for path in map(PurePosixPath, abouts) if path.parent not in with_files]
    siblings = Counter((path.parent.parent, path.name) for path in paths)
    return {str(path) for path in paths if siblings[path.parent.parent, path.name] >= _RECURS_IN}


def _row_fields(groups: Sequence[Group]) -> dict[str, dict[str, FieldInfo]]:
    found = {}
    for group in (group for group in groups if group.form == "rows"):
        infos = {key: seen.info(key) for key, seen in group.fields.items()}
        found[group.groups[0]] = {key: info for key, info in infos.items() if not is_stray(key, infos, "rows")}
        for info in infos.values():
            if len(info.values) > _FEW_VALUES:
                info.values, info.complete = dict(islice(info.values.items(), _FEW_VALUES)), False
    return found


def merge_like(groups: Sequence[Group]) -> list[Group]:
    mentioned = [" ".join(subject_of(seen.name)) for group in groups for seen in group.fields.values()]
    merged: list[Group] = []
    for group in groups:
        others = [word for word in mentioned if word] if group.form == "rows" and len(groups) < 100 else []
        alike = (each for each in merged if each.is_like(group, others) and not each.is_described_by(group))
        if like := next(alike, None):
            like.merge(group)
        else:
            merged.append(group)
    return _with_their_neighbours(merged)


def _with_their_neighbours(groups: Sequence[Group]) -> list[Group]:
    """A few files that differ from the many around them are no kind of their own. Nor is each README."""
    files = [group for group in groups if group.form == "file" and not group.declared]
    things = [group for group in files if not group.is_about_a_folder or group.has_a_header]
    in_folder = Counter(PurePosixPath(source).parent for group in things for source in group.ids)

    def place(source: str) -> tuple[PurePosixPath, str]:
        path = PurePosixPath(source)
        return family_of(source, is_alone=in_folder[path.parent] == 1), path.suffix

    places = {group: set(map(place, group.ids)) for group in things}
    kept = sorted(groups, key=lambda group: -group.count)
    for group in sorted(files, key=lambda group: group.count):
        larger = [each for each in kept if each is not group and each in files and each.count >= group.count]
        if group.is_about_a_folder:
            hosts = [each for each in kept if each is not group and each in places and group.are_pages_of(each)]
            hosts += [each for each in larger if each not in places and group not in places]
        else:
            hosts = [x for x in larger if x in places and places[group] <= places[x] and group.strays_from(x)]
        if hosts:
            hosts[0].merge(group)
            kept.remove(group)
    return kept


def _described(groups: Sequence[Group]) -> list[Group]:
    whole: list[Group] = []
    for group in sorted(groups, key=lambda group: group.form == "rows"):  # a text stands for its record
        if first := next((other for other in whole if not group.is_inner and other.is_described_by(group)), None):
            first.absorb(group)
        else:
            whole.append(group)
    return sorted(whole, key=lambda group: (group.is_inner, -group.count))


async def survey(view: View, schema: Schema, whole: Catalog | None = None) -> Catalog:
    """The catalog of what a view can see."""
    keys = _declared_keys(schema, whole.kinds) if whole else {}
    catalog = await _survey(view, schema, whole, keys)
    if not whole and (keys := _declared_keys(schema, catalog.kinds)):
        return await _survey(view, schema, whole, keys)  # which records such a key is for is known only now
    return catalog


def _declared_keys(schema: Schema, kinds: Sequence[Kind]) -> dict[str, tuple[str, ...]]:
    """By group, for the entries that name a kind and not its files."""
    entries = (
        (kind_named(name, kinds), entry) for name, entry in schema.kinds.items() if entry.key and not entry.files
    )
    return {group: tuple(map(field_key, entry.key)) for kind, entry in entries if kind for group in kind.groups}


async def _survey(view: View, schema: Schema, whole: Catalog | None, keys: Mapping[str, tuple[str, ...]]) -> Catalog:
    sources = await view.sources()
    copies = copies_among(sources)
    if whole and copies:  # a copy counts where its original is out of scope
        suspects = [s for s in sources if s.id in copies or s.id in copies.values()]
        copies = copies_among([s for s in suspects if await view.count(f.Equals(f.FILE, (s.id,)))])
    seen = Survey(sources, schema, copies, keys)
    parts = await view.parts(f.EVERYTHING)
    async for record in view.records(f.Not(f.Exists(f.IN_COLUMNS)) if parts else f.EVERYTHING):
        seen.see(record)
    for part in parts:
        await asyncio.to_thread(seen.see_part, part)
    catalog = Catalog(revision=view.revision, copies=copies, schema_=schema)
    _note_sources(catalog, sources, seen.sources, is_unscoped=whole is None)
    groups = seen.groups(whole)
    catalog.sheets, catalog.row_fields, catalog.counted_whole = (
        seen.sheets(groups),
        _row_fields(groups),
        seen.counted_whole,
    )
    open_dates = open_dates_in(groups)
    groups = await identity.join_descriptions(view, merge_like(groups))
    for group in (group for group in groups if group.form == "rows"):
        await identity.find_overlaps(view, group, catalog.path_of)
        await identity.find_doubles(view, group, catalog.path_of)
    groups = _described(groups)
    catalog.kinds = kinds_of(groups, catalog.sheets, [name for name, entry in schema.kinds.items() if entry.files])
    for kind, group in zip(catalog.kinds, groups, strict=True):
        _bound(kind, group, seen, catalog.path_of)
        kind.assumptions = list(assumptions_of(kind, open_dates, seen.templates, catalog.path_of))
        kind.assumptions += [*left_apart(group, groups, catalog.path_of), *group.assumptions]
        kind.assumptions += renamed_columns(kind, catalog.sheets, catalog.path_of)
        kind.doubts += dict.fromkeys(each.text for each in kind.assumptions)
        if group.form == "rows":
            kind.doubted_copies = doubts_of_copies(group, copies, catalog.path_of)
            kind.doubts += kind.doubted_copies.values()
    catalog.ambiguous = (
        identity.ambiguous_sources(groups) if whole is None else sorted(seen.sources & set(whole.ambiguous))
    )
    if whole:
        _keep_names(catalog.kinds, groups, whole)
    declared, relations = Declared(schema, catalog.kinds, groups), Relations(catalog.kinds, groups)
    declared.set_types()
    relations.find()
    declared.set_references(relations)
    relations.lend()
    name_by_references(catalog.kinds)
    catalog.misfits = [] if whole else declared.misfits
    if whole:  # what the schema says of a kind outside the scope is no part of this view
        shown = {name: entry for name, entry in schema.kinds.items() if kind_named(name, catalog.kinds)}
        catalog.schema_ = schema.model_copy(update={"kinds": shown})
    return catalog


def _keep_names(kinds: Sequence[Kind], groups: Sequence[Group], whole: Catalog) -> None:
    """In a scope, a kind is called what it is called outside, so that one query runs in both."""
    for kind, group in zip(kinds, groups, strict=True):
        outer = next((each for each in whole.kinds if each.takes(group.groups[0], group.sources[0])), None)
        if outer and all(other is kind or (outer.name != other.name and outer.table != other.table) for other in kinds):
            kind.name, kind.table, kind.nouns = outer.name, outer.table, outer.nouns


def _bound(kind: Kind, group: Group, seen: Survey, path_of: Callable[[str], str]) -> None:
    """Keep a kind to its own sources, where others have records in its groups."""
    others = {source for name in kind.groups for source in seen.holders[name]} - group.ids.keys()
    if len(others) > len(group.ids):
        kind.only = sorted(group.ids)
    else:
        kind.without = sorted(others)
    if whole := [source for source in seen.counted_whole if source in group.ids]:
        more = f" and {len(whole) - 1:,} more" if len(whole) > 1 else ""
        kind.evidence.append(f"{path_of(whole[0])}{more}: counted whole, like the other files there, and not by parts.")


def _note_sources(catalog: Catalog, sources: Sequence[Source], seen: set[str], is_unscoped: bool) -> None:
    """An unread file has no fields to place it in a scope, so only the unscoped catalog names it."""
    visible = [source for source in sources if is_unscoped or source.id in seen]
    catalog.files = len(seen)
    catalog.roots = sorted({source.root for source in visible})
    catalog.languages = dict(sorted(Counter(source.language for source in visible if source.digest).items()))
    catalog.unread = sum(
        bool(each.problem) and not each.is_harmless
        for each in sources
        if is_unscoped or not each.digest or each.id in seen
    )
    for source in visible:
        if source.problem:
            (catalog.stale if source.digest else catalog.missing)[catalog.path_of(source.id)] = source.problem
