"""The page, in headless Chromium."""

import csv
import shutil

import pytest

from tallyhop import Collection
from tests.support import ORDERS
from tests.support.pictures import picture, seeing
from tests.support.scripted import querying
from tests.support.serving import served

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
SCRIPT = "<script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=40_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Afterwards, no script has failed or raised an alert, and no request has gone to another host."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.asked = []
        page.on("dialog", lambda box: ((faults if box.type == "alert" else page.asked).append(box), box.accept()))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(request.url)
            ),
        )
        yield page
    assert faults == []


def ask(page, question):
    turns = page.locator(".answer").count()
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_count(turns + 1)
    return page.locator(".answer").last


def test_an_analyst_uploads_asks_and_opens_a_citation_and_markup_stays_text(page):
    name = f"{SCRIPT}.csv"
    table = f"order,region,amount,note\nO-1,north,5,{SCRIPT}\nO-2,south,70,{IMAGE}\nO-3,north,9,=1+1\n"
    with Collection("store", vectors=False) as docs, served(docs.as_app()) as address:
        page.goto(address)
        expect(page.get_by_text("The collection is empty")).to_be_visible()
        page.locator("#picker").set_input_files({"name": name, "mimeType": "text/csv", "buffer": table.encode()})
        expect(page.locator(".kind")).to_contain_text("amount")
        expect(page.locator("#files li .name")).to_have_text(name)

        answer = ask(page, "Compare the note of O-1, O-2 and O-3")
        expect(answer.locator("tbody td:nth-child(2)")).to_have_text([SCRIPT, IMAGE, "=1+1"])
        answer.get_by_label("Citation 1,").first.press("Enter")
        expect(page.locator("#source-name")).to_have_text(name)
        expect(page.locator("#source-text")).to_contain_text(IMAGE)
        expect(page.locator("#source mark")).to_have_text(f"note: {SCRIPT}")
        assert page.locator("body script, img[src=x]").count() == 0
        page.keyboard.press("Escape")
        expect(answer.get_by_label("Citation 1,").first).to_be_focused()

        with page.expect_download() as download:
            answer.get_by_text("Download CSV").click()
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert [row["note"] for row in rows] == [SCRIPT, IMAGE, "'=1+1"]

        page.locator("#files summary").click()
        page.get_by_label(f"Remove {name}").click()
        expect(page.locator("#totals")).to_have_text("0 records in 0 files")


def test_unsure_rows_stand_apart(page, collect, encoders):
    """A time limit that has passed leaves every record unexamined, whatever the reader would make of it."""
    files = {f"pumps/{n}.md": f"# Pump P-{n}\n\nThe seal drips on the floor." for n in range(3)}
    with served(collect(files, vectors=False, max_seconds=1e-9).as_app()) as address:
        page.goto(address)
        answer = ask(page, "How many pumps are leaking?")
        expect(answer.locator(".status")).to_have_text("Partial")
        assert [answer.locator(f"section.{part} tbody tr").count() for part in ("rows", "unsure")] == [0, 3]


def test_suggestions_charts_sorting_and_follow_ups_work_on_a_narrow_screen_behind_a_token(page, collect):
    page.set_viewport_size({"width": 360, "height": 740})
    with served(collect(ORDERS, vectors=False).as_app(token="sixteen-characters")) as address:
        page.goto(address)
        page.get_by_label("Token", exact=True).fill("sixteen-characters")
        page.keyboard.press("Enter")
        page.get_by_text("What is the average amount of the orders by region?").click()
        expect(page.locator(".chart li")).to_have_text(["south13.5", "north7"])
        expect(page.locator(".coverage")).to_contain_text("4 matched")
        expect(page.locator(".steps li").first).to_contain_text("plan")
        page.locator("thead button").last.click()
        expect(page.locator("tbody th")).to_have_text(["north", "south"])

        ask(page, "Which orders have the region north?")
        expect(ask(page, "Which of those has the highest amount?").locator(".headline")).to_have_text("O-3")
        assert page.evaluate("[document.body, feed].every((each) => each.scrollWidth <= innerWidth)")
        page.get_by_label("New conversation").click()
        expect(ask(page, "Which of those has the highest amount?")).not_to_contain_text("O-3")


def upload(page, *files):
    page.locator("#picker").set_input_files([{"name": x, "mimeType": "text/plain", "buffer": y} for x, y in files])


