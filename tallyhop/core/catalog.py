"""What a collection holds: its kinds of record, their fields, and an index of values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, TypeAlias

from pydantic import BaseModel

from tallyhop.core.answer import Skipped
from tallyhop.core.data import Record, stem_of
from tallyhop.core.filters import FILE, GROUP, Equals, Filter, Not, all_of
from tallyhop.core.schema import Schema
from tallyhop.core.text import phrase_key, plural

FieldType: TypeAlias = Literal["text", "list", "number", "date", "version", "boolean", "prose"]
UNNAMED = "record"
_STRAY_ONE_IN = 12  # records
_FROM_A_PATH = ("period", "fiscal year", "document type")


class FieldInfo(BaseModel):
    """One field of a kind, typed by what most of its records hold."""

    key: str
    name: str
    type: FieldType
    count: int
    """How many records have it."""
    dimension: str = ""
    unit: str = ""
    values: dict[str, int] = {}
    """Its values, or the members of its lists, as first written, with the number of records that have each."""
    complete: bool = True
    """False if there are more values than the index keeps."""
    day_first: bool | None = None
    refers_to: str | None = None
    """The kind whose records its values name."""
    refers_by: str = ""
    """The key of that kind's field which has those values. Empty if they are the records' names."""
    via: str = ""
    """The reference through which it is borrowed from a record of another kind."""
    repeats: bool = False
    """Some record has it more than once."""
    has_parts: bool = False
    """Some value reads as a list."""
    is_deep: bool = False
    """No file has it near its top."""
    has_time: bool = False
    """Some date has a time of day other than midnight."""
    has_zones: bool = False
    """Its times are in more than one zone, so they are compared in UTC."""
    is_code: bool = False
    """Many values start with a number, but they are no amounts: postal codes, or addresses."""
    is_numeric: bool = False
    """It is a list of numbers."""
    is_worded: bool = False
    """Its values are phrases or sentences, and not labels of a word or two."""
    is_key: bool = False
    """It identifies a record, its own or another. So it is compared exactly, and shown as it is written."""
    is_declared: bool = False
    """Its type is the schema's, and not what was found when it was read."""
    has_bare_numbers: bool = False
    """A number with no unit is in its `unit`: the schema says so, or the other values have just one currency."""
    is_fraction: bool = False
    """It is a percentage that is written as a share of one."""
    about: str = ""
    synonyms: list[str] = []
    evidence: str = ""
    """Why it is taken for what it is, where that is not plain."""
    range: tuple[float, float] | None = None
    """Its least and its greatest number, in base units."""
    days: tuple[float, float] | None = None
    """Its first and its last date, as ordinals, where they are known."""

    @property
    def ordered(self) -> bool:
        return self.type in ("number", "date", "version")

    @property
    def holds_years(self) -> bool:
        years = self.values and all(len(value) == 4 and value[:2] in ("18", "19", "20") for value in self.values)
        return self.type == "number" and not self.unit and (bool(years) or "year" in self.key.split())

    @property
    def label(self) -> str:
        return self.name.lstrip("@")


class Measure(BaseModel):
    """A column that the schema defines, by SQL or by a question to each record."""

    name: str
    sql: str
    ask: str = ""
    type: str = ""
    choices: list[str] = []
    unit: str = ""
    about: str = ""
    synonyms: list[str] = []


class Overlap(BaseModel):
    """Files whose rows are the same records where their keys are equal."""

    sources: list[str]
    doubt: str = ""
    """Set where the rows agree only in part, so that they may be different records."""


class Assumption(BaseModel):
    """A reading of the files that may be wrong. It makes a result that rests on it partial."""

    text: str
    field: str = ""
    """The key of the one field that it concerns. Empty if it concerns which records there are."""
    is_across_files: bool = False
    """It does not concern the rows of any one file."""


