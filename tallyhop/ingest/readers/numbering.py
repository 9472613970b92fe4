"""The numbers that a word processor or a browser puts before clauses. None of them is in the text."""

import re
from dataclasses import dataclass, field

_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40,
    "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Level:
    style: str = "1"
    """How it writes one: 1, 01, a, A, i or I."""
    template: str = ""
    """%2 stands for the number of the second level. A bullet has none."""
    start: int = 1


@dataclass(slots=True)
class Numbering:
    levels: dict[int, Level]
    counts: dict[int, int] = field(default_factory=dict)

    def next(self, depth: int, restart: int | None = None) -> str:
        level = self.levels.get(depth, Level())
        own = self.counts.get(depth, level.start - 1) + 1 if restart is None else restart
        self.counts = {n: count for n, count in self.counts.items() if n < depth} | {depth: own}

        def number(match: re.Match[str]) -> str:
            of = self.levels.get(int(match[1]) - 1, Level())
            return numeral(self.counts.setdefault(int(match[1]) - 1, of.start), of.style)

        return re.sub(r"%(\d)", number, level.template)


def numeral(number: int, style: str) -> str:
    if style.lower() not in ("a", "i") or not 0 < number < 4000:
        return f"{number:02}" if style == "01" else str(number)
    text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26) if style.lower() == "a" else ""
    for letters, worth in _ROMAN.items() if not text else ():
        times, number = divmod(number, worth)
        text += letters * times
    return text.upper() if style.isupper() else text
