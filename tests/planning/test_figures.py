"""Figures from the tables of reports."""

import io
from datetime import date

import docx
import pytest
import xlsxwriter
from fpdf import FPDF

from tallyhop import Collection
from tallyhop.planning.relative import written_out
from tests.support import EXAMPLES

ROWS = [["£m", "2024", "2023"], ["Revenue", "1,250", "1,000"], ["Net income (loss)", "(40)", "15"]]
QUARTER = """<h1>Quill, Inc.</h1><p>Quarterly report for the period ended April 30, 2024</p>
<h2>Statements of operations</h2><p>(in thousands, except per share amounts)</p><table>
<tr><td><td colspan=2>Three Months Ended April 30,<td colspan=2>Six Months Ended April 30,
<tr><td><td>2024<td>2023<td>2024<td>2023<tr><td>Revenue<td>$ 450<td>$ 360<td>$ 875<td>$ 700
<tr><td>Net loss per share<td>(0.04)<td>(0.09)<td>(0.10)<td>(0.19)</table>"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("reports"), vectors=False) as collection:
        collection.ingest(EXAMPLES / "analysis" / "reports")
        yield collection


@pytest.mark.parametrize(
    ("question", "value", "unit"),
    [
        ("What was Larkspur's revenue in FY2024?", 55430, "thousand EUR"),
        ("What were Larkspur's sales in 2022, in EUR millions?", 41, "million EUR"),
        ("What was Brindle's net income in 2024?", -0.8, "million GBP"),
        ("How much did Larkspur spend on capex in 2023?", 6300, "thousand EUR"),
        ("What was the change in Brindle's total assets from 2023 to 2024?", 2.4, "million GBP"),
        ("How much did Larkspur's revenue grow in 2024?", 15, "%"),
        ("What is Larkspur's revenue CAGR from 2022 to 2024? Round to one decimal place.", 16.3, "%"),
        ("What is Larkspur's average operating profit between 2022 and 2024, to two places?", 6666.67, "thousand EUR"),
        ("What was Larkspur's free cash flow in 2024?", 4800, "thousand EUR"),
        ("What was Larkspur's current ratio in 2024?", 1.25, None),
        (
            "What was Larkspur's FY2024 yield? Yield is defined as: 2 * (revenue - COGS) / average inventory.",
            44.66,
            None,
        ),
        ("Assume you are an analyst. What was Larkspur's 2024 EBITDA margin? Round to two places.", 23.09, "%"),
        ("Did Brindle's operating profit increase in 2024?", False, None),
        ("Was Brindle's operating profit higher in 2023 than in 2024?", True, None),
        ("What was the change in Larkspur's operating margin in 2024, to one place?", 0.7, "percentage points"),
        ("In which year was Brindle's operating profit higher, 2023 or 2024?", "FY2023", None),
    ],
)
def test_a_figure_is_found_or_computed_in_the_unit_asked_for(reports, question, value, unit):
    answer = reports.ask(question)
    assert (answer.status, answer.value, answer.unit) == ("answered", value, unit)


def test_a_citation_shows_the_label_period_scale_currency_and_footnote(reports):
    heading, note, cell = reports.ask("What were Larkspur's marketing expenses in 2024?").citations
    assert "In thousands of euros" in heading.quote
    assert note.quote.startswith("(1) Booking commissions")
    assert cell.quote == "| Marketing expenses (1) | (3,900) | (3,350) |"
    assert cell.section == "Income statement > Marketing expenses, FY2024, thousand EUR"


def test_a_restated_figure_leads_unless_the_older_report_is_named(reports):
    newer = reports.ask("What were Larkspur's marketing expenses in 2023?")
    older = reports.ask("What were Larkspur's marketing expenses in its 2023 annual report?")
    assert (newer.value, newer.status, older.value) == (3350, "partial", 3100)
    assert all("3,100" in answer.text and "3,350" in answer.text for answer in (newer, older))


def test_a_comparison_cites_each_cell_and_marks_the_gap(reports):
    answer = reports.ask("Compare the revenue of Larkspur and Brindle in 2022 and 2024")
    assert [(item.name, item.value, item.unit) for item in answer.items] == [
        ("Larkspur Hotels FY2022", 41, "million EUR"),
        ("Larkspur Hotels FY2024", 55.43, "million EUR"),
        ("Brindle Inns FY2024", 71.5, "million GBP"),
    ]
    assert all(item.citations for item in answer.items)
    assert "| Brindle Inns | not stated |" in answer.text
    assert (answer.status, answer.coverage.not_stated) == ("partial", 1)


def test_a_ranking_says_whom_it_lacks_a_figure_for(reports):
    answer = reports.ask("Which company had the highest revenue in 2022?")
    assert (answer.status, answer.value) == ("partial", "Larkspur Hotels")
    assert "Brindle Inns FY2022" in answer.warnings[0]


def test_two_measures_are_two_figures(reports):
    assert [item.value for item in reports.ask("Larkspur's revenue and net income in 2024?").items] == [55430, 5900]


def test_a_follow_up_changes_the_period_the_measure_or_the_organisation(reports):
    asked = ("What was Larkspur's revenue in 2024?", "And in FY2023?", "What about net income?", "And Brindle?")
    assert [reports.ask(question, thread="t").value for question in asked] == [55430, 48200, 4700, 2.6]


def test_either_store_gives_figures_and_themes(any_store, encoders):
    with Collection(any_store) as collection:
        collection.ingest(EXAMPLES / "analysis", vectors_now=False)
        assert collection.ask("What was Larkspur's revenue in 2024?").value == 55430
        assert collection.ask("What do guests complain about most?").items[0].value == 14


def test_latest_is_resolved_and_its_date_shown(reports):
    answer = reports.ask("What is Larkspur's latest revenue?")
    assert answer.value == 55430
    assert "FY2024, which ended 2024-12-31" in answer.text


@pytest.mark.parametrize(
    ("question", "status", "said"),
    [
        ("What was the combined revenue of Larkspur and Brindle in 2024?", "not_found", "EUR and GBP"),
        ("What was Larkspur's revenue in 2015?", "not_found", "FY2015"),
        ("What was Fenwick's revenue in 2024?", "not_found", "No report is from Fenwick"),
        ("What was the revenue in 2024?", "unclear", "Brindle Inns, Larkspur Hotels"),
        ("What is Larkspur's 2024 gain? Gain is defined as revenue / (revenue - revenue).", "not_found", "by zero"),
    ],
)
def test_what_cannot_be_worked_out_gives_no_number(reports, question, status, said):
    answer = reports.ask(question)
    assert (answer.status, answer.value) == (status, None)
    assert said in answer.text


@pytest.mark.parametrize(("clause", "said"), [("Exclude Porto.", "Exclude Porto"), ("Answer in USD.", "not converted")])
def test_a_condition_that_is_not_applied_is_named(reports, clause, said):
    answer = reports.ask(f"What was Larkspur's revenue in 2024? {clause}")
    assert answer.status == "partial"
    assert said in answer.warnings[0]


def test_a_formula_is_never_run_as_code(reports, encoders, tmp_path):
    answer = reports.ask("What is Larkspur's 2024 gain? Gain is defined as open('ran', 'w').write('x') + revenue.")
    assert not (tmp_path / "ran").exists()
    assert all(step.tool != "formula" for step in answer.steps)


def test_a_named_report_is_a_filter_for_text(reports, encoders):
    answer = reports.ask("Who was Larkspur's chief executive in FY2023?")
    assert answer.value == "Marit Oduya"
    assert {passage.source for passage in answer.evidence} == {"larkspur-2023.md"}


def word():
    document, out = docx.Document(), io.BytesIO()
    for row, cells in zip(document.add_table(3, 3).rows, ROWS, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text
    document.save(out)
    return out.getvalue()


def workbook():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for n, row in enumerate(ROWS):
            sheet.write_row(n, 0, row)
    return out.getvalue()


def pdf():
    document = FPDF()
    document.add_page()
    document.set_font("helvetica", size=10)
    with document.table() as table:
        for row in ROWS:
            table.row(row)
    return bytes(document.output())


FORMATS = {
    "docx": word,
    "xlsx": workbook,
    "pdf": pdf,
    "html": lambda: "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in ROWS) + "</table>",
    "txt": lambda: "\n".join(f"{label:24}{new:>8}{old:>8}" for label, new, old in ROWS),
}


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_gives_the_same_figure(collect, ending):
    answer = collect({f"Tarn/annual report 2024.{ending}": FORMATS[ending]()}).ask("Tarn's net margin in FY2024?")
    assert (answer.status, answer.value) == ("answered", -3.2)
    assert [(item.value, item.unit) for item in answer.items] == [(-40, "million GBP"), (1250, "million GBP")]


def test_a_quarter_is_told_from_the_half_year_beside_it(collect):
    collection = collect({"quill Q2 2024.html": QUARTER})
    asked = ("revenue last quarter", "revenue in H1 2023", "EPS for the three months ended April 30, 2023")
    assert [collection.ask(f"What was Quill's {each}?").value for each in asked] == [450, 700, -0.09]


def test_columns_may_be_quarters_or_parts_of_the_business(collect):
    text = (
        "# Tarn annual report 2024\n\nAll amounts are in thousands of euros.\n\n## Regions in 2024\n\n"
        "| | North | South | Total |\n|-|-|-|-|\n| Revenue | 60 | 40 | 100 |\n\n## Quarters of 2024\n\n"
        "| | Q1 | Q2 | Q3 | Q4 |\n|-|-|-|-|-|\n| Revenue | 10 | 20 | 25 | 45 |\n"
    )
    collection = collect({"tarn.md": text})
    answers = [collection.ask(f"Tarn's {each} 2024?") for each in ("revenue in", "South sales in", "revenue in Q3")]
    assert [(answer.value, answer.unit) for answer in answers] == [(n, "thousand EUR") for n in (100, 40, 25)]


def test_no_table_outside_the_scope_is_read(reports):
    with Collection(reports.resources.folder, where="fiscal year = 2023", vectors=False) as scoped:
        answer = scoped.ask("What were Larkspur's marketing expenses in 2023?")
    assert (answer.value, answer.status) == (3100, "answered")
    assert "3,350" not in answer.model_dump_json()


def test_the_newer_edition_of_a_document_leads_and_both_are_shown(collect, encoders):
    rule = "# Travel policy\n\nStaff may spend up to {} euros a night on a hotel. Receipts go to the office."
    collection = collect({"travel-2022-01-10.md": rule.format(120), "travel-2024-03-01.md": rule.format(150)})
    answer = collection.ask("How much may staff spend a night on a hotel?")
    assert answer.value == 150
    assert all(part in answer.text for part in ("120", "2022-01-10", "2024-03-01"))


def test_last_quarter_is_the_calendars_for_dated_records(collect):
    collection = collect({"orders.csv": "id,date\nA-1,2024-01-05\nA-2,2024-04-02\n"})
    collection.catalog()
    [catalog] = collection.resources._catalogs.values()
    asked, notes = written_out("How many orders came in last quarter?", catalog, date(2024, 5, 20))
    assert notes == ['"last quarter" as 2024-01-01 to 2024-03-31']
    assert collection.ask(asked).value == 1
