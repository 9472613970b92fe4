"""A word that asks for an operation gets it, or leaves a doubt that names it."""

import pytest

from tests.support import names

FILES = {
    "bills": {"bills.csv": """Bill No,Client,Issued,Amount,Status,PO Number
B-1,Acme,2025-01-05,1200,Paid,PO-1
B-2,Bolt,2025-02-20,500,Paid,
B-3,Acme,2025-03-10,3000,Done,PO-2
B-4,Cove,2025-03-28,750,Cancelled,PO-3
B-5,Bolt,2025-04-01,2000,Void,
B-6,Cove,2025-05-15,1000,Paid,PO-4
"""},
    "spend": {"spend.csv": "Centre,Jan,Feb,Mar,Apr\nTravel,100,200,300,\nRent,900,900,950,950\nLegal,10,400,20,0\n"},
    "stock": {"items.csv": """Item,Depot,In Stock,Reorder Level,Unit Cost
Hammer,North,40,10,$6.00
Drill,South,5,8,$45.00
Saw,North,0,4,$12.00
Hose,South,38,6,$9.00
"""},
    "marks": {"marks.csv": "Pupil,Maths,English,Science\nAda,40,70,80\nBen,60,45,90\nCy,80,75,30\nDi,90,85,70\n"},
    "tickets": {"tickets.csv": """Ticket,Status,Assignee,Opened,Closed
T-1,Closed,Sam,2025-02-01,2025-03-02
T-2,Closed,Lou,2025-03-03,2025-03-10
T-3,Open,Sam,2025-03-05,
T-4,Closed,Sam,2025-03-20,2025-04-02
T-5,Open,Lou,2025-04-01,
"""},
    "paints": {"stock.csv": """SKU,Item,Category,In Stock,Unit Cost
S1,Gloss white,Paint,40,$6.00
S2,Matt blue,Paint,5,$45.00
S3,Saw,Tools,7,$12.00
S5,Primer,Paint,11,$9.00
"""},
    "reps": {"reps.csv": "Rep,Region,Sales\nAda,North,40\nBen,South,65\nCy,North,20\nDi,East,90\n"},
    "grants": {"grants.csv": "ID,Applicant,Status\nA-1,Ada Roe,Funded\nA-2,Ben Poe,Rejected\nA-3,Ada Roe,Funded\n"
               "A-4,Ben Poe,Funded\n"},
    "vet": {"visits.csv": """Visit,Date,Pet,Species,Vet
V1,2025-01-03,Rex,Dog,Dr Moss
V2,2025-01-09,Rex,Dog,Dr Moss
V3,2025-02-01,Tom,Cat,Dr Moss
V4,2025-02-11,Fido,Dog,Dr Moss
V5,2025-03-01,Bo,Dog,Dr Lee
V6,2025-03-04,Tom,Cat,Dr Lee
"""},
    "fleet": {
        "cars.csv": "Vehicle ID,Make,Miles\nV-1,Ford,10\nV-2,Kia,20\nV-3,Ford,30\n",
        "vans.csv": "Vehicle ID,Make,Miles\nV-4,Fiat,15\nV-5,Ford,25\n",
    },
    "trips": {"trips.csv": """Trip,Date,Driver,Customer,Distance (km),Charge,Rush
T-1,2025-01-04,Ada Roe,Acme,300,£100.00,true
T-2,2025-02-10,Ben Poe,Bolt,200,400.00,false
T-3,2025-03-15,Ben Poe,Acme,200,£50.00,false
T-4,2025-04-02,Ada Roe,Acme,20,£25.00,false
T-5,2025-05-20,Ada Roe,Bolt,10,£75.00,true
T-6,2025-05-22,Ada Roe,Bolt,15,£10.00,true
"""},
    "branches": {
        "stock_north.csv": "SKU,Product,Supplier,On Hand\nS-1,Rake,Acme,4\nS-2,Hose,Acme,7\nS-3,Pot,Bolt,9\n",
        "stock_south.csv": "SKU,Product,Supplier,On Hand\nS-1,Rake,Acme,10\nS-2,Hose,Acme,20\nS-3,Pot,Bolt,30\n",
    },
    "firm": {
        "staff.csv": "staff_id,name,grade,hourly_rate\nS1,Ada,Partner,£400\nS2,Ben,Clerk,£90\nS3,Cy,Clerk,£80\n",
        "entries.csv": "Entry,staff_id,Hours\nE-1,S1,2\nE-2,s1,3\nE-3,S2,4\nE-4,S3,1\nE-5,S2,6\nE-6,S3,1\n",
    },
    "jobs": {"jobs.csv": "Job,Work,Mechanic\nJ-1,Clutch,Gaz\nJ-2,Brakes,Lou\nJ-3,Tyres,Gaz\n"},
    "shop": {
        "customers.csv": "customer_id,name,city\nC1,Alder Cafe,York\nC2,Birch Hotel,Bath\nC3,Cedar School,York\n",
        "orders.csv": "order_id,customer_id,product,quantity\nO1,C1,Desk,1\nO2,C1,Lamp,2\nO3,C2,Chair,10\n"
        "O4,C3,Lamp,5\n",
    },
}  # fmt: skip


