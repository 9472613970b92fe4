"""The embedder, the cross-encoders and the extractive reader, as async calls that leave the event loop free."""

import asyncio
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

from tallyhop.core.errors import ModelError, TallyhopError
from tallyhop.models.hub import RETRY_SECONDS

if TYPE_CHECKING:
    import numpy as np
    from langchain_core.embeddings import Embeddings
    from numpy.typing import NDArray

    from tallyhop.models.runtime import Network

T = TypeVar("T")
_loading = threading.Lock()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), "tallyhop-model")


@cache
def _network(name: str, longest: int) -> "Network":
    from tallyhop.models.runtime import Network

    return Network(name, longest)


class _Encoder:
    longest = 512
    needs: tuple[str, ...] = ()
    """Any one of these weights shows that a checkpoint was made for this job."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._failure: ModelError | None = None
        self._retry_at = 0.0

    def _load(self) -> "Network":
        with _loading:
            if self._failure and time.monotonic() < self._retry_at:  # the hub is not asked again for each record
                raise self._failure
            try:
                network = _network(self.name, self.longest)
            except ModelError as error:
                self._failure, self._retry_at = error, time.monotonic() + RETRY_SECONDS
                raise
        if self.needs and not any(name in network.head for name in self.needs):
            raise ModelError(f"{self.name} was not trained as a {type(self).__name__.lower()}. Name one that was.")
        return network

    async def _each(self, work: "Callable[..., T]", inputs: Sequence[tuple[str, ...]]) -> list[T]:
        if not inputs:
            return []
        network = await asyncio.to_thread(self._load)
        loop = asyncio.get_running_loop()
        return list(await asyncio.gather(*(loop.run_in_executor(_pool(), work, network, *each) for each in inputs)))


class Embedder(Protocol):
    """Vectors of length one. A store keeps `name`, and refuses an embedder with another."""

    name: str

    async def passages(self, texts: Sequence[str]) -> "list[NDArray[np.float32]]": ...

    async def query(self, text: str) -> "NDArray[np.float32]": ...


class OnnxEmbedder(_Encoder):
    longest = 256

    async def _embed(self, texts: Sequence[str], role: str) -> "list[NDArray[np.float32]]":
        prefix = f"{role}: " if "e5-" in self.name else ""  # that family was trained with these prefixes
        return await self._each(lambda network, text: network.embed(prefix + text), [(text,) for text in texts])

    async def passages(self, texts: Sequence[str]) -> "list[NDArray[np.float32]]":
        return await self._embed(texts, "passage")

    async def query(self, text: str) -> "NDArray[np.float32]":
        return (await self._embed([text], "query"))[0]


class LangChainEmbedder:
    def __init__(self, embeddings: "Embeddings") -> None:
        self._embeddings = embeddings
        details = (getattr(embeddings, key, None) for key in ("model", "model_name", "model_id", "dimensions", "size"))
        self.name = ":".join([type(embeddings).__name__, *(str(d) for d in details if isinstance(d, str | int))])

    async def _call(self, texts: Sequence[str], is_query: bool) -> "list[NDArray[np.float32]]":
        import numpy as np

        try:
            if is_query:
                rows = [await self._embeddings.aembed_query(texts[0])]
            else:
                rows = await self._embeddings.aembed_documents(list(texts))
        except TallyhopError:
            raise
        except Exception as error:
            raise ModelError(f"The embedder {self.name} failed: {error}. Check it, then run again.") from error
        if len(rows) != len(texts):
            raise ModelError(f"The embedder {self.name} gave {len(rows)} vectors for {len(texts)} texts. Check it.")
        return [(vector / (np.linalg.norm(vector) or 1)) for vector in np.array(rows, np.float32)]

    async def passages(self, texts: Sequence[str]) -> "list[NDArray[np.float32]]":
        return await self._call(texts, is_query=False) if texts else []

    async def query(self, text: str) -> "NDArray[np.float32]":
        return (await self._call([text], is_query=True))[0]


class Reranker(_Encoder):
    longest = 384
    needs = ("classifier.weight", "classifier.out_proj.weight")

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Log-odds that each text is relevant."""
        return await self._each(lambda network, text: float(network.classify(query, text)[0]), [(t,) for t in texts])


@dataclass(frozen=True, slots=True)
class Inference:
    """The probabilities that a text bears a claim out, and that it denies it."""

    supports: float
    denies: float


class Judge(Reranker):
    """A cross-encoder trained on natural language inference."""

    async def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        def one(network: "Network", text: str, claim: str) -> Inference:
            odds = dict(zip(network.about["labels"], map(math.exp, network.classify(text, claim)), strict=False))
            if not {"entailment", "contradiction"} <= set(odds):
                raise ModelError(f"{self.name} was not trained for inference. Name a model that was.")
            return Inference(odds["entailment"] / sum(odds.values()), odds["contradiction"] / sum(odds.values()))

        return await self._each(one, pairs)


@dataclass(frozen=True, slots=True)
class Extract:
    """A stretch of the context, with its log-odds against there being no answer."""

    start: int
    end: int
    odds: float


class Reader(_Encoder):
    needs = ("qa_outputs.weight",)

    async def read(self, pairs: Sequence[tuple[str, str]], most: int = 20) -> list[list[Extract]]:
        """For each question and context, the likeliest answers, best first."""

        def one(network: "Network", question: str, context: str) -> list[Extract]:
            return [Extract(*span) for span in network.spans(question, context, longest=40, most=most)]

        return await self._each(one, pairs)


@dataclass(frozen=True, slots=True)
class Encoders:
    embedder: Embedder
    reranker: Reranker
    judge: Judge
    reader: Reader
