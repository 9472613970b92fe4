"""Decide a condition for each of some records, in three values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import cast

from tallyhop.agent.sets.readings import judge, read_each
from tallyhop.catalog.joined import by_name, ids_of, places_of, whole_records, with_referred
from tallyhop.core import filters as f
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.quantities import Quantity
from tallyhop.core.results import Outcome, Place, Result, Row, Verdict
from tallyhop.core.text import phrase_key, stems
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun
from tallyhop.reading.scan import mentions
from tallyhop.tools import metadata
from tallyhop.tools.metadata import FieldTest, Relative

_FLIPPED = {Outcome.MATCHED: Outcome.REJECTED, Outcome.REJECTED: Outcome.MATCHED}
# With "and", one rejection decides; with "or", one match. Doubt outranks silence in both.
_AND = [Outcome.REJECTED, Outcome.UNSURE, Outcome.NOT_STATED, Outcome.MATCHED]
_OR = [Outcome.MATCHED, Outcome.UNSURE, Outcome.NOT_STATED, Outcome.REJECTED]


async def holding(run: AskRun, kind: Kind, records: Sequence[Record], key: str) -> list[Record]:
    info = kind.fields[key]
    if not info.via:
        return list(records)
    return await with_referred(
        run.view, records, info, run.vocabulary.index(kind.fields[info.via].refers_to or "").kind
    )


class Tester:
    def __init__(self, run: AskRun, kind: Kind, results: Mapping[int, Result]) -> None:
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
            return {r.id: judge(condition, readings[r.id], self._row(r), negated) for r in records}
        if isinstance(condition, p.Mentions):
            groups = (*self.kind.groups, *self.kind.described_in)
            where = f.Equals(f.GROUP, groups) if groups else f.EVERYTHING
            found = await mentions(self.run.view, where, condition.phrase, self.run.searcher.languages)
            if not self.kind.groups:
                found = {place.span.source_id: place for place in reversed(found.values())}
            places = {r.id: [found[id_] for id_ in ids_of(r) if id_ in found][:1] for r in records}
            return {r.id: self._verdict(r, bool(places[r.id]), *places[r.id]) for r in records}
        if isinstance(condition, FieldTest | p.Refers) and not (isinstance(condition, p.Refers) and condition.inverse):
            records = await holding(self.run, self.kind, records, condition.key)
        if isinstance(condition, FieldTest) and isinstance(condition.operand, Relative):
            return await self._relative(condition, condition.operand, records)
        if isinstance(condition, p.Refers) and condition.shares:
            return await self._shares(condition, records)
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
            records = await holding(self.run, self.kind, records, other.key)
            return {r.id: metadata.compare_rows(op, value(r, test.key), value(r, other.key)) for r in records}
        peers = [
            r for r in await whole_records(self.run.view, self.kind) if other.is_mean or other.record_id in ids_of(r)
        ]
        values = [value(r, test.key) for r in await holding(self.run, self.kind, peers, test.key)]
        numbers = [each.row.number for each in values if each.row.number is not None]
        limit = Verdict(Outcome.MATCHED, Row("", number=fmean(numbers))) if other.is_mean and numbers else values[0]
        return {
            r.id: self._verdict(r, False)
            if other.record_id in ids_of(r)
            else metadata.compare_rows(op, value(r, test.key), limit)
            for r in records
        }

    async def _shares(self, test: p.Refers, records: Sequence[Record]) -> dict[str, Verdict]:
        info, earlier = self.kind.fields[test.key], self.results[test.step]
        others = [self.run.records[row.record_id] for row in earlier.rows if row.record_id]
        others = await holding(self.run, self.kind, others, test.key)
        limits = [metadata.field_value(other, other.name, info) for other in others]
        verdicts = {}
        for record in records:
            own = metadata.field_value(record, self.kind.name_of(record), info)
            each = [metadata.compare_rows("=", own, limit) for limit in limits] or [Verdict(Outcome.UNSURE, own.row)]
            best = min(each, key=lambda verdict: _OR.index(verdict.outcome))
            verdicts[record.id] = Verdict(Outcome.UNSURE, best.row) if earlier.unsure else best
        return verdicts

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
