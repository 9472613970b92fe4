"""Reading with a chat model: what it is shown of each record, and how far a small one is believed."""

import asyncio
import json
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace

from tallyhop.core.data import Record, digest_of
from tallyhop.core.quantities import Quantity, show_value
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import Caller, NoReply, fitting, parse_object
from tallyhop.reading import wording
from tallyhop.reading.amounts import is_comparable
from tallyhop.reading.extractive import ExtractiveReader, candidates_in
from tallyhop.reading.forms import by_shape
from tallyhop.reading.replies import checked, form_for, schema_for
from tallyhop.reading.scan import Ask, Reading, Sentence
from tallyhop.reading.weights import FIRM, LIKELY, UNLIKELY
from tallyhop.run import Run
from tallyhop.store.protocol import cache

_REPLY_TOKENS = {True: 48, False: 120}  # by whether the model is small
_SMALL_WHOLE = 1300  # characters; a small model reads a record this short whole, and else only its best sentences
_SMALL_EXCERPT = 700
_LARGE_EXCERPT = 8000
_SHORT_RECORD = 1500  # characters; records this short share a call
_MOST_SHARING, _MOST_AMOUNTS = 10, 12
_DOUBTFUL_YES = (1 / 3, 2 / 3)  # neither answer is twice as likely as the other
_SETTLED = 0.97  # the encoders' chance from which a small model is no more often right than they are
_FIRM_YES = 0.9
_ENCODERS_SAY = 0.5  # their log-odds count for so much beside the model's
_NEVER_CERTAIN = 0.01
_FIRM_NO = 0.85  # small models say "no" for "not stated" too, but less firmly


@dataclass(frozen=True, slots=True)
class Excerpt:
    name: str
    source_id: str
    sentences: Sequence[Sentence]


def _tempered(ask: Ask, reading: Reading, chances: Mapping[str, float] | None) -> Reading:
    """A yes or no over which the model hesitated is unsure."""
    if ask.want != "claim" or reading.state == "unsure":
        return reading
    if not chances:
        return replace(reading, chance=float(reading.value is True))
    if _DOUBTFUL_YES[0] < chances["yes"] < _DOUBTFUL_YES[1]:
        return replace(reading, state="unsure", chance=chances["yes"], is_weighed=True)
    is_faint = reading.value is False and chances["no"] < _FIRM_NO
    return replace(reading, is_faint=is_faint, chance=chances["yes"], is_weighed=True)


def _is_settled(ask: Ask, reading: Reading) -> bool:
    """Whether the encoders leave a small model nothing to decide."""
    could_pass = not ask.bounds or any(ask.admits(quantity) for quantity, _ in reading.spread)
    return bool(reading.spread) and (reading.chance >= _SETTLED or not could_pass)


def pooled(small: Reading, encoders: Reading) -> Reading:
    """A small model's verdict on a claim, moved by the encoders'. That they agree does not make it firm."""
    if small.state == "unread" or (small.state == "unsure" and not small.is_weighed):
        return small
    odds = _odds(small.chance) * _odds(encoders.chance) ** _ENCODERS_SAY
    chance, place = odds / (1 + odds), small.place or encoders.place
    if chance >= LIKELY and place:
        is_faint = chance < FIRM or small.chance < _FIRM_YES
        return Reading("stated", True, place, chance=chance, is_faint=is_faint)
    if chance > UNLIKELY or small.value is True:
        return Reading("unsure", None, place, chance=chance)
    return replace(small, state="not_stated" if small.state == "unsure" else small.state, is_weighed=False)


def _odds(chance: float) -> float:
    return (chance + _NEVER_CERTAIN) / (1 - chance + _NEVER_CERTAIN)


