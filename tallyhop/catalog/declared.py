"""Let the schema overrule the guesses. An entry that no longer fits the data is named, and passed over."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from tallyhop.catalog.groups import Group
from tallyhop.catalog.naming import noun_of
from tallyhop.catalog.relations import Relations
from tallyhop.core.catalog import FieldInfo, Kind, Measure, Misfit
from tallyhop.core.schema import TYPES, ColumnEntry, KindEntry, Schema
from tallyhop.core.units import DATE, dimension_of, unit_called
from tallyhop.core.values import field_key


def kind_named(name: str, kinds: Iterable[Kind]) -> Kind | None:
    """By its name in the catalog, else by its noun."""
    kinds = list(kinds)
    exact = (kind for kind in kinds if kind.table.lower() == name.lower())
    return next(exact, None) or next((kind for kind in kinds if kind.name == noun_of(name)), None)


def _field(kind: Kind, name: str) -> FieldInfo | None:
    alike = (info for key, info in kind.fields.items() if key.replace(" ", "") == field_key(name).replace(" ", ""))
    return kind.fields.get(field_key(name)) or next(alike, None)


def _nearest(name: str, options: Sequence[str]) -> str:
    near = get_close_matches(name, options, n=3, cutoff=0.5)
    return f"The nearest: {', '.join(near)}" if near else f"There are: {', '.join(options[:12]) or 'none'}"


class Declared:
    def __init__(self, schema: Schema, kinds: Sequence[Kind], groups: Sequence[Group]) -> None:
        self._schema, self._kinds = schema, kinds
        self._groups = {kind.table: group for kind, group in zip(kinds, groups, strict=True)}
        self.misfits: list[Misfit] = []

    def _misfit(self, path: Sequence[str], cause: str) -> None:
        self.misfits.append(Misfit(path=["kinds", *path], cause=cause))

    def _no_column(self, path: Sequence[str], kind: Kind, name: str) -> None:
        names = [info.name for key, info in kind.fields.items() if key[0] != "@"]
        self._misfit(path, f"{kind.table} has no column {name!r}. {_nearest(name, names)}")

    def _no_kind(self, path: Sequence[str], name: str) -> None:
        self._misfit(path, f"there is no kind {name!r}. {_nearest(name, [kind.table for kind in self._kinds])}")

    def set_types(self) -> None:
        """All but the references, which are looked for once the keys and the types are settled."""
        for name, entry in self._schema.kinds.items():
            if kind := kind_named(name, self._kinds):
                self._set_kind(name, kind, entry)
            elif entry.files:
                self._misfit([name, "files"], "no file with records fits these patterns")
            else:
                self._no_kind([name], name)

    def _set_kind(self, name: str, kind: Kind, entry: KindEntry) -> None:
        kind.nouns = list(dict.fromkeys([*kind.nouns[:1], *map(noun_of, entry.synonyms), *kind.nouns]))
        if entry.key:
            self._check_key(name, kind, entry.key)
        if entry.name and (info := _field(kind, entry.name)):
            kind.name_field, kind.names = info.key, list(info.values) or kind.names
        elif entry.name:
            self._no_column([name, "name"], kind, entry.name)
        for column, said in entry.columns.items():
            info = _field(kind, column)
            if (said.sql or said.ask) and info:
                self._misfit(
                    [name, "columns", column], f"the files have a column {info.name!r} already. Choose another name"
                )
            elif said.sql or said.ask:
                kind.measures.append(_measure(kind, column, said))
            elif info:
                info.about, info.synonyms = said.about or "", list(said.synonyms)
                if said.type:
                    self._set_type([name, "columns", column, "type"], kind, info, said.type)
            else:
                self._no_column([name, "columns", column], kind, column)

    def _check_key(self, name: str, kind: Kind, columns: Sequence[str]) -> None:
        group = self._groups[kind.table]
        if missing := [column for column in columns if not _field(kind, column)]:
            self._no_column([name, "key"], kind, missing[0])
        elif twice := sum(len(own) - len(set(own)) for own in group.identities.values()):
            self._misfit([name, "key"], f"it is not unique: {twice:,} of the rows repeat another's")
            kind.is_key_declared = False

    def _set_type(self, path: Sequence[str], kind: Kind, info: FieldInfo, name: str) -> None:
        seen = self._groups[kind.table].fields[info.key]
        unit = "" if name in TYPES else unit_called(name) or ""
        if unit and info.dimension not in ("", dimension_of(unit)):
            self._misfit(
                path, f"{info.name} is written in {info.unit or info.dimension}, which does not convert to {name}"
            )
            return
        info.is_declared, info.is_code, info.evidence = True, False, f"The schema says {name}."
        info.has_bare_numbers = True
        if unit or name in ("number", "percent"):
            info.is_fraction = name == "percent" and not info.unit and -1 <= seen.low <= seen.high <= 1
            unit = unit or ("%" if name == "percent" and not info.is_fraction else info.unit)
            info.range = info.range if info.dimension == dimension_of(unit) else None
            info.type, info.unit, info.dimension = "number", unit, dimension_of(unit)
        else:
            info.type = (
                "date" if name == "date" else "list" if name == "list" else "boolean" if name == "boolean" else "text"
            )
            info.unit, info.dimension, info.range = "", DATE if name == "date" else "", None
            tally = seen.members if name == "list" else seen.wholes
            info.values, info.complete = (tally.index(), tally.complete) if name != "date" else ({}, False)
        kind.doubts = [doubt for doubt in kind.doubts if not doubt.startswith(f"{info.name} holds")]

    def set_references(self, relations: Relations) -> None:
        for name, entry in self._schema.kinds.items():
            for column, said in entry.columns.items():
                kind = kind_named(name, self._kinds)
                if not kind or said.refers_to is None or not (info := _field(kind, column)):
                    continue
                path = [name, "columns", column, "refers_to"]
                info.refers_to, info.refers_by, info.evidence = None, "", ""
                info.is_key = info.key in kind.key
                kind.doubts = [doubt for doubt in kind.doubts if not doubt.startswith(f"{info.name} ")]
                if not said.refers_to:
                    continue
                if not (target := kind_named(said.refers_to, self._kinds)):
                    self._no_kind(path, said.refers_to)
                elif found := relations.reference(kind, info, target, is_declared=True):
                    doubts = list(kind.doubts)
                    relations.apply(kind, info, found)
                    kind.doubts, info.evidence = doubts, f"The schema says so. {info.evidence}"
                else:
                    self._misfit(path, f"none of its values is a key or a name of {target.table}")


def _measure(kind: Kind, name: str, entry: ColumnEntry) -> Measure:
    return Measure(
        name=name,
        sql=entry.sql or _reading(kind, entry),
        ask=entry.ask or "",
        type=entry.type or "",
        choices=list(entry.choices),
        unit=unit_called(entry.type or "") or "",
        about=entry.about or "",
        synonyms=list(entry.synonyms),
    )


def _reading(kind: Kind, entry: ColumnEntry) -> str:
    table, type_ = kind.table.replace('"', '""'), "text" if entry.type in (None, "list") else entry.type
    question, *choices = (text.replace("'", "''") for text in (entry.ask or "", *entry.choices))
    wanted = f"""['{"', '".join(choices)}']""" if choices else f"'{type_}'"
    call = f"""read("{table}", '{question}', {wanted})"""
    return f"regexp_split_to_array({call}, ' *[,;] *(and )?| and ')" if entry.type == "list" else call
