"""Rank: give each candidate its chance by the fitted weights. Those with the same result pool their chances."""

import gzip
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from tallyhop.core.errors import ModelError
from tallyhop.core.question import Words
from tallyhop.planning.ranked.candidates import Candidate, Features, Proposal
from tallyhop.planning.ranked.links import Linked, add_alike, add_alike_values, link, unlinked
from tallyhop.planning.ranked.sample import Sample, sample_of
from tallyhop.search.corpus import Corpus

Weights = Mapping[str, float]
_TRIED = 40  # candidates whose result is worked out
_PROMOTED = 0.2  # of the best chance, from which a reading that uses every name comes before one that drops some
_MOST_LABELS = 150  # columns whose names are embedded
_MOST_CATEGORIES = 10  # columns whose values are
_LONGEST_QUESTION = 60  # tokens; a longer one describes something to find


@cache
def fitted() -> dict[str, dict[str, float]]:
    """`benchmarks/fit_planner.py` writes them. NOTICE, beside them, credits the data."""
    weights: dict[str, dict[str, float]] = json.loads(
        gzip.decompress(files(__package__).joinpath("weights.json.gz").read_bytes())
    )
    return weights


@dataclass(frozen=True, slots=True)
class Reading:
    """The likeliest of the candidates that give one result."""

    candidate: Candidate
    chance: float
    """Of them all."""
    own_chance: float
    score: float


@dataclass(frozen=True, slots=True)
class Ranking:
    proposal: Proposal
    readings: list[Reading]
    elsewhere: float
    """The chance that the question is no query of these shapes."""

    @property
    def is_cased(self) -> bool:
        """Whether the asker writes names with capitals, so that a name is no chance likeness."""
        return not self.proposal.linked.words.text.islower()


async def linked_to(corpus: Corpus, words: Words, sample: Sample) -> Linked:
    """The embedder is loaded only for a word that no spelling ties to a column."""
    linked = link(words, sample)
    said, columns = [words.low(i) for i in unlinked(linked)], list(linked.columns)[:_MOST_LABELS]
    categories = [each for each in columns if each.is_category][:_MOST_CATEGORIES]
    values = {value for each in categories for value in each.distinct}
    vectors = corpus.derived.setdefault(Linked, {})
    try:
        missing = sorted({*said, *values, *(each.label for each in columns)} - vectors.keys()) if said else []
        vectors |= zip(missing, await corpus.encoders.embedder.passages(missing), strict=True)
    except ModelError:
        return linked
    add_alike_values(
        linked, {(word, x): float(vectors[word] @ vectors[x]) for word in said for x in values}, categories
    )
    add_alike(linked, {(word, each): float(vectors[word] @ vectors[each.label]) for word in said for each in columns})
    return linked


async def rank(
    corpus: Corpus, words: Words, weights: Weights | None = None, sample: Sample | None = None
) -> Ranking | None:
    sample = sample or await sample_of(corpus)
    if not sample.sheets or len(words) > _LONGEST_QUESTION:
        return None
    proposal = Proposal(await linked_to(corpus, words, sample), sample)
    return ranked(proposal, sample, fitted()["ranker"] if weights is None else weights) if proposal.candidates else None


def ranked(proposal: Proposal, sample: Sample, weights: Weights) -> Ranking:
    @cache
    def score(features: Features) -> float:
        return sum(weights.get(feature, 0) for feature in features)

    first = sorted(
        ((sum(map(score, proposal.parts(each))), each) for each in proposal.candidates), key=lambda pair: -pair[0]
    )
    scored = sorted(
        ((own + score(proposal.outcome(each)), each) for own, each in first[:_TRIED]), key=lambda pair: -pair[0]
    )
    other = sum(map(score, proposal.elsewhere(sample)))
    top = max(scored[0][0], other)
    total = math.exp(other - top) + sum(math.exp(own - top) for own, _ in scored)
    pools: dict[object, list[tuple[float, Candidate]]] = {}
    for own, each in scored:
        pools.setdefault(_pool_of(each), []).append((own, each))
    readings = [_reading(pool, top, total) for pool in pools.values()]
    readings.sort(key=lambda each: -each.chance)
    whole = (
        x for x in readings if x.chance >= _PROMOTED * readings[0].chance and not proposal.drops_a_name(x.candidate)
    )
    best = next(whole, readings[0])
    return Ranking(proposal, [best, *(x for x in readings if x is not best)], math.exp(other - top) / total)


def _pool_of(candidate: Candidate) -> object:
    """Many wrong queries give 0, 1 or nothing, so that is no agreement."""
    rows = candidate.members
    is_trivial = not rows or (len(rows) == len(rows[0]) == 1 and rows[0][0] in (0, 1, None))
    return (candidate.head.shape, candidate.selection, rows) if is_trivial else rows


def _reading(pool: Sequence[tuple[float, Candidate]], top: float, total: float) -> Reading:
    odds = [math.exp(own - top) / total for own, _ in pool]
    return Reading(pool[0][1], sum(odds), odds[0], pool[0][0])
