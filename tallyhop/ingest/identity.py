"""Which document a file is: its organisation, period, date and type, from its path and its title page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from tallyhop.core.dates import find_dates
from tallyhop.core.fiscal import YEAR, Fiscal, find_fiscal, year_ending
from tallyhop.core.rows import Cell
from tallyhop.core.text import STOPWORDS, label_key, words, wordset
from tallyhop.ingest.document import Document
from tallyhop.ingest.figures.columns import column_of
from tallyhop.ingest.figures.tables import find_tables
from tallyhop.ingest.naming import CONTAINERS

ORGANISATION, PERIOD, FISCAL_YEAR, PERIOD_END = "organisation", "period", "fiscal year", "period end"
DATE, TYPE = "document date", "document type"
REPORTS = "file:reports:"
"""The group of all periodic reports."""
TABULATED = "@tabulated"
"""Marks the records whose text is worth searching for figures by period."""

# A periodic report is one record, however many like sections it has.
_REPORTS = {
    "quarterly report": r"(?:form )?10-? ?q|quarterly (?:report|statement)|q[1-4](?: \w+)? report",
    "annual report": r"(?:form )?(?:10-? ?k|[24]0-? ?f)|(?:annual|integrated) (?:\w+ )?(?:report|accounts|review)s?",
    "interim report": r"(?:interim|half[- ]year(?:ly)?) (?:\w+ )?(?:report|results|statements?)",
    "earnings release": r"earnings(?: release)?$|earnings release|(?:financial|quarter(?:ly)?|annual|year) results",
    "financial statements": r"financial (?:statements|report)|financials|statutory accounts",
}
_OTHERS = (
    "minutes|agenda|policy|contract|agreement|invoice|budget|forecast|price list|memo|proposal|handbook|manual|"
    "presentation|transcript|letter|plan|report"
)
_LEGAL = (
    r"inc|incorporated|corp|corporation|company|co|ltd|limited|plc|llc|llp|l\.?p|gmbh|ag|se|s\.?a|n\.?v|b\.?v|ab|asa|"
    r"a/s|oyj?|s\.?p\.?a|pty"
)
_NAMED = re.compile(rf"((?:[A-Z0-9][\w.&'’-]*,? (?:(?:&|and|of) )?){{1,6}}?)(?=[A-Z])(?i:{_LEGAL})\b(?![\w-])")
_NOT_NAMES = (
    STOPWORDS
    | CONTAINERS
    | wordset(
        """final draft copy signed scan scanned en eng web version v fy form report reports filing filings annual
        quarterly financial financials statements accounts results data pdf ar dated year years ended ending fiscal
        consolidated new old archive group summary review"""
    )
)
_OWN_ADDRESS = ("path", "permalink", "slug")
_TITLE_PAGE = 2500  # characters, where a format has no pages
_TITLE_LINES = 12
_LONGEST_LINE = 220
_LONGEST_NAME = 5  # words
_FEWEST_LINE_ITEMS = 2


@dataclass(frozen=True, slots=True)
class Identity:
    cells: tuple[Cell, ...] = ()
    """A value that only the path gives has an empty span."""
    is_report: bool = False
    is_tabulated: bool = False

    @property
    def name(self) -> str:
        values = {label_key(cell.label): cell.text for cell in self.cells}
        return " ".join(values[key] for key in (ORGANISATION, PERIOD, TYPE) if key in values)


def _spaced(path: str) -> list[str]:
    """The file's stem, then its folders from the inside out."""
    file = PurePosixPath(path)
    parts = [file.stem, *reversed(file.parent.parts)]
    return [re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z]{3})(?=20\d\d)|(?<!\d)-|-(?!\d)", " ", p) for p in parts]


def _report_in(text: str) -> tuple[str, re.Match[str]] | None:
    found = [(kind, m) for kind, pattern in _REPORTS.items() if (m := re.search(rf"(?i)\b(?:{pattern})\b", text))]
    return min(found, key=lambda each: each[1].start(), default=None)


def _name_in(text: str) -> str:
    """What is left of a file's name or a title without its type, its dates and its version."""
    spans = [(date.start, date.end) for date in find_dates(text)] + [each[:2] for each in find_fiscal(text)]
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    text = re.sub(rf"(?i)\b(?:{'|'.join(_REPORTS.values())}|{_OTHERS}|[qh]\d|v?\d+)\b", " ", text)
    kept = [word for word in re.findall(r"[^\W_][\w&'’.-]*|&", text) if word.lower() not in _NOT_NAMES]
    return " ".join(kept).strip("& .-") if len(kept) <= _LONGEST_NAME else ""


