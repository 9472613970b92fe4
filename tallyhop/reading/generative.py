"""Reading with a chat model. It points at a sentence; code checks that the sentence bears its answer out."""

import asyncio
import json
import re
from bisect import bisect_right
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from tallyhop.core.data import Record, digest_of
from tallyhop.core.quantities import Quantity, find_quantities, show_value
from tallyhop.core.results import Place
from tallyhop.core.text import clip, fold, phrase_key
from tallyhop.core.tokens import count_tokens
from tallyhop.core.units import DATE, TIME
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import STRING, Caller, NoReply, fitting, object_schema, one_of, parse_object
from tallyhop.reading import wording
from tallyhop.reading.amounts import is_comparable
from tallyhop.reading.extractive import ExtractiveReader, candidates_in
from tallyhop.reading.forms import by_shape
from tallyhop.reading.scan import Ask, Reading, Sentence
from tallyhop.reading.weights import UNLIKELY
from tallyhop.run import Run
from tallyhop.store.protocol import cache

NOT_STATED = "not stated"
_REPLY_TOKENS = {True: 48, False: 120}  # by whether the model is small
_SMALL_WHOLE = 1300  # characters; a small model reads a record this short whole, and else only its best sentences
_SMALL_EXCERPT = 700
_LARGE_EXCERPT = 8000
_SHORT_RECORD = 1500  # characters; records this short share a call
_MOST_SHARING = 10
_DOUBTFUL_YES = (1 / 3, 2 / 3)  # neither answer is twice as likely as the other
_SETTLED = 0.97  # the encoders' chance from which a small model is no more often right than they are
_FIRM_NO = 0.85  # small models say "no" for "not stated" too, but less firmly


@dataclass(frozen=True, slots=True)
class Excerpt:
    name: str
    source_id: str
    sentences: Sequence[Sentence]


def _form(ask: Ask, *, quotes: bool, several: bool) -> str:
    """A small model cannot copy words reliably, so it points at a sentence by its number."""
    amount = "a length of time" if ask.dimensions[:1] == (TIME,) else "the amount"
    answer = {
        "quantity": f"{amount}, as one number with its unit"
        + (f", such as 3 {ask.unit}" if ask.unit and quotes else ""),
        "claim": "yes if the text bears it out, no if the text says otherwise",
        "text": "a date as YYYY-MM-DD" if quotes and ask.dimensions == (DATE,) else "a few words",
        "choice": f"one of {json.dumps(ask.choices, ensure_ascii=False)}",
    }[ask.want]
    pointer = (
        '"quote": the exact words that show it' if quotes else '"sentence": the number of the sentence that shows it'
    )
    silent = f'If the text says nothing on the matter, the answer is "{NOT_STATED}"' + (
        "." if quotes else " and the sentence is 0."
    )
    each = (
        'Reply in JSON with "readings", one for each text. Each has "text": its number,'
        if several
        else "Reply in JSON with"
    )
    return f'{each} {pointer}, and "answer": {answer}. {silent}'


def _schema(ask: Ask, *, quotes: bool, several: bool, amounts: Sequence[str] = ()) -> dict[str, object]:
    answers = {"claim": one_of("yes", "no", NOT_STATED), "choice": one_of(*ask.choices, NOT_STATED)}
    answer = one_of(*amounts, NOT_STATED) if amounts else answers.get(ask.want, STRING)
    one = {"quote": STRING, "answer": answer} if quotes else {"sentence": {"type": "integer"}, "answer": answer}
    if not several:
        return object_schema(**one)
    return object_schema(readings={"type": "array", "items": object_schema(text={"type": "integer"}, **one)})


def _place_of(quote: str, sentences: Sequence[Sentence]) -> Place | None:
    """The sentences in which the words stand. They may run over several, or leave some out between dots."""
    keys = [f"{phrase_key(sentence.text)} " for sentence in sentences]
    whole, ends, found = f" {''.join(keys)}", list(accumulate(map(len, keys))), []
    for piece in filter(None, map(phrase_key, re.split(r"\.{3}|…|\[\d+\]", quote))):
        if (at := whole.find(f" {piece} " if piece.isascii() else piece)) < 0:
            return None
        found += [bisect_right(ends, at), bisect_right(ends, at + len(piece) - 1)]
    return _both(sentences[min(found)].place, sentences[min(max(found), len(keys) - 1)].place) if found else None


