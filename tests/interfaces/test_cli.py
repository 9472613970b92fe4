import gzip
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from tallyhop.interfaces import terminal
from tests.support import EXAMPLES

ORDERS = "order,amount,note\nO-1,5,[bold]x[/bold] \x1b[31m\nO-2,7,plain\n"


def test_each_command_prints_its_json(run, write):
    docs = write({"orders.csv": ORDERS, "bad.bin": b"x"})
    report = json.loads(run("ingest", docs, "--no-vectors", "--json")[1])
    assert (report["added"], report["skipped"]) == (
        1,
        [{"source": "bad.bin", "reason": "there is no reader for .bin files"}],
    )
    assert json.loads(run("ask", "What is the total amount?", "--where", "amount>5", "--json")[1])["value"] == 7
    assert json.loads(run("search", "plain", "--mode", "keyword", "-k", "1", "--json")[1])[0]["record_id"].endswith(
        "O-2"
    )
    assert [(k["name"], k["count"]) for k in json.loads(run("catalog", "--json")[1])["kinds"]] == [("orders", 2)]
    shown = json.loads(run("show", docs / "orders.csv", "--json")[1])
    assert (shown["records"][1]["kind"], shown["records"][1]["fields"]["amount"], len(shown["passages"])) == (
        "orders",
        "7",
        2,
    )
    assert json.loads(run("copy", ".tallyhop", "other", "--json")[1])["added"] == 1
    assert json.loads(run("remove", "orders.csv", "--store", "other", "--json")[1])["removed"] == 1


@pytest.mark.parametrize("ingests_first", [True, False])
def test_a_csv_file_gives_fields_to_files(run, write, ingests_first):
    docs = write({"a.md": "The roof leaks.", "b.md": "The gate is green.", "c.md": "The yard is swept."})
    Path("fields.csv").write_text("file,region\na.md,north\nb.md,south\nc.md,north\n")
    given = [docs, "--metadata", "fields.csv", "--no-vectors"]
    if ingests_first:
        assert run("ingest", *given)[0] == 0
    asking = ["ask", "How many files are there?", "--where", "region=north", "--json"]
    assert json.loads(run(*asking, *([] if ingests_first else ["--docs", *given]))[1])["value"] == 2


def test_a_choice_of_records_in_a_variable_does_not_outlast_it(run, write, monkeypatch):
    command = ["catalog", "--docs", write({"orders.csv": ORDERS}), "--json"]
    with monkeypatch.context() as once:
        once.setenv("TALLYHOP_RECORDS", "file")
        assert json.loads(run(*command)[1])["records"] == 1
    assert json.loads(run(*command)[1])["records"] == 2


def test_a_flag_comes_before_a_variable_and_that_before_the_file(run, write, monkeypatch):
    def store_made(*flags):
        before = set(Path().glob("by-*"))
        assert run("catalog", "--docs", write({"orders.csv": ORDERS}), *flags)[0] == 0
        return [path.name for path in set(Path().glob("by-*")) - before]

    Path("tallyhop.toml").write_text('store = "by-file"')
    assert store_made() == ["by-file"]
    monkeypatch.setenv("TALLYHOP_STORE", "by-variable")
    assert store_made() == ["by-variable"]
    assert store_made("--store", "by-flag") == ["by-flag"]


def test_a_person_sees_steps_the_answer_a_table_and_quotes_with_documents_as_text(run, write):
    code, out, err = run("ask", "Compare the note of O-1 and O-2", "--docs", write({"orders.csv": ORDERS}))
    assert (code, "query (metadata)" in err) == (0, True)
    assert all(part in out for part in ("Understood as", "┃", "orders.csv, O-1: note: [bold]x[/bold]"))
    assert "\x1b" not in out


def test_editing_a_fact_changes_the_next_answer_and_deleting_the_file_removes_it(run, write, encoders):
    def answer():
        return json.loads(run("ask", "Who runs payroll?", "--docs", "docs", "--json")[1])

    write({"a.txt": "Mira runs payroll."})
    assert answer()["value"] == "Mira"
    write({"a.txt": "Tove runs payroll."})
    assert answer()["value"] == "Tove"
    write({"b.txt": "The gate is locked at night."})
    Path("docs/a.txt").unlink()
    assert answer()["status"] == "not_found"


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("q.txt", "How many orders are there?\n\n???\n", [1, 2]),
        ("q.csv", "ID,Question\na,How many orders are there?\nb,???\n", ["a", "b"]),
        (
            "q.jsonl",
            '{"id": 0, "question": "How many orders are there?", "number": 9}\n{"id": "b", "question": "???"}',
            [0, "b"],
        ),
    ],
)
def test_batch_echoes_ids_and_goes_on_past_a_bad_question(run, write, name, content, ids):
    Path(name).write_text(content)
    assert run("batch", name, "--out", "out.jsonl", "--docs", write({"orders.csv": ORDERS}), "--no-vectors")[0] == 0
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [(row["id"], row["status"], row["value"]) for row in rows] == [
        (ids[0], "answered", 2),
        (ids[1], "unclear", None),
    ]


