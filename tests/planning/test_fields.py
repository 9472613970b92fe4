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


def stored(tmp_path_factory, name, table):
    folder = tmp_path_factory.mktemp(name)
    (folder / f"{name}.csv").write_text(table)
    with Collection(folder / "store") as collection:
        collection.ingest(folder, vectors_now=False)
        yield collection


@pytest.fixture(scope="module")
def ships(tmp_path_factory, encoders):
    yield from stored(tmp_path_factory, "ships", SHIPS)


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
    ],
)
def test_what_the_documents_lack_is_not_found_and_never_a_neighbours_value(ships, question):
    answer = ships.ask(question)
    assert (answer.status, answer.value, answer.items) == ("not_found", None, [])


def test_a_record_without_the_field_is_not_stated_rather_than_rejected(ships):
    coverage = ships.ask("How many ships weigh less than 100 tonnes?").coverage
    assert (coverage.matched, coverage.rejected, coverage.not_stated) == (1, 3, 1)


def test_a_grouped_figure_accounts_for_the_records_that_lack_it(ships):
    answer = ships.ask("Average weight by port")
    assert (answer.coverage.matched, answer.coverage.not_stated, answer.coverage.total) == (4, 1, 5)
    assert "Not stated for 1 ship: Derwent" in answer.text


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
    assert (answer.status, answer.warnings[0]) == ("partial", '"painted green" was not used.')


def test_a_measure_that_no_field_has_is_not_taken_from_another(ships):
    answer = ships.ask("What is the average crew of the ships?")
    assert (answer.status, answer.value) == ("unclear", None)


def test_groups_by_two_columns_and_groups_that_lack_a_row(parcels):
    assert parcels.ask("How many parcels are there by carrier and origin?").table.rows[0] == ["Swift", "Hull", 2]
    assert names(parcels.ask("Which carrier has no late parcels?")) == ["Tern"]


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


PARCELS = """id,title,origin,destination,carrier,risk,priority,sent,ends,cost,insured value,late,damaged,contents
P-1,Lamps,Hull,York,Swift,High,Low,2023-03-01,2025-01-01,€10,€500,yes,no,glass
P-2,Chairs,Hull,Bath,Swift,Low,High,2023-06-01,2024-01-01,€20,€400,yes,yes,"glass, wood"
P-3,Desks,York,Hull,Swift,High,High,2024-03-01,2024-06-01,€30,€300,no,yes,wood
P-4,Rugs,Bath,York,Norda,Low,High,2024-05-01,2024-07-01,€40,€200,yes,no,wool
P-5,Vases,Hull,York,Norda,Low,Low,2024-09-01,2024-10-01,€100,€100,no,no,"glass, wool"
P-6,Stools,York,Bath,Tern,Low,,2025-01-01,2024-11-01,€200,€50,no,no,wood
"""


@pytest.fixture(scope="module")
def parcels(tmp_path_factory, encoders):
    yield from stored(tmp_path_factory, "parcels", PARCELS)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many parcels went to Hull?", 1),
        ("How many parcels came from Hull?", 3),
        ("How many parcels went from York or Bath to Hull?", 1),
        ("How many parcels not from Hull went to York?", 1),
        ("How many high priority low risk parcels are there?", 2),
        ("How many parcels have only glass as their contents?", 1),
        ("How many late damaged parcels are there?", 1),
        ("How many Swift parcels are late or Norda parcels are damaged?", 2),
        ("How many parcels were sent in or before 2024?", 5),
        ("How many parcels have a cost greater than or equal to €40?", 3),
        ("Which parcel ends last?", "Lamps"),
        ("Which parcel has the second highest cost?", "Vases"),
        ("Which carrier has more than 2 parcels?", "Swift"),
        ("How many carriers have more than one parcel?", 2),
        ("What share of the total cost went to Norda parcels?", 35),
        ("Are all Swift parcels late?", False),
        ("Do all parcels from Bath have a cost above €5?", True),
    ],
)
def test_small_words_choose_the_field_and_the_operation(parcels, question, value):
    answer = parcels.ask(question)
    assert (answer.value, answer.status) == (value, "answered")


