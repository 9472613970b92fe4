"""When an answer's table is the expected one."""

from collections import deque
from collections.abc import Sequence
from typing import TypeAlias

from tallyhop.core.answer import Answer, Value
from tallyhop.evaluation.cases import Case
from tallyhop.evaluation.matching import equals_number, tokens

Rows: TypeAlias = Sequence[Sequence[Value | list[Value]]]
_SPARE_COLUMNS = 2  # a name or a sort key may come along, but a whole record is no answer


def _is_cell(given: Value | list[Value], truth: Value | list[Value]) -> bool:
    own, wanted = (str(cell) if isinstance(cell, list) else cell for cell in (given, truth))
    if isinstance(wanted, int | float) and not isinstance(wanted, bool):
        return equals_number(own, wanted)
    own, wanted = (cell.removesuffix(" 00:00:00") if isinstance(cell, str) else cell for cell in (own, wanted))
    return tokens(own) == tokens(wanted)


def _is_row(given: Sequence[Value | list[Value]], truth: Sequence[Value | list[Value]]) -> bool:
    has_all = all(any(_is_cell(cell, wanted) for cell in given) for wanted in truth)
    return has_all and len(given) - len(truth) <= _SPARE_COLUMNS


def are_rows(given: Rows, truth: Rows, *, ordered: bool = False) -> bool:
    """Whether each true row has a given row of its own, and none is left over."""
    if len(given) != len(truth):
        return False
    if ordered:
        return all(_is_row(*pair) for pair in zip(given, truth, strict=True))
    fitting = [[n for n, row in enumerate(given) if _is_row(row, wanted)] for wanted in truth]
    holders: dict[int, int] = {}
    return all(_seat(wanted, fitting, holders) for wanted in range(len(truth)))


def _seat(wanted: int, fitting: Sequence[Sequence[int]], holders: dict[int, int]) -> bool:
    """Give a true row a given one, moving earlier ones along an augmenting path where they have a choice."""
    reached: set[int] = set()
    paths = deque[tuple[int, dict[int, int]]]([(wanted, {})])
    while paths:
        seeker, moves = paths.popleft()
        for row in fitting[seeker]:
            if row not in holders:
                holders |= moves | {row: seeker}
                return True
            if row not in reached:
                reached.add(row)
                paths.append((holders[row], moves | {row: seeker}))
    return False


def tables_of(answer: Answer) -> list[Rows]:
    """Its table. An answer from a search has none, so its value or its items stand in."""
    if answer.table:
        return [answer.table.rows]
    items: Rows = [[item.name, item.value] for item in answer.items]
    if answer.value is None:
        return [items]
    if len(items) == 1 or isinstance(answer.value, str):
        return [[[answer.value]], items]
    return [[[answer.value]]]


def truth_as_rows(case: Case) -> Rows:
    """A truth of another form as a table. Empty where a table cannot say all of it."""
    if case.items is not None:
        return [names[:1] for names in case.items]
    if case.groups:
        return [[label, figure] for label, figure in case.groups.items()]
    if case.answers:
        return [case.answers[:1]]
    return [[case.number]] if case.number is not None and case.members is None else []
