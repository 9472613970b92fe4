"""One answer as a reader of a report sees it: a cell, or paragraphs and a table, and what it leaves open."""

import re
from collections.abc import Iterable
from dataclasses import replace

from tallyhop.batch.answering import has_failed
from tallyhop.core.answer import Answer, Citation, Item, Value, marked_quote
from tallyhop.core.quantities import show_value
from tallyhop.reports.document import Block, Cell, Paragraph, Quote, Table, clean
from tallyhop.reports.tables import MOST_ROWS, table_of

_MARKS = re.compile(r" ?((?:\[\d+\])+)")
_MEMBERSHIP = ("count", "list", "share", "any", "every", "distinct")  # their items are members, and no series to draw
_AMOUNTS = ("count", "distinct", "sum", "mean", "median", "tally", "group")
_MOST_NAMED, _MOST_FILES = 20, 3
_READS = re.compile(r"\b(?:holds|read|about|theme)\(")


class Sources:
    """One numbering for all the quotes of a report, in the order of their first use."""

    def __init__(self) -> None:
        self._quotes: dict[tuple[str, int, int], Quote] = {}

    @property
    def quotes(self) -> list[Quote]:
        return list(self._quotes.values())

    def of_query(self, answer: Answer) -> int:
        """One source for a whole figure: its files, its condition and its number of rows."""
        key = (answer.sql or "", -1, -1)
        if key not in self._quotes:
            files = list(dict.fromkeys(citation.source for citation in answer.citations))
            named = ", ".join(files[:_MOST_FILES]) + f" and {len(files) - _MOST_FILES:,} more" * (
                len(files) > _MOST_FILES
            )
            size = answer.table.total_rows if answer.table else 0
            is_of_rows = answer.coverage or (size == 1 and answer.items)
            rows = answer.coverage.matched if answer.coverage else len(answer.items) if is_of_rows else size
            text = clean(f"{answer.understood_as}; {rows:,} {'row' if is_of_rows else 'result row'}{'s' * (rows != 1)}")
            self._quotes[key] = Quote(len(self._quotes) + 1, clean(named), "", None, text, key[0])
        return self._quotes[key].n

    def number(self, citation: Citation) -> int:
        key = (citation.source, citation.start, citation.end)
        if key not in self._quotes:
            record = "" if citation.record in citation.source else clean(citation.record)
            text = re.sub(r"^#+ ", "", clean(marked_quote(citation)))
            self._quotes[key] = Quote(len(self._quotes) + 1, clean(citation.source), record, citation.page, text)
        return self._quotes[key].n


