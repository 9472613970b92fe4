"""Compare, in code, what was found about each of several named things."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import product

from tallyhop.core.dates import find_dates
from tallyhop.core.errors import ModelError
from tallyhop.core.quantities import find_quantities
from tallyhop.core.results import Result, Row
from tallyhop.core.text import STOPWORDS, words
from tallyhop.core.units import DATE
from tallyhop.finding.expected import YEAR
from tallyhop.finding.steps import Compare
from tallyhop.finding.support import agree
from tallyhop.models.encoders import Encoders

_ADJECTIVES = ("an", "ish", "ese", "ch", "ic")
_STEM = 3  # letters
_CLEAR = 0.8  # probability from which the judge is believed


async def compare(encoders: Encoders, step: Compare, results: Mapping[int, Result]) -> Result:
    step = replace(step, parts=tuple((_named(label, results), number) for label, number in step.parts))
    sides = [results[number] for _, number in step.parts]
    found = [(label, side) for (label, _), side in zip(step.parts, sides, strict=True) if side.value is not None]
    result = Result(
        [Row(label, side.rows[0].record_id, side.rows[0].places, side.value, side.unit) for label, side in found],
        doubts=[doubt for side in sides for doubt in side.doubts],
    )
    if step.op == "all" and any(side.value is False for side in sides):
        denied = min((side for side in sides if side.value is False), key=lambda side: len(side.doubts))
        return replace(result, value=False, doubts=denied.doubts)
    if len(found) < len(sides):
        label, side = next((label, results[n]) for label, n in step.parts if results[n].value is None)
        return Result(failure=f"Nothing was found for {label}. {side.failure}".strip())
    match step.op:
        case "all":
            return replace(result, value=True)
        case "likeliest":
            label, best = max(
                found, key=lambda pair: pair[1].chains[0].chance if pair[1].chains else pair[1].value or 0
            )
            is_alone = [side.value for side in sides].count(True) == 1
            doubts = best.doubts if is_alone else ["The passages do not tell the two apart clearly."]
            return replace(result, value=label, doubts=doubts)
        case "same":
            return await _same(encoders, result)
        case "shared":
            return _shared(result, sides)
    return _ordered(step, result)


def _named(label: str, results: Mapping[int, Result]) -> str:
    """A side that was described goes by the name that an earlier step found for it."""
    earlier = re.fullmatch(r"\{(\d+)\}", label)
    return str(results[int(earlier[1])].value or "one of the two") if earlier else label


async def _same(encoders: Encoders, result: Result) -> Result:
    first, second = (str(row.value) for row in result.rows)
    if agree(first, second):
        return replace(result, value=True)
    # "Peru" and "Peruvian" say the same of a thing, and the judge knows that.
    claims = [f"It is {'' if text.endswith(_ADJECTIVES) else 'from '}{text}." for text in (first, second)]
    try:
        inferences = await encoders.judge.infer([(claims[0], claims[1]), (claims[1], claims[0])])
    except ModelError as error:
        return replace(result, doubts=[*result.doubts, f"The two could not be compared. {error}"])
    supports, denies = max(each.supports for each in inferences), min(each.denies for each in inferences)
    # The judge also takes two names that are spelt alike for one, so only a name and an adjective can be a sure match.
    is_derived = first.endswith(_ADJECTIVES) != second.endswith(_ADJECTIVES)
    is_alike = not is_derived and first[:_STEM].casefold() == second[:_STEM].casefold()
    is_same = supports > denies and supports > 1 - _CLEAR and not is_alike
    is_clear = denies >= _CLEAR or (supports >= _CLEAR and is_derived)
    doubt = f'I took "{first}" and "{second}" to be {"the same" if is_same else "different"}.'
    return replace(result, value=is_same, doubts=result.doubts + [doubt] * (not is_clear))


def _shared(result: Result, sides: Sequence[Result]) -> Result:
    """The best supported answer that holds for both: one that both give, or else the words that their answers share."""
    options = sorted(product(*(side.chains for side in sides)), key=lambda pair: -pair[0].chance * pair[1].chance)
    for first, second in options:
        common = [word for word in first.text.split() if set(words(word)) & set(words(second.text)) - STOPWORDS]
        if common:
            rows = [
                replace(r, value=chain.text, places=chain.places)
                for r, chain in zip(result.rows, (first, second), strict=True)
            ]
            value = min(first.text, second.text, key=len) if agree(first.text, second.text) else " ".join(common)
            return replace(result, rows=rows, value=value, doubts=[*first.doubts, *second.doubts])
    return Result(failure="The passages found give nothing that holds for both.")


def _extent(text: str, unit: str) -> tuple[str, float, float] | None:
    """A value's dimension, and the least and most that it may be: a year is any of its days."""
    if days := find_dates(text):
        return DATE, days[0].first.toordinal(), days[0].last.toordinal()
    quantity = next(iter(find_quantities(f"{text} {unit}")), None)
    if not (quantity and quantity.unit) and (year := YEAR.search(text)):
        return DATE, date(int(year[0]), 1, 1).toordinal(), date(int(year[0]), 12, 31).toordinal()
    return (quantity.dimension, quantity.base, quantity.base) if quantity else None


def _ordered(step: Compare, result: Result) -> Result:
    first, second = (_extent(str(row.value), row.unit) for row in result.rows)
    if first and second and {first[0], second[0]} == {DATE, ""}:  # one of two plain numbers looked like a year
        first, second = (("", q.base, q.base) for row in result.rows for q in find_quantities(str(row.value))[:1])
    if not first or not second or first[0] != second[0]:
        return replace(result, doubts=[*result.doubts, "The two values cannot be compared."])
    if first[1] <= second[2] and second[1] <= first[2]:
        return replace(result, doubts=[*result.doubts, "The values given do not tell the two apart."])
    first_wins = (first[1] > second[1]) == (step.op in ("max", "more"))
    return replace(result, value=first_wins if step.op in ("more", "less") else result.rows[not first_wins].name)
