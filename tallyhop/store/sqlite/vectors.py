"""Exact vector search over a matrix that is kept in memory until the stored vectors change."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

from tallyhop.store.protocol import Vector
from tallyhop.store.sqlite.connection import Connection


class VectorIndex:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loaded: tuple[int, Any, Any] = (-1, None, None)

    def _load(self, db: sqlite3.Connection) -> tuple[Any, Any]:
        import numpy as np

        db.execute("BEGIN")
        with db:
            revision = db.execute("SELECT vector_revision FROM state").fetchone()[0]
            if revision != self._loaded[0]:
                count, size = db.execute(
                    "SELECT count(*), (SELECT length(vector) FROM vectors) FROM vectors"
                ).fetchone()
                digests, matrix = np.empty(count, np.int64), np.empty((count, (size or 0) // 4), np.float32)
                for i, (digest, vector) in enumerate(db.execute("SELECT digest, vector FROM vectors")):
                    digests[i], matrix[i] = digest, np.frombuffer(vector, "<f4")
                self._loaded = (revision, digests, matrix)
        return self._loaded[1:]

    async def nearest(self, vector: Vector, allowed: Sequence[int] | None, k: int) -> dict[int, float]:
        """The digests of the `k` nearest vectors, with their cosines."""
        import numpy as np

        def search(db: sqlite3.Connection) -> dict[int, float]:
            digests, matrix = self._load(db)
            if not len(digests):
                return {}
            scores = matrix @ vector
            if allowed is not None:
                passing = np.isin(digests, np.array(allowed, np.int64))
                digests, scores = digests[passing], scores[passing]
            best = np.argpartition(-scores, k)[:k] if len(scores) > k else range(len(scores))
            return {int(digests[i]): float(scores[i]) for i in best}

        return await self._connection.run(search)

    async def of(self, digests: Sequence[int]) -> "list[Vector | None]":
        import numpy as np

        sql = "SELECT digest, vector FROM vectors WHERE digest IN (SELECT value FROM json_each(?))"
        found = await self._connection.run(lambda db: dict(db.execute(sql, [json.dumps(digests)])))
        return [np.frombuffer(found[digest], "<f4") if digest in found else None for digest in digests]
