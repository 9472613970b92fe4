"""Filters as SQL. Values travel as parameters, never in the statement."""

import json

from tallyhop.core import filters as f

_ROWS = "(SELECT value FROM json_each(?))"


def to_sql(where: f.Filter, params: list[object], of_passages: bool = False) -> str:
    """A condition on `records r`, or on `passages p`. Its values are appended to `params`."""
    match where:
        case f.And(parts):
            return _joined([to_sql(part, params, of_passages) for part in parts] or ["1"], "AND")
        case f.Or(parts):
            return _joined([to_sql(part, params, of_passages) for part in parts] or ["0"], "OR")
        case f.Not(part):
            return f"NOT ({to_sql(part, params, of_passages)})"
    params.append(where.key)
    match where:
        case f.Equals(_, texts):
            test = f"value IN {_ROWS}"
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
        return f"p.n IN (SELECT passage FROM positions WHERE key = ? AND {test})"
    return f"{'p.record' if of_passages else 'r.n'} IN (SELECT record FROM entries WHERE key = ? AND {test})"


def _joined(parts: list[str], word: str) -> str:
    return "(" + f" {word} ".join(parts) + ")"


def match_query(terms: "list[str] | tuple[str, ...]", word: str) -> str:
    """An FTS5 query in which every term is quoted, so that none is read as syntax."""
    return f" {word} ".join('"' + term.replace('"', '""') + '"' for term in terms)
