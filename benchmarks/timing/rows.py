"""One function for each target."""

from collections.abc import Callable

from timing import data
from timing.bench import Bench
from timing.cost import Cost, compare, judge, middle, show

_IMPORT = ("-c", "import langgraph.graph")
_PEP_COUNT = "How many PEPs have the status Final?"
_GROUPED = "SELECT region, status, count(*) FROM orders GROUP BY ALL"
_ORDER_COUNT = "How many orders are in the north region?"


def first_count(bench: Bench) -> None:
    bench.warm_up()
    ours, answer = bench.tallyhop("ask", _PEP_COUNT, "--docs", bench.peps, "--store", bench.new_store())
    if answer["status"] != "answered":
        raise SystemExit(f"The count was not answered, so its time says nothing: {answer['text']}")
    show(f"Tallyhop, from no store to a count ({answer['value']} of {answer['coverage']['total']})", ours)
    show("LlamaIndex, until its indexes are ready", bench.peer_index[0])
    compare("times sooner", bench.peer_index[0], ours, "at least", 10)


def ingest(bench: Bench) -> None:
    ours, (peer, nodes) = bench.embedded_peps, bench.peer_index
    texts = bench.folder / "passages.json"
    _, passages = bench.job("ours.write_passages", store=ours.store, out=texts)
    bare = bench.inner("ours.embed", texts=texts)
    show(f"Tallyhop, {passages:,} passages", ours.cost)
    show(f"LlamaIndex, {nodes:,} passages", peer)
    show("the bare embedder, already loaded, on Tallyhop's passages", bare)
    compare("times the peer's rate, in files", peer, ours.cost, "at least", 1.3)
    compare("share of the bare embedder's rate", bare, ours.cost, "at least", 0.85)


def sync(bench: Bench) -> None:
    first = bench.embedded_peps
    words = ("ingest", bench.peps, "--store", first.store)
    again = middle([bench.tallyhop(*words)[0] for _ in range(bench.args.repeats)])
    _, heavy = bench.job("ours.heavy_imports", words=words)
    show("the first ingest, with vectors", first.cost)
    show("the same command again", again)
    compare("share of the first", again, first.cost, "at most", 0.01)
    judge("model runtimes and llama-index packages loaded", len(heavy), "at most", 0, "".join(f" {h}" for h in heavy))


def search(bench: Bench) -> None:
    count, repeats = bench.args.records, bench.args.repeats
    store = bench.orders(count)[0].store
    bench.job("ours.fill_random", store=store, docs=bench.folder / f"orders-{count}")
    ours = bench.inner("ours.search", store=store, repeats=10 * repeats)
    peer = bench.inner("peer.search", count=count, repeats=repeats)
    show(f"Tallyhop, the best 10 of {count:,} random vectors", ours)
    show("LlamaIndex, the same", peer)
    compare("times the peer's speed", peer, ours, "at least", 20)


def recall(bench: Bench) -> None:
    queries = data.questions_in(bench.args.shared / "data/collections/peps/questions.jsonl")
    _, (share, passages) = bench.job("ours.recall", store=bench.embedded_peps.store, queries=queries)
    judge(f"recall@10, {len(queries)} queries on {passages:,} real vectors", share, "at least", 0.98)


def multihop(bench: Bench) -> None:
    folder = bench.args.shared / "data/multihop/hotpotqa/train"
    questions = data.questions_in(folder / "questions.jsonl")[: bench.args.questions]
    whole, (seconds, cpu, inside, inside_cpu) = bench.job(
        "ours.batch", store=bench.ingest(folder / "docs").store, questions=questions
    )
    show(f"{len(questions)} HotpotQA questions, with the models loaded", Cost(seconds, cpu, whole.megabytes))
    judge(
        "share outside model inference", 1 - inside / seconds, "at most", 0.25, f" (by CPU {1 - inside_cpu / cpu:.3f})"
    )


def count(bench: Bench) -> None:
    words = ("ask", _PEP_COUNT, "--store", bench.ingest(bench.peps, "--no-vectors").store)
    _beside_import(bench, "tallyhop ask, a field count", lambda: bench.tallyhop(*words)[0], 1.5)


def help_text(bench: Bench) -> None:
    _beside_import(bench, "tallyhop --help", lambda: bench.python("-m", "tallyhop", "--help")[0], 0.25)


def _beside_import(bench: Bench, label: str, command: Callable[[], Cost], target: float) -> None:
    """The two take turns, so that a change in the machine's load falls on both. The first turn only warms up."""
    turns = [(command(), bench.python(*_IMPORT)[0]) for _ in range(bench.args.repeats + 1)][1:]
    ours, theirs = (middle(costs) for costs in zip(*turns, strict=True))
    show(label, ours)
    show(_IMPORT[1], theirs)
    compare("times the import", ours, theirs, "at most", target)


