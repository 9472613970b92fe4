"""What a person sees. Results go to stdout and progress to stderr. A document's text is never markup."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, TaskID
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from tallyhop.catalog.preview import Preview
from tallyhop.core.answer import Answer, Citation, Evidence, IngestReport, Item, Step, marked_quote
from tallyhop.core.answer import Table as ResultTable
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.columns import ColumnCell, ColumnCells, ColumnSummary
from tallyhop.core.progress import Progress
from tallyhop.core.quantities import show_value
from tallyhop.core.text import clip

_MOST_ROWS = 40
_COLOURS = {"answered": "green", "partial": "yellow", "not_found": "red", "unclear": "red"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # an escape sequence in a document must not reach the terminal
out, err = Console(highlight=False), Console(stderr=True, highlight=False)


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", str(text)), style)


def say(text: object, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def note(text: object, style: str = "yellow") -> None:
    err.print(plain(text, style), soft_wrap=True)


@contextmanager
def progress_bars(shown: bool) -> Iterator[Progress]:
    tasks: dict[str, TaskID] = {}
    columns = (*Bars.get_default_columns(), MofNCompleteColumn())
    bars = Bars(*columns, console=err, transient=True, redirect_stdout=False, disable=not (shown and err.is_terminal))

    def update(task: str, done: int, total: int) -> None:
        """The display runs only while there is a bar, so that it does not draw over a prompt."""
        if done < total:
            bars.start()
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total, completed=done)
            bars.update(tasks[task], completed=done, total=total)
        elif task in tasks:
            bars.remove_task(tasks.pop(task))
            if not tasks:
                bars.live.stop()

    try:
        yield update
    finally:
        bars.live.stop()


def show_step(step: Step) -> None:
    tool = f" ({step.tool})" if step.tool else ""
    note(
        f"· {step.step}{tool}{': ' * bool(step.input)}{clip(step.input, 120)}{' -> ' * bool(step.result)}{step.result}",
        "dim",
    )


def _table(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    filled = [i for i in range(len(headers)) if any(row[i] != "" for row in rows)]
    table = Table(*(headers[i] for i in filled), title=plain(title), title_justify="left")
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(plain(row[i]) for i in filled))
    out.print(table)
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS:,} more; --json has them all", "dim")


def _item(item: Item) -> tuple[str, str, str]:
    return item.name, clip(show_value(item.value, item.unit or ""), 160), "".join(f"[{n}]" for n in item.citations[:4])


def _place(at: Citation | Evidence) -> str:
    section = (at.section or "").rpartition(" > ")[2]
    parts = [
        at.source,
        at.page and f"page {at.page}",
        at.record not in section and at.record not in at.source and at.record,
        section,
    ]
    return ", ".join(str(part) for part in parts if part)


def _show_rows(table: ResultTable) -> None:
    """Every column is shown, even an empty one, and its name is text, not markup."""
    names = (f"{c.name} ({c.unit})" if c.unit and c.unit not in c.name else c.name for c in table.columns)
    shown = Table()
    for name in (*names, "Quotes"):
        shown.add_column(plain(name), overflow="fold")
    for row, cited in zip(table.rows[:_MOST_ROWS], table.citations, strict=False):
        cells = (
            ", ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell) for cell in row
        )
        shown.add_row(*(plain(clip(cell, 160)) for cell in cells), plain("".join(f"[{n}]" for n in cited[:4])))
    out.print(shown)
    if table.total_rows > shown.row_count:
        say(f"{shown.row_count:,} of {table.total_rows:,} rows; --json has a page of them, and --out all", "dim")


def show_columns(columns: Sequence[ColumnSummary]) -> None:
    rows = [(each.name, each.kind, ", ".join(each.choices) or each.type, each.ask) for each in columns]
    _table("Columns", ("Name", "Kind", "Type", "Question"), rows) if rows else say("There are no such columns yet.")


def show_cells(column: ColumnCells) -> None:
    def state(cell: ColumnCell) -> str:
        return "to review" if cell.needs_review else "corrected" if cell.corrected else cell.state.replace("_", " ")

    rows = [
        (
            x.record,
            show_value(x.value, x.unit or ""),
            state(x),
            clip(marked_quote(x.citation), 200) if x.citation else "",
        )
        for x in column.cells
    ]
    _table(f"{column.name}: {column.ask}", ("Record", "Value", "State", "Quote"), rows)
    used = column.usage
    tokens = f", {used.input_tokens + used.output_tokens:,} tokens in {used.model_calls:,} calls"
    note(f"{len(rows):,} cells in {used.seconds:.1f} s{tokens if used.model_calls else ''}.", "dim")
    for warning in column.warnings:
        note(f"Warning: {warning}")
    if column.unread:
        note(f"{column.unread:,} cells are not read yet. Run the command again to go on.")


def show_export(answer: Answer, path: Path) -> None:
    assert answer.table
    say(f"Wrote {answer.table.total_rows:,} rows to {path}.")
    if answer.status == "partial":
        note(f"The result is partial{f': {len(answer.unsure):,} records are unsure' if answer.unsure else ''}.")
    for warning in answer.warnings:
        note(f"Warning: {warning}")


def show_answer(answer: Answer, as_table: bool = False) -> None:
    say(answer.status.replace("_", " ").capitalize(), f"bold {_COLOURS[answer.status]}")
    if not as_table or answer.operation != "table":
        say(answer.text + "\n")
    if as_table and answer.table and (answer.value is None or len(answer.table.columns) > 1):
        _show_rows(answer.table)
    elif len(answer.items) > 1:
        _table("", ("Name", "Value", "Quotes"), [_item(item) for item in answer.items])
    if answer.unsure:
        _table("Unsure", ("Name", "Best guess", "Quotes"), [_item(item) for item in answer.unsure])
    if answer.understood_as:
        say(f"Understood as: {answer.understood_as}", "cyan")
    if answer.sql and not as_table:
        out.print(plain(f"SQL: {clip(answer.sql, 2000)}", "cyan"), soft_wrap=True)
    if (c := answer.coverage) and c.total > 1:
        say(
            (
                f"Coverage: {c.total:,} records: {c.matched:,} matched, {c.rejected:,} "
                f"rejected, {c.not_stated:,} not stated, {c.unsure:,} unsure"
            ),
            "cyan",
        )
    for citation in answer.citations[:_MOST_ROWS]:
        out.print(
            plain(f"[{citation.n}] {_place(citation)}: ", "dim") + plain(clip(citation.quote, 400)), soft_wrap=True
        )
    if len(answer.citations) > _MOST_ROWS:
        say(f"and {len(answer.citations) - _MOST_ROWS:,} more quotes; --json has them all", "dim")
    for warning in answer.warnings:
        say(f"Warning: {warning}", "yellow")
    for n, other in enumerate(answer.alternatives, 1):
        say(f"Other reading {n}: {other.understood_as} -> {clip(show_value(other.value), 120)}", "yellow")


def show_problems(report: IngestReport) -> None:
    for skipped in report.skipped[:_MOST_ROWS]:
        note(f"Skipped {skipped.source}: {skipped.reason}.")
    if len(report.skipped) > _MOST_ROWS:
        note(f"Skipped {len(report.skipped) - _MOST_ROWS:,} more; `tallyhop catalog --json` lists them.")
    for warning in report.warnings:
        note(warning)


def show_ingest(report: IngestReport) -> None:
    show_problems(report)
    say(
        f"Files: {report.added:,} added, {report.updated:,} updated, {report.removed:,} removed, "
        f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped."
    )


def show_hits(hits: Sequence[Evidence]) -> None:
    for n, hit in enumerate(hits, 1):
        say(f"{n}. {_place(hit)}", "bold")
        say(clip(hit.text, 600) + "\n")
    if not hits:
        say("No passage matches.")


def show_catalog(catalog: CatalogSummary) -> None:
    say(f"{catalog.records:,} records in {catalog.files:,} files", "bold")
    for kind in catalog.kinds:
        say(f"\n{kind.name}: {kind.count:,}, such as {clip('; '.join(kind.examples[:3]), 160)}")
        for line in kind.evidence:
            say(line, "dim")
        for doubt in kind.doubts:
            say(f"Doubtful: {doubt}", "yellow")
        rows = [
            (
                f.name,
                ", ".join(
                    filter(
                        None, [f.type, "key" if f.name in kind.key else "", f.refers_to and f"refers to {f.refers_to}"]
                    )
                ),
                f.unit or "",
                f"{f.count:,}",
                clip(f.sql or "; ".join(f.values[:4]), 70),
                " ".join(filter(None, [f.about, f.evidence])),
            )
            for f in kind.fields
        ]
        if rows:
            _table("", ("Field", "Type", "Unit", "Records", "Values", "Notes"), rows)
    for doubt in catalog.doubts[sum(len(kind.doubts) for kind in catalog.kinds) :]:
        say(doubt, "yellow")
    kinds = {kind.name for kind in catalog.kinds}
    rows_of_tables = [
        (table.name, f"{table.count:,}", clip(", ".join(table.columns), 300))
        for table in catalog.tables
        if table.name not in kinds
    ]
    if rows_of_tables:
        _table("Parts of kinds, for `tallyhop query`", ("Table", "Rows", "Columns"), rows_of_tables)
    show_problems(IngestReport(skipped=catalog.skipped))


def show_preview(preview: Preview) -> None:
    rows = [
        (r.name, r.kind or "(not counted)", clip("; ".join(f"{k}: {v}" for k, v in r.fields.items()), 200))
        for r in preview.records
    ]
    _table(f"{len(rows):,} records", ("Name", "Kind", "Fields"), rows)
    passages = [(p.section or "", p.page or "", clip(p.text, 200)) for p in preview.passages]
    _table(f"{len(passages):,} passages", ("Section", "Page", "Text"), passages)
