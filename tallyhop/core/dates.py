"""Dates in their usual spellings. A date that can be read two ways is never guessed."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

_NAMES = (
    "january januar januari janvier enero jan",
    "february februar februari février febrero feb",
    "march märz mars marzo maart mar",
    "april avril abril apr",
    "may mai maj mayo mei",
    "june juni juin junio jun",
    "july juli juillet julio jul",
    "august augusti août agosto aug",
    "september septembre septiembre sept sep",
    "october oktober octobre octubre oct okt",
    "november novembre noviembre nov",
    "december dezember décembre diciembre dec dez",
)
MONTHS = {name: number for number, names in enumerate(_NAMES, 1) for name in names.split()}
_MONTH = "(?P<month>" + "|".join(sorted(MONTHS, key=len, reverse=True)) + r")\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4})"
_NUMERIC = r"(?P<a>\d{1,2})(?P<mark>[-/.])(?P<b>\d{1,2})(?P=mark)(?P<year>\d{4}|(?<![.])\d\d|(?<=\.\d\d\.)\d\d)"
_TIME = r"(?:(?:T|,? )\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:Z| ?[-+]\d\d:?\d\d| UTC| GMT)?)?"
_SPELLINGS = [
    re.compile(rf"(?<![\w./-]){pattern}(?![\w/]|[.-]\d)", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}",
        rf"{_YEAR}年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_NUMERIC}{_TIME}",
        rf"{_DAY}[ /-]?(?:of |de )?{_MONTH},?[ /-]?(?:de )?{_YEAR}{_TIME}",
        rf"{_DAY}-{_MONTH}-(?P<year>\d\d)",
        rf"{_MONTH} {_DAY} ?,? {_YEAR}{_TIME}",
        rf"{_MONTH},?[ -](?:of )?{_YEAR}",
        rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])",
    )
]
_CENTURY_PIVOT = 69  # two-digit years follow POSIX: 69 is 1969 and 68 is 2068
_CLOCK = re.compile(
    r"(?<![\d:+-])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])\.?[Mm]\b)?"
    r"(?: ?(Z|UTC|GMT|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)\b)?"
)


@dataclass(frozen=True, slots=True)
class Period:
    """The days from `first` to `last`, both included, and where they are written."""

    first: date
    last: date
    start: int = 0
    end: int = 0
    ambiguous: bool = False
    """Day and month could change places; `first` is the day-first reading."""


def period_of(year: int, month: int | None = None, day: int | None = None) -> tuple[date, date]:
    """The first and last day of a year, a month or a day. Raises ValueError if there is no such day."""
    if month is None:
        return date(year, 1, 1), date(year, 12, 31)
    first = date(year, month, 1 if day is None else day)
    return first, first if day else date(year, month, calendar.monthrange(year, month)[1])


def read_year(digits: str) -> int:
    year = int(digits)
    return year + (1900 if year >= _CENTURY_PIVOT else 2000) if len(digits) == 2 else year


def day_first_in(text: str) -> bool | None:
    """What a date in digits proves about the order of day and month, if anything."""
    match = _SPELLINGS[2].search(text)
    if not match or (int(match["a"]) > 12) == (int(match["b"]) > 12):
        return None
    return int(match["a"]) > 12


def _period(match: re.Match[str], day_first: bool | None) -> Period:
    parts = match.groupdict()
    year = read_year(parts["year"])
    if "a" not in parts:
        month = MONTHS.get(parts["month"].lower()) or int(parts["month"])
        return Period(*period_of(year, month, int(parts["day"]) if "day" in parts else None), *match.span())
    day, month = int(parts["a"]), int(parts["b"])
    order = next((o for o in (day_first_in(match[0]), day_first, parts["mark"] == "." or None) if o is not None), None)
    if order is False:
        day, month = month, day
    return Period(*period_of(year, month, day), *match.span(), ambiguous=order is None and day != month)


def find_dates(text: str, day_first: bool | None = None) -> list[Period]:
    """Every day or month that is written with its year, in the order of the text."""
    found: list[Period] = []
    if re.search(r"\d\d\d\d|[-/.]\d\d", text):
        for spelling in _SPELLINGS:
            for match in spelling.finditer(text):
                if all(match.end() <= other.start or match.start() >= other.end for other in found):
                    try:
                        found.append(_period(match, day_first))
                    except ValueError:
                        continue
                    if match.span() == (0, len(text)):
                        return found
    return sorted(found, key=lambda period: period.start)


def iso(ordinal: float) -> str:
    return date.fromordinal(int(ordinal)).isoformat()


def time_in(text: str) -> timedelta:
    """The time of day that follows a date, as its clock showed it. Zero where there is none."""
    match = _CLOCK.search(text) if ":" in text else None
    if not match:
        return timedelta()
    hours = int(match[1]) if not match[4] else int(match[1]) % 12 + 12 * (match[4].lower() == "p")
    return timedelta(hours=hours, minutes=int(match[2]), seconds=float(match[3] or 0))


def offset_in(text: str) -> timedelta | None:
    """How far the clock of a time of day was ahead of UTC, if it says."""
    match = _CLOCK.search(text) if ":" in text else None
    if not match or not match[5]:
        return None
    digits = re.sub(r"\D", "", match[5]).ljust(4, "0")
    return timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) * (-1 if match[5][0] == "-" else 1)
