"""Tables, their types, and what queries over them give."""

import json

import openpyxl
import pytest

from tallyhop import Collection
from tests.support import names


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT * FROM orders LIMIT 1", [["O-1", "C1", "2024-01-05", 0.1, 5, "open", None]]),
        ("FROM Orders SELECT _name, _source, _row LIMIT 1 OFFSET 1", [["O-2", "orders.csv", 2]]),
        ("SELECT count(*) FROM returns", [[0]]),
        ("SELECT sum(notes), count(notes) FROM orders", [[None, 0]]),
        ("SELECT sum(price) FROM orders WHERE customerId = 'C1'", [[0.3]]),
        ('SELECT median("Price (EUR)") FROM orders WHERE price > 1', [[8.53]]),
        ("SELECT median(price) FROM orders WHERE order_id IN ('O-1', 'O-3')", [[5.075]]),
        ("SELECT price FROM orders WHERE order_id = 'O-4'", [["Varies"]]),
        ("SELECT order_id FROM orders WHERE price = 'varies'", [["O-4"]]),
        ("SELECT count(*) FROM orders WHERE price IS NULL", [[0]]),
        ('SELECT weight, "weight (g)" FROM orders WHERE order_id = \'O-2\'', [[0.9, 900]]),
        ("SELECT zip FROM customers WHERE zip LIKE '0%' OR zip = 20500", [["01234"], ["20500"]]),
        ("SELECT count(*) FROM orders WHERE status = 'OPEN'", [[3]]),
        ("SELECT city, count(*) FROM customers GROUP BY ALL ORDER BY ALL", [["Hull", 2], ["York", 1], [None, 1]]),
        ("SELECT count(*) FROM orders WHERE customer_id = 'c1'", [[0]]),
        ("SELECT date_trunc('month', placed), count(*) FROM orders GROUP BY 1 LIMIT 1", [["2024-01-01", 2]]),
        ("SELECT max(placed) - min(placed) FROM orders", [[86]]),
        ("SELECT placed + quantity FROM orders JOIN lines USING (order_id) LIMIT 1", [["2024-01-07"]]),
        ("SELECT item FROM orders NATURAL JOIN lines WHERE weight < 3", [["bolt"]]),
        ("SELECT name FROM customers c ANTI JOIN orders o ON o.customer_id = c.customer_id", [["Dale"]]),
        ("SELECT order_id FROM orders EXCEPT SELECT order_id FROM lines ORDER BY 1 DESC LIMIT 1", [["O-5"]]),
        ("SELECT item FROM lines INTERSECT ALL SELECT 'bolt' FROM orders", [["bolt"], ["bolt"]]),
        ("SELECT DISTINCT item FROM lines ORDER BY item DESC", [["nut"], ["bolt"]]),
        ("SELECT sum(quantity) OVER (ORDER BY _row), lag(item) "
         "OVER (ORDER BY _row) FROM lines", [[2, None], [5, "bolt"], [15, "nut"]]),
        ("SELECT item, sum(quantity) FROM lines GROUP BY ROLLUP (item)", [["bolt", 12], ["nut", 3], [None, 15]]),
        ("WITH RECURSIVE n(i) AS (SELECT min(quantity) FROM lines UNION "
         "SELECT i % 3 + 1 FROM n) SELECT sum(i) FROM n", [[6]]),
        ("WITH orders AS (SELECT item FROM lines) SELECT count(DISTINCT item) FROM orders", [[2]]),
        ("SELECT name, (SELECT count(*) FROM orders WHERE customer_id "
         "= c.customer_id) FROM customers c LIMIT 2", [["Avon", 2], ["Brig", 1]]),
        ("SELECT list(item ORDER BY item) FROM lines", [[["bolt", "bolt", "nut"]]]),
        ("SELECT path FROM files WHERE mentions(files, 'bolt')", [["lines.csv"]]),
    ],
)  # fmt: skip
def test_a_query_gives_its_rows_and_cites_each(shop, sql, rows):
    answer = shop.query(sql)
    assert answer.table.rows == rows
    assert all(answer.table.citations) or "returns" in sql
    assert (answer.status, answer.sql) == ("answered", sql)


def test_columns_keep_their_headers_and_their_units(shop):
    table = shop.query("SELECT * FROM orders").table
    assert [column.name for column in table.columns][2:5] == ["Placed", "Price (EUR)", "weight"]
    sql = (
        "SELECT sum(Price), avg(w) AS Mean, max(w) * 2, count(*), max(placed) - "
        "min(placed) FROM (SELECT *, weight w FROM orders)"
    )
    table = shop.query(sql).table
    assert [column.unit for column in table.columns] == ["EUR", "kilogram", None, None, "day"]
    assert [column.name for column in table.columns][:2] == ["sum(Price)", "Mean"]


def test_money_adds_exactly(collect):
    docs = collect({"pay.csv": "id,amount\n" + "".join(f'P{n},"$12,345,678,901.23"\n' for n in range(1000))})
    assert docs.query("SELECT sum(amount) + 0.01 FROM pay").value == 12345678901230.01


