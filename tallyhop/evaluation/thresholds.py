"""Bounds on an evaluation's figures, for a CI job."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tallyhop.core.errors import InputError
from tallyhop.evaluation.grading import MEASURES
from tallyhop.evaluation.results import MEASURE_NAMES


@dataclass(frozen=True, slots=True)
class Threshold:
    measure: str
    bound: float
    is_minimum: bool

    def breach(self, figures: Mapping[str, float]) -> str:
        """How the figures fall short, or "". A figure that could not be measured does not pass."""
        if (figure := figures.get(self.measure)) is None:
            return f"{self.measure} applies to none of these questions."
        if math.isclose(figure, self.bound) or (figure > self.bound) == self.is_minimum:
            return ""
        side = "under the minimum" if self.is_minimum else "over the maximum"
        return f"{self.measure} is {figure:.3f}, {side} of {self.bound:g}."


def parse_threshold(text: str, is_minimum: bool) -> Threshold:
    name, _, number = (part.strip() for part in text.partition("="))
    try:
        bound = float(number)
    except ValueError:
        bound = math.nan
    if name not in MEASURE_NAMES or not math.isfinite(bound):
        raise InputError(f"The threshold {text!r} is not MEASURE=NUMBER. The measures: {', '.join(MEASURE_NAMES)}.")
    if name not in MEASURES["Cost"] and not 0 <= bound <= 1:
        raise InputError(f"{name} is a share, so {text!r} cannot bound it. Give a number from 0 to 1.")
    return Threshold(name, bound, is_minimum)
