"""Tell the files that Tallyhop wrote from any others."""

import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

MARK = "Made by Tallyhop"
"""In the head or the properties of a result, so that a later run knows that it may replace the file, and
a sync that it is no source.
"""
_MARKED = re.compile(rf"""(?:<!-- |content="|^# ){MARK}""")  # a text that only says so is no result
_HEAD_BYTES = 65536


def is_result(path: Path) -> bool:
    """CSV and JSON Lines have no place for the mark that their readers would pass over, so their keys stand for it."""
    if zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(path) as archive:
            return "docProps/core.xml" in archive.namelist() and MARK.encode() in archive.read("docProps/core.xml")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    first = head.partition("\n")[0]
    return (
        bool(_MARKED.search(head[:300]))
        or first.startswith("id,question,status,value,unit,text,")
        or (first.startswith('{"id":') and all(f'"{key}":' in first for key in ("question", "status", "text")))
    )
