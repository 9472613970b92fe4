"""Which field an adjective measures, where the question names none."""

import re
from collections.abc import Callable, Sequence

from tallyhop.core import english as en
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.text import stems
from tallyhop.core.units import CURRENCIES, DATE
from tallyhop.planning.grammar.vocabulary import KindIndex

_AS_FULL = 0.8  # of the records that have a field; another that so many have could as well be meant


def has_dimension(info: FieldInfo, dimensions: Sequence[str]) -> bool:
    return info.dimension in dimensions or (
        info.dimension in CURRENCIES and bool({en.MONEY, *CURRENCIES} & set(dimensions))
    )


def runs_backwards(key: str | None, word: str) -> bool:
    """ "Older" is lower on a date, but higher on an age."""
    return word in en.AGE_WORDS and "age" in (key or "").split()


def field_on_scale(index: KindIndex, scale: en.Scale) -> FieldInfo | None:
    return next(iter(fields_on_scale(index, scale)), None)


def fields_on_scale(index: KindIndex, scale: en.Scale, word: str = "") -> list[FieldInfo]:
    """The field that an adjective measures, then any that fit as well: by its nouns, else by its dimensions."""
    ordered = [info for info in index.fields if info.ordered and info.key[0] != "@" and index.is_usual(info.key)]
    ordered.sort(key=lambda info: -info.count)
    nouns = stems(" ".join(["age" * (word in en.AGE_WORDS), scale.nouns, scale.alone]))
    tiers = [[info for info in ordered if noun in stems(info.key)] for noun in nouns]
    if scale.dimensions != (DATE,):
        tiers += [[info for info in ordered if has_dimension(info, [dimension])] for dimension in scale.dimensions]
    elif not (word in en.AGE_WORDS and tiers[0]):
        tiers.insert(0, _dates(ordered, lambda info: bool(re.search(en.BEGINNINGS, info.key))))
    best = next(filter(None, tiers), [])
    return [info for info in best if stems(info.key) in ([noun] for noun in nouns)][:1] or _as_full(best)


def _dates(fields: Sequence[FieldInfo], is_meant: Callable[[FieldInfo], bool]) -> list[FieldInfo]:
    """The best dates. One on which a thing ends comes last; a number of a year comes after a whole date."""

    def rank(info: FieldInfo) -> tuple[bool, bool, bool]:
        return bool(re.search(en.ENDINGS, info.key)), not is_meant(info), info.type != "date"

    dated = sorted((info for info in fields if info.type == "date" or info.holds_years), key=lambda info: -info.count)
    best = min(map(rank, dated), default=None)
    return _as_full([info for info in dated if rank(info) == best])


def dates_of_records(index: KindIndex, fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    """What "in 2020" is about, where no field is named: the record's own date, not that of something in it."""
    general = {"date", "year", "time", *en.HAPPENINGS, *index.kind.nouns}
    return _dates(fields, lambda info: set(info.key.split()) <= general)


def _as_full(fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    return [info for info in fields if info.count >= _AS_FULL * fields[0].count]


def guess_between(said: str, fields: Sequence[FieldInfo]) -> str:
    """The doubt to raise where the first of several fields was taken, and nothing in the question chose it."""
    if len(fields) < 2:
        return ""
    return f'"{said}" could go with {fields[0].label} or {fields[1].label}; I took {fields[0].label}.'
