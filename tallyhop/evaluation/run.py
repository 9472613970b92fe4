"""Answer a set of cases, and grade the answers."""

from collections.abc import Sequence
from pathlib import Path

from tallyhop.batch.allowance import Limits
from tallyhop.batch.files import AnyPath, check_not_input, check_output
from tallyhop.batch.questions import Question
from tallyhop.batch.run import answer_into
from tallyhop.collection.resources import Owner, Resources
from tallyhop.core.answer import Answer
from tallyhop.core.quantities import show_number
from tallyhop.evaluation.cases import Case, Cases, cases_in
from tallyhop.evaluation.causes import diagnose, survey
from tallyhop.evaluation.grading import is_right, measure
from tallyhop.evaluation.quotes import Files
from tallyhop.evaluation.results import Evaluation, Verdict


async def aevaluate(
    collection: Owner,
    questions: Cases,
    *,
    answers: AnyPath | None = None,
    limits: Limits | None = None,
    fresh: bool = False,
) -> Evaluation:
    """Answer questions whose truth is known, and measure the answers.

    `answers` names a file that keeps them, as a batch does, so that the same call goes on after a stop.
    """
    cases, out = cases_in(questions), None if answers is None else Path(answers)
    if out:
        check_not_input(out, questions)
        check_output(out, force=False)
    asked = [Question(case.id, case.question) for case in cases]
    work = await answer_into(collection.resources, asked, out, limits or Limits(), fresh)
    work.require_all()
    return await grade(collection.resources, [(case, work.answers[case.question]) for case in cases])


def evaluate(
    collection: Owner,
    questions: Cases,
    *,
    answers: AnyPath | None = None,
    limits: Limits | None = None,
    fresh: bool = False,
) -> Evaluation:
    """The sync twin of `aevaluate`."""
    return collection.resources.loop.run_tidily(
        aevaluate(collection, questions, answers=answers, limits=limits, fresh=fresh)
    )


async def grade(resources: Resources, answered: Sequence[tuple[Case, Answer]]) -> Evaluation:
    async with resources.view() as (view, catalog):
        files = Files(await view.sources(), catalog)
        held = await survey(view, catalog, [pair for pair in answered if not is_right(*pair)])
    verdicts = []
    for case, answer in answered:
        verdict = Verdict(
            id=case.id,
            question=answer.question,
            labels=case.labels,
            expected=_expected(case),
            status=answer.status,
            value=answer.value if answer.value is not None else "; ".join(i.name for i in answer.items) or None,
            measures=measure(case, answer),
        )
        if (quoted := files.quoted(answer)) is not None:
            verdict.measures["quoted"] = quoted
        if not verdict.measures["right"]:
            verdict.cause, verdict.reason = diagnose(case, answer, held, catalog)
        verdicts.append(verdict)
    return Evaluation(verdicts=verdicts)


def _expected(case: Case) -> str:
    if case.has_no_answer:
        return "no answer"
    if case.rows is not None:
        return "; ".join(", ".join(map(str, row)) for row in case.rows)
    if case.number is not None:
        return show_number(case.number)
    if case.items is not None:
        return "; ".join(name for names in case.items for name in names[:1])
    if case.answers:
        return case.answers[0]
    table = case.cells or {label: show_number(figure) for label, figure in (case.groups or {}).items()}
    return "; ".join(f"{label}: {truth}" for label, truth in table.items())
