"""The default checkpointer for threads."""

import json

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from tallyhop.core.data import digest_of
from tallyhop.core.settings import THREADS
from tallyhop.store.protocol import Store


class StoreSaver(BaseCheckpointSaver[int]):
    """Keeps each thread's newest checkpoint in the collection's own store, so that every server on it sees them."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        key = _key(config["configurable"]["thread_id"])
        note = (await self._store.recall([key])).get(key)
        return CheckpointTuple(config, *json.loads(note)) if note else None

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        note = json.dumps([checkpoint, metadata])
        await self._store.remember({_key(config["configurable"]["thread_id"]): note}, THREADS)
        return config

    async def adelete_thread(self, thread_id: str) -> None:
        await self._store.remember({_key(thread_id): ""}, THREADS)


def _key(thread_id: str) -> str:
    return f"thread {digest_of(thread_id)}"