class Kind(BaseModel):
    """Records that are alike, and are counted together."""

    name: str
    """The noun for one record. No two kinds share it."""
    table: str = ""
    """What users call the kind, in the catalog, the schema and SQL."""
    nouns: list[str]
    """Words that file names, headings and columns use for such a record."""
    hints: list[str]
    """Words by which its text seems to refer to it."""
    groups: list[str]
    count: int
    fields: dict[str, FieldInfo]
    names: list[str]
    aliases: list[str]
    """The first few thousand of each, for spelling and for words that names share."""
    complete: bool = True
    repeated: list[str] = []
    """The keys of names that several records have."""
    sorts: dict[str, list[str]] = {}
    """Nouns for some of its records, each with the sources that hold those."""
    described_in: list[str] = []
    """Groups whose records say more about the records of the same names."""
    borrowed: dict[str, FieldInfo] = {}
    """Fields that other kinds hold for its records."""
    lenders: list[str] = []
    """Those of `described_in` that are kinds of their own. To a table, they lend only the fields that it lacks."""
    only: list[str] | None = None
    """The sources that it has, where its groups have others too."""
    without: list[str] = []
    """Sources in its groups that it does not have."""
    key: list[str] = []
    """The keys of the fields that identify a record."""
    is_key_declared: bool = False
    name_field: str = ""
    """The field by which a record is shown, if not by its own name."""
    overlaps: list[Overlap] = []
    doubted_copies: dict[str, str] = {}
    """Files whose copy may hold other records that are merely equal, each with the doubt."""
    assumptions: list[Assumption] = []
    measures: list[Measure] = []
    evidence: list[str] = []
    doubts: list[str] = []

    def is_stray(self, info: FieldInfo) -> bool:
        """A label that a few files have somewhere in their text, or what their paths add to their own dates.

        SQL can use it, but no question means it.
        """
        is_of_files = all(group.startswith(("file", "whole")) for group in self.groups)
        is_rare = info.is_deep and info.count * _STRAY_ONE_IN < self.count
        is_by_chance = info.key in _FROM_A_PATH and info.count * 2 < self.count and self.count > _STRAY_ONE_IN
        is_outdone = info.key == "document date" and "date" in self.fields and self.fields["date"].count >= info.count
        return is_of_files and (is_rare or is_by_chance or is_outdone) and not info.is_declared

    @property
    def is_joined(self) -> bool:
        """Whether one record may be made of several that are stored."""
        return bool(self.described_in or self.overlaps)

    @property
    def plural(self) -> str:
        return plural(self.name)

    @property
    def is_unnamed(self) -> bool:
        return self.name.split()[0] == UNNAMED

    @property
    def filter(self) -> Filter:
        return self.filter_on(self.groups)

    def filter_on(self, groups: Sequence[str]) -> Filter:
        only = [] if self.only is None else [Equals(FILE, tuple(self.only))]
        without = [Not(Equals(FILE, tuple(self.without)))] if self.without else []
        return all_of(Equals(GROUP, tuple(groups)), *only, *without)

    @property
    def has_rows(self) -> bool:
        return any(group.startswith("rows") for group in self.groups)

    def has(self, record: Record) -> bool:
        return self.takes(record.group, record.source_id)

    def takes(self, group: str, source_id: str) -> bool:
        return group in self.groups and (self.only is None or source_id in self.only) and source_id not in self.without

    def key_of(self, record: Record) -> str:
        """The values of its key, or nothing if it lacks one."""
        texts = [field.text for key in self.key for field in record.all(key)[:1]]
        return ", ".join(texts) if len(texts) == len(self.key) else ""

    def name_of(self, record: Record) -> str:
        """A name that tells the record from the others: the file's stem, where titles repeat."""
        if self.name_field and (fields := record.all(self.name_field)):
            return fields[0].text
        if not self.repeated or phrase_key(record.name) not in self.repeated:
            return record.name
        stem = stem_of(record.source_id)
        return stem if stem != record.name else record.source_id.partition("/")[2]


