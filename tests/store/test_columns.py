"""A table that is kept in columns is the same table. Here a dozen rows count as large."""

import json
import random
from pathlib import Path

import pytest

from tallyhop import Collection, StoreError
from tallyhop.core import filters as f
from tallyhop.core.data import Span
from tallyhop.ingest import parsing
from tests.support import names

AMOUNTS = ["12.50", "7", "0.125", "1,200.00", "(3.10)", "n/a", "", "Free", "$5", "-4", "1200"]
DAYS = ["2024-01-15", "2024-02-29 13:45:00", "25/03/2023", "", "soon", "2023-12-31", "3 May 2022"]
TOWNS = ["Hull", "hull", "Malmö", "O'Neil Bay", "St. Ives", "Cork", "", "  York "]


def table(header, seed, size=60):
    draw = random.Random(seed).choice
    values = {
        "order": lambda n: f"O-{seed}{n:03}",
        "name": lambda n: draw(["Ann Roe", "Bo Lee (BL)", f"Cy {n}", f"Di {n}", f"Åsa {n}"]),
        "town": lambda n: draw(TOWNS), "amount": lambda n: draw(AMOUNTS), "day": lambda n: draw(DAYS),
        "tags": lambda n: draw(["red; blue", "red", "", "green; red"]),
        "shop_id": lambda n: draw(["S-1", "S-2", "S-3"]),
        "note": lambda n: draw(["", "", "two\nlines", 'a "quoted" word', "ring twice, then wait"]),
    }  # fmt: skip
    rows = ([values[column](n) for column in header] for n in range(size))
    return "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in (header, *rows))


KEYED = ["order", "town", "amount", "day", "tags", "shop_id", "note"]
FILES = {
    "orders-jan.csv": "Orders of January,,,,,,\n" + table(KEYED, 1),
    "orders-feb.csv": table(KEYED, 2, size=5),
    "orders-mar.csv": table(KEYED, 3),
    "people.csv": table(["name", "day", "amount"], 4),
    "visits.jsonl": "".join(json.dumps({"door": n % 3, "steps": n % 7}) + "\n" for n in range(40)),
    "shops.csv": "shop_id,city\nS-1,Leeds\nS-2,Bath\nS-3,Ely\n",
}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    top = tmp_path_factory.mktemp("a[1]=b")
    (top / "docs").mkdir()
    for name, text in FILES.items():
        (top / "docs" / name).write_text(text)
    with Collection(top / "records", vectors=False) as records, Collection(top / "columns", vectors=False) as columns:
        records.ingest(top / "docs")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(parsing, "LARGE", 12)
            columns.ingest(top / "docs")
        assert len(list((top / "columns" / "tables").iterdir())) == 4
        yield records, columns


@pytest.fixture(params=[0, 5000], ids=["many values", "few values"])
def both(request, stores, monkeypatch):
    for module in ("store.columns.conditions", "query.columnar"):
        monkeypatch.setattr(f"tallyhop.{module}.FEW_VALUES", request.param)
    return stores


def seen(collection, work):
    async def read():
        async with collection.resources.view() as (view, _):
            return await work(view)

    return collection.resources.loop.run(read())


def test_the_records_their_text_and_the_catalog_are_the_same(stores):
    async def everything(view):
        records = [record async for record in view.records(f.EVERYTHING)]
        sources = await view.sources()
        texts = await view.cut([Span(each.id, 0, each.length) for each in sources])
        return records, texts, await view.cut([record.span(field) for record in records for field in record.fields])

    records, columns = (seen(each, everything) for each in stores)
    assert columns == records
    summaries = [
        [
            (k.name, k.count, k.key, {(x.name, x.type, x.count, x.refers_to) for x in k.fields})
            for k in each.catalog().kinds
        ]
        for each in stores
    ]
    assert summaries[1] == summaries[0]


