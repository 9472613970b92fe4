"""Counts, lists and comparisons over the shared collections, beside ordinary RAG. See docs/benchmarks.md.

python benchmarks/quality.py
python benchmarks/quality.py manual incidents --model local --strategies agentic
"""

from harness import make_parser, print_line, read_cases, run_set

from tallyhop.evaluation.results import Evaluation

COLLECTIONS = ["peps", "srd", "licenses", "manual", "incidents"]
MEASURES = ("right", "sure", "misleading", "quoted", "seconds")


def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic", "standard"])
    parser.add_argument("collections", nargs="*", default=COLLECTIONS)
    parser.add_argument("--needs", nargs="+", choices=["fields", "prose"], default=["fields", "prose"])
    args = parser.parse_args()
    for strategy in args.strategies:
        results = []
        for name in args.collections:
            folder = args.shared / "data" / "collections" / name
            cases = [case for case in read_cases(folder / "questions.jsonl") if case["needs"] in args.needs]
            if cases:
                results.append(run_set(args, name, folder / "docs", cases[: args.first], strategy, name))
                for needs, part in results[-1].by("needs").items():
                    print_line(f"{name} {needs}", strategy, part, MEASURES)
        whole = Evaluation.joined(results)
        for needs, part in whole.by("needs").items():
            print_line(f"all {needs}", strategy, part, MEASURES)
        print_line("all", strategy, whole, MEASURES)


if __name__ == "__main__":
    main()
