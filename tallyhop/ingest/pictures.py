"""Find the pictures in a file that are worth describing: no logo, no icon, and each only once."""

import base64
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from PIL import Image, ImageChops, ImageOps, ImageStat

from tallyhop.core.data import digest_of, stem_of
from tallyhop.ingest import readers
from tallyhop.ingest.readers.pictures import frames_of
from tallyhop.ingest.readers.speech import clock
from tallyhop.ingest.readers.styled import open_package

_LARGEST = 1024  # pixels along the longer side; providers scale a larger picture down, and the store keeps this one
_TINY = 100  # pixels along the shorter side
_LOGO = 90  # points along the longer side, as a document shows it
_ORNAMENT = 3  # times in one document, from which a picture is part of its layout
_BACKGROUND = 0.8  # of a page; under text, such a picture is a scan or the paper
_SAME_SCENE = 8  # of 255; the mean difference under which a key frame shows nothing new
_EMU = 12_700  # in a point
_NAMED_AS_A_LOGO = re.compile(r"(?i)(?<![a-z])(?:logo|icon|favicon)(?![a-z])")


class _Found(NamedTuple):
    place: str | int
    label: str
    image: Image.Image


@dataclass(frozen=True, slots=True)
class Picture:
    id: str
    """Of its pixels."""
    place: str | int
    label: str
    """What a message calls it."""
    address: str
    """The picture itself, as a `data:` address."""


def pictures_in(name: str, data: bytes) -> list[Picture]:
    reader = readers.FORMATS[readers.format_of(name)].partition(":")[0]
    if reader == "pictures" and _NAMED_AS_A_LOGO.search(stem_of(name)):
        return []
    found = [_prepared(each) for each in _FINDERS[reader](data) if min(each.image.size) >= _TINY]
    times = Counter(each.id for each in found)
    first = {each.id: each for each in reversed(found)}
    return [each for each in found if first[each.id] is each and (times[each.id] < _ORNAMENT or reader == "speech")]


def _prepared(found: _Found) -> Picture:
    image = found.image.point(lambda level: level / 256) if found.image.mode.startswith("I;16") else found.image
    image = image.convert("RGBA")
    image.thumbnail((_LARGEST, _LARGEST))
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.save(packed := io.BytesIO(), "JPEG", quality=85)
    address = f"data:image/jpeg;base64,{base64.b64encode(packed.getvalue()).decode()}"
    return Picture(digest_of(str(image.size), image.tobytes()), found.place, found.label, address)


def _in_a_file(data: bytes) -> Iterator[_Found]:
    for page, frame in enumerate(frames_of(Image.open(io.BytesIO(data))), 1):
        yield _Found(page, f"page {page}" if page > 1 else "the picture", frame)


def _embedded(blip: Any, part: Any, place: str | int, label: str) -> Iterator[_Found]:
    """Drawing formats, such as EMF, are not pixels and are left out."""
    shown = blip.xpath("ancestor::*[local-name()='pic']//*[local-name()='xfrm']/*[@cx]")
    if shown and max(int(shown[0].get("cx")), int(shown[0].get("cy"))) < _LOGO * _EMU:
        return
    with suppress(OSError, Image.DecompressionBombError):
        yield _Found(place, label, ImageOps.exif_transpose(Image.open(io.BytesIO(part.blob))))


def _in_word(data: bytes) -> Iterator[_Found]:
    import docx

    open_package(data)
    document = docx.Document(io.BytesIO(data))
    for n, link in enumerate(document.element.body.xpath(".//a:blip[not(ancestor::w:del)]/@r:embed"), 1):
        if part := document.part.related_parts.get(link):
            yield from _embedded(link.getparent(), part, str(link), f"picture {n}")


def _in_slides(data: bytes) -> Iterator[_Found]:
    import pptx

    open_package(data)
    for page, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        for link in slide.element.xpath(".//p:pic/p:blipFill/a:blip/@r:embed"):
            yield from _embedded(link.getparent(), slide.part.related_part(link), page, f"a picture on slide {page}")


def _in_a_pdf(data: bytes) -> Iterator[_Found]:
    import pypdfium2 as pdfium

    from tallyhop.ingest.readers.pdf_lines import PDFIUM

    with PDFIUM, pdfium.PdfDocument(data) as pdf:
        for number, page in enumerate(pdf, 1):
            has_text, paper = bool(page.get_textpage().count_chars()), page.get_width() * page.get_height()
            for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
                left, bottom, right, top = image.get_bounds()
                is_background = has_text and (right - left) * (top - bottom) > _BACKGROUND * paper
                is_logo = not image.level and max(right - left, top - bottom) < _LOGO  # a form scales what it holds
                if not (is_background or is_logo or min(image.get_px_size()) < _TINY):
                    with suppress(pdfium.PdfiumError):
                        pixels = image.get_bitmap(render=True).to_pil().copy()
                        yield _Found(number, f"a picture on page {number}", pixels)
            page.close()


def _in_a_video(data: bytes) -> Iterator[_Found]:
    import av

    with av.open(io.BytesIO(data)) as container:
        for stream in container.streams.video[:1]:
            stream.codec_context.skip_frame = "NONKEY"
            scene = None
            for frame in container.decode(stream):
                image = frame.to_image()
                small = image.resize((32, 32))
                if scene is None or max(ImageStat.Stat(ImageChops.difference(small, scene)).mean) >= _SAME_SCENE:
                    scene = small
                    yield _Found(int(frame.time or 0), f"the frame at {clock(frame.time or 0)}", image)


_FINDERS: dict[str, Callable[[bytes], Iterator[_Found]]] = {
    "pictures": _in_a_file, "word": _in_word, "slides": _in_slides, "pdf": _in_a_pdf, "speech": _in_a_video,
}  # fmt: skip
