"""`tallyhop column`: readings that are kept, reviewed and corrected."""

import json
from typing import Annotated

import typer

from tallyhop.core.errors import InputError
from tallyhop.interfaces import options as o
from tallyhop.interfaces.opening import open_collection

app = typer.Typer(no_args_is_help=True, help="Read a question from every record once, and keep it as a column.")


@app.command()
@o.asking
def add(
    flags: o.Flags,
    name: str,
    ask: Annotated[str, typer.Option(help="The question to put to each record.")],
    type_: Annotated[
        str | None, typer.Option("--type", help="boolean, text (default), number, percent, date, list or a unit.")
    ] = None,
    choices: Annotated[str | None, typer.Option(help="The values that it may have, as A,B.")] = None,
    kind: Annotated[str | None, typer.Option(help="Whose column it is, if there are several kinds.")] = None,
    as_json: o.Json = False,
) -> None:
    """Add a column and fill it. If it is stopped, the same command goes on where it was."""
    from tallyhop.interfaces.terminal import show_cells, show_step

    given = [choice.strip() for choice in (choices or "").split(",") if choice.strip()]
    with open_collection(flags) as collection:
        on_step = None if as_json else show_step
        found = collection.add_column(name, ask, type=type_, choices=given, kind=kind, on_step=on_step)
    print(found.model_dump_json()) if as_json else show_cells(found)


@app.command("list")
def list_(docs: o.Docs = None, store: o.Store = None, as_json: o.Json = False) -> None:
    """List the columns that are read from the text."""
    from tallyhop.interfaces.terminal import show_columns

    with open_collection({"docs": docs, "store": store}) as collection:
        found = collection.columns()
    print(json.dumps([each.model_dump() for each in found], ensure_ascii=False)) if as_json else show_columns(found)


@app.command()
def show(name: str, docs: o.Docs = None, store: o.Store = None, as_json: o.Json = False) -> None:
    """Show each cell with its quote, the unsure first."""
    from tallyhop.interfaces.terminal import show_cells

    with open_collection({"docs": docs, "store": store}) as collection:
        found = collection.column(name)
    print(found.model_dump_json()) if as_json else show_cells(found)


@app.command("set")
def set_(
    name: str,
    record: Annotated[str, typer.Argument(help="Its name or its id.")],
    value: Annotated[str | None, typer.Argument(help="The right value, or 'not stated'.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the correction back.")] = False,
    docs: o.Docs = None,
    store: o.Store = None,
    as_json: o.Json = False,
) -> None:
    """Correct one cell. No reader overwrites it."""
    if clear == (value is not None):
        raise InputError("Give either a value or --clear.")
    with open_collection({"docs": docs, "store": store}) as collection:
        collection.set_cell(name, record, value, clear=clear)
    done = {"column": name, "record": record, "value": value}
    print(json.dumps(done) if as_json else "The correction was taken back." if clear else "The correction is kept.")


@app.command()
def remove(name: str, docs: o.Docs = None, store: o.Store = None, as_json: o.Json = False) -> None:
    """Remove a column. Its corrections come back if its question is asked again."""
    with open_collection({"docs": docs, "store": store}) as collection:
        collection.remove_column(name)
    print(json.dumps({"removed": name}) if as_json else "The column was removed.")
