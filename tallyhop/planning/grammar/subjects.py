"""Find what a question is about: a kind of record, or records that it names."""

from collections.abc import Sequence
from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural, phrase_key, singular
from tallyhop.ingest.leads import LEAD
from tallyhop.ingest.marks import LISTED_UNDER
from tallyhop.planning.grammar.anchors import Anchors
from tallyhop.planning.grammar.ground import Name, phrases, same_noun, values_in
from tallyhop.planning.grammar.nouns import AKIN, SYNONYM, is_verb, nouns_for
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.vocabulary import CLEARLY, FULLY, KindIndex, Vocabulary
from tallyhop.search.corpus import Corpus
from tallyhop.store.protocol import View

_KINDS_TRIED = 3
_SHORT = 20  # words


@dataclass(frozen=True, slots=True)
class Subject:
    index: KindIndex
    head: int | None = None
    """The noun for the records, if the question has one."""
    assumed: bool = False
    """Nothing in the question says that it is about this kind."""
    called: tuple[int, ...] = ()
    """Where the question has its own noun for the records, which the catalog does not know."""


def asked_phrase(parse: Parse) -> range:
    """The words after "how many", "which" or "list" that name the thing asked for."""
    words = parse.words
    counting = words.find(f"{en.SHARE}|{en.COUNT}")
    if counting and words.low(counting.start) != "how" and words.content(range(counting.start)):
        counting = None  # "the average number of ..."
    opener = counting or words.find(f"which|what|^who(?= are| were)|{en.LIST}")
    start = opener.stop if opener else 0
    while words.low(start) in en.DETERMINERS | {"of", "me", "us", "other"} | (
        set() if counting else {"are", "were", "is", "'s", "was"}
    ):
        start += 1
    end = start
    while (
        end < len(words) and words[end].is_word and (words.low(end) not in STOPWORDS - {"most"} or words.is_glued(end))
    ):
        if end > start and (is_verb(words, end) or words.low(end) in ("excluding", "except")):
            break
        end += 1
        if is_plural(words.low(end - 1)) and not any(i in (end, end + 1) for i, _ in parse.kinds):
            break
    return range(start, end)


async def _referring_kind(corpus: Corpus, parse: Parse, noun: int, asked: KindIndex) -> KindIndex | None:
    """In "which venues has Ann directed at", the conditions are on the records that refer to what is asked for."""
    if any(index is not asked for _, index in parse.kinds) or parse.names:
        return None
    for index in corpus.derive(Vocabulary).kinds:
        if index is not asked and any(info.refers_to == asked.kind.name for info in index.fields):
            ahead = await _evidence(corpus.view, parse, index, noun) - await _evidence(corpus.view, parse, asked, noun)
            if ahead >= 0.8 or (ahead >= 0 and parse.words.find(en.FREQUENT)):
                return index
    return None


