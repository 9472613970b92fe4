"""The mixture of RAG-Token, on known distributions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyhop.models.mixture import END, Next, Token, choose, decode

A, B, C = (Token(n, piece) for n, piece in enumerate([b"a", b"b", b"c"]))
STOP, OTHER_STOP = Token(8, b""), Token(9, b"")


def test_a_token_that_no_passage_puts_first_can_win():
    choice = choose([0.6, 0.4], [{A: 0.55, B: 0.45}, {C: 0.6, B: 0.4}])
    assert (choice.token, choice.likelihoods) == (B, (0.45, 0.4))
    assert choice.chance == pytest.approx(0.27 + 0.16)
    assert choice.posterior == pytest.approx((27 / 43, 16 / 43))


@pytest.mark.parametrize(("priors", "token"), [([0.7, 0.3], A), ([0.3, 0.7], B)])
def test_retrieval_weighs_the_passages(priors, token):
    assert choose(priors, [{A: 0.9, B: 0.1}, {B: 0.9, A: 0.1}]).token == token


def test_the_ways_to_end_add_up():
    choice = choose([1], [{A: 0.4, STOP: 0.3, OTHER_STOP: 0.3}])
    assert (choice.token, choice.chance) == (END, pytest.approx(0.6))


@given(st.lists(st.tuples(*[st.floats(0.01, 1)] * 4), min_size=1, max_size=5))
def test_the_choice_is_the_largest_weighted_sum(rows):
    priors = [row[0] / sum(each[0] for each in rows) for row in rows]
    distributions = [{token: x / sum(row[1:]) for token, x in zip((A, B, C), row[1:], strict=True)} for row in rows]
    sums = [sum(prior * own[token] for prior, own in zip(priors, distributions, strict=True)) for token in (A, B, C)]
    choice = choose(priors, distributions)
    assert (choice.chance, sum(choice.posterior)) == pytest.approx((max(sums), 1))


async def test_every_passage_goes_on_from_the_mixtures_tokens_with_the_same_prior():
    table = {
        (): [{A: 1}, {B: 0.5, C: 0.5}],
        (A.id,): [{A: 0.5, B: 0.5}, {C: 1}],
        (A.id, C.id): [{STOP: 1}, {STOP: 1}],
    }

    async def step(written):
        return [Next(each) for each in table[tuple(written)]]

    choices = [choice async for choice in decode(step, [0.5, 0.5], 10)]
    assert [(each.token, each.posterior) for each in choices] == [(A, (1, 0)), (C, (0, 1)), (END, (0.5, 0.5))]
    assert [choice.token async for choice in decode(step, [0.5, 0.5], 1)] == [A]
