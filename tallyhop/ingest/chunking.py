"""Cut a stretch of text into token-bounded pieces, with exact offsets."""

from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from tallyhop.core.text import sentences
from tallyhop.core.tokens import count_tokens, fits

if TYPE_CHECKING:
    from llama_index.core.node_parser import SentenceSplitter


def _whole_sentences(text: str) -> list[str]:
    edges = [0, *(start for start, _ in sentences(text)[1:]), len(text)]
    return [text[start:end] for start, end in pairwise(edges)]


@cache
def _splitter(tokens: int) -> "SentenceSplitter":
    from llama_index.core.node_parser import SentenceSplitter

    return SentenceSplitter(
        chunk_size=tokens,
        chunk_overlap=0,
        tokenizer=lambda text: [0] * count_tokens(text),  # only the number of tokens is used
        chunking_tokenizer_fn=_whole_sentences,  # the default needs nltk's data
        secondary_chunking_regex=r"[^\n,;，、]*[\n,;，、]|[^\n,;，、]+",  # the default drops repeated marks
    )


def chunk(text: str, tokens: int, overlap: int) -> list[tuple[int, int]]:
    """Spans that cover everything but white space. Each starts with the last sentences of the one before.

    The splitter is asked for pieces that do not overlap, because only those can be placed without doubt: its own
    offsets come from a text search, which is wrong on repetitive text.
    """
    start, body = len(text) - len(text.lstrip()), text.strip()
    if not body or fits(body, tokens):
        return [(start, start + len(body))] if body else []
    spans: list[tuple[int, int]] = []
    previous = at = 0
    for piece in _pieces(body, tokens - overlap, tokens):
        own = text.index(piece, at)
        starts = (previous + offset for offset, _ in sentences(text[previous:at])[1:][-3:])
        end = own + len(piece)
        spans.append((next((s for s in starts if fits(text[s:own], overlap) and fits(text[s:end], tokens)), own), end))
        previous, at = own, end
    return spans


def _pieces(text: str, target: int, limit: int) -> list[str]:
    """The splitter adds up the tokens of parts, and a whole can have more than its parts."""
    pieces = []
    for piece in _splitter(target).split_text(text):
        pieces += [piece] if fits(piece, limit) else _pieces(piece, max(target // 2, 8), limit)
    return pieces
