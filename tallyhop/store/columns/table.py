"""What is known of a large table without opening its file, and how a row of it becomes a record.

The file has a column of text for each of the table's, `c0` and on, beside these: `n`, the row's number from 1; `start`
and `stop`, its span in the source's text; `repeat` and `shared`, as `RowForm.record` takes them.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

from tallyhop.core import filters as f
from tallyhop.core.data import Field, Passage, Record, stem_of
from tallyhop.core.rows import Cell, RowForm
from tallyhop.core.values import Style, field_key, read_fields
from tallyhop.store.columns.duck import literal

FOLDER = "tables"
FEW_VALUES = 5000  # of a column; Python reads so many in a few tenths of a second
Stored = Sequence[Any]
"""A row as `Table.selected` gives it."""


@dataclass(frozen=True)
class Table:
    file: str
    title: str
    form: RowForm
    labels: tuple[str, ...]
    distinct: tuple[int, ...]
    """How many different values each column has."""
    count: int
    start: int
    end: int
    language: str = ""
    common: tuple[Field, ...] = ()
    """The fields that each row has from its file."""
    overridden: tuple[str, ...] = ()
    """The keys of the columns that given metadata replaces."""

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, data: str) -> Self:
        values = _tupled(json.loads(data))
        form = _tupled(values["form"])
        form["styles"] = {label: Style(**style) for label, style in form["styles"].items()}
        common = tuple(Field(**_tupled(field)) for field in values["common"])
        values |= {"form": RowForm(**form), "common": common}
        return cls(**values)

    @cached_property
    def keys(self) -> dict[int, str]:
        """The key of each column's field, by its place."""
        keys = (field_key(label) for label in self.labels)
        return {place: key for place, key in enumerate(keys) if key not in self.overridden}

    def places_of(self, key: str) -> list[int]:
        """The columns whose values may give a field or an index entry of this key."""
        return [
            at for at, own in self.keys.items() if key == own or key.startswith((f"{own} > ", f"{own}#", f"{own}["))
        ]

    def fields(self, place: int, text: str) -> list[Field]:
        return read_fields(self.labels[place], text, 0, 0, self.form.styles[self.labels[place]])

    def template(self, fields: Sequence[Field] = ()) -> Record:
        """What all its records have in common."""
        form = self.form
        return Record("", form.source_id, "", form.group, 0, 0, fields=(*fields, *self.common))

    def entries(self, of_passages: bool) -> list[f.Entry]:
        """The index entries that every row has."""
        own = [*f.record_entries(self.template())[1:], (f.IN_COLUMNS, "")]
        return f.passage_entries(own, Passage("", "", "", 0, "", self.title)) if of_passages else own

    @property
    def selected(self) -> str:
        return ", ".join(['n, start, "repeat", shared', *(f"c{place}" for place in range(len(self.labels)))])

    def cells(self, row: Stored) -> list[Cell]:
        cells, at = [], row[1]
        for label, text in zip(self.labels, row[4:], strict=True):
            if text is not None:
                cells.append(Cell(label, text, at, at + len(label) + 2 + len(text)))
                at = cells[-1].end + 1
        return cells

    def text(self, row: Stored) -> str:
        return "\n".join(f"{label}: {text}" for label, text in zip(self.labels, row[4:], strict=True) if text)

    def record(self, row: Stored) -> Record:
        record = self.form.record(self.cells(row), row[0], is_name_shared=row[3], repeat=row[2])
        own = (
            (field for field in record.fields if field.key not in self.overridden) if self.overridden else record.fields
        )
        common = (replace(field, start=record.start, end=record.end) for field in self.common)
        return replace(record, fields=(*own, *common))

    def passage(self, row: Stored, id_: str, name: str) -> Passage:
        return Passage(id_, name, self.form.source_id, row[1], self.text(row), self.title, None, self.language)

    # The rest says in SQL what `RowForm` does. tests/store/test_columns.py holds the two together.

    def columns(self, labels: Sequence[str]) -> list[str]:
        return [f"c{self.labels.index(label)}" for label in labels]

    @property
    def key_sql(self) -> str:
        return f"""({" || ', ' || ".join(self.columns(self.form.key)) or "NULL::VARCHAR"})"""

    @property
    def own_name_sql(self) -> str:
        joined = f"concat_ws(' ', {', '.join(self.columns(self.form.names))})"
        return (
            rf"nullif(regexp_replace({joined}, '[\s\p{{Z}}]+', ' ', 'g'), '')" if self.form.names else "NULL::VARCHAR"
        )

    @property
    def name_sql(self) -> str:
        own, key, stem = self.own_name_sql, self.key_sql, stem_of(self.form.source_id)
        plain = f"coalesce({own}, {key}, {literal(f'{stem} row ')} || n)"
        return f"CASE WHEN shared THEN {own} || ' (' || coalesce({key}, 'row ' || n) || ')' ELSE {plain} END"

    @property
    def id_sql(self) -> str:
        local = self.key_sql if self.form.is_key_unique else f"n || ':' || {self.key_sql}"
        return f"({literal(f'{self.form.source_id}#{self.form.place}')} || coalesce({local}, n::VARCHAR))"

    @property
    def text_sql(self) -> str:
        lines = (f"{literal(f'{label}: ')} || c{place}" for place, label in enumerate(self.labels))
        return f"concat_ws(chr(10), {', '.join(lines)})"

    @property
    def identity_sql(self) -> str:
        said = f"{literal(f'{self.form.key_prefix}=')} || coalesce({self.key_sql}, {self.own_name_sql})"
        return f"coalesce({said}, left(md5({self.text_sql}), 16))"

    @property
    def record_key_sql(self) -> str:
        return f"""({self.identity_sql} || CASE WHEN "repeat" > 1 THEN '~' || "repeat" ELSE '' END)"""


def _tupled(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
