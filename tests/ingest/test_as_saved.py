"""A file that was saved or typed another way gives the answers of the clean one."""

import io
from importlib.util import find_spec

import docx
import openpyxl
import pptx
import pytest
from fpdf import FPDF
from PIL import Image, ImageDraw, ImageFont

from tallyhop.catalog.preview import preview
from tallyhop.core.schema import Schema
from tallyhop.core.settings import Settings
from tests.support import names

CLEAN = """id,depot,order date,price
V-1,St John's,2021-03-04,20.5
V-2,St John's,2022-11-23,10
V-3,Leeds,2020-01-15,30
V-4,Leeds,2023-07-08,1
"""
RESAVED = {
    "clean": CLEAN,
    "curly apostrophe": CLEAN.replace("'", "’", 1),
    "closing full stop": CLEAN.replace("John's", "John's.", 1),
    "full-width digits": CLEAN.replace("20.5", "２０．５"),
    "row of units": CLEAN.replace("price\n", "price\n,,,(EUR)\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "serial dates": CLEAN.replace("2021-03-04", "44259").replace("2020-01-15", "43845"),
}


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_table_gives_the_same_answers(collect, change):
    vans = collect({"vans.csv": RESAVED[change]})
    assert vans.ask("How many vans are there?").value == 4
    assert vans.ask("What is the total price of the vans?").value == 61.5
    assert [item.value for item in vans.ask("How many vans per depot?").items] == [2, 2]
    assert names(vans.ask("Which vans have an order date before 2022?")) == ["V-1", "V-3"]


def test_a_sheet_of_notes_holds_no_records(collect):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    notes = book.create_sheet("About")
    notes.append(["Exported from the ledger"])
    notes.append(["Do not edit"])
    book.save(file := io.BytesIO())
    vans = collect({"vans.xlsx": file.getvalue()})
    assert [(kind.name, kind.count) for kind in vans.catalog().kinds] == [("vans", 4)]
    assert "Do not edit" in vans.search("ledger", "keyword")[0].text


def sign():
    picture = Image.new("RGB", (640, 320), "white")
    ImageDraw.Draw(picture).text((40, 120), "Maximum load 750", "black", ImageFont.load_default(56))
    picture.save(file := io.BytesIO(), "png")
    return io.BytesIO(file.getvalue())


def in_word(file):
    document = docx.Document()
    document.add_paragraph("The sign on the lift is shown below.")
    document.add_picture(sign())
    document.save(file)


def in_slides(file):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(sign(), 0, 0)
    deck.save(file)


def in_pdf(file):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="The sign on the lift is shown below.")
    pdf.image(sign(), 20, 60, 160)
    file.write(pdf.output())


@pytest.mark.skipif(not find_spec("rapidocr"), reason="the ocr extra is not installed")
@pytest.mark.parametrize(("name", "make"), [("a.docx", in_word), ("a.pptx", in_slides), ("a.pdf", in_pdf)])
def test_a_picture_inside_a_document_is_read(write, name, make):
    make(file := io.BytesIO())
    passages = preview(write({name: file.getvalue()}) / name, Settings(), Schema()).passages
    assert "load 750" in " ".join(passage.text for passage in passages)


def test_a_text_file_of_one_very_long_line_is_read_whole(collect):
    docs = collect({"dump.txt": "word " * 40_000 + "zebra"})
    assert "zebra" in docs.search("zebra", mode="keyword")[0].text
