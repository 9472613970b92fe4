"""A plan in words, so that a user can see how the question was understood. A query describes itself."""

from collections.abc import Mapping

from tallyhop.answering.deriving import Queried
from tallyhop.core.formula import written
from tallyhop.core.results import Result
from tallyhop.finding.steps import Compare, Find
from tallyhop.planning import plan as p

_WEIGHINGS = {
    "min": "the lesser of", "max": "the greater of", "more": "whether the first is greater:",
    "less": "whether the first is less:", "same": "whether these are the same:", "all": "whether both hold:",
    "likeliest": "which holds:", "shared": "what these share:",
}  # fmt: skip


_PICKS = {"max": "highest", "min": "lowest"}


def _step(plan: p.Plan, number: int, results: Mapping[int, Result]) -> str:
    def of(earlier: int) -> str:
        return _step(plan, earlier, results)

    match step := plan.steps[number]:
        case Find():
            question = step.question
            for earlier in step.after:
                question = question.replace(f"{{{earlier}}}", f"({of(earlier)})")
            return f"find: {question}" + (
                f" in {of(step.within).removeprefix('list ')}" if step.within is not None else ""
            )
        case p.Figure():
            return step.name
        case p.Calculate():
            return written(step.formula, of)
        case p.Tabulate():
            return f"{_PICKS.get(step.pick, 'compare')}: {'; '.join(of(earlier) for *_, earlier in step.parts)}"
        case p.Join():
            return "; ".join(of(earlier) for _, earlier in step.parts)
        case Compare():
            return f"{_WEIGHINGS[step.op]} {' and '.join(f'({of(earlier)})' for _, earlier in step.parts)}"
    result = results.get(number)
    return result.executed.description.whole if isinstance(result, Queried) else ""


def describe(plan: p.Plan, number: int, results: Mapping[int, Result]) -> str:
    taken = f"; took {', '.join(dict.fromkeys([*plan.notes, *plan.dates]))}" if plan.notes or plan.dates else ""
    return _step(plan, number, results) + taken if plan.steps else ""
