"""What the readers make of one file, with no store."""

from pathlib import Path

from pydantic import BaseModel

from tallyhop.catalog.survey import Survey
from tallyhop.core.data import Record
from tallyhop.core.errors import InputError, UnreadableError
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


def preview(path: Path, settings: Settings) -> Preview:
    file = existing(path)
    if file.is_dir():
        raise InputError(f"{path} is a folder. Name one file, or use `tallyhop catalog --docs {path}`.")
    source = Root(file.parent.name, file.parent).source(file)
    try:
        readers.check_readable(source.path, file.stat().st_size)
        document = readers.read(source.path, file.read_bytes())
    except UnreadableError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    entries = list(parse(source, document, Layout(settings.records, settings.chunk_tokens, settings.overlap)).records)
    survey = Survey()
    for record, _ in entries:
        survey.see(record)
    kinds = {group: kind.name for kind in survey.kinds() for group in kind.groups}
    counted = [record for record, _ in entries if record.group] or [record for record, _ in entries]
    return Preview(
        records=[ShownRecord(id=r.id, name=r.name, kind=kinds.get(r.group), fields=_fields(r)) for r in counted],
        passages=[
            ShownPassage(
                text=p.text,
                section=p.section or None,
                page=p.page,
                record_id=p.record_id,
                start=p.start,
                end=p.span.end,
            )
            for p in sorted((p for _, passages in entries for p in passages), key=lambda p: p.start)
        ],
    )
