"""Documents and mail as people write and save them."""

import io
from email.message import EmailMessage

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, TextStringObject


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def text_of(collection):
    [source] = collection.sources()
    return collection.excerpt(source.id, 0, 1, 10_000).quote + collection.excerpt(source.id, 0, 1, 10_000).after


def struck_word():
    document = docx.Document()
    paragraph = document.add_paragraph("The deposit is ")
    paragraph.add_run("£80 ").font.strike = True
    paragraph.add_run("£120.")
    return saved(document)


STRUCK = {
    "terms.docx": struck_word(),
    "terms.html": "<p>The deposit is <del>£80 </del>£120.<!-- it was £80 --></p>",
    "terms.md": "The deposit is ~~£80~~ £120. <!-- it was £80 -->\n",
    "terms.rtf": r"{\rtf1\ansi The deposit is {\strike \'a380 }\'a3120.\par}",
}


@pytest.mark.parametrize("name", STRUCK)
def test_struck_text_and_comments_are_not_live(collect, name):
    assert collect({name: STRUCK[name]}).search("deposit", "keyword")[0].text.split() == [
        "The",
        "deposit",
        "is",
        "£120.",
    ]


def agreement():
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="{form}"/></w:lvl>'
        for n, form in enumerate(["%1.", "%1.%2"])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {nsdecls("w")} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    clauses = ["Payment", "Invoices are due within 30 days.", "Ending", "A breach needs 14 days of notice."]
    for depth, text in zip([0, 1, 0, 1, 1], [*clauses, "Any other end needs 90 days of notice."], strict=True):
        number = f'<w:numPr {nsdecls("w")}><w:ilvl w:val="{depth}"/><w:numId w:val="90"/></w:numPr>'
        document.add_paragraph(text)._p.get_or_add_pPr().append(parse_xml(number))
    document.sections[0].header.paragraphs[0].text = "Reference: WC-77"
    return saved(document)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many days of notice does clause 2.2 require?", 90),
        ("Which clause says when invoices are due?", "1.1"),
        ("What is the title of section 2?", "Ending"),
        ("How many days of notice does clause 3.2 require?", None),
    ],
)
def test_automatic_clause_numbers_can_be_asked_for(collect, encoders, question, value):
    assert str(collect({"agreement.docx": agreement()}).ask(question).value) == str(value)


def test_a_page_header_is_read(collect):
    assert "WC-77" in text_of(collect({"agreement.docx": agreement()}))


def test_a_row_that_starts_late_keeps_its_columns(collect):
    document = docx.Document()
    table = document.add_table(0, 3)
    for row in (["Team", "Item", "Amount"], ["Yard", "Hose", "60"], ["", "Seeds", "(40)"], ["Hall", "Lamp", "5"]):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    late = table.rows[2]._tr
    late.remove(late.tc_lst[0])
    late.get_or_add_trPr().append(parse_xml(f'<w:gridBefore {nsdecls("w")} w:val="1"/>'))
    costs = collect({"costs.docx": saved(document)})
    assert costs.query("SELECT Item FROM costs WHERE Amount < 0").table.rows == [["Seeds"]]


def test_a_page_is_read_in_the_encoding_that_it_declares(collect):
    page = '<meta charset="windows-1250"><p>Łódź leży nad Łódką.</p>'.encode("cp1250")
    assert text_of(collect({"miasto.html": page})).strip() == "Łódź leży nad Łódką."


BRIDGES = [
    ("Bridge", "Span", "Cost"),
    ("Abbot Crossing", "12", "500"),
    ("Eel Weir", "40", "70"),
    ("Gull Reach", "9", "1"),
    ("Cinder Path", "14", "0"),
]


def test_a_table_on_a_turned_page_is_read(collect):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=11)
    with pdf.rotation(90, 40, 250):
        for n, row in enumerate(BRIDGES):
            for column, cell in enumerate(row):
                pdf.text(40 + 50 * column, 250 + 8 * n, cell)
    assert collect({"bridges.pdf": bytes(pdf.output())}).query("SELECT sum(Cost) FROM bridges").value == 571


