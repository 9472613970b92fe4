"""Tally a table that is kept in columns. DuckDB counts its values, and Python types a bounded number of them."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tallyhop.catalog.fields import MOST_VALUES, FieldSurvey
from tallyhop.catalog.groups import Group
from tallyhop.core.data import Field
from tallyhop.core.text import key_text, phrase_key
from tallyhop.store.columns.duck import is_foreign
from tallyhop.store.columns.part import Part

_T = TypeVar("_T")
_NAMED = 500  # rows that are seen whole, for their names
_SAMPLED = 500  # of a column with more values than the index keeps: its commonest, and as many for all the rest


def see_part(group: Group, part: Part, *, is_alone: bool) -> None:
    """Unless its file `is_alone`, its rows' ids are needed too: another file may have the same."""
    table, source, count = part.table, part.table.form.source_id, part.count
    first = Group(group.groups, key=group.key)
    for row in part.rows(table.selected, f"LIMIT {_NAMED}"):
        first.see(table.record(row))
    first.naming, first.nouns, first.hints, first.keyed_by = (
        _scaled(first.naming, count, first.count), _scaled(first.nouns, count, first.count),
        _scaled(first.hints, count, first.count), _scaled(first.keyed_by, count, first.count),
    )  # fmt: skip
    first.count, first.fields = count, {}
    keys = group.key or tuple(first.keyed_by.most_common(1)[0][0])
    for place, key in table.keys.items():
        _see_column(first.fields, part, place)
        if key in first.fields and (table.distinct[place] * 10 >= count * 9 or (key,) == keys):
            first.fields[key].hashes = _hashes(_folded(part, f"c{place}"))
    for field in table.common:
        first.fields.setdefault(field.key, FieldSurvey(field.name)).see([field], count)
    if table.form.names or not is_alone:
        first.name_hashes = _hashes(
            key for key in _phrase_keys(part, table.name_sql) if not key.replace(" ", "").isdigit()
        )
    if not is_alone or group.key:
        first.ids[source], first.identities[source] = _identities(part, group.key, keys)
    else:
        first.ids[source], first.identities[source] = _hashes(()), _hashes(())
    group.merge(first)


def _scaled(tally: "Counter[_T]", count: int, seen: int) -> "Counter[_T]":
    return Counter({key: n * count // seen for key, n in tally.items()})


def _hashes(texts: Iterable[str]) -> "array[int]":
    return array("q", map(hash, texts))


def _folded(part: Part, text: str) -> list[str]:
    is_plain = f"regexp_full_match({text}, '[!-\\-/-~]+( [!-\\-/-~]+)*')"
    part = part.narrowed(f"{text} IS NOT NULL")
    return [
        *part.narrowed(is_plain).column(f"lower({text})"),
        *map(key_text, part.narrowed(f"NOT {is_plain}").column(text)),
    ]


def _phrase_keys(part: Part, text: str) -> list[str]:
    is_odd = f"({is_foreign(text)} OR regexp_matches({text}, '[+#]|\\d\\.\\d'))"
    plain = part.narrowed(f"NOT {is_odd}").column(f"trim(regexp_replace(lower({text}), '[^a-z0-9]+', ' ', 'g'))")
    return [*plain, *map(phrase_key, part.narrowed(is_odd).column(text))]


def _identities(part: Part, declared: Sequence[str], key: Sequence[str]) -> "tuple[array[int], array[int]]":
    """The hashes that `Group.see` takes of each record."""
    table = part.table
    repeat = """CASE WHEN "repeat" > 1 THEN "repeat"::VARCHAR ELSE '' END"""
    if key:
        texts = (next((f"c{n}" for n, own in table.keys.items() if own == each), "NULL") for each in key)
        identity = f"""{" || ', ' || ".join(texts)} || ' ' || {"''" if declared else repeat}"""
    else:
        identity = f"CASE WHEN {table.own_name_sql} IS NOT NULL THEN 'name ' || {table.name_sql} || ' ' || {repeat} END"
    identities = _hashes(part.narrowed(f"({identity}) IS NOT NULL").column(identity))
    return identities if declared else _hashes(part.column(table.record_key_sql)), identities


def _see_column(surveys: dict[str, FieldSurvey], part: Part, place: int) -> None:
    table, text = part.table, f"c{place}"
    part = part.narrowed(f"{text} IS NOT NULL")
    is_few = table.distinct[place] <= MOST_VALUES + 1
    if is_few or table.distinct[place] * 2 < table.count:
        counted = part.rows(
            f"{text}, count(*)", f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MOST_VALUES + 1 if is_few else _SAMPLED}"
        )
    else:
        counted = []
    rest = [] if is_few else _rest(part, text, dict(counted))
    for n, (value, weight) in enumerate([*counted, *rest]):
        by_key: dict[str, list[Field]] = {}
        for field in table.fields(place, value):
            by_key.setdefault(field.key, []).append(field)
        for key, fields in by_key.items():
            survey = surveys.get(key) or surveys.setdefault(key, FieldSurvey(fields[0].name))
            survey.see(fields, weight, is_sample=n >= len(counted))
    for survey in (survey for key, survey in surveys.items() if place in table.places_of(key)):
        del survey.hashes[:]


def _rest(part: Part, text: str, counted: dict[str, int]) -> list[tuple[str, int]]:
    """A sample that stands for the values not counted, with the least and the greatest."""
    number = f"try_cast({text} AS DOUBLE)"
    [(filled, *ends)] = part.rows(
        f"count(*), arg_min({text}, {number}), arg_max({text}, {number}), min({text}), max({text})"
    )
    sample = part.narrowed(f"hash(n) % {max(filled // _SAMPLED, 1)} = 0").column(text)
    values = [value for value in dict.fromkeys([*ends, *sample]) if value is not None and value not in counted]
    share, extra = divmod(filled - sum(counted.values()), len(values) or 1)
    return [(value, share + (n < extra)) for n, value in enumerate(values)]
