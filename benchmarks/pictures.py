"""Find pictures by what they show, with a vision model and with OCR alone. See docs/benchmarks.md.

python benchmarks/pictures.py FOLDER --vision-model openai:smolvlm --base-url http://127.0.0.1:8080/v1

FOLDER holds sample pictures of OpenCV and scikit-image, under their own names. The queries are model-written.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyhop import Collection

QUERIES = {
    "a cartoon fish": "HappyFish", "a town seen from the air": "aero1", "a plant in a pot": "aloeL",
    "a woman in a space suit": "astronaut", "electronic components": "board", "a packet of almond cookies": "box",
    "an insect on a leaf": "butterfly", "a photographer with a tripod": "camera", "playing cards": "cards",
    "a cat's face": "chelsea", "a dog with its tongue out": "chicky_512", "an espresso on a saucer": "coffee",
    "old money": "coins", "graffiti on a wall": "graf1", "distant galaxies": "hubble_deep_field",
    "a footballer kicking": "messi5", "a red motorbike in a garage": "motorcycle_left",
    "a page about segmentation": "page", "a launch pad at dusk": "rocket", "a number puzzle": "sudoku",
}  # fmt: skip


def measure(folder: Path, label: str, **settings: str) -> None:
    """The files get numbers, so that their names give nothing away."""
    files = {f"{n}{file.suffix}": file for n, file in enumerate(sorted(folder.iterdir()))}
    with TemporaryDirectory() as store, Collection(store, concurrency=1, **settings) as collection:
        began = time.perf_counter()
        report = collection.upload({name: file.read_bytes() for name, file in files.items()})
        seconds = (time.perf_counter() - began) / len(files)
        missed = [
            query
            for query, stem in QUERIES.items()
            if stem not in [files[Path(hit.source).name].stem for hit in collection.search(query, k=5)]
        ]
    recall = 1 - len(missed) / len(QUERIES)
    print(f"{label}: recall@5 {recall:.2f}, {report.added} of {len(files)} stored, {seconds:.1f} s each")
    print(f"  missed: {missed}; {report.warnings}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--vision-model", required=True)
    parser.add_argument("--base-url", required=True)
    args = parser.parse_args()
    measure(args.folder, "OCR alone")
    measure(args.folder, "OCR and descriptions", vision_model=args.vision_model, base_url=args.base_url)


if __name__ == "__main__":
    main()
