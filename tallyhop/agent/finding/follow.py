"""Follow the links of the best passages, guided by what they leave unanswered, and score each pair whole."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from tallyhop.agent.finding.gather import Gathered
from tallyhop.agent.grammar import english as en
from tallyhop.agent.reading import wording
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.core.text import WORD, bare, name_terms
from tallyhop.tools import links
from tallyhop.tools.scan import Sentence, sentences_in

_SEEDS = 2
_SIMPLE = 4  # content words
_NAMED_BY_A_SEED, _SHARING = 5, 3
# Log-odds that a pair gains by how its passages are tied: one names the other's record, or both have a name.
_NAMES, _SHARES = 5.0, 1.0
_COVERS = 12.0  # log-odds for having all the words that the first passage lacks
_BY_FIRST, _BY_SECOND = 0.8, 0.5  # the second passage shares fewer words with the question, so its score says less


@dataclass(frozen=True, slots=True)
class Pair:
    first: Passage
    second: Passage
    link: Sentence | None
    """The sentence of the first that leads to the second."""
    score: float
    is_named: bool
    """The first or the question names the second's record, or the second names the first's."""


def unanswered(question: str, passage: Passage) -> list[str]:
    """The content words of the question that a passage lacks."""
    had = wording.keys_in(passage.titled)
    content = (word for word in WORD.findall(question) if bare(word) not in en.LIGHT)
    return [word for word in content if wording.key_of(bare(word)) not in had]


def is_open(question: str, best: Passage) -> bool:
    """A simple question, which its best passage covers but for a word, needs no second passage."""
    content = sum(bare(word) not in en.LIGHT for word in WORD.findall(question))
    return len(unanswered(question, best)) > (content < _SIMPLE) or content >= 2 * _SIMPLE


async def follow(run: Run, question: str, gathered: Gathered, where: f.Filter) -> list[Pair]:
    """Pairs of passages that together may answer the question, best first."""
    seeds = gathered.hits[:_SEEDS]
    seeds += [hit for hit in gathered.hits[_SEEDS:] if hit.passage.record_id in gathered.named][:1]
    pairs = await asyncio.gather(*(_pairs_from(run, question, seed, gathered, where) for seed in seeds))
    best: dict[frozenset[str], Pair] = {}
    for pair in sorted((pair for own in pairs for pair in own), key=lambda pair: -pair.score):
        best.setdefault(frozenset((pair.first.id, pair.second.id)), pair)
    return list(best.values())


async def _pairs_from(run: Run, question: str, seed: Hit, gathered: Gathered, where: f.Filter) -> list[Pair]:
    first = seed.passage
    left = unanswered(question, first)
    named = await links.records_named(run.view, first.text, where)
    named.pop(first.record_id, None)
    passages = await links.passages_of(run.searcher, run.view, named, question, _NAMED_BY_A_SEED)
    passages += await links.sharing_names(run.searcher, first, left, _SHARING, where)
    known = {hit.passage: hit.score for hit in gathered.hits}
    fresh = await run.searcher.rerank(question, [passage for passage in passages if passage not in known])
    content = sum(bare(word) not in en.LIGHT for word in WORD.findall(question))
    pairs = []
    for second, relevance in (known | {hit.passage: hit.score for hit in fresh}).items():
        if second.record_id == first.record_id:
            continue
        tie, link = _tie(first, second, named.get(second.record_id))
        gained = len(set(left) - set(unanswered(question, second))) / max(content, 1)
        score = _BY_FIRST * seed.score + _BY_SECOND * relevance + tie + _COVERS * gained
        pairs.append(Pair(first, second, link, score, tie == _NAMES or second.record_id in gathered.named))
    return pairs


def _tie(first: Passage, second: Passage, name: tuple[int, int] | None) -> tuple[float, Sentence | None]:
    own = sentences_in([first])
    if name:
        return _NAMES, next((s for s in own if s.place.span.end > first.start + name[0]), None)
    if set(links.keys_of(first.record)) & set(links.possible_names(second.text)):
        return _NAMES, own[0] if own else None
    shared = set(name_terms(second.titled))
    link = next((sentence for sentence in own if shared & set(name_terms(sentence.text))), None)
    return (_SHARES, link) if link else (0, None)


def in_order(pairs: Sequence[Pair], hits: Sequence[Hit]) -> list[Hit]:
    """The passages of the best pairs, then the rest."""
    scores = {hit.passage: hit.score for hit in hits}
    ordered = [Hit(p, scores.get(p, pair.score / 2)) for pair in pairs[:6] for p in (pair.first, pair.second)]
    return list({hit.passage: hit for hit in [*ordered, *hits]}.values())
