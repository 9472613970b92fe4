"""The asker's own word for the records: "proposals" in a folder of RFCs, or "recipes" in one called `content`."""

import re
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from tallyhop.core import english as en
from tallyhop.core.catalog import Kind
from tallyhop.core.question import Words
from tallyhop.core.text import is_plural, query_terms, singular, stem, stems
from tallyhop.core.units import unit_named
from tallyhop.planning.grammar.nouns import is_verb
from tallyhop.planning.ranked.links import Linked, Mention, link
from tallyhop.planning.ranked.sample import Attribute, Sheet, sample_of
from tallyhop.planning.ranked.terms import PERIODS
from tallyhop.run import Run

_MAIN = 0.8  # of the documents; with fewer, the word may as well mean another kind
_FEWEST_FIELDS = 2  # without fields, the words of a question are for a search
_A_SORT = (0.04, 0.6)  # the shares of titles between which a word picks out some records, as "soups" does
_USED, _POINTED_AT = 1 / 3, 0.08  # the shares of records that have the word, and that have "this" before it
_SYNONYM = 0.5  # cosine
_MOST_PASSAGES = 600
_LINKS = ("url", "link", "website", "site", "homepage", "address", "repository", "repo", "source")
_OPENER = r"many|which|what|count|list|show|name|find|give|top|number of|percentage of|share of|most|fewest"
_BETWEEN = frozenset(("of", "me", "us", "are", "were", "'s", "other", "different", *en.DETERMINERS))


@dataclass(frozen=True, slots=True)
class Called:
    nouns: dict[str, str] = field(default_factory=dict)
    """The catalog's word for each of the question's."""
    doubts: tuple[str, ...] = ()


async def called_in(run: Run, words: Words) -> Called:
    if all(kind.has_rows for kind in run.catalog.kinds):
        return Called()
    sample = await sample_of(run)
    if (sheet := _main_sheet(sample.sheets)) is None:
        return Called()
    kind, linked = sheet.table.kind, link(words, sample)
    asked, nouns, doubts = set(_asked_for(linked)), {}, []
    if at := words.find(r"(?:show|list|give|find)(?: me| us)? (?:every|any)thing"):
        nouns[words.low(at[-1])] = kind.plural
    for i in (i for i in range(len(words)) if _is_free(linked, sheet, i)):
        word = words.low(i)
        evidence = await _evidence(run, kind, singular(word))
        is_asked = i in asked or (
            is_plural(word) and evidence == "used" and i == len(words) - 1 and linked.roles[i - 1] == "value"
        )
        if linked.roles[i] == "column" and not (evidence and is_asked):
            continue
        if evidence != "named" and (not is_asked or nouns or await _is_like_a_column(run, sheet, word)):
            continue
        nouns[word] = kind.plural if is_plural(word) else kind.name
        if not evidence:
            doubts.append(f'The documents do not use "{word}" for their records; I took it to mean all {kind.count:,}.')
    return Called(nouns, tuple(doubts))


def _main_sheet(sheets: list[Sheet]) -> Sheet | None:
    documents = [sheet for sheet in sheets if sheet.has_prose]
    main = max(documents, key=lambda sheet: sheet.size, default=None)
    if main is None or " " in main.table.kind.name or main.size < _MAIN * sum(sheet.size for sheet in documents):
        return None
    usual = [x for x in main.attributes[1:] if x.column.info and x.column.info.count * 2 > main.table.kind.count]
    fields = [
        x for x in usual if x.column.info and x.column.info.type != "prose" and x.values != main.attributes[0].values
    ]
    return main if len(fields) >= _FEWEST_FIELDS and main.size >= max(sheet.size for sheet in sheets) / 2 else None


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
            if _is_loose(linked, i) and is_noun and not is_verb(words, i) and not (i and words.is_proper(i)):
                yield i
                break
            if (
                role not in ("value", "part", "amount", "top", "column")
                and not _describes(linked, i)
                and not (words.low(i) in _BETWEEN or words.is_proper(i))
            ):
                break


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
    return linked.roles[i] in ("word", "part", "alike")


def _is_firm(mention: Mention, attribute: Attribute) -> bool:
    if attribute.sort == "date" and not mention.fit.startswith("exact"):
        return False
    return mention.strength >= 0.5 or mention.fit.startswith(("exact", "synonym"))


def _is_free(linked: Linked, sheet: Sheet, i: int) -> bool:
    """Whether a word is a common noun that no column, value or share of the titles has a claim to."""
    words = linked.words
    word, is_quoted = words.low(i), any(i in quote for quote in linked.quotes)
    if not _is_loose(linked, i) or not word.isalpha() or is_quoted or (i and words.is_proper(i)):
        return False
    if (
        word in en.ANYBODY
        or singular(word) in PERIODS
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
    if any(
        len(each.at) > 1 or (each.fit == "most" and len(each.attribute.distinct) * 2 < sheet.size) for each in parts
    ):
        return False
    titled = {value for value, _ in sheet.attributes[0].phrases.get(stem(word), ())}
    return not (_A_SORT[0] <= len(titled) / sheet.size < _A_SORT[1])


async def _evidence(run: Run, kind: Kind, noun: str) -> Literal["named", "used", ""]:
    """Whether the records or their folders go by the word, or many of them at least use it."""
    places = {*run.catalog.roots, *(group.split(":")[1] for group in kind.groups[:1])}
    if noun in kind.hints or any(stem(noun) in stems(place.rpartition("/")[2]) for place in places):
        return "named"
    using, pointing, seen = set(), set(), 0
    async with aclosing(cast("Any", run.view.passages(kind.filter, query_terms(noun)))) as passages:
        async for passage in passages:
            using.add(passage.record_id)
            if re.search(rf"(?i)\bthis {re.escape(noun)}\b", passage.text):
                pointing.add(passage.record_id)
            if (seen := seen + 1) == _MOST_PASSAGES:
                break
    if len(pointing) >= max(2, _POINTED_AT * kind.count):
        return "named"
    return "used" if len(using) >= max(2, _USED * kind.count) else ""


async def _is_like_a_column(run: Run, sheet: Sheet, word: str) -> bool:
    return (
        max(
            await run.searcher.similarity(
                word, [each.label for each in sheet.attributes[1:] if not each.holds_links and each.sort != "date"]
            ),
            default=0,
        )
        >= _SYNONYM
    )
