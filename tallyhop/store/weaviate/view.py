"""Reading: the generations that held when the view was opened."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal

from weaviate.classes.aggregate import GroupByAggregate
from weaviate.classes.query import Filter as Where
from weaviate.classes.query import MetadataQuery

from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage, Record, Source, Span
from tallyhop.core.errors import Outdated, StoreError
from tallyhop.store import encoding
from tallyhop.store.columns.part import Part
from tallyhop.store.protocol import Query, Vector
from tallyhop.store.weaviate import layout
from tallyhop.store.weaviate.layout import PAGE, Head, Stored, prop
from tallyhop.store.weaviate.remote import Remote

_LARGEST = 4000  # objects that a page is cut from
_MOST_GROUPS = 2_000_000  # without a limit, the server keeps 100 groups and says nothing
_CATCH_UP = (0.05, 0.2, 1)  # seconds to wait for a replica that a write has not reached yet
BEHIND = "A Weaviate replica is behind, so counts may be wrong. Ask again when replication has caught up."


def passage_of(found: Any) -> Passage:
    return Passage(*json.loads(found.properties["data"]))


def hits_of(result: Any, passages: Sequence[Passage]) -> list[Hit]:
    scores = (o.metadata.score if o.metadata.distance is None else 1 - o.metadata.distance for o in result.objects)
    return list(map(Hit, passages, scores))


def search_call(query: Query, text: str, over: str, target: str | None, **shared: Any) -> Any:
    """The call that runs a query in the server, with keywords taken from `text` and sought in the property `over`."""
    vector = None if query.vector is None else query.vector.tolist()
    if query.mode == "keyword":
        return lambda c: c.query.bm25(
            text, query_properties=[over], return_metadata=MetadataQuery(score=True), **shared
        )
    shared["target_vector"] = target
    if query.mode == "hybrid" and text:
        return lambda c: c.query.hybrid(
            text, vector=vector, alpha=0.5, query_properties=[over], return_metadata=MetadataQuery(score=True), **shared
        )
    shared["return_metadata"] = MetadataQuery(distance=True)
    return lambda c: (
        c.query.near_text(query.text, **shared) if vector is None else c.query.near_vector(vector, **shared)
    )


def _within(where: Any, name: str, low: int, high: int) -> Any:
    return Where.all_of([where, prop(name).greater_or_equal(low), prop(name).less_or_equal(high)])


def _pages(sources: Sequence[Stored]) -> Iterator[Any]:
    """Filters that part the sources' objects, in their order, into pages of at most the largest size."""
    small, size = list[int](), 0
    for source in sources:
        if small and size + source.objects > _LARGEST:
            yield prop("born").contains_any(small)
            small, size = [], 0
        if source.objects > _LARGEST:
            for at in range(0, source.objects, _LARGEST):
                yield _within(prop("born").equal(source.content), "n", at, at + _LARGEST - 1)
        else:
            small.append(source.content)
            size += source.objects
    if small:
        yield prop("born").contains_any(small)


