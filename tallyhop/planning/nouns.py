"""The asker's own word for the records: "proposals" in a folder of RFCs, or "recipes" in one called `content`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from tallyhop.core import english as en
from tallyhop.core.catalog import Kind
from tallyhop.core.question import Words
from tallyhop.core.text import is_plural, plural, singular, stem
from tallyhop.core.units import unit_named
from tallyhop.planning.evidence import Evidence, evidence_of, is_acronym, is_of_many
from tallyhop.planning.grammar.nouns import is_verb
from tallyhop.planning.grammar.vocabulary import READ_THROUGH
from tallyhop.planning.ranked.cues import union
from tallyhop.planning.ranked.links import Linked, link
from tallyhop.planning.ranked.sample import Attribute, Sheet, sample_of
from tallyhop.planning.ranked.terms import PERIODS
from tallyhop.planning.ranked.ties import Mention
from tallyhop.search.corpus import Corpus
from tallyhop.search.searcher import Searcher

_MAIN = 0.8  # of the documents; with fewer, the word may as well mean another kind
_FEWEST_FIELDS, _FEW_KEYS = 2, 6  # the second counts a title, an id and those that every record has
_A_SORT = (0.04, 0.6)  # the shares of titles between which a word picks out some records, as "soups" does
_SYNONYM = 0.5  # cosine
_LINKS = ("url", "link", "website", "site", "homepage", "address", "repository", "repo", "source")
_REPORTS = "reports"  # as a verb it says nothing, so it is no word of content
_OPENER = r"many|which|what|count|list|show|name|find|give|top|number of|percentage of|share of|most|fewest"
_OF_A_SET = r"^(?:how many|which|list|count|name)(?: all)?(?: of)?(?: the| our|(?: \w+){1,2} 's)?"
_BETWEEN = frozenset(("of", "me", "us", "are", "were", "'s", "other", "different", *en.DETERMINERS))


@dataclass(frozen=True, slots=True)
class Called:
    nouns: dict[str, str] = field(default_factory=dict)
    """The catalog's word for each of the question's."""
    doubts: tuple[str, ...] = ()
    who: str = ""
    """What to say for an opening "who" that asks for one of the records."""


async def called_in(corpus: Corpus, words: Words) -> Called:
    if all(
        kind.has_rows or (kind.count > READ_THROUGH and len(kind.fields) <= _FEW_KEYS) for kind in corpus.catalog.kinds
    ):
        return Called()
    sample = await sample_of(corpus)
    if (sheet := _main_sheet(sample.sheets)) is None:
        return Called()
    kind, linked = sheet.table.kind, link(words, sample)
    one = _word_for(kind)
    several = kind.plural if one == kind.name else plural(one)
    subject = _subject_of(linked)
    is_of_a_set = await _is_of_a_set(corpus, linked, sheet, subject)
    if is_of_a_set and words.low(0) == "who" and linked.cues["top"]:
        return Called(who=f"Which {one}")
    asked, nouns, doubts = set(_asked_for(linked)), {}, []
    if at := words.find(r"(?:show|list|give|find)(?: me| us)? (?:every|any)thing"):
        nouns[words.low(at[-1])] = several
    for i in (i for i in range(len(words)) if _is_free(linked, sheet, i)):
        word = words.low(i)
        evidence = await evidence_of(corpus, kind, words[i].text)
        is_last = is_plural(word) and evidence == "used" and i == len(words) - 1 and linked.roles[i - 1] == "value"
        is_asked = (i in asked or is_last) and not nouns
        if (is_of_a_set and i == subject and not _is_a_sort(sheet, word)) or await _fits(
            corpus.searcher, linked, sheet, i, evidence, is_asked=is_asked
        ):
            nouns[word] = several if is_plural(word) else one
            if not evidence or (evidence == "used" and not _has_fields(sheet)):
                doubts.append(
                    f'The documents do not use "{word}" for their records; I took it to mean all {kind.count:,}.'
                )
    return Called(nouns, tuple(doubts))


async def _fits(
    searcher: Searcher, linked: Linked, sheet: Sheet, i: int, evidence: Evidence, *, is_asked: bool
) -> bool:
    """A word that the records go by fits anywhere, and any other only where the question asks for it."""
    word = linked.words.low(i)
    if evidence == "synonym":
        return is_asked or (_has_fields(sheet) and linked.roles[i] != "column")
    if sheet.table.kind.is_unnamed and not _has_fields(sheet):  # a ranking of them is no one search
        return is_asked and bool(evidence) and not is_plural(word)
    if _is_a_sort(sheet, word) and not (evidence and is_acronym(linked.words[i].text)):
        return False
    if any(x.strength >= 0.9 for x in linked.tables[sheet]):  # "Which trip had the most pupils?"
        is_asked = is_asked and _has_fields(sheet) and linked.words.low(i - 1) not in ("most", "fewest")
    if linked.roles[i] == "column" or not _has_fields(sheet):
        is_asked = is_asked and bool(evidence) and is_plural(word)
    elif evidence == "named":
        return True
    is_a_figure = linked.opening == "how many" and _names_one(
        linked, sheet
    )  # "How many guests came to the Spring Fair?"
    return is_asked and not is_a_figure and not await _is_like_a_column(searcher, sheet, word)


async def _is_of_a_set(corpus: Corpus, linked: Linked, sheet: Sheet, subject: int | None) -> bool:
    """The texts are of one pattern, or none has the noun for a search to find, or many speak of the matter."""
    if _has_fields(sheet) or _names_one(linked, sheet):
        return False
    kind = sheet.table.kind
    if _titled(sheet, _word_for(kind)) >= _MAIN:
        return True
    is_foreign = subject is not None and not await corpus.searcher.occurs(linked.words.low(subject))
    return is_foreign or await is_of_many(corpus, kind, linked.words)


def _titled(sheet: Sheet, word: str) -> float:
    """The share of the records that have a word in their names."""
    return len({value for value, _ in sheet.attributes[0].phrases.get(stem(word), ())}) / sheet.size


def _is_a_sort(sheet: Sheet, word: str) -> bool:
    return _A_SORT[0] <= _titled(sheet, word) < _A_SORT[1]


def _subject_of(linked: Linked) -> int | None:
    """The noun that is counted, listed, ranked or averaged over, unless the kind's own name comes first."""
    words = linked.words
    named = union(x.tokens for own in linked.tables.values() for x in own if x.strength >= 0.9)
    if opening := words.find(_OF_A_SET):
        if words.low(opening.stop) == _REPORTS and not named:
            return opening.stop
        is_ranked = words.low(0) == "which" and bool(linked.cues["top"])
        for i in takewhile(lambda i: words[i].is_content, range(opening.stop, min(opening.stop + 3, len(words)))):
            if named >> i & 1 or is_verb(words, i):
                return None
            is_last = i + 1 == len(words) or not words[i + 1].is_content or words.low(i + 1).endswith("ed")
            if is_plural(words.low(i)) or (is_ranked and is_last):
                return (
                    None if words.find("^(?:do|does|is|are) (?:an?|there|i|you|one)", range(i + 1, len(words))) else i
                )
    if linked.cue("avg", "sum", "median") and not named:
        plurals = (i for i in words.content() if is_plural(words.low(i)) and words.low(i - 1) in ("the", "all", "our"))
        return max(plurals, default=None)
    return None


