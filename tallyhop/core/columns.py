"""Columns that are read from prose, as callers see them. Their JSON is part of the public interface."""

from typing import Literal

from pydantic import BaseModel

from tallyhop.core.answer import Citation, Usage, Value


class ColumnSummary(BaseModel):
    name: str
    kind: str
    ask: str
    type: str
    choices: list[str] = []


class ColumnCell(BaseModel):
    """One record's value. An unsure one has the reader's best guess."""

    record: str
    record_id: str
    value: Value = None
    unit: str | None = None
    state: Literal["sure", "unsure", "not_stated"]
    citation: Citation | None = None
    corrected: bool = False
    needs_review: bool = False
    """The record's text has changed since the correction."""


class ColumnCells(ColumnSummary):
    """The cells that need a person come first."""

    cells: list[ColumnCell]
    unread: int = 0
    """Cells that a budget left for the next time."""
    warnings: list[str] = []
    usage: Usage = Usage()
