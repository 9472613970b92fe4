"""The cells of a column, which are read once. One goes stale when its file changes, and is then read again."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from tallyhop.core.data import Record, digest_of
from tallyhop.reading.scan import Ask, Reading
from tallyhop.run import Run
from tallyhop.store.protocol import cache

_KEPT = TypeAdapter(tuple[str, Reading])


class KeptCells:
    def __init__(self, run: Run, ask: Ask, versions: dict[str, str]) -> None:
        """`versions` has each source's digest."""
        self._run, self._versions = run, versions
        self._asked = repr((ask.want, ask.topic, ask.dimensions, ask.choices))
        self._reader = run.caller.identity("read") if run.caller else ""

    def _key(self, record: Record) -> str:
        return f"cell:{digest_of(self._asked, record.id, self._versions.get(record.source_id, ''))}"

    async def recall(self, records: Sequence[Record]) -> dict[str, Reading]:
        """A chat model reads again what another reader read. With none, any kept cell serves."""
        ids = {self._key(record): record.id for record in records}
        kept = ((key, *_KEPT.validate_json(text)) for key, text in (await self._run.store.recall(list(ids))).items())
        return {ids[key]: reading for key, reader, reading in kept if self._reader in ("", reader)}

    async def keep(self, record: Record, reading: Reading) -> None:
        """A reading that failed is tried again next time."""
        if reading.place or reading.state in ("stated", "not_stated"):
            note = {self._key(record): _KEPT.dump_json((self._reader, reading)).decode()}
            await cache(self._run.store, note, record.source_id)
