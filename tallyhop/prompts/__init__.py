"""The prompts, one template a file, and their loader.

A template is the system message, a line of three dashes, and the user message. `$name` is a variable.
"""

from dataclasses import dataclass
from pathlib import Path
from string import Template

from tallyhop.core.errors import InputError

VARIABLES: dict[str, set[str]] = {
    "agent": {"catalog", "today", "context", "instructions", "question"},
    "picture": set(),
    "read": {"text", "question"},
    "sql": {"catalog", "question"},
    "theme": {"phrases", "examples"},
    "token": {"passage", "question", "instructions"},
    "write": {"sentences", "question", "instructions"},
}


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str

    def fill(self, **values: str) -> str:
        """The user message. Values are put in once, so a `$` in a document stays text."""
        return Template(self.user).substitute(values)


def load_prompts(folder: Path | None = None) -> dict[str, Prompt]:
    """Every prompt: the user's where their folder has one of that name, else the built-in one."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"There is no folder of prompts at {folder}. Check the path.")
    own = {file.stem: file for file in folder.glob("*.txt")} if folder else {}
    for name in own.keys() - VARIABLES.keys():
        raise InputError(f"{own[name]} replaces no prompt. Name it one of: {', '.join(f'{n}.txt' for n in VARIABLES)}.")
    return {
        name: _load(own.get(name) or Path(__file__).with_name(f"{name}.txt"), VARIABLES[name]) for name in VARIABLES
    }


def _load(file: Path, variables: set[str]) -> Prompt:
    try:
        system, rule, user = file.read_text("utf-8-sig").partition("\n---\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"The prompt {file} cannot be read ({error}). Save it as UTF-8.") from None
    if not rule:
        raise InputError(
            f"The prompt {file} has no line of three dashes between its system and user messages. Add one."
        )
    used = set(Template(user).get_identifiers())
    if used != variables or not Template(user).is_valid():
        wrong = ", ".join(f"${name}" for name in sorted(used ^ variables)) or "a lone $ (write $$)"
        wanted = ", ".join(f"${name}" for name in sorted(variables)) or "no variable"
        raise InputError(f"The prompt {file} goes wrong at {wrong}. Its user message must use exactly {wanted}.")
    return Prompt(system.strip(), user.strip())
