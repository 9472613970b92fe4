"""The commands that answer many questions."""

from pathlib import Path
from typing import Annotated

import typer

from tallyhop.core.errors import InputError
from tallyhop.interfaces import options as o
from tallyhop.interfaces.opening import open_collection

app = typer.Typer()


@app.command()
@o.asking
def batch(
    flags: o.Flags,
    questions: Annotated[Path, typer.Argument(help="A .txt, .csv or .jsonl file.")],
    out: Annotated[Path, typer.Option(help="Where to write the answers, one JSON object a line.")],
) -> None:
    """Answer a file of questions. Each answer is saved as it ends."""
    from tallyhop.interfaces.batch import answer_all
    from tallyhop.interfaces.questions import read_questions

    asked = read_questions(questions)
    if not out.parent.is_dir() or out.is_dir() or (out.exists() and out.samefile(questions)):
        raise InputError(f"The answers cannot be written to {out}. Name a new file in a folder that exists.")
    with open_collection(flags, vectors_now=True) as collection:
        answer_all(collection, asked, out)
