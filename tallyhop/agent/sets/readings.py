"""Have a set of records read, and judge each reading in code."""

from collections.abc import Sequence
from dataclasses import replace

from tallyhop.catalog.joined import whole_records
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.quantities import Quantity, plain_number
from tallyhop.core.results import Outcome, Row, Verdict
from tallyhop.core.units import from_base
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun
from tallyhop.reading.extractive import ExtractiveReader
from tallyhop.reading.generative import ModelReader
from tallyhop.reading.scan import Ask, Reading, RecordReader, Sentence, scan, with_sentences
from tallyhop.reading.usage import with_usage
from tallyhop.reading.weights import SURE, UNLIKELY

IN_OTHER_WORDS = "No record says so in words that the built-in reader knows; one may say it in others."
_LONG_SCAN = 10  # records; from here the cost is shown first
_MOST_PEERS = 400
_TAUGHT_BY = 24  # records; a kind this small is read whole, which takes a few seconds
_TOKENS_A_READING = 250
_SECONDS_A_READING = {"encoders": 0.3, "small": 5.0, "hosted": 0.5}


def with_reading(row: Row, reading: Reading, unit: str) -> Row:
    value, places = reading.value, (reading.place,) if reading.place else row.places
    if not isinstance(value, Quantity):
        return replace(row, places=places, value=value)
    unit = unit if unit and Quantity(1, unit).dimension == value.dimension else value.unit
    return replace(row, places=places, value=plain_number(from_base(value.base, unit)), unit=unit, number=value.base)


def judge(test: p.Reads, reading: Reading, row: Row, negated: bool) -> Verdict:
    """Compare in code. A reading that is unsure between values which all fail, fails."""
    row = with_reading(row, reading, test.ask.unit)
    if reading.state == "not_stated":
        return Verdict(Outcome.REJECTED if test.silence_is_no else Outcome.NOT_STATED, row)
    if reading.spread:
        admits = replace(test.ask, bounds=test.bounds).admits
        passing = sum(chance for quantity, chance in reading.spread if admits(quantity))
        failing = sum(chance for _, chance in reading.spread) - passing
        if passing >= SURE and isinstance(reading.value, Quantity) and admits(reading.value):
            return Verdict(Outcome.MATCHED, row)
        if passing <= UNLIKELY and (failing >= SURE or not negated):
            return Verdict(Outcome.REJECTED if failing >= 0.5 else Outcome.NOT_STATED, row)
    elif isinstance(reading.value, Quantity):
        options = (reading.value, *reading.rivals)
        passes = set(map(replace(test.ask, bounds=test.bounds).admits, options))
        if len(passes) == 1 and (reading.state == "stated" or (reading.rivals and passes == {False})):
            return Verdict(Outcome.MATCHED if True in passes else Outcome.REJECTED, row)
    elif reading.state == "stated" and not (negated and reading.is_faint and not test.silence_is_no):
        return Verdict(Outcome.MATCHED if reading.value else Outcome.REJECTED, replace(row, value=None))
    return Verdict(Outcome.UNSURE, replace(row, value=None) if isinstance(row.value, bool) else row)


async def _peers(run: AskRun, kind: Kind, records: Sequence[Record]) -> list[list[Sentence]]:
    """The text of the records and, where the kind is small, of the others like them."""
    if kind.groups and kind.count <= _MOST_PEERS:
        records = await whole_records(run.view, kind)
    return [sentences for _, sentences in await with_sentences(run.view, records[:_MOST_PEERS])]


async def read_each(run: AskRun, kind: Kind, records: Sequence[Record], ask: Ask) -> dict[str, Reading]:
    if records:
        ask = await with_usage(run, ask, await _peers(run, kind, records))
    reader: RecordReader = ModelReader(run, run.caller) if run.caller else ExtractiveReader(run)
    if len(records) >= _LONG_SCAN:
        pace = _SECONDS_A_READING["encoders" if not run.caller else "small" if run.caller.is_small else "hosted"]
        tokens = f"{len(records) * _TOKENS_A_READING:,} tokens and " if run.caller else ""
        run.report(
            "scan", "reader", ask.topic, f"{len(records):,} records to read: about {tokens}{len(records) * pace:.0f} s"
        )
    if ask.want == "quantity" and not run.caller and 0 < len(records) < kind.count <= _TAUGHT_BY and kind.groups:
        records = await whole_records(run.view, kind)  # the others show how the value is worded
    readings = {}
    async for record, reading in scan(run.view, records, ask, reader, run.budget.is_spent):
        readings[record.id] = reading
        run.progress("Reading records", len(readings), len(records))
    return readings
