"""Keyword search in a large table. It has no index: SQL scans for the start of each term, and Python confirms."""

import math
import re
from collections.abc import Iterator, Sequence

from tallyhop.core.data import Hit, Passage
from tallyhop.core.text import index_terms
from tallyhop.store.columns.duck import among, cursor, is_foreign, literal
from tallyhop.store.columns.part import Part
from tallyhop.store.columns.table import Table
from tallyhop.store.encoding import terms_of

_CANDIDATES = 2000  # rows, by the starts of words that they have; these are then ranked by their terms


def _text(table: Table) -> str:
    """Its values and its name. Case and accents are folded."""
    name = [] if table.form.key or table.form.names else [table.name_sql]
    text = f"concat_ws(' ', {', '.join([*name, *(f'c{place}' for place in range(len(table.labels)))])})"
    return f"CASE WHEN {is_foreign(text)} THEN replace(strip_accents(lower({text})), 'ß', 'ss') ELSE lower({text}) END"


def _may_have(table: Table, term: str) -> str:
    """A stem may end otherwise than its word does, and an identifier is indexed with _ for each of its marks."""
    if term in index_terms(" ".join([table.title, *table.labels]), table.language):
        return "true"
    pieces = term.lstrip("#").split("_")
    if term.isalpha():
        pieces = [term[: max(len(term) - 2, min(len(term), 3) - term.endswith(("i", "ie")))]]
    if len(pieces) > 1 and term[0] != "#":
        return f"regexp_matches(text, {literal('[-_/]'.join(map(re.escape, pieces)))})"
    return f"({' AND '.join(f'contains(text, {literal(piece)})' for piece in pieces)})"


def having(part: Part, terms: Sequence[str]) -> Iterator[list[Passage]]:
    """The passages that have all the terms."""
    if terms:
        tests = " AND ".join(_may_have(part.table, term) for term in terms)
        part = part.narrowed(
            f"n IN (SELECT n FROM (SELECT n, {_text(part.table)} AS text FROM {part.relation}) WHERE {tests})"
        )
    for page in part.passages("ORDER BY n" if terms else ""):
        yield [passage for passage in page if not terms or set(terms_of(passage).split()).issuperset(terms)]


def search(part: Part, terms: Sequence[str], k: int) -> list[Hit]:
    """Rows are about equally long and seldom repeat a word, so BM25 comes down to a sum of the terms' rarities."""
    tests = [f"{_may_have(part.table, term)} AS t{n}" for n, term in enumerate(terms)]
    with part.reading(), cursor() as own:
        texts = f"SELECT n, {_text(part.table)} AS text FROM {part.relation}"
        own.execute(f"CREATE TEMP TABLE found AS SELECT n, {', '.join(tests)} FROM ({texts})")
        [counts] = own.execute(
            f"SELECT {', '.join(f'count_if(t{n})' for n in range(len(terms)))} FROM found"
        ).fetchall()
        weights = [math.log(1 + (part.count - (count or 0) + 0.5) / ((count or 0) + 0.5)) for count in counts]
        score = " + ".join(f"t{n}::INTEGER * {weight!r}" for n, weight in enumerate(weights))
        best = f"SELECT n FROM found WHERE {score} > 0 ORDER BY {score} DESC, n LIMIT {max(_CANDIDATES, k)}"
        numbers = [n for (n,) in own.execute(best).fetchall()]
    hits = []
    for page in part.narrowed(among("n", numbers)).passages():
        for passage in page:
            held = set(terms_of(passage).split())
            hits.append(Hit(passage, sum(weight for term, weight in zip(terms, weights, strict=True) if term in held)))
    return sorted((hit for hit in hits if hit.score), key=lambda hit: -hit.score)[:k]
