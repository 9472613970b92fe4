"""What a release has made public keeps working, and nothing becomes public by accident."""

import json
import re

import pytest

import tallyhop
from tests.support import ORDERS, ROOT
from tests.support.surface import surface

PINNED = (ROOT / "tests" / "surface.txt").read_text("utf-8").splitlines()
MANUAL = (ROOT / "docs" / "api.md").read_text("utf-8")


@pytest.fixture(scope="module")
def lines():
    return surface()


def pinned(pattern):
    return [found.groups() for line in PINNED if (found := re.match(pattern, line))]


def row(start):
    """The row of the manual's tables that starts so."""
    return re.search(rf"(?m)^\| \[?{start}.*", MANUAL)[0]


def test_nothing_public_has_gone_or_changed(lines):
    assert [line for line in PINNED if line not in lines] == [], "users rely on these; see docs/contributing.md"


def test_nothing_has_become_public_without_being_pinned(lines):
    assert [line for line in lines if line not in PINNED] == [], "hide these, or see docs/contributing.md"


def test_the_package_shows_only_its_public_names():
    assert dir(tallyhop) == sorted([*tallyhop.__all__, "__version__"])


def test_the_manual_names_every_python_name_and_route():
    def is_named(name):
        return re.search(rf"`{name}[`(]", MANUAL)

    names = [name for [name] in pinned(r"python (?:\w+\.)?(\w+)") + pinned(r"route (\w+ \S+)")]
    assert [name for name in names if not (is_named(name) or is_named(name.removeprefix("a")))] == []


def test_the_manual_gives_each_command_exactly_its_flags():
    for [command] in pinned(r"command tallyhop (?!column$)((?:column )?\w+)$"):
        listed = row(f"`{command}[` ][^|]*\\|[^|]*\\|[^|]*`--").split("|")[3]
        listed += "".join(row(f"{group} ") for group in ("asking", "run", "server") if f" {group}," in listed)
        flags = {flag for [flag] in pinned(rf"command tallyhop {command} (-\S+)")}
        assert set(re.findall(r"`(-[\w-]+)`", listed)) == flags, command


def test_the_manual_gives_each_result_exactly_its_keys():
    for name in {name for [name] in pinned(r"json (\w+)\.")} & set(tallyhop.__all__):
        keys = {key for [key] in pinned(rf"json {name}\.(\w+)")}
        assert set(re.findall(r"`(\w+)`", row(f"`{name}`"))) - {name} == keys


def test_batch_and_eval_add_only_their_own_keys_to_the_results(run, write, tmp_path):
    def keys(name):
        return {key for [key] in pinned(rf"json {name}\.(\w+)")}

    (tmp_path / "q.csv").write_text("question,answer\nHow many orders are there?,4\n")
    given = ["q.csv", "--docs", write(ORDERS), "--no-vectors"]
    run("batch", *given, "--out", "out.jsonl")
    assert set(json.loads((tmp_path / "out.jsonl").read_text())) == {"id"} | keys("Answer")
    scores = json.loads(run("eval", *given, "--json")[1])
    assert (set(scores), set(scores["runs"][0])) == ({"runs", "breaches"}, {"name"} | keys("Evaluation"))
