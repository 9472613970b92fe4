"""What was typed or ticked in a PDF's form. None of it is in the text of the page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pdfminer.pdftypes import resolve1
from pdfminer.psparser import PSLiteral
from pdfminer.utils import decode_text

_RADIO, _PUSH_BUTTON = 1 << 15, 1 << 16  # field flags: ISO 32000-1, table 226
_DEEPEST = 8  # parents


@dataclass(frozen=True, slots=True)
class FormField:
    name: str
    """For programs: it may be as little as "Text3"."""
    tip: str
    value: str
    left: float
    top: float
    bottom: float
    is_tick: bool


def _text(value: Any) -> str:
    if isinstance(value := resolve1(value), list):
        return "; ".join(map(_text, value))
    value = value.name if isinstance(value, PSLiteral) else value
    return " ".join(
        (decode_text(value) if isinstance(value, bytes) else value if isinstance(value, str) else "").split()
    )


def _inherited(data: Mapping[str, Any]) -> dict[str, Any]:
    found = dict(data)
    for _ in range(_DEEPEST):
        data = resolve1(data.get("Parent")) or {}
        found = {**data, **found}
    return found


def filled_in(annotations: Any, height: float) -> list[FormField]:
    """Of a group of radio buttons, the first stands for all.

    `annotations` are pdfminer's. pdfplumber's follow every reference, and a field's parent refers back to it.
    """
    found: dict[str, FormField] = {}
    for each in map(resolve1, resolve1(annotations) or ()):
        data = _inherited(each if isinstance(each, dict) else {})
        sort, flags, value = _text(data.get("FT")), resolve1(data.get("Ff")) or 0, _text(data.get("V"))
        if sort not in ("Tx", "Ch", "Btn") or flags & _PUSH_BUTTON:
            continue
        if is_tick := sort == "Btn" and not flags & _RADIO:
            value = "no" if (value or _text(data.get("AS"))) in ("", "Off") else "yes"
        elif sort == "Btn" and value == "Off":
            value = ""
        left, low, right, high = map(resolve1, resolve1(data.get("Rect")) or (0, 0, 0, 0))
        name, place = _text(data.get("T")), (min(left, right), height - max(low, high), height - min(low, high))
        found.setdefault(
            name if flags & _RADIO else str(place), FormField(name, _text(data.get("TU")), value, *place, is_tick)
        )
    return sorted(found.values(), key=lambda each: (round(each.top), each.left))
