"""Split a question that searching answers into simpler ones, by English syntax and the names that the index knows."""
