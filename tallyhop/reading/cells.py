"""Have a set of records read, and judge each reading in code. Each function gives a cell for each record."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count

from tallyhop.catalog.joined import whole_records
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.dates import find_dates
from tallyhop.core.quantities import Quantity, plain_number
from tallyhop.core.results import Cell
from tallyhop.core.text import clip, singular
from tallyhop.core.units import DATE, from_base
from tallyhop.reading.corrections import corrected
from tallyhop.reading.extractive import ExtractiveReader, measured_in
from tallyhop.reading.generative import ModelReader
from tallyhop.reading.kept import KeptCells
from tallyhop.reading.scan import Ask, Reading, RecordReader, Sentence, scan, with_sentences
from tallyhop.reading.usage import with_usage
from tallyhop.reading.weights import SURE, UNLIKELY
from tallyhop.run import Run
from tallyhop.store.protocol import View

_SAMPLED = 40  # records that show what sort of value a topic has
_LONG_SCAN = 10  # records; from here the cost is shown first
_MOST_PEERS = 400
_TAUGHT_BY = 24  # records; a kind this small is read whole, which takes a few seconds
_TOKENS_A_READING = 250
_SECONDS_A_READING = {"encoders": 0.3, "small": 5.0, "hosted": 0.5}


@dataclass(frozen=True, slots=True)
class Values:
    cells: list[Cell]
    form: str
    unit: str = ""


async def claims(run: Run, kind: Kind, records: Sequence[Record], ask: Ask, *, needs_denial: bool) -> list[Cell]:
    """With `needs_denial`, a text that merely does not bear a claim out is no sure "no"."""
    readings = await read_each(run, kind, records, ask)
    cells = []
    for reading in (readings[record.id] for record in records):
        cell = _cell(reading, "")
        if reading.state == "stated" and not (needs_denial and reading.is_faint):
            cells.append(
                replace(
                    cell, value=bool(reading.value), shown=None, is_likely=reading.is_faint and reading.value is True
                )
            )
        else:
            cells.append(replace(cell, is_unsure=reading.state != "not_stated"))
    return cells


async def comparisons(run: Run, kind: Kind, records: Sequence[Record], ask: Ask, *, is_negated: bool) -> list[Cell]:
    """Whether a quantity lies within the bounds of `ask`. One that is unsure between values which all fail, fails."""
    readings = await read_each(run, kind, records, ask)
    return [_compared(ask, readings[record.id], is_negated) for record in records]


def _compared(ask: Ask, reading: Reading, is_negated: bool) -> Cell:
    cell = _cell(reading, ask.unit)
    if reading.state == "not_stated":
        return cell
    if reading.spread:
        passing = sum(chance for quantity, chance in reading.spread if ask.admits(quantity))
        failing = sum(chance for _, chance in reading.spread) - passing
        if passing >= SURE and isinstance(reading.value, Quantity) and ask.admits(reading.value):
            return replace(cell, value=True)
        if passing <= UNLIKELY and (failing >= SURE or not is_negated):
            return replace(cell, value=False if failing >= 0.5 else None)
    elif isinstance(reading.value, Quantity):
        passes = set(map(ask.admits, (reading.value, *reading.rivals)))
        if len(passes) == 1 and (reading.state == "stated" or (reading.rivals and passes == {False})):
            return replace(cell, value=True in passes)
    return replace(cell, is_unsure=True)


async def values(
    run: Run, kind: Kind, records: Sequence[Record], ask: Ask, *, is_open: bool, as_written: bool
) -> Values:
    """All in one unit: the one asked for, else the commonest. A value of another dimension is unsure.

    With `is_open`, the records decide what sort of value it is. With `as_written`, each is shown in its own unit.
    """
    unit = ask.unit
    if not unit and (is_open or ask.want == "quantity"):
        ask = measured_in(
            ask, [sentences for _, sentences in await with_sentences(run.corpus.view, records[:_SAMPLED])]
        )
    readings = await read_each(run, kind, records, ask)
    own = [readings[record.id] for record in records]
    if ask.dimensions == (DATE,):
        return Values([_dated(reading, ask) for reading in own], "date")
    stated = [reading.value for reading in own if reading.state == "stated"]
    units = Counter(value.unit for value in stated if isinstance(value, Quantity))
    unit = unit or next((unit for unit, _ in units.most_common()), "")
    is_number = ask.want == "quantity" or (bool(stated) and units.total() == len(stated))
    cells = [_valued(reading, unit, is_number, as_written) for reading in own]
    return Values(cells, "number", unit) if is_number else Values(cells, "text")


def _valued(reading: Reading, unit: str, is_number: bool, as_written: bool) -> Cell:
    cell = _cell(reading, unit)
    if reading.state == "not_stated":
        return cell
    if (
        reading.state != "stated"
        or reading.is_faint
        or (is_number and (cell.unit != unit or isinstance(cell.shown, str)))
    ):
        return replace(cell, is_unsure=True)
    value = Decimal(repr(cell.shown)) if is_number else f"{cell.shown} {cell.unit}".strip()
    return replace(_cell(reading, "") if as_written else cell, value=value)


def _dated(reading: Reading, ask: Ask) -> Cell:
    """A month or a year stands for its first day, and is shown as what it is."""
    cell, days = _cell(reading, ""), find_dates(str(reading.value))
    if not days and str(reading.value).isdecimal() and len(str(reading.value)) == 4:
        days = find_dates(f"January {reading.value}")
    elif days:
        is_year = singular(ask.topic.split()[-1]) == "year"
        cell = replace(cell, shown=str(days[0].first)[: 4 if is_year else 10 if days[0].first == days[0].last else 7])
    if reading.state == "stated" and days and not reading.is_faint:
        return replace(cell, value=days[0].first)
    return replace(cell, is_unsure=reading.state != "not_stated")


def _cell(reading: Reading, unit: str) -> Cell:
    """With what there is to show of a reading, and no value yet."""
    value = reading.value
    places = (reading.place,) if reading.place else ()
    cell = Cell(places=places, is_unread=reading.state == "unread", is_skimmed=reading.is_skimmed, by=reading.by)
    if not isinstance(value, Quantity):
        return replace(cell, shown=value)
    unit = unit if unit and Quantity(1, unit).dimension == value.dimension else value.unit
    return replace(cell, shown=plain_number(from_base(value.base, unit)), unit=unit)


async def _peers(view: View, kind: Kind, records: Sequence[Record]) -> list[list[Sentence]]:
    """The text of the records and, where the kind is small, of the others like them."""
    if kind.groups and kind.count <= _MOST_PEERS:
        records = await whole_records(view, kind)
    return [sentences for _, sentences in await with_sentences(view, records[:_MOST_PEERS])]


async def read_each(run: Run, kind: Kind, records: Sequence[Record], ask: Ask) -> dict[str, Reading]:
    kept, readings = None, {}
    if any(measure.ask == ask.topic for measure in kind.measures):
        ask = replace(ask, bounds=())  # a kept cell must serve any comparison
        kept = KeptCells(run, ask, {source.id: source.digest for source in await run.corpus.view.sources()})
        readings = await kept.recall(records)
    if unread := [record for record in records if record.id not in readings]:
        async for record, reading in _read(run, kind, unread, ask):
            readings[record.id] = reading
            if kept:
                await kept.keep(record, reading)
    readings = await corrected(run.store, run.corpus.view, run.corpus.catalog, ask, records, readings)
    if names := [kind.name_of(record) for record in records if readings[record.id].by == "review"]:
        run.warn(f"The text has changed since it was corrected, so review: {clip(', '.join(names), 200)}.", "review")
    return readings


async def _read(run: Run, kind: Kind, records: Sequence[Record], ask: Ask) -> AsyncIterator[tuple[Record, Reading]]:
    ask = await with_usage(run.corpus.searcher, ask, await _peers(run.corpus.view, kind, records))
    reader: RecordReader = ModelReader(run, run.caller) if run.caller else ExtractiveReader(run)
    if len(records) >= _LONG_SCAN:
        pace = _SECONDS_A_READING["encoders" if not run.caller else "small" if run.caller.is_small else "hosted"]
        tokens = f"{len(records) * _TOKENS_A_READING:,} tokens and " if run.caller else ""
        run.report(
            "scan", "reader", ask.topic, f"{len(records):,} records to read: about {tokens}{len(records) * pace:.0f} s"
        )
    if ask.want == "quantity" and not run.caller and 0 < len(records) < kind.count <= _TAUGHT_BY and kind.groups:
        records = await whole_records(run.corpus.view, kind)  # the others show how the value is worded
    done = count(1)
    async for pair in scan(run.corpus.view, records, ask, reader, run.budget.is_spent):
        yield pair
        run.progress("Reading records", next(done), len(records))
