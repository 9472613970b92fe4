"""Rows that are equal in two files, yet may be two events: the same rent in two years, or at two branches."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

from tallyhop.catalog.groups import Group
from tallyhop.core.text import singular, words, wordset
from tallyhop.ingest.headers import is_id_header, subject_of
from tallyhop.ingest.naming import series_name, without_copy_mark

_FOR_COPIES = wordset("backup backups bak old archive archived copy copies download downloads inbox tmp temp")
_VERSION = re.compile(r"(?i)(?<![a-z])v\d+")


def may_recur(group: Group, first: str, second: str) -> bool:
    """Whether the files are of two periods or places, and nothing in a row of amounts says that it happens once."""
    paths = PurePosixPath(first), PurePosixPath(second)
    if not (_are_two_periods(*paths) or _are_two_places(*paths)):
        return False
    infos = [seen.info(key) for key, seen in group.fields.items() if key[0] != "@"]
    if any(info.type == "date" for info in infos):
        return False
    named = set(map(singular, words(first)))
    keys = [info for info in infos if info.key in (group.key or group.usual_key())]
    has_own_id = any(is_id_header(info.name) and named.issuperset(subject_of(info.name)) for info in keys)
    return not has_own_id and any(info.type == "number" and not info.is_code and info not in keys for info in infos)


def _are_two_periods(first: PurePosixPath, second: PurePosixPath) -> bool:
    names = [_VERSION.sub("", str(path.parent / without_copy_mark(path.stem))) for path in (first, second)]
    mine, theirs = (set(words(name)) for name in names)
    return bool(mine - theirs and theirs - mine) and series_name(names[0]) == series_name(names[1])


def _are_two_places(first: PurePosixPath, second: PurePosixPath) -> bool:
    are_beside = first.name == second.name and len(first.parts) > 2 and first.parent.parent == second.parent.parent
    return are_beside and _FOR_COPIES.isdisjoint(words(f"{first.parent.name} {second.parent.name}"))


def doubts_of_copies(group: Group, copies: Mapping[str, str], path_of: Callable[[str], str]) -> dict[str, str]:
    """For each of a kind's tables whose copy may be no copy, what to tell the user."""
    return {
        first: f"{path_of(first)} and {path_of(copy)} have the same rows, which were counted once. "
        "If they are not the same records, add a column that tells them apart."
        for copy, first in copies.items()
        if first in group.ids and may_recur(group, first, copy)
    }
