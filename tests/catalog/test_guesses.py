"""Kinds, keys, names and references, as they are guessed."""

import json

import pytest

from tallyhop import Collection
from tests.support import names

SHOP = {
    "order_details.csv": "orderID,productID,quantity\n10540,1,2\n10540,2,1\n10541,1,3\n10542,3,1\n",
    "orders.csv": "orderID,customerID,shipVia,shipName\n10540,AVON,1,Avon Ltd\n"
    "10541,BRIG,2,Brig AB\n10542,AVON,1,Avon Ltd\n",
    "customers.csv": "customerID,companyName,address,postalCode\nAVON,Avon Ltd,Berliner "
    "Platz 43,12209\nBRIG,Brig AB,Mill Road,05021\n",
    "products.csv": "productID,productName,supplierID\n1,Bolt,1\n2,Nut,1\n3,Pin,2\n",
}
FILLER = "The crew went through the yard and noted what it found there. " * 4


def kinds(docs):
    return {kind.name: kind for kind in docs.catalog().kinds}


def counts(docs):
    return {kind.name: kind.count for kind in docs.catalog().kinds}


def references(docs):
    return {(k.name, f.name, f.refers_to) for k in docs.catalog().kinds for f in k.fields if f.refers_to}


def test_tables_keep_their_names_and_get_their_keys_and_references(collect):
    docs = collect(SHOP)
    found = kinds(docs)
    assert {name: kind.key for name, kind in found.items()} == {
        "order_details": ["orderID", "productID"], "orders": ["orderID"], "customers": ["customerID"],
        "products": ["productID"],
    }  # fmt: skip
    assert references(docs) == {
        ("order_details", "orderID", "orders"), ("order_details", "productID", "products"),
        ("orders", "customerID", "customers"),
    }  # fmt: skip
    assert (found["customers"].examples, found["orders"].examples[0]) == (["Avon Ltd", "Brig AB"], "10540")
    assert [field.name for field in found["customers"].fields] == ["customerID", "companyName", "address", "postalCode"]
    assert [docs.ask(f"How many {noun} are there?").value for noun in ("orders", "order details")] == [3, 4]
    assert "10,540" not in docs.query("SELECT customerID, orderID FROM orders").text


def test_narrow_tables_that_others_refer_to_are_not_one_kind(collect):
    files = {"author.csv": "id,name\n1,Ann\n2,Bo\n", "genre.csv": "id,name\n1,Crime\n2,Verse\n"}
    docs = collect(files | {"books.csv": "id,title,author_id,genre_id\n1,Fog,2,1\n2,Rain,2,2\n3,Sun,1,2\n"})
    assert references(docs) == {("books", "author_id", "author"), ("books", "genre_id", "genre")}


def test_joins_and_identity_have_no_cap(collect):
    people = "".join(f"P{n},Town {n % 2}\n" for n in range(7000))
    docs = collect(
        {"people.csv": f"person_id,town\n{people}", "visits.csv": "visit,person_id\nV1,P6999\nV2,P6998\nV3,P6997\n"}
    )
    assert references(docs) == {("visits", "person_id", "people")}
    assert docs.query("""SELECT count(*) FROM visits WHERE "person_id > town" = 'Town 1'""").value == 2
    assert counts(collect({"people (1).csv": f"person_id,town\n{people}P7000,Town 0\n"}))["people"] == 7001


def report(n, body):
    return f"# Inspection {n}\n\nSite: Yard {n}\nInspector:\nAnn Roe\n\n{body}\n"


def test_one_files_headings_do_not_outvote_its_folder(collect):
    days = "".join(f"## {day} May 2024\n\n{FILLER} A gasket had burst.\n\n" for day in range(1, 9))
    docs = collect({f"inspections/r{n}.md": report(n, days if n == 3 else FILLER) for n in range(6)})
    assert counts(docs) == {"inspections": 6}
    assert docs.query("SELECT count(*) FROM inspections WHERE inspector = 'Ann Roe'").value == 6
    assert names(docs.query("SELECT _name FROM inspections i WHERE mentions(i, 'gasket')")) == ["Inspection 3"]
    with Collection("store", where="site=Yard 3", vectors=False) as scoped:
        assert (counts(scoped), len(scoped.search("gasket", "keyword", 20))) == ({"inspections": 1}, 8)


def test_a_long_manual_among_notes_keeps_its_sections(collect):
    manual = "# Manual\n\n" + "".join(f"## Pump P-{n}\n\nPower: {n} kW\nSite: north\n\n{FILLER}\n\n" for n in range(8))
    notes = {f"{name}.md": f"# {name}\n\nA note on the {name}." for name in ("roof", "gate", "drain")}
    assert counts(collect(notes | {"manual.md": manual}))["pumps"] == 8


