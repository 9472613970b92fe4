"""Keyword, vector and hybrid search, and the links between passages."""
