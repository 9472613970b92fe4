"""A thing is counted once, and keeps its id."""

import io
import os
import shutil
import tempfile
from pathlib import Path

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallyhop import Collection
from tallyhop.ingest import roots


def orders(numbers, amount=lambda n: 10 * n, who=lambda n: f"Buyer {n}"):
    return "id,buyer,amount\n" + "".join(f"{n},{who(n)},{amount(n)}\n" for n in numbers)


def ids(docs, table):
    return {item.name: item.record_id for item in docs.query(f"SELECT _name FROM {table}").items}


def test_a_later_download_adds_only_its_new_rows(collect, any_store):
    docs = collect({"orders.csv": orders(range(1, 13)), "orders (1).csv": orders(range(1, 16))}, any_store)
    count, total = docs.ask("How many orders are there?"), docs.query("SELECT sum(amount) FROM orders")
    assert (count.value, count.status, total.value, total.status) == (15, "answered", 1200, "answered")
    for answer in (count, total):
        assert {citation.source for citation in answer.citations} == {"orders.csv", "orders (1).csv"}
    assert len(docs.sources()) == 2


def test_files_that_number_other_rows_alike_stay_apart(collect):
    docs = collect({"orders/jan.csv": orders(range(1, 6)), "orders/feb.csv": orders(range(1, 6), lambda n: n, str)})
    answer = docs.query("SELECT count(*) FROM orders")
    assert (answer.value, answer.status, len({item.record_id for item in answer.items})) == (10, "answered", 10)


def test_files_that_agree_in_part_make_a_result_partial_and_are_both_named(collect):
    docs = collect(
        {"orders.csv": orders(range(1, 11)), "orders (1).csv": orders(range(1, 12), lambda n: 10 * n + n % 2)}
    )
    answer = docs.query("SELECT count(*) FROM orders")
    assert (answer.status, "orders (1).csv and orders.csv" in answer.notice("same_keys")) == ("partial", True)
    assert docs.query("SELECT buyer FROM orders WHERE id = 11").status == "answered"


def test_rows_with_no_key_stay_apart(collect):
    files = {
        "sales/mon.csv": "item,price\ntea,3\nbun,2\njam,4\n",
        "sales/tue.csv": "item,price\ntea,3\nbun,2\njam,4\negg,1\n",
    }
    assert collect(files).query("SELECT count(*) FROM sales").value == 7


def test_other_columns_for_the_same_keys_describe_the_same_things(collect):
    docs = collect({
        "a.csv": "sku,colour,price\n" + "".join(f"S-{n},red,{n}\n" for n in range(5)),
        "b.csv": "sku,price,warehouse\n" + "".join(f"S-{n},{n},Hull\n" for n in range(5)),
    })  # fmt: skip
    assert (docs.ask("How many SKUs are there?").value, docs.ask("What is the total price?").value) == (5, 10)
    assert docs.query("SELECT count(*) FROM skus WHERE colour = 'red' AND warehouse = 'Hull'").value == 5


def word_file(title):
    document, file = docx.Document(), io.BytesIO()
    document.add_heading(title)
    document.add_paragraph("Rent: 500 EUR")
    document.save(file)
    return file.getvalue()


def test_one_file_under_two_names_counts_once_and_both_are_cited(collect):
    mill = word_file("Mill")
    docs = collect({"leases/mill.docx": mill, "leases/signed.docx": mill, "leases/barn.docx": word_file("Barn")})
    answer = docs.query("SELECT sum(rent) FROM leases")
    assert (answer.value, len(answer.citations), docs.query("SELECT count(*) FROM files").value) == (1000, 3, 3)


def test_short_texts_that_are_the_same_by_chance_both_count(collect):
    docs = collect({f"staff/{name}.txt": "Status: active\nGrade: 3" for name in ("ann", "bo")})
    assert docs.query("SELECT count(*) FROM staff").value == 2


def test_a_folder_that_moved_is_not_kept_twice(any_store, tmp_path):
    (tmp_path / "r1" / "sub").mkdir(parents=True)
    for name in ("a", "b", "c"):
        (tmp_path / "r1" / "sub" / f"{name}.md").write_text(f"# {name}\n\nOn {name}.")
    with Collection(any_store, vectors=False) as docs:
        docs.ingest("r1")
        os.rename("r1", "r2")
        (tmp_path / "r2" / "sub" / "c.md").unlink()
        docs.ingest("r2")
        assert [source.id for source in docs.sources()] == ["r2/sub/a.md", "r2/sub/b.md"]
        for name in ("a.md", "b.md"):
            os.rename(f"r2/sub/{name}", f"r2/{name}")
        assert (docs.ingest("r2").skipped, [source.id for source in docs.sources()]) == ([], ["r2/a.md", "r2/b.md"])


def test_a_folder_under_another_case_is_the_same_root(tmp_path, monkeypatch):
    """A link that is not resolved stands in for a disk that ignores case."""
    (tmp_path / "Docs").mkdir()
    (tmp_path / "Docs" / "a.md").write_text("On a.")
    if not (tmp_path / "docs").exists():
        (tmp_path / "docs").symlink_to("Docs")
    monkeypatch.setattr(roots, "existing", lambda path: tmp_path / path)
    with Collection("store", vectors=False) as docs:
        assert [(report.added, report.unchanged) for report in map(docs.ingest, ("Docs", "docs"))] == [(1, 0), (0, 1)]


