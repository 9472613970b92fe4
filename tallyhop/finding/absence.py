"""Names and codes that a question has, but the documents write otherwise or not at all."""

import re

from tallyhop.core import filters as f
from tallyhop.core.dates import MONTHS
from tallyhop.core.text import identifiers, proper_names, query_terms
from tallyhop.finding.provenance import provenance_in
from tallyhop.search.corpus import Corpus
from tallyhop.search.searcher import Searcher

_ABBREVIATION = 3  # letters
_LOOKED_AT = 20  # passages


def _names_in(question: str) -> list[str]:
    codes = [code[0] for code in identifiers(question) if not re.fullmatch(r"\d{4}-\d{2,4}", code[0])]
    names = (question[start:end] for start, end in proper_names(question) if start)
    return [*codes, *(name for name in names if name.lower() not in MONTHS and not identifiers(name))]


async def _as_written(searcher: Searcher, name: str) -> str:
    """GPU for GPUs, EastField for East Field, AB-4417/B for AB-4417. Empty if there is no one such spelling."""
    pieces = re.findall(r"[A-Z]+(?![a-z]{2})|[^\W\d_][^\W\d_A-Z]*|\d+", name.removesuffix("s"))
    if not pieces:
        return ""
    longer = r"(?:[-_/]\w+)*" if identifiers(name) else "s?"
    pattern = re.compile(rf"\b{'[-_/ ]?'.join(map(re.escape, pieces))}{longer}\b", re.IGNORECASE)
    terms = query_terms(" ".join([*pieces, "".join(pieces), "".join(pieces) + "s"]))
    hits = await searcher.by_terms(" ".join(pieces), terms, _LOOKED_AT)
    found = {each[0].lower(): each[0] for hit in hits for each in pattern.finditer(hit.passage.titled)}
    return next(iter(found.values())) if len(found) == 1 else ""


async def respelled(searcher: Searcher, question: str) -> tuple[str, list[str], list[str]]:
    """The question in the documents' own spellings, the names and codes that they have in none, and the doubts."""
    unknown, doubts = [], []
    for name in _names_in(question):
        if await searcher.occurs(name):
            continue
        if written := await _as_written(searcher, name):
            question = question.replace(name, written)
            if identifiers(name) and len(re.sub(r"[\W_]", "", written)) > len(re.sub(r"[\W_]", "", name)):
                doubts.append(
                    f'The documents have no "{name}", so this is about {written}, which may be another thing.'
                )
            continue
        parts = [re.sub(r"[-_/]", " ", name)] if "." in name else name.split()
        is_short = len(name) <= _ABBREVIATION and name[1:] != name[1:].lower()  # "CEO" may be written out
        is_translated = len(searcher.languages) > 1 and not identifiers(name)
        if not (is_short or is_translated or any([await searcher.occurs(part) for part in parts])):
            unknown.append(name)
    return question, unknown, doubts


async def outside_its_sources(corpus: Corpus, question: str) -> str:
    """Why the sources that a question names cannot answer it. They are a filter, which leaves nothing to search."""
    origin = provenance_in(question, corpus.catalog)
    if origin.unknown:
        return f'The documents never mention "{origin.unknown[0]}" as their source.'
    names = [origin.rest[start:end] for start, end in proper_names(origin.rest) if start and origin.sources]
    lacking = [name for name in names if not await corpus.searcher.occurs(name, f.any_of(*origin.sources))]
    is_lacking = 2 * len(lacking) >= len(names) > 0
    return f'The sources that the question names never mention "{lacking[0]}".' if is_lacking else ""
