"""A real llama.cpp, with a model small enough for CI. It tests the protocol, not the quality of answers."""

import pytest

from tallyhop import ModelError
from tallyhop.core.progress import silent
from tallyhop.models import local

pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
PUMPS = {
    f"pumps/P-{n}.md": f"# Pump P-{n}\n\nThe seal drips." + " It stands in the yard by the shed." * 14 for n in range(3)
}


@pytest.fixture
def gguf():
    try:
        return local.gguf_of("HuggingFaceTB/SmolLM2-135M-Instruct", silent)
    except ModelError as error:
        pytest.skip(str(error))


def accounts_for_every_pump(answer):
    assert answer.usage.model_calls >= 3
    assert answer.usage.input_tokens > answer.usage.largest_prompt > 50
    assert answer.coverage.total == 3
    assert not any("failed" in warning for warning in answer.warnings)


def test_a_users_own_file_runs_in_process_and_its_readings_are_kept(collect, gguf, encoders):
    docs = collect(PUMPS, model=f"local:{gguf}")
    accounts_for_every_pump(docs.ask("How many pumps have a dripping seal?"))
    assert docs.ask("How many pumps have a dripping seal?").usage.model_calls == 0


async def test_the_openai_path_works_against_llama_cpps_server(gguf, monkeypatch):
    from tallyhop.core.settings import Settings
    from tallyhop.models.caller import object_schema, one_of, parse_object
    from tallyhop.models.chat import open_chat
    from tallyhop.models.requests import Request, TooLong

    server = local.start_server(gguf, 512, "the-key")
    settings = Settings(base_url=f"{server.listening_address}/v1")
    request = Request("Answer briefly.", "The capital of France is", 20, object_schema(answer=one_of("Paris", "Rome")))
    with pytest.raises(ModelError, match="refused the API key"):
        await open_chat("openai:any", settings, silent).complete(request, lambda: 60)
    monkeypatch.setenv("TALLYHOP_API_KEY", "the-key")
    chat = open_chat("openai:any", settings, silent)
    reply = await chat.complete(request, lambda: 60)
    assert (parse_object(reply.text), reply.input_tokens > 10, reply.cut_off) == ({"answer": "Paris"}, True, False)
    assert (await chat.complete(Request("Be wordy.", "Tell a long story.", 3), lambda: 60)).cut_off
    with pytest.raises(TooLong):
        await chat.complete(Request("", "word " * 900, 5), lambda: 60)


def test_a_whole_question_runs_over_that_path(collect, gguf, encoders, monkeypatch):
    server = local.start_server(gguf, 4096, "the-key")
    monkeypatch.setenv("TALLYHOP_API_KEY", "the-key")
    answer = collect(PUMPS, model="openai:any", base_url=f"{server.listening_address}/v1", strategy="standard").ask(
        "What drips?"
    )
    assert answer.usage.model_calls >= 1
    assert answer.usage.largest_prompt > 100


async def test_a_further_token_costs_each_slot_one_step(gguf):
    from tallyhop.models.mixture import choose
    from tallyhop.models.requests import Request

    requests = [Request("Be brief.", f"The pump is {colour}. What colour is it? 😀😀", 5) for colour in ("red", "blue")]
    async with local.LocalBackend(str(gguf), 1000, silent).slots(requests) as step:
        first = await step([])
        second = await step([choose([0.5, 0.5], [each.chances for each in first]).token.id])
    assert [each.prompt_tokens - each.cached_tokens for each in second] == [1, 1]
    assert [each.prompt_tokens for each in second] == [each.prompt_tokens + 1 for each in first]
    assert [0.5 < sum(each.chances.values()) <= 1.001 for each in first] == [True, True]
    assert first[0].chances != first[1].chances
