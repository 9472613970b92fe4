version: 1
kinds:
  order_details:
    columns:
      revenue: {sql: unitPrice * quantity * (1 - discount)}
