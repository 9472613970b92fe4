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
