"""Pictures are found by a model's description, which is never taken for the document's own words."""

import io
from pathlib import Path
from types import SimpleNamespace

import docx
import pptx
import pytest
from fpdf import FPDF
from PIL import Image

from tallyhop import Collection, InputError
from tallyhop.core.data import DESCRIBED
from tallyhop.ingest.document import Description
from tallyhop.ingest.readers import speech
from tests.support.pictures import SHOWN, colour_of, picture, seeing, sent
from tests.support.scripted import Fault

INCH = 914_400
LOGO, ICON = picture("blue"), picture("blue", (32, 32))
MENTIONS = "SELECT _source FROM files f WHERE mentions(f, '{}')"


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(*colours):
    document = docx.Document()
    document.add_picture(io.BytesIO(LOGO), width=INCH)
    document.add_paragraph("The survey was made in May.")
    for colour in colours:
        document.add_picture(io.BytesIO(picture(colour)), width=4 * INCH)
    document.add_picture(io.BytesIO(ICON), width=4 * INCH)
    document.add_paragraph("Nothing else was seen.")
    return saved(document)


def slides():
    deck = pptx.Presentation()
    for n in range(3):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = f"Survey, day {n}"
        slide.shapes.add_picture(io.BytesIO(LOGO), 0, 0, 3 * INCH)
    deck.slides[1].shapes.add_picture(io.BytesIO(picture("green")), INCH, INCH, 4 * INCH)
    return saved(deck)


def pdf():
    file = FPDF()
    file.set_font("helvetica")
    for n in range(2):
        file.add_page()
        file.cell(text=f"The survey was made in May, and this is its part {'AB'[n]}.")
        file.image(io.BytesIO(LOGO), x=170, y=30, w=20)
    file.image(io.BytesIO(picture("green")), x=20, y=80, w=120)
    return bytes(file.output())


@pytest.mark.parametrize(
    ("name", "content", "page"),
    [
        ("a.jpg", picture("green", format_="JPEG"), None),
        ("a.docx", word("green", "green"), None),
        ("a.pptx", slides(), 2),
        ("a.pdf", pdf(), 2),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_picture_is_found_marked_and_opened_and_logos_are_passed_over(collect, server, name, content, page):
    docs = collect({name: content, "logo.png": LOGO, "notes.md": "No bird was seen."}, **seeing(server))
    assert [sent(call) for call in server.calls] == ["green"]
    [hit] = docs.search("heron", "keyword")
    assert (hit.source, hit.page, hit.text) == (name, page, f"{DESCRIBED}: {SHOWN['green']}")
    answer = docs.query(MENTIONS.format("heron"))
    [citation] = [each for each in answer.citations if "heron" in each.quote]
    assert (citation.described_by, citation.section.endswith(DESCRIBED)) == ("openai:eye", True)
    assert "openai:eye" in answer.notice("described")
    assert colour_of(docs.excerpt(name, citation.start, citation.end).picture) == "green"


def test_the_words_beside_a_picture_stay_the_documents_own(collect, server):
    docs = collect({"a.docx": word("green")}, **seeing(server))
    citation = docs.query(MENTIONS.format("nothing else")).citations[-1]
    assert (citation.quote, citation.described_by) == ("Nothing else was seen.", None)
    assert docs.excerpt("a.docx", citation.start, citation.end).picture is None


def test_a_videos_key_frames_are_described_once_a_scene(collect, server):
    av = pytest.importorskip("av", reason="the `speech` extra is not installed")
    with av.open(file := io.BytesIO(), "w", "mp4") as video:
        stream = video.add_stream("mpeg4", rate=1, width=320, height=240, options={"g": "2"})
        for colour in ["red"] * 6 + ["green"] * 6:
            video.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (320, 240), colour))))
        video.mux(stream.encode())
    docs = collect({"walk.mp4": file.getvalue()}, **seeing(server))
    assert sorted(map(sent, server.calls)) == ["green", "red"]
    assert docs.search("heron", "keyword")[0].section == f"0:00:06 > {DESCRIBED}"


