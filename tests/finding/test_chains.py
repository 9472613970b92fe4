"""Chains of facts, comparisons of their ends, and the choice of tools. The people and firms are fictional."""

import json

import pytest

from tallyhop import Collection
from tallyhop.core.data import Hit, Passage
from tallyhop.core.question import Words
from tallyhop.core.results import Chain, Result
from tallyhop.finding.expected import misfit
from tallyhop.finding.find import _starts
from tallyhop.finding.follow import Pair
from tallyhop.finding.hop import _contexts, _with_second_opinion
from tallyhop.finding.steps import Find
from tallyhop.planning.builder import PlanBuilder
from tallyhop.planning.grammar.facts import plan_search
from tallyhop.planning.grammar.ground import Grounded

PAGES = {
    "Harlow Bridge": "Harlow Bridge is a steel bridge in Norway. It was designed by Ingrid Vasse and opened in 1962.",
    "Kestrel Tower": "Kestrel Tower is an office block in Canada. It was designed by Paul Okimo and opened in 1987.",
    "Lund Viaduct": "Lund Viaduct is a railway viaduct in Norway. It was designed by Tora Blenk and opened in 1931.",
    "Ingrid Vasse": "Ingrid Vasse (born 4 May 1921) is a Norwegian engineer. She was born in Tromvik.",
    "Paul Okimo": "Paul Okimo (born 9 June 1940) is a Canadian architect. He was born in Dalton Falls.",
    "Tromvik": "Tromvik is a fishing village. Its main export is dried cod.",
    "Dalton Falls": "Dalton Falls is a mill town. Its main export is paper.",
}


def as_files(pages):
    return {f"{name}.md": f"# {name}\n\n{text}\n" for name, text in pages.items()}


@pytest.fixture(scope="module")
def pages(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("chains")
    (folder / "docs").mkdir()
    for name, text in as_files(PAGES).items():
        (folder / "docs" / name).write_text(text)
    with Collection(folder / "store") as collection:
        collection.ingest(folder / "docs")
        yield collection


def finds(answer):
    return [step for step in answer.steps if step.step == "find"]


@pytest.mark.parametrize(
    ("question", "steps"),
    [
        ("Who leads the team that owns Billing?", ["Which team owns Billing?", "Who leads {0}?"]),
        ("When did Acme's founder retire?", ["Who is Acme's founder?", "When did {0} retire?"]),
        ("Who audits the firm Jo Lind works for?", ["Who audits the firm Jo Lind works for?"]),
        (
            "What is the currency of the country where the maker of Zed is based?",
            ["Who is the maker of Zed?", "{0} is based in which country?", "What is the currency of {1}?"],
        ),
        ("Who is the owner of Billing?", ["Who is the owner of Billing?"]),
        ("Which was built first, Alpha or Beta?", ["When was Alpha built?", "When was Beta built?", "min"]),
        ("Are Alpha and Beta in the same city?", ["Alpha is in which city?", "Beta is in which city?", "same"]),
        ("Who pays the team running Billing?", ["Which team is running Billing?", "Who pays {0}?"]),
        ("Where is the buyer for Zed based?", ["Who is the buyer for Zed?", "Where is {0} based?"]),
        ("Did Alpha open before Beta?", ["When did Alpha open?", "When did Beta open?", "less"]),
        (
            "Which has more staff, Alpha or Beta?",
            ["How many staff does Alpha have?", "How many staff does Beta have?", "max"],
        ),
        ("Is Alpha taller than Beta?", ["How tall is Alpha?", "How tall is Beta?", "more"]),
    ],
)
def test_a_question_is_split_by_its_syntax(question, steps):
    plan_search(Grounded(Words(question)), plan := PlanBuilder())
    assert [getattr(step, "question", None) or step.op for step in plan.steps] == steps


def test_every_hop_of_a_chain_is_cited(pages):
    answer = pages.ask("What is the main export of the village where the designer of Harlow Bridge was born?")
    assert (answer.status, answer.value) == ("answered", "dried cod")
    assert [citation.record for citation in answer.citations] == ["Harlow Bridge", "Ingrid Vasse", "Tromvik"]


def test_a_missing_hop_is_not_filled_from_a_neighbour(pages):
    assert pages.ask("Where was the designer of Lund Viaduct born?").status == "not_found"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Which opened first, Kestrel Tower or Harlow Bridge?", "Harlow Bridge"),
        ("Which building has the designer who is younger, Harlow Bridge or Kestrel Tower?", "Kestrel Tower"),
        ("Are Harlow Bridge and Lund Viaduct in the same country?", True),
        ("Are Harlow Bridge and Kestrel Tower in the same country?", False),
        ("Are Ingrid Vasse and Paul Okimo both engineers?", False),
        ("Is Paul Okimo an architect?", True),
        ("Who is older, Kestrel Tower's designer or Harlow Bridge's designer?", "Ingrid Vasse"),
        ("Was Kestrel Tower's designer born after Harlow Bridge's designer?", True),
    ],
)
def test_the_ends_of_two_chains_are_compared_in_code(pages, question, value):
    answer = pages.ask(question)
    assert answer.value == value
    assert answer.citations


