"""Speed and peak memory, beside LlamaIndex. See docs/benchmarks.md.

python benchmarks/speed.py
python benchmarks/speed.py first-count ingest sync --files 40
python benchmarks/speed.py search scale --records 20000 --weaviate weaviate://127.0.0.1:8080
"""

import argparse
import os
import platform
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from timing.bench import Bench
from timing.rows import ROWS, WITH_PEER, WITH_SHARED


def positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("rows", nargs="*", default=list(ROWS), help=f"any of {', '.join(ROWS)} (default: all)")
    add("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared", help="the folder with data/")
    add("--files", type=positive, metavar="N", help="a seeded sample of N files of peps (default: all)")
    add("--records", type=positive, default=100_000, metavar="N", help="for search, and the larger size of scale")
    add("--questions", type=positive, default=50, metavar="N", help="in the multi-hop batch")
    add("--repeats", type=positive, default=5, metavar="N", help="runs of whatever is short; the median counts")
    add("--weaviate", metavar="URL", help="keep Tallyhop's stores on this server, as weaviate://HOST:PORT")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row named {min(unknown)!r}; the rows are {', '.join(ROWS)}")
    if args.records < 100:
        parser.error("--records must be at least 100")
    if args.weaviate and not args.weaviate.startswith("weaviate://"):
        parser.error("--weaviate must be written as weaviate://HOST:PORT")
    if WITH_SHARED & set(args.rows) and not (args.shared / "data").is_dir():
        parser.error(f"there is no data in {args.shared}; name its folder with --shared")
    if WITH_PEER & set(args.rows) and not find_spec("bm25s"):
        parser.error("LlamaIndex's BM25 retriever is not installed; `make speed` adds it")
    return args


def main() -> None:
    args = parse_arguments()
    store = "Weaviate (its server's memory and CPU are not counted)" if args.weaviate else "embedded"
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; store: {store}")
    with TemporaryDirectory(prefix="tallyhop-speed-") as folder, Bench(args, Path(folder)) as bench:
        for name in args.rows:
            print(f"\n{name}", flush=True)
            ROWS[name](bench)
    print(f"\nLoad at the end: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
