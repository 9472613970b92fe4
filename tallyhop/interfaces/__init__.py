"""Thin layers over `Collection`."""
