"""Names for kinds and tables. A name is a label: it is what users type, and never a condition."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import PurePosixPath

from tallyhop.catalog.groups import Group
from tallyhop.core.catalog import UNNAMED, Sheet
from tallyhop.core.data import stem_of
from tallyhop.core.text import is_plural, plural, singular, wordset
from tallyhop.ingest.headers import header_words
from tallyhop.ingest.naming import CONTAINERS, nouns_in, series_name, without_copy_mark

FORM_NOUNS = {"file": "document", "sections": "section", "rows": "row"}
_NO_THING = CONTAINERS - {"details", "results", "values", "samples", "tests"} | wordset(
    "data doc src content raw csv json pdf pdfs md text texts tmp temp export "
    "sheet table tables book new old all main db "
    "archive desktop home public static assets input output upload"
)
_NEARLY_ALL = 0.9
_ABOUT_A_FILE = wordset("data export raw table list csv json all new old final")


def _thing(name: str) -> list[str]:
    """The words of a name, if they say what something is."""
    parts = series_name(name).split()
    while len(parts) > 1 and parts[-1] in _ABOUT_A_FILE:
        parts.pop()
    is_word = bool(parts) and all(part.isalpha() for part in parts) and len("".join(parts)) > 2
    return parts if is_word and (len(parts) > 1 or parts[0] not in _NO_THING | {"details"}) else []


def noun_of(name: str) -> str:
    """For one record of the table or folder of this name: `order_details` has order details."""
    *first, last = header_words(name) or [UNNAMED]
    return " ".join([*first, singular(last)])


def identifier(words: str) -> str:
    return "_".join(words.split())


def first_free(names: Iterable[str], taken: set[str], gap: str = "_") -> str:
    """`taken` is in lower case, and gains the name."""
    options = [name for name in names if name]
    numbered = (f"{options[0]}{gap}{n}" for n in count(2))
    name = next(name for own in (options, numbered) for name in own if name.lower() not in taken)
    taken.add(name.lower())
    return name


def name_sheets(sheets: Sequence[Sheet], groups: Sequence[Group], taken: set[str]) -> None:
    """A file's stem, or the sheet's title where the file has several. Like sheets of one name are one table."""
    in_file = Counter(sheet.source_id for sheet in sheets)
    kind_of = {name: group.groups[0] for group in groups for name in group.groups}
    inner = {name for group in groups if group.is_inner for name in group.groups}
    alike: dict[tuple[str, str], list[Sheet]] = {}
    for sheet in sheets:
        is_a_part = in_file[sheet.source_id] > 1 or (sheet.span and sheet.group in inner)
        name = sheet.title if is_a_part and sheet.title else stem_of(sheet.source_id)
        alike.setdefault((name, kind_of.get(sheet.group, sheet.group)), []).append(sheet)
    # A file's own stem goes before a sheet's title, and a sheet before a table inside a document.
    for (name, _), own in sorted(alike.items(), key=lambda p: (not p[1][0].span, in_file[p[1][0].source_id] > 1)):
        path = PurePosixPath(own[0].source_id)
        if own[0].group in inner and name in path.parts:  # the folder names the files that hold these lists
            name = f"{singular(name)}_{name}"
        table = first_free([name, f"{path.parent.name if name == path.stem else path.stem}_{name}"], taken)
        for sheet in own:
            sheet.table = table


def _folder_of(group: Group, others: Sequence[Group]) -> list[str]:
    """The words of the nearest folder that names its files, if most of what is in it is theirs."""
    described = {source for other in group.described_by for source in other.ids}
    sources = [source for source in group.ids if source not in described] or list(group.ids)
    folder = PurePosixPath(os.path.commonpath([str(PurePosixPath(source).parent) for source in sources]) or ".")
    for above in (folder, *folder.parents)[:2]:
        inside = {s for other in others for s in other.ids if s.startswith(f"{above}/") and s not in described}
        if len(sources) > 1 and len(sources) * 2 > len(inside) and (words := _thing(above.name)):
            sorted_by = group.fields.get(noun_of(" ".join(words)))  # in authors/ann/*.md, the files are no authors
            is_sorting = (
                sorted_by is not None
                and len(group.folders) > 1
                and len(sorted_by.held) < _NEARLY_ALL * len(sorted_by.hashes)
            )
            return [] if is_sorting else words
    return []


def _from_a_readme(group: Group, others: Sequence[Group]) -> list[str]:
    """Files that nothing else names may have a README above them, with a title such as "Event records"."""
    if group.is_about_a_folder:
        return [stem_of(group.sources[0]).lower().strip("_")] if group.count == 1 else []
    abouts = (x for x in others if x.is_about_a_folder and x.count == 1 and group.form == "file" and len(others) == 2)
    return [noun for each in abouts for noun in nouns_in(each.names[0]) if noun != UNNAMED][:1]


def names_for(group: Group, sheets: Sequence[Sheet], others: Sequence[Group]) -> tuple[list[str], list[str], str]:
    """The names for a kind and for one of its records, best first, and where the first is from."""
    said = group.noun()
    tables = list(dict.fromkeys(sheet.table for sheet in sheets))
    folder = _folder_of(group, others) if group.form != "sections" else []
    named: list[tuple[list[str], str]] = []
    if group.form == "rows" and tables:
        series = {series_name(table) for table in tables}
        named.append((_thing(tables[0]) if len(series) == 1 else [], "its file" if len(tables) == 1 else "its files"))
    if group.is_inner and sheets and sheets[0].span:
        named = [(_thing(sheets[0].title), "its list")]
    if group.form == "file" or (len(tables) > 1 and not group.is_inner):
        named.append((folder, "its folder"))
    named = [(words, where) for words, where in named if words]
    hints = [hint for hint, score in group.hints.most_common(1) if score >= 3 * group.count]
    if group.form == "rows" or (
        group.form == "file" and (group.count < 3 or group.hints[next(iter(hints), "")] < 4 * group.count)
    ):
        hints = []
    plurals = [noun_of(" ".join(words)) for words, _ in named if is_plural(words[-1])]
    others_ = [" ".join(words) for words, where in named if where != "its folder" and len(words) < 4]
    nouns = [*(noun for noun in plurals if noun.count(" ") < 3), *filter(None, [said]), *hints, *others_]
    nouns = nouns or _from_a_readme(group, others)
    names = [identifier(" ".join(words)) for words, _ in named] + [identifier(plural(singular(noun))) for noun in nouns]
    source = named[0][1] if named else "the words of its names and labels" if said else "its text" if hints else ""
    return names or [plural(UNNAMED)], nouns or [UNNAMED], source


def is_saved_again(sheets: Sequence[Sheet]) -> bool:
    """Whether these are one table and later downloads of it."""
    return len({without_copy_mark(sheet.table).lower() for sheet in sheets}) == 1


def synonyms_of(group: Group, names: Iterable[str]) -> list[str]:
    """Every word by which a question may mean its records."""
    given = (noun_of(re.sub(r"_\d+$", "", name)) for name in names)
    return list(dict.fromkeys([*given, *group.sure_nouns(), *group.shared_word()]))