def test_a_header_with_a_scale_keeps_the_numbers_of_its_file(collect):
    docs = collect({"firms.csv": "name,Sales (USD millions),Weight (kg),Weight (lb)\nAvon,1.5,1,2.2\nBrig,20,2,4.4\n"})
    table = docs.query("SELECT * FROM firms WHERE sales > 10").table
    assert (table.rows, table.columns[1].unit) == ([["Brig", 20, 2, 4.4]], "million USD")
    assert docs.ask("What is the total sales?").value == 21_500_000


def test_like_files_are_one_table_and_each_stem_names_its_part(collect):
    docs = collect(
        {f"sales/{month}.csv": f"sale,amount\n{month}-1,5\n{month}-2,{n}\n" for n, month in enumerate(["jan", "feb"])}
    )
    assert [docs.query(f"SELECT sum(amount) FROM {name}").value for name in ("jan", "feb", "sales")] == [5, 6, 11]
    assert {table.name: table.count for table in docs.catalog().tables} == {"jan": 2, "feb": 2, "sales": 4}


def test_each_sheet_of_a_workbook_is_a_table(collect, tmp_path):
    book = openpyxl.Workbook()
    for title, amount in (("North", 5), ("South", 7)):
        sheet = book.create_sheet(title)
        for row in (["shop", "amount"], [f"{title} 1", amount], [f"{title} 2", 1]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    docs = collect({"book.xlsx": (tmp_path / "book.xlsx").read_bytes()})
    assert docs.query("SELECT (SELECT sum(amount) FROM north), (SELECT sum(amount) FROM south)").table.rows == [[6, 8]]


def test_times_of_day_lists_and_months_are_kept(collect):
    rows = [
        {"id": "A1", "at": "2024-01-05 14:30:00", "tags": ["Red", "big"], "due": "July 2024"},
        {"id": "A2", "at": "2024-01-05 09:00:00", "tags": ["red"], "due": "2024-06-30"},
        {"id": "A3", "at": "2024-01-06 00:00:00", "tags": [], "due": "2024-07-02"},
    ]
    docs = collect({"jobs.json": json.dumps(rows)})
    assert docs.query('SELECT max("at") - min("at") FROM jobs').value == 0.625
    assert docs.query("SELECT len(tags), due FROM jobs ORDER BY due").table.rows == [
        [1, "2024-06-30"],
        [2, "July 2024"],
        [0, "2024-07-02"],
    ]
    assert docs.query("SELECT count(*) FROM jobs WHERE list_contains(tags, 'RED')").value == 2
    assert "list_contains" in docs.query("SELECT count(*) FROM jobs WHERE tags = 'red'").warnings[0]


def test_an_unsure_cell_widens_a_count_and_makes_any_other_result_partial(collect):
    docs = collect(
        {"bills.csv": "bill,due,total\nB-1,03/04/2024,5 EUR\nB-2,2024-05-20,7 EUR\nB-3,2023-01-15,9 USD\nB-4,,1 EUR\n"}
    )
    count = docs.query("SELECT count(*) FROM bills WHERE due >= '2024-04-01'")
    assert (count.status, count.value, count.bounds.high, [item.name for item in count.unsure]) == (
        "partial",
        1,
        2,
        ["B-1"],
    )
    assert count.coverage.model_dump() == {"total": 4, "matched": 1, "rejected": 1, "not_stated": 1, "unsure": 1}
    either_way = docs.query("SELECT year(due), count(*) FROM bills GROUP BY 1")
    assert (either_way.status, either_way.table.rows) == ("answered", [[2023, 1], [2024, 2], [None, 1]])
    for sql in (
        "SELECT sum(total) FROM bills",
        "SELECT a.total - b.total FROM bills a, bills b",
        "SELECT * FROM bills",
    ):
        assert (docs.query(sql).status, docs.query(sql).bounds) == ("partial", None)
    assert docs.query("SELECT sum(total) FROM bills WHERE bill <> 'B-3'").status == "answered"
    for test, value in (("EXISTS", 1), ("NOT EXISTS", 2)):
        inner = docs.query(
            f"SELECT count(*) FROM bills a WHERE {test} (FROM bills b WHERE b.bill = a.bill AND b.total > 6)"
        )
        assert (inner.bounds.low, inner.bounds.high) == (value, value + 1)


@pytest.mark.parametrize(
    ("sql", "status", "code", "words"),
    [
        ("SELECT count(*) FROM orders WHERE status = 'lost'", "answered", "never_held", "are Open, closed"),
        ("SELECT count(*) FROM lines WHERE quantity = 1997", "answered", "never_held", "1997"),
        ("SELECT sum(price) FROM orders JOIN lines USING (order_id)", "partial", "repeated_rows", "sum(price"),
        ("WITH j AS (FROM orders JOIN lines USING (order_id)) "
         "SELECT avg(weight) FROM j", "partial", "repeated_rows", "weight"),
        ("SELECT name FROM customers WHERE customer_id NOT IN "
         "(SELECT customer_id FROM orders)", "partial", "lost_nulls", "1 row "),
        ("SELECT count(*) FROM customers WHERE NOT city = 'York'", "partial", "lost_nulls", "1 row "),
        ("SELECT sum(quantity) / 0 FROM lines", "partial", "doubt", "zero"),
    ],
)  # fmt: skip
def test_a_silent_mistake_is_named(shop, sql, status, code, words):
    answer = shop.query(sql)
    assert (answer.status, words in answer.notice(code), answer.notice(code) in answer.warnings) == (status, True, True)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(price * quantity) FROM orders JOIN lines USING (order_id)",
        "SELECT item, sum(price) FROM orders JOIN lines USING (order_id) GROUP BY item",
        "SELECT sum(price) FROM orders JOIN (SELECT order_id, count(*) FROM lines GROUP BY 1) USING (order_id)",
        "SELECT count(*) FROM orders WHERE order_id NOT IN (SELECT order_id FROM lines)",
        "SELECT count(*) FROM customers WHERE NOT city = 'York' OR city IS NULL",
        "SELECT count(*) FROM orders WHERE status = 'closed' AND customer_id = 'C2'",
    ],
)
def test_a_sound_query_gets_no_warning(shop, sql):
    assert shop.query(sql).warnings == []