def test_eval_compares_runs_names_misses_and_fails_under_a_threshold(run, write):
    Path("q.csv").write_text("question,answer,set\nHow many orders are there?,2,[b]\nWhat is the total amount?,13,c\n")
    command = ["eval", "q.csv", "--docs", write({"orders.csv": ORDERS}), "--no-vectors", "--compare", "max-steps=9"]
    code, out, _ = run(*command, "--min", "right=0.5", "--by", "set", "--answers", "kept")
    assert code == 0
    assert all(part in out for part in ("expected 13, got 12", "misread", "max-steps=9", "[b] (1)", "Citations"))
    assert sorted(path.name for path in Path("kept").glob("*.jsonl")) == ["base.jsonl", "max-steps-9.jsonl"]
    code, out, err = run(*command, "--max", "misleading=0.1", "--json")
    assert (code, "misleading is 0.500, over the maximum of 0.1" in err) == (1, True)
    assert [(each["name"], each["causes"]) for each in json.loads(out)["runs"]] == [
        ("base", {"misread": 1}),
        ("max-steps=9", {"misread": 1}),
    ]


def test_report_prints_the_files_that_it_wrote(run):
    spec, docs = EXAMPLES / "fleet-supplier-report.yaml", EXAMPLES / "fleet"
    code, out, _ = run("report", spec, "--docs", docs, "--no-vectors", "--out", "s.md")
    assert (code, len(out.split())) == (0, 4)
    assert "9,250 GBP" in Path("s-nordfett-lubricants.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["ask", "Why?"], "no store at"),
        (["ask", "Why?", "--docs", "nowhere"], "no file or folder"),
        (["ask", "Why?", "--strategy", "fast"], "strategy"),
        (["ask", "x" * 5000, "--docs", EXAMPLES / "fleet" / "suppliers"], "limit is 4,000"),
        (["search", "x", "--mode", "magic"], "vector, keyword or hybrid"),
        (["batch", "missing.txt", "--out", "o.jsonl"], "cannot be read"),
        (["batch", EXAMPLES / "questions.txt", "--out", EXAMPLES / "questions.txt"], "cannot be written"),
        (["batch", EXAMPLES / "questions.txt", "--out", "o.pdf"], ".jsonl, .csv or .xlsx"),
        (["batch", EXAMPLES / "questions.txt", "--out", "o.csv", "--parallel", "0"], "above 0"),
        (["report", EXAMPLES / "fleet-report.yaml", "--out", "o.pdf"], ".docx or .xlsx"),
        (["report", "missing.yaml", "--out", "o.md"], "cannot be read"),
        (["eval", EXAMPLES / "questions.txt"], "no expected answer"),
        (["eval", EXAMPLES / "fleet-eval.csv", "--min", "right=80"], "from 0 to 1"),
        (["eval", EXAMPLES / "fleet-eval.csv", "--min", "good=1"], "MEASURE=NUMBER"),
        (["eval", EXAMPLES / "fleet-eval.csv", "--compare", "strategy=fast"], "strategy"),
        (["eval", EXAMPLES / "fleet-eval.csv", "--by", "colour"], "no column"),
        (["show", "."], "is a folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, args, cause):
    code, out, err = run(*args)
    assert (code, out, cause in err, "Traceback" in err) == (2, "", True, False)


WATCHED = """
import sys
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("NETWORK", event, args, file=sys.stderr)
        raise OSError("no network in this test")
sys.addaudithook(watch)
from tallyhop.interfaces.cli import main
try:
    main()
finally:
    print("LOADED", *sorted(sys.modules), file=sys.stderr)
"""


def watched(*args, **env):
    return subprocess.run(
        [sys.executable, "-c", WATCHED, *map(str, args)], env=os.environ | env, capture_output=True, text=True
    )


def test_nothing_is_sent_anywhere_even_with_keys_and_tracing_in_the_environment(encoders):
    keys = dict.fromkeys(("OPENAI_API_KEY", "LANGSMITH_API_KEY", "HF_TOKEN"), "key")
    tracing = {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true", "LANGSMITH_ENDPOINT": "http://127.0.0.1:9"}
    done = watched("ask", "Who collects worn batteries?", "--docs", EXAMPLES / "fleet", "--json", **keys, **tracing)
    assert "Hollin" in json.loads(done.stdout)["value"]
    assert "NETWORK" not in done.stderr


def test_nothing_heavy_is_loaded_before_a_step_needs_it(write):
    assert {"langgraph", "pydantic", "numpy"}.isdisjoint(watched("--help").stderr.split())
    done = watched("ask", "How many orders are there?", "--docs", write({"orders.csv": ORDERS}), "--json")
    assert json.loads(done.stdout)["value"] == 2
    assert {"onnxruntime", "llama_index", "weaviate"}.isdisjoint(done.stderr.split())


def test_a_progress_bar_shows_its_own_total_from_the_start(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(terminal, "err", Console(file=screen, force_terminal=True, force_interactive=True, width=100))
    with terminal.progress_bars(shown=True) as progress:
        progress("Reading files", 0, 5)
    assert set(re.findall(r"\d+/\d+", screen.getvalue())) == {"0/5"}


def test_show_reads_a_packed_file_as_an_ingest_does(run, tmp_path):
    (tmp_path / "orders.csv.gz").write_bytes(gzip.compress(b"order,amount\nO-1,5\nO-2,7\n"))
    shown = json.loads(run("show", tmp_path / "orders.csv.gz", "--json")[1])
    assert [record["name"] for record in shown["records"]] == ["O-1", "O-2"]
