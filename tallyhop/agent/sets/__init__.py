"""The steps that cover a whole set."""

from tallyhop.agent.sets.extracting import extract
from tallyhop.agent.sets.selecting import select

__all__ = ["extract", "select"]
