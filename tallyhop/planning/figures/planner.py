"""Plan a question about figures: a step to find each cell, and steps that compute with them."""

import re
from collections.abc import Sequence

from tallyhop.core import filters as f
from tallyhop.core.text import proper_names
from tallyhop.planning import plan as p
from tallyhop.planning.figures.expressions import without_marks
from tallyhop.planning.figures.grid import Grid, names_of
from tallyhop.planning.figures.mentions import Marked, Who, organisations
from tallyhop.planning.figures.request import Request, read_request
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.reading.accounting import has_measure, key_of, measure_named
from tallyhop.reading.reports import Report, ReportIndex
from tallyhop.search.corpus import Corpus

_MOST_OPENED = 60  # reports for one question; each takes about half a second to read the first time
_RESTATED_FOR = 5  # years; a report's summary of earlier years goes no further back
_OPEN = (
    r"(?i)\W*(?:why|explain|describe|summari[sz]e|who|when|where|how (?:does|do|is|are))\b|.*\b(?:drove|drivers?|"
    r"caused?|reasons?|policy|say|said)\b"
)


async def plan_figures(corpus: Corpus, grounded: Grounded, indexed: ReportIndex, marked: Marked) -> p.Plan | None:
    """None unless every word of what is asked has a part in a formula over the reports' tables."""
    request = read_request(marked)
    key = key_of(without_marks(request.asked))
    if not key or re.match(_OPEN, request.asked) or not (marked.who or marked.when or has_measure(key)):
        return None
    if not marked.who and await _is_about_other_records(corpus, grounded, indexed):
        return None
    everyone = marked.who or organisations(indexed.reports)
    reports = _reports_to_read(everyone, marked)
    if len(reports) > _MOST_OPENED:
        refusal = f"{len(reports):,} reports could hold this figure. Name an organisation, or narrow them with --where."
        return p.Plan(refusal=("unclear", refusal)) if measure_named(key) else None
    grid = Grid(marked, request, {report: await indexed.open(corpus.view, report) for report in reports})
    plan = grid.plan(everyone)
    if plan:
        return plan
    if strangers := _strangers(marked, request):
        is_figure = measure_named(key - key_of(" ".join(strangers))) and all(who.name for who in everyone)
        refusal = f"No report is from {strangers[0]}. There are reports from {names_of(everyone)}."
        return (
            p.Plan(refusal=("not_found", refusal))
            if is_figure and len(indexed.reports) == corpus.catalog.files
            else None
        )
    return None


def _strangers(marked: Marked, request: Request) -> list[str]:
    """Names in a question that names no organisation of ours."""
    names = [
        request.asked[start:end]
        for start, end in proper_names(request.asked)
        if start or "'s" in request.asked[: end + 2]
    ]
    return [] if marked.who else [name for name in names if not has_measure(key_of(name))]


async def _is_about_other_records(corpus: Corpus, grounded: Grounded, indexed: ReportIndex) -> bool:
    """ "Revenue in 2023" beside a table of orders with a revenue column is a question about the orders."""
    tokens = [(i, grounded.words[i]) for i in grounded.words.content()]
    ours = f.Equals(f.FILE, tuple(report.source_id for report in indexed.reports))
    for index in corpus.derive(Vocabulary).kinds:
        is_named = any(index is other for _, other in grounded.kinds) or any(n.score >= 1 for n in index.named(tokens))
        if is_named and not await corpus.view.count(f.all_of(index.kind.filter, ours)):
            return True
    return False


def _reports_to_read(everyone: Sequence[Who], marked: Marked) -> list[Report]:
    years = [period.year for when in marked.when for period in when.periods]
    reports = [report for who in everyone for report in who.reports]
    if not years:
        return [r for who in everyone for r in who.reports[: 1 if who.reports[0].period else None]]
    return [r for r in reports if not r.period or min(years) - 1 <= r.period.year <= max(years) + _RESTATED_FOR] or [
        who.reports[0] for who in everyone
    ]
