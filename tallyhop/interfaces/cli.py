"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import importlib
import json
import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.core.memory import in_bulk
from tallyhop.core.version import VERSION
from tallyhop.interfaces import batch_commands, column_commands, serve_commands
from tallyhop.interfaces import options as o
from tallyhop.interfaces.opening import open_collection

if TYPE_CHECKING:
    from tallyhop.core.answer import Outcome

_YOUNG_OBJECTS = 50_000  # at the default of 700, the collector keeps walking what the imports have just made

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Ask a collection of documents, and get a counted, cited answer."""
    if version:
        print(f"tallyhop {VERSION}")


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.")],
    store: o.Store = None,
    embedder: o.Embedder = None,
    vision_model: o.VisionModel = None,
    base_url: o.BaseUrl = None,
    reindex: Annotated[
        bool, typer.Option("--reindex", help="Make all vectors again, as a new embedder needs.")
    ] = False,
    records: o.Records = None,
    schema: o.Schema = None,
    metadata: o.Metadata = None,
    chunk_tokens: o.ChunkTokens = None,
    chunk_overlap: o.ChunkOverlap = None,
    no_vectors: o.NoVectors = False,
    as_json: o.Json = False,
) -> None:
    """Add, replace and remove whatever has changed under these paths."""
    flags: o.Flags = {"store": store, "embedder": embedder, "no_vectors": no_vectors, "metadata": metadata}
    flags |= {"records": records, "chunk_tokens": chunk_tokens, "chunk_overlap": chunk_overlap}
    flags |= {"vision_model": vision_model, "base_url": base_url}
    with open_collection(flags) as collection:
        report = collection.ingest(*paths, reindex=reindex, schema=schema)
    from tallyhop.interfaces.terminal import show_ingest

    print(report.model_dump_json()) if as_json else show_ingest(report)
    if report.skipped and not (report.added or report.updated or report.unchanged or report.removed):
        raise InputError("No file could be read.")


@app.command()
@o.asking
def ask(
    flags: o.Flags,
    question: str,
    thread: Annotated[
        str | None, typer.Option(help="Follow up the last answer that was given under this name.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Answer a question, with the rows behind the answer and a quote for each."""
    with open_collection(flags) as collection:
        from tallyhop.interfaces.terminal import show_answer, show_step

        _load_graph()
        answer = collection.ask(question, thread=thread, on_step=None if as_json else show_step)
    print(answer.model_dump_json()) if as_json else show_answer(answer)


@app.command()
@o.asking
def query(
    flags: o.Flags,
    sql: str,
    offset: Annotated[int, typer.Option(help="Start the page of rows and quotes here.")] = 0,
    limit: Annotated[int, typer.Option(help="Rows and quotes on a page.")] = 1000,
    row: Annotated[int | None, typer.Option(help="List the records behind this row, counted from 0.")] = None,
    outcome: Annotated[str | None, typer.Option(help="List the matched, unsure, rejected or not_stated.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write every row to a .csv, .xlsx or .parquet file.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Write over a file that is there.")] = False,
    as_json: o.Json = False,
) -> None:
    """Run one SELECT over the collection's tables, with the records behind each row."""
    from tallyhop.batch.exporting import check_export, export
    from tallyhop.interfaces.terminal import show_answer, show_export

    if out and (as_json or offset or outcome or row is not None):
        raise InputError(
            "--out writes every row to a file, so it goes with none of --json, --offset, --row and --outcome."
        )
    if out:
        check_export(out, force, flags.get("docs"))
    with open_collection(flags) as collection:
        listed = cast("Outcome | None", outcome)
        answer = (
            export(collection.resources, sql, out)
            if out
            else collection.query(sql, offset, limit, row=row, outcome=listed)
        )
    if out:
        show_export(answer, out)
    else:
        print(answer.model_dump_json()) if as_json else show_answer(answer, as_table=row is None and not outcome)


