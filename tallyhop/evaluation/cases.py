"""Questions with their expected answers."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from tallyhop.batch.questions import Question, Row, read_rows
from tallyhop.core.answer import Value
from tallyhop.core.errors import InputError

Cases: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?")
OTHER_NAMES = {"answer": "answers", "expected": "answers", "source": "sources", "support": "sources"}


def _several(given: object) -> object:
    """A cell has no lists, so a bar parts its values."""
    if isinstance(given, str):
        return [part.strip() for part in given.split("|") if part.strip()]
    return given if isinstance(given, list | tuple) else [given]


def _spelled(given: object) -> object:
    if isinstance(given, bool):
        return "yes" if given else "no"
    return str(given).removesuffix(".0") if isinstance(given, int | float) else given


def _pairs(given: object) -> object:
    if not isinstance(given, str):
        return given
    return {name.strip(): value.strip() for name, _, value in (part.partition("=") for part in given.split("|"))}


def _from_json(given: object) -> object:
    return json.loads(given) if isinstance(given, str) else given


_Text = Annotated[str, BeforeValidator(_spelled)]
_Texts = Annotated[list[_Text], BeforeValidator(_several)]
_Members = Annotated[list[_Texts], BeforeValidator(_several)]


class Case(BaseModel):
    """One question and its truth. Each member of `items` or `members` is the list of its accepted names."""

    model_config = ConfigDict(frozen=True)

    id: str | int
    question: str
    answers: _Texts | None = None
    number: FiniteFloat | None = None
    tolerance: float | None = Field(None, ge=0)
    members: _Members | None = None
    items: _Members | None = None
    groups: Annotated[dict[str, FiniteFloat], BeforeValidator(_pairs)] | None = None
    cells: Annotated[dict[str, _Text], BeforeValidator(_pairs)] | None = None
    rows: Annotated[list[list[Value]], BeforeValidator(_from_json)] | None = None
    ordered: bool = False
    """Whether `rows` must come in their order."""
    unanswerable: bool = False
    sources: _Texts = []
    facts: _Texts = []
    converts: bool = False
    """Whether an answer that is a quantity or a date may come in another unit or spelling."""
    labels: dict[str, str] = {}
    """Its other columns, by which the results can be broken down."""

    @model_validator(mode="after")
    def _has_truth(self) -> Self:
        given = (self.answers, self.number, self.items, self.groups or None, self.cells or None, self.rows)
        if not self.unanswerable and all(truth is None for truth in given):
            raise ValueError(
                'it has no expected answer. Give "answer", "items", "groups", "cells", "rows" or "unanswerable"'
            )
        return self

    @property
    def has_no_answer(self) -> bool:
        return self.unanswerable or self.answers == []


def cases_in(given: Cases) -> list[Case]:
    """The cases of a .jsonl or .csv file, or of a list of mappings with the same keys."""
    if isinstance(given, str | os.PathLike):
        rows, place = read_rows(Path(given)), f"Line {{}} of {os.fspath(given)}"
    else:
        rows = [Row(n, Question(row.get("id", n), ""), dict(row)) for n, row in enumerate(given, 1)]
        place = "Question {}"
    cases: dict[str | int, Case] = {}
    for row in rows:
        where = place.replace("{}", str(row.line), 1)
        try:
            case = _case(row)
        except ValidationError as error:
            problem = error.errors()[0]
            column = f'"{problem["loc"][0]}": ' if problem["loc"] else ""
            raise InputError(f"{where} is wrong: {column}{problem['msg'].removeprefix('Value error, ')}.") from None
        if cases.setdefault(case.id, case) is not case:
            raise InputError(f"{where} repeats the id {case.id!r}. Give each question its own.")
    if not cases:
        raise InputError("There are no questions to evaluate. Give at least one.")
    return list(cases.values())


def _case(row: Row) -> Case:
    columns = {name: value for name, value in row.columns.items() if value not in (None, "")}
    for name in ("answer", "expected"):
        if not isinstance(value := columns.get(name), bool | list) and _NUMBER.fullmatch(str(value).strip()):
            columns["number"] = str(columns.pop(name)).replace(",", "")
    converts = "answer" in columns or "expected" in columns
    columns = {OTHER_NAMES.get(name, name): value for name, value in columns.items()}
    labels = {
        name: str(value)
        for name, value in columns.items()
        if name not in Case.model_fields and isinstance(value, str | int)
    }
    return Case.model_validate(columns | {"id": row.question.id, "labels": labels, "converts": converts})
