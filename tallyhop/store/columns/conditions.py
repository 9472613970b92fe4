"""Filters as conditions on a large table's rows.

`filters.matches` decides, on a column's different values. Where those are many, SQL first settles the plain ones.
"""

import re
from collections import Counter
from datetime import date

from tallyhop.core import filters as f
from tallyhop.core.data import Record
from tallyhop.core.text import phrase_key
from tallyhop.core.units import DATE
from tallyhop.core.values import BLANKS
from tallyhop.store.columns.duck import ISO_TIME, PLAIN_NUMBER, among, is_foreign, literal, squeezed
from tallyhop.store.columns.part import Part
from tallyhop.store.columns.table import FEW_VALUES, Table

Leaf = f.Equals | f.Contains | f.Compare | f.Exists
_NEAR = 1e-6  # as a share of a limit; so close, rounding may decide


def passing(part: Part, where: f.Filter, of_passages: bool = False) -> Part | None:
    """None if no row can pass."""
    condition = _condition(part, where, part.table.entries(of_passages))
    return None if condition == "false" else part.narrowed(condition)


def _condition(part: Part, where: f.Filter, common: list[f.Entry]) -> str:
    match where:
        case f.And(parts) | f.Or(parts):
            deciding, word = ("true", " OR ") if isinstance(where, f.Or) else ("false", " AND ")
            tests = []
            for each in sorted(parts, key=lambda each: not _is_of_the_file(each)):  # these cost nothing
                if (test := _condition(part, each, common)) == deciding:
                    return deciding
                tests += [] if test in ("true", "false") else [test]
            return f"({word.join(tests)})" if tests else _negated(deciding)
        case f.Not(inner):
            return _negated(_condition(part, inner, common))
    if f.matches(where, common):
        return "true"
    if where.key in (f.ID, f.NAME):
        return _on_record(part, where)
    tests = [test for place in part.table.places_of(where.key) if (test := _on_column(part, place, where)) != "false"]
    return f"({' OR '.join(tests)})" if tests else "false"


def _is_of_the_file(where: f.Filter) -> bool:
    where = where.of if isinstance(where, f.Not) else where
    return isinstance(where, Leaf) and where.key in (f.GROUP, f.FILE, f.IN_COLUMNS)


def _negated(test: str) -> str:
    return {"true": "false", "false": "true"}.get(test, f"(NOT {test})")


def entries_of(table: Table, place: int, text: str) -> list[f.Entry]:
    return f.record_entries(Record("", "", "", "", 0, 0, fields=tuple(table.fields(place, text))))[3:]


def _on_column(part: Part, place: int, leaf: Leaf) -> str:
    table, column = part.table, f"c{place}"
    certain, unsettled = ("false", "true") if table.distinct[place] <= FEW_VALUES else _settled(table, place, leaf)
    values = part.narrowed(f"{column} IS NOT NULL AND ({unsettled})").rows(f"DISTINCT {column}")
    test = among(column, (text for (text,) in values if f.matches(leaf, entries_of(table, place, text))))
    return test if certain == "false" else f"(coalesce({certain}, false) OR {test})"


def _settled(table: Table, place: int, leaf: Leaf) -> tuple[str, str]:
    """A test for the values that certainly pass, and one for those that only Python can tell."""
    column, key = f"c{place}", table.keys[place]
    if isinstance(leaf, f.Exists) and leaf.key == key:
        may_be_blank = f"strlen({column}) < 12 AND ({among(squeezed(column), map(_squeezed, BLANKS))})"
        return f"{column} IS NOT NULL AND NOT ({may_be_blank})", may_be_blank
    if isinstance(leaf, f.Equals) and leaf.key == key:
        return "false", f"{is_foreign(column)} OR {among(squeezed(column), map(_squeezed, leaf.texts))}"
    if isinstance(leaf, f.Equals | f.Contains):
        texts = leaf.texts if isinstance(leaf, f.Equals) else (leaf.text,)
        holds = " OR ".join(f"contains({squeezed(column)}, {literal(_squeezed(text))})" for text in texts)
        may_list = f"regexp_matches({column}, '[,;|<\\n]')" if leaf.key == f.parts_key(key) else "true"
        return "false", f"{is_foreign(column)} OR ({may_list} AND ({holds or 'false'}))"
    if not (numbered := _number(table, place, leaf.key)):
        return "false", "true"
    is_plain, number = numbered
    if isinstance(leaf, f.Exists):
        return f"{is_plain} AND {number} IS NOT NULL", f"NOT {is_plain} OR {number} IS NULL"
    is_far = f"coalesce({is_plain} AND abs({number} - {leaf.number!r}) > {abs(leaf.number) * _NEAR!r}, false)"
    if leaf.key.endswith(DATE):  # days are whole
        is_far = f"({is_plain} AND {number} IS NOT NULL)"
    return f"{is_far} AND {number} {leaf.op if leaf.op in f.COMPARE else '='} {leaf.number!r}", f"NOT {is_far}"


