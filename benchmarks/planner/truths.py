"""Whether a table of results is a question's truth. It is stricter and far quicker than `tallyhop eval`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tallyhop.core.text import phrase_key

_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")


def plain(cell: object) -> object:
    if isinstance(cell, list):
        cell = ", ".join(map(str, cell))
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    text = "" if cell is None else str(cell).removesuffix(" 00:00:00")
    if re.fullmatch(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", text):
        return float(f"{float(text):.5g}") if "." in text.removesuffix(".0") else float(text)
    return {"true": "yes", "false": "no"}.get(key := phrase_key(text), key)


def columns_of(rows: Sequence[Sequence[object]]) -> list[Counter[object]]:
    return [Counter(map(plain, column)) for column in zip(*rows, strict=True)]


class Truth:
    def __init__(self, case: dict[str, Any]) -> None:
        self._number, self._answers = case.get("number"), [plain(each) for each in case.get("answers") or ()]
        self._rows = (
            case.get("rows")
            or [names[:1] for names in case.get("items") or ()]
            or [list(x) for x in case.get("groups", {}).items()]
        )
        self._columns, self._is_ordered = columns_of(self._rows), case.get("ordered", False)
        self._is_empty = case.get("rows") == []

    def is_met_by(self, rows: Sequence[Sequence[object]], spare: int = 0) -> bool:
        """`spare` is how many more columns it may have."""
        if self._rows or self._is_empty:
            if len(rows) != len(self._rows) or not rows:
                return self._is_empty and not rows
            own = columns_of(rows) if len(rows[0]) <= len(self._columns) + spare else []
            is_in_order = not self._is_ordered or set(map(plain, self._rows[0])) <= set(map(plain, rows[0]))
            return is_in_order and all(column in own for column in self._columns)
        if len(rows) != 1 or len(rows[0]) != 1:
            return False
        cell = rows[0][0]
        if self._number is None:
            said = plain(cell)
            return any(
                said == each
                or (
                    isinstance(each, str) and each and f" {each} " in f" {said} " and len(str(said)) < 3 * len(each) + 8
                )
                for each in self._answers
            )
        found = _NUMBER.search(str(cell)) if not isinstance(cell, bool) else None
        return bool(
            found
            and abs(float(found[0].replace(",", "")) - self._number)
            <= abs(self._number) * (0.005 if self._number % 1 else 0) + 1e-9
        )
