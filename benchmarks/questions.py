"""Plain questions with no chat model, on collections that the planner was not fitted on. See docs/benchmarks.md.

python benchmarks/questions.py
python benchmarks/questions.py spider cases --misses
"""

import argparse
from pathlib import Path
from statistics import median

from harness import make_parser, print_line, print_misses, read_cases, store_of

from tallyhop import Collection
from tallyhop.batch.allowance import Limits
from tallyhop.evaluation.results import Evaluation
from tallyhop.evaluation.run import evaluate

SETS = {"spider": "people/spider/*", "wtq": "people/wtq/*", "northwind": "analyst/northwind", "cases": "cases/*"}
SCHEMAS = {"northwind": Path(__file__).with_name("northwind.yaml")}


def run_folder(args: argparse.Namespace, name: str, folder: Path) -> Evaluation:
    store = store_of(args, f"{name}-{folder.name}")
    cases = read_cases(folder / "questions.jsonl")[: args.first]
    with Collection(store, args.model, vectors=name == "cases" and not args.no_vectors) as collection:
        if not args.no_sync:
            collection.ingest(folder / "docs", schema=SCHEMAS.get(name))
        return evaluate(collection, cases, limits=Limits(parallel=1))


def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic"])
    parser.add_argument("sets", nargs="*", default=list(SETS), help="or a folder that has docs/ and questions.jsonl")
    args = parser.parse_args()
    for name in args.sets:
        found = (args.shared / "data").glob(f"{SETS[name]}/questions.jsonl") if name in SETS else ()
        folders = sorted(path.parent for path in found) or [Path(name)]
        result = Evaluation.joined([run_folder(args, Path(name).name, folder) for folder in folders])
        print_misses(args, result)
        sure, misleading = result.figures["sure"], result.figures["misleading"]
        trusted = sure / (sure + misleading) if sure else 0
        measures = ("right", "sure", "misleading", "denied", "member_precision", "member_recall")
        seconds = median(verdict.measures["seconds"] for verdict in result.verdicts)
        print_line(name, "agentic", result, measures, trusted=trusted, median_seconds=seconds)


if __name__ == "__main__":
    main()
