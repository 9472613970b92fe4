"""LlamaIndex's side: its default in-memory vector index and its BM25 retriever."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from llama_index.core import MockEmbedding, QueryBundle, SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode
from pydantic import PrivateAttr

from timing.cost import middle, timed

CHUNK_TOKENS, CHUNK_OVERLAP = 256, 32  # Tallyhop's defaults
_DIMENSIONS = 384


class FloatEmbedding(BaseEmbedding):
    """Run as Tallyhop runs its own: the same fused graph, no padding, and a text on each core."""

    _session: Any = PrivateAttr()
    _tokenizer: Any = PrivateAttr()
    _pool: ThreadPoolExecutor = PrivateAttr()

    def __init__(self, folder: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        super().__init__(embed_batch_size=128)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(f"{folder}/encoder.onnx", options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(256)
        self._pool = ThreadPoolExecutor(os.cpu_count())

    def _get_text_embedding(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"ids": ids, "types": np.zeros_like(ids), "positions": np.arange(ids.shape[1], dtype=np.int64)[None]}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return (vector / np.linalg.norm(vector)).tolist()  # type: ignore[no-any-return]

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return list(self._pool.map(self._get_text_embedding, texts))

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)


def index(docs: str, model: str) -> int:
    """A file's path is left out of its metadata: a long one would take room in every passage."""
    from llama_index.retrievers.bm25 import BM25Retriever

    documents = SimpleDirectoryReader(docs, file_metadata=lambda _: {}).load_data()
    nodes = SentenceSplitter(chunk_size=CHUNK_TOKENS, chunk_overlap=CHUNK_OVERLAP).get_nodes_from_documents(documents)
    VectorStoreIndex(nodes, embed_model=FloatEmbedding(model))
    BM25Retriever.from_defaults(nodes=nodes)
    return len(nodes)


def search(count: int, repeats: int) -> tuple[float, float]:
    """The queries come with their vectors, so no embedder is called."""
    chance = np.random.default_rng(0)
    nodes = [TextNode(text=f"Order {n}", embedding=chance.standard_normal(_DIMENSIONS).tolist()) for n in range(count)]
    retriever = VectorStoreIndex(nodes, embed_model=MockEmbedding(_DIMENSIONS)).as_retriever(similarity_top_k=10)
    queries = [QueryBundle("", embedding=chance.standard_normal(_DIMENSIONS).tolist()) for _ in range(repeats + 1)]
    cost = middle([timed(partial(retriever.retrieve, query))[0] for query in queries][1:])
    return cost.seconds, cost.cpu
