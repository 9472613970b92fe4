"""Questions that only reading answers, on the real encoders."""

import pytest

from tallyhop import Collection
from tests.support import EXAMPLES, names

NOTES = {
    "monday.txt": (
        "ok so the launch slipped again. We delayed it because the payment provider failed its audit.\ncall mum"
    ),
    "people.txt": "Mira Holt runs payroll. See note [2].\n\nOskar Lind runs security.",
    "offices.md": "random stuff\n\nMira Holt lives in Tallinn. Oskar Lind lives in Porto.",
}


def test_the_example_count_names_its_seven_machines_with_quotes_cut_from_the_file(fleet):
    answer = fleet.ask("How many machines require an oil change every 500 hours?")
    assert (answer.status, answer.value) == ("answered", 7)
    assert [name.split()[0] for name in names(answer)] == [
        "Aldwick",
        "Cardew",
        "Fenmoor",
        "Hallam",
        "Kelder",
        "Norrell",
        "Pellam",
    ]
    assert answer.coverage.model_dump() == {"total": 20, "matched": 7, "rejected": 10, "not_stated": 3, "unsure": 0}
    text = (EXAMPLES / "fleet" / "workshop-manual.md").read_text()
    assert all(text[c.start : c.end] == c.quote and "oil" in c.quote for c in answer.citations)


def test_the_example_comparison_groups_by_interval_and_names_those_with_none(fleet):
    answer = fleet.ask("What differences are there in how the machines require oil changes?")
    assert sorted(item.value for item in answer.items) == [100] * 3 + [200] * 2 + [250] * 3 + [400] + [500] * 7 + [750]
    assert "- 750 hours: Lorimer" in answer.text
    assert "Not stated for 3 machines: Drayling U2 utility cart, Jessop R1 robot mower, Quenby" in answer.text


def test_a_machine_that_does_not_give_a_value_is_not_found(fleet):
    assert fleet.ask("How long is the warranty on the Selwyn N4?").status == "not_found"


@pytest.mark.parametrize(
    ("question", "value", "sources"),
    [
        ("Who runs payroll?", "Mira Holt", {"people.txt"}),
        ("Where does the person who runs security live?", "Porto", {"people.txt", "offices.md"}),
    ],
)
def test_a_lookup_cites_every_hop(collect, encoders, question, value, sources):
    answer = collect(NOTES).ask(question)
    assert (answer.value, {citation.source for citation in answer.citations}) == (value, sources)


def test_a_why_question_on_untidy_notes_gets_cited_sentences_by_source(collect, encoders):
    answer = collect(NOTES).ask("Why was the launch delayed?")
    assert answer.text.startswith("monday.txt:")
    assert "failed its audit." in answer.citations[-1].quote


def test_what_is_not_there_is_not_found_with_what_was_tried(collect, encoders):
    answer = collect(NOTES).ask("What is the boiling point of the coolant?")
    assert (answer.status, answer.value) == ("not_found", None)
    assert "Tried: vector" in answer.text
    assert len(answer.steps) < 10


def test_a_limit_on_steps_or_time_gives_a_partial_answer_that_names_it(collect, encoders):
    collect(NOTES)
    for limit, flag in (({"max_steps": 1}, "--max-steps"), ({"max_seconds": 1e-6}, "--max-seconds")):
        with Collection("store", **limit) as docs:
            answer = docs.ask("Where does the person who runs security live?")
        assert (answer.status, flag in " ".join(answer.warnings)) == ("partial", True)


def test_without_the_models_it_answers_from_keywords_and_warns(collect, tmp_path):
    (tmp_path / "nothing").mkdir()
    missing = dict.fromkeys(("embedder", "reranker", "reader"), str(tmp_path / "nothing"))
    answer = collect(NOTES, **missing).ask("Who runs payroll?")
    assert (answer.status, "Mira Holt runs payroll." in answer.text) == ("partial", True)
    assert "keywords only" in " ".join(answer.warnings)


def lathe(name, text):
    return {f"lathes/{name.lower()}.md": f"# {name}\n\nThis lathe stands in the north shop. {text}\n"}


LATHES = {
    **lathe("Arno", "Its belt is a VX-20. The manual was revised on 3 May 2019."),
    **lathe("Brik", "Fit a VX-35 belt. The manual was revised on 12 June 2021."),
    **lathe("Colt", "It no longer takes a VX-20 belt; it now has a VX-35. The manual was revised on 1 April 2020."),
    **lathe("Dorn", "The drive belt is a VX-35, and is checked daily."),
    **lathe("Elva", "It is driven directly."),
}


def test_codes_are_grouped_by_their_shape_and_a_former_one_is_left_out(collect, encoders):
    answer = collect(LATHES).ask("How many lathes use each belt?")
    assert {item.name: item.value for item in answer.items} == {"VX-35": 3, "VX-20": 1}


def test_dates_in_prose_are_compared_in_code(collect, encoders):
    assert collect(LATHES).ask("Which lathe has the latest revised date?").value == "Brik"


def test_a_quantity_is_mentioned_across_an_indented_line_end(collect, encoders):
    files = LATHES | lathe("Fenn", "Keep its log for three\n    years.")
    assert names(collect(files).ask("Which lathes mention 36 months?")) == ["Fenn"]