async def find_subject(corpus: Corpus, parse: Parse) -> Subject | None:
    words, vocabulary = parse.words, corpus.derive(Vocabulary)
    asked = asked_phrase(parse)
    kinds = [
        (i, index)
        for i, index in parse.kinds
        if singular(words.low(i)) not in en.FILE_NOUNS | {"section"}
        or (len(vocabulary.kinds) == 1 and index.kind.count == corpus.catalog.files)
    ]
    in_phrase = [pair for pair in kinds if pair[0] in asked]
    for i, index in kinds:  # "Which customer has the most orders?" is a question about orders
        is_ranked = bool({"most", "fewest"} & {words.low(i - 1), words.low(i - 2)}) and is_plural(words.low(i))
        if is_ranked and any(
            info.refers_to == other.kind.name for _, other in in_phrase if other is not index for info in index.fields
        ):
            return Subject(index, i)
    if in_phrase:
        if referring := await _referring_kind(corpus, parse, *in_phrase[-1]):
            return Subject(referring)
        return Subject(in_phrase[-1][1], in_phrase[-1][0])
    if (
        file := next((i for i in asked if is_plural(words.low(i)) and singular(words.low(i)) in en.FILE_NOUNS), None)
    ) is not None:
        return Subject(vocabulary.files, file)
    evidence = sorted(
        [(await _evidence(corpus.view, parse, index), n, index) for n, index in enumerate(vocabulary.kinds)],
        key=lambda e: (-e[0], e[1]),
    )
    referrers = [
        each
        for each in evidence
        if any(info.refers_to == index.kind.name != each[2].kind.name for info in each[2].fields for _, index in kinds)
    ]
    if referrers and len(kinds) == 1 and (subject := await _by_another_noun(corpus, parse, referrers)):
        return subject  # "the landlord of the dearest shop" is about whatever refers to landlords
    if kinds:
        scores = {index.kind.name: score for score, _, index in evidence}
        for i, index in kinds:  # "the dearest order", "the order with the highest ..."
            scores[index.kind.name] += bool({words.low(i - 1), words.low(i + 3)} & en.SUPERLATIVES)
        head, index = max(kinds, key=lambda pair: (scores[pair[1].kind.name], is_plural(words.low(pair[0])), -pair[0]))
        return Subject(index, head)
    if not evidence:
        return None
    best = evidence[0][2]
    nouns = [i for i in (*reversed(asked), *range(len(words))) if is_plural(words.low(i)) and not is_verb(words, i)]
    is_ranked = words.low(0) == "which" and bool(words.find("|".join(en.SUPERLATIVES)))
    for i in [1, *nouns] if is_ranked else nouns:
        noun = singular(words.low(i))
        for _, _, index in evidence:
            is_hinted = any(same_noun(noun, hint) for hint in index.kind.hints[:1])
            is_hinted = is_hinted and all(n.score < FULLY for n in Anchors(parse, index).namings([i]))
            if is_hinted or (noun in en.ANY_RECORD | {"section"} and i in asked):
                return Subject(index, i)
    if evidence[0][0] >= 1 and len(words) < _SHORT and (at := words.find("(?:record|entry|entrie|row)s?")):
        return Subject(best, at.start)
    return await _by_another_noun(corpus, parse, evidence) or Subject(best, assumed=evidence[0][0] == 0)


async def _by_another_noun(
    corpus: Corpus, parse: Parse, evidence: Sequence[tuple[float, int, KindIndex]]
) -> Subject | None:
    """The noun that is most like a kind. The more else points to the kind, the less like it the noun need be."""
    words, asked = parse.words, asked_phrase(parse)
    is_total = bool(words.find(en.AGGREGATES["sum"])) and not parse.amounts
    options = []
    for score, _, index in evidence[:_KINDS_TRIED]:
        is_about_one = any(name.records[0].group in index.kind.groups for name in parse.names)
        named = Anchors(parse, index).namings(range(len(words)))
        is_compared = words.find("than|same|before|after") or any(n.info.refers_to for n in named)
        is_summed = is_total and any(n.info.type == "number" and n.score >= CLEARLY for n in named)
        for noun in await nouns_for(corpus, parse, index):
            is_asked, is_many = noun.at in asked, is_plural(words.low(noun.at))
            is_supported = score >= (0.5 if is_asked and is_many else 1)
            if (is_about_one or (parse.names and not is_asked)) and not (is_asked and is_many and is_compared):
                continue
            is_supported |= len(corpus.derive(Vocabulary).kinds) == 1 and is_asked and is_many and noun.fit >= AKIN / 2
            if (noun.fit >= AKIN or is_supported) and not (is_asked and is_summed):
                merit = noun.fit + 0.2 * min(score, 3) + 0.1 * is_many + 0.15 * (is_asked and not is_total)
                options.append((merit - 0.3 * noun.is_like_a_field, noun, index))
    if not options:
        return None
    _, noun, index = max(options, key=lambda option: option[0])
    same = tuple(i for i in range(len(words)) if singular(words.low(i)) == singular(words.low(noun.at)))
    return Subject(index, noun.at, assumed=noun.fit < SYNONYM, called=same)


