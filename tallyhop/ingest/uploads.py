"""Add sources that are on no disk."""

from collections.abc import Mapping

from tallyhop.core.answer import Skipped
from tallyhop.core.data import Source, digest_of
from tallyhop.core.errors import InputError
from tallyhop.ingest import readers
from tallyhop.ingest.sync import Sync

UPLOADS = "uploads"
_LONGEST_NAME = 1000


def upload_path(name: str) -> str:
    """The name to store a file under. It is only ever a name: nothing is written to that path."""
    parts = [part for part in name.replace("\\", "/").split("/") if part.strip() not in ("", ".", "..")]
    path = "/".join(parts).encode("utf-8", "replace").decode()
    if not path or len(path) > _LONGEST_NAME or any(character < " " for character in path):
        raise InputError(f"{name[:80]!r} cannot name a file; nothing was added. Give a name such as notes.md.")
    return path


class Upload(Sync):
    async def files(self, files: Mapping[str, bytes]) -> None:
        known = {source.id: source for source in await self._writer.sources()}
        async with self._syncing(UPLOADS, len(files)):
            for path, data in files.items():
                digest = digest_of(data, self._recipe_of(f"{UPLOADS}/{path}"))
                source = Source(UPLOADS, path, readers.format_of(path), digest=digest)
                if (old := known.get(source.id)) and old.origin:
                    reason = "a file in a synced folder has that name; rename one of them"
                    self.report.skipped.append(Skipped(source=path, reason=reason))
                else:
                    await self._put(source, old, [data])
