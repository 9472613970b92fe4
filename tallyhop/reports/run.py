"""From a spec to its files."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from tallyhop.batch.access import view_of, wait
from tallyhop.batch.allowance import Limits
from tallyhop.batch.answering import answering
from tallyhop.batch.files import AnyPath, check_not_input, check_output, replace_file
from tallyhop.batch.journal import journal_beside
from tallyhop.catalog.summary import summary_of
from tallyhop.collection import Collection
from tallyhop.core.errors import InputError
from tallyhop.reports.layout import Layout, Provenance
from tallyhop.reports.outline import Outline, Unroller
from tallyhop.reports.reading import read_spec
from tallyhop.reports.render import RENDERERS, render
from tallyhop.reports.spec import Spec

_LONGEST_SUBJECT = 48  # characters; at four bytes each, a file's name still fits


class ReportResult(BaseModel):
    """The files that were written, and the questions behind them."""

    files: list[Path]
    questions: int
    reused: int
    failed: int


def prepare_report(spec: AnyPath, out: AnyPath | Sequence[AnyPath], force: bool) -> tuple[Spec, list[Path]]:
    """Read the spec and check the outputs. It needs no collection, so mistakes show before a sync."""
    read = read_spec(Path(spec))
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
    collection: Collection,
    spec: AnyPath,
    out: AnyPath | Sequence[AnyPath],
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
) -> ReportResult:
    """Answer a spec's questions, and write the report to each output: .md, .html, .docx or .xlsx.

    Answers are saved beside the first output, and reused while they hold. `fresh` forgets them. `force` replaces a
    file that Tallyhop did not write.
    """
    read, outs = prepare_report(spec, out, force)
    async with view_of(collection) as (view, catalog):
        outlines = await Unroller(view, catalog).outlines(read)
    targets = [[each.with_stem(each.stem + ending) for each in outs] for ending in _endings(outlines)]
    files = [file for own in targets for file in own]
    for file in files:
        check_output(file, force)
    questions = [question for outline in outlines for question in outline.questions()]
    saved = journal_beside(outs[0], f"{outs[0].stem}.report")
    async with answering(collection, questions, limits or Limits(), saved, fresh) as work:
        await work.run()
    work.require_all()
    made = Provenance(read.origin, work.setup, work.corpus, summary_of(catalog), datetime.now().astimezone())
    for outline, own in zip(outlines, targets, strict=True):
        document = Layout(outline, work.answers, made).document()
        for file in own:
            replace_file(file, render(document, file.suffix.lower()))
    return ReportResult(files=files, questions=len(work.answers), reused=len(work.reused), failed=len(work.failed))


def write_report(
    collection: Collection,
    spec: AnyPath,
    out: AnyPath | Sequence[AnyPath],
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
) -> ReportResult:
    """The sync twin of `awrite_report`."""
    return wait(collection, awrite_report(collection, spec, out, limits=limits, fresh=fresh, force=force))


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
