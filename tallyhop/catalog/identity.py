"""Where two files share keys: are their rows the same records?"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from tallyhop.catalog.groups import Group
from tallyhop.catalog.joined import identity_of, said_in
from tallyhop.catalog.recurring import may_recur
from tallyhop.core import filters as f
from tallyhop.core.catalog import Assumption, Overlap
from tallyhop.core.data import stem_of
from tallyhop.core.text import words, wordset
from tallyhop.ingest.headers import subject_of
from tallyhop.ingest.naming import series_name, without_copy_mark
from tallyhop.store.protocol import View

_AGREE, _HARDLY = 0.9, 0.1  # shares of the rows that two files both have
_BY_CHANCE = 0.6  # of the shared cells; unrelated rows agree on a category or a flag about half of the time
_MOST_OF = 0.6  # of the smaller table's keys
_COMPARED_WITH = 3  # earlier files that have a key
_MOST_COMPARED = 50_000  # rows; more are not fetched again
_FEWEST_CELLS = 2  # one amount can be equal by chance
_TAKEN_FOR_ONE = "They were taken for the same records; if they are not, remove a file or give each its own kind."
_TAKEN_FOR_TWO = (
    "{} describe the same things with other figures, so each file's rows were counted. "
    "If one replaces the other, remove it."
)
_OF_VERSIONS = wordset("old new draft final revised updated corrected original before after previous current latest")

Pair = tuple[str, str]


@dataclass(slots=True)
class _Agreement:
    rows: int = 0
    agreeing: int = 0
    cells: int = 0
    agreeing_cells: int = 0

    @property
    def is_same(self) -> bool:
        return self.cells > 0 and self.agreeing >= _AGREE * self.rows

    @property
    def is_different(self) -> bool:
        return not self.cells or (
            self.agreeing <= _HARDLY * self.rows and self.agreeing_cells < _BY_CHANCE * self.cells
        )


async def _compare(view: View, groups: Sequence[Group]) -> dict[Pair, _Agreement]:
    """The records are fetched again only if some key is in two files."""
    own = {source: (group, hashes) for group in groups for source, hashes in group.identities.items()}
    if len(own) < 2:
        return {}
    shared = {key for key, count in Counter(k for _, hashes in own.values() for k in set(hashes)).items() if count > 1}
    sources = tuple(source for source, (_, hashes) in own.items() if not shared.isdisjoint(hashes))
    holders: dict[int, list[tuple[str, dict[str, int]]]] = {}
    found: dict[Pair, _Agreement] = {}
    names = tuple(name for group in groups for name in group.groups)
    async for record in view.records(f.all_of(f.Equals(f.GROUP, names), f.Equals(f.FILE, sources))):
        key = own[record.source_id][0].key or record.keyed_by
        if (identity := hash(identity_of(record, key))) not in shared:
            continue
        said = {
            x.key: hash(said_in(x))
            for x in record.fields
            if x.key[0] != "@" and " > " not in x.key and x.key not in key
        }
        earlier = holders.setdefault(identity, [])
        for source, theirs in earlier:
            if source != record.source_id and (key or _is_saved_again(source, record.source_id)):
                agree = [said[name] == theirs[name] for name in said.keys() & theirs.keys()]
                tally = found.setdefault((source, record.source_id), _Agreement())
                tally.rows, tally.agreeing = tally.rows + 1, tally.agreeing + all(agree)
                tally.cells, tally.agreeing_cells = tally.cells + len(agree), tally.agreeing_cells + sum(agree)
        earlier[_COMPARED_WITH - 1 :] = [(record.source_id, said)]
    return found


def _is_saved_again(first: str, second: str) -> bool:
    """Rows with no key are told apart by name only in `staff.csv` and `staff (1).csv`. A name may well recur."""
    stems = [stem_of(each) for each in (first, second)]
    short, long = sorted(map(series_name, stems), key=len)
    is_a_version = bool(short) and long.startswith(f"{short} ")  # `staff-final.csv`, but not `staff-march.csv`
    return is_a_version or (stems[0] != stems[1] and without_copy_mark(stems[0]) == without_copy_mark(stems[1]))


def _are_side_by_side(first: str, second: str) -> bool:
    """`stock-north.csv` and `stock-south.csv` each have a row for an item, and neither replaces the other."""
    mine, theirs = (set(words(series_name(source.rpartition(".")[0]))) for source in (first, second))
    return bool(mine - theirs and theirs - mine) and _OF_VERSIONS.isdisjoint(mine ^ theirs)


async def join_descriptions(view: View, groups: list[Group]) -> list[Group]:
    """Tables with other columns for the same keys, such as SKUs, are one kind if the columns that they share agree."""
    keyed = [g for g in groups if g.form == "rows" and not g.declared and any(map(subject_of, g.usual_key()))]
    gone: list[Group] = []
    for first, second in combinations(keyed, 2):
        if first in gone or second in gone or first.usual_key() != second.usual_key():
            continue
        mine, theirs = ({key for hashes in each.identities.values() for key in hashes} for each in (first, second))
        # Shipments may each have an order's key, but are not the orders, unless there is one for each.
        least = _AGREE * max(len(mine), len(theirs)) if first.is_another_sort(second) else _MOST_OF * len(theirs)
        if len(mine & theirs) < least or len(first.usual() & second.usual()) <= len(first.usual_key()):
            continue
        compared = await _compare(view, [first, second])
        across = [tally for pair, tally in compared.items() if (pair[0] in first.ids) != (pair[1] in first.ids)]
        if across and all(
            tally.is_same or not (tally.is_different or first.is_another_sort(second)) for tally in across
        ):
            nouns = first.nouns + second.nouns
            first.merge(second)
            first.nouns, first.sorts = Counter({noun: 100 * first.count for noun, _ in nouns.most_common()}), {}
            gone.append(second)
    return [group for group in groups if group not in gone]


async def find_overlaps(view: View, group: Group, path_of: Callable[[str], str]) -> None:
    """Count once each record that several of a kind's files have."""
    sets: list[tuple[set[str], list[str]]] = []
    for (first, second), tally in (await _compare(view, [group])).items():
        if tally.is_different:
            continue
        names = f"{path_of(first)} and {path_of(second)}"
        if tally.agreeing <= _HARDLY * tally.rows and _are_side_by_side(first, second):
            if not group.assumptions:
                group.assumptions.append(Assumption(text=_TAKEN_FOR_TWO.format(names), is_across_files=True))
            continue
        sources, doubts = {first, second}, []
        if not tally.is_same:
            doubts.append(
                f"{names} share {tally.rows:,} keys, but only {tally.agreeing:,} of those rows agree. " + _TAKEN_FOR_ONE
            )
        elif may_recur(group, first, second) or (tally.cells < _FEWEST_CELLS and not _is_saved_again(first, second)):
            doubts.append(f"{names} have rows that are equal, perhaps by chance. {_TAKEN_FOR_ONE}")
        for other in [each for each in sets if not each[0].isdisjoint(sources)]:
            sets.remove(other)
            sources, doubts = sources | other[0], other[1] + doubts
        sets.append((sources, doubts))
    for sources, doubts in sets:
        hashes = [group.identities[source] for source in sources]
        twice = sum(map(len, hashes)) - len({key for own in hashes for key in own})
        group.count -= twice
        group.overlaps.append(Overlap(sources=sorted(sources), doubt=" ".join(doubts[:_COMPARED_WITH])))
        shown = ", ".join(map(path_of, sorted(sources)[:_COMPARED_WITH])) + ", ..." * (len(sources) > _COMPARED_WITH)
        group.evidence.append(f"{twice:,} rows of {shown} repeat a key, and are counted once.")


