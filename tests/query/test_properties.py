"""Random queries over random tables."""

import csv
import io
import tempfile

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallyhop import Collection

SALE = st.tuples(
    st.sampled_from(["S0", "S1", "S2", "S9", None]),
    st.sampled_from(["red", "green", "blue", None]),
    st.none() | st.integers(-3, 9),
    st.none() | st.decimals(0, 20, places=2),
    st.none() | st.sampled_from(["2023-12-31", "2024-01-15", "2024-02-29"]),
)
SALES = st.lists(SALE, max_size=9).map(lambda rows: [("S0", "red", 1, "2.50", "2024-01-15"), *rows])
SHOPS = [("S0", "north", 10), ("S1", "south", 20), ("S2", "north", None), ("S3", None, 40)]
ATOM = st.one_of(
    st.builds("s.units {} {}".format, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), st.integers(-3, 9)),
    st.builds("s.price {} {}".format, st.sampled_from(["=", "<", ">="]), st.decimals(0, 20, places=1)),
    st.builds("s.sold {} DATE '2024-01-15'".format, st.sampled_from(["=", "<", ">", ">="])),
    st.sampled_from([
        "s.colour = 'red'", "s.colour IN ('green', 'blue')", "s.colour LIKE '%e'", "s.colour IS NULL",
        "s.units IS NOT NULL", "s.units BETWEEN 0 AND 4", "year(s.sold) = 2024", "s.units * s.price > 10",
    ]),
)  # fmt: skip
PLAIN = st.recursive(
    ATOM,
    lambda p: (
        st.builds("({} AND {})".format, p, p) | st.builds("({} OR {})".format, p, p) | st.builds("NOT ({})".format, p)
    ),
    max_leaves=3,
)
INNER = st.sampled_from([
    "true",
    "s.shop_id IN (SELECT shop_id FROM shops WHERE area = 'north')",
    "EXISTS (SELECT 1 FROM shops h WHERE h.shop_id = s.shop_id AND staff > 10)",
])  # fmt: skip
WHERE = st.builds("{} AND {}".format, PLAIN, INNER)
TOTALS = [
    "SELECT 'all', count(*), sum(units) FROM sales s WHERE {}",
    "SELECT colour, count(*), sum(price) FROM sales s WHERE {} GROUP BY colour",
    "SELECT area, count(*), sum(units * price) FROM sales s JOIN shops USING (shop_id) WHERE {} GROUP BY 1",
    "WITH t AS (SELECT shop_id, sum(units) u FROM sales s WHERE {} GROUP BY 1) "
    "SELECT area, count(*), sum(u) FROM t JOIN shops USING (shop_id) GROUP BY 1",
]
OTHERS = [
    "SELECT * FROM sales s WHERE {}",
    "SELECT DISTINCT colour, month(sold) FROM sales s WHERE {}",
    "SELECT h.shop_id, avg(price) FROM shops h LEFT JOIN sales s ON s.shop_id "
     "= h.shop_id WHERE {} OR s.id IS NULL GROUP BY 1",
    "SELECT id, rank() OVER (ORDER BY units), sum(price) OVER (PARTITION BY colour) FROM sales s WHERE {}",
    "SELECT id FROM sales s WHERE {} AND units >= (SELECT avg(units) FROM sales)",
    "SELECT colour FROM sales s WHERE {} GROUP BY 1 HAVING count(*) > 1 QUALIFY rank() OVER (ORDER BY max(units)) = 1",
    *(f"SELECT shop_id FROM sales s WHERE {{}} {op} SELECT shop_id FROM sales WHERE units > 2"
      for op in ("UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")),
]  # fmt: skip


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(), *rows])
    return text.getvalue().encode()


def numbered(sales):
    return [(f"X{n}", *row) for n, row in enumerate(sales)]


def store(docs, sales):
    docs.upload(
        {
            "sales.csv": as_csv("id shop_id colour units price sold", sales),
            "shops.csv": as_csv("shop_id area staff", SHOPS),
        }
    )


@pytest.fixture(scope="module")
def docs():
    with tempfile.TemporaryDirectory() as folder, Collection(folder, vectors=False) as collection:
        yield collection


def bare(sales, sql, shops=SHOPS):
    with duckdb.connect() as db:
        db.execute("CREATE TABLE sales (id TEXT, shop_id TEXT, colour TEXT, units INT, price DECIMAL(9, 2), sold DATE)")
        db.execute("CREATE TABLE shops (shop_id TEXT, area TEXT, staff INT)")
        for table, row in [*(("sales", sale) for sale in sales), *(("shops", shop) for shop in shops)]:
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return db.execute(sql).fetchall()


def comparable(rows):
    def cell(value):
        return (
            str(value) if value is None or isinstance(value, str) or hasattr(value, "year") else f"{float(value):.6f}"
        )

    return sorted([cell(value) for value in row] for row in rows)


@pytest.mark.slow
@settings(max_examples=150)
@given(SALES.map(numbered), st.sampled_from(TOTALS + OTHERS), WHERE)
def test_a_result_is_that_of_bare_duckdb_and_every_row_is_cited(docs, sales, shape, where):
    store(docs, sales)
    table = docs.query(shape.format(where)).table
    assert comparable(table.rows) == comparable(bare(sales, shape.format(where)))
    assert all(table.citations)


@settings(max_examples=60)
@given(SALES.map(numbered), PLAIN)
def test_coverage_is_the_three_values_of_the_condition(docs, sales, where):
    store(docs, sales)
    coverage = docs.query(f"SELECT count(*) FROM sales s WHERE {where}").coverage
    seen = [value for (value,) in bare(sales, f"SELECT {where} FROM sales s")]
    assert (coverage.matched, coverage.rejected, coverage.not_stated) == tuple(map(seen.count, (True, False, None)))
    assert (coverage.total, coverage.unsure) == (len(sales), 0)


@settings(max_examples=40)
@given(SALES.map(numbered), st.sampled_from(TOTALS), WHERE)
def test_a_total_needs_only_the_records_behind_it(docs, sales, shape, where):
    store(docs, sales)
    sql = shape.format(where)
    for place, row in enumerate(docs.query(sql).table.rows):
        behind = {item.record_id.rpartition("=")[2] for item in docs.query(sql, row=place).items}
        kept = [sale for sale in sales if sale[0] in behind]
        assert comparable([row])[0] in comparable(bare(kept, sql, [shop for shop in SHOPS if shop[0] in behind]))
