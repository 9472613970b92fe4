"""Names for records, and the nouns that a file uses for them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from tallyhop.core.dates import MONTHS
from tallyhop.core.text import STOPWORDS, is_plural, singular, words, wordset
from tallyhop.core.units import unit_named
from tallyhop.ingest.headers import header_words

_NUMBERING = re.compile(
    (
        r"(?:(?:chapter|section|part|article) (?:\d+|[IVX]+)\b[.:]? ?[-–—]?|"
        r"\d{1,3}(?:\.\d+)*[.)]|\d{1,3}(?:\.\d+)+|[A-Z][.)])\s+"
    ),
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r"\(.*\)|,? (?:v|version |rev\.? ?)?\d+\.\d.*", re.IGNORECASE)
CONTAINERS = wordset(
    "docs files documents contents downloads uploads inputs sources details datas exports sheets rows results "
    "values corpus misc others attachments examples samples tests fixtures"
)
_LISTS = wordset("list register catalogue catalog directory overview export data table")
# "This licence" and "each machine" say what a text is about far more often than "the oil" does.
_DETERMINED = re.compile(
    r"\b(this|each|every|any|similar|new|same|the|a) ([a-z]{3,})"
    r"(?=[.,;:'’)]| (?:is|was|has|had|can|will|must|and|or|of|in|on|at|to|that|with|from|for|\w+s|\w+ed)\b)"
)
_NOT_THINGS = STOPWORDS | wordset(
    "time way case point reason one end first last next rest top bottom other part number kind sort thing turn "
    "result outcome effect fact side section chapter document page book text edition following morning afternoon night"
)
_CALENDAR = wordset("monday tuesday wednesday thursday friday saturday sunday") | MONTHS.keys()
_COPY_MARK = re.compile(r"(?i)^copy of |[ _-]*(?:\(\d+\)|\b(?:copy|kopie|kopia|copie)\b(?: ?\(?\d+\)?)?)$")
_POINTING = 4  # how much more "this" or "each" counts than "the"
_MOST_HINTS = 6


def clean_title(title: str) -> str:
    """A heading without its number."""
    return title[match.end() :] if (match := _NUMBERING.match(title)) and match.end() < len(title) else title


def nouns_in(*titles: str) -> list[str]:
    """The plural in each title, made singular, then the noun before it: "fault reports" are faults too."""
    found = []
    for title in titles:
        parts = [word for word in words(title) if word.isalpha()]
        plurals = [i for i, word in enumerate(parts) if is_plural(word) and word not in STOPWORDS | CONTAINERS]
        if plurals:
            at = plurals[-1] if not STOPWORDS & set(parts) else plurals[0]
            if " " in title and at + 1 < len(parts) and parts[at + 1] not in STOPWORDS | _LISTS:
                continue  # in "Sales Handbook" the plural only describes another noun
            found.append(singular(parts[at]))
            found += [word for word in parts[max(0, at - 1) : at] if word not in STOPWORDS and len(parts) == 2]
    return found


def series_name(stem: str) -> str:
    """What like files' names have in common: the words, less any numbers, months and marks of a copy."""
    parts = header_words(re.sub(r"(?i)(?<![a-z])[qhv]?\d+", " ", without_copy_mark(stem)))
    return " ".join(word for word in parts if word not in _CALENDAR)


def without_copy_mark(stem: str) -> str:
    """`orders (1)` and `Copy of orders` are `orders` again."""
    return _COPY_MARK.sub("", stem) or stem


def folder_nouns(source_id: str) -> list[str]:
    return nouns_in(PurePosixPath(source_id).parent.name)


def shared_word(names: Sequence[str]) -> list[str]:
    """The word that most names start or end with, as in "Project A" and "Beta Agreement, version 2"."""
    edges = Counter[str]()
    for name in names:
        sort, colon, _ = name.partition(": ")  # in "Supply Agreement: Acme" the noun ends the first part
        parts = words(_QUALIFIER.sub("", name))
        if colon and sort.replace(" ", "").isalpha():
            edges.update(words(sort)[-1:])
        elif len(parts) > 1:
            edges.update({parts[0], parts[-1]})
    common = [word for word, count in edges.most_common(2) if count >= max(2, 0.6 * len(names))]
    return [singular(w) for w in common if w.isalpha() and len(w) > 2 and w not in STOPWORDS and w not in _CALENDAR]


def hints_in(texts: Iterable[str], around: str = "") -> tuple[str, ...]:
    """Nouns by which texts refer to their own subject, best first. One that `around` uses too is likelier."""
    scores: Counter[str] = Counter()
    for text in texts:
        scores.update(_referring(text))
    outside = _referring(around)
    ranked = sorted(scores, key=lambda noun: (-scores[noun] * (1 + outside.get(noun, 0)), noun))
    return tuple(ranked[:_MOST_HINTS])


def _referring(text: str) -> dict[str, int]:
    weights: dict[str, int] = {}
    for determiner, noun in _DETERMINED.findall(text[:8000].lower()):
        if noun not in _NOT_THINGS and not is_plural(noun) and not unit_named(noun):
            weights[noun] = max(weights.get(noun, 0), 1 if determiner in ("the", "a") else _POINTING)
    return weights
