"""Answer and score the shared question sets. See docs/benchmarks.md.

python benchmarks/quality.py [--model local] [--store weaviate://HOST:PORT] [COLLECTION...]
"""

import argparse
import subprocess
import sys
from pathlib import Path

from tallyhop.core.settings import cache_folder

SHARED = Path(__file__).resolve().parents[2] / "shared"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=["peps", "srd", "licenses", "manual", "incidents"])
    parser.add_argument("--model", default="none")
    parser.add_argument("--store", help="a Weaviate address without a name; each collection gets its own")
    parser.add_argument("--work", type=Path, default=cache_folder() / "benchmarks", help="for stores and answers")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.collections:
        folder = SHARED / "data" / "collections" / name
        questions, docs, answers = folder / "questions.jsonl", folder / "docs", args.work / f"{name}.jsonl"
        host, mark, options = (args.store or "").partition("?")
        store = f"{host.rstrip('/')}/{name}{mark}{options}" if args.store else args.work / name
        print(f"== {name}", flush=True)
        batch = ["batch", questions, "--docs", docs, "--store", store, "--model", args.model, "--out", answers]
        subprocess.run([sys.executable, "-m", "tallyhop", *batch], check=True)
        subprocess.run([sys.executable, SHARED / "tools" / "score.py", questions, answers, "--docs", docs], check=True)


if __name__ == "__main__":
    main()
