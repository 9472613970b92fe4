"""What the benchmarks share: their options, and one evaluation of one set."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tallyhop import Collection
from tallyhop.batch.allowance import Limits
from tallyhop.core.settings import cache_folder
from tallyhop.evaluation.results import Evaluation
from tallyhop.evaluation.run import evaluate

STRATEGIES = ("agentic", "graph", "standard")


def make_parser(description: str | None, strategies: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared", help="the folder with data/")
    add("--strategies", "--strategy", nargs="+", choices=(*STRATEGIES, "token"), default=strategies)
    add("--model", default="none")
    add("--first", type=int, metavar="N", help="only the first N questions of each set")
    add("--stores", type=Path, default=cache_folder() / "benchmarks", metavar="DIR", help="a store for each set")
    add("--weaviate", metavar="URL", help="use this server instead, as weaviate://HOST:PORT")
    add("--no-vectors", action="store_true")
    add("--no-sync", action="store_true", help="take the stores as they are")
    add("--answers", type=Path, metavar="DIR", help="keep the raw answers here")
    add("--resume", action="store_true", help="reuse the answers that are already there")
    add("--misses", action="store_true", help="list each miss, with its cause")
    return parser


def read_cases(path: Path) -> list[dict[str, Any]]:
    if not path.is_file():
        raise SystemExit(f"There are no questions at {path}. Name the data's folder with --shared.")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def store_of(args: argparse.Namespace, store: str) -> str | Path:
    host, mark, options = (args.weaviate or "").partition("?")
    return f"{host.rstrip('/')}/{store.replace('-', '_')}{mark}{options}" if host else args.stores / store


def run_set(
    args: argparse.Namespace, store: str, docs: Path, cases: list[dict[str, Any]], strategy: str, name: str
) -> Evaluation:
    """Questions run one at a time, so that each one's seconds are its own."""
    kept = None
    if args.answers:
        args.answers.mkdir(parents=True, exist_ok=True)
        kept = args.answers / f"{name}-{strategy}.jsonl"
    with Collection(store_of(args, store), args.model, strategy=strategy, vectors=not args.no_vectors) as collection:
        if not args.no_sync:
            collection.ingest(docs)
        result = evaluate(collection, cases, answers=kept, limits=Limits(parallel=1), fresh=not args.resume)
    print_misses(args, result)
    return result


def print_misses(args: argparse.Namespace, result: Evaluation) -> None:
    for miss in result.verdicts:
        if miss.cause and (args.misses or miss.cause == "failed"):
            got = f"{miss.status} {str(miss.value)[:60]!r}, not {miss.expected[:60]!r}"
            print(f"  {miss.id} {miss.cause}: {got} | {miss.question} | {miss.reason}")


def print_line(label: str, strategy: str, result: Evaluation, measures: Sequence[str], **more: float) -> None:
    figures = {name: figure for name in measures if (figure := result.figures.get(name)) is not None} | more
    shown = "  ".join(f"{name} {figure:.3f}" for name, figure in figures.items())
    print(f"{label:26} {strategy:9} n {len(result.verdicts):<4} {shown}", flush=True)