@app.command()
def search(
    query: str,
    docs: o.Docs = None,
    store: o.Store = None,
    mode: Annotated[str, typer.Option(help="vector, keyword or hybrid.")] = "hybrid",
    k: Annotated[int, typer.Option("-k", help="How many passages.")] = 5,
    where: o.Where = None,
    embedder: o.Embedder = None,
    vision_model: o.VisionModel = None,
    base_url: o.BaseUrl = None,
    no_vectors: o.NoVectors = False,
    as_json: o.Json = False,
) -> None:
    """Show the passages that best match a query."""
    flags = {"docs": docs, "store": store, "where": where, "embedder": embedder, "no_vectors": no_vectors}
    flags |= {"vision_model": vision_model, "base_url": base_url}
    with open_collection(flags, vectors_now=mode == "vector") as collection:
        hits = collection.search(query, mode, k)  # type: ignore[arg-type]
    from tallyhop.interfaces.terminal import show_hits

    print(json.dumps([hit.model_dump() for hit in hits], ensure_ascii=False)) if as_json else show_hits(hits)


@app.command()
def catalog(
    docs: o.Docs = None,
    store: o.Store = None,
    where: o.Where = None,
    records: o.Records = None,
    schema: o.Schema = None,
    vision_model: o.VisionModel = None,
    base_url: o.BaseUrl = None,
    out: Annotated[Path | None, typer.Option(help="Write the schema to this YAML file, to edit it.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Write over a file that is there.")] = False,
    as_json: o.Json = False,
) -> None:
    """Show the kinds of record that were found, with their keys, fields and references."""
    from tallyhop.batch.files import check_output, replace_file
    from tallyhop.interfaces.terminal import note, show_catalog

    if out:
        check_output(out, force or (schema is not None and out.exists() and schema.exists() and out.samefile(schema)))
    flags = {"docs": docs, "store": store, "where": where, "records": records, "schema": schema}
    flags |= {"vision_model": vision_model, "base_url": base_url}
    with open_collection(flags) as collection:
        found = collection.catalog()
        if out:
            replace_file(out, collection.schema().encode())
            note(f"Wrote the schema to {out}. Edit it, and give it back with --schema.")
    if as_json:
        print(found.model_dump_json())
    elif not out:
        show_catalog(found)


@app.command()
def show(
    file: Path,
    records: o.Records = None,
    schema: o.Schema = None,
    chunk_tokens: o.ChunkTokens = None,
    chunk_overlap: o.ChunkOverlap = None,
    as_json: o.Json = False,
) -> None:
    """Show what the readers make of one file. Needs no store and no model."""
    from tallyhop.catalog.preview import preview
    from tallyhop.collection.schemas import read_schema
    from tallyhop.core.schema import Schema
    from tallyhop.core.settings import Settings
    from tallyhop.interfaces.terminal import show_preview

    flags = {"records": records, "chunk_tokens": chunk_tokens, "chunk_overlap": chunk_overlap}
    found = preview(file, Settings.load(flags), Schema().changed_by(read_schema(schema)) if schema else Schema())
    print(found.model_dump_json()) if as_json else show_preview(found)


@app.command()
def remove(
    sources: Annotated[list[str], typer.Argument(help="Files or folders, as citations name them.")],
    store: o.Store = None,
    as_json: o.Json = False,
) -> None:
    """Forget sources, with their vectors and cached readings."""
    with open_collection({"store": store}) as collection:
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

    with open_collection({"store": source}) as first, open_collection({"store": target}, bars=False) as second:
        report = first.copy_to(second)
    print(report.model_dump_json()) if as_json else show_ingest(report)


@app.command()
def demo(as_json: o.Json = False) -> None:
    """Ask a small example some questions. Those on prose download models, once."""
    from tallyhop.interfaces.demo import run_demo

    run_demo(as_json)


app.add_typer(column_commands.app, name="column")
app.add_typer(batch_commands.app)
app.add_typer(serve_commands.app)


def main() -> None:
    """Exit 0 for any answer, 2 for bad usage or input, and 1 for a failure. No traceback unless asked for."""
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # the last collection would walk every module, to free memory that is about to go
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(encoding="utf-8", errors="replace")
    try:
        app(prog_name="tallyhop")
    except Exception as error:
        if os.environ.get("TALLYHOP_DEBUG"):
            raise
        from tallyhop.interfaces.terminal import note

        note(_cause(error), "red")
        sys.exit(2 if isinstance(error, InputError) else 1)


def _load_graph() -> None:
    """Its modules make many objects that last, which the collector need never walk."""
    with in_bulk():
        importlib.import_module("tallyhop.graphs.ask")
        gc.freeze()


def _cause(error: Exception) -> str:
    if isinstance(error, TallyhopError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'} could not be used: {error.strerror}. Check the path and the disk."
    return f"Tallyhop failed unexpectedly ({type(error).__name__}: {error}). Set TALLYHOP_DEBUG=1 to see where."
