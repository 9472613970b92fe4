"""What a spreadsheet's number format adds to the meaning of a number (ECMA-376, part 1, 18.8.31)."""

import re
from collections.abc import Callable
from functools import cache

from tallyhop.core.units import unit_named

_LITERAL = re.compile(r'"([^"]*)"|\[\$([^-\]]*)[^\]]*\]|\\(.)|[_*].|\[[^\]]*\]|([$€£¥₹₩])')
_SIGNS = "$€£¥₹₩"


def shown(number: float, number_format: str) -> str:
    """With its unit or its leading zeros. No digit is rounded away."""
    return _writer(number_format)(number)


def has_meaning(number_format: str) -> bool:
    return shown(1, number_format) != "1"


@cache
def _writer(number_format: str) -> Callable[[float], str]:
    positive = number_format.split(";")[0]
    literal = "".join("".join(match.groups("")) for match in _LITERAL.finditer(positive)).strip()
    digits = _LITERAL.sub("", positive).strip()
    if "%" in digits:
        return lambda number: f"{number * 100:.12g}%"
    if re.fullmatch(r"00+", digits) and not literal:
        return lambda number: f"{number:0{len(digits)}.15g}"
    if sign := next(
        (sign for sign in _SIGNS if sign in literal and not re.search(rf"[A-Z]{re.escape(sign)}", literal)), ""
    ):
        return lambda number: f"{'-' if number < 0 else ''}{sign}{abs(number):.15g}"
    is_scaled = digits.endswith(",")  # then the letters are "k" or "m"
    unit = f" {literal}" if literal and not is_scaled and (unit_named(literal.rstrip(".")) or "$" in literal) else ""
    return lambda number: f"{number:.15g}{unit}"
