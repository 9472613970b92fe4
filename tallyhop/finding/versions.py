"""Where editions of one document disagree, lead with the newer and show both."""

import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePosixPath

from tallyhop.core import filters as f
from tallyhop.core.data import Passage, Record, stem_of
from tallyhop.core.dates import find_dates
from tallyhop.core.fiscal import find_fiscal
from tallyhop.core.quantities import find_quantities, plain_number
from tallyhop.core.results import Place, Result, Row
from tallyhop.core.text import bare, clip, phrase_key, sentences, words
from tallyhop.ingest import identity
from tallyhop.run import Run
from tallyhop.store.protocol import View

_EDITION = re.compile(
    r"\b(?:v|ver|version|rev|revision|edition) ?\d+(?: \d+)?\b|\b(?:final|draft|old|new|copy|updated|revised|edition)\b"
)
_DATED = re.compile(r"effective|updated|revised|issued|published|valid from|^(?:document )?date$")
_STANDING = re.compile(r"(?i)\b(?:latest|current(?:ly)?|now|today|is|are|do|does|can|may|must|should)\b")
_SAME_SENTENCE = 85  # of 100, once the answers are taken out
_MOST_EDITIONS = 20
_VERSION = re.compile(r"(?i)\b(?:v|ver|version|rev|revision|edition)\.? ?(\d+(?:\.\d+)*)\b")
_REPLY = re.compile(r"(?i)^(?:(?:re|aw): *)+")


@dataclass(frozen=True, slots=True)
class _Edition:
    day: float
    label: str
    version: str

    @property
    def order(self) -> tuple[float, list[int]]:
        return self.day, [int(part) for part in self.version.split(".") if part]

    def fit(self, question: str) -> tuple[bool, bool, bool]:
        """Whether the question names it, asks of a day when it held, or names its year."""
        named = (each.removesuffix(".0") for each in _VERSION.findall(question))
        in_force = all(self.day <= period.last.toordinal() for period in find_dates(question))
        years = (str(period.year) for *_, period in find_fiscal(question))
        return self.version.removesuffix(".0") in named, in_force, self.label[:4] in years


def series_of(name: str) -> str:
    """A name without what tells one edition from the next."""
    name = re.sub(r"[_/]|(?<!\d)-|-(?!\d)", " ", name)
    for start, end in [(d.start, d.end) for d in find_dates(name)] + [each[:2] for each in find_fiscal(name)]:
        name = name[:start] + " " * (end - start) + name[end:]
    return " ".join(_EDITION.sub(" ", phrase_key(re.sub(r"\(\d\)", " ", name))).split())


def _dated(record: Record) -> tuple[float, str] | None:
    """The day from which a document holds, and how to say it."""
    days = [x for x in record.fields if x.dimension == "date" and x.number and _DATED.search(x.key)]
    if days:
        day = max(x.number or 0 for x in days)
        return day, date.fromordinal(int(day)).isoformat()
    for *_, period in (each for x in record.all(identity.PERIOD) for each in find_fiscal(x.text)):
        return date((period.order - 1) // 12, (period.order - 1) % 12 + 1, 1).toordinal(), str(period).removeprefix(
            "FY"
        )
    return None


def _version(record: Record) -> str:
    said = [f"version {x.text}" for x in record.fields if x.key in ("version", "revision", "edition")]
    found = _VERSION.search(" ".join([*said, stem_of(record.source_id).replace("_", " "), record.name]))
    return found[1] if found else ""


async def _alike(view: View, place: Place) -> f.Filter:
    """The files of one series, or the messages of one thread."""

    def series(id_: str) -> str:
        return series_of(str(PurePosixPath(id_).with_suffix("")))

    source_id = place.span.source_id
    async for record in view.records(f.Equals(f.ID, (place.record_id,))):
        if record.all("from") and record.all("date"):
            subject = _REPLY.sub("", record.name)
            return f.Equals(f.NAME, tuple(f"{before}{subject}" for before in ("", "Re: ", "Re: Re: ", "AW: ")))
        if not record.span().start and not (_dated(record) or _version(record)):
            return f.NOTHING
    own, telling = series(source_id), max(series_of(stem_of(source_id)).split(), key=len, default="")
    sources = await view.sources() if telling else []
    ids = [source.id for source in sources if telling in bare(source.id) and series(source.id) == own]
    return f.Equals(f.FILE, tuple(ids)) if 1 < len(ids) <= _MOST_EDITIONS else f.NOTHING


