import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding

from tallyhop import Collection, InputError
from tallyhop.core.filters import EVERYTHING
from tallyhop.core.text import query_terms
from tallyhop.store.protocol import Query

CONTENTS = [
    "# One\n\nDue: 03/04/2024\n\nalpha",
    "# One\n\nDue: 25/04/2024\n\nalpha beta",
    "".join(f"## Pump P-{n}\n\nLift: {n} m\n\nbeta\n\n" for n in range(4)),
    "id,due\nA-1,2024-01-02\nA-2,alpha\n",
    None,
]


def everything_in(collection):
    async def read():
        async with collection.resources.view() as (view, catalog):
            hits = await view.search(Query("keyword", "", query_terms("alpha beta")), EVERYTHING, 100)
            return (
                [record async for record in view.records(EVERYTHING)],
                [passage async for passage in view.passages(EVERYTHING)],
                {hit.passage: round(hit.score, 6) for hit in hits},
                catalog.model_dump(exclude={"revision"}),
            )

    return collection.resources.loop.run(read())


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a.md", "b.md", "sub/a.md", "c.txt"]), st.sampled_from(CONTENTS), st.booleans()),
        max_size=10,
    )
)
def test_any_sequence_of_edits_equals_a_fresh_ingest(edits):
    with (
        tempfile.TemporaryDirectory() as top,
        Collection(Path(top, "kept")) as kept,
        Collection(Path(top, "fresh")) as fresh,
    ):
        docs = Path(top, "docs")
        (docs / "sub").mkdir(parents=True)
        for name, content, then_sync in edits:
            (docs / name).unlink(missing_ok=True) if content is None else (docs / name).write_text(content)
            if then_sync:
                kept.ingest(docs, vectors_now=False)
        for collection in (kept, fresh):
            collection.ingest(docs, vectors_now=False)
        assert everything_in(kept) == everything_in(fresh)


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


def test_a_sync_touches_only_what_changed_and_names_what_it_cannot_read(collect, write, any_store):
    docs = collect({"a.md": "a", "b.md": "b", "c.md": "c", ".hidden/x.md": "x"}, any_store)
    folder = write({"a.md": "a", "b.md": "changed", "d.md": "d", "bad.txt": bytes(range(256))})
    (folder / "c.md").unlink()
    (folder / "loop").symlink_to(folder)
    report = docs.ingest(folder, vectors_now=False)
    assert (counts(report), [s.source for s in report.skipped]) == ((1, 1, 1, 1), ["bad.txt"])
    assert "bad.txt could not be read" in " ".join(docs.ask("How many documents are there?").warnings)


def test_when_a_new_version_fails_the_old_one_stays_and_is_called_stale(collect, write):
    docs = collect({"a.jsonl": '{"id": "kept"}'})
    report = docs.ingest(write({"a.jsonl": "{broken"}), vectors_now=False)
    assert "stale" in report.skipped[0].reason
    assert docs.search("kept", "keyword")[0].text == "id: kept"
    assert docs.ingest(write({"a.jsonl": '{"id": "kept"}'}), vectors_now=False).skipped == docs.catalog().skipped == []


def test_a_missing_or_emptied_folder_does_not_empty_the_store(collect, tmp_path):
    docs = collect({"a.md": "a", "b.md": "b"})
    shutil.rmtree("docs")
    with pytest.raises(InputError, match="no file or folder"):
        docs.ingest("docs")
    (tmp_path / "docs").mkdir()
    with pytest.raises(InputError, match="nothing was removed"):
        docs.ingest("docs")
    assert docs.catalog().files == 2
    assert docs.remove("a.md").removed == docs.catalog().files == 1


def test_one_folder_is_one_root_by_any_path_and_another_of_the_same_name_is_not(collect, tmp_path):
    docs = collect({"a.md": "a", "sub/b.md": "b"})
    shutil.copytree("docs", "elsewhere/docs")
    for path in ("./docs", "docs/sub", "docs/a.md", "elsewhere/docs"):
        assert counts(docs.ingest(path, vectors_now=False))[:3] == (0, 0, 0)
    (tmp_path / "2025" / "docs").mkdir(parents=True)
    (tmp_path / "2025" / "docs" / "a.md").write_text("another a")
    assert counts(docs.ingest("2025/docs", vectors_now=False)) == (1, 0, 0, 0)
    assert docs.catalog().files == 3


def test_a_store_keeps_its_layout_until_it_is_given_another(collect):
    collect({"a.csv": "id\nA-1\nA-2\n"}, records="file")
    with Collection("store") as later, Collection("store", records="auto") as changed:
        assert (later.ingest("docs", vectors_now=False).unchanged, later.catalog().records) == (1, 1)
        assert (changed.ingest("docs", vectors_now=False).updated, changed.catalog().records) == (1, 2)


def test_a_store_refuses_another_embedder_and_says_how_to_change(write, any_store):
    folder = write({"a.md": "alpha"})
    with Collection(any_store, embedder=DeterministicFakeEmbedding(size=4)) as first:
        first.ingest(folder)
    with Collection(any_store, embedder=DeterministicFakeEmbedding(size=6)) as second:
        for use in (lambda: second.ingest(folder), lambda: second.search("alpha"), lambda: second.ask("What?")):
            with pytest.raises(InputError, match="--reindex"):
                use()
        second.ingest(folder, reindex=True)
        assert second.search("alpha", "vector")[0].text == "alpha"


def test_a_sync_never_removes_what_it_did_not_look_at(collect, write, tmp_path):
    docs = collect({"LICENSE": "same", "a.md": "a", "b.md": "b", "nas/c.md": "c", "nas/d.md": "d", ".notes/e.md": "e"})
    docs.ingest("docs/.notes", vectors_now=False)
    for file in (tmp_path / "docs" / "nas").iterdir():
        file.unlink()
    (tmp_path / "other" / "docs").mkdir(parents=True)
    (tmp_path / "other" / "docs" / "LICENSE").write_text("same")
    report = docs.ingest("docs", "other/docs", vectors_now=False)
    assert (report.removed, [skipped.source for skipped in report.skipped], docs.catalog().files) == (0, ["nas"], 7)


def test_a_count_is_partial_while_a_file_that_may_hold_records_is_unread(collect, write):
    docs = collect({"orders.csv": "order\nO-1\nO-2\n", "logo.ico": b"x"})
    assert docs.ask("How many orders are there?").status == "answered"
    docs.ingest(write({"more.pdf": b"%PDF broken"}), vectors_now=False)
    assert docs.ask("How many orders are there?").status == "partial"
