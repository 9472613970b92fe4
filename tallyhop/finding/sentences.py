"""The sentences that best answer a question, and what a chat model reads in them."""

import math
from collections.abc import Sequence

from tallyhop.core.data import Hit
from tallyhop.core.results import Chain, Result, Row
from tallyhop.core.text import clip
from tallyhop.models.caller import NoReply
from tallyhop.reading.generative import Excerpt, ModelReader
from tallyhop.reading.scan import Ask, Sentence, sentences_in
from tallyhop.run import Run

NOT_SAID = "The passages found do not say."
RELEVANT = -3.0  # the cross-encoder's log-odds from which a text is about the question
_BY_MODEL = 0.9  # how often a model's answer that its sentence bears out is taken to be right


async def best_sentences(run: Run, question: str, hits: Sequence[Hit], most: int) -> list[tuple[float, Sentence]]:
    """The sentences of the best passages that best answer the question, each weighed with its passage."""
    pairs = [(hit, s) for hit in hits[:6] for s in sentences_in([hit.passage])]
    prose = [(hit, s) for hit, s in pairs if not s.text.startswith("#") and s.text != hit.passage.record] or pairs
    prose = list({s.text: (hit, s) for hit, s in reversed(prose)}.values())[::-1]
    scores = await run.corpus.searcher.relevance(question, [f"{hit.passage.record}: {s.text}" for hit, s in prose])
    if max(scores, default=0) < RELEVANT:  # its order means little down there
        cosines = await run.corpus.searcher.similarity(question, [sentence.text for _, sentence in prose])
        scores = [score + 20 * (cosine - max(cosines)) for score, cosine in zip(scores, cosines, strict=True)]
    ranked = sorted(
        ((score + hit.score) / 2, n) for n, (score, (hit, _)) in enumerate(zip(scores, prose, strict=True))
    )[::-1]
    reach = math.inf if run.caller else 6  # log-odds below the best at which a sentence stops being worth showing
    return [(score, prose[n][1]) for score, n in ranked[:most] if score >= ranked[0][0] - reach]


def as_rows(sentences: Sequence[Sentence]) -> list[Row]:
    return [Row(s.place.record, s.place.record_id, (s.place,), s.text) for s in sentences]


async def read_with_model(run: Run, question: str, sentences: Sequence[Sentence], is_yes_no: bool) -> Result:
    """The answer is the result's one chain. Without one, the result says why."""
    assert run.caller
    titled = [
        s if s.place.record in s.text else Sentence(f"({clip(s.place.record, 60)}) {s.text}", s.place)
        for s in sentences
    ]
    ask = Ask("claim" if is_yes_no else "text", question, question=question)
    excerpt = Excerpt("", sentences[0].place.span.source_id, titled)
    try:
        [reading] = await ModelReader(run, run.caller).read_excerpts(ask, [excerpt])
    except NoReply as error:
        return Result(failure=f"The model failed: {error}.")
    if reading.state == "not_stated":
        return Result(failure=NOT_SAID, cause="not_said")
    if reading.value is None or reading.place is None:
        doubt = "The model gave no answer that a sentence bears out, so these are the best sentences."
        return Result(as_rows(sentences[:3]), doubts=[doubt])
    doubts = ("The cited sentence does not give the answer in these words.",) * (reading.state != "stated")
    if isinstance(reading.value, bool):
        chain = Chain("yes" if reading.value else "no", (reading.place,), float(reading.value), doubts)
        row = Row(reading.place.record, reading.place.record_id, chain.places, reading.value)
        return Result([row], value=reading.value, chains=[chain], doubts=list(doubts))
    return Result(chains=[Chain(str(reading.value), (reading.place,), _BY_MODEL / (1 + len(doubts)), doubts)])
