"""Run a query as one step of a question, with its notices and its line among the steps."""

from copy import copy

from tallyhop.answering.deriving import FIRST_PAGE, Page, Queried, derived
from tallyhop.core.errors import InputError
from tallyhop.core.memory import in_bulk
from tallyhop.query.engine import execute
from tallyhop.run import Run


async def run_query(run: Run, sql: str, page: Page, *, quotes_totals: bool) -> Queried:
    """With `quotes_totals`, the members of a sum or a share are quoted as those of a count are."""
    own = copy(run)  # queries may run side by side, and each must know its own notices
    own.notices = {}
    executed = await execute(own, sql, page.offset, page.limit, page.outcome)
    own.notices |= {notice.text: notice.code for notice in executed.doubts}
    run.notices |= own.notices
    with in_bulk():
        result, named = derived(executed, page, quotes_totals=quotes_totals)
        result.notices = own.notices
        run.records.update((record.id, record) for record in named)
    total = len(executed.output.rows)
    summary = f"{total:,} {'row' if total == 1 else 'rows'}" if result.value is None else str(result.value)[:100]
    unsure = f", {len(result.unsure):,} unsure" if result.unsure else ""
    run.report("query", " and ".join(executed.tools) or "metadata", executed.description.whole, summary + unsure)
    return result


async def tried(run: Run, sql: str) -> Queried | None:
    """A query's result, with no step or notice left behind. None if it is refused."""
    try:
        return await run_query(run.aside(), sql, FIRST_PAGE, quotes_totals=False)
    except InputError:
        return None
