"""Reading with the encoders. They are confident when wrong, so a reading is sure only if nothing competes."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallyhop.core import english as en
from tallyhop.core.data import Record
from tallyhop.core.errors import ModelError
from tallyhop.core.quantities import Quantity
from tallyhop.core.units import DATE, dimension_of
from tallyhop.models.encoders import Extract
from tallyhop.reading import clauses, wording
from tallyhop.reading.amounts import read_amounts
from tallyhop.reading.claims import read_claim
from tallyhop.reading.forms import by_shape, read_date
from tallyhop.reading.scan import Ask, Reading, Sentence, phrase_pattern
from tallyhop.reading.usage import LONG_RECORD
from tallyhop.reading.weights import SURE
from tallyhop.run import Run

_CONTEXT_CHARACTERS = 1500  # about what the reader takes at once
_IN_SET_WORDS = 12  # sentences; a contract uses a topic's words in definitions and exceptions too
_CLEAR_MARGIN = 3.0  # log-odds by which an answer must beat its best rival
_FIRM_ODDS = 2.0  # log-odds against "no answer" from which a reading is sure
_NO_ODDS = -4.0
_NAMES_THE_TOPIC = 0.6  # share of the words; one word of two names too many other things


@dataclass(frozen=True, slots=True)
class Candidate:
    quantity: Quantity
    sentence: Sentence
    nearness: float
    """The share of the topic's words that its clause has."""
    is_exception: bool


