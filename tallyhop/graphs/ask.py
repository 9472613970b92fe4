"""The graph of the built-in planner, and the choice between it and a chat model's loop."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, TypedDict

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from tallyhop.agent import steps, synthesis
from tallyhop.agent.assess import another_attempt, answer_step
from tallyhop.agent.write import compose
from tallyhop.core.answer import Answer
from tallyhop.core.results import Result
from tallyhop.finding.steps import Find
from tallyhop.planning import choice
from tallyhop.planning.check import check
from tallyhop.planning.grammar.ground import Grounded, ground
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.planning.plan import Plan
from tallyhop.planning.turn import Turn
from tallyhop.run import Run


class AskState(TypedDict, total=False):
    question: str
    earlier: Turn | None
    """The turn before, in a thread."""
    grounded: Grounded
    plan: Plan
    results: Annotated[dict[int, Result], operator.or_]
    attempts: list[int]
    """The last step of each attempt at the question."""
    draft: str
    answer: Answer
    turn: Turn | None


class StepTask(TypedDict):
    number: int
    plan: Plan
    results: dict[int, Result]


async def _ground(state: AskState, runtime: Runtime[Run]) -> AskState:
    run = runtime.context
    return {"grounded": await ground(state["question"], run.corpus)}


async def _plan(state: AskState, runtime: Runtime[Run]) -> AskState:
    grounded, plan = await choice.make_plan(runtime.context, state["grounded"], state["earlier"])
    return {"grounded": grounded, "plan": plan}


async def _check(state: AskState, runtime: Runtime[Run]) -> AskState:
    run, plan = runtime.context, state["plan"]
    problems = check(plan, state["grounded"].words.text, run.corpus.derive(Vocabulary))
    if not problems:
        return {"attempts": [len(plan.steps) - 1]}
    run.report("check", result=" ".join(problems))
    return {"attempts": [], "plan": Plan(refusal=("unclear", " ".join(problems)))}


async def _step(state: StepTask, runtime: Runtime[Run]) -> AskState:
    run, number = runtime.context, state["number"]
    if run.settings.strategy == "token" and isinstance(step := state["plan"].steps[number], Find):
        from tallyhop.agent.mixing import mixed

        return {"results": {number: await mixed(run, state["plan"].question, step.want)}}
    return {"results": {number: await steps.run_step(run, state["plan"], number, state["results"])}}


async def _assess(state: AskState, runtime: Runtime[Run]) -> AskState:
    plan, results, attempts = state["plan"], state["results"], state["attempts"]
    if steps.ready(plan, results):
        return {}
    step = await another_attempt(runtime.context, state["grounded"].words.text, plan, results, attempts)
    return {"plan": replace(plan, steps=[*plan.steps, step]), "attempts": [*attempts, len(plan.steps)]} if step else {}


async def _write(state: AskState, runtime: Runtime[Run]) -> AskState:
    if state["plan"].refusal or runtime.context.settings.strategy == "token":
        return {"draft": ""}
    number = answer_step(state["results"], state["attempts"])
    return {
        "draft": await synthesis.draft(
            runtime.context, state["grounded"], state["plan"], number, state["results"][number]
        )
    }


async def _verify(state: AskState, runtime: Runtime[Run]) -> AskState:
    run, plan, results = runtime.context, state["plan"], dict(state["results"])
    number = len(plan.steps) - 1 if plan.refusal else answer_step(results, state["attempts"])
    if state["draft"]:
        results[number] = await synthesis.verified(run, state["question"], state["draft"], results[number])
    answer, turn = await compose(run, state["question"], plan, number, results)
    return {"answer": answer, "turn": turn}


def _next_steps(state: AskState) -> list[Send] | Literal["write"]:
    plan, results = state["plan"], state["results"]
    waiting = [] if plan.refusal else steps.ready(plan, results)
    return [Send("step", StepTask(number=n, plan=plan, results=results)) for n in waiting] or "write"


@cache
def ask_graph() -> CompiledStateGraph[Any, Run, Any, Any]:
    graph = StateGraph(AskState, context_schema=Run)
    graph.add_node("ground", _ground)
    graph.add_node("plan", _plan)
    graph.add_node("check", _check)
    graph.add_node("step", _step, input_schema=StepTask)
    graph.add_node("assess", _assess)
    graph.add_node("write", _write)
    graph.add_node("verify", _verify)
    for first, second in (
        (START, "ground"),
        ("ground", "plan"),
        ("plan", "check"),
        ("step", "assess"),
        ("write", "verify"),
        ("verify", END),
    ):
        graph.add_edge(first, second)
    graph.add_conditional_edges("check", _next_steps, ["step", "write"])
    graph.add_conditional_edges("assess", _next_steps, ["step", "write"])
    return graph.compile(name="ask", checkpointer=False)


async def run_graph(
    run: Run, question: str, callbacks: Sequence[BaseCallbackHandler], earlier: Turn | None = None
) -> tuple[Answer, Turn | None]:
    """Answer one question. The callbacks of a calling LangChain run are inherited, and these are added."""
    from langsmith import tracing_context

    config: RunnableConfig = {
        "max_concurrency": run.settings.concurrency,
        "callbacks": list(callbacks),
        "recursion_limit": 4 * run.settings.max_steps + 100,  # else a host's limit, meant for its own graph, holds here
        "tags": [TAG_NOSTREAM],  # plans and readings are not messages for a host's chat
    }
    # A tracing switch in the environment is not consent to send documents anywhere. Handing us the tracer is.
    is_wanted = any(type(handler).__name__ == "LangChainTracer" for handler in callbacks)
    with tracing_context(enabled=is_wanted):
        state: dict[str, Any] = {}
        asked = {"question": question, "earlier": earlier}
        if (
            run.caller
            and run.caller.calls_tools
            and run.settings.strategy == "agentic"
            and not choice.looks_like_sql(question)
            and not await choice.is_a_figure(run.corpus, question, earlier)
        ):
            from tallyhop.graphs.loop import loop_graph

            state = await loop_graph().ainvoke({**asked, "outcomes": {}}, config, context=run)
            if "answer" not in state and run.caller.calls_tools:
                run.warn(f"{state['stopped']} So the built-in planner planned.")
        if "answer" not in state:
            state = await ask_graph().ainvoke({**asked, "results": {}}, config, context=run)
    return state["answer"], state["turn"]


def diagram(graph: CompiledStateGraph[Any, Run, Any, Any] | None = None) -> str:
    """A compiled graph in Mermaid. A dotted edge is a choice."""
    edges = sorted((graph or ask_graph()).get_graph().edges, key=lambda edge: (edge.source, edge.target))
    return "\n".join(["graph LR", *(f"  {e.source} {'-.->' if e.conditional else '-->'} {e.target}" for e in edges)])
