"""Headers and titles in light markup and in print."""

import pytest
from fpdf import FPDF

HEADER = "  Number: 7\n  Title: Faster builds\n  Authors: Ann Roe\n  Status: Draft\n"
TABLE = """\
= Faster builds
:toc: preamble
ifdef::env-web[]
endif::[]

.Metadata
[cols="1h,1"]
|===
| Number
| 7

| Authors
| link:https://example.org/ann[Ann Roe]

// Uncomment when it is decided.
//| Status
//| Final

| Status
| Draft :speech_balloon:
|===

== Abstract

Builds get faster.
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"```\n{HEADER}```\n\n## Abstract\n\nBuilds get faster.\n"),
        ("a.mediawiki", f"<pre>\n{HEADER}</pre>\n\n== Abstract ==\n\nBuilds get '''faster'''.\n"),
        (
            "a.wiki",
            "= Faster builds =\n{|\n|-\n! Authors || [[Ann Roe]]\n|-\n! Status || Draft\n|-\n! Number || 7\n|}\n",
        ),
        ("a.adoc", TABLE),
        ("a.adoc", "= Faster builds\n:Authors: Ann Roe\n:Status: Draft\n\nBuilds get faster.\n"),
        ("a.md", "# Faster builds\n\n- ✍️ Authors: Ann Roe\n- 🚦 Status: Draft\n"),
    ],
)
def test_a_header_gives_the_same_fields_however_it_is_set(collect, name, text):
    docs = collect({name: text})
    [kind] = docs.catalog().kinds
    rows = docs.query(f'SELECT _name, Authors, Status FROM "{kind.name}"').table.rows
    assert rows == [["Faster builds", "Ann Roe", "Draft"]]


def test_a_printed_title_is_the_largest_line_and_a_formula_is_no_heading(collect):
    pdf = FPDF()
    pdf.add_page()
    body = [(10, "The method is tried on three sets of data, and it does well on each of them.")] * 6
    for size, line in [
        (8, "Journal of Yards 27, 2012"),
        (16, "Sorting Crates by Weight"),
        *body,
        (22, "|x| = (a)"),
        *body,
    ]:
        pdf.set_font("helvetica", size=size)
        pdf.cell(text=line)
        pdf.ln(12)
    [kind] = collect({"roe12.pdf": bytes(pdf.output())}).catalog().kinds
    assert kind.examples == ["Sorting Crates by Weight"]
