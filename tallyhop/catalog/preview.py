"""What the readers make of one file, with no store."""

from pathlib import Path

from pydantic import BaseModel

from tallyhop.catalog.kinds import kinds_of
from tallyhop.catalog.survey import Survey, merge_like
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record
from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.schema import Schema
from tallyhop.core.settings import Settings
from tallyhop.ingest import readers
from tallyhop.ingest.records import Layout, parse
from tallyhop.ingest.roots import Root, existing


class ShownRecord(BaseModel):
    id: str
    name: str
    kind: str | None
    """None for text that is searched but not counted."""
    fields: dict[str, str]


class ShownPassage(BaseModel):
    text: str
    section: str | None
    page: int | None
    record_id: str
    start: int
    end: int


class Preview(BaseModel):
    records: list[ShownRecord]
    passages: list[ShownPassage]


def _fields(record: Record) -> dict[str, str]:
    texts: dict[str, list[str]] = {}
    for field in record.fields:
        if not field.name.startswith("@"):
            texts.setdefault(field.name, []).append(field.text)
    return {name: "; ".join(dict.fromkeys(values)) for name, values in texts.items()}


def preview(path: Path, settings: Settings, schema: Schema) -> Preview:
    file = existing(path)
    if file.is_dir():
        raise InputError(f"{path} is a folder. Name one file, or use `tallyhop catalog --docs {path}`.")
    source = Root(file.parent.name, file.parent).source(file)
    try:
        readers.check_readable(source.path, file.stat().st_size)
        document = readers.read(source.path, readers.unpacked(source.path, readers.content_of(file)))
    except UnreadableError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    layout = Layout(schema.records_of(source.id) or settings.records, settings.chunk_tokens, settings.overlap)
    parsed = parse(source, document, layout)
    entries, seen = list(parsed.records), Survey([parsed.source], schema, {}, {})
    for record, _ in entries:
        seen.see(record)
    groups = seen.groups()
    catalog = Catalog(sheets=seen.sheets(groups))
    catalog.kinds = kinds_of(
        merge_like(groups), catalog.sheets, [name for name in schema.kinds if schema.kinds[name].files]
    )
    kinds = {group: kind.table for kind in catalog.kinds for group in kind.groups}
    counted = [record for record, _ in entries if record.group in kinds] or [record for record, _ in entries]
    ids = {record.id: catalog.id_of(record) for record, _ in entries}
    return Preview(
        records=[ShownRecord(id=ids[r.id], name=r.name, kind=kinds.get(r.group), fields=_fields(r)) for r in counted],
        passages=[
            ShownPassage(
                text=p.text,
                section=p.section or None,
                page=p.page,
                record_id=ids[p.record_id],
                start=p.start,
                end=p.span.end,
            )
            for p in sorted((p for _, passages in entries for p in passages), key=lambda p: p.start)
        ],
    )