async def find_doubles(view: View, group: Group, path_of: Callable[[str], str]) -> None:
    """A row that its file has twice, id and all, was likely pasted twice. It counts twice, as it would in a sheet."""
    keys = [group.fields.get(key) for key in group.usual_key()]
    if len(keys) != 1 or not keys[0] or not len(keys[0].held) < len(keys[0].hashes) < _MOST_COMPARED:
        return
    seen: set[int] = set()
    async for record in view.records(
        f.all_of(f.Equals(f.GROUP, tuple(group.groups)), f.Equals(f.FILE, tuple(group.ids)))
    ):
        row = hash((record.source_id, *((x.key, x.text) for x in record.fields if x.key[0] != "@")))
        if row in seen:
            text = f"{path_of(record.source_id)} has the row of {record.name} twice, and both were counted."
            group.assumptions.append(Assumption(text=f"{text} If it is one record, delete a row."))
            return
        seen.add(row)


def ambiguous_sources(groups: Sequence[Group]) -> list[str]:
    """The files with a record whose id a different record has too."""
    family = {source: overlap.sources[0] for g in groups for overlap in g.overlaps for source in overlap.sources}
    described = {source for group in groups for other in group.described_by for source in other.ids}
    if sum(len(group.ids) for group in groups) < 2:
        return []
    holders: dict[int, str] = {}
    found: set[str] = set()
    for source, hashes in (pair for group in groups for pair in group.ids.items() if pair[0] not in described):
        own = family.get(source, source)
        for other in {holders.setdefault(each, own) for each in hashes} - {own}:
            found |= {own, other}
    return sorted({source for group in groups for source in group.ids if family.get(source, source) in found})
