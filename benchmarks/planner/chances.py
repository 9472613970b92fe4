"""Fit the chance that the ranker's best reading is right, and that the grammar's is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special

from planner.sets import Set
from planner.truths import Truth
from tallyhop import Collection
from tallyhop.planning.contest import Contest, chance_of, contest_of
from tallyhop.planning.grammar.ground import ground
from tallyhop.planning.grammar.planner import plan_by_grammar
from tallyhop.planning.nouns import called_in
from tallyhop.planning.ranked.scoring import Weights
from tallyhop.planning.settling import SURE
from tallyhop.planning.unused import unused_in

_PENALTY = 0.7


@dataclass(frozen=True)
class Outcome:
    source: str
    signs: dict[str, float]
    ranked: bool
    grammar: bool
    has_unused: bool
    question: str


def _is_right(contest: Contest, case: dict[str, Any]) -> bool:
    """A reading or a search is not run: it is right if the question needs one, and one of that sort."""
    gold = case.get("sql", "")
    if contest.route == "read":
        calls = [set(re.findall(r"\b(holds|read|mentions)\((?:\w+), ", sql)) for sql in (contest.sql, gold)]
        return calls[0] == calls[1]
    if contest.route == "fields" and "mentions(t," in gold:
        return "mentions(" in contest.sql
    if contest.route != "fields" or "route" in case or not contest.result:
        return case.get("route") == contest.route or (contest.route, case.get("route")) == ("search", "none")
    truth, result = Truth(case), contest.result
    if result.value is not None and truth.is_met_by([[result.value]]):
        return True
    return truth.is_met_by(result.executed.output.rows, spare=2)


async def outcomes_of(given: Set, stores: Path, weights: Weights, most: int) -> list[Outcome]:
    found = []
    async with Collection(given.store(stores), vectors=False) as collection:
        for case in given.cases()[:most]:
            async with collection.resources.run() as run:
                grounded = await ground(case["question"], run.corpus)
                if nouns := (await called_in(run.corpus, grounded.words)).nouns:
                    grounded = await ground(case["question"], run.corpus, nouns)
                plan = await plan_by_grammar(run, grounded)
                if contest := await contest_of(run, grounded.words, plan, weights):
                    best = contest.ranking.readings[0].candidate
                    is_right = "route" not in case and any(
                        Truth(case).is_met_by(rows, spare=2) for rows in (best.result, best.members)
                    )
                    has_unused = bool(unused_in(contest.ranking, best, weights))
                    found.append(
                        Outcome(
                            given.source,
                            contest.signs(),
                            is_right,
                            _is_right(contest, case),
                            has_unused,
                            case["question"],
                        )
                    )
    return found


def fit(outcomes: Sequence[Outcome], of: str) -> dict[str, float]:
    names = sorted({name for each in outcomes for name in each.signs})
    signs = np.array([[each.signs.get(name, 0) for name in names] for each in outcomes])
    truths = np.array([getattr(each, of) for each in outcomes], float)

    def loss(weights: Any) -> tuple[float, Any]:
        odds = signs @ weights
        value = np.sum(np.logaddexp(0, odds) - truths * odds) + _PENALTY * weights @ weights / 2
        return value, (special.expit(odds) - truths) @ signs + _PENALTY * weights

    found = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, found, strict=True)}


def report(outcomes: Sequence[Outcome], ranked: Weights, grammar: Weights) -> None:
    for source in dict.fromkeys(each.source for each in outcomes):
        own = [each for each in outcomes if each.source == source]
        pairs = [max((chance_of(x.signs, ranked), x.ranked), (chance_of(x.signs, grammar), x.grammar)) for x in own]
        shares = {
            "ranker": [x.ranked for x in own],
            "grammar": [x.grammar for x in own],
            "chosen": [r for _, r in pairs],
        }
        for bar in (0.7, SURE, 0.9):
            shares[f"sure at {bar}"] = [chance >= bar and right for chance, right in pairs]
            shares[f"misleading at {bar}"] = [chance >= bar and not right for chance, right in pairs]
        shares["right, with a word unused"] = [x.ranked and x.has_unused for x in own]
        print(f"{source} ({len(own)}):", "  ".join(f"{name} {np.mean(each):.2f}" for name, each in shares.items()))
