"""A table of the user's own that gives files more fields, or other values for those that were derived."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from tallyhop.core.data import Source
from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.text import label_key
from tallyhop.ingest import identity
from tallyhop.ingest.readers.decoding import decode

Given: TypeAlias = Mapping[str, Mapping[str, str]]
"""By the name of a file: its fields and their values."""

_FILE_COLUMNS = ("file", "path", "source", "filename", "file name", "document", "doc name")
_SPELLINGS = {
    "organization": identity.ORGANISATION, "company": identity.ORGANISATION, "year": identity.FISCAL_YEAR,
    "type": identity.TYPE, "doc type": identity.TYPE, "kind": identity.TYPE,
}  # fmt: skip


def read_metadata(path: Path) -> Given:
    try:
        data = path.expanduser().read_bytes()
        text = decode(data) if data.strip() else ""
        rows = list(csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count)))
    except OSError as error:
        raise InputError(f"The metadata file {path} cannot be opened ({error.strerror}). Check the path.") from None
    except (UnreadableError, csv.Error) as error:
        raise InputError(f"The metadata file {path} cannot be read: {error}. Save it as CSV.") from None
    names = [name.strip() for name in (rows[0] if rows else ())]
    keys = [label_key(name) for name in names]
    at = next((keys.index(key) for key in _FILE_COLUMNS if key in keys), None)
    if at is None:
        raise InputError(f"The metadata file {path} has no column that names the files. Add one called `file`.")
    if reserved := [name for name in names if name.startswith("@")]:
        raise InputError(f"The metadata file {path} has a column {reserved[0]}, but no field may start with @.")
    given: dict[str, dict[str, str]] = {}
    for number, row in enumerate(rows[1:], 2):
        values = [value.strip() for value in row]
        if not any(values):
            continue
        file = values[at].replace("\\", "/").removeprefix("./") if at < len(values) else ""
        if not file or file in given or any(values[len(names) :]):
            fault = "names no file" if not file else f"repeats {file}" if file in given else "has too many cells"
            raise InputError(f"Row {number} of the metadata file {path} {fault}. Give each file one row.")
        given[file] = {
            _SPELLINGS.get(key, name): value
            for i, (name, key, value) in enumerate(zip(names, keys, values, strict=False))
            if i != at and name and value
        }
    return given


def names_for(source: Source) -> list[str]:
    """The ways in which a row may name a source, the most exact first."""
    path = PurePosixPath(source.path)
    return [f"{source.origin}/{source.path}", source.id, source.path, path.name, path.stem]


def given_for(given: Given, source: Source) -> Mapping[str, str]:
    return next((given[name] for name in names_for(source) if name in given), {}) if given else {}
