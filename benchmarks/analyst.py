"""Figures from annual reports, and themes from support messages.

python benchmarks/analyst.py filings [--model local]
python benchmarks/analyst.py tickets [--copies 11]
"""

import argparse
import csv
import resource
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import comb
from pathlib import Path

from harness import make_parser, read_cases

from tallyhop import Collection

THEMES = "What do customers complain about most?"
COMPARISON = "Compare Nike's revenue in 2018, 2019 and 2021"
FIRST_PASSAGES = 5


def adjusted_rand(first: Sequence[Hashable], second: Sequence[Hashable]) -> float:
    def pairs(labels: Iterable[Hashable]) -> int:
        return sum(comb(n, 2) for n in Counter(labels).values())

    chance = pairs(first) * pairs(second) / comb(len(first), 2)
    return (pairs(zip(first, second, strict=True)) - chance) / ((pairs(first) + pairs(second)) / 2 - chance)


def filings(args: argparse.Namespace, folder: Path) -> None:
    """Tables are found without vectors, so none are made."""
    cases, tally = read_cases(folder / "questions.jsonl")[: args.first], Counter[str]()
    with Collection(args.stores / "filings", args.model, vectors=False) as collection:
        if not args.no_sync:
            collection.ingest(folder / "docs")
        for case in cases:
            answer = collection.ask(case["question"])
            is_right = isinstance(answer.value, int | float) and (
                abs(answer.value - case["number"]) <= abs(case["number"]) * case["tolerance"]
            )
            first = answer.evidence[:FIRST_PASSAGES]
            tally["gold page"] += any(e.source in case["support"] and e.page in case["pages"] for e in first)
            tally["right"] += is_right
            tally["lookups right"] += is_right and case["type"] == "lookup"
            tally["misleading"] += answer.status == "answered" and not is_right
            tally["model calls"] += answer.usage.model_calls
            if args.misses and not is_right:
                print(f"  {case['id']}: {answer.status} {answer.value}, not {case['number']}")
        print(f"filings  n {len(cases)}  " + "  ".join(f"{name} {n}" for name, n in tally.items()))
        print(f"{COMPARISON}\n{collection.ask(COMPARISON).text}")


def tickets(args: argparse.Namespace, folder: Path) -> None:
    """Each unsure message counts as a group of its own, which lowers the index."""
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        labels = {row["id"]: row["label"] for row in csv.DictReader(file)}
    with (folder / "docs" / "tickets.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as scratch, Collection(Path(scratch, "store"), args.model) as collection:
        with Path(scratch, "tickets.csv").open("w", encoding="utf-8", newline="") as file:
            # A copy gets words of its own, so that it is embedded and grouped like a new message.
            csv.writer(file).writerows(
                [
                    ("id", "message"),
                    *(
                        (f"{row['id']}-{n}", row["message"] + f" (case {n * len(rows) + i})" * bool(n))
                        for n in range(args.copies)
                        for i, row in enumerate(rows)
                    ),
                ]
            )
        collection.ingest(Path(scratch, "tickets.csv"), vectors_now=False)
        answer = collection.ask(THEMES)
    found = {id_: item.name for item in answer.items for id_ in item.members}
    found |= {item.record_id or "": item.name for item in answer.unsure}
    truth = {id_: labels[id_.rpartition("=")[2].rpartition("-")[0]] for id_ in found}
    largest = Counter(truth[id_] for id_ in answer.items[0].members).most_common(1)[0][0]
    print(
        f"tickets  n {len(found)}  themes {len(answer.items)}  unsure {len(answer.unsure)}  "
        f"adjusted Rand {adjusted_rand(list(found.values()), list(truth.values())):.3f}  "
        f"seconds {answer.usage.seconds:.0f}  peak MB {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}\n"
        f'largest: "{answer.items[0].name}" ({answer.items[0].value}), mostly labelled {largest}'
    )


def main() -> None:
    parser = make_parser(__doc__, ["agentic"])
    parser.add_argument("sets", nargs="+", choices=("filings", "tickets"))
    parser.add_argument("--copies", type=int, default=1, help="repeat the tickets, to measure a larger set")
    args = parser.parse_args()
    for name in args.sets:
        folder = args.shared / "data" / "analyst" / name
        if not folder.is_dir():
            raise SystemExit(f"There is no data at {folder}. Name the data's folder with --shared.")
        (filings if name == "filings" else tickets)(args, folder)


if __name__ == "__main__":
    main()