def test_places_that_are_spelt_alike_are_not_the_same(collect, encoders):
    towns = {"Lanbo": "Lanbo is a city in Jiangsu province.", "Terwen": "Terwen is a city in Jiangxi province."}
    assert collect(as_files(towns)).ask("Are Lanbo and Terwen in the same province?").value is False


def test_an_abbreviation_that_the_documents_write_out_does_not_end_the_search(collect, encoders):
    pages = {"Orvane": "Orvane makes paper. Its chief executive officer is Lena Moss."}
    assert collect(as_files(pages)).ask("Who is the CEO of Orvane?").value == "Lena Moss"


def test_the_record_that_a_passage_names_comes_before_its_siblings(collect, encoders):
    pages = {
        "Grey Harbour": "Grey Harbour is the soundtrack of the film Night Ferry. It was produced by Ove Brandt.",
        "Ove Brandt": "Ove Brandt (born 3 May 1958) is a Danish musician.",
    }
    for n, actor in enumerate(("Tam Reese", "Ila Dunn")):
        pages[actor] = f"{actor} (born {1960 + n}) is a man who acted in the film Night Ferry."
    docs = collect(as_files(pages), strategy="graph")
    answer = docs.ask("The soundtrack of the film Night Ferry was produced by a man born in what year?")
    assert [evidence.record for evidence in answer.evidence[:2]] == ["Grey Harbour", "Ove Brandt"]


@pytest.mark.parametrize("name", ["Lee Ash", "Leo Asch"])
def test_a_persons_own_name_is_no_place_of_birth(name):
    question, sentence = "Where was Ash born?", "Lee Ash (born Leo Asch, in Split) is a singer."
    assert misfit(question, "place", name, sentence) is None
    assert misfit(question, "place", "Split", sentence) == 0


def test_a_chain_that_ends_in_why_has_a_short_answer(collect, encoders):
    pages = {"Mill": "The Mill was built by Orvane.", "Orvane": "Orvane closed in 1990 because of a fire."}
    assert "fire" in collect(as_files(pages)).ask("Why did the builder of the Mill close?").value


def test_a_linked_passage_does_not_keep_its_records_best_from_being_read():
    opening, best = Passage("a", "Lumo", "a", 0, "See Kivi."), Passage("a", "Lumo", "a", 20, "It shipped in May.")
    pair = Pair(opening, Passage("b", "Kivi", "b", 0, "Lumo follows it."), None, {"names": 1}, 5)
    contexts = _contexts("When did Lumo ship?", [Hit(opening, 6), Hit(best, 8)], [pair], is_scoped=False)
    assert [context.passages for context in contexts] == [(pair.first, pair.second), (best,)]


def test_a_sure_hop_is_not_given_up_for_a_far_rival():
    sure, far = Chain("Ada", (), 0.9), Chain("Bo", (), 0.01)
    step = Find("Where was {0} born?", after=(0,))
    assert _starts(step, {0: Result(chains=[sure, far])}) == [(sure,)]
    assert len(_starts(step, {0: Result(chains=[Chain("Ada", (), 0.9, ("faint",)), far])})) == 2


def test_a_simple_question_takes_one_search(pages):
    answer = pages.ask("When did Kestrel Tower open?")
    assert (answer.value, [step.tool for step in finds(answer)]) == ("1987", ["hybrid"])


def test_links_follow_edits_and_deletions(collect, write, any_store, encoders):
    docs = collect(as_files(PAGES), any_store, strategy="graph")
    question = "Harlow Bridge was designed by someone born in which year?"

    def second():
        answer = docs.ask(question)
        assert "links" in finds(answer)[0].tool
        return {evidence.record for evidence in answer.evidence[:2]} - {"Harlow Bridge"}

    assert second() == {"Ingrid Vasse"}
    folder = write(as_files({"Harlow Bridge": PAGES["Harlow Bridge"].replace("Ingrid Vasse", "Paul Okimo")}))
    docs.ingest(folder)
    assert second() == {"Paul Okimo"}
    (folder / "Paul Okimo.md").unlink()
    docs.ingest(folder)
    assert second() != {"Paul Okimo"}