class Sheet(BaseModel):
    """The rows of one table in one file."""

    source_id: str
    title: str = ""
    columns: list[str] = []
    """Its header. Empty for a table inside a document."""
    span: tuple[int, int] | None = None
    group: str = ""
    count: int = 0
    table: str = ""

    @property
    def stem(self) -> str:
        return stem_of(self.source_id)


class Misfit(BaseModel):
    """An entry of the schema that the data does not bear out."""

    path: list[str]
    cause: str


class TableSummary(BaseModel):
    name: str
    count: int
    columns: list[str]


class FieldSummary(BaseModel):
    name: str
    type: Literal["text", "list", "number", "date", "version", "boolean", "prose", "computed"]
    unit: str | None
    count: int
    values: list[str]
    """The commonest few."""
    refers_to: str | None
    refers_by: str | None = None
    evidence: str = ""
    about: str = ""
    sql: str | None = None


class KindSummary(BaseModel):
    name: str
    noun: str = ""
    key: list[str] = []
    evidence: list[str] = []
    doubts: list[str] = []
    count: int
    examples: list[str]
    fields: list[FieldSummary]


class CatalogSummary(BaseModel):
    """What callers see of the catalog. Its JSON is part of the public interface."""

    files: int
    records: int
    kinds: list[KindSummary]
    tables: list[TableSummary] = []
    languages: dict[str, int]
    skipped: list[Skipped]
    doubts: list[str] = []


class Catalog(BaseModel):
    """Derived from all records after each sync, and for each scope."""

    revision: int = 0
    kinds: list[Kind] = []
    sheets: list[Sheet] = []
    row_fields: dict[str, dict[str, FieldInfo]] = {}
    """The fields of each group of rows by itself, with only their commonest values."""
    copies: dict[str, str] = {}
    """Files that have the same text as another, each with that other. Their records are not counted."""
    counted_whole: list[str] = []
    """Files that were cut into parts, but count as one record each, as their neighbours do."""
    ambiguous: list[str] = []
    """Files with a record whose key some other record has too. The ids of their records start with their paths."""
    schema_: Schema = Schema()
    misfits: list[Misfit] = []
    files: int = 0
    roots: list[str] = []
    languages: dict[str, int] = {}
    missing: dict[str, str] = {}
    """Files that could not be read, with the reason."""
    stale: dict[str, str] = {}
    """Files of which an older version is stored, because the newest could not be read."""

    unread: int = 0
    """How many files, named above or not, may have records that are not here."""

    def kind_of(self, record: Record) -> Kind | None:
        return next((kind for kind in self.kinds if kind.has(record)), None)

    def copies_in(self, kind: Kind) -> dict[str, str]:
        return {c: first for c, first in self.copies.items() if c in kind.without or first in (kind.only or ())}

    def counts(self, record: Record) -> bool:
        """Whether it is a record of some kind, or says more about one."""
        is_description = any(record.group in kind.described_in for kind in self.kinds)
        return self.kind_of(record) is not None or (is_description and record.source_id not in self.copies)

    def id_of(self, record: Record) -> str:
        """The id that users see. It outlives an edit, a sort and a new file name, unless it has to hold the path."""
        kind = self.kind_of(record)
        if kind and kind.is_key_declared and (key := kind.key_of(record)):
            own = f"{','.join(kind.key).replace(' ', '_')}={key}"
        else:
            own = record.key
        if not own:
            return record.id
        return f"{record.source_id}#{own}" if not kind or record.source_id in self._ambiguous else own

    @cached_property
    def _ambiguous(self) -> frozenset[str]:
        return frozenset(self.ambiguous)

    def path_of(self, source_id: str) -> str:
        """How a source is shown: its root is named only where there are several."""
        if len(self.roots) == 1:
            return source_id.removeprefix(f"{self.roots[0]}/")
        return source_id
