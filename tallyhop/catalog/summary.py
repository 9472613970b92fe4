"""The catalog as users see it, and the schema as a file with the guesses beside it."""

import json

from tallyhop.catalog.declared import kind_named
from tallyhop.catalog.tables import Tables
from tallyhop.core.answer import Skipped
from tallyhop.core.catalog import Catalog, CatalogSummary, FieldInfo, FieldSummary, Kind, KindSummary

_FEW = 3


def doubts_of(catalog: Catalog) -> list[str]:
    own = [f"{kind.table}: {doubt}" for kind in catalog.kinds for doubt in kind.doubts]
    return own + [f"The schema no longer fits at {'.'.join(each.path)}: {each.cause}." for each in catalog.misfits]


def summary_of(catalog: Catalog) -> CatalogSummary:
    kinds = [_kind(kind, catalog) for kind in catalog.kinds]
    return CatalogSummary(
        files=catalog.files,
        records=sum(kind.count for kind in kinds),
        kinds=kinds,
        tables=Tables(catalog).summaries(),
        languages=catalog.languages,
        skipped=[Skipped(source=source, reason=reason) for source, reason in (catalog.missing | catalog.stale).items()],
        doubts=doubts_of(catalog),
    )


def _target(info: FieldInfo, catalog: Catalog) -> str | None:
    return next((kind.table for kind in catalog.kinds if kind.name == info.refers_to), None)


def _kind(kind: Kind, catalog: Catalog) -> KindSummary:
    fields = [
        FieldSummary(
            name=info.name,
            type="text" if info.is_code and kind.has_rows else info.type,
            unit=info.unit or None,
            count=info.count,
            values=list(info.values)[:10],
            refers_to=_target(info, catalog),
            refers_by=next(
                (k.fields[info.refers_by].name for k in catalog.kinds if k.name == info.refers_to and info.refers_by),
                None,
            ),
            evidence=info.evidence,
            about=info.about,
        )
        for info in sorted(kind.fields.values(), key=lambda info: -info.count)
        if info.key[0] != "@"
    ]
    fields += [
        FieldSummary(
            name=m.name,
            type="computed",
            unit=m.unit or None,
            count=kind.count,
            values=[],
            refers_to=None,
            about=m.about,
            sql=m.sql,
        )
        for m in kind.measures
    ]
    copies = [
        f"{catalog.path_of(copy)} is a copy of {catalog.path_of(first)}"
        for copy, first in catalog.copies_in(kind).items()
    ]
    counted = (
        [f"{'; '.join(copies[:_FEW])}{', and more' if len(copies) > _FEW else ''}: counted once."] if copies else []
    )
    return KindSummary(
        name=kind.table,
        noun=kind.name,
        count=kind.count,
        key=[kind.fields[key].name for key in kind.key if key in kind.fields],
        examples=kind.names[:5],
        fields=fields,
        evidence=[*kind.evidence, *counted],
        doubts=kind.doubts,
    )


def schema_file(catalog: Catalog) -> str:
    """The user's entries in YAML. The guesses are comments, so that taking the file back freezes none of them."""
    entries = catalog.schema_.entries.get("kinds", {})
    lines = [
        "# Made by Tallyhop. Lines with # are its guesses: copy one without the # to settle or change it.",
        "version: 1",
        "kinds:",
    ]
    named = {kind.table: name for name in entries if (kind := kind_named(name, catalog.kinds))}
    for kind in catalog.kinds:
        name = named.get(kind.table, kind.table)
        lines += _yaml({name: entries[name]}) if name in entries else []
        lines += [f"  # {line}" for line in _guesses(kind, catalog)]
    for name in entries.keys() - named.values():
        lines += _yaml({name: entries[name]})
    return "\n".join(lines) + "\n"


def _yaml(entry: dict[str, object]) -> list[str]:
    import yaml  # a sync needs none

    return [
        f"  {line}" for line in yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=1000).split("\n")[:-1]
    ]


def _guesses(kind: Kind, catalog: Catalog) -> list[str]:
    """Users' text is written as JSON, so that no line break in it can end a comment."""

    def quoted(text: object) -> str:
        return text if isinstance(text, str) and text.isascii() and text.isidentifier() else json.dumps(text)

    summary = _kind(kind, catalog)
    lines = [f"{quoted(kind.table)}:  # {kind.count:,} records"]
    lines += [f"  key: [{', '.join(map(quoted, summary.key))}]"] if summary.key else []
    lines += ["  columns:"] if summary.fields else []
    for field in (field for field in summary.fields if not field.sql):
        type_ = field.unit or (field.type if field.type not in ("prose", "version") else "text")
        target = f", refers_to: {quoted(field.refers_to)}" if field.refers_to else ""
        lines.append(f"    {quoted(field.name)}: {{type: {quoted(type_)}{target}}}")
    return lines + [f"  # Doubtful: {json.dumps(doubt)}" for doubt in kind.doubts]