def _by_quote(ask: Ask, said: str, quote: str, sentences: Sequence[Sentence]) -> Reading:
    """The words need not spell the value: "a fortnight" is 14 days. But they must not plainly give another."""
    if (place := _place_of(quote, sentences)) is None:
        return Reading("unsure")
    if ask.want == "claim":
        return (
            Reading("stated", fold(said) == "yes", place)
            if fold(said) in ("yes", "no")
            else Reading("unsure", None, place)
        )
    if ask.want == "choice":
        choice = next((choice for choice in ask.choices if fold(choice) == fold(said)), None)
        return Reading("stated" if choice else "unsure", choice, place)
    if ask.want == "text":
        return Reading("stated", said, place)
    given = wording.quantities_in(said, ask.dimensions) or [
        replace(q, unit=ask.unit) for q in find_quantities(said) if not q.unit
    ]
    if len(given) != 1:
        return Reading("unsure", None, place)
    own = [q for q in find_quantities(quote) if q.dimension == given[0].dimension and not q.ordinal]
    is_plain = len(own) == 1 and any(map(str.isdigit, quote[own[0].start : own[0].end]))
    is_other = is_plain and own[0].base != given[0].base and not re.search(r"\d:\d\d|twice|double|half|times", quote)
    return Reading("unsure" if is_other else "stated", given[0], place)


def borne_out(ask: Ask, answer: object, number: object, sentences: Sequence[Sentence]) -> Reading:
    """A model's answer as a reading. `number` is its sentence's, or its quote.

    Whatever its own sentence does not support is unsure."""
    said = "yes" if answer is True else "no" if answer is False else str(answer).strip()
    sentence = sentences[number - 1] if isinstance(number, int) and 0 < number <= len(sentences) else None
    if answer is None or not said:
        return Reading("unsure")
    if fold(said).rstrip(".") in (NOT_STATED, "not_stated", "none", "n/a") or (fold(said) == "no" and number == 0):
        return Reading("not_stated")
    if isinstance(number, str):
        return (
            Reading("not_stated")
            if fold(said) == "no" and not number.strip()
            else _by_quote(ask, said, number, sentences)
        )
    if sentence is None:
        return Reading("unsure")
    if ask.want == "claim":
        return (
            Reading("stated", fold(said) == "yes", sentence.place)
            if fold(said) in ("yes", "no")
            else Reading("unsure", None, sentence.place)
        )
    if ask.want == "choice":
        choice = next((choice for choice in ask.choices if fold(choice) == fold(said)), None)
        return Reading("stated" if choice else "unsure", choice, sentence.place)
    if ask.want == "text":
        supported = f" {phrase_key(said)} " in f" {phrase_key(sentence.text)} " or (
            fold(said) in fold(sentence.text) and not said.isascii()
        )
        return Reading("stated" if supported and phrase_key(said) else "unsure", said, sentence.place)
    given = next(iter(wording.quantities_in(said, ask.dimensions) or find_quantities(said)), None)
    at = sentences.index(sentence)
    # A small model may miscount the sentences; then one that has both the value and the topic is the quote.
    near = [c for c in candidates_in(ask, sentences) if abs(sentences.index(c.sentence) - at) <= 1 or c.nearness > 0.2]
    for candidate in sorted(
        near, key=lambda c: abs(sentences.index(c.sentence) - at)
    ):  # "it is then that ..." leans on its neighbour
        quantity = candidate.quantity
        if given and (
            quantity.base == given.base or (quantity.amount == given.amount and not (quantity.unit and given.unit))
        ):
            is_beside = abs(sentences.index(candidate.sentence) - at) <= 1
            place = _both(sentence.place, candidate.sentence.place) if is_beside else candidate.sentence.place
            rivals = _other_spans(quantity, sentences)
            return Reading("unsure" if rivals else "stated", quantity, place, rivals)
    if not any(q.unit for q in find_quantities(sentence.text)) and (elapsed := wording.elapsed_in(sentence.text)):
        return Reading("stated", elapsed[0], sentence.place)
    return Reading("unsure", given if given and wording.quantities_in(said, ask.dimensions) else None, sentence.place)


def _other_spans(quantity: Quantity, sentences: Sequence[Sentence]) -> tuple[Quantity, ...]:
    """A time that code worked out from the clock is only a guess where the clock gives others too."""
    texts = ["", *(sentence.text for sentence in sentences)]
    spans = [span for before, text in pairwise(texts) for span in wording.elapsed_in(text, before)]
    return tuple(span for span in spans if span.base != quantity.base) if quantity in spans else ()


def _both(first: Place, second: Place) -> Place:
    """One quote over two sentences of a record."""
    start, end = min(first.span.start, second.span.start), max(first.span.end, second.span.end)
    return replace(first, span=first.span._replace(start=start, end=end)) if end - start < 700 else second


