"""Links between passages: the records that a passage names, and the rare names that it shares with others.

Both are looked up in the indexes that ingestion writes with each file, so they are as current as the file.
"""

import re
from collections.abc import Iterable, Sequence

from tallyhop.core import filters as f
from tallyhop.core.data import Passage
from tallyhop.core.text import STOPWORDS, WORD, name_terms, phrase_key, query_terms
from tallyhop.search.searcher import Searcher
from tallyhop.store.protocol import View

_LONGEST_NAME = 12  # words
_MOST_NAMESAKES = 8  # passages; a name that more have does not pick a record out


def possible_names(text: str) -> dict[str, tuple[int, int]]:
    """Every run of words that is written as a name may be, by its key, with its first span."""
    tokens = list(WORD.finditer(text))
    keys = [phrase_key(token[0]) for token in tokens]
    found: dict[str, tuple[int, int]] = {}
    for i, first in enumerate(tokens):
        if first[0].islower():
            continue
        lower = 0
        for j in range(i, min(i + _LONGEST_NAME, len(tokens))):
            lower += tokens[j][0].islower() and keys[j] not in STOPWORDS
            if lower > 3:
                break
            is_word = j == i and (keys[i] in STOPWORDS or keys[i].isdigit())
            if not is_word and (keys[j] not in STOPWORDS or not tokens[j][0].islower()):
                found.setdefault(" ".join(keys[i : j + 1]), (first.start(), tokens[j].end()))
    return found


def keys_of(name: str) -> list[str]:
    """A record's name, and that name less a qualifier in brackets."""
    return list(dict.fromkeys([phrase_key(name), phrase_key(re.sub(r"\(.*\)\s*$", "", name))]))


async def records_named(view: View, text: str, where: f.Filter = f.EVERYTHING) -> dict[str, tuple[int, int]]:
    """The records that a text names, each with the span of the name. A name inside a longer one does not count."""
    names = possible_names(text)
    spans: dict[str, tuple[int, int]] = {}
    async for record in view.records(f.all_of(where, f.Equals(f.NAME, tuple(sorted(names))))):
        own = [names[key] for name in (record.name, *record.aliases) if (key := phrase_key(name)) in names]
        if own:
            spans[record.id] = max(own, key=lambda span: span[1] - span[0])
    return {
        id_: span
        for id_, span in spans.items()
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans.values())
    }


async def passages_of(searcher: Searcher, view: View, ids: Iterable[str], question: str, most: int) -> list[Passage]:
    """The passages of some records: all of them, or if they are many, those that best fit the question."""
    if not (wanted := tuple(ids)):
        return []
    where = f.Equals(f.ID, wanted)
    passages = [passage async for passage in view.passages(where)]
    if len(passages) <= most:
        return passages
    return [hit.passage for hit in (await searcher.search(question, "hybrid", most, where))[1]]


async def sharing_names(
    searcher: Searcher, passage: Passage, unanswered: Sequence[str], k: int, where: f.Filter = f.EVERYTHING
) -> list[Passage]:
    """Passages of other records with the same names, best where those are rare and the open words occur too."""
    names = name_terms(passage.titled)
    if not names:
        return []
    terms = [*names, *query_terms(" ".join(unanswered), searcher.languages)]
    others = f.all_of(where, f.Not(f.Equals(f.ID, (passage.record_id,))))
    text = " ".join([*names, *unanswered]).replace("#", "").replace("_", " ")
    hits = await searcher.by_terms(text, terms, 3 * k, others)
    return [hit.passage for hit in hits if not set(names).isdisjoint(name_terms(hit.passage.titled))][:k]
