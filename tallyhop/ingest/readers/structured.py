"""JSON Lines, JSON, YAML and XML: one record for each object of a list."""

import json
import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from tallyhop.core.errors import UnreadableError
from tallyhop.core.text import is_plural, plural
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.readers.nesting import tables_of

DEEPEST = 64
_LABELS_OF_A_THING, _SHORT_LIST = 4, 20  # a file about one thing also has the names in its short lists as a field
_INNER_LIST = re.compile(r"\[\s*\{")
_TOO_DEEP = f"it is nested deeper than the limit of {DEEPEST} levels"


def load_json(text: str) -> object:
    """Numbers stay as written: 3.10 and 007 mean something that their value does not."""
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=str, strict=False)


def read_json_lines(data: bytes, stem: str) -> Document:
    text, out = decode(data), Builder()

    def objects() -> Iterator[object]:
        for number, line in enumerate(text.split("\n"), 1):
            try:
                yield from [load_json(line)] if line.strip() else ()
            except json.JSONDecodeError as error:
                raise UnreadableError(f"line {number} is not JSON ({error.msg}, column {error.colno})") from None

    for title, rows in tables_of(list(objects()), "", stem) if _INNER_LIST.search(text) else [("", objects())]:
        _write(out, title, rows)
    return out.done()


def _write(out: Builder, title: str, rows: Iterable[object]) -> None:
    out.sheet(title)
    for row in rows:
        out.row(flatten(row))


def flatten(value: object, label: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Labels and values. A nested label reads `outer > inner`, and a list is its members with semicolons."""
    if depth > DEEPEST:
        raise UnreadableError(_TOO_DEEP)
    if isinstance(value, dict):
        for key, inner in value.items():
            name = " ".join(str(key).split())
            yield from flatten(inner, f"{label} > {name}" if label else name, depth + 1)
    elif isinstance(value, list):
        members: dict[str, list[str]] = {}
        for member in value:
            for name, text in flatten(member, label, depth + 1):
                members.setdefault(name, []).append(text)
        yield from ((name, "; ".join(texts)) for name, texts in members.items())
    elif value is not None:
        yield label or "value", str(value).lower() if isinstance(value, bool) else str(value)


def read_json(data: bytes, stem: str) -> Document:
    try:
        value = load_json(decode(data))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return read_json_lines(data, stem)
        raise UnreadableError(f"it is not JSON ({error.msg}, line {error.lineno})") from None
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None
    return _document_of(value, stem)


def read_yaml(data: bytes, stem: str) -> Document:
    """Values stay as written. Aliases are refused, since they can multiply without bound."""
    import yaml

    text, loader = decode(data), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, loader)):
            raise UnreadableError("it repeats parts of itself by aliases (*name); save it with them written out")
        values = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UnreadableError(f"it is not YAML ({error.problem}{line})") from None
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None
    return _document_of(values[0] if len(values) == 1 else values, stem)


def read_xml(data: bytes, stem: str) -> Document:
    """Entities are refused, so nothing outside the file is read."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    try:
        return _document_of(_value_of(fromstring(data), 0), stem)
    except DefusedXmlException:
        raise UnreadableError("it declares entities, which are not followed; save it without them") from None


def _value_of(element: Element, depth: int) -> object:
    if depth > DEEPEST:
        raise UnreadableError(_TOO_DEEP)
    members: dict[str, list[object]] = {name.rpartition("}")[2]: [value] for name, value in element.attrib.items()}
    if (element.text or "").strip() or any((child.tail or "").strip() for child in element):
        text = "".join(element.itertext()).strip()
        return {name: values[0] for name, values in members.items()} | {"text": text} if members else text
    for child in element:
        members.setdefault(child.tag.rpartition("}")[2], []).append(_value_of(child, depth + 1))
    return {name: values if len(values) > 1 else values[0] for name, values in members.items()}


def _document_of(value: object, stem: str) -> Document:
    """Each list of objects is a table of rows, and so is a mapping of like objects. The rest are labelled values."""
    out, rest, listed = Builder(), list[tuple[str, str]](), list[tuple[str, str]]()

    def write(value: object, label: str, depth: int) -> None:
        if isinstance(value, dict) and len(value) > 2 and _are_alike(list(value.values())):
            value = [{"key": key, **inner} for key, inner in value.items()]
        if isinstance(value, list) and value and any(isinstance(member, dict) for member in value):
            name = label.rpartition(" > ")[2]
            if label and len(value) <= _SHORT_LIST:
                listed.append((label, "; ".join(str(x["name"]) for x in value if isinstance(x, dict) and "name" in x)))
            for title, rows in tables_of(value, name if not name or is_plural(name) else plural(name), stem):
                _write(out, title, rows)
        elif isinstance(value, dict) and depth < DEEPEST:
            for key, inner in value.items():
                write(inner, f"{label} > {key}" if label else key, depth + 1)
        else:
            rest.extend(flatten(value, label, depth))

    write(value, "", 0)
    out.labels(rest + listed if len(rest) >= _LABELS_OF_A_THING else rest)
    return out.done()


def _are_alike(values: list[object]) -> bool:
    keys = [set(value) for value in values if isinstance(value, dict)]
    return len(keys) == len(values) and len(set.intersection(*keys)) * 2 > len(set.union(*keys))
