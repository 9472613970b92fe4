"""Choose the tools for a sub-question, and rank the passages that they find."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tallyhop.agent.finding.provenance import Provenance, provenance_in
from tallyhop.agent.plan import Find
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.store.protocol import Mode
from tallyhop.tools import links

_CANDIDATES = 12
_OF_A_CLAUSE = 30
MODES = ("hybrid",)
W_WHOLE = 1
K = 2
_OF_NAMED = 6
NAMED = 4.0  # log-odds that a passage gains by belonging to a record that the question names


@dataclass(slots=True)
class Gathered:
    tool: str
    hits: list[Hit]
    named: set[str] = field(default_factory=set)
    """The records that the question names."""
    by_clause: list[tuple[str, list[Passage]]] = field(default_factory=list)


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
    """Records are ranked by their places for each clause, so that one well-covered clause cannot crowd out the others.

    The cross-encoder is left out: it knows short questions, and clauses are neither.
    """
    clauses = [Provenance(whole.rest, whole.sources), *(provenance_in(text, run.catalog) for text in step.clauses)]
    searches = [(own, mode) for own in clauses for mode in MODES]
    found = await asyncio.gather(*(_search(run, mode, own, whole, where, _OF_A_CLAUSE) for own, mode in searches))
    records, passages = Counter[str](), Counter[Passage]()
    for n, (_, ranked) in enumerate(found):
        weight = W_WHOLE if n < len(MODES) else 1
        for rank, id_ in enumerate(dict.fromkeys(passage.record_id for passage in ranked)):
            records[id_] += weight / (K + rank)
        for rank, passage in enumerate(ranked):
            passages[passage] += weight / (K + rank)
    best: dict[str, Passage] = {}
    for passage, _ in passages.most_common():
        best.setdefault(passage.record_id, passage)
    hits = [Hit(best[id_], score) for id_, score in records.most_common()]
    by_clause = [(own.rest, ranked) for own, (_, ranked) in zip(clauses, found[:: len(MODES)], strict=True)]
    return Gathered(found[0][0], hits, by_clause=by_clause[1:])
