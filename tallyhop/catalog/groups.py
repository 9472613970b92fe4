"""Tally like records, and tell which tallies are of one kind."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tallyhop.catalog.fields import FieldSurvey
from tallyhop.catalog.joined import identity_of
from tallyhop.core import filters
from tallyhop.core.catalog import Assumption, Overlap
from tallyhop.core.data import Field, Record, stem_of
from tallyhop.core.text import fold, phrase_key, singular
from tallyhop.ingest.document import MAIL_NOUNS
from tallyhop.ingest.headers import ID_WORDS, NAME_WORDS
from tallyhop.ingest.marks import ABOUT, STANDBY
from tallyhop.ingest.naming import shared_word

MOST_NAMES = 6000  # kept as text, for spelling; identity and references go by hashes, and have no cap
_SAMPLED = 50
_OUTNUMBERED = 4  # times; a larger minority may well be a kind of its own
_LABELS_OF_A_SERIES = 4  # fewer, such as a name and a date, fit anything
_SHARED_NAMES = 0.6  # of the smaller side; below this, two sets of records merely have some names in common
_SAME_COLUMNS = 0.75  # of those that either table has; an export may gain a column or two


def _hashes() -> "array[int]":
    return array("q")


def _is_a_noun(label: str) -> bool:
    parts = label.split()
    return len(parts) < 3 and all(part.isalpha() and part not in (*NAME_WORDS, *ID_WORDS) for part in parts)


@dataclass(slots=True, eq=False)
class Group:
    groups: list[str]
    declared: str = ""
    """The kind that the schema puts these records in."""
    key: tuple[str, ...] = ()
    """The key that the schema gives them."""
    is_inner: bool = False
    """Its rows are lists inside files that count whole."""
    count: int = 0
    fields: dict[str, FieldSurvey] = field(default_factory=dict)
    nouns: Counter[str] = field(default_factory=Counter)
    hints: Counter[str] = field(default_factory=Counter)
    keyed_by: Counter[tuple[str, ...]] = field(default_factory=Counter)
    naming: Counter[str] = field(default_factory=Counter)
    """For each field, the records whose own name or key it gives."""
    echoes: Counter[str] = field(default_factory=Counter)
    """The same, in any spelling, among the first few: those that are `sampled`."""
    sampled: int = 0
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    stems: list[tuple[str, str]] = field(default_factory=list)
    """Of whole files: each one's name, and the stem that it is shown by if that name repeats."""
    name_hashes: "array[int]" = field(default_factory=_hashes)
    alias_hashes: "array[int]" = field(default_factory=_hashes)
    ids: "dict[str, array[int]]" = field(default_factory=dict)
    """For each source, the hashes of its records' ids."""
    identities: "dict[str, array[int]]" = field(default_factory=dict)
    """For each source, the hashes of what would make a row of another file the same record."""
    described_by: "list[Group]" = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    sorts: dict[str, list[str]] = field(default_factory=dict)
    evidence: list[str] = field(default_factory=list)
    _name_sets: tuple[int, frozenset[int], frozenset[int]] = (0, frozenset(), frozenset())

    @property
    def form(self) -> str:
        form = self.groups[0].partition(":")[0]
        return "file" if form == STANDBY else form

    @property
    def sources(self) -> list[str]:
        return list(self.ids)

    @property
    def folders(self) -> set[str]:
        return {str(PurePosixPath(source).parent) for source in self.ids}

    @property
    def series(self) -> str:
        """Of a table: the words of its file's name."""
        return self.groups[0].split(":", 2)[-1]

    @property
    def is_about_a_folder(self) -> bool:
        return all(group.endswith(ABOUT) for group in self.groups)

    @property
    def has_a_header(self) -> bool:
        """Its records are several, and share so many labels that they are things of one sort."""
        return self.count > 2 and len(self.usual()) >= _LABELS_OF_A_SERIES

    def see(self, record: Record) -> None:
        self.count += 1
        for rank, noun in enumerate(record.nouns):
            self.nouns[noun] += 100 - rank
        for rank, hint in enumerate(record.hints):
            self.hints[hint] += 10 - rank
        if self.count <= MOST_NAMES or self.form == "file":
            self.names.append(record.name)
            self.stems += [(record.name, stem_of(record.source_id))] if record.is_file else []
            self.aliases += record.aliases
        self.keyed_by[self.key or record.keyed_by] += 1
        if record.source_id not in self.ids:
            self.ids[record.source_id], self.identities[record.source_id] = _hashes(), _hashes()
        identity = identity_of(record, self.key or record.keyed_by)
        self.ids[record.source_id].append(hash(identity if self.key else record.key or record.id))
        if identity:
            self.identities[record.source_id].append(hash(identity))
        for hashes, names in ((self.name_hashes, (record.name,)), (self.alias_hashes, record.aliases)):
            keys = (phrase_key(name) for name in names if not name.isdigit())  # a bare number names nothing
            hashes.extend(hash(key) for key in keys if not key.replace(" ", "").isdigit())
        self.naming.update(
            each.key for each in record.fields if each.text == record.name or each.text in record.aliases
        )
        if self.count <= _SAMPLED:
            own = {phrase_key(name) for name in (record.name, *record.aliases)}
            self.echoes.update({each.key for each in record.fields if phrase_key(each.text[:200]) in own})
            self.sampled += 1
        by_key: dict[str, list[Field]] = {}
        for each in record.fields:
            by_key.setdefault(each.key, []).append(each)
        for key, fields in by_key.items():
            (self.fields.get(key) or self.fields.setdefault(key, FieldSurvey(fields[0].name))).see(fields)

    def name_sets(self) -> tuple[frozenset[int], frozenset[int]]:
        """The hashes of its records' names, and those with their aliases'."""
        if self._name_sets[0] != len(self.name_hashes) + len(self.alias_hashes):
            names = frozenset(self.name_hashes)
            self._name_sets = len(self.name_hashes) + len(self.alias_hashes), names, names.union(self.alias_hashes)
        return self._name_sets[1:]

    def usual_key(self) -> tuple[str, ...]:
        key, count = next(iter(self.keyed_by.most_common(1)), ((), 0))
        return key if count * 10 >= self.keyed_by.total() * 9 else ()

    def usual(self) -> set[str]:
        return {key for key, seen in self.fields.items() if seen.facts["records"] * 2 > self.count and key[0] != "@"}

    def sure_nouns(self) -> list[str]:
        return [noun for noun, score in self.nouns.most_common() if score * 2 > 90 * self.keyed_by.total()]

    def noun(self) -> str | None:
        return next(iter(self.sure_nouns() or self.shared_word() or self.name_labels()), None)

    def shared_word(self) -> list[str]:
        """Rows with no name of their own are named after their file, which says nothing new."""
        return shared_word([name for name in dict.fromkeys(self.names[:500]) if not re.search(r" row \d+$", name)])

    def name_labels(self) -> list[str]:
        """A label under which records give their own names, as in "Country: Chile", says what they are."""
        names = set(map(fold, self.names[:500]))
        names = {fold(stem) for _, stem in self.stems[:500]} if len(names) == 1 else names  # one letterhead on each
        labels = (key for key in sorted(self.usual()) if _is_a_noun(key))
        return [key for key in labels if len(names & self.fields[key].wholes.counts.keys()) > 0.9 * len(names) > 2]

    def is_another_sort(self, other: "Group") -> bool:
        nouns = self.noun(), other.noun()
        return all(nouns) and nouns[0] != nouns[1]

    def is_like(self, other: "Group", mentioned: Sequence[str] = ()) -> bool:
        """`mentioned` has the words by which tables' columns refer to other tables."""
        if self.declared or other.declared:
            return self.declared == other.declared
        if (self.form == "rows") != (other.form == "rows"):
            return False
        if MAIL_NOUNS[0] in self.nouns or MAIL_NOUNS[0] in other.nouns:
            return MAIL_NOUNS[0] in self.nouns and MAIL_NOUNS[0] in other.nouns
        if self.is_about_a_folder != other.is_about_a_folder and max(self.count, other.count) > 2:
            return self.folders.isdisjoint(other.folders) and self._is_one_series_with(other)
        if self._is_one_series_with(other):
            return True
        return self._is_like_table(other, mentioned) if self.form == "rows" else self._is_like_text(other)

    def _is_like_table(self, other: "Group", mentioned: Sequence[str]) -> bool:
        mine, theirs = ({key for key in each.fields if key[0] != "@" and " > " not in key} for each in (self, other))
        if (self.is_inner and other.is_inner) or all(re.fullmatch(r"column \d+", key) for key in mine):
            return self.series == other.series and (self.is_inner or mine == theirs)
        if self.count == len(self.ids) and other.count == len(other.ids) and not self.folders.isdisjoint(other.folders):
            return len(mine & theirs) * 2 >= max(min(len(mine), len(theirs)), 4)  # a file for each thing
        is_one_name = self.series == other.series or (self.noun() is not None and self.noun() == other.noun())
        least = 0.5 if is_one_name else _SAME_COLUMNS
        if self.groups[0].split(":")[1] != other.groups[0].split(":")[1] and len(mine & theirs) < least * len(
            mine | theirs
        ):
            return False
        if self.is_another_sort(other):
            return False
        # author.csv and genre.csv may both be `id,name`, but then some other table has a column for each.
        return self.series == other.series or not any(singular(each.series) in mentioned for each in (self, other))

    def _is_like_text(self, other: "Group") -> bool:
        mine, theirs = self.usual(), other.usual()
        same_noun = self.noun() is not None and self.noun() == other.noun()
        if self.is_another_sort(other) and ((self.nouns and other.nouns) or mine != theirs):
            return False
        if mine and theirs and len(mine & theirs) * 2 >= min(len(mine), len(theirs)) + (not same_noun):
            return len(mine & theirs) * 3 >= max(len(mine), len(theirs))
        if self.form != other.form:
            return False
        if self.form == "file":  # files of one folder are one kind, unless each side has labels of its own
            near = not self.folders.isdisjoint(other.folders)
            unlabelled = min(len(mine), len(theirs)) < 2
            return not (mine or theirs) or (
                near and unlabelled and (same_noun or len(mine | theirs) < 3 or (other.count < 3 and not mine))
            )
        same_hint = [hint for hint, _ in self.hints.most_common(1)] == [hint for hint, _ in other.hints.most_common(1)]
        return not mine and not theirs and (same_noun or (same_hint and bool(self.hints)))

    def strays_from(self, other: "Group") -> bool:
        """Whether these few files are of the other's kind: it has no labels to go by, or they share many."""
        mine, theirs = self.usual(), other.usual()
        is_alike = len(theirs) < 2 or len(mine & theirs) >= max(2, min(len(mine), len(theirs)) / 2)
        return other.count >= _OUTNUMBERED * self.count and is_alike

    def are_pages_of(self, other: "Group") -> bool:
        """A page with pictures is often an `index.md` in a folder of its own, with the labels of the other pages."""
        shared, theirs = len(self.usual() & other.usual()), len(other.usual())
        return self.folders.isdisjoint(other.folders) and shared >= max(3, theirs * 2 / 3)

    def _is_one_series_with(self, other: "Group") -> bool:
        """Texts with the same labels are one kind, though their files are named by category.

        Tables of different things often have the same columns, so they are one only if a column holds the category.
        """
        mine, theirs = self.usual(), other.usual()
        if len(mine & theirs) < max(_LABELS_OF_A_SERIES, 0.8 * len(mine | theirs)):
            return False
        values = {singular(value) for key in theirs for value in list(other.fields[key].wholes.counts)[:2]}
        return self.form != "rows" or other.noun() in values

    def has_same_names(self, other: "Group") -> bool:
        """Whether two sets of records are the same things, each once."""
        if min(len(self.name_hashes), len(other.name_hashes)) < 3:
            return False
        (mine, all_mine), (theirs, all_theirs) = self.name_sets(), other.name_sets()
        if len(mine) < min(len(self.name_hashes), self.count) or len(theirs) < min(len(other.name_hashes), other.count):
            return False
        shared = max(len(mine & all_theirs), len(theirs & all_mine))
        return shared >= max(3, _SHARED_NAMES * min(self.count, other.count))

    def is_described_by(self, other: "Group") -> bool:
        """Whether the other says more about the same things, rather than being more things or another sort."""
        is_keyed_alike = (
            self.form == other.form == "rows" and self.usual_key() and self.usual_key() == other.usual_key()
        )
        if other.declared or is_keyed_alike or not self.has_same_names(other) or self.is_another_sort(other):
            return False
        return self.usual().isdisjoint(other.usual()) or not self.is_like(other)

    def absorb(self, other: "Group") -> None:
        """Take the other's records for more about these. One that has no namesake here is a record too."""
        known, all_known = self.name_sets()
        new = [name for name in other.names if hash(phrase_key(name)) not in all_known]
        count = self.count + len(other.name_sets()[0] - all_known) + other.count - len(other.name_hashes)
        kept = self.nouns.copy(), self.hints.copy(), dict(self.sorts), self.keyed_by.copy(), [*self.names, *new]
        self.merge(other)
        nouns, hints, self.sorts, self.keyed_by, self.names = kept
        self.count, self.name_hashes = count, array("q", known | (set(other.name_hashes) - all_known))
        self.described_by.append(other)
        if nouns or self.name_labels():  # the first description says what they are
            self.nouns, self.hints = nouns, hints

    def merge(self, other: "Group") -> None:
        is_new = other.groups != self.groups
        for each in (self, other) if is_new and self.noun() != other.noun() else ():
            if each.nouns and (noun := each.noun()) and filters.SOURCE in each.fields:
                self.sorts.setdefault(noun, []).extend(each.fields[filters.SOURCE].wholes.index())
        self.groups = list(dict.fromkeys([*self.groups, *other.groups]))
        self.count += other.count
        self.nouns += other.nouns
        for noun in self.sorts if len(self.sorts) > 1 else ():  # each names only some of the records
            del self.nouns[noun]
        self.hints += other.hints
        self.naming += other.naming
        self.echoes, self.sampled = self.echoes + other.echoes, self.sampled + other.sampled
        self.keyed_by += other.keyed_by
        self.names += other.names
        self.aliases += other.aliases
        self.stems += other.stems
        self.name_hashes += other.name_hashes
        self.alias_hashes += other.alias_hashes
        for mine, theirs in ((self.ids, other.ids), (self.identities, other.identities)):
            for source, hashes in theirs.items():
                mine[source] = mine[source] + hashes if source in mine else hashes
        for key, seen in other.fields.items():
            self.fields.setdefault(key, FieldSurvey(seen.name)).merge(seen)
