"""The sort of answer that a question expects, and how well a phrase fits it."""

import re
from typing import Literal, TypeAlias

from tallyhop.core import english as en
from tallyhop.core.dates import MONTHS, find_dates
from tallyhop.core.quantities import find_quantities
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS, phrase_key, proper_names
from tallyhop.finding.syntax.parts import is_person
from tallyhop.reading import wording

Sort: TypeAlias = Literal["year", "time", "count", "amount", "person", "place", "thing"]

YEAR = re.compile(r"(?<![\d,.])(?:1\d{3}|20\d\d|[3-9]\d\d)(?![\d]|[,.]\d)")
_UNLIKELY = -4.0  # log-odds for a phrase that could be the answer, but is not written as one would be
_LONGEST_ROLE = 6  # words; a longer phrase with no name in it is a statement, not a person
_PLACES = "city|town|village|country|state|county|province|region|district|continent|place|birthplace|location"


def _is_date(text: str) -> bool:
    parts = phrase_key(text).split()
    return (len(parts) == 1 or any(map(str.isdigit, text))) and not MONTHS.keys().isdisjoint(parts)


def sort_of(question: str) -> Sort:
    words = Words(question)
    if words.find("(?:what|which) year"):
        return "year"
    if words.find(f"^where|where$|(?:what|which)(?: is the| was the)? (?:{_PLACES})"):
        return "place"
    if words.find(r"^when|when$|, when|(?:what|which)(?: is the| was the)? (?:\S+ )?date"):
        return "time"
    if words.find("how many"):
        return "count"
    if words.find(f"how (?:much|{'|'.join(en.HOW)})|what (?:percentage|percent)"):
        return "amount"
    asked = words.find(r"(?:what|which) \S+")
    is_who = words.find("^who|^whom|who$|whom$") or (asked and is_person(words.low(asked[-1])))
    return "person" if is_who else "thing"


def trimmed(sort: Sort, text: str) -> str:
    """The part of a phrase that is of the sort."""
    if sort == "year" and (year := YEAR.search(text)):
        return year[0]
    if sort == "time" and len(dates := find_dates(text)) == 1 and len(YEAR.findall(text)) == 1:
        return text[dates[0].start : dates[0].end]
    return text


def misfit(question: str, sort: Sort, text: str, sentence: str) -> float | None:
    """0 for a phrase of the expected sort, log-odds against one that is odd, and None for one that cannot be."""
    said = set(phrase_key(text).split()) - STOPWORDS
    if said <= set(phrase_key(question).split()) and " or " not in question:
        return None
    quantities = find_quantities(text)
    match sort:
        case "count":  # a number beside some other noun is no answer
            asked = Words(question)
            noun = asked.low((asked.find(r"how many \S+") or range(1))[-1])
            is_of_it = noun in en.LIGHT or wording.key_of(noun) in wording.keys_in(sentence)
            return 0 if quantities and (is_of_it or any(q.unit for q in quantities)) else None
        case "year":
            return 0 if quantities else None
        case "time":
            if YEAR.search(text) or _is_date(text):
                return _UNLIKELY / 2 * (len(YEAR.findall(text)) > 1)
            return _UNLIKELY * (2 if proper_names(text) and not re.search(en.TIMES, text, re.IGNORECASE) else 0.5)
        case "amount":
            return 0 if quantities else _UNLIKELY
        case "person" | "place":
            if not any(map(str.isalpha, text)) or _is_date(text):
                return None
            if sort == "person" and len(text.split()) > _LONGEST_ROLE and not proper_names(text[1:]):
                return None
            is_where = sort == "place" and Words(question).find("where|place|birthplace")
            if is_where and _is_a_name_of_the_subject(text, sentence):
                return None
            return 0 if proper_names(text) or not text.isascii() else _UNLIKELY / 2
    return 0


def _is_a_name_of_the_subject(text: str, sentence: str) -> bool:
    """The reader takes the name in "Lee Ash (born Leo Asch)", or the one that opens the sentence, for a place."""
    before, found, after = " ".join(sentence.split()).partition(text)
    opens = (
        len(before.split()) < 3
        and not en.PREPOSITIONS.intersection((before + text).lower().split())
        and after[:2] == " ("
    )
    return bool(found) and (opens or bool(re.search(r"\b(?:born|née|named|called|known \w* ?as) $", before)))
