"""Compute with the figures that were found, and write the answer with its working."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from tallyhop.agent.figure_cells import FOOTNOTE
from tallyhop.answering.citing import Citer
from tallyhop.answering.wording import inert
from tallyhop.core.answer import Coverage
from tallyhop.core.formula import Amount, Formula, FormulaError, Input, Operation, Percent, evaluate, inputs_in, written
from tallyhop.core.quantities import plain_number
from tallyhop.core.results import Result, Row
from tallyhop.core.units import tidy
from tallyhop.ingest.figures.amounts import scale_name
from tallyhop.planning import plan as p

_PLACES = 4  # of a computed figure, where the question names none
GAP = "not stated"


def in_unit(amount: Amount, shown: p.Shown, is_computed: bool = True) -> tuple[int | float, str]:
    """The number and the unit to give: those asked for, else those of the table."""
    if amount.is_percent:
        number, unit = amount.number * 100, "%"
    else:
        scale = shown.scale if shown.scale and (amount.currency or amount.scale != 1) else amount.scale
        number, unit = amount.number / scale, f"{scale_name(scale)} {amount.currency}".strip()
    places = shown.places if shown.places is not None else _PLACES if is_computed and abs(number) >= 0.01 else None
    if places is not None and abs(number) < 1e15:
        number = float(Decimal(repr(tidy(number))).quantize(Decimal(10) ** -places, ROUND_HALF_UP))
    return plain_number(tidy(number)), unit


def _said(row: Row) -> str:
    number = f"{row.value:,}" if isinstance(row.value, int | float) else inert(row.value)
    return f"{number}{'' if row.unit == '%' else ' '}{row.unit}".strip()


def _grows_from_loss(formula: Formula, amounts: Mapping[int, Amount]) -> bool:
    inner = formula.of if isinstance(formula, Percent) else None
    return isinstance(inner, Operation) and inner.operator == "/" and evaluate(inner.right, amounts).number < 0


def calculate(step: p.Calculate, results: Mapping[int, Result]) -> Result:
    parts = {n: results[n] for n in inputs_in(step.formula)}
    result = Result(
        evidence=[hit for part in parts.values() for hit in part.evidence],
        doubts=list(dict.fromkeys(doubt for part in parts.values() for doubt in part.doubts)),
        rivals=[row for part in parts.values() for row in part.rivals],
    )
    if missing := [part.failure for part in parts.values() if part.failure]:
        return replace(result, failure=missing[0], doubts=[])
    amounts = {n: part.amount for n, part in parts.items() if part.amount}
    try:
        amount = evaluate(step.formula, amounts)
    except FormulaError as error:
        given = "; ".join(f"{part.rows[0].name} is {part.rows[0].value}" for part in parts.values())
        return replace(result, failure=f"This cannot be worked out: {error}. {given}.")
    if amount.currency and step.shown.currency not in ("", amount.currency):
        result.doubts.append(f"The figure is in {amount.currency}. It was not converted to {step.shown.currency}.")
    if _grows_from_loss(step.formula, amounts):
        result.doubts.append("The percentage is of a figure below zero, so its sign says little.")
    result.amount = amount
    result.value, result.unit = in_unit(amount, step.shown, not isinstance(step.formula, Input))
    if amount.is_percent and isinstance(step.formula, Operation) and step.formula.operator == "-":
        result.unit = "percentage points"
    if step.is_test:
        result.value, result.unit = amount.number > 0, ""
    for part in parts.values():
        assert part.amount
        value, unit = in_unit(part.amount, replace(step.shown, places=None), is_computed=False)
        result.rows.append(replace(part.rows[0], value=value, unit=unit))
    return result


def tabulate(step: p.Tabulate, results: Mapping[int, Result]) -> Result:
    """A row for each cell that has a figure, all in one scale. The gaps are the records that do not state it."""
    table = Result()
    has_rows, has_columns = (len({part[i] for part in step.parts}) > 1 for i in (0, 1))
    found = [results[n] for *_, n in step.parts if results[n].amount]
    units = {part.unit for part in found}
    scale = (
        max((part.amount.scale for part in found if part.amount), default=1) if len(units) > 1 and step.name else None
    )
    for row, column, n in step.parts:
        part, name = (
            results[n],
            " ".join([row] * (has_rows or not step.pick) + [column] * (has_columns or not step.pick)),
        )
        if not part.amount:
            table.silent.append(Row(name))
            table.doubts.append(part.failure)
            continue
        value, unit = in_unit(part.amount, p.Shown(scale)) if scale and scale > 1 else (part.value, part.unit)
        places = tuple(place for each in part.rows for place in each.places)
        table.rows.append(Row(name, None, places, value, unit, part.amount.number))
        table.doubts += part.doubts
        table.evidence += part.evidence
        table.rivals += part.rivals
    if not table.rows:
        return Result(failure=table.doubts[0])
    table.coverage = Coverage(total=len(step.parts), matched=len(table.rows), not_stated=len(table.silent))
    currencies = sorted({part.amount.currency for part in found if part.amount and part.amount.currency})
    if step.pick and len(currencies) > 1:
        table.doubts.append(f"The figures are in {' and '.join(currencies)}, so they were not ranked.")
    elif step.pick:
        best = (max if step.pick == "max" else min)(row.number or 0 for row in table.rows)
        table.value = ", ".join(row.name for row in table.rows if row.number == best)
    return table


def _cited(row: Row, citer: Citer) -> str:
    """A figure, what the table calls it, and its footnote."""
    notes = [place for place in row.places if place.cell.startswith(FOOTNOTE)]
    footnote = f"; see its footnote [{citer.numbers(notes)[0]}]" if notes else ""
    return (
        f"{_said(row)} {citer.marks(row, 1)} ({inert(row.places[-1].cell)}; {inert(row.places[-1].record)}{footnote})"
    )


def _working(step: p.Calculate, results: Mapping[int, Result], citer: Citer | None = None) -> str:
    amounts = [results[n].amount for n in inputs_in(step.formula)]
    is_mixed = len({(amount.scale, amount.currency) for amount in amounts if amount}) > 1

    def figure(n: int) -> str:
        row = results[n].rows[0]
        shown = (
            str(row.value)
            if is_mixed
            else str(row.value).removesuffix(f" {in_unit(results[n].amount or Amount(0), p.Shown())[1]}")
        )
        return (f"({shown})" if shown[0] == "-" else shown) + (f" {citer.marks(row, 1)}" if citer else "")

    return written(step.formula, figure)


def text_of(plan: p.Plan, number: int, results: Mapping[int, Result], citer: Citer) -> str:
    step, result = plan.steps[number], results[number]
    if isinstance(step, p.Calculate):
        assert result.amount
        value, unit = in_unit(result.amount, step.shown) if step.is_test else (result.value, result.unit)
        answer = _said(Row("", value=value, unit=unit))
        if isinstance(step.formula, Input):
            lines = [f"{inert(step.name)}: {_cited(replace(result.rows[0], value=result.value), citer)}."]
        else:
            lead = ("Yes." if result.value else "No.") if step.is_test else f"{inert(step.name)}: {answer}."
            lines = [lead, f"Working: {_working(step, results)} = {answer}"]
            lines += [f"- {inert(row.name)}: {_cited(row, citer)}" for row in result.rows]
    else:
        assert isinstance(step, p.Tabulate)
        lines = _table(plan, step, result, results, citer)
    return "\n".join(lines)


def _table(plan: p.Plan, step: p.Tabulate, result: Result, results: Mapping[int, Result], citer: Citer) -> list[str]:
    rows, columns = (list(dict.fromkeys(str(part[i]) for part in step.parts)) for i in (0, 1))
    given = iter(result.rows)
    cells, workings = {}, []
    for row, column, n in step.parts:
        if results[n].amount:
            marks = "".join(dict.fromkeys(citer.marks(each, 1) for each in results[n].rows))
            cells[row, column] = f"{_said(next(given))} {marks}"
            if isinstance(own := plan.steps[n], p.Calculate) and not isinstance(own.formula, Input):
                workings.append(f"- {inert(row)} {column}: {_working(own, results, citer)}")
    lines = [f"{'Highest' if step.pick == 'max' else 'Lowest'}: {inert(result.value)}.", ""] if result.value else []
    lines += [f"| {' | '.join([inert(step.name), *columns])} |", f"|{'---|' * (len(columns) + 1)}"]
    lines += [f"| {' | '.join([inert(row), *(cells.get((row, column), GAP) for column in columns)])} |" for row in rows]
    return [*lines, "", *(["Working:", *workings] if workings else [])]
