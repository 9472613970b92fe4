"""Make many objects without Python's cycle collector walking the whole heap meanwhile."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_bulk() -> Iterator[None]:
    """For short work that makes no cycles. The pause holds for the whole process, so never await inside it."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
