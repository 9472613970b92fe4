"""Words, stems, index terms and sentences. Both stores index the same terms, so they find the same text."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import Stemmer

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{CJK}]+|\d+(?:\.\d+)+(?![^\W\d])|[^\W_{CJK}]+(?:\+\+|#(?!\w))?")
_COMPOUND = re.compile(rf"(?<![^\W_{CJK}])[^\W_{CJK}]++(?:[-_/.][^\W_{CJK}]++)+")
_MEASURE = re.compile(r"[\d.]+(?:st|nd|rd|th)?(?:-[a-z]+)+|[\d.]+")
_IS_CJK = re.compile(f"[{CJK}]")
_TYPED = str.maketrans("‘’“”‐–—", "''\"\"---")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


def wordset(text: str) -> frozenset[str]:
    """A word list, written as running text."""
    return frozenset(text.split())


STOPWORDS = wordset(
    """a about above across after again all also am among an and any are as at be because been before being
    below between both but by can could did do does doing done down during each either else ever every for from
    had has have having he her here hers him his how i if in into is it its itself just me might more most much
    must my neither no nor not of off on once only onto or other our ours out over own per s same shall she
    should so some such t than that the their theirs them then there these they this those through to too under
    until up upon us very via was we were what when where whether which while who whom whose why will with
    within without would yet you your"""
)
STEMMERS = {
    "da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish", "fr": "french",
    "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ru": "russian", "sv": "swedish",
}  # fmt: skip
_local = threading.local()  # a stemmer is not thread-safe


def fold(text: str) -> str:
    """The form in which values are compared: case, width, typography, spacing and a closing full stop do not count."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPED)
    line = " ".join(text.casefold().split())
    return line.rstrip(". ") or line


def bare(text: str) -> str:
    """Folded and without accents, for matching what people type."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", "".join(c for c in letters if not "\u0300" <= c <= "\u036f"))


def words(text: str) -> list[str]:
    return WORD.findall(bare(text))


def phrase_key(text: str) -> str:
    """The same for two spellings of a name that differ in case, accents or punctuation."""
    return " ".join(words(text))


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """The key of a field: `Due_Date`, `dueDate` and `Due date` are one field."""
    if label.startswith("@"):
        return label
    levels = (" ".join(WORD.findall(fold(_CAMEL.sub(" ", level)))) for level in label.split(" > "))
    return " > ".join(levels) or "_" + fold(label).encode().hex()


@lru_cache(maxsize=1 << 15)  # holds a language's usual words; ids and amounts would only fill a larger one
def stem(word: str, language: str = "en") -> str:
    name = STEMMERS.get(language, "english")
    if name not in vars(_local):
        setattr(_local, name, Stemmer.Stemmer(name, 0))
    return bare(getattr(_local, name).stemWord(word))


def without_addresses(text: str) -> str:
    """Of a web address only the site's name says something of a record: every tracker's path has "issues"."""
    if text.startswith("/") and " " not in text:
        return ""
    return (
        re.sub(r"\w+://(?:[\w-]+\.)*?([\w-]+(?:\.\w{2,3})?\.\w+)(?![\w.-])\S*", r"\1", text) if "://" in text else text
    )


def stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def content_stems(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in STOPWORDS]


def are_deeds_of(plural: str, doer: str) -> bool:
    """ "Applications" are no applicants and "inspections" no inspectors, however much of the word they share."""
    is_a_doer = doer.endswith(("ant", "ent", "er", "or", "ee", "ist")) and not doer.endswith("ment")
    return is_a_doer and plural.endswith(("ions", "ments", "ances", "ences")) and singular(plural) != doer


def singular(noun: str) -> str:
    if noun.lower() == "people":
        return "person"
    if not is_plural(noun):
        return noun
    if noun.endswith("ies") and len(noun) > 4:
        return noun[:-3] + "y"
    return noun[:-2] if re.search(r"(ss|x|ch|sh|tus|pus|nus|rus)es$", noun) else noun[:-1]


def is_plural(noun: str) -> bool:
    return noun == "people" or (len(noun) > 2 and noun.endswith("s") and not noun.endswith(("ss", "us", "is")))


def plural(noun: str) -> str:
    if noun == "person":
        return "people"
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search(r"(s|x|ch|sh)$", noun) else "s")


def identifiers(text: str) -> list[re.Match[str]]:
    """Compounds such as part numbers, which mean something else when a piece is added or moved."""
    found = (m for m in _COMPOUND.finditer(text) if any(map(str.isdigit, m[0])))
    return [m for m in found if not _MEASURE.fullmatch(m[0])]


def _whole(identifier: str) -> str:
    return re.sub(r"[-_/]", "_", bare(identifier))


def _word_terms(text: str, language: str) -> list[str]:
    found = WORD.findall(text.lower() if text.isascii() else fold(text))
    if text.isascii():
        return [stem(word, language) for word in found]
    result: list[str] = []
    for word in found:
        if _IS_CJK.match(word):  # no spaces between words: single characters and pairs stand in for them
            result += [*word, *(word[i : i + 2] for i in range(len(word) - 1))]
        else:
            result.append(stem(word, language))
    return result


def index_terms(text: str, language: str = "en") -> list[str]:
    """The terms under which a text is found. An identifier is indexed whole and by its pieces."""
    coded = " ".join(run for run in text.split() if not run.isalpha())  # most words need no closer look
    return _word_terms(text, language) + [_whole(m[0]) for m in identifiers(coded)]


def query_terms(text: str, languages: Iterable[str] = ("en",)) -> list[str]:
    """The terms to look for. An identifier is sought only whole."""
    found = identifiers(text)
    for match in reversed(found):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    every = WORD.findall(fold(text))
    kept = [word for word in every if word not in STOPWORDS] or ([] if found else every)
    terms = [term for language in languages for term in _word_terms(" ".join(kept), language)]
    return list(dict.fromkeys([_whole(m[0]) for m in found] + terms))


_ABBREVIATIONS = wordset(
    "mr mrs ms dr prof st mt no nos vs etc inc ltd co corp jr sr fig approx ca cf gen lt col sgt rev vol dept "
    "jan feb mar apr jun jul aug sep sept oct nov dec bros"
)
_BREAK = re.compile(
    r"[.!?。！？\n](?:"  # a search skips quickly to the class that a pattern starts with
    r"(?<=[.!?])(?P<stop>[\"'”’)\]]*\s+)(?=[^a-z\s(])"
    r"|(?<=[。！？])[。！？]*\s*"
    r"|(?<=\n)[ \t]*\n\s*"
    r"|(?<=\n)(?=[ \t]*(?:[-*+•|#>]|\d{1,3}[.)] |[^\W\d][\w >()/-]{0,40}: )))"
)
_LAST_WORD = re.compile(r"[\w.*]+$")
_HEADING_LINE = re.compile(r"#{1,6} [^\n]*\n")
LONGEST_SENTENCE = 600  # characters; a longer run is cut at a space so that a quote stays readable


def sentences(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, list item or table row, without the white space around it."""
    spans: list[tuple[int, int]] = []
    start = 0
    for match in _BREAK.finditer(text):
        if match["stop"] and "\n\n" not in match[0] and _is_abbreviation(text, start, match.start()):
            continue
        _add_sentence(spans, text, start, match.end())
        start = match.end()
    _add_sentence(spans, text, start, len(text))
    return spans


