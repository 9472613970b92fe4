"""Put every text in a theme, or leave it unsure."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tallyhop.core.catalog import Kind
from tallyhop.core.results import Cell
from tallyhop.core.text import clip, content_stems
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import STRING, Caller, NoReply, object_schema
from tallyhop.reading.themes import OTHER, QUOTES, TooFewTexts
from tallyhop.reading.themes.clusters import find_groups, names_of
from tallyhop.reading.themes.texts import SAMPLED, Text, batches, sample_of, texts_of, vectors_of
from tallyhop.reading.themes.topics import POSSIBLE, SURE, standings
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

FEWEST = 6  # different texts; fewer are better read than grouped
_LEAST_COSINE = 0.3  # to its theme's centre; a text further off is about something else
_LEAST_LEAD = 0.02  # over the next theme's cosine
_CATEGORY_LEAD = 0.1  # on the scale of a topic
_LIKELY = 0.55  # on that scale; enough where every other category is far off
_FEW = 200  # texts; so few split one theme into several, so the rest of their kind helps to find the themes
_WEAK = 0.1  # a silhouette; below it, other groupings would do about as well
_LONGEST_NAME = 60

Members = dict[str, list[Text]]
"""By theme, the most typical first."""


async def themes(
    run: Run, kind: Kind, texts: Sequence[Text], *, background: Sequence[Text], categories: Sequence[str], k: int | None
) -> tuple[dict[str, Cell], list[str]]:
    """By record: its theme, or the category that it is in. And the doubts about the grouping."""
    if not texts or len(sample_of(background)) < (1 if categories else FEWEST):
        raise TooFewTexts(f"Themes need {FEWEST} different texts, and these {kind.plural} have fewer.")
    doubts: list[str] = []
    members, unsure = await (
        _sorted_into(run, texts, categories) if categories else _found(run, texts, background, k, doubts)
    )
    cells = {t.row.record_id or "": Cell(is_unsure=True, shown=t.row.value, places=t.row.places) for t in unsure}
    for name, own in members.items():
        for rank, text in enumerate(_typical_first(own)):
            cells[text.row.record_id or ""] = Cell(name, places=text.row.places, weight=-rank)
    return cells, doubts


async def background_of(corpus: Corpus, kind: Kind, texts: Sequence[Text], keys: Sequence[str]) -> Sequence[Text]:
    """The texts in which themes are looked for."""
    if not len(texts) < min(_FEW, kind.count):
        return texts
    records, every, seen = [], kind.count // SAMPLED + 1, 0
    async for record in corpus.view.records(kind.filter):
        seen += 1
        if not seen % every:
            records.append(record)
    return [*texts, *await texts_of(corpus, kind, records, keys)]


def _typical_first(own: Sequence[Text]) -> list[Text]:
    """The first few are quoted, so they are not near copies of each other."""
    quoted: list[Text] = []
    for text in own:
        stems = set(content_stems(text.text))
        seen = (set(content_stems(other.text)) for other in quoted)
        if all(len(stems & other) * 3 < len(stems | other) * 2 for other in seen):
            quoted.append(text)
        if len(quoted) == QUOTES:
            break
    return [*quoted, *(text for text in own if text not in quoted)]


async def _found(
    run: Run, texts: Sequence[Text], background: Sequence[Text], k: int | None, doubts: list[str]
) -> tuple[Members, list[Text]]:
    sample = sample_of(background)
    sampled = await vectors_of(run, sample)
    groups = await asyncio.to_thread(find_groups, sampled, k)
    if groups.silhouette < _WEAK:
        doubts.append("The texts fall into no clear groups, so these themes are one way among several to divide them.")
    placed: dict[int, list[tuple[float, Text]]] = {}
    unsure = []
    async for batch, vectors in batches(run, texts):
        for text, cosines in zip(batch, vectors @ groups.centres.T, strict=True):
            best, *others = sorted(map(float, cosines), reverse=True)
            if best < _LEAST_COSINE or (others and best - others[0] < _LEAST_LEAD):
                unsure.append(text)
            else:
                placed.setdefault(int(cosines.argmax()), []).append((best, text))
    labels = (sampled @ groups.centres.T).argmax(axis=1)
    names = names_of([[sample[i].text for i in np.flatnonzero(labels == n)] for n in range(len(groups.centres))])
    members: Members = {}
    for n, scored in sorted(placed.items()):
        own = [text for _, text in sorted(scored, key=lambda pair: -pair[0])]
        name = await _named_by_model(run.caller, names[n], own) if run.caller else ""
        members[name if name and name not in (*names, *members) else names[n]] = own
    return members, unsure


async def _named_by_model(caller: Caller, phrases: str, own: Sequence[Text]) -> str:
    """The model only names a group that code has made. Without a usable name, the phrases stand."""
    examples = "\n".join(f"- {clip(text.text, 160)}" for text in own[:: max(len(own) // (2 * QUOTES), 1)][:QUOTES])

    def fill(room: int) -> Mapping[str, str]:
        return {"phrases": phrases, "examples": examples}

    try:
        name = (await caller.json("theme", fill, 24, object_schema(name=STRING), 'Reply in JSON with "name".')).get(
            "name"
        )
    except (NoReply, BudgetSpent):
        return ""
    return name.strip() if isinstance(name, str) and re.fullmatch(rf"[^\d\[\]\n]{{2,{_LONGEST_NAME}}}", name) else ""


async def _sorted_into(run: Run, texts: Sequence[Text], categories: Sequence[str]) -> tuple[Members, list[Text]]:
    scores = await standings(run, texts, categories)
    members: Members = {name: [] for name in categories}
    unsure = []
    for i in np.argsort(-scores.max(axis=1), kind="stable"):
        best, *others = np.sort(scores[i])[::-1]
        lead = best - others[0] if others else best
        if best < np.float32(POSSIBLE):
            members.setdefault(OTHER, []).append(texts[i])
        elif (best >= np.float32(SURE) and lead >= _CATEGORY_LEAD) or (others and best >= _LIKELY and lead >= POSSIBLE):
            members[categories[int(scores[i].argmax())]].append(texts[i])
        else:
            unsure.append(replace(texts[i], row=replace(texts[i].row, value=categories[int(scores[i].argmax())])))
    return members, unsure
