"""Find the one thing that all the clauses of a long question are about."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tallyhop.core.data import Passage
from tallyhop.core.results import Chain
from tallyhop.core.text import proper_names
from tallyhop.finding.gather import Echo, Gathered
from tallyhop.finding.support import Candidate, Context, agree, candidates
from tallyhop.models.encoders import Encoders
from tallyhop.reading.scan import phrase_pattern, sentences_in

_RECORDS = 5
_OFTEN = 3  # mentions from which a passage is about a thing
_OPENING = re.compile(r"(?i)\b(?:who|whom|which|what|where|when)\b.*?(?=,| (?:that|who|which) |\?|$)")
# A reader that sees one clause is a poor judge of the whole, so prevalence weighs more than its support does.
_PREVALENCE_POWER, _SUPPORT_POWER = 2.0, 0.5


async def chains_by_vote(encoders: Encoders, question: str, gathered: Gathered) -> list[Chain]:
    """The reader proposes from each clause's best sentences; what most of the best records speak of wins."""
    opening = _OPENING.search(question)
    asked = f"{' '.join(opening[0].split()[:14]) if opening else question}?"
    echoes = list({own[0].passage: own[0] for own in gathered.by_clause if own}.values())
    passages = [hit.passage for hit in gathered.hits[:_RECORDS]]
    contexts = [Context(asked, (_around(echo),), 0) for echo in echoes]
    contexts += [Context(asked, (p,), 0) for p in passages[:2] if all(p != echo.passage for echo in echoes)]
    found = await candidates(encoders, question, contexts)
    scores = {c: c.support**_SUPPORT_POWER * (_prevalence(c.text, passages) + 0.1) ** _PREVALENCE_POWER for c in found}
    ranked = sorted(found, key=lambda candidate: -scores[candidate])[:4]
    return [_lead(c, scores[c] / math.fsum(scores.values()), echoes, passages) for c in ranked]


def _around(echo: Echo) -> Passage:
    """The sentence with its neighbours."""
    own = [sentence.place.span for sentence in sentences_in([echo.passage])]
    at = own.index(echo.sentence.place.span)
    start, end = own[max(at - 1, 0)].start, own[min(at + 1, len(own) - 1)].end
    return replace(
        echo.passage, start=start, text=echo.passage.text[start - echo.passage.start : end - echo.passage.start]
    )


def _prevalence(text: str, passages: Sequence[Passage]) -> float:
    """How many of the records are about it. A person goes by a surname after the first mention."""
    pattern = phrase_pattern(text.split()[-1] if proper_names(text) == [(0, len(text))] else text)
    return (
        sum(min(len(pattern.findall(p.text)), _OFTEN) / _OFTEN + bool(pattern.search(p.record)) for p in passages) / 2
    )


def _lead(found: Candidate, chance: float, echoes: Sequence[Echo], passages: Sequence[Passage]) -> Chain:
    """A name is given in full, and each clause's sentence is cited."""
    names = Counter(p.titled[a:b] for p in passages for a, b in proper_names(p.titled))
    fuller = [name for name, _ in names.most_common() if name.endswith(f" {found.text}") and name.count(" ") < 2]
    text = fuller[0] if fuller and not found.text.count(" ") and names[fuller[0]] > 1 else found.text
    apart = [echo for echo in echoes if not agree(found.text, echo.passage.titled)]
    doubts = [f'The best passage for "{echo.clause}" does not name it.' for echo in apart]
    doubts += ["The passages also point to other answers; check the quotes."] * (chance < 0.8)
    places = dict.fromkeys([*(echo.sentence.place for echo in echoes if echo not in apart), *found.places])
    return Chain(text, tuple(places), chance, tuple(doubts))
