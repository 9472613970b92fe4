"""Take sources out of a store by name."""

from collections.abc import Sequence
from pathlib import Path

from tallyhop.core.data import Source
from tallyhop.core.errors import InputError
from tallyhop.store.protocol import Writer


async def remove_sources(writer: Writer, names: Sequence[str]) -> int:
    """Remove the sources at or under each name, and say how many. If a name fits none, nothing is removed."""
    known = await writer.sources()
    doomed = set(names)
    if not doomed <= {source.id for source in known}:  # an id is never read as a path
        doomed = {source.id for name in names for source in _named(name, known)}
    for source_id in sorted(doomed):
        await writer.remove(source_id)
    return len(doomed)


def _named(name: str, known: Sequence[Source]) -> list[Source]:
    wanted = (Path(name).as_posix() + "/", Path(name).expanduser().resolve().as_posix() + "/")
    found = [s for s in known if any(f"{x}/".startswith(wanted) for x in (s.id, Path(s.origin, s.path).as_posix()))]
    found = found or [s for s in known if s.path == name or f"{s.path}/".startswith(wanted[0])]
    if not found or not name.strip():
        raise InputError(f"The store has no source {name!r}; nothing was removed. Name it as citations do.")
    return found
