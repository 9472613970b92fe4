"""A last check on a plan's steps, before they are run."""

from tallyhop.core.catalog import Kind
from tallyhop.core.dates import Period, find_dates
from tallyhop.core.english import SOLELY
from tallyhop.core.quantities import Quantity, find_quantities
from tallyhop.core.text import fold, phrase_key, stems, words
from tallyhop.core.units import CURRENCIES
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.planning.plan import FieldTest


def check(plan: p.Plan, question: str, vocabulary: Vocabulary) -> list[str]:
    """What is wrong with a plan: invented literals, and types that disagree."""
    if plan.refusal:
        return []
    problems: list[str] = []
    for number, step in enumerate(plan.steps):
        kind = vocabulary.index(plan.kind_of(number) or "").kind
        if isinstance(step, p.Select):
            problems += [problem for leaf in p.leaves(step.where) if (problem := _leaf(leaf, kind, question))]
        elif isinstance(step, p.Compute) and not problems:
            problems += _arithmetic(step, plan, kind)
    return problems


def _leaf(leaf: p.Leaf, kind: Kind, question: str) -> str | None:
    amounts = {quantity.amount for quantity in find_quantities(question.replace("-", " ").replace("–", " "))}
    amounts |= {quantity.amount for quantity in find_quantities(question)}
    bases = {quantity.base for quantity in find_quantities(question) if quantity.unit}
    if isinstance(leaf, p.Mentions) and not set(stems(leaf.phrase)) <= set(stems(question)):
        return f'"{leaf.phrase}" is not in the question.'
    if isinstance(leaf, p.Reads):
        invented = [q for _, q in leaf.bounds if q.amount not in amounts and q.base not in bases]
        return f"The question has no amount {invented[0].amount:g}." if invented else None
    if not isinstance(leaf, FieldTest):
        return None
    info, operand = kind.fields.get(leaf.key), leaf.operand
    if info is None:
        return f'No {kind.name} has a field called "{leaf.key}".'
    if isinstance(operand, Quantity):
        is_sole = leaf.measure == "length" and operand.amount == 1 and not SOLELY.isdisjoint(words(question))
        if (
            operand.amount
            not in {*amounts, *([0] if leaf.op == ">" else []), *(a / 100 for a in amounts if info.is_fraction)}
            and operand.base not in bases
            and not is_sole
        ):
            return f"The question has no amount {operand.amount:g}."
        if leaf.measure != "length" and info.type != "number":
            return f"{info.label} holds {info.type}, which cannot be compared with a number."
        if operand.unit and operand.dimension != info.dimension and not {operand.unit, info.unit} <= CURRENCIES:
            return f"{info.label} is in {info.unit or 'no unit'}, which cannot be compared with {operand.unit}."
        written = next((q for q in find_quantities(question) if q.amount == operand.amount and q.unit), None)
        if written and not operand.unit and info.unit and written.unit != info.unit:
            return f"The amount {operand.amount:g} has lost its unit, {written.unit}."
    elif isinstance(operand, Period):
        if info.type != "date":
            return f"{info.label} holds {info.type}, which cannot be compared with a date."
        if not any(
            str(year) in question for year in (operand.first.year, operand.first.year - 1, operand.first.year + 1)
        ) and not find_dates(question):
            return f"The question has no date in {operand.first.year}."
        if operand.ambiguous:
            return f"The date could be {operand.first:%d %B} or the other way round. Write the month's name."
    elif leaf.op == "is" and isinstance(operand, tuple) and info.type != "boolean":
        known = set(map(fold, info.values))
        for text in operand:
            if fold(text) not in known and phrase_key(text) not in phrase_key(question):
                return f'"{text}" is neither in the question nor a value of {info.label}.'
    return None


def _arithmetic(step: p.Compute, plan: p.Plan, kind: Kind) -> list[str]:
    op = step.within if step.op == "group" else step.op
    source = plan.steps[step.of if step.other is None or step.op != "group" else step.other]
    if (
        op not in ("sum", "mean", "median", "max", "min")
        or not isinstance(source, p.Extract)
        or source.attribute.key is None
    ):
        return []
    info = kind.fields[source.attribute.key]
    fits = source.attribute.measure == "length" or info.type == "number" or (info.ordered and op in ("max", "min"))
    return [] if fits else [f"{info.label} holds {info.type}, which has no {op}."]
