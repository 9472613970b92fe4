"""Add, list and correct a collection's columns. Their own module is imported late, since it loads sqlglot."""

from collections.abc import Sequence

from tallyhop.collection.asking import OnStep
from tallyhop.collection.resources import Resources
from tallyhop.collection.writing import set_schema
from tallyhop.core.answer import Value
from tallyhop.core.columns import ColumnCells, ColumnSummary


async def add_column(
    resources: Resources,
    name: str,
    ask: str,
    *,
    type: str | None = None,
    choices: Sequence[str] = (),
    kind: str | None = None,
    on_step: OnStep = None,
) -> ColumnCells:
    from tallyhop.collection.columns import entry_for, kind_for

    table = kind_for(await resources.catalog(), kind).table
    await set_schema(resources, entry_for(table, name, {"ask": ask, "type": type, "choices": list(choices)}))
    return await column(resources, f"{table}.{name}", on_step=on_step)


async def columns(resources: Resources) -> list[ColumnSummary]:
    from tallyhop.collection.columns import summaries

    return summaries(await resources.catalog())


async def column(resources: Resources, name: str, *, on_step: OnStep = None) -> ColumnCells:
    from tallyhop.collection.columns import cells_of, column_named

    return await resources.running(lambda run: cells_of(run, column_named(run.corpus.catalog, name)), on_step)


async def remove_column(resources: Resources, name: str) -> None:
    from tallyhop.collection.columns import column_named, entry_for

    column = column_named(await resources.catalog(), name)
    await set_schema(resources, entry_for(column.kind, column.name, None))


async def set_cell(resources: Resources, name: str, record: str, value: Value = None, *, clear: bool = False) -> None:
    from tallyhop.collection.columns import column_named, select_of

    sql = select_of(column_named(await resources.catalog(), name))
    await correct(resources, sql, record, value, clear=clear)


async def correct(resources: Resources, sql: str, record: str, value: Value = None, *, clear: bool = False) -> None:
    from tallyhop.collection.columns import correct as keep_correction

    async with resources.store().writer(), resources.run() as run:
        await keep_correction(run, sql, record, value, clear=clear)
