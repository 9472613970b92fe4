"""One hop: answer a sub-question from the passages that were gathered for it."""

import math
import re
from collections.abc import Sequence

from tallyhop.agent.finding import claims
from tallyhop.agent.finding.follow import Pair
from tallyhop.agent.finding.gather import Gathered
from tallyhop.agent.finding.sentences import RELEVANT, as_rows, best_sentences, read_with_model
from tallyhop.agent.finding.support import Candidate, Context, candidates
from tallyhop.agent.plan import Find
from tallyhop.agent.reading import wording
from tallyhop.agent.run import Run
from tallyhop.core.data import Hit
from tallyhop.core.errors import ModelError
from tallyhop.core.text import CJK, identifiers
from tallyhop.tools.results import Lead, Result
from tallyhop.tools.scan import Ask, phrase_pattern

NOT_SAID = "The passages found do not say."
_PASSAGES_READ, _PAIRS_READ = 3, 2
_OUT_OF_REACH = 8.0  # log-odds below the best passage from which another is not worth reading
_BEST_SENTENCES = 6
_IRRELEVANT = -9.0  # the cross-encoder's log-odds below which a passage is about something else
_AKIN = 0.22  # cosine from which a passage is on a related subject
_FIRM_ODDS = 3.0  # the reader's log-odds against "no answer" from which an answer is sure
_NO_ODDS = -9.0
_NO_ANSWER = math.exp(3)  # the support that "none of these" has


async def answer(run: Run, step: Find, question: str, gathered: Gathered, pairs: Sequence[Pair]) -> Result:
    """A result with leads, or with sentences to show, or with the reason why there is neither."""
    is_english = not re.search(f"[{CJK}]", question)
    near = gathered.hits if step.within is not None or not is_english else await _near(run, question, gathered.hits)
    if not near:
        return Result(failure="No passage is about this.")
    is_legible = is_english and near[0].passage.language in ("en", "")
    result, missing = Result(failure=NOT_SAID), ""
    if step.want in ("fact", "name") and is_legible and not (run.caller and not run.caller.is_small):
        try:
            result = await _read(run, step, question, _contexts(question, gathered, near, pairs))
        except ModelError as error:
            missing = f"These are the best sentences, since the reader is missing. {error}"
        if result.leads and not (run.caller and result.leads[0].doubts):
            return result
    most = 3 * _BEST_SENTENCES if run.caller else _BEST_SENTENCES
    scored = await best_sentences(run, question, near, most)
    sentences = [sentence for _, sentence in scored]
    if not sentences:
        return Result(failure="No passage is about this.")
    if step.want == "sentences":
        weak = scored[0][0] < RELEVANT and near[0].score < RELEVANT
        doubt = "These are the nearest sentences, and may not answer the question."
        return Result(as_rows(sentences), doubts=[doubt] * weak)
    if run.caller:
        kept = sentences[: _BEST_SENTENCES if run.caller.is_small else None]
        result = await read_with_model(run, question, kept, step.want == "yes_no")
    elif not is_legible or missing:
        doubt = missing or "The built-in reader cannot read this language, so these are the best sentences."
        return Result(as_rows(sentences[:3]), doubts=[doubt])
    elif step.want == "yes_no":
        if step.clauses or near[0].score < RELEVANT:
            doubt = "The built-in reader cannot decide this, so these are the best sentences."
            return Result(as_rows(sentences), doubts=[doubt])
        own = [s for s in sentences if s.place.record_id in gathered.named]
        result = await claims.decide(run, question, own or sentences[:3])
    if result.failure:
        result.silent = as_rows(sentences[:3])
    return result


async def _near(run: Run, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """The cross-encoder was trained on tidy prose and scores notes low, so words or meaning can keep a passage in."""
    keys = wording.topic_keys(Ask("text", question))
    far = [h for h in hits if h.score <= _IRRELEVANT and wording.overlap(keys, h.passage.titled) < 0.3]
    if len(hits) - len(far) < _PASSAGES_READ:
        cosines = await run.searcher.similarity(question, [hit.passage.titled for hit in far])
        far = [hit for hit, cosine in zip(far, cosines, strict=True) if cosine <= _AKIN]
    return [hit for hit in hits if hit not in far]


def _contexts(question: str, gathered: Gathered, near: Sequence[Hit], pairs: Sequence[Pair]) -> list[Context]:
    if gathered.by_clause:
        best = {hit.passage: hit for _, hits in gathered.by_clause for hit in hits[:2]}
        return [Context(question, (hit.passage,), min(hit.score, 4)) for hit in best.values()]
    codes = [phrase_pattern(code[0]) for code in identifiers(question)]
    coded = [hit for hit in near if all(code.search(hit.passage.titled) for code in codes)]
    if pairs:
        return [
            Context(question, (p.first, p.second), p.score / 2, (p.link.place,) if p.link else ())
            for p in pairs[:_PAIRS_READ]
        ]
    hits = (coded or ([] if len(codes) == 1 else near))[:_PASSAGES_READ]
    return [Context(question, (h.passage,), h.score) for h in hits if h.score > hits[0].score - _OUT_OF_REACH]


async def _read(run: Run, step: Find, question: str, contexts: Sequence[Context]) -> Result:
    found = await candidates(run, question, contexts, is_name=step.want == "name")
    if not found or _is_no_answer(step, found[0]):
        return Result(failure=NOT_SAID)
    total = _NO_ANSWER + sum(candidate.support for candidate in found)
    return Result(leads=[Lead(c.text, c.places, c.support / total, _doubts(c, found)) for c in found[:4]])


def _is_no_answer(step: Find, best: Candidate) -> bool:
    is_off_topic = step.within is None and best.relevance < RELEVANT and best.covered < 0.6
    return (
        best.odds < _NO_ODDS or (best.odds < 0 and best.relevance < 2) or (is_off_topic and best.odds < 2 * _FIRM_ODDS)
    )


def _doubts(answer: Candidate, found: Sequence[Candidate]) -> tuple[str, ...]:
    doubts = [f'Another reading gives "{c.text}".' for c in found if c is not answer and c.support > answer.support / 2]
    is_faint = answer.odds < _FIRM_ODDS and not (answer.covered == 1 and answer.relevance > 6 and answer.odds > -2)
    if is_faint or (answer.covered < 0.7 and answer.relevance < 4):
        return (*doubts[:1], "The reader is not sure of this answer; check the quote.")
    return tuple(doubts[:1])
