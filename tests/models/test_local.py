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