def _names_one(linked: Linked, sheet: Sheet) -> bool:
    names = (x for x in linked.values if x.attribute is sheet.title and len(x.values) == 1 and x.fit != "near")
    is_compared = linked.cue("more", "next", "same") or any(
        x.strength >= 0.5 for own in linked.columns.values() for x in own
    )
    return not is_compared and any(linked.words.is_proper(x.at[0]) and linked.words.is_proper(x.at[-1]) for x in names)


def _main_sheet(sheets: list[Sheet]) -> Sheet | None:
    """Texts with no fields are a set only where they are few enough to read."""
    documents = [sheet for sheet in sheets if sheet.has_prose]
    main = max(documents, key=lambda sheet: sheet.size, default=None)
    if main is None or not _word_for(main.table.kind) or main.size < _MAIN * sum(sheet.size for sheet in documents):
        return None
    is_a_set = _has_fields(main) or 2 < main.size <= READ_THROUGH
    return main if is_a_set and main.size >= max(sheet.size for sheet in sheets) / 2 else None


def _word_for(kind: Kind) -> str:
    """One word that names the kind: "visit" for site visits."""
    last = kind.name.split()[-1]
    return last if last in (kind.name, *kind.nouns) else ""


def _has_fields(sheet: Sheet) -> bool:
    infos = (x.column.info for x in sheet.attributes[1:] if x.values != sheet.title.values)
    usual = [info for info in infos if info and info.type != "prose" and info.count * 2 > sheet.table.kind.count]
    return len(usual) >= _FEWEST_FIELDS


