"""The benchmark's own arithmetic and guards, and what commands must not load. Nothing is timed here."""

import subprocess
import sys

import pytest

from tests.support import ORDERS, ROOT

SPEED = [sys.executable, ROOT / "benchmarks" / "speed.py"]


@pytest.fixture(autouse=True)
def benchmarks_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_time_in_which_two_models_ran_counts_once():
    from timing.ours import covered

    assert covered([(5, 6), (0, 3), (1, 2), (2, 4)]) == 5


def test_a_target_is_judged_by_the_clock_and_a_miss_is_said(capsys):
    from timing.cost import Cost, compare

    compare("ratio", Cost(4, 1), Cost(2, 1), "at most", 1.5)
    compare("ratio", Cost(4, 1), Cost(2, 1), "at least", 1.5)
    missed, met = capsys.readouterr().out.splitlines()
    assert missed.endswith("2.000   at most 1.5: MISSED (by CPU 1.000)")
    assert "at least 1.5: met" in met


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["serach"], "no row named 'serach'"),
        (["sync", "--shared", "nowhere"], "no data in nowhere"),
        (["scale", "--records", "0"], "above zero"),
        (["scale", "--weaviate", "localhost"], "weaviate://HOST:PORT"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(words, cause):
    done = subprocess.run([*SPEED, *words], capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True)


def loaded_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tallyhop", *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_a_sync_of_an_unchanged_folder_loads_no_model_and_no_framework(collect, write, encoders):
    collect(ORDERS).ingest(write({"long.md": "This sentence is one of many. " * 100}))
    loaded = loaded_by("ingest", "docs", "--store", "store")
    assert "sqlite3" in loaded
    assert not loaded & {"llama_index", "onnxruntime", "tokenizers", "huggingface_hub", "langgraph", "numpy"}


def test_a_field_count_loads_no_model_and_no_llama_index(collect):
    collect(ORDERS)
    loaded = loaded_by("ask", "How many orders are in the north region?", "--store", "store")
    assert "langgraph" in loaded
    assert not loaded & {"llama_index", "onnxruntime", "tokenizers", "huggingface_hub", "weaviate", "openai"}
