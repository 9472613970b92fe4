"""Which columns of a table identify a row, and which name it."""

import re
from array import array
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, product

from tallyhop.core.dates import find_dates
from tallyhop.core.text import label_key
from tallyhop.ingest.headers import NAME_WORDS, header_words, is_code, is_id_header, stands_for, subject_of

LONGEST_NAME = 120
_FEWEST_NAMED = 10  # rows; in fewer, any column may happen to have no value twice
_LONGEST_SHORT_FORM = 6
_PAIR_AMONG, _NAMING_AMONG = 4, 6  # columns, from the left
_FEWEST_PAIRED = 30  # rows; in fewer, most pairs of columns have no values twice
_GIVEN, _FAMILY = (
    ("first name", "name first", "firstname", "fname", "given name"),
    ("last name", "name last", "lastname", "lname", "surname", "family name"),
)


class Column:
    def __init__(self, label: str) -> None:
        self.label, self.key, self.words = label, label_key(label), header_words(label)
        self.filled = self.longest = 0
        self.first = ""
        self.hashes = array("q")
        self.telling: dict[str, str] = {}

    def add(self, text: str) -> None:
        self.filled += 1
        self.first = self.first or text
        self.longest = max(self.longest, len(text))
        self.hashes.append(hash(text))
        if len(text) <= 40 and text[-1:].isascii() and not text.isalnum() and any(map(str.isdigit, text[:5])):
            # One value of each shape is enough to settle a style. Whether a pair is above 12 is part of the shape.
            shape = re.sub(r"[1-9]", "1", re.sub(r"\b(?:1[3-9]|[23]\d)\b", "Dd", text))
            self.telling.setdefault(shape, text)

    @cached_property
    def distinct(self) -> int:
        """To be asked once every value has been added."""
        return len(set(self.hashes))

    def distinct_with(self, other: "Column") -> int:
        """Of the pairs of values, where both columns are full."""
        return len(set(map(hash, zip(self.hashes, other.hashes, strict=True))))

    @property
    def unique(self) -> bool:
        return self.distinct == self.filled

    @property
    def hardly_repeats(self) -> bool:
        return self.distinct * 10 >= self.filled * 9

    @property
    def is_wording(self) -> bool:
        return self.longest <= LONGEST_NAME and any(map(str.isalpha, self.first)) and not find_dates(self.first)


def key_columns(columns: Sequence[Column], total: int, nouns: Sequence[str]) -> list[Column]:
    """One column whose values hardly repeat, or a pair. `nouns` are what the file calls a row."""
    short = [column for column in columns if column.longest <= LONGEST_NAME]
    called = [c for c in short if is_id_header(c.label, nouns)]
    own = [c for c in called if all(any(stands_for(word, noun) for noun in nouns) for word in subject_of(c.label))]
    own = [c for c in own if subject_of(c.label) or c.words == ["id"]]
    first = [
        c
        for c in short[:1]
        if c in called
        or (c.key.endswith("id") and c.first.isdigit())
        or (c.is_wording and is_code(c.first))
        or _is_numbering(c, nouns)
        or _is_short_form(c, short[1:2])
    ]
    is_link = len(first) == 1 and not own and len(called) > 1 and short[:2] == called[:2] and not first[0].unique
    is_named_for_two = len(own) == 2 and all(len(subject_of(c.label)) == 1 and c.filled == total for c in own)
    if (
        is_named_for_two
        and subject_of(own[0].label) != subject_of(own[1].label)
        and own[0].distinct_with(own[1]) == total
    ):
        return own  # train_station.csv ties trains to stations
    for column in (*own, *first, *(() if is_link else (c for c in called if c.unique))):
        if column.distinct * 10 >= total * 9:
            return [column]
    full = [c for c in short[:_PAIR_AMONG] if c.filled == total and (c in called or c in first)]
    return next(([a, b] for a, b in combinations(full, 2) if a.distinct_with(b) == total), [])


