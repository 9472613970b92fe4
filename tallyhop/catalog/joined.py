"""Give records the fields that are held for them elsewhere: by a namesake, or by a record that they refer to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import fields as declared
from itertools import permutations
from typing import Any

from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo, Kind, Overlap
from tallyhop.core.data import Field, Record
from tallyhop.core.dates import time_in
from tallyhop.core.results import Place
from tallyhop.core.text import key_text, phrase_key
from tallyhop.core.units import CURRENCIES, DATE
from tallyhop.store.protocol import View


@dataclass(frozen=True, slots=True)
class Borrowed(Field):
    places: tuple[Place, ...] = ()
    """The reference, if there is one, and then the value."""


@dataclass(frozen=True, slots=True)
class Joined(Record):
    namesakes: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()
    """Where the namesakes that are of its own kind are named."""
    doubt: str = ""
    """Why they may not be the same record after all."""


def ids_of(record: Record) -> tuple[str, ...]:
    return (record.id, *record.namesakes) if isinstance(record, Joined) else (record.id,)


def places_of(record: Record, field: Field) -> tuple[Place, ...]:
    return field.places if isinstance(field, Borrowed) else (Place.of(record, field),)


def said_in(field: Field) -> object:
    """The same for two fields that agree."""
    return (
        phrase_key(field.text)
        if field.number is None
        else (
            round(field.number, 6),
            field.dimension in CURRENCIES and field.unit,
            field.dimension == DATE and time_in(field.text),
        )
    )


def identity_of(record: Record, key: Sequence[str]) -> str:
    """What a row of another file must have to be the same record: its key, else its name. Empty if it has neither."""
    repeat = record.key.rpartition("~")[2] if tuple(key) == record.keyed_by and "~" in record.key else ""
    if not key:
        return f"name {record.name} {repeat}" if "=" in record.key else ""
    texts = [field.text for each in key for field in record.all(each)[:1]]
    return f"{', '.join(texts)} {repeat}" if len(texts) == len(key) else ""


def by_record(fields: Sequence[Field]) -> list[list[Field]]:
    """The fields of one key, by the record that gives them."""
    found: dict[str, list[Field]] = {}
    for field in fields:
        found.setdefault(field.places[-1].record_id if isinstance(field, Borrowed) else "", []).append(field)
    return list(found.values())


def accounts_of(fields: Sequence[Field]) -> list[list[Field]]:
    """The same, but records that agree count once."""
    distinct: dict[frozenset[object], list[Field]] = {}
    for own in by_record(fields):
        distinct.setdefault(frozenset(map(said_in, own)), own)
    return list(distinct.values())


def by_name(records: Iterable[Record], kind: Kind | None) -> dict[str, list[Record]]:
    """Records by each way in which a field may name them: "Order 12" is also "12"."""
    named: dict[str, list[Record]] = {}
    for record in records:
        shown = [kind.name_of(record)] if kind and kind.name_field else []
        keys = {phrase_key(name) for name in (record.name, *record.aliases, *shown)}
        keys |= {f"{first} {last}" for first, last in permutations(keys, 2)}
        for spelling in keys | {key.removeprefix(f"{kind.name} ") for key in keys if kind}:
            named.setdefault(spelling, []).append(record)
    return named


async def whole_records(view: View, kind: Kind) -> list[Record]:
    """Every record of a kind, once, with all that is said of it elsewhere."""
    where = f.any_of(kind.filter, *([f.Equals(f.GROUP, tuple(kind.lenders))] if kind.lenders else []))
    found = [record async for record in view.records(where)]
    if not kind.is_joined:
        return found
    overlaps = {source: overlap for overlap in kind.overlaps for source in overlap.sources}
    same: dict[object, list[Record]] = {}
    place_of: dict[str, object] = {}
    for record in (record for record in found if record.group not in kind.described_in):
        overlap = overlaps.get(record.source_id)
        identity = identity_of(record, kind.key if kind.is_key_declared else record.keyed_by) if overlap else ""
        place_of[record.id] = (overlap.sources[0], identity) if overlap and identity else record.id
        same.setdefault(place_of[record.id], []).append(record)
    firsts = [own[0] for own in same.values()]
    names, spellings = {phrase_key(first.name): [first] for first in firsts}, by_name(firsts, None)
    for record in (record for record in found if record.group in kind.described_in):
        offers = [spellings.get(phrase_key(record.name)), *(names.get(phrase_key(a)) for a in record.aliases)]
        first = next((offer[0] for offer in offers if offer and len(offer) == 1), record)
        same.setdefault(place_of.get(first.id, first.id), []).append(record)
    return [_joined(kind, first, others, overlaps) for first, *others in same.values() if first.group in kind.groups]


def _joined(kind: Kind, first: Record, others: Sequence[Record], overlaps: Mapping[str, Overlap]) -> Record:
    more = [
        _borrowed(field, field.name, places_of(other, field))
        for other in others
        for field in other.fields
        if field.key[0] != "@"
        and not (kind.has_rows and other.group in kind.lenders and field.key not in kind.borrowed)
    ]
    aliases = (*first.aliases, *(alias for other in others for alias in other.aliases))
    own = _values(replace(first, fields=(*first.fields, *more), aliases=aliases), Record)
    again = [other for other in others if other.group not in kind.described_in]
    doubt = overlaps[first.source_id].doubt if again else ""
    return Joined(**own, namesakes=tuple(other.id for other in others), places=tuple(map(Place.of, again)), doubt=doubt)


class Referred:
    """The records of a kind, by what a reference to one holds."""

    def __init__(self, records: Sequence[Record], link: FieldInfo, target: Kind) -> None:
        self._key_of = key_text if link.refers_by else phrase_key
        self._named = by_name(records, target) if not link.refers_by else {}
        for record in records if link.refers_by else ():
            for field in record.all(link.refers_by)[:1]:
                self._named.setdefault(key_text(field.text), []).append(record)
        self._by = link.refers_by

    def by(self, text: str) -> list[Record]:
        """Of keys that differ only in case, the one that is spelled so."""
        found = self._named.get(self._key_of(text), [])
        exact = (
            [record for record in found if record.all(self._by)[0].text == text] if self._by and len(found) > 1 else []
        )
        return exact or found


def with_referred(records: Sequence[Record], info: FieldInfo, referred: Referred) -> list[Record]:
    """The records, each with one field of the record that its reference names."""
    key = info.key.removeprefix(f"{info.via} > ")

    def lent(record: Record) -> Iterable[Field]:
        for link in record.all(info.via)[:1]:
            for other in referred.by(link.text):
                for field in other.all(key):
                    yield _borrowed(field, info.name, places_of(record, link) + places_of(other, field))

    return [replace(record, fields=(*record.fields, *lent(record))) for record in records]


def text_filter(records: Iterable[Record]) -> f.Filter:
    """The passages of some records. A file's are all that are in it, whatever parts they were cut into."""
    records = list(records)
    files = tuple(record.source_id for record in records if record.is_file and not record.group.startswith("file"))
    ids = f.Equals(f.ID, tuple(id_ for record in records for id_ in ids_of(record)))
    return f.any_of(ids, f.Equals(f.FILE, files)) if files else ids


def _borrowed(field: Field, name: str, places: tuple[Place, ...]) -> Borrowed:
    return Borrowed(**_values(replace(field, name=name), Field), places=places)


def _values(instance: object, base: type[Field] | type[Record]) -> dict[str, Any]:
    return {each.name: getattr(instance, each.name) for each in declared(base)}
