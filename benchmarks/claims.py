"""Claims on contracts that people labelled, asked as SQL. See docs/benchmarks.md.

python benchmarks/claims.py            the topics that nothing was fitted on
python benchmarks/claims.py --fit      print CLAUSE of tallyhop/reading/weights.py, from every other topic
"""

import argparse
import asyncio
import random
import re
import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from statistics import fmean
from typing import Any

from fitting import Case, fit
from harness import make_parser, read_cases, store_of

from tallyhop import Collection
from tallyhop.catalog.joined import whole_records
from tallyhop.reading import clauses
from tallyhop.reading.cells import read_each
from tallyhop.reading.corrections import moved, shift_from
from tallyhop.reading.scan import Ask, with_sentences
from tallyhop.reading.usage import with_usage
from tallyhop.reading.weights import LIKELY
from tallyhop.run import Run

_CORRECTIONS = 5


def claims_in(args: argparse.Namespace, name: str) -> Iterator[tuple[str, set[str]]]:
    """What each question says of a member, and the members' stems."""
    cases: list[Any] = read_cases(args.shared / "data" / "people" / name / "questions.jsonl")
    topics = list(dict.fromkeys(case["label"] for case in cases if case.get("choice")))
    for case in cases:
        if case["label"] in topics[not args.fit :: 2]:
            members = {names[0] for names in case.get("members") or case["items"]}
            yield re.sub(r"^(?:How many|Which) \w+ |\?$", "", case["question"]), members


async def signs(run: Run, claim: str, members: set[str]) -> list[Case]:
    kind = run.corpus.catalog.kinds[0]
    texts = await with_sentences(run.corpus.view, await whole_records(run.corpus.view, kind))
    ask = await with_usage(run.corpus.searcher, Ask("claim", claim, kind.name), [own for _, own in texts])
    found = await asyncio.gather(*(clauses.signs_of(run.corpus, ask, own) for _, own in texts))
    truths = (PurePosixPath(record.source_id).stem in members for record, _ in texts)
    return [Case(claim, [own[0], {}], [truth, not truth]) for own, truth in zip(found, truths, strict=True) if own]


async def scores(run: Run, claim: str, members: set[str]) -> dict[str, float]:
    """`right` is the share of right verdicts among the records that are left when five unsure ones are corrected."""
    kind, began = run.corpus.catalog.kinds[0], time.perf_counter()
    records = await whole_records(run.corpus.view, kind)
    readings = await read_each(run, kind, records, Ask("claim", claim, kind.name))
    pairs = [(readings[record.id], PurePosixPath(record.source_id).stem in members) for record in records]
    listed = [truth for reading, truth in pairs if reading.value is True]
    least = sum(reading.value is True and not reading.is_faint for reading, _ in pairs)
    most = len(listed) + sum(reading.state == "unsure" for reading, _ in pairs)
    found = {"recall": sum(listed) / len(members), "within bounds": least <= len(members) <= most}
    found |= {"seconds": time.perf_counter() - began} | ({"precision": fmean(listed)} if listed else {})
    random.Random(0).shuffle(pairs)
    pairs.sort(key=lambda pair: pair[0].state != "unsure")
    shift = shift_from([(reading.chance, truth) for reading, truth in pairs[:_CORRECTIONS]])
    for name, by in (("right", 0), ("right, taught", shift)):
        found[name] = fmean((moved(each.chance, by) >= LIKELY) == truth for each, truth in pairs[_CORRECTIONS:])
    print(f"  {len(listed)} ({least} to {most}) for {len(members)}, {sum(listed)} true: {claim}")
    return found


async def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic"])
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    cases, found = list[Case](), list[dict[str, float]]()
    for name in ("ndas", "cuad"):
        async with Collection(store_of(args, name), args.model, vectors=False) as collection:
            await collection.aingest(args.shared / "data" / "people" / name / "docs")
            for claim, members in list(claims_in(args, name))[: args.first]:
                async with collection.resources.run() as run:
                    cases += await signs(run, claim, members) if args.fit else []
                    found += [] if args.fit else [await scores(run, claim, members)]
    if args.fit:
        print(f"CLAUSE = {fit(cases, {})}")
    for name in dict.fromkeys(name for each in found for name in each):
        print(f"{name}: {fmean(each[name] for each in found if name in each):.3f}")


if __name__ == "__main__":
    asyncio.run(main())
