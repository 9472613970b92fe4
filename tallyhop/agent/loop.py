"""One turn of a chat model that calls tools, and what becomes of its calls."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from langchain_core.utils.function_calling import convert_to_openai_tool

from tallyhop.agent.calls import ANSWER, Findings, Outcome, tools_for
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens, truncate
from tallyhop.models.requests import Exchange, Reply, ToolCall
from tallyhop.planning.turn import Turn
from tallyhop.run import Run
from tallyhop.tools.briefing import briefing, named_in, quoted

MOST_CALLS = 12  # in one turn
_REPLY_TOKENS = 1200
_BRIEFING_TOKENS = 6000
_FORM = "End by calling `answer`, alone."


@dataclass(frozen=True, slots=True)
class Round:
    exchange: Exchange
    shortened: tuple[str, ...]
    is_idle: bool
    """It brought nothing new."""


async def opening(run: Run, question: str, earlier: Turn | None) -> dict[str, str]:
    """The prompt's variables."""
    context = [await named_in(run.corpus, question)]
    if earlier:
        context.append(f"The user's question before was {quoted(earlier['question'], 600)}.")
        context.append(f"It was answered {quoted(earlier.get('text') or earlier['value'], 800)}.")
        context += [f"Its query: {clip(sql, 3000)}"] if (sql := earlier.get("sql")) else []
    return {
        "catalog": await briefing(run.corpus, question, min(_BRIEFING_TOKENS, run.budget.context_tokens // 4)),
        "today": (run.settings.today or date.today()).isoformat(),
        "context": "\n".join(filter(None, context)),
        "instructions": run.settings.instructions,
        "question": question,
    }


async def next_reply(run: Run, given: Mapping[str, str], turns: Sequence[Round]) -> Reply:
    """When the context is full, the oldest results shrink to a line, and then the oldest turns go."""
    assert run.caller
    tools = []
    for name, (sort, use) in tools_for(run).items():
        tools.append(convert_to_openai_tool(sort))
        tools[-1]["function"] |= {"name": name, "description": use}

    def fit(room: int) -> tuple[Mapping[str, str], Sequence[Exchange]]:
        room -= count_tokens("".join(text for name, text in given.items() if name != "catalog"))
        values = {**given, "catalog": truncate(given["catalog"], room // 2)}
        room -= count_tokens(values["catalog"])
        exchanges = [turn.exchange for turn in turns]
        for n, turn in enumerate(turns[:-1]):
            if sum(map(_size, exchanges)) > room:
                exchanges[n] = replace(turn.exchange, results=turn.shortened)
        while len(exchanges) > 1 and sum(map(_size, exchanges)) > room:
            exchanges.pop(0)
        if exchanges and _size(last := exchanges[-1]) > room:
            each = (room - _size(replace(last, results=()))) // len(last.results) - 20
            exchanges[-1] = replace(last, results=tuple(f"{truncate(text, each)} (cut short)" for text in last.results))
        return values, exchanges

    reply = await run.caller.converse("agent", fit, min(_REPLY_TOKENS, run.budget.context_tokens // 5), tools, _FORM)
    run.report("plan", "model", result=", ".join(clip(call.name, 40) for call in reply.calls[:MOST_CALLS]) or "a reply")
    return reply


def _size(exchange: Exchange) -> int:
    calls = json.dumps([call.arguments for call in exchange.reply.calls], ensure_ascii=False)
    return count_tokens("".join([exchange.reply.text, calls, *exchange.results])) + 20 * len(exchange.reply.calls)


def signature(call: ToolCall) -> str:
    return " ".join(f"{call.name} {json.dumps(call.arguments, sort_keys=True, default=str)}".split())


def new_calls(reply: Reply, outcomes: Mapping[str, Outcome]) -> list[ToolCall]:
    """A call that was made before is not run again."""
    calls = {signature(call): call for call in reply.calls[:MOST_CALLS] if call.name != ANSWER}
    return [call for key, call in calls.items() if key not in outcomes]


def turn_of(
    run: Run,
    reply: Reply,
    outcomes: Mapping[str, Outcome],
    turns: Sequence[Round],
    findings: Findings,
    objection: str,
) -> Round:
    """`objection` is why its answer, if it gave one, was not taken. `findings` gains what it is shown."""
    seen = {
        signature(call): text
        for turn in turns
        for call, text in zip(turn.exchange.reply.calls, turn.exchange.results, strict=True)
    }
    shown, is_idle = [], True
    for call in reply.calls:
        if call.name == ANSWER:
            shown.append((f"Error: {objection}",) * 2)
        elif (key := signature(call)) not in outcomes:
            shown.append((f"Error: only {MOST_CALLS} calls run in one turn.",) * 2)
        elif key in seen:
            shown.append((f"You made this call before. {seen[key]}", "You made this call before."))
        else:
            shown.append(findings.add(run, outcomes[key]))
            seen[key], is_idle = shown[-1][0], False
    return Round(Exchange(reply, tuple(text for text, _ in shown)), tuple(line for _, line in shown), is_idle)
