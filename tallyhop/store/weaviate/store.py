"""The store itself: one collection on the server, and nothing on this machine."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter as Where

from tallyhop.core.data import Passage
from tallyhop.core.errors import InputError, StoreError
from tallyhop.core.filters import EVERYTHING, Filter
from tallyhop.store.protocol import Vector, View, Writer
from tallyhop.store.weaviate import layout
from tallyhop.store.weaviate.layout import Head, prop
from tallyhop.store.weaviate.lease import lease
from tallyhop.store.weaviate.link import Link
from tallyhop.store.weaviate.view import BEHIND, PAGE, WeaviateView
from tallyhop.store.weaviate.writer import WeaviateWriter

_HEAD = "head"
_UPDATES_AT_ONCE = 6  # the HTTP client's work for each request grows with its number of connections
_REPAIR_ATTEMPTS = 12


class WeaviateStore:
    def __init__(self, link: Link, create: bool) -> None:
        self.link, self._create = link, create
        self.properties: set[str] = set()
        self._schema_revision = -1
        self._is_replicated = False

    async def _open(self) -> None:
        if self.properties:
            return
        address, tenant = self.link.address, self.link.address.settings.weaviate_tenant
        if not await self._exists():
            if not self._create:
                raise InputError(
                    f"{address} has no collection {address.name}. Run `tallyhop ingest PATH --store ...` first."
                )
            try:
                await self.link.server(
                    lambda c: c.collections.create(address.name, **layout.definition(address.settings))
                )
            except StoreError:
                if not await self._exists():  # else another process was first
                    raise
        config = await self.link.call(lambda c: c.config.get())
        if config.description != layout.MARKER:
            raise InputError(
                f"The collection {address.name} was not made by Tallyhop, so it is never written to. "
                "To ask it, name its text property: add ?text=PROPERTY to the address."
            )
        if config.multi_tenancy_config.enabled != bool(tenant):
            remedy = "Leave the tenant out." if tenant else "Add ?tenant=NAME to the address."
            raise InputError(f"The collection {address.name} has {'no ' * bool(tenant)}tenants. {remedy}")
        if tenant and not await self.link.call(lambda c: c.tenants.exists(tenant)):
            if not self._create:
                raise InputError(
                    f"The collection {address.name} has no tenant {tenant}. Ingest something for it first."
                )
            await self.link.call(lambda c: c.tenants.create(tenant))
        self._is_replicated = config.replication_config.factor > 1
        self.properties = {each.name for each in config.properties}

    async def _exists(self) -> bool:
        return bool(await self.link.server(lambda c: c.collections.exists(self.link.address.name)))

    async def _read_schema(self) -> None:
        self.properties |= {each.name for each in (await self.link.call(lambda c: c.config.get())).properties}

    async def declare(self, names: set[str]) -> None:
        """Add properties for numbers before they are written, so that the server never guesses their type."""
        for name in sorted(names - self.properties):
            try:
                await self.link.call(lambda c: c.config.add_property(layout.number_property(name)))  # noqa: B023
            except StoreError:
                await self._read_schema()  # another tenant's ingest may have added it
                if name not in self.properties:
                    raise
            self.properties.add(name)

    async def head(self) -> Head:
        values = json.loads((await self.recall([_HEAD])).get(_HEAD, "{}"))
        if values.get("format", 0) > layout.FORMAT:
            raise StoreError(
                f"The store has format {values['format']}, and this Tallyhop "
                f"reads up to {layout.FORMAT}. Upgrade Tallyhop."
            )
        return Head(**values | ({"upgraded": False} if values.get("format") == 1 else {}))

    async def set_head(self, head: Head) -> None:
        await self.remember({_HEAD: head.dump()})

    async def _view(self, scope: Filter) -> WeaviateView:
        view = WeaviateView(self, await self.head(), scope)
        if view.revision != self._schema_revision:
            await self._read_schema()
            self._schema_revision = view.revision
        if self._is_replicated or not await view.adds_up():
            await view.check_replica()
        return view

    @asynccontextmanager
    async def view(self, scope: Filter = EVERYTHING) -> AsyncIterator[View]:
        view = await self._view(scope)
        try:
            yield view
        except Exception as error:
            if not isinstance(error, StoreError):  # objects that vanish mid-question can cause any fault
                await view.confirm()
            raise
        await view.confirm()

    @asynccontextmanager
    async def writer(self) -> AsyncIterator[Writer]:
        await self.head()  # a newer format is refused before even the lease is written
        async with lease(self) as check:
            view = await self._view(EVERYTHING)
            if view.warnings:  # a sync that missed a stored file would store it twice
                raise StoreError(f"Nothing was written. {BEHIND}")
            writer = WeaviateWriter(self, view.head, dict(await view.stored()), check)
            if view.head.writing:
                await writer.abandon()
            if not view.head.upgraded:
                await writer.upgrade()
            yield writer
            await writer.finish()

    async def _by_digest(self, passages: Sequence[Passage], epoch: Any, **options: Any) -> list[Any]:
        digests = sorted({str(passage.digest) for passage in passages})
        where = Where.all_of([prop("digest").contains_any(digests), epoch]) if digests else None
        fetch = lambda c: c.query.fetch_objects(filters=where, limit=PAGE, return_properties=["digest"], **options)  # noqa: E731
        return list((await self.link.call(fetch)).objects) if digests else []

    async def vectors_by_digest(self, head: Head, passages: Sequence[Passage]) -> dict[int, list[float]]:
        found: dict[int, list[float]] = {}
        while objects := await self._by_digest(
            [p for p in passages if p.digest not in found],
            prop("epoch").equal(head.epoch),
            include_vector=[head.vector],
        ):
            found |= {int(each.properties["digest"]): each.vector[head.vector] for each in objects}
        return found

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        """Objects are patched, not written again: that could bring back one that was deleted meanwhile."""
        head = await self.head()
        given = {str(passage.digest): vector.tolist() for passage, vector in zip(passages, vectors, strict=True)}
        slots = asyncio.Semaphore(_UPDATES_AT_ONCE)

        async def patch(each: Any) -> None:
            vector = {head.vector: given[each.properties["digest"]]}
            async with slots:
                try:
                    await self.link.call(lambda c: c.data.update(each.uuid, {"epoch": head.epoch}, vector=vector))
                except StoreError:
                    if await self.link.call(lambda c: c.data.exists(each.uuid)):
                        raise

        while objects := await self._by_digest(passages, prop("epoch").less_than(head.epoch)):
            await asyncio.gather(*map(patch, objects))
            if len(objects) < PAGE:
                break

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        await self._open()
        found = await asyncio.gather(*(self._note(layout.id_of("note", key)) for key in keys))
        return {key: json.loads(data) for key, data in zip(keys, found, strict=True) if data is not None}

    async def _note(self, id_: object) -> str | None:
        """A fetch, even by id, shows one replica's copy and only then repairs it. `exists` does ask a quorum."""

        async def fetch() -> tuple[str | None, bool]:
            found = await self.link.call(lambda c: c.query.fetch_object_by_id(id_, return_properties=["data"]))
            return (found.properties["data"], found.metadata.is_consistent is not False) if found else (None, False)

        if not self._is_replicated:
            return (await fetch())[0]
        for attempt in range(_REPAIR_ATTEMPTS):
            if not await self.link.call(lambda c: c.data.exists(id_)):
                return None
            first, second = await fetch(), await fetch()
            if first[0] == second[0] and second[1]:
                return second[0]
            await asyncio.sleep(0.05 * attempt)
        raise StoreError(f"{self.link.address} is behind the other nodes. Try again soon, or name another node.")

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        await self._open()
        shared = {"what": "note", "born": 0, "about": layout.tag_of(source_id)}
        await self.link.insert(
            [DataObject(shared | {"data": json.dumps(text)}, layout.id_of("note", key)) for key, text in notes.items()]
        )

    async def close(self) -> None:
        await self.link.close()
