"""Fit the built-in planner, and write tallyhop/planning/ranked/weights.json.gz. It takes ten minutes on two cores.

The ranker is fitted on three in four collections. Its chances are fitted on the rest, which it has not seen. Then it
is fitted again on them all.
"""

import asyncio
import gzip
import json
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from harness import make_parser
from planner import chances
from planner.ranker import Examples, Problem, examples_of
from planner.sets import Set, every_set

from tallyhop.planning import ranked

_CALIBRATED = {"wtq": 5, "spider": 60, "written": 75}  # questions of each collection


def is_held_out(given: Set) -> bool:
    return zlib.crc32(given.path.stem.encode()) % (3 if given.source == "written" else 4) == 0


def examples(given: Set, stores: Path, syncs: bool) -> Examples:
    if syncs:
        given.ingest(stores)
    return asyncio.run(examples_of(given, stores))


def outcomes(given: Set, stores: Path, weights: dict[str, float]) -> list[chances.Outcome]:
    return asyncio.run(chances.outcomes_of(given, stores, weights, _CALIBRATED[given.source]))


def main() -> None:
    args = make_parser(__doc__, strategies=["agentic"]).parse_args()
    sets = every_set(args.shared)[: args.first]
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(examples, stores=args.stores, syncs=not args.no_sync), sets))
        first = Problem([each for each in found if not is_held_out(each.of)]).fit()
        held = pool.map(partial(outcomes, stores=args.stores, weights=first), filter(is_held_out, sets))
        seen = [outcome for own in held for outcome in own]
    weights = {"ranker": Problem(found).fit()} | {name: chances.fit(seen, name) for name in ("ranked", "grammar")}
    chances.report(seen, weights["ranked"], weights["grammar"])
    data = json.dumps(weights, sort_keys=True, separators=(",", ":")).encode()
    Path(ranked.__file__).with_name("weights.json.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
