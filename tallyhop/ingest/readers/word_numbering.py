"""Word's automatic numbering (ECMA-376, part 1, 17.9)."""

from typing import Any
from xml.etree.ElementTree import Element

from docx.oxml.ns import qn

from tallyhop.ingest.readers.numbering import Level, Numbering

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else str(found.get(qn("w:val"), ""))


def _levels(parent: Element) -> dict[int, Level]:
    return {
        int(each.get(qn("w:ilvl"), 0)): Level(
            _STYLES.get(style := _value(each, "{*}numFmt"), "1"),
            "" if style == "bullet" else _value(each, "{*}lvlText"),
            int(_value(each, "{*}start") or 1),
        )
        for each in parent.iterfind(".//{*}lvl")
    }


class WordNumbering:
    """Lists with one definition count on from each other, unless a list says where it starts."""

    def __init__(self, part: Element) -> None:
        self._definitions = {each.get(qn("w:abstractNumId")): each for each in part.iterfind("{*}abstractNum")}
        self._lists = {each.get(qn("w:numId")): each for each in part.iterfind("{*}num")}
        self._running: dict[Element, Numbering] = {}
        self._begun: set[tuple[str, int]] = set()

    def next(self, paragraph: Any, styles: list[Any]) -> str:
        """`styles` are the paragraph's own and those that it is based on."""
        holders = [paragraph, *styles]
        id_, depth = (
            next(filter(None, (_value(x, f"{{*}}pPr/{{*}}numPr/{{*}}{key}") for x in holders)), "0")
            for key in ("numId", "ilvl")
        )
        own = self._lists.get(id_)
        definition = None if own is None else self._definitions.get(_value(own, "{*}abstractNumId"))
        if own is None or definition is None:
            return ""
        if link := _value(definition, "{*}numStyleLink"):
            definition = next((x for x in self._definitions.values() if _value(x, "{*}styleLink") == link), definition)
        numbering = self._running.setdefault(definition, Numbering({}))
        numbering.levels = _levels(definition) | _levels(own)
        starts = (_value(x, "{*}startOverride") for x in own.iterfind("{*}lvlOverride") if x.get(qn("w:ilvl")) == depth)
        start = "" if (id_, int(depth)) in self._begun else next(starts, "")
        self._begun.add((id_, int(depth)))
        return numbering.next(int(depth), int(start) if start else None)