def test_a_figure_and_the_coverage_open_their_records_and_the_query_can_be_edited(page, collect, any_store):
    with served(collect(ORDERS, store=any_store, vectors=False).as_app()) as address:
        page.goto(address)
        page.get_by_label("Question", exact=True).fill("How many orders are in the north region?")
        page.get_by_role("button", name="Ask").dblclick()
        answer = page.locator(".answer")
        expect(answer.locator("thead th")).to_have_text(["Name", "order", "region", "amount", "Source"])
        for opener, members in [("2 rejected", ["O-2", "O-4"]), ("2", ["O-1", "O-3"])]:
            answer.get_by_role("button", name=opener, exact=True).first.click()
            expect(page.locator(".sheet tbody th")).to_have_text(members)
            page.keyboard.press("Escape")
        answer.get_by_text("Query").click()
        answer.get_by_label("SQL").fill("SELECT nothing FROM orders")
        answer.get_by_text("Run").click()
        expect(answer.get_by_role("alert")).to_contain_text("nothing")
        answer.get_by_label("SQL").fill("SELECT count(*) FROM orders WHERE amount > 5")
        answer.get_by_text("Run").click()
        expect(answer.locator(".headline")).to_have_text("3")
        expect(ask(page, "How many of those are in the north region?").locator(".headline")).to_have_text("1")


def test_a_conversation_lasts_has_an_address_becomes_a_report_and_can_be_deleted(page, browser, write, server):
    server.script = {
        "agent": querying("SELECT sum(amount) AS total FROM orders"),
        "write": "The orders come to 41 [1]. That is 12 more than last year [1].",
    }
    with Collection("store", vectors=False, **server.options) as docs:
        docs.ingest(write(ORDERS))
    with served(docs.as_app()) as address, browser.new_context() as elsewhere:
        page.goto(address)
        ask(page, "What do the orders come to?")
        expect(page.locator("#conversations li")).to_have_count(1)
        asked = len(server.made("agent"))
        for each in (page, elsewhere.new_page()):
            each.goto(page.url) if each is not page else each.reload()
            expect(each.locator(".headline")).to_have_text("41")
        with page.expect_download() as download:
            page.get_by_role("button", name="Markdown").click()
        report = download.value.path().read_text("utf-8")
        assert ("The orders come to 41. [1]" in report, "last year" in report) == (True, False)
        assert len(server.made("agent")) == asked
        page.get_by_label("Delete the conversation").click()
        expect(page.locator("#conversations")).to_be_hidden()
        expect(page.locator(".answer")).to_have_count(0)


def test_another_reading_can_be_picked(page, collect, encoders):
    trips = "trip,origin,destination\nT1,Hull,Leeds\nT2,Leeds,Hull\nT3,York,Hull\nT4,York,Leeds\n"
    with served(collect({"trips.csv": trips}, vectors=False).as_app()) as address:
        page.goto(address)
        answer = ask(page, "How many Hull trips are there?")
        other = answer.locator(".readings b").first.inner_text()
        answer.get_by_role("button", name="Use").first.click()
        expect(answer.locator(".status")).to_have_text("Answered")
        expect(answer.locator(".headline")).to_have_text(other)


def test_a_long_table_scrolls_without_loading_it_all(page, collect):
    rows = "".join(f"O-{n},{n % 7}\n" for n in range(100_000))
    sizes = []
    page.on("response", lambda reply: "/query" in reply.url and sizes.append(int(reply.headers["content-length"])))
    with served(collect({"orders.csv": f"order,amount\n{rows}"}, vectors=False).as_app()) as address:
        page.goto(f'{address}#c={{"id":"x","turns":[{{"question":"All","sql":"SELECT * FROM orders"}}]}}')
        expect(page.locator(".rows h3")).to_have_text("100,000 rows")
        page.locator(".table").evaluate("(frame) => frame.scrollTo(0, frame.scrollHeight)")
        expect(page.locator("tbody th").last).to_have_text("O-99999")
        assert page.locator("tbody tr").count() < 70
        assert 0 < sum(sizes) < 500_000


