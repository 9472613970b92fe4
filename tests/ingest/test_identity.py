"""Which document a file is, and the cells of its tables."""

import pytest

from tallyhop import Collection, InputError
from tallyhop.ingest.figures.amounts import read_amount, scale_in
from tallyhop.ingest.figures.tables import find_tables, lines_of
from tallyhop.ingest.identity import identify
from tallyhop.ingest.readers import read

SECTIONS = "".join(f"## Mill {name}\n\nOutput: {n} t\n\nStaff: {n}\n\n" for n, name in enumerate("ABCDE", 1))
COVER = "FORM 10-K\n\nFor the fiscal year ended January 2, 2022\n\nTHE TARN COMPANY\n\n(Exact name of registrant)\n"


def fields(path, text="Nothing here.", given=None):
    return {cell.label: cell.text for cell in identify(path, read(path, text.encode()), given or {}).cells}


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("TARN_2019_10K.txt", "Cover.", ("Tarn", "FY2019", "annual report")),
        ("Tarn Foods/2023/Q2/quarterly-report.md", "Text.", ("Tarn Foods", "Q2 2023", "quarterly report")),
        ("scan7.txt", COVER, ("Tarn", "FY2021", "annual report")),
        ("a.md", "# Tarn Foods Ltd\n\nAnnual Report 2022/23\n", ("Tarn Foods", "FY2023", "annual report")),
    ],
)
def test_a_report_is_known_by_its_path_or_its_title_page(path, text, expected):
    found = fields(path, text)
    assert (found["organisation"], found["period"], found["document type"]) == expected


def test_a_date_in_a_name_is_a_field_and_a_serial_number_is_not():
    assert fields("minutes 2024-03-05.md") == {"document date": "2024-03-05", "document type": "minutes"}
    assert fields("INC-2024-017.md") == fields("rfc-2026.txt") == {}
    assert fields("note.md", "We should finish the annual report for 2023 before the auditors come.") == {}


def test_an_annual_report_is_one_record(collect):
    collection = collect({"mills.md": f"# Mills\n\n{SECTIONS}", "x.md": f"# Tarn annual report 2023\n\n{SECTIONS}"})
    assert {kind.name: kind.count for kind in collection.catalog().kinds} == {"mills": 5, "reports": 1}


def test_metadata_adds_and_overrides_fields_and_is_kept(write, tmp_path):
    docs, table = write({"tarn_2019_10K.txt": "Cover.", "b.txt": "Text."}), tmp_path / "meta.csv"

    def sync(**options):
        with Collection("store", **options) as collection:
            report = collection.ingest(docs, vectors_now=False)
            return report, {f.name: f.values for kind in collection.catalog().kinds for f in kind.fields}

    assert sync()[1]["organisation"] == ["Tarn"]
    table.write_text("file,company,year,sector\ntarn_2019_10K.txt,Tarn Foods,2020,food\ngone.txt,,,\n")
    report, found = sync(metadata=table)
    assert (found["organisation"], found["period"], found["sector"]) == (["Tarn Foods"], ["FY2020"], ["food"])
    assert (report.updated, report.unchanged) == (1, 1)
    assert "gone.txt" in report.warnings[0]
    assert sync()[1] == found


def test_a_copy_keeps_the_metadata_through_its_next_sync(collect, write, tmp_path):
    (tmp_path / "meta.csv").write_text("file,sector\na.txt,food\n")
    with Collection("copy") as copy:
        collect({"a.txt": "Text."}, metadata=tmp_path / "meta.csv").copy_to(copy)
        assert copy.ingest(write({}), vectors_now=False).unchanged == 1
        assert [field.values for field in copy.catalog().kinds[0].fields] == [["food"]]


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "cannot be opened"), ("", "no column"), ("name,year\na,1\n", "no column"), ("file\na\na\n", "repeats a")],
)
def test_bad_metadata_is_refused_with_its_cause(write, tmp_path, content, said):
    if content is not None:
        (tmp_path / "meta.csv").write_text(content)
    with Collection("store", metadata=tmp_path / "meta.csv") as collection, pytest.raises(InputError, match=said):
        collection.ingest(write({"a.txt": "Text."}))


@pytest.mark.parametrize(
    ("cell", "number"),
    [("(1,234)", -1234), ("$ (0.04)", -0.04), ("−7", -7), ("—", 0), ("12 480,5", 12480.5), ("9(a)", 9)],
)
def test_a_cell_is_read_with_its_sign(cell, number):
    assert read_amount(cell).number == number


@pytest.mark.parametrize(
    ("heading", "scale"), [("(Dollars in millions)", 1e6), ("£'000", 1e3), ("TEUR", 1e3), ("€bn", 1e9), ("Notes", None)]
)
def test_a_heading_gives_the_scale(heading, scale):
    assert scale_in(heading) == scale


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("| | Note | 2024 | 2023 |\n| Sales | 4 | 10 | 8 |", {2024: 10, 2023: 8}),
        ("| | 2024 | Change | 2023 |\n| Sales | 10 | 25% | 8 |", {2024: 10, 2023: 8}),
        ("| | 2024 | Budget 2025 |\n| Sales | 10 | 12 |", {2024: 10}),
        ("| | 2024 | 2023 |\n| Sales | | 8 |", {2023: 8}),
        ("| Year | Sales |\n| 2023 | 8 |\n| 2024 | 10 |", {2024: 10, 2023: 8}),
        ("| | 2024 | 2023 | 2024 | 2023 |\n| Sales | 1 | 2 | 3 | 4 |", {}),
        ("Results for 2024\n| Item | Amount |\n| Sales | 10 |", {2024: 10}),
        ("| | 2024 | 2023 | 2022 |\n| Sales ...... $ 10 | 8 | 7 |", {2024: 10, 2023: 8, 2022: 7}),
        ("May 31,\n2024\nMay 31,\n2023\nMay 31,\n2022\n| Sales | 10 | 8 | 7 |", {2024: 10, 2023: 8, 2022: 7}),
        ("May 31, 2024 May 31, 2023 ASSETS Current assets:\n| Cash | 10 | 8 |", {2024: 10, 2023: 8}),
        ("2024 2023 2022\nSales 10 8", {}),
    ],
)
def test_a_figure_is_kept_only_under_a_period_that_is_surely_its_own(table, expected):
    cells = [cell for line in lines_of(find_tables(table)) for cell in line.cells]
    assert {cell.column.period.year: cell.printed.number for cell in cells} == expected