@pytest.mark.parametrize(
    ("files", "question", "value"),
    [
        ("bills", "How many bills were issued before March?", 2),
        ("bills", "How many bills were issued since March?", 4),
        ("bills", "How many bills were issued after March 10?", 3),
        ("bills", "What is the total amount excluding void bills?", 6450),
        ("bills", "How many bills have no PO number?", 2),
        ("bills", "How many bills are not done or cancelled?", 4),
        ("spend", "How much did Travel increase from Jan to Mar?", 200),
        ("spend", "Which centre dropped the most from Feb to Mar?", "Legal"),
        ("spend", "What is the average monthly spend on Travel?", 200),
        ("spend", "What is the total spend excluding Rent?", 1030),
        ("stock", "Which items are out of stock?", "Saw"),
        ("paints", "How many units of paint are in stock?", 56),
        ("paints", "How many units of Primer are in stock?", 11),
        ("reps", "How many more sales did Ada have than Ben?", -25),
        ("reps", "How many fewer sales did Ada have than Ben?", 25),
        ("reps", "How many more sales than Ada did Ben have?", 25),
        ("reps", "How much higher were the sales of North than East?", -30),
        ("reps", "What is the difference in sales between Ada and Ben?", 25),
        ("fleet", "How many cars are there?", 3),
        ("bills", "What is the amount of bill B-3?", 3000),
        ("trips", "How many trips were in April or May?", 3),
        ("trips", "What is the total charge in Q1?", 550),
        ("trips", "How much did we bill altogether?", 660),
        ("trips", "What % of trips were for Acme?", 50),
        ("stock", "Which depot has the most stock?", "South"),
        ("bills", "What is the total amount, any status?", 8450),
        ("grants", "How many applications were funded?", 3),
        ("vet", "How many dog visits did Dr Moss have?", 3),
    ],
)
def test_it_is_carried_out(collect, encoders, files, question, value):
    answer = collect(FILES[files]).ask(question)
    assert (answer.value, answer.status) == (value, "answered")


@pytest.mark.parametrize(
    ("files", "question", "unheeded"),
    [
        ("bills", "What is the average number of bills per client?", "average number of"),
        ("spend", "Which centres are blank for April?", "blank"),
        ("stock", "Which items are at or below the reorder level?", "at or below"),
        ("stock", "What is the total stock value?", "value"),
        ("tickets", "What is the oldest open ticket?", "open"),
        ("tickets", "Who closed the most tickets?", "Who"),
        ("tickets", "Which ticket took the longest to close?", "took the longest"),
        ("tickets", "How many tickets were closed in March?", "closed in"),
        ("marks", "How many pupils got less than 50 in any subject?", "in any subject"),
        ("shop", "How many customers have exactly one order?", "exactly one"),
        ("shop", "How many chairs did Birch Hotel order?", "How many chairs"),
        ("vet", "How many dogs did Dr Moss see?", "How many dogs"),
        ("stock", "How many items hold more than 50% of stock?", "50% of"),
        ("bills", "Who had the highest amount?", "Who"),
        ("jobs", "Who worked on J-1?", "Who"),
        ("trips", "Which truck did the most trips?", "Which truck"),
        ("marks", "How many girls got more than 50 in maths?", "girls"),
        ("fleet", "How many vehicles are there?", "vehicles"),
    ],
)
def test_a_query_that_lacks_it_is_not_sure(collect, encoders, files, question, unheeded):
    answer = collect(FILES[files]).ask(question)
    assert (answer.status, f'"{unheeded}"' in " ".join(answer.warnings)) == ("partial", True)


@pytest.mark.parametrize(
    ("files", "question", "value"),
    [
        ("trips", "Which driver covered the most kilometres?", "Ben Poe"),
        ("trips", "Which customer paid the least?", "Acme"),
        ("trips", "How many trips between February and April?", 3),
        ("trips", "How many trips did the driver charge more than £60 for?", 3),
        ("branches", "What is the total on hand in the south?", 60),
        ("branches", "What is the total on hand?", 80),
        ("trips", "Total charge across Acme trips", 175),
        ("trips", "What was the total charge from January to March 2025?", 550),
        ("firm", "What are the total hours of the partner grade?", 5),
        ("trips", "How many trips from 10 February to 2 April?", 3),
    ],
)
def test_its_likeliest_reading_is_given(collect, encoders, files, question, value):
    assert collect(FILES[files]).ask(question).value == value


def test_a_name_that_many_rows_have_is_listed_once(collect, encoders):
    assert sorted(names(collect(FILES["trips"]).ask("Which customers had a trip in May?"))) == ["Bolt"]


def test_they_are_the_last_answers_records_and_not_what_is_counted(collect, encoders):
    shop = collect(FILES["shop"])
    assert names(shop.ask("Which customers are in York?", thread="t")) == ["Alder Cafe", "Cedar School"]
    answer = shop.ask("How many orders do they have?", thread="t")
    assert (answer.status, answer.steps[0].result) == ("partial", "How many orders do the customers have?")
