"""Marks that an ingest leaves on records, for the catalog and the planners to find."""

LISTED_UNDER = "listed under"
"""The field of a list's item that has the headings above it."""
STANDBY = "whole"
"""Starts the group of a file that is stored beside its parts, in case the catalog counts files."""
ABOUT = "#about"
"""Ends the group of a file that is about its folder, and is not one of the things in it."""
