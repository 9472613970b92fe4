"""Follow the links of the best passages, guided by what they leave unanswered, and score each pair whole."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.core.text import STOPWORDS, WORD, bare, name_terms, proper_names
from tallyhop.finding.gather import Gathered
from tallyhop.reading import wording
from tallyhop.reading.scan import Sentence, sentences_in
from tallyhop.search import links
from tallyhop.search.corpus import Corpus

_SEEDS = 3
_FROM_PAIRS = 4  # passages; the links may all be astray, so the search's own best come next
_PAIRS_SHOWN = 6
_SIMPLE = 4  # content words
_NAMED_BY_A_SEED, _SHARING = 5, 3
_BY_FIRST, _BY_SECOND = 0.8, 0.5  # the second passage shares fewer words with the question, so its score says less
# What a pair's relevance gains by its tie, and by having all the words that the first passage lacks.
_TIES, _COVERS = {"names": 5.0, "is named": 5.0, "shares": 1.0}, 12.0
# What each sign adds to a pair's log-odds, as `benchmarks/calibrate_links.py` fits it. A passage that repeats the
# names which the first has accounted for is its sibling, not the next hop.
PAIR: dict[str, float] = {
    "adds": 1.2, "first": 4.6, "first asked for": 1.8, "is named": 3.7, "link words": 4.3, "names": 2.6,
    "names anew": 2.2, "repeats": -4.3, "second": 2.8, "second asked for": 1.3, "shares": 2.2,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Pair:
    first: Passage
    second: Passage
    link: Sentence | None
    """The sentence of the first that leads to the second."""
    signs: Mapping[str, float]
    relevance: float
    """How well the two fit the question, on the scale of one passage's score."""

    @property
    def odds(self) -> float:
        """The log-odds, against other pairs, that these two are the passages that the question needs."""
        return sum(PAIR.get(name, 0) * sign for name, sign in self.signs.items())

    @property
    def is_named(self) -> bool:
        """The first or the question names the second's record, or the second names the first's."""
        return any(map(self.signs.get, ("names", "is named", "second asked for")))


def _content(question: str) -> list[str]:
    """A word such as "state" or "type" says little, unless it is what the question asks for."""
    said = WORD.findall(question)
    return [
        word
        for before, word in zip(["", *said], said, strict=False)
        if bare(word) not in (STOPWORDS if bare(before) in ("what", "which") else en.LIGHT)
    ]


def unanswered(question: str, passage: Passage) -> list[str]:
    """The content words of the question that a passage lacks."""
    had = wording.keys_in(passage.titled)
    return [word for word in _content(question) if wording.key_of(bare(word)) not in had]


def is_open(question: str, best: Passage) -> bool:
    """A simple question, which its best passage covers but for a word, needs no second passage."""
    content = len(_content(question))
    return len(unanswered(question, best)) > (content < _SIMPLE) or content >= 2 * _SIMPLE


async def follow(corpus: Corpus, question: str, gathered: Gathered, where: f.Filter) -> list[Pair]:
    """Pairs of passages that together may answer the question, best first."""
    pairs = await all_pairs(corpus, question, gathered, where)
    best: dict[frozenset[str], Pair] = {}
    for pair in sorted(pairs, key=lambda pair: -pair.odds):
        best.setdefault(frozenset((pair.first.id, pair.second.id)), pair)
    return list(best.values())


async def all_pairs(corpus: Corpus, question: str, gathered: Gathered, where: f.Filter) -> list[Pair]:
    seeds = gathered.hits[:_SEEDS]
    seeds += [hit for hit in gathered.hits[_SEEDS:] if hit.passage.record_id in gathered.named][:1]
    pairs = await asyncio.gather(*(_pairs_from(corpus, question, seed, gathered, where) for seed in seeds))
    return [pair for own in pairs for pair in own]


async def _pairs_from(corpus: Corpus, question: str, seed: Hit, gathered: Gathered, where: f.Filter) -> list[Pair]:
    first = seed.passage
    left, had = set(unanswered(question, first)), wording.keys_in(first.titled)
    named = await links.records_named(corpus.view, first.text, where)
    named.pop(first.record_id, None)
    passages = await links.passages_of(corpus.searcher, corpus.view, named, question, _NAMED_BY_A_SEED)
    passages += await links.sharing_names(corpus.searcher, first, unanswered(question, first), _SHARING, where)
    known = {hit.passage: hit.score for hit in gathered.hits}
    fresh = await corpus.searcher.rerank(question, [passage for passage in passages if passage not in known])
    names = (wording.keys_in(question[start:end]) for start, end in proper_names(question))
    spent = dict.fromkeys((key for name in names if name <= had for key in name), 1.0)
    rest = {key: 1.0 for word in _content(question) if (key := wording.key_of(bare(word))) not in spent}
    pairs = []
    for second, relevance in (known | {hit.passage: hit.score for hit in fresh}).items():
        if second.record_id == first.record_id:
            continue
        tie, link = _tie(first, second, named.get(second.record_id))
        added = len(left - set(unanswered(question, second)))
        signs = {
            "first": seed.score / 10,
            "first asked for": first.record_id in gathered.named,
            "second": relevance / 10,
            "second asked for": second.record_id in gathered.named,
            **{each: each == tie for each in _TIES},
            "names anew": tie == "names" and second.record_id not in gathered.named,
            "link words": wording.overlap(rest, link.text) if link and tie == "names" else 0,
            "adds": added / max(len(left), 1),
            "repeats": wording.overlap(spent, second.titled),
        }
        gain = _TIES.get(tie, 0) + _COVERS * added / max(len(_content(question)), 1)
        pairs.append(Pair(first, second, link, signs, (_BY_FIRST * seed.score + _BY_SECOND * relevance + gain) / 2))
    return pairs


def _tie(first: Passage, second: Passage, name: tuple[int, int] | None) -> tuple[str, Sentence | None]:
    own = sentences_in([first])
    if name:
        return "names", next((s for s in own if s.place.span.end > first.start + name[0]), None)
    if set(links.keys_of(first.record)) & set(links.possible_names(second.text)):
        return "is named", own[0] if own else None
    shared = set(name_terms(second.titled))
    link = next((sentence for sentence in own if shared & set(name_terms(sentence.text))), None)
    return ("shares", link) if link else ("untied", None)


def in_order(pairs: Sequence[Pair], hits: Sequence[Hit]) -> list[Hit]:
    """The passages of the best pairs, then the rest of what the search found."""
    scores = {hit.passage: hit.score for hit in hits}
    linked: dict[Passage, Hit] = {}
    for pair in pairs[:_PAIRS_SHOWN]:
        for passage in (pair.first, pair.second):
            linked.setdefault(passage, Hit(passage, scores.get(passage, pair.relevance)))
    best, more = list(linked.values())[:_FROM_PAIRS], list(linked.values())[_FROM_PAIRS:]
    searched = [hit for hit in hits if hit not in best]
    return list(dict.fromkeys([*best, *searched[:1], *more, *searched]))
