"""When two spellings of a value, a name or a list count as the same."""

import re
from collections import Counter
from collections.abc import Sequence

from tallyhop.core.answer import Item, Value
from tallyhop.core.text import fold

_SPARE_WORDS = 25  # an answer may wrap the truth in a phrase, but a pasted paragraph is no answer
_ROUNDING = 0.005  # a truth with decimals was probably rounded
_ARTICLES = frozenset({"a", "an", "the"})
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in these scripts, each character is a word
_TOKEN = re.compile(rf"\d+(?:\.\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d\d\d(?:\D|$))")
_FIRST_NUMBER = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?")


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
