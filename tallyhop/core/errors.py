"""Errors whose message is one sentence on the cause and one on the remedy."""


class TallyhopError(Exception):
    """The base of every error that Tallyhop raises on purpose."""


class InputError(TallyhopError, ValueError):
    """The caller's mistake: a bad argument, path, filter or setting."""


class StoreError(TallyhopError):
    """The store cannot be reached, read or written."""


class ModelError(TallyhopError):
    """A model cannot be loaded or called."""


class UnreadableError(InputError):
    """One file cannot be read. The message is the reason, without the file's name."""


def install_hint(extra: str) -> str:
    """The remedy for a missing optional dependency."""
    return f"""install the '{extra}' extra: pip install ".[{extra}]" in Tallyhop's folder"""


class Outdated(StoreError):  # noqa: N818
    """What a view showed was deleted meanwhile. Whatever was read must be read again."""


class EmptyError(UnreadableError):
    """A file holds nothing. Unlike a damaged one, it is known to have no records."""
