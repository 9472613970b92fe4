"""The asker's own word for the records."""

import pytest

from tests.support import names


def dish(n):
    title, text = (
        f"{'Soup' if n < 3 else 'Plate'} {chr(65 + n)}",
        "This recipe is quick." if n % 4 == 0 else "Stir well.",
    )
    author, taste = "Ann Roe" if n < 5 else "Bo Li", "sweet" if n % 2 else "hot"
    head = f"author: {author}\ndate: 2021-03-{n + 8:02}\ntags: [{taste}, easy]"
    return f"---\ntitle: {title}\n{head}\n---\n\n{text}\n"


@pytest.fixture
def dishes(collect, encoders):
    return collect({f"content/{n}.md": dish(n) for n in range(12)})


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many sweet recipes are there?", 6),
        ("Count the recipes posted between 10 and 15 March 2021.", 6),
        ("Who has contributed the most recipes?", "Bo Li"),
    ],
)
def test_a_word_that_the_records_use_for_themselves_is_no_condition(dishes, question, value):
    answer = dishes.ask(question)
    assert (answer.value, answer.status) == (value, "answered")


def test_a_word_that_they_do_not_use_counts_them_all_and_says_so(dishes):
    answer = dishes.ask("How many sweet creations are there?")
    assert (answer.value, answer.status, '"creations"' in answer.warnings[0]) == (6, "partial", True)


def test_a_word_in_some_titles_picks_those_out(dishes):
    assert dishes.ask("How many soups are there?").value == 3


def test_everything_is_the_records(dishes):
    assert names(dishes.ask("Show everything published after 18 March 2021.")) == ["Plate L"]


def job(n):
    place = ("Leeds", "York", "Leeds & York", "Hull")[n % 4]
    head = f"layout: {'post' if n < 2 else 'job'}\nplace: {place}\nproposal: https://example.org/{n}\n" * (n < 9)
    return f"---\ntitle: Job {chr(65 + n)}\n{head}status: open\n---\n\nThis proposal is for a logo.\n"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many postings are open?", 12),
        ("How many proposals are open?", 12),
        ("How many jobs are in York?", 4),
    ],
)
def test_a_chance_likeness_is_no_condition_and_a_joined_value_counts(collect, encoders, question, value):
    assert collect({f"jobs/{n}.md": job(n) for n in range(12)}).ask(question).value == value


@pytest.mark.parametrize("noun", ["contracts", "NDAs", "suppliers"])
def test_a_question_about_a_set_of_texts_is_no_search_whatever_it_calls_them(collect, encoders, noun):
    def agreement(name, term):
        return f"# {name} Non-Disclosure Agreement\n\nThis agreement binds the supplier. {term}\n"

    terms = {"Avon": "Audits are allowed.", "Brig": "Audits are allowed.", "Colt": "Fees are due.", "Dorn": "No fee."}
    answer = collect({f"{name}.md": agreement(name, term) for name, term in terms.items()}).ask(
        f"How many {noun} allow audits?"
    )
    assert (answer.value, answer.coverage.total) == (2, 4)


BOATS = {
    "heron.md": "# The Heron\n\nAnn Roe repaired this boat in May. The boat has a price of £900.\n",
    "plover.md": "# Plover of Leith\n\nBo Li repaired the boat in June. Its price is twelve hundred pounds.\n",
    "tern.md": "# Little Tern\n\nAnn Roe repaired the boat in July. The price of the boat is £400.\n",
}


def test_a_ranking_of_texts_that_nothing_names_is_no_search(collect, encoders):
    answer = collect(BOATS).ask("Which boat has the highest price?")
    assert (answer.value, answer.coverage.total) == ("Plover of Leith", 3)


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("Which boats did Ann Roe repair?", "Did Ann Roe repair it?"),
        ("On how many boats did the mast break?", "Did the mast break?"),
    ],
)
def test_a_clause_with_its_own_subject_is_put_to_each_record_as_a_question(collect, encoders, question, claim):
    assert f"'{claim}')" in collect(BOATS).ask(question).sql


@pytest.mark.parametrize(
    ("question", "part"),
    [
        ("How many singers were turned down?", "WHERE holds(a, 'were turned down')"),
        ("Which singers did Ann Roe audition?", "WHERE holds(a, 'Did Ann Roe audition it?')"),
        ("Which singers did not get an offer?", "holds(a, 'get an offer') = false"),
        ("How much did we promise in total across all the singers?", "sum(read(a, 'promise', 'number'))"),
        ("Who asked for the lowest fee?", "QUALIFY rank()"),
    ],
)
def test_those_whom_like_texts_are_each_about_are_a_set(collect, encoders, question, part):
    text = "Audition of {}\n\nAnn Roe heard two songs. The fee was to be £{}, and we said no.\n"
    fees = {"Cy Dunn": 300, "Di Vos": 200, "Ed Moss": 500, "Flo Kerr": 400}
    answer = collect({f"{name}.txt": text.format(name, fee) for name, fee in fees.items()}).ask(question)
    assert (part in answer.sql, answer.coverage.total) == (True, 4)


def test_a_noun_that_no_text_has_means_the_records_unless_one_is_named(collect, encoders):
    boats = collect(BOATS | {"ebb.md": "# Ebb and Flow\n\nSix hands repaired it in March.\n"})
    assert boats.ask("How many vessels sank?").coverage.total == 4
    assert boats.ask("How many hands repaired Ebb and Flow?").value == 6


def test_a_noun_of_two_words_that_the_texts_use_means_the_records(collect, encoders):
    text = "# {}\n\nThis loan is for a van. The application came in May, and the loan was {}. It is closed.\n"
    ends = {"Wren Cafe": "approved", "Oak Dairy": "declined", "Elm Cycles": "approved", "Ash Linen": "declined"}
    memos = collect({f"{name}.md": text.format(name, end) for name, end in ends.items()})
    assert memos.ask("How many loan applications were approved?").coverage.total == 4


@pytest.mark.parametrize("noun", ["restaurants", "reports", "sites"])
def test_a_kind_with_a_name_of_several_words_goes_by_the_askers_noun_too(collect, encoders, noun):
    said = ["The restaurant has mice in its kitchen.", "The restaurant has no mice, and its kitchen is clean."]
    inns = ["Heron", "Carp", "Juniper", "Kumo", "Almond", "Drover"]
    docs = collect({f"site-visit-notes/{x}.md": f"# {x}\n\n{said[n > 1]}\n" for n, x in enumerate(inns)})
    assert sorted(names(docs.ask(f'Which {noun} mention "has mice"?'))) == ["Carp", "Heron"]