def test_a_frame_stands_between_what_is_said_before_and_after_it(monkeypatch):
    pytest.importorskip("faster_whisper", reason="the `speech` extra is not installed")
    said = [
        [SimpleNamespace(start=start, end=start + 4, text=text)] for start, text in ((0.5, "Look."), (40.2, "Gone."))
    ]
    monkeypatch.setattr(speech, "_stretches", lambda data: said)
    text = speech.read_speech(b"", {20: [Description("1", "eye", "A heron.")]}).text
    assert text.split("\n\n")[:-1] == [
        "0:00:00 to 0:00:04", "Look.", "0:00:20", f"{DESCRIBED}: A heron.", "0:00:40 to 0:00:44", "Gone.",
    ]  # fmt: skip


def test_only_the_option_sends_a_picture_and_a_later_sync_without_it_keeps_the_descriptions(collect, server):
    files = {"a.docx": word("green")}
    assert collect(files, **server.options).search("heron", "keyword") == []
    assert server.calls == []
    collect({}, **seeing(server))
    docs = collect({"a.docx": word("red", "green")}, **server.options)
    assert [sent(call) for call in server.calls] == ["green"]
    assert [len(docs.search(word, "keyword")) for word in ("heron", "tractor")] == [1, 0]
    assert len(collect({}, **seeing(server)).search("tractor", "keyword")) == 1


def test_a_picture_is_described_once_whatever_files_hold_it(collect, server, write):
    docs = collect({"a.png": picture("green"), "b.docx": word("green")}, **seeing(server))
    folder = write({"c.docx": word("green", "red")})
    (folder / "a.png").rename(folder / "moved.png")
    docs.ingest(folder, vectors_now=False)
    assert docs.ingest(folder, vectors_now=False).unchanged == 3
    assert [sent(call) for call in server.calls] == ["green", "red"]
    assert {hit.source for hit in docs.search("heron", "keyword")} == {"moved.png", "b.docx", "c.docx"}


def test_a_failed_picture_is_named_and_is_the_only_one_that_is_tried_again(server, write):
    options, folder = seeing(server), write({"a.docx": word("red", "green")})
    server.script["picture"] = lambda call: Fault(400, "too dark") if sent(call) == "green" else SHOWN["red"]
    with Collection("store", vectors=False, **options) as docs:
        [warning] = docs.ingest(folder).warnings
        assert warning.startswith("a.docx: picture 3 was not described")
        assert "too dark" in warning
        assert len(docs.search("tractor", "keyword")) == 1
        seeing(server)
        server.calls.clear()
        assert docs.ingest(folder).warnings == []
        assert [sent(call) for call in server.calls] == ["green"]
        assert len(docs.search("heron", "keyword")) == 1


def test_a_picture_is_copied_with_its_store_and_leaves_it_with_its_file(collect, server, any_store):
    docs = collect({"a.docx": word("red"), "b.png": picture("green")}, "first", **seeing(server))
    with Collection(any_store, vectors=False) as copy:
        docs.copy_to(copy)
        [hit] = copy.search("heron", "keyword")
        assert colour_of(copy.excerpt(hit.source, hit.start, hit.end).picture) == "green"
    docs.remove("b.png")
    Path("docs/b.png").unlink()
    collect({"a.docx": word()}, "first").close()
    docs.close()
    kept = b"".join(file.read_bytes() for file in Path("first").rglob("*") if file.is_file())
    assert [trace for trace in (b"heron", b"tractor", b"data:image") if trace in kept] == []


def test_the_command_line_takes_the_option(server, write, run):
    flags = ["--vision-model", "openai:eye", "--base-url", seeing(server)["base_url"], "--no-vectors"]
    assert run("ingest", write({"a.png": picture("red")}), *flags)[0] == 0
    assert SHOWN["red"] in run("search", "tractor", "--no-vectors")[1]


@pytest.mark.parametrize("name", ["local", "smolvlm"])
def test_a_vision_model_needs_a_provider(name):
    with pytest.raises(InputError, match="--vision-model takes provider:name"):
        Collection("store", vision_model=name)


def test_an_edit_forgets_only_the_pictures_that_it_took_out(collect, server, any_store):
    collect({"a.docx": word("red", "green")}, any_store, **seeing(server))
    resources = collect({"a.docx": word("green")}, any_store).resources
    [note] = resources.loop.run(resources.store().notes_about("docs/a.docx")).values()
    assert SHOWN["green"] in note