def test_a_profile_goes_by_its_title_and_not_by_a_name_deep_inside(collect):
    files = {
        f"breeds/{n}.md": f"# {n.title()}\n\n{FILLER * 8}\n\n## Settings\n\nname: default\nsize: 3\nmode: on\n"
        for n in ("collie", "pug", "saluki")
    }
    [kind] = collect(files | {"breeds/README.md": "# About\n\nOne page a breed."}).catalog().kinds[:1]
    assert (kind.name, kind.count, kind.examples) == ("breeds", 3, ["Collie", "Pug", "Saluki"])


def test_tables_inside_like_files_are_no_kinds_and_a_list_of_numbers_refers_to_records(collect):
    def page(n):
        table = f"| item {n} | size | note |\n|---|---|---|\n" + "| a | 1 | x |\n| b | 2 | y |\n| c | 3 | z |\n"
        needs = f"needs: {n - 2}, {n - 1}\n" if n > 1203 and n % 2 else ""
        return f"---\nnumber: {n}\ntitle: Plan {n}\nstate: open\n{needs}---\n\n{FILLER}\n\n{table * (n % 3 == 0)}"

    docs = collect({f"proposals/{n}.md": page(n) for n in range(1200, 1212)})
    assert (counts(docs), references(docs)) == ({"proposals": 12}, {("proposals", "needs", "proposals")})
    assert names(docs.query("SELECT * FROM proposals WHERE list_contains(needs, 1204)")) == ["Plan 1205"]


def test_a_json_file_for_each_thing_is_one_record(collect):
    def file(n):
        return json.dumps({"name": f"Ship {n}", "flag": "SE", "tons": n, "crew": [{"who": "Ann"}, {"who": "Bo"}]})

    assert counts(collect({f"ships/{n}.json": file(n) for n in range(4)}))["ships"] == 4


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("O-1,03/04/2024,5\nO-2,05/06/2024,6\n", "read two ways"),
        ("O-1,2024-01-01,5 EUR\nO-2,2024-01-02,6 USD\n", "several currencies"),
        ("".join(f"O-{min(n, 10)},2024-01-01,5\n" for n in range(12)), "come again"),
    ],
)
def test_an_ingest_says_what_is_doubtful(write, rows, doubt):
    with Collection("store", vectors=False) as docs:
        assert doubt in docs.ingest(write({"orders.csv": f"order,day,amount\n{rows}"})).warnings[0]
        assert doubt in docs.catalog().kinds[0].doubts[0]
        assert docs.ingest("docs").warnings == []


def page(title, more=""):
    return f"---\ntitle: {title}\nauthor: Ann Roe\ndate: 2024-03-01\ntags: [a, b]\n{more}---\n\n{FILLER}\n"


def test_a_page_in_a_folder_of_its_own_is_one_of_the_pages(collect):
    files = {f"posts/note-{n}.md": page(f"Note {n}") for n in range(9)}
    files |= {"posts/spring/index.md": page("Spring"), "posts/README.md": "# About\n\nThese are our posts.\n"}
    assert counts(collect(files))["posts"] == 10


def test_a_file_that_lacks_many_of_the_usual_labels_is_no_kind_of_its_own(collect):
    usual = "".join(f"visits {month}: 3\n" for month in ("jan", "feb", "mar", "apr", "may", "jun", "jul"))
    files = {f"apps/{n}.yml": f"name: App {n}\nlicence: MIT\nplatform: C\n{usual}" for n in range(9)}
    assert counts(collect(files | {"apps/odd.yml": "name: Odd\nlicence: MIT\nplatform: Go\n"})) == {"apps": 10}


def test_like_files_count_whole_wherever_their_folders_lie_and_name_their_inner_lists(collect):
    def plan(n):
        return f"title: Plan {n}\nowner: Ann\nstatus: open\nstage: beta\ngates:\n  - name: G{n}\n    part: api\n"

    docs = collect({f"plans/team-{n // 2}/p{n}/plan.yaml": plan(n) for n in range(7)})
    assert counts(docs) == {"plans": 7, "gates": 7}
    assert names(docs.query("SELECT _name FROM plans WHERE gates = 'G3'")) == ["Plan 3"]


def test_a_folder_that_sorts_files_by_a_field_does_not_name_them(collect):
    text = "title: Fault {}\npackage: {}\nscore: 3\nfound: 2024-01-05\n"
    docs = collect({f"packages/p{n % 3}/{n}.yml": text.format(n, f"p{n % 3}") for n in range(9)})
    assert (counts(docs), docs.ask("How many different packages are there?").value) == ({"faults": 9}, 3)


