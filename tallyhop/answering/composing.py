"""The parts of an answer that `ask` and `query` share: its table, its notices and its status."""

from collections.abc import Sequence

from tallyhop.answering import themes
from tallyhop.answering.citing import Citer
from tallyhop.answering.deriving import Page, Queried
from tallyhop.answering.duplicates import warn_of_duplicates
from tallyhop.answering.running import run_query
from tallyhop.answering.summary import Summary
from tallyhop.answering.wording import Wording
from tallyhop.core.answer import Answer, Notice
from tallyhop.core.results import Result
from tallyhop.models.budget import BudgetSpent
from tallyhop.query.database import TooCostly
from tallyhop.query.output import Output
from tallyhop.run import Run
from tallyhop.store.protocol import View

_FEW = 3


async def answer_query(run: Run, sql: str, page: Page) -> tuple[Answer, Output]:
    """The answer, and the whole of its table."""
    try:
        result = await run_query(run, sql, page, quotes_totals=False)
    except BudgetSpent as error:
        raise TooCostly(str(error)) from None
    await warn_about(run, result)
    wording = Wording(Citer(), run.corpus.catalog)
    is_partial = result.doubts or result.unsure or run.budget.spent
    answer = Answer(question=sql, status="partial" if is_partial else "answered", text="")
    answer.understood_as, answer.items = result.executed.description.whole, wording.citer.items(result.rows)
    answer.text = (await text_of(run.corpus.view, result, wording)).replace("\n ", "\n").strip()
    fill(answer, result, wording)
    await wording.citer.cite(run, answer)
    return finish(run, answer, result.doubts), result.executed.output


async def warn_about(run: Run, result: Queried) -> None:
    if result.size == len(result.rows) and (result.is_of_themes or result.operation in ("count", "share", "sum")):
        await warn_of_duplicates(run, result.rows)
    if result.size > len(result.rows) and result.page.limit:
        run.warn(f"With {result.size:,} members, the items too are only this page.", "more_pages")
    size, page = max(result.size, len(result.unsure), len(result.executed.output.rows)), result.page
    if size > page.offset + page.limit and result.quotes_members and page.limit:
        run.warn(
            f"Rows and quotes come {page.limit:,} at a time. For the next, run the answer's SQL with "
            f"`tallyhop query --offset {page.offset + page.limit}`.",
            "more_pages",
        )


async def text_of(view: View, result: Queried, wording: Wording, most_themes: int | None = None) -> str:
    if result.is_of_themes and result.page.row is None and not result.page.outcome:
        return await themes.text_of(view, result, wording.citer, most_themes)
    return Summary(wording, result).text


def fill(answer: Answer, result: Result, wording: Wording) -> None:
    answer.value, answer.unit, answer.unsure = result.value, result.unit or None, wording.citer.items(result.unsure)
    answer.coverage, answer.bounds, answer.operation = result.coverage, result.bounds, result.operation
    if result.table:
        answer.sql, answer.table = result.table.sql, wording.citer.table(result.table)
    if isinstance(result, Queried) and (silent := Summary(wording, result).not_stated):
        answer.notices = [Notice(code="not_stated", text=silent)]


def absence(result: Queried) -> Notice | None:
    """Why a question has no answer. A count of zero is one; a count of what no record speaks of is not."""
    coverage, kind, description = result.coverage, result.kind, result.executed.description
    if result.size or result.rows or result.unsure or coverage is None:
        return None
    if result.lacking and not coverage.matched:
        names = (
            ", ".join(row.name for row in result.silent)
            if len(result.silent) <= _FEW
            else f"any of these {kind.plural}"
        )
        return Notice(code="not_said", text=f"The documents do not give {description.about} for {names}.")
    is_unsaid = not coverage.rejected or (result.denied is not None and result.denied < coverage.not_stated)
    if coverage.not_stated and is_unsaid and not coverage.matched:
        return Notice(code="not_said", text=f"The documents do not say this of any {kind.name}: {description.where}.")
    if result.value is not None and (result.operation in ("count", "any", "share", "every") or coverage.matched):
        return None
    rows = result.executed.output.rows
    if coverage.matched and len(rows) == 1 and any(cell is not None for cell in rows[0]):
        return None  # several figures side by side
    if not coverage.matched:
        where = f" where {description.where}" if description.where else ""
        return Notice(code="no_answer", text=f"There is no {kind.name}{where}.")
    shape = result.executed.shape
    text = f"Too few can be ranked, so none is in place {shape.top}." if shape.is_nth else "No group has such a figure."
    return Notice(code="no_answer", text=text)


def _warn_of_gaps(run: Run, answer: Answer) -> None:
    """Records that are not in the store make any result about all of them partial."""
    catalog = run.corpus.catalog
    is_about_all = bool(answer.items or answer.table) and not (answer.coverage and answer.coverage.total == 1)
    is_stale = any(citation.source in catalog.stale for citation in answer.citations)
    is_open = (catalog.unread and (is_about_all or answer.value == 0 or answer.operation == "count")) or is_stale
    if answer.status == "answered" and is_open:
        answer.status = "partial"
    unread = "could not be read, and may hold more" if catalog.unread else "could not be read"
    gaps = {unread: catalog.missing, "is stored in an older version": catalog.stale}
    for what, files in gaps.items():
        if files and (answer.coverage or is_about_all or answer.status == "not_found" or files is catalog.stale):
            more = f" and {len(files) - _FEW:,} more" if len(files) > _FEW else ""
            text = (
                f"Not all is covered: {', '.join(list(files)[:_FEW])}{more} "
                f"{what}. `tallyhop catalog` gives the reason."
            )
            run.warn(text, "not_covered")
    if is_open and not any(gaps.values()):
        run.warn("Not all is covered: some files could not be read, and may hold records in this scope.", "not_covered")
    if run.corpus.view.expected and answer.status != "unclear":
        left = max(sum(run.corpus.view.expected.values()), 1)
        answer.status, come = "partial", "1 file is" if left == 1 else f"{left:,} files are"
        run.warn(f"A sync has not ended: {come} still to come. If none is running, ingest again.", "unfinished_sync")


def finish(run: Run, answer: Answer, doubts: Sequence[str]) -> Answer:
    _warn_of_gaps(run, answer)
    if answer.coverage and run.corpus.view.counted:
        run.warn(run.corpus.view.counted)
    if run.budget.spent:
        run.warn(run.budget.spent, "token_limit" if run.budget.is_out_of_tokens else "doubt")
    answer.warnings = list(dict.fromkeys([*doubts, *run.notices, *run.corpus.view.warnings]))
    answer.notices += [Notice(code=run.notices.get(text, "doubt"), text=text) for text in answer.warnings]
    if run.corpus.view.warnings and answer.status == "answered":
        answer.status = "partial"
    answer.steps = list(run.steps)
    answer.usage = run.budget.usage.model_copy(update={"seconds": round(run.budget.seconds, 2)})
    return answer
