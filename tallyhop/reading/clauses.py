"""Test a claim against a long record: search it clause by clause, and have the judge read the best two.

Like documents say a thing in like words. So the clauses that fit best in all the records lend their words to the
search, which then finds those that share no word with the claim.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tallyhop.core import english as en
from tallyhop.core.results import Place
from tallyhop.core.text import identifiers, proper_names, words
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Reading, Sentence, Usage
from tallyhop.reading.weights import CLAUSE, FIRM, LIKELY, UNLIKELY, chances
from tallyhop.search.corpus import Corpus
from tallyhop.search.searcher import Searcher

LONG_TEXT = 4000  # characters of a kind's median record
_CLAUSE_WORDS, _SENTENCE_WORDS = 25, 12  # a heading or an item of a list is shorter, and is read with what follows
_BY_WORDS, _BY_PEERS, _JUDGED = 4, 3, 2  # clauses of each record
_EXAMPLES, _LENT_WORDS = 8, 15
_AS_FITTING = 0.6  # of the best clause's share of the claim's words
_AS_A_TERM, _FEWEST_USES = 0.85, 3  # a word of the claim that so many of the best clauses have is the term for it
_DILUTION = 2500  # characters at which a clause's words count for half
_DENIED = 0.8
_BEYOND_DOUBT = 0.9
# The judge finds the subject of such a claim, but seldom its direction.
_QUALIFIED = re.compile(r"\b(?:only|not|no|never|even|unless|except|other than|solely)\b|n['’]t\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Clause:
    sentences: tuple[Sentence, ...]
    text: str
    keys: frozenset[str]

    def share(self, weights: Mapping[str, float]) -> float:
        return sum(weights[key] for key in weights.keys() & self.keys) / sum(weights.values()) if weights else 0

    @property
    def place(self) -> Place:
        first, last = self.sentences[0].place, self.sentences[-1].place
        return replace(first, span=first.span._replace(end=last.span.end))


def clauses_of(sentences: Sequence[Sentence]) -> list[Clause]:
    groups: list[list[Sentence]] = [[]]
    for sentence in sentences:
        if groups[-1] and groups[-1][0].place.span.source_id != sentence.place.span.source_id:
            groups.append([])
        groups[-1].append(sentence)
        is_whole = len(sentence.text.split()) >= _SENTENCE_WORDS and sentence.text[-1] == "."
        if is_whole or sum(len(each.text.split()) for each in groups[-1]) >= _CLAUSE_WORDS:
            groups.append([])
    texts = ((own, " ".join(word for each in own for word in each.text.split())) for own in groups if own)
    return [Clause(tuple(own), text, frozenset(wording.keys_in(text))) for own, text in texts]


def _best(clauses: Sequence[Clause], most: int, *weights: Mapping[str, float]) -> list[Clause]:
    """Each further set of weights counts for half."""

    def merit(clause: Clause) -> float:
        return sum(clause.share(each) / 2**n for n, each in enumerate(weights)) / (1 + len(clause.text) / _DILUTION)

    return sorted(clauses, key=merit, reverse=True)[:most]


def _naming(ask: Ask, clauses: Sequence[Clause]) -> list[Clause]:
    """A claim about New York holds only by a clause that has the name. A capital may be a defined term's, though."""
    topic = f"x {ask.topic[0].lower()}{ask.topic[1:]}"
    names = [*(topic[start:end] for start, end in proper_names(topic)), *(code[0] for code in identifiers(topic))]
    starts = [{key[:4] for key in wording.keys_in(name)} for name in names if not name.isupper()]
    return [c for c in clauses if not starts or any(own <= {key[:4] for key in c.keys} for own in starts)]


