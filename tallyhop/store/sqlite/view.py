"""Reading: one read transaction, so that a question sees one state of the store."""

import asyncio
import json
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage, Record, Source, Span
from tallyhop.core.memory import in_bulk
from tallyhop.store import encoding
from tallyhop.store.columns import keywords
from tallyhop.store.columns.conditions import passing, tally
from tallyhop.store.columns.part import Part
from tallyhop.store.columns.table import FOLDER
from tallyhop.store.protocol import Query, Vector
from tallyhop.store.sqlite.connection import Connection
from tallyhop.store.sqlite.query import match_query, to_sql
from tallyhop.store.sqlite.tables import list_tables, merged
from tallyhop.store.sqlite.vectors import VectorIndex

_PASSAGE = "p.record_id, p.name, p.source, p.start, p.text, p.section, p.page, p.language"
_PAGE = 1000
_FUSION_DEPTH = 60  # the usual constant of reciprocal rank fusion
_CANDIDATES = 50  # from each side of a hybrid search


def list_sources(db: sqlite3.Connection) -> list[Source]:
    return [encoding.load_source(data) for (data,) in db.execute("SELECT data FROM sources ORDER BY id")]


def list_syncs(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT name, files FROM syncs"))


def _fuse(rankings: Sequence[Sequence[Hit]], k: int) -> list[Hit]:
    """One ranking from several, by rank alone, since their scores do not compare."""
    scores: dict[Passage, float] = {}
    for ranking in rankings:
        for rank, hit in enumerate(ranking, 1):
            scores[hit.passage] = scores.get(hit.passage, 0) + 1 / (_FUSION_DEPTH + rank)
    return sorted((Hit(passage, score) for passage, score in scores.items()), key=lambda hit: -hit.score)[:k]


@dataclass(slots=True)
class Shared:
    """What the views of one store have in common."""

    latest: Connection
    index: VectorIndex
    lacking: tuple[object, int] = (None, 0)
    """A scope with a state of the store, and how many of its passages then had no vector."""


class SqliteView:
    embeds: Literal["client", "server", "nobody"] = "client"
    counted = ""

    def __init__(
        self, shared: Shared, connection: Connection, revision: int, expected: Mapping[str, int], scope: f.Filter
    ) -> None:
        self._shared, self._connection = shared, connection
        self.revision, self.expected, self.scope = revision, expected, scope
        self.warnings: list[str] = []
        self._tables: list[Part] | None = None
        self._scoped: dict[tuple[str, bool], Part | None] = {}

    async def _sql(self, where: f.Filter, params: list[object], of_passages: bool = False) -> str:
        return await self._connection.run(lambda db: to_sql(db, f.all_of(self.scope, where), params, of_passages))

    async def _rows(self, sql: str, params: Sequence[object]) -> list[Any]:
        return await self._connection.run(lambda db: db.execute(sql, params).fetchall())

    async def _pages(self, sql: str, params: Sequence[object]) -> AsyncIterator[list[Any]]:
        cursor = await self._connection.run(lambda db: db.execute(sql, params))
        while rows := await self._connection.run(lambda _: cursor.fetchmany(_PAGE)):
            yield rows

    async def confirm(self) -> None:
        """A read transaction keeps what it sees."""

    async def sources(self) -> list[Source]:
        return await self._connection.run(list_sources)

    async def _whole_parts(self) -> list[Part]:
        if self._tables is None:
            folder = self._connection.path.parent / FOLDER
            self._tables = [Part(table, folder) for table in await self._connection.run(list_tables)]
        return self._tables

    async def parts(self, where: f.Filter, of_passages: bool = False) -> list[Part]:
        found = []
        for part in await self._whole_parts():
            if (key := (part.table.file, of_passages)) not in self._scoped:
                self._scoped[key] = await asyncio.to_thread(passing, part, self.scope, of_passages)
            if (scoped := self._scoped[key]) and (own := await asyncio.to_thread(passing, scoped, where, of_passages)):
                found.append(own)
        return found

    async def count(self, where: f.Filter) -> int:
        in_columns = sum([await asyncio.to_thread(getattr, part, "count") for part in await self.parts(where)])
        params: list[object] = []
        sql = f"SELECT count(*) FROM records r WHERE {await self._sql(where, params)}"
        return in_columns + int((await self._rows(sql, params))[0][0])

    async def group(self, key: str, where: f.Filter) -> dict[str, int]:
        params: list[object] = [key]
        sql = (
            "SELECT e.value, count(*) FROM records r CROSS JOIN entries e INDEXED BY entries_by_record "
            f"ON e.record = r.n AND e.key = ? WHERE {await self._sql(where, params)} GROUP BY e.value"
        )
        found = Counter[str](dict(await self._rows(sql, params)))
        for part in await self.parts(where):
            found += await asyncio.to_thread(tally, part, key)
        return dict(found)

    async def records(self, where: f.Filter) -> AsyncIterator[Record]:
        parts = await self.parts(where)
        async for record in merged(self._records(where), parts, Part.records) if parts else self._records(where):
            yield record

    async def _records(self, where: f.Filter) -> AsyncIterator[Record]:
        params: list[object] = []
        sql = f"SELECT data FROM records r WHERE {await self._sql(where, params)} ORDER BY source, n"
        async for rows in self._pages(sql, params):
            with in_bulk():
                page = [encoding.load_record(data) for (data,) in rows]
            for record in page:
                yield record

    async def passages(self, where: f.Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
        parts, own = await self.parts(where, of_passages=True), self._passages(where, terms)
        async for passage in merged(own, parts, lambda part: keywords.having(part, terms)) if parts else own:
            yield passage

    async def _passages(self, where: f.Filter, terms: Sequence[str]) -> AsyncIterator[Passage]:
        params: list[object] = []
        condition = await self._sql(where, params, of_passages=True)
        if terms:
            condition += " AND p.n IN (SELECT rowid FROM terms WHERE terms MATCH ?)"
            params.append(match_query(list(terms), "AND"))
        async for rows in self._pages(
            f"SELECT {_PASSAGE} FROM passages p WHERE {condition} ORDER BY source, n", params
        ):
            for row in rows:
                yield Passage(*row)

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        def read(db: sqlite3.Connection) -> dict[tuple[str, int], str]:
            wanted = {(span.source_id, n) for span in spans for n in encoding.sheets_for(span)}
            sql = "SELECT text FROM sheets WHERE source = ? AND n = ?"
            return {key: text for key in wanted for (text,) in db.execute(sql, key)}

        sheets = await self._connection.run(read)
        texts = [encoding.cut_from(sheets, span) for span in spans]
        for part in await self._whole_parts():
            own = Span(part.table.form.source_id, part.table.start, part.table.end)
            inside = [
                n
                for n, span in enumerate(spans)
                if span.source_id == own.source_id and own.start < span.end and span.start < own.end
            ]
            for n, text in zip(
                inside, await asyncio.to_thread(part.cut, [spans[n] for n in inside]) if inside else (), strict=True
            ):
                texts[n] += text
        return texts

    async def _keyword(self, terms: Sequence[str], where: f.Filter, k: int) -> list[Hit]:
        if not terms:
            return []
        params: list[object] = [match_query(list(terms), "OR")]
        narrowing = ""
        if f.all_of(self.scope, where) != f.EVERYTHING:
            condition = await self._sql(where, params, of_passages=True)
            narrowing = f"AND +rowid IN (SELECT n FROM passages p WHERE {condition})"
        best = f"SELECT rowid, bm25(terms) AS score FROM terms WHERE terms MATCH ? {narrowing} ORDER BY score LIMIT ?"
        sql = f"SELECT {_PASSAGE}, -score FROM ({best}) AS best JOIN passages p ON p.n = best.rowid"
        rows = await self._rows(f"{sql} ORDER BY score, source, start", [*params, k])
        hits = [Hit(Passage(*row[:-1]), row[-1]) for row in rows]
        return sorted([*hits, *await self._in_columns(terms, where, k)], key=lambda hit: -hit.score)[:k]

    async def _in_columns(self, terms: Sequence[str], where: f.Filter, k: int) -> list[Hit]:
        parts = await self.parts(where, of_passages=True) if terms else []
        hits = [hit for part in parts for hit in await asyncio.to_thread(keywords.search, part, terms, k)]
        return sorted(hits, key=lambda hit: -hit.score)[:k]

    async def _nearest(self, vector: Vector, where: f.Filter, k: int) -> list[Hit]:
        params: list[object] = []
        condition = await self._sql(where, params, of_passages=True)
        allowed = None
        if f.all_of(self.scope, where) != f.EVERYTHING:
            allowed = [row[0] for row in await self._rows(f"SELECT digest FROM passages p WHERE {condition}", params)]
        scores = await self._shared.index.nearest(vector, allowed, k)
        sql = (
            f"SELECT {_PASSAGE}, digest FROM passages p WHERE {condition} "
            "AND digest IN (SELECT value FROM json_each(?))"
        )
        rows = await self._rows(f"{sql} ORDER BY source, start", [*params, json.dumps(list(scores))])
        return sorted((Hit(Passage(*row[:-1]), scores[row[-1]]) for row in rows), key=lambda hit: -hit.score)[:k]

    async def search(self, query: Query, where: f.Filter, k: int) -> list[Hit]:
        if query.mode == "keyword" or query.vector is None:
            return await self._keyword(query.terms, where, k)
        if query.mode == "vector":  # rows in columns have no vectors, so their keywords stand in
            nearest, rows = await self._nearest(query.vector, where, k), await self._in_columns(query.terms, where, k)
            return _fuse([nearest, rows], k) if rows else nearest
        depth = max(k, _CANDIDATES)
        return _fuse(
            [await self._keyword(query.terms, where, depth), await self._nearest(query.vector, where, depth)], k
        )

    async def _lacking(self, params: list[object]) -> str:
        condition = await self._sql(f.EVERYTHING, params, of_passages=True)
        return f"FROM passages p WHERE {condition} AND digest NOT IN (SELECT digest FROM vectors)"

    async def count_unembedded(self) -> int:
        params: list[object] = []
        lacking = await self._lacking(params)

        def read(db: sqlite3.Connection) -> int:
            """Every search asks this, and counting takes far longer than the search, so the last count is kept."""
            state = (self.scope, *db.execute("SELECT revision, vector_revision FROM state").fetchone())
            if self._shared.lacking[0] != state:
                self._shared.lacking = state, db.execute(f"SELECT count(*) {lacking}", params).fetchone()[0]
            return self._shared.lacking[1]

        return await self._shared.latest.run(read)  # vectors are added while a view is open

    async def unembedded(self, limit: int) -> list[Passage]:
        params: list[object] = []
        sql = f"SELECT {_PASSAGE} {await self._lacking(params)} LIMIT ?"
        return await self._shared.latest.run(lambda db: [Passage(*row) for row in db.execute(sql, [*params, limit])])

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]":
        return await self._shared.index.of([passage.digest for passage in passages])
