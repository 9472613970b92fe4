"""The DuckDB that reads and writes the files. No user's SQL ever reaches it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SETTINGS: dict[str, Any] = {
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}
PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d{1,9})?"
ISO_TIME = r"(19|20)\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\0", " ") + "'"


def path_literal(path: Path) -> str:
    """For reading, where DuckDB takes a path for a pattern."""
    return literal("".join(f"[{mark}]" if mark in "*?[" else mark for mark in str(path)))


def among(column: str, values: Iterable[str | int]) -> str:
    """A test that is never NULL."""
    given = [str(value) if isinstance(value, int) else literal(value) for value in values]
    if not given:
        return "false"
    return f"({column} IS NOT NULL AND {column} IN ({', '.join(given)}))"


def squeezed(text: str) -> str:
    """SQL for the letters and digits of an ASCII text, in lower case."""
    return f"regexp_replace(lower({text}), '[^a-z0-9]+', '', 'g')"


def is_foreign(text: str) -> str:
    """SQL for a text that is not ASCII. Only Python folds such texts as the rest of the store does."""
    return f"strlen({text}) <> length({text})"


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb  # a store without large tables never needs it

    return duckdb.connect(config=_SETTINGS)


@contextmanager
def cursor() -> Iterator["DuckDBPyConnection"]:
    """Its temporary tables are its own, and go with it."""
    with _database().cursor() as own:
        yield own
