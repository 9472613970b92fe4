"""How a set of records uses the words of a topic: which are rare, and whether they stand in a set form of words."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from tallyhop.core.text import STOPWORDS, words
from tallyhop.reading import clauses, wording
from tallyhop.reading.scan import Ask, Sentence, Usage
from tallyhop.search.searcher import Searcher

LONG_RECORD = 24  # sentences
AS_GOOD = 0.05  # of the topic's words; a sentence this close to the best says the same
_UNUSED = 2.0  # the weight of a word that no record has: the asker's own, which says little about any
_IN_ITS_WORDS = 0.6  # the share from which the records speak of the topic as the question does
_ON_TOPIC = -5.0  # the cross-encoder's log-odds
_MOST = 0.8
_SAME_FORM = 0.6  # the share of words that two sentences of one form have in common


def same_form(first: frozenset[str], second: frozenset[str]) -> bool:
    return len(first & second) >= _SAME_FORM * len(first | second)


def names_itself(sentence: Sentence) -> bool:
    said = [word for word in words(sentence.text) if len(word) > 2 and word not in STOPWORDS]
    return any(part.endswith(word) for part in words(sentence.place.record) for word in said)


async def with_usage(searcher: Searcher, ask: Ask, records: Sequence[Sequence[Sentence]]) -> Ask:
    if ask.want == "claim" and records and median(sum(len(s.text) for s in own) for own in records) > clauses.LONG_TEXT:
        cut = await asyncio.to_thread(lambda: [clauses.clauses_of(own) for own in records])
        return replace(ask, usage=await clauses.usage_of(searcher, ask, cut))
    keyed = await asyncio.to_thread(lambda: [[(frozenset(wording.keys_in(s.text)), s) for s in own] for own in records])
    plain, total = wording.topic_keys(ask), sum(map(len, keyed))
    if not plain or not total:
        return ask
    seen = Counter(key for own in keyed for keys, _ in own for key in plain.keys() & keys)
    weights = {
        key: weight * (math.log(1 + total / seen[key]) if seen[key] else _UNUSED) for key, weight in plain.items()
    }

    def share(keys: frozenset[str]) -> float:
        return sum(weights[key] for key in weights.keys() & keys) / sum(weights.values())

    bests = [max(own, key=lambda pair: share(pair[0])) for own in keyed if own]
    best = max(share(keys) for keys, _ in bests)
    tops = [pair for pair in bests if share(pair[0]) >= best - AS_GOOD][:40]
    form = max((keys for keys, _ in tops), key=lambda keys: sum(same_form(keys, other) for other, _ in tops))
    alike = sum(same_form(form, keys) for keys, _ in tops)
    usage = Usage(tuple(weights.items()), best, form=form if alike > 2 and 3 * alike > 2 * len(tops) else frozenset())
    usage = replace(usage, is_foreign=len(plain) > 1 and 2 * sum(plain[key] for key in seen) < sum(plain.values()))
    usage = replace(usage, names_itself=len(tops) > 3 and sum(names_itself(s) for _, s in tops) >= _MOST * len(tops))
    if ask.want == "claim" and best >= _IN_ITS_WORDS and (alike > 1 or total > LONG_RECORD * len(records)):
        odds = await searcher.relevance(ask.topic, [sentence.text for _, sentence in tops[:12]])
        usage = replace(usage, is_set=max(odds) >= _ON_TOPIC, relevance=median(odds))
    return replace(ask, usage=usage)
