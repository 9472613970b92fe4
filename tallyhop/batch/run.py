"""Answer a file or a list of questions into one file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from tallyhop.batch.allowance import Limits
from tallyhop.batch.answering import Answering, answering
from tallyhop.batch.files import AnyPath, check_not_input, check_output, replace_file
from tallyhop.batch.formats import writers_of
from tallyhop.batch.journal import journal_beside
from tallyhop.batch.questions import Question, questions_in
from tallyhop.collection.resources import Owner, Resources
from tallyhop.core.answer import Answer


class BatchResult(BaseModel):
    """What a batch did, counted in questions."""

    answers: list[Answer | None]
    """In the order of the questions. None for one that was not reached."""
    reused: int
    failed: int
    stopped: str = ""
    """Why the run ended early, if it did."""


def prepare_batch(questions: AnyPath | Iterable[str], out: AnyPath | None, force: bool) -> list[Question]:
    """Read the questions and check the output. It needs no collection, so mistakes show before a sync."""
    asked = questions_in(questions)
    if out is not None:
        check_not_input(Path(out), questions)
        check_output(Path(out), force)
        writers_of(Path(out))
    return asked


async def arun_batch(
    collection: Owner,
    questions: AnyPath | Iterable[str],
    out: AnyPath | None = None,
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
) -> BatchResult:
    """Answer a file or a list of questions. With `out`, each answer is saved, and the same call goes on after a stop.

    `fresh` forgets the saved answers, as deleting `out` does. `force` replaces a file that holds something else.
    """
    asked = prepare_batch(questions, out, force)
    work = await answer_into(collection.resources, asked, None if out is None else Path(out), limits or Limits(), fresh)
    return BatchResult(
        answers=[work.answers.get(each.question) for each in asked],
        reused=sum(each.question in work.reused for each in asked),
        failed=sum(each.question in work.failed for each in asked),
        stopped=work.stopped,
    )


def run_batch(
    collection: Owner,
    questions: AnyPath | Iterable[str],
    out: AnyPath | None = None,
    *,
    limits: Limits | None = None,
    fresh: bool = False,
    force: bool = False,
) -> BatchResult:
    """The sync twin of `arun_batch`."""
    return collection.resources.loop.run_tidily(
        arun_batch(collection, questions, out, limits=limits, fresh=fresh, force=force)
    )


async def answer_into(
    resources: Resources, asked: Sequence[Question], out: Path | None, limits: Limits, fresh: bool
) -> Answering:
    saved = journal_beside(out, out.name) if out else None
    fresh = fresh or (out is not None and not out.exists())
    async with answering(resources, (each.question for each in asked), limits, saved, fresh) as work:
        if out:
            output = _Output(out, asked, work.answers)
            work.on_start, work.on_answer = output.write, output.add
        try:
            await work.run()
        finally:
            if out and output.is_begun:
                output.write()
    return work


class _Output:
    """Rows are added as they finish. At the start and the end, the file is written whole, in the questions' order."""

    def __init__(self, path: Path, asked: Sequence[Question], answers: dict[str, Answer]) -> None:
        self._path, self._asked, self._answers = path, asked, answers
        self._whole, self._rows = writers_of(path)
        self.is_begun = False
        self._by_text: dict[str, list[Question]] = {}
        for each in asked:
            self._by_text.setdefault(each.question, []).append(each)

    def write(self) -> None:
        answered = [(each, self._answers[each.question]) for each in self._asked if each.question in self._answers]
        replace_file(self._path, self._whole(answered))
        self.is_begun = True

    def add(self, question: str) -> None:
        if self._rows:
            with self._path.open("ab") as file:
                file.write(self._rows([(each, self._answers[question]) for each in self._by_text[question]]))
