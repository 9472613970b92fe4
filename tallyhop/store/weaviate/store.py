"""The store itself: one collection on the server, and nothing on this machine."""

import json
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter as Where

from tallyhop.core.data import Passage
from tallyhop.core.errors import StoreError
from tallyhop.core.filters import EVERYTHING, Filter
from tallyhop.store.protocol import Vector, View, Writer
from tallyhop.store.weaviate.layout import PAGE, Head, prop
from tallyhop.store.weaviate.lease import lease
from tallyhop.store.weaviate.link import Link
from tallyhop.store.weaviate.remote import Remote
from tallyhop.store.weaviate.view import BEHIND, WeaviateView, checked_view, open_view
from tallyhop.store.weaviate.writer import WeaviateWriter

_REWRITTEN = "@vectors"


def _with_vector(found: Any, head: Head, vector: list[float]) -> Any:
    properties = {name: value for name, value in found.properties.items() if value is not None}
    return DataObject(properties | {"epoch": head.epoch}, found.uuid, {head.vector: vector})


class WeaviateStore:
    vectors_at_once = 1000

    def __init__(self, link: Link, create: bool) -> None:
        self.link, self._remote = link, Remote(link, create)

    def view(self, scope: Filter = EVERYTHING) -> AbstractAsyncContextManager[View]:
        return open_view(self._remote, scope)

    @asynccontextmanager
    async def writer(self) -> AsyncIterator[Writer]:
        await self._remote.head()  # a newer format is refused before even the lease is written
        async with lease(self._remote) as check:
            if rewritten := await self.notes_about(_REWRITTEN):
                await self._bury([born for borns in rewritten.values() for born in json.loads(borns)])
                await self.forget(list(rewritten))
            view = await checked_view(self._remote, EVERYTHING)
            if view.warnings:  # a sync that missed a stored file would store it twice
                raise StoreError(f"Nothing was written. {BEHIND}")
            writer = WeaviateWriter(self._remote, view.head, dict(await view.stored()), check)
            if view.head.writing:
                await writer.abandon()
            if not view.head.upgraded:
                await writer.upgrade()
            yield writer
            await writer.finish()

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        """Only whole objects can be written in a batch, and that may bring back one that was deleted meanwhile.

        So their generations are noted first, and looked at again afterwards, or by the next writer.
        """
        head, note = await self._remote.head(), f"vectors {secrets.token_hex(8)}"
        given = {str(passage.digest): vector.tolist() for passage, vector in zip(passages, vectors, strict=True)}
        lacking = Where.all_of([prop("epoch").less_than(head.epoch), head.holding()])
        while objects := await self._remote.by_digest(passages, lacking, None):
            borns = sorted({each.properties["born"] for each in objects})
            await self.remember({note: json.dumps(borns)}, _REWRITTEN)
            try:
                await self.link.insert([_with_vector(each, head, given[each.properties["digest"]]) for each in objects])
            finally:
                if (await self._remote.head()).purged != head.purged:
                    await self._bury(borns)
            await self.forget([note])
            if len(objects) < PAGE:
                break

    async def _bury(self, borns: Sequence[int]) -> None:
        """Delete the objects of those generations that no source has."""
        view = WeaviateView(self._remote, await self._remote.head(), EVERYTHING)
        alive = {entry.content for entry in (await view.stored()).values()} | set(view.head.retired)
        if dead := [born for born in borns if born not in alive]:
            await self.link.delete(prop("born").contains_any(dead))

    async def revision(self) -> int:
        return (await self._remote.head()).revision

    async def notes_about(self, source_id: str) -> dict[str, str]:
        return await self._remote.notes_about(source_id)

    async def forget(self, keys: Sequence[str]) -> None:
        await self._remote.forget(keys)

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        return await self._remote.recall(keys)

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        await self._remote.remember(notes, source_id)

    async def close(self) -> None:
        await self.link.close()
