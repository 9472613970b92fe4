"""Users overrule the guesses."""

import pytest
from fastapi.testclient import TestClient

from tallyhop import Collection, InputError, run_batch
from tests.support import names

FILES = {
    "od.csv": "orderID,item,unitPrice,quantity,discount,mass,day\n1,7,10.00,2,0.1,500,20240105\n"
    "1,8,5.50,1,0,1500,20240220\n2,7,10.00,3,0.25,500,20240301\n",
    "products.csv": "no,label,nick\n7,Bolt,Bo\n8,Nut,Nu\n",
}
SCHEMA = """
version: 1
kinds:
  order_lines:
    files: [od.csv]
    synonyms: [line items]
    key: [orderID, item]
    columns:
      item: {refers_to: products}
      discount: {type: percent, about: the share taken off the list price}
      mass: {type: g}
      day: {type: date}
      revenue: {sql: unitPrice * quantity * (1 - discount), synonyms: [sales], type: EUR}
      doubled: {sql: 2 * revenue}
  products:
    name: nick
    columns:
      sold: {sql: (SELECT sum(quantity) FROM order_lines o WHERE o.item = products."no")}
"""


@pytest.fixture
def docs(collect, tmp_path):
    (tmp_path / "schema.yaml").write_text(SCHEMA)
    collection = collect(FILES, vectors=False)
    collection.set_schema("schema.yaml")
    return collection


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT sum(revenue), sum(sales), sum(o.doubled) FROM order_lines o", [[46, 46, 92]]),
        ("SELECT sum(revenue) FROM (SELECT * FROM od)", [[46]]),
        ("SELECT _name, sold FROM products o", [["Bo", 5], ["Nu", 1]]),
        ('SELECT "item > label" FROM line_items WHERE "mass (kg)" > 1', [["Nut"]]),
        ("SELECT count(*) FROM order_lines WHERE month(day) = 2", [[1]]),
        ("SELECT quantity FROM order_lines WHERE _id = 'orderid,item=2, 7'", [[3]]),
    ],
)
def test_sql_uses_the_names_types_references_and_measures(docs, sql, rows):
    answer = docs.query(sql)
    assert (answer.table.rows, answer.status, all(answer.table.citations)) == (rows, "answered", True)


def test_questions_scopes_and_the_catalog_use_them_too(docs):
    assert docs.ask("How many line items have a discount over 20%?").value == 1
    total = docs.query("SELECT sum(revenue) FROM order_lines")
    assert (total.unit, total.table.columns[0].name) == ("EUR", "sum(revenue)")
    lines = docs.catalog().kinds[0]
    assert (lines.name, lines.key, lines.fields[-2].sql) == (
        "order_lines",
        ["orderID", "item"],
        "unitPrice * quantity * (1 - discount)",
    )
    with Collection("store", where="mass > 1 kg") as scoped:
        assert scoped.query("SELECT sum(revenue) FROM order_lines").value == 5.5
        assert "nick" not in scoped.schema()
        with pytest.raises(InputError, match="scope"):
            scoped.set_schema({"kinds": {"products": None}})


