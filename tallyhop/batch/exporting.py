"""A query's whole table as CSV, Excel or Parquet."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import sqlglot
from sqlglot import exp

from tallyhop.answering.deriving import joined_cell
from tallyhop.batch.files import check_output, replace_file
from tallyhop.batch.formats import inert
from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Answer
from tallyhop.core.errors import InputError
from tallyhop.query.frame import quoted
from tallyhop.query.output import Output

_LISTS = ("VARCHAR[]", "BIGINT[]", "DOUBLE[]", "DATE[]", "BOOLEAN[]")
_KEPT = ("BOOLEAN", "DATE", "TIMESTAMP", "DOUBLE", "BIGINT", "INTEGER", *_LISTS)


def _csv(names: Sequence[str], output: Output) -> bytes:
    """The byte order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    rows = ([joined_cell(cell) for cell in row] for row in output.rows)
    writer = csv.writer(text)
    writer.writerow(map(inert, names))
    is_decimal = [type_.startswith("DECIMAL") for type_ in output.types]
    writer.writerows(
        [c if is_number else inert(c) for c, is_number in zip(row, is_decimal, strict=True)] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def _excel(names: Sequence[str], output: Output) -> bytes:
    from tallyhop.batch.workbook import Workbook

    book = Workbook("Query")
    book.table("Table", names, [[joined_cell(cell) for cell in row] for row in output.rows])
    return book.content()


def _parquet(names: Sequence[str], output: Output) -> bytes:
    """Written by a DuckDB of its own, since the one that ran the query can reach no file."""
    import duckdb

    types = [_parquet_type(each) for each in output.types]
    cells = (
        f"""unnest(from_json(?, '["{type_}"]')) AS {quoted(name)}""" for name, type_ in zip(names, types, strict=True)
    )
    columns = [json.dumps([row[place] for row in output.rows]) for place in range(len(names))]
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        path = Path(folder, "table.parquet")
        database.sql(f"SELECT {', '.join(cells)}", params=columns).write_parquet(str(path))
        return path.read_bytes()


def _parquet_type(type_: str) -> str:
    if type_ in _KEPT or (type_.startswith("DECIMAL") and type_.endswith(")")):
        return type_
    return "DECIMAL(38, 0)" if type_.endswith("INT") else "DOUBLE" if type_ in ("FLOAT", "INTERVAL") else "VARCHAR"


_WRITERS: dict[str, Callable[[Sequence[str], Output], bytes]] = {".csv": _csv, ".xlsx": _excel, ".parquet": _parquet}


def check_export(out: Path, force: bool, docs: Path | None) -> None:
    if docs and out.resolve().is_relative_to(docs.resolve()):  # a table has no place for the mark that a report has
        raise InputError(f"{out} is inside {docs}, so its rows would be counted as records. Write it elsewhere.")
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"A table cannot be written as {out.name}. End the name with .csv, .xlsx or .parquet.")
    check_output(out, force)


def content_of(answer: Answer, output: Output, suffix: str) -> bytes:
    assert answer.table
    return _WRITERS[suffix]([column.name for column in answer.table.columns], output)


def export(resources: Resources, sql: str, out: Path) -> Answer:
    """Write every row. The answer has the status, the warnings and the number of rows."""
    answer, output = resources.loop.run_tidily(asking.query_with_rows(resources, sql))
    replace_file(out, content_of(answer, output, out.suffix.lower()))
    return answer


def members_of(sql: str) -> str:
    """For a plain count, the query of the counted records with their own columns. Any other stays as it is."""
    try:
        tree = sqlglot.parse_one(sql, "duckdb")
    except sqlglot.errors.SqlglotError:
        return sql
    shown = [each.unalias() for each in tree.expressions] if isinstance(tree, exp.Select) else []
    if shown != [exp.Count(this=exp.Star(), big_int=True)] or tree.args.get("group") or not tree.args.get("from_"):
        return sql
    tree.set("expressions", [exp.Star()])
    if isinstance(source := tree.args["from_"].this, exp.Table) and not tree.find(exp.CTE):
        own = exp.to_identifier(source.alias_or_name, quoted=True)
        tree.set("expressions", [exp.column("_name", own), exp.Column(this=exp.Star(), table=own.copy())])
    return tree.sql("duckdb")
