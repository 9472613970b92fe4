"""Tables of figures by period, read from stored text, whatever format it came from."""
