"""The tools that a chat model and a host's agent both get: query, search, open and catalog."""
