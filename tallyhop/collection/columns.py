"""Columns that are read from prose: define them, list their cells, and correct them."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlglot import exp

from tallyhop.answering.citing import Citer
from tallyhop.catalog.declared import kind_named
from tallyhop.catalog.joined import whole_records
from tallyhop.catalog.tables import Tables
from tallyhop.core.answer import Answer, Value
from tallyhop.core.catalog import Catalog, Kind
from tallyhop.core.columns import ColumnCell, ColumnCells, ColumnSummary
from tallyhop.core.data import Record, digest_of
from tallyhop.core.errors import InputError
from tallyhop.core.results import Cell
from tallyhop.query import tree as t
from tallyhop.query.calls import call_of
from tallyhop.query.engine import execute
from tallyhop.query.frame import quoted
from tallyhop.query.measures import bind_with_measures
from tallyhop.reading import corrections
from tallyhop.reading.scan import Ask
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus


def summaries(catalog: Catalog) -> list[ColumnSummary]:
    return [
        ColumnSummary(name=each.name, kind=kind.table, ask=each.ask, type=each.type or "text", choices=each.choices)
        for kind in catalog.kinds
        for each in kind.measures
        if each.ask
    ]


def column_named(catalog: Catalog, name: str) -> ColumnSummary:
    known = summaries(catalog)
    found = [each for each in known if name.lower() in (each.name.lower(), f"{each.kind}.{each.name}".lower())]
    if len(found) > 1:
        raise InputError(f"Several kinds have a column {name!r}. Write {found[0].kind}.{found[0].name}.")
    if not found:
        others = f"There are: {', '.join(each.name for each in known)}" if known else "Add one with `column add`"
        raise InputError(f"No column that is read from the text is called {name!r}. {others}.")
    return found[0]


def kind_for(catalog: Catalog, name: str | None) -> Kind:
    """With no name, the one kind that has prose."""
    with_prose = [kind for kind in catalog.kinds if not kind.has_rows] or catalog.kinds
    found = kind_named(name, catalog.kinds) if name else with_prose[0] if len(with_prose) == 1 else None
    if found is None:
        cause = f"There is no kind {name!r}" if name else "It is not plain which records the column is for"
        raise InputError(f"{cause}. Give --kind one of: {', '.join(kind.table for kind in catalog.kinds)}.")
    return found


def entry_for(kind: str, name: str, entry: dict[str, Any] | None) -> dict[str, Any]:
    return {"kinds": {kind: {"columns": {name: entry}}}}


def select_of(column: ColumnSummary) -> str:
    return f"SELECT {quoted(column.name)} FROM {quoted(column.kind)}"


async def cells_of(run: Run, column: ColumnSummary) -> ColumnCells:
    """Reads the cells that are missing or stale."""
    executed = await execute(run, select_of(column))
    [frame] = executed.frames.values()
    notes = next(cells.notes for cells in frame.cells.values() if not cells.column)
    citer, quotes = Citer(), Answer(question="", status="answered", text="")
    own = [notes.get(index, Cell()) for index in range(len(frame.records))]
    numbers = [citer.numbers(cell.places[:1]) for cell in own]
    await citer.cite(run, quotes)
    cited = {citation.n: citation for citation in quotes.citations}
    cells = [
        ColumnCell(
            record=frame.table.kind.name_of(record),
            record_id=run.corpus.catalog.id_of(record),
            value=cell.value if isinstance(cell.value, bool) else cell.shown,
            unit=cell.unit or None,
            state=_state(cell),
            citation=cited[marks[0]] if marks else None,
            corrected=cell.by != "reader",
            needs_review=cell.by == "review",
        )
        for record, cell, marks in zip(frame.records, own, numbers, strict=True)
    ]
    return ColumnCells(
        **column.model_dump(),
        cells=sorted(cells, key=lambda cell: (cell.state != "unsure", not cell.needs_review)),
        unread=sum(cell.is_unread for cell in own),
        warnings=[*run.notices, *filter(None, [run.budget.spent])],
        usage=run.budget.usage.model_copy(update={"seconds": round(run.budget.seconds, 2)}),
    )


def _state(cell: Cell) -> Literal["sure", "unsure", "not_stated"]:
    return "unsure" if cell.is_unsure else "not_stated" if cell.value is None else "sure"


def _reading_in(corpus: Corpus, sql: str) -> tuple[Kind, Ask]:
    bound = bind_with_measures(sql, corpus.derive(Tables))
    calls = [call_of(node) for node in bound.tree.find_all(exp.Anonymous) if t.name_of(node) in ("holds", "read")]
    asks = {call.ask("record"): bound.tables[call.subject.meta[t.TABLE]].kind for call in calls}
    if len(asks) != 1:
        raise InputError(
            f"A verdict needs a query with one holds() or read(), and this has {len(asks)}. "
            "Correct a field in its file, or give the query of one reading."
        )
    [(ask, kind)] = asks.items()
    return kind, ask


def _record_called(catalog: Catalog, kind: Kind, records: Sequence[Record], name: str) -> Record:
    found = [record for record in records if name in (catalog.id_of(record), record.id)]
    names = ((r, (kind.name_of(r), r.name, catalog.path_of(r.source_id))) for r in records)
    found = found or [record for record, own in names if name.casefold() in map(str.casefold, own)]
    if len(found) > 1:
        ids = "; ".join(map(catalog.id_of, found[:5]))
        raise InputError(f"{len(found):,} {kind.plural} are called {name!r}. Give one's id: {ids}.")
    if not found:
        raise InputError(f"No {kind.name} has the id or the name {name!r}.")
    return found[0]


async def correct(run: Run, sql: str, name: str, value: Value, *, clear: bool) -> None:
    """The caller holds the store's writer."""
    kind, ask = _reading_in(run.corpus, sql)
    record = _record_called(run.corpus.catalog, kind, await whole_records(run.corpus.view, kind), name)
    cell = corrections.asked_by(ask), digest_of(run.corpus.catalog.id_of(record))
    others = [each for each in await corrections.stored(run.store) if (each.asked, each.id) != cell]
    added = [] if clear else [await corrections.correction_of(run.corpus.view, run.corpus.catalog, ask, record, value)]
    await corrections.keep(run.store, [*others, *added])
