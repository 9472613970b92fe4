"""Write out "last quarter" and its like as dates, for records that have a date."""

import re
from datetime import date, timedelta

from tallyhop.core.catalog import Catalog
from tallyhop.core.dates import find_dates, period_of

_RELATIVE = re.compile(
    r"(?i)(?P<before>\b(?:in|during|from|for|over|since|before|of) )?(?:the )?\b(?:(?P<which>last|previous|"
    r"this|current) "
    r"(?P<unit>week|month|quarter|year)|(?:last|past) (?P<n>\d{1,3}) (?P<units>day|week|month|year)s)\b(?! of\b|['’]s)"
)
_AS_OF = re.compile(
    r"(?i)\b(?:as (?:of|at|on)|(?:given that |if |assuming )?(?:today(?:['’]s date)?|it) is(?: now)?) (?:the )?$"
)
_LONGEST = 25  # words; in a longer question, such words quote some text
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def _month(number: int) -> tuple[date, date]:
    return period_of(number // 12, number % 12 + 1)


def _days(match: re.Match[str], today: date) -> tuple[date, date]:
    unit, now = (match["unit"] or match["units"]).lower(), today.year * 12 + today.month - 1
    if match["n"]:
        if unit not in _MONTHS:
            return today - timedelta(int(match["n"]) * (7 if unit == "week" else 1) - 1), today
        first, last = _month(now - int(match["n"]) * _MONTHS[unit])
        return min(first + timedelta(today.day), last + timedelta(1)), today
    back = match["which"].lower() in ("last", "previous")
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        return monday, monday + timedelta(6)
    start = now - now % _MONTHS[unit] - _MONTHS[unit] * back
    return _month(start)[0], _month(start + _MONTHS[unit] - 1)[1]


def written_out(question: str, catalog: Catalog, today: date) -> tuple[str, list[str]]:
    """The question with dates in the place of such words, and a note for each. Periods are the calendar's."""
    notes: list[str] = []
    given = next((day for day in find_dates(question) if _AS_OF.search(question, 0, day.start)), None)
    if given and _RELATIVE.search(question):
        rest = _AS_OF.sub("", question[: given.start]).rstrip(" ,(") + " " + question[given.end :].lstrip(" .,:)")
        return written_out(rest.strip(), catalog, given.last)
    is_about_set = re.search(
        r"(?i)\b(?:how many|list|which \w+s|total|average|sum|count|share|percentage|themes?|most|top|main)\b", question
    )
    is_dated = any(
        info.type == "date" and info.count * 2 > kind.count > 1
        for kind in catalog.kinds
        for info in kind.fields.values()
    )

    def dates(match: re.Match[str]) -> str:
        first, last = _days(match, today)
        notes.append(f'"{match[0].removeprefix(match["before"] or "")}" as {first} to {last}')
        before = (match["before"] or "").lower()
        return f"{before}{first}" if before in ("since ", "before ") else f"between {first} and {last}"

    is_stated = re.search(r"\b(?:19|20)\d\d\b", question)  # then "this year" may mean that one
    if not is_about_set or not is_dated or is_stated or len(question.split()) > _LONGEST:
        return question, []
    return _RELATIVE.sub(dates, question), notes
