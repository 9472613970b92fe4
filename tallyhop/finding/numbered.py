"""Clauses that a question names by their number, and the number of the clause that answers."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tallyhop.core import filters as f
from tallyhop.core.data import Hit, Passage
from tallyhop.core.results import Chain, Place, Result
from tallyhop.finding.sentences import RELEVANT
from tallyhop.search.searcher import Searcher

_PART = r"clause|section|article|paragraph|rule"
_NAMED = re.compile(rf"(?i)(?:\b(?P<part>{_PART}) |§ ?)(?P<number>\d+(?:\.\d+)*)(?![\w(-])")
_NUMBERED = re.compile(rf"(?im)^[#* ]*(?:(?:{_PART}|§) ?)?(?P<number>\d+(?:\.\d+)*)[.):]?\**[ \t]+(?=\S)")
_WHOLE = re.compile(r"(?i)^what (?:does|do) .* (?:say|state)\W*$|^(?:quote|show|read)\b")
_TITLE = re.compile(r"(?i)\b(?:title|heading|name) of\b|\b(?:called|titled|headed)\W*$")
_WHICH = re.compile(rf"(?i)^(?:in |under )?(?:which|what) (?:{_PART})\b")
_SEARCHED = 40


def _clauses(passage: Passage, number: str) -> list[Passage]:
    """Each with its own sub-clauses."""
    marks = list(_NUMBERED.finditer(passage.text))
    found = []
    for n, mark in enumerate(marks):
        if mark["number"] == number:
            end = next((x.start() for x in marks[n + 1 :] if not x["number"].startswith(f"{number}.")), None)
            text = passage.text[mark.start() : end].rstrip()
            found.append(replace(passage, start=passage.start + mark.start(), text=text))
    return found


async def by_number(
    searcher: Searcher, question: str, hits: Sequence[Hit], named: set[str], where: f.Filter
) -> Result | list[Hit] | None:
    """The answer, or the clauses to read it from. None where the question names none, or the texts number none."""
    if not (asked := _NAMED.search(question)):
        return None
    number, where = asked["number"], f.all_of(where, f.Equals(f.ID, tuple(named))) if named else where
    _, more = await searcher.search(number, "keyword", _SEARCHED, where)
    every = {hit.passage.id: hit.passage for hit in (*hits, *more) if not named or hit.passage.record_id in named}
    found = list({x.id: x for passage in every.values() for x in _clauses(passage, number)}.values())
    if not found:
        is_cited = any(re.search(rf"(?<![\d.]){re.escape(number)}(?!\.?\d)", x.titled) for x in every.values())
        is_numbered = any(_NUMBERED.search(each.text) for each in every.values())
        return Result(failure=f"There is no {asked[0]}.", cause="not_said") if is_numbered and not is_cited else None
    ranked = await searcher.rerank(question, found)
    best = ranked[0].passage
    doubts = [f"{len(found)} clauses have that number. This one is in {best.record}."] * (len(found) > 1)
    if _TITLE.search(question) and (mark := _NUMBERED.match(best.text)):
        title = best.text[mark.end() :].partition("\n")[0].strip("*. ")
        chain = Chain(title, (Place.within(best, 0, mark.end() + len(title)),), 1, tuple(doubts))
        return Result(chains=[chain], evidence=ranked)
    if _WHOLE.search(question):
        whole = Chain(best.text, (Place.within(best, 0, len(best.text)),), 1, tuple(doubts))
        return Result(chains=[whole], evidence=ranked)
    subs = [x for x in every.values() if (mark := _NUMBERED.match(x.text)) and mark["number"].startswith(f"{number}.")]
    return await searcher.rerank(question, [*found, *subs]) if subs else ranked


async def which_number(searcher: Searcher, question: str, hits: Sequence[Hit]) -> Result | None:
    """For "which clause says ...": the number of the best of the clauses that were found."""
    lines = [
        replace(
            hit.passage, start=hit.passage.start + mark.start(), text=hit.passage.text[mark.start() :].split("\n")[0]
        )
        for hit in (hits if _WHICH.match(question) else ())
        for mark in _NUMBERED.finditer(hit.passage.text)
    ]
    if not lines:
        return None
    best, *others = await searcher.rerank(question, lines[:_SEARCHED])
    is_clear = best.score > max([RELEVANT, *(hit.score + 1 for hit in others)])
    doubts = () if is_clear else ("Another clause may fit as well; check the quote.",)
    number = next(_NUMBERED.finditer(best.passage.text))["number"]
    return Result(
        chains=[Chain(number, (Place.within(best.passage, 0, len(best.passage.text)),), 1, doubts)], evidence=[*hits]
    )
