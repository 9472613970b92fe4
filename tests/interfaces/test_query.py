"""`tallyhop query`, and the files that it writes."""

import csv
import datetime
import json
from decimal import Decimal

import duckdb
import openpyxl
import pytest

FILES = {"bills.csv": "bill,[b]payee,due,total\n" + "".join(f"B-{n},=cmd{n},2024-01-15,-{n}.10\n" for n in range(1500))}


@pytest.fixture
def query(run, write):
    return lambda *words: run("query", *words, "--docs", write(FILES), "--no-vectors")


def test_it_prints_a_table_or_json(query):
    code, out, _ = query("SELECT * FROM bills LIMIT 2")
    assert (code, "[b]payee" in out, "B-1" in out, "bills.csv" in out) == (0, True, True, True)
    answer = json.loads(query("SELECT bill FROM bills", "--json", "--offset", 1499)[1])
    assert answer["table"] == {
        "columns": [{"name": "bill", "unit": None}],
        "rows": [["B-1499"]],
        "citations": [[1]],
        "total_rows": 1500,
    }


def test_a_refused_query_exits_2_with_the_reason(query):
    code, out, error = query("SELECT totl FROM bills")
    assert (code, out, "The nearest: total" in error) == (2, "", True)


def test_an_export_has_every_row_under_the_records_own_columns(query, tmp_path):
    header = ["bill", "[b]payee", "due", "total"]
    for suffix in ("csv", "xlsx", "parquet"):
        assert query("SELECT * FROM bills", "--out", f"out.{suffix}")[0] == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[0], rows[-1]) == (1501, header, ["B-1499", "'=cmd1499", "2024-01-15", "-1499.1"])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.max_row, [cell.value for cell in sheet[1]], sheet["B2"].data_type, sheet["D3"].value) == (
        1501,
        header,
        "s",
        -1.1,
    )
    table = duckdb.read_parquet(str(tmp_path / "out.parquet"))
    assert (table.columns, table.fetchall()[-1]) == (
        header,
        ("B-1499", "=cmd1499", datetime.date(2024, 1, 15), Decimal("-1499.1")),
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["docs/bills.csv"], "elsewhere"), (["out.txt"], ".parquet"), (["out.csv", "--json"], "--json")],
)
def test_an_export_that_could_do_harm_is_refused(query, tmp_path, words, cause):
    code, _, error = query("SELECT 1", "--out", *words)
    assert (code, cause in error, (tmp_path / "docs" / "bills.csv").read_text()) == (2, True, FILES["bills.csv"])
