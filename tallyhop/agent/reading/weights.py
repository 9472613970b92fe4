"""What each sign adds to the log-odds of a reading. `benchmarks/calibrate.py` fits these, and says on what."""

import math
from collections.abc import Mapping, Sequence

SURE = 0.7  # the chance from which a reading is stated
UNLIKELY = 0.25  # the chance below which a record is taken to be no member

AMOUNT_BY_ITSELF: dict[str, float] = {
    "corrected": 1.2, "denied": 0.7, "former": -2.0, "meaning": 3.4, "meaning behind": -0.4, "one-off": 0.3,
    "other unit": -1.2, "reader": 2.0, "reader behind": 1.3, "relevance": 0.5, "relevance behind": -0.1,
    "repeats as asked": -0.4, "topic absent": -0.7, "topic denied": 1.5, "unreal": -0.4, "words after": -0.8,
    "words before": 0.6, "words in clause": -1.0, "words in sentence": 1.8, "words nearby": 1.5,
}  # fmt: skip
AMOUNT_AMONG_PEERS: dict[str, float] = {
    "corrected": 1.5, "denied": 0.7, "far from peers": -2.0, "former": -2.1, "meaning": 2.7, "meaning behind": -1.1,
    "one-off": 0.7, "other unit": -0.3, "peers' meaning": 1.8, "peers' words against": 0.5, "peers' words for": 0.4,
    "reader": 1.7, "reader behind": 0.8, "relevance": 0.1, "relevance behind": -0.2, "repeats as asked": -0.4,
    "silent": 0.7, "topic absent": -0.6, "topic denied": 1.2, "unreal": -0.6, "words after": -0.6, "words before": 0.9,
    "words in clause": -1.2, "words in sentence": 2.1, "words nearby": 0.9,
}  # fmt: skip
CLAIM: dict[str, float] = {
    "no: denied": 1.3, "no: denies": 1.1, "no: denies a little": 2.2, "no: former": 0.8, "no: meaning": 2.7,
    "no: negation": 1.3, "no: relevance": 1.5, "no: supports a little": 0.8, "no: words": -0.6,
    "no: words behind": 1.7, "no: words together": -0.3, "silent": 2.2, "yes": -0.1, "yes: denied": 0.3,
    "yes: denies": 1.5, "yes: denies a little": -2.4, "yes: former": 0.5, "yes: meaning": 3.4, "yes: negation": 0.1,
    "yes: relevance": 0.7, "yes: supports": 2.2, "yes: supports a little": 3.1, "yes: words": -1.3,
    "yes: words behind": -0.1, "yes: words together": 0.3,
}  # fmt: skip


def chances(options: Sequence[Mapping[str, float]], weights: Mapping[str, float]) -> list[float]:
    """The chance of each of some options, of which exactly one is right."""
    scores = [sum(weights.get(name, 0) * sign for name, sign in signs.items()) for signs in options]
    odds = [math.exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]
