"""The work of the batch graph: what is still to be answered, and what becomes of each answer."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from tallyhop.batch.allowance import Allowance, Limits
from tallyhop.batch.journal import Entry, Journal, open_journal
from tallyhop.batch.setup import Setup, has_remote_model, setup_of
from tallyhop.batch.staleness import Change, Corpus, corpus_of
from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Answer, Notice
from tallyhop.core.errors import InputError, ModelError, StoreError, TallyhopError
from tallyhop.core.text import storable

_FAULTS_IN_A_ROW = 3  # one may be the question's own; this many mean a spent quota, a bad key or a server that is down


class Query(str):
    """SQL in the place of a question."""

    __slots__ = ()


class Answering:
    """Answers to some questions. A question that is given twice is answered once."""

    def __init__(
        self, resources: Resources, questions: Iterable[str], limits: Limits, journal: Journal, setup: Setup,
        corpus: Corpus,
    ) -> None:  # fmt: skip
        self.setup, self.corpus = setup, corpus
        self.answers: dict[str, Answer] = {}
        self.reused: set[str] = set()
        self.failed: set[str] = set()
        self.stopped = ""
        """Why some questions were not asked."""
        self.on_answer: Callable[[str], None] = lambda question: None
        self.on_start: Callable[[], None] = lambda: None
        """Called once the saved answers are known, before any question is asked."""
        self._resources, self._limits, self._journal = resources, limits, journal
        self._questions = list(dict.fromkeys(questions))
        self._allowance = Allowance(limits, resources.settings.max_tokens)
        self._changes: dict[str, Change | None] = {}
        self._faults = 0

    async def run(self) -> None:
        from tallyhop.graphs.batch import Work, run_batch_graph

        # Questions that run on this machine's cores only slow each other, and would use up each other's seconds.
        usual = self._resources.settings.concurrency if has_remote_model(self._resources) else 1
        try:
            await run_batch_graph(Work(self.recall, self.answer, self.is_stopped), self._limits.parallel or usual)
        finally:
            self._resources.progress("Answering", len(self._questions), len(self._questions))
        if len(self.answers) == len(self._questions):
            self.stopped = ""

    def require_all(self) -> None:
        if self.stopped:
            done = len(self.answers) - len(self.failed)
            kept = " Their answers are saved, and a rerun goes on from there." * self._journal.is_kept
            raise TallyhopError(f"Stopped after {done:,} of {len(self._questions):,} questions. {self.stopped}{kept}")

    async def recall(self) -> list[str]:
        """Questions that failed before come last, so that they can never hold up the others."""
        missing, failed = [], []
        for question in self._questions:
            entry = self._journal.get(question)
            if entry and entry.failed:
                failed.append(question)
            elif entry and await self._still_holds(question, entry):
                self.answers[question] = entry.answer
                self.reused.add(question)
            else:
                missing.append(question)
        self.on_start()
        self._show_progress()
        return missing + failed

    async def _still_holds(self, question: str, entry: Entry) -> bool:
        if entry.corpus == self.corpus.version:
            return True
        if isinstance(question, Query):
            return False
        if entry.corpus not in self._changes:
            before = self._journal.corpus(entry.corpus)
            self._changes[entry.corpus] = Change(before, self.corpus) if before else None
        change = self._changes[entry.corpus]
        if change is None or await change.touches(entry.answer, self._resources):
            return False
        self._journal.put(question, Entry(entry.answer, self.corpus.version))
        return True

    def is_stopped(self) -> bool:
        if not self.stopped and self._allowance.is_late:
            self.stopped = f"The limit of {self._limits.total_seconds:g} seconds was reached; --total-seconds sets it."
        return bool(self.stopped)

    async def answer(self, question: str) -> None:
        tokens, spent = await self._allowance.take(), 0
        try:
            if self.is_stopped():
                return
            entry = await self._ask(question, max(tokens, 1))
            spent = entry.answer.usage.input_tokens + entry.answer.usage.output_tokens
        finally:
            self._allowance.give_back(tokens - spent)
        if tokens < self._resources.settings.max_tokens and entry.answer.notice("token_limit"):
            self.stopped = f"The limit of {self._limits.total_tokens:,} tokens was reached; --total-tokens sets it."
            return  # the run's budget cut it short, so the next run asks it afresh
        self._journal.put(question, entry)
        self.answers[question] = entry.answer
        if entry.failed:
            self.failed.add(question)
        self.on_answer(question)
        self._show_progress()

    async def _ask(self, question: str, tokens: int) -> Entry:
        printable = storable(question)
        try:
            ask = (
                partial(asking.query, self._resources)
                if isinstance(question, Query)
                else partial(asking.ask, self._resources, max_tokens=tokens)
            )
            answer = await ask(str(question))
        except InputError as error:
            return Entry(Answer(question=printable, status="unclear", text=str(error)), self.corpus.version)
        except Exception as error:  # one question must not stop the rest
            self._faults += isinstance(error, ModelError | StoreError)
            if self._faults >= _FAULTS_IN_A_ROW:
                self.stopped = self.stopped or str(error)
            cause = f"This question failed: {error if isinstance(error, TallyhopError) else repr(error)}"
            answer = Answer(question=printable, status="unclear", text=cause, warnings=[cause])
            answer.notices = [Notice(code="failed", text=cause)]
            return Entry(answer, self.corpus.version, failed=True)
        self._faults = 0
        return Entry(answer, self.corpus.version, failed=bool(answer.notice("model_silent")))

    def _show_progress(self) -> None:
        self._resources.progress("Answering", len(self.answers), len(self._questions))


def has_failed(answer: Answer) -> bool:
    """Whether this is the record of a failure, and no answer."""
    return bool(answer.notice("failed"))


@asynccontextmanager
async def answering(
    resources: Resources, questions: Iterable[str], limits: Limits, saved: Path | None, fresh: bool
) -> AsyncIterator[Answering]:
    """A bad store, scope or embedder shows here, before any file is touched."""
    corpus, setup = await corpus_of(resources), await setup_of(resources)
    with open_journal(saved, setup.digest) as journal:
        if fresh:
            journal.clear()
        journal.note_corpus(corpus)
        yield Answering(resources, questions, limits, journal, setup, corpus)