@pytest.mark.parametrize(
    "where",
    [
        f.Equals("town", ("hull", "malmö")), f.Not(f.Exists("amount")), f.Contains("town", "ive"),
        f.member("tags", ["blue"]),
        f.Compare("amount#", ">=", 7), f.Compare("amount#", "=", 0.125), f.Compare("day#date", "<", 738900),
        f.Exists("amount#USD"), f.Equals(f.NAME, ("bo lee", "asa 3", "o 1004", "visits row 7", "bl")),
        f.keyed(["order=O-3007"]), f.Equals(f.ID, ("docs/people.csv#9", "docs/orders-jan.csv#O-1002")),
        f.all_of(f.Equals(f.SOURCE, ("orders-mar.csv",)), f.Not(f.Equals("town", ("cork",)))),
    ],
    ids=str,
)  # fmt: skip
def test_a_filter_passes_the_same_rows(both, where):
    async def passing(view):
        ids = [record.id async for record in view.records(where)]
        return (
            ids,
            await view.count(where),
            await view.group("town", where),
            [p.record_id async for p in view.passages(where)],
        )

    records, columns = (seen(each, passing) for each in both)
    assert (columns, bool(records[0])) == (records, True)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM orders WHERE amount > 5",
        "SELECT town, count(*), sum(amount) FROM orders GROUP BY town",
        "SELECT _id, _name, _source, _row, * FROM orders",
        "SELECT _id, _name, amount FROM people WHERE year(day) = 2024 ORDER BY amount DESC",
        "SELECT _id, _name FROM visits WHERE steps IS NOT NULL",
        "SELECT count(*) FROM orders WHERE list_contains(tags, 'blue') AND town IN ('Leith', 'Cork')",
        "SELECT city, avg(amount) FROM orders JOIN shops USING (shop_id) GROUP BY city",
        """SELECT count(*) FROM orders WHERE "shop_id > city" = 'Bath'""",
        "SELECT count(*) FROM orders o WHERE mentions(o, 'ring twice') OR mentions(note, 'lines')",
        "SELECT day, amount FROM orders WHERE _id = 'order=O-1011'",
        "SELECT path FROM files",
    ],
)
def test_a_query_gives_the_same_answer(both, sql):
    records, columns = (each.query(sql) for each in both)
    assert columns.model_dump(exclude={"usage", "steps"}) == records.model_dump(exclude={"usage", "steps"})


def test_a_keyword_finds_a_row_and_its_citation_opens_inside_a_scope(stores):
    [hit] = stores[1].search("O-3007", "keyword")
    assert (hit.record, stores[1].excerpt(hit.source, hit.start, hit.end).quote) == ("O-3007", hit.text)
    counts = []
    for each in stores:
        with Collection(each.resources.folder, where="town=Cork", vectors=False) as scoped:
            counts.append(names(scoped.query("SELECT count(*) FROM orders WHERE amount > 0")))
            assert {hit.text.split("\n")[1] for hit in scoped.search("red", "keyword", 50)} == {"town: Cork"}
    assert counts[0] == counts[1] != []


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(parsing, "LARGE", 12)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text + "Total,,780\nExported from the till on Monday,,\n",
        lambda text: text.replace("O-35,", "order,town,amount\nO-35,"),
        lambda text: text.replace("O-35,", "Hull Total,,595\nO-35,"),
        lambda text: text.replace("O-35,Hull", 'O-35,"Hull').replace("O-38,Hull", 'O-38,5" Hull'),
        lambda text: text.replace(",", ";").replace("\n", "\r\n"),
    ],
)
def test_a_large_file_as_it_is_saved_gives_the_clean_ones_sum(collect, small, save):
    docs = collect({"orders.csv": save("order,town,amount\n" + "".join(f"O-{n},Hull,{n}\n" for n in range(40)))})
    assert docs.query("SELECT count(*), sum(amount) FROM orders").table.rows == [[40, 780]]
    assert [path.suffix for path in Path("store/tables").iterdir()] == [".parquet"]


def test_a_later_export_of_a_large_table_is_counted_once(collect, small):
    def export(size):
        return "order,amount\n" + "".join(f"O-{n},{n}\n" for n in range(size))

    assert (
        collect({"orders.csv": export(40), "orders (1).csv": export(43)}).query("SELECT count(*) FROM orders").value
        == 43
    )


def test_very_many_members_come_a_page_at_a_time(stores, monkeypatch):
    for module in ("query.engine", "answering.deriving"):
        monkeypatch.setattr(f"tallyhop.{module}.MOST_LISTED", 20)
    for sql in ("SELECT count(*) FROM orders", "SELECT _name FROM orders"):
        whole, page = stores[0].query(sql), stores[1].query(sql, offset=100, limit=10)
        assert (names(page), page.value, page.coverage) == (names(whole)[100:110], whole.value, whole.coverage)
        assert all(item.citations for item in page.items)
        assert ("125 orders" in page.text, bool(page.notice("more_pages"))) == (True, True)


def test_a_copy_is_whole_and_a_lost_file_is_named(collect, small):
    docs = collect({"orders.csv": table(KEYED, 1)}, vectors=False)
    with Collection("copy", vectors=False) as copy:
        docs.copy_to(copy)
        assert copy.query("SELECT * FROM orders").citations == docs.query("SELECT * FROM orders").citations
    next(Path("store/tables").iterdir()).unlink()
    with pytest.raises(StoreError, match=r"has lost .* Remove docs/orders\.csv"):
        docs.query("SELECT sum(amount) FROM orders")
