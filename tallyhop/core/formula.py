"""Formulas over figures that were found. A formula is a tree of five operations, so none is ever executed as code."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Operator: TypeAlias = Literal["+", "-", "*", "/", "^"]
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_SIGNS = {"*": "×", "-": "−"}


class FormulaError(ValueError):
    """The figures cannot be combined in this way. The message says why."""


@dataclass(frozen=True, slots=True)
class Input:
    """The figure of an earlier step."""

    step: int


@dataclass(frozen=True, slots=True)
class Operation:
    operator: Operator
    left: "Formula"
    right: "Formula"


@dataclass(frozen=True, slots=True)
class Percent:
    """A ratio that is shown in hundredths."""

    of: "Formula"


Formula: TypeAlias = float | Input | Operation | Percent


@dataclass(frozen=True, slots=True)
class Amount:
    number: float
    """With its scale multiplied out. A percentage is a fraction."""
    currency: str = ""
    scale: float = 1
    """The scale that it was printed in."""
    is_percent: bool = False
    is_constant: bool = False


def total(parts: list[Formula]) -> Formula:
    return parts[0] if len(parts) == 1 else Operation("+", total(parts[:-1]), parts[-1])


def mean(parts: list[Formula]) -> Formula:
    return Operation("/", total(parts), float(len(parts)))


def inputs_in(formula: Formula) -> Iterator[int]:
    if isinstance(formula, Input):
        yield formula.step
    elif isinstance(formula, Percent):
        yield from inputs_in(formula.of)
    elif isinstance(formula, Operation):
        yield from inputs_in(formula.left)
        yield from inputs_in(formula.right)


def renumbered(formula: Formula, numbers: Mapping[int, int]) -> Formula:
    if isinstance(formula, Input):
        return Input(numbers[formula.step])
    if isinstance(formula, Percent):
        return Percent(renumbered(formula.of, numbers))
    if isinstance(formula, Operation):
        return Operation(formula.operator, renumbered(formula.left, numbers), renumbered(formula.right, numbers))
    return formula


def evaluate(formula: Formula, figures: Mapping[int, Amount]) -> Amount:
    if isinstance(formula, Input):
        return figures[formula.step]
    if isinstance(formula, Percent):
        inner = evaluate(formula.of, figures)
        if inner.currency:
            raise FormulaError(f"an amount of {inner.currency} is not a percentage")
        return replace(inner, is_percent=True)
    if not isinstance(formula, Operation):
        return Amount(formula, is_constant=True)
    result = _apply(formula.operator, evaluate(formula.left, figures), evaluate(formula.right, figures))
    if not math.isfinite(result.number):
        raise FormulaError("the result is too large")
    return result


def _apply(operator: Operator, left: Amount, right: Amount) -> Amount:
    if left.currency and right.currency and left.currency != right.currency:
        raise FormulaError(f"the figures are in {left.currency} and {right.currency}, and no exchange rate is given")
    lead = right if left.is_constant or (right.currency and not left.currency) else left
    if operator in "+-":
        other = left if lead is right else right
        if lead.currency and not other.currency and other.number:
            raise FormulaError(f"an amount of {lead.currency} cannot be added to a number that is not money")
        return replace(lead, number=left.number + (right.number if operator == "+" else -right.number))
    if operator == "*":
        if left.currency and right.currency:
            raise FormulaError("two amounts of money cannot be multiplied")
        return replace(lead, number=left.number * right.number)
    if operator == "^":
        if left.number <= 0:
            raise FormulaError("a rate of growth needs figures above zero")
        try:
            return Amount(math.pow(left.number, right.number), is_constant=left.is_constant)
        except OverflowError:
            raise FormulaError("the result is too large") from None
    if not right.number:
        raise FormulaError("it would divide by zero")
    quotient = left.number / right.number
    if right.is_constant:
        return replace(left, number=quotient)
    return Amount(quotient, "" if right.currency else left.currency)


def written(formula: Formula, name: Callable[[int], str], binding: int = 0) -> str:
    """The formula with as few brackets as it needs, and each input as `name` gives it."""
    if isinstance(formula, Input):
        return name(formula.step)
    if isinstance(formula, Percent):
        return written(formula.of, name, binding)
    if not isinstance(formula, Operation):
        return f"{formula:g}"
    own = _BINDING[formula.operator]
    left, right = written(formula.left, name, own + (own == 3)), written(formula.right, name, own + 1)
    text = f"{left} {_SIGNS.get(formula.operator, formula.operator)} {right}"
    return f"({text})" if own < binding else text
