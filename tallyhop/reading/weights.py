"""What each sign adds to the log-odds of a reading. `calibrate.py` and `claims.py` in benchmarks/ fit them."""

import math
from collections.abc import Mapping, Sequence

SURE = 0.7  # the chance from which a reading is stated
LIKELY, FIRM = 0.5, 0.8  # of a clause in a long record: from which it is listed, and from which it counts as certain
UNLIKELY = 0.15  # the chance below which a record is taken to be no member

AMOUNT_BY_ITSELF: dict[str, float] = {
    "contradicted": -1.1, "corrected": 1.1, "denied": -1.2, "former": -1.9, "former nearby": -0.8, "meaning": 3.7,
    "meaning behind": 0.4, "one-off": -1.3, "other unit": -0.6, "reader": 1.7, "reader behind": 0.8, "regular": -1.1,
    "relevance": 0.3, "relevance behind": -0.3, "repeats as asked": 0.7, "silent": 1.8, "supported": 2.0,
    "supported behind": 0.4, "topic absent": -0.9, "topic denied": 1.2, "unreal": -1.0, "words after": -1.0,
    "words before": 0.7, "words in clause": -0.7, "words in sentence": 1.9, "words nearby": 0.9,
}  # fmt: skip
AMOUNT_AMONG_PEERS: dict[str, float] = {
    "contradicted": -1.4, "corrected": 1.3, "denied": -1.2, "far from peers": -1.9, "former": -1.9,
    "former nearby": -0.8, "meaning": 3.3, "meaning behind": -0.3, "one-off": -1.3, "other unit": -0.2,
    "peers' meaning": 0.8, "peers' words against": 0.7, "peers' words for": 0.4, "reader": 1.5, "reader behind": 0.5,
    "regular": -0.8, "relevance behind": -0.4, "repeats as asked": 0.6, "silent": 1.8, "supported": 1.7,
    "supported behind": 0.4, "topic absent": -0.8, "topic denied": 0.9, "unreal": -1.0, "words after": -0.7,
    "words before": 0.9, "words in clause": -0.7, "words in sentence": 2.0, "words nearby": 0.4,
}  # fmt: skip
CLAIM: dict[str, float] = {
    "no: denied": 0.9, "no: denies": 1.1, "no: denies a little": 2.2, "no: former": 0.7, "no: meaning": 2.8,
    "no: negation": 1.6, "no: relevance": 1.3, "no: supports": 0.3, "no: supports a little": 0.4,
    "no: words behind": 1.6, "no: words together": -0.2, "silent": 2.5, "yes": -0.3, "yes: denied": -1.9,
    "yes: denies": 1.5, "yes: denies a little": -2.1, "yes: former": 0.4, "yes: meaning": 4.1, "yes: relevance": 0.7,
    "yes: supports": 1.9, "yes: supports a little": 3.7, "yes: words": -1.3, "yes: words behind": 0.1,
    "yes: words together": 0.4,
}  # fmt: skip
CLAUSE: dict[str, float] = {"lent words": 1.8, "supports": 1.4, "words": 3.1, "yes": -2.1}


def chances(options: Sequence[Mapping[str, float]], weights: Mapping[str, float]) -> list[float]:
    """The chance of each of some options, of which exactly one is right."""
    scores = [sum(weights.get(name, 0) * sign for name, sign in signs.items()) for signs in options]
    odds = [math.exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]
