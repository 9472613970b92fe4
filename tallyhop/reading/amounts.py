"""Choose among the quantities in a record. Each gets odds from its wording, and from how the other records put it."""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import TYPE_CHECKING

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import words
from tallyhop.core.units import TIME
from tallyhop.models.encoders import Extract
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Reading, Sentence
from tallyhop.reading.weights import AMOUNT_AMONG_PEERS, AMOUNT_BY_ITSELF, SURE, UNLIKELY, chances
from tallyhop.search.corpus import Corpus

if TYPE_CHECKING:
    from tallyhop.store.protocol import Vector

_LEANS_BACK = re.compile(
    r"(?i)^(?:it|its|that|this|these|they|there|then|after|from then|subsequent)\b|\b(?:ones?|it)\b"
)
_SPOKEN_OF = 0.6  # the share of a topic's words that some sentence has, if the records speak of it
_NEARBY = 7  # words on each side of a quantity


@dataclass(slots=True)
class Option:
    """A quantity that may be the value or, with none, the possibility that the record does not say."""

    signs: dict[str, float]
    quantity: Quantity | None = None
    sentence: Sentence | None = None
    clause: str = ""
    """Without the quantity."""
    vector: "Vector | None" = None
    keys: set[str] = field(default_factory=set)
    chance: float = 0


def is_comparable(first: Quantity, second: Quantity) -> bool:
    """Whether two quantities could be values of one thing. What one text gives in hours it does not give in years."""
    if first.dimension != second.dimension:
        return False
    ratio = Quantity(1, first.unit).base / Quantity(1, second.unit).base
    return first.dimension != TIME or 1 / 100 < ratio < 100


async def read_amounts(corpus: Corpus, ask: Ask, records: Sequence[Sequence[Sentence]]) -> list[Reading]:
    if ask.usage.is_foreign and not ask.dimensions:  # neither words nor a unit say which number could be meant
        return [Reading("not_stated")] * len(records)
    options = await asyncio.gather(*(options_in(corpus, ask, sentences) for sentences in records))
    weigh(options, AMOUNT_BY_ITSELF)
    if add_peer_signs(options):
        weigh(options, AMOUNT_AMONG_PEERS)
    readings = [_reading(own) for own in options]
    is_foreign = ask.usage.best < _SPOKEN_OF and not ask.dimensions
    if is_foreign and 4 * sum(reading.state == "stated" for reading in readings) <= len(readings):
        return [Reading("not_stated")] * len(readings)  # no record has the words, and few a number that fits
    return readings


def weigh(records: Sequence[Sequence[Option]], weights: Mapping[str, float]) -> None:
    for options in records:
        for option, chance in zip(options, chances([option.signs for option in options], weights), strict=True):
            option.chance = chance


async def options_in(corpus: Corpus, ask: Ask, sentences: Sequence[Sentence]) -> list[Option]:
    """The first option is that the record does not say."""
    keys = wording.topic_keys(ask)
    on_topic = [s for s in sentences if wording.overlap(keys, s.text) > 0.5]
    denial = next((s for s in on_topic if wording.is_denied(s.text, keys)), None)
    options = [Option({"silent": 1, "topic denied": bool(denial), "topic absent": not on_topic}, sentence=denial)]
    for i, sentence in enumerate(sentences):
        before = sentences[i - 1].text if i else ""
        after = sentences[i + 1].text if i + 1 < len(sentences) else ""
        found = wording.quantities_in(sentence.text, ask.dimensions, before)
        options += [_option(ask, keys, sentence, quantity, before, after) for quantity in found]
    if len(options) > 1:
        await _add_model_signs(corpus, ask, sentences, options[1:])
    return options