def _asked_for(linked: Linked) -> Iterator[int]:
    """The nouns that end a phrase after "how many" or the like, whose other words the fields account for."""
    words = linked.words
    is_of_one = any(x.fit == "whole" and x.attribute is x.attribute.sheet.title for x in linked.values)
    is_ranked = bool(linked.cues["top"]) and linked.opening in ("which", "what") and not is_of_one
    for start in (0, *(i + 1 for i in range(len(words)) if words.find(f"(?:{_OPENER})$", range(max(i - 1, 0), i + 1)))):
        for i in range(start, len(words)):
            role = linked.roles[i]
            is_last = i + 1 == len(words) or not words[i + 1].is_content
            is_noun = is_plural(words.low(i)) or (
                is_ranked and is_last and start > 0 and words.low(i - 1) not in ("most", "least")
            )
            if _is_loose(linked, i) and is_noun and not is_verb(words, i) and not _is_a_name(words, i):
                yield i
                break
            if (
                role not in ("value", "part", "amount", "top", "column")
                and not _describes(linked, i)
                and not (words.low(i) in _BETWEEN or words.is_proper(i))
            ):
                break


def _is_a_name(words: Words, i: int) -> bool:
    return i > 0 and words.is_proper(i) and not is_acronym(words[i].text)


def _describes(linked: Linked, i: int) -> bool:
    """The records' own noun, in the singular, may stand before another word for them."""
    return linked.roles[i] == "table" and not is_plural(linked.words.low(i)) and linked.opening == "how many"


def _is_loose(linked: Linked, i: int) -> bool:
    """ "Postings" shares only a stem with the value `post`, and a link called `proposal` is not what is counted."""
    word = singular(linked.words.low(i))
    named = [each for each, own in linked.columns.items() for x in own if x.tokens >> i & 1 and _is_firm(x, each)]
    if linked.roles[i] == "value":
        own = [x for x in linked.values if i in x.at and x.fit == "whole"]
        is_spelled = any(len(x.at) > 1 or word in singular(value.lower()) for x in own for value in x.values)
        return is_plural(linked.words.low(i)) and not is_spelled and not named
    if named:
        return is_plural(linked.words.low(i)) and all(each.holds_links and word not in _LINKS for each in named)
    is_hinted = linked.roles[i] == "table" and any(word in sheet.table.kind.hints[1:] for sheet in linked.tables)
    is_a_kind = any(x.strength >= 0.9 and x.tokens >> i & 1 for own in linked.tables.values() for x in own)
    if linked.words.low(i) == _REPORTS and linked.roles[i] == "light":
        return i == _subject_of(linked)
    return linked.roles[i] in ("word", "part", "alike") or (
        is_hinted and not is_a_kind and is_plural(linked.words.low(i))
    )


def _is_firm(mention: Mention, attribute: Attribute) -> bool:
    if attribute.sort == "date" and not mention.fit.startswith("exact"):
        return False
    return mention.strength >= 0.5 or mention.fit.startswith(("exact", "synonym"))


def _is_free(linked: Linked, sheet: Sheet, i: int) -> bool:
    """Whether a word is a common noun that no column or value has a claim to."""
    words = linked.words
    word, is_quoted = words.low(i), any(i in quote for quote in linked.quotes)
    if not _is_loose(linked, i) or not word.isalpha() or is_quoted or _is_a_name(words, i):
        return False
    if (
        word in en.ANYBODY
        or singular(word) in (*PERIODS, "date", "time")
        or unit_named(word)
        or word.endswith(("ed", "ing"))
        or words.is_glued(i)
        or words.is_glued(i + 1)
    ):
        return False
    if words.find(f"(?:{en.MENTION}|about)(?: the| an?)?$", range(i)):
        return False
    if singular(word) in sheet.table.kind.sorts:
        return False
    parts = [x for x in linked.values if i in x.at and x.attribute.sheet is sheet and x.fit != "whole"]
    return not any(len(x.at) > 1 or (x.fit == "most" and x.attribute.is_category) for x in parts)


async def _is_like_a_column(searcher: Searcher, sheet: Sheet, word: str) -> bool:
    columns = sheet.attributes[1:] if _has_fields(sheet) else []
    labels = [each.label for each in columns if not each.holds_links and each.sort != "date"]
    return max(await searcher.similarity(word, labels), default=0) >= _SYNONYM
