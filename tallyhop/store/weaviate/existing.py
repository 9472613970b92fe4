"""A collection that something else wrote, asked read-only.

Searches run in the server, and so do the conditions that it can decide exactly. The rest run in code, on the objects'
properties as a cursor reads them: its tokenization is not ours to choose, and "Approved" may match "Not Approved".
"""

import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from weaviate.classes.query import Filter as Where

from tallyhop.core import filters as f
from tallyhop.core.data import Field, Hit, Passage, Record, Source, Span, digest_of
from tallyhop.core.errors import InputError
from tallyhop.core.text import clip, index_terms
from tallyhop.core.values import read_fields
from tallyhop.store.columns.part import Part
from tallyhop.store.protocol import Query, Vector, View, Writer
from tallyhop.store.weaviate.exact import GROUP, exact_properties, translate, written
from tallyhop.store.weaviate.link import Link
from tallyhop.store.weaviate.view import hits_of, search_call

_PAGE = 1000
_FRESH_SECONDS = 30  # an edit that leaves the number of objects as it was is seen after this long
_MOST_IDS = 5000  # a narrower filter goes to the server as ids; a wider one is applied to its results
_PLUMBING = ("node_info", "relationships", "document_id", "doc_id", "ref_doc_id")  # LlamaIndex's own
_NAMES = ("title", "name", "file_name", "source")


@dataclass
class _Contents:
    count: int
    read_at: float = field(default_factory=time.monotonic)
    sources: list[Source] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    records: list[tuple[Record, list[f.Entry]]] = field(default_factory=list)
    passages: dict[Any, tuple[Passage, list[f.Entry]]] = field(default_factory=dict)
    dimensions: int = 0
    values: dict[str, set[Any]] = field(default_factory=dict)
    """Of each property that the server compares exactly."""

    @cached_property
    def terms(self) -> dict[Any, frozenset[str]]:
        return {key: frozenset(index_terms(passage.titled)) for key, (passage, _) in self.passages.items()}


