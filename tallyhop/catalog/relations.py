"""How kinds relate: fields that refer to records, and the fields that a kind can borrow through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tallyhop.catalog.groups import Group
from tallyhop.catalog.kinds import is_unique
from tallyhop.core.catalog import FieldInfo, Kind
from tallyhop.core.text import is_plural, key_text, phrase_key, singular, wordset
from tallyhop.ingest.headers import NAME_WORDS, header_words, is_id_header, stands_for, subject_of

_SAMPLED = 500  # distinct values of a field
_TRIED = 20  # values; if none of so many is in a key, the rest are not looked up
_BY_VALUES = 0.9  # the share of a field's values that must lie in a key, where its header says nothing
_BY_NAMES = 0.75  # people spell names in more ways than ids
_BY_HEADER = 0.5  # where the headers match, the rest are taken for rows that were lost
_FEWEST = 3  # values; fewer may be names by chance
_SMALL = 100  # a key that starts below this counts from 1, as most amounts do
_OF_A_TREE = wordset("parent manager boss supervisor reports superior")
_NONE, _PARTLY, _CLEARLY = range(3)


@dataclass(frozen=True, slots=True)
class Reference:
    target: Kind
    by: str
    share: float
    header: int
    """How well the field's name points to the target."""

    @property
    def rank(self) -> tuple[int, bool, bool, float]:
        """Headers break ties, and an id outranks a name."""
        return self.header, [self.by] == self.target.key, bool(self.by), round(self.share, 1)


