"""Evaluations as a person sees them, side by side."""

from collections.abc import Mapping

from rich.table import Table

from tallyhop.core.quantities import show_value
from tallyhop.core.text import clip
from tallyhop.evaluation.grading import MEASURES
from tallyhop.evaluation.results import Evaluation
from tallyhop.interfaces.terminal import out, plain, say

_MOST_MISSES = 40


def show_evaluations(results: Mapping[str, Evaluation], by: str | None) -> None:
    for name, result in results.items():
        _show_misses(f"Misses of {name}" if len(results) > 1 else "Misses", result)
    if by:
        table = _table(f"Right, by {by}", results)
        groups = [result.by(by) for result in results.values()]
        for value, first in groups[0].items():
            figures = (f"{own[value].figures['right']:.3f}" for own in groups)
            table.add_row(plain(f"{value} ({len(first.verdicts):,})"), *figures)
        out.print(table)
    table = _table(f"{len(results['base'].verdicts):,} questions", results)
    means = [result.figures for result in results.values()]
    for heading, names in MEASURES.items():
        title, form = ("Cost of a question", ",.1f") if heading == "Cost" else (heading, ".3f")
        rows = {name: [format(own[name], form) if name in own else "-" for own in means] for name in names}
        _add_rows(table, title, {n: row for n, row in rows.items() if set(row) != {"-"}})
    counts = [result.causes for result in results.values()]
    _add_rows(table, "Misses", {cause: [str(own.get(cause, 0)) for own in counts] for each in counts for cause in each})
    out.print(table)


def _table(title: str, results: Mapping[str, Evaluation]) -> Table:
    table = Table()
    table.add_column(plain(title))
    for name in results:
        table.add_column(plain(name if len(results) > 1 else ""), justify="right", overflow="fold")
    return table


def _add_rows(table: Table, heading: str, rows: Mapping[str, list[str]]) -> None:
    if rows:
        table.add_row(plain(heading, "bold"))
    for name, row in rows.items():
        table.add_row(f"  {name}", *row)


def _show_misses(title: str, result: Evaluation) -> None:
    misses = [verdict for verdict in result.verdicts if verdict.cause]
    if misses:
        say(title, "bold")
    for miss in misses[:_MOST_MISSES]:
        say(f"{miss.id}: {clip(miss.question, 200)}")
        given = clip(show_value(miss.value), 80) or "nothing"
        say(f"  expected {clip(miss.expected, 80)}, got {given} ({miss.status})", "dim")
        say(f"  {miss.cause}: {miss.reason}", "yellow")
    if len(misses) > _MOST_MISSES:
        say(f"and {len(misses) - _MOST_MISSES:,} more; --json has them all", "dim")
