"""Choose the tools for a sub-question, and rank the passages that they find."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.core.text import words
from tallyhop.finding.provenance import Provenance, provenance_in
from tallyhop.finding.steps import Find
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Sentence, sentences_in
from tallyhop.run import Run
from tallyhop.search import links
from tallyhop.search.corpus import Corpus
from tallyhop.search.searcher import Searcher
from tallyhop.store.protocol import Mode

_CANDIDATES = 12
_OF_A_CLAUSE, _SENTENCES_WEIGHED = 30, 24
_SHARED_WORDS, _ODDS = 0.5, 0.04  # what all of a clause's words, and one log-odd of relevance, add to a cosine
_OF_NAMED = 6
NAMED = 4.0  # log-odds that a passage gains by belonging to a record that the question names


@dataclass(frozen=True, slots=True)
class Echo:
    """A sentence that says what a clause of the question does."""

    clause: str
    passage: Passage
    sentence: Sentence
    score: float


@dataclass(slots=True)
class Gathered:
    tool: str
    hits: list[Hit]
    named: set[str] = field(default_factory=set)
    """The records that the question names."""
    by_clause: list[list[Echo]] = field(default_factory=list)


async def gather(run: Run, step: Find, question: str, where: f.Filter, given: Sequence[Passage]) -> Gathered:
    """`given` are passages to rank beside those that are found."""
    if step.retriever:
        found = await run.retrievers[step.retriever].search(question)
        return Gathered(step.retriever, await run.corpus.searcher.rerank(question, [hit.passage for hit in found]))
    if run.settings.strategy in ("standard", "token"):
        tool, hits = await run.corpus.searcher.search(question, step.tool, _CANDIDATES, where)
        return Gathered(tool, await run.corpus.searcher.rerank(question, [hit.passage for hit in hits]))
    origin = provenance_in(question, run.corpus.catalog)
    named = set(await links.records_named(run.corpus.view, origin.rest, where))
    if step.clauses and (origin.sources or (len(step.clauses) > 2 and not named)):  # else links lead on from the name
        return await _by_clause(run.corpus, step, origin, where)
    mode: Mode = (
        "vector" if step.tool == "hybrid" and await _is_paraphrase(run.corpus.searcher, origin.rest) else step.tool
    )
    tools, passages = await _search(run.corpus.searcher, mode, origin, origin, where, _CANDIDATES)
    passages += await links.passages_of(run.corpus.searcher, run.corpus.view, named, question, _OF_NAMED)
    ranked = await run.corpus.searcher.rerank(origin.rest, [*passages, *given])
    raised = (Hit(hit.passage, hit.score + NAMED * (hit.passage.record_id in named)) for hit in ranked)
    return Gathered(tools, sorted(raised, key=lambda hit: -hit.score), named)


async def _is_paraphrase(searcher: Searcher, question: str) -> bool:
    """Where the documents have none of its content words, keywords would add only noise."""
    for word in words(question):
        if word not in en.LIGHT and await searcher.occurs(word):
            return False
    return True


async def _search(
    searcher: Searcher, mode: Mode, own: Provenance, whole: Provenance, where: f.Filter, k: int
) -> tuple[str, list[Passage]]:
    """A source is a filter that must hold. A date may be part of what is said, so it gives way."""
    sources = own.sources or whole.sources
    narrowed = f.all_of(where, f.any_of(*sources)) if sources else where
    if own.dates:
        tool, hits = await searcher.search(own.rest, mode, k, f.all_of(narrowed, f.any_of(*own.dates)))
        if hits:
            return f"metadata and {tool}", [hit.passage for hit in hits]
    tool, hits = await searcher.search(own.rest, mode, k, narrowed)
    return "metadata and " * bool(sources) + tool, [hit.passage for hit in hits]


async def _by_clause(corpus: Corpus, step: Find, whole: Provenance, where: f.Filter) -> Gathered:
    """Records are ranked by their places for each clause, so that one clause cannot crowd out the others."""
    overall = Provenance(whole.rest, whole.sources)
    _, for_all = await _search(corpus.searcher, "keyword", overall, whole, where, _OF_A_CLAUSE)
    clauses = (provenance_in(text, corpus.catalog) for text in step.clauses)
    found = await asyncio.gather(*(_echoes(corpus.searcher, own, whole, where) for own in clauses))
    by_clause = [echoes for _, echoes in found]
    records, best = dict[str, float](), dict[str, tuple[int, Passage]]()
    for ranked in [*([echo.passage for echo in echoes] for echoes in by_clause), for_all]:
        for rank, id_ in enumerate(dict.fromkeys(passage.record_id for passage in ranked), 1):
            records[id_] = records.get(id_, 0) + 1 / rank
        for rank, passage in enumerate(ranked):
            if rank < best.get(passage.record_id, (len(ranked), None))[0]:
                best[passage.record_id] = rank, passage
    hits = [Hit(best[id_][1], score) for id_, score in sorted(records.items(), key=lambda pair: -pair[1])]
    return Gathered(found[0][0], hits, by_clause=by_clause)


async def _echoes(searcher: Searcher, own: Provenance, whole: Provenance, where: f.Filter) -> tuple[str, list[Echo]]:
    """A clause restates a sentence, so passages are ranked by their sentence that is most like it."""
    tool, passages = await _search(searcher, "hybrid", own, whole, where, _OF_A_CLAUSE)
    keys = wording.topic_keys(Ask("text", own.rest))
    echoes = [
        Echo(own.rest, passage, sentence, wording.overlap(keys, sentence.text))
        for passage in passages
        for sentence in sentences_in([passage])
    ]
    ranks = {passage: rank for rank, passage in enumerate(passages)}
    echoes = sorted(echoes, key=lambda echo: ranks[echo.passage] / 100 - echo.score)[:_SENTENCES_WEIGHED]
    texts = [echo.sentence.text for echo in echoes]
    cosines, odds = await searcher.similarity(own.rest, texts), await searcher.relevance(own.rest, texts)
    scored = (
        replace(echo, score=cosine + _SHARED_WORDS * echo.score + _ODDS * relevance)
        for echo, cosine, relevance in zip(echoes, cosines, odds, strict=True)
    )
    return tool, sorted(scored, key=lambda echo: -echo.score)
