"""Records that are described in two places, refer to others, or are compared with each other."""

import pytest

from tallyhop import Collection
from tests.support import names

BARGES = {
    "Alder": ("Hull Basin", "€40", "2011-02-10", "Birch"),
    "Birch": ("Hull Basin", "€25", "2011-09-01", "Cedar"),
    "Cedar": ("Leith Quay", "€60", "1998-05-20", "Birch"),
    "Damson": ("Cork Wharf", "€30", "2020-03-03", ""),
    "Elder": ("Leith Quay", "€55", "1994-11-11", ""),
}
PAGE = "# {}\n\n- Mooring: {}\n- Price per night: {}\n- Launched: {}\n- Next barge: {}\n- Length: 20 m\n\nA boat.\n"
FILES = {
    **{f"barges/{name.lower()}.md": PAGE.format(name, *values) for name, values in BARGES.items()},
    "takings.csv": (
        "barge,beds,income,budget,length\n"
        "Alder,4,€900,€1000,20 m\nBirch,6,€1500,€700,20 m\nCedar,2,€300,€800,31 m\nDamson,8,€2000,€900,20 m\n"
        "Elder,6,€100,€50,20 m\n"
    ),
    "moorings.csv": "mooring,town,berths\nHull Basin,Kingston,30\nLeith Quay,Edinburgh,12\nCork Wharf,Cobh,7\n",
}


@pytest.fixture(scope="module")
def barges(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("barges")
    for name, text in FILES.items():
        (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "docs" / name).write_text(text)
    with Collection(folder / "store") as collection:
        collection.ingest(folder / "docs", vectors_now=False)
        yield collection


@pytest.mark.parametrize(
    ("question", "members"),
    [
        ("How many barges are there?", "ABCDE"),
        ("Which barges at Hull Basin have more than 4 beds?", "B"),
        ("Which barges are in Edinburgh?", "CE"),
        ("Which barges are cheaper than Alder?", "BD"),
        ("Which barges have more beds than Birch?", "D"),
        ("Which other barges have the same mooring as Cedar?", "E"),
        ("Which barges had less income than their budget?", "AC"),
        ("Which barges have an income above the average?", "BD"),
        ("Which barges give Birch as their next barge?", "AC"),
        ("Which barges were launched in the first half of 2011?", "A"),
        ("Which barges were launched in the 1990s?", "CE"),
        ("Which barges were launched between June 1998 and March 2011?", "A"),
        ("Which two barges have the most beds? Include ties.", "BDE"),
        ("Of the three most expensive barges, which are at Leith Quay?", "CE"),
        ("Which barges dont have 6 beds?", "ACD"),
    ],
)
def test_a_set_has_exactly_its_members(barges, question, members):
    answer = barges.ask(question)
    assert ("".join(name[0] for name in names(answer)), answer.status) == (members, "answered")
    assert all(item.citations for item in answer.items)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("In which town is Damson?", "Cobh"),
        ("What is the average price per night?", 42),
        ("In what year was the most expensive barge launched?", 1998),
        ("What is the total income of the two oldest barges?", 400),
        ("Which mooring has the highest total income?", "Hull Basin"),
        ("What is the mooring of the next barge after Birch?", "Leith Quay"),
    ],
)
def test_a_figure_comes_through_a_join_or_an_extreme(barges, question, value):
    answer = barges.ask(question)
    assert (answer.value, answer.status) == (value, "answered")


def test_a_figure_that_is_broken_down_is_summed(barges):
    answer = barges.ask("Break down the beds by town.")
    assert {item.name: item.value for item in answer.items} == {"Kingston": 10, "Edinburgh": 8, "Cobh": 8}


def test_a_borrowed_value_cites_the_reference_and_its_own_file(barges):
    sources = {citation.source for citation in barges.ask("In which town is Damson?").citations}
    assert sources == {"barges/damson.md", "moorings.csv"}


def test_two_descriptions_that_disagree_are_unsure_and_both_quoted(barges):
    answer = barges.ask("How many barges are longer than 25 m?")
    assert (answer.status, answer.value, [row.name for row in answer.unsure]) == ("partial", 0, ["Cedar"])
    quotes = " ".join(answer.citations[n - 1].quote for n in answer.unsure[0].citations)
    assert "20 m" in quotes
    assert "31 m" in quotes


def test_both_stores_join_alike(collect, any_store, encoders):
    answer = collect(FILES, store=any_store).ask("Which barges in Kingston have more than 4 beds?")
    assert names(answer) == ["Birch"]


def test_a_field_that_shares_only_its_last_word_is_not_taken(collect, encoders):
    rows = "bank,interest rate\nAlba,3%\nBrun,4%\nCole,2%\n"
    assert collect({"banks.csv": rows}).ask("Which bank has the highest complaint rate?").status == "unclear"


def test_files_named_by_category_are_one_kind_and_the_askers_noun_fits_it(collect, encoders):
    def page(*titles):
        labels = "- Tutor: Ann Roe\n- Fee: €{}\n- Days: Monday\n- Centre: Mill Road\n\nBring a pen to this course.\n"
        return "\n".join(f"## {title}\n\n{labels.format(10 * len(title))}" for title in titles)

    docs = collect({"crafts.md": page("Pottery", "Weaving", "Lace"), "languages.md": page("Polish", "Urdu", "Welsh")})
    assert docs.ask("How many courses are there?").value == 6
    assert docs.ask("How many crafts are there?").value == 3
    assert names(docs.ask("Which classes cost less than €50?")) == ["Lace", "Urdu"]


def test_a_word_inside_a_name_or_a_compound_is_no_condition(collect, encoders):
    rows = "name,builder,setting,days\nA1,Tay Boat Company,Open-air,Sunday\nB2,Holm Yard,Indoor,Sunday\n"
    docs = collect({"fleet.csv": rows + "C3,Holm Yard,Indoor,Monday\nD4,Holm Yard,Indoor,Monday\n"})
    assert docs.ask("How many boats are open on Sundays?").value == 2
