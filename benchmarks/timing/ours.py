"""Tallyhop's side of the measurements that are made inside a process."""

import asyncio
import json
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tallyhop import Collection
from tallyhop.core.filters import EVERYTHING
from tallyhop.core.settings import DEFAULT_EMBEDDER, Settings
from tallyhop.models.encoders import OnnxEmbedder
from tallyhop.store.opening import open_store
from timing.cost import middle, timed

_SAMPLE = 4000  # passages; enough to fix a rate to about one part in a hundred
_HEAVY = ("llama_index", "onnxruntime", "tokenizers", "huggingface_hub")


def heavy_imports(words: Sequence[str]) -> list[str]:
    from tallyhop.interfaces.cli import app

    with suppress(SystemExit):
        app(list(words))
    return [name for name in _HEAVY if name in sys.modules]


async def _stored(address: str) -> tuple[list[Any], list[Any]]:
    """Every passage, and its vector."""
    store = open_store(address, Settings(), create=False)
    try:
        async with store.view() as view:
            passages = [passage async for passage in view.passages(EVERYTHING)]
            return passages, await view.vectors(passages)
    finally:
        await store.close()


def write_passages(store: str, out: str) -> int:
    passages, _ = asyncio.run(_stored(store))
    Path(out).write_text(json.dumps(list(dict.fromkeys(passage.titled for passage in passages))), "utf-8")
    return len(passages)


