"""What formats with bold and italic share: a paragraph's type says whether it is a label, a lead line or text."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tallyhop.core.errors import UnreadableError
from tallyhop.ingest.document import Builder

LARGEST_UNPACKED = 2 << 30
_LONGEST_LABEL, _LONGEST_LEAD = 50, 100
_PAGE_NUMBER = re.compile(r"(?i)\bpage \d* ?(?:(?:of|/) ?\d*)?$|^\W*\d*\W*$")
_OLE = bytes.fromhex("d0cf11e0")


class Run(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False


def write_paragraph(out: Builder, runs: Sequence[Run], bullet: bool = False, number: str = "") -> None:
    """A line break inside a paragraph is kept, since each line may have a label of its own."""
    lines: list[list[Run]] = [[]]
    for run in runs:
        for n, piece in enumerate(run.text.split("\n")):
            lines += [[]] * bool(n)
            lines[-1].append(run._replace(text=piece))
    lines = [line for line in lines if _joined(line)]
    labelled = [pair for line in lines if (pair := _labelled(line))]
    if labelled and len(labelled) == len(lines) and not re.search(r"\d\.\d", number):
        out.labels(labelled)
        return
    text = "\n".join(map(_joined, lines))
    if number and text:
        out.text(f"{number} {text}", joins=True)
        return
    is_lead = len(text) <= _LONGEST_LEAD and all(run.italic or not run.text.strip() for run in runs)
    out.text(f"- {text}" if bullet and text else text, "lead" if is_lead and not bullet else "text", joins=bullet)


def write_margins(out: Builder, lines: Iterable[str]) -> None:
    """Page headers and footers, each once, after the body. Page numbers say nothing."""
    for line in dict.fromkeys(_PAGE_NUMBER.sub("", line).strip() for line in lines):
        if pair := re.fullmatch(r"([^:]{1,30}): ([^:]+)", line):
            out.labels([(pair[1], pair[2])])
        else:
            out.text(line, "code")


def _joined(runs: Sequence[Run]) -> str:
    return " ".join("".join(run.text for run in runs).split())


def _labelled(line: Sequence[Run]) -> tuple[str, str] | None:
    plain = next((i for i, run in enumerate(line) if run.text.strip() and not run.bold), 0)
    label, value = _joined(line[:plain]), _joined(line[plain:])
    has_colon = label.endswith(":") or value.startswith(":")
    is_label = 0 < len(label) <= _LONGEST_LABEL and label[-1] != "." and not value.startswith((".", ",", "("))
    if is_label and (has_colon or (len(value) <= _LONGEST_LEAD and not (value[0].islower() and value[-1] == "."))):
        return label.rstrip(": "), value.lstrip(": ")
    return None


def open_package(data: bytes) -> zipfile.ZipFile:
    """A zipped document, refused before anything is unpacked if it is locked or would be too large."""
    if data.startswith(_OLE):
        raise UnreadableError("it is locked with a password, or is in an old format; save a plain copy")
    package = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in package.infolist()) > LARGEST_UNPACKED:
        raise UnreadableError(f"it unpacks to more than the limit of {LARGEST_UNPACKED >> 30} GB")
    names = package.namelist()
    if "META-INF/manifest.xml" in names and b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise UnreadableError("it is locked with a password; save a copy without one")
    return package
