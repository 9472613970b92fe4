"""From a tally of like records to a kind: its name, its key, its fields, and what is doubtful about them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tallyhop.catalog import naming
from tallyhop.catalog.groups import MOST_NAMES, Group
from tallyhop.core.catalog import UNNAMED, FieldInfo, Kind, Sheet
from tallyhop.core.text import phrase_key, plural, singular
from tallyhop.ingest.headers import NAME_WORDS, is_id_header
from tallyhop.ingest.naming import without_copy_mark

_NEARLY_ALL = 0.9


def kinds_of(groups: Sequence[Group], sheets: Sequence[Sheet], declared: Sequence[str]) -> list[Kind]:
    """`declared` has the names that the schema gives to files. They are taken before any guess."""
    tables, nouns = {name.lower() for name in declared}, set[str]()
    own = {group: [s for s in sheets if s.group in group.groups and s.source_id in group.ids] for group in groups}
    for group in groups:  # a file that is the whole of a declared kind of its own name keeps that name
        if len(own[group]) == 1 and group.declared.lower() == own[group][0].stem.lower():
            own[group][0].table = group.declared
    naming.name_sheets([sheet for sheet in sheets if not sheet.table], groups, tables)
    options = {group: naming.names_for(group, own[group], groups) for group in groups}

    def claim(group: Group) -> tuple[bool, bool, int]:
        """Of two kinds that may be called "order", the one whose whole name that is."""
        names, called, _ = options[group]
        return group.is_inner, not group.declared and naming.noun_of(names[0]) != called[0], -group.count

    kinds = {}
    for group in sorted(groups, key=claim):
        names, called, source = options[group]
        called = [naming.noun_of(group.declared), *called] if group.declared else called
        kind = kinds[group] = _kind(group, naming.first_free(called, nouns, gap=" "))
        kind.table = group.declared or _table(group, own[group], [*names, f"all_{names[0]}"], tables)
        kind.nouns = naming.synonyms_of(group, [*called, kind.table, *names])
        kind.nouns = [
            *(n for n in kind.nouns if n != UNNAMED and not n.startswith("all ")),
            naming.FORM_NOUNS[group.form],
        ]
        kind.evidence.insert(
            0,
            f"Named by {'the schema' if group.declared else source}."
            if source or group.declared
            else "Nothing names it.",
        )
    return [kinds[group] for group in groups]


def _table(group: Group, sheets: Sequence[Sheet], names: Sequence[str], taken: set[str]) -> str:
    tables = sorted({sheet.table for sheet in sheets}, key=len)
    is_one_table = len(tables) == 1 and group.form == "rows" and not group.described_by
    if is_one_table and (sheets[0].span or names[0] in (plural(UNNAMED), tables[0])):
        return tables[0]
    if len(tables) > 1 and naming.is_saved_again(sheets) and group.form == "rows":
        name = without_copy_mark(tables[0])
        return name if name == tables[0] else naming.first_free([name], taken)
    return naming.first_free(names, taken)


def _kind(group: Group, name: str) -> Kind:
    infos = {key: seen.info(key) for key, seen in group.fields.items()}
    for info in infos.values():  # both descriptions of a record may give it
        info.count = min(info.count, group.count)
    names = Counter(phrase_key(each) for each in group.names)
    kind = Kind(
        name=name,
        nouns=[],
        hints=[hint for hint, score in group.hints.most_common(8) if score >= 3 * group.count],
        groups=sorted(group.groups),
        sorts=group.sorts if len(group.sorts) > 1 else {},
        described_in=sorted({each for other in group.described_by for each in other.groups}),
        overlaps=group.overlaps,
        count=group.count,
        fields={key: info for key, info in infos.items() if not is_stray(key, infos, group.form)},
        names=list(dict.fromkeys(group.names) if group.overlaps else group.names)[:MOST_NAMES],
        aliases=group.aliases[:MOST_NAMES],
        complete=group.count <= min(MOST_NAMES, len(group.names)),
        repeated=sorted(key for key, count in names.items() if count > 1) if group.form == "file" else [],
        evidence=list(group.evidence),
        doubts=[overlap.doubt for overlap in group.overlaps if overlap.doubt],
    )
    _find_key(kind, group)
    by_stem = sum(name == stem or phrase_key(name) in kind.repeated for name, stem in group.stems)
    if group.form == "file" and kind.complete and group.count > by_stem > group.count * 2 // 3:
        # Where nearly all go by their stems, the few titles are only first lines.
        kind.repeated = sorted({*kind.repeated, *(phrase_key(name) for name, stem in group.stems if name != stem)})
    if repeated := set(kind.repeated):
        kind.names = [stem if phrase_key(name) in repeated else name for name, stem in group.stems][:MOST_NAMES]
    if len(names) * 2 <= group.count and group.form == "file":  # they all have the title of their form
        kind.name_field = next((key for key in NAME_WORDS if key in infos and is_unique(group, key)), "")
        kind.names = list(infos[kind.name_field].values) if kind.name_field else kind.names
    kind.doubts += [doubt for key, info in kind.fields.items() if (doubt := group.fields[key].doubt(info))]
    return kind


def is_stray(key: str, infos: Mapping[str, FieldInfo], form: str) -> bool:
    """A number that a few sentences or addresses happen to have is no field of the kind."""
    outer, info = infos.get(key.rpartition(" > ")[0]), infos[key]
    return (
        outer is not None
        and (outer.type == "prose" or (form == "rows" and not info.unit))
        and info.count * 4 < outer.count
    )


def is_unique(group: Group, key: str) -> bool:
    """Whether nearly every record has a value of its own."""
    seen = group.fields[key]
    is_joined = bool(group.overlaps or group.described_by)
    return len(seen.held) >= _NEARLY_ALL * group.count and (is_joined or len(seen.held) == len(seen.hashes))


def _find_key(kind: Kind, group: Group) -> None:
    key = list(group.usual_key())
    if not key and group.form != "rows" and group.count > 1:
        called = (
            k
            for k, i in kind.fields.items()
            if is_id_header(i.name) or (singular(k) == kind.name and i.type == "number")
        )
        key = [k for k in called if k[0] != "@" and " > " not in k and is_unique(group, k)][:1]
    if not key or not kind.fields.keys() >= set(key):
        return
    kind.key, kind.is_key_declared = key, bool(group.key)
    for each in key:
        kind.fields[each].is_key = True
    names = " and ".join(kind.fields[each].name for each in key)
    repeats = sum(len(own) for own in group.identities.values()) - len(
        {h for own in group.identities.values() for h in own}
    )
    if len(key) == 1 and len(group.ids) == 1 and len(group.fields[key[0]].held) < len(group.fields[key[0]].hashes):
        twice = len(group.fields[key[0]].hashes) - len(group.fields[key[0]].held)
        kind.doubts.append(f"{names} looks like its key, but {twice:,} of its values come again. Each row counts.")
    elif group.key:
        kind.evidence.append(f"The schema makes {names} its key.")
    elif repeats and not group.overlaps and group.form == "rows":
        kind.evidence.append(f"{names} is a key within each file. The files use the same values for other records.")
    else:
        kind.evidence.append(f"{names} {'is' if len(key) == 1 else 'are'} its key: no two records have the same.")
