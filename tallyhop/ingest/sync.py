"""Bring a store in step with files: add, replace and remove only what changed, one file at a time."""

import asyncio
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from tallyhop.core.answer import IngestReport, Skipped
from tallyhop.core.data import Parsed, Source, digest_of
from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.progress import Progress
from tallyhop.core.schema import Schema
from tallyhop.core.settings import Settings
from tallyhop.ingest import frameworks, readers
from tallyhop.ingest.document import Document
from tallyhop.ingest.metadata import Given, given_for, names_for, read_metadata
from tallyhop.ingest.records import Entry, Layout, parse
from tallyhop.ingest.roots import GIVEN_MARK, locate, moved_away, walk
from tallyhop.store.protocol import Store, Writer

LAYOUT_NOTE, METADATA_NOTE = "layout", "metadata"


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
        writer: Writer,
        layout: Layout,
        progress: Progress,
        own_folder: Path | None,
        metadata: Given | None = None,
        schema: Schema | None = None,
    ) -> None:
        self._writer, self._layout, self._progress, self._own_folder = writer, layout, progress, own_folder
        self._recipe = json.dumps([readers.version(), asdict(layout)])
        self._metadata, self._schema = metadata or {}, schema or Schema()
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
            more = f" and {len(strays) - 3:,} more" * (len(strays) > 3)
            self.report.warnings.append(f"The metadata names files that are not here: {', '.join(strays[:3])}{more}.")

    async def path(self, path: Path) -> None:
        known = {source.id: source for source in await self._writer.sources()}
        problems: dict[Path, str] = {}
        files = await asyncio.to_thread(lambda: list(walk(path, self._own_folder, problems)))
        root = await asyncio.to_thread(locate, path, files, list(known.values()), self._recipe)
        before = {id_: source for id_, source in known.items() if root.covers(source, path)}
        if before and not files and not problems and _looks_unmounted(path, len(before)):
            raise InputError(
                f"{path} is empty, but the store has {len(before)} files from it; nothing was removed. "
                "If it is a drive, mount it. To forget the files, use `tallyhop remove`."
            )
        for done, file in enumerate(files):
            self._progress("Reading files", done, len(files))
            source = root.source(file)
            before.pop(source.id, None)
            await self._file(file, source, known.get(source.id))
        self._progress("Reading files", len(files), len(files))
        now = await self._writer.sources() if self.report.added else []
        moved = await asyncio.to_thread(moved_away, list(known.values()), [s for s in now if s.id not in known])
        for folder, stored in _emptied_folders(root.folder, [s for s in before.values() if s.id not in moved]).items():
            if _looks_unmounted(folder, stored):
                problems[folder] = (
                    "the folder is empty, as an unmounted drive is; its files are kept until you remove them"
                )
        for folder, reason in problems.items():  # what is in a folder that cannot be listed is kept
            self.report.skipped.append(Skipped(source=root.source(folder).path, reason=reason))
            before = {id_: source for id_, source in before.items() if not root.covers(source, folder)}
        for source in (before | {id_: known[id_] for id_ in moved}).values():
            await self._writer.remove(source.id)
            self.report.removed += bool(source.digest)

    async def documents(self, documents: Sequence[object]) -> None:
        """Add or replace documents that a framework loaded. No sync removes them."""
        known = {source.id: source for source in await self._writer.sources()}
        for source, parts in frameworks.sources_of(documents):
            source = replace(source, digest=digest_of(source.digest, self._recipe_of(source.id)))
            try:
                await self._put(source, known.get(source.id), partial(frameworks.document_of, parts))
            except UnreadableError as error:
                await self._skip(source, known.get(source.id), str(error))

    async def _file(self, file: Path, source: Source, old: Source | None) -> None:
        try:
            status = file.stat()
            readers.check_readable(source.path, status.st_size)
            stamp = digest_of(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", self._recipe_of(source.id))
            stamp += self._given(source)
            if old and not old.problem and (old.stamp, old.origin) == (stamp, source.origin):
                self.report.unchanged += 1
                return
            held = [await asyncio.to_thread(file.read_bytes)]  # handed to the reader, and so freed before the writing
            source = replace(source, stamp=stamp, digest=digest_of(held[0], self._recipe_of(source.id)))
            await self._put(source, old, lambda: readers.read(source.path, held.pop()))
        except UnreadableError as error:
            await self._skip(source, old, str(error))
        except OSError as error:
            await self._skip(source, old, f"it cannot be opened ({error.strerror})")

    async def _put(self, source: Source, old: Source | None, read: Callable[[], Document]) -> None:
        """Store a source unless its digest says that it is there already."""
        source = replace(source, digest=source.digest + self._given(source))
        if old and old.digest == source.digest:
            await self._writer.note(replace(old, stamp=source.stamp, origin=source.origin, problem=""))
            self.report.unchanged += 1
            return
        parsed = await asyncio.to_thread(
            lambda: parse(source, read(), self._layout_of(source.id), given_for(self._metadata, source))
        )
        await self._writer.put(Parsed(parsed.source, parsed.text, _guarded(parsed)))
        if old and old.digest:
            self.report.updated += 1
        else:
            self.report.added += 1

    async def _skip(self, source: Source, old: Source | None, reason: str) -> None:
        if old and old.digest:
            reason += "; the version stored before is kept, and is stale"
        self.report.skipped.append(Skipped(source=source.path, reason=reason))
        if not old or old.problem != reason:
            await self._writer.note(replace(old or replace(source, digest=""), problem=reason, origin=source.origin))


def _guarded(parsed: Parsed) -> Iterator[Entry]:
    """Records are made while the store writes them. A fault there is the file's, and must not stop the rest."""
    try:
        yield from parsed.records
    except Exception as error:
        raise UnreadableError(f"its structure could not be read ({type(error).__name__}: {error})") from error


def _emptied_folders(top: Path, gone: Sequence[Source]) -> Counter[Path]:
    """For each folder under `top` that is still there, how many of its files are not."""
    nearest = (next((up for up in (top / source.path).parents if up.is_dir()), top) for source in gone)
    return Counter(folder for folder in nearest if folder != top and folder.is_relative_to(top))


def _looks_unmounted(folder: Path, stored: int) -> bool:
    """A mount point without its drive is an empty folder. Where one file is gone, it was more likely deleted."""
    return stored > 1 and not os.listdir(folder)
