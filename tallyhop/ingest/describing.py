"""Have a file's pictures described, and keep each with its description for as long as the file has it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tallyhop.core.data import Source
from tallyhop.core.errors import ModelError
from tallyhop.ingest import readers
from tallyhop.ingest.document import Description
from tallyhop.models.requests import Unanswered
from tallyhop.store.protocol import Store

if TYPE_CHECKING:
    from tallyhop.ingest.pictures import Picture
    from tallyhop.models.vision import Vision

_NOTE = "picture:"
_MOST_FAILURES = 4  # in a row; then it is the server that fails, and each further picture would wait for it


class Kept(NamedTuple):
    """A note about a source, with a line for each of these."""

    tag: str
    """The picture's id, after a mark that tells these notes from others."""
    identity: str
    model: str
    text: str
    address: str


@dataclass(frozen=True, slots=True)
class Described:
    descriptions: dict[str | int, list[Description]] = field(default_factory=dict)
    by: str = ""
    """For `Source.described_by`."""
    failures: tuple[str, ...] = ()


def _key(source_id: str, picture_id: str) -> str:
    return f"{_NOTE}{picture_id}:{source_id}"


async def kept_picture(store: Store, source_id: str, picture_id: str) -> Kept | None:
    note = (await store.recall([key := _key(source_id, picture_id)])).get(key)
    return Kept(*note.split("\n")) if note else None


async def copy_pictures(origin: Store, target: Store, source: Source) -> None:
    if source.pictures:
        await target.remember(await origin.recall([_key(source.id, each.id) for each in source.pictures]), source.id)


async def forget_pictures(store: Store, source: Source) -> None:
    """Those that have left a file, now that this version of it is stored."""
    if readers.may_have_pictures(source.format):
        kept, notes = tuple(_NOTE + each.id for each in source.pictures), await store.notes_about(source.id)
        await store.forget([key for key, note in notes.items() if note.startswith(_NOTE) and not note.startswith(kept)])


class Describer:
    """With no vision model it sends nothing, and a file keeps the descriptions that its pictures already have."""

    def __init__(self, store: Store, vision: "Vision | None", known: Iterable[Source]) -> None:
        self._store, self._vision = store, vision
        self._owners = {picture.id: source.id for source in known for picture in source.pictures}
        self._failures, self._last_failure = 0, ""
        self._turns = asyncio.Semaphore(vision.concurrency if vision else 1)

    def is_due(self, source: Source) -> bool:
        """Whether a file that has not changed has pictures still to be described."""
        if self._vision is None or not readers.may_have_pictures(source.format):
            return False
        return source.described_by != self._vision.identity

    async def describe(self, source: Source, data: bytes) -> Described:
        if not (self._vision or self._owners) or not readers.may_have_pictures(source.format):
            return Described()
        from tallyhop.ingest.pictures import pictures_in

        try:
            pictures = await asyncio.to_thread(pictures_in, source.path, data)
        except Exception as error:  # parsers raise whatever they like on a damaged file
            return Described(failures=(f"its pictures could not be taken out ({type(error).__name__})",))
        descriptions: dict[str | int, list[Description]] = {}
        results = await asyncio.gather(*(self._one(source.id, picture) for picture in pictures))
        for picture, (kept, _) in zip(pictures, results, strict=True):
            if kept:
                descriptions.setdefault(picture.place, []).append(Description(picture.id, kept.model, kept.text))
        failures = tuple(failure for _, failure in results if failure)
        return Described(descriptions, self._vision.identity if self._vision and not failures else "", failures)

    async def _one(self, source_id: str, picture: "Picture") -> tuple[Kept | None, str]:
        """Its description, which after a failure may be an earlier model's, and that failure."""
        own, vision, failure = await kept_picture(self._store, source_id, picture.id), self._vision, ""
        kept = own
        if picture.id in self._owners and (own is None or (vision and own.identity != vision.identity)):
            kept = await kept_picture(self._store, self._owners[picture.id], picture.id) or own
        if vision and (kept is None or kept.identity != vision.identity):
            try:
                kept = Kept(
                    _NOTE + picture.id, vision.identity, vision.name, await self._ask(vision, picture), picture.address
                )
            except ModelError as error:
                failure = f"{picture.label} was not described, and the next sync tries again. {error}"
        if kept and kept != own:
            await self._store.remember({_key(source_id, picture.id): "\n".join(kept)}, source_id)
            self._owners[picture.id] = source_id
        return kept, failure

    async def _ask(self, vision: "Vision", picture: "Picture") -> str:
        async with self._turns:
            if self._failures >= _MOST_FAILURES:
                raise ModelError(self._last_failure)
            try:
                text = await vision.describe(picture.address)
            except Unanswered as error:
                self._failures, self._last_failure = self._failures + 1, str(error)
                raise
        self._failures = 0
        return text
