"""Multi-hop retrieval and answers, for each strategy. See docs/benchmarks.md.

python benchmarks/multihop.py
python benchmarks/multihop.py 2wiki musique --split train --first 50 --strategies agentic
"""

import random
from statistics import fmean

from harness import STRATEGIES, make_parser, print_line, read_cases, run_set

from tallyhop.evaluation.results import Evaluation

SETS = ["2wiki", "hotpotqa", "musique", "multihop-rag"]
MEASURES = ("recall5", "f1", "right", "misleading", "denied", "seconds")
FIRST = 200  # of a larger set, unless --first says otherwise


def main() -> None:
    parser = make_parser(__doc__, strategies=STRATEGIES)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--seed", type=int, help="shuffle the questions before --first takes some")
    args = parser.parse_args()
    for name in args.sets:
        folder, label = args.shared / "data" / "multihop" / name, f"{name}-{args.split}"
        if (folder / args.split).is_dir():
            store, docs, questions = label, folder / args.split / "docs", folder / args.split / "questions.jsonl"
        else:  # both splits ask about one corpus
            store, docs = name, folder / "docs"
            questions = folder / ("train.jsonl" if args.split == "train" else "questions.jsonl")
        cases = read_cases(questions)
        if args.seed is not None:
            random.Random(args.seed).shuffle(cases)
        cases = cases[: args.first or FIRST]
        for strategy in args.strategies:
            result = run_set(args, store, docs, cases, strategy, label)
            kept = read_cases(args.answers / f"{label}-{strategy}.jsonl") if args.answers else []
            prompts = {"largest_prompt": max(each["usage"]["largest_prompt"] for each in kept)} if kept else {}
            print_line(label, strategy, result, MEASURES, **prompts)
            if name == "multihop-rag":
                print_by_type(strategy, result)


def print_by_type(strategy: str, result: Evaluation) -> None:
    """`abstained` is the share of null questions that end as not_found."""
    for kind, part in result.by("type").items():
        print_line(f"  {kind}", strategy, part, ("abstained", *MEASURES))
    sides = [
        Evaluation(verdicts=[verdict for verdict in result.verdicts if verdict.expected.casefold() == truth])
        for truth in ("yes", "no")
    ]
    if all(side.verdicts for side in sides):  # a question that was declined counts as wrong
        balanced = fmean(side.figures["right"] for side in sides)
        print_line("  yes or no", strategy, Evaluation.joined(sides), ("declined",), balanced_accuracy=balanced)


if __name__ == "__main__":
    main()
