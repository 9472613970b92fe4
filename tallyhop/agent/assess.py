"""Name what is missing, and try something different. When nothing new can be tried, stop."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tallyhop.answering.deriving import Queried
from tallyhop.core.results import Result
from tallyhop.core.text import phrase_key
from tallyhop.finding.find import question_of
from tallyhop.finding.steps import Compare, Find
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.facts import want_of
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.reading import wording
from tallyhop.run import Run

MOST_RETRIES = 3
_RETRIED = 0.4  # a retry sets the structure of the question aside, so it must do clearly better


def answer_step(results: Mapping[int, Result], attempts: list[int]) -> int:
    """The attempt to report: the likeliest of those that found anything."""
    found = [n for n in attempts if not results[n].failure and (results[n].rows or results[n].value is not None)]
    return max(found, key=lambda n: _promise(results[n], n == attempts[0]), default=attempts[0])


def _promise(result: Result, is_first: bool) -> tuple[bool, float]:
    chance = result.chains[0].chance if result.chains else float(not result.doubts)
    return result.value is not None, chance * (1 if is_first else _RETRIED)


async def another_attempt(
    run: Run, question: str, plan: p.Plan, results: Mapping[int, Result], attempts: list[int]
) -> Find | None:
    """The search to try next, if the question is still open."""
    best = results[answer_step(results, attempts)]
    first = plan.steps[attempts[0]]
    if (
        run.settings.strategy != "agentic"
        or run.budget.is_spent()
        or len(attempts) > MOST_RETRIES + len(run.retrievers)
    ):
        return None
    if isinstance(first, Compare) and best.value is None:
        first = Find(question, want=want_of(question))
    if not isinstance(first, Find):
        return _look_in_text(run, question, plan, results) if len(attempts) == 1 else None
    if best.coverage:
        return None
    is_weak_chain = bool(best.doubts and first.after) and len(attempts) == 1
    if (best.rows and best.value is not None and not is_weak_chain) or (not best.failure and first.want != "fact"):
        return None
    if best.cause == "never_mentioned" and not run.retrievers:
        return None
    searched = [(n, step) for n, step in enumerate(plan.steps) if isinstance(step, Find)]
    seen = [{hit.passage.id for hit in results[n].evidence} for n, _ in searched]
    if len(attempts) > 2 and seen[-1] <= set().union(*seen[:-1]):
        return None
    tried = {_signature(replace(step, question=question_of(step, results))) for _, step in searched}
    for reason, step in _alternatives(run, question, first):
        if step.tool != first.tool and not step.retriever and not await run.corpus.searcher.has_vectors():
            continue  # every tool is then keywords
        if _signature(step) not in tried:
            run.report("assess", result=f"no answer yet; {reason}")
            return step
    return None


def _signature(step: Find) -> tuple[object, ...]:
    return phrase_key(step.question), step.tool, step.within, step.widen, step.retriever


def _alternatives(run: Run, question: str, first: Find) -> Iterator[tuple[str, Find]]:
    whole = replace(first, question=question, after=())
    if first.within is None and not first.clauses:
        asked = wording.keys_in(question)
        for name, _ in sorted(run.retrievers.items(), key=lambda r: -len(asked & wording.keys_in(r[1].description))):
            yield f"asking {name}", replace(whole, retriever=name)
        yield "following links", replace(whole, tool="hybrid", widen=True, beside=first.after)
        if not first.after:  # one passage cannot answer a question that has another inside it
            yield "searching by another tool", replace(whole, tool="vector" if first.tool == "keyword" else "keyword")


def _look_in_text(run: Run, question: str, plan: p.Plan, results: Mapping[int, Result]) -> Find | None:
    """A named record that lacks a field may give the value in its text. A list that is missing is just empty."""
    last = plan.steps[-1]
    source = plan.steps[last.of] if isinstance(last, p.Compute) and last.op == "value" else None
    if not isinstance(source, p.Extract) or source.attribute.key is None or results[len(plan.steps) - 1].rows:
        return None
    result = results[len(plan.steps) - 1]
    info = run.corpus.derive(Vocabulary).index(plan.kind_of(source.of) or "").kind.fields[source.attribute.key]
    if (
        not (isinstance(result, Queried) and result.lacking == 1)
        or info.refers_to
        or " > " in info.key
        or not wording.keys_in(info.name) & wording.keys_in(question)
    ):
        return None
    run.report("assess", result=f"no {info.label} field; looking in the text")
    return Find(question, within=source.of)
