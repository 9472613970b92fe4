"""Sort free text by what it is about."""

from tallyhop.core.errors import InputError

QUOTES = 3
"""For each theme."""
OTHER = "none of these"
"""The category of a text that fits none of those given."""


class TooFewTexts(InputError):  # noqa: N818
    """There is nothing to find themes in."""