def _number(table: Table, place: int, key: str) -> tuple[str, str] | None:
    """Which of a column's values are plain under a key of numbers, and SQL for their numbers."""
    column = f"c{place}"
    if key == f.number_key(table.keys[place], DATE):
        days = f"(try_cast({column}[:10] AS DATE) - DATE '2000-01-01' + {date(2000, 1, 1).toordinal()})"
        return f"regexp_full_match({column}, '{ISO_TIME}')", days
    zero, one = (dict(entries_of(table, place, text)).get(key) for text in ("0", "1"))
    if isinstance(zero, float) and isinstance(one, float) and is_plainly_written(table, place):
        number = f"(try_cast({column} AS DOUBLE) * {one - zero!r} + {zero!r})"
        return f"regexp_full_match({column}, '{PLAIN_NUMBER}')", number
    return None


def is_plainly_written(table: Table, place: int) -> bool:
    """Whether a column's numerals mean what they say: no point marks thousands, and none is a date or a version."""
    unit = table.fields(place, "1")[0]
    return (
        all(
            (field := table.fields(place, text)[0]).dimension == unit.dimension
            and (bool(unit.dimension) or field.number == float(text) * (unit.number or 0))
            for text in ("1.125", "45000", "3.10")
        )
        and not table.form.styles[table.labels[place]].decimal_comma
    )


def _squeezed(text: str) -> str:
    return re.sub("[^a-z0-9]+", "", text.lower())


def _on_record(part: Part, leaf: Leaf) -> str:
    table, form = part.table, part.table.form
    if isinstance(leaf, f.Equals) and leaf.key == f.ID:
        ids = [text for text in leaf.texts if text.startswith(f"{form.source_id}#{form.place}")]
        keys = [text[1:] for text in leaf.texts if re.match(rf"={re.escape(form.key_prefix)}=|=[0-9a-f]{{16}}", text)]
        tests = [among(sql, own) for sql, own in ((table.id_sql, ids), (table.record_key_sql, keys)) if own]
        return f"({' OR '.join(tests)})" if tests else "false"
    near = part.narrowed(_may_be_named(table, leaf.texts) if isinstance(leaf, f.Equals) else "true")
    rows = near.rows(table.selected)
    return among("n", (row[0] for row in rows if f.matches(leaf, f.record_entries(table.record(row)))))


def _may_be_named(table: Table, names: tuple[str, ...]) -> str:
    """A row goes by its name, its key, its number, or a part of its name before or after a mark."""
    parts = [phrase_key(name).split() for name in names]
    ends = {"".join(words[at:]) for words in parts for at in range(len(words))}
    starts = {"".join(words[:at]) for words in parts for at in range(1, len(words))}
    numbers = [int(words[-1]) for words in parts if words[-2:-1] == ["row"] and words[-1].isdecimal()]
    tests = [among("n", (number for number in numbers if number <= table.count))]
    for labels, sql in ((table.form.key, table.key_sql), (table.form.names, table.own_name_sql)):
        if labels:
            plain = squeezed(f"strip_accents({sql})")
            pieces = f"string_split_regex({sql}, ': | [-–—] |[()]')"
            in_pieces = f"list_transform({pieces}, lambda piece: {squeezed('strip_accents(piece)')})"
            wanted = f"[{', '.join(literal(_squeezed(each)) for each in ends | starts)}]::VARCHAR[]"
            tests.append(among(plain, map(_squeezed, ends | starts)))
            tests.append(
                f"CASE WHEN regexp_matches({sql}, '[:(]| [-–—] ') THEN list_has_any({in_pieces}, {wanted}) END"
            )
    return " OR ".join(tests)


def tally(part: Part, key: str) -> Counter[str]:
    """The number of rows for each text under a key."""
    table, found = part.table, Counter[str]()
    found.update({str(value): part.count for own, value in table.entries(of_passages=False) if own == key})
    for place in table.places_of(key):
        for text, count in part.narrowed(f"c{place} IS NOT NULL").rows(f"c{place}, count(*)", "GROUP BY 1"):
            found.update({str(value): count for own, value in entries_of(table, place, text) if own == key})
    if key in (f.ID, f.NAME):
        records = (record for page in part.records() for record in page)
        found.update(str(value) for record in records for own, value in f.record_entries(record) if own == key)
    return +found
