"""Mark the organisations and periods that a question names, so that the rest can be parsed as words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tallyhop.core.dates import find_dates
from tallyhop.core.fiscal import Fiscal, find_fiscal
from tallyhop.core.text import STOPWORDS
from tallyhop.ingest.figures.columns import Column
from tallyhop.reading.reports import Report, squashed

WHO, WHEN = re.compile(r"@(\d+)"), re.compile(r"§(\d+)")
COUNTS = {word: n for n, word in enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 2)}
COUNT = rf"\d\d?|{'|'.join(COUNTS)}"
_LATEST = re.compile(
    rf"(?i)\b(?:over )?(?:(?:the|its) )?(?:(?:last|past|latest|most recent) (?P<n>{COUNT}) (?:fiscal |"
    r"financial )?(?P<units>year|quarter)s"
    r"|(?P<word>last|this|current|latest|most recent|newest) (?:fiscal |financial |full |"
    r"reported )?(?P<unit>year|quarter)(?:['’]s)?"
    r"|latest|most recent(?:ly)?|newest|currently|now|"
    r"current(?! (?:and|assets?|liabilit\w+|ratio|portion|maturit\w+|debt|tax\w*|income tax\w*|content)))\b"
)
_LEGAL_FORM = r"(?:\.com)?(?:,? (?:inc|corp|corporation|company|ltd|limited|plc|group|ag|ab)\b\.?)?(?:['’]s?(?!\w))?"
_LONGEST_NAME = 6  # words
_LONGEST_RANGE = 20  # periods


@dataclass(frozen=True, slots=True)
class Who:
    name: str
    reports: tuple[Report, ...]
    """Newest first."""


@dataclass(frozen=True, slots=True)
class When:
    periods: tuple[Fiscal, ...]
    is_list: bool = False
    """They are only named one after another, and are not the ends of a span."""

    def __str__(self) -> str:
        if self.is_list or len(self.periods) < 2:
            return ", ".join(map(str, self.periods))
        return f"from {self.periods[0]} to {self.periods[-1]}"


@dataclass(slots=True)
class Marked:
    """A question in which `@0` stands for the first organisation, and `§0` for the first run of periods."""

    text: str
    who: list[Who] = field(default_factory=list)
    when: list[When] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def spelled(self, text: str) -> str:
        """Part of the text, with its marks written out again."""
        text = WHO.sub(lambda mark: self.who[int(mark[1])].name, text)
        return " ".join(WHEN.sub(lambda mark: str(self.when[int(mark[1])]), text).split())


def organisations(reports: Sequence[Report]) -> list[Who]:
    groups: dict[str, list[Report]] = {}
    for report in reports:
        groups.setdefault(squashed(report.organisation) or report.source_id, []).append(report)
    return [Who(own[0].organisation, tuple(own)) for _, own in sorted(groups.items())]


def mark(question: str, reports: Sequence[Report]) -> Marked:
    marked = Marked(re.sub("[@§]", " ", question))
    _mark_organisations(marked, reports)
    own = [report for who in marked.who for report in who.reports] or list(reports)
    _mark_periods(marked, own)
    if not marked.when or re.search(r"(?i)\b(?:last|this) (?:year|quarter)", marked.text):
        marked.text = _LATEST.sub(lambda match: _latest(marked, match, own), marked.text)
    _join_periods(marked)
    return marked


def _mark_organisations(marked: Marked, reports: Sequence[Report]) -> None:
    exact: dict[str, list[Report]] = {}
    loose: dict[str, list[Report]] = {}
    for who in (who for who in organisations(reports) if who.name):
        exact[squashed(who.name)] = list(who.reports)
        names = who.name.split()
        starts = [" ".join(names[:n]) for n in range(1, len(names))]
        for alias in {squashed(a) for a in (*starts, *(a for report in who.reports for a in report.aliases))}:
            loose.setdefault(alias, []).extend(who.reports)
    # A first word that two organisations share names neither, unless their files are called the same.
    loose = {
        alias: own for alias, own in loose.items()
        if len({r.organisation for r in own}) == 1 or all(alias in map(squashed, r.aliases) for r in own)
    }  # fmt: skip
    text, tokens, done, at, i = marked.text, list(re.finditer(r"[^\W_]+", marked.text)), "", 0, 0
    while i < len(tokens):
        for last in tokens[i : i + _LONGEST_NAME][::-1]:
            written = text[tokens[i].start() : last.end()]
            key, is_proper = squashed(written), not written.islower()
            own = [*exact.get(key, ()), *(loose.get(key, ()) if is_proper else ())]
            is_cut = key not in exact and re.match(r" [A-Z][a-z]", text[last.end() :])
            if (
                own
                and tokens[i].start() >= at
                and not is_cut
                and not {tokens[i][0].lower(), last[0].lower()} & STOPWORDS
            ):
                ordered = tuple(sorted(set(own), key=lambda report: (report.order, report.source_id), reverse=True))
                who = Who(ordered[0].organisation, ordered)
                marked.who += [who] * (who not in marked.who)
                tail = re.match(_LEGAL_FORM, text[last.end() :], re.IGNORECASE)
                done += f"{text[at : tokens[i].start()]}@{marked.who.index(who)}"
                at = last.end() + (tail.end() if tail else 0)
                break
        i += 1
    marked.text = done + text[at:]


def _add(marked: Marked, when: When) -> str:
    marked.when.append(when)
    return f"§{len(marked.when) - 1}"


def _mark_periods(marked: Marked, reports: Sequence[Report]) -> None:
    text = marked.text
    for day in reversed(
        [
            day
            for day in find_dates(text)
            if not text[day.start : day.end].replace("-", "").isdigit() or day.first == day.last
        ]
    ):
        length = re.search(
            r"(?i)(?:(three months|quarter)|(six months)|(nine months)|year) end(?:ed|ing)(?: on)? $", text[: day.start]
        )
        months = 3 * (length.lastindex or 4) if length else 0
        column = Column("", Fiscal(day.last.year), day.last.month, day.last.day, months)
        period = reports[0].period_of(column)
        ends = reports[0].ends
        if ends and (ends.month - day.last.month) % 3 and day.last.day > 7 and ends.day > 7:
            marked.doubts.append(f"No period ends on {day.last}; the nearest is {period}.")
        marked.notes.append(f'"{text[day.start : day.end]}" as {period}')
        text = f"{text[: length.start() if length else day.start]}{_add(marked, When((period,)))}{text[day.end :]}"
    for start, end, period in reversed(find_fiscal(text)):
        text = text[:start] + _add(marked, When((period,))) + re.sub(r"^['’]s", "", text[end:])
    marked.text = text


def _latest(marked: Marked, match: re.Match[str], reports: Sequence[Report]) -> str:
    """ "Latest" is the newest period that every organisation named has a report for, whatever today's date."""
    unit = (match["unit"] or match["units"] or "").lower()
    newest = []
    for who in marked.who or organisations(reports):
        dated = [r for r in who.reports if r.period and (not unit or bool(r.period.part) == (unit == "quarter"))]
        newest += dated[:1]
    if not newest:
        return match[0]
    report = min(newest, key=lambda each: each.order)
    assert report.period
    periods = [report.period]
    for _ in range(int(COUNTS.get((match["n"] or "1").lower()) or match["n"] or 1) - 1):
        periods.insert(0, periods[0].before())
    span = f"{periods[0]} to " * (len(periods) > 1) + str(report.period)
    marked.notes.append(f'"{match[0]}" as {span}' + (f", which ended {report.ends}" if report.ends else ""))
    return _add(marked, When(tuple(periods[-_LONGEST_RANGE:])))