def _option(ask: Ask, keys: wording.Keys, sentence: Sentence, quantity: Quantity, before: str, after: str) -> Option:
    text = sentence.text
    start, end = wording.clause_at(text, quantity.start)
    lead, rest = text[start : quantity.start], text[quantity.end : max(end, quantity.end)]
    nearby = " ".join([*words(lead)[-_NEARBY:], *words(rest)[: _NEARBY // 2]])
    is_repeated = bool(re.search(en.REGULAR, lead[-16:] + rest[:11].partition(",")[0], re.IGNORECASE))
    is_plain = not re.search(f"{en.ONE_OFF}|{en.FORMER}|{en.UNREAL}", ask.topic, re.IGNORECASE)
    in_sentence = wording.overlap(keys, text)
    signs = {
        "words nearby": wording.overlap(keys, nearby),
        "words in clause": wording.overlap(keys, lead + rest),
        "words in sentence": in_sentence,
        "words before": max(wording.overlap(keys, before) - in_sentence, 0) * (1 + bool(_LEANS_BACK.search(text))) / 2,
        "words after": max(wording.overlap(keys, after) - in_sentence, 0) * bool(_LEANS_BACK.match(after)),
        "one-off": is_plain and not is_repeated and bool(re.search(en.ONE_OFF, lead + rest, re.IGNORECASE)),
        "former": is_plain and bool(re.search(en.FORMER, lead + rest, re.IGNORECASE)),
        "former nearby": is_plain and bool(re.search(en.FORMER, text[: quantity.start], re.IGNORECASE)),
        "regular": is_plain and is_repeated,
        "unreal": is_plain and bool(re.search(en.UNREAL, nearby, re.IGNORECASE)),
        "corrected": bool(re.search(en.CORRECTED, lead, re.IGNORECASE)),
        "denied": bool(re.search(en.DENIAL, lead[-40:], re.IGNORECASE)),
        "repeats as asked": (2 * is_repeated - 1) * bool(re.search(f"{en.REGULAR}|between|often", ask.topic)),
        "other unit": bool(ask.unit) and not is_comparable(quantity, Quantity(1, ask.unit)),
        "no unit": not quantity.unit,
    }
    own = {wording.key_of(word) for word in words(nearby) if word not in en.LIGHT and not word.isdigit()}
    return Option({name: float(sign) for name, sign in signs.items()}, quantity, sentence, lead + rest, keys=own)


async def _add_model_signs(corpus: Corpus, ask: Ask, sentences: Sequence[Sentence], options: Sequence[Option]) -> None:
    question, context = wording.question_for(ask), " ".join(sentence.text for sentence in sentences)
    [extracts] = await corpus.encoders.reader.read([(question, context)], most=80)
    starts, at = {}, 0
    for sentence in sentences:
        starts[sentence], at = at, at + len(sentence.text) + 1
    topic, *vectors = await corpus.encoders.embedder.passages([ask.topic, *(option.clause for option in options)])
    relevances = await corpus.searcher.relevance(question, [o.sentence.text for o in options if o.sentence])
    inferences = await corpus.encoders.judge.infer([_as_claim(ask, sentences, option) for option in options])
    for option, vector, relevance, inference in zip(options, vectors, relevances, inferences, strict=True):
        option.signs |= {"supported": inference.supports**0.5, "contradicted": inference.denies}
        assert option.sentence
        assert option.quantity
        odds = _odds_for(option.quantity, starts[option.sentence], extracts)
        option.vector = vector
        option.signs |= {"reader": odds / 10, "meaning": float(topic @ vector), "relevance": relevance / 10}
    for name in ("reader", "meaning", "relevance", "supported"):
        best = max(option.signs[name] for option in options)
        for option in options:
            option.signs[f"{name} behind"] = option.signs[name] - best


def _as_claim(ask: Ask, sentences: Sequence[Sentence], option: Option) -> tuple[str, str]:
    """The sentence behind the one before it, and the claim that its quantity is the value."""
    assert option.sentence
    assert option.quantity
    at, amount = sentences.index(option.sentence), option.sentence.text[option.quantity.start : option.quantity.end]
    subject = wording.question_for(ask).removeprefix("What is ").removeprefix("How often is ").rstrip("?")
    claim = f"{subject.removesuffix(' due')} is {'due every ' * subject.endswith(' due')}{amount}."
    return " ".join(sentence.text for sentence in sentences[max(at - 1, 0) : at + 1]), claim[0].upper() + claim[1:]


def _odds_for(quantity: Quantity, shift: int, extracts: Sequence[Extract]) -> float:
    covering = (e for e in extracts if e.start < quantity.end + shift and e.end > quantity.start + shift)
    return max(-15, min(10, max((e.odds for e in covering if e.end - e.start < 60), default=-15)))


def add_peer_signs(records: Sequence[Sequence[Option]]) -> bool:
    """Like records teach each other: how the likely values are worded, and what the unlikely ones are about."""
    if sum(len(options) > 1 for options in records) < 4:
        return False
    for own in records:
        peers = [option for options in records if options is not own for option in options[1:]]
        likely, unlikely = defaultdict[str, float](float), defaultdict[str, float](float)
        for peer in peers:
            for key in peer.keys:
                likely[key] += peer.chance
                unlikely[key] += (1 - peer.chance) ** 2
        chosen = [peer.quantity for peer in peers if peer.quantity and peer.chance > 0.5]
        for option in own[1:]:
            assert option.quantity
            leanings = [math.log((likely[key] + 0.5) / (unlikely[key] + 0.5)) for key in option.keys]
            alike = [(math.exp(8 * float(option.vector @ peer.vector)), peer.chance) for peer in peers]  # type: ignore[operator]
            option.signs |= {
                "peers' words for": max([0, *leanings]),
                "peers' words against": min([0, *leanings]),
                "peers' meaning": sum(weight * chance for weight, chance in alike) / sum(weight for weight, _ in alike),
                "far from peers": _distance(option.quantity, chosen),
            }
    return True


def _distance(quantity: Quantity, others: Sequence[Quantity]) -> float:
    """By how many tenfolds a quantity lies outside what is usual among the others, up to two."""
    sizes = [math.log10(other.base) for other in others if other.base > 0 and other.dimension == quantity.dimension]
    if len(sizes) < 3 or quantity.base <= 0:
        return float(len(others) >= 3 and not sizes)
    middle = median(sizes)
    spread = median(abs(size - middle) for size in sizes)
    return min(max(abs(math.log10(quantity.base) - middle) - 2 * spread, 0), 2)


def _reading(options: Sequence[Option]) -> Reading:
    silent, *rest = options
    if silent.chance >= 1 - UNLIKELY:
        return Reading("not_stated", None, silent.sentence.place if silent.sentence else None)
    by_value: dict[float, list[Option]] = {}
    for option in sorted(rest, key=lambda option: -option.chance):
        by_value.setdefault(option.quantity.base if option.quantity else 0, []).append(option)
    totals = [(sum(option.chance for option in same), same[0]) for same in by_value.values()]
    chance, best = max(totals, key=lambda pair: pair[0])
    assert best.sentence
    spread = tuple((option.quantity, total) for total, option in totals if option.quantity)
    reading = Reading("unsure", best.quantity, best.sentence.place, chance=chance, spread=spread)
    return replace(reading, state="stated") if chance >= SURE else reading
