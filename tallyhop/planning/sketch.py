"""The tables as a small model knows them best: a CREATE TABLE and a few rows of each. It is slow, so this is short."""

from collections.abc import Iterator
from datetime import date

from tallyhop.catalog.tables import NAME
from tallyhop.core.quantities import plain_number
from tallyhop.core.text import clip
from tallyhop.planning.ranked.sample import Attribute, Sheet
from tallyhop.planning.ranked.scoring import Ranking
from tallyhop.query.tree import sql_name, sql_text

_TYPES = {"text": "TEXT", "number": "DOUBLE", "date": "DATE", "list": "TEXT[]"}
_MOST_TABLES, _MOST_COLUMNS, _MOST_VALUES = 4, 20, 4
_ROWS_OF_ONE_TABLE = 3
_LIKELY = 0.02  # the chance of a reading from which its tables are shown
_LONGEST_CELL = 32


def sketch(ranking: Ranking) -> str:
    sheets = list(dict.fromkeys(_sheets(ranking)))[:_MOST_TABLES]
    tables = [_table(ranking, sheet, sheets) for sheet in sheets]
    found = (x for x in ranking.proposal.linked.values if x.attribute.sheet in sheets and x.fit != "alike")
    best = sorted(found, key=lambda each: (each.fit != "whole", -len(each.at)))
    values = dict.fromkeys(f"{_qualified(x.attribute, sheets)} = {_literal(x.attribute, x.values[0])}" for x in best)
    hint = [f"-- The question may name: {', '.join(list(values)[:_MOST_VALUES])}"] if values else []
    return "\n".join([*tables, *hint])


def _sheets(ranking: Ranking) -> Iterator[Sheet]:
    """Those of the likely readings, then those that the question names, then those that refer to two of these."""
    likely = (x.candidate for x in ranking.readings if x.chance >= _LIKELY or x is ranking.readings[0])
    found = [sheet for each in likely for sheet in (each.selection.view.sheet, *(join.sheet for join in each.joins))]
    named = [sheet for sheet, own in ranking.proposal.linked.tables.items() if any(x.strength >= 0.5 for x in own)]
    yield from (found[0], *named, *found)
    for sheet in dict.fromkeys(each.sheet for each in ranking.proposal.linked.columns):
        if len({x.refers_to.sheet for x in sheet.attributes if x.refers_to} & {*found, *named}) > 1:
            yield sheet


def _table(ranking: Ranking, sheet: Sheet, sheets: list[Sheet]) -> str:
    named = ranking.proposal.linked.columns
    own = [each for each in sheet.attributes if sheet.has_prose or each.name != NAME]
    kept = sorted(own, key=lambda each: not (named.get(each) or each.refers_to))[:_MOST_COLUMNS]
    shown = [each for each in own if each in kept]
    lines = [f"CREATE TABLE {_name(sheet.table.name)} ({', '.join(_column(each, sheets) for each in shown)});"]
    for n in range(min(sheet.size, _ROWS_OF_ONE_TABLE if len(sheets) == 1 else 1)):
        cells = ("..." if each.column.measure else _literal(each, each.values[n]) for each in shown)
        lines.append(f"-- row: {', '.join(cells)}")
    return "\n".join(lines)


def _column(attribute: Attribute, sheets: list[Sheet]) -> str:
    target = attribute.refers_to
    said = f"{_name(attribute.name)} {_TYPES[attribute.sort]}"
    if target and target.sheet in sheets:
        return f"{said} REFERENCES {_name(target.sheet.table.name)}({_name(target.name)})"
    return said


def _name(name: str) -> str:
    return sql_name(" ".join(name.split()))


def _qualified(attribute: Attribute, sheets: list[Sheet]) -> str:
    own = attribute.sheet.title if attribute.name == NAME else attribute
    return _name(own.name) if len(sheets) == 1 else f"{_name(own.sheet.table.name)}.{_name(own.name)}"


def _literal(attribute: Attribute, value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, tuple):
        return f"[{', '.join(_literal(attribute, each) for each in value[:2])}]"
    if isinstance(value, int | float):
        is_date = attribute.sort == "date"
        return sql_text(date.fromordinal(int(value)).isoformat()) if is_date else str(plain_number(value))
    return sql_text(clip(" ".join(str(value).split()), _LONGEST_CELL))
