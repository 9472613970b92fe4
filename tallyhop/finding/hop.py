"""One hop: answer a sub-question from the passages that were gathered for it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tallyhop.core.data import Hit, Passage
from tallyhop.core.errors import ModelError
from tallyhop.core.results import Chain, Result
from tallyhop.core.text import CJK, STOPWORDS, identifiers, proper_names, words
from tallyhop.finding import claims
from tallyhop.finding.follow import Pair
from tallyhop.finding.gather import Gathered
from tallyhop.finding.sentences import NOT_SAID, RELEVANT, as_rows, best_sentences, read_with_model
from tallyhop.finding.steps import Find
from tallyhop.finding.support import Candidate, Context, agree, candidates
from tallyhop.finding.vote import chains_by_vote
from tallyhop.models.encoders import Encoders
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, phrase_pattern, sentences_in
from tallyhop.run import Run
from tallyhop.search.searcher import Searcher

_UNDECIDED = "The built-in reader cannot decide this, so these are the best sentences."
_PASSAGES_READ, _PAIRS_READ = 3, 2
_OUT_OF_REACH = 8.0  # log-odds below the best passage from which another is not worth reading
_BY_PAIR = 1.5  # relevance that a pair loses for each log-odd that it lies behind the best
_BEST_SENTENCES = 6
_IRRELEVANT = -9.0  # the cross-encoder's log-odds below which a passage is about something else
_AKIN = 0.22  # cosine from which a passage is on a related subject
_FIRM_ODDS = 3.0  # the reader's log-odds against "no answer" from which an answer is sure
_NO_ODDS = -9.0
_OF_ONE_THING = re.compile(r"(?:why|how) (?:is|was|did|does|has)\b", re.IGNORECASE)
_VERSION = re.compile(r"\b\d+(?:\.\d+){2,}\b")
_FUNCTION_WORDS = 0.3  # English ones make up more of English text than this, and less of any other
_NO_ANSWER = math.exp(3)  # the support that "none of these" has


async def answer(run: Run, step: Find, question: str, gathered: Gathered, pairs: Sequence[Pair]) -> Result:
    """A result with chains, or with sentences to show, or with the reason why there is neither."""
    if gathered.by_clause:
        return await _by_clause(run, step, question, gathered)
    is_english = not re.search(f"[{CJK}]", question)
    near = (
        gathered.hits
        if step.within is not None or not is_english
        else await _near(run.corpus.searcher, question, gathered.hits)
    )
    if not near:
        return Result(failure="No passage is about this.")
    is_legible = is_english and _is_in_english(near[0].passage)
    result, missing = Result(failure=NOT_SAID, cause="not_said"), ""
    is_short = step.want in ("fact", "name") or (bool(step.after) and question.lower().startswith("why"))
    if is_short and is_legible and not (run.caller and not run.caller.is_small):
        try:
            result = await _read(
                run.corpus.encoders, step, question, _contexts(question, near, pairs, step.within is not None)
            )
        except ModelError as error:
            missing = f"These are the best sentences, since the reader is missing. {error}"
        if result.chains and not ((run.caller or step.want == "sentences") and result.chains[0].doubts):
            return result
    if step.want == "sentences" and _OF_ONE_THING.match(question):
        near = _of_one_record(question, near, gathered.named)
    most = 3 * _BEST_SENTENCES if run.caller else _BEST_SENTENCES
    scored = await best_sentences(run, question, near, most)
    sentences = [sentence for _, sentence in scored]
    if not sentences:
        return Result(failure="No passage is about this.")
    if step.want == "sentences":
        weak = scored[0][0] < RELEVANT and near[0].score < RELEVANT
        doubt = "These are the nearest sentences, and may not answer the question."
        if _OF_ONE_THING.match(question):  # the whole of the best passage, in its own order
            best = next(hit.passage for hit in near if sentences[0] in sentences_in([hit.passage]))
            sentences = own if len(own := sentences_in([best])) <= 2 * _BEST_SENTENCES else sentences
        return Result(as_rows(sentences), doubts=[doubt] * weak)
    if run.caller:
        kept = sentences[: _BEST_SENTENCES if run.caller.is_small else None]
        result = _with_second_opinion(result, await read_with_model(run, question, kept, step.want == "yes_no"))
    elif not is_legible or missing:
        doubt = missing or "The built-in reader cannot read this language, so these are the best sentences."
        return Result(as_rows(sentences[:3]), doubts=[doubt])
    elif step.want == "yes_no":
        if step.clauses or near[0].score < RELEVANT:
            return Result(as_rows(sentences), doubts=[_UNDECIDED])
        own = [s for s in sentences if s.place.record_id in gathered.named]
        try:
            result = await claims.decide(run.corpus.encoders, question, own or sentences[:3])
        except ModelError as error:
            return Result(as_rows(sentences), doubts=[f"{_UNDECIDED} {error}"])
    if result.failure:
        result.silent = as_rows(sentences[:3])
    return result


def _of_one_record(question: str, hits: Sequence[Hit], named: set[str]) -> list[Hit]:
    """Another record's cause or fix reads just as well, so the one that has most of the question's words is taken."""
    asked = wording.topic_keys(Ask("text", question))
    had: dict[str, set[str]] = {}
    for hit in hits:
        had.setdefault(hit.passage.record_id, set()).update(asked.keys() & wording.keys_in(hit.passage.titled))
    uses = Counter(key for keys in had.values() for key in keys)
    best = max(had, key=lambda id_: (id_ in named, sum(1 / uses[key] for key in had[id_])))
    return [hit for hit in hits if hit.passage.record_id in (best, *named)]


def _with_second_opinion(doubtful: Result, by_model: Result) -> Result:
    """A small model chooses among the answers that the extractive reader doubts. Both err alike, so the doubt stays."""
    if not doubtful.chains:
        return by_model
    said = by_model.chains[0] if by_model.chains else None
    same = next((chain for chain in doubtful.chains if said and agree(chain.text, said.text)), None)
    if said and same:
        return Result(
            chains=[
                replace(same, doubts=same.doubts or doubtful.chains[0].doubts, chance=max(same.chance, said.chance))
            ]
        )
    best = doubtful.chains[0]
    other = f'The model read "{said.text}" instead.' if said else "The model found no answer in these passages."
    return Result(chains=[replace(best, doubts=(*best.doubts, other)), *doubtful.chains[1:]])


def _is_in_english(passage: Passage) -> bool:
    """A source in two languages is recorded under one."""
    said = words(passage.text)
    return passage.language in ("en", "") or sum(word in STOPWORDS for word in said) > _FUNCTION_WORDS * len(said)


async def _by_clause(run: Run, step: Find, question: str, gathered: Gathered) -> Result:
    echoes = [echo for turn in range(3 if run.caller else 1) for own in gathered.by_clause for echo in own[turn:][:1]]
    sentences = list({echo.sentence: None for echo in echoes})
    if not sentences:
        return Result(failure="No passage is about this.")
    if step.want == "sentences":
        return Result(as_rows(sentences))
    if run.caller:
        kept = sentences[: _BEST_SENTENCES if run.caller.is_small else None]
        return await read_with_model(run, question, kept, step.want == "yes_no")
    with suppress(ModelError):
        if step.want != "yes_no" and (chains := await chains_by_vote(run.corpus.encoders, question, gathered)):
            return Result(chains=chains)
    return Result(as_rows(sentences), doubts=[_UNDECIDED])


async def _near(searcher: Searcher, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """The cross-encoder was trained on tidy prose and scores notes low, so words or meaning can keep a passage in."""
    keys = wording.topic_keys(Ask("text", question))
    far = [h for h in hits if h.score <= _IRRELEVANT and wording.overlap(keys, h.passage.titled) < 0.3]
    if len(hits) - len(far) < _PASSAGES_READ:
        cosines = await searcher.similarity(question, [hit.passage.titled for hit in far])
        far = [hit for hit, cosine in zip(far, cosines, strict=True) if cosine <= _AKIN]
    return [hit for hit in hits if hit not in far]


def _contexts(question: str, near: Sequence[Hit], pairs: Sequence[Pair], is_scoped: bool) -> list[Context]:
    codes = [phrase_pattern(code[0]) for code in identifiers(question)]
    coded = [hit for hit in near if all(code.search(hit.passage.titled) for code in codes)]
    hits = [hit for hit in coded or ([] if len(codes) == 1 else near) if is_scoped or names_it(question, hit.passage)]
    pairs = [pair for pair in pairs if names_it(question, pair.first)]
    pairs = [p for p in pairs if len(codes) != 1 or codes[0].search(f"{p.first.titled} {p.second.titled}")]
    tied = [p for p in pairs if p.link or names_it(question, p.second)][:_PAIRS_READ]
    if tied:
        doubt = "Only a shared name ties these passages together; check the quotes."
        relevances = (tied[0].relevance + _BY_PAIR * (pair.odds - tied[0].odds) for pair in tied)
        linked = [
            Context(question, (p.first, p.second), relevance, p.link, "" if p.is_named else doubt)
            for p, relevance in zip(tied, relevances, strict=True)
        ]
        # The passage that has a record's links need not be its best, and must not keep that one from being read.
        own = (hit for hit in hits if hit.passage.record_id == tied[0].first.record_id)
        best = max(own, key=lambda hit: hit.score, default=None)
        if best and all(best.passage not in context.passages for context in linked):
            linked.append(Context(question, (best.passage,), best.score))
        return linked
    within_reach = (hit for hit in hits[:_PASSAGES_READ] if hit.score > hits[0].score - _OUT_OF_REACH)
    return [Context(question, (hit.passage,), hit.score) for hit in within_reach]


def names_it(question: str, passage: Passage) -> bool:
    """A passage with none of the question's names is about a neighbour, whose value must not pass for the answer."""
    names = [wording.keys_in(question[start:end]) - STOPWORDS for start, end in proper_names(question) if start]
    had = wording.keys_in(f"{passage.section} {passage.titled}")
    return not names or any(2 * len(name & had) >= len(name) for name in names)


