"""One attempt to parse a question. It keeps its own account of the words used; what stays unused is never dropped."""

from collections.abc import Iterable
from dataclasses import dataclass

from tallyhop.core.question import Words
from tallyhop.planning.grammar.ground import Grounded


class Scanner(Words):
    """`find` and `content` pass over the words that something has accounted for."""

    def __init__(self, words: Words) -> None:
        super().__init__(words.text, words.tokens)
        self.used: frozenset[int] = frozenset()

    def use(self, indexes: Iterable[int]) -> None:
        self.used = self.used.union(indexes)

    def release(self, indexes: Iterable[int]) -> None:
        self.used = self.used.difference(indexes)

    def take(self, pattern: str, within: range | None = None) -> range | None:
        if found := self.find(pattern, within):
            self.use(found)
        return found

    def free(self, indexes: Iterable[int] | None = None) -> list[int]:
        return [i for i in super().free(indexes) if i not in self.used]


@dataclass(frozen=True, slots=True)
class Parse(Grounded):
    words: Scanner


def parse_of(grounded: Grounded) -> Parse:
    return Parse(
        Scanner(grounded.words),
        quotes=grounded.quotes,
        amounts=grounded.amounts,
        names=grounded.names,
        kinds=grounded.kinds,
    )
