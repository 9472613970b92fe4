"""The three tools that a collection offers to other agents, whatever carries them."""

import json
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tallyhop.core.answer import Answer, Evidence
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.core.text import clip, plural
from tallyhop.interfaces import compact
from tallyhop.store.protocol import Mode

if TYPE_CHECKING:
    from tallyhop.collection import Collection

_LONGEST_CONTENTS = 500  # characters; some providers refuse a description of over 1,024
_ASK = (
    "Answer a question from a collection of documents, with a quote for each claim. Use it to count, list, total, "
    "rank, group or compare, and for facts that need several steps: it examines every record and does the arithmetic "
    "in code. Ask one whole question in plain English. Pass on its status: partial means that some records or "
    "conditions are in doubt, and not_found that the documents do not say."
)
_SEARCH = (
    "Find the few passages of a collection of documents that best match a query. Use it to read the original wording, "
    "or to look up a name, code or phrase. It is not exhaustive, so never count or total from it: use {ask}."
)
_CATALOG = (
    "List the kinds of record in a collection of documents, with their fields, units and common values. Use it to "
    "learn what can be asked, or when {ask} says that a question is unclear."
)


class Ask(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(description="A whole question that stands on its own.")


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(description="Words, a phrase or a question.")
    mode: Mode = Field("hybrid", description="Use keyword for codes and exact words.")
    k: int = Field(5, ge=1, le=100, description="How many passages.")


class Catalog(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Passages(BaseModel):
    passages: list[Evidence]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    takes: type[BaseModel]
    gives: type[BaseModel]
    work: Callable[[Any], Awaitable[tuple[str, BaseModel]]]
    max_tokens: int

    async def call(self, arguments: object) -> tuple[str, dict[str, Any] | None]:
        """Text for the model, and the whole result as JSON. A failure is text too, with no result."""
        try:
            text, result = await self.work(self.takes.model_validate(arguments))
        except Exception as error:
            return self.failure(error), None
        return text, result.model_dump(mode="json")

    def failure(self, error: Exception) -> str:
        return compact.capped(_cause(error), self.max_tokens)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"Error: the argument {'.'.join(map(str, problem['loc']))!r} is wrong: {problem['msg']}."
    if isinstance(error, TallyhopError):
        return f"Error: {error}"
    logging.getLogger("tallyhop").error("A tool failed", exc_info=error)
    return f"Error: Tallyhop failed unexpectedly ({type(error).__name__}). Its log has the cause."


def toolkit(collection: "Collection", catalog: CatalogSummary, max_tokens: int, prefix: str, about: str) -> list[Tool]:
    compact.check_cap(max_tokens)
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,50}", prefix):
        raise InputError(f"{prefix!r} cannot start a tool's name. Use up to 50 letters, digits, _ or -.")

    async def ask(given: Ask) -> tuple[str, BaseModel]:
        answer = await collection.aask(given.question)
        return compact.answer_text(answer, max_tokens), answer

    async def search(given: Search) -> tuple[str, BaseModel]:
        found = await collection.asearch(given.query, given.mode, given.k)
        return compact.passages_text(found, max_tokens), Passages(passages=found)

    async def list_kinds(given: Catalog) -> tuple[str, BaseModel]:
        now = await collection.acatalog()
        return compact.catalog_text(now, max_tokens), now

    def described(use: str) -> str:
        return " ".join(filter(None, [use.format(ask=f"{prefix}ask"), about, _contents(catalog)]))

    return [
        Tool(f"{prefix}ask", described(_ASK), Ask, Answer, ask, max_tokens),
        Tool(f"{prefix}search", described(_SEARCH), Search, Passages, search, max_tokens),
        Tool(f"{prefix}catalog", described(_CATALOG), Catalog, CatalogSummary, list_kinds, max_tokens),
    ]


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
