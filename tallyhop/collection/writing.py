"""Change a collection: ingest, upload, remove, copy and set its schema."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tallyhop.catalog.summary import doubts_of
from tallyhop.catalog.survey import forget_catalogs, keep_schema, stored_schema, survey
from tallyhop.collection.resources import Resources, fresh
from tallyhop.collection.schemas import GivenSchema, check_schema, read_schema
from tallyhop.core.answer import IngestReport
from tallyhop.core.errors import InputError, ModelError
from tallyhop.core.schema import CORRECTIONS_NOTE, Schema
from tallyhop.core.settings import DEFAULT_EMBEDDER
from tallyhop.ingest import roots, vectors
from tallyhop.ingest.describing import Describer
from tallyhop.ingest.removing import forget_threads, remove_sources
from tallyhop.store.protocol import Writer

_Path = str | os.PathLike[str]

if TYPE_CHECKING:
    from tallyhop.ingest.sync import Sync

_S = TypeVar("_S", bound="Sync")


async def ingest(
    resources: Resources,
    paths: Sequence[object],
    *,
    vectors_now: bool,
    reindex: bool,
    schema: GivenSchema | None,
    may_empty: bool,
) -> IngestReport:
    from tallyhop.ingest.sync import Sync

    if not paths:
        raise InputError("There is nothing to ingest. Name at least one file or folder.")
    given = [each for one in paths for each in (one if isinstance(one, list | tuple | Iterator) else [one])]
    found = [roots.existing(each) for each in given if isinstance(each, str | os.PathLike)]
    entries = None if schema is None else read_schema(schema)
    store, embedder = resources.store(create=True), (await resources.models()).embedder
    async with _writer(resources) as writer:
        before = await stored_schema(store)
        wanted = before if schema is None else before.changed_by(entries)
        if reindex:
            await embedder.query("test")  # a mistyped name must fail before the old vectors go
            await writer.drop_vectors()
            await store.remember({vectors.EMBEDDER_NOTE: ""})
        await vectors.check_embedder(store, embedder.name)
        sync = await _sync(Sync, resources, writer, wanted, resources.folder)
        for path in found:
            await sync.path(path, may_empty=may_empty)
        if len(found) < len(given):
            await sync.documents([each for each in given if not isinstance(each, str | os.PathLike)])
        if resources.settings.metadata:
            await sync.check_metadata()
        await _adopt(resources, writer, before, wanted)
    return await indexed(resources, sync.report, vectors_now, is_changed=wanted != before)


async def set_schema(resources: Resources, schema: GivenSchema) -> IngestReport:
    resources.check_unscoped("The schema is the whole collection's")
    return await change_schema(resources, read_schema(schema))


async def change_schema(resources: Resources, entries: object) -> IngestReport:
    store, report = resources.store(), IngestReport()
    async with store.writer() as writer:
        before = await stored_schema(store)
        wanted = before.changed_by(entries)
        await _adopt(resources, writer, before, wanted)
        if any(before.records_of(each.id) != wanted.records_of(each.id) for each in await writer.sources()):
            report.warnings.append("Files are cut as `records` says when they are next synced or uploaded.")
    return await indexed(resources, report, vectors_now=False, is_changed=wanted != before)


@asynccontextmanager
async def _writer(resources: Resources) -> AsyncIterator[Writer]:
    """What was derived from the old text is replaced before the writer ends, and so is scrubbed with it."""
    store = resources.store()
    async with store.writer() as writer:
        before = {source.id: source.digest for source in await writer.sources() if source.digest}
        was_cut_off = bool(writer.expected)
        yield writer
        sources = await writer.sources()
        if was_cut_off or not before.items() <= {source.id: source.digest for source in sources}.items():
            await forget_threads(store, sources)
            await forget_catalogs(store)
            if await store.recall([CORRECTIONS_NOTE]):
                from tallyhop.reading.corrections import follow_renames

                async with store.view() as view:
                    await follow_renames(store, view, await resources.catalog_of(view))


async def _adopt(resources: Resources, writer: Writer, before: Schema, wanted: Schema) -> None:
    if wanted == before:
        return
    store = resources.store()
    async with store.view() as view:
        known = [misfit.path for misfit in (await resources.catalog_of(view)).misfits]
        run = await resources.run_over(view, await survey(view, wanted), resources.settings)
        await check_schema(run, before, known)
    await keep_schema(store, writer, wanted)


async def upload(resources: Resources, files: Mapping[str, bytes], *, vectors_now: bool = True) -> IngestReport:
    from tallyhop.ingest.uploads import Upload, upload_path

    resources.check_unscoped("An upload could replace a source outside the scope")
    named = {upload_path(name): data for name, data in files.items()}
    store = resources.store(create=True)
    async with _writer(resources) as writer:
        upload = await _sync(Upload, resources, writer, await stored_schema(store), None)
        await upload.files(named)
    return await indexed(resources, upload.report, vectors_now)


async def _sync(sort: "type[_S]", resources: Resources, writer: Writer, schema: Schema, folder: Path | None) -> "_S":
    from tallyhop.ingest.sync import stored_layout, stored_metadata

    store = resources.store()
    metadata, layout = await stored_metadata(store, resources.settings), await stored_layout(store, resources.settings)
    describer = Describer(store, resources.vision, await writer.sources())
    return sort(
        store, writer, layout, resources.progress, folder, metadata=metadata, schema=schema, describer=describer
    )


async def indexed(
    resources: Resources, report: IngestReport, vectors_now: bool, is_changed: bool = False
) -> IngestReport:
    """Derive the catalog and make the vectors, after sources were written."""
    store, embedder = resources.store(), (await resources.models()).embedder

    async def derive() -> set[str]:
        async with store.view() as view:
            catalog = await resources.catalog_of(view)
            if resources.settings.vectors and vectors_now:
                try:
                    await vectors.fill_vectors(store, view, embedder, resources.progress)
                except ModelError as error:
                    report.warnings.append(f"Vectors are missing, so searches use keywords. {error}")
        if (is_changed or report.added or report.updated or report.removed) and (doubts := doubts_of(catalog)):
            more = f" There are {len(doubts) - 1:,} more." if len(doubts) > 1 else ""
            report.warnings.append(f"Doubtful: {doubts[0]}{more} See `tallyhop catalog`; a schema settles it.")
        return set(catalog.languages)

    if await fresh(derive) - {"en"} and embedder.name == DEFAULT_EMBEDDER and (report.added or report.updated):
        report.warnings.append(
            "Some files are not in English. To search across languages, ingest with --embedder multilingual --reindex."
        )
    return report


async def remove(resources: Resources, *sources: _Path) -> IngestReport:
    resources.check_unscoped("A removal takes whole sources")
    names = [os.fspath(source) for source in sources]
    async with _writer(resources) as writer:
        report = IngestReport(removed=await remove_sources(writer, names))
    return await indexed(resources, report, vectors_now=False)


async def copy_to(resources: Resources, target: Resources) -> IngestReport:
    from tallyhop.collection.copying import copy_store

    resources.check_unscoped("A copy takes whole sources")
    source = resources.store()
    return await fresh(lambda: copy_store(source, target.store(create=True), resources.progress))
