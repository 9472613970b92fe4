"""A store loses nothing, keeps nothing that was removed, and says when it is not whole."""

import shutil
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from tallyhop import Collection, InputError, StoreError
from tallyhop.ingest import parsing
from tallyhop.ingest.roots import Root

ORDERS = {f"orders/o{n}.md": f"# Order {n}\n\nTown: Hull\nAmount: {n}\n" for n in range(10)}
COUNT = "SELECT count(*) FROM orders"


def test_a_count_is_partial_until_a_sync_has_ended(write, any_store, monkeypatch):
    monkeypatch.setattr("tallyhop.store.weaviate.writer._SHOWN_SECONDS", 0)

    def stop(task, done, total):
        if done == 4:
            raise TimeoutError

    with Collection(any_store, progress=stop, vectors=False) as stopped, pytest.raises(TimeoutError):
        stopped.ingest(write(ORDERS))
    with Collection(any_store, vectors=False) as docs:
        answer = docs.query(COUNT)
        assert (answer.value, answer.status) == (4, "partial")
        assert "6 files are still to come" in answer.notice("unfinished_sync")
        docs.ingest("docs")
        answer = docs.query(COUNT)
        assert (answer.value, answer.status, answer.warnings) == (10, "answered", [])


@pytest.mark.parametrize("name", ["more.pdf", "more.doc", "orders/o3.md"])
def test_a_count_is_partial_in_any_scope_while_a_file_is_unread_or_stale(collect, write, name):
    docs = collect(ORDERS)
    docs.ingest(write({name: bytes(range(256))}), vectors_now=False)
    with Collection("store", where="town=Hull") as scoped:
        assert [each.query(COUNT).status for each in (docs, scoped)] == ["partial", "partial"]


def test_a_count_is_partial_after_a_failed_upload_until_that_is_removed(collect):
    docs = collect(ORDERS)
    docs.upload({"more.xlsx": b"PK broken", "logo.ico": b"x"}, vectors_now=False)
    assert docs.query(COUNT).status == "partial"
    docs.remove("more.xlsx")
    assert docs.query(COUNT).status == "answered"


def remains(word):
    return [str(path) for path in Path("store").rglob("*") if path.is_file() and word in path.read_bytes().lower()]


@pytest.mark.parametrize("large", [12, 20_000])
@pytest.mark.parametrize("change", ["edit", "remove", "delete"])
def test_text_that_has_left_the_sources_is_in_none_of_the_stores_files(collect, write, monkeypatch, change, large):
    monkeypatch.setattr(parsing, "LARGE", large)
    rows = "name,town\n" + "".join(f"Person {n},Hull\n" for n in range(300))
    docs = collect({"people.csv": rows + "Zebulon,Quixotia\n", "ships.csv": "ship,port\nAvon,Hull\nBrent,Cork\n"})
    assert docs.ask("What is the town of Zebulon?", thread="about him").value == "Quixotia"
    docs.ask("Which ships are in Hull?", thread="ships")
    docs.resources.loop.run(docs.resources.store().remember({"reading:1": '{"value": "Quixotia"}'}, "docs/people.csv"))
    assert remains(b"quixotia")
    if change == "remove":
        docs.remove("people.csv")
    else:
        write({"people.csv": rows}) if change == "edit" else Path("docs/people.csv").unlink()
        docs.ingest("docs", vectors_now=False)
    assert remains(b"quixotia") + remains(b"zebulon") == []
    assert docs.ask("How many ships are there?", thread="about him").notice("thread_changed")
    assert docs.ask("How many of those are there?", thread="ships").value == 1


@pytest.mark.parametrize("litter", [".DS_Store", "lost+found/x", "Thumbs.db", "empty/.keep"])
def test_a_folder_with_only_litter_does_not_empty_the_store(collect, write, litter):
    docs = collect(ORDERS)
    shutil.rmtree("docs")
    with pytest.raises(InputError, match="nothing was removed"):
        docs.ingest(write({litter: "x"}))
    assert docs.query(COUNT).value == 10


def test_a_question_never_drops_even_the_only_file(write, run):
    arguments = ("query", COUNT, "--docs", write({"orders.csv": "order\nO-1\n"}), "--store", "store")
    assert run(*arguments)[0] == 0
    Path("docs/orders.csv").unlink()
    code, _, said = run(*arguments)
    assert (code, "nothing was removed" in " ".join(said.split())) == (2, True)


@pytest.mark.parametrize("top", [PurePosixPath("/data/docs"), PureWindowsPath(r"C:\data\docs")])
def test_a_folder_covers_its_files_with_either_flavour_of_path(top):
    root = Root("docs", top)
    source = root.source(top / "locked" / "deep" / "a.md")
    folders = (top, top / "locked", top / "locked" / "deep", top / "lock", top / "open")
    assert (source.path, [root.covers(source, each) for each in folders]) == (
        "locked/deep/a.md",
        [True] * 3 + [False] * 2,
    )
    assert not root.covers(root.source(top / ".notes" / "b.md"), top)


@pytest.mark.parametrize("emptied", ["", "\n\n", "order,amount\n"])
def test_a_file_that_was_emptied_loses_its_rows(collect, write, emptied):
    docs = collect({"orders-1.csv": "order,amount\nO-1,1\nO-2,2\n", "orders-2.csv": "order,amount\nO-3,3\n"})
    docs.ingest(write({"orders-1.csv": emptied}), vectors_now=False)
    answer = docs.query(COUNT)
    assert (answer.value, answer.status) == (1, "answered")


def test_a_store_that_was_cut_to_nothing_says_so(collect):
    collect(ORDERS).close()
    Path("store/tallyhop.db").write_bytes(b"")
    with Collection("store") as docs, pytest.raises(StoreError, match="its file is empty"):
        docs.ask("What is the amount of Order 3?")


def test_an_ingest_that_could_read_nothing_exits_2(write, run):
    assert run("ingest", write({"a.pdf": b"%PDF broken"}), "--no-vectors")[0] == 2
    assert run("ingest", write({"b.md": "text"}), "--no-vectors")[0] == 0


@pytest.mark.parametrize("out", ["report.md", "report.html", "report.docx", "report.xlsx"])
def test_a_report_among_the_documents_is_not_one_of_them(write, run, out):
    Path("spec.yaml").write_text("title: Orders\nquestions:\n- How many orders are there?\n")
    assert run("report", "spec.yaml", "--docs", write(ORDERS), "--store", "store", "--out", f"docs/{out}")[0] == 0
    assert run("query", COUNT, "--docs", "docs", "--store", "store", "--out", "docs/table.csv")[0] == 2
    with Collection("store") as docs:
        assert len(docs.sources()) == 10


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
def test_a_million_spaces_are_read(collect, name):
    docs = collect({name: "word,text\nfirst," + "x " * 300 + " " * 1_000_000 + "last\n"})
    assert "last" in docs.search("last", "keyword")[0].text


@pytest.mark.parametrize(
    "mail",
    [
        "eml\nFrom: Ann\n\nThe gate is mended.\n",
        "From: Ann\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nThe gate is mended.\n--b--\n",
    ],
)
def test_a_body_with_no_headers_of_its_own_is_kept(collect, mail):
    [hit] = collect({"a.eml": mail}, vectors=False).search("gate", mode="keyword")
    assert "The gate is mended." in hit.text
