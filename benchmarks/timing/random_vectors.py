"""Random vectors, for sizes that would take hours to embed."""

import hashlib

import numpy as np
from langchain_core.embeddings import Embeddings

DIMENSIONS = 384  # as the default embedder has


class RandomEmbeddings(Embeddings):
    def embed_query(self, text: str) -> list[float]:
        chance = np.random.default_rng(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))
        return chance.standard_normal(DIMENSIONS, np.float32).tolist()  # type: ignore[no-any-return]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]
