"""Whatever a document, a question or a name says stays text in every format."""

import io
import zipfile

import docx
import openpyxl
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tallyhop.reports.document import Cell, Document, Figure, Heading, Paragraph, Quote, Section, Table, clean, marks
from tallyhop.reports.render import render

PIECES = ["=1+1", "+", "-", "@A", "<b>", "<r>", "</r>", "[a](b)", "![", "*", "_", "`", "|", "#", "1.", "&amp;", "\\"]
texts = st.lists(st.sampled_from([*PIECES, " ", "\n", "\x1b", "'", '"', "{{7}}", "倉", "~~", "x"]), max_size=6).map(
    lambda parts: clean("".join(parts)) or "x"
)


def document(text):
    figure = Cell(f"{text}", (1,), -2.5, text)
    table = Table([text, text], [[Cell(text), figure], [Cell(text), Cell(text, (1,), 4, text)]], chart=text)
    section = Section(text, [Heading(text), Paragraph([Cell(text)]), Paragraph([Cell(text, (1,)), Cell(text)]), table])
    return Document(text, text, [], [Figure(text, figure)], [section], [Quote(1, text, text, 3, text)], section)


def shape(html):
    return [node.tag for node in LexborHTMLParser(html).css("*")]


def paragraphs(html):
    return [node.text() for node in LexborHTMLParser(html).css("p")]


@given(texts)
def test_markdown_keeps_its_shape_and_its_words(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    given, plain = (parser.render(render(document(each), ".md").decode()) for each in (text, "x"))
    assert shape(given) == shape(plain)
    assert text in paragraphs(given)


@settings(max_examples=15)
@given(texts)
@example('"><script>{{7*7}}</script>')
def test_html_keeps_its_shape_and_its_words(text):
    given, plain = (render(document(each), ".html").decode() for each in (text, "x"))
    assert shape(given) == shape(plain)
    assert text in paragraphs(given)


def assert_only_text(content, text):
    cells = [cell for sheet in openpyxl.load_workbook(io.BytesIO(content)) for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells} <= {"s", "n"}
    assert not any(cell.hyperlink for cell in cells)
    assert text in [str(cell.value).strip() for cell in cells]
    assert -2.5 in [cell.value for cell in cells]


@settings(max_examples=8)
@given(texts)
@example('=HYPERLINK("http://127.0.0.1/")')
@example("<r>&</r>")
@example("{=1+1}")
def test_excel_and_word_hold_no_formula_or_link_even_behind_a_chart(text):
    assert_only_text(render(document(text), ".xlsx"), text)
    word = io.BytesIO(render(document(text), ".docx"))
    assert text in [paragraph.text for paragraph in docx.Document(word).paragraphs]
    assert_only_text(zipfile.ZipFile(word).read("word/embeddings/data1.xlsx"), text)


@given(st.sets(st.integers(1, 30), min_size=1))
def test_marks_stand_for_exactly_their_sources(refs):
    spans = [[int(n) for n in part.split("–")] for part in marks(refs).strip("[]").split(", ")]
    assert [n for span in spans for n in range(span[0], span[-1] + 1)] == sorted(refs)
