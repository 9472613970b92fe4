"""A query's result as text for a model."""

import json
from collections.abc import Sequence

from tallyhop.core.answer import Coverage, Table
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens

_LONGEST_CELL = 200


def coverage_text(coverage: Coverage) -> str:
    return (
        f"Of {coverage.total} records: {coverage.matched} matched, {coverage.rejected} rejected, "
        f"{coverage.not_stated} not stated, {coverage.unsure} unsure."
    )


def _line(cells: Sequence[object]) -> str:
    """JSON, so that a cell cannot pass for a line of ours."""
    return json.dumps(
        [clip(cell, _LONGEST_CELL) if isinstance(cell, str) else cell for cell in cells], ensure_ascii=False
    )


def table_text(table: Table, offset: int, tokens: int, marks: Sequence[str] = ()) -> str:
    """`table` has the rows from `offset` on. As many are given as fit, and then where the next begin."""
    lines = [
        _line(
            [
                f"{column.name} ({column.unit})" if column.unit and column.unit not in column.name else column.name
                for column in table.columns
            ]
        )
    ]
    room = tokens - count_tokens(lines[0]) - 25
    for n, row in enumerate(table.rows):
        line = f"{_line(row)} {marks[n]}".rstrip() if marks else _line(row)
        if (room := room - count_tokens(line) - 1) < 0:
            break
        lines.append(line)
    reached = offset + len(lines) - 1
    more = f"({table.total_rows - reached:,} more rows; give offset {reached} for the next)"
    return "\n".join([*lines, more] if reached < table.total_rows else lines)
