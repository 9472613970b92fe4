"""What a wheel holds, and that it works with no checkout. `make installs` tries clean environments."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support import EXAMPLES, ROOT


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    return {p.relative_to(folder) for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}


def test_the_wheel_has_the_whole_package_and_the_example_under_one_name(unpacked):
    packed = files_in(unpacked / "tallyhop")
    assert {Path("py.typed"), Path("prompts/agent.txt"), Path("interfaces/http/page/index.html")} <= packed
    assert files_in(ROOT / "tallyhop") <= packed
    assert files_in(unpacked / "tallyhop/examples/fleet") == files_in(EXAMPLES / "fleet")
    assert [path.name for path in unpacked.iterdir() if path.suffix != ".dist-info"] == ["tallyhop"]


def test_the_demo_runs_from_a_wheel_with_no_models_and_leaves_the_users_store_alone(unpacked, tmp_path):
    env = {"PYTHONPATH": unpacked, "HF_HOME": "hub", "HF_HUB_OFFLINE": 1, "TALLYHOP_CACHE": "empty"}
    env = os.environ | {name: str(value) for name, value in env.items()} | {"TALLYHOP_STORE": "mine"}
    done = subprocess.run([sys.executable, "-m", "tallyhop", "demo"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 of the 4 suppliers" in done.stdout
    assert "Hugging Face is out of reach" in done.stdout
    assert str(unpacked / "tallyhop/examples/fleet") in done.stdout
    assert not (tmp_path / "mine").exists()


def test_the_demo_of_a_checkout_prints_an_answer_a_line(encoders, capsys):
    from tallyhop.interfaces.demo import run_demo

    run_demo(as_json=True)
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [answer["question"] for answer in answers[5:]] == (EXAMPLES / "questions.txt").read_text().splitlines()
    assert [answer["value"] for answer in answers[:6]] == [2, 65450, None, "Italy", 27, 7]
    assert "2 days" in answers[2]["text"]


def test_onnxruntime_keeps_no_telemetry(tmp_path):
    """With its telemetry on, it writes a device id and a queue of events under the user's cache."""
    home = tmp_path / "home"
    home.mkdir()
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    code = "import os, tallyhop.models.runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True).stdout == "1\n"
    assert not list(home.iterdir())
