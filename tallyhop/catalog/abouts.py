"""A file called `index` or `summary` is mostly about its folder. Now and then it is one of the things there."""

from collections.abc import Iterable

from tallyhop.catalog.groups import Group
from tallyhop.core.data import Record, stem_of
from tallyhop.core.text import fold
from tallyhop.ingest.marks import ABOUT

_FEWEST_LABELS = 3


def may_be_a_thing(record: Record) -> bool:
    """An underscore, as in `_index`, or a prefix, as in `adr-template`, leaves no doubt that it is none."""
    is_about = record.is_file and record.group.startswith("file") and record.group.endswith(ABOUT)
    return is_about and stem_of(record.source_id).isalpha() and len(record.fields) > _FEWEST_LABELS


def is_template(record: Record) -> bool:
    return stem_of(record.source_id).lower() == "template"


def like_neighbours(record: Record, in_folder: Iterable[Group]) -> Group | None:
    """The files whose form it fills in."""
    near = (x for x in in_folder if not x.is_about_a_folder and x.count > 1)
    return max((x for x in near if _fills_in(record, x)), key=lambda x: x.count, default=None)


def _fills_in(record: Record, group: Group) -> bool:
    """It has each usual label with a value of the usual sort: a date for a date, and a known status or layout."""
    for key in group.usual():
        fields, seen = record.all(key), group.fields[key]
        if not fields:
            return False
        info, own = seen.info(key), fields[0]
        is_untyped = info.type in ("date", "number") and own.number is None and not own.dimension
        is_a_choice = info.type == "text" and info.complete and len(info.values) * 3 <= group.count
        if is_untyped or (is_a_choice and fold(own.text) not in seen.wholes.counts):
            return False
    return len(group.usual()) >= _FEWEST_LABELS