def test_the_standard_strategy_searches_once(collect, encoders):
    answer = collect(as_files(PAGES), strategy="standard").ask("Where was the designer of Harlow Bridge born?")
    assert [step.tool for step in finds(answer)] == ["hybrid"]


NEWS = [
    ("Harbour Post", "2024-03-01", "Ferry plan", "The new ferry will cost 40 million euros."),
    ("Valley Times", "2024-03-01", "Council meets", "The new ferry will cost 55 million euros."),
    ("Valley Times", "2024-09-12", "Budget grows", "The new ferry will cost 70 million euros."),
]


@pytest.fixture
def news(collect, encoders):
    rows = (dict(zip(("source", "published", "title", "text"), row, strict=True)) for row in NEWS)
    rows = [
        row | {"text": f"{row['text']} That was said on Friday, at a meeting {n} on the quay."}
        for n, row in enumerate(rows)
    ]
    return collect({"corpus.jsonl": "\n".join(map(json.dumps, rows))})


@pytest.mark.parametrize(
    ("cited", "cost"), [("the Harbour Post article", "40"), ("the Valley Times article of 12 September 2024", "70")]
)
def test_a_source_and_a_date_become_a_filter(news, cited, cost):
    answer = news.ask(f"According to {cited}, what will the new ferry cost?")
    assert answer.value.startswith(cost)
    assert finds(answer)[0].tool.startswith("metadata")


def test_a_source_that_the_collection_lacks_is_not_found(news):
    answer = news.ask("According to an article by Friday Herald, what will the new ferry cost?")
    assert (answer.status, answer.value) == ("not_found", None)
    assert "Friday Herald" in answer.text


def test_a_code_goes_to_keywords_and_a_paraphrase_to_vectors(collect, encoders):
    docs = collect({"a.txt": "Valve QX-17 leaks when it is cold.", "b.txt": "Salaries are paid on the 25th."})
    assert finds(docs.ask("When does QX-17 leak?"))[0].tool == "keyword"
    assert finds(docs.ask("When do wages arrive?"))[0].tool.startswith("vector")


def test_hops_over_fields_are_answered_from_fields(collect, encoders):
    docs = collect(
        {
            "teams.csv": "name,lead,city\nTollhouse,Mira Holt,Leeds\nKeystone,Oskar Lind,York\nLamp,Ada Voss,Hull\n",
            "services.csv": "name,owner\nBilling,Tollhouse\nRefunds,Tollhouse\nLogin,Keystone\nSearch,Lamp\n",
        }
    )
    answer = docs.ask("Who leads the team that owns Login?")
    assert (answer.status, answer.value) == ("answered", "Oskar Lind")
    assert {citation.source for citation in answer.citations} == {"teams.csv", "services.csv"}
    assert docs.ask("How many services does the team that Mira Holt leads own?").value == 2


@pytest.mark.parametrize(("read", "value"), [("Bergen", "Bergen"), ("a village", "Tromvik")])
def test_a_small_model_may_choose_a_rival_but_never_ends_the_doubt(read, value):
    doubtful = Result(chains=[Chain("Tromvik", (), 0.4, ("faint",)), Chain("Bergen", (), 0.3, ("faint",))])
    lead = _with_second_opinion(doubtful, Result(chains=[Chain(read, (), 1)])).chains[0]
    assert (lead.text, lead.doubts[0]) == (value, "faint")


def test_a_date_given_for_another_version_is_no_answer(collect, encoders):
    notes = {"old.md": "# Lumo 2.1 schedule\n\nLumo 2.1.0 final came out on 3 May 2019.\n"}
    notes["new.md"] = "# Lumo 2.4 schedule\n\nLumo 2.4.0 follows the Lumo 2.1 schedule, and has no date yet.\n"
    assert "2019" not in str(collect(notes).ask("On what date did Lumo 2.4.0 final come out?").value)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Which film was released earlier, Salt Road or Winter Orchard?", "Winter Orchard"),
        ("Which film was released more recently, Salt Road or Winter Orchard?", "Salt Road"),
    ],
)
def test_texts_in_a_table_are_compared_by_what_they_say_and_not_by_their_rows(collect, encoders, question, value):
    years = {"Salt Road": 1994, "Blue Harbour": 1980, "Winter Orchard": 1961, "Night Ferry": 2003}
    text = "{} is a drama film about a family on the coast, and it was released in {} to good reviews."
    rows = "".join(f'{title},"{text.format(title, year)}"\n' for title, year in years.items())
    assert collect({"corpus.csv": f"title,text\n{rows}"}).ask(question).value == value