class Finding:
    def __init__(self, answer: Answer, sources: Sources, nouns: tuple[str, str]) -> None:
        self._answer, self._sources = answer, sources
        self._noun, self._plural = nouns
        self._citations = {citation.n: citation for citation in answer.citations}
        self._operation = answer.operation
        is_of_many = len(answer.items) > 1 or self._operation in _AMOUNTS or self._operation == "table"
        self._is_computed = bool(answer.sql and answer.citations and is_of_many and not _READS.search(answer.sql))
        """From fields alone. What was read from prose keeps a quote for each row."""

    @property
    def is_short(self) -> bool:
        """Whether a cell says all that there is to say."""
        answer = self._answer
        has_value = answer.value is not None or (self._is_of_one_record and bool(answer.unsure))
        is_a_total = self._is_computed and self.is_figure and not answer.unsure and self._operation != "count"
        return self._is_open or is_a_total or (has_value and len(answer.items) + len(answer.unsure) <= 1)

    @property
    def is_figure(self) -> bool:
        return _number(self._answer.value) is not None

    @property
    def _is_of_one_record(self) -> bool:
        return self._answer.coverage is not None and self._answer.coverage.total == 1

    @property
    def _is_open(self) -> bool:
        answer = self._answer
        has_rows = answer.items or answer.unsure or (answer.table and answer.table.rows)
        is_empty = answer.value is None and not (has_rows or answer.citations)
        return answer.status in ("not_found", "unclear") or is_empty

    def cell(self) -> Cell:
        answer = self._answer
        if self._is_open:
            return Cell("not stated" if answer.status == "not_found" else "not established", is_doubt=True)
        cited = [n for item in answer.items for n in item.citations] or self._citations
        if answer.value is not None:
            cell = self._value(answer.value, answer.unit, cited)
        elif self._is_of_one_record and answer.unsure and (guess := answer.unsure[0]).value is not None:
            cell = self._value(guess.value, guess.unit, guess.citations)
        elif items := answer.items or answer.unsure:
            listed = "; ".join(self._item(item) for item in items[:_MOST_NAMED]) + _more(len(items))
            cell = Cell(listed, self._refs(n for item in items[:_MOST_NAMED] for n in item.citations))
        else:
            pieces = [piece for paragraph in self._prose() for piece in paragraph.pieces]
            cell = Cell(clean(" ".join(p.text for p in pieces)), tuple(n for p in pieces for n in p.refs))
        if answer.status == "answered":
            return cell
        if self._operation == "count" and cell.number is not None and answer.coverage and answer.coverage.unsure:
            return Cell(f"{cell.text} to {int(cell.number) + answer.coverage.unsure:,}", cell.refs, is_doubt=True)
        return Cell(f"{cell.text} (unsure)", cell.refs, is_doubt=True)

    def blocks(self, title: str, chart: bool) -> list[Block]:
        answer = self._answer
        if self._is_open:
            return [Paragraph([Cell(f"Not established. {self._reason()}")], is_note=True)]
        is_written = any(step.step == "write" for step in answer.steps)  # by a chat model
        blocks: list[Block] = []
        if self._is_computed and not answer.unsure:
            return [*(self._prose() if is_written else ()), *self._computed(title if chart else "")]
        if is_written or not (answer.items or answer.unsure or answer.value is not None):
            blocks += self._prose()
        elif lead := self._lead():
            blocks.append(Paragraph([lead]))
        if answer.unsure or len(answer.items) > 1 or (answer.items and not self._is_lookup):
            blocks.append(self._table(title if chart else ""))
        if note := self._coverage():
            blocks.append(Paragraph([Cell(note)], is_note=True))
        return blocks

    def _computed(self, chart: str) -> list[Block]:
        answer, source = self._answer, self._refs(self._citations)
        blocks: list[Block] = []
        table = table_of(answer, chart)
        size = answer.table.total_rows if answer.table else 0
        if size == 1 and table and len(table.headings) == 1:
            blocks.append(Paragraph([replace(self._lead() or self.cell(), refs=source)]))
            is_listed = self._operation == "count" and 0 < len(answer.items) <= _MOST_NAMED
            names = [[Cell(clean(item.name))] for item in answer.items]
            return [*blocks, Table([self._noun.capitalize()], names)] if is_listed else blocks
        if table and table.headings[0] == "Name":
            table = replace(table, headings=[self._noun.capitalize(), *table.headings[1:]])
        cut = (
            f" The first {MOST_ROWS} of {size:,} rows are shown."
            if table and len(table.rows) == MOST_ROWS < size
            else ""
        )
        note = Paragraph([Cell(f"{self._coverage()}{cut}".strip() or "Source:", source)], is_note=True)
        return [table, note] if table else [note]

    @property
    def _is_lookup(self) -> bool:
        """Its one item only repeats its value."""
        return self._answer.value is not None and self._answer.value == self._answer.items[0].value

    def gap(self) -> str:
        """What it leaves open, or ""."""
        answer = self._answer
        if self._is_open:
            return self._reason()
        parts = []
        if answer.coverage and (silent := answer.coverage.not_stated):
            parts.append(answer.notice("not_stated") or f"Not stated for {self._records(silent)}.")
        if answer.unsure and not self._is_of_one_record:
            names = ", ".join(item.name for item in answer.unsure[:_MOST_NAMED])
            parts.append(f"Unsure for {self._records(len(answer.unsure))}: {names}{_more(len(answer.unsure))}.")
        if self._is_of_one_record and not answer.citations:
            parts.append("No passage is quoted for this answer.")
        advice = {answer.notice("model_hint"), answer.notice("more_pages")}  # to the author, not to a reader
        parts += [warning for warning in answer.warnings if warning not in advice]
        return clean(" ".join(parts)) or ("The answer is not certain." if answer.status == "partial" else "")

    def _reason(self) -> str:
        if has_failed(self._answer):
            return clean(self._answer.text)
        if self._answer.status == "not_found" and self._answer.notice("not_said"):
            return "The documents do not say."
        return clean(self._answer.notice("no_answer") or self._answer.notice("not_said") or self._answer.text)

    def _lead(self) -> Cell | None:
        answer, coverage = self._answer, self._answer.coverage
        is_of_records = all(item.record_id for item in answer.items)
        if self._operation in ("count", "list") and coverage and is_of_records:
            doubt = f" for certain, and up to {len(answer.items) + coverage.unsure:,}" * bool(coverage.unsure)
            if len(answer.items) == coverage.total:
                return Cell(f"{self._records(coverage.total)}.")
            return Cell(f"{len(answer.items):,} of {self._records(coverage.total)}{doubt}.")
        is_in_table = [item.name for item in answer.items] == [answer.value] and not self._is_lookup
        return None if answer.value is None or is_in_table else self.cell()

    def _prose(self) -> list[Paragraph]:
        """The answer's own text, less the lines that only name a file."""
        files = {f"{citation.source}:" for citation in self._citations.values()}
        paragraphs = []
        for line in self._answer.text.split("\n"):
            if line.strip() and line not in files:
                parts = [*_MARKS.split(clean(line).removeprefix("- ")), ""]
                pieces = zip(parts[::2], parts[1::2], strict=True)
                cells = [Cell(text, self._refs(map(int, re.findall(r"\d+", refs)))) for text, refs in pieces]
                paragraphs.append(Paragraph([cell for cell in cells if cell.text or cell.refs]))
        return paragraphs

    def _table(self, title: str) -> Table:
        items, unsure = self._answer.items, self._answer.unsure
        is_series = len(items) > 1 and all(_number(i.value) is not None and i.unit == items[0].unit for i in items)
        is_drawn = is_series and self._operation not in _MEMBERSHIP
        is_grouped = self._operation in ("group", "tally")
        first = "Group" if is_grouped else self._noun.capitalize() if all(i.record_id for i in items) else "Name"
        named = [column.name for column in self._answer.table.columns] if self._answer.table else []
        first = clean(named[0]).capitalize() if is_grouped and len(named) == 2 else first
        if all(item.value is None for item in items):
            rows = [[Cell(clean(item.name), self._refs(item.citations))] for item in items]
            rows += [[Cell(f"{clean(i.name)} (unsure)", self._refs(i.citations), is_doubt=True)] for i in unsure]
            return Table([first], rows)
        rows = [[Cell(clean(item.name)), self._value(item.value, item.unit, item.citations)] for item in items]
        for item in unsure:
            guess = self._value(item.value, item.unit, item.citations)
            rows.append([Cell(clean(item.name)), Cell(f"{guess.text} (unsure)".strip(), guess.refs, is_doubt=True)])
        second = clean(named[1]).capitalize() if len(named) == 2 else "Value"
        is_tally = is_series and self._operation == "tally"
        return Table([first, self._plural.capitalize() if is_tally else second], rows, title if is_drawn else "")

    def _coverage(self) -> str:
        coverage = self._answer.coverage
        if not coverage or coverage.total < 2:
            return ""
        counts = {
            "matched" if self._operation in _MEMBERSHIP or coverage.rejected else "stated": coverage.matched,
            "did not match": coverage.rejected,
            "not stated": coverage.not_stated,
            "unsure": coverage.unsure,
        }
        if coverage.matched == coverage.total:
            return f"Based on all {self._records(coverage.total)}."
        listed = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
        return f"Of {self._records(coverage.total)}: {listed}."

    def _records(self, count: int) -> str:
        return f"{count:,} {self._noun if count == 1 else self._plural}"

    def _item(self, item: Item) -> str:
        return clean(item.name if item.value is None else f"{item.name}: {_shown(item.value, item.unit)}")

    def _value(self, value: Value, unit: str | None, cited: Iterable[int]) -> Cell:
        return Cell(
            clean(_shown(value, unit, self._operation in _AMOUNTS)), self._refs(cited), _number(value), unit or ""
        )

    def _refs(self, cited: Iterable[int]) -> tuple[int, ...]:
        if self._is_computed:
            return (self._sources.of_query(self._answer),)
        return tuple(self._sources.number(self._citations[n]) for n in cited if n in self._citations)


def _number(value: Value) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _shown(value: Value, unit: str | None, is_amount: bool = False) -> str:
    """A quantity has its thousands apart from 1,000 on, so that a column reads evenly. A bare number may be a year."""
    text = show_value(value, unit or "", is_amount=is_amount)
    return re.sub(r"^(-?\d)(\d{3})\b", r"\1,\2", text) if unit and _number(value) is not None else text


def _more(count: int) -> str:
    return f", and {count - _MOST_NAMED:,} more" if count > _MOST_NAMED else ""