async def _read(encoders: Encoders, step: Find, question: str, contexts: Sequence[Context]) -> Result:
    found = await candidates(encoders, question, contexts, is_name=step.want == "name")
    found = [candidate for candidate in found if not _is_about_another_code(question, candidate.sentence)]
    if step.within is not None:  # a question about a record is not answered by its own name
        found = [c for c in found if not set(words(c.text)) <= set(words(c.places[-1].record))]
    if not found or _is_no_answer(step, found[0]):
        return Result(failure=NOT_SAID, cause="not_said")
    total = _NO_ANSWER + sum(candidate.support for candidate in found)
    return Result(chains=[Chain(c.text, c.places, c.support / total, _doubts(c, found)) for c in found[:4]])


def _is_about_another_code(question: str, sentence: str) -> bool:
    """A sentence on version 2.1.0 does not answer a question about 2.4.0."""
    asked, said = ({m[0] for m in (*identifiers(text), *_VERSION.finditer(text))} for text in (question, sentence))
    shapes = [{re.sub(r"\d", "9", code) for code in codes} for codes in (asked, said)]
    return asked.isdisjoint(said) and not shapes[0].isdisjoint(shapes[1])


def _is_no_answer(step: Find, best: Candidate) -> bool:
    if step.within is not None and best.odds < 0 and best.covered <= 0.5:  # its name alone made the record relevant
        return True
    is_off_topic = step.within is None and best.relevance < RELEVANT and best.covered < 0.6
    return (
        best.odds < _NO_ODDS or (best.odds < 0 and best.relevance < 2) or (is_off_topic and best.odds < 2 * _FIRM_ODDS)
    )


def _doubts(answer: Candidate, found: Sequence[Candidate]) -> tuple[str, ...]:
    doubts = [f'Another reading gives "{c.text}".' for c in found if c is not answer and c.support > answer.support / 2]
    doubts += [answer.doubt] * bool(answer.doubt)
    is_faint = answer.odds < _FIRM_ODDS and not (answer.covered == 1 and answer.relevance > 6 and answer.odds > -2)
    if is_faint or (answer.covered < 0.7 and answer.relevance < 4):
        return (*doubts[:1], "The reader is not sure of this answer; check the quote.")
    return tuple(doubts[:1])
