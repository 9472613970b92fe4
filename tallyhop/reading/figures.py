"""What a cell in a report's table amounts to, with its sign, scale and currency."""

import re
from collections.abc import AsyncIterator

from tallyhop.core.data import Field, Record
from tallyhop.core.formula import Amount
from tallyhop.core.units import tidy
from tallyhop.ingest.figures.amounts import currency_in, scale_in
from tallyhop.ingest.figures.tables import Cell, Line
from tallyhop.reading import accounting
from tallyhop.reading.accounting import Measure, plain_label
from tallyhop.reading.reports import Opened, report_index_of
from tallyhop.search.corpus import Corpus

GENERIC = re.compile(r"(?:total |net )?(?:total|net|basic|diluted|basic and diluted|consolidated|group)")


def amount_of(opened: Opened, line: Line, cell: Cell, measure: Measure | None) -> tuple[Amount, list[str]]:
    printed, caption, habits = cell.printed, line.table.caption, opened.habits
    number = printed.number or 0.0
    if printed.is_percent or re.search(r"\(%\)|%$|^%|\(in percent", line.label):
        return Amount(number * (printed.scale or 1) / 100, is_percent=True), []
    is_cost = measure.is_cost if measure else line.table.statement != "cash" and accounting.COST.fullmatch(line.label)
    if is_cost and sum(each.printed.number or 0 for each in line.cells) < 0:
        number = -number
    elif re.fullmatch(r"(?:net|operating) loss(?: for the \w+| attributable to .*)?", line.label.lower()):
        number = -abs(number)
    is_bare = bool(GENERIC.fullmatch(plain_label(line.label)))
    about = f"{line.under} {line.label}" if is_bare or accounting.PER_SHARE.search(line.under[-40:]) else line.label
    is_shares = bool(accounting.SHARES.search(about)) and not re.search(r"(?i)par value|stock\b.*shares", about)
    is_unscaled = not is_shares and bool(accounting.PER_SHARE.search(about) or accounting.COUNTED.search(about))
    own = printed.scale or scale_in(line.label) or scale_in(line.under[-40:])
    if is_shares and not own:
        stated = re.search(r"(?i)shares[^,;)]{0,40}? (in \w+)", caption)
        own = scale_in(stated[1]) if stated else 1 if re.search(r"(?i)except (?:for )?shares?\b", caption) else None
    scale = own or (1 if is_unscaled else scale_in(cell.column.text) or scale_in(caption) or habits.scale)
    doubts = []
    if scale is None and any(scale_in(other.table.caption) for other in opened.lines):
        doubts.append(f'The table with "{line.label}" states no scale, though others in {opened.report.name} do.')
    currency = ""
    if not is_shares and not accounting.COUNTED.search(about):
        units = " ".join(re.findall(r"\([^()]*\)", line.label))
        named = currency_in(f"{units} {cell.column.text}") or currency_in(caption)
        currency = printed.currency or next((c.printed.currency for c in line.cells if c.printed.currency), "")
        currency = (
            (named if currency in ("", "USD") and named in ("CAD", "AUD") else currency) or named or line.table.currency
        )
        currency = currency or (habits.currency if measure or line.table.statement else "")
        currency = habits.dollar if currency == "USD" else currency
    return Amount(number * (scale or 1), currency, scale or 1), doubts


async def figure_records(corpus: Corpus) -> AsyncIterator[Record]:
    """A record for each cell that holds a number. All its fields have the span of the cell's row."""
    indexed = await report_index_of(corpus)
    for report in sorted(indexed.reports, key=lambda report: report.source_id):
        opened = await indexed.open(corpus.view, report)
        for n, line in enumerate(opened.lines):
            for place, cell in enumerate(line.cells):
                if cell.printed.number is not None:
                    yield _record(opened, line, cell, f"{report.source_id}#figure:{n}.{place}")


def _record(opened: Opened, line: Line, cell: Cell, record_id: str) -> Record:
    report, (amount, doubts) = opened.report, amount_of(opened, line, cell, None)
    period = str(report.period_of(cell.column))
    texts = {
        "organisation": report.organisation,
        "report": report.name,
        "statement": line.table.statement,
        "title": line.table.title,
        "heading": line.under,
        "label": line.label,
        "part": line.part,
        "period": period,
        "unit": "%" if amount.is_percent else amount.currency,
        "printed": cell.printed.text,
    }
    fields = [Field(name, text, cell.start, cell.end) for name, text in texts.items() if text]
    number = tidy(amount.number * 100 if amount.is_percent else amount.number)
    fields.append(Field("value", cell.printed.text, cell.start, cell.end, number=None if doubts else number))
    name = f"{report.organisation} {period} {line.label}".strip()
    return Record(record_id, report.source_id, name, "figures", cell.start, cell.end, fields=tuple(fields))
