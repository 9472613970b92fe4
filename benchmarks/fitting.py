"""Fit the weights of signs, so that the right one of several options is the likeliest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

PENALTY = 0.15  # on a weight's squared distance from what is expected of it
FIRMLY = 20  # times the penalty, for a weight of which something is expected


@dataclass
class Case:
    collection: str
    signs: Sequence[Mapping[str, float]]
    right: list[bool]


def fit(cases: Sequence[Case], priors: Mapping[str, float]) -> dict[str, float]:
    """The weights under which the right options are likeliest, by gradient descent with momentum."""
    cases = [case for case in cases if any(case.right)]
    names = sorted({name for case in cases for signs in case.signs for name in signs})
    signs = np.array([[each.get(name, 0) for name in names] for case in cases for each in case.signs], float)
    right = np.array([is_right for case in cases for is_right in case.right])
    owner = np.repeat(np.arange(len(cases)), [len(case.right) for case in cases])
    expected = np.array([priors.get(name, 0) for name in names], float)
    penalty = PENALTY * np.where(expected, FIRMLY, 1)
    weights, speed = expected.copy(), np.zeros(len(names))
    for _ in range(1500):
        odds = np.exp(signs @ weights)
        wanted = odds * right / np.bincount(owner, odds * right)[owner] - odds / np.bincount(owner, odds)[owner]
        speed = 0.95 * speed + (wanted @ signs - 2 * penalty * (weights - expected)) / len(cases)
        weights += 0.5 * speed
    return {name: round(float(weight), 1) for name, weight in zip(names, weights, strict=True)}


def held_out(cases: Sequence[Case], priors: Mapping[str, float]) -> dict[str, Mapping[str, float]]:
    """For each collection, the weights that are fitted on the others."""
    return {name: fit([c for c in cases if c.collection != name], priors) for name in {c.collection for c in cases}}
