"""What people have said that a record's text really says. It outranks any reader, and no sync overwrites it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, TypeAdapter

from tallyhop.catalog.joined import whole_records
from tallyhop.core.answer import Value
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record, digest_of
from tallyhop.core.dates import find_dates
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import find_quantities
from tallyhop.core.schema import CORRECTIONS_NOTE
from tallyhop.core.text import fold
from tallyhop.core.units import DATE
from tallyhop.reading.scan import Ask, Reading, with_sentences
from tallyhop.reading.weights import FIRM, LIKELY, SURE, UNLIKELY
from tallyhop.store.protocol import Store, View

_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_MOST_SOUGHT = 50_000  # records of a kind in which a renamed one is looked for
_SHIFT_SPREAD = 1.0  # log-odds; how far readers are usually off on one question
_SHIFTS = [step / 10 for step in range(-40, 41)]


class Correction(BaseModel):
    """The record is known only by digests, so that none of its words outlive it."""

    asked: str
    id: str
    name: str
    text: str
    value: Value
    """None if the record does not say."""


_LIST = TypeAdapter(list[Correction])


async def stored(store: Store) -> list[Correction]:
    return _LIST.validate_json((await store.recall([CORRECTIONS_NOTE])).get(CORRECTIONS_NOTE, "[]"))


async def keep(store: Store, corrections: Iterable[Correction]) -> None:
    """Of two for one cell, the later stays. The caller holds the store's writer."""
    latest = {(each.asked, each.id): each for each in corrections}
    await store.remember({CORRECTIONS_NOTE: _LIST.dump_json(list(latest.values())).decode()})


def asked_by(ask: Ask) -> str:
    return digest_of(str(ask.want == "claim"), fold(ask.topic).rstrip("?"))


async def _text_of(view: View, record: Record) -> str:
    [(_, sentences)] = await with_sentences(view, [record])
    return digest_of(*(sentence.text for sentence in sentences))


async def correction_of(view: View, catalog: Catalog, ask: Ask, record: Record, value: Value) -> Correction:
    if _reading_of(ask, value) is None:
        wanted = {"claim": "yes or no", "choice": f"one of {', '.join(ask.choices)}", "text": "a date"}
        amount = f"an amount in {ask.unit}" if ask.unit else "a number"
        raise InputError(f"{value!r} is not {wanted.get(ask.want, amount)}. Give that, or 'not stated'.")
    return Correction(
        asked=asked_by(ask),
        id=digest_of(catalog.id_of(record)),
        name=digest_of(record.name),
        text=await _text_of(view, record),
        value=value,
    )


def _reading_of(ask: Ask, value: Value) -> Reading | None:
    """None if the value is not of the sort that is asked for."""
    said = str(value).strip()
    if value is None or fold(said) in ("", "not stated"):
        return Reading("not_stated")
    if ask.want == "quantity":
        found = [replace(each, unit=each.unit or ask.unit) for each in find_quantities(said)]
        fits = len(found) == 1 and (not ask.unit or found[0].dimension in ask.dimensions)
        return Reading("stated", found[0]) if fits else None
    if ask.want == "text":
        is_day = [day.ambiguous for day in find_dates(said)] == [False]
        return Reading("stated", said) if is_day or ask.dimensions != (DATE,) else None
    options: Mapping[str, bool | str] = _TRUTHS if ask.want == "claim" else {fold(x): x for x in ask.choices}
    return Reading("stated", options[fold(said)]) if fold(said) in options else None


async def corrected(
    store: Store, view: View, catalog: Catalog, ask: Ask, records: Sequence[Record], readings: Mapping[str, Reading]
) -> dict[str, Reading]:
    """The readings with people's corrections in their places, and with what those teach about the others."""
    asked = asked_by(ask)
    own = {each.id: each for each in await stored(store) if each.asked == asked}
    mended: dict[str, Reading] = {}
    for record in records if own else ():
        if (found := own.get(digest_of(catalog.id_of(record)))) and (said := _reading_of(ask, found.value)):
            is_current = found.text == await _text_of(view, record)
            mended[record.id] = replace(said, place=readings[record.id].place, by="person" if is_current else "review")
    lessons = [(readings[id_].chance, said.value is True) for id_, said in mended.items() if readings[id_].is_weighed]
    shift = shift_from(lessons)
    return {id_: mended.get(id_) or _shifted(reading, shift) for id_, reading in readings.items()}


def moved(chance: float, shift: float) -> float:
    odds = chance * math.exp(shift)
    return odds / (odds + 1 - chance)


def shift_from(lessons: Sequence[tuple[float, bool]]) -> float:
    """The likeliest change in the log-odds of a claim, given the reader's chances beside people's verdicts."""

    def likelihood(shift: float) -> float:
        fits = (moved(chance, shift) if truth else 1 - moved(chance, shift) for chance, truth in lessons)
        return sum(math.log(max(fit, 1e-6)) for fit in fits) - (shift / _SHIFT_SPREAD) ** 2 / 2

    return max(_SHIFTS, key=likelihood)


def _shifted(reading: Reading, shift: float) -> Reading:
    if not (shift and reading.is_weighed and reading.place):
        return reading
    chance = moved(reading.chance, shift)
    if chance >= (LIKELY if reading.is_by_clause else SURE):
        return replace(
            reading, state="stated", value=True, chance=chance, is_faint=reading.is_by_clause and chance < FIRM
        )
    if chance > UNLIKELY:
        return replace(reading, state="unsure", value=None, chance=chance)
    return reading if reading.value is False else replace(reading, state="not_stated", value=None, chance=chance)


async def follow_renames(store: Store, view: View, catalog: Catalog) -> None:
    """A correction whose record is gone moves to the one that has its text, or else alone has its name."""
    corrections = await stored(store)
    kinds = [kind for kind in catalog.kinds if corrections and kind.groups and kind.count <= _MOST_SOUGHT]
    records = {digest_of(catalog.id_of(each)): each for kind in kinds for each in await whole_records(view, kind)}
    lost = [each for each in corrections if each.id not in records]
    if not lost:
        return
    texts = {id_: await _text_of(view, record) for id_, record in records.items()}
    for each in lost:
        heirs = [id_ for id_, text in texts.items() if text == each.text]
        heirs = heirs or [id_ for id_, record in records.items() if digest_of(record.name) == each.name]
        if len(heirs) == 1:
            each.id, each.name = heirs[0], digest_of(records[heirs[0]].name)
    await keep(store, corrections)
