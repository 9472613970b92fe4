"""What a chat model is to reply about a record, and whether the record's words support its reply."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.results import Place
from tallyhop.core.text import fold, phrase_key
from tallyhop.core.units import DATE, TIME
from tallyhop.models.caller import STRING, object_schema, one_of
from tallyhop.reading import wording
from tallyhop.reading.extractive import candidates_in
from tallyhop.reading.scan import Ask, Reading, Sentence

NOT_STATED = "not stated"


def form_for(ask: Ask, *, quotes: bool, several: bool) -> str:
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


def schema_for(ask: Ask, *, quotes: bool, several: bool, amounts: Sequence[str] = ()) -> dict[str, object]:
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


def _picked(ask: Ask, said: str, place: Place) -> Reading:
    if ask.want == "claim":
        value: bool | str | None = {"yes": True, "no": False}.get(fold(said))
    else:
        value = next((choice for choice in ask.choices if fold(choice) == fold(said)), None)
    return Reading("unsure" if value is None else "stated", value, place)


def _by_quote(ask: Ask, said: str, quote: str, sentences: Sequence[Sentence]) -> Reading:
    """The words need not spell the value: "a fortnight" is 14 days. But they must not plainly give another."""
    if (place := _place_of(quote, sentences)) is None:
        return Reading("unsure")
    if ask.want in ("claim", "choice"):
        return _picked(ask, said, place)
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


def checked(ask: Ask, answer: object, number: object, sentences: Sequence[Sentence]) -> Reading:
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
    if ask.want in ("claim", "choice"):
        return _picked(ask, said, sentence.place)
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
