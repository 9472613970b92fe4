"""A conversation in the terminal."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import suppress

from tallyhop.core.answer import Answer
from tallyhop.core.errors import TallyhopError
from tallyhop.interfaces.python import Collection
from tallyhop.interfaces.suggestions import suggest
from tallyhop.interfaces.terminal import note, say, show_answer, show_step

_HELP = "Ask a question, or follow up the last answer. /new starts afresh, and /quit or Ctrl-D leaves."


def converse(collection: Collection, thread: str | None, as_json: bool) -> None:
    """With input from a pipe, the first failure ends it, since the questions after it may depend on it."""
    thread = _own_thread() if thread is None else thread
    catalog, is_typed = collection.catalog(), sys.stdin.isatty()
    if is_typed:
        note(f"{catalog.records:,} records in {catalog.files:,} files. {_HELP}", "dim")
        for question in suggest(catalog)[:3]:
            note(f"  {question}", "dim")
    readings: dict[str, str] = {}
    for line in filter(None, map(str.strip, _typed() if is_typed else sys.stdin)):
        if line in ("/quit", "/exit"):
            return
        try:
            answer = _respond(collection, thread, readings.get(line, line), as_json)
            readings = {str(n): each.sql for n, each in enumerate(answer.alternatives if answer else (), 1)}
            if readings and is_typed:
                note("Type a reading's number to take it.", "dim")
        except (TallyhopError, KeyboardInterrupt) as error:
            if not is_typed:
                raise
            note(str(error) or "Stopped.", "red")


def _respond(collection: Collection, thread: str, line: str, as_json: bool) -> Answer | None:
    if line == "/new":
        collection.end_thread(thread)
        note("The earlier answer is forgotten.", "dim")
        return None
    if line.startswith("/") and " " not in line:
        note(_HELP)
        return None
    answer = collection.ask(line, thread=thread, on_step=None if as_json else show_step)
    if as_json:
        print(answer.model_dump_json(), flush=True)
    else:
        show_answer(answer)
        say("")
    return answer


def _typed() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401 - it gives input() editing and a history
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield input("> ")
    note("")


def _own_thread() -> str:
    """A team may share the store."""
    try:
        return f"chat {getpass.getuser()}"
    except (OSError, KeyError):
        return "chat"
