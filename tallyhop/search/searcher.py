"""Vector, keyword and hybrid search, and reranking."""

import asyncio
from collections.abc import Callable, Sequence

from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Hit, Passage
from tallyhop.core.errors import ModelError, StoreError
from tallyhop.core.filters import EVERYTHING, Filter
from tallyhop.core.progress import Progress
from tallyhop.core.text import query_terms
from tallyhop.ingest.vectors import check_embedder, fill_vectors
from tallyhop.models.encoders import Encoders
from tallyhop.store.protocol import Mode, Query, Store, View

MOST_FILLED = 1000  # passages; embedding more would keep a question waiting for minutes


class Searcher:
    """The searches of one question. Where vectors cannot be had, it warns and uses keywords."""

    def __init__(
        self, store: Store, view: View, catalog: Catalog, encoders: Encoders, use_vectors: bool,
        warn: Callable[[str], None], progress: Progress,
    ) -> None:  # fmt: skip
        self._store, self._view, self._encoders = store, view, encoders
        self._warn, self._progress = warn, progress
        self.languages = list(dict.fromkeys(["en", *catalog.languages]))
        self._ready: bool | None = None if use_vectors and view.embeds != "nobody" else False
        self._filling = asyncio.Lock()

    async def has_vectors(self) -> bool:
        async with self._filling:
            if self._ready is None:
                self._ready = await self._fill()
        return self._ready

    async def _fill(self) -> bool:
        await check_embedder(self._store, self._encoders.embedder.name)
        missing = await self._view.count_unembedded()
        if missing > MOST_FILLED:
            self._warn(
                f"{missing:,} passages have no vector yet, so the search used keywords. `tallyhop ingest` adds them."
            )
            return False
        try:
            await fill_vectors(self._store, self._view, self._encoders.embedder, self._progress)
        except (ModelError, StoreError) as error:
            self._warn(f"The search used keywords only. {error}")
            return False
        return True

    async def search(self, query: str, mode: Mode, k: int, where: Filter = EVERYTHING) -> tuple[Mode, list[Hit]]:
        """The mode that was used, and the best passages."""
        vector = None
        if mode != "keyword" and not await self.has_vectors():
            mode = "keyword"
        if mode != "keyword" and self._view.embeds == "client":
            try:
                vector = await self._encoders.embedder.query(query)
            except ModelError as error:
                self._warn(f"The search used keywords only. {error}")
                mode = "keyword"
        return mode, await self._view.search(Query(mode, query, query_terms(query, self.languages), vector), where, k)

    async def by_terms(self, text: str, terms: Sequence[str], k: int, where: Filter = EVERYTHING) -> list[Hit]:
        """The best passages for index terms. `text` says the same in words, for a store that has no such terms."""
        return await self._view.search(Query("keyword", text, terms, None), where, k)

    async def rerank(self, query: str, passages: Sequence[Passage]) -> list[Hit]:
        """The passages by the cross-encoder's log-odds. Without that model they keep their order, at even odds."""
        distinct = list(dict.fromkeys(passages))
        scores = await self.relevance(query, [passage.titled for passage in distinct])
        return sorted(map(Hit, distinct, scores), key=lambda hit: -hit.score)

    async def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        distinct = list(dict.fromkeys(texts))
        try:
            scores = dict(zip(distinct, await self._encoders.reranker.score(query, distinct), strict=True))
        except ModelError as error:
            self._warn(f"Passages were not reranked. {error}")
            return [0.0] * len(texts)
        return [scores[text] for text in texts]

    async def similarity(self, text: str, others: Sequence[str]) -> list[float]:
        """Cosines between short texts. Without the embedder nothing is similar."""
        if not others:
            return []
        try:
            first, *rest = await self._encoders.embedder.passages([text, *others])
        except ModelError as error:
            self._warn(f"Words were matched by spelling only. {error}")
            return [0.0] * len(others)
        return [float(first @ vector) for vector in rest]

    async def occurs(self, text: str, where: Filter = EVERYTHING) -> bool:
        """Whether some passage has every word of the text."""
        terms = query_terms(text)
        if len(terms) == 1:
            return bool((await self.search(text, "keyword", 1, where))[1])
        for language in self.languages:
            async for _ in self._view.passages(where, query_terms(text, [language])):
                return True
        return False