def test_rows_with_no_key_go_by_the_pair_that_tells_them_apart_and_another_version_counts_once(collect):
    rows = [
        f"{land},{year},{year % 7 + len(land)}\n" for land in ("Chad", "Fiji", "Nepal") for year in range(2000, 2020)
    ]
    files = {"yield.csv": rows[:40], "yield-full.csv": rows}
    [kind] = collect({name: "land,year,tonnes\n" + "".join(own) for name, own in files.items()}).catalog().kinds
    assert (kind.count, kind.examples[0]) == (60, "Chad 2000")


def test_a_nested_first_and_last_name_name_the_record(collect):
    people = [{"name": {"first": first, "last": "Roe"}, "seat": {"row": 1}} for first in ("Ann", "Bo", "Cy")]
    assert kinds(collect({"members.json": json.dumps(people)}))["members"].examples[0] == "Ann Roe"


def test_a_year_in_a_few_files_names_does_not_date_the_others(collect):
    text = "+++\ntitle = '{}'\npath = '{}/05/06/x'\nauthor = 'Ann'\n+++\n\n" + FILLER
    files = {f"posts/{name}.md": text.format(name, 2023) for name in "abcdefghijklm"}
    docs = collect(files | {"posts/goals-for-2023.md": text.format("Goals", 2022)})
    assert docs.ask("How many posts went out in 2023?").value == 13


def test_a_table_with_no_header_keeps_its_first_row_and_its_own_kind(collect):
    rows = "".join(f"{n},{name},Leeds,1985-01-0{n},crew\n" for n, name in enumerate(("Ann", "Bo", "Cy", "Di"), 1))
    assert counts(collect({"drivers.csv": rows, "mechanics.csv": rows.replace("Leeds", "York")})) == {
        "drivers": 4,
        "mechanics": 4,
    }


def test_a_template_is_none_of_the_things_beside_it(collect):
    files = {f"decisions/000{n}-use.md": page(f"Use tool {n}") for n in range(6)}
    assert counts(collect(files | {"decisions/adr-template.md": page("Short title")}))["decisions"] == 6


def test_a_gap_in_a_column_that_might_name_the_rows_costs_nothing(collect):
    rows = "".join(f"Town {n % 5},{'' if n == 7 else 2000 + n // 5},{n % 3}\n" for n in range(40))
    assert counts(collect({"floods.csv": f"town,year,depth\n{rows}"})) == {"floods": 40}


def test_a_readme_in_each_things_folder_is_that_thing_whatever_tables_it_has(collect):
    table = "| Key | Meaning | Size |\n|---|---|---|\n" + "".join(f"| k{n} | Plan {n} | {n} |\n" for n in range(40))
    files = {
        f"plans/P-{n}/README.md": page(f"Plan {n}", "extra: 1\nmore: 2\n" * (n == 1)) + table * (n == 1)
        for n in range(6)
    }
    found = counts(collect(files | {"plans/README.md": "# About\n\nThese are our plans.\n"}))
    assert (found["plans"], sum(found.values())) == (6, 7)


def test_a_title_inside_a_mapping_names_the_file(collect):
    files = {f"reviews/{n}.md": f"---\nbook:\n  title: Tale {n}\n  author: Ann\n---\n\n{FILLER}\n" for n in range(3)}
    assert kinds(collect(files))["reviews"].examples[0] == "Tale 0"


def test_files_that_nothing_else_names_take_the_noun_of_their_readme(collect):
    files = {f"{2023 + n % 2}/{word}.md": page(word) for n, word in enumerate(["fair", "gala", "quiz", "ball", "talk"])}
    assert counts(collect(files | {"README.md": "# Event records\n\nOne file for each.\n"}))["events"] == 5


def test_files_under_one_letterhead_take_the_label_of_their_ids(collect):
    form = "LARKSPUR HOTEL\n\nWork order: WO-{0}\nRoom: 4{0}\nStatus: open\nFloor: 4\n"
    assert counts(collect({f"WO-{n}.txt": form.format(n) for n in range(10, 16)})) == {"work_orders": 6}


def test_one_table_under_several_headings_is_its_rows_and_each_has_its_heading(collect):
    def part(n, ward):
        rows = "".join(f"| G-{n}{i} | Project {n}{i} of the spring round | Approved | {i + 1}00 |\n" for i in range(3))
        return f"## {ward} ward\n\n| Ref | Project | Decision | Awarded |\n|---|---|---|---|\n{rows}\n"

    parts = "".join(part(n, ward) for n, ward in enumerate(["Ashby", "Castle Hill", "Millbrook", "Riverside"]))
    docs = collect({"grants.md": f"# Grants\n\n{parts}"})
    assert counts(docs) == {"grants": 12}
    assert docs.query("SELECT sum(Awarded) FROM grants WHERE Ward = 'Castle Hill'").value == 600
