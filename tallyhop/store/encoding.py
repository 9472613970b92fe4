"""How records, sources and text are written down. Every back end uses the same forms."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from tallyhop.core.data import Field, Header, Passage, Pictured, Record, Source, Span
from tallyhop.core.text import index_terms, name_terms

SHEET = 16_384  # characters; a source's text is kept in sheets, so that a quote does not load a whole book


def dump_record(record: Record) -> str:
    fields = [
        (f.name, f.text, f.start, f.end, f.parts, f.number, f.dimension, f.unit)
        if f.parts or f.number is not None or f.dimension
        else (f.name, f.text, f.start, f.end)
        for f in record.fields
    ]
    head = (record.id, record.source_id, record.name, record.group, record.start, record.end)
    return json.dumps(
        [*head, record.aliases, record.nouns, record.hints, fields, record.key, record.keyed_by], ensure_ascii=False
    )


def load_record(data: str) -> Record:
    id_, source_id, name, group, start, end, aliases, nouns, hints, rows, *known_by = json.loads(data)
    fields = tuple(Field(*r) if len(r) == 4 else Field(r[0], r[1], r[2], r[3], tuple(r[4]), *r[5:]) for r in rows)
    key, keyed_by = known_by or ("", ())
    names = tuple(aliases), tuple(nouns), tuple(hints)
    return Record(id_, source_id, name, group, start, end, *names, fields, key, tuple(keyed_by))


def dump_source(source: Source) -> str:
    return json.dumps(asdict(source))


def load_source(data: str) -> Source:
    values = json.loads(data)
    headers = tuple(Header(title, tuple(columns), *span) for title, columns, *span in values.get("headers", ()))
    pictures = tuple(Pictured(*each) for each in values.get("pictures", ()))
    return Source(**values | {"pages": tuple(values["pages"]), "headers": headers, "pictures": pictures})


def terms_of(passage: Passage) -> str:
    text = passage.titled
    return " ".join([*index_terms(text, passage.language), *name_terms(text)])


def sheets_of(text: str) -> Iterator[tuple[int, str]]:
    return ((n, text[at : at + SHEET]) for n, at in enumerate(range(0, len(text), SHEET)))


def sheets_for(span: Span) -> range:
    return range(span.start // SHEET, max(span.start, span.end - 1) // SHEET + 1)


def cut_from(sheets: Mapping[tuple[str, int], str], span: Span) -> str:
    numbers = sheets_for(span)
    text = "".join(sheets.get((span.source_id, n), "") for n in numbers)
    return text[span.start - numbers[0] * SHEET : span.end - numbers[0] * SHEET]
