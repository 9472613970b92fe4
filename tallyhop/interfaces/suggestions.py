"""Questions to start with, made from a collection's kinds and fields."""

from collections.abc import Iterator
from itertools import zip_longest

from tallyhop.core.catalog import CatalogSummary, FieldSummary, KindSummary
from tallyhop.core.text import plural
from tallyhop.ingest.headers import header_words, is_id_header

_MOST = 6
_MOST_GROUPS = 9  # the catalog shows ten values, so with fewer it has shown them all
_NOT_AMOUNTS = ("year", "zip", "postcode", "phone", "fax", "via", "type", "flag")


def suggest(catalog: CatalogSummary) -> list[str]:
    """The best question of each kind, then the second best of each, and so on."""
    rounds = zip_longest(*(_about(kind) for kind in sorted(catalog.kinds, key=lambda kind: not kind.fields)))
    return list(dict.fromkeys(question for each in rounds for question in each if question))[:_MOST]


def _about(kind: KindSummary) -> Iterator[str]:
    many = plural(kind.noun)
    usual = [
        f for f in kind.fields if f.count * 2 > kind.count > 1 and f.name.replace(" ", "").replace("_", "").isalpha()
    ]
    usual = [f for f in usual if not f.refers_to and f.name not in kind.key and not is_id_header(f.name)]
    groups = [f for f in usual if f.type == "text" and 1 < len(f.values) <= min(_MOST_GROUPS, f.count - 1)]
    amounts = [f for f in usual if f.type == "number" and header_words(f.name)[-1] not in (*_NOT_AMOUNTS, kind.noun)]
    amounts = [f for f in amounts if not set(f.values) <= {"0", "1"} or not f.values]
    if groups:
        yield f"Break the {many} down by {_name(groups[0])}"
    if amounts:
        yield f"Which {kind.noun} has the highest {_name(amounts[-1])}?"
    if groups and amounts:
        yield f"What is the average {_name(amounts[0])} of the {many} by {_name(groups[0])}?"
    if groups and len(value := groups[-1].values[0]) <= 40:
        yield f"How many {many} have the {_name(groups[-1])} {value}?"
    if kind.count > 1:
        yield f"How many {many} are there?"
    if kind.examples and len(kind.examples[0]) <= 60 and not amounts:
        yield f"Summarise {kind.examples[0]}"


def _name(field: FieldSummary) -> str:
    name = field.name.replace("_", " ")
    return name if name.isupper() else " ".join(header_words(name))