class ExtractiveReader:
    def __init__(self, run: Run) -> None:
        self._run = run

    async def read(self, ask: Ask, records: Sequence[tuple[Record, list[Sentence]]]) -> list[Reading]:
        try:
            if ask.want == "quantity":
                contexts = [await self.context(ask, sentences, _CONTEXT_CHARACTERS) for _, sentences in records]
                return await read_amounts(self._run.corpus, ask, contexts)
            read = {"claim": self._claim, "text": self._text, "choice": self._choice}[ask.want]
            readings = await asyncio.gather(*(read(ask, record, sentences) for record, sentences in records))
            return by_shape(readings, [sentences for _, sentences in records]) if ask.want == "text" else readings
        except ModelError as error:
            self._run.warn(f"The text could not be read. {error}")
            return [Reading("unsure")] * len(records)

    async def ranked(self, ask: Ask, sentences: Sequence[Sentence]) -> list[tuple[float, float, Sentence]]:
        """The sentences that may be about the topic, best first, with their shares of its words and their cosines."""
        keys = wording.topic_keys(ask)
        shares = [(wording.overlap(keys, sentence.text), sentence) for sentence in sentences]
        if len(shares) > LONG_RECORD:  # only those that share words are weighed by meaning
            shares = sorted((pair for pair in shares if pair[0] >= 0.3), key=lambda pair: -pair[0])
            shares = shares[: _IN_SET_WORDS if ask.usage.is_set else 5]
        if ask.usage.is_set:  # words decide, and of two sentences with the same, the shorter says less else
            return [(share, 0, s) for share, s in sorted(shares, key=lambda pair: (-pair[0], len(pair[1].text)))]
        cosines = await self._run.corpus.searcher.similarity(ask.topic, [sentence.text for _, sentence in shares])
        scored = [(share, cosine, sentence) for (share, sentence), cosine in zip(shares, cosines, strict=True)]
        return sorted(scored, key=lambda each: -(each[0] + each[1]))

    async def _claim(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        if ask.usage.is_long:
            return await clauses.read_claim(self._run.corpus, ask, sentences)
        if wording.lacks_a_name(ask, [record.name, *(sentence.text for sentence in sentences)]):
            return Reading("not_stated", chance=0)
        if codes := wording.names_only(ask):
            having = [s for s in sentences if all(phrase_pattern(code).search(s.text) for code in codes)]
            plain = [s for s in having if not re.search(f"{en.DENIAL}|{en.FORMER}|{en.UNREAL}", s.text, re.IGNORECASE)]
            if plain:
                return Reading("stated", True, plain[0].place)
        return await read_claim(self._run.corpus, ask, await self.ranked(ask, sentences))

    async def _choice(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        """One of the choices holds, so the likeliest is taken where it is well ahead."""
        readings = [await self._claim(Ask("claim", choice, ask.noun), record, sentences) for choice in ask.choices]
        choice, best = max(zip(ask.choices, readings, strict=True), key=lambda pair: pair[1].chance)
        is_ahead = best.place is not None and best.chance > SURE * sum(reading.chance for reading in readings)
        return Reading("stated" if is_ahead else "unsure", choice if best.place else None, best.place)

    async def _extracts(self, ask: Ask, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Extract]]:
        """What the reader finds, each placed in the sentence where it starts."""
        context = " ".join(sentence.text for sentence in sentences)
        found = []
        for extract in (await self._run.corpus.encoders.reader.read([(wording.question_for(ask), context)], most=60))[
            0
        ]:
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
        if ask.usage.is_long:
            return await self._best_clauses(ask, sentences, characters)
        ranked = await self.ranked(ask, sentences)
        first: list[int] = []
        if ask.want == "quantity":
            # The value stands in a sentence on the topic or soon after one, so those come before any other.
            holding = {sentences.index(candidate.sentence) for candidate in candidates_in(ask, sentences)}
            topical = [sentences.index(sentence) for share, _, sentence in ranked if share > 0.5][:3] or [
                sentences.index(s) for _, _, s in ranked[:1]
            ]
            following = [n + step for n in topical[:1] for step in (0, 1, 2)]
            first = [
                *following,
                *sorted(holding, key=lambda i: min((abs(i - n - 0.4) for n in topical), default=0))[:3],
                *topical,
            ]
        best = [sentences.index(sentence) for _, _, sentence in ranked]
        kept: set[int] = set()
        for i in dict.fromkeys([*first, *best[:3], *(n + step for n in best[:2] for step in (1, -1)), *best[3:]]):
            if 0 <= i < len(sentences) and (len(sentences[i].text) < characters or not kept):
                kept.add(i)
                characters -= len(sentences[i].text) + 1
        return [sentences[i] for i in sorted(kept)]

    async def _best_clauses(self, ask: Ask, sentences: Sequence[Sentence], characters: int) -> list[Sentence]:
        every = clauses.clauses_of(sentences)
        best = [every.index(clause) for clause in await clauses.likeliest(self._run.corpus.searcher, ask, every)]
        kept: list[int] = []
        for n in dict.fromkeys([*best, *(n + step for n in best for step in (-1, 1))]):
            if 0 <= n < len(every) and (len(every[n].text) < characters or not kept):
                kept.append(n)
                characters -= len(every[n].text) + 1
        return [sentence for n in sorted(kept) for sentence in every[n].sentences]

    async def _text(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        if ask.dimensions == (DATE,) and (dated := read_date(ask, sentences)):
            return dated
        context = await self.context(ask, sentences, _CONTEXT_CHARACTERS)
        extracts = [(s, e) for s, e in await self._extracts(ask, context) if e.end <= len(s.text)] if context else []
        if not extracts or extracts[0][1].odds < _NO_ODDS:
            return Reading("not_stated")
        sentence, best = extracts[0]
        rival = next(
            (e.odds for s, e in extracts if s is not sentence or e.start >= best.end or e.end <= best.start), -99
        )
        sure = best.odds >= _FIRM_ODDS and best.odds - rival >= _CLEAR_MARGIN
        sure = sure and not wording.is_denied(sentence.text, wording.topic_keys(ask))
        return Reading(
            "stated" if sure else "unsure", sentence.text[best.start : best.end].strip(" .,*"), sentence.place
        )


def candidates_in(ask: Ask, sentences: Sequence[Sentence]) -> list[Candidate]:
    """The quantities that could be the value. One that holds only at first, held before or is denied cannot."""
    keys = wording.topic_keys(ask)
    found = (
        _candidate(ask, keys, sentence, quantity)
        for i, sentence in enumerate(sentences)
        for quantity in wording.quantities_in(sentence.text, ask.dimensions, sentences[i - 1].text if i else "")
    )
    return [candidate for candidate in found if not candidate.is_exception]


def _candidate(ask: Ask, keys: wording.Keys, sentence: Sentence, quantity: Quantity) -> Candidate:
    text = sentence.text
    start, end = wording.clause_at(text, quantity.start)
    clause, lead = text[start:end], text[start : quantity.start]
    is_repeated = re.search(
        en.REGULAR,
        text[max(start, quantity.start - 12) : quantity.end] + text[quantity.end :][:11].partition(",")[0],
        re.IGNORECASE,
    )
    is_one_off = re.search(en.ONE_OFF, lead + text[quantity.end : end], re.IGNORECASE) and not is_repeated
    is_former = re.search(en.FORMER, text[: quantity.start], re.IGNORECASE)
    is_asked_for = re.search(f"{en.ONE_OFF}|{en.FORMER}", ask.topic, re.IGNORECASE)
    is_exception = ((is_one_off or is_former) and not is_asked_for) or wording.is_denied(clause, keys)
    nearness = max(wording.overlap(keys, clause), 0.55 * wording.overlap(keys, text))
    return Candidate(quantity, sentence, nearness, bool(is_exception))


def measured_in(ask: Ask, records: Sequence[Sequence[Sentence]]) -> Ask:
    """If most records that speak of a topic give one sort of quantity for it, that quantity is what is asked."""
    if ask.want == "quantity" and not any(ask.dimensions) and re.search(en.OF_MONEY, ask.topic, re.IGNORECASE):
        priced = sum(any(wording.quantities_in(s.text, (en.MONEY,)) for s in own) for own in records)
        ask = replace(ask, dimensions=(en.MONEY,)) if 2 * priced > len(records) else ask
    keys = wording.topic_keys(ask)
    units: Counter[str] = Counter()
    speaking = 0
    for sentences in records:
        near = [sentence for sentence in sentences if wording.overlap(keys, sentence.text) >= _NAMES_THE_TOPIC]
        found = (
            _candidate(ask, keys, s, q) for s in near for q in wording.quantities_in(s.text, ask.dimensions) if q.unit
        )
        units.update({c.quantity.unit for c in found if c.nearness >= _NAMES_THE_TOPIC})
        speaking += bool(near)
    if not units:  # no record uses the topic's words, so only the commonest unit can narrow it down
        units.update(c.quantity.unit for own in records for c in candidates_in(ask, own) if ask.dimensions)
        return replace(ask, unit=max(sorted(units), key=units.__getitem__)) if units else ask
    unit = max(sorted(units), key=units.__getitem__)
    agreeing = sum(n for other, n in units.items() if dimension_of(other) == dimension_of(unit))
    return (
        replace(ask, want="quantity", dimensions=(dimension_of(unit),), unit=ask.unit or unit)
        if agreeing * 2 > speaking
        else ask
    )
