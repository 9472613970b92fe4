"""How far the records of a kind bear out a word for them."""

import re
from contextlib import aclosing
from typing import Any, Literal, TypeAlias, cast

from tallyhop.core.catalog import Kind
from tallyhop.core.question import Words
from tallyhop.core.text import query_terms, singular, stem, stems
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

Evidence: TypeAlias = Literal["synonym", "named", "used", ""]
"""It means what the kind's name does; they or their folder go by it; many of them use it; or none of these."""
_USED, _POINTED_AT = 1 / 3, 0.08  # the shares of records that have the word, and that have "this" before it
_SYNONYM = 0.6  # cosine; "contract" is over this from "agreement", and "lease" is not
_MOST_PASSAGES, _FEWEST_USING = 3000, 3
_ONLY_OF_A_SET = r"^(?:how many|which) of (?:the|our)|(?:more|less|fewer) than|at (?:least|most)|average"


def is_acronym(text: str) -> bool:
    """In the plural: RFPs."""
    return bool(re.fullmatch(r"[A-Z]{2,5}s", text))


async def evidence_of(corpus: Corpus, kind: Kind, text: str) -> Evidence:
    noun = singular(text.lower())
    if is_acronym(text):
        spelled = r"\w*[- ]".join(noun) + r"\w+"
        ends_in_kind = noun[-1] == kind.name[0]
        having, _ = await _records_with(corpus.view, kind, kind.name if ends_in_kind else noun, rf"{noun}|{spelled}")
        if len(having) < max(2, _USED * kind.count):
            return ""
        return "synonym" if ends_in_kind else "used"
    if not kind.is_unnamed and (await corpus.searcher.similarity(noun, [kind.name]))[0] >= _SYNONYM:
        return "synonym"
    places = {*corpus.catalog.roots, *(group.split(":")[1] for group in kind.groups[:1])}
    if noun in kind.hints or any(stem(noun) in stems(place.rpartition("/")[2]) for place in places):
        return "named"
    pointing, using = await _records_with(corpus.view, kind, noun, f"this {re.escape(noun)}")
    if len(pointing) >= max(2, _POINTED_AT * kind.count):
        return "named"
    return "used" if len(using) >= max(2, _USED * kind.count) else ""


async def is_of_many(corpus: Corpus, kind: Kind, words: Words) -> bool:
    """Whether a question is on a matter that many of the records speak of, so that no one passage can answer it."""
    for word in dict.fromkeys(words.low(i) for i in words.content() if not words[i].text.isdigit()):
        _, using = await _records_with(corpus.view, kind, word, re.escape(word))
        if len(using) >= max(_FEWEST_USING, _USED * kind.count):
            return True
    return bool(words.find(_ONLY_OF_A_SET))


async def _records_with(view: View, kind: Kind, word: str, pattern: str) -> tuple[set[str], set[str]]:
    """The ids of those that have the pattern beside the word, and of all that have the word."""
    matching, using, seen = set(), set(), 0
    async with aclosing(cast("Any", view.passages(kind.filter, query_terms(word)))) as passages:
        async for passage in passages:
            using.add(passage.record_id)
            if re.search(rf"(?i)\b(?:{pattern})\b", passage.titled):
                matching.add(passage.record_id)
            if (seen := seen + 1) == _MOST_PASSAGES:
                break
    return matching, using
