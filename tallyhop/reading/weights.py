"""What each sign adds to the log-odds of a reading. `calibrate.py` and `claims.py` in benchmarks/ fit them."""

import math
from collections.abc import Mapping, Sequence

SURE = 0.7  # the chance from which a reading is stated
LIKELY, FIRM = 0.5, 0.8  # of a clause in a long record: from which it is listed, and from which it counts as certain
UNLIKELY = 0.15  # the chance below which a record is taken to be no member

AMOUNT_BY_ITSELF: dict[str, float] = {
    "contradicted": -2.0, "corrected": 0.9, "denied": -1.2, "former": -1.7, "former nearby": -0.7, "meaning": 3.5,
    "meaning behind": 0.2, "one-off": -1.4, "other unit": -1.0, "reader": 1.6, "reader behind": -0.1, "regular": -0.9,
    "relevance": 0.2, "relevance behind": -0.1, "repeats as asked": 0.4, "silent": 1.8, "supported": 1.9,
    "topic absent": -0.8, "topic denied": 1.0, "unreal": -0.9, "words after": -0.9, "words before": 1.2,
    "words in clause": -0.3, "words in sentence": 2.2, "words nearby": 0.8,
}  # fmt: skip
AMOUNT_AMONG_PEERS: dict[str, float] = {
    "contradicted": -2.2, "corrected": 1.0, "denied": -1.2, "far from peers": -1.9, "former": -1.7,
    "former nearby": -0.7, "meaning": 2.8, "one-off": -1.4, "other unit": -0.4, "peers' meaning": 1.5,
    "peers' words against": 0.6, "peers' words for": 0.4, "reader": 1.5, "reader behind": -0.3, "regular": -0.5,
    "relevance": -0.1, "relevance behind": -0.2, "repeats as asked": 0.2, "silent": 2.1, "supported": 1.8,
    "supported behind": -0.2, "topic absent": -0.7, "topic denied": 0.8, "unreal": -1.0, "words after": -0.7,
    "words before": 1.4, "words in clause": -0.2, "words in sentence": 2.4, "words nearby": 0.1,
}  # fmt: skip
CLAIM: dict[str, float] = {
    "no: denied": 0.6, "no: denies": 1.9, "no: denies a little": 1.7, "no: former": 0.8, "no: meaning": 3.3,
    "no: negation": 1.5, "no: relevance": 1.3, "no: supports": 1.6, "no: supports a little": -1.0, "no: words": -0.7,
    "no: words behind": 2.1, "silent": 1.9, "yes": -1.1, "yes: denied": -1.9, "yes: denies": 1.5,
    "yes: denies a little": -3.5, "yes: former": 0.2, "yes: meaning": 4.5, "yes: negation": 0.5,
    "yes: relevance": 0.9, "yes: supports": -1.1, "yes: supports a little": 5.7, "yes: words": -0.6,
    "yes: words behind": -0.5, "yes: words together": 0.3,
}  # fmt: skip
CLAUSE: dict[str, float] = {"lent words": 1.5, "supports": 0.7, "words": 2.6, "yes": -1.7}


def chances(options: Sequence[Mapping[str, float]], weights: Mapping[str, float]) -> list[float]:
    """The chance of each of some options, of which exactly one is right."""
    scores = [sum(weights.get(name, 0) * sign for name, sign in signs.items()) for signs in options]
    odds = [math.exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]
