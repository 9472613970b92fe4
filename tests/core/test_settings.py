from pathlib import Path

import pytest

from tallyhop import Collection, InputError
from tallyhop.core.settings import Settings
from tests.support import ROOT


def test_arguments_beat_variables_and_variables_beat_the_file(monkeypatch):
    Path("tallyhop.toml").write_text("max_steps = 1\nmax_tokens = 2\nconcurrency = 3\n")
    monkeypatch.setenv("TALLYHOP_MAX_TOKENS", "20")
    monkeypatch.setenv("TALLYHOP_CONCURRENCY", "30")
    settings = Settings.load({"concurrency": 40, "max_steps": None})
    assert (settings.max_steps, settings.max_tokens, settings.concurrency) == (1, 20, 40)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_token": 5}, "no setting named 'max_token'"),
        ({"context_tokens": 10}, "context_tokens"),
        ({"records": "pages"}, "auto, file, rows or heading:N"),
        ({"chunk_tokens": 64, "chunk_overlap": 60}, "at most half"),
        ({"where": "status"}, "FIELD OP VALUE"),
        ({"model": "gpt"}, "provider:name"),
        ({"model": "local:missing.gguf"}, "no model file|'local' extra"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(options, cause):
    with pytest.raises(InputError, match=cause):
        Collection(**options)


def test_the_manual_lists_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
