"""Which texts are about a topic that the user names. The edge of a topic is a band, and what is in it is unsure."""

import asyncio
import re
from collections.abc import Sequence

import numpy as np

from tallyhop.core.results import Cell
from tallyhop.core.text import content_stems
from tallyhop.reading.themes.clusters import Matrix, find_groups, nearness
from tallyhop.reading.themes.texts import Text, batches, sample_of, vectors_of
from tallyhop.run import Run

# Where a text lies between the set's usual nearness to a topic (0) and that of its nearest few texts (1).
SURE, POSSIBLE = 0.68, 0.4
_NEAREST_FEW = 5
_USUAL = 30  # percentile; low, since a topic may cover half of the set
# Cosines. Unrelated short texts seldom reach the first; a set whose best are below the second has no clear case.
_UNRELATED, _CLEAR = 0.2, 0.45
_RELATED = 0.25  # a cosine between a topic and the centre of its nearest group


async def standings(run: Run, texts: Sequence[Text], topics: Sequence[str]) -> Matrix:
    """For each text and topic, where the text lies on that scale."""
    sample = await vectors_of(run, sample_of(texts))
    groups = await asyncio.to_thread(find_groups, sample)
    wanted = np.array(
        await run.corpus.encoders.embedder.passages([re.sub(r"(?i)^(?:the|an?) ", "", each) for each in topics]),
        np.float32,
    )
    parts, labels = [], []
    async for _, vectors in batches(run, texts):
        parts.append(nearness(vectors, sample, groups.centres, wanted))
        labels.append((vectors @ groups.centres.T).argmax(axis=1))
    near = np.concatenate(parts)
    few = max(min(_NEAREST_FEW, len(texts) // 20), 1)
    best = np.maximum(np.sort(near, axis=0)[-few:].mean(axis=0), _CLEAR)
    usual = np.minimum(np.percentile(near, _USUAL, axis=0), _UNRELATED)
    found = np.asarray((near - usual) / (best - usual), np.float32)
    for n, to_groups in enumerate(wanted @ groups.centres.T):  # a broad word, such as "food", is near no one text
        if to_groups.max() >= _RELATED:
            members = np.concatenate(labels) == to_groups.argmax()
            found[members, n] = np.maximum(found[members, n], POSSIBLE)
    for n, stems in enumerate(map(content_stems, topics)):  # a text with the very words is never a sure "no"
        for i, text in enumerate(texts):
            if stems and set(stems) <= set(content_stems(text.text)):
                found[i, n] = max(found[i, n], SURE if found[i, n] >= POSSIBLE else POSSIBLE)
    return found


async def about(run: Run, texts: Sequence[Text], topics: Sequence[str]) -> dict[str, Cell]:
    """By record: whether its text is about any of the topics."""
    scores = (await standings(run, texts, topics)).max(axis=1) if texts else np.zeros(0)
    cells = {}
    for text, score in zip(texts, scores, strict=True):
        is_unsure = bool(np.float32(POSSIBLE) <= score < np.float32(SURE))
        value = None if is_unsure else bool(score >= np.float32(SURE))
        cells[text.row.record_id or ""] = Cell(value, is_unsure, places=text.row.places, weight=float(score))
    return cells
