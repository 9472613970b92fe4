"""From a spec to its files."""

import os
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from tallyhop.batch.allowance import Limits
from tallyhop.batch.answering import answering
from tallyhop.batch.files import AnyPath, check_not_input, check_output, replace_file
from tallyhop.batch.journal import journal_beside
from tallyhop.catalog.summary import summary_of
from tallyhop.collection import asking
from tallyhop.collection.resources import Owner, Resources
from tallyhop.core.answer import Answer, marked_quote
from tallyhop.core.errors import InputError
from tallyhop.reports.document import Document, clean
from tallyhop.reports.layout import Layout, Provenance
from tallyhop.reports.outline import Outline, Unroller
from tallyhop.reports.reading import read_spec
from tallyhop.reports.render import RENDERERS, render
from tallyhop.reports.saving import fixed_spec
from tallyhop.reports.spec import Spec
from tallyhop.reports.summary import opening_of
from tallyhop.reports.tables import MOST_ROWS

_MOST_ROWS = 20_000  # of one figure, in the workbook
_LONGEST_SUBJECT = 48  # characters; at four bytes each, a file's name still fits


class ReportResult(BaseModel):
    """The files that were written, and the questions behind them."""

    files: list[Path]
    questions: int
    reused: int
    failed: int


def prepare_report(
    spec: AnyPath, out: AnyPath | Sequence[AnyPath], force: bool, parameters: Mapping[str, object] | None = None
) -> tuple[Spec, list[Path]]:
    """Read the spec and check the outputs. It needs no collection, so mistakes show before a sync."""
    read = read_spec(Path(spec))
    for name in sorted((parameters or {}).keys() - read.parameters.keys()):
        raise InputError(f"The spec has no parameter {name!r}. It has: {', '.join(read.parameters) or 'none'}.")
    read = replace(read, parameters={**read.parameters, **{x: str(y) for x, y in (parameters or {}).items()}})
    outs = [Path(each) for each in ([out] if isinstance(out, str | os.PathLike) else out)]
    if not outs:
        raise InputError("The report has no output. Name a file.")
    for each in outs:
        check_not_input(each, spec)
        if each.suffix.lower() not in RENDERERS:
            raise InputError(f"A report cannot be written to {each}. End the name with .md, .html, .docx or .xlsx.")
        check_output(each, force or read.each is not None)  # repeats get names of their own
    return read, outs


async def awrite_report(
    collection: Owner,
    spec: AnyPath,
    out: AnyPath | Sequence[AnyPath],
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
    parameters: Mapping[str, object] | None = None,
    save_spec: AnyPath | None = None,
) -> ReportResult:
    """Answer a spec's questions, and write the report to each output: .md, .html, .docx or .xlsx.

    Answers are saved beside the first output, and reused while they hold. `fresh` forgets them. `force` replaces a
    file that Tallyhop did not write. `parameters` override the spec's, and `save_spec` is where to write the spec with
    this run's queries in it.
    """
    read, outs = prepare_report(spec, out, force, parameters)
    if save_spec:
        check_not_input(Path(save_spec), spec)
        check_output(Path(save_spec), force)
    async with collection.resources.view() as (view, catalog):
        outlines = await Unroller(view, catalog).outlines(read)
    targets = [[each.with_stem(each.stem + ending) for each in outs] for ending in _endings(outlines)]
    files = [file for own in targets for file in own]
    for file in files:
        check_output(file, force)
    questions = [question for outline in outlines for question in outline.questions()]
    saved = journal_beside(outs[0], f"{outs[0].stem}.report")
    async with answering(collection.resources, questions, limits or Limits(), saved, fresh) as work:
        await work.run()
    work.require_all()
    origin = "; ".join([read.origin, *(f"{name}: {value}" for name, value in read.parameters.items())])
    made = Provenance(origin, work.setup, work.corpus, summary_of(catalog), datetime.now().astimezone())
    for outline, own in zip(outlines, targets, strict=True):
        document = await _document(collection.resources, Layout(outline, work.answers, made), own)
        for file in own:
            replace_file(file, render(document, file.suffix.lower()))
    if save_spec:
        replace_file(Path(save_spec), fixed_spec(read, work.answers))
    return ReportResult(files=files, questions=len(work.answers), reused=len(work.reused), failed=len(work.failed))


def write_report(
    collection: Owner,
    spec: AnyPath,
    out: AnyPath | Sequence[AnyPath],
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
    parameters: Mapping[str, object] | None = None,
    save_spec: AnyPath | None = None,
) -> ReportResult:
    """The sync twin of `awrite_report`."""
    work = awrite_report(
        collection, spec, out, limits=limits, fresh=fresh, force=force, parameters=parameters, save_spec=save_spec
    )
    return collection.resources.loop.run_tidily(work)


async def _document(resources: Resources, layout: Layout, files: Sequence[Path]) -> Document:
    document = layout.document()
    async with resources.run() as run:
        if run.caller:
            summary = await opening_of(run.caller, document.title, layout.statements(), run.settings.instructions)
            document = replace(layout.document(), opening=[*summary, *document.opening])
    has_workbook = any(file.suffix.lower() == ".xlsx" for file in files)
    for source in (each for each in document.sources if each.sql and has_workbook):
        async for behind in _behind(resources, source.sql):
            cited = {citation.n: citation for citation in behind.citations}
            for item in behind.items:
                own = [cited[n] for n in item.citations if n in cited]
                named, quotes = dict.fromkeys(x.source for x in own), (clean(marked_quote(x)) for x in own)
                document.rows.append((source.n, clean(item.name), item.value, "; ".join(named), "; ".join(quotes)))
    return document


async def _behind(resources: Resources, sql: str) -> AsyncIterator[Answer]:
    """The matched records, or where no one table drives the query, those behind each row that is shown."""
    whole = await asking.query(resources, sql, limit=0)
    if whole.coverage:
        yield await asking.query(resources, sql, limit=_MOST_ROWS, outcome="matched")
    for row in range(min(whole.table.total_rows, MOST_ROWS) if whole.table and not whole.coverage else 0):
        yield await asking.query(resources, sql, limit=_MOST_ROWS, row=row)


def _endings(outlines: Sequence[Outline]) -> list[str]:
    """What each report adds to its file's name. A record's name can neither leave the folder nor take another's."""
    endings: dict[str, None] = {}
    for outline in outlines:
        words = re.sub(r"\W+", "-", outline.subject.casefold())[:_LONGEST_SUBJECT].strip("-")
        ending, n = f"-{words or 'unnamed'}" if outline.subject else "", 1
        while (numbered := ending if n == 1 else f"{ending}-{n}") in endings:
            n += 1
        endings[numbered] = None
    return list(endings)