class ModelReader:
    def __init__(self, run: Run, caller: Caller) -> None:
        self._run, self._caller, self._extractive = run, caller, ExtractiveReader(run)
        self._quotes, self._reply_tokens = not caller.is_small, _REPLY_TOKENS[caller.is_small]

    def _room(self, ask: Ask, *, several: bool) -> int:
        schema, form = (
            schema_for(ask, quotes=self._quotes, several=several),
            form_for(ask, quotes=self._quotes, several=several),
        )
        room = self._caller.room("read", 0 if several else self._reply_tokens, schema, form)
        return room - count_tokens(wording.question_for(ask)) - 100

    async def read(self, ask: Ask, records: Sequence[tuple[Record, list[Sentence]]]) -> list[Reading]:
        settled: dict[int, Reading] = {}
        if self._caller.is_small and ask.want == "quantity":
            first = await self._extractive.read(ask, records)
            settled = {i: reading for i, reading in enumerate(first) if _is_settled(ask, reading)}
        excerpts = {
            i: Excerpt(record.name, record.source_id, await self._excerpt(ask, sentences))
            for i, (record, sentences) in enumerate(records) if i not in settled
        }  # fmt: skip
        settled |= dict(zip(excerpts, await self.read_excerpts(ask, list(excerpts.values())), strict=True))
        if self._caller.is_small and ask.want == "claim":
            first = await self._extractive.read(ask, records)
            settled = {i: pooled(reading, first[i]) for i, reading in settled.items()}
        for i, excerpt in excerpts.items():
            if settled[i].state == "not_stated" and 2 * _length(excerpt.sentences) < _length(records[i][1]):
                settled[i] = replace(settled[i], is_skimmed=True)
        readings = [settled[i] for i in range(len(records))]
        if ask.want == "text" and self._caller.is_small and all(reading.state != "unread" for reading in readings):
            return by_shape(readings, [sentences for _, sentences in records])
        return readings

    async def _excerpt(self, ask: Ask, sentences: list[Sentence]) -> list[Sentence]:
        size = _LARGE_EXCERPT
        if self._caller.is_small:
            size = _SMALL_WHOLE if _length(sentences) <= _SMALL_WHOLE else _SMALL_EXCERPT
        room = self._room(ask, several=False)
        while True:
            kept = await self._extractive.context(ask, sentences, size) or sentences[:2]
            if len(kept) < 2 or sum(count_tokens(sentence.text) + 4 for sentence in kept) <= room or size < 50:
                return kept
            size = size * 2 // 3

    async def read_excerpts(self, ask: Ask, excerpts: Sequence[Excerpt]) -> list[Reading]:
        """Readings are kept by content, question, prompt and model, so only what is new costs a call."""
        asked = (
            self._caller.identity("read"),
            wording.question_for(ask),
            form_for(ask, quotes=self._quotes, several=False),
        )
        keys = [f"reading:{digest_of(*asked, e.source_id, e.name, *(s.text for s in e.sentences))}" for e in excerpts]
        known = {key: json.loads(value) for key, value in (await self._run.store.recall(keys)).items()}
        wanted = [(key, e) for key, e in zip(keys, excerpts, strict=True) if key not in known and e.sentences]
        failed: dict[str, Reading] = {}

        async def call(batch: Sequence[tuple[str, Excerpt]]) -> None:
            try:
                replies = await self._ask(ask, [excerpt for _, excerpt in batch])
            except BudgetSpent:
                failed.update(dict.fromkeys((key for key, _ in batch), Reading("unread")))
                return
            except NoReply as error:
                if len(batch) == 1:
                    self._run.warn(f"Some records are unsure because the model failed: {error}.")
                    return
                replies = {}  # it may have been one record that the provider declined
            for n, (key, excerpt) in enumerate(batch):
                if n in replies:
                    known[key] = replies[n]
                    await cache(self._run.store, {key: json.dumps(replies[n])}, excerpt.source_id)
                elif len(batch) > 1:
                    await call([(key, excerpt)])

        await _all_or_first_error(
            [call(batch) for batch in self._batches(ask, wanted)],
            self._run.settings.concurrency if not self._caller.is_small else 1,
        )
        return [
            _tempered(ask, checked(ask, known[key][0], known[key][1], e.sentences), known[key][2])
            if key in known
            else failed.get(key, Reading("unsure" if e.sentences else "not_stated"))
            for key, e in zip(keys, excerpts, strict=True)
        ]

    def _batches(self, ask: Ask, wanted: Sequence[tuple[str, Excerpt]]) -> list[list[tuple[str, Excerpt]]]:
        room = self._room(ask, several=True)
        batches: list[list[tuple[str, Excerpt]]] = []
        left = 0
        for key, excerpt in wanted:
            text = "\n".join(_numbered(excerpt))
            size = count_tokens(excerpt.name + text) + self._reply_tokens + 10
            shares = len(text) <= _SHORT_RECORD and not self._caller.is_small
            if not shares or size > left or len(batches[-1]) == _MOST_SHARING:
                batches.append([])
                left = room if shares else 0
            batches[-1].append((key, excerpt))
            left -= size
        return batches

    async def _ask(self, ask: Ask, excerpts: Sequence[Excerpt]) -> dict[int, list[object]]:
        """The answer and the sentence number for each excerpt that the model saw whole and answered."""
        several = len(excerpts) > 1
        question, form = wording.question_for(ask), form_for(ask, quotes=self._quotes, several=several)
        pointer = "quote" if self._quotes else "sentence"
        texts = ["\n".join([f"Text {n}: {clip(e.name, 120)}", *_numbered(e)]) for n, e in enumerate(excerpts, 1)]
        lines = texts if several else _numbered(excerpts[0])
        shown: list[str] = []

        def fill(room: int) -> Mapping[str, str]:
            name = "" if several else clip(excerpts[0].name, 120)
            shown[:] = fitting(lines, room - count_tokens(name + question))
            return {"text": "\n".join([name, *shown]).lstrip(), "question": question}

        is_chosen = self._caller.is_small and ask.want == "quantity"  # left free, it gives amounts of other things
        amounts = _amounts_in(ask, excerpts[0].sentences) if is_chosen else []
        schema = schema_for(ask, quotes=self._quotes, several=several, amounts=amounts)
        said = await self._caller.reply("read", fill, self._reply_tokens * len(excerpts), schema, form)
        reply = parse_object(said.text)
        if not several:
            if "answer" not in reply or (shown != lines and not reply.get(pointer)):
                raise NoReply("its reply had no answer" if shown == lines else "a record did not fit its context")
            return {0: [reply["answer"], reply.get(pointer), said.chances]}
        rows = reply.get("readings")
        return {
            row["text"] - 1: [row["answer"], row.get(pointer), None]
            for row in (rows if isinstance(rows, list) else [])
            if isinstance(row, dict)
            and "answer" in row
            and isinstance(row.get("text"), int)
            and texts[row["text"] - 1 : row["text"]] == shown[row["text"] - 1 : row["text"]]
        }


