"""Run a `find` step. It builds on the best answer of each earlier hop, or on a rival if that leads nowhere."""

import math
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from tallyhop.catalog.joined import text_filter
from tallyhop.core import filters as f
from tallyhop.core.data import Hit
from tallyhop.core.quantities import find_quantities, plain_number
from tallyhop.core.results import Chain, Result, Row
from tallyhop.core.text import clip, identifiers
from tallyhop.core.tokens import count_tokens
from tallyhop.finding import follow, hop
from tallyhop.finding.absence import outside_its_sources, respelled
from tallyhop.finding.gather import Gathered, gather
from tallyhop.finding.numbered import by_number, which_number
from tallyhop.finding.sentences import NOT_SAID
from tallyhop.finding.steps import Find
from tallyhop.finding.support import agree
from tallyhop.finding.versions import has_editions, undated
from tallyhop.run import Run

_MOST_CHAINS = 3
_FAR_BEHIND = 0.05  # of the best start's chance; such a rival is no answer to the earlier hop
_FIRM = 0.95  # on the `train` splits, six in ten wrong answers that had no other doubt lay below this chance
_ONE_FACT = 10  # words; a longer question mostly leans on more than one
_MOST_EVIDENCE = 10
_FEW_PASSAGES = 16  # of named records; all of them are ranked, whatever a search finds


def question_of(step: Find, results: Mapping[int, Result]) -> str:
    return _filled(step, [str(results[number].value) for number in step.after])


def _filled(step: Find, answers: Sequence[str]) -> str:
    given = dict(zip(map(str, step.after), answers, strict=True))
    return re.sub(r"\{(\d+)\}", lambda mark: given.get(mark[1], mark[0]), step.question)


async def find(
    run: Run, step: Find, results: Mapping[int, Result], by_records: Callable[[str], Awaitable[Result | None]]
) -> Result:
    """`by_records` answers a hop from fields, or over a set of records, where the catalog allows that."""
    if step.within is not None and not results[step.within].rows:
        return Result(failure="No record fits the question.")
    tries: list[Result] = []
    for start in _starts(step, results):
        # A chain is no likelier than its start, so a weaker start is tried only if it can still win.
        if tries and (_chance(start) <= max(_chance(t.chains[:1]) * bool(t.chains) for t in tries) or run.caller):
            break
        question = _filled(step, [chain.text for chain in start])
        result = await by_records(question) if step.after or step.want == "name" else None
        result = result or await _hop(run, step, question, results)
        if (
            result.rows or result.coverage
        ) and not result.chains:  # a set or some sentences, which no rival start can be weighed against
            before = _extended(start, Chain("", (), 1))
            rows = [replace(row, places=before.places + row.places) for row in result.rows]
            return replace(result, rows=rows, doubts=[*before.doubts, *result.doubts])
        result.chains = [_extended(start, chain) for chain in result.chains]
        tries.append(result)
    best = max(tries, key=lambda result: _chance(result.chains[:1]) * bool(result.chains))
    if best.chains and not isinstance(best.value, bool):
        best.chains = sorted((chain for result in tries for chain in result.chains), key=lambda chain: -chain.chance)
    return _concluded(step.question, best)


def doubts_of(question: str, step: Find, result: Result) -> list[str]:
    """An answer that rests on several facts has more ways to be wrong, so it must be further ahead of its rivals."""
    if not result.chains or result.doubts:
        return []
    is_chained = bool(step.after) or len(result.chains[0].places) > 1 or len(question.split()) > _ONE_FACT
    return ["Another answer is possible; check the quotes."] if is_chained and result.chains[0].chance < _FIRM else []


def _starts(step: Find, results: Mapping[int, Result]) -> list[tuple[Chain, ...]]:
    """The answers of the earlier hops to build on, likeliest first. A sure answer has only close rivals."""
    best, *rivals = sorted(product(*(_leads_of(results[n]) for n in step.after)), key=_chance, reverse=True)
    least = 0 if any(chain.doubts for chain in best) else _FAR_BEHIND * _chance(best)
    return [best, *(start for start in rivals if _chance(start) >= least)][:_MOST_CHAINS]


def _leads_of(result: Result) -> list[Chain]:
    places = result.rows[0].places if result.rows else ()
    return result.chains or [Chain(str(result.value), places, 1, tuple(result.doubts))]


def _chance(chains: Sequence[Chain]) -> float:
    return math.prod(chain.chance for chain in chains)


def _extended(start: Sequence[Chain], chain: Chain) -> Chain:
    """Every hop is cited, and a doubt about any is a doubt about the whole."""
    places = tuple(dict.fromkeys(place for each in (*start, chain) for place in each.places))
    return Chain(
        chain.text, places, _chance([*start, chain]), tuple(d for each in (*start, chain) for d in each.doubts)
    )


def _concluded(question: str, result: Result) -> Result:
    if not result.chains:
        return result
    chain, unit = result.chains[0], ""
    value: bool | float | str = result.value if isinstance(result.value, bool) else chain.text
    quantities = find_quantities(chain.text)
    is_amount = len(quantities) == 1 and re.search(r"\bhow (?:many|much)\b", question, re.IGNORECASE)
    if is_amount and len(chain.text) - (quantities[0].end - quantities[0].start) < 16:
        value, unit = plain_number(quantities[0].amount), quantities[0].unit
    row = Row(chain.places[-1].record, chain.places[-1].record_id, chain.places, value, unit)
    return replace(result, rows=[row], value=value, unit=unit, doubts=list(dict.fromkeys(chain.doubts)))