def between(first: Fiscal, last: Fiscal) -> tuple[Fiscal, ...]:
    periods = [last]
    while periods[0].order > first.order and len(periods) < _LONGEST_RANGE:
        periods.insert(0, periods[0].before())
    return tuple(periods) if periods[0] == first else (first, last)


def _join_periods(marked: Marked) -> None:
    def periods_in(text: str) -> list[Fiscal]:
        return [period for n in WHEN.findall(text) for period in marked.when[int(n)].periods]

    def span(match: re.Match[str]) -> str:
        periods = periods_in(match[0])
        if periods[0].order >= periods[-1].order:
            return match[0]
        return _add(marked, When(between(periods[0], periods[-1])))

    def pair(match: re.Match[str]) -> str:
        if "than" in match[0]:  # what follows "than" is the base, even if it is the later
            return _add(marked, When(tuple(reversed(periods_in(match[0])))))
        return _add(marked, When(tuple(sorted(set(periods_in(match[0])), key=lambda period: period.order))))

    def run(match: re.Match[str]) -> str:
        return _add(marked, When(tuple(dict.fromkeys(periods_in(match[0]))), is_list=True))

    end = r"(?:(?:the )?(?:end of|year[ -]end) )?"
    for pattern, join in (
        (rf"between {end}§\d+ and {end}§\d+|(?:from {end})?§\d+ ?(?:to|through|until|[-–—]) ?{end}§\d+", span),
        (
            r"§\d+,? (?:vs\.?|versus|over|against|(?:as )?compared (?:to|with)|relative to|than(?: in)?|"
            r"from) §\d+|between §\d+ and §\d+",
            pair,
        ),
        (r"§\d+(?:(?:, ?|,? (?:and|or|&) )(?:in )?§\d+)+", run),
    ):
        marked.text = re.sub(pattern, join, marked.text, flags=re.IGNORECASE)