def _tempered(ask: Ask, reading: Reading, chances: Mapping[str, float] | None) -> Reading:
    """A yes or no over which the model hesitated is unsure."""
    if ask.want != "claim" or not chances or reading.state == "unsure":
        return reading
    if _DOUBTFUL_YES[0] < chances["yes"] < _DOUBTFUL_YES[1]:
        return replace(reading, state="unsure")
    return replace(reading, is_faint=reading.value is False and chances["no"] < _FIRM_NO)


def _is_settled(ask: Ask, reading: Reading) -> bool:
    """Whether the encoders leave a small model nothing to decide."""
    if reading.spread:
        could_pass = not ask.bounds or any(ask.admits(quantity) for quantity, _ in reading.spread)
        return reading.chance >= _SETTLED or not could_pass
    return reading.place is not None and reading.is_literal


def _beside(small: Reading, encoders: Reading) -> Reading:
    """Where two weak readers differ, it is unsure. That they agree makes neither surer than it was."""
    if small.state in ("unsure", "unread"):
        return small
    is_against = encoders.chance <= UNLIKELY if small.value is True else encoders.value is True
    return replace(small, state="unsure", place=small.place or encoders.place) if is_against else small


class ModelReader:
    def __init__(self, run: Run, caller: Caller) -> None:
        self._run, self._caller, self._extractive = run, caller, ExtractiveReader(run)
        self._quotes, self._reply_tokens = not caller.is_small, _REPLY_TOKENS[caller.is_small]

    def _room(self, ask: Ask, *, several: bool) -> int:
        schema, form = (
            _schema(ask, quotes=self._quotes, several=several),
            _form(ask, quotes=self._quotes, several=several),
        )
        room = self._caller.room("read", 0 if several else self._reply_tokens, schema, form)
        return room - count_tokens(wording.question_for(ask)) - 100

    async def read(self, ask: Ask, records: Sequence[tuple[Record, list[Sentence]]]) -> list[Reading]:
        settled: dict[int, Reading] = {}
        if self._caller.is_small and ask.want in ("quantity", "text"):
            first = await self._extractive.read(ask, records)
            settled = {i: reading for i, reading in enumerate(first) if _is_settled(ask, reading)}
        excerpts = {
            i: Excerpt(record.name, record.source_id, await self._excerpt(ask, sentences))
            for i, (record, sentences) in enumerate(records) if i not in settled
        }  # fmt: skip
        settled |= dict(zip(excerpts, await self.read_excerpts(ask, list(excerpts.values())), strict=True))
        if self._caller.is_small and ask.want == "claim":
            first = await self._extractive.read(ask, records)
            settled = {i: _beside(reading, first[i]) for i, reading in settled.items()}
        readings = [settled[i] for i in range(len(records))]
        if ask.want == "text" and self._caller.is_small and all(reading.state != "unread" for reading in readings):
            return by_shape(readings, [sentences for _, sentences in records])
        return readings

    async def _excerpt(self, ask: Ask, sentences: list[Sentence]) -> list[Sentence]:
        size = _LARGE_EXCERPT
        if self._caller.is_small:
            size = (
                _SMALL_WHOLE
                if sum(len(sentence.text) + 1 for sentence in sentences) <= _SMALL_WHOLE
                else _SMALL_EXCERPT
            )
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
            _form(ask, quotes=self._quotes, several=False),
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
            _tempered(ask, borne_out(ask, known[key][0], known[key][1], e.sentences), known[key][2])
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
        question, form = wording.question_for(ask), _form(ask, quotes=self._quotes, several=several)
        pointer = "quote" if self._quotes else "sentence"
        texts = ["\n".join([f"Text {n}: {clip(e.name, 120)}", *_numbered(e)]) for n, e in enumerate(excerpts, 1)]
        lines = texts if several else _numbered(excerpts[0])
        shown: list[str] = []

        def fill(room: int) -> Mapping[str, str]:
            name = "" if several else clip(excerpts[0].name, 120)
            shown[:] = fitting(lines, room - count_tokens(name + question))
            return {"text": "\n".join([name, *shown]).lstrip(), "question": question}

        amounts: list[str] = []
        if self._caller.is_small and ask.want == "quantity":  # left free, it answers with amounts of other things
            found = [c.quantity for c in candidates_in(ask, excerpts[0].sentences)]
            likely = [q for q in found if not ask.unit or is_comparable(q, Quantity(1, ask.unit))]
            amounts = [show_value(q.amount, q.unit) for q in likely or found]
        schema = _schema(ask, quotes=self._quotes, several=several, amounts=list(dict.fromkeys(amounts))[:12])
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
