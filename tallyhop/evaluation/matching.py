"""When two spellings of a value, a name or a list count as the same."""

import re
from collections import Counter
from collections.abc import Sequence

from tallyhop.core.answer import Item, Value
from tallyhop.core.dates import find_dates
from tallyhop.core.quantities import find_quantities
from tallyhop.core.text import fold
from tallyhop.core.units import dimension_of, from_base, to_base

_SPARE_WORDS = 25  # an answer may wrap the truth in a phrase, but a pasted paragraph is no answer
_ROUNDING = 0.005  # a truth with decimals was probably rounded
_ARTICLES = frozenset({"a", "an", "the"})
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in these scripts, each character is a word
_TOKEN = re.compile(rf"\d+(?:\.\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d\d\d(?:\D|$))")
_FIRST_NUMBER = re.compile(r"(?<!\w)-?(?:\d+(?:\.\d+)?|\.\d+)")


def _spelling(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if value.is_integer():
            return f"{value:.0f}"
    return _THOUSANDS.sub("", fold(str(value)))


def tokens(value: Value) -> list[str]:
    return _TOKEN.findall(_spelling(value))


def phrase(value: Value) -> str:
    """Its tokens between spaces, so that `in` finds only whole ones."""
    return f" {' '.join(tokens(value))} "


def contains(text: Value, part: Value) -> bool:
    wanted = phrase(part)
    return not wanted.isspace() and wanted in phrase(text)


def states(value: Value, truth: str) -> bool:
    return contains(value, truth) and len(tokens(value)) - len(tokens(truth)) <= _SPARE_WORDS


def equals_number(value: Value, truth: float, tolerance: float | None = None) -> bool:
    """Whether the first number in a value is the truth. `tolerance` is a share of the truth."""
    if not (found := _FIRST_NUMBER.search(_spelling(value))):
        return False
    share = _ROUNDING * (truth % 1 != 0) if tolerance is None else tolerance
    return abs(float(found[0]) - truth) <= share * abs(truth) + 1e-9


def converts_to(value: Value, unit: str | None, truth: str) -> bool:
    """Whether a value is the day or the quantity that the truth spells: 24 months is "2 years"."""
    whole = (0, len(truth))
    for period in find_dates(truth):
        if (period.start, period.end) == whole and not period.ambiguous:
            return any((own.first, own.last) == (period.first, period.last) for own in find_dates(str(value)))
    wanted = next((each for each in find_quantities(truth) if (each.start, each.end) == whole), None)
    if wanted is None or value is None or isinstance(value, bool):
        return False
    written = [(each.amount, each.unit) for each in find_quantities(value)] if isinstance(value, str) else []
    for amount, own in written[:1] if isinstance(value, str) else [(value, unit or "")]:
        if not own or not wanted.unit:
            return equals_number(amount, wanted.amount)
        if dimension_of(own) == wanted.dimension:
            return equals_number(from_base(to_base(amount, own), wanted.unit), wanted.amount)
    return False


def assign(members: Sequence[Sequence[str]], items: Sequence[Item]) -> dict[int, Item]:
    """The item for each true member that has one. Equal names go first, then longer ones: "MIT-0" before "MIT"."""
    shown = [phrase(item.name) for item in items]
    candidates = [
        (name != text, -name.count(" "), member, position)
        for member, names in enumerate(members)
        for name in map(phrase, names)
        if not name.isspace()
        for position, text in enumerate(shown)
        if name in text
    ]
    assigned: dict[int, Item] = {}
    taken: set[int] = set()
    for _, _, member, position in sorted(candidates):
        if member not in assigned and position not in taken:
            assigned[member] = items[position]
            taken.add(position)
    return assigned


def members_f1(members: Sequence[Sequence[str]], items: Sequence[Item]) -> float:
    size = len(members) + len(items)
    return 2 * len(assign(members, items)) / size if size else 1.0


def words_f1(value: Value, truth: str) -> float:
    given, wanted = (Counter(token for token in tokens(text) if token not in _ARTICLES) for text in (value, truth))
    common = (given & wanted).total()
    return 2 * common / (given.total() + wanted.total()) if common else 0.0
