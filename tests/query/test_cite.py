"""Each row knows its records."""

import pytest

MANY = {"parts.csv": "part,bin,size\n" + "".join(f"P-{n},{'ab'[n % 2]},{n}\n" for n in range(2500))}


def quotes(answer, row=0):
    return [answer.citations[n - 1].quote for n in answer.table.citations[row]]


@pytest.mark.parametrize(
    ("sql", "cited"),
    [
        ("SELECT weight FROM orders WHERE status = 'closed'", ["status: closed", "weight: 900 g"]),
        ("SELECT count(*) FROM orders WHERE weight > 1", ["weight: 5 kg", "weight: 2 kg"]),
        ("SELECT sum(quantity) FROM lines", ["quantity: 2"]),
        ("SELECT * FROM customers", ["customer_id: C1\nname: Avon\ncity: Hull\nzip: 01234"]),
        ("SELECT name FROM customers c WHERE NOT EXISTS (FROM orders "
         "WHERE customer_id = c.customer_id)", ["customer_id: C4", "name: Dale"]),
        ("SELECT count(*) FROM orders WHERE status = 'lost'", ["status: open"]),
    ],
)  # fmt: skip
def test_a_row_quotes_the_cells_that_were_used(shop, sql, cited):
    assert quotes(shop.query(sql)) == cited


@pytest.mark.parametrize(
    ("sql", "behind"),
    [
        ("SELECT city, sum(price) FROM customers JOIN orders USING (customer_id) GROUP BY 1", "Avon Cole O-1 O-2 O-4"),
        ("SELECT name FROM customers WHERE customer_id IN (SELECT "
         "customer_id FROM orders WHERE weight > 4)", "Avon O-1"),
        ("SELECT order_id FROM orders WHERE weight > (SELECT avg(weight) "
         "FROM orders WHERE status = 'open')", "O-1 O-3 O-5"),
        ("SELECT customer_id FROM customers INTERSECT SELECT customer_id FROM orders", "Avon O-1 O-2"),
        ("SELECT DISTINCT status FROM orders ORDER BY 1", "O-2 O-4"),
        ("SELECT sum(weight) OVER (PARTITION BY customer_id) FROM orders", "O-1 O-2"),
        ("SELECT lead(weight) OVER (ORDER BY placed) FROM orders", "O-1 O-2"),
        ("WITH t AS (SELECT status, count(*) n FROM orders GROUP BY 1) SELECT max(n) FROM t WHERE n < 3", "O-2 O-4"),
    ],
)  # fmt: skip
def test_the_records_behind_a_row_come_on_request(shop, sql, behind):
    answer = shop.query(sql, row=0)
    assert sorted(item.name for item in answer.items) == behind.split()
    assert all(item.citations for item in answer.items)


def test_a_total_cites_each_file_once(shop):
    answer = shop.query("SELECT sum(price * quantity) FROM orders JOIN lines USING (order_id)")
    assert sorted(citation.source for citation in answer.citations) == ["lines.csv", "orders.csv"]


def test_rows_and_quotes_come_a_page_at_a_time_and_none_is_lost(collect):
    docs = collect(MANY)
    pages = [docs.query("SELECT part FROM parts ORDER BY bin", offset, 1000) for offset in (0, 1000, 2000)]
    rows = [(row[0], quotes(page, n)[-1]) for page in pages for n, row in enumerate(page.table.rows)]
    assert sorted(rows) == sorted((f"P-{n}", f"part: P-{n}") for n in range(2500))
    assert [(page.table.total_rows, len(page.items), bool(page.notice("more_pages"))) for page in pages] == [
        (2500, 2500, True), (2500, 2500, True), (2500, 2500, False),
    ]  # fmt: skip
    asked = docs.ask("How many parts have a size over 99?")
    last = docs.query(asked.sql, offset=2399)
    assert (asked.value, last.value, [c.quote for c in last.citations]) == (2400, 2400, ["size: 2499"])
    assert last.items[-1].citations == [1]


def test_a_running_total_over_a_large_table_still_cites_every_row(collect):
    answer = collect(MANY).query("SELECT part, sum(size) OVER (ORDER BY size) FROM parts", offset=2499)
    assert (answer.table.rows, "part: P-2499" in quotes(answer)) == ([["P-2499", 2499 * 1250]], True)
