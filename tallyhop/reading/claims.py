"""Whether a record's text bears a claim out, denies it, or does not say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tallyhop.core import english as en
from tallyhop.core.text import STOPWORDS
from tallyhop.reading import wording
from tallyhop.reading.scan import Ask, Reading, Sentence
from tallyhop.reading.usage import AS_GOOD, names_itself, same_form
from tallyhop.reading.weights import CLAIM, SURE, UNLIKELY, chances
from tallyhop.search.corpus import Corpus

_IN_OTHER_WORDS = 0.45  # of the best share of words, from which a sentence may be a paraphrase
_AS_RELEVANT, _IRRELEVANT = 4.0, -9.0  # the cross-encoder's log-odds: behind the best, and by themselves
_BORNE_OUT = 0.8  # the judge's probability from which a sentence of another form says the same
_AKIN, _NO_VERDICT = 0.2, 0.05  # a cosine, and the judge's probability
_LIKELIEST = 3  # sentences that the judge sees


@dataclass(frozen=True, slots=True)
class Option:
    says: Literal["yes", "no", "silent"]
    signs: dict[str, float]
    sentence: Sentence | None = None


async def options_in(corpus: Corpus, ask: Ask, ranked: Sequence[tuple[float, float, Sentence]]) -> list[Option]:
    """`ranked` has the sentences best first, each with its share of the claim's words and its cosine to it."""
    keys, claim, likely = wording.topic_keys(ask), wording.statement_for(ask), ranked[:_LIKELIEST]
    texts = [sentence.text for *_, sentence in likely]
    inferences = await corpus.encoders.judge.infer([(text, claim) for text in texts])
    relevances = await corpus.searcher.relevance(claim, texts)
    options = [Option("silent", {"silent": 1})]
    for (share, cosine, sentence), inference, relevance in zip(likely, inferences, relevances, strict=True):
        text = sentence.text
        signs = {
            "words": share,
            "words together": share == 1 and _are_close(keys, text),
            "words behind": share - ask.usage.best,
            "meaning": cosine,
            "relevance": relevance / 10,
            "supports": inference.supports,
            "supports a little": inference.supports**0.25,
            "denies": inference.denies,
            "denies a little": inference.denies**0.25,
            "denied": wording.is_denied(text, keys),
            "negation": bool(re.search(en.DENIAL, text, re.IGNORECASE)),
            "former": bool(re.search(f"{en.FORMER}|{en.UNREAL}", text, re.IGNORECASE)),
        }
        options.append(Option("yes", {"yes": 1} | {f"yes: {name}": sign for name, sign in signs.items()}, sentence))
        options.append(Option("no", {f"no: {name}": sign for name, sign in signs.items()}, sentence))
    return options


def _are_close(keys: wording.Keys, text: str) -> bool:
    """Whether the words stand together, rather than merely in one long sentence."""
    found = [wording.key_of(word) for word in re.findall(r"\w+", text.lower()) if word not in STOPWORDS]
    width = 2 * len(keys) + 2
    return any(keys.keys() <= set(found[i : i + width]) for i in range(len(found))) or len(keys) == 1


def _is_beside_the_point(option: Option) -> bool:
    """The judge gives any sentence a little support, and that of a few would add up to a doubt."""
    signs = {name.partition(": ")[2]: sign for name, sign in option.signs.items()}
    if option.says == "silent" or signs["words"] or signs["meaning"] >= _AKIN:
        return False
    return max(signs["supports"], signs["denies"]) < _NO_VERDICT


async def read_claim(corpus: Corpus, ask: Ask, ranked: Sequence[tuple[float, float, Sentence]]) -> Reading:
    if not ranked:
        return Reading("not_stated", chance=0)
    if ask.usage.is_set:
        return await _in_set_words(corpus, ask, ranked)
    options = [option for option in await options_in(corpus, ask, ranked) if not _is_beside_the_point(option)]
    if all(option.says != "yes" for option in options):
        return Reading("not_stated", chance=0)
    weighed = list(zip(chances([option.signs for option in options], CLAIM), options, strict=True))
    yes, no = (sum(chance for chance, option in weighed if option.says == says) for says in ("yes", "no"))
    _, best = max(weighed[1:], key=lambda pair: pair[0] * (pair[1].says == ("yes" if yes > no else "no")))
    place = best.sentence.place if best.sentence else None
    if max(yes, no) >= SURE:
        is_faint = no > yes and not (best.signs["no: negation"] and best.signs["no: words"] >= 0.5)
        return Reading("stated", yes > no, place, chance=yes, is_faint=is_faint, is_weighed=True)
    if yes <= UNLIKELY and no < 0.5:
        return Reading("not_stated", None, place, chance=yes, is_weighed=True)
    if yes <= UNLIKELY:
        return Reading("stated", False, place, chance=yes, is_faint=True, is_weighed=True)
    return Reading("unsure", None, place, chance=yes, is_weighed=True)


async def _in_set_words(corpus: Corpus, ask: Ask, ranked: Sequence[tuple[float, float, Sentence]]) -> Reading:
    """Where records say a thing in set words, one that says it has those words, or else is unsure."""
    usage, keys = ask.usage, wording.topic_keys(ask)
    likely = [(share, s) for share, _, s in ranked if share >= usage.best * _IN_OTHER_WORDS]
    relevances = await corpus.searcher.relevance(ask.topic, [sentence.text for _, sentence in likely])
    doubtful = denial = None
    by_merit = sorted(zip(likely, relevances, strict=True), key=lambda pair: (-round(pair[0][0], 1), -pair[1]))
    for (share, sentence), relevance in by_merit[:_LIKELIEST]:
        if relevance < _IRRELEVANT:
            continue
        [inference] = await corpus.encoders.judge.infer([(sentence.text, wording.statement_for(ask))])
        if share >= usage.best - AS_GOOD and relevance >= usage.relevance - _AS_RELEVANT:
            is_denied = wording.is_denied(sentence.text, keys) and inference.supports < 0.5
            is_odd = usage.form and not same_form(usage.form, usage.form & wording.keys_in(sentence.text))
            is_about_another = usage.names_itself and not names_itself(sentence)
            if is_denied:  # it may be an exception to what another sentence grants
                denial = denial or sentence
            elif not is_about_another and (not is_odd or inference.supports > _BORNE_OUT):
                return Reading("stated", True, sentence.place)
            else:
                doubtful = doubtful or sentence
        elif inference.supports >= 0.5 or (relevance > 0 and not usage.form):
            doubtful = doubtful or sentence
    if denial:
        return Reading("stated", False, denial.place, chance=0)
    return Reading("unsure", None, doubtful.place, chance=0.5) if doubtful else Reading("not_stated", chance=0)
