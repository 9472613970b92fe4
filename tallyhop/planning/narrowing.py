"""Keep a search to the reports that a question names: "Acme's FY2019" is a filter, not words to look for."""

import re
from dataclasses import replace

from tallyhop.core import filters as f
from tallyhop.core.results import Result
from tallyhop.finding.steps import Find
from tallyhop.ingest.identity import REPORTS
from tallyhop.planning import plan as p
from tallyhop.planning.figures.mentions import Marked, organisations
from tallyhop.planning.grammar.facts import want_of
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.reading.accounting import has_measure, key_of
from tallyhop.reading.reports import Report, ReportIndex
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

_ASKS_AMOUNT = re.compile(r"(?i)\b(?:what (?:is|was|were|are)|how (?:much|many)|calculate|compute)\b")
_ABOUT_REPORTS = re.compile(
    r"(?i)\b(?:how many|which|list|count|each|every|all)\b[^,.?]{0,30}\b(?:reports?|filings?|files?|"
    r"documents?|10-?[kq]s?)\b"
)
_REPORT_WORD = re.compile(r"(?i)\b(?:FY|Q[1-4]\b|fiscal\b|(?:annual|quarterly|interim) report|10-?[kq]\b|filing)")


def _reports_named(indexed: ReportIndex, marked: Marked) -> list[Report]:
    """For each period, its own report. Failing that, the next one, which looks back on it."""
    periods = [period for when in marked.when for period in when.periods]
    chosen: list[Report] = []
    for who in marked.who or organisations(indexed.reports):
        dated = [report for report in who.reports if report.period]
        for period in periods:
            own = [r for r in dated if r.period == period]
            chosen += own or [r for r in dated if r.period and r.period.order >= period.order][-1:]
        chosen += [] if periods and dated else who.reports
    return list(dict.fromkeys(chosen))


async def plan_within(corpus: Corpus, grounded: Grounded, indexed: ReportIndex, marked: Marked) -> p.Plan | None:
    """A search within the reports that are named. None if none are, or if it is the reports that are counted."""
    question = grounded.words.text
    kinds = [kind for kind in corpus.catalog.kinds if REPORTS in kind.groups]
    if not kinds or _ABOUT_REPORTS.search(question) or any(index.kind not in kinds for _, index in grounded.kinds):
        return None
    # Beside other documents, an organisation's name or a year is no sign that a question is about its reports.
    is_pointed = marked.when and (_REPORT_WORD.search(question) or (marked.who and has_measure(key_of(marked.text))))
    if not (is_pointed or (len(indexed.reports) == corpus.catalog.files and (marked.who or marked.when))):
        return None
    reports = _reports_named(indexed, marked)
    if not reports:
        held = ", ".join(report.name for who in marked.who for report in who.reports[:5]) or indexed.reports[0].name
        return p.Plan(refusal=("not_found", f"No report covers that period. The newest: {held}."))
    ids = tuple(id_ for report in reports for id_ in report.record_ids)
    if not await corpus.view.count(f.all_of(kinds[0].filter, f.Equals(f.ID, ids))):
        return None
    select = p.Select(kinds[0].name, p.Named(ids, tuple(report.name for report in reports)))
    is_plain = len(reports) == 1 and not marked.notes and _is_own(marked, reports[0])
    find = Find(_without_filter(marked) if is_plain else question, want=want_of(question), within=0)
    doubts = list(marked.doubts)
    if _ASKS_AMOUNT.search(question) and has_measure(key_of(marked.text)) and find.want == "fact":
        doubts.append("No table has a row for all the words of the question, so this is only what a passage says.")
    elif len(reports) > 1 and find.want == "fact":
        doubts.append(f"{len(reports)} reports were searched, and others of them may differ. Name a period.")
    return p.Plan([select, find], doubts, dates=marked.notes)


async def wary_of_tables(run: Run, result: Result) -> Result:
    """A reader of sentences does not know which column of a report's table it is in, nor the scale."""
    place = result.rows[0].places[-1] if result.value is not None and result.rows and result.rows[0].places else None
    record = run.records.get(place.record_id) if place else None
    if not place or not record or record.group != REPORTS or not any(map(str.isdigit, str(result.value))):
        return result
    [quote] = await run.corpus.view.cut([place.span])
    if not re.search(r"\d\)?%?[ |$€£]+\(?\d[\d,.]*\)?%?[ |]*$", quote):
        return result
    return replace(result, doubts=[*result.doubts, "This is from a row of a table; check its column and its scale."])


def _is_own(marked: Marked, report: Report) -> bool:
    return all(when.periods == (report.period,) for when in marked.when)


def _without_filter(marked: Marked) -> str:
    """A report calls its year by the number, and seldom as the question does."""
    text = re.sub(
        r"(?i)\b(?:according to|in|from) (?:the |its )?(@\d+ )?§\d+ (?:annual report|report|10-?[kq]|filing),?",
        r" \1",
        marked.text,
    )
    return re.sub(r"\bFY(?=\d{4})", "", marked.spelled(text))
