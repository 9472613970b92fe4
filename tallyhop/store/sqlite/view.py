"""Reading: one read transaction, so that a question sees one state of the store."""

import json
import sqlite3
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage, Record, Source, Span
from tallyhop.core.memory import in_bulk
from tallyhop.store import encoding
from tallyhop.store.protocol import Query, Vector
from tallyhop.store.sqlite.connection import Connection
from tallyhop.store.sqlite.query import match_query, to_sql

if TYPE_CHECKING:
    from tallyhop.store.sqlite.store import SqliteStore

_PASSAGE = "p.record_id, p.name, p.source, p.start, p.text, p.section, p.page, p.language"
_PAGE = 1000
_FUSION_DEPTH = 60  # the usual constant of reciprocal rank fusion
_CANDIDATES = 50  # from each side of a hybrid search


def list_sources(db: sqlite3.Connection) -> list[Source]:
    return [encoding.load_source(data) for (data,) in db.execute("SELECT data FROM sources ORDER BY id")]


def _fuse(rankings: Sequence[Sequence[Hit]], k: int) -> list[Hit]:
    """One ranking from several, by rank alone, since their scores do not compare."""
    scores: dict[Passage, float] = {}
    for ranking in rankings:
        for rank, hit in enumerate(ranking, 1):
            scores[hit.passage] = scores.get(hit.passage, 0) + 1 / (_FUSION_DEPTH + rank)
    return sorted((Hit(passage, score) for passage, score in scores.items()), key=lambda hit: -hit.score)[:k]


class SqliteView:
    embeds: Literal["client", "server", "nobody"] = "client"
    counted = ""

    def __init__(self, store: "SqliteStore", connection: Connection, revision: int, scope: f.Filter) -> None:
        self._store, self._connection = store, connection
        self.revision, self.scope = revision, scope
        self.warnings: list[str] = []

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

    async def count(self, where: f.Filter) -> int:
        params: list[object] = []
        sql = f"SELECT count(*) FROM records r WHERE {await self._sql(where, params)}"
        return int((await self._rows(sql, params))[0][0])

    async def group(self, key: str, where: f.Filter) -> dict[str, int]:
        params: list[object] = [key]
        sql = (
            "SELECT e.value, count(*) FROM records r CROSS JOIN entries e INDEXED BY entries_by_record "
            f"ON e.record = r.n AND e.key = ? WHERE {await self._sql(where, params)} GROUP BY e.value"
        )
        return dict(await self._rows(sql, params))

    async def records(self, where: f.Filter) -> AsyncIterator[Record]:
        params: list[object] = []
        sql = f"SELECT data FROM records r WHERE {await self._sql(where, params)} ORDER BY source, n"
        async for rows in self._pages(sql, params):
            with in_bulk():
                page = [encoding.load_record(data) for (data,) in rows]
            for record in page:
                yield record

    async def passages(self, where: f.Filter, terms: Sequence[str] = ()) -> AsyncIterator[Passage]:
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
        return [encoding.cut_from(sheets, span) for span in spans]

    async def _keyword(self, terms: Sequence[str], where: f.Filter, k: int) -> list[Hit]:
        if not terms:
            return []
        params: list[object] = [match_query(list(terms), "OR")]
        passing = ""
        if f.all_of(self.scope, where) != f.EVERYTHING:
            condition = await self._sql(where, params, of_passages=True)
            passing = f"AND +rowid IN (SELECT n FROM passages p WHERE {condition})"
        best = f"SELECT rowid, bm25(terms) AS score FROM terms WHERE terms MATCH ? {passing} ORDER BY score LIMIT ?"
        sql = f"SELECT {_PASSAGE}, -score FROM ({best}) AS best JOIN passages p ON p.n = best.rowid"
        rows = await self._rows(f"{sql} ORDER BY score, source, start", [*params, k])
        return [Hit(Passage(*row[:-1]), row[-1]) for row in rows]

    async def _nearest(self, vector: Vector, where: f.Filter, k: int) -> list[Hit]:
        params: list[object] = []
        condition = await self._sql(where, params, of_passages=True)
        allowed = None
        if f.all_of(self.scope, where) != f.EVERYTHING:
            allowed = [row[0] for row in await self._rows(f"SELECT digest FROM passages p WHERE {condition}", params)]
        scores = await self._store.index.nearest(vector, allowed, k)
        sql = (
            f"SELECT {_PASSAGE}, digest FROM passages p WHERE {condition} "
            "AND digest IN (SELECT value FROM json_each(?))"
        )
        rows = await self._rows(f"{sql} ORDER BY source, start", [*params, json.dumps(list(scores))])
        return sorted((Hit(Passage(*row[:-1]), scores[row[-1]]) for row in rows), key=lambda hit: -hit.score)[:k]

    async def search(self, query: Query, where: f.Filter, k: int) -> list[Hit]:
        if query.mode == "keyword" or query.vector is None:
            return await self._keyword(query.terms, where, k)
        if query.mode == "vector":
            return await self._nearest(query.vector, where, k)
        depth = max(k, _CANDIDATES)
        return _fuse(
            [await self._keyword(query.terms, where, depth), await self._nearest(query.vector, where, depth)], k
        )

    async def unembedded(self, limit: int) -> tuple[int, list[Passage]]:
        params: list[object] = []
        condition = await self._sql(f.EVERYTHING, params, of_passages=True)
        lacking = f"FROM passages p WHERE {condition} AND digest NOT IN (SELECT digest FROM vectors)"

        def read(db: sqlite3.Connection) -> tuple[int, list[Passage]]:
            """Every search asks this, and counting takes far longer than the search, so the last count is kept."""
            state = (self.scope, *db.execute("SELECT revision, vector_revision FROM state").fetchone())
            if self._store.lacking[0] != state:
                self._store.lacking = state, db.execute(f"SELECT count(*) {lacking}", params).fetchone()[0]
            count = self._store.lacking[1]
            rows = db.execute(f"SELECT {_PASSAGE} {lacking} LIMIT ?", [*params, limit if count else 0])
            return count, [Passage(*row) for row in rows]

        return await self._store.latest.run(read)  # vectors are added while a view is open

    async def vectors(self, passages: Sequence[Passage]) -> "list[Vector | None]":
        return await self._store.index.of([passage.digest for passage in passages])
