"""One collection on the server: its schema, its head and its notes. Views and the writer share it."""

import asyncio
import json
import re
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter as Where

from tallyhop.core.data import Passage
from tallyhop.core.errors import InputError, StoreError
from tallyhop.store.weaviate import layout
from tallyhop.store.weaviate.layout import PAGE, Head, Stored, prop
from tallyhop.store.weaviate.link import Link

_HEAD = "head"
_BY_ID = "#"
_OLDEST_SERVER = (1, 33)  # it brought the Not filter
_REPAIR_ATTEMPTS = 12


def _id_of(key: str) -> uuid.UUID:
    return uuid.UUID(key[1:]) if key.startswith(_BY_ID) else layout.id_of("note", key)


def _fetch_data(where: Any, collection: Any) -> Any:
    return collection.query.fetch_objects(filters=where, limit=PAGE, return_properties=["data"])


class Remote:
    def __init__(self, link: Link, create: bool) -> None:
        self.link, self._create = link, create
        self.properties: set[str] = set()
        self.listed: tuple[int, dict[str, Stored]] = (-1, {})
        """A revision, and its sources."""
        self._schema_revision = -1
        self.is_replicated = False

    async def _open(self) -> None:
        if self.properties:
            return
        address, tenant = self.link.address, self.link.address.settings.weaviate_tenant
        version = (await self.link.server(lambda c: c.get_meta()))["version"]
        if (numbers := tuple(map(int, re.findall(r"\d+", version)[:2]))) and numbers < _OLDEST_SERVER:
            oldest = ".".join(map(str, _OLDEST_SERVER))
            raise StoreError(
                f"{address} is version {version}, and Tallyhop needs {oldest} or later. Upgrade the server."
            )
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
        self.is_replicated = config.replication_config.factor > 1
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

    async def follow(self, revision: int) -> None:
        """A revision may have brought new properties."""
        if revision != self._schema_revision:
            await self._read_schema()
            self._schema_revision = revision

    async def by_digest(
        self, passages: Sequence[Passage], epoch: Any, shown: list[str] | None, **options: Any
    ) -> list[Any]:
        digests = sorted({str(passage.digest) for passage in passages})
        where = Where.all_of([prop("digest").contains_any(digests), epoch]) if digests else None
        fetch = lambda c: c.query.fetch_objects(filters=where, limit=PAGE, return_properties=shown, **options)  # noqa: E731
        return list((await self.link.call(fetch)).objects) if digests else []

    async def vectors_by_digest(self, head: Head, passages: Sequence[Passage]) -> dict[int, list[float]]:
        found: dict[int, list[float]] = {}
        while objects := await self.by_digest(
            [p for p in passages if p.digest not in found],
            prop("epoch").equal(head.epoch),
            ["digest"],
            include_vector=[head.vector],
        ):
            found |= {int(each.properties["digest"]): each.vector[head.vector] for each in objects}
        return found

    async def notes_about(self, source_id: str) -> dict[str, str]:
        """A note's key is not stored, so each goes by its object's id."""
        await self._open()
        where = Where.all_of([prop("what").equal("note"), prop("about").equal(layout.tag_of(source_id))])
        found: dict[str, str] = {}
        while True:
            rest = Where.all_of([where, Where.by_id().contains_none([key[1:] for key in found])]) if found else where
            page = await self.link.call(partial(_fetch_data, rest))
            found |= {f"{_BY_ID}{each.uuid}": json.loads(each.properties["data"]) for each in page.objects}
            if len(page.objects) < PAGE:
                return found

    async def forget(self, keys: Sequence[str]) -> None:
        for at in range(0, len(keys), PAGE):
            await self.link.delete(Where.by_id().contains_any([_id_of(key) for key in keys[at : at + PAGE]]))

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        await self._open()
        found = await asyncio.gather(*(self._note(_id_of(key)) for key in keys))
        return {key: json.loads(data) for key, data in zip(keys, found, strict=True) if data is not None}

    async def _note(self, id_: object) -> str | None:
        """A fetch, even by id, shows one replica's copy and only then repairs it. `exists` does ask a quorum."""

        async def fetch() -> tuple[str | None, bool]:
            found = await self.link.call(lambda c: c.query.fetch_object_by_id(id_, return_properties=["data"]))
            return (found.properties["data"], found.metadata.is_consistent is not False) if found else (None, False)

        if not self.is_replicated:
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
            [DataObject(shared | {"data": json.dumps(text)}, _id_of(key)) for key, text in notes.items()]
        )
