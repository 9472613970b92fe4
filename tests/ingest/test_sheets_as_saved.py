"""Tables as people lay them out and save them."""

import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta

import duckdb
import openpyxl
import pytest
import xlwt
from openpyxl.styles import Font


def workbook(rows, formats=(), struck=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, form in dict(formats).items():
        book.active[place].number_format = form
    for place in struck:
        for cell in book.active[place]:
            cell.font = Font(strike=True)
    book.save(file := io.BytesIO())
    return file.getvalue()


def rows(collection, sql):
    return collection.query(sql).table.rows


def test_number_formats_carry_their_meaning(collect):
    formats = {"B2": "00000", "B3": "00000", "C2": "0%", "C3": "0.0%", "D2": "[$€-2] #,##0", "D3": '"$"#,##0'}
    table = [["Item", "Code", "Margin", "Price", "Time"], ["Saw", 317, 0.35, 10, timedelta(hours=30)]]
    tools = collect({"tools.xlsx": workbook([*table, ["Axe", 42, 0.125, 20, timedelta(hours=2)]], formats)})
    assert rows(tools, "SELECT Item, Code, Time FROM tools WHERE Margin > 30") == [["Saw", "00317", 30]]
    assert tools.query("SELECT sum(Price) FROM tools").status == "partial"


def test_an_old_workbook_keeps_its_formats_and_loses_its_struck_rows(collect):
    book = xlwt.Workbook()
    sheet = book.add_sheet("tools")
    sheet.write(0, 0, "Item"), sheet.write(0, 1, "Margin")
    for n, (item, margin) in enumerate([("Saw", 0.35), ("Axe", 0.4), ("Awl", 0.1)], 1):
        style = xlwt.easyxf("font: struck_out on" * (item == "Axe"), num_format_str="0%")
        sheet.write(n, 0, item, style), sheet.write(n, 1, margin, style)
    book.save(file := io.BytesIO())
    assert rows(collect({"tools.xls": file.getvalue()}), "SELECT Item, Margin FROM tools") == [["Saw", 35], ["Awl", 10]]


COSTS = [["Item", "Amount"], ["Oven", 500], ["Pans", 100], ["Seeds", -40], ["Hose", 60]]
SUBTOTALS = "Item,Amount\nOven,500\nPans,100\nKitchen total,600\nSeeds,(40)\nHose,60\nSubtotal,20\nGrand total,620\n"
CLEAN = "".join(f"{item},{amount}\n" for item, amount in COSTS)
SAME_COSTS = {
    "subtotals.csv": SUBTOTALS,
    "subtotals.xlsx": workbook([line.split(",") for line in SUBTOTALS.splitlines()]),
    "struck.xlsx": workbook([*COSTS, ["Sink", 900]], struck=["6"]),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "quotes.tsv": CLEAN.replace(",", "\t").replace("Oven", '"Oven').replace("Hose", 'Hose 5"'),
    "titled.csv": "Costs for the year\n\n" + CLEAN.replace(",", ";").replace("Seeds", "\nSeeds"),
    "wide.csv": CLEAN.encode("utf-16"),
    "western.csv": CLEAN.replace("Oven", "Crêpière à gaz").encode("cp1252"),
}


@pytest.mark.parametrize("name", SAME_COSTS)
def test_a_table_saved_another_way_has_the_same_count_and_sum(collect, name):
    costs = collect({f"costs.{name.partition('.')[2]}": SAME_COSTS[name]})
    assert rows(costs, "SELECT count(*), sum(Amount) FROM costs") == [[4, 620]]


def test_a_stray_quote_in_a_csv_swallows_no_row(collect):
    jobs = collect({"jobs.csv": 'id,note,hours\nJ1,"urgent,1\nJ2,fine,2\nJ3,a 5" pipe,4\nJ4,done,8\n'})
    assert rows(jobs, "SELECT count(*), sum(hours) FROM jobs") == [[4, 15]]


def test_a_header_alone_is_an_empty_table(collect):
    found = collect({"returns.csv": "id,reason,amount\n", "costs.csv": CLEAN})
    assert rows(found, "SELECT count(*) FROM returns") == [[0]]


def test_parquet_is_read(collect, tmp_path):
    duckdb.sql("SELECT 'O-' || n AS id, n * 1.5 AS amount FROM range(1, 5) t(n)").write_parquet("rows.parquet")
    orders = collect({"orders.parquet": (tmp_path / "rows.parquet").read_bytes()})
    assert rows(orders, "SELECT count(*), sum(amount) FROM orders") == [[4, 15]]


def test_a_database_that_is_open_gives_all_its_committed_rows(collect, write):
    folder = write({"about.md": "# Shop\n\nIt sells tea.\n"})
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE orders (id, amount); INSERT INTO orders VALUES ('A', 1)"
        )
        db.execute("INSERT INTO orders VALUES ('B', 2)")
        shop = collect({})
        db.execute("INSERT INTO orders VALUES ('C', 4)")
        assert shop.ingest(folder, vectors_now=False).skipped == []
    assert rows(shop, "SELECT sum(amount) FROM orders") == [[7]]


def test_lists_inside_records_are_a_kind_that_refers_to_them(collect):
    def order(id_, buyer, *lines):
        return {"id": id_, "buyer": {"name": buyer}, "lines": [{"product": x, "quantity": n} for x, n in lines]}

    orders = [order("S-1", "Wren Cafe", ("Mug", 12), ("Pot", 2)), order("S-2", "Oak School", ("Pot", 11))]
    shop = collect({"orders.json": json.dumps(orders)})
    sql = "SELECT o._name FROM lines l JOIN orders o ON l.\"order id\" = o.id WHERE product = 'Pot' AND quantity > 10"
    assert rows(shop, sql) == [["S-2"]]


def test_lock_files_and_thumbnails_are_passed_over_and_a_refusal_has_its_cure(collect, write):
    files = {"costs.csv": CLEAN, "~$costs.xlsx": b"\x05owner", "Thumbs.db": b"\xd0\xcf", "old.doc": b"\xd0\xcf\x11\xe0"}
    [skipped] = collect({"costs.csv": CLEAN}).ingest(write(files), vectors_now=False).skipped
    assert skipped.source == "old.doc"
    assert "save it as .docx" in skipped.reason.lower()


def test_an_opendocument_sheet_is_read(collect):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [("boat", "port"), ("Alder", "Leith"), ("Birch", "Hull")]
    table = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    names = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text"))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="A">{table}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    answer = collect({"boats.ods": file.getvalue()}).query("SELECT boat, port FROM boats")
    assert answer.table.rows == [["Alder", "Leith"], ["Birch", "Hull"]]
