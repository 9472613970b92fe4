"""Decide a yes-or-no question from passages, with the encoders. Silence is never taken for a sure no."""

from collections.abc import Sequence

from tallyhop.core import english as en
from tallyhop.core.results import Chain, Place, Result, Row
from tallyhop.core.text import is_plural, singular
from tallyhop.finding.syntax.parts import Masked, at, is_name, is_noun, skip_nouns
from tallyhop.models.encoders import Encoders
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Sentence

_BORNE_OUT = 0.85  # probability from which the judge is believed
_LIKELY = 0.5
_LONGEST_CLAIM = 16  # words; a longer one has several parts, and the judge is then no better than chance


def statement(question: str) -> tuple[str, str]:
    """The question as a claim, and what it says of its subject."""
    masked = Masked(question)
    parts = masked.parts
    aux = parts.pop(0) if at(parts, 0) in en.AUXILIARIES else ""
    name = next((i for i, part in enumerate(parts[:4]) if is_name(part)), None)
    end = name + 1 if name is not None else skip_nouns(parts, at(parts, 0) in en.DETERMINERS, 1)
    predicate = [*([aux] if aux not in ("", "do", "does", "did") else []), *parts[end:]]
    nouns = skip_nouns(predicate, 1 + is_name(at(predicate, 1)))
    if at(predicate, 0) in ("is", "was") and is_noun(predicate[nouns - 1]) and is_plural(predicate[nouns - 1]):
        predicate[1:nouns] = ["a", *predicate[1 : nouns - 1], singular(predicate[nouns - 1])]  # it was said of two
    return f"{masked.say([*parts[:end], *predicate])}.", masked.say(predicate)


async def decide(encoders: Encoders, question: str, sentences: Sequence[Sentence]) -> Result:
    """`sentences` are the best for the question. The chain's chance is that of a yes."""
    claim, predicate = statement(question)
    keys = wording.topic_keys(Ask("claim", predicate))
    premises = [s.text if s.place.record in s.text else f"{s.place.record}: {s.text}" for s in sentences]
    inferences = await encoders.judge.infer([(premise, claim) for premise in premises])
    scored = []
    for sentence, inference in zip(sentences, inferences, strict=True):
        share = wording.overlap(keys, sentence.text) * (not wording.is_denied(sentence.text, keys))
        scored.append(((inference.supports + share) / 2, share, inference, sentence))
    chance, share, inference, sentence = max(scored, key=lambda each: each[0])
    if chance >= _LIKELY:
        is_sure = inference.supports >= _BORNE_OUT and share >= _LIKELY and len(claim.split()) <= _LONGEST_CLAIM
        return _decided(True, chance, sentence.place, "" if is_sure else "The quote bears this out only in part.")
    denial = next(
        (s for s in sentences if wording.overlap(keys, s.text) == 1 and wording.is_denied(s.text, keys)), None
    )
    if denial and len(claim.split()) <= _LONGEST_CLAIM:
        return _decided(False, 0, denial.place, "")
    return _decided(False, chance, sentence.place, "No passage says so, but none says the opposite in so many words.")


def _decided(value: bool, chance: float, place: Place, doubt: str) -> Result:
    doubts = [doubt] if doubt else []
    chain = Chain("yes" if value else "no", (place,), chance, tuple(doubts))
    return Result([Row(place.record, place.record_id, (place,), value)], value=value, chains=[chain], doubts=doubts)
