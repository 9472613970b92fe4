"""The five tools that a collection offers to other agents, whatever carries them."""

import json
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from tallyhop.answering.citing import evidence_of, show_ids
from tallyhop.collection import asking
from tallyhop.collection.resources import Resources, fresh
from tallyhop.core.answer import Answer, Evidence, Step
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.data import Hit
from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.core.text import clip, plural
from tallyhop.interfaces import compact
from tallyhop.tools import arguments as takes
from tallyhop.tools.passages import open_record

OnStep = Callable[[Step], None] | None
_PAGE = 200  # rows or passages; the text gives as many of them as fit
_LONGEST_CONTENTS = 400  # characters; some providers refuse a description of over 1,024
_ASK = (
    "Answer a question from a collection of documents, with a quote for each claim. Use it to count, list, total, "
    "rank, group or compare, and for facts that need several steps: it examines every record and does the arithmetic "
    "in code. Ask one whole question in plain English. Pass on its status: partial means that some records or "
    "conditions are in doubt, and not_found that the documents do not say."
)


class Ask(takes.Arguments):
    question: str = Field(description="A whole question. Outside a thread, it must stand on its own.")
    thread: str | None = Field(None, description="Any name. A question can follow up the last one of that name.")


class Document(BaseModel):
    record: str
    record_id: str
    source: str
    sections: list[str]
    passages: list[Evidence]
    """From the offset on."""


class Passages(BaseModel):
    passages: list[Evidence]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    takes: type[BaseModel]
    gives: type[BaseModel]
    work: Callable[[Any, OnStep], Awaitable[tuple[str, BaseModel]]]
    max_tokens: int

    async def call(self, arguments: object, on_step: OnStep = None) -> tuple[str, dict[str, Any] | None]:
        """Text for the model, and the whole result as JSON. A failure is text too, with no result."""
        try:
            text, result = await self.work(self.takes.model_validate(arguments), on_step)
        except Exception as error:
            return self.failure(error), None
        return text, result.model_dump(mode="json")

    def failure(self, error: Exception) -> str:
        return compact.capped(_cause(error), self.max_tokens)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"Error: {takes.fault_in(error)}"
    if isinstance(error, TallyhopError):
        return f"Error: {error}"
    logging.getLogger("tallyhop").error("A tool failed", exc_info=error)
    return f"Error: Tallyhop failed unexpectedly ({type(error).__name__}). Its log has the cause."


def toolkit(resources: Resources, catalog: CatalogSummary, max_tokens: int, prefix: str, about: str) -> list[Tool]:
    compact.check_cap(max_tokens)
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,50}", prefix):
        raise InputError(f"{prefix!r} cannot start a tool's name. Use up to 50 letters, digits, _ or -.")

    async def ask(given: Ask, on_step: OnStep) -> tuple[str, BaseModel]:
        answer = await asking.ask(resources, given.question, thread=given.thread, on_step=on_step)
        return compact.answer_text(answer, max_tokens), answer

    async def search(given: takes.Search, _: OnStep) -> tuple[str, BaseModel]:
        found = await asking.search(resources, given.query, given.mode, given.k, given.filter)
        return compact.passages_text(found, max_tokens), Passages(passages=found)

    async def list_kinds(given: takes.Catalog, _: OnStep) -> tuple[str, BaseModel]:
        now = await asking.catalog(resources)
        kinds = [kind for kind in now.kinds if given.table.lower() in ("", kind.name.lower())]
        if given.table and not kinds:
            raise InputError(f"The collection has no kind {clip(given.table, 80)!r}. Call it without one.")
        now = now.model_copy(update={"kinds": kinds})
        return compact.catalog_text(now, max_tokens), now

    async def query(given: takes.Query, _: OnStep) -> tuple[str, BaseModel]:
        answer = await asking.query(resources, given.sql, given.offset, _PAGE)
        return compact.rows_text(answer, given.offset, max_tokens), answer

    async def open_(given: takes.Open, _: OnStep) -> tuple[str, BaseModel]:
        found, left = await fresh(lambda: _document(resources, given))
        return compact.document_text(found.sections, found.passages, given.offset, left, max_tokens), found

    def tool(name: str, use: str | None, sort: type[BaseModel], gives: type[BaseModel], work: Any) -> Tool:
        description = " ".join(filter(None, [use, about, _contents(catalog)]))
        return Tool(f"{prefix}{name}", description, sort, gives, work, max_tokens)

    return [
        tool("ask", _ASK, Ask, Answer, ask),
        tool("search", takes.Search.__doc__, takes.Search, Passages, search),
        tool("catalog", takes.Catalog.__doc__, takes.Catalog, CatalogSummary, list_kinds),
        tool("query", takes.Query.__doc__, takes.Query, Answer, query),
        tool("open", takes.Open.__doc__, takes.Open, Document, open_),
    ]


async def _document(resources: Resources, given: takes.Open) -> tuple[Document, int]:
    """A page of it, and how many passages there are from the offset on."""
    async with resources.run() as run:
        opened, catalog = await open_record(run.corpus, given), run.corpus.catalog
        passages = [evidence_of(Hit(passage, 0), catalog) for passage in opened.passages[:_PAGE]]
        await show_ids(run, passages)
        record, source = opened.record, catalog.path_of(opened.record.source_id)
        found = Document(
            record=record.name,
            record_id=catalog.id_of(record),
            source=source,
            sections=opened.sections,
            passages=passages,
        )
        return found, len(opened.passages)


def _contents(catalog: CatalogSummary) -> str:
    """Words from the documents go in as short quoted strings, so that they read as data."""

    def quoted(texts: list[str]) -> str:
        return ", ".join(json.dumps(clip(text, 40), ensure_ascii=False) for text in texts)

    kinds = [
        f"{kind.count:,} {clip(kind.noun if kind.count == 1 else plural(kind.noun), 40)} "
        + (
            f"(fields {quoted([field.name for field in kind.fields[:8]])})"
            if kind.fields
            else f"(such as {quoted(kind.examples[:2])})"
        )
        for kind in catalog.kinds
    ]
    return f"The collection holds {clip('; '.join(kinds), _LONGEST_CONTENTS) or 'nothing yet'}."