async def _evidence(view: View, parse: Parse, index: KindIndex, without: int | None = None) -> float:
    """How much of the question is this kind's names, fields and values."""
    words, anchors = parse.words, Anchors(parse, index)
    everything, asked = range(len(words)), asked_phrase(parse)
    scores = dict.fromkeys(everything, 0.0)
    for name in parse.names:
        if name.records[0].group in index.kind.groups:
            scores.update(dict.fromkeys(name.at, 1.2 if is_clear_name(parse, name) else 0.2))
    for naming in (naming for naming in anchors.namings(everything) if not naming.info.via):
        for i in naming.tokens if naming.score >= 1 else words.content(naming.tokens):
            scores[i] = max(scores[i], min(naming.score, 1))
    for amount in parse.amounts:
        dimension = amount.value.dimension if isinstance(amount.value, Quantity) else ""
        if dimension and any(info.dimension == dimension for info in index.fields):
            scores[amount.at.start] = 1
    for value in await values_in(words, everything, index, view):
        if anchor := anchors.value(value, everything, is_head=is_plural(words.low(value.at[-1]))):
            for i in value.at:
                is_head = i == value.at[-1] and i in asked and is_plural(words.low(i))
                is_head = is_head and anchor.info is not None and anchor.info.key.startswith((LEAD, LISTED_UNDER))
                scores[i] = max(scores[i], 2.5 if is_head else 1 if anchor.info and not anchor.info.via else 0.6)
    return sum(score for i, score in scores.items() if i != without)


def is_clear_name(parse: Parse, name: Name) -> bool:
    """A record may be called by an ordinary word. That word names it only where it is written like a name."""
    words = parse.words
    as_noun = words.low(name.at.start - 1) in ("the", "a", "an") and words[name.at.start].is_content
    return any(map(words.is_proper, name.at)) or len(words.content(name.at)) > 1 or as_noun


async def named_in(view: View, parse: Parse, index: KindIndex) -> list[Name]:
    """The records of a kind that the question names, in full or by words that only one name has."""
    words = parse.words
    found = [
        Name(name.at, own) for name in parse.names
        if (own := tuple(r for r in name.records if r.group in index.kind.groups)) and is_clear_name(parse, name)
    ]  # fmt: skip
    if not index.kind.complete or not index.kind.groups:
        return found
    anchors = Anchors(parse, index)
    for at in phrases(words, range(len(words))):
        options = index.values.having(tuple(words[i].stem for i in at if words[i].is_word))
        holders = options.get(f.NAME, [])
        edges = {words.low(at.start), words.low(at[-1])}
        if len(holders) != 1 or edges & STOPWORDS or not words.content(at) or any(set(at) & set(n.at) for n in found):
            continue
        if all(i in dict(parse.kinds) for i in at):
            continue
        in_list = bool({words.low(at.start - 1), words.low(at.stop)} & {",", "and"})
        is_noun = words.low(at.start - 1) == "the" and (
            words.low(at.stop) in STOPWORDS | {"", ",", "'s"} or len(at) > 1
        )
        is_whole_name = all(map(words.is_proper, at)) and not any(
            0 <= i < len(words) and words.is_proper(i) and words[i].is_content for i in (at.start - 1, at.stop)
        )
        is_other = any(n.score >= CLEARLY for n in anchors.namings(at)) or any(
            key[0] != "@" and any(w for _, w in held) for key, held in options.items()
        )
        if index.kind.is_unnamed and not is_whole_name:  # such names are first lines, and any word may be in one
            continue
        if (
            (is_whole_name or is_noun or (in_list and (found or len(at) > 1)))
            and not is_other
            and not words.say(at).isdigit()
        ):
            where = f.all_of(index.kind.filter, f.Equals(f.NAME, (phrase_key(holders[0][0]),)))
            found.append(Name(at, tuple([record async for record in view.records(where)])))
    return sorted((name for name in found if name.records), key=lambda name: name.at.start)