def test_value_and_items_follow_the_shape_of_the_table(shop):
    def derived(sql):
        answer = shop.query(sql)
        return answer.operation, answer.value, {item.name: item.value for item in answer.items}

    assert derived("SELECT count(*) FROM orders WHERE weight > 1") == ("count", 2, {"O-1": 5, "O-3": 2})
    assert derived("SELECT name FROM customers WHERE city = 'hull'") == ("list", None, {"Avon": None, "Cole": None})
    assert derived("SELECT item, sum(quantity) FROM lines GROUP BY 1") == ("group", None, {"bolt": 12, "nut": 3})
    assert derived("SELECT item, count(*) n FROM lines GROUP BY 1 ORDER BY n DESC LIMIT 1") == (
        "max",
        "bolt",
        {"bolt": 2},
    )
    assert derived("SELECT count(DISTINCT item) FROM lines") == ("distinct", 2, {"bolt": 2, "nut": 1})
    assert derived("SELECT count(*) FROM (SELECT item FROM lines GROUP BY 1 HAVING count(*) > 1)") == (
        "count",
        1,
        {"bolt": None},
    )
    assert derived("SELECT min(weight), max(weight) FROM orders") == ("table", None, {})


def test_both_stores_give_the_same_inside_a_scope(any_store, collect, shop, shop_files):
    docs = collect(shop_files, any_store, vectors=False)
    for sql in (
        "SELECT city, sum(price) FROM orders JOIN customers USING (customer_id) GROUP BY 1",
        "SELECT count(*) FROM orders WHERE status = 'open' AND weight >= 2 AND placed < '2024-02-11'",
        "SELECT * FROM orders o WHERE mentions(o, 'closed')",
    ):
        ours, theirs = docs.query(sql), shop.query(sql)
        assert (ours.table, ours.coverage, ours.citations) == (theirs.table, theirs.coverage, theirs.citations)
    with Collection(any_store, where="status=closed", vectors=False) as scoped:
        assert names(scoped.query("SELECT * FROM orders")) == ["O-2", "O-4"]
        hidden = scoped.query("SELECT count(*) FROM orders WHERE order_id = 'O-1' OR _id LIKE '%O-1'")
        assert (hidden.value, "O-3" in hidden.model_dump_json()) == (0, False)
        assert scoped.query("SELECT path FROM files").table.rows == [["orders.csv"]]
        assert [table.name for table in scoped.catalog().tables] == ["orders"]


@pytest.mark.weaviate
def test_a_tenant_queries_only_its_own_rows(weaviate_url):
    for tenant, amount in (("ann", 5), ("bob", 7)):
        with Collection(f"{weaviate_url}&tenant={tenant}", vectors=False) as docs:
            docs.upload({"orders.csv": f"order,amount\nO-1,{amount}\nO-2,1\n".encode()})
    with Collection(f"{weaviate_url}&tenant=ann", vectors=False) as docs:
        assert docs.query("SELECT sum(amount) FROM orders").value == 6


def test_figures_has_a_row_for_each_cell_of_a_report(collect):
    report = (
        "# Acme Ltd annual report 2023\n\n## Income statement\n\n(EUR thousands)\n\n| | 2023 | 2022 |\n|---|---|---|\n"
        "| Revenue | 1,200 | 1,000 |\n| Cost of sales | 700 | 600 |\n| Net profit | 150 | 90 |\n"
    )
    answer = collect({"acme-2023.md": report}).query("SELECT period, value, unit FROM figures WHERE label = 'revenue'")
    assert answer.table.rows == [["FY2023", 1_200_000, "EUR"], ["FY2022", 1_000_000, "EUR"]]
    assert "| Revenue | 1,200 | 1,000 |" in answer.citations[0].quote
