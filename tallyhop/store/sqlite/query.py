"""Filters as SQL. Values travel as parameters, never in the statement."""

import json
import sqlite3

from tallyhop.core import filters as f

_ROWS = "(SELECT value FROM json_each(?))"
FEW = 200  # rows; testing so many one by one costs about a millisecond


def to_sql(db: sqlite3.Connection, where: f.Filter, params: list[object], of_passages: bool = False) -> str:
    """A condition on `records r`, or on `passages p`. Its values are appended to `params`.

    SQLite lists all that passes each test before it joins them. So where one test leaves few rows, as a name does,
    the others are tried on just those, and a lookup does not grow with the collection.
    """
    if isinstance(where, f.And) and len(where.of) > 1:
        for n, part in enumerate(where.of):
            if _leaves_few(db, part, of_passages):
                rest = f.And(where.of[:n] + where.of[n + 1 :])
                first = _condition(part, params, of_passages, row_by_row=False)
                return _joined([first, _condition(rest, params, of_passages, row_by_row=True)], "AND")
    return _condition(where, params, of_passages, row_by_row=False)


def _leaves_few(db: sqlite3.Connection, where: f.Filter, of_passages: bool) -> bool:
    if isinstance(where, f.Or):
        return all(_leaves_few(db, part, of_passages) for part in where.of)
    if not isinstance(where, f.Equals):
        return False
    table = "positions" if of_passages and f.is_positional(where.key) else "entries"
    sql = f"SELECT 1 FROM {table} WHERE key = ? AND value IN {_ROWS} LIMIT 1 OFFSET ?"
    return not db.execute(sql, [where.key, json.dumps(where.texts), FEW]).fetchall()


def _condition(where: f.Filter, params: list[object], of_passages: bool, row_by_row: bool) -> str:
    match where:
        case f.And(parts):
            return _joined([_condition(part, params, of_passages, row_by_row) for part in parts] or ["1"], "AND")
        case f.Or(parts):
            return _joined([_condition(part, params, of_passages, row_by_row) for part in parts] or ["0"], "OR")
        case f.Not(part):
            return f"NOT ({_condition(part, params, of_passages, row_by_row)})"
    params.append(where.key)
    match where:
        case f.Equals(_, texts):
            test = f"{'+' * row_by_row}value IN {_ROWS}"  # the plus keeps a long list from being walked for each row
            params.append(json.dumps(texts))
        case f.Contains(_, text):
            test = "typeof(value) = 'text' AND instr(value, ?)"
            params.append(text)
        case f.Compare(_, op, number):
            test = f"value {op if op in f.COMPARE else '='} ? AND value < ''"  # numbers sort before all text
            params.append(number)
        case f.Exists():
            test = "1"
    if of_passages and f.is_positional(where.key):
        row, table, column = "p.n", "positions", "passage"
    else:
        row, table, column = "p.record" if of_passages else "r.n", "entries", "record"
    if row_by_row:
        index = f"{table} INDEXED BY {table}_by_{column}"
        return f"EXISTS (SELECT 1 FROM {index} WHERE {column} = {row} AND key = ? AND {test})"
    return f"{row} IN (SELECT {column} FROM {table} WHERE key = ? AND {test})"


def _joined(parts: list[str], word: str) -> str:
    return "(" + f" {word} ".join(parts) + ")"


def match_query(terms: "list[str] | tuple[str, ...]", word: str) -> str:
    """An FTS5 query in which every term is quoted, so that none is read as syntax."""
    return f" {word} ".join('"' + term.replace('"', '""') + '"' for term in terms)
