"""A quarterly review on four related tables, written as SQL."""

import json

import pytest

from tallyhop import Collection
from tallyhop.evaluation.cases import cases_in
from tallyhop.evaluation.grading import is_right
from tests.support import SHARED

FOLDER = SHARED / "data" / "analyst" / "northwind"
Q1 = "orderDate BETWEEN '1998-01-01' AND '1998-03-31'"
Q4 = "orderDate BETWEEN '1997-10-01' AND '1997-12-31'"
LINES = "order_details d JOIN orders USING (orderID)"
REVENUE = "sum(d.unitPrice * quantity * (1 - discount))"
BUYERS = "SELECT companyName FROM customers JOIN orders USING (customerID) WHERE"
SQL = {
    "A01": f"SELECT count(*) FROM orders WHERE {Q1}",
    "A02": f"SELECT {REVENUE} FROM {LINES} WHERE {Q1}",
    "A03": f"SELECT {REVENUE} FROM {LINES} WHERE year(orderDate) = 1998 AND quarter(orderDate) = 1",
    "A04": f"SELECT 100 * count(*) FILTER (WHERE {Q1}) / count(*) FILTER (WHERE {Q4}) - 100 FROM orders",
    "A05": "SELECT 'Q' || quarter(orderDate), count(*) FROM orders WHERE year(orderDate) = 1997 GROUP BY 1",
    "A06": f"SELECT companyName, {REVENUE} FROM {LINES} JOIN customers USING (customerID) WHERE {Q1} "
    "GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
    "A07": f"SELECT productName FROM {LINES} JOIN products USING (productID) WHERE {Q1} "
    "GROUP BY 1 ORDER BY sum(quantity) DESC LIMIT 1",
    "A08": f"SELECT avg(total) FROM (SELECT {REVENUE} AS total FROM {LINES} WHERE {Q1} GROUP BY orderID)",
    "A09": f"SELECT count(DISTINCT customerID) FROM orders WHERE {Q1}",
    "A10": f"{BUYERS} {Q4} EXCEPT {BUYERS} {Q1}",
    "A11": "SELECT companyName FROM customers WHERE customerID NOT IN (SELECT customerID FROM orders)",
    "A12": f"SELECT count(*) FROM orders WHERE {Q1} AND shippedDate > requiredDate",
    "A13": f"SELECT avg(shippedDate - orderDate) FROM orders WHERE {Q1}",
    "A14": "SELECT count(*) FROM orders WHERE shippedDate IS NULL",
    "A15": f"SELECT sum(freight) FROM orders WHERE {Q1}",
    "A16": f"SELECT shipCountry, count(*) FROM orders WHERE {Q1} GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
    "A17": f"SELECT 100 * count(*) FILTER (WHERE shipCountry = 'USA') / count(*) FROM orders WHERE {Q1}",
    "A18": "SELECT shipVia, avg(freight) FROM orders WHERE year(orderDate) = 1998 GROUP BY 1",
    "A19": f"SELECT employeeID, count(*) FROM orders WHERE {Q1} GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
    "A20": "SELECT productName FROM products WHERE unitsInStock < reorderLevel",
    "A21": "SELECT count(*) FROM products WHERE discontinued = 1",
    "A22": "SELECT sum(unitPrice * unitsInStock) FROM products",
    "A23": "SELECT 100 * count(*) FILTER (WHERE discount > 0) / count(*) FROM order_details",
    "A24": f"SELECT sum(quantity) FROM {LINES} JOIN customers USING (customerID) JOIN products USING (productID) "
    "WHERE productName = 'Chai' AND country = 'Germany' AND year(orderDate) = 1997",
}


@pytest.fixture(scope="module")
def northwind(tmp_path_factory):
    if not FOLDER.is_dir():
        pytest.skip("../shared is not here")
    with Collection(tmp_path_factory.mktemp("northwind"), vectors=False) as collection:
        collection.ingest(FOLDER / "docs")
        yield collection


@pytest.mark.parametrize("name", SQL)
def test_each_question_is_right_and_sure_as_sql(northwind, name):
    [case] = cases_in(row for row in map(json.loads, (FOLDER / "questions.jsonl").open()) if row["id"] == name)
    answer = northwind.query(SQL[name])
    assert (is_right(case, answer), answer.status, all(answer.table.citations)) == (True, "answered", True)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many have a discount of 0?", 1317),
        ("How many have a discount under 0.1?", 1510),
        ("How many have a discount?", 838),
        ("How many orders are there?", 830),
        ("How many orders have not been shipped?", 21),
        ("How many orders were ordered in 1997?", 408),
    ],
)
def test_no_condition_is_dropped_or_added(northwind, encoders, question, value):
    answer = northwind.ask(question)
    assert (answer.status, answer.value) == ("answered", value)