@pytest.mark.parametrize(
    ("question", "warning"),
    [
        ("How many Hull parcels are there?", "origin or destination"),
        ("How many parcels went to or from Hull?", "origin or destination"),
        ("How many parcels are over €150?", "other ways"),
        ("How many parcels have the same origin and destination?", '"same" was not used'),
        ("How many parcels have a cost of about €35?", "about"),
        ("Which parcel has the highest cost for each carrier?", "other ways"),
        ("Which carriers have fewer than 2 late parcels?", "left out"),
        ("Do all parcels to Bath have high priority?", "not all say"),
    ],
)
def test_a_guess_between_fields_or_an_unused_word_makes_the_answer_partial(parcels, question, warning):
    answer = parcels.ask(question)
    assert (answer.status, warning in " ".join(answer.warnings)) == ("partial", True)


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("Compare the cost of P-1 and P-3.", ["Desks (P-3)", "Lamps (P-1)"]),
        ("List the damaged parcels by ID.", ["Chairs (P-2)", "Desks (P-3)"]),
        ("List the damaged parcels.", ["Chairs", "Desks"]),
    ],
)
def test_records_show_their_ids_where_the_question_goes_by_them(parcels, question, shown):
    assert names(parcels.ask(question)) == shown


@pytest.mark.parametrize(("last", "line"), [(90, "Far from the others: Fay: 90 kilograms"), (14, None)])
def test_an_open_comparison_names_only_the_values_far_from_the_rest(collect, encoders, last, line):
    rows = zip(("Ada", "Bea", "Cat", "Dot", "Eve", "Fay"), (10, 11, 11, 12, 13, last), strict=True)
    docs = collect({"goats.csv": "name,weight\n" + "".join(f"{name},{weight} kg\n" for name, weight in rows)})
    lines = docs.ask("Compare the weight of the goats.").text.splitlines()
    assert [each.partition(" [")[0] for each in lines if each.startswith("Far")] == ([line] if line else [])


STAFF = """name,team,role,age,salary,bonus,skills
Ann Roe,Engineering,Manager,60,50,0,"Welsh, Urdu"
Bo Lee,Engineering,Senior Manager,20,40,5,Welsh
Cy Poe,Sales,Engineer,45,30,5,Urdu
Di Fox,Sales,Clerk,45,50,0,Urdu
"""


@pytest.mark.parametrize(
    ("question", "value", "status"),
    [
        ("How many employees are in Engineering?", 2, "answered"),
        ("How many employees are managers?", 2, "partial"),
        ("How many employees have the highest salary?", 2, "answered"),
        ("How many employees do not have both Welsh and Urdu?", 3, "answered"),
        ("How many employees earn more than the average?", 2, "answered"),
        ("Which team has the oldest employees on average?", "Sales", "answered"),
        ("What is the average salary outside Sales?", 45, "answered"),
    ],
)
def test_a_word_is_not_taken_for_a_field_or_value_that_it_only_resembles(collect, encoders, question, value, status):
    answer = collect({"employees.csv": STAFF}).ask(question)
    assert (answer.value, answer.status) == (value, status)


def test_a_repeated_preposition_asks_for_a_figure_for_each(ships):
    apart = ships.ask("What is the average weight of the ships in Hull and in Cork?")
    assert {item.name: item.value for item in apart.items} == {"Hull": 100, "Cork": 200}
    assert ships.ask("What is the total weight of the ships in Hull and Cork?").value == 400


def proposal(n):
    status = "proposed" if n < 3 else "accepted"
    tracker = f"tracker: https://example.org/p{n}/issues\n" if n % 2 else ""
    needs = "needs:\n- id: cache\n  since: 2\n- id: queue\n" if n < 5 else "needs:\n- id: queue\n"
    aside = "\n\nState: an aside in the text" if n < 2 else ""
    return (
        f"---\ntitle: Change {'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[n] * 3}\nstatus: {status}\n"
        f"sent: 2024-01-{n + 1:02}\n{tracker}{needs}"
        f"contact:\n  name: {'Ines Varga' if n < 4 else 'Olu Bright'}\n  room: {n}\n---\n\n# QEP-{n:04}: A change\n\n"
        f"This proposal is short. This QEP says so. {'It goes on for a while. ' * 70}{aside}\n"
    )


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many proposals were sent in 2024?", 26),
        ("How many proposals are proposed?", 3),
        ("How many QEPs need cache?", 5),
        ("How many QEPs have Ines Varga as their contact?", 4),
        ("How many QEPs have no issue tracker?", 13),
        ("What is the status of QEP 2?", "proposed"),
        ("What is the status of QEP-0007?", "accepted"),
    ],
)
def test_a_header_is_asked_as_people_write_it(collect, encoders, question, value):
    assert (
        collect({f"qeps/change-{'abcdefghijklmnopqrstuvwxyz'[n]}.md": proposal(n) for n in range(26)})
        .ask(question)
        .value
        == value
    )