async def _hop(run: Run, step: Find, question: str, results: Mapping[int, Result]) -> Result:
    where: f.Filter = f.EVERYTHING
    given = [hit.passage for number in step.beside for hit in results[number].evidence[:3]]
    if step.within is not None:
        where = text_filter(run.records[row.record_id] for row in results[step.within].rows if row.record_id)
        given += [passage async for passage in run.corpus.view.passages(where)][:_FEW_PASSAGES]
    if not step.retriever and (reason := await outside_its_sources(run.corpus, question)):
        run.report("find", "keyword", question, reason)
        return Result(failure=reason, cause="never_mentioned")
    question, unknown, doubts = (question, [], []) if step.retriever else await respelled(run.corpus.searcher, question)
    gathered = await gather(run, step, question, where, given)
    clauses = await by_number(run.corpus.searcher, question, gathered.hits, gathered.named, where)
    if isinstance(known := clauses or await which_number(run.corpus.searcher, question, gathered.hits), Result):
        run.report("find", gathered.tool, question, known.failure or "a numbered clause")
        return known
    if known:
        gathered.hits, step, unknown = known, replace(step, widen=False), []
    never = f'The documents never mention "{unknown[0]}".' if unknown else ""
    if unknown and (identifiers(unknown[0]) or not any(hop.names_it(question, hit.passage) for hit in gathered.hits)):
        run.report("find", gathered.tool, question, f"{len(gathered.hits)} passages: {never}")
        return Result(failure=never, cause="never_mentioned", evidence=gathered.hits)
    may_follow = step.widen and bool(gathered.hits) and not gathered.by_clause
    bridges = [results[n].chains[0] for n in step.beside if step.widen and results[n].chains]
    result, pairs = None, list[follow.Pair]()
    if not (may_follow and _needs_links(run, step, question, gathered.hits[0])):
        result = await _read(run, step, question, gathered, pairs, bridges)
    if result is None or (may_follow and result.chains and result.chains[0].doubts):  # it only looked simple
        pairs = await follow.follow(run.corpus, question, gathered, where)
        gathered.hits = follow.in_order(pairs, gathered.hits)
        linked = await _read(run, step, question, gathered, pairs, bridges)
        is_better = result is None or (linked.chains and linked.chains[0].chance > result.chains[0].chance)
        result = replace(linked if is_better or result is None else result, evidence=linked.evidence)
    if result.failure and not step.after and (timeless := undated(question)):
        other = await _read(run, step, timeless, gathered, pairs, bridges)
        result = other if other.chains and await has_editions(run.corpus.view, other.chains[0].places[-1]) else result
    if doubts := doubts + [never] * bool(never):  # it may be a slip, or another name for what was found
        result.chains = [replace(chain, doubts=(*chain.doubts, *doubts)) for chain in result.chains]
        result.doubts += doubts
    if result.failure and (step.after or step.want == "name"):
        result.failure = f'The chain breaks at "{question}" {result.failure}'
    said = result.failure or (result.chains[0].text if result.chains else f"{len(result.rows)} sentences")
    tool = gathered.tool + " and links" * bool(pairs)
    run.report("find", tool, question, f"{len(result.evidence)} passages: {clip(said, 100)}")
    return result


async def _read(
    run: Run, step: Find, question: str, gathered: Gathered, pairs: Sequence[follow.Pair], bridges: Sequence[Chain]
) -> Result:
    """`bridges` are the links of a chain that broke. The answer must lie beyond a sure one, and cannot be any."""
    gathered = replace(gathered, hits=_packed(gathered.hits, run.budget.context_tokens))
    sure = [chain for chain in bridges if not chain.doubts]
    through = [pair for pair in pairs if all(_leads_through(pair, chain) for chain in sure)]
    result = await hop.answer(run, step, question, gathered, through) if through or not sure else Result()
    passed = {chain.places[-1].record_id for chain in sure}
    result.chains = [
        chain
        for chain in result.chains
        if chain.places[-1].record_id not in passed and not any(agree(chain.text, each.text) for each in bridges)
    ]
    if bridges and not any(_leads_through(pair, chain) for chain in bridges for pair in through[:1]):
        doubt = f'This does not chain through "{bridges[0].text}", which an earlier step found; check the quotes.'
        result.chains = [replace(chain, doubts=(*chain.doubts, doubt)) for chain in result.chains]
    if not (result.failure or result.chains or result.rows):
        result.failure, result.cause = NOT_SAID, "not_said"
    result.evidence = gathered.hits
    return result


def _leads_through(pair: follow.Pair, bridge: Chain) -> bool:
    return agree(bridge.text.split()[-1], pair.second.titled)


def _needs_links(run: Run, step: Find, question: str, best: Hit) -> bool:
    return bool(step.beside) or run.settings.strategy == "graph" or follow.is_open(question, best.passage)


def _packed(hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """The best passages that fit the context. One that lies inside a better one adds nothing."""
    kept: list[Hit] = []
    for hit in hits:
        span = hit.passage.span
        spans = (other.passage.span for other in kept)
        if not any(o.source_id == span.source_id and o.start <= span.start and span.end <= o.end for o in spans):
            tokens -= count_tokens(hit.passage.text)
            if tokens < 0 and kept:
                break
            kept.append(hit)
    return kept[:_MOST_EVIDENCE]
