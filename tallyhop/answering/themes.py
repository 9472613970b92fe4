"""The words of an answer about themes."""

from itertools import groupby

from tallyhop.answering.citing import Citer
from tallyhop.answering.deriving import Queried
from tallyhop.answering.wording import inert
from tallyhop.core.results import Result, Row
from tallyhop.core.text import clip
from tallyhop.reading.themes import OTHER
from tallyhop.store.protocol import View

_LONGEST_QUOTE = 140
_SHOWN_IN_PART = 5  # themes of each part of a split; `items` has them all
_MOST_PARTS = 24


async def text_of(view: View, result: Queried, citer: Citer, most: int | None = None) -> str:
    """`most` is how many themes to show."""
    assert result.coverage
    kind, executed = result.kind, result.executed
    whole = result.coverage.matched + len(result.unsure)
    if executed.shape.keys > 1:
        lines = [f"The themes of {whole:,} {kind.plural}, by {executed.names[0]}:"]
        parts = [(part, list(rows)) for part, rows in groupby(result.rows, key=lambda row: row.labels[0])]
        for part, rows in parts[:_MOST_PARTS]:
            size = sum(len(row.record_ids) for row in rows)
            said = [f"{inert(row.labels[1])}: {_share(row, size)} {citer.marks(row)}" for row in rows[:_SHOWN_IN_PART]]
            said += [f"and {len(rows) - _SHOWN_IN_PART} more"] * (len(rows) > _SHOWN_IN_PART)
            lines.append(f"- {inert(part)} ({size:,}): {'; '.join(said)}")
        lines += [f"- and {len(parts) - _MOST_PARTS:,} more"] * (len(parts) > _MOST_PARTS)
    else:
        lines = [f"{whole:,} {kind.plural}, by {'category' if executed.categories else 'theme'}:"]
        for rank, row in enumerate(result.rows[:most], 1):
            lines.append(f"{rank}. {inert(row.name)}: {_share(row, whole)}")
            for place, quote in zip(row.places, await view.cut([place.span for place in row.places]), strict=True):
                label, _, rest = quote.partition(": ")
                is_label = any(info.name == label for info in kind.fields.values())
                lines.append(
                    f'- "{inert(clip(rest if is_label else quote, _LONGEST_QUOTE))}" [{citer.numbers([place])[0]}]'
                )
        if most and len(result.rows) > most:
            lines.append(f"The other {len(result.rows) - most} themes are smaller.")
    if result.unsure:
        lines.append(f"Unsure: {len(result.unsure):,}, each of which may belong to any of these.")
    if result.silent:
        lines.append(f"No text: {result.coverage.not_stated:,}.")
    return "\n".join([*lines, "The grouping is inferred from the wording; the documents do not state it."])


def _share(row: Row, whole: int) -> str:
    return f"{len(row.record_ids):,} ({len(row.record_ids) / max(whole, 1):.1%})"


def largest(result: Result) -> str | None:
    """The theme that has the most records, or all that tie."""
    named = [row for row in result.rows if row.name != OTHER]
    return "; ".join(row.name for row in named if row.value == named[0].value) or None
