"""The engine on SQL that people wrote: Spider's gold queries, beside bare DuckDB. See docs/benchmarks.md.

python benchmarks/sql.py
python benchmarks/sql.py cinema dorm_1 --misses
"""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from harness import make_parser, read_cases, store_of
from sqlglot import exp

from tallyhop import Answer, Collection, InputError, Table
from tallyhop.evaluation.cases import cases_in
from tallyhop.evaluation.grading import is_right
from tallyhop.evaluation.tables import truth_as_rows


def transpiled(sql: str, names: set[str]) -> str:
    """SQLite takes a double-quoted word that is no column for a text."""
    tree = sqlglot.parse_one(sql, read="sqlite")
    for column in list(tree.find_all(exp.Column)):
        if column.this.args.get("quoted") and not column.table and column.name.lower() not in names:
            column.replace(exp.Literal.string(column.name))
    return tree.sql("duckdb")


def bare_database(docs: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    for path in docs.glob("*.csv"):
        database.read_csv(str(path), header=True).create(f'"{path.stem}"')
    return database


def bare_answer(rows: list[tuple[Any, ...]]) -> Answer:
    cells = [[cell if isinstance(cell, int | float | None) else str(cell) for cell in row] for row in rows]
    return Answer(question="", status="answered", text="", table=Table(columns=[], rows=cells, total_rows=len(cells)))


def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic"])
    parser.add_argument("databases", nargs="*")
    args = parser.parse_args()
    seen, seconds = Counter[str](), 0.0
    for folder in sorted((args.shared / "data" / "people" / "spider").glob("*/")):
        if args.databases and folder.name not in args.databases:
            continue
        bare = bare_database(folder / "docs")
        names = {name.lower() for (name,) in bare.sql("SELECT column_name FROM duckdb_columns()").fetchall()}
        with Collection(store_of(args, folder.name), vectors=False) as collection:
            collection.ingest(folder / "docs")
            for case in read_cases(folder / "questions.jsonl")[: args.first]:
                sql, [truth] = transpiled(case["sql"], names), cases_in([case])
                seen["queries"] += 1
                try:
                    seen["bare right"] += is_right(truth, bare_answer(bare.sql(sql).fetchall()))
                except duckdb.Error:
                    continue
                seen["accepted"] += 1
                began = time.perf_counter()
                try:
                    answer = collection.query(sql)
                except InputError as error:
                    print(f"  {case['id']} refused: {error} | {sql}")
                    continue
                seconds += time.perf_counter() - began
                assert answer.table
                right = is_right(truth, answer)
                seen.update(right=right, cited=all(answer.table.citations), answered=answer.status == "answered")
                if args.misses and not right:
                    print(
                        f"  {case['id']} {answer.table.rows[:3]}, not "
                        f"{str(truth.rows or truth_as_rows(truth))[:120]} | {sql}"
                    )
    shares = "  ".join(
        f"{key} {seen[key] / seen['accepted']:.3f}" for key in ("right", "cited", "answered", "bare right")
    )
    print(f"{seen['accepted']} of {seen['queries']} accepted  {shares}  seconds {seconds / seen['accepted']:.3f}")


if __name__ == "__main__":
    main()
