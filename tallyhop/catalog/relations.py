"""How kinds relate: fields that refer to records, and records that are described in two places."""

from collections.abc import Sequence
from typing import Protocol

from tallyhop.core.catalog import Kind
from tallyhop.core.text import phrase_key, singular

_SHARED_NAMES = 0.6  # of the smaller side; below this, two sets of records merely have some names in common


def relate(kinds: Sequence[Kind]) -> None:
    _find_references(kinds)
    _name_by_references(kinds)
    for kind in kinds:  # the number in "GEO 110" is part of a name
        links = tuple(f"{key} > " for key, info in kind.fields.items() if info.refers_to)
        kind.fields = {key: info for key, info in kind.fields.items() if not key.startswith(links)}
    for kind in kinds:
        for other in (other for other in kinds if other is not kind and other.complete):
            _borrow(kind, other)


class Named(Protocol):
    names: list[str]
    aliases: list[str]


def have_same_names(first: Named, second: Named) -> bool:
    """Whether two sets of records are the same things, each once. A bare number names nothing."""
    mine, theirs = ({phrase_key(name) for name in each.names} for each in (first, second))
    if len(mine) < len(first.names) or len(theirs) < len(second.names):
        return False
    matches = (mine & {*theirs, *map(phrase_key, second.aliases)}, theirs & set(map(phrase_key, first.aliases)))
    shared = max(sum(not key.removeprefix("row ").isdigit() for key in keys) for keys in matches)
    return shared >= max(3, _SHARED_NAMES * min(len(mine), len(theirs)))


def _borrow(kind: Kind, other: Kind) -> None:
    """A kind can be asked about the fields of its namesakes, and of the one record that each of its own refers to."""
    own = {key: info for key, info in other.fields.items() if key[0] != "@"}
    if kind.complete and have_same_names(kind, other):
        kind.described_in += other.groups
        kind.borrowed |= {key: info for key, info in own.items() if key not in kind.fields}
        kind.borrowed = {key: info for key, info in kind.borrowed.items() if info.refers_to != kind.name}
        return
    for link in (info for info in kind.fields.values() if info.refers_to == other.name and info.type != "list"):
        for key, info in own.items():
            names = {"key": f"{link.key} > {key}", "name": f"{link.name} > {info.name}"}
            count = link.count * info.count // other.count
            kind.borrowed[names["key"]] = info.model_copy(update={**names, "count": count, "via": link.key})


def _name_by_references(kinds: Sequence[Kind]) -> None:
    """Records that nothing else names are called what the column that refers to them is: `customer_id`."""
    links = [
        (info, target)
        for k in kinds
        for info in k.fields.values()
        for target in kinds
        if info.refers_to == target.name and target is not k
    ]
    for info, target in links:
        noun = singular(info.key.removesuffix(" id").removesuffix(" name"))
        if target.is_unnamed and noun.isalpha() and all(kind.name != noun for kind in kinds):
            for other in (other for kind in kinds for other in kind.fields.values() if other.refers_to == target.name):
                other.refers_to = noun
            target.name, target.nouns = noun, [noun, *target.nouns]


def _is_a_name(key: str, names: set[str]) -> bool:
    """A name, a code, or both together as in "Avon (S-12)"."""
    halves = ((key[:i], key[i + 1 :]) for i, letter in enumerate(key) if letter == " ")
    return not key.isdigit() and (key in names or any(first in names and last in names for first, last in halves))


def _find_references(kinds: Sequence[Kind]) -> None:
    """A field refers to a kind if nearly all its values are names of that kind's records."""
    for target in kinds:
        names = {phrase_key(name) for name in (*target.names, *target.aliases)}
        for kind in kinds:
            for info in kind.fields.values():
                if info.key[0] == "@" or not info.values or info.refers_to or info.type in ("date", "boolean"):
                    continue
                keys = [phrase_key(part) for value in list(info.values)[:300] for part in value.split(",")]
                keys = [key for key in keys if key not in ("none", "no")] or keys
                named = sum(_is_a_name(key, names) for key in keys)
                # A bare number is a reference only where it is no amount: few records have it, or it says so.
                says_so = info.key == target.name or info.key.endswith(
                    (" id", f"{target.name} no", f"{target.name} number")
                )
                if says_so or (
                    kind is target
                    and not info.unit
                    and info.count * 2 < kind.count
                    and len(info.values) * 2 > info.count
                ):
                    named += sum(key.isdigit() and (key in names or f"{target.name} {key}" in names) for key in keys)
                own_name = kind is target and (len(info.values) >= 0.9 * kind.count or not info.complete)
                if named >= 0.75 * len(keys) and not own_name:
                    info.refers_to = target.name
                    if info.ordered and any(", " in value for value in info.values):
                        info.type = "list"
