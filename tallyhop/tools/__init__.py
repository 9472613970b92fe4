"""Search, metadata, scan and compute: typed in, typed out, and with no knowledge of the question."""
