"""Say why an answer missed: is the fault in the documents, in retrieval, or in reading?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from tallyhop.batch.answering import has_failed
from tallyhop.core.answer import Answer
from tallyhop.core.catalog import Catalog
from tallyhop.core.filters import EVERYTHING
from tallyhop.core.text import clip
from tallyhop.evaluation.cases import Case
from tallyhop.evaluation.grading import names_source, places_seen
from tallyhop.evaluation.matching import contains, phrase, tokens
from tallyhop.store.protocol import View

Cause: TypeAlias = Literal["absent", "not_retrieved", "misread", "not_understood", "invented", "failed"]
_TOTALS = ("total", "sum", "altogether", "average", "mean", "median", "share", "percentage")
_EDGE_WORDS = 8  # a long fact may lie across two passages, so its start or its end will do


@dataclass(frozen=True, slots=True)
class Clue:
    """Something that a right answer rests on. Any one of its phrases shows it."""

    label: str
    phrases: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        return any(each in text for each in self.phrases)


@dataclass(slots=True)
class Holdings:
    """Which of the clues and the expected sources the collection has."""

    clues: set[Clue] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)


def is_computed(case: Case, catalog: Catalog) -> bool:
    """Whether its number is a count of records or a total, which no passage need state."""
    counts = (f"{words} {kind.plural}" for kind in catalog.kinds for words in ("how many", "number of"))
    return case.number is not None and any(contains(case.question, cue) for cue in (*_TOTALS, *counts))


def clues_of(case: Case, answer: Answer, catalog: Catalog) -> list[Clue]:
    """What should stand in the documents word for word. A computed figure, a yes and a no do not."""
    if case.facts:
        edges = {fact: (tokens(fact)[:_EDGE_WORDS], tokens(fact)[-_EDGE_WORDS:]) for fact in case.facts}
        return [Clue(fact, tuple(f" {' '.join(edge)} " for edge in own)) for fact, own in edges.items()]
    spellings = case.items or case.members or [[label] for label in case.cells or ()]
    if case.answers and not {"yes", "no"} & {answer.casefold() for answer in case.answers}:
        spellings = [case.answers]
    elif case.number is not None and not (spellings or _examined_all(answer) or is_computed(case, catalog)):
        spellings = [[phrase(case.number).strip()]]
    return [Clue(names[0], tuple(map(phrase, names))) for names in spellings if names]


async def survey(view: View, catalog: Catalog, misses: Sequence[tuple[Case, Answer]]) -> Holdings:
    """One pass over all passages, so that "absent" does not depend on the search under test."""
    clues = {clue for case, answer in misses for clue in clues_of(case, answer, catalog)}
    sources = {source for case, _ in misses for source in case.sources}
    held, last_record = Holdings(), ""
    if clues or sources:
        async for passage in view.passages(EVERYTHING):
            if unseen := clues - held.clues:
                text = phrase(f"{passage.source_id} {passage.titled}")
                held.clues.update(clue for clue in unseen if clue.is_in(text))
            if passage.record_id != last_record:
                last_record, path = passage.record_id, catalog.path_of(passage.source_id)
                held.sources.update(
                    [s for s in sources - held.sources if names_source(s, path, passage.record_id, passage.record)]
                )
    return held


def diagnose(case: Case, answer: Answer, held: Holdings, catalog: Catalog) -> tuple[Cause, str]:
    """The cause of a miss, and the reason for thinking so."""
    if has_failed(answer):
        return "failed", answer.text
    if case.has_no_answer:
        return "invented", "the documents hold no answer, but it did not say so"
    if lacking := [source for source in case.sources if source not in held.sources]:
        return "absent", f"the collection has no source {lacking[0]!r}"
    clues = clues_of(case, answer, catalog)
    # Where its sources are there, an answer that is not may be worded otherwise in them, or be computed.
    if (case.facts or not case.sources) and (absent := [clue for clue in clues if clue not in held.clues]):
        return "absent", f"no passage has {clip(absent[0].label, 80)!r}"
    if answer.status == "unclear":
        return "not_understood", clip(answer.text, 160)
    seen = places_seen(answer)
    if _examined_all(answer):
        return "misread", f"it examined every record, as: {clip(answer.understood_as, 120)}"
    if is_computed(case, catalog) and not case.facts and not answer.coverage:
        return "not_retrieved", "it made a search, where the figure needs every record"
    if unseen := [source for source in case.sources if not any(names_source(source, *place) for place in seen)]:
        return "not_retrieved", f"{unseen[0]!r} is not in its evidence"
    texts = [f"{e.source} {e.record} {e.text}" for e in answer.evidence]
    shown = phrase(" ".join(texts + [f"{c.source} {c.record} {c.quote}" for c in answer.citations]))
    if missed := [clue for clue in clues if clue in held.clues and not clue.is_in(shown)]:
        return "not_retrieved", f"{clip(missed[0].label, 80)!r} is in the collection, but not in its evidence"
    return ("misread", "its evidence has what was needed") if seen else ("not_retrieved", "it has no evidence")


def _examined_all(answer: Answer) -> bool:
    return answer.coverage is not None and answer.coverage.total > 1
