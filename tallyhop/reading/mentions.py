"""Which records' text has a phrase."""

import re
from collections.abc import Sequence

from tallyhop.catalog.joined import ids_of
from tallyhop.core import filters as f
from tallyhop.core.catalog import Kind
from tallyhop.core.data import Record
from tallyhop.core.quantities import find_quantities
from tallyhop.core.results import Cell, Place
from tallyhop.core.text import query_terms, sentences
from tallyhop.reading.scan import phrase_pattern
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View


async def mentioning(corpus: Corpus, kind: Kind, records: Sequence[Record], phrase: str) -> list[Cell]:
    groups = (*kind.groups, *kind.described_in)
    files = tuple(record.source_id for record in records if record.is_file and not record.group.startswith("file"))
    where = f.any_of(f.Equals(f.GROUP, groups), f.Equals(f.FILE, files)) if groups else f.EVERYTHING
    found = await mentions(corpus.view, where, phrase, corpus.searcher.languages)
    first_in = {place.span.source_id: place for place in reversed(found.values())}
    found |= {source: first_in[source] for source in files if source in first_in}
    places = (tuple(found[id_] for id_ in ids_of(record) if id_ in found)[:1] for record in records)
    return [Cell(bool(own), places=own) for own in places]


async def mentions(view: View, where: f.Filter, phrase: str, languages: Sequence[str]) -> dict[str, Place]:
    """For each record whose text has the phrase, the first sentence that has it."""
    pattern = phrase_pattern(phrase)
    found: dict[str, Place] = {}
    words = re.sub(r"[-_/]", " ", phrase)
    amounts = [q for q in find_quantities(phrase) if q.unit and (q.start, q.end) == (0, len(phrase))]

    def span_in(text: str) -> tuple[int, int] | None:
        if amounts:  # "three years" is also "3 years" and "36 months"
            same = (
                q for q in find_quantities(text) if (q.base, q.dimension) == (amounts[0].base, amounts[0].dimension)
            )
            return next(((q.start, q.end) for q in same), None)
        return match.span() if (match := pattern.search(text)) else None

    for terms in dict.fromkeys(tuple(query_terms("" if amounts else words, [language])) for language in languages):
        async for passage in view.passages(where, terms):
            if passage.record_id not in found and (at := span_in(passage.text)):
                around = [(a, b) for a, b in sentences(passage.text) if a < at[1] and b > at[0]]
                found[passage.record_id] = Place.within(passage, around[0][0], around[-1][1])
    return found
