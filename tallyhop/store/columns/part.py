"""The rows of a large table that pass a filter."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tallyhop.core.data import Passage, Record, Span
from tallyhop.core.errors import Outdated, StoreError
from tallyhop.core.memory import in_bulk
from tallyhop.store.columns import duck
from tallyhop.store.columns.table import Table

_PAGE = 1000
_BLOCK = 1024  # characters; the text is fetched in such blocks


@dataclass(frozen=True)
class Part:
    table: Table
    folder: Path
    where: str = "true"

    def narrowed(self, where: str) -> "Part":
        return self if where == "true" else replace(self, where=f"({self.where}) AND ({where})")

    @property
    def is_whole(self) -> bool:
        return self.where == "true"

    @property
    def relation(self) -> str:
        return (
            f"(FROM read_parquet({duck.path_literal(self.folder / self.table.file)}, "
            f"hive_partitioning = false) WHERE {self.where})"
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A writer deletes a file as soon as its source is replaced, whoever is reading it."""
        import duckdb

        path = self.folder / self.table.file
        try:
            yield
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            remedy = f"Remove {self.table.form.source_id} from the store, and ingest it again."
            if not path.exists():
                raise Outdated(f"The store has lost {path}. {remedy}") from error
            raise StoreError(f"The store's file {path} is damaged. {remedy}") from error

    def pages(self, selected: str, rest: str = "") -> Iterator[list[Any]]:
        """In the order of the file, unless `rest` says otherwise."""
        with self.reading(), duck.cursor() as cursor:
            cursor.execute(f"SELECT {selected} FROM {self.relation} {rest}")
            while page := cursor.fetchmany(_PAGE):
                yield page

    def rows(self, selected: str, rest: str = "") -> list[Any]:
        with self.reading(), duck.cursor() as cursor:
            return cursor.execute(f"SELECT {selected} FROM {self.relation} {rest}").fetchall()

    def column(self, selected: str, rest: str = "") -> list[Any]:
        """One value for each row. This is several times quicker than `rows`."""
        with self.reading(), duck.cursor() as cursor:
            cursor.execute(f"SELECT {selected} AS value FROM {self.relation} {rest}")
            values: list[Any] = cursor.fetchnumpy()["value"].tolist()
            return values

    @cached_property
    def count(self) -> int:
        return self.table.count if self.is_whole else int(self.rows("count(*)")[0][0])

    def records(self) -> Iterator[list[Record]]:
        for page in self.pages(self.table.selected):
            with in_bulk():
                records = [self.table.record(row) for row in page]
            yield records

    def passages(self, rest: str = "") -> Iterator[list[Passage]]:
        table = self.table
        for page in self.pages(f"{table.selected}, {table.id_sql}, {table.name_sql}", rest):
            yield [table.passage(row[:-2], *row[-2:]) for row in page]

    def cut(self, spans: Sequence[Span]) -> list[str]:
        """The part of each span that lies in this table. Each row is followed by an empty line."""

        blocks = {n for span in spans for n in range(span.start // _BLOCK, span.end // _BLOCK + 1)}
        first, last = min(span.start for span in spans), max(span.end for span in spans)
        near = f"{duck.among(f'start // {_BLOCK}', blocks)} OR {duck.among(f'stop // {_BLOCK}', blocks)}"
        where = f"stop >= {first} AND start < {last} AND ({near} OR stop - start > {_BLOCK})"
        rows = self.narrowed(where).rows(f"start, {self.table.text_sql}")
        starts, found = [start for start, _ in rows], []
        for span in spans:
            own = rows[max(bisect_right(starts, span.start) - 1, 0) : bisect_right(starts, span.end - 1)]
            text, at = "".join(f"{text}\n\n" for _, text in own), own[0][0] if own else 0
            found.append(text[max(span.start - at, 0) : span.end - at])
        return found
