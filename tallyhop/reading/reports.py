"""The documents that have an organisation, a period or tables of figures, and the tables in each."""

import asyncio
import re
from collections import OrderedDict
from dataclasses import dataclass
from datetime import date

from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Passage, Record, Span
from tallyhop.core.fiscal import Fiscal, find_fiscal, year_ending
from tallyhop.ingest import identity
from tallyhop.ingest.figures.amounts import Habits, habits_of
from tallyhop.ingest.figures.columns import UNDATED, Column
from tallyhop.ingest.figures.tables import Line, find_tables, lines_of
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

_MOST_KEPT = 64  # documents whose tables stay in memory between questions
_WHITE_SPACE = 4  # characters between two passages; a wider gap may hold text that is out of scope


@dataclass(frozen=True, slots=True)
class Report:
    source_id: str
    record_ids: tuple[str, ...]
    name: str
    organisation: str
    aliases: tuple[str, ...]
    period: Fiscal | None
    ends: date | None
    issued: str
    """An ISO date, where the document has one."""

    @property
    def order(self) -> tuple[int, bool, str]:
        """Grows with the report's age in reverse: the newest is the largest."""
        return self.period.order if self.period else 0, not (self.period and self.period.part), self.issued

    def period_of(self, column: Column) -> Fiscal:
        """The fiscal period that a column is for. A date is placed by where this report's own period ends."""
        own = self.period or Fiscal(column.period.year)
        if column.period == UNDATED:
            return own
        if column.period.part:
            return column.period
        if not column.month:
            return Fiscal(
                column.period.year,
                self._part(
                    own.order % 12 or 12, column.months or (3 if own.part[:1] == "Q" else 6 if own.part else 12)
                ),
            )
        month = _month_number(column.period.year, column.month, column.day)
        if self.ends and self.period:
            month += own.order - _month_number(self.ends.year, self.ends.month, self.ends.day)
        elif not own.part and column.months in (0, 12):
            return Fiscal(year_ending(column.period.year, column.month, column.day))
        quarter = round(month / 3)
        year, within = (quarter - 1) // 4, ((quarter - 1) % 4 + 1) * 3
        usual = 12 if within == 12 else 6 if own.part[:1] == "H" and within == 6 else 3
        return Fiscal(year, self._part(within, column.months or usual))

    @staticmethod
    def _part(last_month: int, months: int) -> str:
        if months == 3 or (months == 12 and last_month != 12):
            return f"Q{last_month // 3}" + "-trailing" * (months == 12)
        return {6: f"H{1 + (last_month > 6)}", 9: "9M"}.get(months, "")


def _month_number(year: int, month: int, day: int) -> int:
    return year * 12 + month - (day <= 7)  # a period of whole weeks may run a few days into the next month


@dataclass(frozen=True, slots=True)
class Opened:
    report: Report
    lines: list[Line]
    habits: Habits
    passages: list[Passage]


class ReportIndex:
    """Kept for as long as the catalog holds, and so for one revision and one scope."""

    def __init__(self, reports: list[Report]) -> None:
        self.reports = sorted(reports, key=lambda report: report.order, reverse=True)
        self._opened: OrderedDict[str, Opened] = OrderedDict()

    async def open(self, view: View, report: Report) -> Opened:
        opened = self._opened.pop(report.source_id, None) or await _read(view, report)
        self._opened[report.source_id] = opened
        if len(self._opened) > _MOST_KEPT:
            self._opened.popitem(last=False)
        return opened


async def report_index_of(corpus: Corpus) -> ReportIndex:
    if ReportIndex not in corpus.derived:
        records: dict[str, tuple[Record, list[str]]] = {}
        if any(identity.TABULATED in kind.fields for kind in corpus.catalog.kinds):
            async for record in corpus.view.records(f.Exists(identity.TABULATED)):
                first, ids = records.get(record.source_id, (record, []))
                records[record.source_id] = (record if record.id == record.source_id else first, ids)
                ids.append(record.id)
        corpus.derived[ReportIndex] = ReportIndex([_report(corpus.catalog, *each) for each in records.values()])
    indexed: ReportIndex = corpus.derived[ReportIndex]
    return indexed


def _report(catalog: Catalog, record: Record, ids: list[str]) -> Report:
    def value(key: str) -> str:
        return next((field.text for field in record.all(key)), "")

    path = record.source_id.partition("/")[2]
    periods = find_fiscal(value(identity.PERIOD))
    days = [
        date.fromordinal(int(x.number)) for x in record.all(identity.PERIOD_END) if x.number and x.dimension == "date"
    ]
    name = record.name if record.id == record.source_id else catalog.path_of(record.source_id)
    is_row = record.group.startswith("rows") and not periods  # then a column of that name is the row's own
    organisation = "" if is_row else identity.short_name(value(identity.ORGANISATION))
    aliases = tuple(filter(None, [identity.name_in_path(path)])) if organisation else ()
    return Report(
        record.source_id, tuple(ids), name, organisation, aliases, periods[0][2] if periods else None,
        next(iter(days), None), value(identity.DATE),
    )  # fmt: skip


async def _read(view: View, report: Report) -> Opened:
    """The text comes through the passages in scope, so that no table outside it is read."""
    passages = [passage async for passage in view.passages(f.Equals(f.FILE, (report.source_id,)))]
    passages.sort(key=lambda passage: passage.start)
    spans: list[Span] = []
    for passage in passages:
        if spans and passage.start <= spans[-1].end + _WHITE_SPACE:
            spans[-1] = spans[-1]._replace(end=max(spans[-1].end, passage.span.end))
        else:
            spans.append(passage.span)
    text = ""
    for span, piece in zip(spans, await view.cut(spans), strict=True):
        text += "\n" * (span.start - len(text)) + piece

    def parse() -> Opened:
        habits = habits_of(text)
        return Opened(report, list(lines_of(find_tables(text, habits))), habits, passages)

    return await asyncio.to_thread(parse)


def squashed(name: str) -> str:
    """The same for "Blue Fin", "BLUEFIN" and "blue-fin"."""
    return re.sub(r"[\W_]|\band\b", "", name.casefold())