class WeaviateView:
    embeds: Literal["client", "server", "nobody"] = "client"
    counted = ""

    def __init__(self, remote: Remote, head: Head, scope: f.Filter) -> None:
        self._remote, self._link, self.head = remote, remote.link, head
        self.revision, self.scope = head.revision, scope
        self.warnings: list[str] = []
        self.expected: Mapping[str, int] = head.expected

    def _doubt(self) -> None:
        self.warnings[:] = [BEHIND]

    async def _total(self, where: Any) -> int:
        return int(
            (await self._link.call(lambda c: c.aggregate.over_all(filters=where, total_count=True))).total_count or 0
        )

    async def adds_up(self) -> bool:
        """Whether a store at rest has as many objects as its head says.

        A count with a filter reads each object that passes, so this is far quicker than `check_replica`. It cannot
        stand in for it where there are replicas: one that is behind may hold an old version of the same size.
        """
        if self.head.writing or self.head.retired:
            return False
        return await self._total(None) - await self._total(prop("what").equal("note")) == self.head.objects

    async def check_replica(self) -> None:
        """Searches and aggregates read one replica, whatever consistency is asked for."""
        for wait in (0, *_CATCH_UP):
            await asyncio.sleep(wait)
            if await self._total(self.head.holding()) == self.head.objects:
                return
            await self.confirm()
        self._doubt()

    async def confirm(self) -> None:
        if (await self._remote.head()).purged > self.revision:
            raise Outdated("The store keeps changing under this question. Ask again when the ingest has ended.")

    def _where(self, what: str, where: f.Filter, *more: Any) -> Any:
        """None if nothing can pass."""
        own = layout.translate(f.all_of(self.scope, where), self._remote.properties)
        parts = [prop("what").equal(what), self.head.holding(), *more, *([] if own is True else [own])]
        return None if own is False else Where.all_of(parts)

    async def _fetch(self, where: Any, limit: int = PAGE, **options: Any) -> list[Any]:
        options.setdefault("return_properties", ["data", "born", "n"])
        return list(
            (await self._link.call(lambda c: c.query.fetch_objects(filters=where, limit=limit, **options))).objects
        )

    async def _groups(self, where: Any, by: str) -> dict[Any, int]:
        grouping = GroupByAggregate(prop=by, limit=_MOST_GROUPS)
        result = await self._link.call(
            lambda c: c.aggregate.over_all(filters=where, group_by=grouping, total_count=True)
        )
        if len(result.groups) >= _MOST_GROUPS:
            raise StoreError(
                f"There are over {_MOST_GROUPS:,} groups, which is more than can be fetched. Add a condition."
            )
        return {group.grouped_by.value: group.total_count for group in result.groups}

    async def stored(self) -> dict[str, Stored]:
        """Each source, with the generation of its content. The store keeps the list for as long as it holds."""
        if self._remote.listed[0] == self.revision:
            return self._remote.listed[1]
        where = Where.all_of([prop("what").equal("source"), self.head.holding()])
        found, ranges = [], [(0, self.revision)]
        while ranges:
            low, high = ranges.pop()
            if (
                len(
                    page := await self._fetch(
                        _within(where, "born", low, high) if low or high < self.revision else where, _LARGEST
                    )
                )
                < _LARGEST
            ):
                found += page
            else:  # a source takes two generations, so each of these has few enough
                ranges = [(at, min(at + 2 * _LARGEST - 3, high)) for at in range(low, high + 1, 2 * _LARGEST - 2)]
        entries = (Stored.load(each.properties["born"], each.properties["data"]) for each in found)
        stored = {entry.source.id: entry for entry in sorted(entries, key=lambda entry: entry.source.id)}
        if sum(1 + entry.objects for entry in stored.values()) == self.head.objects:
            self._remote.listed = self.revision, stored
        return stored

    async def _scan(
        self, what: str, where: f.Filter, *more: Any, shown: Sequence[str] = ("data",)
    ) -> AsyncIterator[Any]:
        """Every object that passes. The server's cursor takes no filter, so pages are cut by generation and number."""
        if (passing := self._where(what, where, *more)) is None:
            return
        stored = {entry.content: (rank, entry) for rank, entry in enumerate((await self.stored()).values())}

        async def ordered(where: Any, limit: int) -> list[Any]:
            objects = await self._fetch(where, limit, return_properties=[*shown, "born", "n"])
            return sorted(objects, key=lambda o: (stored.get(o.properties["born"], (0,))[0], o.properties["n"]))

        if len(first := await ordered(passing, PAGE)) < PAGE:
            for each in first:
                yield each
            return
        for page in _pages([entry for _, entry in stored.values() if entry.objects]):
            for each in await ordered(Where.all_of([page, passing]), _LARGEST):
                yield each

    async def sources(self) -> list[Source]:
        return [entry.source for entry in (await self.stored()).values()]

    async def count(self, where: f.Filter) -> int:
        passing = self._where("record", where)
        return 0 if passing is None else await self._total(passing)

    async def group(self, key: str, where: f.Filter) -> dict[str, int]:
        if key == f.FILE:  # the server's grouping is quadratic in its groups
            sources = {entry.content: id_ for id_, entry in (await self.stored()).items()}
            borns = Counter([each.properties["born"] async for each in self._scan("record", where, shown=())])
            return {sources[born]: count for born, count in borns.items() if born in sources}
        passing = self._where("record", f.all_of(where, f.Exists(key)))
        groups = {} if passing is None else await self._groups(passing, layout.slot_of(key))
        return {text: count for token, count in groups.items() if (text := layout.text_of(key, token)) is not None}

    async def records(self, where: f.Filter) -> AsyncIterator[Record]:
        async for each in self._scan("record", where):
            yield encoding.load_record(each.properties["data"])

    async def parts(self, where: f.Filter) -> list[Part]:
        return []

    async def passages(self, where: f.Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
        having = [prop("terms").contains_all(list(terms))] if terms else []
        async for each in self._scan("passage", where, *having):
            yield passage_of(each)

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        stored = await self.stored()
        wanted = {
            layout.id_of(stored[span.source_id].content, "sheet", n): (span.source_id, n)
            for span in spans if span.source_id in stored for n in encoding.sheets_for(span)
        }  # fmt: skip
        ids, sheets = list(wanted), {}
        for at in range(0, len(ids), PAGE // 10):
            for each in await self._fetch(Where.by_id().contains_any(ids[at : at + PAGE // 10])):
                sheets[wanted[each.uuid]] = json.loads(each.properties["data"])
        return [encoding.cut_from(sheets, span) for span in spans]

    async def search(self, query: Query, where: f.Filter, k: int) -> list[Hit]:
        passing = self._where("passage", where)
        if passing is None or (query.mode == "keyword" and not query.terms):
            return []
        call = search_call(
            query,
            " ".join(query.terms),
            "terms",
            self.head.vector,
            filters=passing,
            limit=k,
            return_properties=["data"],
        )
        result = await self._link.call(call)
        return hits_of(result, [passage_of(each) for each in result.objects])

    def _lacking(self) -> Any:
        return self._where("passage", f.EVERYTHING, prop("epoch").less_than(self.head.epoch))

    async def count_unembedded(self) -> int:
        return 0 if (lacking := self._lacking()) is None else await self._total(lacking)

    async def unembedded(self, limit: int) -> list[Passage]:
        found = [] if (lacking := self._lacking()) is None else await self._fetch(lacking, min(limit, _LARGEST))
        return [passage_of(each) for each in found]

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]":
        import numpy as np

        found = await self._remote.vectors_by_digest(self.head, passages)
        return [np.array(found[p.digest], np.float32) if p.digest in found else None for p in passages]


async def checked_view(remote: Remote, scope: f.Filter) -> WeaviateView:
    """It warns if the node is behind the others."""
    view = WeaviateView(remote, await remote.head(), scope)
    await remote.follow(view.revision)
    if remote.is_replicated or not await view.adds_up():
        await view.check_replica()
    return view


@asynccontextmanager
async def open_view(remote: Remote, scope: f.Filter) -> AsyncIterator[WeaviateView]:
    view = await checked_view(remote, scope)
    try:
        yield view
    except Exception as error:
        if not isinstance(error, StoreError):  # objects that vanish mid-question can cause any fault
            await view.confirm()
        raise
    await view.confirm()
