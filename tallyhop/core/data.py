"""What a store holds: sources, their records with fields, and passages."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from tallyhop.core.text import label_key


class Span(NamedTuple):
    """A range of characters in the stored text of a source."""

    source_id: str
    start: int
    end: int


class Header(NamedTuple):
    """The title and the column names of a run of rows, and the part of the stored text that holds the rows."""

    title: str
    columns: tuple[str, ...]
    start: int
    end: int


DESCRIBED = "Picture, as described by a model"
"""Opens such a description in the stored text, and is the section of a citation of it."""


class Pictured(NamedTuple):
    """The part of a stored text that a model wrote about a picture."""

    id: str
    model: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Source:
    """A file, identified by a named root and its path under it."""

    root: str
    path: str
    format: str = ""
    language: str = ""
    digest: str = ""
    """Of the content that is stored, the ingest settings and the readers' version. Empty if none is."""
    stamp: str = ""
    """Size, times and settings when last looked at, so that an untouched file is not hashed again."""
    origin: str = ""
    """Where the root was when last synced."""
    problem: str = ""
    """Why the newest version could not be read. With a digest, an older version is still stored."""
    is_harmless: bool = False
    """Though it was not read, it cannot be hiding records: it is empty, or is no document."""
    url: str = ""
    length: int = 0
    """Of its stored text."""
    pages: tuple[int, ...] = ()
    """The offset at which each page starts."""
    headers: tuple[Header, ...] = ()
    content: str = ""
    """A digest of its text and of the metadata given for it. Copies of a file share it."""
    pictures: tuple[Pictured, ...] = ()
    described_by: str = ""
    """Identifies the vision model and prompt, once they have described all its pictures."""

    def picture_at(self, start: int, end: int) -> Pictured | None:
        return next((each for each in self.pictures if each.start < end and start < each.end), None)

    @property
    def id(self) -> str:
        return f"{self.root}/{self.path}"


@dataclass(frozen=True, slots=True)
class Field:
    """A typed value, and the span of its label and value."""

    name: str
    text: str
    start: int
    end: int
    parts: tuple[str, ...] = ()
    """The members, where the text reads as a list."""
    number: float | None = None
    """In the base unit of its dimension; a date is its ordinal day."""
    dimension: str = ""
    unit: str = ""

    @property
    def key(self) -> str:
        return label_key(self.name)


@dataclass(frozen=True, slots=True)
class Record:
    """The thing that gets counted: a file, a row, or one of a run of like sections."""

    id: str
    source_id: str
    name: str
    group: str
    """Like records share it. The catalog joins groups into kinds. Empty for text that is not counted."""
    start: int
    end: int
    """Where the record is named: its heading, title or identifying cell."""
    aliases: tuple[str, ...] = ()
    nouns: tuple[str, ...] = ()
    """What its file's name, folder, headings or columns call such a record, likeliest first."""
    hints: tuple[str, ...] = ()
    """What its text seems to call it."""
    fields: tuple[Field, ...] = ()
    key: str = ""
    """What it is known by, wherever it stands and whatever its file is called. Users see this as its id."""
    keyed_by: tuple[str, ...] = ()
    """The keys of the fields that identify it, if any do."""

    @property
    def is_file(self) -> bool:
        return self.id == self.source_id

    def all(self, key: str) -> list[Field]:
        return [field for field in self.fields if label_key(field.name) == key]

    def span(self, field: Field | None = None) -> Span:
        place = field or self
        return Span(self.source_id, place.start, place.end)


@dataclass(frozen=True, slots=True)
class Passage:
    """A token-bounded piece of one record."""

    record_id: str
    record: str
    source_id: str
    start: int
    text: str
    section: str = ""
    page: int | None = None
    language: str = ""

    @property
    def id(self) -> str:
        return f"{self.record_id}@{self.start}"

    @property
    def span(self) -> Span:
        return Span(self.source_id, self.start, self.start + len(self.text))

    @property
    def titled(self) -> str:
        """The text behind whatever names it, as it is indexed and embedded."""
        heading = self.section.rpartition(" > ")[2]
        opening = self.text[: len(self.record) + len(heading) + 40]
        titles = [title for title in dict.fromkeys((self.record, heading)) if title not in opening]
        return f"{' - '.join(titles)}\n{self.text}" if titles else self.text

    @property
    def digest(self) -> int:
        """Passages with the same digest have the same vector."""
        return int.from_bytes(hashlib.blake2b(self.titled.encode(), digest_size=8).digest()) >> 1


@dataclass(frozen=True, slots=True)
class Hit:
    """A passage that a search found. Scores compare only within one result."""

    passage: Passage
    score: float


class Written(Protocol):
    def dump(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Parsed:
    """Everything that is stored for one source. `records` may be a one-pass iterator."""

    source: Source
    text: str
    records: Iterable[tuple[Record, list[Passage]]]
    tables: Sequence["Written"] = ()
    """Large tables, already in the writer's `tables_folder`. Their text follows `text`."""


def digest_of(*parts: str | bytes) -> str:
    """A content hash in which the borders between the parts count."""
    state = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode("utf-8", "surrogatepass")
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()


def stem_of(path: str) -> str:
    """A file's name without its folder and its ending, which for `orders.csv.gz` is two."""
    return PurePosixPath(path.removesuffix(".gz")).stem
