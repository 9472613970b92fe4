"""Bring a store in step with files: add, replace and remove only what changed, one file at a time."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from tallyhop.core.answer import IngestReport, Skipped
from tallyhop.core.data import Parsed, Source, digest_of
from tallyhop.core.errors import EmptyError, InputError, UnreadableError
from tallyhop.core.outputs import is_result
from tallyhop.core.progress import Progress
from tallyhop.core.schema import Schema
from tallyhop.core.settings import Settings
from tallyhop.ingest import frameworks, readers
from tallyhop.ingest.describing import Described, Describer, forget_pictures
from tallyhop.ingest.metadata import Given, given_for, names_for, read_metadata
from tallyhop.ingest.parsing import Content, parsed_of
from tallyhop.ingest.records import Entry, Layout
from tallyhop.ingest.removing import forget_readings
from tallyhop.ingest.roots import GIVEN_MARK, Root, locate, looks_unmounted, moved_away, walk
from tallyhop.store.protocol import Store, Writer

LAYOUT_NOTE, METADATA_NOTE = "layout", "metadata"
_UNMOUNTED = "the folder is empty, as an unmounted drive is; its files are kept until you remove them"
_GUESSED = "The encoding of {} is a guess, since it is not Unicode. If letters look wrong, save as UTF-8."


async def stored_layout(store: Store, settings: Settings) -> Layout:
    """A store keeps the layout that it was last given, so that a later sync need not repeat the flags."""
    kept = json.loads((await store.recall([LAYOUT_NOTE])).get(LAYOUT_NOTE, "{}"))
    given = {name: getattr(settings, name) for name in asdict(Layout()) if name in settings.model_fields_set}
    layout = Layout(**kept | given)
    layout = replace(layout, chunk_overlap=min(layout.chunk_overlap, layout.chunk_tokens // 2))
    if asdict(layout) != kept:
        await store.remember({LAYOUT_NOTE: json.dumps(asdict(layout))})
    return layout


async def stored_metadata(store: Store, settings: Settings) -> Given:
    """A store also keeps the metadata that it was last given."""
    if settings.metadata is None:
        kept: Given = json.loads((await store.recall([METADATA_NOTE])).get(METADATA_NOTE, "{}"))
        return kept
    given = await asyncio.to_thread(read_metadata, settings.metadata)
    await store.remember({METADATA_NOTE: json.dumps(given)})
    return given


class Sync:
    """One run over some paths, under the store's write lock."""

    def __init__(
        self,
        store: Store,
        writer: Writer,
        layout: Layout,
        progress: Progress,
        own_folder: Path | None,
        *,
        metadata: Given,
        schema: Schema,
        describer: Describer,
    ) -> None:
        self._store, self._describer = store, describer
        self._writer, self._layout, self._progress, self._own_folder = writer, layout, progress, own_folder
        self._recipe = json.dumps([readers.version(), asdict(layout)])
        self._metadata, self._schema = metadata, schema
        self._guessed: list[str] = []
        self.report = IngestReport()

    def _layout_of(self, source_id: str) -> Layout:
        return replace(self._layout, records=self._schema.records_of(source_id) or self._layout.records)

    def _recipe_of(self, source_id: str) -> str:
        """All but its content that decides what is stored for a file."""
        own = self._schema.records_of(source_id)
        return f"{self._recipe} {own}" if own else self._recipe

    def _given(self, source: Source) -> str:
        """Ends a digest or a stamp, so that a file is stored again when its row of metadata changes."""
        given = given_for(self._metadata, source)
        return f"{GIVEN_MARK}{digest_of(json.dumps(given))}" if given else ""

    async def check_metadata(self) -> None:
        known = {name for source in await self._writer.sources() for name in names_for(source)}
        if strays := [name for name in self._metadata if name not in known]:
            self.report.warnings.append(f"The metadata names files that are not here: {_a_few(strays)}.")

    async def path(self, path: Path, *, may_empty: bool) -> None:
        """Unless it `may_empty` a root, a folder that has lost its only file is refused too."""
        known = {source.id: source for source in await self._writer.sources()}
        problems: dict[Path, str] = {}
        files = await asyncio.to_thread(lambda: list(walk(path, self._own_folder, problems)))
        root = await asyncio.to_thread(locate, path, files, list(known.values()), self._recipe_of)
        found = await asyncio.to_thread(lambda: list(self._look_at(files, root, known, skips_results=path.is_dir())))
        present = {source.id for _, source in found}
        gone = {id_: source for id_, source in known.items() if id_ not in present and root.covers(source, path)}
        if not found and not problems and (stored := sum(bool(each.digest) for each in gone.values())) > may_empty:
            raise InputError(
                f"{path} is empty, but the store has {stored} file{'s' if stored > 1 else ''} "
                f"from it; nothing was removed. "
                "If it is a drive, mount it. To forget the files, use `tallyhop remove`."
            )
        changed = [
            (file, source)
            for file, source in found
            if not _stands(known.get(source.id), source) or self._describer.is_due(known[source.id])
        ]
        self.report.unchanged += len(found) - len(changed)
        name = root.name if path == root.folder else root.source(path).id
        # A file that is as unreadable as before will change nothing.
        expected = len(gone) + sum(
            not (old := known.get(s.id)) or old.stamp != s.stamp or not old.problem for _, s in changed
        )
        async with self._syncing(name, expected):
            for done, (file, source) in enumerate(changed):
                self._progress("Reading files", done, len(changed))
                await self._file(file, source, known.get(source.id))
            self._progress("Reading files", len(changed), len(changed))
            await self._remove(root, known, gone, problems)
        if self._guessed:
            self.report.warnings.append(_GUESSED.format(_a_few(self._guessed)))
            self._guessed.clear()

    @asynccontextmanager
    async def _syncing(self, name: str, files: int) -> AsyncIterator[None]:
        """A sync that ends well also ends those that were cut off under it."""
        async with self._writer.syncing(name, files) if files else nullcontext():
            yield
        for earlier in [each for each in self._writer.expected if f"{each}/".startswith(f"{name}/")]:
            await self._writer.expect(earlier, None)

    def _look_at(
        self, files: Sequence[Path], root: Root, known: Mapping[str, Source], *, skips_results: bool
    ) -> Iterator[tuple[Path, Source]]:
        """Each file with its stamp. A report that was written among the documents is not one of them."""
        for file in files:
            source = root.source(file)
            logs = [log] if source.format in readers.DATABASES and (log := readers.log_of(file)).exists() else []
            with suppress(OSError):  # reading it will give the reason
                states = [each.stat() for each in (file, *logs)]
                marks = (f"{each.st_size} {each.st_mtime_ns} {each.st_ctime_ns}" for each in states)
                stamp = digest_of(*marks, self._recipe_of(source.id))
                source = replace(source, stamp=stamp + self._given(source))
                if skips_results and not _stands(known.get(source.id), source) and is_result(file):
                    continue
            yield file, source

    async def _remove(
        self, root: Root, known: Mapping[str, Source], gone: Mapping[str, Source], problems: Mapping[Path, str]
    ) -> None:
        """What is in a folder that cannot be listed is kept."""
        new = [source for source in await self._writer.sources() if source.id not in known] if self.report.added else []
        moved = await asyncio.to_thread(moved_away, list(known.values()), new)
        emptied = _emptied_folders(Path(root.folder), [s for s in gone.values() if s.id not in moved and s.digest])
        # Where one file is gone, it was more likely deleted.
        unmounted = {folder: _UNMOUNTED for folder, stored in emptied.items() if stored > 1 and looks_unmounted(folder)}
        for folder, reason in {**problems, **unmounted}.items():
            source = root.source(folder)
            await self._skip(
                replace(source, format="" if folder.is_dir() else source.format), known.get(source.id), reason
            )
            gone = {id_: source for id_, source in gone.items() if not root.covers(source, folder)}
        for source in {**gone, **{id_: known[id_] for id_ in moved}}.values():
            await self._writer.remove(source.id)
            self.report.removed += bool(source.digest)

    async def documents(self, documents: Sequence[object]) -> None:
        """Add or replace documents that a framework loaded. No sync removes them."""
        known = {source.id: source for source in await self._writer.sources()}
        given = list(frameworks.sources_of(documents))
        async with self._syncing(frameworks.ROOT, len(given)):
            for source, parts in given:
                source = replace(source, digest=digest_of(source.digest, self._recipe_of(source.id)))
                await self._put(source, known.get(source.id), partial(frameworks.document_of, parts))

    async def _file(self, file: Path, source: Source, old: Source | None) -> None:
        try:
            readers.check_readable(source.path, file.stat().st_size)
            held = [await asyncio.to_thread(readers.content_of, file)]
        except UnreadableError as error:
            await self._skip(source, old, str(error))
        except OSError as error:
            await self._skip(source, old, f"it cannot be opened ({error.strerror})")
        else:
            await self._put(replace(source, digest=digest_of(held[0], self._recipe_of(source.id))), old, held)

    async def _put(self, source: Source, old: Source | None, content: Content) -> None:
        """Store a source unless its digest says that it is there already."""
        described = Described() if callable(content) else await self._describer.describe(source, content[0])
        self.report.warnings += [f"{source.path}: {failure}" for failure in described.failures]
        pictures = GIVEN_MARK + digest_of(repr(described.descriptions)) if described.descriptions else ""
        source = replace(source, digest=source.digest + pictures + self._given(source), described_by=described.by)
        if old and old.digest == source.digest:
            noted = replace(old, stamp=source.stamp, origin=source.origin, problem="", is_harmless=False)
            await self._writer.note(replace(noted, described_by=described.by or old.described_by))
            self.report.unchanged += 1
            return
        layout, given = self._layout_of(source.id), given_for(self._metadata, source)
        if not callable(content) and await asyncio.to_thread(readers.has_a_guessed_encoding, source.format, content[0]):
            self._guessed.append(source.path)
        try:
            parsed = await asyncio.to_thread(
                parsed_of,
                source,
                content,
                layout,
                given,
                folder=self._writer.tables_folder,
                descriptions=described.descriptions,
            )
            if old and old.digest:
                await forget_readings(self._store, source.id, parsed.text)
            await self._writer.put(replace(parsed, records=_guarded(parsed)))
            if old:
                await forget_pictures(self._store, parsed.source)
        except EmptyError as error:
            if old and old.digest:
                await self._writer.remove(source.id)
                self.report.removed += 1
            await self._skip(source, old if old and not old.digest else None, str(error), is_empty=True)
        except UnreadableError as error:
            await self._skip(source, old, str(error))
        else:
            self.report.updated += bool(old and old.digest)
            self.report.added += not (old and old.digest)

    async def _skip(self, source: Source, old: Source | None, reason: str, *, is_empty: bool = False) -> None:
        is_stale = bool(old and old.digest)
        if is_stale:
            reason += "; the version stored before is kept, and is stale"
        self.report.skipped.append(Skipped(source=source.path, reason=reason))
        is_harmless = not is_stale and (is_empty or not readers.may_hold_records(source.format))
        if not source.origin and is_harmless:  # it is in no folder, so it is no part of the collection
            return
        kept = old or replace(source, digest="")
        noted = replace(kept, problem=reason, origin=source.origin, stamp=source.stamp, is_harmless=is_harmless)
        if noted != old:
            await self._writer.note(noted)


def _a_few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def _stands(old: Source | None, source: Source) -> bool:
    return old is not None and not old.problem and (old.stamp, old.origin) == (source.stamp, source.origin)


def _guarded(parsed: Parsed) -> Iterator[Entry]:
    """Records are made while the store writes them. A fault there is the file's, and must not stop the rest."""
    try:
        yield from parsed.records
    except Exception as error:
        raise UnreadableError("its structure could not be read; try `--records file`") from error


def _emptied_folders(top: Path, gone: Sequence[Source]) -> Counter[Path]:
    """For each folder under `top` that is still there, how many of its files are not."""
    nearest = (next((up for up in (top / source.path).parents if up.is_dir()), top) for source in gone)
    return Counter(folder for folder in nearest if folder != top and folder.is_relative_to(top))
