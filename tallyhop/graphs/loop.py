"""The graph in which a chat model works: it calls tools, sees what they gave, and goes on until it can answer."""

import operator
from functools import cache
from typing import Annotated, Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from tallyhop.agent import concluding, loop
from tallyhop.agent.calls import Findings, Outcome, run_call
from tallyhop.core.answer import Answer
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import NoReply
from tallyhop.models.requests import Reply, ToolCall
from tallyhop.planning.turn import Turn
from tallyhop.run import Run

_MOST_IDLE = 2  # turns that bring nothing new, such as a repeated call or a refused answer


class LoopState(TypedDict, total=False):
    question: str
    earlier: Turn | None
    opening: dict[str, str]
    reply: Reply
    outcomes: Annotated[dict[str, Outcome], operator.or_]
    turns: list[loop.Round]
    findings: Findings
    concluded: concluding.Checked
    stopped: str
    """Why the model did not conclude."""
    answer: Answer
    turn: Turn | None


class CallTask(TypedDict):
    call: ToolCall


async def _ground(state: LoopState, runtime: Runtime[Run]) -> LoopState:
    opening = await loop.opening(runtime.context, state["question"], state["earlier"])
    return {"opening": opening, "turns": [], "findings": Findings()}


async def _plan(state: LoopState, runtime: Runtime[Run]) -> LoopState:
    try:
        return {"reply": await loop.next_reply(runtime.context, state["opening"], state["turns"])}
    except BudgetSpent as error:
        return {"stopped": str(error)}
    except NoReply as error:
        return {"stopped": f"The model did not go on: {error}."}


async def _call(state: CallTask, runtime: Runtime[Run]) -> LoopState:
    return {"outcomes": {loop.signature(state["call"]): await run_call(runtime.context, state["call"])}}


async def _assess(state: LoopState, runtime: Runtime[Run]) -> LoopState:
    reply, turns, findings = state["reply"], state["turns"], state["findings"]
    concluded, objection = concluding.conclusion_in(reply, findings, state["question"])
    if not reply.calls and not turns:
        return {"stopped": "The model called no tool."}
    is_last = sum(turn.is_idle for turn in turns) + 1 >= _MOST_IDLE
    if concluded and (is_last or not objection):
        return {"concluded": concluded}
    turn = loop.turn_of(runtime.context, reply, state["outcomes"], turns, findings, objection)
    if turn.is_idle:
        runtime.context.report("assess", result=objection if concluded else "nothing new")
    return {
        "turns": [*turns, turn],
        **({"stopped": "The model kept repeating itself."} if turn.is_idle and is_last else {}),
    }


async def _write(state: LoopState, runtime: Runtime[Run]) -> LoopState:
    """With nothing found, it gives no answer, and the built-in planner takes over."""
    findings, question = state["findings"], state["question"]
    concluded = state.get("concluded") or concluding.cut_short(findings, question)
    if "concluded" not in state and not concluded.handles:
        return {}
    answer, turn = await concluding.compose(runtime.context, question, concluded, findings, state.get("stopped", ""))
    return {"answer": answer, "turn": turn}


def _after_plan(state: LoopState) -> list[Send] | Literal["assess", "write"]:
    if "stopped" in state:
        return "write"
    return [Send("call", CallTask(call=call)) for call in loop.new_calls(state["reply"], state["outcomes"])] or "assess"


def _after_assess(state: LoopState) -> Literal["plan", "write"]:
    return "write" if "concluded" in state or "stopped" in state else "plan"


@cache
def loop_graph() -> CompiledStateGraph[Any, Run, Any, Any]:
    graph = StateGraph(LoopState, context_schema=Run)
    graph.add_node("ground", _ground)
    graph.add_node("plan", _plan)
    graph.add_node("call", _call, input_schema=CallTask)
    graph.add_node("assess", _assess)
    graph.add_node("write", _write)
    for first, second in ((START, "ground"), ("ground", "plan"), ("call", "assess"), ("write", END)):
        graph.add_edge(first, second)
    graph.add_conditional_edges("plan", _after_plan, ["call", "assess", "write"])
    graph.add_conditional_edges("assess", _after_assess, ["plan", "write"])
    return graph.compile(name="ask", checkpointer=False)
