"""The fields at the top of a text: YAML or TOML, between rules or in a fence."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from tallyhop.core.rows import Cell
from tallyhop.ingest.document import Block

_YAML = re.compile(r"(?:---|```ya?ml)[ \t]*\n(.*?\n)(?:---|\.\.\.|```)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"(?:\+\+\+|```toml)[ \t]*\n(.*?\n)(?:\+\+\+|```)[ \t]*(?:\n|\Z)", re.DOTALL)
_OWN_TABLE = re.compile(r"(?:\+\+\+|```toml)\s*\[([a-z]+)\]\n")
_FEWEST_LABELS = 3


def is_all_labels(text: str) -> bool:
    """Whether an indented block is a header of `Key: value` lines, and not code."""
    margin = len(text) - len(text.lstrip())
    firsts = [line[margin:] for line in text.split("\n") if line[margin : margin + 1].strip()]
    return len(firsts) >= _FEWEST_LABELS and all(re.match(r"[A-Z][\w -]*:", line) for line in firsts)


def noun_of(text: str) -> tuple[str, ...]:
    """TOML that opens with a table, such as `[advisory]`, says what the file is."""
    return tuple(found.groups()) if (found := _OWN_TABLE.match(text)) else ()


def _from_toml(match: re.Match[str]) -> Block | None:
    """A key goes by its own name, unless two tables have it. Its quote is its line."""
    try:
        values = list(_flattened(tomllib.loads(match[1], parse_float=str), ()))
    except tomllib.TOMLDecodeError:
        return None
    uses, cells, at = Counter(path[-1] for path, _ in values), [], 0
    for path, value in values:
        key = re.compile(rf"(?m)^[ \t]*(?:[\w\"]+\.)*\"?{re.escape(path[-1])}\"? *= *(?:\[[^\]]*\]|.*)")
        line = key.search(match[1], at) or key.search(match[1])
        start, at = line.span() if line else (0, len(match[1].rstrip()))
        label = path[-1] if uses[path[-1]] == 1 else " > ".join(path)
        cells.append(Cell(label, value, match.start(1) + start, match.start(1) + at))
    return Block("labels", 0, match.end(), cells=tuple(cells))


def _flattened(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*path, key))
        else:
            listed = value if isinstance(value, list) else [value]
            members = [_name_in(x) if isinstance(x, dict) else x for x in listed if not isinstance(x, list)]
            yield (*path, key), "; ".join(str(x).lower() if isinstance(x, bool) else str(x) for x in members)


def front_matter(text: str) -> Block | None:
    """Values stay as written: version 3.10 is not the number 3.1."""
    if match := _TOML.match(text):
        return _from_toml(match)
    if not (match := _YAML.match(text)):
        return None
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(match[1], yaml.BaseLoader)):
            return Block("text", 0, match.end())  # aliases can multiply without bound
        root = yaml.compose(match[1], yaml.BaseLoader)
    except yaml.YAMLError:
        return Block("text", 0, match.end())  # its `key: value` lines are still read one by one
    if not isinstance(root, yaml.MappingNode):
        return None
    return Block("labels", 0, match.end(), cells=tuple(_cells(root, "", match)))


def _cells(mapping: yaml.MappingNode, prefix: str, match: re.Match[str]) -> Iterator[Cell]:
    for key, node in mapping.value:
        label = f"{prefix}{key.value}"
        start, end = (match.start(1) + mark.index for mark in (key.start_mark, node.end_mark))
        end = start + len(match.string[start:end].rstrip())
        if isinstance(node, yaml.MappingNode):
            yield from _cells(node, f"{label} > ", match)
        elif isinstance(node, yaml.SequenceNode):
            yield Cell(label, "; ".join(filter(None, map(_member, node.value))), start, end)
        else:
            yield Cell(label, node.value, start, end)


def _member(node: yaml.Node) -> str:
    if isinstance(node, yaml.MappingNode):
        return _name_in({str(key.value): own.value for key, own in node.value if isinstance(own, yaml.ScalarNode)})
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def _name_in(values: Mapping[str, object]) -> str:
    """An object in a list stands there by its name or its id, or else by its first value."""
    plain = {key.lower(): str(value) for key, value in values.items() if value and not isinstance(value, dict | list)}
    name = next(
        (plain[key] for key in ("name", "id", "title", "label") if key in plain), next(iter(plain.values()), "")
    )
    return name.replace(";", ",")
