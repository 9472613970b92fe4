"""Find the asker's own noun for the records: "boats", where the documents say "vessel" or nothing at all."""

from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS, is_plural, query_terms, singular
from tallyhop.core.units import unit_named
from tallyhop.planning.grammar.anchors import Anchors
from tallyhop.planning.grammar.ground import values_in
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.vocabulary import CLEARLY, PARTLY, KindIndex, Vocabulary
from tallyhop.planning.plan import Condition, FieldTest, NameHas
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

_LONGEST_QUESTION = 22  # words; a longer one has too many nouns to choose from
_SEARCHED = 500  # records; the text of a larger kind is not searched for a noun
_REMARK = 5  # words
_MOST_KINDS = 8
_NEARLY_ALL = 0.75
_SAMPLED = 3  # passages
SYNONYM, AKIN = 0.55, 0.22  # cosines between a noun and what is known of a kind
_A_FIELD = 0.45  # cosine from which a noun is rather another word for a field


@dataclass(frozen=True, slots=True)
class Noun:
    at: int
    fit: float
    """How like the kind it is: 1 if nearly all the records use it."""
    is_like_a_field: bool


def is_verb(words: Words, i: int) -> bool:
    """In "which team owns the ...", a word that looks plural has an object."""
    is_after_subject = not is_plural(words.low(i - 1)) and words.low(i - 2) in ("which", "what")
    is_after_subject = is_after_subject or words.low(i - 1) in ("who", "that")
    return is_after_subject and is_plural(words.low(i)) and words.low(i + 1) in ("the", "a", "an", "our", "out")


def _could_be_a_set(words: Words, i: int) -> bool:
    """A plural, or a singular as in "which boat", "the longest boat", "the boat with ..." or "of a boat"."""
    low, before, following = words.low(i), words.low(i - 1), words.low(i + 1)
    if not low.isalpha() or low in STOPWORDS or low in en.SCALES or unit_named(low):
        return False
    if is_plural(low) or (words[i].text[:-1].isupper() and words[i].text.endswith("s")):
        is_name = words.is_proper(i) and words[i].text.istitle()
        return not (is_verb(words, i) or is_name or singular(low) in en.FILE_NOUNS)
    if not words[i].is_content or words.is_proper(i) or low.endswith("ed"):
        return False
    is_ranked = before in en.SCALES and en.SCALES[before].nouns and words.low(i - 2) in ("the", "most", "least")
    is_last = following in STOPWORDS | en.LIGHT | {""}
    is_typical = words.find(en.AGGREGATES["mean"]) and (before in ("a", "an") or (i > 0 and words.is_proper(i - 1)))
    is_described = before == "the" and following in ("with", "that", "which", "whose")
    is_ranked = is_ranked and (is_last or i + 2 == len(words))
    return bool(is_described or is_ranked or (is_last and (is_typical or before == "which")))


def _is_by_chance(test: Condition, index: KindIndex) -> bool:
    """A word for all the records also turns up in some of their titles and remarks, and picks out none."""
    if isinstance(test, FieldTest) and isinstance(test.operand, tuple):
        return all(len(text.split()) >= _REMARK for text in test.operand)
    return isinstance(test, NameHas) and index.kind.is_unnamed


async def _is_explained(view: View, parse: Parse, index: KindIndex, i: int) -> bool:
    """Whether a word is part of a name, a field or a value, or says what an amount counts."""
    words, anchors = parse.words, Anchors(parse, index)
    for value in await values_in(words, range(max(i - 3, 0), i + 1), index, view):
        anchor = anchors.value(value, [], is_head=is_plural(words.low(i))) if i in value.at else None
        if anchor and not (len(value.at) == 1 and _is_by_chance(anchor.condition, index)):
            return True
    is_counted = any(a.at.stop == i and words.low(a.at.start - 1) not in ("the", "which") for a in parse.amounts)
    is_named = any(i in name.at for name in parse.names) or i in dict(parse.kinds)
    fields = [n for n in anchors.namings([i]) if n.score >= PARTLY and not index.names_records(n.info)]
    is_label = any(n.score >= CLEARLY or not n.info.refers_to for n in fields)
    return is_counted or is_named or is_label


async def _weighed(corpus: Corpus, index: KindIndex, words: Words, at: int) -> Noun:
    kind, noun = index.kind, words.low(at)
    if kind.count <= _SEARCHED:
        having = {passage.record_id async for passage in corpus.view.passages(kind.filter, query_terms(noun))}
        if len(having) >= max(3, _NEARLY_ALL * kind.count):
            return Noun(at, 1, False)
    labels = [info for info in index.fields if info.key[0] != "@" and index.is_usual(info.key)]
    own = [*kind.nouns, *(info.name for info in labels if index.names_records(info))]
    texts: list[str] = []
    async for passage in corpus.view.passages(kind.filter):
        texts.append(passage.titled)
        if len(texts) == _SAMPLED:
            break
    others = [info.name for info in labels if info.name not in own]
    scores = await corpus.searcher.similarity(noun, [*own, *texts, *others])
    like_kind, like_field = max(scores[: len(own) + len(texts)]), max(scores[len(own) + len(texts) :], default=0)
    return Noun(at, like_kind, like_field > max(like_kind, _A_FIELD))


async def nouns_for(corpus: Corpus, parse: Parse, index: KindIndex) -> list[Noun]:
    """The words that may stand for the records of a kind whose fields say enough to answer from."""
    words = parse.words
    sorting = [i for i in index.fields if i.key[0] != "@" and (i.ordered or 1 < len(i.values) < i.count * 0.8)]
    if len(words) > _LONGEST_QUESTION or not any(index.is_usual(info.key) for info in sorting):
        return []
    found = []
    for i in range(len(words)):
        if _could_be_a_set(words, i) and not words.find(en.DISTINCT, range(max(i - 1, 0), i)):
            explained = [
                await _is_explained(corpus.view, parse, each, i)
                for each in corpus.derive(Vocabulary).kinds[:_MOST_KINDS]
            ]
            found += [] if any(explained) else [await _weighed(corpus, index, words, i)]
    return found
