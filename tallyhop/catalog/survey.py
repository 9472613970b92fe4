"""Derive the catalog from all records: what depends on more than one file is worked out here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from tallyhop.catalog.fields import FieldSurvey
from tallyhop.catalog.relations import have_same_names, relate
from tallyhop.core import filters
from tallyhop.core.catalog import FALLBACK_NAMES, Catalog, FieldInfo, Kind, Sheet
from tallyhop.core.data import Field, Record, Source
from tallyhop.core.text import fold, phrase_key, singular
from tallyhop.ingest.naming import shared_word
from tallyhop.ingest.rows import ID_WORDS, NAME_WORDS
from tallyhop.store.protocol import Store, View

MOST_NAMES = 6000
_NOTE = "catalog 7"  # a new number makes every store derive its catalog again
_FEW_VALUES = 12  # enough to show what a column holds
_LABELS_OF_A_SERIES = 4  # fewer, such as a name and a date, fit anything


@dataclass(slots=True)
class _GroupSurvey:
    groups: list[str]
    count: int = 0
    fields: dict[str, FieldSurvey] = field(default_factory=dict)
    nouns: Counter[str] = field(default_factory=Counter)
    hints: Counter[str] = field(default_factory=Counter)
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    described_in: list[str] = field(default_factory=list)
    sorts: dict[str, list[str]] = field(default_factory=dict)

    @property
    def form(self) -> str:
        return self.groups[0].partition(":")[0]

    def see(self, record: Record) -> None:
        self.count += 1
        for rank, noun in enumerate(record.nouns):
            self.nouns[noun] += 100 - rank
        for rank, hint in enumerate(record.hints):
            self.hints[hint] += 10 - rank
        if self.count <= MOST_NAMES or self.form == "file":
            self.names.append(record.name)
            self.aliases += record.aliases
        by_key: dict[str, list[Field]] = {}
        for each in record.fields:
            by_key.setdefault(each.key, []).append(each)
        for key, fields in by_key.items():
            (self.fields.get(key) or self.fields.setdefault(key, FieldSurvey(fields[0].name))).see(fields)

    def usual(self) -> set[str]:
        return {key for key, seen in self.fields.items() if seen.facts["records"] * 2 > self.count and key[0] != "@"}

    def noun(self) -> str | None:
        sure = [noun for noun, score in self.nouns.most_common(1) if score * 2 > 90 * self.count]
        return next(iter(sure + shared_word(self.names[:500]) + self._name_labels()), None)

    def _name_labels(self) -> list[str]:
        """A label under which records give their own names, as in "Country: Chile", says what they are."""
        names = set(map(fold, self.names[:500]))
        labels = (key for key in sorted(self.usual()) if key.isalpha() and key not in (*NAME_WORDS, *ID_WORDS))
        return [key for key in labels if len(names & self.fields[key].wholes.counts.keys()) > 0.9 * len(names) > 2]

    def is_like(self, other: "_GroupSurvey") -> bool:
        if (self.form == "rows") != (other.form == "rows"):
            return False
        mine, theirs = self.usual(), other.usual()
        nouns = self.noun(), other.noun()
        same_noun = nouns[0] is not None and nouns[0] == nouns[1]
        if self._is_one_series_with(other):
            return True
        if all(nouns) and not same_noun and ((self.nouns and other.nouns) or mine != theirs):
            return False
        if mine and theirs and len(mine & theirs) * 2 >= min(len(mine), len(theirs)) + (not same_noun):
            return len(mine & theirs) * 3 >= max(len(mine), len(theirs))
        if self.form != other.form:
            return False
        if self.form == "file":  # files of one folder are one kind, unless each side has labels of its own
            folders = {group.rpartition(":")[0] for group in self.groups}
            near = any(group.rpartition(":")[0] in folders for group in other.groups)
            unlabelled = min(len(mine), len(theirs)) < 2
            return not (mine or theirs) or (
                near and unlabelled and (same_noun or len(mine | theirs) < 3 or (other.count < 3 and not mine))
            )
        same_hint = [hint for hint, _ in self.hints.most_common(1)] == [hint for hint, _ in other.hints.most_common(1)]
        return not mine and not theirs and (same_noun or (same_hint and bool(self.hints)))

    def _is_one_series_with(self, other: "_GroupSurvey") -> bool:
        """Texts with the same labels are one kind, though their files are named by category.

        Tables of different things often have the same columns, so they are one only if a column holds the category.
        """
        mine, theirs = self.usual(), other.usual()
        if len(mine & theirs) < max(_LABELS_OF_A_SERIES, 0.8 * len(mine | theirs)):
            return False
        values = {singular(value) for key in theirs for value in list(other.fields[key].wholes.counts)[:2]}
        return self.form != "rows" or other.noun() in values

    def is_described_by(self, other: "_GroupSurvey") -> bool:
        """Whether the other says more about the same things, rather than being more things or another sort."""
        nouns = self.noun(), other.noun()
        if self.count + other.count > MOST_NAMES or not have_same_names(self, other):
            return False
        is_another_sort = all(nouns) and nouns[0] != nouns[1]
        return not is_another_sort and (self.usual().isdisjoint(other.usual()) or not self.is_like(other))

    def absorb(self, other: "_GroupSurvey") -> None:
        known = set(map(phrase_key, self.names + self.aliases))
        names = [*self.names, *(name for name in other.names if phrase_key(name) not in known)]
        nouns, hints, sorts = self.nouns.copy(), self.hints.copy(), dict(self.sorts)
        self.merge(other)
        self.sorts = sorts
        self.described_in += other.groups
        self.names, self.count = names, len(names)
        if nouns or self._name_labels():  # the first description says what they are
            self.nouns, self.hints = nouns, hints

    def merge(self, other: "_GroupSurvey") -> None:
        for each in (self, other) if self.noun() != other.noun() else ():
            if each.nouns and (noun := each.noun()) and filters.SOURCE in each.fields:
                self.sorts.setdefault(noun, []).extend(each.fields[filters.SOURCE].wholes.index())
        self.groups += other.groups
        self.count += other.count
        self.nouns += other.nouns
        for noun in self.sorts if len(self.sorts) > 1 else ():  # each names only some of the records
            del self.nouns[noun]
        self.hints += other.hints
        self.names += other.names
        self.aliases += other.aliases
        for key, seen in other.fields.items():
            if self.fields.setdefault(key, seen) is not seen:
                self.fields[key].merge(seen)

    def kind(self, taken: set[str]) -> Kind:
        hints = [hint for hint, score in self.hints.most_common(8) if score >= 3 * self.count]
        fallback = FALLBACK_NAMES[self.form]
        usable = (
            hints[:1]
            if self.form != "file" or (self.count > 2 and hints and self.hints[hints[0]] >= 4 * self.count)
            else []
        )
        options = [name for name in (self.noun(), *usable, fallback) if name]
        numbered = (f"{options[0]} {n}" for n in range(2, len(taken) + 3))
        name = next(
            name
            for name in (*options[:-1], *(options[-1:] if len(options) == 1 else ()), *numbered)
            if name not in taken
        )
        taken.add(name)
        nouns = [noun for noun, score in self.nouns.most_common() if score * 2 > 90 * self.count]
        names = Counter(phrase_key(each) for each in self.names)
        infos = {key: seen.info(key) for key, seen in self.fields.items()}
        for info in infos.values():  # both descriptions of a record may give it
            info.count = min(info.count, self.count)
        return Kind(
            name=name,
            nouns=list(dict.fromkeys([*options, *nouns, *shared_word(self.names[:500])])),
            hints=hints,
            groups=sorted(self.groups),
            sorts=self.sorts if len(self.sorts) > 1 else {},
            described_in=sorted(self.described_in),
            count=self.count,
            fields={key: info for key, info in infos.items() if not _is_from_prose(key, infos)},
            names=self.names[:MOST_NAMES],
            aliases=self.aliases[:MOST_NAMES],
            complete=self.count <= MOST_NAMES,
            repeated=sorted(key for key, count in names.items() if count > 1) if self.form == "file" else [],
        )


def _is_from_prose(key: str, infos: Mapping[str, FieldInfo]) -> bool:
    """A number that a few sentences happen to have is no field of the kind."""
    outer = infos.get(key.rpartition(" > ")[0])
    return outer is not None and outer.type == "prose" and infos[key].count * 4 < outer.count


async def current_catalog(store: Store, view: View) -> Catalog:
    """The unscoped catalog is kept in the store. After a sync, or a crash in one, it is derived again."""
    if view.scope != filters.EVERYTHING:
        return await survey(view)
    if kept := (await store.recall([_NOTE])).get(_NOTE):
        catalog = Catalog.model_validate_json(kept)
        if catalog.revision >= view.revision:
            return catalog if catalog.revision == view.revision else await survey(view)
    catalog = await survey(view)
    await view.confirm()
    if not view.warnings:  # a catalog of what a lagging replica showed must not outlive the lag
        await store.remember({_NOTE: catalog.model_dump_json()})
    return catalog


class Survey:
    """Sees each record once, and keeps only tallies."""

    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self._headed = {
            source.id: [
                Sheet(source_id=source.id, title=h.title, columns=list(h.columns), span=(h.start, h.end))
                for h in source.headers
            ]
            for source in sources
        }
        self._unheaded: dict[tuple[str, str], Sheet] = {}
        self._groups: dict[str, _GroupSurvey] = {}
        self.sources: set[str] = set()

    def see(self, record: Record) -> None:
        self.sources.add(record.source_id)
        if record.group:
            if record.group not in self._groups:
                self._groups[record.group] = _GroupSurvey([record.group])
            self._groups[record.group].see(record)
        if record.group.startswith("rows"):
            sheet = self._sheet_of(record)
            sheet.group, sheet.count = record.group, sheet.count + 1

    def _sheet_of(self, record: Record) -> Sheet:
        for sheet in self._headed.get(record.source_id, ()):
            if sheet.span and sheet.span[0] <= record.start < sheet.span[1]:
                return sheet
        key = record.source_id, record.group
        return self._unheaded.get(key) or self._unheaded.setdefault(key, Sheet(source_id=record.source_id))

    def sheets(self) -> list[Sheet]:
        """A header without rows counts too, if its file is in view."""
        sheets = [*(sheet for own in self._headed.values() for sheet in own), *self._unheaded.values()]
        return [
            sheet
            for sheet in sorted(sheets, key=lambda sheet: sheet.source_id)
            if sheet.count or (sheet.source_id in self.sources and sheet.span and sheet.span[0] == sheet.span[1])
        ]

    def row_fields(self) -> dict[str, dict[str, FieldInfo]]:
        """To be asked before `kinds`, which merges the groups."""
        found = {
            name: {key: seen.info(key) for key, seen in group.fields.items()}
            for name, group in self._groups.items()
            if group.form == "rows"
        }
        for info in (info for infos in found.values() for info in infos.values() if len(info.values) > _FEW_VALUES):
            info.values, info.complete = dict(islice(info.values.items(), _FEW_VALUES)), False
        return found

    def kinds(self) -> list[Kind]:
        merged: list[_GroupSurvey] = []
        for group in sorted(self._groups.values(), key=lambda group: (-group.count, group.groups[0])):
            alike = (other for other in merged if other.is_like(group) and not other.is_described_by(group))
            if like := next(alike, None):
                like.merge(group)
            else:
                merged.append(group)
        whole: list[_GroupSurvey] = []
        for group in sorted(merged, key=lambda group: group.form == "rows"):  # a text stands for its record
            if first := next((other for other in whole if other.is_described_by(group)), None):
                first.absorb(group)
            else:
                whole.append(group)
        taken: set[str] = set()
        kinds = [group.kind(taken) for group in sorted(whole, key=lambda group: -group.count)]
        relate(kinds)
        return kinds


async def survey(view: View) -> Catalog:
    """The catalog of what a view can see."""
    sources = await view.sources()
    seen = Survey(sources)
    async for record in view.records(filters.EVERYTHING):
        seen.see(record)
    catalog = Catalog(revision=view.revision, sheets=seen.sheets(), row_fields=seen.row_fields(), kinds=seen.kinds())
    return _with_sources(catalog, sources, seen.sources, view.scope == filters.EVERYTHING)


def _with_sources(catalog: Catalog, sources: Sequence[Source], seen: set[str], unscoped: bool) -> Catalog:
    """An unread file has no fields to place it in a scope, so only the unscoped catalog names it."""
    visible = [source for source in sources if unscoped or source.id in seen]
    catalog.files = len(seen)
    catalog.roots = sorted({source.root for source in visible})
    catalog.languages = dict(sorted(Counter(source.language for source in visible if source.digest).items()))
    for source in visible:
        if source.problem:
            (catalog.stale if source.digest else catalog.missing)[catalog.path_of(source.id)] = source.problem
    return catalog
