"""Counted, cited answers from a collection of documents. The names below are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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

__version__ = "0.1.0"
__all__ = [
    "Answer", "Citation", "Collection", "Coverage", "Evidence", "Excerpt", "IngestReport", "InputError", "Item",
    "ModelError", "SourceSummary", "Step", "StoreError", "TallyhopError", "Usage",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """Import on first use, so that `tallyhop --help` loads nothing heavy."""
    if name not in __all__:
        raise AttributeError(f"module 'tallyhop' has no attribute {name!r}")
    module = "collection" if name == "Collection" else "core.errors" if name.endswith("Error") else "core.answer"
    return getattr(import_module(f"tallyhop.{module}"), name)
