"""The periods that reports cover: a fiscal year, or a quarter or half of one."""

import re
from dataclasses import dataclass

from tallyhop.core.dates import read_year

YEAR = r"(?:19|20)\d\d"
_FISCAL = r"(?:FYE? ?|(?:fiscal|financial)(?: years?)? )"
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_PART = rf"(?P<part>Q[1-4]|[1-4]Q|H[12]|[12]H|9M|(?:{'|'.join(_ORDINALS)})[ -](?:fiscal )?(?:quarter|half))"
_SPELLINGS = [
    re.compile(rf"(?<![^\W_])(?<![$€£])(?<!\d[.,]){pattern}(?![^\W_]|[.,]\d)", re.IGNORECASE)
    for pattern in (
        rf"{_PART},?[ _-]?(?:of |in )?{_FISCAL}?(?P<year>{YEAR})",
        rf"{_PART}(?: ?FY ?| ?['’]|)(?P<year>\d\d)",
        rf"{_FISCAL}?(?P<year>{YEAR})[ _-]?{_PART}",
        rf"FY(?P<year>\d\d)[ _-]?{_PART}",
        rf"{_FISCAL}?(?P<opens>{YEAR})(?:/|[-–](?=\d\d(?![\d-])))(?P<year>(?:19|20)?\d\d)",
        rf"{_FISCAL}?(?P<year>{YEAR})",
        r"FY ?['’]?(?P<year>\d\d)",
    )
]
_LAST_MONTH = {"Q1": 3, "Q2": 6, "H1": 6, "Q3": 9, "9M": 9, "Q4": 12, "H2": 12, "": 12}


@dataclass(frozen=True, slots=True)
class Fiscal:
    year: int
    part: str = ""
    """Q1 to Q4, H1, H2 or 9M. Empty for the whole year. A year that ends with another quarter is "Q2-trailing"."""

    def __str__(self) -> str:
        return f"{self.part} {self.year}" if self.part else f"FY{self.year}"

    @property
    def order(self) -> int:
        """Grows with the month in which the period ends."""
        return self.year * 12 + _LAST_MONTH[self.part[:2]]

    def year_before(self) -> "Fiscal":
        return Fiscal(self.year - 1, self.part)

    def before(self) -> "Fiscal":
        """The period of the same length that ends where this one starts."""
        if self.part in ("", "9M"):
            return self.year_before()
        letter, n = self.part[0], int(self.part[1])
        return (
            Fiscal(self.year, f"{letter}{n - 1}") if n > 1 else Fiscal(self.year - 1, "Q4" if letter == "Q" else "H2")
        )


def _part(written: str) -> str:
    first, *rest = re.split("[ -]", written.lower())
    if rest:
        return f"{rest[-1][0].upper()}{_ORDINALS[first]}"
    return written.upper()[::-1] if written[0].isdigit() and first != "9m" else written.upper()


def find_fiscal(text: str) -> list[tuple[int, int, Fiscal]]:
    """Each period with its start and end, in the order of the text. 2022/23 is the year in which it ends."""
    found: list[tuple[int, int, Fiscal]] = []
    for spelling in _SPELLINGS:
        for match in spelling.finditer(text):
            parts, year = match.groupdict(), read_year(match["year"])
            period = Fiscal(year, _part(parts["part"]) if "part" in parts else "")
            is_period = period.part in _LAST_MONTH and ("opens" not in parts or int(parts["opens"]) + 1 == year)
            if is_period and all(match.end() <= start or match.start() >= end for start, end, _ in found):
                found.append((*match.span(), period))
    return sorted(found, key=lambda each: each[0])


def year_ending(year: int, month: int, day: int) -> int:
    """A year of 52 weeks can end in the first days of January, and is still called by the year before."""
    return year - (month == 1 and day <= 7)
