"""Check: text becomes a tree, if it is one SELECT that only computes.

SELECT count(*) FROM orders          passes
SELECT * FROM read_csv('/etc/hosts') is refused
"""

import re
from difflib import get_close_matches

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError

from tallyhop.core.errors import InputError
from tallyhop.core.text import clip, storable
from tallyhop.query.functions import ALLOWED
from tallyhop.query.tree import DIALECT

_REFUSED: dict[type[exp.Expr], str] = {
    exp.Into: "INTO would write a table",
    exp.Lock: "there are no locks to take",
    exp.Pivot: "PIVOT and UNPIVOT cannot be cited; group the rows, with FILTER for each column",
    exp.TableSample: "a sample would give another result each time",
    exp.Placeholder: "it has a parameter; write the value into the query",
    exp.Parameter: "it has a parameter; write the value into the query",
    exp.Columns: "COLUMNS(...) is not supported; name the columns",
    exp.PositionalColumn: "a column has to be named, not numbered",
    exp.DML: "it would change data",
    exp.DDL: "it would change data",
    exp.Describe: "DESCRIBE is no SELECT; `tallyhop catalog` lists the columns",
    exp.Summarize: "SUMMARIZE is no SELECT; `tallyhop catalog` describes the columns",
    exp.Show: "SHOW is no SELECT; `tallyhop catalog` lists the tables",
    exp.Command: "it holds a command",
}
_OPERATORS = (exp.Binary, exp.Case, exp.If, exp.Cast, exp.Exists, exp.Array, exp.Struct)
_SERIES = (exp.GenerateSeries, exp.Unnest)


def check(sql: str) -> exp.Query:
    if not isinstance(sql, str) or not sql.strip():
        raise InputError("The query is empty. Give one SELECT.")
    statements = _parsed(storable(sql))
    if len(statements) != 1:
        raise InputError(f"The query has {len(statements)} statements. Give one SELECT.")
    tree = statements[0]
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this
    if not isinstance(tree, exp.Query):
        raise InputError(f"Only a SELECT can be run, and {clip(sql.strip(), 40)!r} is none.")
    for node in tree.walk():
        node.comments = None
        if reason := _problem(node):
            raise InputError(f"The query cannot be run: {reason}.")
    return exp.select("*").from_(tree) if isinstance(tree, exp.Subquery) else tree


def _parsed(sql: str) -> list[exp.Expr]:
    try:
        found = sqlglot.parse(sql, read=DIALECT, error_level=ErrorLevel.IMMEDIATE)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        where = f" at line {first['line']}, near {first['highlight']!r}" if first.get("line") else ""
        reason = re.sub(r" (?:but got <Token|for <class).*", "", first.get("description") or str(error))
        raise InputError(f"The query is not valid SQL{where}: {clip(reason, 200)}.") from None
    except SqlglotError as error:
        raise InputError(f"The query is not valid SQL: {clip(str(error), 200)}. Is a quotation mark open?") from None
    return [each for each in found if each is not None and not isinstance(each, exp.Semicolon)]


def _problem(node: exp.Expr) -> str:
    for sort, reason in _REFUSED.items():
        if isinstance(node, sort):
            return reason
    if isinstance(node, exp.SetOperation) and node.args.get("by_name"):
        return "BY NAME is not supported; put the columns in one order"
    if isinstance(node, exp.CTE) and not isinstance(node.this, exp.Query | exp.Values):
        return "WITH may only name a SELECT"
    if isinstance(node, exp.Table):
        if node.db or node.catalog:
            return f"{clip(node.sql(DIALECT), 60)} is not one of the collection's tables"
        if not isinstance(node.this, (exp.Identifier, *_SERIES)):
            return f"FROM takes the collection's tables, not {clip(node.this.sql(DIALECT), 60)}"
    if isinstance(node, exp.Func) and not isinstance(node, _OPERATORS):
        called = re.match(r"\w*", node.name if isinstance(node, exp.Anonymous) else node.sql(DIALECT))
        name = node.name.lower() if isinstance(node, exp.Anonymous) else called[0].lower() if called else ""
        if name not in ALLOWED and (isinstance(node, exp.Anonymous) or name):
            near = get_close_matches(name, ALLOWED, n=3, cutoff=0.7)
            return f"{name} is not among the functions that a query may call" + (
                f". The nearest: {', '.join(near)}" if near else ""
            )
    return ""
