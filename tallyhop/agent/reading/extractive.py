"""Reading with the encoders. They are confident when wrong, so a reading is sure only if nothing competes."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallyhop.agent.grammar import english as en
from tallyhop.agent.reading import wording
from tallyhop.agent.run import Run
from tallyhop.core.data import Record
from tallyhop.core.errors import ModelError
from tallyhop.core.quantities import Quantity
from tallyhop.models.encoders import Extract
from tallyhop.tools.scan import Ask, Reading, Sentence

_SHORT_RECORD = 24  # sentences; up to here every one is weighed by meaning, beyond it only those that share words
_CONTEXT_CHARACTERS = 1500  # about what the reader takes at once
_ON_TOPIC = 0.42  # cosine from which a sentence that shares no word may still be a paraphrase
_BORNE_OUT = 0.85  # probability of entailment from which a paraphrase counts
_CLEAR_MARGIN = 3.0  # log-odds by which a quantity must beat its best rival
_FIRM_ODDS = 2.0  # log-odds against "no answer" from which a reading is sure
_NO_ODDS = -4.0


@dataclass(frozen=True, slots=True)
class _Candidate:
    quantity: Quantity
    sentence: Sentence
    odds: float
    nearness: float
    score: float


class ExtractiveReader:
    def __init__(self, run: Run) -> None:
        self._run = run

    async def read(self, ask: Ask, records: Sequence[tuple[Record, list[Sentence]]]) -> list[Reading]:
        read = {"claim": self._claim, "quantity": self._quantity, "text": self._text, "choice": self._choice}[ask.want]
        try:
            return list(await asyncio.gather(*(read(ask, record, sentences) for record, sentences in records)))
        except ModelError as error:
            self._run.warn(f"The text could not be read. {error}")
            return [Reading("unsure")] * len(records)

    async def ranked(self, ask: Ask, sentences: Sequence[Sentence]) -> list[tuple[float, float, Sentence]]:
        """The sentences that may be about the topic, best first, with their shares of its words and their cosines."""
        keys = wording.topic_keys(ask)
        shares = [(wording.overlap(keys, sentence.text), sentence) for sentence in sentences]
        if len(shares) > _SHORT_RECORD:
            shares = sorted((pair for pair in shares if pair[0] >= 0.4), key=lambda pair: -pair[0])[:4]
        cosines = await self._run.searcher.similarity(ask.topic, [sentence.text for _, sentence in shares])
        scored = [(share, cosine, sentence) for (share, sentence), cosine in zip(shares, cosines, strict=True)]
        return sorted(scored, key=lambda each: -(each[0] + each[1]))

    async def _claim(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        keys = wording.topic_keys(ask)
        literal = [sentence for sentence in sentences if wording.overlap(keys, sentence.text) == 1]
        close = [sentence for sentence in literal if _are_close(keys, sentence.text)]
        affirmed = [s for s in close if not wording.is_denied(s.text, keys) and not re.search(en.FORMER, s.text, re.I)]
        denied = [s for s in close if wording.is_denied(s.text, keys)]
        if affirmed or denied:
            return Reading("unsure" if affirmed and denied else "stated", bool(affirmed), (affirmed or denied)[0].place)
        ranked = await self.ranked(ask, sentences)
        likely = [sentence for share, cosine, sentence in ranked[:3] if share > 0.5 or cosine + share / 4 >= _ON_TOPIC]
        if not likely:
            return Reading("not_stated")
        claim = wording.statement_for(ask)
        inferences = await self._run.encoders.judge.infer([(sentence.text, claim) for sentence in likely])
        best, sentence = max(zip(inferences, likely, strict=True), key=lambda pair: pair[0].supports)
        if best.supports >= _BORNE_OUT and not wording.is_denied(sentence.text, keys):
            return Reading("stated", True, sentence.place)
        if inferences[0].denies >= _BORNE_OUT and re.search(en.DENIAL, likely[0].text, re.IGNORECASE):
            return Reading("stated", False, likely[0].place)
        return Reading("unsure", None, likely[0].place)

    async def _choice(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        readings = [await self._claim(Ask("claim", choice, ask.noun), record, sentences) for choice in ask.choices]
        chosen = [(choice, r) for choice, r in zip(ask.choices, readings, strict=True) if r.value is True]
        if chosen:
            return Reading("stated" if len(chosen) == 1 else "unsure", chosen[0][0], chosen[0][1].place)
        return Reading("unsure", None, next((reading.place for reading in readings if reading.place), None))

    async def _extracts(self, ask: Ask, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Extract]]:
        """What the reader finds, each placed in the sentence where it starts."""
        context = " ".join(sentence.text for sentence in sentences)
        found = []
        for extract in (await self._run.encoders.reader.read([(wording.question_for(ask), context)], most=60))[0]:
            at = 0
            for sentence in sentences:
                if at <= extract.start < at + len(sentence.text):
                    found.append((sentence, Extract(extract.start - at, extract.end - at, extract.odds)))
                at += len(sentence.text) + 1
        return found

    async def context(self, ask: Ask, sentences: Sequence[Sentence], characters: int) -> list[Sentence]:
        """The best sentences that fit, in their own order. A sentence brings the one before, which it may lean on."""
        if sum(len(sentence.text) + 1 for sentence in sentences) <= characters:
            return list(sentences)
        ranked = await self.ranked(ask, sentences)
        if ask.want == "quantity":
            ranked.sort(key=lambda each: -(each[0] + each[1] + 0.4 * bool(wording.quantities_in(each[2].text, ask.dimensions))))
        best = [sentences.index(sentence) for _, _, sentence in ranked]
        kept: set[int] = set()
        for i in dict.fromkeys([*best[:3], *(n + step for n in best[:2] for step in (1, -1)), *best[3:]]):
            if 0 <= i < len(sentences) and (len(sentences[i].text) < characters or not kept):
                kept.add(i)
                characters -= len(sentences[i].text) + 1
        return [sentences[i] for i in sorted(kept)]

    async def _text(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        context = await self.context(ask, sentences, _CONTEXT_CHARACTERS)
        extracts = [(s, e) for s, e in await self._extracts(ask, context) if e.end <= len(s.text)] if context else []
        if not extracts or extracts[0][1].odds < _NO_ODDS:
            return Reading("not_stated")
        sentence, best = extracts[0]
        rival = next((e.odds for s, e in extracts if s is not sentence or e.start >= best.end or e.end <= best.start), -99)
        sure = best.odds >= _FIRM_ODDS and best.odds - rival >= _CLEAR_MARGIN
        sure = sure and not wording.is_denied(sentence.text, wording.topic_keys(ask))
        return Reading("stated" if sure else "unsure", sentence.text[best.start : best.end].strip(" .,*"), sentence.place)

    async def _quantity(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        context = await self.context(ask, sentences, _CONTEXT_CHARACTERS)
        keys = wording.topic_keys(ask)
        found = [(s, q) for s in context for q in wording.quantities_in(s.text, ask.dimensions)]
        on_topic = [s for s in context if wording.overlap(keys, s.text) > 0.5]
        affirmed = [s for s in on_topic if not wording.is_denied(s.text, keys)]
        if not found:
            return Reading("unsure", None, affirmed[0].place) if affirmed and any(map(str.isdigit, affirmed[0].text)) else Reading("not_stated")
        extracts = await self._extracts(ask, context)
        candidates = sorted((_weigh(ask, keys, s, q, extracts) for s, q in found), key=lambda c: -c.score)
        best = candidates[0]
        if best.odds < _FIRM_ODDS and not any(c.nearness > 0.5 for c in candidates):
            if on_topic and not affirmed:
                return Reading("not_stated", None, on_topic[0].place)
            if not affirmed and best.odds < _NO_ODDS and not any(c.nearness for c in candidates):
                return Reading("not_stated")
        rivals = [c.quantity for c in candidates if c.quantity.base != best.quantity.base and best.score - c.score < _CLEAR_MARGIN]
        sure = not rivals and best.score >= _FIRM_ODDS
        return Reading("stated" if sure else "unsure", best.quantity, best.sentence.place, tuple(rivals))


def _are_close(keys: set[str], text: str) -> bool:
    """Whether the words stand together, rather than merely in one long sentence."""
    found = [wording.key_of(word) for word in re.findall(r"\w+", text.lower()) if word not in en.STOPWORDS]
    width = 2 * len(keys) + 2
    return any(keys <= set(found[i : i + width]) for i in range(len(found))) or len(keys) == 1


def _weigh(
    ask: Ask, keys: set[str], sentence: Sentence, quantity: Quantity,
    extracts: Sequence[tuple[Sentence, Extract]],
) -> _Candidate:  # fmt: skip
    """The reader's odds for a quantity, raised by the topic's words beside it, and lowered if it is an exception."""
    text = sentence.text
    covering = (e.odds for s, e in extracts if s is sentence and e.start < quantity.end and e.end > quantity.start and e.end - e.start < 60)
    odds = max(covering, default=-12.0)
    start, end = wording.clause_at(text, quantity.start)
    clause = text[start:end]
    nearness = max(wording.overlap(keys, clause), 0.6 * wording.overlap(keys, text))
    score = max(min(odds, 8), -8) / 2 + 6 * nearness - 1
    lead = text[start : quantity.end]
    for marker in (en.ONE_OFF, en.FORMER):
        is_regular = re.search(en.REGULAR, text[max(start, quantity.start - 25) : quantity.end + 8], re.IGNORECASE) and marker == en.ONE_OFF
        if not re.search(marker, ask.topic, re.IGNORECASE) and re.search(marker, lead + text[quantity.end : end][:40], re.IGNORECASE) and not is_regular:
            score -= 5
    if re.search(en.DENIAL, lead, re.IGNORECASE):
        score -= 2
    return _Candidate(quantity, sentence, odds, nearness, score)
