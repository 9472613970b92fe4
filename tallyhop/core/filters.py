"""The filter tree that every store runs, and the index entries that it tests.

A record is indexed as entries, each a key with a folded text or a number. A leaf holds if any entry under its
key passes, so a record without the field fails every leaf and passes its `Not`. `matches` is the definition;
the stores must agree with it.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tallyhop.core.data import Passage, Record
from tallyhop.core.text import fold, phrase_key

Comparison: TypeAlias = Literal["=", "<", "<=", ">", ">="]
Entry: TypeAlias = tuple[str, str | float]
COMPARE: dict[str, Callable[[float, float], bool]] = {
    "=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip

# Keys that every record has. No label's key starts with "@". The texts of ID, GROUP and FILE are not folded.
ID, NAME, GROUP, FILE = "@id", "@name", "@group", "@file"
IN_COLUMNS = "@columns"
"""Only the rows of the tables that a store keeps in columns have it."""
SOURCE, FORMAT, LANGUAGE, SECTION, PAGE = "@source", "@format", "@language", "@section", "@page"


@dataclass(frozen=True, slots=True)
class Equals:
    """Some entry's text is one of `texts`."""

    key: str
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Contains:
    """Some entry's text has `text` in it."""

    key: str
    text: str


@dataclass(frozen=True, slots=True)
class Compare:
    """Some entry's number stands in this relation to `number`."""

    key: str
    op: Comparison
    number: float


@dataclass(frozen=True, slots=True)
class Exists:
    key: str


@dataclass(frozen=True, slots=True)
class And:
    of: "tuple[Filter, ...]"


@dataclass(frozen=True, slots=True)
class Or:
    of: "tuple[Filter, ...]"


@dataclass(frozen=True, slots=True)
class Not:
    of: "Filter"


Filter: TypeAlias = Equals | Contains | Compare | Exists | And | Or | Not
EVERYTHING = And(())
NOTHING = Or(())


def all_of(*filters: Filter) -> Filter:
    flat = tuple(part for each in filters for part in (each.of if isinstance(each, And) else (each,)))
    return flat[0] if len(flat) == 1 else And(flat)


def any_of(*filters: Filter) -> Filter:
    flat = tuple(part for each in filters for part in (each.of if isinstance(each, Or) else (each,)))
    return flat[0] if len(flat) == 1 else Or(flat)


def parts_key(key: str) -> str:
    """Where the members of a field that reads as a list are. Its whole text is under `key`."""
    return f"{key}[]"


def number_key(key: str, dimension: str) -> str:
    """Where a field's numbers are. Each dimension has its own key, so euros never meet dollars."""
    return f"{key}#{dimension}"


def member(key: str, texts: Iterable[str]) -> Filter:
    """The field is one of `texts`, or is a list that has one."""
    folded = tuple(fold(text) for text in texts)
    return any_of(Equals(key, folded), Equals(parts_key(key), folded))


def keyed(keys: Iterable[str]) -> Filter:
    """The records that have one of these for their `key`."""
    return Equals(ID, tuple(f"={key}" for key in keys))


def record_entries(record: Record) -> list[Entry]:
    found: list[Entry] = [(ID, record.id), (GROUP, record.group), (FILE, record.source_id)]
    found += [(ID, f"={record.key}")] if record.key else []
    found += [(NAME, key) for name in (record.name, *record.aliases) if (key := phrase_key(name))]
    for field in record.fields:
        key = field.key
        found.append((key, fold(field.text)))
        found += [(parts_key(key), fold(part)) for part in field.parts]
        if field.number is not None:
            found.append((number_key(key, field.dimension), field.number))
    return list(dict.fromkeys(found))


def is_positional(key: str) -> bool:
    """Whether a passage has this key for itself, rather than from its record."""
    return key in (SECTION, PAGE, number_key(PAGE, ""))


def position_entries(passage: Passage) -> list[Entry]:
    found: list[Entry] = [(SECTION, fold(title)) for title in dict.fromkeys(passage.section.split(" > ")) if title]
    if passage.page is not None:
        found += [(PAGE, str(passage.page)), (number_key(PAGE, ""), float(passage.page))]
    return list(dict.fromkeys(found))


def passage_entries(of_record: Sequence[Entry], passage: Passage) -> list[Entry]:
    return [entry for entry in of_record if not is_positional(entry[0])] + position_entries(passage)


def matches(where: Filter, entries: Sequence[Entry]) -> bool:
    match where:
        case And(parts):
            return all(matches(part, entries) for part in parts)
        case Or(parts):
            return any(matches(part, entries) for part in parts)
        case Not(part):
            return not matches(part, entries)
        case Exists(key):
            return any(k == key for k, _ in entries)
        case Equals(key, texts):
            return any(k == key and value in texts for k, value in entries)
        case Contains(key, text):
            return any(k == key and isinstance(value, str) and text in value for k, value in entries)
        case Compare(key, op, number):
            return any(k == key and not isinstance(v, str) and COMPARE[op](v, number) for k, v in entries)
