"""Counted, cited answers from a collection of documents. The names below are the public interface."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tallyhop.batch.allowance import Limits
    from tallyhop.batch.run import arun_batch, run_batch
    from tallyhop.collection import Collection
    from tallyhop.core.answer import (
        Answer,
        Citation,
        Coverage,
        Evidence,
        Excerpt,
        IngestReport,
        Item,
        SourceSummary,
        Step,
        Usage,
    )
    from tallyhop.core.errors import InputError, ModelError, StoreError, TallyhopError
    from tallyhop.evaluation.run import aevaluate, evaluate
    from tallyhop.reports.run import awrite_report, write_report

# onnxruntime reports to its maker unless this is set before it loads, whether for an encoder, for OCR or for speech.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = [
    "Answer", "Citation", "Collection", "Coverage", "Evidence", "Excerpt", "IngestReport", "InputError", "Item",
    "Limits", "ModelError", "SourceSummary", "Step", "StoreError", "TallyhopError", "Usage", "aevaluate", "arun_batch",
    "awrite_report", "evaluate", "run_batch", "write_report",
]  # fmt: skip

_HOMES = {
    "batch.allowance": ("Limits",),
    "batch.run": ("arun_batch", "run_batch"),
    "collection": ("Collection",),
    "core.errors": ("InputError", "ModelError", "StoreError", "TallyhopError"),
    "evaluation.run": ("aevaluate", "evaluate"),
    "reports.run": ("awrite_report", "write_report"),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `tallyhop --help` loads nothing heavy."""
    if name not in __all__:
        raise AttributeError(f"module 'tallyhop' has no attribute {name!r}")
    module = next((home for home, names in _HOMES.items() if name in names), "core.answer")
    return getattr(import_module(f"tallyhop.{module}"), name)
