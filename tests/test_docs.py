"""The README and the manual: their links lead somewhere, their examples run, and the output that they show is real."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from tallyhop import Collection, write_report
from tallyhop.core.settings import Settings
from tallyhop.interfaces import cli
from tests.support import EXAMPLES, ROOT
from tests.support.serving import served

PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
ONLY_PARSED = re.compile(r"^tallyhop (serve|mcp|demo|chat)\b|weaviate://|--model|--vision-model")
"""These stay running, need a server or a chat model, or run whole in other tests."""


def blocks(language):
    return [
        pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")
        for page, tokens in PAGES.items()
        for token in tokens
        if token.type == "fence" and token.info == language
    ]


def shell_lines(program):
    lines = (line for block in blocks("sh") for line in block.values[0].splitlines())
    return list(dict.fromkeys(line for line in lines if line.startswith(f"{program} ")))


def anchors(page):
    tokens = PAGES[page]
    headings = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    inline = (child for token in PAGES[page] for child in token.children or ())
    return [target for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]


@pytest.fixture(autouse=True)
def in_a_checkout(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert [link for link in links(page) if "://" not in link and is_broken(link)] == []


def test_the_readme_links_to_every_page():
    assert {ROOT / link for link in links(ROOT / "README.md")} >= set(PAGES) - {ROOT / "README.md"}


@pytest.mark.parametrize("block", blocks("console"))
def test_a_command_prints_what_is_shown(block, run, encoders):
    for command, shown in re.findall(r"(?m)^\$ tallyhop (.*)\n((?:(?!\$ ).*\n)*)", block) or pytest.fail("no command"):
        code, out, err = run(*shlex.split(command))
        assert code == 0, err
        for piece in shown.split("..."):
            _, found, out = out.partition(piece.strip()) if piece.strip() else ("", True, out)
            assert found, f"{command} does not print this, or not in this order: {piece}"


@pytest.mark.slow
@pytest.mark.parametrize("line", shell_lines("tallyhop"))
def test_a_command_runs(line, run, request):
    _, name, *words = shlex.split(line, comments=True)
    if ONLY_PARSED.search(line):
        typer.main.get_command(cli.app).commands[name].make_context(name, words)
    else:
        request.getfixturevalue("encoders")
        code, _, err = run(name, *words)
        assert code == 0, err


@pytest.mark.skipif(not shutil.which("curl"), reason="there is no curl on PATH")
@pytest.mark.parametrize("line", shell_lines("curl"))
def test_a_request_succeeds(line):
    docs = Collection("store", vectors=False)
    docs.ingest(EXAMPLES / "fleet")
    docs.close()
    with served(docs.as_app()) as address:
        words = shlex.split(line.replace("localhost:8000", address))
        done = subprocess.run([*words, "--fail-with-body", "--noproxy", "*"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("python"))
def test_a_python_example_runs_and_prints_what_it_says(block, fleet, capsys):
    exec(block, {} if "import " in block else {"docs": fleet, "Collection": Collection})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# prints: (.*)", block)


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("yaml"))
def test_a_report_spec_is_answered_and_a_schema_taken(block, fleet):
    if "\nkinds:" in block:
        Path("schema.yaml").write_text(block, "utf-8")
        with Collection("store") as docs:
            assert docs.ingest(EXAMPLES / "fleet", vectors_now=False, schema="schema.yaml").warnings == []
        return
    Path("spec.yaml").write_text(block, "utf-8")
    assert write_report(fleet, "spec.yaml", "report.md").failed == 0


@pytest.mark.parametrize("block", blocks("toml"))
def test_a_file_of_settings_loads(block):
    Path("tallyhop.toml").write_text(block, "utf-8")
    assert Settings.load({}).model_fields_set


def test_each_kind_of_question_in_the_manual_is_answered(fleet):
    table = (ROOT / "docs" / "asking.md").read_text("utf-8").partition("| kind | example |")[2].partition("\n\n")[0]
    questions = re.findall(r"(?<=[|?] )[A-Z][^|?]*[?.]", table)
    assert {question: fleet.ask(question).status for question in questions} == dict.fromkeys(questions, "answered")
    assert len(questions) >= table.count("\n") - 1
