"""What files leave open and a figure rests on. The likelier reading is taken, and a result that uses it says so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from tallyhop.catalog.groups import Group
from tallyhop.core.catalog import Assumption, FieldInfo, Kind, Sheet
from tallyhop.core.data import stem_of
from tallyhop.core.text import singular, words
from tallyhop.core.values import field_key

_MOST_PAIRED = 12  # columns


@dataclass(frozen=True, slots=True)
class OpenDates:
    """A column whose own dates all read two ways, in a table that may yet be merged with others."""

    group: str
    source_id: str
    key: str


def open_dates_in(groups: Sequence[Group]) -> list[OpenDates]:
    """Files of one series are one group, and settle each other's dates. So do files that each hold one thing."""
    return [
        OpenDates(group.groups[0], group.sources[0], key)
        for group in groups
        if group.form == "rows" and group.count > len(group.ids)
        for key, seen in group.fields.items()
        if seen.facts["open dates"] and seen.info(key).day_first is None
    ]


def assumptions_of(
    kind: Kind, dates: Sequence[OpenDates], templates: dict[str, str], path_of: Callable[[str], str]
) -> Iterator[Assumption]:
    """`templates` has the files that were left out, though they look like records, each with its neighbours' group."""
    for each in (each for each in dates if kind.takes(each.group, each.source_id)):
        info = kind.fields.get(each.key)
        if info and info.type == "date" and info.day_first is not None:
            yield Assumption(
                field=each.key,
                text=f"In {path_of(each.source_id)}, {info.name} reads two ways. It was read "
                f"{'day' if info.day_first else 'month'} first, as in the like files. "
                "To settle it, write such dates as 2024-03-31.",
            )
    for source in (source for source, group in templates.items() if group in kind.groups):
        yield Assumption(
            text=f"{path_of(source)} is filled in like the files beside it, but was taken for their template and not "
            "counted. If it is one, start its name with an underscore; if not, give it another name."
        )
    spelled: dict[str, list[FieldInfo]] = {}
    for key, info in kind.fields.items() if not kind.has_rows else ():
        spelled.setdefault("".join(words(key)), []).extend([info] * (key[0] != "@"))
    for one, other in (pair for own in spelled.values() for pair in permutations(own, 2)):
        text = f'Some files have "{other.name}" for "{one.name}", which was taken for another label. Spell them alike.'
        yield Assumption(field=one.key, text=text)
    texts = [info for key, info in kind.fields.items() if key[0] != "@" and info.type != "number"]
    if kind.has_rows and len(texts) == 1 and any(value.lower() == "total" for value in texts[0].values):
        yield Assumption(
            text=f'A row of {kind.table} is called "Total", but is not the sum of the others, so it was counted. '
            "If it is a total, delete it; if not, give it a fuller name."
        )


def left_apart(group: Group, groups: Sequence[Group], path_of: Callable[[str], str]) -> Iterator[Assumption]:
    """Beside `boston.csv`, `refunds.csv` holds other things and `leeds.csv` more of the same. Both look plural."""
    noun = group.noun()
    names = " ".join([group.series, *map(stem_of, group.sources)]).replace("_", " ")
    is_named_so = not noun or not set(words(noun)).isdisjoint(map(singular, words(names)))
    if group.form != "rows" or group.declared or group.is_inner or is_named_so:
        return
    for other in (x for x in groups if x.form == "rows" and not x.declared and x.is_another_sort(group)):
        is_beside = other.fields.keys() == group.fields.keys() and not other.folders.isdisjoint(group.folders)
        if is_beside and group.name_sets()[0].isdisjoint(other.name_sets()[0]):
            yield Assumption(
                text=f"{path_of(other.sources[0])} has the same columns, but its name was taken for that of other "
                "things, so it was left out. To settle it, name each kind's `files` in a schema."
            )


def renamed_columns(kind: Kind, sheets: Sequence[Sheet], path_of: Callable[[str], str]) -> Iterator[Assumption]:
    """Each of a kind's tables has one of two columns of a type, and never both. So they may be one column."""
    own = [sheet for sheet in sheets if sheet.columns and sheet.count and kind.takes(sheet.group, sheet.source_id)]
    places: dict[str, set[int]] = {}
    for n, sheet in enumerate(own if not kind.is_joined or kind.overlaps else ()):
        for key in kind.fields.keys() & set(map(field_key, sheet.columns)):
            places.setdefault(key, set()).add(n)
    partly = [kind.fields[key] for key in sorted(places) if len(places[key]) < len(own)][:_MOST_PAIRED]
    for one, other in permutations(partly, 2):
        if one.type == other.type and places[one.key].isdisjoint(places[other.key]):
            yield Assumption(
                field=one.key,
                text=f"{path_of(own[min(places[other.key])].source_id)} has no column {one.name}, but has "
                f"{other.name}, which was taken for another. If they are one, give them one header.",
            )