def scale(bench: Bench) -> None:
    small, large = (_at_size(bench, size) for size in (bench.args.records // 10, bench.args.records))
    compare("growth of the ingest's time", large["ingest"], small["ingest"], "at most", 12)
    judge("growth of its peak memory", large["ingest"].megabytes / small["ingest"].megabytes, "at most", 2)
    compare("growth of a lookup", large["lookup"], small["lookup"], "at most", 3)
    compare("growth of a field count", large["count"], small["count"], "at most", 10)


def _at_size(bench: Bench, size: int) -> dict[str, Cost]:
    """Questions are timed inside a running process, where start-up cannot hide their growth."""
    ingested, regions = bench.orders(size)
    repeats = bench.args.repeats
    numbers = [size - n * size // (repeats + 1) for n in range(repeats + 1)]
    asked = {
        "lookup": [(f"What is the amount of order O-{n}?", 3 * n) for n in numbers],
        "count": [(_ORDER_COUNT, regions["north"])] * (repeats + 1),
    }
    costs = {"ingest": ingested.cost}
    costs |= {name: bench.inner("ours.ask", store=ingested.store, cases=cases) for name, cases in asked.items()}
    for name, cost in costs.items():
        show(f"{name}, {size:,} records", cost)
    return costs


def table(bench: Bench) -> None:
    """The embedded store, whatever server is named."""
    bench.warm_up()
    first = {}
    for rows in (bench.args.records, 10 * bench.args.records):
        docs, store = bench.folder / f"wide-{rows}", bench.folder / f"wide-{rows}-store"
        data.write_wide(docs, rows)
        words = ("query", _GROUPED, "--docs", docs, "--store", store)
        first[rows], answer = bench.tallyhop(*words)
        if sum(row[-1] for row in answer["table"]["rows"]) != rows:
            raise SystemExit(f"The groups should add up to {rows}, but: {answer['text']}")
        show(f"the first query, {rows:,} rows", first[rows])
    load = f"CREATE TABLE orders AS FROM read_csv('{docs / 'orders.csv'}'); {_GROUPED}"
    alone = ("-c", "import duckdb, sys; print(duckdb.execute(sys.argv[1]).fetchall())", load)
    turns = [(bench.tallyhop(*words)[0], bench.python(*alone)[0]) for _ in range(bench.args.repeats)]
    again, bare = (middle(costs) for costs in zip(*turns, strict=True))
    show("the same command again", again)
    show("a bare DuckDB process", bare)
    compare("the first query, times the bare process", first[rows], bare, "at most", 15)
    compare("the same again, times the bare process", again, bare, "at most", 2)
    size = sum(path.stat().st_size for path in store.rglob("*")) / (docs / "orders.csv").stat().st_size
    judge("the store's size, times the file's", size, "at most", 3)
    judge("peak memory, in MB", first[rows].megabytes, "at most", 1500)
    compare("growth of the first query", first[rows], first[rows // 10], "at most", 12)


def files(bench: Bench) -> None:
    bench.warm_up()
    count, folder = bench.args.records // 2, bench.folder / "small"
    data.write_small_files(folder, count)
    ingested = bench.ingest(folder, "--no-vectors")
    show(f"ingest, {count:,} small files", ingested.cost)
    cost, answer = bench.tallyhop(
        "query", "SELECT count(*) FROM orders WHERE region = 'north'", "--store", ingested.store, "--limit", 10_000_000
    )
    if answer["value"] != (count + 7) // 8:
        raise SystemExit(f"The count is wrong: {answer['text']}")
    show("a count of an eighth of them, each with its quote", cost)


def vectors(bench: Bench) -> None:
    if not bench.args.weaviate:
        print("  This row needs --weaviate.")
        return
    count = bench.args.records
    store, other = bench.orders(count)[0].store, bench.new_store()
    _, (ours, client) = bench.job("ours.write_vectors", store=store, other=other)
    show(f"Tallyhop, {count:,} random vectors", Cost(*ours))
    show("the client's own batch import of the same objects", Cost(*client))
    compare("times the client's", Cost(*ours), Cost(*client), "at most", 1.5)


ROWS: dict[str, Callable[[Bench], None]] = {
    "first-count": first_count, "ingest": ingest, "sync": sync, "recall": recall, "multihop": multihop,
    "count": count, "help": help_text, "table": table, "scale": scale, "files": files, "vectors": vectors,
    "search": search,
}  # fmt: skip
WITH_PEER = {"first-count", "ingest"}
WITH_SHARED = set(ROWS) - {"help", "table", "scale", "files", "vectors", "search"}