class Relations:
    def __init__(self, kinds: Sequence[Kind], groups: Sequence[Group]) -> None:
        self._kinds, self._groups = kinds, {kind.name: group for kind, group in zip(kinds, groups, strict=True)}
        self._unique: dict[str, list[str]] = {}

    def find(self) -> None:
        for kind in self._kinds:
            for info in kind.fields.values():
                if (
                    info.key[0] == "@"
                    or info.type in ("date", "boolean", "prose")
                    or info.unit
                    or (" > " in info.key and info.type == "number")
                ):
                    continue
                found = [each for target in self._kinds if (each := self.reference(kind, info, target))]
                found.sort(key=lambda each: each.rank, reverse=True)
                if len(found) > 1 and found[0].rank == found[1].rank:
                    kind.doubts.append(f"{info.name} may refer to {found[0].target.table} or {found[1].target.table}.")
                elif found:
                    self.apply(kind, info, found[0])
            by_id = {info.refers_to for info in kind.fields.values() if info.refers_by} - {kind.name}
            for info in kind.fields.values():  # beside a customer's id, her name is a copy and no second reference
                if info.refers_to in by_id and not info.refers_by and "name" in header_words(info.name):
                    info.refers_to, info.evidence = None, ""

    def apply(self, kind: Kind, info: FieldInfo, found: Reference) -> None:
        target = found.target
        info.refers_to, info.refers_by = target.name, found.by
        info.is_key = info.is_key or (bool(found.by) and target.fields[found.by].is_key)
        where = f"{target.table}.{target.fields[found.by].name}" if found.by else f"the names of {target.table}"
        info.evidence = (
            f"{found.share:.0%} of its values are in {where}{', and its header fits' if found.header else ''}."
        )
        if info.ordered and info.has_parts:
            info.type, info.range = "list", None
            info.values = self._groups[kind.name].fields[info.key].members.index()
        if found.share < (_BY_VALUES if found.by else _BY_NAMES):
            kind.doubts.append(
                f"{info.name} was taken to refer to {target.table}, but only {found.share:.0%} of its values are there."
            )

    def reference(self, kind: Kind, info: FieldInfo, target: Kind, *, is_declared: bool = False) -> Reference | None:
        """The best way in which a field refers to a kind. One that `is_declared` needs only some values to fit."""
        seen = self._groups[kind.name].fields[info.key]
        tally = seen.members if info.type == "list" or (info.has_parts and info.ordered) else seen.wholes
        values = [key_text(value) for value in list(tally.counts)[:_SAMPLED] if value not in ("none", "no")]
        group = self._groups[kind.name]
        is_echo = group.naming[info.key] * 2 > info.count or group.echoes[info.key] * 2 > group.sampled
        is_own = kind is target and (is_echo or [info.key] == kind.key or info.key == kind.name)
        if not values or is_own:
            return None
        found = []
        for by in self._keys(target) if is_declared or not _is_an_amount(info) else ():
            held = self._groups[target.name].fields[by].held
            if (kind is target and by == info.key) or not any(hash(value) in held for value in values[:_TRIED]):
                continue
            share = sum(hash(value) in held for value in values) / len(values)
            candidate = Reference(target, by, share, self._header(kind, info, target, by))
            if is_declared or self._holds(kind, info, candidate, values):
                found.append(candidate)
        if by_name := self._by_name(kind, info, target, values, is_declared):
            found.append(by_name)
        return max(
            found, key=lambda each: (round(each.share, 1), each.rank) if is_declared else each.rank, default=None
        )

    def _keys(self, kind: Kind) -> list[str]:
        if kind.name not in self._unique:
            group = self._groups[kind.name]
            plain = (k for k, i in kind.fields.items() if k[0] != "@" and i.type in ("text", "number") and not i.unit)
            self._unique[kind.name] = [
                key for key in plain if [key] == kind.key or (kind.count > 1 and is_unique(group, key))
            ]
        return self._unique[kind.name]

    def _identifies(self, kind: Kind, key: str) -> bool:
        """Its key; or in a table that has none, the unique column that comes first or names the rows."""
        if kind.key or not kind.has_rows:
            return [key] == kind.key
        return key == next(iter(kind.fields)) or self._groups[kind.name].naming[key] * 2 > kind.count

    def _names(self, info: FieldInfo, target: Kind) -> int:
        """How well a header names a kind: `customer_id` does clearly, and `billed_cust` partly."""
        words = subject_of(info.name)
        nouns = [target.name, " ".join(map(singular, header_words(target.table)))]
        glued = "".join(words).removesuffix("id")
        if any(" ".join(words).endswith(noun) or glued == noun.replace(" ", "") for noun in nouns):
            return _CLEARLY
        return _PARTLY if any(stands_for(word, noun) for word in (*words[-2:], glued) for noun in nouns) else _NONE

    def _header(self, kind: Kind, info: FieldInfo, target: Kind, by: str) -> int:
        theirs = target.fields[by]
        own, other = ("".join(header_words(each.name)) for each in (info, theirs))
        is_specific = bool(set(subject_of(theirs.name)) - set(NAME_WORDS))
        if kind is target:
            return (
                _CLEARLY
                if is_specific and own.endswith(other)
                else int(not _OF_A_TREE.isdisjoint(header_words(info.name)))
            )
        if not self._identifies(
            target, by
        ):  # another column counts only under its own name, and if it is about its own table
            return _CLEARLY if own == other and is_specific and self._names(theirs, target) else _NONE
        if is_specific and own.endswith(other):
            return (
                _CLEARLY
                if self._names(theirs, target) or not any(self._names(theirs, k) == _CLEARLY for k in self._kinds)
                else _NONE
            )
        return self._names(info, target)

    def _holds(self, kind: Kind, info: FieldInfo, found: Reference, values: Sequence[str]) -> bool:
        target, key = found.target, found.target.fields[found.by]
        if [info.key] == kind.key:  # a table's own key refers to the table that it is named after, or is part of
            is_theirs = self._names(info, target) > self._names(info, kind) or (
                self._names(info, target) == self._names(info, kind) and target.count > kind.count
            )
            is_small = key.range is not None and key.range[0] < _SMALL
            is_subset = not is_small and found.share == 1 and 1 < kind.count < target.count and [found.by] == target.key
            return (found.header == _CLEARLY and is_theirs and found.share >= _BY_VALUES) or is_subset
        if found.header == _CLEARLY:
            return found.share >= _BY_HEADER
        if not self._identifies(target, found.by) or found.share < _BY_VALUES:
            return False
        if found.header and (
            is_id_header(info.name) or info.type != "number" or len(subject_of(info.name)) < 2 or kind is target
        ):
            return True
        is_small = key.range is not None and (key.range[0] < _SMALL or key.holds_years)
        if not is_small and (target.key or info.type != "number"):
            return len(values) >= _FEWEST - bool(target.key) and not any(
                self._names(info, k) == _CLEARLY for k in self._kinds if k is not target
            )
        # A bare number refers to its own kind only where it is no amount: it comes in lists, or few records have it.
        is_rare = info.count * 2 < kind.count and len(values) * 2 > info.count
        return kind is target and not kind.has_rows and (is_rare or info.has_parts)

    def _by_name(
        self, kind: Kind, info: FieldInfo, target: Kind, values: Sequence[str], is_declared: bool
    ) -> Reference | None:
        if not self._groups[target.name].name_hashes:
            return None
        names = self._groups[target.name].name_sets()[1]
        keys = [
            phrase_key(part)
            for value in values
            for part in ((value,) if hash(phrase_key(value)) in names else value.split(","))
        ]
        says_so = self._names(info, target) == _CLEARLY or (
            kind is target and info.count * 2 < kind.count and len(values) * 2 > info.count
        )
        named = sum(_is_a_name(key, names) or (says_so and hash(f"{target.name} {key}") in names) for key in keys)
        is_telling = (
            named >= _FEWEST or self._names(info, target) == _CLEARLY or (named > 1 and (info.count > named or says_so))
        )
        if not named or (not is_declared and (not is_telling or named < _BY_NAMES * len(keys))):
            return None
        return Reference(target, "", named / len(keys), self._names(info, target))

    def lend(self) -> None:
        for kind in self._kinds:  # the number in "GEO 110" is part of a name
            links = tuple(f"{key} > " for key, info in kind.fields.items() if info.refers_to)
            kind.fields = {key: info for key, info in kind.fields.items() if not key.startswith(links)}
        for kind in self._kinds:
            for other in self._kinds:
                if other is not kind:
                    _borrow(kind, other, self._groups)


