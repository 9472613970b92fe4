"""Find what a question is about: a kind of record, or records that it names."""

from dataclasses import dataclass

from tallyhop.agent.grammar import english as en
from tallyhop.agent.grammar.anchors import Anchors
from tallyhop.agent.grammar.ground import Grounded, Name, phrases, same_noun, values_in
from tallyhop.agent.grammar.tokens import Words
from tallyhop.agent.grammar.vocabulary import KindIndex
from tallyhop.agent.run import Run
from tallyhop.core import filters as f
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import STOPWORDS, is_plural, phrase_key, query_terms, singular
from tallyhop.core.units import unit_named
from tallyhop.ingest.leads import LEAD
from tallyhop.ingest.records import LISTED_UNDER

_SEARCHED_FOR_NOUNS = 500  # records
_NEARLY_ALL = 0.75
_SAME_KIND = 0.55  # cosine between a noun and a kind's name


@dataclass(slots=True)
class Subject:
    index: KindIndex
    head: int | None = None
    """The noun for the records, if the question has one."""
    assumed: bool = False
    """Nothing in the question says that it is about this kind."""


def asked_phrase(grounded: Grounded) -> range:
    """The words after "how many", "which" or "list" that name the thing asked for."""
    words = grounded.words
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
        if end > start and _is_verb(words, end):
            break
        end += 1
        if is_plural(words.low(end - 1)) and not any(i in (end, end + 1) for i, _ in grounded.kinds):
            break
    return range(start, end)


def _is_verb(words: Words, i: int) -> bool:
    """In "which team owns the ...", a word that looks plural has an object."""
    is_singular = not is_plural(words.low(i - 1)) and words.low(i - 2) in ("which", "what")
    return is_singular and is_plural(words.low(i)) and words.low(i + 1) in ("the", "a", "an", "our")


async def _referring_kind(run: Run, grounded: Grounded, noun: int, asked: KindIndex) -> KindIndex | None:
    """In "which venues has Ann directed at", the conditions are on the records that refer to what is asked for."""
    if any(index is not asked for _, index in grounded.kinds) or grounded.names:
        return None
    for index in run.vocabulary.kinds:
        if index is not asked and any(info.refers_to == asked.kind.name for info in index.fields):
            ahead = await _evidence(run, grounded, index, noun) - await _evidence(run, grounded, asked, noun)
            if ahead >= 0.8 or (ahead >= 0 and grounded.words.find(en.FREQUENT)):
                return index
    return None


