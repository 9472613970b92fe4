"""The same facts give the same answer, whatever the file's format."""

import io
import json
import os
import sqlite3
from datetime import date
from email.message import EmailMessage
from importlib.util import find_spec
from pathlib import Path

import docx
import openpyxl
import pytest
from fpdf import FPDF
from markdown_it import MarkdownIt

from tallyhop import Collection, InputError
from tallyhop.catalog.preview import preview
from tallyhop.core.schema import Schema
from tallyhop.core.settings import Settings
from tests.support import EXAMPLES, SHARED, names

MANUAL = (EXAMPLES / "fleet" / "workshop-manual.md").read_text()
PARAGRAPHS = [(part.count("#", 0, 3), part.lstrip("# ")) for part in MANUAL.strip().split("\n\n")]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_word():
    document = docx.Document()
    for level, text in PARAGRAPHS:
        document.add_heading(text, level) if level else document.add_paragraph(text)
    return saved(document)


def as_html():
    return f"<nav><h2>Pump P-1</h2>oil change every 500 hours</nav>{MarkdownIt().render(MANUAL)}"


def as_pdf():
    """A chapter a page, each with a running foot."""

    class Footed(FPDF):
        def footer(self):
            self.set_y(-15)
            self.set_font("helvetica", size=8)
            self.cell(text=f"Oxbarrow, page {self.page_no()}")

    pdf = Footed()
    for level, text in PARAGRAPHS:
        if level:
            pdf.add_page()
        pdf.set_font("helvetica", size={0: 10, 1: 20, 2: 14}[level])
        pdf.multi_cell(0, 5 + 2 * bool(level), text, align="L")
        pdf.ln(5)
    return bytes(pdf.output())


@pytest.mark.parametrize(("name", "make"), [("m.docx", as_word), ("m.html", as_html), ("m.pdf", as_pdf)])
def test_the_manual_gives_the_same_machines_and_count(collect, fleet, name, make):
    question = "How many machines require an oil change every 500 hours?"
    answer, expected = collect({name: make()}).ask(question), fleet.ask(question)
    assert (names(answer), answer.coverage) == (names(expected), expected.coverage)
    assert [c.page for c in answer.citations] == ([4, 6, 9, 11, 14, 17, 19] if name == "m.pdf" else [None] * 7)


def as_workbook():
    book = openpyxl.Workbook()
    for row in (
        ["Our parts"],
        [],
        ["part", "bin", "qty", "due"],
        ["A", "x", 1, date(2024, 4, 3)],
        ["B", None, 2.5, date(2024, 3, 4)],
    ):
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    return saved(book)


def as_sqlite():
    db = sqlite3.connect(":memory:")
    db.executescript(
        "CREATE TABLE parts (part, bin, qty, due); INSERT INTO parts VALUES "
        "('A','x',1,'2024-04-03'), ('B','x',2.5,'2024-03-04')"
    )
    return db.serialize()


ROWS = [
    {"part": "A", "bin": "x", "qty": 1, "due": "2024-04-03"},
    {"part": "B", "bin": "x", "qty": 2.5, "due": "2024-03-04"},
]
XML = (
    "<all>"
    + "".join("<item>" + "".join(f"<{k}>{v}</{k}>" for k, v in row.items()) + "</item>" for row in ROWS)
    + "</all>"
)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("p.xlsx", as_workbook),
        ("p.db", as_sqlite),
        ("p.json", lambda: json.dumps({"total": 2, "parts": ROWS})),
        ("p.xml", lambda: XML),
    ],
)
def test_a_table_gives_the_same_rows(write, name, make):
    shown = preview(write({name: make()}) / name, Settings(), Schema())
    assert [record.fields for record in shown.records] == [
        {key: str(value) for key, value in row.items()} for row in ROWS
    ]


