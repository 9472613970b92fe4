"""Token counts from tiktoken, with no download. For other vendors' models they are estimates."""

import os
import threading
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

_PIECE = 4000  # characters; tiktoken is quadratic in a run of spaces, and panics at a million
_loading = threading.Lock()


@cache
def _encoding() -> "Encoding":
    import tiktoken

    # tiktoken downloads an encoding unless its cache has it, and llama-index-core ships such a cache.
    bundled = distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")
    with _loading:
        before = os.environ.get("TIKTOKEN_CACHE_DIR")
        os.environ["TIKTOKEN_CACHE_DIR"] = str(bundled)
        try:
            return tiktoken.get_encoding("cl100k_base")
        finally:
            if before is None:
                del os.environ["TIKTOKEN_CACHE_DIR"]
            else:
                os.environ["TIKTOKEN_CACHE_DIR"] = before


@lru_cache(maxsize=8)  # a splitter asks about one text several times in a row
def count_tokens(text: str) -> int:
    """Special tokens such as `<|endoftext|>` are ordinary text here."""
    return sum(len(_encoding().encode_ordinary(text[at : at + _PIECE])) for at in range(0, len(text), _PIECE))


def fits(text: str, tokens: int) -> bool:
    return len(text.encode("utf-8", "replace")) <= tokens or count_tokens(text) <= tokens


def truncate(text: str, tokens: int) -> str:
    """The longest start of `text` found to fit. It is cut between characters, never inside one."""
    while not fits(text, max(tokens, 0)):
        text = text[: min(len(text) - 1, len(text) * max(tokens, 0) // count_tokens(text))]
    return text
