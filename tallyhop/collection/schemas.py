"""Read a schema, check it against the data, and keep it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.schema import Schema, fault
from tallyhop.ingest.readers.decoding import decode
from tallyhop.ingest.roots import existing

if TYPE_CHECKING:
    from tallyhop.run import Run

GivenSchema: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
_LARGEST = 100_000  # values; a few aliases can make a small file stand for billions


def read_schema(given: GivenSchema) -> object:
    if isinstance(given, Mapping):
        return given
    path = existing(given)
    try:
        return parse_schema(decode(Path(path).read_bytes()), os.fspath(given))
    except (OSError, UnreadableError) as error:
        raise InputError(f"{os.fspath(given)} cannot be read: {getattr(error, 'strerror', error)}.") from None


def parse_schema(text: str, name: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            """A key is text, even `no` or `2024`, and one that is given twice would lose an entry in silence."""
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                    if key.value in seen:
                        raise InputError(f"{name} has the key {key.value!r} twice, at line {key.start_mark.line + 1}.")
                    key.tag = "tag:yaml.org,2002:str"
                    seen.add(key.value)
            return super().construct_mapping(node, deep)

    try:
        value = yaml.load(text, Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not YAML: {' '.join(str(error).split())}. Nothing was changed.") from None
    waiting, count = [value], 0
    while waiting:
        if (count := count + 1) > _LARGEST:
            raise InputError(f"{name} has more than {_LARGEST:,} values, counting its aliases. Nothing was changed.")
        each = waiting.pop()
        waiting += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
    return value


async def check_schema(run: "Run", before: Schema, known: list[list[str]]) -> None:
    """`run` has the catalog that the new schema gives. A misfit that is `known` from before stops nothing."""
    from tallyhop.catalog.declared import kind_named
    from tallyhop.query.engine import execute
    from tallyhop.query.frame import quoted

    schema = run.corpus.catalog.schema_
    for misfit in run.corpus.catalog.misfits:
        if misfit.path not in known or before.kinds.get(misfit.path[1]) != schema.kinds.get(misfit.path[1]):
            raise fault(misfit.path, misfit.cause)
    for name in schema.kinds:
        kind = kind_named(name, run.corpus.catalog.kinds)
        for measure in kind.measures if kind else ():
            assert kind
            try:
                await execute(run, f"SELECT {quoted(measure.name)} FROM {quoted(kind.table)} WHERE _id = '' AND false")
            except InputError as error:
                raise fault(["kinds", name, "columns", measure.name, "sql"], str(error)) from None
