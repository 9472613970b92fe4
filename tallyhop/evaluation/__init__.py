"""Measure answers against the truth that a user wrote down."""
