"""Quantities that a sentence gives in a roundabout way."""

import pytest

from tallyhop.core.data import Passage
from tallyhop.core.units import LENGTH, TIME
from tallyhop.reading.replies import checked
from tallyhop.reading.scan import Ask, sentences_in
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
