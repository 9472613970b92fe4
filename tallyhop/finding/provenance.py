"""Where a question says that its facts come from: a source, an author or a date becomes a filter."""

import re
from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.catalog import Catalog, FieldInfo
from tallyhop.core.dates import find_dates
from tallyhop.core.text import fold, phrase_key, proper_names
from tallyhop.core.where import period_filter
from tallyhop.search.links import possible_names

_ATTRIBUTES = re.compile(
    (
        rf"(?:{en.WRITINGS}|another|reported|published|covered|mentioned|featured|"
        r"discussed) (?:by|from|in) (?:both )?(?:the )?['\"‘“]?$"
    ),
    re.IGNORECASE,
)
_IS_WRITING = re.compile(rf"['\"’”]?(?:['’]s)? {en.WRITINGS}\b")
_DATES_A_TEXT = re.compile(rf"(?:published|dated|sent|posted|written|{en.WRITINGS})(?: (?:on|in|from|of))? $")
_RELATIONS: dict[str, f.Comparison] = {"before": "<", "after": ">"}


@dataclass(frozen=True, slots=True)
class Provenance:
    rest: str
    """The question without what the filters express."""
    sources: tuple[f.Filter, ...] = ()
    dates: tuple[f.Filter, ...] = ()
    unknown: tuple[str, ...] = ()
    """Sources that the question cites and that no record has."""


def _says_origin(info: FieldInfo) -> bool:
    return info.type in ("text", "list") and info.key[0] != "@" and info.key.split()[-1] in en.PROVENANCE


def provenance_in(question: str, catalog: Catalog) -> Provenance:
    fields = [info for kind in catalog.kinds for info in kind.fields.values() if info.count * 2 > kind.count]
    origins = [info for info in fields if _says_origin(info)]
    if not origins:
        return Provenance(question)
    names = possible_names(question)
    sources, spans = [], []
    for info in origins:
        for value in info.values:
            key = phrase_key(value)
            if span := names.get(key) or names.get(key.removeprefix("the ")) or names.get(_short(value)):
                sources.append(f.member(info.key, [fold(value)]))
                spans.append(span)
    cited = [
        (start, end)
        for start, end in proper_names(question)
        if start and (_ATTRIBUTES.search(question, 0, start) or _IS_WRITING.match(question, end))
    ]
    if not any(a < end and start < b for a, b in cited for start, end in spans) and not re.search(
        en.WRITINGS, question
    ):
        sources, spans = [], []  # a name that is also an author's may be what the question is about
    titles = " ".join(name for kind in catalog.kinds for name in kind.names)
    # "The Zeta report" may be a report on Zeta, where "a Zeta report" is one by it.
    cited = [
        (a, b)
        for a, b in cited
        if not (question[:a].endswith("he ") and _IS_WRITING.match(question, b) and question[a:b] in titles)
    ]
    known = [question[start:end] for start, end in spans]
    unknown = [
        question[a:b] for a, b in cited if not any(question[a:b] in name or name in question[a:b] for name in known)
    ]
    dates = []
    for period in find_dates(question):
        relation = re.search(r"(?:(before|after) )?$", question[: period.start])
        assert relation
        if _DATES_A_TEXT.search(question, 0, relation.start()):
            op = _RELATIONS.get(relation[1], "=")
            dates += [period_filter(info.key, op, period) for info in fields if info.type == "date"]
            spans.append((period.start, period.end))
    rest = question
    for said in sorted((question[start:end] for start, end in spans), key=len, reverse=True):
        rest = rest.replace(said, "")
    is_complete = all(i.complete for i in origins) and any(i.key not in en.AUTHORSHIP for i in origins)
    return Provenance(" ".join(rest.split()), tuple(sources), tuple(dates), tuple(unknown) if is_complete else ())


def _short(value: str) -> str:
    """A source's name without its slogan or its domain's ending."""
    return phrase_key(re.split(r" [|–-] |\.(?:com|org|net)\b|: ", value)[0])
