"""Specs with queries and parameters."""

import zipfile
from pathlib import Path

import openpyxl
import pytest
from selectolax.lexbor import LexborHTMLParser

from tallyhop import Collection, InputError, write_report
from tests.support import EXAMPLES, ORDERS


@pytest.fixture
def shop(encoders):
    with Collection("store", vectors=False) as shop:
        shop.ingest(EXAMPLES / "shop")
        yield shop


def test_the_quarterly_review_has_its_headings_a_line_a_pivot_and_one_source_for_each_figure(shop):
    write_report(shop, EXAMPLES / "shop-review.yaml", ["r.md", "r.html", "r.docx", "r.xlsx"])
    text = Path("r.md").read_text("utf-8")
    assert "| Orders | 36 [1] |\n| Revenue | 9,830 GBP [2] |" in text
    assert "| Month | Revenue (GBP) |  |\n| --- | ---: | --- |\n| 2025-01 | 624.00 GBP |" in text
    assert "| Pieces by product | North | South | West |" in text
    assert "1. orders.csv: count orders where order date = 2025-04-01..2025-06-30; 36 rows" in text
    assert len(LexborHTMLParser(Path("r.html").read_text("utf-8")).css("polyline")) == 1
    for name, chart in (("r.docx", "word/charts/chart1.xml"), ("r.xlsx", "xl/charts/chart1.xml")):
        assert b"lineChart" in zipfile.ZipFile(name).read(chart)
    assert [cell.value for cell in openpyxl.load_workbook("r.xlsx")["Rows"]["A"]].count(1) == 36


def test_a_saved_spec_gives_another_quarter_with_no_planner(shop, monkeypatch):
    Path("spec.yaml").write_text(
        "parameters: {quarter: Q2 2025}\nquestions: ['How many orders were there in {quarter}?']"
    )
    write_report(shop, "spec.yaml", "r.md", save_spec="fixed.yaml")
    monkeypatch.delattr(Collection, "aask")
    assert write_report(shop, "fixed.yaml", "r.md", parameters={"quarter": "Q1 2025"}).failed == 0
    assert "| How many orders were there in Q1 2025? | 24 [1] |" in Path("r.md").read_text("utf-8")


SPEC = (
    "parameters: {region: north}\nfigures:\n- label: Total\n  sql: SELECT count(*) FROM orders WHERE region = $region\n"
)


def test_a_parameter_is_a_value_whatever_it_holds(run, write):
    Path("spec.yaml").write_text(SPEC)
    for value, count in (("south", 2), ("x' OR '1' = '1", 0)):
        run("report", "spec.yaml", "--docs", write(ORDERS), "--no-vectors", "--out", "r.md", "--set", f"region={value}")
        assert f"| Total | {count} " in Path("r.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("spec", "given", "cause"),
    [(SPEC, {"area": 1}, "no parameter 'area'"), (SPEC.replace("$region", "$area"), {}, r"Line 4 .*\$area stands for")],
)
def test_an_unknown_parameter_is_named(collect, spec, given, cause):
    Path("spec.yaml").write_text(spec)
    with pytest.raises(InputError, match=cause):
        write_report(collect(ORDERS), "spec.yaml", "r.md", parameters=given)


def test_a_column_whose_name_only_ends_in_id_holds_amounts(shop):
    Path("spec.yaml").write_text(
        "questions:\n- label: T\n  sql: SELECT 'a' AS x, 1234 AS paid, 1234 AS order_id FROM orders LIMIT 2"
    )
    write_report(shop, "spec.yaml", "r.md")
    assert "| a | 1,234 | 1234 |" in Path("r.md").read_text("utf-8")


def test_a_saved_spec_keeps_the_braces_of_a_parameter(shop):
    Path("spec.yaml").write_text(
        "title: 'On {tag}'\nparameters: {tag: '{{x}}'}\nquestions: ['How many orders are there?']"
    )
    write_report(shop, "spec.yaml", "first.md", save_spec="fixed.yaml")
    write_report(shop, "fixed.yaml", "r.md")
    assert "On {x}" in Path("r.md").read_text("utf-8").replace("\\", "")
