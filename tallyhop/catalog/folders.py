"""What a folder says about its files: which are copies, and whether a file counts whole or by its parts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import median

from tallyhop.core import filters as f
from tallyhop.core.data import Record, Source, stem_of
from tallyhop.core.text import fold, singular, words
from tallyhop.ingest.marks import ABOUT, STANDBY
from tallyhop.ingest.naming import series_name, shared_word, without_copy_mark

_TELLING_LENGTH = 200  # characters; shorter texts, such as "Status: active", can be the same by chance
_PLAIN_FORMATS = ("md", "txt", "csv", "tsv", "json", "jsonl", "rst", "log", "xml", "")
_FEWEST_LIKE = 3  # files
_LARGE_FOLDER = 8  # files that count whole; beside so many, a few that were cut are of the same sort
_LONGEST_RATIO = 10  # to the usual length; a far longer file, such as a manual among notes, is something else
_MOST_HEADINGS = 40


def copies_among(sources: Iterable[Source]) -> dict[str, str]:
    """Each copy, with its original: the file whose name has no mark of a copy, and is the shortest."""
    firsts: dict[tuple[str, str], Source] = {}
    copies = {}

    def stem(source: Source) -> str:
        return stem_of(source.path)

    for source in sorted(sources, key=lambda s: (without_copy_mark(stem(s)) != stem(s), len(s.id), s.id)):
        if source.content and source.digest:
            is_telling = source.length >= _TELLING_LENGTH or source.format not in _PLAIN_FORMATS
            name = "" if is_telling else fold(without_copy_mark(stem(source)))
            if (first := firsts.setdefault((source.content, name), source)) is not source:
                copies[source.id] = first.id
    return copies


@dataclass(frozen=True, slots=True)
class File:
    """A document, as its neighbours are compared with it."""

    source_id: str
    is_cut: bool
    name: str
    subtitle: str
    labels: frozenset[str]
    headings: frozenset[str]
    length: int
    has_firm_parts: bool = False
    """Its parts are plainly records: they have labels of their own, or are rows that fill it."""

    @classmethod
    def of(cls, record: Record, length: int) -> "File | None":
        if not record.is_file or not record.group or record.group.endswith(ABOUT):
            return None
        labels = frozenset(field.key for field in record.fields if field.key[0] != "@")
        headings = frozenset(fold(field.text) for field in record.all(f.SECTION)[:_MOST_HEADINGS])
        subtitle = " ".join(field.text for field in record.all(f.SECTION)[:2])
        return cls(record.source_id, record.group.startswith(STANDBY), record.name, subtitle, labels, headings, length)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.source_id)


def _usual(sets: Sequence[Iterable[str]]) -> set[str]:
    return {each for each, count in Counter(x for own in sets for x in own).items() if count * 2 > len(sets)}


def family_of(source_id: str, *, is_alone: bool) -> PurePosixPath:
    """Where a file's like would lie: in its folder or, if it has that to itself, in the folders beside it."""
    path = PurePosixPath(source_id)
    return path.parent.parent / "*" / path.suffix if is_alone else path.parent


def in_like_folders(files: Iterable[File]) -> set[str]:
    """The files that are each one of a folder of like things, and so one record, whatever is inside them."""
    folders: dict[PurePosixPath, list[File]] = {}
    for file in files:
        folders.setdefault(file.path.parent, []).append(file)
    alone = [own[0] for own in folders.values() if len(own) == 1]
    for file in alone:  # a folder for each thing is like a file for each
        folders.setdefault(family_of(file.source_id, is_alone=True), []).append(file)
        folders.setdefault(PurePosixPath("**", file.path.name), []).append(file)
    return {file.source_id for own in folders.values() if len(own) >= _FEWEST_LIKE for file in _like(own)}


def _like(files: Sequence[File]) -> list[File]:
    whole = [file for file in files if not file.is_cut]
    labels, endings = _usual([file.labels for file in files]), _usual([[file.path.suffix] for file in whole])
    noun = singular(files[0].path.parent.name.lower())
    titled = [file for file in files if noun in words(f"{file.name} {file.subtitle}")]
    is_majority = len(whole) >= _FEWEST_LIKE and len(whole) * 2 > len(files)
    found = [
        file for file in files if len(labels) >= 3 - is_majority and len(file.labels & labels) * 3 >= len(labels) * 2
    ]
    if len(titled) * 2 > len(files) and noun != files[0].path.parent.name.lower():
        return list(files)  # in a folder of audits, most call themselves an audit
    if len(whole) > 1 and len(whole) * 3 >= len(files):
        usual = _LONGEST_RATIO * median(file.length for file in whole)
        found += [x for x in files if not x.has_firm_parts and x.length <= usual and x.path.suffix in endings]
    if not is_majority:
        return found
    series, headings = _usual([[series_name(file.path.stem)] for file in whole]), _usual([x.headings for x in whole])
    title = set(shared_word([file.name for file in whole]))
    is_large = len(whole) >= max(_LARGE_FOLDER, 3 * (len(files) - len(whole)))
    longest = _LONGEST_RATIO * median(file.length for file in whole)

    def is_like(file: File) -> bool:
        is_named_alike = series_name(file.path.stem) in series or not title.isdisjoint(words(file.name))
        is_built_alike = len(headings) > 1 and len(file.headings & headings) * 2 >= len(headings)
        return is_named_alike or is_built_alike or (is_large and file.path.suffix in endings and file.length <= longest)

    return [*found, *filter(is_like, files)]
