"""Run the steps that cover a whole set: `select` and `extract`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import cast

from tallyhop.agent import plan as p
from tallyhop.agent.reading.extractive import ExtractiveReader, measured_in
from tallyhop.agent.reading.generative import ModelReader
from tallyhop.agent.reading.usage import with_usage
from tallyhop.agent.reading.weights import SURE, UNLIKELY
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.answer import Coverage
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.dates import find_dates
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import phrase_key, singular, stems
from tallyhop.core.units import DATE, from_base
from tallyhop.tools import metadata
from tallyhop.tools.joins import by_name, ids_of, places_of, whole_records, with_referred
from tallyhop.tools.metadata import FieldTest, Logic, Relative, plain_number
from tallyhop.tools.results import Outcome, Place, Result, Row, Verdict
from tallyhop.tools.scan import Ask, Reading, RecordReader, Sentence, mentions, scan, with_sentences

_LONG_SCAN = 10  # records; from here the cost is shown first
_MOST_SILENT = 20  # records that do not say are named if they are this few
_SAMPLED = 40  # records that show what sort of value a topic has
_MOST_PEERS = 400
_TAUGHT_BY = 24  # records; a kind this small is read whole, which takes a few seconds
_TOKENS_A_READING = 250
_SECONDS_A_READING = {"encoders": 0.3, "small": 5.0, "hosted": 0.5}
_FLIPPED = {Outcome.MATCHED: Outcome.REJECTED, Outcome.REJECTED: Outcome.MATCHED}
# With "and", one rejection decides; with "or", one match. Doubt outranks silence in both.
_AND = [Outcome.REJECTED, Outcome.UNSURE, Outcome.NOT_STATED, Outcome.MATCHED]
_OR = [Outcome.MATCHED, Outcome.UNSURE, Outcome.NOT_STATED, Outcome.REJECTED]


def _logic(condition: p.Condition, kind: Kind) -> Logic | None:
    """The condition as filters, if the store can run all of it."""
    if isinstance(condition, FieldTest):
        is_in_code = condition.key in kind.borrowed or isinstance(condition.operand, Relative)
        return None if is_in_code else metadata.logic_of(condition, kind.fields[condition.key])
    if isinstance(condition, p.Negated):
        return ~inner if (inner := _logic(condition.of, kind)) else None
    if isinstance(condition, p.AllOf | p.AnyOf):
        parts = [logic for part in condition.of if (logic := _logic(part, kind))]
        if len(parts) == len(condition.of):
            return (
                metadata.every(parts) if isinstance(condition, p.AllOf) else ~metadata.every([~part for part in parts])
            )
    return None


async def _files(run: Run) -> list[Record]:
    """Each source as one record, with the fields of all that is in it."""
    parts: dict[str, list[Record]] = {}
    async for record in run.view.records(f.EVERYTHING):
        parts.setdefault(record.source_id, []).append(record)
    return [
        Record(
            id_,
            id_,
            run.catalog.path_of(id_),
            f.FILE,
            own[0].start,
            own[0].end,
            fields=tuple(x for r in own for x in r.fields),
        )
        for id_, own in parts.items()
    ]


async def select(run: Run, step: p.Select, results: Mapping[int, Result]) -> Result:
    """The store settles what fields can; only the records that it leaves open are fetched and examined."""
    kind = run.vocabulary.index(step.kind).kind
    conditions = p.conjuncts(step.where)
    settled, silent = Counter[str](), list[Row]()
    if step.among is not None:
        records = [run.records[row.record_id] for row in results[step.among].rows if row.record_id]
    elif not kind.groups:
        records = await _files(run)
    elif kind.described_in:
        named = [set(condition.ids) for condition in conditions if isinstance(condition, p.Named)]
        records = [r for r in await whole_records(run.view, kind) if all(ids & set(ids_of(r)) for ids in named)]
    else:
        ids = [f.Equals(f.ID, condition.ids) for condition in conditions if isinstance(condition, p.Named)]
        scope = f.all_of(kind.filter, *ids)
        logic = metadata.every([logic for condition in conditions if (logic := _logic(condition, kind))])
        open_ = f.any_of(logic.true, f.all_of(logic.doubtful, f.Not(logic.false)))
        records = [record async for record in run.view.records(f.all_of(scope, open_))]
        settled["rejected"] = await run.view.count(f.all_of(scope, logic.false))
        settled["not_stated"] = await run.view.count(scope) - settled["rejected"] - len(records)
        if 0 < settled["not_stated"] <= _MOST_SILENT:
            neither = f.all_of(scope, f.Not(open_), f.Not(logic.false))
            silent = [Row(kind.name_of(record), record.id) async for record in run.view.records(neither)]
    run.records.update((record.id, record) for record in records)
    tester = _Tester(run, kind, results)
    result = Result.of((await tester.test(step.where, records)).values())
    assert result.coverage
    counts = Counter(result.coverage.model_dump()) + settled + Counter(total=settled.total())
    result.coverage = Coverage(**{"total": 0, **counts})
    result.silent += silent
    result.denied = tester.denied
    result.unread = sum(row.record_id in tester.unread for row in result.unsure)
    return result


async def _holding(run: Run, kind: Kind, records: Sequence[Record], key: str) -> list[Record]:
    info = kind.fields[key]
    if not info.via:
        return list(records)
    return await with_referred(
        run.view, records, info, run.vocabulary.index(kind.fields[info.via].refers_to or "").kind
    )


class _Tester:
    def __init__(self, run: Run, kind: Kind, results: Mapping[int, Result]) -> None:
        self.run, self.kind, self.results = run, kind, results
        self.unread: set[str] = set()
        self.denied = 0

    def _row(self, record: Record, *places: Place) -> Row:
        return Row(self.kind.name_of(record), record.id, places)

    async def test(
        self, condition: p.Condition, records: Sequence[Record], negated: bool = False
    ) -> dict[str, Verdict]:
        if isinstance(condition, p.AllOf | p.AnyOf):
            return await self._several(condition, records)
        if isinstance(condition, p.Negated):
            verdicts = await self.test(condition.of, records, not negated)
            return {id_: replace(v, outcome=_FLIPPED.get(v.outcome, v.outcome)) for id_, v in verdicts.items()}
        if isinstance(condition, p.Reads):
            ask = replace(condition.ask, bounds=condition.bounds)
            readings = await read_each(self.run, self.kind, records, ask)
            self.unread.update(id_ for id_, reading in readings.items() if reading.state == "unread")
            self.denied += sum(readings[r.id].state == "stated" or condition.silence_is_no for r in records)
            return {r.id: _judge(condition, readings[r.id], self._row(r), negated) for r in records}
        if isinstance(condition, p.Mentions):
            groups = (*self.kind.groups, *self.kind.described_in)
            where = f.Equals(f.GROUP, groups) if groups else f.EVERYTHING
            found = await mentions(self.run.view, where, condition.phrase, self.run.searcher.languages)
            if not self.kind.groups:
                found = {place.span.source_id: place for place in reversed(found.values())}
            places = {r.id: [found[id_] for id_ in ids_of(r) if id_ in found][:1] for r in records}
            return {r.id: self._verdict(r, bool(places[r.id]), *places[r.id]) for r in records}
        if isinstance(condition, FieldTest | p.Refers) and not (isinstance(condition, p.Refers) and condition.inverse):
            records = await _holding(self.run, self.kind, records, condition.key)
        if isinstance(condition, FieldTest) and isinstance(condition.operand, Relative):
            return await self._relative(condition, condition.operand, records)
        if isinstance(condition, p.Refers):
            return self._refers(condition, records)
        return {record.id: self._plain(condition, record) for record in records}

    async def _several(self, condition: p.AllOf | p.AnyOf, records: Sequence[Record]) -> dict[str, Verdict]:
        order = _AND if isinstance(condition, p.AllOf) else _OR
        verdicts = {record.id: Verdict(order[-1], self._row(record)) for record in records}
        for part in sorted(condition.of, key=lambda part: any(isinstance(leaf, p.Reads) for leaf in p.leaves(part))):
            for id_, new in (await self.test(part, [r for r in records if verdicts[r.id].outcome != order[0]])).items():
                old = verdicts[id_]
                places = (
                    new.row.places
                    if order is _OR and new.outcome == Outcome.MATCHED
                    else old.row.places + new.row.places
                )
                row = replace(new.row if new.row.value is not None else old.row, places=tuple(dict.fromkeys(places)))
                verdicts[id_] = Verdict(min(old.outcome, new.outcome, key=order.index), row)
        for record in records:  # a member that nothing more particular bears out is cited by its name
            if not verdicts[record.id].row.places:
                verdicts[record.id] = replace(verdicts[record.id], row=self._row(record, Place.of(record)))
        return verdicts

    def _verdict(self, record: Record, passed: bool, *places: Place) -> Verdict:
        return Verdict(Outcome.MATCHED if passed else Outcome.REJECTED, self._row(record, *places))

    def _plain(self, test: FieldTest | p.Named | p.NameHas, record: Record) -> Verdict:
        if isinstance(test, p.Named):
            return self._verdict(record, not set(test.ids).isdisjoint(ids_of(record)))
        if isinstance(test, p.NameHas):
            wanted = f" {' '.join(stems(test.words))} "
            return self._verdict(record, wanted in f" {' '.join(stems(self.kind.name_of(record)))} ")
        info = self.kind.fields[test.key]
        row = self._row(record, *metadata.places_for(test, record))
        if test.op in f.COMPARE:
            unit = test.operand.unit if isinstance(test.operand, Quantity) else ""
            shown = metadata.field_value(record, row.name, info, test.measure, unit).row
            row = replace(row, value=shown.value, unit=shown.unit)
        return Verdict(metadata.decide(test, info, record), row)

    async def _relative(self, test: FieldTest, other: Relative, records: Sequence[Record]) -> dict[str, Verdict]:
        def value(record: Record, key: str) -> Verdict:
            return metadata.field_value(record, self.kind.name_of(record), self.kind.fields[key], test.measure)

        assert test.op in f.COMPARE
        op = cast("f.Comparison", test.op)
        if not (other.record_id or other.is_mean):
            records = await _holding(self.run, self.kind, records, other.key)
            return {r.id: metadata.compare_rows(op, value(r, test.key), value(r, other.key)) for r in records}
        peers = [
            r for r in await whole_records(self.run.view, self.kind) if other.is_mean or other.record_id in ids_of(r)
        ]
        values = [value(r, test.key) for r in await _holding(self.run, self.kind, peers, test.key)]
        numbers = [each.row.number for each in values if each.row.number is not None]
        limit = Verdict(Outcome.MATCHED, Row("", number=fmean(numbers))) if other.is_mean and numbers else values[0]
        return {
            r.id: self._verdict(r, False)
            if other.record_id in ids_of(r)
            else metadata.compare_rows(op, value(r, test.key), limit)
            for r in records
        }

    def _refers(self, test: p.Refers, records: Sequence[Record]) -> dict[str, Verdict]:
        earlier = self.results[test.step]
        others = [self.run.records[row.record_id] for row in earlier.rows + earlier.unsure if row.record_id]
        doubtful = {row.record_id for row in earlier.unsure}
        verdicts = {record.id: self._verdict(record, False) for record in records}
        if not test.inverse and self.kind.fields[test.key].count * 2 > self.kind.count:  # else most refer to nothing
            verdicts |= {r.id: Verdict(Outcome.NOT_STATED, self._row(r)) for r in records if not r.all(test.key)}
        holders, targets = (others, records) if test.inverse else (records, others)
        named = by_name(targets, self.run.catalog.kind_of(targets[0]) if targets else None)
        for holder in holders:
            for field in holder.all(test.key):
                for target in (t for text in (field.text, *field.parts) for t in named.get(phrase_key(text), ())):
                    own, other = (target, holder) if test.inverse else (holder, target)
                    if verdicts[own.id].outcome != Outcome.MATCHED:
                        outcome = Outcome.UNSURE if other.id in doubtful else Outcome.MATCHED
                        verdicts[own.id] = Verdict(outcome, self._row(own, *places_of(holder, field)))
        return verdicts


def _with_reading(row: Row, reading: Reading, unit: str) -> Row:
    value, places = reading.value, (reading.place,) if reading.place else row.places
    if not isinstance(value, Quantity):
        return replace(row, places=places, value=value)
    unit = unit if unit and Quantity(1, unit).dimension == value.dimension else value.unit
    return replace(row, places=places, value=plain_number(from_base(value.base, unit)), unit=unit, number=value.base)


def _judge(test: p.Reads, reading: Reading, row: Row, negated: bool) -> Verdict:
    """Compare in code. A reading that is unsure between values which all fail, fails."""
    row = _with_reading(row, reading, test.ask.unit)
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


async def _peers(run: Run, kind: Kind, records: Sequence[Record]) -> list[list[Sentence]]:
    """The text of the records and, where the kind is small, of the others like them."""
    if kind.groups and kind.count <= _MOST_PEERS:
        records = await whole_records(run.view, kind)
    return [sentences for _, sentences in await with_sentences(run.view, records[:_MOST_PEERS])]


async def read_each(run: Run, kind: Kind, records: Sequence[Record], ask: Ask) -> dict[str, Reading]:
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


async def extract(run: Run, step: p.Extract, kind: Kind, source: Result) -> Result:
    """A value for each record of a set. Records that may be in the set stay unsure."""
    attribute = step.attribute
    records = [run.records[row.record_id] for row in source.rows if row.record_id]
    if attribute.key is not None:
        info, records = kind.fields[attribute.key], await _holding(run, kind, records, attribute.key)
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
        row = _with_reading(Row(kind.name_of(record), record.id, (Place.of(record),)), reading, unit)
        outcome = {"stated": Outcome.MATCHED, "not_stated": Outcome.NOT_STATED}.get(reading.state, Outcome.UNSURE)
        if (row.number is not None and row.unit != unit) or (reading.is_faint and not ask.silence_is_no):
            outcome = Outcome.UNSURE
        elif ask.as_written:
            row = _with_reading(row, reading, "")
        if ask.dimensions == (DATE,) and (days := find_dates(str(row.value))):
            is_year = singular(ask.topic.split()[-1]) == "year"
            shown = str(days[0].first)[: 4 if is_year else 10 if days[0].first == days[0].last else 7]
            row = replace(row, value=shown, number=days[0].first.toordinal())
        verdicts.append(Verdict(outcome, row))
    return verdicts
