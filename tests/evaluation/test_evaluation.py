from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyhop import Answer, Citation, Coverage, Evidence, InputError, Item
from tallyhop.evaluation.cases import cases_in
from tallyhop.evaluation.grading import measure
from tallyhop.evaluation.matching import members_f1, words_f1
from tallyhop.evaluation.run import grade
from tallyhop.evaluation.thresholds import parse_threshold

NOTES = {"a.txt": "Mira runs payroll.", "b.txt": "Oskar runs security."}


def case(**truth):
    return cases_in([{"question": "Who?", **truth}])[0]


def answer(value=None, status="answered", seen=(), **more):
    evidence = [Evidence(record_id=f"docs/{name}", record=name, source=name, text=NOTES.get(name, "")) for name in seen]
    return Answer(question="Who?", status=status, text="", value=value, evidence=evidence, **more)


def items(**values):
    return [Item(name=name, value=value) for name, value in values.items()]


@pytest.mark.parametrize(
    ("truth", "given", "right"),
    [
        ({"answer": "Mira | M. Holt"}, answer("It is MIRA."), True),
        ({"answer": "Mira"}, answer("Miranda"), False),
        ({"answer": "Mira"}, answer("Mira" + " and so on" * 10), False),
        ({"answer": "1,200"}, answer("1200 kg"), True),
        ({"answer": 7}, answer(7.01), False),
        ({"answer": 0}, answer(0), True),
        ({"answer": 1.04}, answer(1.04135), True),
        ({"answer": "2 years"}, answer(24, unit="month"), True),
        ({"answer": "2 years"}, answer(2, unit="month"), False),
        ({"answer": "1300 kg"}, answer("1.3 tonnes"), True),
        ({"answer": "£65,450"}, answer(65450, unit="GBP"), True),
        ({"answer": "30 September 2027"}, answer("2027-09-30"), True),
        ({"answer": "30 September 2027"}, answer("2027-09-03"), False),
        ({"answers": ["007"]}, answer(7), False),
        ({"answer": False}, answer(False), True),
        ({"answer": 2, "members": "a | b"}, answer(2, items=items(a=1, c=1)), False),
        ({"items": "MIT | MIT-0"}, answer(items=[Item(name="MIT-0"), Item(name="MIT")]), True),
        ({"groups": "a=1 | b=2"}, answer(items=items(a=1, b=2, c=0)), True),
        ({"groups": "a=1 | b=2"}, answer(items=items(a=1, b=2, c=1)), False),
        ({"cells": {"a": 2}}, answer(items=items(a="2 days")), True),
        ({"unanswerable": "yes"}, answer(status="not_found"), True),
        ({"unanswerable": "yes"}, answer("Mira"), False),
    ],
)
def test_what_counts_as_right(truth, given, right):
    measures = measure(case(**truth), given)
    assert (measures["right"], measures["misleading"]) == (right, not right)


@given(st.text(), st.text())
def test_f1_is_a_symmetric_share(first, second):
    assert 0 <= words_f1(first, second) == words_f1(second, first) <= 1


@given(st.lists(st.from_regex(r"[a-c]{1,2}( [a-c]){0,2}", fullmatch=True), unique=True), st.randoms())
def test_the_true_members_score_1_in_any_order(names, chance):
    assert members_f1([[name] for name in names], [Item(name=n) for n in chance.sample(names, len(names))]) == 1


def test_retrieval_is_ranked_by_record():
    seen = ["x", "x", "data.txt", "a.txt", "y", "z", "b.txt"]
    measures = measure(case(answer="Mira", sources="a.txt | b.txt"), answer("Mira", seen=seen))
    assert (measures["recall5"], measures["recall"], measures["mrr"]) == (0.5, 1, 1 / 3)


def test_each_miss_has_its_cause(collect):
    misses = [
        ("absent", case(answer="Tove"), answer("Mira", seen=["a.txt"])),
        ("absent", case(answer="Mira", sources="c.txt"), answer(status="not_found")),
        ("absent", case(answer="no", facts="Mira has left the firm"), answer(True, seen=["a.txt"])),
        ("not_retrieved", case(answer="Oskar"), answer("Mira", seen=["a.txt"])),
        ("not_retrieved", case(answer="yes", sources="b.txt"), answer(False, seen=["a.txt"])),
        ("absent", case(answer=12), answer(status="not_found")),
        ("not_retrieved", case(answer=12, question="What is the total pay?"), answer(5, seen=["a.txt"])),
        ("misread", case(answer="Oskar"), answer("Mira", seen=["a.txt", "b.txt"])),
        ("misread", case(answer=2), answer(1, coverage=Coverage(total=2, matched=1, rejected=1))),
        ("not_understood", case(answer="Mira"), answer(status="unclear")),
        ("invented", case(unanswerable=True), answer("Mira")),
        (None, case(answer="Mira"), answer("Mira")),
    ]
    collection = collect(NOTES)
    result = collection.resources.loop.run(grade(collection.resources, [pair for _, *pair in misses]))
    assert [verdict.cause for verdict in result.verdicts] == [cause for cause, *_ in misses]
    assert result.figures["right"] == 1 / len(misses)


def test_a_quote_is_checked_against_the_file(collect):
    quotes = [Citation(n=1, source="a.txt", record="a", start=0, end=1, quote=q) for q in ("Mira runs", "Mira ran")]
    collection = collect(NOTES)
    result = collection.resources.loop.run(
        grade(collection.resources, [(case(answer="Mira"), answer("Mira", citations=quotes))])
    )
    assert result.figures["quoted"] == 0.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,answer\nWho?,Mira\nWhy?,\n", "Line 3 of q.csv .* no expected answer"),
        ("question,number\nHow many?,seven\n", 'Line 2 of q.csv .*"number"'),
        ("id,question,answer\na,Who?,Mira\na,Why?,So\n", "Line 3 of q.csv repeats the id"),
    ],
)
def test_a_mistake_in_the_questions_is_named_with_its_line(content, cause):
    Path("q.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        cases_in("q.csv")


def test_a_threshold_passes_at_its_bound_and_never_unmeasured():
    least, most = parse_threshold("right=0.3", True), parse_threshold("right=0.3", False)
    assert [bool(t.breach({"right": x})) for t in (least, most) for x in (0.2, 0.1 + 0.2, 0.4)] == [1, 0, 0, 0, 0, 1]
    assert "none of these" in least.breach({})
