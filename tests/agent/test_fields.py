"""Questions that fields answer, from the words to the figure."""

import pytest

from tallyhop import Collection, InputError
from tests.support import names

SHIPS = """ship,port,weight (t),launched,status,cargo,price,replaced by
Avon,Hull,120,2001-03-01,Approved,"coal, salt",€10,Clyde
Brent,Hull,80,2010-06-30,Not Approved,salt,€30,
Clyde,Leith,200,2010-07-01,Approved,"timber, coal, wool",€20,
Derwent,Leith,,2020-12-31,Not Approved,,$99,
Eden,Cork,200,,On Hold,wool,€5,Derwent
"""


@pytest.fixture(scope="module")
def ships(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("ships")
    (folder / "ships.csv").write_text(SHIPS)
    with Collection(folder / "store") as collection:
        collection.ingest(folder, vectors_now=False)
        yield collection


@pytest.mark.parametrize(
    ("question", "members"),
    [
        ("How many ships are there?", "ABCDE"),
        ("How many are approved?", "AC"),
        ("How many ships are not approved?", "BD"),
        ("how many ships are on hold", "E"),
        ("Which ships weigh more than 100,000 kg?", "ACE"),
        ("Which ships weigh between 80 and 120 tonnes?", "AB"),
        ("List the ships launched before July 2010.", "AB"),
        ("Which ships were launched in 2010 or later?", "BCD"),
        ("Which ships carry coal and wool?", "C"),
        ("Which ships carry salt or wool?", "ABCE"),
        ("Which ships in Hull or Cork don't carry salt?", "E"),
        ("Which ships have at least two cargoes?", "AC"),
        ("Which shipps mention timber?", "C"),
        ("Which ship was replaced by Clyde?", "A"),
        ("Which ship replaced Eden?", "D"),
        ("Which is the heaviest ship?", "CE"),
        ("What are the two oldest ships?", "AB"),
    ],
)
def test_a_set_has_exactly_its_members_each_with_a_quote(ships, question, members):
    answer = ships.ask(question)
    assert ("".join(name[0] for name in names(answer)), answer.status) == (members, "answered")
    assert all(item.citations for item in answer.items)
    coverage = answer.coverage
    assert coverage.matched + coverage.rejected + coverage.not_stated + coverage.unsure == coverage.total == 5


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What is the total weight of the ships in Hull, in kg?", 200_000),
        ("What is the average weight?", 150),
        ("What percentage of ships are in Leith?", 40),
        ("How many different ports are there?", 3),
        ("In which year were the most ships launched?", "2010"),
        ("When was Brent launched?", "2010-06-30"),
        ("What is the port of the oldest ship?", "Hull"),
        ("What is the port of the ship that replaced Avon?", "Leith"),
        ("Is Avon approved?", True),
        ("How many ships weigh over 900 tonnes?", 0),
    ],
)
def test_a_figure_is_computed_in_code(ships, question, value):
    answer = ships.ask(question)
    assert (answer.value, answer.status) == (value, "answered")


@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("Break the ships down by port.", {"Hull": 2, "Leith": 2, "Cork": 1}),
        ("How many ships per cargo?", {"coal": 2, "salt": 2, "wool": 2, "timber": 1}),
        ("Average weight by port", {"Hull": 100, "Leith": 200, "Cork": 200}),
        ("Compare the weight of Avon and Brent.", {"Avon": 120, "Brent": 80}),
    ],
)
def test_groups_and_comparisons_are_tables(ships, question, table):
    assert {item.name: item.value for item in ships.ask(question).items} == table


@pytest.mark.parametrize(
    "question",
    [
        "What is the weight of Derwent?",
        "What is the weight of Severn?",
        "Which ship replaced Brent?",
        "What is the average crew of the ships?",
    ],
)
def test_what_the_documents_lack_is_not_found_and_never_a_neighbours_value(ships, question):
    answer = ships.ask(question)
    assert (answer.status, answer.value, answer.items) == ("not_found", None, [])


def test_a_record_without_the_field_is_not_stated_rather_than_rejected(ships):
    coverage = ships.ask("How many ships weigh less than 100 tonnes?").coverage
    assert (coverage.matched, coverage.rejected, coverage.not_stated) == (1, 3, 1)


def test_currencies_are_never_added(ships):
    answer = ships.ask("What is the total price?")
    assert (answer.value, answer.unit, answer.status, [row.name for row in answer.unsure]) == (
        65,
        "EUR",
        "partial",
        ["Derwent"],
    )


def test_a_condition_that_no_field_has_is_not_dropped(ships):
    answer = ships.ask("How many approved ships are painted green?")
    assert answer.status != "answered"
    assert "painted green" in answer.understood_as


