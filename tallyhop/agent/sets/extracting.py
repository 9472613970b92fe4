"""Run an `extract` step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tallyhop.agent.sets.readings import IN_OTHER_WORDS, read_each, with_reading
from tallyhop.agent.sets.testing import holding
from tallyhop.core.answer import Coverage
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.dates import find_dates
from tallyhop.core.quantities import Quantity
from tallyhop.core.results import Outcome, Place, Result, Row, Verdict
from tallyhop.core.text import singular
from tallyhop.core.units import DATE
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun
from tallyhop.reading.extractive import measured_in
from tallyhop.reading.scan import Ask, Reading, with_sentences
from tallyhop.tools import metadata

_SAMPLED = 40  # records that show what sort of value a topic has


async def extract(run: AskRun, step: p.Extract, kind: Kind, source: Result) -> Result:
    """A value for each record of a set. Records that may be in the set stay unsure."""
    attribute = step.attribute
    records = [run.records[row.record_id] for row in source.rows if row.record_id]
    if attribute.key is not None:
        info, records = kind.fields[attribute.key], await holding(run, kind, records, attribute.key)
        verdicts = [metadata.field_value(r, kind.name_of(r), info, attribute.measure, attribute.unit) for r in records]
    else:
        assert attribute.ask
        ask = attribute.ask
        if ask.want != "claim" and not ask.unit and (attribute.is_open or ask.want == "quantity"):
            ask = measured_in(ask, [sentences for _, sentences in await with_sentences(run.view, records[:_SAMPLED])])
        readings = await read_each(run, kind, records, ask)
        verdicts = _read_values(kind, records, readings, replace(ask, unit=attribute.unit))
    before = {row.record_id: row.places for row in source.rows}
    for i, verdict in enumerate(verdicts):  # keep what put the record in the set, unless that was only its name
        earlier = [place for place in before[verdict.row.record_id] if place.span != records[i].span()]
        verdicts[i] = replace(
            verdict, row=replace(verdict.row, places=tuple(dict.fromkeys([*earlier, *verdict.row.places])))
        )
    result = Result.of(verdicts)
    assert result.coverage
    if whole := source.coverage:
        result.coverage = Coverage(
            total=whole.total, matched=result.coverage.matched, rejected=whole.rejected + whole.matched - len(records),
            not_stated=whole.not_stated + result.coverage.not_stated, unsure=whole.unsure + result.coverage.unsure,
        )  # fmt: skip
    result.unsure += [replace(row, value=None, unit="") for row in source.unsure]
    result.doubts = list(source.doubts)
    if attribute.ask and attribute.ask.want == "claim" and not (run.caller or any(row.value for row in result.rows)):
        result.doubts.append(IN_OTHER_WORDS)
    return result


def _read_values(kind: Kind, records: Sequence[Record], readings: Mapping[str, Reading], ask: Ask) -> list[Verdict]:
    """All in one unit: the one asked for, else the commonest. A value of another dimension is unsure."""
    stated = [readings[record.id].value for record in records if readings[record.id].state == "stated"]
    units = Counter(value.unit for value in stated if isinstance(value, Quantity))
    unit = ask.unit or next((unit for unit, _ in units.most_common()), "")
    verdicts = []
    for record in records:
        reading = readings[record.id]
        if ask.silence_is_no and reading.state == "not_stated":
            reading = Reading("stated", False)
        row = with_reading(Row(kind.name_of(record), record.id, (Place.of(record),)), reading, unit)
        outcome = {"stated": Outcome.MATCHED, "not_stated": Outcome.NOT_STATED}.get(reading.state, Outcome.UNSURE)
        if (row.number is not None and row.unit != unit) or (reading.is_faint and not ask.silence_is_no):
            outcome = Outcome.UNSURE
        elif ask.as_written:
            row = with_reading(row, reading, "")
        if ask.dimensions == (DATE,) and (days := find_dates(str(row.value))):
            is_year = singular(ask.topic.split()[-1]) == "year"
            shown = str(days[0].first)[: 4 if is_year else 10 if days[0].first == days[0].last else 7]
            row = replace(row, value=shown, number=days[0].first.toordinal())
        verdicts.append(Verdict(outcome, row))
    return verdicts
