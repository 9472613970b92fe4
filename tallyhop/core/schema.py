"""The schema: what users say that their data means. It overrules the catalog's guesses."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tallyhop.core.errors import InputError
from tallyhop.core.units import unit_called

SCHEMA_NOTE, CORRECTIONS_NOTE = "schema", "corrections"
TYPES = ("boolean", "text", "number", "percent", "date", "list")


def _several(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _checked_type(name: str) -> str:
    if name not in TYPES and not unit_called(name):
        raise ValueError(f"{name!r} is no type. Give a unit such as kg or EUR, or one of {', '.join(TYPES)}")
    return name


def _checked_records(given: str) -> str:
    if not re.fullmatch(r"file|rows|heading:[1-6]", given):
        raise ValueError(f"it is {given!r}, but must be file, rows or heading:N (1 to 6)")
    return given


_Text = Annotated[str, Field(min_length=1, pattern=r"\S")]
_Texts = Annotated[list[_Text], BeforeValidator(_several)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class ColumnEntry(_Entry):
    type: Annotated[str, AfterValidator(_checked_type)] | None = None
    refers_to: _Text | Literal[False] | None = None
    """A kind, or false where the column only looks like a reference."""
    about: _Text | None = None
    synonyms: _Texts = []
    sql: _Text | None = None
    ask: _Text | None = None
    choices: _Texts = []

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.sql and self.ask:
            raise ValueError("it has both sql and ask. Keep one")
        if self.choices and (not self.ask or self.type not in (None, "text")):
            raise ValueError("choices go only with ask, and with no type but text")
        if self.refers_to and (self.sql or self.ask):
            raise ValueError("only a column of the files can refer to a kind")
        return self


class KindEntry(_Entry):
    files: _Texts = []
    records: Annotated[str, AfterValidator(_checked_records)] | None = None
    synonyms: _Texts = []
    key: _Texts = []
    name: _Text | None = None
    """The column by which a record is shown."""
    columns: dict[_Text, ColumnEntry] = {}

    @model_validator(mode="after")
    def _knows_its_files(self) -> Self:
        if self.records and not self.files:
            raise ValueError("records needs files, which say what is cut in that way")
        return self

    def takes(self, source_id: str, title: str = "") -> bool:
        """A pattern fits the end of a path, or a folder in it. `book.xlsx#North` is one sheet."""
        parts = source_id.lower().split("/")
        names = [
            "/".join(parts[start:stop]) for start in range(len(parts)) for stop in range(start + 1, len(parts) + 1)
        ]
        names += [f"{'/'.join(parts[start:])}#{title.lower()}" for start in range(len(parts)) if title]
        patterns = (pattern.lower().replace("\\", "/").removeprefix("./").rstrip("/") for pattern in self.files)
        return any(pattern == name or fnmatchcase(name, pattern) for pattern in patterns for name in names)


class Schema(_Entry):
    version: Literal[1] = 1
    kinds: dict[_Text, KindEntry] = {}

    def kind_taking(self, source_id: str, title: str = "") -> str:
        return next((name for name, kind in self.kinds.items() if kind.takes(source_id, title)), "")

    def records_of(self, source_id: str) -> str | None:
        return next((kind.records for kind in self.kinds.values() if kind.records and kind.takes(source_id)), None)

    @property
    def entries(self) -> dict[str, Any]:
        return {"version": self.version} | self.model_dump(exclude_defaults=True)

    def changed_by(self, given: object) -> "Schema":
        """Each kind's setting, and each column, replaces the stored one of that name. None takes one back."""
        if not isinstance(given, Mapping):
            raise InputError("The schema must be a mapping, with `version: 1` and `kinds`. Nothing was changed.")
        merged = self.entries | {key: value for key, value in given.items() if value is not None}
        if isinstance(given.get("kinds"), Mapping):
            merged["kinds"] = _merged(self.entries.get("kinds", {}), given["kinds"], depth=3)
        try:
            return Schema.model_validate(merged)
        except ValidationError as error:
            problem = error.errors()[0]
            path = [str(part) for part in problem["loc"] if not re.search(r"\[|^constrained-str$", str(part))]
            cause = "no such key is known" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise fault(path, cause.removeprefix("Value error, ")) from None


def _merged(stored: Mapping[str, Any], given: Mapping[Any, Any], depth: int) -> dict[Any, Any]:
    merged = dict(stored)
    for name, value in given.items():
        key = next((old for old in stored if old.lower() == str(name).lower()), str(name))
        old = merged.pop(key, None) if value is None or key != str(name) else merged.get(key)
        if isinstance(value, Mapping) and depth > 1:
            merged[str(name)] = _merged(old if isinstance(old, Mapping) else {}, value, depth - 1)
        elif value is not None:
            merged[str(name)] = value
    return merged


def fault(path: list[str], cause: str) -> InputError:
    return InputError(f"The schema is wrong at {'.'.join(path)}: {cause.rstrip('.')}. Nothing was changed.")
