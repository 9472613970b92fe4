"""Threads: the last answer of a conversation, kept in a LangGraph checkpoint for the question that follows it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypedDict, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint

from tallyhop.core.answer import Answer, Notice
from tallyhop.core.errors import InputError, StoreError
from tallyhop.graphs.ask import run_graph
from tallyhop.planning.turn import Turn
from tallyhop.run import Run

FORMAT = 2  # of `Kept`; a release that raises it must still read the earlier ones
LONGEST_THREAD = 200  # characters
_CHANNEL = "kept"
_CHANGED = "The files behind the earlier answer have changed, so this question was answered without it."


class Kept(TypedDict):
    """Plain JSON, so that any checkpointer can keep it."""

    format: int
    turn: Turn
    sources: dict[str, str]
    """The digest of each source that the turn rests on. It is followed up only while they all stand."""


async def follow_up(
    run: Run, question: str, kept: Kept | None, callbacks: Sequence[BaseCallbackHandler]
) -> tuple[Answer, Kept | None]:
    """The answer, and what to keep for the next question."""
    if kept and kept.get("format", FORMAT) > FORMAT:
        raise InputError("This thread was kept by a newer Tallyhop. Upgrade, or start another thread.")
    if kept and kept.get("format", 1) == 1:
        kept = _from_format_1(kept)
    digests = {source.id: source.digest for source in await run.corpus.view.sources()}
    if kept and not kept["sources"].items() <= digests.items():
        run.warn(_CHANGED, "thread_changed")
        kept = None
    answer, turn = await run_graph(run, question, callbacks, kept["turn"] if kept else None)
    if turn is None:
        return answer, kept
    shown = {each.source for each in answer.citations} | {each.source for each in answer.evidence}
    used = {run.records[id_].source_id for id_ in turn["record_ids"] if id_ in run.records}
    if kept and (turn["among"] or turn["question"] != question):  # it builds on the turn before
        used |= kept["sources"].keys()
    sources = {
        id_: digest for id_, digest in digests.items() if id_ in used or run.corpus.catalog.path_of(id_) in shown
    }
    return answer, Kept(format=FORMAT, turn=turn, sources=sources)


def _from_format_1(kept: Kept) -> Kept:
    """It kept the wording of `understood_as`, where format 2 has `is_search`."""
    turn: dict[str, Any] = dict(kept["turn"])
    turn["is_search"] = turn.pop("understood_as", "").startswith("find:")
    return Kept(format=FORMAT, turn=cast("Turn", turn), sources=kept["sources"])


def check_checkpointer(given: object) -> None:
    if not isinstance(given, BaseCheckpointSaver):
        raise InputError(
            f"A {type(given).__name__} is not a LangGraph checkpointer. "
            "If it came from from_conn_string(), enter it first, in a `with` statement."
        )


class Thread:
    """`space` keeps apart the threads of one name in different scopes."""

    def __init__(self, saver: BaseCheckpointSaver[Any], space: str, name: str) -> None:
        if not isinstance(name, str) or not 0 < len(name) <= LONGEST_THREAD or not name.isprintable():
            raise InputError(f"A thread's name must be printable text of 1 to {LONGEST_THREAD} characters.")
        self._saver, self._id = saver, f"tallyhop:{space}:{name}"
        self._config: RunnableConfig = {"configurable": {"thread_id": self._id, "checkpoint_ns": ""}}

    async def ask(self, answer_after: Callable[[Kept | None], Awaitable[tuple[Answer, Kept | None]]]) -> Answer:
        last: CheckpointTuple | None = await self._call("get_tuple", self._config)
        before = last.checkpoint["channel_values"].get(_CHANNEL) if last else None
        answer, kept = await answer_after(before)
        try:
            if before and answer.notice("thread_changed"):  # a checkpointer's history may repeat a removed file
                await self.end()
                last = None
            if kept and (kept != before or not last):
                await self._keep(kept, last)
        except StoreError as error:
            answer.warnings.append(f"This answer was not kept, so it cannot be followed up. {error}")
            answer.notices.append(Notice(code="warning", text=answer.warnings[-1]))
        return answer

    async def end(self) -> None:
        await self._call("delete_thread", self._id)

    async def _keep(self, kept: Kept, last: CheckpointTuple | None) -> None:
        version = self._saver.get_next_version(last.checkpoint["channel_versions"][_CHANNEL] if last else None, None)
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"], checkpoint["channel_versions"] = {_CHANNEL: kept}, {_CHANNEL: version}
        metadata = {"source": "update", "step": last.metadata.get("step", 0) + 1 if last else 0, "parents": {}}
        await self._call("put", last.config if last else self._config, checkpoint, metadata, {_CHANNEL: version})

    async def _call(self, method: str, *arguments: object) -> Any:
        """Some checkpointers, such as SqliteSaver and PostgresSaver, have only the sync methods."""
        try:
            return await getattr(self._saver, f"a{method}")(*arguments)
        except NotImplementedError:
            return await asyncio.to_thread(getattr(self._saver, method), *arguments)
