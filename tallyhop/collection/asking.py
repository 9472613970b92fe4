"""Read a collection: its catalog, a search, a question or a query."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias, get_args

from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Answer, Evidence, Outcome, Step
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.errors import InputError
from tallyhop.core.settings import LONGEST_QUESTION
from tallyhop.core.text import storable
from tallyhop.store.protocol import Mode

if TYPE_CHECKING:
    from tallyhop.graphs.conversation import Kept
    from tallyhop.query.output import Output
    from tallyhop.run import Run

OnStep: TypeAlias = Callable[[Step], None] | None


async def catalog(resources: Resources) -> CatalogSummary:
    from tallyhop.catalog.summary import summary_of

    return summary_of(await resources.catalog())


async def schema(resources: Resources) -> str:
    from tallyhop.catalog.summary import schema_file

    return schema_file(await resources.catalog())


async def search(
    resources: Resources, query: str, mode: Mode = "hybrid", k: int = 5, conditions: Sequence[str] = ()
) -> list[Evidence]:
    from tallyhop.answering.citing import evidence_of, show_ids
    from tallyhop.tools import passages

    if mode not in get_args(Mode) or not 0 < k <= 1000:
        raise InputError("A search takes the mode vector, keyword or hybrid, and a k from 1 to 1,000.")

    async def find(run: "Run") -> list[Evidence]:
        _, hits = await passages.search(run.corpus, _checked(query), mode, k, conditions)
        for warning in (*run.notices, *run.corpus.view.warnings):
            warnings.warn(warning, stacklevel=2)
        found = [evidence_of(hit, run.corpus.catalog) for hit in hits]
        await show_ids(run, found)
        return found

    return await resources.running(find)


async def ask(
    resources: Resources,
    question: str,
    *,
    thread: str | None = None,
    on_step: OnStep = None,
    max_tokens: int | None = None,
) -> Answer:
    from tallyhop.graphs.ask import run_graph

    asked = _checked(question)
    if thread is not None:
        return await resources.thread(thread).ask(lambda kept: follow_up(resources, asked, kept, on_step, max_tokens))
    answer, _ = await resources.running(lambda run: run_graph(run, asked, resources.callbacks), on_step, max_tokens)
    return answer


async def follow_up(
    resources: Resources, question: str, kept: "Kept | None", on_step: OnStep = None, max_tokens: int | None = None
) -> "tuple[Answer, Kept | None]":
    from tallyhop.graphs.conversation import follow_up

    asked = _checked(question)
    return await resources.running(lambda run: follow_up(run, asked, kept, resources.callbacks), on_step, max_tokens)


async def query(
    resources: Resources,
    sql: str,
    offset: int = 0,
    limit: int = 1000,
    *,
    row: int | None = None,
    outcome: Outcome | None = None,
) -> Answer:
    return (await query_with_rows(resources, sql, offset, limit, row=row, outcome=outcome))[0]


async def query_with_rows(
    resources: Resources,
    sql: str,
    offset: int = 0,
    limit: int = 0,
    *,
    row: int | None = None,
    outcome: Outcome | None = None,
) -> "tuple[Answer, Output]":
    from tallyhop.answering.composing import answer_query
    from tallyhop.answering.deriving import Page

    page = Page(offset, limit, row, outcome)
    return await resources.running(lambda run: answer_query(run, sql, page))


def _checked(question: object) -> str:
    if not isinstance(question, str) or not any(map(str.isalnum, question)):
        raise InputError("The question has no words. Type a question.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(
            f"The question has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}. Shorten it."
        )
    return storable(question)
