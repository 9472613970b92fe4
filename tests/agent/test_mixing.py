"""`--strategy token`, on a model whose distributions are known."""

from contextlib import asynccontextmanager

import pytest

from tallyhop import Collection, InputError
from tallyhop.models import local
from tallyhop.models.mixture import Next, Token

pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
FILES = {
    "history.md": "# History\n\nThe firm makes pumps. Hollin Works was founded by Ada Renn.",
    "offices.md": "# Offices\n\nHollin Works has its head office in Tartu. The canteen opens at noon.",
}
QUESTION = "Who founded Hollin Works, and where is its head office?"


def writing(monkeypatch, sentence):
    """A passage is sure of a name that it has, and has only poor guesses for one that it lacks."""
    words, prompts = sentence.split(), []

    def next_in(prompt, at):
        if at == len(words):
            return {Token(99, b""): 1}
        token = Token(at, f" {words[at]}".encode())
        if words[at].islower() or words[at].strip(".") in prompt:
            return {token: 1}
        return {token: 0.02, **{Token(100 + n, b" who"): 0.01 for n in range(98)}}

    @asynccontextmanager
    async def slots(self, requests):
        prompts.extend(request.user for request in requests)

        async def step(written):
            return [Next(next_in(request.user, len(written)), 50) for request in requests]

        yield step

    monkeypatch.setattr(local.LocalBackend, "slots", slots)
    return prompts


def test_one_sentence_draws_on_two_sources_and_cites_each_for_its_own_stretch(collect, encoders, monkeypatch):
    prompts = writing(monkeypatch, "Ada Renn founded it in Tartu.")
    answer = collect(FILES, model="local", strategy="token").ask(QUESTION)
    assert (answer.status, answer.text) == ("partial", "Ada Renn [1] founded it in Tartu [2].")
    assert [(each.source, each.quote) for each in answer.citations] == [
        ("history.md", "Hollin Works was founded by Ada Renn."),
        ("offices.md", "Hollin Works has its head office in Tartu."),
    ]
    assert sorted(("Renn" in prompt, "Tartu" in prompt) for prompt in prompts) == [(False, True), (True, False)]
    assert (answer.usage.model_calls, answer.usage.input_tokens, answer.usage.largest_prompt) == (2, 100, 50)


def test_a_name_that_no_source_has_is_removed(collect, encoders, monkeypatch):
    writing(monkeypatch, "Ada Renn founded it in Lisbon.")
    answer = collect(FILES, model="local", strategy="token").ask(QUESTION)
    assert (answer.status, answer.value, "Lisbon" in answer.text) == ("partial", None, False)
    assert "founded by Ada Renn" in answer.text
    assert 'does not support "Lisbon"' in answer.warnings[0]


def test_a_spent_budget_writes_nothing(collect, encoders, monkeypatch):
    prompts = writing(monkeypatch, "Ada Renn.")
    answer = collect(FILES, model="local", strategy="token", max_tokens=50).ask(QUESTION)
    assert (answer.status, answer.value, prompts) == ("partial", None, [])
    assert "--max-tokens" in answer.notice("token_limit")


@pytest.mark.parametrize("options", [{}, {"model": "openai:any", "base_url": "http://127.0.0.1:9/v1"}])
def test_a_model_with_no_probabilities_is_refused(options):
    with pytest.raises(InputError, match="--model local"):
        Collection("store", strategy="token", **options)
