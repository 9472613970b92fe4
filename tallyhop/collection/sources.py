"""A collection's sources one by one: list them, and show their text."""

import json
from bisect import bisect_right
from functools import partial

from tallyhop.collection.resources import Resources
from tallyhop.core import filters as f
from tallyhop.core.answer import Excerpt, SourceSummary
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Source, Span, digest_of
from tallyhop.core.errors import InputError
from tallyhop.core.schema import CORRECTIONS_NOTE
from tallyhop.ingest.describing import kept_picture
from tallyhop.store.protocol import Store, View

_LONGEST_EXCERPT = 20_000  # characters of the quote, and of the text on each side


class NoSuchTextError(InputError):
    """Text outside the scope gives the same error as text that does not exist."""


async def in_scope(view: View) -> list[tuple[Source, int]]:
    """Each source with its number of records. An unread file has no fields to place it in a scope."""
    records = await view.group(f.FILE, f.EVERYTHING)
    is_whole = view.scope == f.EVERYTHING
    return [(each, records.get(each.id, 0)) for each in await view.sources() if is_whole or each.id in records]


async def summaries(resources: Resources) -> list[SourceSummary]:
    return await resources.read(_summaries)


async def fingerprint(resources: Resources) -> str:
    return await resources.read(partial(_fingerprint, resources.store()))


async def excerpt(resources: Resources, name: str, start: int, end: int, *, around: int) -> Excerpt:
    return await resources.read(partial(_excerpt, resources.store(), name=name, start=start, end=end, around=around))


async def _summaries(view: View, catalog: Catalog) -> list[SourceSummary]:
    return [
        SourceSummary(
            id=source.id, source=catalog.path_of(source.id), problem=source.problem or None, synced=bool(source.origin)
        )
        for source, _ in await in_scope(view)
    ]


async def _fingerprint(store: Store, view: View, catalog: Catalog) -> str:
    schema = [json.dumps(catalog.schema_.entries, sort_keys=True)] if catalog.schema_.kinds else []
    schema += (await store.recall([CORRECTIONS_NOTE])).values()
    return digest_of(*(f"{source.id} {source.digest} {n}" for source, n in await in_scope(view) if n), *schema)


async def _excerpt(
    store: Store, view: View, catalog: Catalog, *, name: str, start: int, end: int, around: int
) -> Excerpt:
    if not (0 <= start <= end <= start + _LONGEST_EXCERPT and 0 <= around <= _LONGEST_EXCERPT):
        raise InputError(
            f"An excerpt needs 0 <= start <= end, with at most {_LONGEST_EXCERPT:,} characters between and around them."
        )
    missing = NoSuchTextError(f"The collection has no source {name!r} with text from {start} to {end}. Ask again.")
    sources = [source for source, _ in await in_scope(view)]
    # A citation names its root only where there are several, and one may have been added since.
    named = [s for s in sources if catalog.path_of(s.id) == name] or [s for s in sources if name in (s.id, s.path)]
    if len(named) != 1 or end > named[0].length:
        raise missing
    [source] = named
    first, last = max(start - around, 0), min(end + around, source.length)
    [text] = await view.cut([Span(source.id, first, last)])
    hidden = [] if view.scope == f.EVERYTHING else await _hidden(view, source, text, first)
    if any(start <= at < end for at in hidden):
        raise missing
    opens = max((at + 1 for at in hidden if at < start), default=first)
    closes = min((at for at in hidden if at >= end), default=last)
    picture = source.picture_at(start, end)
    kept = await kept_picture(store, source.id, picture.id) if picture else None
    return Excerpt(
        picture=kept.address if kept else None,
        source=catalog.path_of(source.id),
        page=bisect_right(source.pages, start) or None,
        start=start,
        end=end,
        before=text[opens - first : start - first],
        quote=text[start - first : end - first],
        after=text[end - first : closes - first],
    )


async def _hidden(view: View, source: Source, text: str, first: int) -> list[int]:
    """The offsets of the characters that no record in scope holds. Records in and out of it can share a file."""
    where = f.Equals(f.FILE, (source.id,))
    spans = [passage.span async for passage in view.passages(where)]
    async for record in view.records(where):
        spans += [record.span(), *map(record.span, record.fields)]
    hidden = {at for at, character in enumerate(text, first) if not character.isspace()}
    for span in spans:
        hidden.difference_update(range(max(span.start, first), min(span.end, first + len(text))))
    return sorted(hidden)
