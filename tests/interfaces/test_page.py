"""The page, in headless Chromium."""

import csv
import shutil

import pytest

from tallyhop import Collection
from tests.support import ORDERS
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
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else (faults.append(box), box.dismiss()))
        page.on("request", lambda request: "http://127.0.0.1:" in request.url or faults.append(request.url))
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
        assert [row["value"] for row in rows] == [SCRIPT, IMAGE, "'=1+1"]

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
        page.get_by_role("button", name="Value").click()
        expect(page.locator("tbody th")).to_have_text(["north", "south"])

        ask(page, "Which orders have the region north?")
        expect(ask(page, "Which of those has the highest amount?").locator(".headline")).to_have_text("O-3")
        assert page.evaluate("[document.body, feed].every((each) => each.scrollWidth <= innerWidth)")
        page.get_by_label("New conversation").click()
        expect(ask(page, "Which of those has the highest amount?")).not_to_contain_text("O-3")
