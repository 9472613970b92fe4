"""What an evaluation found. Its JSON is part of the public interface."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from pydantic import BaseModel, computed_field

from tallyhop.core.answer import Status, Value
from tallyhop.evaluation.causes import Cause
from tallyhop.evaluation.grading import MEASURES

MEASURE_NAMES = [name for names in MEASURES.values() for name in names]


class Verdict(BaseModel):
    """How one question fared."""

    id: str | int
    question: str
    labels: dict[str, str]
    expected: str
    status: Status
    value: Value
    measures: dict[str, float]
    """Only those that apply to it."""
    cause: Cause | None = None
    reason: str = ""


class Evaluation(BaseModel):
    """The verdicts of one run, and their means."""

    verdicts: list[Verdict]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def figures(self) -> dict[str, float]:
        """The mean of each measure, over the questions that it applies to."""
        values = {name: [v.measures[name] for v in self.verdicts if name in v.measures] for name in MEASURE_NAMES}
        return {name: fmean(own) for name, own in values.items() if own}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def causes(self) -> dict[str, int]:
        """The number of misses for each cause."""
        return dict(Counter(verdict.cause for verdict in self.verdicts if verdict.cause).most_common())

    def by(self, label: str) -> dict[str, "Evaluation"]:
        """One evaluation for each value of a column of the questions' file."""
        groups: dict[str, list[Verdict]] = {}
        for verdict in self.verdicts:
            if label in verdict.labels:
                groups.setdefault(verdict.labels[label], []).append(verdict)
        return {value: Evaluation(verdicts=own) for value, own in sorted(groups.items())}

    @classmethod
    def joined(cls, parts: Iterable["Evaluation"]) -> "Evaluation":
        return cls(verdicts=[verdict for part in parts for verdict in part.verdicts])