def _labelled(properties: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in sorted(properties.items()):
        if isinstance(value, dict):
            yield from _labelled(value, f"{prefix}{name} > ")
        elif value not in (None, "", []) and not name.startswith("_") and name not in _PLUMBING:
            yield prefix + name, "; ".join(map(_written, value)) if isinstance(value, list) else _written(value)


def _written(value: object) -> str:
    return value.date().isoformat() if isinstance(value, datetime) else written(value)


class ExistingCollection:
    vectors_at_once = 1

    def __init__(self, link: Link, has_embedder: bool) -> None:
        self.link, self._has_embedder = link, has_embedder
        self.text, self.record = link.address.settings.weaviate_text or "", link.address.settings.weaviate_record
        self.embeds: Literal["client", "server", "nobody"] = "nobody"
        self.target: str | None = None
        self.exact: dict[str, tuple[str, str]] = {}
        self._contents: _Contents | None = None
        self._revision = 0
        self._notes: dict[str, str] = {}

    async def _describe(self) -> None:
        address = self.link.address
        if not await self.link.server(lambda c: c.collections.exists(address.name)):
            raise InputError(f"{address} has no collection {address.name}. Check the name.")
        config = await self.link.call(lambda c: c.config.get())
        names = [each.name for each in config.properties]
        for wanted in filter(None, (self.text, self.record)):
            if wanted not in names:
                raise InputError(f"{address.name} has no property {wanted!r}. It has: {', '.join(names)}.")
        self.exact = exact_properties(config)
        self.target, named = next(iter((config.vector_config or {}).items()), (None, None))
        vectorizer = named.vectorizer.vectorizer if named else config.vectorizer
        has_own = vectorizer is not None and getattr(vectorizer, "value", vectorizer) != "none"
        self.embeds = "server" if has_own else "client" if self._has_embedder else "nobody"

    async def _read(self, count: int) -> _Contents:
        contents = _Contents(count)
        grouped: dict[str, list[Any]] = {}
        last = None
        while page := (await self.link.call(lambda c: c.query.fetch_objects(limit=_PAGE, after=last))).objects:  # noqa: B023
            for each in page:
                key = each.properties.get(self.record) if self.record else None
                grouped.setdefault(str(each.uuid) if key in (None, "") else _written(key), []).append(each)
            last = page[-1].uuid
        for key in sorted(grouped):
            self._add(contents, key, grouped[key])
        for each in (await self.link.call(lambda c: c.query.fetch_objects(limit=1, include_vector=True))).objects:
            contents.dimensions = len(each.vector.get(self.target or "default", ()))
        return contents

    def _add(self, contents: _Contents, key: str, objects: Sequence[Any]) -> None:
        """One record, whose text is its properties as `name: value` lines and then its chunks."""
        name = self.link.address.name
        pairs = list(
            dict.fromkeys(
                p for o in objects for p in _labelled({k: v for k, v in o.properties.items() if k != self.text})
            )
        )
        given = dict(reversed(pairs))
        title = next((given[label] for label in _NAMES[: 4 if self.record else 2] if label in given), key)
        source = Source(name, key, "weaviate", "en", digest=digest_of(repr([o.properties for o in objects])))
        text, fields = f"{clip(title, 200)}\n", [Field(f.SOURCE, key, 0, 0)]
        title_end = len(text) - 1
        for label, value in pairs:
            fields += read_fields(label, value, len(text), len(text) + len(label) + 2 + len(value))
            text += f"{label}: {value}\n"
        nouns = (name.lower().removesuffix("s"), *(() if self.record else ("object",)))
        record = Record(source.id, source.id, text[:title_end], GROUP, 0, title_end, (key,), nouns, (), tuple(fields))
        entries = f.record_entries(record)
        for each in objects:
            for name_, _ in self.exact.values():
                contents.values.setdefault(name_, set()).add(each.properties.get(name_))
            passage = Passage(
                record.id, record.name, source.id, len(text), str(each.properties.get(self.text) or ""), language="en"
            )
            contents.passages[each.uuid] = (passage, entries)
            text += f"{passage.text}\n\n"
        contents.sources.append(replace(source, length=len(text)))
        contents.texts[source.id] = text
        contents.records.append((record, entries))

    @asynccontextmanager
    async def view(self, scope: f.Filter = f.EVERYTHING) -> AsyncIterator[View]:
        if self._contents is None:
            await self._describe()
        count = (await self.link.call(lambda c: c.aggregate.over_all(total_count=True))).total_count or 0
        if (
            not self._contents
            or self._contents.count != count
            or time.monotonic() - self._contents.read_at > _FRESH_SECONDS
        ):
            self._contents = await self._read(count)
            self._revision += 1
        yield _ExistingView(self, self._contents, self._revision, scope)

    def writer(self) -> AbstractAsyncContextManager[Writer]:
        raise InputError("A collection that is named with ?text= is read-only. Ingest into one of Tallyhop's own.")

    async def put_vectors(self, passages: Sequence[Passage], vectors: "Sequence[Vector]") -> None:
        self.writer()

    async def recall(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: self._notes[key] for key in keys if key in self._notes}

    async def remember(self, notes: Mapping[str, str], source_id: str = "") -> None:
        self._notes |= notes

    async def revision(self) -> int:
        return self._revision

    async def notes_about(self, source_id: str) -> dict[str, str]:
        return {}

    async def forget(self, keys: Sequence[str]) -> None:
        self._notes = {key: note for key, note in self._notes.items() if key not in keys}

    async def close(self) -> None:
        await self.link.close()


class _ExistingView:
    def __init__(self, owner: ExistingCollection, contents: _Contents, revision: int, scope: f.Filter) -> None:
        self._owner, self._contents = owner, contents
        self.revision, self.scope, self.embeds = revision, scope, owner.embeds
        self.warnings: list[str] = []
        self.expected: Mapping[str, int] = {}
        self.counted = (
            ""
            if owner.record
            else "Objects were counted, and one document may be several. Add ?record=PROPERTY to group them."
        )
        if len(contents.passages) != contents.count:
            self.warnings.append("The collection changed while it was read, so counts may be off. Ask again.")

    def _records(self, where: f.Filter) -> list[tuple[Record, list[f.Entry]]]:
        return [pair for pair in self._contents.records if f.matches(f.all_of(self.scope, where), pair[1])]

    def _passages(self, where: f.Filter) -> dict[Any, Passage]:
        return {
            key: p
            for key, (p, entries) in self._contents.passages.items()
            if f.matches(f.all_of(self.scope, where), entries)
        }

    def _on_server(self, where: f.Filter) -> Any:
        """None unless the server can decide it. Where objects are grouped, one's property stands for all."""
        owner = self._owner
        return None if owner.record else translate(f.all_of(self.scope, where), owner.exact, self._contents.values)

    async def _ids(self, where: f.Filter) -> set[str] | None:
        if (passing := self._on_server(where)) is None:
            return None
        fetch = lambda c: c.query.fetch_objects(filters=passing, limit=_MOST_IDS, return_properties=[])  # noqa: E731
        found = (await self._owner.link.call(fetch)).objects
        return {f"{self._owner.link.address.name}/{each.uuid}" for each in found} if len(found) < _MOST_IDS else None

    async def confirm(self) -> None:
        """What was read is kept in memory."""

    async def sources(self) -> list[Source]:
        return self._contents.sources

    async def count(self, where: f.Filter) -> int:
        if (passing := self._on_server(where)) is not None:
            return int(
                (
                    await self._owner.link.call(lambda c: c.aggregate.over_all(filters=passing, total_count=True))
                ).total_count
                or 0
            )
        return len(self._records(where))

    async def group(self, key: str, where: f.Filter) -> dict[str, int]:
        return Counter(str(value) for _, entries in self._records(where) for k, value in entries if k == key)

    async def records(self, where: f.Filter) -> AsyncIterator[Record]:
        ids = await self._ids(where)
        for record, _ in self._records(where) if ids is None else self._contents.records:
            if ids is None or record.id in ids:
                yield record

    async def parts(self, where: f.Filter) -> list[Part]:
        return []

    async def passages(self, where: f.Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
        for key, passage in self._passages(where).items():
            if not terms or self._contents.terms[key].issuperset(terms):
                yield passage

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        return [self._contents.texts[span.source_id][span.start : span.end] for span in spans]

    async def search(self, query: Query, where: f.Filter, k: int) -> list[Hit]:
        passing, stored = self._passages(where), self._contents.dimensions
        if query.vector is not None and len(query.vector) != stored:
            raise InputError(
                f"The embedder gives {len(query.vector)} dimensions, and the collection's vectors have {stored}. "
                "Name the embedder that made them, or none to search by keywords."
            )
        if not passing:
            return []
        everything = len(passing) == len(self._contents.passages)
        ids = None if everything else self._on_server(where)
        if ids is None and not everything and len(passing) <= _MOST_IDS:
            ids = Where.by_id().contains_any(list(passing))
        limit = k if everything or ids else min(k * (1 + 4 * len(self._contents.passages) // len(passing)), _MOST_IDS)
        call = search_call(
            query, query.text, self._owner.text, self._owner.target, filters=ids, limit=limit, return_properties=[]
        )
        result = await self._owner.link.call(call)
        result.objects[:] = [each for each in result.objects if each.uuid in passing][:k]
        if not result.objects and query.mode == "keyword":  # the server neither stems nor searches names
            return [Hit(p, 0) for key, p in passing.items() if not self._contents.terms[key].isdisjoint(query.terms)][
                :k
            ]
        return hits_of(result, [passing[each.uuid] for each in result.objects])

    async def count_unembedded(self) -> int:
        return 0

    async def unembedded(self, limit: int) -> list[Passage]:
        return []

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]":
        return [None] * len(passages)
