"""Choose the tools for a sub-question, and rank the passages that they find."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from tallyhop.agent.finding.provenance import Provenance, provenance_in
from tallyhop.agent.plan import Find
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.store.protocol import Mode
from tallyhop.tools import links

_CANDIDATES = 12
_OF_A_CLAUSE = 8
_OF_NAMED = 6
NAMED = 4.0  # log-odds that a passage gains by belonging to a record that the question names


@dataclass(slots=True)
class Gathered:
    tool: str
    hits: list[Hit]
    named: set[str] = field(default_factory=set)
    """The records that the question names."""
    by_clause: list[tuple[str, list[Hit]]] = field(default_factory=list)


async def gather(run: Run, step: Find, question: str, where: f.Filter, given: Sequence[Passage]) -> Gathered:
    """`given` are passages to rank beside those that are found."""
    if step.retriever:
        found = await run.retrievers[step.retriever].search(question)
        return Gathered(step.retriever, await run.searcher.rerank(question, [hit.passage for hit in found]))
    if run.settings.strategy == "standard":
        tool, hits = await run.searcher.search(question, step.tool, _CANDIDATES, where)
        return Gathered(tool, await run.searcher.rerank(question, [hit.passage for hit in hits]))
    origin = provenance_in(question, run.catalog)
    if step.clauses and (origin.sources or len(step.clauses) > 2):
        return await _by_clause(run, step, origin, where)
    tool, passages = await _search(run, step.tool, origin, origin, where, _CANDIDATES)
    named = set(await links.records_named(run.view, origin.rest, where))
    passages += await links.passages_of(run.searcher, run.view, named, question, _OF_NAMED)
    ranked = await run.searcher.rerank(origin.rest, [*passages, *given])
    raised = (Hit(hit.passage, hit.score + NAMED * (hit.passage.record_id in named)) for hit in ranked)
    return Gathered(tool, sorted(raised, key=lambda hit: -hit.score), named)


async def _search(
    run: Run, mode: Mode, own: Provenance, whole: Provenance, where: f.Filter, k: int
) -> tuple[str, list[Passage]]:
    """A source is a filter that must hold. A date may be part of what is said, so it gives way."""
    sources = own.sources or whole.sources
    narrowed = f.all_of(where, f.any_of(*sources)) if sources else where
    if own.dates:
        tool, hits = await run.searcher.search(own.rest, mode, k, f.all_of(narrowed, f.any_of(*own.dates)))
        if hits:
            return f"metadata and {tool}", [hit.passage for hit in hits]
    tool, hits = await run.searcher.search(own.rest, mode, k, narrowed)
    return "metadata and " * bool(sources) + tool, [hit.passage for hit in hits]


async def _by_clause(run: Run, step: Find, whole: Provenance, where: f.Filter) -> Gathered:
    """Each clause gets its turn in the ranking, so that one well-covered clause cannot crowd out the others."""

    async def search(own: Provenance) -> tuple[str, list[Hit]]:
        tool, passages = await _search(run, "hybrid", own, whole, where, _OF_A_CLAUSE)
        return tool, await run.searcher.rerank(own.rest, passages)

    clauses = [provenance_in(clause, run.catalog) for clause in step.clauses]
    overall = Provenance(whole.rest, whole.sources)
    (tool, for_all), *found = await asyncio.gather(*map(search, [overall, *clauses]))
    rankings = [_one_a_record(hits) for hits in (for_all, *(hits for _, hits in found))]
    turns = [hit for turn in zip_longest(*rankings) for hit in turn if hit]
    by_clause = [(own.rest, hits) for own, (_, hits) in zip(clauses, found, strict=True)]
    return Gathered(tool, _one_a_record(turns), by_clause=[(whole.rest, for_all), *by_clause])


def _one_a_record(hits: Sequence[Hit]) -> list[Hit]:
    """Each record's first passage, and then the others."""
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.passage.record_id, hit)
    return [*first.values(), *(hit for hit in hits if first[hit.passage.record_id] is not hit)]
