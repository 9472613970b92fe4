"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tallyhop import __version__
from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.interfaces import options as o

if TYPE_CHECKING:
    from tallyhop.collection import Collection

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_NOT_SETTINGS = ("docs", "store", "no_vectors", "as_json")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Ask a collection of documents, and get a counted, cited answer."""
    if version:
        print(f"tallyhop {__version__}")


@contextmanager
def _collection(flags: dict[str, Any], vectors_now: bool = False, bars: bool = True) -> "Iterator[Collection]":
    """The collection that a command's flags describe, synced first if they name documents."""
    from tallyhop.collection import Collection
    from tallyhop.core.data import digest_of
    from tallyhop.core.settings import Settings, cache_folder
    from tallyhop.ingest.roots import existing
    from tallyhop.interfaces import terminal

    docs, store = flags.get("docs"), flags["store"]
    if docs and not store and "store" not in Settings.load({}).model_fields_set:
        store = (
            cache_folder()
            / "stores"
            / digest_of(str(existing(docs)), flags.get("embedder") or "", flags.get("records") or "")
        )
    settings = {name: value for name, value in flags.items() if name not in _NOT_SETTINGS}
    settings["vectors"] = False if flags.get("no_vectors") else None
    with terminal.progress_bars(bars) as progress, Collection(store, progress=progress, **settings) as collection:
        if docs:
            terminal.show_problems(collection.ingest(docs, vectors_now=vectors_now))
        yield collection


def _flags(given: dict[str, Any], *own: str) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in own}


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.")],
    store: o.Store = None,
    embedder: o.Embedder = None,
    reindex: Annotated[
        bool, typer.Option("--reindex", help="Make all vectors again, as a new embedder needs.")
    ] = False,
    records: o.Records = None,
    chunk_tokens: o.ChunkTokens = None,
    chunk_overlap: o.ChunkOverlap = None,
    no_vectors: o.NoVectors = False,
    as_json: o.Json = False,
) -> None:
    """Add, replace and remove whatever has changed under these paths."""
    with _collection(_flags(locals(), "paths", "reindex")) as collection:
        report = collection.ingest(*paths, reindex=reindex)
    from tallyhop.interfaces.terminal import show_ingest

    print(report.model_dump_json()) if as_json else show_ingest(report)


@app.command()
def ask(
    question: str,
    docs: o.Docs = None,
    store: o.Store = None,
    where: o.Where = None,
    strategy: o.Strategy = None,
    no_vectors: o.NoVectors = False,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    embedder: o.Embedder = None,
    instructions: o.Instructions = None,
    prompts: o.Prompts = None,
    context_tokens: o.ContextTokens = None,
    max_tokens: o.MaxTokens = None,
    max_steps: o.MaxSteps = None,
    max_seconds: o.MaxSeconds = None,
    records: o.Records = None,
    as_json: o.Json = False,
) -> None:
    """Answer a question, with the rows behind the answer and a quote for each."""
    with _collection(_flags(locals(), "question")) as collection:
        from tallyhop.interfaces.terminal import show_answer, show_step

        answer = collection.ask(question, on_step=None if as_json else show_step)
    print(answer.model_dump_json()) if as_json else show_answer(answer)


@app.command()
def batch(
    questions: Annotated[Path, typer.Argument(help="A .txt, .csv or .jsonl file.")],
    out: Annotated[Path, typer.Option(help="Where to write the answers, one JSON object a line.")],
    docs: o.Docs = None,
    store: o.Store = None,
    where: o.Where = None,
    strategy: o.Strategy = None,
    no_vectors: o.NoVectors = False,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    embedder: o.Embedder = None,
    instructions: o.Instructions = None,
    prompts: o.Prompts = None,
    context_tokens: o.ContextTokens = None,
    max_tokens: o.MaxTokens = None,
    max_steps: o.MaxSteps = None,
    max_seconds: o.MaxSeconds = None,
    records: o.Records = None,
) -> None:
    """Answer a file of questions. Each answer is saved as it ends."""
    flags = _flags(locals(), "questions", "out")
    from tallyhop.interfaces.batch import answer_all
    from tallyhop.interfaces.questions import read_questions

    asked = read_questions(questions)
    if not out.parent.is_dir() or out.is_dir() or (out.exists() and out.samefile(questions)):
        raise InputError(f"The answers cannot be written to {out}. Name a new file in a folder that exists.")
    with _collection(flags, vectors_now=True) as collection:
        answer_all(collection, asked, out)


