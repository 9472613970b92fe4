"""Fit the weights in tallyhop/finding/follow.py on the `train` splits of three multi-hop sets.

Accuracy is the share of questions whose best pair is two gold passages, with weights fitted on the other two sets.
"""

import argparse
import asyncio
from itertools import islice

from fitting import Case, fit, held_out
from harness import make_parser, read_cases

from tallyhop import Collection
from tallyhop.core.filters import EVERYTHING
from tallyhop.finding.follow import all_pairs
from tallyhop.finding.gather import gather
from tallyhop.finding.steps import Find
from tallyhop.finding.syntax.comparisons import comparison_in
from tallyhop.finding.syntax.parts import Masked
from tallyhop.planning.grammar.facts import tool_for
from tallyhop.reading.weights import chances

SETS = ("2wiki", "hotpotqa", "musique")
FIRST = 100  # questions of each set, less the comparisons, whose two sides are searched apart


async def cases_of(args: argparse.Namespace, name: str) -> list[Case]:
    folder, cases = args.shared / "data" / "multihop" / name / "train", []
    asked = (q for q in read_cases(folder / "questions.jsonl") if not comparison_in(Masked(q["question"]).parts))
    async with Collection(args.stores / f"{name}-train") as collection:
        if not args.no_sync:
            await collection.aingest(folder / "docs")
        for case in islice(asked, args.first or FIRST):
            question, gold = case["question"], tuple(case["support"])
            async with collection.resources.run() as run:
                gathered = await gather(run, Find(question, tool_for(question)), question, EVERYTHING, [])
                pairs = await all_pairs(run.corpus, question, gathered, EVERYTHING)
            right = [pair.first.record_id.endswith(gold) and pair.second.record_id.endswith(gold) for pair in pairs]
            cases.append(Case(name, [pair.signs for pair in pairs], right))
    return cases


async def main() -> None:
    args = make_parser(__doc__, strategies=[]).parse_args()
    cases = [case for name in SETS for case in await cases_of(args, name)]
    print(f"PAIR = {fit(cases, {})}")
    for name, weights in sorted(held_out(cases, {}).items()):
        own = [case for case in cases if case.collection == name]
        right = sum(max(zip(chances(case.signs, weights), case.right, strict=True))[1] for case in own)
        print(f"# {name}: {right} of {len(own)}")


if __name__ == "__main__":
    asyncio.run(main())
