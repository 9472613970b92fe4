"""Text in pictures and scans, with the `ocr` extra. Its models come inside its package."""

import io
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

from PIL import Image, ImageOps, ImageSequence

from tallyhop.core.errors import UnreadableError, install_hint
from tallyhop.ingest.document import Builder, Descriptions, Document

_SMALLEST = 300  # pixels along the longer side; anything smaller is an icon or a logo

Line = tuple[list[str], float, float, float]
"""Its cells, its left and top, and the height of its type."""


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def needs_ocr() -> UnreadableError:
    return UnreadableError(f"it is a picture or a scan; to read it, {install_hint('ocr')}")


def lines_in(picture: Image.Image, scale: float = 1) -> list[Line]:
    """The lines from top to bottom. Pieces that stand side by side are the cells of one line."""
    found = _engine()(picture.convert("RGB"))
    boxes = [] if found.boxes is None else [(box.min(axis=0), box.max(axis=0)) for box in found.boxes]
    if sum(high[1] - low[1] > 2 * (high[0] - low[0]) for low, high in boxes) * 2 > len(boxes) and scale > 0:
        return lines_in(picture.rotate(90, expand=True), -scale)  # on its side; the sign stops a second turn
    lines: list[Line] = []
    heights = sorted(high[1] - low[1] for low, high in boxes)
    for ((left, top), _), text in zip(boxes, found.txts or (), strict=True):
        size = float(heights[len(heights) // 2] / abs(scale))  # heights are too uneven to show headings
        if lines and abs(top / abs(scale) - lines[-1][2]) < size / 2:
            lines[-1][0].append(text)
        else:
            lines.append(([text], left / abs(scale), top / abs(scale), size))
    return lines


def text_in(picture: Image.Image) -> str:
    return "\n".join(" ".join(cells) for cells, *_ in lines_in(picture))


def embedded_text(data: bytes) -> str:
    """The text of a picture inside a document. Without OCR, or of an icon or a drawing format, there is none."""
    if not has_ocr():
        return ""
    try:
        picture = Image.open(io.BytesIO(data)).convert("RGB")
    except (OSError, Image.DecompressionBombError):
        return ""
    return text_in(picture) if max(picture.size) >= _SMALLEST else ""


def read_picture(data: bytes, descriptions: Descriptions) -> Document:
    if not (has_ocr() or descriptions):
        raise needs_ocr()
    out, picture = Builder(), Image.open(io.BytesIO(data))
    for page, frame in enumerate(frames_of(picture), 1):
        if picture.format == "TIFF":
            out.page()
        out.text(text_in(frame) if has_ocr() else "")
        out.pictures(descriptions.get(page, ()))
    return out.done()


def frames_of(picture: Image.Image) -> Iterator[Image.Image]:
    """The pages of a TIFF file, or the one picture of any other, turned upright."""
    return map(ImageOps.exif_transpose, ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture])
