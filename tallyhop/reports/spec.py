"""What a report asks, and the placeholders that let a part of it repeat."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tallyhop.core.errors import InputError
from tallyhop.core.text import fold

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


@dataclass(frozen=True, slots=True)
class Ask:
    question: str
    label: str = ""
    chart: bool = True
    sql: str = ""
    """It is run in the place of the question."""


@dataclass(frozen=True, slots=True)
class Each:
    """The records of a kind, or the values of a field. `{name}` stands for one of them."""

    name: str
    where: tuple[str, ...]
    place: str
    """Its line and file, for a mistake that only the collection can show."""


@dataclass(frozen=True, slots=True)
class Matrix:
    rows: Each
    columns: tuple[Ask, ...]


@dataclass(frozen=True, slots=True)
class SectionSpec:
    title: str
    text: str = ""
    questions: tuple[Ask, ...] = ()
    matrix: Matrix | None = None
    each: Each | None = None
    new_page: bool = False


@dataclass(frozen=True, slots=True)
class Spec:
    title: str
    sections: tuple[SectionSpec, ...]
    text: str = ""
    figures: tuple[Ask, ...] = ()
    each: Each | None = None
    origin: str = ""
    """The file's name and a digest of its content."""
    parameters: Mapping[str, str] = field(default_factory=dict)


def mistake(place: str, problem: str) -> InputError:
    return InputError(f"{place}: {problem}")


def placeholders(text: str) -> set[str]:
    return {fold(name) for name in _PLACEHOLDER.findall(text) if name}


def fill(text: str, values: Mapping[str, str]) -> str:
    """Values are put in once, so braces in a record's name stay text. A doubled brace is a brace."""
    return _PLACEHOLDER.sub(lambda found: values[fold(found[1])] if found[1] else found[0][0], text)


def literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
