"""Fit the weights in tallyhop/reading/weights.py, and print them with their held-out accuracy.

The texts in calibration/ are fictional, model-written and model-labelled. None of the scored collections is among
them. Accuracy is measured on each collection with weights fitted on the others.
"""

import asyncio
import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from fitting import Case, fit, held_out

from tallyhop import Collection
from tallyhop.core.data import Passage
from tallyhop.core.quantities import Quantity
from tallyhop.core.units import unit_named
from tallyhop.reading import amounts, claims
from tallyhop.reading.extractive import ExtractiveReader
from tallyhop.reading.scan import Ask, sentences_in
from tallyhop.reading.usage import with_usage
from tallyhop.reading.weights import SURE, chances
from tallyhop.run import Run

# These signs are rare, so the texts alone say little about them. They are held more firmly to what they mean.
EXPECTED = {"one-off": -2.5, "former": -2, "former nearby": -1, "unreal": -1, "denied": -1.5, "yes: denied": -2}


def report(title: str, cases: Sequence[Case], sure: float = SURE) -> None:
    weights = held_out(cases, EXPECTED)
    found = np.array([np.dot(chances(case.signs, weights[case.collection]), case.right) for case in cases])
    print(f"{title} = {fit(cases, EXPECTED)}")
    print(f"# {len(cases)} readings: right {np.mean(found > 0.5):.2f}, sure and right {np.mean(found >= sure):.2f}")


async def measure(run: Run) -> None:
    scans, judged = [], []
    for path in sorted(Path(__file__).with_name("calibration").glob("*.json")):
        data = json.loads(path.read_text("utf-8"))
        texts = [sentences_in([Passage(r["name"], r["name"], r["name"], 0, r["text"])]) for r in data["records"]]
        for each in data["quantities"]:
            unit = unit_named(each["unit"]) or each["unit"]
            for topic in each["topics"]:
                ask = Ask("quantity", topic, data["noun"], (Quantity(1, unit).dimension,), unit)
                ask = await with_usage(run.corpus.searcher, ask, texts)
                options = await asyncio.gather(*(amounts.options_in(run.corpus, ask, own) for own in texts))
                truths = [None if value is None else Quantity(value, unit).base for value in each["truth"]]
                scans.append((path.stem, options, truths))
        for each in data["claims"]:
            ask = await with_usage(run.corpus.searcher, Ask("claim", each["topic"], data["noun"]), texts)
            ask = replace(ask, usage=replace(ask.usage, is_set=False))
            for own, truth in zip(texts, each["truth"], strict=True):
                said = await claims.options_in(run.corpus, ask, await ExtractiveReader(run).ranked(ask, own))
                judged.append(Case(path.stem, [option.signs for option in said], [o.says == truth for o in said]))

    def is_right(option: amounts.Option, truth: float | None) -> bool:
        if option.quantity is None or truth is None:
            return option.quantity is None and truth is None
        return abs(option.quantity.base - truth) <= 0.02 * abs(truth)

    def cases() -> list[Case]:
        return [
            Case(name, [dict(option.signs) for option in own], [is_right(option, truth) for option in own])
            for name, options, truths in scans
            for own, truth in zip(options, truths, strict=True)
        ]

    report("AMOUNT_BY_ITSELF", cases())
    weights = held_out(cases(), EXPECTED)
    for name, options, _ in scans:
        amounts.weigh(options, weights[name])
        amounts.add_peer_signs(options)
    report("AMOUNT_AMONG_PEERS", cases())
    report("CLAIM", judged)


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "note.txt").write_text("The readers need a store, whatever it holds.")
        async with Collection(Path(folder, "store")) as collection:
            await collection.aingest(Path(folder, "note.txt"))
            async with collection.resources.run() as run:
                await measure(run)


if __name__ == "__main__":
    asyncio.run(main())