def _is_abbreviation(text: str, start: int, stop: int) -> bool:
    """Whether a full stop follows an initial, a short form, a list number or a run-in heading."""
    found = _LAST_WORD.search(text, max(start, stop - 12), stop)
    if text[stop] != "." or not found:
        return False
    last = found[0].rpartition(".")[2] if not found[0][0].isdigit() else found[0]
    if last.isdigit():
        return not text[start : found.start()].strip("#*- \n")
    is_initial = len(last) == 1 and last.isalpha() and (last.isupper() or last in "vpc" or "." in found[0])
    return last.endswith("**") or last.lower() in _ABBREVIATIONS or is_initial


def _add_sentence(spans: list[tuple[int, int]], text: str, start: int, end: int) -> None:
    while start < end:
        stop = end
        if heading := _HEADING_LINE.match(text, start, end):
            stop = heading.end()
        elif end - start > LONGEST_SENTENCE:
            limit, half = start + LONGEST_SENTENCE, start + LONGEST_SENTENCE // 2
            stop = next((at + 1 for mark in ";\n, " if (at := text.rfind(mark, half, limit)) > 0), limit)
        piece = text[start:stop]
        if piece.strip():
            spans.append((start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())))
        start = stop


_BEFORE_SENTENCE = ("", ".", ":", "#", "-")  # a capital there does not show a name
_PARTICLES = "of|the|de|la|le|van|von|der|den|del|da|di|du|al|bin|and|for|&"
_CAPITAL, _REST = "[A-ZÀ-ÖØ-ÞĀ-ž]", r"[\w'’-]*"
# A search skips quickly to the class that a pattern starts with, so the look behind comes second.
_NAME = re.compile(
    rf"{_CAPITAL}(?<![\w-].){_REST}(?:(?:(?<=\b[A-Z])\.)? (?:(?:{_PARTICLES}) ){{0,2}}{_CAPITAL}{_REST})*"
)


def proper_names(text: str) -> list[tuple[int, int]]:
    """Runs of capitalised words, less a function word at the front and a possessive at the end."""
    spans = []
    for match in _NAME.finditer(text):
        start, end = match.span()
        while start < end and (first := text[start:end].partition(" ")[0]).lower() in STOPWORDS:
            if first.isupper() and len(first) > 1:
                break
            start += len(first) + 1
        end = start + len(text[start:end].rstrip("'’-"))
        end -= 2 * text[start:end].endswith(("'s", "’s"))
        if start < end:
            spans.append((start, end))
    return spans


def name_terms(text: str) -> list[str]:
    """The terms by which passages that share a name find each other: its pairs of words, or its one word."""
    terms = []
    for start, end in proper_names(text):
        parts = [word for word in words(text[start:end]) if word not in STOPWORDS]
        if len(parts) > 1:
            terms += [f"#{first}_{second}" for first, second in pairwise(parts)]
        elif parts and text[max(start - 2, 0) : start].strip() not in _BEFORE_SENTENCE:
            terms.append(f"#{parts[0]}")
    return list(dict.fromkeys(terms))


def storable(text: str) -> str:
    """Without lone surrogates and NULs, which stores and parsers refuse. The length stays, so offsets hold."""
    return text.encode("utf-8", "replace").decode().replace("\0", " ")


def clip(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def key_text(text: str) -> str:
    """The form in which a reference is set against a key. A program that knows only floats writes 7 as 7.0."""
    return fold(text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text)
