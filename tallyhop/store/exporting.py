"""Read back all that a store holds for a source."""

from tallyhop.core import filters as f
from tallyhop.core.data import Parsed, Passage, Source, Span
from tallyhop.store.protocol import View


async def export(view: View, source: Source) -> Parsed:
    own = f.Equals(f.FILE, (source.id,))
    passages: dict[str, list[Passage]] = {}
    async for passage in view.passages(own):
        passages.setdefault(passage.record_id, []).append(passage)
    records = [(record, passages.get(record.id, [])) async for record in view.records(own)]
    return Parsed(source, (await view.cut([Span(source.id, 0, source.length)]))[0], records)
