"""Give records the fields that are held for them elsewhere: by a namesake, or by a record that they refer to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from dataclasses import fields as declared
from itertools import permutations
from typing import Any

from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo, Kind
from tallyhop.core.data import Field, Record
from tallyhop.core.results import Place
from tallyhop.core.text import phrase_key
from tallyhop.store.protocol import View


@dataclass(frozen=True, slots=True)
class Borrowed(Field):
    places: tuple[Place, ...] = ()
    """The reference, if there is one, and then the value."""


@dataclass(frozen=True, slots=True)
class Joined(Record):
    namesakes: tuple[str, ...] = ()


def ids_of(record: Record) -> tuple[str, ...]:
    return (record.id, *record.namesakes) if isinstance(record, Joined) else (record.id,)


def places_of(record: Record, field: Field) -> tuple[Place, ...]:
    return field.places if isinstance(field, Borrowed) else (Place.of(record, field),)


def accounts_of(fields: Sequence[Field]) -> list[list[Field]]:
    """The fields of one key, by the record that gives them. Accounts that agree count once."""
    by_record: dict[str, list[Field]] = {}
    for field in fields:
        by_record.setdefault(field.places[-1].record_id if isinstance(field, Borrowed) else "", []).append(field)
    distinct: dict[frozenset[object], list[Field]] = {}
    for own in by_record.values():
        said = (phrase_key(x.text) if x.number is None else round(x.number, 6) for x in own)
        distinct.setdefault(frozenset(said), own)
    return list(distinct.values())


def by_name(records: Iterable[Record], kind: Kind | None) -> dict[str, list[Record]]:
    """Records by each way in which a field may name them: "Order 12" is also "12"."""
    named: dict[str, list[Record]] = {}
    for record in records:
        keys = {phrase_key(name) for name in (record.name, *record.aliases)}
        keys |= {f"{first} {last}" for first, last in permutations(keys, 2)}
        for spelling in keys | {key.removeprefix(f"{kind.name} ") for key in keys if kind}:
            named.setdefault(spelling, []).append(record)
    return named


async def whole_records(view: View, kind: Kind) -> list[Record]:
    """Every record of a kind, once, with all that its namesakes say."""
    found = [record async for record in view.records(f.Equals(f.GROUP, (*kind.groups, *kind.described_in)))]
    if not kind.described_in:
        return found
    same = {record.id: [record] for record in found if record.group not in kind.described_in}
    firsts = [own[0] for own in same.values()]
    names, spellings = {phrase_key(first.name): [first] for first in firsts}, by_name(firsts, None)
    for record in (record for record in found if record.group in kind.described_in):
        offers = [spellings.get(phrase_key(record.name)), *(names.get(phrase_key(a)) for a in record.aliases)]
        first = next((offer[0] for offer in offers if offer and len(offer) == 1), record)
        same.setdefault(first.id, []).append(record)
    return [_joined(first, others) for first, *others in same.values() if first.group in kind.groups]


def _joined(first: Record, others: Sequence[Record]) -> Record:
    more = [_borrowed(x, x.name, places_of(other, x)) for other in others for x in other.fields if x.key[0] != "@"]
    aliases = (*first.aliases, *(alias for other in others for alias in other.aliases))
    own = _values(replace(first, fields=(*first.fields, *more), aliases=aliases), Record)
    return Joined(**own, namesakes=tuple(other.id for other in others))


async def with_referred(view: View, records: Sequence[Record], info: FieldInfo, target: Kind) -> list[Record]:
    """The records, each with one field of the record that its reference names."""
    named, key = by_name(await whole_records(view, target), target), info.key.removeprefix(f"{info.via} > ")

    def lent(record: Record) -> Iterable[Field]:
        for link in record.all(info.via)[:1]:
            for other in named.get(phrase_key(link.text), ()):
                for field in other.all(key):
                    yield _borrowed(field, info.name, places_of(record, link) + places_of(other, field))

    return [replace(record, fields=(*record.fields, *lent(record))) for record in records]


def _borrowed(field: Field, name: str, places: tuple[Place, ...]) -> Borrowed:
    return Borrowed(**_values(replace(field, name=name), Field), places=places)


def _values(instance: object, base: type[Field] | type[Record]) -> dict[str, Any]:
    return {each.name: getattr(instance, each.name) for each in declared(base)}
