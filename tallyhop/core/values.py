"""Turn a label and its text into typed fields: a number with its unit, a date, a version or a list."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache

from tallyhop.core.data import Field
from tallyhop.core.dates import MONTHS, day_first_in, find_dates
from tallyhop.core.quantities import SCALES, Quantity, find_quantities
from tallyhop.core.text import STOPWORDS, fold, label_key, wordset
from tallyhop.core.units import DATE, VERSION, dimension_of, to_base, unit_named

_LONGEST_PHRASES = 1000  # characters; a longer value is prose, unless it is plainly a list
_LONGEST_MEMBER = 8  # words; prose has longer stretches between its commas
_LONGEST_TYPED = 300  # past this a value is running text, whatever it starts with
BLANKS = wordset("- -- — – ? n/a n.a #n/a null nan tbd tbc unknown") | {"", "not stated", "not known"}
_HEDGE = re.compile(r"(?:about|approx\.?|approximately|around|roughly|circa|ca?\.|every|~|≈|\+|[A-Z][a-z]+day,?|"
                    r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?)? ?", re.IGNORECASE)  # fmt: skip
_PHONE = re.compile(r"\+\d{7,}")
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,2})?")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF0B, 0xFF1A)}  # full-width digits, signs and points
# A spreadsheet that has lost a date's format shows its count of days. These are the years 1954 to 2064.
_SERIAL, _SERIAL_ZERO = re.compile(r"[2-5]\d{4}(?:\.\d+)?"), date(1899, 12, 30).toordinal()
_VERSION = re.compile(r"v?(\d{1,3})(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?")
_ADDRESS = re.compile(r"\s*<[^<>\s]+(?:@| at )[^<>]+>")
_SEPARATOR = re.compile(r"(?:[;|\n]|,(?!\d{3}\b)(?!(?<=\d,)\d)(?! ?(?:Inc|Ltd|Jr|Sr|LLC)\b))\s*(?:and |& )?")
_ASIDE = re.compile(r"\([^()]*\)")
_LABEL_UNIT = re.compile(r"(.+?)\s*[(\[](?:in )?([^()\[\]]+)[)\]]|(.+?)(?:[ _,]+in)?[ _,]+([^ _,]+)")
_OWN_SCALE = re.compile(rf"\d ?(?:{'|'.join(SCALES)}|k|mn?|bn?)\b", re.IGNORECASE)
_SEASON = re.compile(r"\d\d(\d\d)-(\d\d)")
_DAYS = re.compile(rf"\b(?:{'|'.join(MONTHS)})\.? \d\d?(?: ?[-–] ?(?:\w+ )?\d\d?)?, \d{{4}}", re.IGNORECASE)
_RANGE = re.compile(r"\s*(?:[-–—]|to|or|x|×|/)\s*[$€£]?\d")


@dataclass(frozen=True, slots=True)
class Style:
    """How a column or a file writes the numbers and dates that could be read two ways."""

    decimal_comma: bool = False
    day_first: bool | None = None
    has_seasons: bool = False
    """2008-09 is two years, and not a month."""


def style_of(texts: Iterable[str], decimal_comma: bool = False) -> Style:
    """Settle a style from the values that can be read only one way. Values that disagree settle nothing."""
    orders: set[bool | None] = set()
    commas: set[bool] = set()
    seasons: dict[str, bool] = {}
    for text in texts:
        if len(text) > 40 or text.isalnum():
            continue
        if season := _SEASON.fullmatch(text):
            seasons[text] = (int(season[1]) + 1) % 100 == int(season[2])
        elif (order := day_first_in(text)) is not None:
            orders.add(order)
        elif re.fullmatch(r"\D*(?:[\d. \u00a0]+,(?:\d\d?|\d{4,})|0,\d+|\d+(?:\.\d{3})+,\d+)\D*", text):
            commas.add(True)
        elif re.fullmatch(r"\D*(?:[\d,]+\.(?:\d\d?|\d{4,})|0\.\d+|\d+(?:,\d{3}){2,})\D*", text):
            commas.add(False)
    return Style(
        commas.pop() if len(commas) == 1 else decimal_comma,
        orders.pop() if len(orders) == 1 else None,
        len(seasons) > 1 and all(seasons.values()),
    )


@lru_cache(maxsize=4096)
def label_unit(label: str) -> tuple[str, str, float]:
    """Split `Weight (kg)` or `revenue_usd` into a name, a unit and a scale."""
    match = _LABEL_UNIT.fullmatch(label)
    if not match:
        return label, "", 1
    name, note = (match[1], match[2]) if match[1] else (match[3], match[4])
    scale = 1
    for word, factor in SCALES.items():
        note, found = re.subn(rf"\b{word}s?\b( of)?", "", note, flags=re.IGNORECASE)
        scale *= factor**found
    unit = unit_named(note)
    # Bare, a last word such as "year" in "Model year" or "min" in "price_min" says what the value is.
    if match[3] and unit and note.lower() in ("year", "month", "week", "day", "hour", "min", "s", "t", "bar"):
        unit = None
    if unit is None and (note.strip() or scale == 1):
        return label, "", 1
    return (name if match[1] else label), unit or "", scale


def split_list(text: str) -> tuple[str, ...]:
    """The members of a list, split outside brackets and dates, less any e-mail address after a name."""
    text = _ADDRESS.sub("", text)
    masked = _ASIDE.sub(lambda m: "_" * len(m[0]), text)
    masked = _DAYS.sub(lambda m: "_" * len(m[0]), masked) if "," in masked else masked
    for day in find_dates(masked) if "," in masked else ():
        masked = masked[: day.start] + "_" * (day.end - day.start) + masked[day.end :]
    edges = [0, *(at for m in _SEPARATOR.finditer(masked) for at in m.span()), len(text)]
    parts = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return tuple(part for part in parts if part)


def version_number(text: str) -> float | None:
    """A number that sorts as versions do: 3.10 is after 3.9."""
    match = _VERSION.fullmatch(text)
    return float(sum(int(n or 0) * 1000 ** (2 - i) for i, n in enumerate(match.groups()))) if match else None


def read_fields(label: str, text: str, start: int, end: int, style: Style = Style()) -> list[Field]:
    """The field that a labelled value gives, then one for each named quantity in it (`Size > width`)."""
    if len(text) < 12 and fold(text) in BLANKS:
        return []
    name, unit, scale = label_unit(label)
    if not text.isascii():
        text = text.translate(_NARROW)
    if _SERIAL.fullmatch(text) and "date" in label_key(name).split():
        return [Field(name, text, start, end, (), float(_SERIAL_ZERO + int(text[:5])), DATE)]
    if _PLAIN.fullmatch(text) and "version" not in label_key(name):
        return [Field(name, text, start, end, (), to_base(float(text) * scale, unit), dimension_of(unit), unit)]
    line = " ".join(text.split())
    parts = split_list(line)
    if len(line) > _LONGEST_PHRASES:
        is_list = len(parts) > 1 and all(len(part.split()) <= _LONGEST_MEMBER for part in parts)
        return [Field(name, line, start, end, parts if is_list else ())]
    field = Field(name, line, start, end, parts if parts != (line,) else ())
    if len(line) > _LONGEST_TYPED or not parts:
        return [field]
    return [_typed(field, parts[0], unit, scale, style), *_named_quantities(field, parts, style)]


def _typed(field: Field, first: str, unit: str, scale: float, style: Style) -> Field:
    if "version" in field.key and (version := version_number(first)) is not None:
        return replace(field, number=version, dimension=VERSION)
    if _PHONE.fullmatch(field.text) or (style.has_seasons and _SEASON.fullmatch(field.text)):
        return field
    lead = hedge.end() if (hedge := _HEDGE.match(field.text)) else 0
    days = find_dates(field.text, style.day_first)
    if days and days[0].start in (0, lead):
        parts = field.parts if len(days) > 1 else ()
        number = None if days[0].ambiguous else float(days[0].first.toordinal())
        return replace(field, parts=parts, number=number, dimension=DATE)
    negative = re.fullmatch(r"([$€£]? ?)\(([$€£]?[\d.,]+)\)|([\d.,]+)()-", first)
    if negative:
        first, lead = "".join(filter(None, negative.groups())), 0
    quantity = next(iter(find_quantities(first, style.decimal_comma)), None)
    if not quantity or quantity.start not in (0, lead) or not _stands_alone(first, quantity):
        return field
    is_own_unit = unit and quantity.unit not in ("", unit)
    is_scaled = scale != 1 and not is_own_unit and not _OWN_SCALE.search(first)
    amount = quantity.amount * (-1 if negative else 1) * (scale if is_scaled else 1)
    unit = quantity.unit or unit
    return replace(field, number=to_base(amount, unit), dimension=dimension_of(unit), unit=unit)


def _stands_alone(text: str, quantity: Quantity) -> bool:
    """A range, a code with leading zeros or a name that starts with a number is not that number."""
    rest = _ASIDE.sub("", text[quantity.end :]).strip(" .")
    if _RANGE.match(text, quantity.end) or re.fullmatch(r"0\d+|\d{16,}", text):
        return False
    return not rest or bool(quantity.unit) or (text[quantity.start].isdigit() and rest.islower() and len(rest) < 25)


def _named_quantities(field: Field, parts: tuple[str, ...], style: Style) -> Iterable[Field]:
    for part in parts:
        if not any(map(str.isdigit, part)) or len(part) > 60 or find_dates(part):
            continue
        part = _ASIDE.sub("", part).strip(" .")
        found = find_quantities(part, style.decimal_comma)
        if len(found) != 1:
            continue
        quantity = found[0]
        before, after = part[: quantity.start].strip(" :+=≈~"), part[quantity.end :].strip()
        label = before or (after if len(parts) > 1 else "")
        is_label = re.fullmatch(r"[^\W\d]{2,}(?: [^\W\d]+)?", label) and label.split()[-1].lower() not in STOPWORDS
        is_street = " " in label and label.istitle() and len(parts) == 1  # "Berliner Platz 43"
        is_named = quantity.unit or re.search(r"[:+=]", part) or (not is_street and (len(parts) > 1 or " " in label))
        if is_label and is_named and not (before and after) and not _HEDGE.fullmatch(label):
            text = part[quantity.start : quantity.end]
            name = f"{field.name} > {label}"
            yield Field(name, text, field.start, field.end, (), quantity.base, quantity.dimension, quantity.unit)


def field_key(label: str) -> str:
    """The key of the field that a label names, whatever unit it has."""
    return label_key(label_unit(label)[0])
