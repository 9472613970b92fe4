"""From a source's content to what is stored for it: as records, or with its large tables in columns."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from tallyhop.core.data import Parsed, Source
from tallyhop.ingest import readers
from tallyhop.ingest.document import Descriptions, Document
from tallyhop.ingest.records import Layout, parse, with_tables

Content: TypeAlias = list[bytes] | Callable[[], Document]
"""A file's bytes come in a list that is emptied, so that they are freed before the writing."""
LARGE = 20_000  # rows; fewer are stored as records within seconds


def parsed_of(
    source: Source,
    content: Content,
    layout: Layout,
    given: Mapping[str, str],
    folder: Path | None,
    descriptions: Descriptions,
) -> Parsed:
    """`folder` is where the store keeps tables in columns, if it does."""
    if callable(content):
        return parse(source, content(), layout, given)
    content.append(readers.unpacked(source.path, content.pop()))
    if folder is None or layout.records == "file":
        return parse(source, readers.read(source.path, content.pop(), descriptions), layout, given)
    is_long_text = source.format in ("csv", "tsv") and content[0].count(b"\n") > LARGE
    document = None if is_long_text else readers.read(source.path, content.pop(), descriptions)
    if document and all(len(sheet.columns) < LARGE for sheet in document.sheets):
        return parse(source, document, layout, given)

    from tallyhop.ingest.columns import Stage
    from tallyhop.ingest.readers.decoding import decode
    from tallyhop.store.columns.duck import cursor

    with cursor() as connection:
        stage = Stage(connection, folder, LARGE)
        rest = None if document else stage.from_delimited(decode(content[0]))
        rest = rest or stage.from_sheets(document or readers.read(source.path, content[0]))
        content.clear()
        return with_tables(source, rest, layout, given, stage) if stage.staged else parse(source, rest, layout, given)
