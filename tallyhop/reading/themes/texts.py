"""The free text of each record, and its vector. Vectors are kept in the store, and never all in memory."""

import base64
import random
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import numpy as np

from tallyhop.catalog.joined import text_filter
from tallyhop.core import filters as f
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Passage, Record, digest_of
from tallyhop.core.results import Place, Row
from tallyhop.models.budget import BudgetSpent
from tallyhop.reading.themes.clusters import Matrix
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import cache

SAMPLED = 2000  # texts; groups are found on so many, which show a theme of one text in two hundred
_BATCH = 500
_LONGEST = 1000  # characters; the embedder reads little more
_LONGEST_LABELLED = 80  # characters; a longer value is part of what the record says


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    row: Row
    """The record, with the place of the text."""


async def texts_of(corpus: Corpus, kind: Kind, given: Sequence[Record], keys: Sequence[str]) -> list[Text]:
    """The texts, from the fields named or else from each record's opening. A record may have none."""
    records = {record.id: record for record in given}
    found: dict[str, Text] = {}
    for record in records.values() if keys else ():
        if fields := [field for key in keys for field in record.all(key)[:1]]:
            place = Place.of(record, max(fields, key=lambda field: len(field.text)))
            found[record.id] = _text(kind, record, " ".join(field.text for field in fields), place)
    if not keys:
        cut = [record for record in given if record.source_id in corpus.catalog.counted_whole and record.is_file]
        whole = {record.id for record in cut}
        async for passage in corpus.view.passages(f.any_of(kind.filter, text_filter(cut)) if cut else kind.filter):
            owner = passage.source_id if passage.source_id in whole else passage.record_id
            known = found.get(owner)
            if owner not in records or (known and len(known.text) > _LONGEST // 4):
                continue
            record = records[owner]
            if (start := _body_start(record, passage)) < len(passage.text):
                place = known.row.places[0] if known else Place.within(passage, start, len(passage.text))
                text = f"{known.text if known else ''} {passage.text[start:]}".strip()
                found[record.id] = _text(kind, record, text, place)
    worded = {id_: text for id_, text in found.items() if any(map(str.isalpha, text.text))}
    return [worded[id_] for id_ in records if id_ in worded]


def _body_start(record: Record, passage: Passage) -> int:
    """Past the title and the header lines, which are much the same in every record."""
    heads = [(x.start, x.end) for x in record.fields if x.key[0] != "@" and len(x.text) <= _LONGEST_LABELLED]
    at, is_titled = 0, passage.text[max(record.end - passage.start, 0) :].startswith("\n")
    for start, end in sorted([(record.start, record.end)] * is_titled + heads):
        if end > passage.start and not any(map(str.isalpha, passage.text[at : max(start - passage.start, 0)])):
            at = max(at, end - passage.start)
    return len(passage.text) - len(passage.text[at:].lstrip(" \n-"))


def _text(kind: Kind, record: Record, text: str, place: Place) -> Text:
    return Text(text[:_LONGEST], Row(kind.name_of(record), record.id, (place,)))


def sample_of(texts: Sequence[Text]) -> list[Text]:
    """Distinct texts in an order of their own, so that neither copies nor the order of the rows shape the groups."""
    distinct = sorted({text.text: text for text in texts}.values(), key=lambda text: text.text)
    return distinct if len(distinct) <= SAMPLED else random.Random(0).sample(distinct, SAMPLED)


async def batches(run: Run, texts: Sequence[Text]) -> AsyncIterator[tuple[Sequence[Text], Matrix]]:
    for at in range(0, len(texts), _BATCH):
        run.progress("Reading texts", at, len(texts))
        if run.budget.is_spent():
            raise BudgetSpent(f"{run.budget.spent} What was read is kept, so asking again goes on from here.")
        yield texts[at : at + _BATCH], await _vectors(run, texts[at : at + _BATCH])
    run.progress("Reading texts", len(texts), len(texts))


async def vectors_of(run: Run, texts: Sequence[Text]) -> Matrix:
    return np.concatenate([vectors async for _, vectors in batches(run, texts)])


async def _vectors(run: Run, texts: Sequence[Text]) -> Matrix:
    """A passage's own vector will not do: it also holds the row's id and its other columns."""
    embedder = run.corpus.encoders.embedder
    sources = [text.row.places[0].span.source_id for text in texts]
    keys = [
        f"vector:{digest_of(embedder.name, source, text.text)}" for source, text in zip(sources, texts, strict=True)
    ]
    known = await run.store.recall(list(dict.fromkeys(keys)))
    missing = {
        key: (source, text.text) for key, source, text in zip(keys, sources, texts, strict=True) if key not in known
    }
    made = await embedder.passages([text for _, text in missing.values()])
    known |= {key: base64.b64encode(v.astype("<f2").tobytes()).decode() for key, v in zip(missing, made, strict=True)}
    for source in dict.fromkeys(source for source, _ in missing.values()):
        await cache(run.store, {key: known[key] for key, (own, _) in missing.items() if own == source}, source)
    return np.array([np.frombuffer(base64.b64decode(known[key]), "<f2") for key in keys], np.float32)
