"""Bytes to text."""

import codecs
import re

from tallyhop.core.errors import UnreadableError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"), (b"", "utf-8-sig"),
)  # fmt: skip
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
# Western text has its accented letters singly, among ASCII ones. Other encodings read as cp1252 give runs of them.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[a-z][³¹¿ð][a-z]")


def decode(data: bytes) -> str:
    """The text of a file, with `\\n` for every line end."""
    text = _decoded(data)
    if text is None or len(_CONTROL.findall(text, 0, 100_000)) > min(len(text), 100_000) // 100:
        raise UnreadableError("it is not text in any known encoding; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ").rstrip("\x1a")


def _decoded(data: bytes) -> str | None:
    declared = next(encoding for mark, encoding in _MARKS if data.startswith(mark))
    for encoding in (declared, "cp1252"):  # a detector mistakes cp1252 for its neighbours, so it goes first
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if text.count("\0") * 10 <= len(text) and (encoding == declared or not _NOT_WESTERN.search(text)):
            return text
    from charset_normalizer import from_bytes

    guess = from_bytes(data).best()
    return None if guess is None else str(guess)
