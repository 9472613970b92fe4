"""The half of a collection that changes it: ingest, upload and remove."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager

from tallyhop.catalog.summary import doubts_of
from tallyhop.catalog.survey import forget_catalogs, keep_schema, stored_schema, survey
from tallyhop.collection import sources as stored
from tallyhop.collection.resources import Resources, fresh
from tallyhop.collection.schemas import GivenSchema, check_schema, read_schema
from tallyhop.core.answer import IngestReport
from tallyhop.core.errors import InputError, ModelError
from tallyhop.core.schema import CORRECTIONS_NOTE, Schema
from tallyhop.core.settings import DEFAULT_EMBEDDER
from tallyhop.ingest import roots, vectors
from tallyhop.ingest.describing import Describer
from tallyhop.ingest.removing import forget_threads, remove_sources
from tallyhop.ingest.sync import Sync, stored_layout, stored_metadata
from tallyhop.store.opening import folder_of
from tallyhop.store.protocol import Writer

_Path = str | os.PathLike[str]


class Writing(Resources):
    async def aingest(
        self, *paths: object, vectors_now: bool = True, reindex: bool = False, schema: GivenSchema | None = None
    ) -> IngestReport:
        """Bring the store in step with files and folders, or add LangChain or LlamaIndex documents, or lists of either.

        With `vectors_now=False`, vectors are left to the first question that needs them. `reindex` makes them all
        again, as a change of embedder needs. `schema` is as for `set_schema`, and is checked once the files are in.
        """
        return await self._ingest(paths, vectors_now, reindex, schema, may_empty=True)

    async def _ingest(
        self, paths: Sequence[object], vectors_now: bool, reindex: bool, schema: GivenSchema | None, *, may_empty: bool
    ) -> IngestReport:
        if not paths:
            raise InputError("There is nothing to ingest. Name at least one file or folder.")
        given = [each for one in paths for each in (one if isinstance(one, list | tuple | Iterator) else [one])]
        found = [roots.existing(each) for each in given if isinstance(each, str | os.PathLike)]
        entries = None if schema is None else read_schema(schema)
        store, embedder = self._store(create=True), (await self._models()).embedder
        async with self._writer() as writer:
            before = await stored_schema(store)
            wanted = before if schema is None else before.changed_by(entries)
            if reindex:
                await embedder.query("test")  # a mistyped name must fail before the old vectors go
                await writer.drop_vectors()
                await store.remember({vectors.EMBEDDER_NOTE: ""})
            await vectors.check_embedder(store, embedder.name)
            metadata, layout = await stored_metadata(store, self._settings), await stored_layout(store, self._settings)
            describer = Describer(store, self._vision, await writer.sources())
            sync = Sync(store, writer, layout, self.progress, folder_of(self._named_store), metadata, wanted, describer)
            for path in found:
                await sync.path(path, may_empty=may_empty)
            if len(found) < len(given):
                await sync.documents([each for each in given if not isinstance(each, str | os.PathLike)])
            if self._settings.metadata:
                await sync.check_metadata()
            await self._adopt(writer, before, wanted)
        return await self._indexed(sync.report, vectors_now, is_changed=wanted != before)

    async def aset_schema(self, schema: GivenSchema) -> IngestReport:
        """Change the schema by the entries of a YAML file or a mapping. If one is wrong, nothing is changed."""
        self._unscoped("The schema is the whole collection's")
        return await self._set_schema(read_schema(schema))

    async def _set_schema(self, entries: object) -> IngestReport:
        store, report = self._store(), IngestReport()
        async with store.writer() as writer:
            before = await stored_schema(store)
            wanted = before.changed_by(entries)
            await self._adopt(writer, before, wanted)
            if any(before.records_of(each.id) != wanted.records_of(each.id) for each in await writer.sources()):
                report.warnings.append("Files are cut as `records` says when they are next synced or uploaded.")
        return await self._indexed(report, vectors_now=False, is_changed=wanted != before)

    @asynccontextmanager
    async def _writer(self) -> AsyncIterator[Writer]:
        """What was derived from the old text is replaced before the writer ends, and so is scrubbed with it."""
        store = self._store()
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
                        await follow_renames(store, view, await self._catalog(view))

    async def _adopt(self, writer: Writer, before: Schema, wanted: Schema) -> None:
        if wanted == before:
            return
        from tallyhop.models.budget import Budget
        from tallyhop.run import Run

        store = self._store()
        async with store.view() as view:
            known = [misfit.path for misfit in (await self._catalog(view)).misfits]
            catalog, models = await survey(view, wanted), await self._models()
            run = Run(
                store, view, catalog, models, self._settings, Budget(self._settings), self.progress, lambda _: None
            )
            await check_schema(run, before, known)
        await keep_schema(store, writer, wanted)

    async def aupload(self, files: Mapping[str, bytes], *, vectors_now: bool = True) -> IngestReport:
        """Add or replace files, given by name and content. Only `remove` takes them out again."""
        self._unscoped("An upload could replace a source outside the scope")
        named = {stored.upload_path(name): data for name, data in files.items()}
        store = self._store(create=True)
        async with self._writer() as writer:
            metadata, layout = await stored_metadata(store, self._settings), await stored_layout(store, self._settings)
            upload = stored.Upload(
                store,
                writer,
                layout,
                self.progress,
                None,
                metadata,
                await stored_schema(store),
                Describer(store, self._vision, await writer.sources()),
            )
            await upload.files(named)
        return await self._indexed(upload.report, vectors_now)

    async def _indexed(self, report: IngestReport, vectors_now: bool, is_changed: bool = False) -> IngestReport:
        """Derive the catalog and make the vectors, after sources were written."""
        store, embedder = self._store(), (await self._models()).embedder

        async def derive() -> set[str]:
            async with store.view() as view:
                catalog = await self._catalog(view)
                if self._settings.vectors and vectors_now:
                    try:
                        await vectors.fill_vectors(store, view, embedder, self.progress)
                    except ModelError as error:
                        report.warnings.append(f"Vectors are missing, so searches use keywords. {error}")
            if (is_changed or report.added or report.updated or report.removed) and (doubts := doubts_of(catalog)):
                more = f" There are {len(doubts) - 1:,} more." if len(doubts) > 1 else ""
                report.warnings.append(f"Doubtful: {doubts[0]}{more} See `tallyhop catalog`; a schema settles it.")
            return set(catalog.languages)

        if await fresh(derive) - {"en"} and embedder.name == DEFAULT_EMBEDDER and (report.added or report.updated):
            report.warnings.append(
                "Some files are not in English. To search across languages, "
                "ingest with --embedder multilingual --reindex."
            )
        return report

    async def aremove(self, *sources: _Path) -> IngestReport:
        """Forget files or folders, named as citations show them or by their paths.

        Their text leaves the store's files, with their readings and the threads' answers that rest on them.
        """
        self._unscoped("A removal takes whole sources")
        names = [os.fspath(source) for source in sources]
        async with self._writer() as writer:
            report = IngestReport(removed=await remove_sources(writer, names))
        return await self._indexed(report, vectors_now=False)

    def _unscoped(self, reason: str) -> None:
        if self._where:
            raise InputError(f"{reason}, so it cannot have a scope. Leave out `where`.")

    def ingest(
        self, *paths: object, vectors_now: bool = True, reindex: bool = False, schema: GivenSchema | None = None
    ) -> IngestReport:
        return self._loop.run(self.aingest(*paths, vectors_now=vectors_now, reindex=reindex, schema=schema))

    def set_schema(self, schema: GivenSchema) -> IngestReport:
        return self._loop.run(self.aset_schema(schema))

    def upload(self, files: Mapping[str, bytes], *, vectors_now: bool = True) -> IngestReport:
        return self._loop.run(self.aupload(files, vectors_now=vectors_now))

    def remove(self, *sources: _Path) -> IngestReport:
        return self._loop.run(self.aremove(*sources))
