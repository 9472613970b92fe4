"""From a grounded question to a plan: what is asked for, of which records, under which conditions."""

import re
from dataclasses import replace

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.facts import plan_search
from tallyhop.agent.grammar.frame import Frame
from tallyhop.agent.grammar.frames import plan_records
from tallyhop.agent.grammar.ground import Grounded, ground
from tallyhop.agent.grammar.subjects import find_subject
from tallyhop.agent.plan import Find, Join, Plan
from tallyhop.agent.run import Run

_SECOND_QUESTION = re.compile(r",? and (?=(?:who|what|when|where|how|which)\b)|, and (?=the \w+\??$)", re.IGNORECASE)


async def plan_by_grammar(run: Run, grounded: Grounded) -> Plan:
    plan = Plan(notes=list(grounded.notes), accounted=True)
    if run.settings.strategy != "agentic":
        plan_search(grounded, plan, split=False)
        plan.steps = [replace(s, widen=run.settings.strategy == "graph") for s in plan.steps if isinstance(s, Find)]
        if grounded.words.find(f"{en.COUNT}|{en.LIST}|{'|'.join(en.AGGREGATES.values())}"):
            plan.doubts.append("This strategy reads a few passages and counts nothing. Use the default to count.")
        return plan
    parts = _SECOND_QUESTION.split(grounded.words.text)
    if len(parts) == 1 or not all(len(part.split()) > 1 for part in parts) or not _stand_alone(parts):
        await _plan_one(run, grounded, plan)
        return plan
    joined = []
    for part in parts:
        if part.lower().startswith("the "):  # "..., and the total?" asks it of the same value
            part = f"What is {part.rstrip('?')} {' '.join(re.findall(r'the (.+?) of', parts[0])[:1])}"
        own = await ground(part.rstrip("?") + "?", run.vocabulary, run.view, run.searcher)
        label = own.words.say(own.words.content() or range(len(own.words)))
        await _plan_one(run, own, plan)
        joined.append((label if "total" not in part else f"total {label}", len(plan.steps) - 1))
    if not plan.refusal:
        plan.add(Join(tuple(joined)))
    return plan


def _stand_alone(parts: list[str]) -> bool:
    """A second question that leans on the first with a pronoun cannot be planned apart from it."""
    return not any(re.search(r"\b(?:it|its|they|them|their|those|he|she|his|her)\b", part) for part in parts[1:])


async def _plan_one(run: Run, grounded: Grounded, plan: Plan) -> None:
    before = replace(plan, steps=list(plan.steps), doubts=list(plan.doubts), notes=list(plan.notes))
    subject = await find_subject(run, grounded)
    if subject is None or not await plan_records(Frame(run, grounded, subject, plan)):
        plan.steps, plan.doubts, plan.notes = before.steps, before.doubts, before.notes
        plan_search(grounded, plan)
        grounded.words.use(range(len(grounded.words)), used=False)
        if grounded.words.find(f"{en.AGGREGATES['mean']}|{en.SHARE}|{en.FREQUENT}") and isinstance(
            plan.steps[-1], Find
        ):
            plan.doubts.append(
                "No set of records fits the question, so nothing was counted: this is what a passage says."
            )
