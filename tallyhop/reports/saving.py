"""A spec with the queries of a finished run in it, so that the next run needs no planner."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from tallyhop.core.answer import Answer
from tallyhop.core.outputs import MARK
from tallyhop.core.text import fold
from tallyhop.reports.parameters import unbound
from tallyhop.reports.reading import VERSION
from tallyhop.reports.spec import Ask, Each, SectionSpec, Spec, fill, literal, placeholders


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def _each(key: str, each: Each | None) -> dict[str, Any]:
    return _given(**{key: each.name, "where": list(each.where)}) if each else {}


def fixed_spec(spec: Spec, answers: Mapping[str, Answer]) -> bytes:
    """A question stays one if it repeats, was not `answered` by a query, or has a parameter that its query hides."""
    values = {fold(name): value for name, value in spec.parameters.items()}

    def query_of(ask: Ask) -> str | None:
        used = placeholders(ask.question)
        answer = answers.get(fill(ask.question, values)) if used <= values.keys() else None
        is_fixed = answer and answer.status == "answered" and "\nTook " not in answer.text
        return unbound(answer.sql, {x: values[x] for x in used}) if answer and is_fixed and answer.sql else None

    def asks(own: Sequence[Ask]) -> list[dict[str, Any]]:
        return [
            _given(question=x.question, label=x.label, sql=x.sql or query_of(x)) | ({} if x.chart else {"chart": False})
            for x in own
        ]

    def section(own: SectionSpec) -> dict[str, Any]:
        columns = {fill(each.label, {}): each.question for each in own.matrix.columns} if own.matrix else None
        matrix = own.matrix and _each("rows", own.matrix.rows) | {"columns": columns}
        head = _given(title=own.title, text=own.text, new_page=own.new_page) | _each("for_each", own.each)
        return head | _given(questions=asks(own.questions), matrix=matrix)

    parameters = {name: literal(value) for name, value in spec.parameters.items()}
    whole = _given(version=VERSION, title=spec.title, text=spec.text, parameters=parameters)
    whole |= _each("for_each", spec.each) | _given(figures=asks(spec.figures), sections=[*map(section, spec.sections)])
    return f"# {MARK}\n{yaml.safe_dump(whole, sort_keys=False, allow_unicode=True, width=110)}".encode()
