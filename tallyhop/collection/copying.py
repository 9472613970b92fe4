"""Copy a collection from one store to another. Stopped halfway, the same copy goes on where it was."""

import json
from collections.abc import Sequence

from tallyhop.catalog.survey import current_catalog, forget_catalogs, keep_schema, stored_schema
from tallyhop.core import filters as f
from tallyhop.core.answer import IngestReport
from tallyhop.core.data import Passage
from tallyhop.core.errors import StoreError
from tallyhop.core.progress import Progress
from tallyhop.ingest.describing import copy_pictures, forget_pictures
from tallyhop.ingest.removing import forget_threads
from tallyhop.ingest.sync import LAYOUT_NOTE, METADATA_NOTE
from tallyhop.ingest.vectors import EMBEDDER_NOTE, check_embedder
from tallyhop.store.exporting import export
from tallyhop.store.protocol import Store, View

_VECTORS_AT_ONCE = 1000
_COPY = "@copy"


async def copy_store(origin: Store, target: Store, progress: Progress) -> IngestReport:
    """Sources that only the target has stay there."""
    from tallyhop.reading import corrections

    report = IngestReport()
    notes = await origin.recall([EMBEDDER_NOTE, LAYOUT_NOTE, METADATA_NOTE])
    schema = await stored_schema(origin)
    async with origin.view() as view, target.writer() as writer:
        if view.warnings:
            raise StoreError(f"Nothing was copied. {view.warnings[0]}")
        if notes.get(EMBEDDER_NOTE):
            await check_embedder(target, notes[EMBEDDER_NOTE])
        if METADATA_NOTE in notes:  # the target's own sources keep theirs
            own = json.loads((await target.recall([METADATA_NOTE])).get(METADATA_NOTE, "{}"))
            notes[METADATA_NOTE] = json.dumps(own | json.loads(notes[METADATA_NOTE]))
        await target.remember({key: value for key, value in notes.items() if value})
        if schema.kinds and (merged := (await stored_schema(target)).changed_by(schema.entries)):
            await keep_schema(target, writer, merged)
        if made := await corrections.stored(origin):
            await corrections.keep(target, [*made, *await corrections.stored(target)])
        there = {source.id: source for source in await writer.sources()}
        sources = await view.sources()
        async with writer.syncing(_COPY, len(sources)):
            for done, source in enumerate(sources):
                progress("Copying files", done, len(sources))
                old = there.get(source.id)
                if not source.digest and not old:
                    await writer.note(source)
                elif old and (old.digest == source.digest or not source.digest):
                    report.unchanged += 1
                else:
                    parsed = await export(view, source)
                    await view.confirm()
                    await copy_pictures(origin, target, source)
                    await writer.put(parsed)
                    await forget_pictures(target, source)
                    report.updated += old is not None
                    report.added += old is None
        for name, files in view.expected.items():  # the copy of half a sync is half a sync
            await writer.expect(name, files)
        await forget_threads(target, await writer.sources())
        await forget_catalogs(target)
        if notes.get(EMBEDDER_NOTE):
            await _copy_vectors(view, target)
        progress("Copying files", len(sources), len(sources))
    async with target.view() as copied:
        await current_catalog(target, copied)
    return report


async def _copy_vectors(view: View, target: Store) -> None:
    async def copy(batch: Sequence[Passage]) -> None:
        pairs = [pair for pair in zip(batch, await view.vectors(batch), strict=True) if pair[1] is not None]
        await target.put_vectors(
            [passage for passage, _ in pairs], [vector for _, vector in pairs if vector is not None]
        )

    batch: list[Passage] = []
    async for passage in view.passages(f.Not(f.Exists(f.IN_COLUMNS))):
        batch.append(passage)
        if len(batch) == _VECTORS_AT_ONCE:
            await copy(batch)
            batch = []
    await copy(batch)