async def find_subject(run: Run, grounded: Grounded) -> Subject | None:
    words, vocabulary = grounded.words, run.vocabulary
    asked = asked_phrase(grounded)
    kinds = [
        (i, index)
        for i, index in grounded.kinds
        if singular(words.low(i)) not in en.FILE_NOUNS | {"section"}
        or (len(vocabulary.kinds) == 1 and index.kind.count == run.catalog.files)
    ]
    in_phrase = [pair for pair in kinds if pair[0] in asked]
    for i, index in kinds:  # "Which customer has the most orders?" is a question about orders
        is_ranked = bool({"most", "fewest"} & {words.low(i - 1), words.low(i - 2)}) and is_plural(words.low(i))
        if is_ranked and any(
            info.refers_to == other.kind.name for _, other in in_phrase if other is not index for info in index.fields
        ):
            return Subject(index, i)
    if in_phrase:
        if referring := await _referring_kind(run, grounded, *in_phrase[-1]):
            return Subject(referring)
        return Subject(in_phrase[-1][1], in_phrase[-1][0])
    if (
        file := next((i for i in asked if is_plural(words.low(i)) and singular(words.low(i)) in en.FILE_NOUNS), None)
    ) is not None:
        return Subject(vocabulary.files, file)
    evidence = sorted(
        [(await _evidence(run, grounded, index), n, index) for n, index in enumerate(vocabulary.kinds)],
        key=lambda e: (-e[0], e[1]),
    )
    if kinds:
        scores = {index.kind.name: score for score, _, index in evidence}
        for i, index in kinds:  # "the dearest order", "the order with the highest ..."
            scores[index.kind.name] += bool({words.low(i - 1), words.low(i + 3)} & en.SUPERLATIVES)
        head, index = max(kinds, key=lambda pair: (scores[pair[1].kind.name], is_plural(words.low(pair[0])), -pair[0]))
        return Subject(index, head)
    if not evidence:
        return None
    best = evidence[0][2]
    if (head := await _noun_in_every_record(run, grounded, best)) is not None:
        return Subject(best, head)
    nouns = [
        i
        for i in (*reversed(asked), *range(len(words)))
        if is_plural(words.low(i)) and words.low(i) not in STOPWORDS and not _is_verb(words, i)
    ]
    for i in nouns:
        noun = singular(words.low(i))
        for _, _, index in evidence:
            if (noun in en.ANY_RECORD | {"section"} and i in asked) or any(
                same_noun(noun, hint) for hint in index.kind.hints[:1]
            ):
                return Subject(index, i)
    has_fields = any(info.key[0] != "@" and 1 < len(info.values) < info.count * 0.8 for info in best.fields)
    if has_fields and evidence[0][0] >= 1 and (at := words.find("(?:record|entry|entrie|row)s?")):
        return Subject(best, at.start)
    is_total = words.find("|".join(en.AGGREGATES.values()), asked)
    figures = [n for n in Anchors(grounded, best).namings(range(len(words))) if n.info.type == "number"]
    if words.find(en.AGGREGATES["sum"]) and any(n.score >= 0.75 for n in figures) and not grounded.amounts:
        nouns = [i for i in nouns if i not in asked]  # in "how many people ... in total" it is a field that counts them
    for i in dict.fromkeys(nouns if has_fields else ()):
        is_asked = i in asked and not is_total
        is_fit = evidence[0][0] >= (2 if not is_asked else 0.5 if words.find(en.COUNT) else 1)
        is_fit = is_fit or (is_asked and best.kind.is_unnamed and len(evidence) == 1)
        if is_fit and (is_asked or not grounded.names) and not await _is_explained(run, grounded, best, i):
            return Subject(best, i, assumed=True)
    if evidence[0][0] < 1 and nouns and nouns[0] in asked:
        names = [index.kind.name for index in vocabulary.kinds]
        scores_ = await run.searcher.similarity(singular(words.low(nouns[0])), names)
        if max(scores_) >= _SAME_KIND:
            index = vocabulary.kinds[scores_.index(max(scores_))]
            return Subject(index, nouns[0], assumed=True)
    return Subject(best, assumed=evidence[0][0] == 0)


async def _noun_in_every_record(run: Run, grounded: Grounded, index: KindIndex) -> int | None:
    """Where no title says what the records are, it is the question's noun that nearly all their texts use."""
    words, kind = grounded.words, index.kind
    if not 2 < kind.count <= _SEARCHED_FOR_NOUNS:
        return None
    anchors, named = Anchors(grounded, index), {i for name in grounded.names for i in name.at}
    asked = asked_phrase(grounded)
    for i in sorted(words.content(), key=lambda i: (not is_plural(words.low(i)), i not in asked)):
        is_noun = is_plural(words.low(i)) or words.low(i) in kind.hints[:3]
        is_noun = is_noun and (i in asked or not (grounded.names or any(is_plural(words.low(n)) for n in asked)))
        if not is_noun or i in named or words.is_proper(i) or unit_named(words.low(i)) or anchors.namings([i]):
            continue
        having = {passage.record_id async for passage in run.view.passages(kind.filter, query_terms(words.low(i)))}
        options = index.values.get((words[i].stem,), {})
        is_value = any(whole for key, held in options.items() if key[0] != "@" for _, whole in held)
        if len(having) >= _NEARLY_ALL * kind.count and not is_value:
            return i
    return None


