"""Quantities that a sentence gives in a roundabout way."""

from dataclasses import replace

import pytest

from tallyhop.core.data import Passage
from tallyhop.core.units import LENGTH, TIME
from tallyhop.reading.generative import pooled
from tallyhop.reading.replies import checked
from tallyhop.reading.scan import Ask, Reading, sentences_in
from tallyhop.reading.wording import quantities_in


@pytest.mark.parametrize(
    ("before", "text", "found"),
    [
        ("", "The race took ten minutes short of two hours.", [(110, "minute")]),
        ("", "The pipe is 20 cm more than 3 metres.", [(320, "centimeter")]),
        ("", "It ran for 3 hours more than 2 hours ago.", [(3, "hour"), (2, "hour")]),
        ("The pump stopped at 23:50.", "It was running again at 00:15.", [(25, "minute")]),
        ("The pump stopped.", "It was running again at 00:15.", []),
    ],
)
def test_an_offset_and_a_time_since_the_sentence_before_are_worked_out(before, text, found):
    assert [(q.amount, q.unit) for q in quantities_in(text, (TIME, LENGTH), before)] == found


@pytest.mark.parametrize(("more", "state"), [("", "stated"), (" It ran again at 08:50.", "unsure")])
def test_a_models_choice_among_several_spans_of_the_clock_is_unsure(more, state):
    text = f"The pump started at 08:00 and failed at 08:10.{more}"
    sentences = sentences_in([Passage("log", "log", "Pump", 0, text)])
    reading = checked(Ask("quantity", "downtime", "pump", (TIME,)), "10 minutes", 1, sentences)
    assert (reading.state, reading.value.amount) == (state, 10)


@pytest.mark.parametrize(
    ("text", "dimensions", "found"),
    [
        ("It came to twelve pounds.", ("GBP",), [(12, "GBP")]),
        ("It came to twelve pounds.", (), [(12, "pound")]),
        ("We took thirty Year 6 pupils.", (), [(30, ""), (6, "")]),
        ("This one is a one-room hut.", (), [(1, "")]),
    ],
)
def test_a_word_is_a_unit_or_a_number_only_where_it_is_meant_so(text, dimensions, found):
    assert [(q.amount, q.unit) for q in quantities_in(text, dimensions)] == found


@pytest.mark.parametrize(
    ("model", "encoders", "state", "is_faint"),
    [
        (0.99, 0.9, "stated", False),
        (0.99, 0.02, "stated", False),
        (0.75, 0.99, "stated", True),  # agreement does not make it firm
        (0.7, 0.02, "unsure", False),
        (0.1, 0.9, "unsure", False),
        (0.01, 0.5, "not_stated", False),
    ],
)
def test_the_encoders_move_a_small_models_verdict_but_have_no_veto(model, encoders, state, is_faint):
    [sentence] = sentences_in([Passage("log", "log", "Pump", 0, "The pump leaks.")])
    said = Reading("stated", True, sentence.place) if model > 0.5 else Reading("not_stated")
    reading = pooled(replace(said, chance=model, is_weighed=True), Reading("unsure", chance=encoders))
    assert (reading.state, reading.is_faint) == (state, is_faint)
