"""The batch graph: take some questions, answer them in parallel, and take more until none is left."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

_MOST_STEPS = 10**9  # else a host's limit, meant for its own graph, holds here
_WAVE = 256  # questions that are tasks at one time, so that a batch of any size takes little memory


@dataclass(frozen=True, slots=True)
class Work:
    """What the nodes do. It saves each answer itself, so the graph needs no checkpoints."""

    recall: Callable[[], Awaitable[list[str]]]
    """The questions that have no saved answer, or a stale one."""
    answer: Callable[[str], Awaitable[None]]
    is_stopped: Callable[[], bool]


class BatchState(TypedDict, total=False):
    waiting: list[str]
    wave: list[str]


class QuestionTask(TypedDict):
    question: str


async def _recall(state: BatchState, runtime: Runtime[Work]) -> BatchState:
    return {"waiting": await runtime.context.recall()}


async def _take(state: BatchState, runtime: Runtime[Work]) -> BatchState:
    size = 0 if runtime.context.is_stopped() else _WAVE
    return {"wave": state["waiting"][:size], "waiting": state["waiting"][size:]}


async def _answer(state: QuestionTask, runtime: Runtime[Work]) -> BatchState:
    await runtime.context.answer(state["question"])
    return {}


def _send_wave(state: BatchState) -> list[Send] | str:
    return [Send("answer", QuestionTask(question=question)) for question in state["wave"]] or END


@cache
def batch_graph() -> CompiledStateGraph[Any, Work, Any, Any]:
    graph = StateGraph(BatchState, context_schema=Work)
    graph.add_node("recall", _recall)
    graph.add_node("take", _take)
    graph.add_node("answer", _answer, input_schema=QuestionTask)
    for first, second in ((START, "recall"), ("recall", "take"), ("answer", "take")):
        graph.add_edge(first, second)
    graph.add_conditional_edges("take", _send_wave, ["answer", END])
    return graph.compile(name="batch", checkpointer=False)


async def run_batch_graph(work: Work, parallel: int) -> None:
    """A tracing switch in the environment is not consent to send questions anywhere."""
    from langsmith import tracing_context

    with tracing_context(enabled=False):
        await batch_graph().ainvoke(
            {"waiting": []}, {"max_concurrency": parallel, "recursion_limit": _MOST_STEPS}, context=work
        )
