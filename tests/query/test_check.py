"""What is refused before anything runs, and the limits of what does run."""

import pytest

from tallyhop import InputError
from tallyhop.query import database
from tests.support import ORDERS


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("", "empty"),
        ("-- nothing", "0 statements"),
        ("SELECT 1; SELECT 2", "2 statements"),
        ("SELEC 1 FROM", "not valid SQL"),
        ("SELECT 'open", "quotation mark"),
        ("DROP TABLE orders", "Only a SELECT"),
        ("SET threads = 4", "Only a SELECT"),
        ("PRAGMA version", "Only a SELECT"),
        ("COPY orders TO 'x.csv'", "Only a SELECT"),
        ("ATTACH 'x.db'", "Only a SELECT"),
        ("SELECT * INTO copy FROM orders", "would write"),
        ("WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone", "cannot be run"),
        ("SELECT * FROM 'orders.csv'", "no table 'orders.csv'"),
        ("SELECT * FROM read_csv('orders.csv')", "FROM takes the collection's tables"),
        ("SELECT * FROM duckdb_settings()", "FROM takes the collection's tables"),
        ("SELECT * FROM duckdb_tables", "no table"),
        ("SELECT * FROM information_schema.tables", "not one of the collection's tables"),
        ("SELECT * FROM orders, LATERAL read_text('x')", "not among the functions"),
        ("SELECT (WITH duckdb_tables AS (SELECT 1) SELECT 1) FROM duckdb_tables", "no table"),
        ("SELECT current_setting('home_directory')", "current_setting is not among"),
        ("SELECT getenv('HOME')", "getenv is not among"),
        ("SELECT 'HOME'.getenv()", "getenv is not among"),
        ("SELECT version()", "not among"),
        ("SELECT current_user", "not among|no column"),
        ("SELECT list_aggregate([1], 'sum'), random()", "random is not among"),
        ("SELECT summ(weight) FROM orders", "The nearest: sum"),
        ("SELECT * FROM orders USING SAMPLE 1", "sample"),
        ("SELECT * FROM orders WHERE status = ?", "parameter"),
        ("SELECT * FROM order", "no table 'order'. The nearest: orders|not valid"),
        ("SELECT * FROM custmers", "The nearest: customers"),
        ("SELECT wieght FROM orders", "no column 'wieght'. The nearest: weight"),
        ("SELECT o.wieght FROM orders o", "The nearest: weight"),
        ("SELECT x.weight FROM orders o", "No table is called 'x'"),
        ("SELECT l.weight FROM lines l, orders o", "not in the table that is named before it, but in orders"),
        ("SELECT order_id FROM orders, lines", "orders.order_id or lines.order_id"),
        ("SELECT status, weight FROM orders GROUP BY status", "must appear in the GROUP BY"),
        ("SELECT holds(x, 'red') FROM orders o", r"holds\(t, 'claim'\)"),
        ("SELECT holds(o, status) FROM orders o", "words written out"),
        ("SELECT read(o, 'age', 'parsec') FROM orders o", "no type 'parsec'"),
        ("SELECT " + "(" * 2000 + "1" + ")" * 2000, "recursion depth"),
    ],
)
def test_anything_but_a_select_over_the_tables_is_refused_with_its_cause(shop, sql, cause):
    with pytest.raises(InputError, match=cause):
        shop.query(sql)


@pytest.mark.parametrize("sql", ["SELECT * FROM read_text('x')", "SET enable_external_access = true"])
async def test_the_database_itself_refuses_files_and_settings(sql):
    own = database.Database(lambda: 5, 5)
    own.seal()
    with pytest.raises(InputError, match=r"disabled|locked"):
        await own.run(sql)
    own.close()


def test_a_slow_query_stops_at_the_limit(collect):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    with pytest.raises(InputError, match=r"limit of 0\.2 seconds; --max-seconds"):
        collect(ORDERS, max_seconds=0.2).query(endless)


def test_a_large_query_stops_at_the_limit(shop, monkeypatch):
    monkeypatch.setitem(database._SETTINGS, "memory_limit", "20MB")
    with pytest.raises(InputError, match="of memory"):
        shop.query("SELECT count(DISTINCT i) FROM range(50000000) r(i)")
    monkeypatch.setattr(database, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="more than 1,000 cells"):
        shop.query("SELECT i FROM range(5000) r(i)")


@pytest.mark.parametrize("page", [{"offset": -1}, {"limit": "ten"}, {"row": -1}, {"row": 5}])
def test_a_page_that_cannot_be_is_refused(shop, page):
    with pytest.raises(InputError, match=r"whole number|no row 5"):
        shop.query("SELECT * FROM orders", **page)
