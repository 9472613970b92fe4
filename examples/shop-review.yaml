version: 1
title: "Quarterly review: {quarter}"
parameters:
  quarter: Q2 2025
figures:
  - label: Orders
    question: How many orders were there in {quarter}?
  - label: Revenue
    sql: >
      SELECT sum(quantity * price) AS "revenue (GBP)" FROM orders JOIN products USING ("product id")
      WHERE "order date" BETWEEN $quarter_start AND $quarter_end
  - label: Pieces sold
    question: What is the total quantity of the orders in {quarter}?
sections:
  - title: Sales
    questions:
      - label: Revenue by month, up to the end of {quarter}
        sql: >
          SELECT strftime("order date", '%Y-%m') AS month, sum(quantity * price) AS "revenue (GBP)"
          FROM orders JOIN products USING ("product id") WHERE "order date" <= $quarter_end GROUP BY 1 ORDER BY 1
      - label: Pieces by product and region
        sql: >
          SELECT "product name" AS product, region, sum(quantity) AS pieces
          FROM orders JOIN products USING ("product id") JOIN customers USING ("customer id")
          WHERE "order date" BETWEEN $quarter_start AND $quarter_end GROUP BY 1, 2 ORDER BY 1, 2
  - title: Customers
    questions:
      - Who are the top 3 customers by quantity in {quarter}?
      - Which customers have no orders?