def test_the_data_model_is_corrected_with_its_rows_in_view(page, collect):
    docs = collect({"orders.csv": "order,depot\nO-1,12\nO-2,7\nO-3,12\n"}, vectors=False)
    with served(docs.as_app()) as address:
        page.goto(address)
        page.get_by_role("button", name="Data model").click()
        expect(page.locator(".sheet td.numeric")).to_have_count(3)
        page.get_by_label("Type of depot").select_option("text")
        expect(page.locator(".sheet td.numeric")).to_have_count(0)
        expect(page.locator(".kind li").last).to_have_text("depottext")


def test_a_column_is_added_and_reviewed_from_the_keyboard(page, collect, encoders):
    said = {"Alder": "The van has a tow bar.", "Birch": "It was bought in spring."}
    with served(
        collect({f"vans/{x}.md": f"# {x}\n\n{y}\n" for x, y in said.items()}, vectors=False).as_app()
    ) as address:
        page.goto(address)
        page.get_by_role("button", name="Review grid").click()
        page.get_by_label("Column name").fill("tows")
        page.get_by_label("Question for each record").fill("Does the van have a tow bar?")
        page.keyboard.press("Enter")
        cells = page.locator(".review tbody td")
        expect(cells).to_have_text(["Yes", "not stated"])
        cells.first.focus()
        expect(page.locator(".quote q")).to_have_text(said["Alder"])
        page.keyboard.press("a")
        expect(cells.first).to_have_text("Yeschecked")
        for key in ("ArrowDown", "Enter", "n", "o", "Enter"):
            page.keyboard.press(key)
        expect(cells.last).to_have_text("Nochecked")


def test_a_taken_name_is_asked_about_and_every_problem_stays(page):
    with Collection("store", vectors=False) as docs, served(docs.as_app()) as address:
        page.goto(address)
        upload(page, ("orders.csv", b"order,amount\nO-1,5\nO-2,6\n"), ("orders.csv", b"order,amount\nO-3,7\nO-4,8\n"))
        page.get_by_role("button", name="Keep both").click()
        expect(page.locator("#totals")).to_have_text("4 records in 2 files")
        upload(page, *((f"{n}.docx", b"broken") for n in range(9)))
        expect(page.locator("#notice .warning")).to_have_count(9)
        upload(page, ("orders.csv", bytes(range(256))))
        page.get_by_role("button", name="Replace").click()
        expect(page.locator("#notice .warning").filter(has_text="Skipped")).to_have_count(10)
        page.reload()
        expect(page.locator("#files li").filter(has_text="orders.csv").locator("small")).to_be_visible()


def test_a_reload_during_an_upload_is_warned_of_and_accounted_for(page):
    with Collection("store", vectors=False) as docs, served(docs.as_app()) as address:
        page.goto(address)
        page.get_by_label("Question", exact=True).click()
        page.route("**/v1/sources", lambda route: route.request.method == "POST" or route.continue_())
        upload(page, *((f"{n}.txt", b"Some text.") for n in range(60)))
        expect(page.locator("#notice progress")).to_be_visible()
        page.reload()
        expect(page.locator("#notice")).to_contain_text("cut off before 60 files")
        assert [box.type for box in page.asked] == ["beforeunload"]


def test_the_scope_a_synced_file_and_a_stopped_server_are_told_of(page, collect):
    collect(ORDERS, vectors=False).close()
    with served(Collection("store", where=["region = east"], vectors=False).as_app()) as address:
        page.goto(address)
        expect(page.locator("#mode")).to_have_text("Only where region = eastRead-onlyNo record is in this scope.")
    with served(Collection("store", vectors=False).as_app()) as address:
        page.goto(address)
        answer = ask(page, "Which orders are in the north region?")
        page.locator("#files summary").click()
        page.get_by_label("Remove orders.csv").click()
        expect(page.locator("#totals")).to_have_text("0 records in 0 files")
        assert "will be back" in page.asked[0].message
    answer.get_by_label("Citation 1,").first.click()
    expect(page.locator("#source-note")).to_contain_text("cannot be reached")


def test_a_citation_of_a_description_opens_the_picture(page, collect, server):
    with served(collect({"pond.png": picture("green")}, vectors=False, **seeing(server)).as_app()) as address:
        page.goto(address)
        ask(page, "Which files mention heron?").get_by_label("Citation 1,").first.click()
        expect(page.locator("#source-note")).to_contain_text("not the document's words")
        expect(page.locator("#source img")).to_have_js_property("naturalWidth", 400)