def embed(texts: str) -> tuple[float, float]:
    """The time for all the texts, from that for an even sample of them."""
    embedder, passages = OnnxEmbedder(DEFAULT_EMBEDDER), json.loads(Path(texts).read_text("utf-8"))
    sample = passages[:: max(len(passages) // _SAMPLE, 1)]
    asyncio.run(embedder.query("load"))
    cost, _ = timed(lambda: asyncio.run(embedder.passages(sample)))
    return cost.seconds * len(passages) / len(sample), cost.cpu * len(passages) / len(sample)


def recall(store: str, queries: Sequence[str]) -> tuple[float, int]:
    """The share of the ten hits that an exhaustive search in float64 also puts in its ten. A tie counts."""
    import numpy as np

    passages, vectors = asyncio.run(_stored(store))
    matrix, embedder, found = np.array(vectors, np.float64), OnnxEmbedder(DEFAULT_EMBEDDER), 0
    with Collection(store) as collection:
        for query in queries:
            scores = matrix @ asyncio.run(embedder.query(query))
            best = np.flatnonzero(scores >= np.sort(scores)[-10:][0])
            exact = {(passages[i].start, passages[i].text) for i in best}
            found += sum((hit.start, hit.text) in exact for hit in collection.search(query, "vector", 10))
    return found / (min(10, len(passages)) * len(queries)), len(passages)


def fill_random(store: str, docs: str) -> None:
    from timing.random_vectors import RandomEmbeddings

    with Collection(store, embedder=RandomEmbeddings()) as collection:
        if warnings := collection.ingest(docs).warnings:
            raise SystemExit(warnings[0])


def write_vectors(store: str, other: str) -> list[tuple[float, float]]:
    """Tallyhop's time to give a store's passages their vectors, and the client's to import those objects anew."""
    import weaviate

    from tallyhop.core.progress import silent
    from tallyhop.ingest.vectors import fill_vectors
    from tallyhop.models.encoders import LangChainEmbedder
    from tallyhop.store.weaviate import layout
    from tallyhop.store.weaviate.address import address_of
    from timing.random_vectors import RandomEmbeddings

    async def fill() -> None:
        opened = open_store(store, Settings(), create=False)
        async with opened.view() as view:
            await fill_vectors(opened, view, LangChainEmbedder(RandomEmbeddings()), silent)
        await opened.close()

    ours, _ = timed(lambda: asyncio.run(fill()))
    at, name = address_of(store, Settings()), address_of(other, Settings()).name
    with weaviate.connect_to_local(at.host, at.port, at.grpc_port, skip_init_checks=True) as client:
        objects = [
            each
            for each in client.collections.use(at.name).iterator(include_vector=True, cache_size=2000)
            if each.vector
        ]
        target = client.collections.create(name, **layout.definition(at.settings))
        for number in {key for key in objects[0].properties if key.startswith("n_")}:
            target.config.add_property(layout.number_property(number))

        def load() -> None:
            with target.batch.fixed_size(1000) as batch:
                for each in objects:
                    batch.add_object({k: v for k, v in each.properties.items() if v is not None}, vector=each.vector)

        theirs, _ = timed(load)
        if target.batch.failed_objects:
            raise SystemExit(target.batch.failed_objects[0].message)
    return [(ours.seconds, ours.cpu), (theirs.seconds, theirs.cpu)]


def search(store: str, repeats: int) -> tuple[float, float]:
    """The whole of `Collection.search`. The first call, which loads the vectors, is left out."""
    import warnings

    from timing.random_vectors import RandomEmbeddings

    with Collection(store, embedder=RandomEmbeddings()) as collection:
        collection.catalog()
        warnings.filterwarnings("error", ".*used keywords")
        cost = middle([timed(partial(collection.search, f"q{n}", "vector", 10))[0] for n in range(repeats + 1)][1:])
    return cost.seconds, cost.cpu


def ask(store: str, cases: Sequence[tuple[str, int]]) -> tuple[float, float]:
    """The median of all questions but the first. A wrong answer has no time worth knowing."""
    costs = []
    with Collection(store, vectors=False) as collection:
        for question, expected in cases:
            cost, answer = timed(partial(collection.ask, question))
            if (answer.status, answer.value) != ("answered", expected):
                raise SystemExit(f"{question} should give {expected}, but gave: {answer.text}")
            costs.append(cost)
    return middle(costs[1:]).seconds, middle(costs[1:]).cpu


def batch(store: str, questions: Sequence[str]) -> tuple[float, float, float, float]:
    """A batch's seconds and CPU seconds, and those of them in which an encoder was tokenizing or running."""
    import tallyhop.graphs.ask
    import tallyhop.graphs.batch
    from tallyhop.models.encoders import Judge, Reader, Reranker
    from tallyhop.models.runtime import Network

    settings, pair = Settings(), [("a", "b")]
    asyncio.run(OnnxEmbedder(DEFAULT_EMBEDDER).query("a"))
    asyncio.run(Reranker(settings.reranker).score("a", ["b"]))
    asyncio.run(Judge(settings.judge).infer(pair))
    asyncio.run(Reader(settings.reader).read(pair))
    runs: list[tuple[float, float, float]] = []
    run = Network.run

    def watched(self: Network, *texts: str) -> tuple[Any, Any]:
        start, cpu = time.perf_counter(), time.thread_time()
        result = run(self, *texts)
        runs.append((start, time.perf_counter(), time.thread_time() - cpu))
        return result

    Network.run = watched  # type: ignore[method-assign]
    with Collection(store) as collection:
        cost, result = timed(lambda: tallyhop.run_batch(collection, questions))
    if result.failed:
        raise SystemExit(f"{result.failed} questions of the batch failed.")
    return cost.seconds, cost.cpu, covered([each[:2] for each in runs]), sum(each[2] for each in runs)


def covered(intervals: Sequence[tuple[float, float]]) -> float:
    """The time that lies in at least one interval."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(intervals):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def delete(addresses: Sequence[str]) -> None:
    """Delete the collections that this run made on a Weaviate server."""
    from tallyhop.core.errors import StoreError
    from tallyhop.store.weaviate.address import address_of
    from tallyhop.store.weaviate.link import Link

    async def one(link: Link) -> None:
        try:
            await link.server(lambda client: client.collections.delete(link.address.name))
        except StoreError as error:
            raise SystemExit(f"Collections whose names start with Speed may be left. {error}") from None
        finally:
            await link.close()

    for address in addresses:
        asyncio.run(one(Link(address_of(address, Settings()))))
