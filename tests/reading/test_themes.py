"""Themes and topics in free text."""

import csv

import numpy as np
import pytest

from tallyhop import Collection
from tallyhop.reading.themes.clusters import find_groups
from tests.support import EXAMPLES

MOST = "What do guests complain about most?"


@pytest.fixture(scope="module")
def reviews(tmp_path_factory, encoders):
    with Collection(tmp_path_factory.mktemp("reviews")) as collection:
        collection.ingest(EXAMPLES / "analysis" / "reviews", vectors_now=False)
        yield collection


def test_the_number_of_groups_is_found_however_unequal_they_are():
    random = np.random.default_rng(0)
    labels = np.repeat(range(4), [200, 60, 20, 10])
    vectors = 5 * np.eye(4, 32)[labels] + random.normal(scale=0.4, size=(len(labels), 32))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    found = (vectors @ find_groups(vectors).centres.T).argmax(axis=1)
    assert sorted(np.bincount(found)) == [10, 20, 60, 200]


def test_themes_are_ranked_with_counts_shares_and_three_quotes(reviews):
    answer = reviews.ask(MOST)
    assert [item.value for item in answer.items] == [14, 10, 9, 8, 7]
    assert "noise" in answer.value
    assert all(len(item.citations) == 3 and len(item.members) == item.value for item in answer.items)
    assert all(said in answer.text for said in ("14 (29.2%)", "inferred"))
    assert answer.coverage.matched + answer.coverage.unsure == answer.coverage.total == 48
    assert reviews.ask(MOST).items == answer.items


def test_themes_follow_a_filter(reviews):
    answer = reviews.ask("What do guests in Ghent complain about most?")
    assert "wifi" in answer.value
    assert (answer.coverage.matched, answer.coverage.rejected) == (24, 24)


def test_themes_are_split_by_a_field(reviews):
    counts = {item.name: item.value for item in reviews.ask("What are the main themes by hotel?").items}
    assert [(name[:5], n) for name, n in counts.items() if "noise" in name] == [("Ghent", 2), ("Porto", 12)]


def test_a_word_that_no_field_explains_is_named(reviews):
    answer = reviews.ask("What do angry guests complain about?")
    assert answer.status == "partial"
    assert '"angry"' in answer.warnings[0]


def test_categories_that_the_user_names_account_for_every_record(reviews):
    answer = reviews.ask("Sort the reviews into parking, breakfast and wifi")
    counts = {item.name: item.value for item in answer.items}
    assert set(counts) == {"parking", "breakfast", "wifi", "none of these"}
    assert counts["parking"] == 7
    assert sum(counts.values()) + len(answer.unsure) == 48


@pytest.mark.parametrize(("topic", "truth"), [("parking", 7), ("the internet", 10), ("food", 9), ("noise", 14)])
def test_the_range_of_a_topic_holds_its_true_count(reviews, topic, truth):
    answer = reviews.ask(f"How many are about {topic}?")
    assert answer.value <= truth <= answer.value + len(answer.unsure) < 24
    assert (answer.status == "answered") == (not answer.unsure)


def test_a_model_names_the_themes_and_changes_no_count(reviews, server):
    with Collection(reviews.resources.folder, **server.options) as collection:
        server.script = {"theme": lambda call: {"name": "Sleepless nights" if "noise" in call.user else "99 problems"}}
        answer = collection.ask(MOST)
    assert [item.value for item in answer.items] == [14, 10, 9, 8, 7]
    assert answer.value == "Sleepless nights"
    assert "wifi" in answer.items[1].name


def test_a_column_that_holds_the_answer_is_not_inferred(collect, encoders):
    rows = "".join(f"T-{n},{'billing' if n % 3 else 'login'},Nothing works on day {n} of this week\n" for n in range(9))
    answer = collect({"tickets.csv": f"id,reason,text\n{rows}"}).ask("What is the most common reason?")
    assert answer.value == "billing"


def test_the_headers_of_messages_are_no_part_of_their_themes(collect, encoders):
    with (EXAMPLES / "analysis" / "reviews" / "reviews.csv").open() as file:
        head = "From: a@example.com\nTo: b@example.com\nSubject: My stay\n\n"
        files = {f"emails/{row['id']}.eml": head + row["comment"] for row in csv.DictReader(file)}
    assert [item.value for item in collect(files).ask(MOST).items] == [14, 10, 9, 8, 7]


def test_too_few_texts_have_no_themes(collect, encoders):
    notes = (
        "id,text\nA-1,The van was late again on Monday this week\nA-2,Nobody picked up the phone at the front desk\n"
    )
    answer = collect({"tickets.csv": notes}).ask("What are the main themes?")
    assert (answer.status, answer.items) == ("not_found", [])


def test_a_row_entered_twice_is_named(collect):
    said = "The van was late again on Monday and nobody called"
    answer = collect({"tickets.csv": f"id,text\nA-1,{said}\nA-2,{said.upper()}!\nA-3,Fine\n"}).ask("How many tickets?")
    assert answer.value == 3
    assert "A-2 repeats A-1" in answer.warnings[0]


def test_near_duplicates_in_a_count_are_named(collect):
    text = "# Lease\n\n" + " ".join(f"Clause {n} binds the tenant for {n + 1} weeks." for n in range(30))
    files = {"leases/mill.md": text, "leases/mill copy.md": f"{text} Signed.", "leases/yard.md": "# Yard\n\nIt is let."}
    answer = collect(files).ask("How many leases are there?")
    assert answer.value == 3
    assert any("mill.md repeats leases/mill copy.md" in w and "2 records" in w for w in answer.warnings)
