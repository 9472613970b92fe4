"""The methods of a collection for its columns and their corrections."""

from collections.abc import Callable, Sequence

from tallyhop.collection.resources import fresh
from tallyhop.collection.writing import Writing
from tallyhop.core.answer import Step, Value
from tallyhop.core.columns import ColumnCells, ColumnSummary

_OnStep = Callable[[Step], None] | None


class Reviewing(Writing):
    async def aadd_column(
        self, name: str, ask: str, *, type: str | None = None, choices: Sequence[str] = (), kind: str | None = None,
        on_step: _OnStep = None,
    ) -> ColumnCells:  # fmt: skip
        """Put a question to every record of a kind, and keep the answers as a column. Called again, it goes on."""
        from tallyhop.collection.columns import entry_for, kind_for

        async with self._view() as (_, catalog):
            table = kind_for(catalog, kind).table
        await self.aset_schema(entry_for(table, name, {"ask": ask, "type": type, "choices": list(choices)}))
        return await self.acolumn(f"{table}.{name}", on_step=on_step)

    async def acolumns(self) -> list[ColumnSummary]:
        """The columns that are read from the text."""
        from tallyhop.collection.columns import summaries

        async with self._view() as (_, catalog):
            return summaries(catalog)

    async def acolumn(self, name: str, *, on_step: _OnStep = None) -> ColumnCells:
        """A column's cells with their quotes, the unsure first. Those that are missing or stale are read now."""
        from tallyhop.collection.columns import cells_of, column_named

        async def read() -> ColumnCells:
            async with self._run(on_step) as run:
                return await cells_of(run, column_named(run.catalog, name))

        return await fresh(read)

    async def aremove_column(self, name: str) -> None:
        from tallyhop.collection.columns import column_named, entry_for

        async with self._view() as (_, catalog):
            column = column_named(catalog, name)
        await self.aset_schema(entry_for(column.kind, column.name, None))

    async def aset_cell(self, name: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        """Correct a column for one record, given by its name or id. None says that the record does not say."""
        from tallyhop.collection.columns import column_named, select_of

        async with self._view() as (_, catalog):
            sql = select_of(column_named(catalog, name))
        await self.acorrect(sql, record, value, clear=clear)

    async def acorrect(self, sql: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        """The same for the one `holds` or `read` of a query, such as an answer's."""
        from tallyhop.collection.columns import correct

        async with self._store().writer(), self._run() as run:
            await correct(run, sql, record, value, clear=clear)

    def add_column(
        self, name: str, ask: str, *, type: str | None = None, choices: Sequence[str] = (), kind: str | None = None,
        on_step: _OnStep = None,
    ) -> ColumnCells:  # fmt: skip
        return self._loop.run(self.aadd_column(name, ask, type=type, choices=choices, kind=kind, on_step=on_step))

    def columns(self) -> list[ColumnSummary]:
        return self._loop.run(self.acolumns())

    def column(self, name: str, *, on_step: _OnStep = None) -> ColumnCells:
        return self._loop.run(self.acolumn(name, on_step=on_step))

    def remove_column(self, name: str) -> None:
        self._loop.run(self.aremove_column(name))

    def set_cell(self, name: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        self._loop.run(self.aset_cell(name, record, value, clear=clear))

    def correct(self, sql: str, record: str, value: Value = None, *, clear: bool = False) -> None:
        self._loop.run(self.acorrect(sql, record, value, clear=clear))
