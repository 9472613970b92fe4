"""What some work cost, and how it is printed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float = 0
    """The peak of the whole process that did the work."""


def timed(work: Callable[[], _T]) -> tuple[Cost, _T]:
    clock, cpu = time.perf_counter(), time.process_time()
    result = work()
    return Cost(time.perf_counter() - clock, time.process_time() - cpu), result


def middle(costs: Sequence[Cost]) -> Cost:
    return Cost(median(c.seconds for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs))


def show(label: str, cost: Cost) -> None:
    print(f"  {label:58}{cost.seconds:9.3f} s{cost.cpu:9.3f} s CPU{cost.megabytes:7.0f} MB", flush=True)


def judge(label: str, figure: float, side: Literal["at least", "at most"], target: float, aside: str = "") -> None:
    is_met = figure >= target if side == "at least" else figure <= target
    print(f"  {label:58}{figure:9.3f}   {side} {target:g}: {'met' if is_met else 'MISSED'}{aside}", flush=True)


def compare(label: str, over: Cost, under: Cost, side: Literal["at least", "at most"], target: float) -> None:
    """The clock decides. The ratio of CPU times is beside it, since other work on the machine moves that less."""
    judge(label, over.seconds / under.seconds, side, target, f" (by CPU {over.cpu / under.cpu:.3f})")
