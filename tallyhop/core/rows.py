"""How one row of a table becomes a record."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tallyhop.core.data import Record, stem_of
from tallyhop.core.text import phrase_key
from tallyhop.core.values import Style, field_key, read_fields


class Cell(NamedTuple):
    """A value with its label, and the span of both."""

    label: str
    text: str
    start: int
    end: int


def aliases_of(name: str, *others: str) -> tuple[str, ...]:
    """Shorter names: each side of `ID: title`, and a name with or without its bracket."""
    found = list(others)
    sides = re.split(r": | [-–—] ", name, maxsplit=1)
    if len(sides) == 2 and len(sides[0].split()) <= 2 and any(map(str.isdigit, sides[0])):
        found += sides
    if bracket := re.fullmatch(r"(.+?) ?\(([^()]+)\)", name):
        found.append(bracket[1])
        if " " not in bracket[2] and bracket[2][0].isupper() and not bracket[2].istitle():
            found.append(bracket[2])
    distinct = {phrase_key(alias): alias for alias in found}
    return tuple(alias for key, alias in distinct.items() if key and key != phrase_key(name))


@dataclass(frozen=True, slots=True)
class RowForm:
    """All that is needed to make a record of one row by itself."""

    source_id: str
    place: str
    """Which of the file's tables it is."""
    group: str
    nouns: tuple[str, ...]
    hints: tuple[str, ...]
    key: tuple[str, ...]
    """The labels of the columns that identify a row."""
    is_key_unique: bool
    names: tuple[str, ...]
    key_prefix: str
    styles: dict[str, Style]

    def key_of(self, row: Sequence[Cell]) -> str:
        texts = {cell.label: cell.text for cell in row if cell.label in self.key}
        return ", ".join(texts[label] for label in self.key) if len(texts) == len(self.key) else ""

    def name_of(self, row: Sequence[Cell]) -> str:
        return " ".join(
            word for label in self.names for cell in row if cell.label == label for word in cell.text.split()
        )

    def identity_of(self, row: Sequence[Cell]) -> str:
        """What tells the row from the others, wherever it stands: its key, else its name, else all that it says."""
        said = self.key_of(row) or self.name_of(row)
        if said:
            return f"{self.key_prefix}={said}"
        text = "\n".join(f"{cell.label}: {cell.text}" for cell in row)
        return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:16]  # DuckDB has this hash too

    def record(self, row: Sequence[Cell], n: int, *, is_name_shared: bool = False, repeat: int = 1) -> Record:
        """`n` is the row's number, and `repeat` says how many rows so far, with this one, have its identity."""
        key, own_name = self.key_of(row), self.name_of(row)
        name = own_name or key or f"{stem_of(self.source_id)} row {n}"
        if own_name and is_name_shared:
            name = f"{name} ({key or f'row {n}'})"
        local = key if key and self.is_key_unique else f"{n}:{key}" if key else str(n)
        naming = next((c for label in (*self.names, *self.key) for c in row if c.label == label), row[0])
        called = f"{self.nouns[0]} {key}" if self.nouns and key.isdigit() else ""
        aliases = (*aliases_of(own_name or name, own_name, key, called), *([own_name] if name != own_name else []))
        return Record(
            id=f"{self.source_id}#{self.place}{local}",
            source_id=self.source_id,
            name=name,
            group=self.group,
            start=naming.start,
            end=naming.end,
            aliases=tuple(filter(None, aliases)),
            nouns=self.nouns,
            hints=self.hints,
            fields=tuple(field for cell in row for field in read_fields(*cell, self.styles[cell.label])),
            key=self.identity_of(row) + (f"~{repeat}" if repeat > 1 else ""),
            keyed_by=tuple(field_key(label) for label in self.key),
        )
