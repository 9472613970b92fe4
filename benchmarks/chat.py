"""A chat model's loop on a seeded sample of five sets. See docs/benchmarks.md.

python benchmarks/chat.py --model openai:relay --base-url http://127.0.0.1:8099/v1 --patient
python benchmarks/chat.py northwind --model ollama:qwen3 --first 10
"""

import argparse
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median
from typing import Any

from harness import make_parser, print_line, print_misses, read_cases, store_of

from tallyhop import Collection
from tallyhop.batch.allowance import Limits
from tallyhop.evaluation.results import Evaluation
from tallyhop.evaluation.run import evaluate

SETS = {  # the folders of each, and how many questions are drawn
    "northwind": ("analyst/northwind", 25),
    "spider": ("people/spider/*", 40),
    "wtq": ("people/wtq/*", 40),
    "musique": ("multihop/musique/test", 25),
    "incidents": ("collections/incidents", 20),
    "ndas": ("people/ndas", 4),
    "cuad": ("people/cuad", 4),
}
_PATIENT = {"max_seconds": 7200, "request_seconds": 7200, "concurrency": 32}


def run_folder(args: argparse.Namespace, name: str, folder: Path, cases: Sequence[dict[str, Any]]) -> Evaluation:
    options: dict[str, Any] = {
        "base_url": args.base_url,
        "vectors": not args.no_vectors,
        **(_PATIENT if args.patient else {}),
    }
    label = f"{name}-{folder.name}"
    with Collection(store_of(args, label), args.model, **options) as collection:
        collection.ingest(folder / "docs")
        limits = Limits(parallel=len(cases) if args.patient else 1)
        return evaluate(
            collection, cases, answers=args.answers / f"{label}.jsonl", limits=limits, fresh=not args.resume
        )


def run_sample(args: argparse.Namespace, name: str) -> None:
    pattern, size = SETS[name]
    paths = sorted((args.shared / "data").glob(f"{pattern}/questions.jsonl"))
    every = [(path.parent, case) for path in paths for case in read_cases(path)]
    drawn: dict[Path, list[dict[str, Any]]] = {}
    for folder, case in random.Random(args.seed).sample(every, min(args.size or size, len(every)))[: args.first]:
        drawn.setdefault(folder, []).append(case)
    with ThreadPoolExecutor(len(drawn) if args.patient else 1) as pool:
        result = Evaluation.joined(list(pool.map(lambda pair: run_folder(args, name, *pair), drawn.items())))
    used = [row["usage"] for folder in drawn for row in read_cases(args.answers / f"{name}-{folder.name}.jsonl")]
    calls, tokens = [each["model_calls"] for each in used], [x["input_tokens"] + x["output_tokens"] for x in used]
    print_misses(args, result)
    measures = ("right", "sure", "misleading", "denied", "f1", "member_precision", "member_recall")
    print_line(name, "agentic", result, measures, median_calls=median(calls), mean_tokens=fmean(tokens))


def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic"])
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--base-url")
    parser.add_argument("--size", type=int, help="how many questions to draw from each set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patient", action="store_true", help="ask all at once, and wait hours for each reply")
    args = parser.parse_args()
    args.answers = args.answers or args.stores / "answers"
    args.answers.mkdir(parents=True, exist_ok=True)
    for name in args.sets:
        run_sample(args, name)


if __name__ == "__main__":
    main()
