"""What files leave open is settled where it can be. Otherwise a result that rests on it says so."""

import pytest

from tallyhop import Collection


def decision(title, status="accepted", date="2024-03-01"):
    body = "We weighed the options for a week, and this one costs least to run and to undo."
    return f"---\ntitle: {title}\nstatus: {status}\ndate: {date}\nowner: Ann Roe\n---\n\n{body}\n"


DECISIONS = {
    f"decisions/{word}.md": decision(word) for word in ["cache", "queue", "login", "backup", "search", "audit"]
}


@pytest.mark.parametrize(
    ("name", "text", "count", "status"),
    [
        ("index.md", decision("Add an index"), 7, "answered"),
        ("index.md", "# Decisions\n\nEach file here records one decision.\n", 6, "answered"),
        ("_index.md", decision("Decisions"), 6, "answered"),
        ("template.md", decision("Title", "proposed or accepted", "YYYY-MM-DD"), 6, "answered"),
        ("template.md", decision("Use a template engine"), 6, "partial"),
    ],
)
def test_a_file_named_like_a_folders_own_page_is_judged_by_what_it_holds(collect, name, text, count, status):
    answer = collect(DECISIONS | {f"decisions/{name}": text}).query("SELECT count(*) FROM decisions")
    assert (answer.value, answer.status, name in " ".join(answer.warnings)) == (count, status, status == "partial")


def test_dates_that_take_their_order_from_another_file_are_not_sure(collect):
    docs = collect({
        "sales/york.csv": "Sale,Date,Amount\nL-1,25/03/2024,5\nL-2,02/04/2024,6\n",
        "sales/boston.csv": "Sale,Date,Amount\nB-1,03/04/2024,7\nB-2,05/06/2024,8\n",
    })  # fmt: skip
    dated = docs.query("SELECT count(*) FROM sales WHERE Date >= '2024-04-01'")
    assert (dated.value, dated.status, "boston.csv" in dated.warnings[0]) == (3, "partial", True)
    assert docs.query("SELECT sum(Amount) FROM sales").status == "answered"


@pytest.mark.parametrize(("last", "total", "status"), [(140, 140, "answered"), (30, 170, "partial")])
def test_a_last_row_called_total_is_kept_where_it_cannot_be_one(collect, last, total, status):
    docs = collect({"suppliers.csv": f"Supplier,Spend\nShell,90\nEsso,50\nTotal,{last}\n"})
    answer = docs.query("SELECT sum(Spend) FROM suppliers")
    assert (answer.value, answer.status) == (total, status)


@pytest.mark.parametrize(("encoding", "is_named"), [("cp1250", True), ("utf-8", False), ("utf-16", False)])
def test_an_encoding_that_is_a_guess_is_named(write, encoding, is_named):
    folder = write({"towns.csv": "Town,People\nŁódź,670000\nWrocław,640000\n".encode(encoding)})
    with Collection("store") as docs:
        warnings = docs.ingest(folder, vectors_now=False).warnings
    assert ["encoding of towns.csv is a guess" in each for each in warnings] == [True] * is_named


@pytest.mark.parametrize("key", ["Sale", "Ref"])
@pytest.mark.parametrize(("town", "count", "status"), [("york", 9, "answered"), ("leeds", 6, "partial")])
def test_a_like_table_that_is_left_out_for_its_plural_name_is_named(collect, key, town, count, status):
    def rows(n):
        return f"{key},Date,Amount\n" + "".join(f"S-{n}{i},2024-03-0{i + 1},{n + i}\n" for i in range(3))

    docs = collect({f"sales/{name}.csv": rows(n) for n, name in enumerate(["boston", "hull", town])})
    answer = docs.query("SELECT count(*) FROM sales")
    assert (answer.value, answer.status, town in " ".join(answer.warnings)) == (count, status, status == "partial")


@pytest.mark.parametrize(
    ("names", "total", "said"),
    [(("stock-north", "stock-south"), 80, "each file's rows"), (("stock-old", "stock-new"), None, "the same records")],
)
def test_files_with_other_figures_for_the_same_keys_are_apart_unless_they_are_versions(collect, names, total, said):
    rows = "SKU,Product,Supplier,Held\nS-1,Rake,Acme,{}\nS-2,Hose,Acme,{}\nS-3,Pot,Bolt,{}\n"
    docs = collect({f"{names[0]}.csv": rows.format(4, 7, 9), f"{names[1]}.csv": rows.format(10, 20, 30)})
    table = docs.catalog().tables[0]
    answer = docs.query(f"SELECT sum(Held) FROM {table.name}")
    assert (table.count, answer.status, said in " ".join(answer.warnings)) == (6 if total else 3, "partial", True)
    if total:
        one = docs.query(f"SELECT sum(Held) FROM {table.name} WHERE _source = 'stock-south.csv'")
        assert (answer.value, one.value, one.status) == (total, 60, "answered")


@pytest.mark.parametrize(
    ("others", "total", "status"),
    [(("£10.00", "£5"), 45, "answered"), (("£2m", "£5"), 2_000_005, "partial")],
)
@pytest.mark.parametrize("large", [20_000, 2])
def test_a_bare_number_among_amounts_of_one_currency_is_in_that(collect, monkeypatch, others, total, status, large):
    monkeypatch.setattr("tallyhop.ingest.parsing.LARGE", large)
    docs = collect({"gifts.csv": "Gift,Amount\nG-1,{}\nG-2,30.00\nG-3,{}\n".format(*others)})
    answer = docs.query("SELECT sum(Amount) FROM gifts")
    assert (answer.value, answer.status) == (total, status)
    assert docs.query("SELECT count(*) FROM gifts WHERE Amount = 30").value == (status == "answered")


def test_a_column_that_one_file_heads_otherwise_is_named_where_it_is_used(collect):
    rows = "Lot,Field,Crop,Crew,Hours,Bins,Grade,{}\nL-{n}1,Top,Kale,Ana,2,1,A,10\nL-{n}2,Low,Leek,Bo,3,2,B,20\n"
    docs = collect(
        {f"lots-0{n}.csv": rows.format(name, n=n) for n, name in enumerate(["Picked", "Picked", "Yield"], 1)}
    )
    picked = docs.query("SELECT sum(Picked) FROM lots")
    assert (picked.value, picked.status, "lots-03.csv has no column Picked" in picked.warnings[0]) == (
        60,
        "partial",
        True,
    )
    assert docs.query("SELECT sum(Hours) FROM lots").status == "answered"


@pytest.mark.parametrize(("last", "status"), [("E-3,Leeds,3", "partial"), ("E-3,York,9", "answered")])
def test_a_row_that_was_pasted_twice_is_named(collect, last, status):
    rows = "".join(f"E-{n},Leeds,{n}\n" for n in range(1, 30))
    answer = collect({"staff.csv": f"Emp No,Office,Days\n{rows}{last}\n"}).query("SELECT count(*) FROM staff")
    assert (answer.value, answer.status, "E-3 twice" in " ".join(answer.warnings)) == (30, status, status == "partial")


def test_a_label_that_some_files_spell_otherwise_is_named_where_it_is_used(collect):
    form = "Snag: SN-{0}\nStatus: open\nBlock: A\n{1}: Hallam\n"
    docs = collect({f"snags/{n}.txt": form.format(n, "Sub-contractor" if n % 2 else "Subcontractor") for n in range(8)})
    answer = docs.query("SELECT count(*) FROM snags WHERE Subcontractor = 'Hallam'")
    assert (answer.status, '"Sub-contractor"' in " ".join(answer.warnings)) == ("partial", True)
