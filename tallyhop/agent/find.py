"""Run a `find` step: search, rerank, and read the best passages."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tallyhop.agent.caller import NoReply
from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.tokens import Words
from tallyhop.agent.plan import Find
from tallyhop.agent.reading import wording
from tallyhop.agent.reading.generative import Excerpt, ModelReader
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.core.errors import ModelError
from tallyhop.core.quantities import find_quantities
from tallyhop.core.text import CJK, clip, identifiers, phrase_key, proper_names
from tallyhop.core.tokens import count_tokens
from tallyhop.tools.metadata import plain_number
from tallyhop.tools.results import Place, Result, Row
from tallyhop.tools.scan import Ask, Sentence, phrase_pattern, sentences_in

_CANDIDATES = 16
_PASSAGES_READ = 4
_BEST_SENTENCES = 6
_IRRELEVANT = -9.0  # the cross-encoder's log-odds below which a passage is about something else
_RELEVANT = -3.0
_AKIN = 0.22  # cosine from which a passage is on a related subject
_FIRM_ODDS = 3.0  # the reader's log-odds against "no answer" from which an answer is sure


@dataclass(frozen=True, slots=True)
class _Candidate:
    text: str
    place: Place
    sentence: str
    odds: float
    relevance: float


def question_of(step: Find, results: Mapping[int, Result]) -> str:
    question = step.question
    for number in step.after:
        question = question.replace(f"{{{number}}}", str(results[number].value))
    return question


async def find(run: Run, step: Find, results: Mapping[int, Result]) -> Result:
    question = question_of(step, results)
    where: f.Filter = f.EVERYTHING
    if step.within is not None:
        if not results[step.within].rows:
            return Result(failure="No record fits the question.")
        where = f.Equals(f.ID, tuple(row.record_id or "" for row in results[step.within].rows))
    tool: str
    if step.retriever:
        tool, hits = step.retriever, await run.retrievers[step.retriever].search(question)
    else:
        tool, hits = await run.searcher.search(question, step.tool, _CANDIDATES, where)
    passages = [hit.passage for hit in hits]
    passages += [hit.passage for number in step.beside for hit in results[number].evidence[:3]]
    if step.within is not None and len(passages) < _PASSAGES_READ:
        passages += [passage async for passage in run.view.passages(where)][:_CANDIDATES]
    ranked = await run.searcher.rerank(question, passages)
    if step.widen:
        ranked = await _follow_names(run, question, ranked)
    ranked = _packed(ranked, run.budget.context_tokens)
    result = await _answer(run, step, question, ranked)
    result.evidence = ranked
    for earlier in (results[number] for number in step.after):  # every hop is cited
        result.doubts += earlier.doubts
        result.rows = [replace(row, places=earlier.rows[0].places + row.places) for row in result.rows]
    said = result.failure or (f"{len(result.rows)} sentences" if result.value is None else str(result.value))
    run.report("find", tool + " and links" * step.widen, question, f"{len(ranked)} passages: {clip(said, 100)}")
    return result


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
    return kept[:10]


async def _follow_names(run: Run, question: str, ranked: list[Hit]) -> list[Hit]:
    """Put the records that the best passages name right behind them."""
    best = [hit.passage for hit in ranked[:2]]
    names = {phrase_key(p.text[start:end]) for p in best for start, end in proper_names(p.text)}
    where = f.all_of(f.Equals(f.NAME, tuple(sorted(names))), f.Not(f.Equals(f.ID, tuple(p.record_id for p in best))))
    _, linked = await run.searcher.search(question, "hybrid", 6, where)
    followed = (await run.searcher.rerank(question, [hit.passage for hit in linked]))[:2]
    raised = [Hit(hit.passage, max(hit.score, ranked[0].score - 3)) for hit in followed]
    return [*ranked[:2], *raised, *ranked[2:]]


async def _answer(run: Run, step: Find, question: str, ranked: list[Hit]) -> Result:
    if not step.retriever and (unknown := await _unknown_name(run, question)):
        return Result(failure=f'The documents never mention "{unknown}".')
    keys = wording.topic_keys(Ask("text", question))
    is_english = not re.search(f"[{CJK}]", question)
    # The cross-encoder was trained on tidy prose and scores notes low, so meaning alone can keep a passage in.
    cosines = await run.searcher.similarity(question, [hit.passage.titled for hit in ranked])
    near = [
        hit
        for hit, cosine in zip(ranked, cosines, strict=True)
        if hit.score > _IRRELEVANT
        or cosine > _AKIN
        or wording.overlap(keys, hit.passage.titled) >= 0.3
        or step.within is not None
        or not is_english
    ]
    if not near:
        return Result(failure="No passage is about this.")
    sentences = await best_sentences(run, question, near, 3 * _BEST_SENTENCES if run.caller else _BEST_SENTENCES)
    if not sentences:
        return Result(failure="No passage is about this.")
    closest = [Row(s.place.record, s.place.record_id, (s.place,), s.text, number=score) for score, s in sentences]
    if step.want == "sentences":
        weak = max(score for score, _ in sentences) < _RELEVANT and near[0].score < _RELEVANT
        return Result(closest, doubts=["These are the nearest sentences, and may not answer the question."] * weak)
    if run.caller:
        result = await _read_with_model(run, step, question, [sentence for _, sentence in sentences])
    elif step.want == "yes_no" or not is_english or near[0].passage.language not in ("en", ""):
        reason = "decide yes or no" if step.want == "yes_no" else "read this language"
        return Result(closest[:3], doubts=[f"The built-in reader cannot {reason}, so these are the best sentences."])
    else:
        try:
            result = await _read(run, question, near[:_PASSAGES_READ], keys, named=step.within is not None)
        except ModelError as error:
            return Result(closest[:3], doubts=[f"These are the best sentences, since the reader is missing. {error}"])
    if result.failure:
        result.silent = closest[:3]
    return result


async def _unknown_name(run: Run, question: str) -> str | None:
    """A code, or a name that shares no word with any document."""
    for code in identifiers(question):
        if not await run.searcher.occurs(code[0]) and not await run.searcher.occurs(
            re.sub(r"[-_/]", " ", code[0]) if "." in code[0] else code[0]
        ):
            return code[0]
    if len(run.searcher.languages) > 1:  # a name may be written otherwise in another language
        return None
    for start, end in proper_names(question):
        name = question[start:end]
        if start and not any([await run.searcher.occurs(word) for word in name.split()]):
            return name
    return None


async def best_sentences(run: Run, question: str, hits: Sequence[Hit], most: int) -> list[tuple[float, Sentence]]:
    """The sentences of the best passages that best answer the question, each weighed with its passage."""
    pairs = [(hit, s) for hit in hits[:6] for s in sentences_in([hit.passage])]
    prose = [(hit, s) for hit, s in pairs if not s.text.startswith("#") and s.text != hit.passage.record] or pairs
    prose = list({s.text: (hit, s) for hit, s in reversed(prose)}.values())[::-1]
    scores = await run.searcher.relevance(question, [f"{hit.passage.record}: {s.text}" for hit, s in prose])
    if max(scores, default=0) < _RELEVANT:  # its order means little down there
        cosines = await run.searcher.similarity(question, [sentence.text for _, sentence in prose])
        scores = [score + 20 * (cosine - max(cosines)) for score, cosine in zip(scores, cosines, strict=True)]
    ranked = sorted(
        ((score + hit.score) / 2, n) for n, (score, (hit, _)) in enumerate(zip(scores, prose, strict=True))
    )[::-1]
    reach = math.inf if run.caller else 6  # log-odds below the best at which a sentence stops being worth showing
    return [(score, prose[n][1]) for score, n in ranked[:most] if score >= ranked[0][0] - reach]


async def _read_with_model(run: Run, step: Find, question: str, sentences: list[Sentence]) -> Result:
    assert run.caller
    kept = sentences[: 6 if run.caller.is_small else None]
    titled = [
        s if s.place.record in s.text else Sentence(f"({clip(s.place.record, 60)}) {s.text}", s.place) for s in kept
    ]
    ask = Ask("claim" if step.want == "yes_no" else "text", question, question=question)
    try:
        [reading] = await ModelReader(run, run.caller).read_excerpts(
            ask, [Excerpt("", kept[0].place.span.source_id, titled)]
        )
    except NoReply as error:
        return Result(failure=f"The model failed: {error}.")
    if reading.state == "not_stated":
        return Result(failure="The passages found do not say.")
    if reading.value is None or reading.place is None:
        rows = [Row(s.place.record, s.place.record_id, (s.place,), s.text) for s in kept[:3]]
        return Result(
            rows, doubts=["The model gave no answer that a sentence bears out, so these are the best sentences."]
        )
    doubts = ["The cited sentence does not give the answer in these words."] * (reading.state != "stated")
    value = reading.value if isinstance(reading.value, bool) else str(reading.value)
    return _found(question, value, reading.place, doubts)


async def _read(run: Run, question: str, hits: Sequence[Hit], keys: wording.Keys, named: bool) -> Result:
    """Sum each answer's support over the passages, rather than trusting the first."""
    codes = [phrase_pattern(code[0]) for code in identifiers(question)]
    hits = [hit for hit in hits if all(code.search(hit.passage.titled) for code in codes)] or (
        [] if len(codes) == 1 else hits
    )
    extracts = await run.encoders.reader.read([(question, hit.passage.titled) for hit in hits], most=8)
    support: dict[str, float] = {}
    best: dict[str, _Candidate] = {}
    for hit, found in zip(hits, extracts, strict=True):
        candidates = (_candidate(hit, e.start, e.end, e.odds) for e in found if e.odds > -2)
        if candidate := next((c for c in candidates if c and _is_expected(question, c)), None):
            key = phrase_key(candidate.text)
            support[key] = support.get(key, 0) + math.exp((min(candidate.odds, 12) + candidate.relevance) / 2)
            best.setdefault(key, candidate)
    if not support:
        return Result(failure="The passages found do not say.")
    first, *others = sorted(support, key=lambda key: -support[key])
    answer = best[first]
    passage = next(
        hit.passage
        for hit in hits
        if hit.passage.record_id == answer.place.record_id and answer.sentence in hit.passage.text
    )
    covered = wording.overlap(keys, passage.titled)
    is_off_topic = not named and answer.relevance < _RELEVANT and covered < 0.6
    if (answer.odds < 0 and answer.relevance < 2) or (is_off_topic and answer.odds < 2 * _FIRM_ODDS):
        return Result(failure="The passages found do not say.")
    doubts = []
    if rival := next(
        (k for k in others if support[k] > support[first] / 2 and k not in first and first not in k), None
    ):
        doubts.append(f'Another passage gives "{best[rival].text}".')
    if (answer.odds < _FIRM_ODDS and not (covered == 1 and answer.relevance > 6)) or (
        covered < 0.7 and answer.relevance < 4
    ):
        doubts.append("The reader is not sure of this answer; check the quote.")
    return _found(question, answer.text, answer.place, doubts)


