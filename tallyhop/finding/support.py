"""Read passages with the extractive reader, and sum each answer's support over them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallyhop.core.data import Passage
from tallyhop.core.results import Place
from tallyhop.core.text import phrase_key, proper_names
from tallyhop.finding import expected
from tallyhop.models.encoders import Encoders, Extract
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Sentence, sentences_in

_SPANS = 24
_ANSWERS_A_TEXT = 3
_LONGEST_ANSWER = 12  # words; past this a phrase loses odds
_LONGEST_NAME = 8
_SUREST = 10.0  # log-odds; the reader is no more often right above this
_BY_ODDS, _BY_RELEVANCE = 0.5, 0.6  # both models are overconfident, so their log-odds count for about half


@dataclass(frozen=True, slots=True)
class Context:
    """A question, and passages to read as one text."""

    question: str
    passages: tuple[Passage, ...]
    relevance: float
    link: Sentence | None = None
    """What leads from the first passage to the second."""
    doubt: str = ""
    """About an answer that stands in the second."""


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    places: tuple[Place, ...]
    sentence: str
    odds: float
    """The reader's log-odds against there being no answer."""
    relevance: float
    covered: float
    """The share of the question's words that its context has."""
    support: float
    doubt: str = ""


async def candidates(
    encoders: Encoders, question: str, contexts: Sequence[Context], is_name: bool = False
) -> list[Candidate]:
    """The answers, best supported first. Each is given as its best reading has it."""
    texts = ["\n".join(passage.titled for passage in context.passages) for context in contexts]
    pairs = [(context.question, text) for context, text in zip(contexts, texts, strict=True)]
    sort, keys = expected.sort_of(question), wording.topic_keys(Ask("text", question))
    found: list[Candidate] = []
    for context, text, extracts in zip(contexts, texts, await encoders.reader.read(pairs, _SPANS), strict=True):
        own: list[tuple[Extract, Candidate]] = []
        for extract in extracts:
            placed = _placed(context.passages, extract)
            answer = expected.trimmed(sort, _clean(text[extract.start : extract.end]))
            misfit = expected.misfit(question, sort, answer, placed.text) if placed and answer else None
            if placed is None or misfit is None or (is_name and not _is_name(answer)):
                continue
            odds = extract.odds + misfit - max(len(answer.split()) - _LONGEST_ANSWER, 0)
            support = math.exp(_BY_ODDS * min(odds, _SUREST) + _BY_RELEVANCE * context.relevance)
            is_far = placed.place.record_id != context.passages[0].record_id
            places = (context.link.place, placed.place) if context.link and is_far else (placed.place,)
            covered = wording.overlap(keys, text)
            own.append(
                (
                    extract,
                    Candidate(
                        answer, places, placed.text, odds, context.relevance, covered, support, context.doubt * is_far
                    ),
                )
            )
        found += _apart(own)
    return _summed(found)


def _clean(text: str) -> str:
    text = " ".join(text.split()).strip(' .,;:*"“”')
    text = re.sub(r"^[a-z_]+: ", "", text)  # the label of a column
    text = text.partition("(")[0].rstrip() if text.count("(") > text.count(")") and text[0] != "(" else text
    return text.strip("() ") if text.count("(") != text.count(")") else text


def _is_name(text: str) -> bool:
    named = sum(end - start for start, end in proper_names(text))
    return (2 * named > len(text) or bool(re.search(r"[^\W\d]-?\d", text))) and len(text.split()) <= _LONGEST_NAME


def _placed(passages: Sequence[Passage], extract: Extract) -> Sentence | None:
    """The one sentence in which an extract stands. One in a passage's title is cited by the first sentence."""
    start, end = extract.start, extract.end
    for passage in passages:
        if end <= len(passage.titled):
            title = len(passage.titled) - len(passage.text)
            if start < title < end:
                return None
            shift = passage.start - title
            first, last = max(start + shift, passage.start), max(end + shift, passage.start + 1)
            around = [s for s in sentences_in([passage]) if s.place.span.start < last and s.place.span.end > first]
            return around[0] if len(around) == 1 and start >= 0 else None
        start, end = start - len(passage.titled) - 1, end - len(passage.titled) - 1
    return None


def _apart(found: Sequence[tuple[Extract, Candidate]]) -> list[Candidate]:
    """The best readings of one text that neither overlap nor say the same."""
    kept: list[tuple[Extract, Candidate]] = []
    for extract, candidate in sorted(found, key=lambda pair: -pair[1].odds):
        if not any((e.start < extract.end and extract.start < e.end) or agree(c.text, candidate.text) for e, c in kept):
            kept.append((extract, candidate))
    return [candidate for _, candidate in kept[:_ANSWERS_A_TEXT]]


def agree(first: str, second: str) -> bool:
    """One says what the other does, perhaps more fully."""
    shorter, longer = sorted((f" {phrase_key(text)} ".removeprefix(" the") for text in (first, second)), key=len)
    return shorter in longer


def _summed(found: Sequence[Candidate]) -> list[Candidate]:
    summed: list[Candidate] = []
    for candidate in sorted(found, key=lambda each: -each.support):
        same = next((n for n, other in enumerate(summed) if agree(other.text, candidate.text)), None)
        if same is None:
            summed.append(candidate)
        else:
            summed[same] = replace(summed[same], support=summed[same].support + candidate.support)
    return sorted(summed, key=lambda each: -each.support)
