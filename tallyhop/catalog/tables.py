"""The tables that a query can name, and their columns. The names are public: see docs/sql.md."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

from tallyhop.core import filters as f
from tallyhop.core.catalog import UNNAMED, Catalog, FieldInfo, Kind, Measure, Sheet, TableSummary
from tallyhop.core.quantities import SCALES
from tallyhop.core.text import label_key, plural
from tallyhop.core.units import CURRENCIES, dimension_of, unit_called
from tallyhop.core.values import field_key, label_unit

ColumnType: TypeAlias = Literal["text", "number", "date", "timestamp", "list", "boolean"]
ID, NAME, SOURCE, ROW = "_id", "_name", "_source", "_row"
FILE_KIND, FIGURE_KIND = "file", "figure"
_FIGURE_COLUMNS = (
    "organisation", "report", "statement", "title", "heading", "label", "part", "period", "value", "unit", "printed",
)  # fmt: skip
_FILE_COLUMNS = {f.SOURCE: "path", f.FORMAT: "format", f.LANGUAGE: "language"}
_IN_UNIT = re.compile(r"(.+) \(([^()]+)\)")


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    name: str
    type: ColumnType = "text"
    info: FieldInfo | None = None
    """None for the columns that every table has, and for one that no record fills."""
    unit: str = ""
    scale: float = 1
    """A column headed "Sales (millions)" holds millions, as its file does."""
    is_hidden: bool = False
    is_key: bool = False
    is_link: bool = False
    """It holds the ids of the records that the field names."""
    header: str = ""
    """Set where another column of the file has the same key."""
    measure: Measure | None = None

    @property
    def synonyms(self) -> list[str]:
        given = self.measure or self.info
        return given.synonyms if given and not self.is_link else []

    @property
    def shown_unit(self) -> str:
        word = next((word for word, factor in SCALES.items() if factor == self.scale), "")
        return f"{word} {self.unit}".strip()


@dataclass(eq=False)
class Table:
    name: str
    kind: Kind
    """With every field that its records have or borrow."""
    header: Sequence[str] = ()
    sheets: Sequence[Sheet] = ()
    """The only rows of the kind that it has, if it is not the whole kind."""

    @property
    def filter(self) -> f.Filter:
        files = [f.Equals(f.FILE, tuple(sheet.source_id for sheet in self.sheets))] if self.sheets else []
        return f.all_of(self.kind.filter, *files)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By name in lower case, in the order of the header."""
        found: dict[str, Column] = {}
        for column in self._columns():
            name = column.name
            while name.lower() in found:
                name += "_"
            found[name.lower()] = replace(column, name=name)
        return found

    def _columns(self) -> Iterator[Column]:
        yield from (Column(name, is_hidden=True, is_key=name == ID) for name in (ID, NAME, SOURCE))
        yield Column(ROW, "number", is_hidden=True)
        keys = [field_key(name) for name in self.header]
        uses = Counter(keys)
        for name, key in zip(self.header, keys, strict=True):
            yield self._headed(name, self.kind.fields.get(key), is_shared=uses[key] > 1)
        for key, info in self.kind.fields.items():
            if key not in uses:
                yield self._column(info)
            if info.refers_to:
                is_list = info.type == "list" or info.repeats or info.has_parts
                name = f"{info.name} > {ID}"
                yield Column(name, "list" if is_list else "text", info, is_hidden=True, is_key=True, is_link=True)
        yield from (Column(measure.name, "number", measure=measure) for measure in self.kind.measures)

    def _headed(self, name: str, info: FieldInfo | None, is_shared: bool) -> Column:
        if info is None:
            return Column(name)
        _, unit, scale = label_unit(name)
        column = self._column(info.model_copy(update={"repeats": False}) if is_shared else info)
        if column.type == "number":
            column = replace(column, unit=column.unit if info.is_declared else unit or column.unit, scale=scale)
        return replace(column, name=name, is_hidden=False, header=name if is_shared else "")

    def _column(self, info: FieldInfo) -> Column:
        is_of_files = self.kind.name == FILE_KIND and not self.kind.groups
        if is_of_files and info.key in _FILE_COLUMNS:
            return Column(_FILE_COLUMNS[info.key], info=info)
        type_ = self._type(info, repeats=info.repeats or is_of_files)
        return Column(
            "_path" if info.key == f.SOURCE else re.sub("^@", "_", info.name),
            type_,
            info,
            info.unit if type_ == "number" else "",
            is_hidden=is_of_files or info.key[0] == "@" or " > " in info.key,
            is_key=info.is_key,
        )

    def _type(self, info: FieldInfo, repeats: bool) -> ColumnType:
        if (
            info.type == "boolean"
            and not repeats
            and (info.is_declared or set(map(str.lower, info.values)) <= {"true", "false"})
        ):
            return "boolean"
        if info.type == "date":
            return "timestamp" if info.has_time or info.has_zones else "date"
        if info.type == "number":
            return "text" if info.is_code and self.kind.has_rows else "number"
        is_list = info.type == "list" or (info.type == "version" and info.has_parts)
        return "list" if is_list or (repeats and info.key not in _FILE_COLUMNS) else "text"

    def column_of(self, key: str, *, is_link: bool = False) -> Column:
        return next(c for c in self.columns.values() if c.info and c.info.key == key and c.is_link == is_link)

    def column_named(self, name: str) -> Column | None:
        """Also `unit_price` for "Unit price (EUR)", and "weight (tonne)" for the weight in that unit."""
        if found := self.columns.get(name.lower()):
            return found
        parts = _IN_UNIT.fullmatch(name)
        if parts and (unit := unit_called(parts[2])) and (plain := self.column_named(parts[1])):
            is_alike = dimension_of(unit) == dimension_of(plain.unit) or {unit, plain.unit} <= CURRENCIES
            return replace(plain, name=name, unit=unit, scale=1, is_hidden=True) if is_alike else None
        key = label_key(name).replace(" ", "")
        alike = [c for c in self.columns.values() if c.name[0] != "_" and field_key(c.name).replace(" ", "") == key]
        alike = alike or [
            c for c in self.columns.values() if key in (label_key(s).replace(" ", "") for s in c.synonyms)
        ]
        return alike[0] if len(alike) == 1 else None


