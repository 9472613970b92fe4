"""The words of an answer about themes."""

from itertools import groupby

from tallyhop.agent.templates import inert
from tallyhop.answering.citing import Citer
from tallyhop.core.catalog import Kind
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip
from tallyhop.planning import plan as p
from tallyhop.planning.run import AskRun

_LONGEST_QUOTE = 140
_SHOWN_IN_PART = 5  # themes of each part of a split; `items` has them all
_MOST_PARTS = 24


async def text_of(run: AskRun, step: p.Themes, kind: Kind, result: Result, citer: Citer) -> str:
    assert result.coverage
    whole = result.coverage.matched + len(result.unsure)
    if step.by:
        lines = [f"The themes of {whole:,} {kind.plural}, by {kind.fields[step.by.key or ''].label}:"]
        parts = [(part, list(rows)) for part, rows in groupby(result.rows, key=lambda row: row.labels[0])]
        for part, rows in parts[:_MOST_PARTS]:
            size = sum(len(row.record_ids) for row in rows)
            said = [f"{inert(row.labels[1])}: {_share(row, size)} {citer.marks(row)}" for row in rows[:_SHOWN_IN_PART]]
            said += [f"and {len(rows) - _SHOWN_IN_PART} more"] * (len(rows) > _SHOWN_IN_PART)
            lines.append(f"- {inert(part)} ({size:,}): {'; '.join(said)}")
        lines += [f"- and {len(parts) - _MOST_PARTS:,} more"] * (len(parts) > _MOST_PARTS)
    else:
        lines = [f"{whole:,} {kind.plural}, by {'category' if step.categories else 'theme'}:"]
        for rank, row in enumerate(result.rows[: step.most], 1):
            lines.append(f"{rank}. {inert(row.name)}: {_share(row, whole)}")
            for place, quote in zip(row.places, await run.view.cut([place.span for place in row.places]), strict=True):
                label, _, rest = quote.partition(": ")
                is_label = any(kind.fields[key].name == label for key in step.keys)
                lines.append(
                    f'- "{inert(clip(rest if is_label else quote, _LONGEST_QUOTE))}" [{citer.numbers([place])[0]}]'
                )
        if step.most and len(result.rows) > step.most:
            lines.append(f"The other {len(result.rows) - step.most} themes are smaller.")
    if result.unsure:
        lines.append(f"Unsure: {len(result.unsure):,}, each of which may belong to any of these.")
    if result.silent:
        lines.append(f"No text: {len(result.silent):,}.")
    return "\n".join([*lines, "The grouping is inferred from the wording; the documents do not state it."])


def _share(row: Row, whole: int) -> str:
    return f"{len(row.record_ids):,} ({len(row.record_ids) / max(whole, 1):.1%})"
