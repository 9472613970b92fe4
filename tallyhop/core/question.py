"""A question as words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Final

from tallyhop.core.english import AUXILIARIES, COURTESY, INSTRUCTION, LIGHT, NO_CONDITION, PHRASAL
from tallyhop.core.text import STOPWORDS, WORD, bare, is_plural, sentences, stem, wordset

_TOKEN = re.compile(rf"(?P<negation>n['’]t\b)|['’](?:s|re|ve)\b|\b[ie]\.[eg]\.|\w+(?=n['’]t\b)|{WORD.pattern}|[,;:()]")
_NO_APOSTROPHE = r"(?:do|does|did|is|are|was|were|has|have)nt"
_BEFORE_A_STATE = wordset("is are was were be been not as still now currently already marked status state")
_SHORTENED = {"ca": "can", "wo": "will"}


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    low: str
    start: int
    end: int

    @property
    def stem(self) -> str:
        return stem(self.low)

    @property
    def is_word(self) -> bool:
        return self.low[0].isalnum()

    @property
    def is_content(self) -> bool:
        is_a_name = (self.text.isupper() and len(self.text) > 1) or (self.text == "May" and self.start > 0)
        return self.is_word and (self.low not in LIGHT or is_a_name)


def split_instructions(question: str) -> tuple[str, str]:
    """The question itself, and the wording that only tells the assistant how to answer."""
    parts = [question[start:end] for start, end in sentences(question)]
    told = [part for part in parts if re.match(INSTRUCTION, part, re.IGNORECASE) and "?" not in part]
    asked = " ".join(part for part in parts if part not in told)
    if tail := re.search(r"(?<=\?) +(?:yes ?(?:or|/) ?no|answer)\b[^?]*$", asked, re.IGNORECASE):
        asked, told = asked[: tail.start()], [*told, tail[0].strip()]
    if not asked:
        asked, told = question, []
    if (opening := re.match(COURTESY, asked, re.IGNORECASE)) and asked[opening.end() :].strip(" .?!"):
        asked, told = asked[opening.end() :], [opening[0].strip(), *told]
    return asked.strip(), " ".join(told)


def _tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        low = "not" if match["negation"] else bare(match[0]).replace("’", "'").rstrip(".")
        low = "not" if re.fullmatch(_NO_APOSTROPHE, low) else low
        if text[match.end() : match.end() + 2] in ("n'", "n’"):
            low = _SHORTENED.get(low, low)
        yield Token(match[0], low or "_", *match.span())


class Words:
    def __init__(self, text: str, tokens: Iterable[Token] | None = None) -> None:
        self.text: Final = text
        self.tokens: Final = tuple(_tokens(text) if tokens is None else tokens)

    def read_as(self, lows: Mapping[int, str]) -> "Words":
        """The same words, with some of them read as others."""
        return Words(self.text, (replace(t, low=lows[i]) if i in lows else t for i, t in enumerate(self.tokens)))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, i: int) -> Token:
        return self.tokens[i]

    def low(self, i: int) -> str:
        return self.tokens[i].low if 0 <= i < len(self.tokens) else ""

    def span(self, start: int, end: int) -> range:
        """The tokens that lie in a range of characters."""
        inside = [i for i, token in enumerate(self.tokens) if token.start < end and token.end > start]
        return range(inside[0], inside[-1] + 1) if inside else range(0)

    def find(self, pattern: str, within: range | None = None) -> range | None:
        """The first words that match a pattern."""
        indexes = range(len(self.tokens)) if within is None else within
        free = set(self.free(indexes))
        line = " ".join(self.tokens[i].low if i in free else "·" for i in indexes)
        match = re.search(rf"(?<![^ ])(?:{pattern})(?![^ ])", line)
        if not match:
            return None
        first = indexes.start + line.count(" ", 0, match.start())
        return range(first, first + match[0].count(" ") + 1)

    def free(self, indexes: Iterable[int] | None = None) -> list[int]:
        """The words that `find` and `content` look at. A parser overrides this, to pass over those that it has used."""
        return list(range(len(self.tokens)) if indexes is None else indexes)

    def content(self, indexes: Iterable[int] | None = None) -> list[int]:
        return [i for i in self.free(indexes) if self.tokens[i].is_content]

    def say(self, indexes: Iterable[int]) -> str:
        """The words as the user wrote them."""
        text, last = "", None
        for i in indexes:
            token = self.tokens[i]
            text += (
                "" if last is None else self.text[self.tokens[last].end : token.start] if last == i - 1 else " "
            ) + token.text
            last = i
        return text.strip(" ,;:")

    def is_proper(self, i: int) -> bool:
        """Written as a name or a code would be."""
        text = self.tokens[i].text
        return (
            (i > 0 and text[0].isupper() and text != "I")
            or text[1:] != text[1:].lower()
            or (text.isalnum() and not text.isalpha())
        )

    def is_a_state(self, i: int) -> bool:
        """Whether a small word stands where a state would: "are done", "the available rooms", "is not on"."""
        low, before, after = self.low(i), self.low(i - 1), self.low(i + 1)
        if low in STOPWORDS - {"done"}:
            return before in _BEFORE_A_STATE and after in ("", "and", "or", ",") and low not in AUXILIARIES
        return before in _BEFORE_A_STATE or (i > 0 and is_plural(after) and after not in STOPWORDS)

    def is_glued(self, i: int) -> bool:
        """Whether token `i` is hyphenated to the one before."""
        return 0 < i < len(self.tokens) and self.text[self.tokens[i - 1].end : self.tokens[i].start] in ("-", "_", "/")


def plain_words(text: str, instead: Mapping[str, str] | None = None) -> Words:
    """With each phrasal verb read as a plain one, and some words read as others."""
    words = Words(re.sub(r"(?i)\b(what|the) % ", r"\1 percentage ", re.sub(NO_CONDITION, "", text)))
    for pattern, verb in PHRASAL.items():
        if at := words.find(pattern):
            words = words.read_as({i: verb if i == at.start else "so" for i in at})
    if not instead:
        return words
    return words.read_as({i: instead[token.low] for i, token in enumerate(words.tokens) if token.low in instead})
