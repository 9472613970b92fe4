# tallyhop report examples/fleet-report.yaml --docs examples/fleet --out fleet.html
version: 1
title: Fleet maintenance report
text: >
  Service intervals, warranties and suppliers for the Oxbarrow depot, drawn from the workshop manual
  and the supplier files. Intervals are in running hours.

figures:
  - label: Machines in the fleet
    question: How many machines are there?
  - label: On a 500-hour oil change
    question: How many machines require an oil change every 500 hours?
  - label: Average weight
    question: What is the average weight of the machines, in tonnes?
  - label: Annual spend with suppliers
    question: What is the total annual spend?

sections:
  - title: Oil changes
    questions:
      - label: Hours between oil changes
        question: What differences are there in how the machines require oil changes?
      - label: Electric machines, which need none
        question: Which machines are electric?

  - title: Service schedule
    new_page: true
    text: The regular interval for each task, and the length of the warranty.
    matrix:
      rows: machine
      columns:
        Oil change: How often is the oil changed on the {machine}?
        Air filter: How often is the air filter replaced on the {machine}?
        Warranty: How many months does the warranty last on the {machine}?

  - title: Purchasing
    questions:
      - label: Annual spend by supplier
        question: Compare the annual spend of the suppliers.
      - Why did we move our filter orders?

  - title: Suppliers
    for_each: supplier
    questions:
      - label: Country
        question: What is the country of {supplier}?
      - label: Delivery time
        question: What is the delivery time of {supplier}?
      - label: Contract ends
        question: When does the contract of {supplier} end?
