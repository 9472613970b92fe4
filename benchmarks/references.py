"""How many of the joins in Spider's gold SQL the catalog finds as references. See docs/benchmarks.md.

python benchmarks/references.py
python benchmarks/references.py --misses    also lists the joins that were missed, and the other references
"""

import csv
from pathlib import Path

import sqlglot
from harness import make_parser, read_cases, store_of
from sqlglot import exp

from tallyhop import Collection

Column = tuple[str, str]


def joined_pairs(sql: str) -> set[frozenset[Column]]:
    tree = sqlglot.parse_one(sql, read="sqlite")
    pairs = set()
    for test in (test for join in tree.find_all(exp.Join) for test in join.find_all(exp.EQ)):
        tables = {
            table.alias_or_name.lower(): table.name.lower()
            for table in test.parent_select.find_all(exp.Table, bfs=False)
            if table.parent_select is test.parent_select
        }
        sides = [
            side for side in (test.left, test.right) if isinstance(side, exp.Column) and side.table.lower() in tables
        ]
        if len(pair := frozenset((tables[side.table.lower()], side.name.lower()) for side in sides)) == 2:
            pairs.add(pair)
    return pairs


def unique_columns(docs: Path) -> set[Column]:
    found = set()
    for path in docs.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        found |= {
            (path.stem.lower(), name.lower())
            for n, name in enumerate(header)
            if len({row[n] for row in rows}) == len(rows) > 0
        }
    return found


def references(collection: Collection) -> set[tuple[Column, Column]]:
    kinds = {kind.name: kind for kind in collection.catalog().kinds}
    return {
        ((kind.name.lower(), field.name.lower()), (field.refers_to.lower(), (field.refers_by or "").lower()))
        for kind in kinds.values()
        for field in kind.fields
        if field.refers_to
    }


def main() -> None:
    parser = make_parser(__doc__, strategies=["agentic"])
    parser.add_argument("--set", default="spider", choices=["spider", "fit/spider"], help="tune on fit/spider")
    args = parser.parse_args()
    wanted = found = others = 0
    for folder in sorted((args.shared / "data" / "people" / args.set).glob("*/")):
        unique = unique_columns(folder / "docs")
        pairs = {p for case in read_cases(folder / "questions.jsonl") for p in joined_pairs(case["sql"]) if p & unique}
        with Collection(store_of(args, folder.name), vectors=False) as collection:
            collection.ingest(folder / "docs")
            ours = references(collection)
        linked = {frozenset(pair) for pair in ours}
        wanted, found, others = wanted + len(pairs), found + len(pairs & linked), others + len(linked - pairs)
        if args.misses:
            for pair in sorted(map(sorted, pairs - linked)):
                print(f"  {folder.name} missed: {' = '.join('.'.join(side) for side in pair)}")
            for pair in sorted(pair for pair in ours if frozenset(pair) not in pairs):
                print(f"  {folder.name} other: {' -> '.join('.'.join(side) for side in pair)}")
    print(f"{found} of {wanted} joins along a key found: {found / wanted:.3f}; {others} other references")


if __name__ == "__main__":
    main()
