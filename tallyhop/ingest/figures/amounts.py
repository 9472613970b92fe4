"""How a table writes its numbers, and how it states their scale and currency."""

import re
from collections import Counter
from dataclasses import dataclass

from tallyhop.core.units import CURRENCIES, unit_named

SCALES = {"thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7, "billion": 1e9, "trillion": 1e12}
_SHORT = {"k": 1e3, "t": 1e3, "000": 1e3, "000s": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_CODES = "|".join(sorted(CURRENCIES))
_SIGN = rf"(?:US|C|A)?\$|[€£¥₹]|(?<![A-Za-z])(?:{_CODES}|RMB)"
_SCALE_WORD = "|".join(SCALES)
_SCALE = re.compile(
    rf"(?i:(?:\bin|^|[(,|]|{_SIGN}|dollars|euros?)[ ]?(?:(?:{_SIGN}) ?)?(?P<word>{_SCALE_WORD})s?\b)"
    rf"|(?:{_SIGN}) ?['’]?(?P<short>(?i:000s?|mm|mn|bn|m|k))\b"
    rf"|\b(?P<prefix>[MTkK])(?:{_CODES})\b"
    r"|(?:\(|\bin |(?<!\d)['’])(?P<zeros>000)['’]?s?\b"
)
_CURRENCY = re.compile(
    rf"(?P<named>(?i:canadian|australian)) (?i:dollars)|(?:\b[MTkK](?=[A-Z]{{3}}\b))(?P<code>{_CODES})"
    rf"|(?P<sign>{_SIGN})(?![A-Z])|\b(?P<word>(?i:dollars?|euros?|yen|rupees|kronor|francs|yuan|sterling))\b"
)
MARK = r"\(\d\)|\([a-z]\)|\[\^?\w\]|[*†‡]+|[¹²³⁴⁵⁶⁷⁸⁹]"
"""What points from a label or a number to a footnote."""
_DIGITS = r"\d{1,3}(?:[ \u00a0\u202f'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+"
_AMOUNT = re.compile(
    rf"(?P<open>[-−–+(]?) ?(?P<sign>{_SIGN})? ?(?P<inner>[-−–(]?) ?(?P<digits>{_DIGITS}) ?\)? ?"
    rf"(?P<suffix>%|bps|pts|pp|x|p|(?:{_SCALE_WORD})|bn|mn|[mMkKB])? ?\)? ?(?P<mark>{MARK})? ?(?P<after>{_SIGN})?"
)
_NIL = re.compile(rf"(?:{_SIGN})? ?(?:[-–—−]+|(?i:nil)) ?(?P<percent>%)? ?(?:{_SIGN})?")
_UNSTATED = re.compile(r"(?i)n/?[am]|n\.[am]\.?|\*+")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3}){2,}|\d+(?:[. ]\d{3})*,\d{1,2})(?![\d,]|\.\d)")
_DECIMAL_POINT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3}){2,}|\d+(?:,\d{3})*\.\d{1,2})(?![\d.]|,\d)")


@dataclass(frozen=True, slots=True)
class Printed:
    """A number as a cell has it, before the table's scale."""

    number: float | None
    """None where the cell says that there is none."""
    text: str = ""
    currency: str = ""
    scale: float | None = None
    is_percent: bool = False
    mark: str = ""


def read_amount(cell: str, decimal_comma: bool = False) -> Printed | None:
    """(1,234) is negative, and a dash is nil. None if the cell is not a number."""
    if nil := _NIL.fullmatch(cell):
        return Printed(0.0, "nil", is_percent=bool(nil["percent"]))
    match = _AMOUNT.fullmatch(cell)
    if not match:
        return Printed(None) if _UNSTATED.fullmatch(cell) else None
    digits = re.sub(r"[ \u00a0\u202f'’]", "", match["digits"])
    if decimal_comma:
        digits = re.sub(r"\.(?=\d{3}(?!\d))", "", digits).replace(",", ".")
    elif re.fullmatch(r"\d+,\d{1,2}", digits):
        digits = digits.replace(",", ".")
    try:
        number = float(digits.replace(",", ""))
    except ValueError:
        return None
    suffix = (match["suffix"] or "").lower()
    opening = match["open"].strip("+") or match["inner"]
    return Printed(
        -number if opening else number,
        f"({match['digits']})" if opening == "(" else "-" * bool(opening) + match["digits"],
        currency_in(match["sign"] or match["after"] or ""),
        0.01 if suffix in ("p", "bps") else SCALES.get(suffix) or _SHORT.get(suffix),
        suffix in ("%", "bps", "pts", "pp"),
        match["mark"] or "",
    )


def scale_in(text: str) -> float | None:
    """The first scale that a heading states: "in millions", "£m", "TEUR", "$'000"."""
    match = _SCALE.search(text)
    written = match[match.lastgroup or 0].lower() if match else ""
    return SCALES.get(written) or _SHORT.get(written)


def scale_name(scale: float) -> str:
    return next((name for name, size in SCALES.items() if size == scale), "")


def _currency(match: re.Match[str]) -> str:
    written = match[match.lastgroup or 0]
    named = {"canadian": "CAD", "australian": "AUD", "sterling": "GBP"}
    return named.get(written.lower()) or unit_named(written) or ""


def currency_in(text: str) -> str:
    """A code or a name outranks a bare dollar sign, which several currencies use."""
    matches = sorted(_CURRENCY.finditer(text), key=lambda match: match[0].lower() in ("$", "dollar", "dollars"))
    return _currency(matches[0]) if matches else ""


@dataclass(frozen=True, slots=True)
class Habits:
    """What holds for a whole document, where a table does not say."""

    currency: str = ""
    dollar: str = "USD"
    scale: float | None = None
    decimal_comma: bool = False


def habits_of(text: str) -> Habits:
    rule = re.search(
        r"(?i)\b(?:all )?(?:amounts|figures|statements|values)\b[^.\n|]{0,40}? (?:are|is) "
        r"(?:(?:presented|expressed|stated|reported|shown|given) )?in [^\n|]{3,50}"
        r"|\ball (?:amounts|figures|values) in [^\n|]{2,50}",
        text,
    )
    stated = currency_in(rule[0]) if rule else ""
    seen = Counter(_currency(match) for match in re.finditer(rf"(?P<sign>{_SIGN})(?= ?[\d(])", text))
    return Habits(
        stated or next((name for name, _ in seen.most_common(1)), ""),
        stated if stated in ("CAD", "AUD") else "USD",
        scale_in(rule[0]) if rule else None,
        len(_DECIMAL_COMMA.findall(text)) > len(_DECIMAL_POINT.findall(text)),
    )