async def usage_of(searcher: Searcher, ask: Ask, records: Sequence[Sequence[Clause]]) -> Usage:
    seen, total = Counter(key for own in records for clause in own for key in clause.keys), sum(map(len, records))

    def rarity(key: str) -> float:
        return math.log(1 + total / seen[key]) if seen[key] else 1

    keys = (wording.key_of(word) for word in words(ask.topic) if word not in en.LIGHT)
    weights = {key: rarity(key) for key in keys if key != wording.key_of(ask.noun)}
    firsts = [clause for own in records for clause in _best(_naming(ask, own), 1, weights)]
    best = max((clause.share(weights) for clause in firsts), default=0)
    firsts = [clause for clause in firsts if clause.share(weights) >= _AS_FITTING * best]
    examples = (await _by_meaning(searcher, ask, firsts, weights))[:_EXAMPLES]
    shared = Counter(key for clause in examples for key in sorted(clause.keys))
    lent = Counter({key: n * rarity(key) for key, n in shared.items() if 8 * n >= 3 * len(examples)})
    terms = frozenset(key for key in weights if shared[key] >= _AS_A_TERM * len(examples) >= _FEWEST_USES)
    return Usage(tuple(weights.items()), best, is_long=True, lent=tuple(lent.most_common(_LENT_WORDS)), terms=terms)


async def _by_meaning(
    searcher: Searcher, ask: Ask, clauses: Sequence[Clause], *weights: Mapping[str, float]
) -> list[Clause]:
    cosines = await searcher.similarity(ask.topic, [clause.text for clause in clauses])
    merits = (cosine + 0.3 * sum(map(clause.share, weights)) for clause, cosine in zip(clauses, cosines, strict=True))
    return [clause for _, clause in sorted(zip(merits, clauses, strict=True), key=lambda pair: -pair[0])]


async def likeliest(searcher: Searcher, ask: Ask, clauses: Sequence[Clause]) -> list[Clause]:
    """The clauses of one record that may bear on a question, best first."""
    own, lent = dict(ask.usage.weights), dict(ask.usage.lent)
    found = dict.fromkeys([*_best(clauses, _BY_WORDS, own), *_best(clauses, _BY_PEERS, lent, own)])
    return await _by_meaning(searcher, ask, list(found), own, lent)


async def signs_of(
    corpus: Corpus, ask: Ask, sentences: Sequence[Sentence]
) -> tuple[dict[str, float], Clause, float] | None:
    """What speaks for the claim, the clause to quote, and the chance that it says the opposite."""
    clauses = (await likeliest(corpus.searcher, ask, _naming(ask, clauses_of(sentences))))[:_JUDGED]
    if not clauses:
        return None
    inferences = await corpus.encoders.judge.infer([(clause.text, wording.statement_for(ask)) for clause in clauses])
    own, lent = dict(ask.usage.weights), dict(ask.usage.lent)
    options = [
        {"yes": 1, "words": clause.share(own), "lent words": clause.share(lent), "supports": _odds(inference.supports)}
        for clause, inference in zip(clauses, inferences, strict=True)
    ]
    odds = chances(options, CLAUSE)
    best = odds.index(max(odds))
    signs = {name: max(option[name] for option in options) for name in options[0]}
    return signs, clauses[best], inferences[best].denies


def _odds(chance: float) -> float:
    return math.log((chance + 1e-4) / (1 - chance + 1e-4)) / 5


async def read_claim(corpus: Corpus, ask: Ask, sentences: Sequence[Sentence]) -> Reading:
    if (found := await signs_of(corpus, ask, sentences)) is None:
        return Reading("not_stated", chance=0)
    signs, clause, denies = found
    chance, place = chances([signs, {}], CLAUSE)[0], clause.place
    keys = {key for sentence in sentences for key in wording.keys_in(sentence.text)}
    lacks_a_term = not ask.usage.terms <= keys
    if (lacks_a_term or _QUALIFIED.search(ask.topic)) and UNLIKELY < chance < _BEYOND_DOUBT:
        chance = min(chance, (LIKELY + UNLIKELY) / 2)
    reading = Reading("unsure", None, place, chance=chance, is_weighed=True, is_by_clause=True)
    if chance >= LIKELY:
        return replace(reading, state="stated", value=True, is_faint=chance < FIRM)
    is_on_topic = signs["words"] >= _AS_FITTING * ask.usage.best
    if chance < 0.5 and is_on_topic and denies > _DENIED and wording.is_denied(clause.text, dict(ask.usage.weights)):
        return replace(reading, state="stated", value=False)
    return reading if chance > UNLIKELY else replace(reading, state="not_stated")