@app.command()
def search(
    query: str,
    docs: o.Docs = None,
    store: o.Store = None,
    mode: Annotated[str, typer.Option(help="vector, keyword or hybrid.")] = "hybrid",
    k: Annotated[int, typer.Option("-k", help="How many passages.")] = 5,
    where: o.Where = None,
    embedder: o.Embedder = None,
    no_vectors: o.NoVectors = False,
    as_json: o.Json = False,
) -> None:
    """Show the passages that best match a query."""
    with _collection(_flags(locals(), "query", "mode", "k"), vectors_now=mode == "vector") as collection:
        hits = collection.search(query, mode, k)  # type: ignore[arg-type]
    from tallyhop.interfaces.terminal import show_hits

    print(json.dumps([hit.model_dump() for hit in hits], ensure_ascii=False)) if as_json else show_hits(hits)


@app.command()
def catalog(
    docs: o.Docs = None,
    store: o.Store = None,
    where: o.Where = None,
    records: o.Records = None,
    as_json: o.Json = False,
) -> None:
    """Show the kinds of record that were found, and their fields."""
    with _collection(_flags(locals())) as collection:
        found = collection.catalog()
    from tallyhop.interfaces.terminal import show_catalog

    print(found.model_dump_json()) if as_json else show_catalog(found)


@app.command()
def show(
    file: Path,
    records: o.Records = None,
    chunk_tokens: o.ChunkTokens = None,
    chunk_overlap: o.ChunkOverlap = None,
    as_json: o.Json = False,
) -> None:
    """Show what the readers make of one file. Needs no store and no model."""
    flags = _flags(locals(), "file", "as_json")
    from tallyhop.core.settings import Settings
    from tallyhop.ingest.preview import preview
    from tallyhop.interfaces.terminal import show_preview

    found = preview(file, Settings.load(flags))
    print(found.model_dump_json()) if as_json else show_preview(found)


@app.command()
def remove(
    sources: Annotated[list[str], typer.Argument(help="Files or folders, as citations name them.")],
    store: o.Store = None,
    as_json: o.Json = False,
) -> None:
    """Forget sources, with their vectors and cached readings."""
    with _collection(_flags(locals(), "sources")) as collection:
        report = collection.remove(*sources)
    print(report.model_dump_json() if as_json else f"Files: {report.removed:,} removed.")


@app.command()
def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A store.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="Another store, which is created if need be.")],
    as_json: o.Json = False,
) -> None:
    """Copy a collection to another store, without embedding it again."""
    from tallyhop.interfaces.terminal import show_ingest

    with _collection({"store": source}) as first, _collection({"store": target}, bars=False) as second:
        report = first.copy_to(second)
    print(report.model_dump_json()) if as_json else show_ingest(report)


def main() -> None:
    """Exit 0 for any answer, 2 for bad usage or input, and 1 for a failure. No traceback unless asked for."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(encoding="utf-8", errors="replace")
    try:
        app(prog_name="tallyhop")
    except Exception as error:
        if os.environ.get("TALLYHOP_DEBUG"):
            raise
        from tallyhop.interfaces.terminal import note

        if isinstance(error, TallyhopError):
            note(error, "red")
        elif isinstance(error, OSError):
            note(
                f"{error.filename or 'A file'} could not be used: {error.strerror}. Check the path and the disk.", "red"
            )
        else:
            note(
                f"Tallyhop failed unexpectedly ({type(error).__name__}: {error}). Set TALLYHOP_DEBUG=1 to see where.",
                "red",
            )
        sys.exit(2 if isinstance(error, InputError) else 1)