def name_in_path(path: str) -> str:
    return next(filter(None, map(_name_in, _spaced(path))), "")


def short_name(name: str) -> str:
    """An organisation as people call it: without its legal form, and not in capitals."""
    name = re.sub(r"(?i)^the |\.com\b", "", " ".join(name.split()))
    name = re.sub(rf"(?i)(?:,? (?:& |and )?(?:{_LEGAL})\b ?\.?)+$", "", name).strip(" ,.") or name
    is_one_case = name.isupper() or name.islower()
    return " ".join(
        w.capitalize() if is_one_case and (len(w) > 3 or " " in name or w.islower()) else w for w in name.split()
    )


def title_page_end(document: Document) -> int:
    """A cover may be only a picture, so the first lines after it count too."""
    return max(min(document.pages[1], 2 * _TITLE_PAGE), _LONGEST_LINE) if len(document.pages) > 1 else _TITLE_PAGE


def _title_lines(document: Document) -> list[Cell]:
    lines = re.finditer(r"[^\W_][^\n]*", document.text[: title_page_end(document)])
    return [Cell("", re.sub(r"[_*|]", " ", line[0]).strip(), *line.span()) for line in lines]


def _is_title(line: Cell) -> bool:
    """Prose that mentions a report does not make its document one."""
    lower = [word for word in line.text.split() if word.islower() and word not in STOPWORDS]
    is_labelled = re.match(r"(?i)(?:subject|re|fwd?|from|to):", line.text)
    return (
        len(line.text) <= _LONGEST_LINE
        and len(lower) <= 5
        and not is_labelled
        and not (lower and line.text[-1] in ".?")
    )


def _organisation(lines: list[Cell], path: str, title: Cell | None) -> Cell | None:
    for before, line in pairwise(lines):
        if mark := re.search(r"(?i)\(?exact name of", line.text):
            holder = line if mark.start() > 2 else before
            name = re.split(r" {3,}|\d-\d+ ", line.text[: mark.start()].strip() if holder is line else before.text)[-1]
            if 0 < len(name.split()) <= 2 * _LONGEST_NAME:
                return holder._replace(text=short_name(name))
    for line in filter(_is_title, lines[: 2 * _TITLE_LINES]):
        if (legal := _NAMED.match(line.text)) and (name := _name_in(legal[1])):
            return line._replace(text=short_name(legal[1] if not _report_in(legal[1]) else name))
    from_path = name_in_path(path)
    for line in filter(None, [title, lines[0] if lines and _is_title(lines[0]) else None]):
        name = _name_in(re.split(r"(?i) for the ", line.text)[0])
        if name[:1].isupper() and (line is title or not from_path or words(from_path)[0] in words(name)):
            return line._replace(text=short_name(name))
    return Cell("", short_name(from_path), 0, 0) if from_path else None


def _period_in_path(parts: list[str]) -> tuple[Fiscal | None, str]:
    """The period and the day that a path names. A year inside a serial number is neither."""
    for part in [*parts, " ".join(reversed(parts))]:
        days = [day for day in find_dates(part) if day.first == day.last and not day.ambiguous]
        periods = [p for start, end, p in find_fiscal(part) if not any(d.start <= start < d.end for d in days)]
        is_serial = re.search(rf"{YEAR}-\d{{3}}", part) or re.fullmatch(rf"[A-Za-z]{{1,4}} {YEAR}", part)
        if days or (periods and not (is_serial and not part.upper().startswith("FY"))):
            whole = [p for *_, p in find_fiscal(" ".join(reversed(parts))) if p.part]
            return next(iter(whole + periods), None), days[0].first.isoformat() if days else ""
    return None, ""


def _day_in_address(document: Document) -> list[Cell]:
    """A page may have its date only in its own address: /2024/02/08/title."""
    cells = (cell for block in document.blocks[:1] for cell in block.cells if cell.label in _OWN_ADDRESS)
    days = ((cell, re.search(rf"\b({YEAR})/(\d\d)/(\d\d)/", cell.text)) for cell in cells)
    return [cell._replace(label=DATE, text=day[0][:-1].replace("/", "-")) for cell, day in days if day][:1]


