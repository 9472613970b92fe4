"""With the model hub out of reach, questions are answered from fields and keywords, with a warning."""

import socket

import pytest
from huggingface_hub import constants
from huggingface_hub.errors import LocalEntryNotFoundError

from tallyhop import ModelError
from tallyhop.models import hub
from tests.support import ORDERS

ABSENT = dict.fromkeys(("embedder", "reranker", "judge", "reader"), "nobody/absent")
NOTES = {
    "gate.md": "# Gate\n\nThe north gate was painted by Ines Varga. It is green.\n",
    "roof.md": "# Roof\n\nThe roof leaks when it rains.\n",
}


@pytest.fixture
def silent_hub(monkeypatch, tmp_path):
    """A server that takes connections and never replies, as a firewall may. Returns a count of its new callers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub, "_REPLY_SECONDS", 0.2)
        monkeypatch.setattr(hub, "_silent_since", {})

        def callers():
            try:
                server.accept()[0].close()
            except BlockingIOError:
                return 0
            return 1 + callers()

        yield callers


def test_a_silent_hub_is_waited_for_once_and_tried_again_later(silent_hub, monkeypatch):
    for name in ("nobody/first", "nobody/second"):
        with pytest.raises(ModelError, match=f"{name} could not be fetched, since Hugging Face is out of reach"):
            hub.fetch(name)
    assert silent_hub() == 1
    monkeypatch.setattr(hub, "RETRY_SECONDS", 0)
    with pytest.raises(ModelError):
        hub.fetch("nobody/first")
    assert silent_hub() == 1


def test_files_that_were_downloaded_before_are_used(silent_hub, tmp_path):
    model, commit = tmp_path / "hub" / "models--nobody--kept", "a" * 40
    (model / "snapshots" / commit).mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(commit)
    assert hub.fetch("nobody/kept") == model / "snapshots" / commit


def test_a_count_of_fields_does_not_call_the_hub(silent_hub, collect):
    answer = collect(ORDERS, **ABSENT).ask("How many orders have an amount over 6?")
    assert (answer.status, answer.value, silent_hub()) == ("answered", 3, 0)


def test_a_question_on_prose_gets_the_best_sentences_by_keyword_and_a_warning(silent_hub, collect):
    answer = collect(NOTES, **ABSENT).ask("Who painted the north gate?")
    assert answer.status == "partial"
    assert "Ines Varga" in answer.citations[0].quote
    assert any("out of reach" in warning for warning in answer.warnings)


@pytest.mark.parametrize(
    "question",
    [
        "Was the north gate painted by Ines Varga?",
        "Which is older, the gate or the roof?",
        "Which notes are about damp?",
    ],
)
def test_no_kind_of_question_fails_or_is_sure_without_the_models(silent_hub, collect, question):
    answer = collect(NOTES, **ABSENT).ask(question)
    assert answer.status == "partial"
    assert any("out of reach" in warning for warning in answer.warnings)


def test_an_ingest_keeps_the_text_and_says_that_vectors_are_missing(silent_hub, collect, write):
    docs = collect(NOTES, **ABSENT)
    assert "Vectors are missing" in docs.ingest(write({})).warnings[0]
    with pytest.warns(UserWarning, match="keywords only"):
        assert docs.search("leaks")[0].source == "roof.md"


def test_a_default_model_is_pinned_and_a_mirror_without_that_revision_is_named(monkeypatch):
    name, asked = next(iter(hub.REVISIONS)), []

    def download(name, revision=None, **options):
        asked.append(revision)
        if revision:
            raise LocalEntryNotFoundError("no such revision")
        return "newest"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr(hub, "_hub_replies", lambda: True)
    with pytest.warns(UserWarning, match="pinned revision"):
        assert hub.fetch(name).name == "newest"
    assert asked == [hub.REVISIONS[name], None]
