"""Find the values of fields that have a phrase."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tallyhop.core import filters as f
from tallyhop.core.text import stem, without_addresses, words

Stems: TypeAlias = tuple[str, ...]
Holders: TypeAlias = dict[str, list[tuple[str, bool]]]
"""By field: each value that has a phrase, and whether the phrase is the whole value."""

_LONGEST_PART = 4  # words of a value that are found apart from it
_LONGEST_SPLIT = 24  # words; a longer value is found only whole


class _Value(NamedTuple):
    key: str
    text: str
    stems: Stems
    joined: Stems
    """Without its hyphens: "wifi" is "Wi-Fi". Of a web address, the whole."""

    def has_part(self, phrase: Stems) -> bool:
        size = len(phrase)
        is_split = size <= _LONGEST_PART and len(self.stems) <= _LONGEST_SPLIT
        return is_split and any(self.stems[i : i + size] == phrase for i in range(len(self.stems)))


class ValueIndex:
    """Only single stems are indexed: an entry for every phrase takes longer to make than a count does."""

    def __init__(self, lists: Mapping[str, Sequence[str]], sorts: Mapping[str, Sequence[str]]) -> None:
        self._sorts: dict[Stems, Sequence[str]] = {(stem(noun),): sources for noun, sources in sorts.items()}
        self._by_stem = defaultdict[str, list[_Value]](list)
        for key, texts in lists.items():
            for text in texts:
                stems = tuple(map(stem, words(without_addresses(text))))
                joined = (
                    tuple(map(stem, words(text if "://" in text else text.replace("-", ""))))
                    if "-" in text or "://" in text
                    else stems
                )
                value = _Value(key, text, stems, joined)
                for each in {*stems, *joined}:
                    self._by_stem[each].append(value)

    def having(self, phrase: Stems) -> Holders:
        found: Holders = {}
        for value in min((self._by_stem.get(each, ()) for each in phrase), key=len, default=()):
            is_whole = phrase in (value.stems, value.joined)
            if is_whole or value.has_part(phrase):
                found.setdefault(value.key, []).append((value.text, is_whole))
        if phrase in self._sorts:
            found[f.SOURCE] = [(source, True) for source in self._sorts[phrase]]
        return found
