"""Reading with the encoders. They are confident when wrong, so a reading is sure only if nothing competes."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallyhop.agent.grammar import english as en
from tallyhop.agent.reading import wording
from tallyhop.agent.run import Run
from tallyhop.core.data import Record
from tallyhop.core.errors import ModelError
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS
from tallyhop.core.units import TIME, dimension_of
from tallyhop.models.encoders import Extract
from tallyhop.tools.scan import Ask, Reading, Sentence

_SHORT_RECORD = 24  # sentences; up to here every one is weighed by meaning, beyond it only those that share words
_CONTEXT_CHARACTERS = 1500  # about what the reader takes at once
_ON_TOPIC = 0.42  # cosine from which a sentence that shares no word may still be a paraphrase
_BORNE_OUT = 0.85  # probability of entailment from which a paraphrase counts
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
        read = {"claim": self._claim, "quantity": self._quantity, "text": self._text, "choice": self._choice}[ask.want]
        try:
            readings = await asyncio.gather(*(read(ask, record, sentences) for record, sentences in records))
        except ModelError as error:
            self._run.warn(f"The text could not be read. {error}")
            return [Reading("unsure")] * len(records)
        if (
            ask.dimensions
            and len(records) > 4
            and sum(r.place is not None and r.state != "unsure" for r in readings) * 3 < len(records)
        ):
            # Few records use the question's words, so one that lacks them may well say it in others.
            held = [any(wording.quantities_in(s.text, ask.dimensions) for s in own) for _, own in records]
            return [
                Reading("unsure") if r == Reading("not_stated") and has else r
                for r, has in zip(readings, held, strict=True)
            ]
        return readings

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
        if wording.lacks_a_name(ask, [record.name, *(sentence.text for sentence in sentences)]):
            return Reading("not_stated")
        literal = [sentence for sentence in sentences if wording.overlap(keys, sentence.text) == 1]
        close = [sentence for sentence in literal if _are_close(keys, sentence.text)]
        affirmed = [s for s in close if not wording.is_denied(s.text, keys) and not re.search(en.FORMER, s.text, re.I)]
        denied = [s for s in close if wording.is_denied(s.text, keys)]
        if affirmed or denied:
            return Reading(
                "unsure" if affirmed and denied else "stated",
                bool(affirmed),
                (affirmed or denied)[0].place,
                is_literal=len(keys) == 1,
            )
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

    async def _text(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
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

    async def _quantity(self, ask: Ask, record: Record, sentences: list[Sentence]) -> Reading:
        context = await self.context(ask, sentences, _CONTEXT_CHARACTERS)
        keys = wording.topic_keys(ask)
        regular = sorted(candidates_in(ask, context), key=lambda c: -c.nearness)
        on_topic = [s for s in context if wording.overlap(keys, s.text) > 0.5]
        affirmed = [s for s in on_topic if not wording.is_denied(s.text, keys)]
        first = dict(list(keys.items())[:1])  # "there is no mast" also settles the mast's height
        on_topic = on_topic or [s for s in context if wording.is_denied(s.text, first)]
        if regular and regular[0].nearness >= _NAMES_THE_TOPIC:
            near = [
                c
                for c in regular
                if c.nearness > regular[0].nearness - 0.2 and is_comparable(c.quantity, regular[0].quantity)
            ]
            if len({c.quantity.base for c in near}) == 1 and (
                not ask.unit or is_comparable(regular[0].quantity, Quantity(1, ask.unit))
            ):
                return Reading("stated", regular[0].quantity, regular[0].sentence.place, is_literal=True)
        elif on_topic and not affirmed:
            return Reading("not_stated", None, on_topic[0].place)
        if not ask.dimensions and not any(wording.overlap(keys, sentence.text) for sentence in context):
            return Reading("not_stated")  # with no word and no unit to go by, any number would do
        if not regular:
            return Reading("unsure", None, affirmed[0].place) if affirmed else Reading("not_stated")
        extracts = await self._extracts(ask, context)
        odds = {
            c: max((e.odds for s, e in extracts if s is c.sentence and _covers(e, c.quantity)), default=-12)
            for c in regular
        }
        best = max(regular, key=lambda c: min(odds[c], 8) / 2 + 6 * c.nearness)
        if not affirmed and odds[best] < 0 and not any(c.nearness for c in regular):
            return Reading("not_stated")
        rivals = {c.quantity.base: c.quantity for c in regular if is_comparable(c.quantity, best.quantity)}
        del rivals[best.quantity.base]
        is_asked = not ask.unit or is_comparable(best.quantity, Quantity(1, ask.unit))
        is_alone = not rivals and (bool(ask.unit) or len({c.quantity.base for c in regular}) == 1)
        sure = is_alone and is_asked and (odds[best] >= _FIRM_ODDS or (odds[best] > 0 and best.nearness > 0))
        return Reading("stated" if sure else "unsure", best.quantity, best.sentence.place, tuple(rivals.values()))


def _are_close(keys: wording.Keys, text: str) -> bool:
    """Whether the words stand together, rather than merely in one long sentence."""
    found = [wording.key_of(word) for word in re.findall(r"\w+", text.lower()) if word not in STOPWORDS]
    width = 2 * len(keys) + 2
    return any(keys.keys() <= set(found[i : i + width]) for i in range(len(found))) or len(keys) == 1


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


def _covers(extract: Extract, quantity: Quantity) -> bool:
    return extract.start < quantity.end and extract.end > quantity.start and extract.end - extract.start < 60


def is_comparable(first: Quantity, second: Quantity) -> bool:
    """Whether two quantities could be values of one thing. What one text gives in hours it does not give in years."""
    if first.dimension != second.dimension:
        return False
    ratio = Quantity(1, first.unit).base / Quantity(1, second.unit).base
    return first.dimension != TIME or 1 / 100 < ratio < 100


def measured_in(ask: Ask, records: Sequence[Sequence[Sentence]]) -> Ask:
    """If most records that speak of a topic give one sort of quantity for it, that quantity is what is asked."""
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
