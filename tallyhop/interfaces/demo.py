"""Ask the example collection its questions."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyhop.core.errors import TallyhopError
from tallyhop.interfaces.opening import open_collection
from tallyhop.interfaces.terminal import say, show_answer, show_step

_PACKAGE = Path(__file__).parents[1]
# Fields need no model, so their answers wait for no download.
_PARTS = (("fleet", "field-questions.txt"), ("shop", "shop-questions.txt"), ("fleet", "questions.txt"))


def examples_folder() -> Path:
    """A wheel has the examples inside the package, and a checkout has them beside it."""
    for folder in (_PACKAGE / "examples", _PACKAGE.parent / "examples"):
        if (folder / _PARTS[0][1]).is_file():
            return folder
    raise TallyhopError(f"The example is missing from {_PACKAGE}. Install Tallyhop again.")


def run_demo(as_json: bool) -> None:
    """The store is a temporary one, so that the example never lands in a store that the user's settings name."""
    folder = examples_folder()
    with TemporaryDirectory(prefix="tallyhop-") as stores:
        for docs, questions in _PARTS:
            with open_collection({"docs": folder / docs, "store": Path(stores, docs)}) as collection:
                for question in (folder / questions).read_text("utf-8").splitlines():
                    if as_json:
                        print(collection.ask(question).model_dump_json(), flush=True)
                    else:
                        say(f"\n=== {question}", "bold")
                        show_answer(collection.ask(question, on_step=show_step))
    if not as_json:
        say(f'\nAsk your own: tallyhop ask "QUESTION" --docs {shlex.quote(str(folder / "fleet"))}', "bold")