def test_an_entry_replaces_its_own_and_null_takes_one_back(docs):
    docs.set_schema(
        {
            "kinds": {
                "order_lines": {
                    "columns": {"doubled": None, "revenue": {"sql": "quantity"}, "item": {"refers_to": False}}
                }
            }
        }
    )
    assert (docs.query("SELECT sum(revenue) FROM order_lines").value, names(docs.query("FROM products"))) == (
        6,
        ["Bo", "Nu"],
    )
    assert [field.name for field in docs.catalog().kinds[0].fields if field.refers_to or field.sql] == ["revenue"]
    docs.set_schema({"kinds": {"order_lines": None, "products": None}})
    assert [kind.name for kind in docs.catalog().kinds] == ["od", "products"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 2", "at version"),
        ("- a list", "must be a mapping"),
        ("kinds: {products: {nmae: label}}", "at kinds.products.nmae: no such key"),
        ("kinds: {prodcts: {name: label}}", "at kinds.prodcts: there is no kind .* products"),
        ("kinds: {things: {files: [x.csv]}}", "at kinds.things.files"),
        ("kinds: {products: {name: lable}}", "at kinds.products.name: .* label"),
        ("kinds: {order_lines: {key: [item]}}", "at kinds.order_lines.key: it is not unique"),
        ("kinds: {products: {columns: {no: {type: parsec}}}}", "at kinds.products.columns.no.type"),
        (
            "kinds: {products: {columns: {label: {refers_to: order_lines}}}}",
            "at kinds.products.columns.label.refers_to",
        ),
        ("kinds: {products: {columns: {x: {sql: lable}}}}", "at kinds.products.columns.x.sql: .*label"),
        ("kinds: {products: {columns: {x: {sql: label * 2 + x}}}}", "defined by itself"),
        ("kinds: {products: {columns: {x: {sql: count(*)}}}}", "for each record"),
        ("kinds: {products: {columns: {x: {sql: 1 FROM order_lines}}}}", "one expression"),
        ("kinds: {products: {columns: {x: {sql: getenv('HOME')}}}}", "not among the functions"),
        ("kinds: {products: {columns: {label: {sql: nick}}}}", "already"),
        ("kinds: {products: {name: nick}, products: {name: label}}", "twice"),
        ("kinds: {products: [", "not YAML"),
        ("kinds: !!python/object/apply:os.getcwd []", "not YAML"),
    ],
)
def test_a_bad_schema_names_its_fault_and_changes_nothing(docs, tmp_path, text, cause):
    before = docs.schema(), docs.fingerprint()
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        docs.set_schema("bad.yaml")
    assert (docs.schema(), docs.fingerprint()) == before


def test_the_file_that_is_written_freezes_no_guess(run, write, tmp_path):
    given = ["--docs", write(FILES), "--store", "store"]
    assert run("catalog", *given, "--out", "out.yaml")[0] == 0
    assert "# products:" in (tmp_path / "out.yaml").read_text()
    with Collection("store") as docs:
        before = docs.fingerprint()
        assert run("catalog", *given, "--schema", "out.yaml")[0] == 0
        assert docs.fingerprint() == before
        (tmp_path / "out.yaml").write_text(SCHEMA)
        assert run("catalog", "--store", "store", "--schema", "out.yaml", "--out", "out.yaml")[0] == 0
        changed = docs.fingerprint()
        docs.set_schema("out.yaml")
        assert before != changed == docs.fingerprint()


def test_records_says_how_some_files_are_cut(write):
    essay = "# Tides\n\n" + "".join(f"## {title}\n\nSome words on it.\n\n" for title in ("Why", "The moon"))
    with Collection("store", vectors=False) as docs:
        docs.ingest(
            write({"a.md": essay, "b.md": essay + "More."}),
            schema={"kinds": {"topics": {"files": "a.md", "records": "heading:2"}}},
        )
        docs.ingest("docs")
        assert names(docs.query("FROM topics")) == ["The moon", "Why"]


def test_it_is_stored_copied_and_makes_saved_answers_stale(docs, any_store, tmp_path):
    question = ["How many products are there?"]
    run_batch(docs, question, "out.jsonl")
    docs.set_schema({"kinds": {"products": {"name": "label"}}})
    again = run_batch(docs, question, "out.jsonl")
    assert (again.reused, names(again.answers[0])) == (0, ["Bolt", "Nut"])
    target = any_store if "://" in any_store else tmp_path / "other"
    docs.copy_to(Collection(target, vectors=False))
    with Collection(target, vectors=False) as copied:
        assert (copied.schema(), copied.query("SELECT sum(revenue) FROM order_lines").value) == (docs.schema(), 46)


def test_an_entry_that_no_longer_fits_is_named_and_stops_nothing(docs, write):
    report = docs.ingest(write({"products.csv": "no,label\n7,Bolt\n8,Nut\n"}))
    assert ("kinds.products.name" in report.warnings[0], names(docs.query("FROM products"))) == (True, ["Bolt", "Nut"])


def test_over_http_it_respects_read_only(docs):
    change = {"yaml": "kinds: {products: {name: label}}"}
    with TestClient(docs.as_app(read_only=True), base_url="http://localhost") as client:
        assert (
            client.post("/v1/schema", json=change).status_code,
            "nick" in client.get("/v1/schema").json()["yaml"],
        ) == (403, True)
    with TestClient(docs.as_app(), base_url="http://localhost") as client:
        assert client.post("/v1/schema", json={"yaml": "kinds: 5"}).status_code == 422
        assert client.post("/v1/schema", json=change).status_code == 200
        assert "name: label" in client.get("/v1/schema").json()["yaml"]
