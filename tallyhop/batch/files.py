"""Write a result whole or not at all, and never over a file that is something else."""

import os
from pathlib import Path
from typing import TypeAlias

from tallyhop.core.errors import InputError
from tallyhop.core.outputs import is_result

AnyPath: TypeAlias = str | os.PathLike[str]


def check_output(out: Path, force: bool) -> None:
    if out.is_dir() or not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise InputError(f"The result cannot be written to {out}. Name a file in a folder that exists.")
    if out.is_file() and out.stat().st_size and not force and not is_result(out):
        raise InputError(
            f"The result cannot be written to {out}: that file holds something else. Name another, or add --force."
        )


def check_not_input(out: Path, given: object) -> None:
    if isinstance(given, str | os.PathLike) and out.exists() and out.samefile(given):
        raise InputError(f"The result cannot be written to {out}, which is the input. Name another file.")


def replace_file(out: Path, content: bytes) -> None:
    target = out.resolve()  # a link stays a link
    draft = target.with_name(f".{target.name}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(out)) from None
    finally:
        draft.unlink(missing_ok=True)