def _is_numbering(column: Column, nouns: Sequence[str]) -> bool:
    """Whole numbers under the rows' own noun, or ones too long to be counts of anything."""
    is_own = bool(column.words) and all(any(stands_for(word, noun) for noun in nouns) for word in column.words)
    return column.first.isdigit() and column.unique and (is_own or (column.label.isupper() and len(column.first) > 5))


def _is_short_form(column: Column, following: Sequence[Column]) -> bool:
    """A few capitals before the name that they stand for, as a ticker or a country's code is."""
    is_short = (
        column.first.isupper() and column.first.isalpha() and column.longest <= _LONGEST_SHORT_FORM and column.unique
    )
    return is_short and any(
        c.is_wording and not c.first.islower() and c.longest > column.longest and c.hardly_repeats for c in following
    )


def name_columns(columns: Sequence[Column], total: int, key: Sequence[Column], nouns: Sequence[str]) -> list[Column]:
    """What a person would call a row by, if anything but its key."""
    others = [c for c in columns if c not in key and c.longest <= 2 * LONGEST_NAME]
    halves = [next((c for c in others if _ends_with(c, names)), None) for names in (_GIVEN, _FAMILY)]
    if halves[0] and halves[1]:
        before = (c for c in others[: others.index(halves[0])] if c not in halves and c.words[-1:] == ["name"])
        own = [c for c in before if c.unique and len(halves[0].words) > 2]  # "winner's first name" is another's
        return own[:1] or [halves[0], halves[1]]
    by_words = {
        " ".join(c.words): c
        for c in reversed(others)
        if c.distinct * 2 > c.filled and (c.is_wording or c is columns[0] or c.words[-1:] in (["name"], ["title"]))
    }
    subjects = [*nouns, *(" ".join(subject_of(c.label)) for c in key[:1] if len(key) == 1)]
    wanted = (*NAME_WORDS, *(f"{noun}{end}" for noun in subjects for end in (" name", "name", " title", "")))
    if named := next((by_words[words] for words in wanted if words in by_words), None):
        return [named]
    others = [c for c in others if not (key and re.search(r"\w(?:\.| > )\w", c.label))]  # of a thing inside the row
    # Any other name is the row's own only if rows hardly share it: a company's is, and a shipper's is not.
    if named := next(
        (c for c in others if c.words[-1:] in (["name"], ["title"]) and c.hardly_repeats and c.is_wording), None
    ):
        return [named] if len(key) == 1 or named is columns[0] or named.filled >= _FEWEST_NAMED else []
    worded = [
        column
        for column in columns[:3]
        if column.is_wording
        and (column.unique or (key and column.hardly_repeats))
        and column not in key
        and (column in others or column.longest > 2 * LONGEST_NAME)
    ]
    if key:  # beside a code, only a column of proper names that follows it names the rows
        is_next = len(columns) > 1 and columns[0] is key[0] and worded[:1] == [columns[1]]
        is_proper = is_next and (
            (worded[0].first.istitle() and worded[0].filled >= _FEWEST_NAMED) or _is_short_form(key[0], worded[:1])
        )
        return worded[:1] if is_proper else []
    return worded[:1] or _naming_pair(columns[:_NAMING_AMONG], total)


def _naming_pair(columns: Sequence[Column], total: int) -> list[Column]:
    """Two columns that tell the rows apart only together: a country and a year, or two teams."""
    full = [column for column in columns if column.filled == total >= _FEWEST_PAIRED]
    names = [column for column in full if column.is_wording]
    times = [c for c in full if find_dates(c.first) or re.fullmatch(r"(?:1[89]|20)\d\d", c.first)]
    pairs = (*combinations(names, 2), *product(names, times))
    return next(([a, b] for a, b in pairs if a.distinct_with(b) == total), [])


def _ends_with(column: Column, names: Sequence[str]) -> bool:
    return any(f" {' '.join(column.words)}".endswith(f" {name}") for name in names)