def _period_end(lines: list[Cell]) -> Cell | None:
    for line in lines:
        for mark in re.finditer(r"(?i)\b(?:year|period|quarter|months|weeks) (?:ended|ending|to):? +", line.text):
            days = find_dates(line.text[mark.end() : mark.end() + 30])
            if days and not days[0].start and not days[0].ambiguous:
                return line._replace(label=PERIOD_END, text=days[0].last.isoformat())
    return None


def has_figures(document: Document) -> bool:
    """Whether some table has line items under columns that are periods."""
    if document.sheets:
        return any(sum(bool(column_of(label)) for label in s.columns[-1]) > 1 for s in document.sheets)
    if not re.search(rf"(?:{YEAR}|FY ?\d\d)[^\n]{{1,40}}(?:{YEAR}|FY ?\d\d)|Q1\W+Q2", document.text):
        return False
    return any(
        sum(len({cell.start for cell in line.cells}) == 1 < len(line.cells) for line in table.rows)
        >= _FEWEST_LINE_ITEMS
        for table in find_tables(document.text)
    )


def identify(path: str, document: Document, given: Mapping[str, str]) -> Identity:
    """What is derived, under what the user has `given`. A period and its year are kept in step."""
    derived = _derived(path, document)
    own = {label_key(label): Cell(label, value, 0, 0) for label, value in given.items()}
    for key in (PERIOD, FISCAL_YEAR):
        for *_, period in find_fiscal(own[key].text)[:1] if key in own else ():
            own = {cell.label: cell for cell in _period_cells(period)} | own
    cells = {cell.label: cell for cell in derived.cells} | own
    is_report = bool(PERIOD in cells and _report_in(own[TYPE].text)) if TYPE in own else derived.is_report
    return Identity(tuple(cells.values()), is_report, derived.is_tabulated or (is_report and not document.sheets))


def _period_cells(period: Fiscal) -> list[Cell]:
    return [Cell(PERIOD, str(period), 0, 0), Cell(FISCAL_YEAR, str(period.year), 0, 0)]


def _derived(path: str, document: Document) -> Identity:
    parts, lines = _spaced(path), [] if document.sheets and not document.blocks else _title_lines(document)
    titles = [line for line in lines[:_TITLE_LINES] if _is_title(line)]
    title = next((line for line in titles if _report_in(line.text)), None)
    report = next(filter(None, map(_report_in, [*([title.text] if title else []), *parts])), None)
    period, day = _period_in_path(parts)
    cells = [Cell(DATE, day, 0, 0)] if day else _day_in_address(document)
    ending = _period_end(lines) if report else None
    if report and not (period and (period.part or report[0] == "annual report")):
        stated = [
            p
            for line in [*filter(None, [title]), *titles]
            if not find_dates(line.text)
            for *_, p in find_fiscal(line.text)
        ]
        stated = [p for p in stated if not ending or abs(p.year - int(ending.text[:4])) <= 1]  # a law has a year too
        period = next((p for p in stated[:1] if not period or (p.part and p.year == period.year)), period)
        if ending and not period:
            period = Fiscal(year_ending(*map(int, ending.text.split("-"))))
    is_report = bool(report and period) and document.records == "auto"
    is_tabulated = (is_report and not document.sheets) or has_figures(document)
    if period:
        if report and not period.part and report[0] in ("quarterly report", "interim report"):
            # Nothing names the quarter, so the year is taken to be the calendar's.
            month = int(ending.text[5:7]) if ending else 6
            period = Fiscal(period.year, f"Q{(month + 2) // 3}" if report[0][0] == "q" and ending else "H1")
        cells += _period_cells(period)
    other = re.search(rf"(?i)\b(?:{_OTHERS})\b", " ".join(parts)) if cells else None
    if kind := report[0] if report and is_report else other[0].lower() if other else "":
        cells.append((title if is_report and title else Cell("", "", 0, 0))._replace(label=TYPE, text=kind))
    if is_report and ending:
        cells.append(ending)
    if is_report or (is_tabulated and not document.sheets) or (is_tabulated and period):
        owner = _organisation(lines, path, title)
        if owner and (is_report or period or _NAMED.match(document.text[owner.start : owner.end])):
            cells.append(owner._replace(label=ORGANISATION))
    return Identity(tuple(cells), is_report, is_tabulated)
