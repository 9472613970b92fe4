"""Fit the ranker: the weights under which the candidates that give the true result are likeliest."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, sparse

from planner.sets import Set
from planner.truths import Truth
from tallyhop import Collection
from tallyhop.core.question import plain_words, split_instructions
from tallyhop.planning.nouns import called_in
from tallyhop.planning.ranked.candidates import Candidate, Features, Proposal
from tallyhop.planning.ranked.sample import sample_of
from tallyhop.planning.ranked.scoring import linked_to

_FEWEST_SETS = 4  # a feature that fewer collections have would know them
_PENALTY, _ROUNDS = 1.5, 80
_SMALLEST = 0.03
WORTH = {"wtq": 0.6, "spider": 1.0, "written": 1.6}  # of a question; WikiTableQuestions is the largest by far


@dataclass
class Examples:
    """One collection's questions. A candidate is a list of parts, and a part a list of features."""

    of: Set
    names: list[str] = field(default_factory=list)
    features: "array[int]" = field(default_factory=lambda: array("i"))
    part_ends: "array[int]" = field(default_factory=lambda: array("i"))
    parts: "array[int]" = field(default_factory=lambda: array("i"))
    candidate_ends: "array[int]" = field(default_factory=lambda: array("i"))
    right: list[bool] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    asked: int = 0


def _is_like(candidate: Candidate, gold: str | None) -> bool:
    """Where the true query is known, one that has other columns or groups is right only by luck."""
    if gold is None:
        return True
    head, said = candidate.head, gold.lower()
    terms = [
        *head.terms,
        *(term for each in candidate.selection.filters for term in each.terms if "related" not in each.sort),
    ]
    is_known = all(term.attribute.name.lower() in said or term.type == "id" for term in terms if term.attribute)
    is_ranked = not head.top or any(word in said for word in ("limit", "max", "min", "qualify"))
    is_read = candidate.reads_prose == bool(re.search(r"(?:holds|mentions)\(t,", said))
    is_tested = not candidate.selection.filters or any(word in said for word in ("where", "having", "join", "except"))
    return is_known and is_ranked and is_read and is_tested and (not head.is_grouped or "group by" in said)


async def examples_of(given: Set, stores: Path) -> Examples:
    found, names, parts = Examples(given), dict[str, int](), dict[Features, int]()

    def add(own: Iterable[Features]) -> None:
        for part in own:
            if part not in parts:
                parts[part] = len(parts)
                found.features.extend(names.setdefault(name, len(names)) for name in part)
                found.part_ends.append(len(found.features))
            found.parts.append(parts[part])
        found.candidate_ends.append(len(found.parts))

    async with Collection(given.store(stores), vectors=False) as collection, collection.resources.run() as run:
        sample = await sample_of(run.corpus)
        for case in given.cases() if sample.sheets else ():
            found.asked += 1
            asked = split_instructions(case["question"])[0]
            words = plain_words(asked, (await called_in(run.corpus, plain_words(asked))).nouns)
            proposal = Proposal(await linked_to(run.corpus, words, sample), sample)
            truth, results = Truth(case), {each.result for each in proposal.candidates}
            verdicts = {rows: "route" not in case and truth.is_met_by(rows) for rows in results}
            right = [verdicts[each.result] and _is_like(each, case.get("sql")) for each in proposal.candidates]
            if "route" in case or any(right):
                for each in proposal.candidates:
                    add([*proposal.parts(each), proposal.outcome(each)])
                add(proposal.elsewhere(sample))
                found.right += [*right, "route" in case]
                found.sizes.append(len(proposal.candidates) + 1)
    found.names = list(names)
    return found


class Problem:
    def __init__(self, sets: Sequence[Examples], columns: dict[str, int] | None = None) -> None:
        sets = [each for each in sets if each.sizes]
        uses = Counter(name for each in sets for name in each.names)
        self.columns = columns or {
            name: n for n, name in enumerate(sorted(x for x, count in uses.items() if count >= _FEWEST_SETS))
        }
        self._parts = sparse.vstack([self._features_of(each) for each in sets], format="csr")
        self._candidates = sparse.block_diag(
            [_matrix(each.parts, each.candidate_ends, len(each.part_ends)) for each in sets], format="csr"
        )
        self._right = np.array([is_right for each in sets for is_right in each.right])
        sizes = [size for each in sets for size in each.sizes]
        self._starts, self._owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
        self.sources = np.array([each.of.source for each in sets for _ in each.sizes])
        self._worth = np.array([WORTH[source] for source in self.sources])

    def _features_of(self, examples: Examples) -> Any:
        places = np.array([self.columns.get(name, len(self.columns)) for name in examples.names])
        return _matrix(places[np.array(examples.features)], examples.part_ends, len(self.columns) + 1)

    def _odds(self, weights: Any) -> Any:
        scores = self._candidates @ (self._parts @ np.append(weights, 0).astype(np.float32))
        return np.exp((scores - np.maximum.reduceat(scores, self._starts)[self._owner]).astype(float))

    def _loss(self, weights: Any) -> tuple[float, Any]:
        odds = self._odds(weights)
        whole, right = np.add.reduceat(odds, self._starts), np.add.reduceat(odds * self._right, self._starts) + 1e-30
        pull = (odds / whole[self._owner] - odds * self._right / right[self._owner]) * self._worth[self._owner]
        slope = (self._parts.T @ (self._candidates.T @ pull.astype(np.float32)))[:-1]
        return self._worth @ np.log(whole / right) + _PENALTY * weights @ weights / 2, slope + _PENALTY * weights

    def fit(self) -> dict[str, float]:
        """Common features are scaled down, so that the search needs few rounds."""
        uses = np.asarray(self._parts.T @ (self._candidates.T @ np.ones(len(self._right), np.float32)))[:-1]
        scale = 1 / np.sqrt(_PENALTY + uses / 1500)

        def loss(scaled: Any) -> tuple[float, Any]:
            value, slope = self._loss(scaled * scale)
            return value, slope * scale

        found = optimize.minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options={"maxiter": _ROUNDS})
        weights = zip(self.columns, found.x * scale, strict=True)
        return {name: round(float(weight), 2) for name, weight in weights if abs(weight) >= _SMALLEST}

    def is_right(self, weights: dict[str, float]) -> Any:
        """For each question, whether its best candidate is."""
        odds = self._odds(np.array([weights.get(name, 0) for name in self.columns]))
        return np.maximum.reduceat(odds * self._right, self._starts) > np.maximum.reduceat(
            odds * ~self._right, self._starts
        )


def _matrix(columns: Any, ends: "array[int]", width: int) -> Any:
    return sparse.csr_matrix((np.ones(len(columns), np.float32), np.array(columns), [0, *ends]), (len(ends), width))