def _is_an_amount(info: FieldInfo) -> bool:
    """ "Number of hosts" and "home games" count things, and name none."""
    said = header_words(info.name)
    return info.type == "number" and not info.has_parts and bool(said) and is_plural(said[-1]) and len(said) > 1


def _is_a_name(key: str, names: frozenset[int]) -> bool:
    """A name, a code, or both together as in "Avon (S-12)"."""
    halves = ((key[:i], key[i + 1 :]) for i, letter in enumerate(key) if letter == " ")
    return not key.isdigit() and (hash(key) in names or any(hash(a) in names and hash(b) in names for a, b in halves))


def _borrow(kind: Kind, other: Kind, groups: Mapping[str, Group]) -> None:
    """A kind can be asked about the fields of its namesakes, and of the one record that each of its own refers to."""
    own = {key: info for key, info in other.fields.items() if key[0] != "@"}
    links = [info for info in kind.fields.values() if info.refers_to == other.name and info.type != "list"]
    is_keyed = any(info.refers_by for info in links)
    if (
        not is_keyed
        and set(kind.groups).isdisjoint(other.groups)
        and groups[kind.name].has_same_names(groups[other.name])
    ):
        kind.described_in += other.groups
        kind.lenders += other.groups
        kind.borrowed |= {key: info for key, info in own.items() if key not in kind.fields}
        kind.borrowed = {key: info for key, info in kind.borrowed.items() if info.refers_to != kind.name}
        return
    for link in links:
        for key, info in own.items():
            names = {"key": f"{link.key} > {key}", "name": f"{link.name} > {info.name}"}
            count = link.count * info.count // other.count
            if key != link.refers_by:
                kind.borrowed[names["key"]] = info.model_copy(update={**names, "count": count, "via": link.key})


def name_by_references(kinds: Sequence[Kind]) -> None:
    """Records that nothing else names are called what the column that refers to them is: `customer_id`."""
    links = [
        (i, target)
        for k in kinds
        for i in k.fields.values()
        for target in kinds
        if i.refers_to == target.name and target is not k
    ]
    for info, target in links:
        noun = " ".join(word for word in subject_of(info.name) if word != "name")
        if target.is_unnamed and noun.isalpha() and all(kind.name != noun for kind in kinds):
            for other in (other for kind in kinds for other in kind.fields.values() if other.refers_to == target.name):
                other.refers_to = noun
            target.name, target.nouns = noun, [noun, *target.nouns]
