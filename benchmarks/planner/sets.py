"""The collections that the planner is fitted on, each with its questions and their truths.

Those in calibration/questions are fictional, model-written and model-labelled. The others are public: see SOURCE.md
in each folder of data/people/fit.
"""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import yaml
from harness import read_cases

from tallyhop import Collection

_WRITTEN = Path(__file__).parents[1] / "calibration" / "questions"
_CALL = r"\((?:\w+), *'(?:[^']|'')*'\)"


@dataclass(frozen=True)
class Set:
    source: str
    """wtq, spider or written."""
    path: Path

    def store(self, stores: Path) -> Path:
        return stores / f"fit-{self.source}-{self.path.stem}"

    def ingest(self, stores: Path) -> None:
        store, docs = self.store(stores), self.path / "docs"
        if self.source == "written":
            docs = stores / "written" / self.path.stem / "docs"
            for name, kind in json.loads(self.path.read_text("utf-8"))["kinds"].items():
                _write(docs, name, kind)
        with Collection(store, vectors=False) as collection:
            collection.ingest(docs)

    def cases(self) -> list[dict[str, Any]]:
        """A case that no query over fields answers has a `route`: search, read or none."""
        if self.source != "written":
            return read_cases(self.path / "questions.jsonl")
        data = json.loads(self.path.read_text("utf-8"))
        with duckdb.connect() as database:
            for name, kind in data["kinds"].items():
                _load(database, name, kind)
            return [{"id": f"{self.path.stem}-{n}"} | _case(database, each) for n, each in enumerate(data["questions"])]


def every_set(shared: Path) -> list[Set]:
    people = shared / "data" / "people" / "fit"
    found = [Set(source, path) for source in ("spider", "wtq") for path in sorted((people / source).glob("*/"))]
    return [*(Set("written", path) for path in sorted(_WRITTEN.glob("*.json"))), *found]


def _stem(row: list[Any]) -> str:
    return re.sub(r"\W+", "-", str(row[0]).lower()).strip("-")


def _write(docs: Path, name: str, kind: dict[str, Any]) -> None:
    folder = docs / name if kind["is_prose"] else docs
    folder.mkdir(parents=True, exist_ok=True)
    if not kind["is_prose"]:
        with (docs / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([kind["columns"], *kind["rows"]])
        return
    for row in kind["rows"]:
        cells = {column: cell for column, cell in zip(kind["columns"], row, strict=True) if cell not in (None, [])}
        title, text = cells.pop("_name"), cells.pop("_text")
        head = yaml.safe_dump(cells, sort_keys=False, allow_unicode=True)
        (folder / f"{_stem(row)}.md").write_text(f"---\n{head}---\n\n# {title}\n\n{text}\n", "utf-8")


def _load(database: duckdb.DuckDBPyConnection, name: str, kind: dict[str, Any]) -> None:
    """With the rows in the order of their files, and amounts without their units."""
    rows = sorted(kind["rows"], key=lambda row: f"{_stem(row)}.md") if kind["is_prose"] else kind["rows"]
    columns = []
    for column, cells in zip(kind["columns"], zip(*rows, strict=True), strict=True):
        given = [str(cell) for cell in cells if cell is not None]
        values, cast = list(cells), ""
        if all(re.fullmatch(r"-?[\d.]+ ?[^\d\s]+", cell) and (" " in cell or cell[-1] == "%") for cell in given):
            values = [cell and float(re.split("[ %]", cell)[0]) for cell in cells]
        elif all(re.fullmatch(r"\d{4}-\d\d-\d\d", cell) for cell in given):
            cast = "::DATE"
        columns.append((f'unnest(?){cast} AS "{column}"', values))
    shown = ", ".join(sql for sql, _ in columns)
    database.execute(
        f'CREATE TABLE "{name}" AS SELECT {shown}, unnest(range({len(rows)})) AS _n', [v for _, v in columns]
    )


def _case(database: duckdb.DuckDBPyConnection, given: dict[str, str]) -> dict[str, Any]:
    """A test of the prose passes the records that the planner's own stand-in passes."""
    case: dict[str, Any] = {"question": given["q"], "sql": given["sql"]}
    sql = re.sub(rf"\bholds{_CALL}", "(t._n % 3 = 0)", given["sql"])
    sql = re.sub(r"\bmentions\(t, *'(?:[^']|'')*'\)", "(t._n % 3 = 1)", sql)
    sql = re.sub(r"\bmentions\((\S+), *('(?:[^']|'')*')\)", r"contains(lower(\1), lower(\2))", sql)
    if sql in ("search", "none") or "read(" in sql:
        return case | {"route": "read" if "read(" in sql else sql}
    try:
        rows = database.sql(sql).fetchall()
    except duckdb.Error:
        return case | {"route": "read"}
    return case | {"rows": [[_plain(cell) for cell in row] for row in rows]}


def _plain(cell: object) -> object:
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    return cell if isinstance(cell, int | float | None) else str(cell)
