# One file for each supplier:
# tallyhop report examples/fleet-supplier-report.yaml --docs examples/fleet --out supplier.docx
version: 1
title: "Supplier profile: {supplier}"
for_each: supplier
figures:
  - label: Annual spend
    question: What is the annual spend of {supplier}?
  - label: Delivery time
    question: What is the delivery time of {supplier}?
  - label: Contract ends
    question: When does the contract of {supplier} end?
sections:
  - title: Among our suppliers
    questions:
      - label: Delivery times
        question: Compare the delivery time of the suppliers.
