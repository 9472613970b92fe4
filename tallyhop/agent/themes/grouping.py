"""Run a `Themes` step: put every record in a theme or leave it unsure, and count."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tallyhop.agent.themes.texts import SAMPLED, Text, batches, sample_of, texts_of, vectors_of
from tallyhop.agent.themes.topics import POSSIBLE, SURE, coverage_of, standings
from tallyhop.core.catalog import Kind
from tallyhop.core.results import Outcome, Result, Row
from tallyhop.core.text import clip, content_stems
from tallyhop.models.budget import BudgetSpent
from tallyhop.models.caller import STRING, Caller, NoReply, object_schema
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun
from tallyhop.tools import metadata
from tallyhop.tools.themes import find_groups, names_of

QUOTES = 3
OTHER = "none of these"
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


async def themes(run: AskRun, step: p.Themes, kind: Kind, source: Result) -> Result:
    texts, silent = await texts_of(run, kind, source.rows, step.keys)
    background = texts if step.categories else await _background(run, step, kind, texts)
    if not texts or len(sample_of(background)) < (1 if step.categories else FEWEST):
        return Result(failure=f"Themes need {FEWEST} different texts, and these {kind.plural} have fewer.")
    doubts = list(source.doubts)
    members, unsure = await (
        _sorted_into(run, texts, step.categories) if step.categories else _found(run, texts, background, step.k, doubts)
    )
    ranked = sorted(members.items(), key=lambda pair: (pair[0] == OTHER, -len(pair[1]), pair[0]))
    rows = [_theme(name, own) for name, own in ranked]
    if step.by:
        rows = _split(run, step.by, kind, ranked)
    coverage = coverage_of(source, len(texts) - len(unsure), len(unsure), len(silent))
    tied = [name for name, own in ranked if len(own) == len(ranked[0][1]) and name != OTHER]
    value = "; ".join(tied) if step.wants_largest and not step.by and tied else None
    return Result(rows, [text.row for text in unsure] + source.unsure, silent, coverage, value, doubts=doubts)


async def _background(run: AskRun, step: p.Themes, kind: Kind, texts: Sequence[Text]) -> Sequence[Text]:
    """The texts in which themes are looked for."""
    if step.is_of_topic or step.k or not len(texts) < min(_FEW, kind.count):
        return texts
    rows, every = [], kind.count // SAMPLED + 1
    seen = 0
    async for record in run.view.records(kind.filter):
        if not (seen := seen + 1) % every:
            run.records.setdefault(record.id, record)
            rows.append(Row(record.name, record.id))
    return [*texts, *(await texts_of(run, kind, rows, step.keys))[0]]


def _theme(name: str, own: Sequence[Text], part: str = "") -> Row:
    """Quotes the most typical texts that are not near copies of each other."""
    quoted: list[Text] = []
    for text in own:
        stems = set(content_stems(text.text))
        seen = (set(content_stems(other.text)) for other in quoted)
        quoted += [text] * all(len(stems & other) * 3 < len(stems | other) * 2 for other in seen)
        if len(quoted) == QUOTES:
            break
    quoted += [text for text in own[: 2 * QUOTES] if text not in quoted][: QUOTES - len(quoted)]
    places, ids = tuple(text.row.places[0] for text in quoted), tuple(text.row.record_id or "" for text in own)
    label = f"{part}: {name}" if part else name
    return Row(label, None, places, len(own), number=len(own), labels=(part, name), record_ids=ids)


def _split(run: AskRun, by: p.Attribute, kind: Kind, ranked: Sequence[tuple[str, list[Text]]]) -> list[Row]:
    """The themes are found once for the whole set, so that its parts can be compared."""
    info, parts = kind.fields[by.key or ""], dict[str, Members]()
    for name, own in ranked:
        for text in own:
            verdict = metadata.field_value(run.records[text.row.record_id or ""], "", info, by.measure)
            values = verdict.row.labels or (str(verdict.row.value),)
            for value in values if verdict.outcome == Outcome.MATCHED else (f"no {info.label}",):
                parts.setdefault(value, {}).setdefault(name, []).append(text)
    return [
        _theme(name, own, part)
        for part in sorted(parts)
        for name, own in sorted(parts[part].items(), key=lambda pair: -len(pair[1]))
    ]


async def _found(
    run: AskRun, texts: Sequence[Text], background: Sequence[Text], k: int | None, doubts: list[str]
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
        name = (await caller.json("theme", fill, 24, object_schema(name=STRING))).get("name")
    except (NoReply, BudgetSpent):
        return ""
    return name.strip() if isinstance(name, str) and re.fullmatch(rf"[^\d\[\]\n]{{2,{_LONGEST_NAME}}}", name) else ""


async def _sorted_into(run: AskRun, texts: Sequence[Text], categories: Sequence[str]) -> tuple[Members, list[Text]]:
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
