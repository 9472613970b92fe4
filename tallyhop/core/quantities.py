"""Numbers in digits or words, with their scales and units, found in running text."""

import re
from dataclasses import dataclass

from tallyhop.core.units import CURRENCIES, SPELLINGS, dimension_of, tidy, to_base, unit_label, unit_named

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL.split())}
NUMBER_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4}
_GLYPHS = {"½": 1 / 2, "¼": 1 / 4, "¾": 3 / 4, "⅓": 1 / 3, "⅔": 2 / 3, "⅛": 1 / 8}


def _any_of(options: "list[str]") -> str:
    return "|".join(re.escape(option).replace(r"\ ", " ") for option in sorted(options, key=len, reverse=True))


_CARDINAL = _any_of([*NUMBER_WORDS, *SCALES])
_MONEY = _any_of([s for s, unit in SPELLINGS.items() if unit in CURRENCIES and len(s) <= 3 and s != "yen"])
_START = re.compile(
    rf"(?<![\w.])(?P<minus>(?<![\w)%])[-−])?(?:(?P<money>{_MONEY}) ?(?P<inner>[-−])?)?"
    r"(?:(?P<whole>\d+ )?(?P<over>\d{1,2})/(?P<under>[1-9]\d?)(?![\d/])"
    rf"|(?P<before>\d*) ?(?P<glyph>[{''.join(_GLYPHS)}])"
    r"|(?P<digits>\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*(?:e[-+]?\d{1,2}\b)?|\.\d+)"
    r"|(?P<part>(?:(?P<times>an?|one|two|three)[ -])?(?P<fraction>half|third|quarter)s?(?: of)?(?: an?)?)\b"
    rf"|(?P<words>(?:an? )?(?:{_CARDINAL})(?:(?:[ -]|(?<=[dn]) and )(?:{_CARDINAL}))*)\b"
    r"|(?P<article>an?)\b)",
    re.IGNORECASE,
)
_SCALE = re.compile(rf"\s(?P<long>{_any_of(list(SCALES))})s?\b| ?(?P<short>k|mn?|bn?|tn)\b", re.IGNORECASE)
_AND_PART = re.compile(r"[ -]and[ -](?:a[ -](half|quarter)|(three)[ -]quarters)\b", re.IGNORECASE)
_GAP = r"(?:\)?\n[ \t]+(?=\w{3})|\)\s|[\s-])?"  # a line may end between a number and its unit
_UNIT = re.compile(rf"{_GAP}({_any_of(list(SPELLINGS))})(?![\w²³/]|['’]\w)", re.IGNORECASE)
_FEET = re.compile(r"(\d{1,3}) ?(?:ft\.?|['′’]) ?(\d\d?(?:\.\d+)?) ?(?:in\b(?! [a-z])|[\"″”]|'')")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b", re.IGNORECASE)
_CONTINUES = re.compile(r"\w|[-:/]\d")
_LABEL = re.compile(r" \d{1,2} [a-z]")
_JOINER = re.compile(r",? (?:and )?")
_AFTER_CODE = re.compile(r"(?:[A-Z]|\d[A-Za-z]+)-$|\d:$")
_RATE = re.compile(r"(?:\d|times|once|twice|[$€£]\S+|hours|days) $", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Quantity:
    """An amount as written, in `unit`, and where it stands."""

    amount: float
    unit: str = ""
    start: int = 0
    end: int = 0
    ordinal: bool = False

    @property
    def base(self) -> float:
        return to_base(self.amount, self.unit)

    @property
    def dimension(self) -> str:
        return dimension_of(self.unit)


def read_digits(digits: str, decimal_comma: bool = False) -> float | None:
    """`1,234` is a thousand and more unless `decimal_comma`; `1,5` and `1.234,5` can be read only one way."""
    digits = re.sub(r"[ \u00a0\u202f'’]", "", digits)
    point = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
    comma = r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?"
    readings = [(point, digits.replace(",", "")), (comma, digits.replace(".", "").replace(",", "."))]
    for pattern, plain in reversed(readings) if decimal_comma else readings:
        if re.fullmatch(pattern, digits) and len(digits) < 40:
            return float(plain)
    return None


def _read_words(text: str) -> float:
    total = current = 0
    for word in re.split(r"[ -]", text.lower()):
        if word in NUMBER_WORDS:
            current += NUMBER_WORDS[word]
        elif word in ("hundred", "dozen"):
            current = (current or 1) * SCALES[word]
        elif word in SCALES:
            total, current = total + (current or 1) * SCALES[word], 0
    return total + current


def _amount(match: re.Match[str], decimal_comma: bool) -> float | None:
    if match["over"]:
        return int(match["whole"] or 0) + int(match["over"]) / int(match["under"])
    if match["glyph"]:
        return int(match["before"] or 0) + _GLYPHS[match["glyph"]]
    if match["digits"]:
        return read_digits(match["digits"], decimal_comma)
    if match["part"]:
        return NUMBER_WORDS.get((match["times"] or "").lower(), 1) / _FRACTIONS[match["fraction"].lower()]
    return _read_words(match["words"]) if match["words"] else 1


def _and_part(text: str, at: int) -> tuple[float, int]:
    match = _AND_PART.match(text, at)
    if not match:
        return 0, at
    return (0.75 if match[2] else 1 / _FRACTIONS[match[1].lower()]), match.end()


def _quantity(text: str, match: re.Match[str], decimal_comma: bool) -> Quantity | None:
    amount = _amount(match, decimal_comma)
    if amount is None or _AFTER_CODE.search(text, max(0, match.start() - 4), match.start()):
        return None
    if match["digits"] and (ordinal := _ORDINAL.match(text, match.end())):
        return Quantity(amount, "", match.start(), ordinal.end(), ordinal=True)
    extra, end = _and_part(text, match.end())
    amount += extra
    unit = unit_named(match["money"]) or "" if match["money"] else ""
    scale = _SCALE.match(text, end)
    if scale and (scale["long"] or unit or scale[0] in ("k", "K", "M", "bn", " bn")):
        amount *= SCALES[scale["long"].lower()] if scale["long"] else _SHORT_SCALES[scale["short"].lower()]
        end = scale.end()
    written = None if unit else _UNIT.match(text, end)
    in_words = bool(match["article"] or match["part"] or match["words"])
    if written and (named := unit_named(written[1])) and not _is_other_word(written, amount, in_words):
        extra, end = _and_part(text, written.end())
        amount, unit = amount + extra, named
    if feet := _FEET.match(text, match.start()):
        amount, unit, end = 12 * int(feet[1]) + float(feet[2]), "inch", feet.end()
    if _CONTINUES.match(text, end) and not (text[end] == "-" and match["digits"] and not unit):
        return None
    if match["part"] and not unit and not scale:
        return None
    if match["article"] and (not unit or unit == "second" or _RATE.search(text, 0, match.start())):
        return None
    sign = -1 if match["minus"] or match["inner"] else 1
    return Quantity(tidy(sign * amount), unit, match.start(), end)


def _is_other_word(written: re.Match[str], amount: float, in_words: bool) -> bool:
    """ "The 1990s" is no time in seconds, "a bar" no pressure, and "ten Year 6 pupils" no ten years."""
    if written[1].istitle() and len(written[1]) > 2 and _LABEL.match(written.string, written.end()):
        return True
    decade = written[0] == "s" and amount % 10 == 0 and amount > 1000
    return decade or (in_words and (len(written[1]) < 3 or written[1].lower() in ("bar", "yard", "meter")))


def find_quantities(text: str, decimal_comma: bool = False) -> list[Quantity]:
    """Every number in the text. "An hour and five minutes" is one quantity; a part number holds none."""
    found: list[Quantity] = []
    at = 0
    while match := _START.search(text, at):
        quantity = _quantity(text, match, decimal_comma)
        at = quantity.end if quantity else match.end()
        if quantity and found and _adds_to(found[-1], quantity, text):
            first = found.pop()
            amount = tidy((first.base + quantity.base) / to_base(1, quantity.unit))
            quantity = Quantity(amount, quantity.unit, first.start, quantity.end)
        if quantity:
            found.append(quantity)
    return found


def _adds_to(first: Quantity, second: Quantity, text: str) -> bool:
    return (
        bool(first.unit and second.unit and _JOINER.fullmatch(text, first.end, second.start))
        and first.dimension == second.dimension
        and second.base < to_base(1, first.unit)
        and first.unit != second.unit
        and not first.unit.startswith("deg")
    )


def show_number(number: float) -> str:
    """A number for people: thousands apart, no noise after the point."""
    if float(number).is_integer():
        return f"{int(number):,}" if abs(number) >= 10_000 else str(int(number))
    return f"{number:,.2f}".rstrip("0").rstrip(".") if abs(number) >= 1 else f"{number:.3g}"


def show_value(value: object, unit: str = "", *, is_amount: bool = False) -> str:
    """A whole number with no unit may be an id, so its thousands stand apart only if it is known to be an amount."""
    if type(value) is int and not (unit or is_amount):
        return str(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{show_number(value)}{'' if unit == '%' else ' '}{unit_label(unit, value)}".strip()
    return "" if value is None else str(value)


def plain_number(number: float) -> int | float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number
