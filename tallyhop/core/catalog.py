"""What a collection holds: its kinds of record, their fields, and an index of values."""

from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from pydantic import BaseModel

from tallyhop.core.answer import Skipped
from tallyhop.core.data import Record
from tallyhop.core.filters import GROUP, Equals, Filter
from tallyhop.core.text import phrase_key, plural

FieldType: TypeAlias = Literal["text", "list", "number", "date", "version", "boolean", "prose"]
FALLBACK_NAMES = {"file": "document", "sections": "section", "rows": "row"}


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
    via: str = ""
    """The reference through which it is borrowed from a record of another kind."""
    repeats: bool = False
    """Some record has it more than once."""
    has_parts: bool = False
    """Some value reads as a list."""
    has_time: bool = False
    """Some date has a time of day other than midnight."""
    is_code: bool = False
    """Many values start with a number, but they are no amounts: postal codes, or addresses."""
    is_worded: bool = False
    """Its values are phrases or sentences, and not labels of a word or two."""
    is_unique: bool = False
    """Most records have a value of their own."""
    range: tuple[float, float] | None = None
    """Its least and its greatest number, in base units."""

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


class Kind(BaseModel):
    """Records that are alike, and are counted together."""

    name: str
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

    @property
    def plural(self) -> str:
        return plural(self.name)

    @property
    def is_unnamed(self) -> bool:
        return self.name.split()[0] in FALLBACK_NAMES.values()

    @property
    def filter(self) -> Filter:
        return Equals(GROUP, tuple(self.groups))

    def name_of(self, record: Record) -> str:
        """A name that tells the record from the others: the file's stem, where titles repeat."""
        if not self.repeated or phrase_key(record.name) not in self.repeated:
            return record.name
        stem = PurePosixPath(record.source_id).stem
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


class TableSummary(BaseModel):
    name: str
    count: int
    columns: list[str]


class FieldSummary(BaseModel):
    name: str
    type: FieldType
    unit: str | None
    count: int
    values: list[str]
    """The commonest few."""
    refers_to: str | None


class KindSummary(BaseModel):
    name: str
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


class Catalog(BaseModel):
    """Derived from all records after each sync, and for each scope."""

    revision: int = 0
    kinds: list[Kind] = []
    sheets: list[Sheet] = []
    row_fields: dict[str, dict[str, FieldInfo]] = {}
    """The fields of each group of rows by itself, with only their commonest values."""
    files: int = 0
    roots: list[str] = []
    languages: dict[str, int] = {}
    missing: dict[str, str] = {}
    """Files that could not be read, with the reason."""
    stale: dict[str, str] = {}
    """Files of which an older version is stored, because the newest could not be read."""

    def summary(self) -> CatalogSummary:
        kinds = [
            KindSummary(
                name=kind.name,
                count=kind.count,
                examples=kind.names[:5],
                fields=[
                    FieldSummary(
                        name=i.name,
                        type=i.type,
                        unit=i.unit or None,
                        count=i.count,
                        values=list(i.values)[:10],
                        refers_to=i.refers_to,
                    )
                    for i in sorted(kind.fields.values(), key=lambda info: -info.count)
                    if i.key[0] != "@"
                ],
            )
            for kind in self.kinds
        ]
        skipped = [Skipped(source=source, reason=reason) for source, reason in (self.missing | self.stale).items()]
        records = sum(kind.count for kind in kinds)
        return CatalogSummary(files=self.files, records=records, kinds=kinds, languages=self.languages, skipped=skipped)

    def kind_of(self, record: Record) -> Kind | None:
        return next((kind for kind in self.kinds if record.group in kind.groups), None)

    def path_of(self, source_id: str) -> str:
        """How a source is shown: its root is named only where there are several."""
        if len(self.roots) == 1:
            return source_id.removeprefix(f"{self.roots[0]}/")
        return source_id
