"""What a question says of long texts is one claim."""

import pytest

PADDING = "The parties meet each month to go through the open orders and the state of the stock. " * 50


@pytest.fixture
def contracts(collect, encoders):
    years = {"Avon": 2008, "Brig": 2012, "Colt": 2019}
    text = "# {} Supply Agreement\n\nThis agreement is dated 3 May {}.\n\n" + PADDING
    return collect({f"{name}.md": text.format(name, year) for name, year in years.items()})


@pytest.mark.parametrize(
    "claim",
    [
        "can be terminated without cause",
        "have a non-compete clause",
        "cover information that is disclosed orally",
        "commit a party to a minimum order",
    ],
)
def test_a_claim_keeps_every_word(contracts, claim):
    assert contracts.ask(f"How many contracts {claim}?").sql.endswith(f"WHERE holds(t, '{claim}')")


@pytest.mark.parametrize(("when", "count"), [("before 2010", 1), ("2012 or later", 2), ("in 2019", 1)])
def test_a_date_in_the_text_is_read_and_compared(contracts, when, count):
    assert contracts.ask(f"How many contracts are dated {when}?").value == count


def test_an_acronym_names_the_records_though_the_claim_has_their_noun_too(collect, encoders):
    texts = {f"{name}.md": f"# {name} Non-Disclosure Agreement\n\n{PADDING}" for name in ("Avon", "Brig", "Colt")}
    answer = collect(texts).ask("How many NDAs have duties that outlast the agreement?")
    assert answer.sql.endswith("WHERE holds(t, 'have duties that outlast the agreement')")


def test_the_most_common_value_needs_no_noun_for_the_records(collect, encoders):
    laws = {"Avon": "Texas", "Brig": "Ohio", "Colt": "Ohio", "Dorn": "Ohio"}
    text = "# {} Supply Agreement\n\nThe governing law of this agreement is {}.\n"
    texts = {f"{name}.md": text.format(name, law) for name, law in laws.items()}
    assert collect(texts).ask("Which governing law is the most common?").value == "Ohio"
