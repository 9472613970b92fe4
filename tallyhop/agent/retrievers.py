"""A host's own retrievers: call them, hold their passages to the scope, and keep their text for quotes."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from tallyhop.core import filters as f
from tallyhop.core.data import Field, Hit, Passage, Record, Source, Span
from tallyhop.core.errors import InputError
from tallyhop.core.text import clip, storable
from tallyhop.core.values import read_fields
from tallyhop.ingest.readers.structured import flatten
from tallyhop.run import HostRetriever, Run
from tallyhop.store.protocol import View

_MOST_PASSAGES = 16  # as many as a search of the store hands to the reranker
_LONGEST_PASSAGE = 20_000  # characters
_ORIGIN_KEYS = ("source", "url", "file_path", "file_name", "title")


@dataclass(frozen=True, slots=True)
class Adapter:
    name: str
    description: str
    call: Callable[[str], Awaitable[Iterable[Any]]]


def adapters_of(retrievers: Mapping[str, object]) -> list[Adapter]:
    """Each value is a LangChain or LlamaIndex retriever or a function, alone or paired with its description."""
    adapters = []
    for name, given in retrievers.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", name):
            raise InputError(f"{name!r} cannot name a retriever. Use a letter, then letters, digits, _ or -.")
        retriever, description = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
        call = getattr(retriever, "ainvoke", None) or getattr(retriever, "aretrieve", None)
        if call is None and not callable(retriever):
            raise InputError(
                f"The retriever {name!r} is a {type(retriever).__name__}. Give a LangChain or LlamaIndex retriever or "
                "a function, or a pair of one and its description."
            )
        description = description or (inspect.isroutine(retriever) and retriever.__doc__) or name
        adapters.append(Adapter(name, " ".join(str(description).split()), call or partial(_called, retriever)))
    return adapters


async def _called(function: Any, query: str) -> Any:
    result = await asyncio.to_thread(function, query)
    return await result if inspect.isawaitable(result) else result


def attach(run: Run, adapters: Sequence[Adapter]) -> None:
    view = _WithRetrieved(run.corpus.view)
    run.corpus = replace(run.corpus, view=cast(View, view))
    run.retrievers = {a.name: HostRetriever(a.description, partial(_search, run, view, a)) for a in adapters}


async def _search(run: Run, view: "_WithRetrieved", adapter: Adapter, query: str) -> list[Hit]:
    try:
        async with asyncio.timeout(run.settings.request_seconds):
            results = await adapter.call(query)
        found = [_content(each) for each in ([results] if isinstance(results, str) else results or ())]
    except Exception as error:  # the host's code may raise anything, and the store can still answer
        run.warn(f"The retriever {adapter.name} failed ({clip(f'{type(error).__name__}: {error}', 200)}).")
        return []
    kept = [(text, labels) for text, labels in found if text.strip() and _is_within(run.corpus.view.scope, labels)]
    return [Hit(view.add(adapter.name, text, labels), -n) for n, (text, labels) in enumerate(kept[:_MOST_PASSAGES])]


def _content(result: Any) -> tuple[str, dict[str, str]]:
    """The text and the metadata of a string, a LangChain document or a LlamaIndex node."""
    if isinstance(result, str):
        text, metadata = result, {}
    elif hasattr(result, "page_content") or hasattr(result, "get_content"):
        text, metadata = (
            result.page_content if hasattr(result, "page_content") else result.get_content(),
            result.metadata,
        )
    else:
        raise TypeError(f"it returned a {type(result).__name__}, not text, a document or a node")
    return storable(text[:_LONGEST_PASSAGE]), dict(flatten(dict(metadata)))


def _is_within(scope: f.Filter, labels: Mapping[str, str]) -> bool:
    """Metadata stands for fields. A passage that lacks a field of the scope is outside it."""
    fields = [field for label, text in labels.items() for field in read_fields(label, text, 0, 0)]
    fields += [Field(f.SOURCE, labels["source"], 0, 0)] if "source" in labels else []
    return f.matches(scope, f.record_entries(Record("", "", labels.get("title", ""), "", 0, 0, fields=tuple(fields))))


class _WithRetrieved:
    """A view of the store that can also quote what retrievers returned during this run."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._texts: dict[str, str] = {}
        self._sources: dict[str, Source] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._view, name)

    def add(self, retriever: str, text: str, labels: Mapping[str, str]) -> Passage:
        """The passages of one origin are laid end to end, which gives each its offsets."""
        origin = next((labels[key] for key in _ORIGIN_KEYS if labels.get(key)), "result")
        source = Source(f"{retriever}:", clip(origin, 300))
        link = labels.get("url", origin)
        self._sources[source.id] = replace(source, url=link if re.match("https?://", link) else "")
        whole = self._texts.get(source.id, "")
        if text not in whole:
            whole = self._texts[source.id] = f"{whole}{text}\n\n"
        return Passage(source.id, clip(labels.get("title") or origin, 120), source.id, whole.index(text), text)

    async def sources(self) -> list[Source]:
        return [*await self._view.sources(), *self._sources.values()]

    async def cut(self, spans: Sequence[Span]) -> list[str]:
        stored = iter(await self._view.cut([span for span in spans if span.source_id not in self._texts]))
        return [self._texts[id_][start:end] if id_ in self._texts else next(stored) for id_, start, end in spans]