def with_borrowed(kind: Kind) -> Kind:
    return kind.model_copy(update={"fields": kind.fields | kind.borrowed | kind.fields}) if kind.borrowed else kind


def files_kind(catalog: Catalog) -> Kind:
    """Every file as one record, with the fields of all that is in it."""
    fields = {key: info for kind in reversed(catalog.kinds) for key, info in kind.fields.items()}
    fields |= {key: FieldInfo(key=key, name=key, type="text", count=0) for key in _FILE_COLUMNS if key not in fields}
    return _kind(FILE_KIND, fields.values(), catalog.files)


def _kind(name: str, fields: Iterable[FieldInfo], count: int = 0) -> Kind:
    infos = {info.key: info for info in fields}
    return Kind(name=name, nouns=[], hints=[], groups=[], count=count, fields=infos, names=[], aliases=[])


class Tables:
    """A table for each kind, one for each file or sheet that is a part of one, `files` and `figures`."""

    def __init__(self, catalog: Catalog) -> None:
        self.by_name: dict[str, Table] = {}
        self._of_kind: dict[str, Table] = {}
        for kind in catalog.kinds:
            sheets = [sheet for sheet in catalog.sheets if kind.takes(sheet.group, sheet.source_id)]
            header = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
            table = Table(kind.table, with_borrowed(kind), header if len(sheets) == 1 else _one_each(header))
            self._of_kind[kind.name] = self.by_name[kind.table.lower()] = table
        parts: dict[str, list[Sheet]] = {}
        for sheet in catalog.sheets:
            parts.setdefault(sheet.table, []).append(sheet)
        for name, sheets in parts.items():
            self.by_name.setdefault(name.lower(), _part(name, sheets, catalog))
        self._listed = list(self.by_name.values())
        self._of_kind.setdefault(FILE_KIND, self._add("files", files_kind(catalog)))
        figures = (
            FieldInfo(key=n, name=n, type="number" if n == "value" else "text", count=0) for n in _FIGURE_COLUMNS
        )
        self._add("figures", _kind(FIGURE_KIND, figures))
        called = Counter(noun for kind in catalog.kinds for noun in set(kind.nouns))
        for kind in catalog.kinds:  # its other names serve too, where nothing else has them
            own = (kind.name, *(noun for noun in kind.nouns[:-1] if called[noun] == 1))
            for name in ("_".join(plural(noun).split()) for noun in own):
                self.by_name.setdefault(name, self._of_kind[kind.name])

    def _add(self, name: str, kind: Kind) -> Table:
        while name in self.by_name:
            name = f"all_{name}"
        self.by_name[name] = Table(name, kind)
        return self.by_name[name]

    def of_kind(self, name: str) -> Table:
        return self._of_kind.get(name) or self._of_kind[FILE_KIND]

    def summaries(self) -> list[TableSummary]:
        """Those of the collection's own records."""
        return [
            TableSummary(
                name=t.name, count=t.kind.count, columns=[c.name for c in t.columns.values() if not c.is_hidden]
            )
            for t in self._listed
        ]


def _part(name: str, sheets: Sequence[Sheet], catalog: Catalog) -> Table:
    """One file's rows by themselves, with what is known of their kind's keys, types and measures."""
    group, source = sheets[0].group, sheets[0].source_id
    fields = {key: info for sheet in sheets for key, info in catalog.row_fields.get(sheet.group, {}).items()}
    whole = next((kind for kind in catalog.kinds if kind.takes(group, catalog.copies.get(source, source))), None)
    for key, info in (whole.fields if whole else {}).items():
        if key in fields:
            fields[key] = info if info.is_declared else fields[key].model_copy(update={"is_key": info.is_key})
    kind = _kind(whole.name if whole else UNNAMED, fields.values(), sum(sheet.count for sheet in sheets))
    kind.groups = list(dict.fromkeys(sheet.group or "rows" for sheet in sheets))
    if whole:
        kind.measures, kind.name_field, kind.is_key_declared = whole.measures, whole.name_field, whole.is_key_declared
    return Table(name, kind, list(dict.fromkeys(column for sheet in sheets for column in sheet.columns)), sheets)


def _one_each(header: Sequence[str]) -> list[str]:
    """Like files may spell a column in several ways. The first stands for all."""
    first: dict[str, str] = {}
    return [name for name in header if first.setdefault(field_key(name), name) == name]
