"""The conditions that a server can decide exactly, on a collection that something else wrote."""

from collections.abc import Mapping
from typing import Any

from weaviate.classes.query import Filter as Where

from tallyhop.core import filters as f
from tallyhop.core.data import Record
from tallyhop.core.values import field_key, read_fields

GROUP = "file:weaviate:"
_MOST_VALUES = 1000  # in one filter


def exact_properties(config: Any) -> dict[str, tuple[str, str]]:
    """By their fields' keys: the name and type of each property that is indexed by its whole value."""
    found = {}
    for each in config.properties:
        type_, tokens = each.data_type.value, getattr(each.tokenization, "value", "")
        if each.index_filterable and (type_ in ("int", "number", "boolean") or (type_, tokens) == ("text", "field")):
            found[field_key(each.name)] = each.name, type_
    return found


def written(value: object) -> str:
    return (
        f"{value:.15g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
    )


def translate(where: f.Filter, exact: Mapping[str, tuple[str, str]], values: Mapping[str, set[Any]]) -> Any:
    """None if the server cannot decide it, or if it holds of everything or of nothing."""
    found = _translate(where, exact, values)
    return None if isinstance(found, bool) else found


def _translate(where: f.Filter, exact: Mapping[str, tuple[str, str]], values: Mapping[str, set[Any]]) -> Any:
    match where:
        case f.And(parts) | f.Or(parts):
            deciding, inner = isinstance(where, f.Or), [_translate(part, exact, values) for part in parts]
            if any(part is None for part in inner):
                return None
            if any(part is deciding for part in inner):
                return deciding
            inner = [part for part in inner if not isinstance(part, bool)]
            return (Where.any_of if deciding else Where.all_of)(inner) if inner else not deciding
        case f.Not(part):
            negated = _translate(part, exact, values)
            return negated if negated is None else not negated if isinstance(negated, bool) else Where.not_(negated)
    if where.key == f.GROUP:
        return f.matches(where, [(f.GROUP, GROUP)])
    if not (own := exact.get(where.key.removesuffix("[]").rpartition("#")[0] or where.key.removesuffix("[]"))):
        return None
    # We ignore case and convert units, and the server does neither. So it is given the very values that pass.
    name, held = own[0], values.get(own[0], set()) - {None}
    passing = sorted(value for value in held if f.matches(where, _entries(name, value)))
    if not passing or (len(passing) == len(values[name])):
        return bool(passing)
    if own[1] in ("int", "number") and sum(passing[0] <= value <= passing[-1] for value in held) == len(passing):
        return Where.by_property(name).greater_or_equal(passing[0]) & Where.by_property(name).less_or_equal(passing[-1])
    is_plain = own[1] != "text" or all(value and value == value.strip() for value in held)
    return Where.by_property(name).contains_any(passing) if is_plain and len(passing) <= _MOST_VALUES else None


def _entries(name: str, value: object) -> list[f.Entry]:
    fields = tuple(read_fields(name, written(value), 0, 0))
    return f.record_entries(Record("", "", "", "", 0, 0, fields=fields))
