"""Warn where a count has the same thing twice: a copied file, or a row entered again under another id."""

from collections.abc import Sequence

from tallyhop.core import filters as f
from tallyhop.core.data import Record, stem_of
from tallyhop.core.results import Row
from tallyhop.core.text import phrase_key, words
from tallyhop.finding.versions import series_of
from tallyhop.ingest.headers import ID_WORDS
from tallyhop.run import Run
from tallyhop.store.protocol import View

_ALIKE = 0.85  # the share of word triples that two texts have in common; one changed word in forty leaves that
_TELLING = 8  # words; rows that say less can be the same by chance
_MOST_COMPARED = 200  # files whose text is fetched
_MOST_MEMBERS = 20_000  # comparing more would take longer than the count itself
_SHOWN = 3
_MARKS = str.maketrans("", "", ".,;:!?'\"")


def _row_key(record: Record) -> str:
    own = [x for x in record.fields if x.key[0] != "@" and x.key.split()[-1] not in ID_WORDS and x.text != record.name]
    said = " ".join(
        " ".join(field.text for field in own if " > " not in field.key).casefold().translate(_MARKS).split()
    )
    named = "" if any(map(str.isdigit, record.name)) else record.name.casefold()
    return f"{named} {said}" if said.count(" ") + 1 >= _TELLING else record.id


async def _triples(view: View, record: Record) -> set[int]:
    parts = [word async for passage in view.passages(f.Equals(f.ID, (record.id,))) for word in words(passage.text)]
    return set(map(hash, zip(parts, parts[1:], parts[2:], strict=False)))


async def _copied_files(view: View, files: Sequence[Record]) -> list[tuple[Record, Record]]:
    """Only files with the same content, title or name but for "copy" or "v2" are compared."""
    digests = {source.id: source.digest for source in await view.sources()}
    first: dict[tuple[int, str], Record] = {}
    pairs: list[tuple[Record, Record]] = []
    compared = 0
    for record in files:
        keys = enumerate((digests.get(record.source_id), phrase_key(record.name), series_of(stem_of(record.source_id))))
        for other in dict.fromkeys(first.setdefault((n, key), record) for n, key in keys if key):
            dates = [
                [x.text for x in each.fields if x.dimension == "date" or x.key == "period"] for each in (record, other)
            ]
            if other is not record and dates[0] == dates[1] and (compared := compared + 2) <= _MOST_COMPARED:
                mine, theirs = await _triples(view, record), await _triples(view, other)
                if mine and len(mine & theirs) >= _ALIKE * len(mine | theirs):
                    pairs.append((other, record))
                    break
    return pairs


async def warn_of_duplicates(run: Run, rows: Sequence[Row]) -> None:
    if len(rows) > _MOST_MEMBERS:
        return
    ids = dict.fromkeys(id_ for row in rows for id_ in (row.record_id, *row.record_ids) if id_ in run.records)
    records = [run.records[id_] for id_ in ids if id_]
    first: dict[int, Record] = {}
    pairs = [(first.setdefault(hash(_row_key(r)), r), r) for r in records if r.group.startswith("rows")]
    pairs = [(original, record) for original, record in pairs if original is not record]
    if len(files := [record for record in records if record.id == record.source_id]) > 1:
        pairs += await _copied_files(run.corpus.view, files)
    if pairs:

        def name(record: Record) -> str:
            return run.corpus.catalog.path_of(record.source_id) if record.id == record.source_id else record.name

        shown = "; ".join(f"{name(record)} repeats {name(original)}" for original, record in pairs[:_SHOWN])
        run.warn(
            "Near-duplicates may inflate "
            f"this: {shown}{f'; and {len(pairs) - _SHOWN:,} more' * (len(pairs) > _SHOWN)}. "
            f"Without them there would be {len(records) - len(pairs):,} records, not {len(records):,}."
        )
