import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from fpdf import FPDF
from selectolax.lexbor import LexborHTMLParser

from tallyhop import InputError, TallyhopError
from tallyhop.batch.allowance import Limits
from tallyhop.collection import asking
from tallyhop.reports.run import write_report
from tests.support import EXAMPLES

PUMPS = {
    f"pumps/{n}.md": f"# {name}\n\nSite: {site}\n{price}Maker: Norvik\n"
    for n, (name, site, price) in enumerate(
        [("Alder", "North", "Price: 300 EUR\n"), ("Birch", "North", "Price: 1200 EUR\n"), ("Cedar", "../South", "")]
    )
}


@pytest.fixture
def report(collect):
    def report(spec, out="r.md", files=PUMPS, **options):
        Path("spec.yaml").write_text(spec)
        return write_report(collect(files, vectors=False), "spec.yaml", out, **options)

    return report


@pytest.mark.slow
def test_the_fleet_report_builds_in_all_four_formats_with_the_same_sources(fleet):
    write_report(fleet, EXAMPLES / "fleet-report.yaml", ["f.md", "f.html", "f.docx", "f.xlsx"])
    page = LexborHTMLParser(Path("f.html").read_text("utf-8"))
    titles = [node.text() for node in page.css("h2")]
    assert (titles[0], *titles[-3:]) == ("Key figures", "What could not be established", "Sources", "About this report")
    assert [node.text() for node in page.css(".figures b")][::3] == ["20", "65,450 GBP"]
    assert (len(page.css("svg")), page.css("script, link, img")) == (2, [])
    assert {link.attributes["href"] for link in page.css("a")} <= {f"#{item.id}" for item in page.css("li")}
    assert fleet.fingerprint() in page.text()
    count = len(page.css("li"))

    markdown = Path("f.md").read_text("utf-8")
    assert len(re.findall(r"^\d+\. ", markdown, re.MULTILINE)) == count
    word = docx.Document("f.docx")
    assert sum(paragraph.style.name == "Source" for paragraph in word.paragraphs) == count
    [schedule] = [table for table in word.tables if len(table.rows) == 21]
    cells = [cell.text for row in schedule.rows[1:] for cell in row.cells[1:]]
    assert all(text.endswith("]") or text.startswith("not ") for text in cells)
    book = openpyxl.load_workbook("f.xlsx")
    assert book["Sources"].max_row == count + 1
    assert 65450 in [cell.value for cell in book["Summary"]["B"]]
    for name in ("f.docx", "f.xlsx"):
        assert sum("charts/chart" in part and part.endswith(".xml") for part in zipfile.ZipFile(name).namelist()) == 2


def test_each_cell_of_a_matrix_points_at_its_own_quote_and_a_gap_is_listed(report):
    report(
        "sections:\n- title: All\n  matrix:\n    rows: pumps\n    columns:\n      Cost: What is the price of {pumps}?"
    )
    text = Path("r.md").read_text("utf-8")
    assert "| Alder | 300 EUR [1] |\n| Birch | 1,200 EUR [2] |\n| Cedar | not stated |" in text
    assert re.search(r"^2\. pumps/1.md, Birch: “Price: 1200 EUR”", text, re.MULTILINE)
    assert "| All: Cost | Cedar. The documents do not say. |" in text


def test_a_cell_that_quotes_only_another_row_is_not_shown_as_certain(report, monkeypatch):
    ask = asking.ask
    monkeypatch.setattr(asking, "ask", lambda docs, text, **more: ask(docs, text.replace("Cedar", "Alder"), **more))
    report("sections:\n- title: All\n  matrix:\n    rows: pump\n    columns:\n      Cost: What is the price of {pump}?")
    text = Path("r.md").read_text("utf-8")
    assert all(part in text for part in ("| Alder | 300 EUR [1] |", "| Cedar | 300 EUR (unsure) [1] |", "another row"))


def test_a_report_for_each_value_holds_a_section_for_each_of_its_records(report):
    result = report(
        "title: Pumps\nfor_each: site\nsections:\n- title: Pump {pump}\n  for_each: pump\n  where: site = {site}\n"
        "  new_page: true\n  questions:\n  - What is the maker of {pump}?\n",
        "r.html",
    )
    assert result.files == [Path("r-south.html"), Path("r-north.html")]
    page = LexborHTMLParser(Path("r-north.html").read_text("utf-8"))
    assert [node.text() for node in page.css("h1, h3")] == ["Pumps: North", "Pump Alder", "Pump Birch"]
    assert len(page.css(".new-page")) == 2


def test_a_plain_list_gets_key_figures_a_chart_and_one_source_for_each_figure(report):
    report("- How many pumps are there?\n- What is the total price?\n- Compare the price of the pumps.\n")
    text = Path("r.md").read_text("utf-8")
    assert "| How many pumps are there? | 3 [1] |\n| What is the total price? | 1,500 EUR [2] |" in text
    assert f"| Alder | 300 EUR | {'█' * 5} |\n| Birch | 1,200 EUR | {'█' * 20} |" in text
    assert re.search(r"^2\. pumps/0.md, pumps/1.md.*: sum Price of pumps; 2 rows$", text, re.MULTILINE)


def test_sources_have_pages_and_unread_files_are_named(report, encoders):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for line in ("The yard is swept daily.", "Mira runs payroll."):
        pdf.add_page()
        pdf.cell(text=line)
    report("- Who runs payroll?", files={"a.pdf": bytes(pdf.output()), "b.docx": b"broken"})
    text = Path("r.md").read_text("utf-8")
    assert "1. a.pdf, page 2" in text
    assert "| b.docx |" in text.partition("What could not be established")[2]


def test_a_stopped_report_writes_nothing_and_another_format_reuses_the_answers(report):
    spec = "- How many pumps are there?"
    with pytest.raises(TallyhopError, match="Stopped after 0 of 1"):
        report(spec, limits=Limits(total_seconds=1e-9))
    assert not Path("r.md").exists()
    assert [report(spec, out).reused for out in ("r.md", "r.docx", "r.docx", "r.md")] == [0, 1, 1, 1]


def test_an_unknown_kind_is_named_with_its_line_before_any_question(report):
    with pytest.raises(InputError, match=r"Line 2 of spec\.yaml: .* Did you mean 'pumps'"):
        report("title: T\nfor_each: pupm\nquestions:\n- How old is {pupm}?")
    assert not list(Path().glob(".r.*"))


def test_no_repeat_replaces_a_file_of_the_user(report):
    Path("r-birch.md").write_text("mine")
    with pytest.raises(InputError, match="holds something else"):
        report("for_each: pump\nquestions:\n- What is the maker of {pump}?")
    assert [path.read_text() for path in Path().glob("r*.md")] == ["mine"]
