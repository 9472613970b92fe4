"""Run a `Figure` step: find one cell, cite it, and say where reports disagree about it."""

import re

from tallyhop.core.data import Hit, Span
from tallyhop.core.results import Place, Result, Row
from tallyhop.core.text import clip
from tallyhop.planning import plan as p
from tallyhop.planning.figures.rows import Found, agree, find_cells, rivals_of
from tallyhop.reading.accounting import key_of
from tallyhop.reading.reports import report_index_of
from tallyhop.run import Run

FOOTNOTE = "footnote to"
_MOST_RIVALS = 3
_CLASS_OF_FIT = 4  # the gap between an exact label's score and a qualified one's; less does not count


async def find_figure(run: Run, step: p.Figure) -> Result:
    indexed = await report_index_of(run.corpus)
    reports = [report for report in indexed.reports if report.source_id in step.sources]
    each = [
        found
        for r in reports
        if (found := find_cells(await indexed.open(run.corpus.view, r), step.term, step.period, step.statements))
    ]
    if not each:
        periods = ", ".join(dict.fromkeys(str(report.period) for report in reversed(reports) if report.period))
        searched = f" The reports searched are for {periods}." if periods else ""
        return Result(failure=f"No table gives {step.name}.{searched}")
    own = next((found for found in each if found[0].opened.report.source_id == step.home), None)
    # An older report in which the words fit a row better outranks a newer one that only has something like it.
    own = own or max(each, key=lambda found: (not found[0].doubts, round(found[0].score / _CLASS_OF_FIT)))
    others = [
        found[0]
        for found in each
        if found is not own and _is_same_row(found[0], own[0]) and not agree(found[0], own[0])
    ]
    best, doubts = own[0], list(own[0].doubts)
    if others and not step.keeps_to_home and others[0].opened.report.order > best.opened.report.order:
        best, others = others[0], [best, *others[1:]]
    result = Result([row_of(best, step.name)], amount=best.amount, evidence=_passages(best))
    for other in others:
        age = "later" if other.opened.report.order > best.opened.report.order else "earlier"
        result.rivals.append(
            row_of(other, f"The {age} {other.opened.report.name} gives {step.term} for {step.period} as")
        )
        result.evidence += _passages(other)
        warning = (
            f"Reports disagree on {step.name}: {_where(best)} has {best.shown}, and {_where(other)} has {other.shown}."
        )
        if best is own[0]:
            run.warn(warning)
        else:
            doubts.append(warning)
    for rival in rivals_of(own)[:_MOST_RIVALS]:
        result.rivals.append(row_of(rival, f'"{rival.label}" in "{clip(rival.line.table.title, 60)}" is'))
        doubts.append(f'More than one row could be "{step.term}". Name the one that you mean by its label or heading.')
    result.doubts = list(dict.fromkeys(doubts))
    return result


def _where(found: Found) -> str:
    return found.opened.report.name


def _is_same_row(first: Found, second: Found) -> bool:
    """A figure is restated only if the other report has it in the same kind of table, and for the same thing."""
    tables = first.line.table, second.line.table
    if (
        first.doubts
        or tables[0].statement != tables[1].statement
        or first.amount.is_percent != second.amount.is_percent
    ):
        return False
    return bool(tables[0].statement) or key_of(first.line.under) == key_of(second.line.under)


def _passages(found: Found) -> list[Hit]:
    holding = [x for x in found.opened.passages if x.start <= found.cell.start < x.span.end]
    return [Hit(passage, found.score) for passage in holding[-1:]]


def row_of(found: Found, name: str) -> Row:
    """Cites the table's heading, the footnote if there is one, and last the row."""
    report, table, cell = found.opened.report, found.line.table, found.cell
    record_id = next((hit.passage.record_id for hit in _passages(found)), report.record_ids[0])
    title = clip(re.sub(r" ?\([^()]*\)", "", table.title), 100) or None

    def place(start: int, end: int, about: str) -> Place:
        return Place(Span(report.source_id, start, end), record_id, report.name, title, about)

    places = [place(table.start, table.end, "")] if table.end > table.start else []
    places += [place(*cell.footnote, f"{FOOTNOTE} {found.label}")] if cell.footnote else []
    about = ", ".join(filter(None, [clip(found.label, 120), str(report.period_of(cell.column)), found.unit]))
    places.append(place(cell.start, cell.end, about))
    return Row(name, record_id, tuple(places), found.shown, number=found.amount.number)
