"""The second phase of ingestion: embed the passages that lack a vector. It can stop and go on at any point."""

import asyncio

from tallyhop.core.errors import InputError
from tallyhop.core.progress import Progress
from tallyhop.models.encoders import Embedder
from tallyhop.store.protocol import Store, View

EMBEDDER_NOTE = "embedder"
_FETCHED = 4000


async def stored_embedder(store: Store) -> str | None:
    return (await store.recall([EMBEDDER_NOTE])).get(EMBEDDER_NOTE) or None


async def check_embedder(store: Store, name: str) -> None:
    """Vectors of two models cannot be compared, so a store takes only one."""
    stored = await stored_embedder(store)
    if stored not in (None, name):
        raise InputError(
            f"This store's vectors were made by {stored}, not by {name}. Use that embedder, or make the vectors "
            f"again: tallyhop ingest PATH --embedder {name} --reindex (reindex=True in Python)."
        )


async def fill_vectors(store: Store, view: View, embedder: Embedder, progress: Progress) -> None:
    total, done, size = await view.count_unembedded(), 0, store.vectors_at_once
    passages = await view.unembedded(_FETCHED) if total else []
    while passages:
        saving: asyncio.Future[None] = asyncio.ensure_future(asyncio.sleep(0))
        try:
            for at in range(0, len(passages), size):  # one batch is saved while the next is embedded
                progress("Embedding passages", min(done + at, total), total)
                batch = passages[at : at + size]
                texts = list(dict.fromkeys(passage.titled for passage in batch))
                vectors = dict(zip(texts, await embedder.passages(texts), strict=True))
                await asyncio.shield(saving)
                await check_embedder(store, embedder.name)
                if not at:
                    await store.remember({EMBEDDER_NOTE: embedder.name})
                saving = asyncio.ensure_future(store.put_vectors(batch, [vectors[p.titled] for p in batch]))
        finally:
            await asyncio.shield(saving)
        tried, done = passages, done + len(passages)
        passages = await view.unembedded(_FETCHED)
        if passages == tried:  # their source was replaced meanwhile; whoever replaced it embeds the new one
            break
    if total:
        progress("Embedding passages", total, total)
