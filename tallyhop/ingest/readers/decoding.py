"""Bytes to text."""

from charset_normalizer import CharsetMatches, from_bytes

from tallyhop.core.errors import UnreadableError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp932", "cp1251"]
"""The first that fits is taken. The library's own ranking reads "café,£5" as Cyrillic."""
_MOST_MESS = 0.5  # at the library's 0.2, a table full of £ and ° fits nothing


def _fits(data: bytes) -> CharsetMatches:
    return from_bytes(data, cp_isolation=ENCODINGS, threshold=_MOST_MESS, preemptive_behaviour=False)


def is_guessed(data: bytes) -> bool:
    """Only Unicode can be told for sure: the same bytes are a text in Windows-1252 and another in Windows-1250."""
    fits = [] if data.isascii() else [name for fit in _fits(data) for name in fit.could_be_from_charset]
    return bool(fits) and not any(name.startswith("utf") for name in fits)


def decode(data: bytes) -> str:
    """The text of a file, with `\\n` for every line end."""
    fits = _fits(data)
    if not fits:
        raise UnreadableError("it is not text in any known encoding; save it as UTF-8")
    text = str(min(fits, key=lambda fit: min(map(ENCODINGS.index, fit.could_be_from_charset))))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ").rstrip("\x1a")
