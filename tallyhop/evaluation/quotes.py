"""Check quotes against the files themselves, since the stored text that they were cut from would prove nothing."""

import json
from pathlib import Path
from statistics import fmean

from tallyhop.core.answer import Answer
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Source
from tallyhop.core.errors import UnreadableError
from tallyhop.evaluation.matching import tokens
from tallyhop.ingest.readers.decoding import decode

_CHECKABLE = (".md", ".txt", ".rst", ".jsonl")  # others can be read only by the readers under test


class Files:
    def __init__(self, sources: list[Source], catalog: Catalog) -> None:
        self._paths = {catalog.path_of(s.id): Path(s.origin, s.path) for s in sources if s.origin}
        self._texts: dict[str, str | None] = {}

    def quoted(self, answer: Answer) -> float | None:
        """The share of its quotes whose words stand, in order, in the cited file. None if none can be checked."""
        checks = []
        for citation in answer.citations:
            if citation.source not in self._texts:
                self._texts[citation.source] = _read(self._paths.get(citation.source))
            if (text := self._texts[citation.source]) is not None:
                quote = "".join(tokens(citation.quote))
                checks.append(bool(quote) and quote in text)
        return fmean(checks) if checks else None


def _read(path: Path | None) -> str | None:
    if path is None or path.suffix.lower() not in _CHECKABLE:
        return None
    try:
        text = decode(path.read_bytes())
        if path.suffix.lower() == ".jsonl":  # without its escapes
            text = " ".join(_flat(json.loads(line)) for line in text.split("\n") if line.strip())
    except (OSError, ValueError, UnreadableError):
        return None
    return "".join(tokens(text))


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key} {_flat(inner)}" for key, inner in value.items())
    return " ".join(map(_flat, value)) if isinstance(value, list) else str(value)
