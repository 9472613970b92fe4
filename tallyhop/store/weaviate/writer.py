"""Writing: a new generation is written unseen, and appears when the head moves."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import fields, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter as Where

from tallyhop.core import filters as f
from tallyhop.core.data import Parsed, Passage, Source
from tallyhop.core.filters import passage_entries, record_entries
from tallyhop.store import encoding
from tallyhop.store.exporting import export
from tallyhop.store.upgrade import HeaderFinder, with_whole_values
from tallyhop.store.weaviate import layout
from tallyhop.store.weaviate.layout import Head, Stored, prop
from tallyhop.store.weaviate.remote import Remote
from tallyhop.store.weaviate.view import open_view

_BATCH = 500
_TOGETHER = 200  # files of a sync that readers come to see at once, since each move of the head costs two requests
_SHOWN_SECONDS = 2
_MOST_RETIRED = 500  # generations; each is named in every reader's filter until it is deleted
_as_row = attrgetter(*(each.name for each in fields(Passage)))  # `astuple` copies every value
_Draft = tuple[dict[str, Any], object, Passage | None]


def _drafts(parsed: Parsed) -> Iterator[_Draft]:
    """The properties of each object of a source, what makes its id, and the passage if it is one."""
    for n, text in encoding.sheets_of(parsed.text):
        yield {"what": "sheet", "data": json.dumps(text, ensure_ascii=False)}, n, None
    for n, (record, passages) in enumerate(parsed.records):
        entries = record_entries(record)
        yield {"what": "record", "data": encoding.dump_record(record), **layout.properties_of(entries)}, n, None
        for i, passage in enumerate(passages):
            own = {"what": "passage", "data": json.dumps(_as_row(passage), ensure_ascii=False), "epoch": 0}
            own |= {"terms": encoding.terms_of(passage), "digest": str(passage.digest)}
            yield own | layout.properties_of(passage_entries(entries, passage)), (n, i), passage


class WeaviateWriter:
    tables_folder: Path | None = None
    expected: Mapping[str, int]

    def __init__(
        self, remote: Remote, head: Head, stored: dict[str, Stored], check: Callable[[], Awaitable[None]]
    ) -> None:
        self._remote, self._link, self._stored, self._check_lease = remote, remote.link, stored, check
        self.expected = dict(head.expected)
        self._head = head
        """With the writes that readers do not see yet."""
        self._shown_at = time.monotonic()
        self._waiting: list[Any] = []
        self._contents = {each.source.content for each in stored.values()}
        self._sync: str | None = None

    async def _send(self) -> None:
        objects, self._waiting = self._waiting, []
        await self._link.insert(objects)

    async def _move(self, head: Head) -> None:
        await self._send()
        await self._check_lease()
        await self._remote.set_head(head)
        self._head, self._shown_at = head, time.monotonic()

    async def _begin(self) -> int:
        """The next generation. The mark tells a later writer that unseen objects may have been left."""
        head = self._head
        if not head.writing or head.revision + 2 > head.reserved:
            await self._move(replace(head, writing=True, reserved=head.revision + 2 * (_TOGETHER if self._sync else 1)))
        return head.revision + 1

    async def abandon(self) -> None:
        """Give up the generations that a write in progress may have used. They are never used again."""
        head = self._head
        skipped = list(range(head.revision + 1, max(head.reserved, head.revision + 2) + 1))
        await self._move(replace(head, revision=skipped[-1], retired=head.retired + skipped))

    @asynccontextmanager
    async def syncing(self, name: str, files: int) -> AsyncIterator[None]:
        await self.expect(name, files)
        self._sync = name
        try:
            yield
        finally:
            self._sync = None
        await self.expect(name, None)

    async def expect(self, name: str, files: int | None) -> None:
        expected = {key: count for key, count in (self._head.expected | {name: files}).items() if count is not None}
        await self._move(replace(self._head, expected=expected))

    async def upgrade(self) -> None:
        """From format 1. The format moves first, so that an older release never meets a source that it cannot read."""
        await self._move(replace(self._head, format=layout.FORMAT))
        for source in [stored.source for stored in self._stored.values() if stored.content]:
            async with open_view(self._remote, f.EVERYTHING) as view:
                parsed = await export(view, source)
            finder, before = HeaderFinder(parsed.text), list(parsed.records)
            for record, passages in before:
                finder.see(record, passages[0].section if passages else "")
            source = replace(source, headers=finder.headers)
            records = [(with_whole_values(record, parsed.text), passages) for record, passages in before]
            if records != before:
                await self.put(Parsed(source, parsed.text, records))
            elif source.headers:
                await self.note(source)
        await self._move(replace(self._head, upgraded=True))

    async def _commit(self, source_id: str, new: Stored | None) -> None:
        old, head = self._stored.get(source_id), self._head
        retired, objects = list(head.retired), head.objects
        if old:
            retired += [old.born] + [old.content] * bool(old.content and not (new and new.content == old.content))
            objects -= 1 + old.objects
        if new:
            properties = {"what": "source", "born": new.born, "n": 0, "data": new.dump()}
            self._waiting.append(DataObject(properties, layout.id_of(new.born, "source")))
            objects += 1 + new.objects
        expected = head.expected | ({self._sync: max(head.expected[self._sync] - 1, 0)} if self._sync else {})
        self._head = replace(head, revision=head.revision + 2, retired=retired, objects=objects, expected=expected)
        if not self._sync or time.monotonic() - self._shown_at > _SHOWN_SECONDS:
            await self._move(self._head)
        self._stored.pop(source_id, None)
        if new:
            self._stored[source_id] = new
            self._contents.add(new.source.content)
        if len(retired) > _MOST_RETIRED:
            await self._purge()

    async def _purge(self) -> None:
        if retired := self._head.retired:
            await self._move(replace(self._head, purged=self._head.revision))
            await self._link.delete(prop("born").contains_any(retired))
            await self._move(replace(self._head, retired=[]))

    async def finish(self) -> None:
        await self._purge()
        if self._head.writing:
            await self._move(replace(self._head, writing=False))

    async def sources(self) -> list[Source]:
        return [self._stored[key].source for key in sorted(self._stored)]

    async def put(self, parsed: Parsed) -> None:
        born, drafts, written = await self._begin(), _drafts(parsed), 0
        reuse = parsed.source.id in self._stored or parsed.source.content in self._contents
        try:
            while batch := await asyncio.to_thread(lambda: list(islice(drafts, _BATCH))):
                await self._write(batch, born, written, reuse)
                written += len(batch)
        except Exception:  # the sync may go on without this file
            await self._move(replace(self._head, revision=born + 1, retired=[*self._head.retired, born]))
            raise
        await self._commit(parsed.source.id, Stored(born + 1, parsed.source, born, written))

    async def _write(self, batch: list[_Draft], born: int, first: int, reuse: bool) -> None:
        await self._remote.declare({name for properties, _, _ in batch for name in properties if name.startswith("n_")})
        head = self._head
        kept = (
            await self._remote.vectors_by_digest(head, [passage for _, _, passage in batch if passage]) if reuse else {}
        )
        objects = []
        for n, (properties, key, passage) in enumerate(batch, first):
            vector = kept.get(passage.digest) if passage and kept else None
            properties |= {"born": born, "n": n} | ({"epoch": head.epoch} if vector else {})
            objects.append(
                DataObject(properties, layout.id_of(born, properties["what"], key), vector and {head.vector: vector})
            )
        self._waiting += objects
        if len(self._waiting) >= _BATCH:
            await self._send()

    async def note(self, source: Source) -> None:
        born, old = await self._begin() + 1, self._stored.get(source.id)
        await self._commit(source.id, replace(old, born=born, source=source) if old else Stored(born, source))

    async def remove(self, source_id: str) -> None:
        await self._begin()
        await self._link.delete(
            Where.all_of([prop("what").equal("note"), prop("about").equal(layout.tag_of(source_id))])
        )
        await self._commit(source_id, None)

    async def touch(self) -> None:
        await self._move(replace(self._head, revision=self._head.revision + 2))

    async def drop_vectors(self) -> None:
        head = replace(self._head, epoch=self._head.epoch + 1)
        if head.vector not in (await self._link.call(lambda c: c.config.get())).vector_config:
            await self._link.call(lambda c: c.config.add_vector(vector_config=layout.vector_config(head.vector)))
        await self._move(head)
