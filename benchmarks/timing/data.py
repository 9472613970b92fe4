"""The inputs: a sample of real files, and a made-up table of any size."""

import csv
import json
import random
import shutil
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

# One region stays under the 20,000 members past which a count skips its check for duplicates.
_REGIONS = ("north", "south", "east", "west", "centre", "coast", "islands", "uplands")
_GOODS = ("bolts", "hoses", "filters", "belts", "tyres", "blades", "pumps", "lamps", "seals", "valves")


def copy_sample(source: Path, target: Path, count: int | None) -> int:
    files = sorted(path for path in source.iterdir() if path.is_file())
    chosen = random.Random(0).sample(files, min(count or len(files), len(files)))
    target.mkdir()
    for file in chosen:
        shutil.copy(file, target)
    return len(chosen)


def write_orders(folder: Path, count: int) -> Counter[str]:
    """Its notes are prose, so each row is a record and a passage. Its amount is three times its number.

    Returns the rows by region."""
    chance, regions = random.Random(0), Counter[str]()
    folder.mkdir()
    with (folder / "orders.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(("order", "region", "amount", "date", "note"))
        for n in range(1, count + 1):
            region, day = chance.choice(_REGIONS), f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            note = "The buyer asked for {} and {} to be sent with the {}.".format(*chance.sample(_GOODS, 3))
            rows.writerow((f"O-{n}", region, 3 * n, day, note))
            regions[region] += 1
    return regions


def questions_in(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line)["question"] for line in lines if line.strip()]


def write_wide(folder: Path, count: int) -> None:
    """Twelve columns: a key, categories, amounts, dates, and texts that hardly repeat."""
    chance = random.Random(0)
    folder.mkdir()
    with (folder / "orders.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        header = "order customer region status product quantity price discount ordered updated contact note"
        rows.writerow(header.split())
        states = ("open", "shipped", "lost")
        for n in range(count):
            draw, day = chance.randrange, date(2020, 1, 1) + timedelta(chance.randrange(1800))
            rows.writerow((
                f"O-{n}", f"Customer {draw(50_000)}", chance.choice(_REGIONS), chance.choice(states),
                f"P{draw(800)}", draw(1, 41), f"{draw(100_000) / 100:.2f}", draw(30) / 100, day,
                f"{day} {draw(24):02}:{draw(60):02}:{draw(60):02}", f"user{draw(count)}@example.org",
                chance.choice(("", "", "left at the door", "call first, then ring")),
            ))  # fmt: skip


def write_small_files(folder: Path, count: int) -> None:
    folder.mkdir()
    for n in range(count):
        (folder / f"order-{n}.md").write_text(f"# Order {n}\n\nRegion: {_REGIONS[n % 8]}\nAmount: {n}\n", "utf-8")
