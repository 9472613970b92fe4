"""Counted, cited answers from a collection of documents. Only the names in `__all__` are public; see docs/api.md."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from tallyhop.core import version as _version

if TYPE_CHECKING:
    from tallyhop.batch.allowance import Limits
    from tallyhop.batch.run import BatchResult, arun_batch, run_batch
    from tallyhop.core.answer import (
        Alternative,
        Answer,
        Bounds,
        Citation,
        Column,
        Coverage,
        Evidence,
        Excerpt,
        IngestReport,
        Item,
        Notice,
        Skipped,
        SourceSummary,
        Step,
        Table,
        Usage,
    )
    from tallyhop.core.catalog import CatalogSummary, FieldSummary, KindSummary, TableSummary
    from tallyhop.core.columns import ColumnCell, ColumnCells, ColumnSummary
    from tallyhop.core.errors import InputError, ModelError, StoreError, TallyhopError
    from tallyhop.evaluation.results import Evaluation, Verdict
    from tallyhop.evaluation.run import aevaluate, evaluate
    from tallyhop.interfaces.python import Collection
    from tallyhop.reports.run import ReportResult, awrite_report, write_report

# onnxruntime reports to its maker unless this is set before it loads, whether for an encoder, for OCR or for speech.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = _version.VERSION
__all__ = [
    "Alternative", "Answer", "BatchResult", "Bounds", "CatalogSummary", "Citation", "Collection", "Column",
    "ColumnCell", "ColumnCells", "ColumnSummary", "Coverage",
    "Evaluation", "Evidence", "Excerpt", "FieldSummary", "IngestReport", "InputError", "Item", "KindSummary", "Limits",
    "ModelError", "Notice", "ReportResult", "Skipped", "SourceSummary", "Step", "StoreError", "Table", "TableSummary",
    "TallyhopError", "Usage", "Verdict", "aevaluate", "arun_batch", "awrite_report", "evaluate", "run_batch",
    "write_report",
]  # fmt: skip

_HOMES = {
    "batch.allowance": ("Limits",),
    "batch.run": ("BatchResult", "arun_batch", "run_batch"),
    "interfaces.python": ("Collection",),
    "core.catalog": ("CatalogSummary", "FieldSummary", "KindSummary", "TableSummary"),
    "core.columns": ("ColumnCell", "ColumnCells", "ColumnSummary"),
    "core.errors": ("InputError", "ModelError", "StoreError", "TallyhopError"),
    "evaluation.results": ("Evaluation", "Verdict"),
    "evaluation.run": ("aevaluate", "evaluate"),
    "reports.run": ("ReportResult", "awrite_report", "write_report"),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `tallyhop --help` loads nothing heavy."""
    if name not in __all__:
        raise AttributeError(f"module 'tallyhop' has no attribute {name!r}")
    module = next((home for home, names in _HOMES.items() if name in names), "core.answer")
    return getattr(import_module(f"tallyhop.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