def test_a_date_that_reads_two_ways_is_unsure_until_another_file_settles_it(collect, write):
    docs = collect({"a.md": "# Note A\n\nDate: 03/04/2024\n", "b.md": "# Note B\n\nDate: 2024-04-20\n"})
    answer = docs.ask("How many notes are from April 2024?")
    assert (answer.value, answer.status, [row.name for row in answer.unsure]) == (1, "partial", ["Note A"])
    docs.ingest(write({"c.md": "# Note C\n\nDate: 25/12/2024\n"}), vectors_now=False)
    assert (docs.ask("How many notes are from April 2024?").value, docs.ask("How many files are there?").value) == (
        2,
        3,
    )


def test_both_stores_take_odd_names_similar_codes_and_far_dates(collect, any_store):
    docs = collect(
        {"parts.csv": "id,max_temp,Größe,expires\nAB-100,5,x,9999-12-31\nAB-100-X,9,y,2020-01-01\n"}, any_store
    )
    assert docs.ask("What is the max temp of AB-100?").value == 5
    assert names(docs.ask("Which parts expire after 2100?")) == ["AB-100"]


def test_a_scope_bounds_totals_names_and_the_catalog(collect, any_store, encoders):
    collect({"ships.csv": SHIPS}, any_store)
    with Collection(any_store, where=["port=hull", "weight >= 100 t"]) as scoped:
        assert scoped.ask("How many ships are there?").coverage.total == 1
        assert scoped.ask("When was Brent launched?").status == "not_found"
        assert "Leith" not in scoped.catalog().model_dump_json()
    with Collection(any_store, where="prot=Hull") as typo, pytest.raises(InputError, match="Did you mean 'port'"):
        typo.catalog()


YARD = {
    f"{name.lower()}.md": (
        f"---\nname: {name}\nbuilt: {built}\nengine: {engine}\npermit expires: "
        f"{expires}-01-01\nbuilder: Ann\n---\n\nIt floats.\n"
    )
    for name, built, engine, expires in [
        ("Tern", 1990, "diesel", 2030),
        ("Skua", 2010, "electric", 2027),
        ("Auk", 2000, "diesel", 2028),
    ]
}
YARD["repairs.csv"] = (
    "repair,boat,trade,cost_eur,Qty\nR1,Tern,Electrical,10,1\nR2,Skua,Paint,20,2\nR3,Skua,Paint,30,3\nR4,Auk,Electrical,5,4\nR5,Skua,Paint,1,5\n"
)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many boats are in the fleet?", 3),
        ("Which is older, Skua or Tern?", "Tern"),
        ("Who built Auk?", "Ann"),
        ("How many repairs were done on electric boats?", 3),
        ("Which boat has the most repairs?", "Skua"),
        ("How much did we spend on paint repairs?", 51),
        ("What is the quantity of R4?", 4),
    ],
)
def test_kinds_are_named_and_joined_by_their_references(collect, encoders, question, value):
    answer = collect(YARD).ask(question)
    assert (answer.value, answer.status) == (value, "answered")


SHOP = {
    "customers.csv": "customer,country\nAlfa,Sweden\nBeta,Italy\nGamma,\n",
    "orders.csv": """id,customer,date,pieces,paid,rating,email,phone,priority,state,note
1,Alfa,2023-05-01,5,1,4,a@example.org,555 1,urgent,open,pumps
2,Beta,2024-06-30,7,0,,,555 2,normal,open,valves
3,Gamma,2024-07-01,2,0,,c@example.org,,normal,closed,gaskets
4,,2025-01-01,5,1,,d@example.org,555 4,urgent,closed,none
5,Alfa,2025-02-01,9,0,2,e@example.org,555 5,normal,open,none
""",
}


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many orders are paid?", 2),
        ("How many orders in 2024 have 5 or more pieces?", 1),
        ("How many orders were placed in 2023 and 2024?", 3),
        ("How many orders mention pumps, valves or gaskets?", 3),
        ("How many orders have no email or no phone?", 2),
        ("How many non-urgent open orders are there?", 2),
        ("How many orders have a rating above 3?", 1),
        ("What percentage of orders that are urgent are open?", 50),
        ("How many orders were placed by 30 June 2024?", 2),
        ("How many orders are not from customers in Sweden?", 1),
    ],
)
def test_scope_of_comparators_negation_and_lists(collect, encoders, question, value):
    answer = collect(SHOP).ask(question)
    assert (answer.value, answer.status) == (value, "answered")


def test_an_event_that_no_date_field_records_is_not_taken_for_another_in_silence(collect, encoders):
    answer = collect({"employees.csv": "name,hire date\nAnn,2020-01-01\nBo,2021-01-01\n"}).ask(
        "How many employees resigned in 2020?"
    )
    assert (answer.status, '"resigned"' in answer.warnings[0]) == ("partial", True)