def test_each_message_of_a_mailbox_is_a_record_with_its_attachments(collect):
    def message(subject, sender):
        mail = EmailMessage()
        mail["Subject"], mail["From"], mail["Date"] = subject, sender, "Tue, 02 Apr 2024 10:00:00 +0000"
        mail.set_content("See the file.")
        mail.add_attachment(f"a,b\n{subject}ware,2\n", filename="t.csv")
        return b"From x@example.org Tue Apr  2 10:00:00 2024\n" + bytes(mail) + b"\n"

    docs = collect({"messages.mbox": message("Hard", "ann@example.org") + message("Soft", "bo@example.org")})
    assert names(docs.ask("Which messages mention software?")) == ["Soft"]


def test_an_entity_in_xml_is_not_followed(write):
    folder = write({"secret.txt": "hidden", "a.xml": '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><a>&e;</a>'})
    with pytest.raises(InputError, match="entities"):
        preview(folder / "a.xml", Settings(), Schema())


def test_langchain_and_llamaindex_documents_keep_their_urls_pages_and_metadata():
    from langchain_core.documents import Document
    from llama_index.core import Document as LlamaDocument

    pages = [
        Document(text, metadata={"source": "https://example.org/a", "page": n, "team": "red"})
        for n, text in enumerate(["One.", "Two gaskets."])
    ]
    other = LlamaDocument(text="# Valves\n\nNone here.", metadata={"url": "https://example.org/b", "team": "blue"})
    with Collection("store") as docs:
        assert (
            docs.ingest(pages, other, vectors_now=False).added
            == docs.ingest([*pages, other], vectors_now=False).unchanged
            == 2
        )
        [citation] = docs.ask("Which files mention gaskets?").citations
        assert (citation.url, citation.page, citation.quote) == ("https://example.org/a", 2, "Two gaskets.")
        assert docs.ask("How many documents have the team blue?").value == 1
        assert docs.remove("https://example.org/a").removed == 1


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Vi har beställt nya maskiner till verkstaden och de kommer att levereras under nästa vecka.", "maskinerna"),
        ("Wir haben die neuen Bücher für die Werkstatt bestellt und sie werden nächste Woche geliefert.", "Buch"),
        ("倉庫は月曜日に閉まります。", "月曜日"),
    ],
)
def test_keywords_find_other_forms_of_a_word_in_the_files_own_language(collect, text, query):
    assert [hit.text for hit in collect({"a.txt": text, "b.txt": "Nothing."}).search(query, "keyword")] == [text]


EXPECTED = SHARED / "data" / "files" / "expected.jsonl"
PUBLIC = [json.loads(line) for line in EXPECTED.read_text().splitlines()] if EXPECTED.is_file() else []


@pytest.mark.parametrize("entry", PUBLIC, ids=lambda entry: entry["file"])
def test_ordinary_public_files_give_their_phrases_or_are_refused_as_locked(entry, monkeypatch):
    path = Path(EXPECTED.parent, entry["file"])
    if extra := entry.get("needs"):
        if not find_spec({"ocr": "rapidocr", "speech": "faster_whisper"}[extra]):
            with pytest.raises(InputError, match=f"install the '{extra}' extra"):
                preview(path, Settings(), Schema())
            pytest.skip(f"the `{extra}` extra is not installed")
        if extra == "speech":
            monkeypatch.setenv(
                "TALLYHOP_SPEECH_MODEL",
                os.environ.get("TALLYHOP_TEST_SPEECH") or pytest.skip("TALLYHOP_TEST_SPEECH names no model"),
            )
    if entry.get("refuse"):
        with pytest.raises(InputError, match=f"{entry['file']}.*password"):
            preview(path, Settings(), Schema())
        return
    passages = [(" ".join(p.text.split()), p.page) for p in preview(path, Settings(), Schema()).passages]
    assert [phrase for phrase in entry["phrases"] if not any(phrase in text for text, _ in passages)] == []
    if "page" in entry:
        assert entry["page"] in {page for text, page in passages if entry["phrases"][0] in text}
