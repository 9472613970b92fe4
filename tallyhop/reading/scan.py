"""Go through the text of every record in a set, with a reader that is handed in."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from tallyhop.catalog.joined import ids_of, text_filter
from tallyhop.core import filters as f
from tallyhop.core.data import Passage, Record
from tallyhop.core.quantities import Quantity
from tallyhop.core.results import Author, Place
from tallyhop.core.text import CJK, fold, sentences, singular
from tallyhop.store.protocol import View

_SEED = 0
_RECORDS_AT_ONCE = 24  # also the most readings that are in flight when a budget runs out


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    place: Place


@dataclass(frozen=True, slots=True)
class Usage:
    """How the records of a kind use the words of a topic."""

    weights: tuple[tuple[str, float], ...] = ()
    """Rare words weigh more."""
    best: float = 1
    """The largest share of that weight that any sentence has."""
    is_foreign: bool = False
    """Of a topic of several words, the records have at most the general one."""
    is_set: bool = False
    """The records say it in set words, as contracts and data sheets do."""
    relevance: float = 0
    """Of a typical such sentence."""
    form: frozenset[str] = frozenset()
    """The words of that sentence, where most records that say it have much the same one."""
    names_itself: bool = False
    """Most records that say it name themselves in that sentence."""
    is_long: bool = False
    """The records are searched clause by clause."""
    lent: tuple[tuple[str, float], ...] = ()
    """The words that the best clauses of long records share."""
    terms: frozenset[str] = frozenset()
    """The claim's own words that nearly all of those have."""


@dataclass(frozen=True, slots=True)
class Ask:
    """What to find out about each record."""

    want: Literal["claim", "quantity", "text", "choice"]
    topic: str
    """The question's own words for it: a claim to test, or the name of a value."""
    noun: str = "record"
    dimensions: tuple[str, ...] = ()
    """Those that a quantity may have; none means any."""
    unit: str = ""
    choices: tuple[str, ...] = ()
    bounds: tuple[tuple[f.Comparison, Quantity], ...] = ()
    """What a quantity will be compared with. A record whose quantities all fail needs no closer reading."""
    question: str = ""
    """A whole question to put to each record, in place of one made from the topic."""
    silence_is_no: bool = False
    """The claim is about what the text itself has, as in "Is there a clause on ...?"."""
    usage: Usage = Usage()

    @property
    def is_sentence(self) -> bool:
        """Whether the topic is a whole claim, as people write one, and not only what is said of the record."""
        return self.want == "claim" and self.topic[0].isupper() and " " in self.topic and not self.topic.endswith("?")

    def admits(self, quantity: Quantity) -> bool:
        """A limit with no unit takes the amount as it is written."""
        return all(f.COMPARE[op](quantity.base if x.unit else quantity.amount, x.base) for op, x in self.bounds)


@dataclass(frozen=True, slots=True)
class Reading:
    state: Literal["stated", "not_stated", "unsure", "unread"]
    value: bool | str | Quantity | None = None
    """With `unsure`, the best guess."""
    place: Place | None = None
    rivals: tuple[Quantity, ...] = ()
    """Other quantities that an unsure reading might be."""
    chance: float = 1
    """That the value is right, where the reader can tell."""
    spread: tuple[tuple[Quantity, float], ...] = ()
    """Every quantity that it could be, with its chance. What is left is the chance that the record does not say."""
    is_faint: bool = False
    """A "yes" that is only likely, or a "no" that shows that the text does not say so, but not the opposite."""
    is_skimmed: bool = False
    """A chat model found nothing, but was shown less than half of the record."""
    is_by_clause: bool = False
    is_weighed: bool = False
    """`chance` is that of a yes, and decided the state."""
    by: Author = "reader"


class RecordReader(Protocol):
    async def read(self, ask: Ask, records: Sequence[tuple[Record, list[Sentence]]]) -> list[Reading]:
        """One reading for each record. Where a budget is spent, the rest are `unread`."""


def sentences_in(passages: Sequence[Passage]) -> list[Sentence]:
    """The sentences of passages that may overlap, once each."""
    found: list[Sentence] = []
    reach: dict[str, int] = {}
    for passage in sorted(passages, key=lambda passage: (passage.source_id, passage.start)):
        for start, end in sentences(passage.text):
            text = passage.text[start:end]
            if passage.start + end > reach.get(passage.source_id, -1) and any(map(str.isalnum, text)):
                found.append(Sentence(text, Place.within(passage, start, end)))
                reach[passage.source_id] = passage.start + end
    return found


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """The phrase as whole words, in any case, across line ends and markup, in the singular or the plural."""
    parts = re.findall(r"[^\W_]+[+#]*", fold(phrase))
    if not parts or re.search(f"[{CJK}]", phrase):
        return re.compile(re.escape(phrase), re.IGNORECASE)
    last = parts.pop()
    ending = rf"(?:{re.escape(last)}|{re.escape(singular(last))})(?:e?s)?" if last.isalpha() else re.escape(last)
    body = r"[\W_]{1,12}".join([*map(re.escape, parts), ending])
    if any(map(str.isdigit, phrase)):  # AB-100 is not mentioned by AB-100-X
        return re.compile(rf"(?<![^\W_])(?<!\w-){body}(?![^\W_]|-[A-Z\d]\b|[-.]\d)", re.IGNORECASE)
    return re.compile(rf"(?<![^\W_]){body}(?![^\W_])", re.IGNORECASE)


async def with_sentences(view: View, records: Sequence[Record]) -> list[tuple[Record, list[Sentence]]]:
    owners = {id_: record.id for record in records for id_ in ids_of(record)}
    own: dict[str, list[Passage]] = {record.id: [] for record in records}
    async for passage in view.passages(text_filter(records)):
        own[owners.get(passage.record_id) or owners[passage.source_id]].append(passage)
    return await asyncio.to_thread(lambda: [(record, sentences_in(own[record.id])) for record in records])


async def scan(
    view: View, records: Sequence[Record], ask: Ask, reader: RecordReader, stop: Callable[[], bool]
) -> AsyncIterator[tuple[Record, Reading]]:
    """Read each record, in a seeded random order: if the scan is stopped, what was read is a fair sample."""
    order = random.Random(_SEED).sample(list(records), len(records))
    for at in range(0, len(order), _RECORDS_AT_ONCE):
        batch = order[at : at + _RECORDS_AT_ONCE]
        if stop():
            readings = [Reading("unread")] * len(batch)
        else:
            readings = await reader.read(ask, await with_sentences(view, batch))
        for pair in zip(batch, readings, strict=True):
            yield pair
