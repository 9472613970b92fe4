"""Name the extra that an interface needs, when it is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from tallyhop.core.errors import InputError, install_hint


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"The package {error.name} is missing; {install_hint(extra)}.") from None
