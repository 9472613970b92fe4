"""Derive the catalog from all records: what depends on more than one file is worked out here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tallyhop.catalog.relations import have_same_names, relate
from tallyhop.core import filters
from tallyhop.core.catalog import FALLBACK_NAMES, Catalog, FieldInfo, FieldType, Kind
from tallyhop.core.data import Field, Record, Source
from tallyhop.core.dates import day_first_in
from tallyhop.core.text import fold, phrase_key, singular, wordset
from tallyhop.core.units import DATE, TIME, VERSION, to_base
from tallyhop.ingest.naming import shared_word
from tallyhop.ingest.rows import ID_WORDS, NAME_WORDS
from tallyhop.store.protocol import Store, View

MOST_VALUES = 3000  # for each field; rarer values are looked up in the store when a question needs them
MOST_NAMES = 6000
_NOTE = "catalog 6"  # a new number makes every store derive its catalog again
_LONGEST_INDEXED = 120
_LABELS_OF_A_SERIES = 4  # fewer, such as a name and a date, fit anything
_PROSE_WORDS = 9  # a field whose values, or their members, average more words holds sentences
_YES_NO = wordset("yes no true false y n")


@dataclass(slots=True)
class _Tally:
    """Distinct texts, as first written, with the number of records that have each."""

    counts: Counter[str] = field(default_factory=Counter)
    written: dict[str, str] = field(default_factory=dict)
    complete: bool = True
    total: int = 0
    words: int = 0

    def add(self, text: str, count: int = 1) -> None:
        key = fold(text)
        if len(text) <= _LONGEST_INDEXED and (key in self.written or len(self.written) < MOST_VALUES):
            self.counts[key] += count
            self.written[key] = min(self.written.get(key, text), text)
        else:
            self.complete = False

    def see(self, texts: Sequence[str]) -> None:
        for text in {fold(text): text for text in texts}.values() if len(texts) > 1 else texts:
            self.total += 1
            self.words += text.count(" ") + 1
            self.add(text)

    def merge(self, other: "_Tally") -> None:
        self.complete &= other.complete
        self.total, self.words = self.total + other.total, self.words + other.words
        for key, count in other.counts.items():
            self.add(other.written[key], count)

    def index(self) -> dict[str, int]:
        ranked = sorted(self.counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return {self.written[key]: count for key, count in ranked}


@dataclass(slots=True)
class _FieldSurvey:
    name: str
    facts: Counter[object] = field(default_factory=Counter)
    wholes: _Tally = field(default_factory=_Tally)
    members: _Tally = field(default_factory=_Tally)

    def see(self, fields: Sequence[Field]) -> None:
        first = fields[0]
        self.facts["records"] += 1
        self.facts["lists"] += len(fields) > 1 or bool(first.parts)
        self.wholes.see([each.text for each in fields])
        self.members.see([part for each in fields for part in each.parts or (each.text,)])
        if first.number is not None or first.dimension:
            self.facts[first.dimension, first.unit] += 1
        if first.dimension == DATE and first.text[:1].isdigit():
            self.facts["day first", day_first_in(first.text), None] += 1

    def merge(self, other: "_FieldSurvey") -> None:
        self.facts += other.facts
        self.wholes.merge(other.wholes)
        self.members.merge(other.members)

    def info(self, key: str) -> FieldInfo:
        count = self.facts["records"]
        units = {fact: n for fact, n in self.facts.items() if isinstance(fact, tuple) and len(fact) == 2}
        dimensions = Counter[str]()
        for (dimension, _), n in units.items():
            dimensions[dimension] += n
        kind: FieldType = "text"
        dimension = unit = ""
        if sum(units.values()) * 5 >= count * 2:
            dimension = max(sorted(dimensions), key=lambda each: dimensions[each] * (8 if each else 1))
            unit = max(sorted(pair for pair in units if pair[0] == dimension), key=units.__getitem__)[1]
            if dimension == TIME:  # "14 days" reads better than "0.286 weeks"
                usual = [each for (its, each), n in units.items() if its == TIME and n * 5 >= count]
                unit = min([unit, *usual], key=lambda each: to_base(1, each))
            kind = "date" if dimension == DATE else "version" if dimension == VERSION else "number"
        elif (self.members.words > _PROSE_WORDS * self.members.total and len(self.wholes.counts) * 2 > count) or (
            self.wholes.words > 20 * self.wholes.total and not self._is_list()
        ):
            kind = "prose"
        elif self._is_list():
            kind = "list"
        elif self.wholes.complete and set(self.wholes.counts) <= _YES_NO:
            kind = "boolean"
        orders = [order for order in (True, False) if self.facts["day first", order, None]]
        tally = self.members if kind in ("list", "version") else self.wholes
        indexed = kind not in ("prose", "date") and (kind != "number" or len(tally.counts) <= MOST_VALUES // 10)
        return FieldInfo(
            key=key, name=self.name, type=kind, count=count, dimension=dimension, unit=unit,
            values=tally.index() if indexed else {}, complete=indexed and tally.complete,
            day_first=orders[0] if len(orders) == 1 else None,
        )  # fmt: skip

    def _is_list(self) -> bool:
        """The members of a list recur in other company, or its length varies. The halves of "Doe, Jo" do not."""
        lists, count = self.facts["lists"], self.facts["records"]
        if not lists:
            return False
        recur = len(self.members.counts) < len(self.wholes.counts) and self.members.complete
        short = self.members.words <= 4 * self.members.total
        return not (lists == count and self.members.total == 2 * count and len(self.members.counts) > count) and (
            recur or (short and lists * 10 >= count)
        )


@dataclass(slots=True)
class _GroupSurvey:
    groups: list[str]
    count: int = 0
    fields: dict[str, _FieldSurvey] = field(default_factory=dict)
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
            (self.fields.get(key) or self.fields.setdefault(key, _FieldSurvey(fields[0].name))).see(fields)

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

    def __init__(self) -> None:
        self._groups: dict[str, _GroupSurvey] = {}
        self.sources: set[str] = set()

    def see(self, record: Record) -> None:
        self.sources.add(record.source_id)
        if record.group:
            if record.group not in self._groups:
                self._groups[record.group] = _GroupSurvey([record.group])
            self._groups[record.group].see(record)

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
    seen = Survey()
    async for record in view.records(filters.EVERYTHING):
        seen.see(record)
    catalog = Catalog(revision=view.revision, kinds=seen.kinds())
    return _with_sources(catalog, await view.sources(), seen.sources, view.scope == filters.EVERYTHING)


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
