"""Tell which saved answers a change to the documents may have touched. In doubt, an answer is stale."""

from pydantic import BaseModel

from tallyhop.collection import asking, sources
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Answer
from tallyhop.core.data import digest_of
from tallyhop.core.filters import EVERYTHING, FILE

_SEARCHED = 10  # as many passages as an answer keeps for evidence


class Corpus(BaseModel):
    """The documents at one moment. Sources are named as citations name them."""

    version: str
    outline: str
    """A digest of what a question is grounded against: kinds, fields, and the files that could not be read."""
    digests: dict[str, str]
    kinds: dict[str, list[str]]
    """The kinds of record in each source."""
    neighbours: dict[str, list[str]]
    """The kinds that each kind refers to, or is referred to by."""


async def corpus_of(resources: Resources) -> Corpus:
    fingerprint = await sources.fingerprint(resources)
    async with resources.view() as (view, catalog):
        in_scope = await view.group(FILE, EVERYTHING)
        digests = {catalog.path_of(s.id): s.digest for s in await view.sources() if s.id in in_scope}
        kinds: dict[str, list[str]] = {}
        neighbours: dict[str, list[str]] = {}
        for kind in catalog.kinds:
            for source_id in await view.group(FILE, kind.filter):
                kinds.setdefault(catalog.path_of(source_id), []).append(kind.name)
            for other in filter(None, (info.refers_to for info in kind.fields.values())):
                neighbours.setdefault(kind.name, []).append(other)
                neighbours.setdefault(other, []).append(kind.name)
    unread = sorted(catalog.missing | catalog.stale)
    fields = [f"{k.name} {i.key} {i.type} {i.unit} {i.day_first}" for k in catalog.kinds for i in k.fields.values()]
    return Corpus(
        version=digest_of(fingerprint, *unread) if unread else fingerprint,
        outline=digest_of(
            *sorted(fields),
            *unread,
            *([catalog.schema_.model_dump_json()] if catalog.schema_.kinds else []),
            *catalog.copies,
            *catalog.counted_whole,
        ),
        digests=digests,
        kinds=kinds,
        neighbours=neighbours,
    )


class Change:
    """What differs between the documents behind some answers and those of now."""

    def __init__(self, before: Corpus, now: Corpus) -> None:
        self._sources = {source for source, _ in before.digests.items() ^ now.digests.items()}
        self._is_sweeping = not self._sources or before.outline != now.outline
        self._kinds = {kind for corpus in (before, now) for s in self._sources for kind in corpus.kinds.get(s, ())}
        while more := {other for kind in self._kinds for other in now.neighbours.get(kind, ())} - self._kinds:
            self._kinds |= more
        self._now = now

    async def touches(self, answer: Answer, resources: Resources) -> bool:
        used = {each.source for each in answer.citations} | {each.source for each in answer.evidence}
        if self._is_sweeping or answer.status != "answered" or not used or used & self._sources:
            return True
        if answer.coverage or answer.items:  # a record that it does not cite may now belong in it
            kinds = {kind for source in used for kind in self._now.kinds.get(source, ())}
            if not kinds or kinds & self._kinds:
                return True
        queries = [step.input for step in answer.steps if step.step == "find" and step.input]
        for query in dict.fromkeys(queries if answer.coverage else [answer.question, *queries]):
            if any(hit.source in self._sources for hit in await asking.search(resources, query, k=_SEARCHED)):
                return True
        return False