PUMP = "## {}. Pump P-{}\n\nPower: {} kW\nSite: north\nMaker: Avon\n\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"orders.csv": orders([1, 2, 3])}, {"sales 2024.csv": orders([3, 9, 1, 2])}),
        ({"a.csv": "x,y\n1,1\n1,2\n1,2\n"}, {"b.csv": "x,y\n5,5\n1,2\n1,1\n1,2\n"}),
        (
            {"m.md": "# Pumps\n\n" + "".join(PUMP.format(n, n, n) for n in (1, 2, 3))},
            {
                "n.md": "# Pumps\n\nNew words.\n\n"
                + "".join(PUMP.format(i, n, 5) for i, n in enumerate((7, 1, 2, 3), 1))
            },
        ),
        ({"mill.md": "# The mill\n\nOld."}, {"sub/other.md": "# The mill\n\nA new line.\n\nOld."}),
    ],
)
def test_an_id_outlives_an_inserted_line_a_sort_and_a_new_name(collect, tmp_path, before, after):
    def all_ids(docs):
        return set(ids(docs, f'"{docs.catalog().kinds[0].name}"').values())

    old = all_ids(collect(before))
    shutil.rmtree(tmp_path / "docs")
    docs = collect(after)
    assert old <= all_ids(docs)
    table, first = docs.catalog().kinds[0].name, min(old).replace("'", "''")
    assert docs.query(f"SELECT count(*) FROM \"{table}\" WHERE _id = '{first}'").coverage.total == 1


NAMES = st.sampled_from(["a", "b", "sub/a", "sub/deep/c"])
CONTENTS = st.sampled_from([
    (".csv", orders([1, 2, 3])), (".csv", orders([2, 3, 4])), (".md", "# Mill\n\n" + "Old stones. " * 20),
    (".md", "# Pumps\n\n" + "".join(PUMP.format(n, n, n) for n in (1, 2, 3))),
])  # fmt: skip
STEPS = st.lists(
    st.tuples(st.just("write"), NAMES, CONTENTS)
    | st.tuples(st.sampled_from(["rename", "copy"]), NAMES, NAMES)
    | st.tuples(st.sampled_from(["move the root", "sync"]), st.none(), st.none()),
    max_size=9,
)


def seen_in(docs):
    catalog = docs.catalog()
    tables = [docs.query(f'SELECT _id, _source, * FROM "{table.name}"') for table in catalog.tables]
    return catalog, docs.sources(), [(answer.table, answer.citations) for answer in tables]


@settings(max_examples=12)
@given(steps=STEPS)
def test_any_sequence_of_edits_moves_and_renames_equals_a_fresh_ingest(any_store, steps):
    with tempfile.TemporaryDirectory() as top, Collection(any_store, vectors=False) as kept:
        root = Path(top, "r0")
        root.mkdir()
        (root / "keep.txt").write_text("The gate is green.")
        kept.ingest(root)
        for n, (action, name, other) in enumerate(steps, 1):
            if action == "write":
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / f"{name}{other[0]}").write_text(other[1])
            elif action == "move the root":
                kept.ingest(root)
                root = root.rename(Path(top, f"r{n}"))
            for file in list(root.glob(f"{name}.*")) if action in ("rename", "copy") and name != other else ():
                (root / other).parent.mkdir(parents=True, exist_ok=True)
                (shutil.move if action == "rename" else shutil.copy)(file, root / f"{other}{file.suffix}")
            if action in ("sync", "move the root"):
                kept.ingest(root)
        kept.ingest(root)
        with Collection(Path(top, "fresh"), vectors=False) as fresh:
            fresh.ingest(root)
            try:
                assert seen_in(kept) == seen_in(fresh)
            finally:
                kept.remove(*(source.id for source in kept.sources()))


HOURS = "employee_id,hours\nE1,160\nE2,120\nE3,150\n"


@pytest.mark.parametrize(
    ("files", "total", "status"),
    [
        ({"hours/jan.csv": HOURS, "hours/feb.csv": HOURS + "E4,40\n"}, 470, "partial"),
        ({"2024/hours.csv": HOURS, "2025/hours.csv": HOURS}, 430, "partial"),
        ({"north/hours.csv": HOURS, "south/hours.csv": HOURS}, 430, "partial"),
        ({"north.csv": HOURS, "south.csv": "employee_id,hours\nE1,160\nE7,10\nE8,20\n"}, 460, "partial"),
        ({"current/hours.csv": HOURS, "backup/hours.csv": HOURS}, 430, "answered"),
        ({"hours.csv": HOURS, "hours (1).csv": HOURS + "E4,40\n"}, 470, "answered"),
    ],
)
def test_equal_rows_of_two_periods_or_places_may_be_two_events(collect, files, total, status):
    answer = collect(files).ask("What is the total of hours?")
    assert (answer.value, answer.status) == (total, status)
    assert [name for name in files if name in answer.notice("same_keys")] == (
        list(files) if status == "partial" else []
    )


def test_rows_with_ids_of_their_own_are_the_same_in_any_period(collect):
    docs = collect({"orders-2024.csv": orders(range(1, 6)), "orders-2025.csv": orders(range(4, 9))})
    answer = docs.query("SELECT count(*) FROM orders")
    assert (answer.value, answer.status) == (8, "answered")


def test_a_copy_of_a_folder_is_the_same_one_whatever_the_schema_takes_for_its_records(tmp_path):
    (tmp_path / "a" / "notes").mkdir(parents=True)
    for name in ("x", "y"):
        (tmp_path / "a" / "notes" / f"{name}.md").write_text(f"# {name}\n\n## One\n\nOn {name}.\n\n## Two\n\nMore.")
    shutil.copytree("a", "b")
    with Collection("store", vectors=False) as docs:
        docs.ingest("a/notes", schema={"kinds": {"parts": {"files": ["*.md"], "records": "heading:2"}}})
        docs.ingest("b/notes")
        assert [source.id for source in docs.sources()] == ["notes/x.md", "notes/y.md"]
