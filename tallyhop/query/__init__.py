"""The one executor. A query is checked, bound, read, run and cited; `engine.py` has the order."""