async def _editions(view: View, place: Place) -> dict[str, _Edition]:
    """They go by their dates, or else by their versions."""
    records: dict[str, Record] = {}
    async for record in view.records(await _alike(view, place)):
        known = records.get(record.source_id)
        if not record.group.startswith("rows") and (not known or (_dated(record) and not _dated(known))):
            records[record.source_id] = record
    found = {id_: _Edition(*dated, _version(x)) for id_, x in records.items() if (dated := _dated(x))}
    if len(found) < 2:
        found = {id_: _Edition(0, f"version {own}", own) for id_, x in records.items() if (own := _version(x))}
    return found if place.span.source_id in found and len(found) <= _MOST_EDITIONS else {}


async def has_editions(view: View, place: Place) -> bool:
    return len(await _editions(view, place)) > 1


def undated(question: str) -> str | None:
    """The question without a closing "in May 2023", which an edition's date may meet though its text does not."""
    days = [day for day in find_dates(question) if not question[day.end :].strip(" ?.")]
    bare_, cut = re.subn(r",? (?:in|on|as of) $", "?", question[: days[0].start]) if days else ("", 0)
    return bare_ if cut else None


def _counterpart(sentence: str, value: str, passages: list[Passage]) -> tuple[Place, str] | None:
    """The sentence of another edition that says the same but for the answer, and what it has in its place."""
    from rapidfuzz import fuzz

    before, _, after = sentence.partition(value)
    best: tuple[float, Place, str] | None = None
    for passage in passages:
        for start, end in sentences(passage.text):
            other = passage.text[start:end]
            options = [other[q.start : q.end] for q in find_quantities(other)] if any(map(str.isdigit, value)) else []
            if other.startswith(before) and other.endswith(after) and len(words(before + after)) > 2:
                options = [other[len(before) : len(other) - len(after)]]
            for option in filter(None, options):
                head, _, tail = other.partition(option)
                score = fuzz.ratio(f"{before}□□□{after}", f"{head}□□□{tail}")
                if score >= _SAME_SENTENCE and (not best or score > best[0]):
                    best = score, Place.within(passage, start, end), option
    return best[1:] if best else None


async def reconciled(run: Run, question: str, result: Result) -> Result:
    """A fact that was found, checked against the other editions of its document."""
    if len(result.rows) != 1 or not result.chains or isinstance(result.value, bool) or not result.rows[0].places:
        return result
    row, value = result.rows[0], result.chains[0].text
    span = row.places[-1].span
    editions = await _editions(run.corpus.view, row.places[-1])
    if len(editions) < 2:
        return result
    [sentence] = await run.corpus.view.cut([span])
    said = {span.source_id: (row.places[-1], value)}
    for source_id in editions.keys() - said.keys() if value in sentence else ():
        hits = await run.corpus.searcher.search(sentence, "keyword", 3, f.Equals(f.FILE, (source_id,)))
        if found := _counterpart(sentence, value, [hit.passage for hit in hits[1]]):
            said[source_id] = found
    is_of_its_time = bool(find_fiscal(question) or find_dates(question) or _VERSION.search(question))
    ranked = sorted(said, key=lambda id_: (editions[id_].fit(question), editions[id_].order, id_), reverse=True)
    place, newest = said[ranked[0]]
    others = [id_ for id_ in ranked if phrase_key(said[id_][1]) != phrase_key(newest)]
    latest = max(editions, key=lambda id_: (editions[id_].fit(question), editions[id_].order))
    is_meant = editions[latest].fit(question)[:2] > editions[ranked[0]].fit(question)[:2]
    if latest not in said and (is_meant or (not is_of_its_time and _STANDING.search(question))):
        other, which = (
            f"{run.corpus.catalog.path_of(latest)} ({editions[latest].label})",
            "another" if is_meant else "an older",
        )
        result = replace(result, doubts=[*result.doubts, f"This is from {which} edition. {other} may say otherwise."])
    if not others:
        return result
    if newest != value:
        amounts = find_quantities(newest) if isinstance(result.value, int | float) else []
        given, unit = (plain_number(amounts[0].amount), amounts[0].unit) if amounts else (newest, "")
        row = Row(place.record, place.record_id, (*row.places[:-1], place), given, unit)
        result = replace(result, rows=[row], value=given, unit=unit)

    def edition(id_: str) -> str:
        return f"{run.corpus.catalog.path_of(id_)} ({editions[id_].label})"

    run.warn(f"Editions disagree. The answer is from {edition(ranked[0])}.")
    rivals = [
        Row(f"That is from {edition(ranked[0])}; {edition(id_)} says", None, said[id_][:1], clip(said[id_][1], 120))
        for id_ in others
    ]
    doubts = [doubt for doubt in result.doubts if not any(f'"{given}"' in doubt for _, given in said.values())]
    return replace(result, rivals=rivals, doubts=doubts)  # the dates have settled a doubt between these
