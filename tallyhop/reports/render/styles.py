"""Colours and number formats that Word and Excel share."""

from collections.abc import Sequence

from tallyhop.core.units import unit_label
from tallyhop.reports.document import Cell

BAR, DOUBT, MUTED, RULE, TINT = "3D7AB3", "8A5A00", "5B6570", "D9DEE4", "EEF3F8"


def number_format(cells: Sequence[Cell]) -> str:
    """An Office number format for figures of one unit. A bare number may be a year, and keeps its digits together."""
    numbers = [abs(cell.number or 0) for cell in cells]
    unit = "".join(c for c in unit_label(cells[0].unit, max(numbers)) if c.isprintable() and c not in '"\\')
    if any(0 < number < 0.1 for number in numbers):
        digits = "0.00####"
    else:
        digits = "#,##0" if unit or max(numbers) >= 10_000 else "0"
        digits += ".00" * any(number % 1 for number in numbers)
    return f'{digits}"{" " * (unit != "%")}{unit[:40]}"' if unit else digits
