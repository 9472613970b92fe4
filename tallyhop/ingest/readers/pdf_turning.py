"""Turn the pages whose text is printed sideways, so that it can be read by its places like any other."""

import io
import math
from collections import Counter
from typing import Any

import pypdfium2 as pdfium

_SAMPLED = 60  # characters of a page
_FEWEST = 40  # characters; fewer label an axis


def upright(pdf: Any) -> bytes | None:
    """Changes the document, and gives it as saved. None if it was upright."""
    if not [n for n in range(len(pdf)) if _turn(pdf[n])]:
        return None
    pdf.save(saved := io.BytesIO())
    return saved.getvalue()


def _turn(page: Any) -> bool:
    text = page.get_textpage()
    count = text.count_chars()
    places = [i for i in range(0, count, count // _SAMPLED + 1) if not pdfium.raw.FPDFText_IsGenerated(text, i)]
    angles = Counter(round(pdfium.raw.FPDFText_GetCharAngle(text, i) / math.pi * 2) % 4 for i in places)
    quarters = max((1, 2, 3), key=angles.__getitem__)
    is_turned = count >= _FEWEST and angles[quarters] * 2 > len(places)
    if is_turned:
        matrix = pdfium.PdfMatrix().rotate(90 * quarters, ccw=True)
        left, bottom, right, top = matrix.on_rect(*page.get_mediabox())
        pdfium.raw.FPDFPage_TransFormWithClip(page, matrix.translate(-left, -bottom).to_raw(), None)
        for set_box in (page.set_mediabox, page.set_cropbox):
            set_box(0, 0, right - left, top - bottom)
        page.set_rotation(0)
    page.close()
    return is_turned
