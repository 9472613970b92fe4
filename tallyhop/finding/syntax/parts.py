"""A question as a list of words in which each name is one word, and what those words can be."""

import re
from collections.abc import Sequence

from tallyhop.core import english as en
from tallyhop.core.dates import find_dates
from tallyhop.core.text import STOPWORDS, identifiers, proper_names, singular

Parts = list[str]

_PART = re.compile(r"§\d+|\{\d+\}|['’]s\b|\w+(?:[-./,:]\w+)*|[^\w\s]")
_QUOTED = re.compile(r""""[^"]+"|“[^”]+”|(?<!\w)['‘]\w[^'‘’]*['’](?!\w)""")
_BRACKET = re.compile(r" \([^()]*\)")


class Masked:
    """`known` are the spans of names that the index has. They settle where a name with "and" or "of" in it ends."""

    def __init__(self, text: str, known: Sequence[tuple[int, int]] = ()) -> None:
        self.names: list[str] = []
        text = text.replace("§", " ").replace("{", "(").replace("}", ")")
        masked, at = "", 0
        for start, end in _name_spans(text, known):
            masked += f"{text[at:start]} §{len(self.names)} "
            self.names.append(text[start:end])
            at = end
        self.parts: Parts = [part.replace("’", "'") for part in _PART.findall((masked + text[at:]).lower())]
        self.parts = [part for part in self.parts if part not in ("?", "!")]
        while self.parts[-1:] == ["."]:
            self.parts.pop()

    def say(self, parts: Sequence[str]) -> str:
        line = re.sub(r" ([,;:)]|'s\b)|(\() ", r"\1\2", " ".join(parts)).strip(" ,;:")
        return re.sub(r"§(\d+)", lambda mark: self.names[int(mark[1])], line)

    def question(self, parts: Sequence[str]) -> str:
        line = self.say(parts)
        return f"{line[:1].upper() if not is_name(parts[0]) else line[:1]}{line[1:]}?"


def _name_spans(text: str, known: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    written = []
    for start, end in proper_names(text):
        joint = text.find(" and ", start, end)
        written += [(start, end)] if joint < 0 else [(start, joint), *_names_in(text, joint + 5, end)]
    if written and written[0][0] == 0 and " " not in text[: written[0][1]]:  # any sentence starts with a capital
        written = written[not text[: written[0][1]].isupper() and text[: written[0][1]].lower() in en.LIGHT :]
    found = [*known, *written, *(match.span() for match in (*_QUOTED.finditer(text), *identifiers(text)))]
    dates = [range(period.start, period.end) for period in find_dates(text)]
    found = [
        span for span in found if span in known or not any(span[0] in date and span[1] - 1 in date for date in dates)
    ]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if bracket := _BRACKET.match(text, end):
            end = bracket.end()
        gap = text[spans[-1][1] : start] if spans else ""
        is_qualified = (
            gap == ", " and text[: spans[-1][0]].endswith(" in ") and not re.match(",| and | or ", text[end:])
        )
        if spans and (start < spans[-1][1] or gap == " " or is_qualified):  # "in Lund, Sweden" is one place
            start, before = spans.pop()
            end = max(end, before)
        spans.append(
            (start, end + (text.count("(", start, end) > text.count(")", start, end) and text[end:][:1] == ")"))
        )
    return spans


def _names_in(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return [(start + a, start + b) for a, b in proper_names(text[start:end])]


def is_name(part: str) -> bool:
    """A name, or the answer of an earlier step."""
    return part[:1] in ("§", "{") and len(part) > 1


def is_participle(part: str) -> bool:
    return part in en.IRREGULAR_VERBS or (len(part) > 3 and part.endswith("ed") and not part.endswith("eed"))


def is_noun(part: str) -> bool:
    """It may be a noun or an adjective. A verb in its plain form passes too."""
    return part[:1].isalnum() and part not in STOPWORDS and not is_participle(part)


def is_person(noun: str) -> bool:
    """English makes most nouns for people from verbs, with a few endings."""
    noun = singular(noun.partition("-")[0])
    noun = re.sub(r"^(?:grand|step|god)", "", noun)
    return noun in en.PEOPLE or (noun.endswith(en.PERSON_ENDINGS) and len(noun) > 4 and noun not in en.NOT_PEOPLE)


def has_content(parts: Sequence[str]) -> bool:
    return any(part[0].isalnum() and part not in en.LIGHT for part in parts)


def at(parts: Sequence[str], i: int) -> str:
    return parts[i] if 0 <= i < len(parts) else ""


def skip_nouns(parts: Sequence[str], start: int, most: int = 4) -> int:
    """The end of the run of nouns that starts here."""
    end = start
    while end < start + most and is_noun(at(parts, end)):
        end += 1
    return end
