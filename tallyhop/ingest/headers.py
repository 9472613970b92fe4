"""What a column's header says about it: that it identifies a row, or names it."""

import re
from collections.abc import Sequence

from tallyhop.core.text import singular, words, wordset

BARE_ID_WORDS = wordset("id no nr num number code ref reference key uuid guid")
ID_WORDS = BARE_ID_WORDS | {"sku"}
NAME_WORDS = ("name", "title", "full name", "subject", "headline", "label")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_SHORTEST_PREFIX = 3  # letters; "stu" in StuID stands for student


def header_words(label: str) -> list[str]:
    """`orderID`, `Order_Id` and `order id` have the same words."""
    return words(_HUMPS.sub(" ", label))


def is_id_header(label: str, nouns: Sequence[str] = ()) -> bool:
    """`dormid` is one too, in a table of dorms."""
    *_, last = header_words(label) or [""]
    is_glued = last.endswith("id") and any(stands_for(last[:-2], noun) for noun in nouns)
    return last in ID_WORDS or is_glued or label.strip() == "#"


def subject_of(label: str) -> list[str]:
    """Whose id a header is, as singular words: `customer` for `customerID`. Empty for a bare `id`."""
    return [singular(word) for word in header_words(label) if word not in BARE_ID_WORDS]


def stands_for(word: str, noun: str) -> bool:
    """Whether a word is a noun, one of its words, or the start of one."""
    word = singular(word)
    return any(word == own or (len(word) >= _SHORTEST_PREFIX and own.startswith(word)) for own in noun.split())


def is_code(text: str) -> bool:
    """Letters with digits, and no space: O-17."""
    return any(map(str.isalpha, text)) and any(map(str.isdigit, text)) and " " not in text and ":" not in text
