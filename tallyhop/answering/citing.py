"""Number the places that an answer cites, and cut their quotes from the stored text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from tallyhop.core import filters as f
from tallyhop.core.answer import Answer, Citation, Evidence, Item, Table
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import DESCRIBED, Hit, Source, Span
from tallyhop.core.memory import in_bulk
from tallyhop.core.results import CitedTable, Place, Row
from tallyhop.run import Run

MOST_EVIDENCE = 10
_LONGEST_QUOTE = 1200


def evidence_of(hit: Hit, catalog: Catalog) -> Evidence:
    passage = hit.passage
    return Evidence(
        record_id=passage.record_id,
        record=passage.record,
        source=catalog.path_of(passage.source_id),
        text=passage.text,
        section=passage.section or None,
        page=passage.page,
        start=passage.start,
        end=passage.span.end,
        score=round(hit.score, 4),
    )


class Citer:
    def __init__(self) -> None:
        self._numbers: dict[tuple[Span, str], int] = {}
        self.places: list[Place] = []

    def numbers(self, places: Iterable[Place]) -> list[int]:
        found = []
        for place in places:
            if (key := (place.span, place.cell)) not in self._numbers:
                self.places.append(place)
                self._numbers[key] = len(self.places)
            found.append(self._numbers[key])
        return list(dict.fromkeys(found))

    def marks(self, row: Row, most: int = 3) -> str:
        return "".join(f"[{n}]" for n in self.numbers(row.places)[-most:])

    def items(self, rows: Sequence[Row]) -> list[Item]:
        with in_bulk():
            return [
                Item(
                    name=r.name,
                    value=r.value,
                    unit=r.unit or None,
                    record_id=r.record_id,
                    members=list(r.record_ids),
                    citations=self.numbers(r.places),
                )
                for r in rows
            ]

    def table(self, cited: CitedTable) -> Table:
        return cited.table.model_copy(update={"citations": [self.numbers(places) for places in cited.places]})

    async def cite(self, run: Run, answer: Answer, evidence: Sequence[Evidence] = ()) -> None:
        """Cut the quotes. Where no search gave evidence, the first of them are the evidence."""
        answer.citations = await self._citations(run)
        answer.evidence = list(evidence) or [
            Evidence(
                record_id=place.record_id,
                text=each.quote,
                **each.model_dump(exclude={"n", "quote", "url", "described_by"}),
            )
            for place, each in zip(self.places[:MOST_EVIDENCE], answer.citations, strict=False)
        ]
        await show_ids(run, [*answer.items, *answer.unsure, *answer.evidence])

    async def _citations(self, run: Run) -> list[Citation]:
        spans = [
            place.span._replace(end=min(place.span.end, place.span.start + _LONGEST_QUOTE)) for place in self.places
        ]
        sources = {source.id: source for source in await run.corpus.view.sources()} if spans else {}
        found = []
        for n, (place, span, quote) in enumerate(
            zip(self.places, spans, await run.corpus.view.cut(spans), strict=True), 1
        ):
            if span != place.span:
                quote = quote.rpartition(" ")[0] or quote
            source = sources.get(span.source_id) or Source("", "")  # a replica that is behind may lack it, and warns
            section = " > ".join(filter(None, [place.section, place.cell]))
            if picture := source.picture_at(span.start, span.start + len(quote)):
                section = section if section.endswith(DESCRIBED) else f"{section} > {DESCRIBED}".removeprefix(" > ")
                run.warn(f"Some quotes are what {picture.model} saw in a picture, not a document's words.", "described")
            found.append(
                Citation(
                    n=n,
                    source=run.corpus.catalog.path_of(span.source_id),
                    record=place.record,
                    section=section or None,
                    page=bisect_right(source.pages, span.start) or None,
                    start=span.start,
                    end=span.start + len(quote),
                    quote=quote,
                    url=source.url or None,
                    described_by=picture.model if picture else None,
                )
            )
        return found


async def show_ids(run: Run, rows: Sequence[Item | Evidence]) -> None:
    """Put the ids that users see in the place of the stored ones."""
    stored = {id_ for row in rows for id_ in (row.record_id, *getattr(row, "members", ())) if id_}
    records = {id_: run.records[id_] for id_ in stored if id_ in run.records}
    if missing := tuple(sorted(stored - records.keys())):
        records |= {record.id: record async for record in run.corpus.view.records(f.Equals(f.ID, missing))}
    ids = {id_: run.corpus.catalog.id_of(record) for id_, record in records.items()}
    for row in rows:
        if row.record_id:
            row.record_id = ids.get(row.record_id, row.record_id)
        if isinstance(row, Item) and row.members:
            row.members = [ids.get(id_, id_) for id_ in row.members]
