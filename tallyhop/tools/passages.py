"""The work of `search` and `open`."""

from collections.abc import Sequence
from dataclasses import dataclass

from tallyhop.catalog.joined import text_filter
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage, Record
from tallyhop.core.errors import InputError
from tallyhop.core.text import clip, fold, phrase_key
from tallyhop.core.where import parse_where
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import Mode
from tallyhop.tools.arguments import Open

_FEW = 8


@dataclass(frozen=True, slots=True)
class Opened:
    record: Record
    sections: list[str]
    passages: list[Passage]
    """Those of the section, from the offset on."""


async def search(corpus: Corpus, query: str, mode: Mode, k: int, conditions: Sequence[str]) -> tuple[Mode, list[Hit]]:
    """The conditions narrow the scope further; they cannot widen it."""
    return await corpus.searcher.search(
        query, mode, k, parse_where(conditions, corpus.catalog) if conditions else f.EVERYTHING
    )


async def open_record(corpus: Corpus, given: Open) -> Opened:
    records = await records_called(corpus, given.record)
    where = f.Equals(f.FILE, (records[0].source_id,)) if records[0].is_file else text_filter(records)
    passages = [passage async for passage in corpus.view.passages(where)]
    sections = list(dict.fromkeys(passage.section for passage in passages if passage.section))
    if given.section:
        passages = [passage for passage in passages if fold(given.section) in fold(passage.section)]
        if not passages:
            known = clip("; ".join(section.rpartition(" > ")[2] for section in sections), 600) or "none"
            raise InputError(f"{records[0].name} has no section {given.section!r}. Its sections: {known}.")
    return Opened(records[0], sections, passages[given.offset :])


async def records_called(corpus: Corpus, name: str) -> list[Record]:
    """The one record that has this id, name or file, in each place that describes it."""
    catalog = corpus.catalog
    keys = [name, *(name[at + 1 :] for at, mark in enumerate(name) if mark == "#")]
    files = tuple(each.id for each in await corpus.view.sources() if name in (each.id, catalog.path_of(each.id)))
    names = f.Equals(f.NAME, (phrase_key(name), phrase_key(name.rpartition("=")[2])))
    near = [
        record async for record in corpus.view.records(f.any_of(f.keyed(keys), f.Equals(f.ID, (name, *files)), names))
    ]
    counted = [record for record in near if catalog.counts(record)]
    found = [record for record in counted if catalog.id_of(record) == name] or [
        r for r in near if r.id in (name, *files)
    ]
    if found:
        return found
    found = [record for record in counted if phrase_key(record.name) == phrase_key(name)] or counted
    ids = list(dict.fromkeys(catalog.id_of(record) for record in found))
    if len(ids) > 1:
        raise InputError(f"{len(ids):,} records are called {name!r}. Give one's id: {'; '.join(ids[:_FEW])}.")
    if not found and files:  # a table's file is no record, but stands for its rows
        return [Record(files[0], files[0], catalog.path_of(files[0]), "", 0, 0)]
    if not found:
        raise InputError(f"No record has the id or the name {clip(name, 200)!r}.")
    return found
