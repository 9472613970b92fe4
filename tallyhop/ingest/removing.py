"""Take sources out of a store, and their words out of what was kept about them."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from tallyhop.core.data import Source
from tallyhop.core.errors import InputError
from tallyhop.core.settings import THREADS
from tallyhop.core.text import fold
from tallyhop.store.protocol import Store, Writer

_VERDICTS = ("yes", "no", "unsure", "not stated", "not_stated")


async def remove_sources(writer: Writer, names: Sequence[str]) -> int:
    """Remove the sources at or under each name, and say how many. If a name fits none, nothing is removed."""
    known = await writer.sources()
    doomed = set(names)
    if not doomed <= {source.id for source in known}:  # an id is never read as a path
        doomed = {source.id for name in names for source in _named(name, known)}
    for source_id in sorted(doomed):
        await writer.remove(source_id)
    left = [source.id for source in known if source.id not in doomed]
    for name in [name for name in writer.expected if not any(f"{id_}/".startswith(f"{name}/") for id_ in left)]:
        await writer.expect(name, None)
    return len(doomed)


def _named(name: str, known: Sequence[Source]) -> list[Source]:
    def form(path: str | Path) -> str:
        return unicodedata.normalize("NFC", f"{Path(path).as_posix()}/")  # macOS writes å as two characters

    wanted = (form(name), form(Path(name).expanduser().resolve()))
    found = [s for s in known if any(form(x).startswith(wanted) for x in (s.id, Path(s.origin, s.path)))]
    found = found or [s for s in known if s.path == name or form(s.path).startswith(wanted[0])]
    if not found or not name.strip():
        raise InputError(f"The store has no source {name!r}; nothing was removed. Name it as citations do.")
    return found


async def forget_readings(store: Store, source_id: str, text: str) -> None:
    """Forget each reading of a source that repeats words which its new text lacks."""
    notes = {key: note for key, note in (await store.notes_about(source_id)).items() if note.startswith(("{", "["))}
    if notes:
        kept = fold(text)
        await store.forget(
            [key for key, note in notes.items() if any(fold(x) not in kept for x in _texts(json.loads(note)))]
        )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.lower() not in _VERDICTS:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


async def forget_threads(store: Store, sources: Sequence[Source]) -> None:
    """Empty each thread whose last answer rests on a source that has changed. Its next answer says so."""
    digests, emptied = {source.id: source.digest for source in sources}, {}
    for key, note in (await store.notes_about(THREADS)).items():
        checkpoint, metadata = json.loads(note or "[{}, {}]")
        kept = checkpoint.get("channel_values", {}).get("kept", {})
        if kept.get("turn") and not kept["sources"].items() <= digests.items():
            kept |= {"turn": {}, "sources": {"": "changed"}}
            emptied[key] = json.dumps([checkpoint, metadata])
    if emptied:
        await store.remember(emptied, THREADS)
