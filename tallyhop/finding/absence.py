"""Tell, before any search, that a question is about something which no document has."""

import re

from tallyhop.core import filters as f
from tallyhop.core.dates import MONTHS
from tallyhop.core.text import identifiers, proper_names
from tallyhop.finding.provenance import provenance_in
from tallyhop.run import Run

_ABBREVIATION = 3  # letters


async def absent(run: Run, question: str) -> str:
    """Why no search can help: a code, a name or a cited source that no document has."""
    origin = provenance_in(question, run.catalog)
    if origin.unknown:
        return f'The documents never mention "{origin.unknown[0]}" as their source.'
    names = [origin.rest[start:end] for start, end in proper_names(origin.rest) if start and origin.sources]
    lacking = [name for name in names if not await run.searcher.occurs(name, f.any_of(*origin.sources))]
    if 2 * len(lacking) >= len(names) > 0:
        return f'The sources that the question names never mention "{lacking[0]}".'
    for code in identifiers(question):
        if re.fullmatch(r"\d{4}-\d{2,4}", code[0]):  # a span of years
            continue
        spaced = re.sub(r"[-_/]", " ", code[0]) if "." in code[0] else code[0]
        if not await run.searcher.occurs(code[0]) and not await run.searcher.occurs(spaced):
            return f'The documents never mention "{code[0]}".'
    if len(run.searcher.languages) > 1:  # a name may be written otherwise in another language
        return ""
    known: dict[str, bool | None] = {}
    for start, end in proper_names(question):
        name = question[start:end]
        known[name] = any([await run.searcher.occurs(word) for word in name.split()]) if start else None
    unknown = [name for name, is_known in known.items() if is_known is False and name.lower() not in MONTHS]
    if any(known.values()):  # "the CEO" or "her PhD" may be written out in the documents
        unknown = [name for name in unknown if not (len(name) <= _ABBREVIATION and name[1:] != name[1:].lower())]
    # One odd word among several names that the documents have is more likely a slip.
    is_slip = len(unknown) == 1 and " " not in unknown[0] and sum(map(bool, known.values())) > 1
    return f'The documents never mention "{unknown[0]}".' if unknown and not is_slip else ""
