"""LangChain and LlamaIndex documents as sources, which opens their loaders to us."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tallyhop.core.data import Source, digest_of
from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.text import storable
from tallyhop.ingest.document import Builder, Document
from tallyhop.ingest.readers.structured import flatten

ROOT = "documents"
_NAMING_KEYS = ("url", "URL", "source", "file_path", "file_name")


def sources_of(documents: Sequence[Any]) -> Iterator[tuple[Source, list[tuple[str, dict[str, Any]]]]]:
    """Loaders give a file as one document a page or a row, so those that name the same origin are one source."""
    grouped: dict[str, list[tuple[str, dict[str, Any]]]] = {}
    for document in documents:
        if not hasattr(document, "metadata") or not (
            hasattr(document, "page_content") or hasattr(document, "get_content")
        ):
            raise InputError(
                f"A {type(document).__name__} cannot be ingested. Give paths, or LangChain or LlamaIndex documents."
            )
        text = document.page_content if hasattr(document, "page_content") else document.get_content()
        metadata = json.loads(json.dumps(document.metadata, default=str))
        own_id = str(getattr(document, "id_", ""))  # LlamaIndex's web readers put the address here; else it is random
        names = [
            *(metadata.get(key) for key in _NAMING_KEYS),
            own_id.startswith("http") and own_id,
            getattr(document, "id", None),
        ]
        grouped.setdefault(str(next(filter(None, names), digest_of(text))), []).append((text, metadata))
    for name, parts in grouped.items():
        url = name if name.startswith(("http://", "https://")) else ""
        yield Source(ROOT, name, "document", url=url, digest=digest_of(json.dumps(parts, sort_keys=True))), parts


def document_of(parts: Sequence[tuple[str, dict[str, Any]]]) -> Document:
    """The metadata that all parts share gives the fields, and the text is read as Markdown."""
    from tallyhop.ingest.readers.markdown import parse_markdown  # a sync of unchanged files needs no parser

    if not any(text.strip() for text, _ in parts):
        raise UnreadableError("it holds no text")
    head = Builder()
    head.labels(
        flatten({key: value for key, value in parts[0][1].items() if all(own.get(key) == value for _, own in parts)})
    )
    if len(parts) > 1 and all("row" in own for _, own in parts):
        head.sheet()
        for text, _ in parts:
            head.row(
                (label, value) if mark else ("text", label)
                for label, mark, value in (line.partition(": ") for line in text.split("\n"))
            )
        return head.done()
    fields, body, pages = head.done(), "", []
    for text, _ in parts:
        pages.append(len(fields.text) + len(body))
        body += storable(text) + "\n\n"
    document = parse_markdown(fields.text + body)
    blocks = [*fields.blocks, *(block for block in document.blocks if block.start >= len(fields.text))]
    numbers = [str(own.get("page", own.get("page_label"))) for _, own in parts]
    is_paged = any(numbers == [str(n + first) for n in range(len(parts))] for first in (0, 1))
    return replace(document, blocks=blocks, pages=[0, *pages[1:]] if is_paged else [])