async def _is_explained(run: Run, grounded: Grounded, index: KindIndex, i: int) -> bool:
    """Whether a word names a field, a value or a unit, and so is not another word for the records."""
    words = grounded.words
    values = await values_in(words, range(max(i - 3, 0), i + 1), index, run.view)
    values = [value for value in values if Anchors(grounded, index).value(value, [], is_head=True)]
    is_value = any(i in value.at and set(value.options) - {f.NAME, f.SECTION} for value in values)
    is_value = is_value or (any(i in value.at for value in values) and i in asked_phrase(grounded))
    is_field = any(naming.score >= 0.45 for naming in Anchors(grounded, index).namings([i]))
    is_counted = any(amount.at.stop == i and words.low(i - 2) != "the" for amount in grounded.amounts)
    return is_value or is_field or is_counted or bool(unit_named(words.low(i)))


async def _evidence(run: Run, grounded: Grounded, index: KindIndex, without: int | None = None) -> float:
    """How much of the question is this kind's names, fields and values."""
    words, anchors = grounded.words, Anchors(grounded, index)
    everything, asked = range(len(words)), asked_phrase(grounded)
    scores = dict.fromkeys(everything, 0.0)
    for name in grounded.names:
        if name.records[0].group in index.kind.groups:
            scores.update(dict.fromkeys(name.at, 1.2 if is_clear_name(grounded, name) else 0.2))
    for naming in (naming for naming in anchors.namings(everything) if not naming.info.via):
        for i in naming.tokens if naming.score >= 1 else words.content(naming.tokens):
            scores[i] = max(scores[i], min(naming.score, 1))
    for amount in grounded.amounts:
        dimension = amount.value.dimension if isinstance(amount.value, Quantity) else ""
        if dimension and any(info.dimension == dimension for info in index.fields):
            scores[amount.at.start] = 1
    for value in await values_in(words, everything, index, run.view):
        if anchor := anchors.value(value, everything, is_head=is_plural(words.low(value.at[-1]))):
            for i in value.at:
                is_head = i == value.at[-1] and i in asked and is_plural(words.low(i))
                is_head = is_head and anchor.info is not None and anchor.info.key.startswith((LEAD, LISTED_UNDER))
                scores[i] = max(scores[i], 2.5 if is_head else 1 if anchor.info and not anchor.info.via else 0.6)
    return sum(score for i, score in scores.items() if i != without)


def is_clear_name(grounded: Grounded, name: Name) -> bool:
    """A record may be called by an ordinary word. That word names it only where it is written like a name."""
    words = grounded.words
    as_noun = words.low(name.at.start - 1) in ("the", "a", "an") and words[name.at.start].is_content
    return any(map(words.is_proper, name.at)) or len(words.content(name.at)) > 1 or as_noun


async def named_in(run: Run, grounded: Grounded, index: KindIndex) -> list[Name]:
    """The records of a kind that the question names, in full or by words that only one name has."""
    words = grounded.words
    found = [
        Name(name.at, own) for name in grounded.names
        if (own := tuple(r for r in name.records if r.group in index.kind.groups)) and is_clear_name(grounded, name)
    ]  # fmt: skip
    if not index.kind.complete or not index.kind.groups:
        return found
    anchors = Anchors(grounded, index)
    for at in phrases(words, range(len(words))):
        options = index.values.get(tuple(words[i].stem for i in at if words[i].is_word), {})
        holders = options.get(f.NAME, [])
        edges = {words.low(at.start), words.low(at[-1])}
        if len(holders) != 1 or edges & STOPWORDS or not words.content(at) or any(set(at) & set(n.at) for n in found):
            continue
        if all(i in dict(grounded.kinds) for i in at):
            continue
        in_list = bool({words.low(at.start - 1), words.low(at.stop)} & {",", "and"})
        is_noun = words.low(at.start - 1) == "the" and (
            words.low(at.stop) in STOPWORDS | {"", ",", "'s"} or len(at) > 1
        )
        is_whole_name = all(map(words.is_proper, at)) and not any(
            0 <= i < len(words) and words.is_proper(i) and words[i].is_content for i in (at.start - 1, at.stop)
        )
        is_other = any(n.score >= 0.75 for n in anchors.namings(at)) or any(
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
            found.append(Name(at, tuple([record async for record in run.view.records(where)])))
    return sorted((name for name in found if name.records), key=lambda name: name.at.start)