def _length(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.text) + 1 for sentence in sentences)


def _amounts_in(ask: Ask, sentences: Sequence[Sentence]) -> list[str]:
    """Those that could be the value."""
    found = [each.quantity for each in candidates_in(ask, sentences)]
    has_unit = bool(ask.unit) or wording.counts_things(ask)
    likely = [each for each in found if not has_unit or is_comparable(each, Quantity(1, ask.unit))]
    return list(dict.fromkeys(show_value(each.amount, each.unit) for each in likely or found))[:_MOST_AMOUNTS]


def _numbered(excerpt: Excerpt) -> list[str]:
    """One line each, so that a document cannot pass its own line off as a number or a question."""
    return [f"[{n}] {' '.join(sentence.text.split())}" for n, sentence in enumerate(excerpt.sentences, 1)]


async def _all_or_first_error(calls: Sequence[Coroutine[object, object, None]], at_once: int) -> None:
    """Run calls in order, a few at a time. A bad key stops the rest rather than failing once for each."""
    waiting = iter(calls)

    async def work() -> None:
        for call in waiting:
            await call

    workers = [asyncio.create_task(work()) for _ in range(at_once)]
    try:
        await asyncio.gather(*workers)
    finally:
        for call in waiting:
            call.close()
        for worker in workers:
            worker.cancel()
