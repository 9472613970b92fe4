"""The records of a table that is kept in columns. One is made only when it is cited or read."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, overload

from tallyhop.core.data import Field, Record
from tallyhop.core.memory import in_bulk
from tallyhop.store.columns.duck import among
from tallyhop.store.columns.part import Part

_AHEAD = 50  # records; they are mostly asked for in order
_MOST_LISTED = 20_000  # row numbers in one statement


@dataclass(frozen=True)
class Stretch:
    """A large table's rows, or the ordinary records between two such tables."""

    offset: int
    part: Part | None
    records: Sequence[Record] = ()

    @property
    def size(self) -> int:
        return self.part.count if self.part else len(self.records)

    @cached_property
    def numbers(self) -> Sequence[int]:
        """Each row's number in its table."""
        assert self.part
        return range(1, self.size + 1) if self.part.is_whole else self.part.column("n")

    @property
    def relation(self) -> str:
        """Its rows, each with its index."""
        assert self.part
        place = "n" if self.part.is_whole else "row_number() OVER ()"
        return f"(SELECT {place} + {self.offset - 1} AS index, * FROM {self.part.relation})"


class Rows(Sequence[Record]):
    """In the order of the files."""

    def __init__(self, records: Sequence[Record], parts: Sequence[Part], kept: Iterable[str]) -> None:
        """`kept` has the keys of the fields that name or identify a record."""
        places = [part.table.form.source_id for part in parts]
        between: list[list[Record]] = [[] for _ in range(len(parts) + 1)]
        for record in records:
            between[sum(place < record.source_id for place in places)].append(record)
        own: list[tuple[Part | None, list[Record]]] = [(None, between[0])]
        for part, after in zip(parts, between[1:], strict=True):
            own += [(part, []), (None, after)]
        own = [(part, loose) for part, loose in own if (part.count if part else loose)]
        self._offsets = list(accumulate((part.count if part else len(loose) for part, loose in own), initial=0))
        self.stretches = [Stretch(offset, *each) for offset, each in zip(self._offsets, own, strict=False)]
        self._kept = set(kept)
        self._made: dict[int, Record] = {}
        self.additions: list[Callable[[Sequence[Record]], list[Record]]] = []
        """Each gives records the fields that they borrow."""

    def __len__(self) -> int:
        return self._offsets[-1]

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | Sequence[Record]:
        if isinstance(index, slice):
            return self.at(range(len(self))[index])
        if index not in self._made:
            self.at(range(len(self))[range(len(self))[index] :][:_AHEAD])
        return self._made[index % len(self)]

    def _by_stretch(self, indexes: Iterable[int]) -> Iterator[tuple[Stretch, list[int]]]:
        for place, own in groupby(sorted(indexes), lambda index: bisect_right(self._offsets, index) - 1):
            yield self.stretches[place], list(own)

    def at(self, indexes: Sequence[int]) -> list[Record]:
        """Fetched together, which is far quicker than one by one."""
        for stretch, own in self._by_stretch(set(indexes) - self._made.keys()):
            if stretch.part:
                rows = _chosen(stretch, own, stretch.part.table.selected)
                records = [stretch.part.table.record(row) for row in rows]
            else:
                records = [stretch.records[index - stretch.offset] for index in own]
            for add in self.additions:
                records = add(records)
            self._made.update(zip(own, records, strict=True))
        return [self._made[index] for index in indexes]

    def labels(self, indexes: Sequence[int]) -> list[Record]:
        """Records with no more than their names and ids, at a hundredth of the cost."""
        found: dict[int, Record] = {}
        for stretch, own in self._by_stretch(set(indexes) - self._made.keys()):
            if not stretch.part:
                found |= {index: stretch.records[index - stretch.offset] for index in own}
                continue
            table = stretch.part.table
            source, group = table.form.source_id, table.form.group
            kept = [place for place, key in table.keys.items() if key in self._kept]
            selected = ", ".join([table.id_sql, table.name_sql, table.record_key_sql, *(f"c{n}" for n in kept)])
            with in_bulk():
                for index, (id_, name, key, *texts) in zip(own, _chosen(stretch, own, selected), strict=True):
                    fields = (
                        tuple(Field(table.keys[n], x, 0, 0) for n, x in zip(kept, texts, strict=True) if x)
                        if kept
                        else ()
                    )
                    found[index] = Record(id_, source, name, group, 0, 0, (), (), (), fields, key)
        return [found.get(index) or self._made[index] for index in indexes]

    def ids(self) -> list[str]:
        return [
            id_
            for each in self.stretches
            for id_ in (each.part.column(each.part.table.id_sql) if each.part else (r.id for r in each.records))
        ]

    def first_in_each_file(self, indexes: Sequence[int]) -> list[int]:
        """The indexes are in order."""
        ordered, found = indexes, list[int]()
        for stretch in self.stretches:
            own = ordered[
                bisect_right(ordered, stretch.offset - 1) : bisect_right(ordered, stretch.offset + stretch.size - 1)
            ]
            found += own[:1] if stretch.part else own
        return found


def _chosen(stretch: Stretch, indexes: Sequence[int], selected: str) -> Iterator[Any]:
    """The rows at some indexes, which are in order."""
    assert stretch.part
    numbers = [stretch.numbers[index - stretch.offset] for index in indexes]
    part = stretch.part.narrowed(f"n BETWEEN {numbers[0]} AND {numbers[-1]}")
    if len(numbers) <= _MOST_LISTED:
        yield from part.narrowed(among("n", numbers)).rows(selected, "ORDER BY n")
    else:
        wanted = set(numbers)
        yield from (row[1:] for page in part.pages(f"n, {selected}") for row in page if row[0] in wanted)