@pytest.mark.parametrize(
    ("question", "cells"),
    [
        ("What is the lowest and highest price?", [5, 9]),
        ("What is the arrival of Alder?", ["2024-03-01 17:45:00"]),
    ],
)
def test_no_part_of_a_result_is_lost(collect, question, cells):
    boats = "name,price,arrival\nAlder,5,2024-03-01 17:45\nBirch,9,2024-03-02 08:10\nCedar,7,2024-03-04 09:00\n"
    answer = collect({"boats.csv": boats}).ask(question)
    assert (answer.status, answer.table.rows[0][-len(cells) :]) == ("answered", cells)


def test_a_hyphenated_noun_is_no_claim_about_the_records(collect, encoders):
    files = {
        f"{n}.md": f"---\nvendor: {'Acme' if n < 3 else 'Borg'}\n---\n\nA disk filled up at {n}." for n in range(5)
    }
    answer = collect(files).ask("How many write-ups have the vendor Acme?")
    assert (answer.value, "holds(" in answer.sql) == (3, False)


def test_a_period_has_all_of_its_last_day_and_a_ranking_goes_by_the_hour(collect):
    times = ["2024-02-29T08:00:00", "2024-03-01T00:00:00", "2024-03-31T09:00:00", "2024-03-31T23:30:00"]
    docs = collect(
        {f"reports/{n}.md": f"# Report R{n}\n\nDate: {time}\n\nAll is well." for n, time in enumerate(times)}
    )
    assert docs.ask("How many reports are from March 2024?").value == 3
    assert [item.name for item in docs.ask("Which report has the latest date?").items] == ["Report R3"]


@pytest.mark.parametrize(
    ("question", "count"),
    [
        ("How many tasks are done?", 2),
        ("How many tasks are not done?", 4),
        ("How many done tasks are there?", 2),
        ("How many tasks have the status done?", 2),
        ("How many tasks are available?", 1),
        ("How many tasks are manual?", 4),
        ("How many manual tasks are done?", 1),
        ("How many tasks are off?", 1),
        ("How many tasks are there?", 6),
        ("How many tasks are listed?", 6),
    ],
)
def test_a_small_word_is_a_condition_where_a_field_has_it_as_a_value(collect, encoders, question, count):
    table = (
        "task,status,method\nPlumb,open,manual\nTile,open,manual\nRoof,done,manual\nWire,done,robot\n"
        "Paint,available,robot\nGlaze,off,manual\n"
    )
    answer = collect({"tasks.csv": table}).ask(question)
    assert (answer.value, answer.status) == (count, "answered")


def test_a_thing_that_is_free_costs_nothing(collect, encoders):
    docs = collect({"courses.csv": "course,price\nAlgebra,10\nBiology,Free\nChemistry,30\nDrama,20\nEnglish,40\n"})
    assert names(docs.ask("Which course has the lowest price?")) == ["Biology"]
    assert docs.ask("How many courses have a price under 15?").value == 2
    assert docs.query("SELECT avg(price) FROM courses").value == 20


def test_a_question_about_sections_is_partial_where_records_have_no_headings(ships):
    answer = ships.ask("How many ships have a section on refunds?")
    assert (answer.status, answer.notice("doubt")) == ("partial", '"section refunds" was not used.')


def test_a_limit_on_a_group_keeps_all_its_digits(collect, encoders):
    docs = collect({"sales.csv": "id,region,amount\n1,North,1234566\n2,North,2\n3,South,1234565\n4,South,1\n"})
    assert names(docs.ask("Which regions have a total amount of more than 1234567?")) == ["North"]


def test_a_last_row_called_total_is_a_record_if_it_is_described_and_does_not_add_up(collect):
    rows = "company,country,revenue\nBP,UK,200\nEni,Italy,100\nShell,UK,300\nTotal,France,250\n"
    assert collect({"companies.csv": rows}).query("SELECT count(*) FROM companies").value == 4


def test_a_list_in_front_matter_is_one_though_each_has_two_members(collect):
    tags = {"Pesto": "nuts, milk", "Custard": "milk, egg"}
    docs = collect({f"recipes/{name}.md": f"---\ntags: [{own}]\n---\n# {name}\n" for name, own in tags.items()})
    assert names(docs.query("SELECT _name FROM recipes WHERE list_contains(tags, 'nuts')")) == ["Pesto"]
