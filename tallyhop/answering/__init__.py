"""From a result to an `Answer`: wording, citations and status."""
