"""The tables that a query can name, and their columns. The names are public: see docs/sql.md."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo, Kind, Sheet, TableSummary
from tallyhop.core.quantities import SCALES
from tallyhop.core.text import label_key
from tallyhop.core.units import CURRENCIES, SPELLINGS, dimension_of, unit_named
from tallyhop.core.values import label_unit

ColumnType: TypeAlias = Literal["text", "number", "date", "timestamp", "list"]
ID, NAME, SOURCE, ROW = "_id", "_name", "_source", "_row"
FILE_KIND, FIGURE_KIND = "file", "figure"
_FIGURE_COLUMNS = ("organisation", "report", "statement", "title", "heading", "label", "part", "period", "value", "unit", "printed")  # fmt: skip
_FILE_COLUMNS = {f.SOURCE: "path", f.FORMAT: "format", f.LANGUAGE: "language"}
_KEY_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key|code|sku|ref|no|nr|number))$|[a-z](?:ID|Id|Key|Code)$")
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
    keys: frozenset[str] = field(default_factory=frozenset)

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
        keys = [_key_of(name) for name in self.header]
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

    def _headed(self, name: str, info: FieldInfo | None, is_shared: bool) -> Column:
        if info is None:
            return Column(name)
        _, unit, scale = label_unit(name)
        column = self._column(info.model_copy(update={"repeats": False}) if is_shared else info)
        if column.type == "number":
            column = replace(column, unit=unit or column.unit, scale=scale)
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
            is_key=info.key in self.keys,
        )

    def _type(self, info: FieldInfo, repeats: bool) -> ColumnType:
        if info.type == "date":
            return "timestamp" if info.has_time else "date"
        if info.type == "number":
            return "text" if info.is_code and self.has_rows else "number"
        is_list = info.type == "list" or (info.type == "version" and info.has_parts)
        return "list" if is_list or (repeats and info.key not in _FILE_COLUMNS) else "text"

    @property
    def has_rows(self) -> bool:
        return any(group.startswith("rows") for group in self.kind.groups)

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
        alike = [c for c in self.columns.values() if c.name[0] != "_" and _key_of(c.name).replace(" ", "") == key]
        return alike[0] if len(alike) == 1 else None


def unit_called(name: str) -> str | None:
    return name if name in SPELLINGS.values() else unit_named(name)


def _key_of(header: str) -> str:
    return label_key(label_unit(header)[0])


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
    """A table for each file or sheet of rows, one for each kind that is more than that, `files` and `figures`."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.by_name: dict[str, Table] = {}
        self._of_kind: dict[str, Table] = {}
        fields = [info for kind in catalog.kinds for info in kind.fields.values()]
        self._keys = frozenset(info.key for info in fields if info.is_unique and _KEY_NAME.search(info.name))
        self._kinds = {group: kind for kind in catalog.kinds for group in kind.groups}
        self._add_sheets()
        for kind in catalog.kinds:
            if kind.name not in self._of_kind:
                name = "_".join(kind.plural.split()) if not kind.name[-1].isdigit() else "_".join(kind.name.split())
                sheets = (sheet for sheet in catalog.sheets if sheet.group in kind.groups)
                header = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
                self._of_kind[kind.name] = self._add([name, f"all_{name}"], with_borrowed(kind), _one_each(header))
        self._of_kind.setdefault(FILE_KIND, self._add(["files", "all_files"], files_kind(catalog)))
        figures = (
            FieldInfo(key=n, name=n, type="number" if n == "value" else "text", count=0) for n in _FIGURE_COLUMNS
        )
        self._add(["figures", "all_figures"], _kind(FIGURE_KIND, figures))

    def _add(self, names: Sequence[str], kind: Kind, header: Sequence[str] = (), sheets: Sequence[Sheet] = ()) -> Table:
        numbered = (f"{names[0]}_{n}" for n in range(2, len(self.by_name) + 3))
        name = next(name for options in (names, numbered) for name in options if name.lower() not in self.by_name)
        self.by_name[name.lower()] = Table(name, kind, header, sheets, self._keys)
        return self.by_name[name.lower()]

    def _add_sheets(self) -> None:
        in_file = Counter(sheet.source_id for sheet in self._catalog.sheets)
        alike: dict[tuple[str, str], list[Sheet]] = {}
        for sheet in self._catalog.sheets:
            stem = PurePosixPath(sheet.source_id).stem
            alike.setdefault(
                (sheet.title if in_file[sheet.source_id] > 1 and sheet.title else stem, sheet.group), []
            ).append(sheet)
        # A file's own stem goes before a sheet's title, and a sheet before a table inside a document.
        for (name, _), sheets in sorted(
            alike.items(), key=lambda p: (not p[1][0].span, in_file[p[1][0].source_id] > 1)
        ):
            path = PurePosixPath(sheets[0].source_id)
            self._add_rows([name, f"{path.parent.name if name == path.stem else path.stem}_{name}"], sheets)

    def _add_rows(self, names: Sequence[str], sheets: Sequence[Sheet]) -> None:
        group, count = sheets[0].group, sum(sheet.count for sheet in sheets)
        header = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
        kind = self._kinds.get(group)
        if kind and kind.groups == [group] and kind.count == count and not kind.described_in:
            self._of_kind[kind.name] = self._add(names, with_borrowed(kind), header)
            return
        own = _kind(kind.name if kind else "row", self._catalog.row_fields.get(group, {}).values(), count)
        self._add(names, own.model_copy(update={"groups": [group or "rows"]}), header, sheets)

    def of_kind(self, name: str) -> Table:
        return self._of_kind.get(name) or self._of_kind[FILE_KIND]

    def summaries(self) -> list[TableSummary]:
        """Those of the collection's own records."""
        return [
            TableSummary(
                name=t.name, count=t.kind.count, columns=[c.name for c in t.columns.values() if not c.is_hidden]
            )
            for t in self.by_name.values()
            if t.kind.groups
        ]


def _one_each(header: Sequence[str]) -> list[str]:
    """Like files may spell a column in several ways. The first stands for all."""
    first: dict[str, str] = {}
    return [name for name in header if first.setdefault(_key_of(name), name) == name]
