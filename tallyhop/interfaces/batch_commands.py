"""The commands that answer many questions."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.interfaces import options as o
from tallyhop.interfaces.opening import open_collection

app = typer.Typer()

_RUN = "The whole run"
Parallel = Annotated[
    int | None, Option(help="Questions at once (default 1, or 4 with a provider's model).", rich_help_panel=_RUN)
]
TotalTokens = Annotated[int | None, Option(help="Model tokens for all questions.", rich_help_panel=_RUN)]
TotalSeconds = Annotated[float | None, Option(help="Start no question after this long.", rich_help_panel=_RUN)]
Fresh = Annotated[bool, Option("--fresh", help="Forget saved answers, and ask all again.", rich_help_panel=_RUN)]
Force = Annotated[bool, Option("--force", help="Replace a file that Tallyhop did not write.", rich_help_panel=_RUN)]

_GO_ON = "Finished answers are saved, and the same command goes on from here."
_COMPARABLE = (
    "strategy", "model", "base_url", "prompts", "instructions", "reranker", "judge", "reader", "context_tokens",
    "max_tokens", "max_steps", "max_seconds",
)  # fmt: skip


@app.command()
@o.asking
def batch(
    flags: o.Flags,
    questions: Annotated[Path, Argument(help="A .txt, .csv or .jsonl file.")],
    out: Annotated[Path, Option(help="Where to write the answers: .jsonl, .csv or .xlsx.")],
    parallel: Parallel = None,
    total_tokens: TotalTokens = None,
    total_seconds: TotalSeconds = None,
    fresh: Fresh = False,
    force: Force = False,
) -> None:
    """Answer a file of questions. Each answer is saved as it ends, and the same command goes on after a stop."""
    from tallyhop.batch.allowance import Limits
    from tallyhop.batch.run import prepare_batch, run_batch
    from tallyhop.interfaces.terminal import note

    limits = Limits(parallel, total_tokens, total_seconds)
    prepare_batch(questions, out, force)
    with open_collection(flags, vectors_now=True) as collection:
        try:
            result = run_batch(collection, questions, out, limits=limits, fresh=fresh, force=force)
        except KeyboardInterrupt:
            note(f"Interrupted. {_GO_ON}")
            raise
    done = sum(answer is not None for answer in result.answers) - result.failed
    note(f"{done:,} of {len(result.answers):,} answers are in {out}; {result.reused:,} were saved before.", "")
    if result.stopped:
        raise TallyhopError(f"{result.stopped} {_GO_ON}")
    if result.failed:
        raise TallyhopError(f"Failed: {result.failed:,}, each with its cause in {out}. The same command tries again.")


@app.command()
@o.asking
def report(
    flags: o.Flags,
    spec: Annotated[Path, Argument(help="A YAML spec, or a .txt, .csv or .jsonl file of questions.")],
    out: Annotated[list[Path], Option(help="Where to write it: .md, .html, .docx or .xlsx. Repeat for more.")],
    set_: Annotated[list[str] | None, Option("--set", help="A parameter, as NAME=VALUE. Repeat for more.")] = None,
    save_spec: Annotated[Path | None, Option(help="Also write the spec here, with this run's queries in it.")] = None,
    parallel: Parallel = None,
    total_tokens: TotalTokens = None,
    total_seconds: TotalSeconds = None,
    fresh: Fresh = False,
    force: Force = False,
) -> None:
    """Write a cited report, with key figures, tables and charts."""
    from tallyhop.batch.allowance import Limits
    from tallyhop.interfaces.terminal import note, say
    from tallyhop.reports.run import prepare_report, write_report

    limits = Limits(parallel, total_tokens, total_seconds)
    for each in (each for each in set_ or () if "=" not in each):
        raise InputError(f"--set takes NAME=VALUE, and {each!r} has no equals sign.")
    given = {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in set_ or ())}
    prepare_report(spec, out, force, given)
    with open_collection(flags, vectors_now=True) as collection:
        result = write_report(
            collection, spec, out, limits=limits, fresh=fresh, force=force, parameters=given, save_spec=save_spec
        )
    note(f"Questions: {result.questions:,}, of which {result.reused:,} had saved answers.", "")
    for file in result.files:
        say(file)
    if result.failed:
        raise TallyhopError(f"Failed: {result.failed:,}, as the report says. The same command tries again.")


@app.command("eval")
@o.asking
def evaluate(
    flags: o.Flags,
    questions: Annotated[Path, Argument(help="A .jsonl or .csv file of questions with expected answers.")],
    compare: Annotated[
        list[str] | None, Option(help="Also run with SETTING=VALUE, as in strategy=standard. Repeat for more.")
    ] = None,
    by: Annotated[str | None, Option(help="Break the results down by this column of the questions.")] = None,
    minimum: Annotated[list[str] | None, Option("--min", help="Exit 1 under MEASURE=NUMBER, as in right=0.8.")] = None,
    maximum: Annotated[list[str] | None, Option("--max", help="Exit 1 over MEASURE=NUMBER.")] = None,
    answers: Annotated[Path | None, Option(help="A folder that keeps the answers, so that a run can go on.")] = None,
    as_json: o.Json = False,
    parallel: Parallel = None,
    total_tokens: TotalTokens = None,
    total_seconds: TotalSeconds = None,
    fresh: Fresh = False,
) -> None:
    """Measure retrieval, answers, citations, abstention and cost on your own questions."""
    from tallyhop.batch.allowance import Limits
    from tallyhop.evaluation import run
    from tallyhop.evaluation.cases import cases_in
    from tallyhop.evaluation.thresholds import parse_threshold
    from tallyhop.interfaces.scores import show_evaluations

    limits, cases = Limits(parallel, total_tokens, total_seconds), cases_in(questions)
    thresholds = [parse_threshold(text, True) for text in minimum or ()]
    thresholds += [parse_threshold(text, False) for text in maximum or ()]
    if by and not any(by in case.labels for case in cases):
        raise InputError(f"{questions} has no column {by!r} to break the results down by. Add it, or leave out --by.")
    variants = {"base": flags} | {text: flags | _variant(text, flags) for text in compare or ()}
    if answers:
        answers.mkdir(parents=True, exist_ok=True)
    results = {}
    for name, own in variants.items():
        kept = answers / (re.sub(r"[^\w.]+", "-", name)[:100] + ".jsonl") if answers else None
        with open_collection(own, vectors_now=True) as collection:
            results[name] = run.evaluate(collection, questions, answers=kept, limits=limits, fresh=fresh)
    breaches = [breach for each in thresholds if (breach := each.breach(results["base"].figures))]
    if as_json:
        runs = [{"name": name, **result.model_dump()} for name, result in results.items()]
        print(json.dumps({"runs": runs, "breaches": breaches}))
    else:
        show_evaluations(results, by)
    if breaches:
        raise TallyhopError(" ".join(breaches))


def _variant(text: str, flags: o.Flags) -> o.Flags:
    """The settings that one --compare changes. A mistake in them shows now, and not after the first run."""
    from tallyhop.interfaces.python import Collection

    changes: o.Flags = {}
    for part in re.split(r",(?=\s*[a-z_-]+=)", text):
        name, _, value = part.partition("=")
        if (name := name.strip().replace("-", "_")) not in _COMPARABLE or not value.strip():
            raise InputError(f"--compare {text!r} is not SETTING=VALUE. It can set: {', '.join(_COMPARABLE)}.")
        changes[name] = value.strip()
    Collection(**{name: value for name, value in (flags | changes).items() if name in _COMPARABLE}).close()
    return changes
