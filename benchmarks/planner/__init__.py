"""Fit the built-in planner. `benchmarks/fit_planner.py` is the command."""
