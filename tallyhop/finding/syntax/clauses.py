"""The separate things that a long question says, each of which another document may bear out."""

import re

from tallyhop.core import english as en
from tallyhop.core.text import words

_BREAK = re.compile(
    r"[,;] (?:and |but |yet |or |while |whereas )?(?!\d{4})| (?:while|whereas|compared (?:to|with)|in contrast to) |"
    r" and (?=(?:is|was|has|had|also|the|an?|another|\w+ed) )| (?:as|than|with|from) (?=the (?:\S+ ){1,4}"
    rf"{en.WRITINGS}\b)"
)
_LONG = 16  # content words; one search for more than this finds only part of what they say
_CITING = 3  # each document that a question speaks of makes it worth splitting this many words sooner
_FEWEST_WORDS = 4
_MOST_CLAUSES = 5


def _content(text: str) -> int:
    return sum(word not in en.LIGHT and not word.isdigit() for word in words(text))


def clauses_in(question: str) -> list[str]:
    """None for a short question. A piece too slight to search for stays with its neighbour."""
    if _content(question) < _LONG - _CITING * len(re.findall(en.WRITINGS, question)):
        return []
    pieces = [piece for piece in _BREAK.split(question.rstrip("?")) if piece.strip()]
    while len(pieces) > 1:
        slightest = min(range(len(pieces)), key=lambda i: _content(pieces[i]))
        if _content(pieces[slightest]) >= _FEWEST_WORDS and len(pieces) <= _MOST_CLAUSES:
            break
        neighbours = [i for i in (slightest - 1, slightest + 1) if 0 <= i < len(pieces)]
        first = min(slightest, min(neighbours, key=lambda i: _content(pieces[i])))
        pieces[first : first + 2] = [", ".join(pieces[first : first + 2])]
    return pieces if len(pieces) > 1 else []
