"""How long work tells an interface where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, how much is done, and how much there is."""


def silent(task: str, done: int, total: int) -> None:
    """Progress that goes nowhere."""
