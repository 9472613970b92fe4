"""Plain data, values and units, filters, limits, errors and settings. Imports no other layer."""
