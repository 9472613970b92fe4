"""Run a `select` step."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tallyhop.agent.sets.readings import IN_OTHER_WORDS
from tallyhop.agent.sets.testing import Tester
from tallyhop.catalog.joined import ids_of, whole_records
from tallyhop.core import filters as f
from tallyhop.core.answer import Coverage
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.memory import in_bulk
from tallyhop.core.results import Outcome, Result, Row, Verdict
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun
from tallyhop.tools import metadata
from tallyhop.tools.metadata import FieldTest, Logic, Relative

_MOST_SILENT = 20  # records that do not say are named if they are this few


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


async def _files(run: AskRun) -> list[Record]:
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


def _passed(conditions: Sequence[p.Condition], kind: Kind, records: Sequence[Record]) -> dict[str, Verdict]:
    """Records that the store passed on plain tests of their own fields need only their rows."""
    tests = [each for each in conditions if isinstance(each, FieldTest) and _logic(each, kind)]
    if len(tests) < len(conditions):
        return {}
    rows = ((record.id, metadata.member_row(tests, kind, record)) for record in records)
    with in_bulk():
        return {id_: Verdict(Outcome.MATCHED, row) for id_, row in rows if row}


async def select(run: AskRun, step: p.Select, results: Mapping[int, Result]) -> Result:
    """The store settles what fields can; only the records that it leaves open are fetched and examined."""
    kind = run.vocabulary.index(step.kind).kind
    conditions = p.conjuncts(step.where)
    settled, silent, verdicts = Counter[str](), list[Row](), dict[str, Verdict]()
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
        if logic.doubtful == f.NOTHING or await run.view.count(f.all_of(scope, logic.true)) == len(records):
            verdicts = _passed(conditions, kind, records)
        settled["rejected"] = await run.view.count(f.all_of(scope, logic.false))
        settled["not_stated"] = await run.view.count(scope) - settled["rejected"] - len(records)
        if 0 < settled["not_stated"] <= _MOST_SILENT:
            neither = f.all_of(scope, f.Not(open_), f.Not(logic.false))
            silent = [Row(kind.name_of(record), record.id) async for record in run.view.records(neither)]
    run.records.update((record.id, record) for record in records)
    tester = Tester(run, kind, results)
    undecided = [record for record in records if record.id not in verdicts]
    verdicts |= await tester.test(step.where, undecided)
    result = Result.of(verdicts[id_] for id_ in dict.fromkeys(record.id for record in records))
    assert result.coverage
    counts = Counter(result.coverage.model_dump()) + settled + Counter(total=settled.total())
    result.coverage = Coverage(**{"total": 0, **counts})
    result.silent += silent
    result.denied = tester.denied
    is_claim = any(isinstance(part, p.Reads) and not part.bounds for part in conditions)
    if is_claim and records and not (result.rows or result.unsure or run.caller):
        result.doubts.append(IN_OTHER_WORDS)
    result.unread = sum(row.record_id in tester.unread for row in result.unsure)
    return result