def form(site, is_ticked):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=11)
    pdf.text(20, 20, "Application for a plot")
    writer = PdfWriter(clone_from=io.BytesIO(pdf.output()))
    tick = NameObject("/Yes" if is_ticked else "/Off")
    fields = ArrayObject()
    for top, name, sort, value in [(700, "Site", "/Tx", TextStringObject(site)), (650, "Shed wanted", "/Btn", tick)]:
        own = {"/Subtype": NameObject("/Widget"), "/FT": NameObject(sort), "/T": TextStringObject(name), "/V": value}
        own |= {"/Rect": ArrayObject(map(FloatObject, (200, top, 300, top + 20)))} | (
            {"/AS": tick} if sort == "/Btn" else {}
        )
        added = writer.add_annotation(0, DictionaryObject({NameObject(key): x for key, x in own.items()}))
        fields.append(added.indirect_reference)
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_filled_form_fields_and_ticks_are_fields(collect):
    given = [("Riverside", True), ("Gasworks", True), ("Riverside", False)]
    forms = collect({f"applications/{n}.pdf": form(*each) for n, each in enumerate(given)})
    sql = "SELECT count(*) FROM applications WHERE Site = 'Riverside' AND \"Shed wanted\" = 'yes'"
    assert forms.query(sql).value == 1


def mail(subject, day, text):
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = "ann@example.com", subject, f"{day} May 2025 09:00 +0000"
    message.set_content(text)
    return message


def test_a_quoted_reply_is_not_said_again_and_the_later_figure_answers(collect, encoders):
    said = "The repair will cost £900."
    reply = f"I was wrong. The repair will cost £1,350.\n\nOn Monday, Ann wrote:\n> There is a leak. {said}\n"
    thread = collect(
        {"1.eml": bytes(mail("Roof", 5, f"There is a leak. {said}")), "2.eml": bytes(mail("Re: Roof", 6, reply))}
    )
    assert [hit.source for hit in thread.search("leak", "keyword")] == ["1.eml"]
    assert thread.ask("How much will the repair cost?").value == 1350


def test_an_attachment_among_alternatives_is_found(collect):
    message = mail("Plan", 5, "See the note.")
    message.add_alternative("<p>See the note.</p>", subtype="html")
    message.add_alternative("The gate code is 4471.", disposition="attachment", filename="note.txt")
    assert "4471" in text_of(collect({"plan.eml": bytes(message)}))


def test_a_mailman_archive_splits_into_messages(collect):
    one = (
        "From ann at example.com  Mon May  5 09:00:00 2025\nFrom: ann at example.com (Ann)\nSubject: Roof {}\n\n{}\n\n"
    )
    archive = collect({"2025-May.txt": one.format(1, "From the yard it looks wet.") + one.format(2, "It is dry.")})
    assert [kind.count for kind in archive.catalog().kinds] == [2]


POLICY = "# Travel policy\n\nVersion: {}\nEffective: {}\n\nThis applies to all staff. The hotel limit is £{} a night.\n"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What is the hotel limit?", 145),
        ("What was the hotel limit in version 1 of the travel policy?", 110),
        ("What was the hotel limit in May 2023?", 110),
    ],
)
def test_the_current_version_answers_unless_another_is_named(collect, encoders, question, value):
    old, new = POLICY.format(1, "1 March 2022", 110), POLICY.format(2, "1 July 2024", 145)
    assert (
        collect({"travel-policy-2022.md": old, "travel-policy-2024.md": new}).ask(question).value == f"£{value} a night"
    )


HEADS = {
    "toml": '+++\nstatus = "{}"\ntags = ["a", "b"]\nopened = 2024-01-05\n+++\n',
    "fenced toml": '```toml\n[notice]\nstatus = "{}"\n\n[more]\ntags = ["a",\n"b"]\nopened = "2024-01-05"\n```\n',
    "fenced yaml": "```yaml\nstatus: {}\ntags: [a, b]\nopened: 2024-01-05\n```\n",
    "indented": "    Status: {}\n    Tags: a,\n          b\n    Opened: 05-Jan-2024\n****\n",
}


@pytest.mark.parametrize("form", HEADS)
def test_a_header_gives_the_same_fields_in_any_form(collect, form):
    given = enumerate(["open", "open", "shut"])
    notices = collect({f"notices/{n}.md": f"{HEADS[form].format(x)}\n# Notice {n}\n\nIt is so.\n" for n, x in given})
    answer = notices.query(
        "SELECT count(*) FROM notices WHERE status = 'open' AND len(tags) = 2 AND year(opened) = 2024"
    )
    assert answer.value == 2