def _candidate(hit: Hit, start: int, end: int, odds: float) -> _Candidate | None:
    passage: Passage = hit.passage
    text = passage.titled[start:end].strip(" \n.,;:*")
    shift = len(passage.titled) - len(passage.text)
    start, end = passage.start + max(start - shift, 0), passage.start + max(end - shift, 1)
    around = [s for s in sentences_in([passage]) if s.place.span.start < end and s.place.span.end > start]
    if len(around) != 1 or not text:
        return None
    return _Candidate(" ".join(text.split()), around[0].place, around[0].text, odds, hit.score)


def _is_expected(question: str, candidate: _Candidate) -> bool:
    """The answer is of the type asked for, and is not just words of the question."""
    words, text = Words(question), candidate.text
    if f" {phrase_key(text)} " in f" {phrase_key(question)} " and not words.find("or"):
        return False
    if counted := words.find(r"how many \S+"):  # a number beside some other noun is no answer
        noun = words.low(counted[-1])
        return bool(find_quantities(text)) and (
            noun in en.LIGHT
            or wording.key_of(noun) in wording.keys_in(candidate.sentence)
            or any(q.unit for q in find_quantities(text))
        )
    if words.find("how much|how long|(?:what|which) year"):
        return bool(find_quantities(text)) or not words.find("year")
    return not (words.find("^who") and not any(map(str.isalpha, text)))


def _found(question: str, value: str | bool, place: Place, doubts: list[str]) -> Result:
    quantities = find_quantities(value) if isinstance(value, str) else []
    is_amount = len(quantities) == 1 and re.search(r"\bhow (?:many|much)\b", question, re.IGNORECASE)
    if is_amount and len(str(value)) - (quantities[0].end - quantities[0].start) < 16:
        amount, unit = plain_number(quantities[0].amount), quantities[0].unit
        return Result(
            [Row(place.record, place.record_id, (place,), amount, unit)], value=amount, unit=unit, doubts=doubts
        )
    return Result([Row(place.record, place.record_id, (place,), value)], value=value, doubts=doubts)
